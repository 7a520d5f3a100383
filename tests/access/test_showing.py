"""Whatever shows a curator another person's labels or times on a song is recorded as a showing."""

import re
from datetime import UTC, datetime

import pytest
from django.db import transaction
from django.urls import reverse

from annotator.jobs.runner import run_queued
from annotator.models import Exposure
from tests.support.noise import said
from tests.support.trying import ROWS, prepared
from tests.support.world import client_for, form

#: It has a very short segment, so that lint quotes it.
TELLING = form(["A", "B", "Zebra", "A", "B"], [0, 5, 17.371, 17.5, 31, 40])
TELLS = re.compile(r"zebra|17\.37|0:17", re.IGNORECASE)


@pytest.fixture(autouse=True)
def at_a_time_that_looks_like_the_boundary(monkeypatch):
    """So that a search which would mistake a timestamp for it fails on every run."""
    monkeypatch.setattr("django.utils.timezone.now", lambda: datetime(2027, 1, 1, 10, 17, 17, 371000, UTC))


def test_every_address_that_gives_someones_work_away_records_it(world):
    world.submit(world.peer, world.song, TELLING)
    world.submit(world.annotator, world.song, form())
    run_queued()
    recorded = {}
    for row in ROWS:
        if row.method == "GET" and "owner" in row.allowed:
            with transaction.atomic():
                if TELLS.search(said(prepared(world, row, "owner")())):
                    recorded[row.name] = Exposure.objects.filter(user=world.owner, song=world.song).exists()
                transaction.set_rollback(True)
    assert len(recorded) > 5
    assert [name for name, shown in recorded.items() if not shown] == []


def test_findings_are_listed_without_their_text_until_the_curator_agrees(world):
    world.submit(world.peer, world.song, TELLING)
    client, address = (
        client_for(world.curator, asked=True),
        reverse("findings", args=["test"], query={"check": "short"}),
    )
    page = said(client.get(address))
    assert "First song" in page and not TELLS.search(page)
    assert "Before you look" in client.get(f"{address}&show=1").text and not Exposure.objects.exists()
    assert TELLS.search(said(client.post("/show/", {"next": f"{address}&show=1"}, format="multipart", follow=True)))
    assert TELLS.search(said(client.get(address))) and Exposure.objects.count() == 1


def test_figures_over_many_songs_cost_nobody_their_independence(world):
    for number in range(5):
        world.submit(world.peer, world.add_song(f"Song {number}"), TELLING)
    client, address = client_for(world.curator, asked=True), reverse("corpus", args=["test"])
    assert "Common forms" in client.get(address).text
    assert "Before you look" in client.get(address, {"q": "first"}).text
    assert not Exposure.objects.exists()
