"""Django's sessions in the database, read with less work. Nearly every request reads one."""

from typing import Any

from django.contrib.sessions.backends import db
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from annotator.compiled import first_row


@first_row
def _session(key: Any) -> QuerySet[Session]:
    return Session.objects.filter(pk=key)


class SessionStore(db.SessionStore):
    """The class's name is part of the signature of every stored session."""

    def _get_session_from_db(self) -> Session | None:
        found = _session(self.session_key)
        if found and found.expire_date > timezone.now():
            return found
        self._session_key = None
        return None
