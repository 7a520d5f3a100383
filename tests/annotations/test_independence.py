"""Independence belongs to a revision, and nobody loses it unasked."""

import pytest
from playwright.sync_api import expect

from annotator import access
from annotator.agreement.selections import Settings, counted_revisions
from annotator.curation.models.consensus import Consensus
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Song
from tests.support.axe import serious_findings
from tests.support.editing import ready
from tests.support.noise import said
from tests.support.world import World, client_for, form

BLIND, CORRECTED = form("ABAB"), form("ABAB", [0, 10.01, 20, 30, 40])
OPENED = {"Accept": "text/html"}


def look(world, user):
    access.expose(user, [world.proposal])


def studied(world, **settings):
    people, _, left_out = counted_revisions(world.project, Settings(**settings))
    return people[world.song.pk], left_out


def agreement(world):
    run_queued()
    return Song.objects.get(pk=world.song.pk).agreement


def test_a_correction_after_seeing_others_leaves_the_blind_submission_in_the_study(world):
    first = world.submit(world.curator, world.song, BLIND).submitted
    look(world, world.curator)
    work = world.submit(world.curator, world.song, form("AB", [0, 5, 40]))
    work = world.submit(world.curator, world.song, form("AB", [0, 6, 40]))
    assert (work.independent, work.submitted.independent, work.studied) == (False, False, first)
    assert studied(world) == ([world.peer_work.submitted_id, first.pk], 0)
    assert studied(world, include_exposed=True) == ([world.peer_work.submitted_id, work.submitted_id], 1)
    assert agreement(world) == 1
    client = client_for(world.owner)
    assert client.get(f"/api/v1/songs/{world.song.pk}/scores/").json()["agreement"] == 1
    assert "last independent submission: curator, revision 1" in client.get(world.song.get_absolute_url()).text


def test_work_begun_after_a_look_enters_no_mean(world):
    look(world, world.curator)
    world.submit(world.curator, world.song, BLIND)
    assert (studied(world), agreement(world)) == (([world.peer_work.submitted_id], 1), None)


def test_a_draft_that_was_finished_before_the_look_is_independent(world):
    work = world.draft(world.curator, world.song, BLIND)
    look(world, world.curator)
    assert work.submit(base=1, by=world.curator).independent


@pytest.mark.parametrize("way", ["history", "undo"])
def test_going_back_to_the_blind_revision_brings_independence_back(world, way):
    world.submit(world.curator, world.song, BLIND)
    look(world, world.curator)
    work = world.submit(world.curator, world.song, CORRECTED)
    if way == "history":
        client_for(world.curator).post(f"/annotations/{work.pk}/history/2/restore/1/")
    else:
        world.draft(world.curator, world.song, BLIND)
    work.submit(base=3, by=world.curator)
    work = Annotation.objects.get(pk=work.pk)
    assert (work.independent, work.blind, work.submitted.number) == (True, None, 3)


@pytest.mark.parametrize(
    "address",
    [
        "/songs/{song}/",
        "/songs/{song}/curation/",
        "/songs/{song}/adjudication/",
        "/projects/test/review/{work}/",
        "/annotations/{work}/",
        "/annotations/{work}/history/",
        "/api/v1/songs/{song}/export/?format=lab",
        "/api/v1/projects/test/export/?format=lab",
        "/api/v1/annotations/{work}/",
    ],
)
def test_nothing_is_shown_or_recorded_until_the_person_agrees(world, address):
    world.submit(world.annotator, world.song, form("ABAB", [0, 12.345, 20, 30, 40]))
    Consensus.adjudication(world.song, by=world.owner)
    address = address.format(song=world.song.pk, work=world.annotator.annotations.get().pk)
    client = client_for(world.curator, asked=True)
    page = said(client.get(address, headers=OPENED))
    assert "Show them" in page and "12.345" not in page
    assert not world.curator.exposures.exists()
    assert client.post("/show/", {"next": address}, format="multipart")["Location"] == address
    shown = client.get(address, headers=OPENED)
    assert shown.status_code == 200 and b"Show them" not in shown.getvalue()
    assert world.curator.exposures.exists()


def test_a_yes_is_for_one_song_and_those_with_nothing_to_lose_are_not_asked(world):
    other = world.add_song("Second song")
    world.submit(world.peer, other, BLIND)
    client, page = client_for(world.curator, asked=True), world.song.get_absolute_url()
    client.post("/show/", {"next": page}, format="multipart")
    assert "Show them" not in client.get(page).text + client.get(f"{page}curation/").text
    assert "Show them" in client.get(other.get_absolute_url()).text
    client.post("/show/", {"next": "https://example.org/", "always": "on"}, format="multipart")
    assert "Show them" not in client.get(other.get_absolute_url()).text
    for user in (world.viewer, world.annotator, world.peer):
        assert "Show them" not in client_for(user, asked=True).get(page).text


def test_a_program_gets_what_it_asks_for_and_can_list_its_own_work_blind(world):
    client, mine = client_for(world.curator, asked=True), world.submit(world.curator, world.song, BLIND)
    assert [one["id"] for one in client.get("/api/v1/annotations/?mine=true").json()["results"]] == [mine.pk]
    assert not world.curator.exposures.exists()
    assert client.get(f"/api/v1/annotations/{world.peer_work.pk}/").json()["structure"] == BLIND.to_dict()
    assert world.curator.exposures.exists()


def test_a_repair_can_be_previewed_without_seeing_anyone_s_work(world):
    client, fields = client_for(world.curator, asked=True), {"kind": "shift", "seconds": "1.25"}
    page = said(client.post("/projects/test/health/repair/", fields, format="multipart"))
    assert "1 annotation would change" in page and "11.25" not in page
    assert not world.curator.exposures.exists()
    assert "11.25" in client.post("/projects/test/health/repair/", fields | {"show": ""}, format="multipart").text
    assert world.curator.exposures.exists()


def test_the_song_s_page_asks_and_the_editor_then_says_that_work_will_not_count(visit):
    world = World()
    page = visit(world.curator, world.song.get_absolute_url(), asked=True)
    assert serious_findings(page) == []
    page.get_by_role("button", name="Annotate it first").click()
    expect(ready(page).locator("#independence")).to_be_hidden()
    page.goto(f"/songs/{world.song.pk}/curation/")
    page.get_by_role("button", name="Show them").click()
    page.get_by_role("button", name="Annotate", exact=True).click()
    expect(ready(page).locator("#independence")).to_contain_text("will not count")
