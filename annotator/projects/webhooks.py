"""Telling a project's own server what has happened, in the form of the Standard Webhooks specification.

A delivery is stored with the change that it tells of, and sent later by a worker, so it is never lost and never early.
"""

from __future__ import annotations

import base64
import hmac
import json
import secrets
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import timedelta
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from annotator.accounts.models import User
from annotator.projects.models import Activity, Project

if TYPE_CHECKING:
    import ssl

    import httpx

SUBMITTED, APPROVED, RELEASED = "annotation.submitted", "annotation.approved", "release.ready"

#: Seconds to wait after each failed attempt. A delivery is given up after about two days.
WAITS = (5, 60, 300, 1800, 2 * 3600, 5 * 3600, 12 * 3600, 24 * 3600)
MAX_URL = 1000
TIMEOUT_SECONDS = 10
KEPT = timedelta(days=30)
_PREFIX = "whsec_"
#: An address's turn is at most so many messages, and begins none after so many seconds.
TURN, TURN_SECONDS = 200, 2


def is_allowed(url: str) -> bool:
    """Whether the address is one of the operator's, or lies below one."""
    if not url.isascii() or any(part in url.lower() for part in ("..", "%2e", "\\")):
        return False
    given = urlsplit(url)
    return any(
        given[:2] == allowed[:2] and f"{given.path}/".startswith(allowed.path.rstrip("/") + "/")
        for allowed in map(urlsplit, settings.WEBHOOK_URLS)
    )


def validate_url(url: str) -> None:
    try:
        allowed = is_allowed(url)
    except ValueError:
        allowed = False
    if not allowed:
        raise ValidationError("The server's operator has not allowed this address; see SONGFORM_WEBHOOK_URLS.")


def _secret() -> str:
    return _PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class Webhook(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="webhook")
    url = models.CharField("Address", max_length=MAX_URL, validators=[validate_url])
    secret = models.CharField(max_length=60, default=_secret, help_text="The key of each message's signature.")

    @classmethod
    @transaction.atomic
    def set(cls, project: Project, url: str, *, by: User) -> Webhook | None:
        """Send to `url` from now on, or with an empty one to nowhere. Another address gets another secret."""
        if present := cls.objects.filter(project=project, url=url).first():
            return present
        cls.objects.filter(project=project).delete()
        Activity.record(project, by, "set the webhook" if url else "removed the webhook")
        return cls.objects.create(project=project, url=url) if url else None

    @property
    def latest(self) -> models.QuerySet[Delivery]:
        return self.deliveries.all()[:10]

    def signature(self, message: str, timestamp: int, body: bytes) -> str:
        key = base64.b64decode(self.secret.removeprefix(_PREFIX))
        return "v1," + base64.b64encode(hmac.digest(key, f"{message}.{timestamp}.".encode() + body, "sha256")).decode()


class Delivery(models.Model):
    """One message. It holds ids only, so that it says nothing of a person who withdraws."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    message = models.UUIDField(default=uuid.uuid4, help_text="The same in every attempt.")
    event = models.CharField(max_length=40)
    data = models.JSONField()
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, default=timezone.now, db_index=True, help_text="Null once it is over.")
    error = models.CharField(max_length=200, blank=True, help_text="Of the last attempt.")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-id"]

    @property
    def state(self) -> str:
        if self.due_at:
            return "waiting"
        return "failed" if self.error else "delivered"

    def attempt(self, client: httpx.Client) -> None:
        """Send it, unless another worker does. The next attempt is booked first, in case this worker dies."""
        row, wait = Delivery.objects.filter(pk=self.pk), WAITS[min(self.attempts, len(WAITS) - 1)]
        retry = timezone.now() + timedelta(seconds=wait + TIMEOUT_SECONDS)
        if row.filter(attempts=self.attempts).update(attempts=self.attempts + 1, due_at=retry):
            self.error = self._post(client)
            row.update(error=self.error, due_at=retry if self.error and self.attempts < len(WAITS) else None)

    def _post(self, client: httpx.Client) -> str:
        """Returns why it failed, or nothing. A redirect is not followed, since it could lead anywhere."""
        import httpx

        if not is_allowed(self.webhook.url):
            return "The operator no longer allows this address."
        body = json.dumps({"type": self.event, "timestamp": self.created_at.isoformat(), "data": self.data}).encode()
        message, now = f"msg_{self.message.hex}", int(timezone.now().timestamp())
        headers = {
            "content-type": "application/json",
            "webhook-id": message,
            "webhook-timestamp": str(now),
            "webhook-signature": self.webhook.signature(message, now, body),
        }
        try:
            with client.stream("POST", self.webhook.url, content=body, headers=headers) as reply:
                with suppress(httpx.HTTPError):  # Reading a short answer to its end keeps the connection open.
                    list(islice(reply.iter_raw(), 2))
                return "" if reply.is_success else f"The answer was {reply.status_code}."
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            return f"There was no answer ({type(error).__name__})."


def announce(project: Project, event: str, items: Iterable[Mapping[str, Any]]) -> None:
    """Store a delivery for each item, if the project has a webhook. Call it in the transaction of the change."""
    if settings.WEBHOOK_URLS and (webhook := Webhook.objects.filter(project=project).first()):
        made = (Delivery(webhook=webhook, event=event, data={"project": project.slug, **item}) for item in items)
        Delivery.objects.bulk_create(made)


def deliver_due() -> None:
    """Send what is due. Addresses take turns, so that one which is busy or fails holds up no other for long."""
    while sum(map(_take_turn, Webhook.objects.filter(Exists(_due().filter(webhook=OuterRef("pk")))))):
        pass


def _due() -> models.QuerySet[Delivery]:
    return Delivery.objects.filter(due_at__lte=timezone.now(), webhook__project__deleted_at=None)


def _take_turn(webhook: Webhook) -> bool:
    """Send its oldest messages over one connection, until one fails. Says whether none did."""
    import httpx

    deadline = time.monotonic() + TURN_SECONDS
    with httpx.Client(verify=_certificates(), timeout=TIMEOUT_SECONDS) as client:
        for delivery in _due().filter(webhook=webhook).select_related("webhook").order_by("id")[:TURN]:
            delivery.attempt(client)
            if delivery.error:
                return False
            if time.monotonic() > deadline:
                break
    return True


@cache
def _certificates() -> ssl.SSLContext:
    """Loading them takes longer than sending ten messages."""
    import httpx

    return httpx.create_ssl_context()


def forget_old() -> None:
    Delivery.objects.filter(due_at=None, created_at__lt=timezone.now() - KEPT).delete()
