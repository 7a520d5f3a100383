import json
import subprocess
import sys

import pytest

from analysis.engine.learning.model import TrainedModel
from analysis.readings import ALGORITHM, LEARNED, Reading
from analysis.structure import Boundary, Level, Segment, Structure
from annotator.agreement.selections import Settings, counted_revisions
from annotator.annotations.models import proposal_of
from annotator.campaigns.models.assignments import Assignment
from annotator.curation.models.consensus import Consensus, mark_ground_truth
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Project, ProjectModel, Review, Song
from tests.learning.project import add_approved, add_song
from tests.learning.songs import WORDS, begun, cues, halves
from tests.support.campaigning import Visitor, add_songs, finish, joined, start
from tests.support.world import client_for

BEGUN = {"structure": begun(halves(0), 4).to_dict()}


def train(world):
    answer = client_for(world.curator).post("/api/v1/models/", {"project": "test"})
    assert answer.status_code == 201
    run_queued()
    return ProjectModel.objects.get(pk=answer.json()["id"])


def described(world, model):
    return client_for(world.curator).get(f"/api/v1/models/{model.pk}/").json()


def test_continuing_is_recorded_as_assistance_and_obeys_blinding(world):
    song, client = add_song(world, 0), client_for(world.annotator)
    annotation = world.submit(world.annotator, song, halves(0))
    url = f"/api/v1/annotations/{annotation.pk}/continue/"
    assert client.get(annotation.get_absolute_url()).context["config"]["urls"]["continuation"] is None
    assert client.post(url, BEGUN).status_code == 403
    Project.objects.update(show_proposals=True)
    assert client.get(url).status_code == 204
    assert client.post(url, {"structure": {"levels": []}}).status_code == 400
    assert client.post(url, BEGUN | {"audio": "another"}).status_code == 400
    assert not world.annotator.exposures.exists()
    whole = Structure.from_dict(client.post(url, BEGUN).json()["structure"])
    assert whole.end == song.duration
    assert "confidence" not in json.dumps(whole.to_dict())
    annotation = world.submit(world.annotator, song, whole)
    assert not annotation.independent
    assert annotation.studied.structure == halves(0)


@pytest.mark.parametrize(
    ("terms", "status"), [({"proposal": "on"}, 200), ({}, 404), ({"proposal": "on", "proposer": "foote"}, 404)]
)
def test_a_participant_may_continue_only_if_their_condition_allows(world, terms, status):
    visitor = Visitor(start(world, [add_song(world, 0)], **terms))
    visitor.join()
    task = Assignment.lease(visitor.participant)
    url = f"/api/v1/tasks/{task.pk}/continue/"
    assert visitor.client.post(url, BEGUN, format="json").status_code == status
    assert visitor.config(task.pk)["urls"]["continuation"] == (url if status == 200 else None)
    assert task.entry.song.exposures.exists() == (status == 200)


def test_a_members_blind_campaign_withholds_it(world):
    Project.objects.update(show_proposals=True)
    start(world, [add_song(world, 0)], source="team")
    task = Assignment.next_for(world.project.memberships.get(user=world.annotator))
    answer = client_for(world.annotator).post(f"/api/v1/annotations/{task.annotation_id}/continue/", BEGUN)
    assert answer.status_code == 403


def test_continuing_imports_nothing_heavy():
    code = "import sys, analysis.methods.taught as t; t.Cues.blank(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "scipy" in loaded
    assert not {"numba", "librosa", "sklearn", "torch"} & set(loaded)


def test_a_model_learns_from_approved_work_proposes_and_is_marked_on_withdrawal(world):
    taught = [add_approved(world, index) for index in range(4)]
    world.submit(world.peer, taught[0].song, halves(0))
    unapproved = world.submit(world.annotator, add_song(world, 4), halves(4))
    model = train(world)
    found = described(world, model)
    assert (found["name"], found["offered"], found["learned_from"], found["withdrawn"]) == ("model-1", True, 4, 0)
    assert found["scores"]["overall"]["annotators"] == 1
    assert {row.revision_id for row in model.sources.all()} == {each.submitted_id for each in taught}

    ranked = counted_revisions(world.project, Settings())[1]
    assert [each.song_id for each in (*taught, unapproved) if ranked[each.song_id]] == [unapproved.song_id]
    assert client_for(world.owner).post(f"/models/{model.pk}/propose/").status_code == 302
    proposal = proposal_of(Song.objects.get(pk=taught[0].song_id))
    assert (proposal.name, proposal.provenance[LEARNED]) == ("model-1", True)
    assert set(proposal.reading().structure["sections"].labels) == set(WORDS.values())
    assert client_for(world.curator).delete(f"/api/v1/models/{model.pk}/").status_code == 400

    taught[0].delete()
    Annotation.objects.filter(pk=taught[1].pk).update(excluded=True)
    Review.judge(taught[2], number=1, verdict="returned", by=world.curator, text="No")
    assert described(world, model)["withdrawn"] == 3
    assert b"3 of the annotations" in client_for(world.curator).get("/projects/test/models/").content
    file = client_for(world.curator).get(f"/api/v1/models/{model.pk}/file/").content
    assert TrainedModel.from_json(file).withdrawn == 3
    assert taught[3].name.encode() not in file


def test_the_editor_continues_with_the_model_that_is_the_proposer(world):
    Project.objects.update(show_proposals=True)
    for index in range(5):
        add_approved(world, index)
    model = train(world)
    url = f"/api/v1/annotations/{Annotation.begin(add_song(world, 5), world.annotator).pk}/continue/"

    def labels():
        answer = client_for(world.annotator).post(url, {"structure": begun(halves(5), 4).to_dict()})
        return set(Structure.from_dict(answer.json()["structure"])["sections"].labels)

    assert "Dusk" not in labels()
    client_for(world.owner).post(f"/models/{model.pk}/propose/")
    assert labels() == set(WORDS.values())

    assert not described(world, model)["engine_changed"]
    ProjectModel.objects.update(scores=model.scores | {"engine": "0"})
    assert described(world, model)["engine_changed"]
    assert b"The engine has changed" in client_for(world.curator).get("/projects/test/models/").content


@pytest.mark.parametrize("rebuilt", [False, True])
def test_a_model_is_marked_when_a_vote_in_its_ground_truth_is_withdrawn(world, rebuilt):
    song, *_ = [add_approved(world, index).song for index in range(3)]
    vote = world.submit(world.peer, song, halves(0))
    mark_ground_truth(song, Consensus.build(song, by=None), by=None)
    if rebuilt:
        world.submit(world.curator, song, Structure((cues(0).proposal["sections"],)))
        Consensus.build(song, by=None)
    model = train(world)
    assert (described(world, model)["learned_from"], described(world, model)["withdrawn"]) == (3, 0)
    sources = client_for(world.curator).get(f"/api/v1/models/{model.pk}/sources/").json()
    assert [each["vote"] for each in sources] == [False, False, False, True, True]
    Consensus.forget(vote.name, [song.pk])
    vote.delete()
    assert Song.objects.get(pk=song.pk).ground_truth
    assert described(world, model)["withdrawn"] == 1
    assert TrainedModel.from_json(model.file()).withdrawn == 1


def test_a_model_that_is_no_better_is_not_offered_and_its_name_is_not_used_again(world):
    for index in range(3):
        add_approved(world, index, structure=Structure((cues(index).proposal["sections"],)))
    model, owner = train(world), client_for(world.owner)
    assert not described(world, model)["offered"]
    assert owner.patch("/api/v1/projects/test/", {"proposer": model.name}).status_code == 400
    owner.post(f"/models/{model.pk}/propose/")
    assert Project.objects.get(slug="test").proposer == "auto"
    assert owner.delete(f"/api/v1/models/{model.pk}/").status_code == 204
    second = ProjectModel.start(world.project, by=None)
    assert (second.name, ProjectModel.start(world.project, by=None)) == ("model-2", second)


def test_too_little_approved_work_is_refused_at_once(world):
    answer = client_for(world.curator).post("/api/v1/models/", {"project": "test"})
    assert answer.status_code == 400
    assert "has 0" in answer.json()["detail"]


def test_a_campaign_hands_out_the_least_certain_songs_first(world):
    def propose(song, confidence):
        level = Level("sections", (Boundary(0), Boundary(50, confidence), Boundary(200)), 2 * (Segment("A"),))
        Annotation.store(song, Reading(Structure((level,)), "auto", ALGORITHM))

    songs = add_songs(world, 5)
    for song, confidence in zip(songs, (0.9, 0.3, 0.7, 0.5), strict=False):
        propose(song, confidence)
    person = joined(start(world, songs, least_sure_first=True))
    order = [finish(Assignment.lease(person)).entry.song]
    propose(songs[0], 0.1)
    order += [finish(Assignment.lease(person)).entry.song for _ in range(4)]
    assert [songs.index(song) for song in order] == [1, 0, 3, 2, 4]
