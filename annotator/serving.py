"""The web server and the worker processes beside it."""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from django.conf import settings

from analysis.errors import InputError

QUEUES = ("uploads", "scores", "analysis")


@contextmanager
def workers(queues: Sequence[str] = QUEUES) -> Iterator[None]:
    """Keep one worker process running for each of `queues`. They end with this process, however it ends."""
    stopping = threading.Event()
    for queue in queues:
        threading.Thread(target=_keep_worker, args=(queue, stopping), daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        yield
    finally:
        stopping.set()


def _keep_worker(queue: str, stopping: threading.Event) -> None:
    command = [sys.executable, "-P", "-m", "annotator.worker", queue]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "C_FORCE_ROOT": "1"}
    while not stopping.is_set():
        with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as child:
            child.wait()
        stopping.wait(1)


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        cause = os.strerror(error.errno) if isinstance(error, OSError) and (error.errno or 0) > 0 else error
        raise InputError(f"cannot listen on {host}:{port}: {cause}; choose another with --host or --port") from error


def address(listener: socket.socket | None = None) -> str:
    """The address to print in links."""
    if settings.PUBLIC_URL:
        return settings.PUBLIC_URL
    host, port = listener.getsockname()[:2] if listener else ("127.0.0.1", 8000)
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{host}:{port}"


def serve(listener: socket.socket, ready: Callable[[], None], *, queues: Sequence[str] = QUEUES) -> None:
    """Serve until interrupted. `ready` is called once requests can be answered."""
    from django.urls import get_resolver
    from waitress import create_server

    from annotator.wsgi import application

    get_resolver().url_patterns  # noqa: B018  Imports every view now, so that the first visitor does not wait.
    server = create_server(
        application,
        sockets=[listener],
        threads=8,
        connection_limit=1000,
        asyncore_use_poll=True,
        max_request_body_size=settings.MAX_UPLOAD_BYTES + 2**20,
        ident="Songform",
    )
    with workers(queues):
        ready()
        server.run()
