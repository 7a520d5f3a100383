"""Django's SQLite backend, with writers taking turns and the web server's going first.

SQLite's own wait is a series of ever longer sleeps. The writer that has waited longest is the least likely to get in,
and a job that runs one transaction after another keeps every autosave out. The turns here only order the writers;
SQLite's lock still protects the data.
"""

import os
import threading
import time
from contextlib import ExitStack, suppress
from typing import Any

from django.db import OperationalError
from django.db.backends.sqlite3 import base

if os.name == "posix":
    import fcntl

#: For how long other processes stand back, before each transaction, for a server that is never idle.
DEFERENCE_SECONDS = 0.2

_turn = threading.Lock()


class _Cursor(base.SQLiteCursorWrapper):
    def convert_query(self, query: str, *, param_names: Any = None) -> str:
        """Django's pattern takes longer than SQLite takes to run a small query, and is needed only for "%%"."""
        if param_names is None and "%%" not in query:
            return query.replace("%s", "?")
        return super().convert_query(query, param_names=param_names)


class DatabaseWrapper(base.DatabaseWrapper):
    #: Set in the web server's process.
    goes_first = False

    def __init__(self, *args: object, **kwargs: object) -> None:
        super().__init__(*args, **kwargs)  # type: ignore[arg-type]
        self._held = ExitStack()

    def create_cursor(self, name: str | None = None) -> _Cursor:
        return self.connection.cursor(factory=_Cursor)

    def _start_transaction_under_autocommit(self) -> None:
        with ExitStack() as held:
            if os.name == "posix":
                with suppress(OSError):
                    self._mind_other_processes(held)
            if not _turn.acquire(timeout=self.settings_dict["OPTIONS"]["timeout"]):
                raise OperationalError("database is locked")
            held.callback(_turn.release)
            super()._start_transaction_under_autocommit()  # type: ignore[misc]
            self._held = held.pop_all()

    def _mind_other_processes(self, held: ExitStack) -> None:
        """The server's writers hold a shared lock on a spare file, and the others wait until none does."""
        flag = os.open(f"{self.settings_dict['NAME']}-turn", os.O_RDONLY | os.O_CREAT, 0o600)
        held.callback(os.close, flag)
        if self.goes_first:
            fcntl.flock(flag, fcntl.LOCK_SH | fcntl.LOCK_NB)
            return
        deadline = time.monotonic() + DEFERENCE_SECONDS
        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                fcntl.flock(flag, fcntl.LOCK_EX | fcntl.LOCK_NB)
                fcntl.flock(flag, fcntl.LOCK_UN)
                return
            time.sleep(0.004)

    def _commit(self) -> None:
        super()._commit()  # type: ignore[misc]  # If this fails, Django rolls back or closes.
        self._held.close()

    def _rollback(self) -> None:
        super()._rollback()  # type: ignore[misc]
        self._held.close()

    def _close(self) -> None:
        with self._held:
            super()._close()  # type: ignore[misc]
