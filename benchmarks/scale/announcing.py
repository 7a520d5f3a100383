"""Times webhook messages on their way from a worker's loop to a receiver in this process, on loopback."""

from __future__ import annotations

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import seeding
from tests.support.harness import wait_for


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    songs: list[int] = []

    def do_POST(self) -> None:
        self.songs.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["data"]["song"])
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        pass


def announce(messages: int) -> dict[str, float]:
    """Seconds by the clock from storing one message, and then so many `messages`, until the last has arrived."""
    from django.conf import settings

    from annotator.models import Project, User
    from annotator.projects import webhooks
    from annotator.server import worker

    owner = User.objects.create_user("owner")
    project = Project.objects.start("Announced", owner, slug="announced")

    def seconds_for(count: int) -> float:
        Receiver.songs.clear()
        start = time.monotonic()
        webhooks.announce(project, webhooks.APPROVED, ({"song": song} for song in range(count)))
        wait_for(lambda: len(Receiver.songs) >= count, seconds=3600, pause=0.01)
        if Receiver.songs != list(range(count)):
            raise RuntimeError("the messages did not arrive once each and in order")
        return round(time.monotonic() - start, 1)

    with ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings.WEBHOOK_URLS = [f"http://127.0.0.1:{server.server_port}/"]
        webhooks.Webhook.set(project, settings.WEBHOOK_URLS[0], by=owner)
        worker.repeat(webhooks.deliver_due, worker.WEBHOOK_SECONDS)
        seconds_for(1)  # After it, the loop begins its longest wait.
        figures = {"one_webhook_s": seconds_for(1), "webhooks": messages, "webhooks_s": seconds_for(messages)}
        server.shutdown()
    return figures


if __name__ == "__main__":
    seeding.main(announce, "messages")
