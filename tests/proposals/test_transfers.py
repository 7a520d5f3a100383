import pytest

from analysis import synth
from analysis.readings import ALGORITHM, Reading
from annotator import access
from annotator.agreement.selections import Settings, counted_revisions
from annotator.annotations.models import proposal_of
from annotator.campaigns.models.assignments import Assignment
from annotator.curation.models.consensus import Consensus, mark_ground_truth
from annotator.imports.models.repairs import Repair
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Project, Review, Song, Transfer
from tests.support.campaigning import finish, joined, start
from tests.support.world import audio_bytes, client_for, form


@pytest.fixture
def pair(world):
    """The peer's annotation of one performance, and another performance."""
    old = world.add_recording("old.flac", audio_bytes(shape="A A B"))
    new = world.add_recording("new.flac", audio_bytes(shape="A+2*1.2 B+2"))
    return world.submit(world.peer, old, synth.piece("A A B").structure), new


def ask(world, source, **body):
    url = f"/api/v1/songs/{source.song_id}/transfers/"
    return client_for(world.curator).post(url, {"annotation": source.pk, **body})


def offered(user, song):
    page = client_for(user).get(Annotation.begin(song, user).get_absolute_url())
    return Annotation.objects.get(pk=page.context["config"]["proposal"]["url"].split("/")[-2])


def test_a_transfer_is_a_proposal_for_those_who_may_see_its_source(world, pair):
    source, new = pair
    assert ask(world, source, to=[new.pk]).json()[0]["id"] == ask(world, source, to=[new.pk]).json()[0]["id"]
    run_queued()
    made = Transfer.objects.get().proposal
    sections = made.reading().structure["sections"]
    assert sections.labels == ["A", "B"] and sections.times[1] == pytest.approx(16 / 1.2, abs=0.25)
    assert [song.pk for song in Song.objects.get(pk=source.song_id).performances()] == [new.pk]

    assert made not in access.annotations(world.peer)
    Project.objects.update(show_proposals=True)
    assert offered(world.curator, new) == offered(world.peer, new) == made
    assert offered(world.annotator, new) == proposal_of(new) != made
    assert made not in access.annotations(world.annotator)
    Project.objects.update(show_peers=True)
    assert offered(world.annotator, new) == made

    # Seeing it is seeing the source too.
    assert client_for(world.annotator).get(f"/api/v1/annotations/{made.pk}/").json()["offered"] == made.submitted.data
    assert set(world.annotator.exposures.values_list("song", flat=True)) == {new.pk, source.song_id}
    assert made.submitted_id not in counted_revisions(world.project, Settings())[1][new.pk]

    # The second time it is the same proposal, and by default it goes to the whole work.
    assert ask(world, source).status_code == 202
    run_queued()
    assert list(Transfer.objects.values_list("proposal", flat=True)) == [made.pk, None]
    Annotation.objects.filter(pk=source.pk).update(excluded=True)
    assert offered(world.curator, new) != made


def test_a_transfer_of_returned_work_is_not_offered_until_the_correction_is_carried(world, pair):
    source, new = pair
    ask(world, source, to=[new.pk])
    run_queued()
    made = Transfer.objects.get().proposal
    Repair.proposed(world.project, "relabel", song=source.song, annotator="", mapping={"B": "Q"}, level="").start(
        by=world.owner
    )
    run_queued()
    assert offered(world.curator, new) == made

    source.refresh_from_db()
    Review.judge(source, number=source.submitted.number, verdict="returned", by=world.owner, text="Listen again.")
    assert offered(world.curator, new) == proposal_of(new) != made
    assert "returned" in ask(world, source, to=[new.pk]).text
    world.submit(world.peer, source.song, synth.piece("A B B").structure)
    assert offered(world.curator, new) != made
    ask(world, source, to=[new.pk])
    run_queued()
    assert offered(world.curator, new) == made


def test_what_cannot_be_carried_is_refused_with_its_reason(world, pair):
    source, new = pair
    elsewhere = Song.add(world.elsewhere, by=None, title="Theirs")[0]
    for to, reason in (([world.song.pk], "no audio"), ([elsewhere.pk], "no song"), ([source.song_id], "not another")):
        assert reason in ask(world, source, to=to).text
    assert "at least one" in ask(world, source).text
    assert "by a person" in ask(world, proposal_of(source.song), to=[new.pk]).text

    other = world.add_recording("other.flac", audio_bytes(shape="F D"))
    ask(world, source, to=[other.pk])
    run_queued()
    ask(world, source, to=[new.pk])
    source.delete()
    run_queued()
    assert [one.job.error.split(":")[0] for one in Transfer.objects.all()] == [
        "The annotation has been deleted",
        "This is another piece",
    ]
    assert not Annotation.objects.filter(name__startswith="transfer") and not Song.objects.get(pk=other.pk).work


def test_what_was_carried_from_a_participant_is_excluded_and_withdrawn_with_them(world):
    campaign = start(world, 1)
    people = [joined(campaign) for _ in range(2)]
    for person in people:
        finish(Assignment.lease(person))
    central = Consensus.build(campaign.entries.get().song, "central", by=world.curator)
    (chosen,) = (person for person in people if str(person) == central.provenance["chosen"])
    for source in (chosen.assignments.get().annotation, central):
        reading = Reading(form(), f"transfer on {source.name}", ALGORITHM, {"boundaries_of": source.name})
        Transfer.objects.create(source=source, song=world.song).store(world.song, source.submitted, reading, {})
    carried = world.song.annotations.counted().filter(name__startswith="transfer").values_list("name", flat=True)
    chosen.decide("excluded", by=world.owner)
    assert list(carried.all()) == ["transfer on central"]
    chosen.decide("accepted", by=world.owner)
    assert carried.count() == 2
    chosen.withdraw()
    assert carried.count() == 0


def test_the_ground_truth_is_carried_and_not_a_later_revision_of_its_annotation(world, pair):
    source, new = pair
    mark_ground_truth(source.song, source, by=world.curator)
    world.submit(world.peer, source.song, form("X", [0, source.song.duration]))
    client_for(world.curator).post(f"/api/v1/songs/{source.song_id}/transfers/", {"to": [new.pk]})
    run_queued()
    assert Transfer.objects.get().proposal.reading().structure["sections"].labels == ["A", "B"]
