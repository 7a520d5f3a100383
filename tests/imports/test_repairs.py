import pytest
from django.urls import reverse

from analysis.readings import Reading
from analysis.structure import Level
from annotator.imports.models import repairs
from annotator.imports.models.repairs import Repair
from annotator.imports.views import repairs as pages
from annotator.jobs import inline
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Revision, Song
from tests.support.world import client_for, form, never_ask

UNNESTED = form("AB", [0, 10, 40]).with_level(Level.of("phrases", [0, 15, 40], "ab"))


@pytest.fixture
def api(world):
    Annotation.store(world.song, Reading(UNNESTED, "imported"))
    return client_for(world.curator)


def counted(**where):
    return Annotation.objects.get(**where).submitted.structure


def findings(api):
    return [f["check"] for f in api.get(reverse("api-project-findings", args=["test"])).json()["results"]]


def repair(api, action="list", **fields):
    return api.post(reverse(f"api-repair-{action}"), {"project": "test", **fields})


def undo(api, made):
    return api.post(reverse("api-repair-undo", args=[made.json()["id"]])).json()["job"]["result"]


def test_the_preview_of_a_large_project_stops_early_and_says_so(api, world, monkeypatch, client):
    monkeypatch.setattr(repairs, "PREVIEWED", 1)
    monkeypatch.setattr(repairs, "SAMPLED", 2)
    monkeypatch.setattr(pages, "PREVIEWED", 1)
    Annotation.store(world.add_song("Later"), Reading(UNNESTED, "imported"))
    preview = repair(api, "preview", kind="nest").json()
    assert (preview["total"], preview["checked"], preview["changed"]) == (3, 2, 1)
    client.force_login(world.curator)
    never_ask(client)
    assert "The repair covers" not in client.get(reverse("repair", args=["test"])).text
    page = client.post(reverse("repair", args=["test"]), {"kind": "nest"}).text
    assert "Repair at least 1 annotation" in page and "tried 2 of 3 annotations. The repair covers them all." in page
    assert repair(api, kind="nest").json()["job"]["result"]["changed"] == 2


def test_a_repair_is_previewed_made_as_a_new_revision_and_undone(api):
    revisions = Revision.objects.count()
    assert findings(api) == ["not_nested"]
    preview = repair(api, "preview", kind="nest").json()
    assert (preview["changed"], Revision.objects.count()) == (1, revisions)
    made = repair(api, kind="nest")
    assert (counted(name="imported").to_dict(), findings(api)) == (preview["examples"][0]["after"], [])
    assert undo(api, made) == {"changed": 1, "refused": []}
    assert (counted(name="imported"), findings(api), Revision.objects.count()) == (
        UNNESTED,
        ["not_nested"],
        revisions + 2,
    )


def test_findings_follow_the_vocabulary_and_the_songs_length(api, world):
    findings(api)
    world.song.describe(by=None, stated_duration=30)
    assert findings(api).count("overrun") == 2
    world.project.scheme = world.project.scheme.with_vocabulary({"phrases": ["a"]})
    world.project.save()
    assert "vocabulary" in findings(api)


def test_a_repair_keeps_to_its_selection_spares_proposals_and_keeps_a_draft_on_top(api, world):
    world.draft(world.peer, world.song, form("XY"))
    Song.objects.update(ground_truth=world.peer_work.submitted)
    repair(api, kind="relabel", mapping={"A": "verse"}, annotator=world.peer_work.name, song=world.song.pk)
    mended = Annotation.objects.get(author=world.peer)
    assert (mended.submitted.structure, mended.head.structure) == (form(["verse", "B"] * 2), form("XY"))
    assert (counted(name="imported"), Song.objects.get().ground_truth) == (UNNESTED, mended.submitted)
    repair(api, kind="shift", seconds=1)
    assert counted(name="fmc2d") == world.proposal.submitted.structure


def test_undo_leaves_alone_what_has_changed_since(api, world):
    made = repair(api, kind="shift", seconds=2)
    world.submit(world.peer, world.song, form("XY"))
    result = undo(api, made)
    assert (result["changed"], len(result["refused"])) == (1, 1)
    assert (counted(author=world.peer), counted(name="imported")) == (form("XY"), UNNESTED)


def test_a_shift_happens_once_after_a_double_click_or_a_crash(api, monkeypatch):
    monkeypatch.setitem(inline.LIMITS, "annotations to repair", 0)
    assert [repair(api, kind="shift", seconds=2).status_code for _ in range(2)] == [202, 400]
    Repair.objects.get().apply(lambda progress: None)
    run_queued()
    assert counted(name="imported").end == 42


def test_a_large_project_is_checked_in_the_background(api, monkeypatch):
    monkeypatch.setitem(inline.LIMITS, "annotations to lint", 0)
    assert api.get(reverse("api-project-findings", args=["test"])).status_code == 202
    assert "Checking the annotations" in api.get(reverse("findings", args=["test"])).text
    run_queued()
    assert findings(api) == ["not_nested"]


@pytest.mark.parametrize(
    "fields", [{"kind": "shift"}, {"kind": "shift", "seconds": 1e9}, {"kind": "relabel", "mapping": {"\x01": "a"}}]
)
def test_a_repair_without_usable_arguments_is_refused(api, fields):
    assert (repair(api, **fields).status_code, Repair.objects.count()) == (400, 0)


def test_a_shift_that_would_erase_an_annotation_leaves_it_and_says_so(api):
    result = repair(api, kind="shift", seconds=-50).json()["job"]["result"]
    assert (result["changed"], counted(name="imported")) == (0, UNNESTED)
    assert "would leave nothing" in result["refused"][0]
