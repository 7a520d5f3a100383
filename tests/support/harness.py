"""A throw-away installation, run through its real commands and reached over loopback. The fault tests use it too."""

from __future__ import annotations

import http.client
import json
import os
import secrets
import socket
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

ROOT = Path(__file__).resolve().parents[2]

T = TypeVar("T")

#: Settings that could lead to somebody's real installation are never inherited.
_NOT_INHERITED = ("SONGFORM_", "DATABASE_URL", "CELERY_", "EMAIL_URL", "AWS_", "DJANGO_")

_ports: set[int] = set()


def free_port() -> int:
    """Never the same one twice, since its first taker may not be listening yet."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as listener:
            if (port := listener.getsockname()[1]) not in _ports:
                _ports.add(port)
                return port


def wait_for(found: Callable[[], T | None], *, seconds: float = 120, pause: float = 0.05) -> T:
    deadline = time.monotonic() + seconds
    while not (result := found()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still waiting after {seconds:g} s")
        time.sleep(pause)
    return result


@dataclass(frozen=True)
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    def json(self) -> Any:
        return json.loads(self.body)


def session_headers(session: str) -> dict[str, str]:
    """What a logged-in browser sends."""
    token = secrets.token_hex(16)
    return {"Cookie": f"sessionid={session}; csrftoken={token}", "X-CSRFToken": token}


@dataclass
class Client:
    port: int
    headers: dict[str, str] = field(default_factory=dict)
    host: str = "127.0.0.1"

    def send(self, method: str, path: str, body: bytes | None = None, **headers: str) -> Reply:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=600)) as connection:
            connection.request(method, path, body, self.headers | named)
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())

    def get(self, path: str, **headers: str) -> Reply:
        return self.send("GET", path, None, **headers)

    def post(self, path: str, data: Any = None, *, method: str = "POST") -> Reply:
        return self.send(method, path, json.dumps(data or {}).encode(), Content_Type="application/json")

    def upload(self, path: str, name: str, content: bytes, *, part: str = "file", **fields: str) -> Reply:
        edge = secrets.token_hex(16)
        opening = f"--{edge}\r\nContent-Disposition: form-data; name="
        head = "".join(f'{opening}"{key}"\r\n\r\n{value}\r\n' for key, value in fields.items())
        body = f'{head}{opening}"{part}"; filename="{name}"\r\n\r\n'.encode() + content + f"\r\n--{edge}--\r\n".encode()
        return self.send("POST", path, body, Content_Type=f"multipart/form-data; boundary={edge}")


class Installation:
    def __init__(self, folder: Path, **settings: str) -> None:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(_NOT_INHERITED)}
        self.env = inherited | {"SONGFORM_DATA_DIR": str(folder), **settings}
        self.folder, self.port = folder, free_port()
        self.log: list[str] = []
        self._started: list[subprocess.Popen[str]] = []

    def _python(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=self.env, cwd=ROOT, capture_output=True, text=True, check=False)

    def attempt(self, *arguments: object) -> subprocess.CompletedProcess[str]:
        """Run a `songform` command, which may fail."""
        return self._python("manage.py", *arguments)

    def run(self, *arguments: object) -> str:
        return _output(self.attempt(*arguments))

    def script(self, module: str, **options: object) -> Any:
        """Run a module inside the installation, and return the JSON that it prints."""
        flags = [f"--{name}={value}" for name, value in options.items()]
        return json.loads(_output(self._python("-m", module, *flags)))

    def seed(self, **options: object) -> dict[str, Any]:
        return self.script("tests.support.seeding", **options)

    def start(self, *arguments: object) -> subprocess.Popen[str]:
        """Start `serve` or `worker`, and wait until it says that it is running."""
        command = [sys.executable, "manage.py", *map(str, arguments)]
        process = subprocess.Popen(
            command, env=self.env, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self._started.append(process)
        running = threading.Event()
        threading.Thread(target=self._keep_log, args=(process, running), daemon=True).start()
        wait_for(lambda: running.is_set() or process.poll() is not None, pause=0.02)
        if not running.is_set():
            raise RuntimeError("".join(self.log[-30:]))
        return process

    def _keep_log(self, process: subprocess.Popen[str], running: threading.Event) -> None:
        assert process.stdout is not None
        with process.stdout as lines:
            for line in lines:
                self.log.append(line)
                if line.startswith(("Songform is running", "Working on")):
                    running.set()

    def serve(self, *arguments: object) -> subprocess.Popen[str]:
        return self.start("serve", "--port", self.port, *arguments)

    def client(self, session: str = "") -> Client:
        return Client(self.port, session_headers(session) if session else {})

    def sql(self, query: str) -> list[Any]:
        """Read the database from outside the product."""
        if url := self.env.get("DATABASE_URL"):
            import psycopg

            with psycopg.connect(url) as connection:
                return connection.execute(query).fetchall()
        with closing(sqlite3.connect(self.folder / "songform.sqlite3", timeout=60)) as database:
            return database.execute(query).fetchall()

    def wait_for_jobs(self, *, seconds: float = 120) -> None:
        unfinished = "SELECT id FROM annotator_job WHERE state IN ('queued', 'running')"
        wait_for(lambda: not self.sql(unfinished), seconds=seconds, pause=0.2)

    def stop(self) -> None:
        for process in self._started:
            process.terminate()
        while self._started:
            self._started.pop().wait(60)


def _output(done: subprocess.CompletedProcess[str]) -> str:
    if done.returncode:
        raise RuntimeError(f"{done.args[1:]} failed: {done.stderr[-3000:]}")
    return done.stdout


@contextmanager
def installation(**settings: str) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="songform-") as folder:
        made = Installation(Path(folder, "data"), **settings)
        try:
            yield made
        finally:
            made.stop()


@contextmanager
def new_database(server: str) -> Iterator[str]:
    """The address of an empty database on the PostgreSQL server that `.ci/services` started."""
    import psycopg

    name = f"songform_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(server)._replace(path=f"/{name}").geturl()
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
