"""Django's database sessions, with the look-up that starts every request compiled once."""

from typing import Any

from django.contrib.sessions.backends import db
from django.utils import timezone

from annotator.models.compiled import compiled

_stored = compiled(lambda key: SessionStore.get_model_class().objects.filter(session_key=key))


class SessionStore(db.SessionStore):
    def _get_session_from_db(self) -> Any:
        session = _stored(self.session_key) if self.session_key else None
        if session and session.expire_date > timezone.now():
            return session
        self._session_key = None
        return None
