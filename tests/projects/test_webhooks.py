import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from django.utils import timezone

from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Release, Review
from annotator.projects.webhooks import APPROVED, WAITS, Delivery, Webhook, announce, deliver_due, is_allowed
from tests.support.world import client_for, form


class Receiver(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        self.server.ports.add(self.client_address[1])
        self.server.got.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(500 if self.path.endswith("broken") else self.server.status)
        self.send_header("Content-Length", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def receiver(world, settings):
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.WEBHOOK_URLS = [f"http://127.0.0.1:{server.server_port}/hooks"]
        made = client_for(world.owner).put("/api/v1/projects/test/webhook/", {"url": f"{settings.WEBHOOK_URLS[0]}/a"})
        server.got, server.status, server.secret = [], 204, made.json()["secret"]
        server.ports = set()
        yield server
        server.shutdown()


def test_each_event_is_sent_once_and_signed(world, receiver):
    work = world.submit(world.annotator, world.song, form("AB"))
    work.submit(base=1, by=world.annotator)
    for _ in range(2):
        Review.judge(work, number=1, verdict="approved", by=world.curator)
        Review.approve_all(world.project, Annotation.objects.filter(kind="human"), by=world.curator)
    Release.freeze(world.project, by=world.owner, version="1", licence="MIT", authors=["Lab"])
    run_queued()
    deliver_due()
    deliver_due()
    messages = [json.loads(body) for _, _, body in receiver.got]
    assert [(message["type"], message["data"].get("annotation")) for message in messages] == [
        ("annotation.submitted", work.pk),
        ("annotation.approved", work.pk),
        ("annotation.approved", world.peer_work.pk),
        ("release.ready", None),
    ]
    key = base64.b64decode(receiver.secret.removeprefix("whsec_"))
    for _, headers, body in receiver.got:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()


@pytest.mark.parametrize("status", [500, 307])
def test_a_refused_message_is_tried_again_later_and_then_given_up(world, receiver, status):
    receiver.status = status
    world.submit(world.annotator, world.song, form("AB"))
    for attempt in range(1, len(WAITS) + 3):
        deliver_due()
        deliver_due()
        assert len(receiver.got) == min(attempt, len(WAITS) + 1)
        Delivery.objects.exclude(due_at=None).update(due_at=timezone.now())
    assert len({(path, headers["webhook-id"]) for path, headers, _ in receiver.got}) == 1
    assert f"The answer was {status}" in client_for(world.owner).get("/projects/test/settings/webhook/").text
    assert Delivery.objects.get().state == "failed"


@pytest.mark.parametrize("other", ["fine", "broken"])
def test_addresses_take_turns_of_one_connection_until_all_is_sent(world, receiver, settings, monkeypatch, other):
    monkeypatch.setattr("annotator.projects.webhooks.TURN", 3)
    Webhook.set(world.elsewhere, f"{settings.WEBHOOK_URLS[0]}/{other}", by=world.outsider)
    announce(world.project, APPROVED, ({"song": song} for song in range(7)))
    announce(world.elsewhere, APPROVED, [{"song": 100}])
    deliver_due()
    songs = [json.loads(body)["data"]["song"] for _, _, body in receiver.got]
    assert songs.index(100) <= 3 and [song for song in songs if song != 100] == list(range(7))
    assert (len(songs), len(receiver.ports)) == (8, 4)
    assert Delivery.objects.exclude(due_at=None).count() == (other == "broken")


def test_a_backlog_does_not_hold_up_a_later_message_to_another_address(world, receiver, settings, monkeypatch):
    monkeypatch.setattr("annotator.projects.webhooks.TURN", 2)
    Webhook.set(world.elsewhere, f"{settings.WEBHOOK_URLS[0]}/b", by=world.outsider)
    announce(world.project, APPROVED, ({"song": song} for song in range(9)))
    attempt = Delivery.attempt

    def announcing(delivery, client):
        if delivery.data["song"] == 0:
            announce(world.elsewhere, APPROVED, [{"song": 100}])
        attempt(delivery, client)

    monkeypatch.setattr(Delivery, "attempt", announcing)
    deliver_due()
    assert 100 in [json.loads(body)["data"]["song"] for _, _, body in receiver.got[:5]]


def test_nothing_goes_to_an_address_that_is_no_longer_allowed(world, receiver, settings):
    world.submit(world.annotator, world.song, form("AB"))
    allowed, settings.WEBHOOK_URLS = settings.WEBHOOK_URLS[0], []
    deliver_due()
    assert receiver.got == []
    assert client_for(world.owner).put("/api/v1/projects/test/webhook/", {"url": allowed}).status_code == 400


def test_only_addresses_below_the_operators_are_allowed(settings):
    settings.WEBHOOK_URLS = ["https://lab.example/hooks"]
    assert all(is_allowed(f"https://lab.example/hooks{rest}") for rest in ("", "/", "/a?b=c"))
    others = ("lab.example/hooksy", "lab.example/hooks/../a", "lab.example:1/hooks", "lab.example@other.example/hooks")
    assert not any(is_allowed(f"https://{rest}") for rest in others)
