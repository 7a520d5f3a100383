"""What points at a revision follows it, through a repair, its undoing and new audio."""

import io
import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from analysis import formats
from analysis.bars import from_taps
from analysis.errors import InputError
from analysis.readings import ALGORITHM, Reading, SongReadings
from analysis.release import Archive
from annotator import access
from annotator.campaigns.models.assignments import Assignment
from annotator.curation.models.consensus import Consensus, current_inputs, mark_ground_truth
from annotator.imports.models.imports import CarriedData
from annotator.imports.models.repairs import Repair
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Project, Song
from annotator.releases.models import Release
from annotator.reviews.models import Comment, Review
from annotator.songs import beats
from tests.support.campaigning import joined, start
from tests.support.copies import give_audio, replace_by_later_copy
from tests.support.editing import press, ready
from tests.support.world import World, client_for, form

TIMES = [0, 10, 20, 30, 40]
LATER = [3.5, 13.5, 23.5, 33.5, 43.5]


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def times(revision):
    return revision.structure["sections"].times


def repair(world, kind="shift", annotator="", **arguments):
    made = Repair.proposed(world.project, kind, song=None, annotator=annotator, level="", **arguments)
    made.start(by=world.curator)
    run_queued()
    return fresh(made)


def undo(world, made):
    made.undo(by=world.curator)
    run_queued()
    return fresh(made).job.result


def judge(world, work, verdict):
    Review.judge(fresh(work), number=fresh(work).submitted.number, verdict=verdict, by=world.curator, text="Look.")


@pytest.fixture
def works(world):
    others = [world.submit(user, world.song, form("ABAC")) for user in (world.annotator, world.member("third"))]
    return [world.peer_work, *others]


@pytest.mark.parametrize("change", [{"seconds": 2}, {"kind": "relabel", "mapping": {"A": "Q"}}])
def test_verdicts_outlast_a_repair_and_its_undoing(world, works, change):
    verdicts = ["returned", "approved", "approved"]
    for work, verdict in zip(works, verdicts, strict=True):
        judge(world, work, verdict)
    made = repair(world, **change)
    assert [(fresh(w).submitted.number, fresh(w).submitted.review.verdict) for w in works] == [(2, v) for v in verdicts]
    assert undo(world, made) == {"changed": 3, "refused": []}
    assert [fresh(work).submitted.review.verdict for work in works] == verdicts
    assert set(current_inputs(world.song)) == {works[1].name, works[2].name}


def test_a_shift_moves_an_older_ground_truth_comments_drafts_and_the_consensus_and_undo_puts_all_back(world, works):
    mark_ground_truth(world.song, works[0], by=world.curator)
    world.submit(world.peer, world.song, form("ABAD"))
    world.draft(world.peer, world.song, form("ABAE"))
    unsubmitted = world.draft(world.owner, world.song, form("ABAF"))
    consensus, adjudication = (make(world.song, by=world.curator) for make in (Consensus.build, Consensus.adjudication))
    for time in (1, 30):
        Comment.post(fresh(works[0]), "Here.", time=time, by=world.curator)

    def check(expected, pins):
        work = fresh(works[0])
        revisions = [fresh(world.song).ground_truth, work.submitted, work.head, fresh(unsubmitted).head]
        assert [one.structure["sections"].labels[-1] for one in revisions] == list("BDEF")
        revisions += [fresh(consensus).submitted, fresh(adjudication).head, *adjudication.shown()]
        assert [times(one) for one in revisions] == [expected] * 9
        assert [comment.time for comment in work.comments.all()] == pins
        assert fresh(consensus).outdated(current_inputs(world.song)) == []
        assert not adjudication.overtaken()

    made = repair(world, seconds=-2)
    check([0, 8, 18, 28, 38], [0, 28])
    undo(world, made)
    check(TIMES, [1, 30])


def test_shifting_one_annotator_outdates_the_consensus_until_it_is_undone(world, works):
    consensus = Consensus.build(world.song, by=world.curator)
    made = repair(world, annotator=works[0].name, seconds=2)
    assert len(fresh(consensus).outdated(current_inputs(world.song))) == 1
    undo(world, made)
    assert fresh(consensus).outdated(current_inputs(world.song)) == []


def test_undo_takes_back_a_draft_made_on_the_shift_and_leaves_a_new_submission(world, works):
    made = repair(world, seconds=2)
    world.draft(world.peer, world.song, form("AZ", [2, 17, 42]))
    world.submit(world.annotator, world.song, form("AY", [2, 17, 42]))
    result = undo(world, made)
    assert (times(fresh(works[0]).submitted), times(fresh(works[0]).head)) == (TIMES, [0, 15, 40])
    assert times(fresh(works[1]).submitted) == [2, 17, 42]
    assert (result["changed"], len(result["refused"])) == (2, 1)


def test_a_draft_keeps_its_independence_through_a_repair(world):
    work = world.draft(world.curator, world.song, form())
    access.expose(world.curator, [world.proposal])
    repair(world, seconds=1)
    assert work.submit(base=2, by=world.curator).independent


def test_returned_work_is_no_ground_truth_and_goes_back_to_the_queue_as_it_is(world):
    mark_ground_truth(world.song, world.peer_work, by=world.curator)
    judge(world, world.peer_work, "returned")
    assert fresh(world.song).ground_truth is None
    with pytest.raises(InputError, match="returned"):
        mark_ground_truth(world.song, world.peer_work, by=world.curator)
    assert not Review.queue(world.project, world.curator)
    client_for(world.peer).post(f"/api/v1/annotations/{world.peer_work.pk}/submit/", {"base": 1})
    assert list(Review.queue(world.project, world.curator)) == [world.peer_work]


def release(world):
    made = Release.freeze(world.project, version="1.0", licence="CC0-1.0", authors=["Lab"], by=world.curator)
    run_queued()
    return b"".join(client_for(world.viewer).get(f"/api/v1/releases/{made.pk}/archive/").streaming_content)


def test_a_release_has_the_older_ground_truth_and_the_revision_that_the_consensus_used(world, works):
    mark_ground_truth(world.song, works[0], by=world.curator)
    access.expose(world.peer, [world.proposal])
    judge(world, world.submit(world.peer, world.song, form("ABAD")), "approved")
    Consensus.build(world.song, by=world.curator)
    packed, name = release(world), works[0].name
    (entry,) = Archive(io.BytesIO(packed)).release().entries
    found = {one.annotator: one for one in entry.song.readings}
    assert (entry.ground_truth.structure, entry.ground_truth.provenance["revision"]) == (form("ABAB"), 1)
    assert (found[name].structure, found[name].provenance["approved"]) == (form("ABAD"), True)
    assert {"annotator": name, "revision": 2} in found["consensus"].provenance["inputs"]

    copy = Project.objects.start("Copy", world.owner, slug="copy")
    Release.receive(copy, SimpleUploadedFile("release.zip", packed), by=world.owner)
    run_queued()
    song = copy.songs.get()
    work = song.annotations.get(name=name)
    assert (song.annotations.count(), work.submitted.number, work.blind.number) == (4, 2, 1)
    assert song.ground_truth == work.blind
    assert song.agreement == pytest.approx(fresh(world.song).agreement)


def test_a_consensus_of_a_returned_revision_is_not_released_after_a_new_submission(world, works):
    Consensus.build(world.song, by=world.curator)
    judge(world, works[0], "returned")
    world.submit(world.peer, world.song, form("ABAD"))
    (entry,) = Archive(io.BytesIO(release(world))).release().entries
    assert {one.kind for one in entry.song.readings} == {"human"}


def upload(world, *readings, format="jams"):
    written = formats.write(SongReadings(world.song.name, readings), format)
    files = [SimpleUploadedFile(name, data) for name, data in written.files.items()]
    made = client_for(world.curator).post("/api/v1/imports/", {"project": "test", "file": files}, format="multipart")
    run_queued()
    return " ".join(one["message"] for one in world.project.imports.get(pk=made.json()["id"]).details["warnings"])


@pytest.mark.parametrize("first", ["engine", "file"])
def test_an_imported_auto_and_the_engine_s_proposal_both_stay(world, first):
    engine = Reading(form("ABAB"), "auto", ALGORITHM, {"method": "auto", "version": "7"})
    if first == "engine":
        Annotation.store(world.song, engine)
    for _ in range(2):
        upload(world, Reading(form("XY"), "auto", ALGORITHM))
        if first == "file":
            Annotation.store(world.song, engine)
    own, imported = world.song.annotations.filter(name__startswith="auto").order_by("name")
    assert (own.reading(), own.number) == (engine, 1)
    assert (imported.name, imported.reading().structure, imported.number) == ("auto-imported", form("XY"), 1)
    assert "version" not in imported.provenance


def save(world, user, work, base, structure, **more):
    body = {"base": base, "structure": structure.to_dict(), **more}
    return client_for(user).post(f"/api/v1/annotations/{work.pk}/revisions/", body)


def test_approvals_follow_new_audio_and_revisions_know_theirs(world):
    old = give_audio(world.song)
    work = world.submit(world.annotator, world.song, form())
    judge(world, work, "approved")
    new = replace_by_later_copy(world.song, 3.5)
    assert [(one.audio, times(one)) for one in work.revisions.order_by("number")] == [(old, TIMES), (new, LATER)]
    assert fresh(work).submitted.review.verdict == "approved"
    client_for(world.annotator).post(f"/annotations/{work.pk}/history/2/restore/1/")
    assert times(fresh(work).head) == LATER


@pytest.mark.parametrize("saved_before", [True, False])
def test_a_client_that_sends_only_base_and_structure_never_stores_old_times(world, saved_before):
    give_audio(world.song)
    work = (
        world.draft(world.annotator, world.song, form())
        if saved_before
        else Annotation.begin(world.song, world.annotator)
    )
    replace_by_later_copy(world.song, 3.5)
    refused = save(world, world.annotator, work, work.number, form("ABAC"))
    assert refused.status_code == 409 and "audio has been replaced" in refused.json()["detail"]
    number = refused.json()["number"]
    assert save(world, world.annotator, work, number, form("ABAC")).status_code == 409
    assert save(world, world.annotator, work, number, form("ABAC", LATER)).status_code == 201
    assert refused.json()["carried"]["structure"] == fresh(work).head.data


def test_old_times_are_refused_if_nothing_tells_their_audio_and_after_newer_work_and_when_set_aside(world):
    give_audio(world.song)
    new = replace_by_later_copy(world.song, 3.5)
    refused = save(world, world.peer, world.peer_work, 2, form("XY", [0, 7, 31]))
    assert refused.json()["carried"]["structure"] == form("XY", [3.5, 10.5, 34.5]).to_dict()
    assert save(world, world.peer, world.peer_work, 2, form("ABAC", LATER), audio=new).status_code == 201
    assert save(world, world.peer, world.peer_work, 3, form("ABAD")).status_code == 409
    carried = save(world, world.peer, world.peer_work, 3, form("ABAC", LATER), set_aside=[form("ABAD").to_dict()])
    assert carried.json()["carried"] == {
        "base": 3,
        "audio": new,
        "structure": form("ABAC", LATER).to_dict(),
        "set_aside": [form("ABAD", LATER).to_dict()],
    }
    assert save(world, world.peer, world.peer_work, 3, form("XY", [0, 7, 31])).status_code == 201


def test_a_client_is_not_held_up_if_it_began_on_the_new_audio_or_no_time_has_moved(world):
    give_audio(world.song)
    replace_by_later_copy(world.song, 0.01)
    assert save(world, world.peer, world.peer_work, 2, form("ABAC")).status_code == 201
    replace_by_later_copy(world.song, 3.5)
    assert save(world, world.annotator, Annotation.begin(world.song, world.annotator), 0, form()).status_code == 201


def test_a_client_can_vouch_for_times_that_look_old(world):
    give_audio(world.song)
    new = replace_by_later_copy(world.song, 3.5)
    assert save(world, world.peer, world.peer_work, 2, form("ABAC"), audio=new).status_code == 201


def test_a_file_made_on_the_old_audio_is_moved_and_the_import_says_so(world):
    give_audio(world.song)
    upload(world, Reading(form("ABAB"), "expert"))
    replace_by_later_copy(world.song, 3.5)
    assert upload(world, Reading(form("ABAB"), "expert")) == ""
    for name in ("expert", "newcomer"):
        assert "earlier audio" in upload(world, Reading(form("ABAC"), name))
        assert world.song.annotations.get(name=name).submitted.structure == form("ABAC", LATER)
    assert upload(world, Reading(form("ABAD", LATER), "expert")) == ""
    assert times(world.song.annotations.get(name="expert").submitted) == LATER
    assert "check that" in upload(world, Reading(form("AB", [0, 7, 31]), "stranger"))


def test_the_chords_of_an_imported_file_follow_new_audio(world):
    give_audio(world.song)
    chord = {"time": 1, "duration": 2, "value": "C:maj", "confidence": None}
    pitch = {"time": [1, 2], "duration": [0, 0], "value": [440, 441], "confidence": [1, 1]}
    held = {"annotations": [{"namespace": "chord", "data": [chord]}, {"namespace": "pitch_hz", "data": pitch}]}
    CarriedData.objects.create(song=world.song, jams=json.dumps(held))
    replace_by_later_copy(world.song, 3.5)
    chords, pitches = json.loads(CarriedData.objects.get().jams)["annotations"]
    assert (chords["data"], pitches["data"]) == ([chord | {"time": 4.5}], pitch | {"time": [4.5, 5.5]})


def test_beats_and_chords_follow_a_shift_if_asked_and_undo_brings_back_what_was_cut_off(world):
    chords = [{"time": time, "duration": 2, "value": "C:maj", "confidence": None} for time in (1, 3)]
    held = json.dumps({"annotations": [{"namespace": "chord", "data": chords}]})
    CarriedData.objects.create(song=world.song, jams=held)
    beats.set_beats(world.song, from_taps([1, 2, 3, 4, 5, 6], 2), by=None)

    def starts():
        (carried,) = json.loads(CarriedData.objects.get().jams)["annotations"]
        return list(beats.own_bars(world.song.pk).beats), [chord["time"] for chord in carried["data"]]

    client, address = client_for(world.curator), reverse("repair", args=["test"])
    shift = {"kind": "shift", "seconds": -2.5}
    assert "will stay where they are" in client.post(address, shift, format="multipart").text
    asked = shift | {"project": "test"}
    assert client.post("/api/v1/repairs/preview/", asked).json()["songs_with_beats_left"] == 1
    assert "give `beats`" in client.post("/api/v1/repairs/", asked).text and not Repair.objects.exists()
    assert client.post("/api/v1/repairs/", asked | {"beats": False}).status_code == 202
    assert starts() == ([1, 2, 3, 4, 5, 6], [1, 3])
    undo(world, Repair.objects.get())
    undo(world, repair(world, seconds=-2.5))
    assert starts() == ([1, 2, 3, 4, 5, 6], [1, 3])
    client.post(address, shift | {"beats": "on", "apply": ""}, format="multipart")
    assert starts() == ([0.5, 1.5, 2.5, 3.5], [0.5])
    assert undo(world, Repair.objects.first())["refused"] == []
    assert starts() == ([1, 2, 3, 4, 5, 6], [1, 3])

    made = repair(world, seconds=1, beats=True)
    beats.set_beats(world.song, from_taps([7, 8], 2), by=None)
    assert "changed since" in undo(world, made)["refused"][0] and starts()[0] == [7, 8]


def test_an_export_from_between_two_repairs_does_not_undo_the_second(world):
    upload(world, Reading(form(), "expert"))
    repair(world, seconds=3.5)
    repair(world, seconds=1)
    assert "before a repair" in upload(world, Reading(form("ABAB", LATER), "expert"))
    assert times(world.song.annotations.get(name="expert").submitted)[0] == 4.5


def test_a_method_that_was_at_work_during_the_replacement_stores_new_times(world):
    give_audio(world.song)
    loaded = Song.objects.select_related("audio").get(pk=world.song.pk)
    replace_by_later_copy(world.song, 3.5)
    assert times(Annotation.store(loaded, Reading(form(), "slow", ALGORITHM)).submitted) == LATER


def test_the_proposal_handed_to_a_participant_follows_new_audio(world):
    assignment = Assignment.lease(joined(start(world, 1)))
    before = times(assignment.proposal)
    replace_by_later_copy(assignment.entry.song, 3.5)
    assert times(fresh(assignment).proposal) == [time + 3.5 for time in before]


def test_an_open_editor_takes_its_work_to_the_new_audio_and_says_so(visit):
    world = World()
    give_audio(world.song)
    page = ready(visit(world.peer, world.peer_work.get_absolute_url()))
    replace_by_later_copy(world.song, 3.5)
    press(page, "3")
    expect(page.locator("#moved")).to_contain_text("audio was replaced")
    press(ready(page), "Control+Enter")
    page.wait_for_url(lambda url: "moved" not in url)
    assert fresh(world.peer_work).submitted.structure["sections"] == form("CBAB", LATER)["sections"]
