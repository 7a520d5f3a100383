"""People and their API tokens."""

from __future__ import annotations

import hashlib
import secrets
from datetime import timedelta
from typing import Any, ClassVar

from django.contrib.auth import models as auth
from django.db import models, transaction
from django.utils import timezone

from analysis.errors import InputError
from annotator.compiled import first_row


def digest(secret: str) -> str:
    """What is stored in place of a random secret. It has 256 bits, so a fast hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@first_row
def _user(pk: Any) -> models.QuerySet[User]:
    return User.objects.filter(pk=pk)


@first_row
def _token(digest: Any) -> models.QuerySet[ApiToken]:
    return ApiToken.objects.select_related("user").filter(digest=digest, user__is_active=True)


class UserManager(auth.UserManager["User"]):
    def get(self, *conditions: Any, **fields: Any) -> User:
        """Django asks for a session's user by `pk` alone, in every request."""
        by_id = self is User.objects and not conditions and list(fields) == ["pk"] and type(fields["pk"]) is int
        return (by_id and _user(fields["pk"])) or super().get(*conditions, **fields)

    def get_by_natural_key(self, username: str | None) -> User:
        return self.get(username__iexact=username)

    def named(self, username: str) -> User:
        """A person's open account. That of a campaign's participant is only an author, and is never found."""
        people = self.filter(is_active=True).exclude(memberships__assigned_only=True)
        if (user := people.filter(username__iexact=username).first()) is None:
            raise InputError(f"there is no account '{username[:150]}'")
        return user


class User(auth.AbstractUser):
    """`is_superuser` marks whoever set the installation up. It opens no project by itself."""

    objects: ClassVar[UserManager] = UserManager()

    @property
    def may_create_projects(self) -> bool:
        return self.is_superuser or self.memberships.filter(active=True, role="owner").exists()

    @transaction.atomic
    def leave(self) -> None:
        """Close the account. The person is anonymised, and their work stays under its pseudonyms."""
        for membership in self.memberships.filter(active=True, project__deleted_at=None):
            membership.remove(by=self)
        self.memberships.update(active=False)  # A project in the trash may be restored.
        self.tokens.all().delete()
        self.username = f"former-{secrets.token_hex(6)}"
        self.first_name = self.last_name = self.email = ""
        self.is_active = self.is_superuser = False
        self.set_unusable_password()
        self.save()


class ApiToken(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    used_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]

    @classmethod
    def issue(cls, user: User, name: str) -> tuple[ApiToken, str]:
        """A new token and its secret, which cannot be recovered later."""
        secret = f"sf_{secrets.token_urlsafe(32)}"
        return cls.objects.create(user=user, name=name, digest=digest(secret)), secret

    @staticmethod
    def secret_in(header: str) -> str | None:
        """The token in an Authorization header, or None if the header is of another kind."""
        scheme, _, secret = header.partition(" ")
        return secret.strip() if scheme.lower() in ("token", "bearer") else None

    @classmethod
    def find(cls, secret: str) -> ApiToken | None:
        return _token(digest(secret))

    @classmethod
    def use(cls, secret: str) -> ApiToken | None:
        token = cls.find(secret)
        now = timezone.now()
        if token and (token.used_at is None or now - token.used_at > timedelta(hours=1)):
            cls.objects.filter(pk=token.pk).update(used_at=now)
        return token


class MailFailure(models.Model):
    """The last link to reset this user's password could not be mailed."""

    user = models.OneToOneField(User, models.CASCADE, related_name="+")
    reason = models.TextField()
    failed_at = models.DateTimeField(auto_now=True)

    @classmethod
    def unresolved(cls) -> models.QuerySet[MailFailure]:
        """Those of people who have not logged in since, newest first."""
        waiting = cls.objects.filter(user__is_active=True).exclude(user__last_login__gt=models.F("failed_at"))
        return waiting.select_related("user").order_by("-failed_at")
