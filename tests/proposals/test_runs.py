import io

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from scipy.io import wavfile

from analysis import methods
from analysis.audio.decode import decode
from analysis.audio.features import SHAPES, Features
from analysis.audio.spectra import RATE
from analysis.audio.voice import detector_id
from analysis.synth import piece
from annotator.jobs import runner
from annotator.learning import continuing
from annotator.models import Annotation, Audio, AudioState, Job, JobState
from annotator.proposals.models import Run, failed_runs
from annotator.songs.models import FEATURES, ORIGINAL
from annotator.songs.preparation import features_with_voice
from tests.analysis.pieces import heard
from tests.support.world import client_for, form

PAGE = "/projects/test/methods/"


@pytest.fixture
def songs(world):
    """Three songs with features, beside the world's one without audio."""
    heard("A B C B")[0].save(file := io.BytesIO())
    audio = Audio.objects.create(sha256="b" * 64, size=1, state=AudioState.READY, duration=64.6)
    audio.write(FEATURES, file.getvalue())
    added = [world.add_song(f"Song {number}") for number in range(3)]
    world.project.songs.filter(pk__in=[song.pk for song in added]).update(audio=audio)
    return added


def start(world, **fields):
    return client_for(world.curator).post("/api/v1/runs/", {"project": "test", "method": "foote", **fields})


def test_a_run_gives_each_song_a_counted_reading_and_lists_those_it_skipped(world, songs):
    run = start(world, parameters={"kernel": 20, "types": 2}).json()
    runner.run_queued()
    run = client_for(world.curator).get(f"/api/v1/runs/{run['id']}/").json()
    assert (run["job"]["state"], run["done"], run["skips"][0]["reason"]) == ("done", 3, "it has no audio")
    readings = Annotation.objects.counted().filter(name="foote (types=2, kernel=20)", kind="algorithm")
    assert len(readings) == 3
    assert readings[0].reading().structure == methods.run("foote", heard("A B C B")[0], kernel=20, types=2).structure
    assert readings[0].provenance["parameters"]["kernel"] == 20


@pytest.mark.parametrize(
    "fields", [{"parameters": {"kernel": 0}}, {"parameters": {"what": 1}}, {"boundaries_of": "Nobody"}, {"method": "x"}]
)
def test_a_wrong_run_is_refused_and_queues_nothing(world, fields):
    assert start(world, **fields).status_code == 400
    assert not Job.objects.filter(kind="run_method")


def test_the_form_has_the_method_s_parameters_and_starts_the_same_run(world, songs):
    client, address = client_for(world.curator), f"{PAGE}?method=paths&song={songs[0].pk}"
    fields = set(client.get(address).context["form"].fields)
    assert fields == {"boundaries", *(each.name for each in methods.METHODS["paths"].parameters)}
    assert client.post(address, {"keep": "9"}, format="multipart").context["form"].errors.keys() == {"keep"}
    client.post(address, {"stretch": "on", "boundaries": "boundaries_from:foote"}, format="multipart")
    runner.run_queued()
    assert [each.song for each in Annotation.objects.filter(name="paths (transpose=false) on foote")] == songs[:1]


def test_an_annotator_s_boundaries_are_grouped_and_stay_hidden_from_their_peers(world, songs):
    theirs = world.submit(world.peer, songs[0], form("WXYZ", [0, 16, 32, 48, 64]))
    start(world, boundaries_of=theirs.name, parameters={"types": 3})
    runner.run_queued()
    (reading,) = Annotation.objects.filter(provenance__has_key="boundaries_of")
    assert reading.reading().structure == form("ABCB", [0, 16, 32, 48, 64])
    world.project.show_proposals = True
    world.project.save()
    assert client_for(world.annotator).get(f"/api/v1/annotations/{reading.pk}/").status_code == 404


def interrupt(monkeypatch, song, action):
    """Do `action` when a run comes to `song`."""
    real = Run.reading
    monkeypatch.setattr(Run, "reading", lambda run, each: (each == song and action(run), real(run, each))[1])


def test_a_cancelled_run_keeps_what_it_did_and_does_no_more(world, songs, monkeypatch):
    interrupt(monkeypatch, songs[1], lambda run: client_for(world.curator).post(f"/api/v1/runs/{run.pk}/cancel/"))
    start(world)
    runner.run_queued()
    job = Run.objects.get().job
    assert (job.state, job.progress) == (JobState.CANCELLED, 0.5)
    assert [each.song for each in Annotation.objects.filter(name="foote")] == songs[:1]


def test_a_restarted_run_goes_on_where_it_stopped(world, songs, monkeypatch):
    interrupt(monkeypatch, songs[1], lambda run: Job.objects.filter(run=run, attempt=1).update(state=JobState.QUEUED))
    start(world)
    runner.run_queued()
    run = Run.objects.get()
    assert (run.job.attempt, run.done, run.skipped) == (2, 3, 1)


def test_a_method_s_failure_on_one_song_is_counted_and_stops_no_other(world, songs, monkeypatch):
    interrupt(monkeypatch, songs[1], lambda run: 1 / 0)
    start(world)
    runner.run_queued()
    assert (Run.objects.get().done, failed_runs(world.project)) == (2, [(songs[1].pk, "foote")])


@pytest.mark.parametrize("address", [PAGE, "/api/v1/runs/"])
def test_listing_runs_takes_a_constant_number_of_queries(world, songs, address):
    client, counts = client_for(world.curator), []
    for _ in range(3):
        Run.start(world.project, "foote", by=world.curator, song=songs[0])
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_a_song_is_analysed_once_by_a_job_and_its_clips_can_be_downloaded(world):
    song, client = world.add_recording(), client_for(world.viewer)
    address = f"/api/v1/songs/{song.pk}/"
    assert client.get(address + "analysis/").json()["state"] == "absent"
    assert [client.post(address + "analysis/").json()["state"] for _ in range(2)] == ["pending"] * 2
    runner.run_queued()
    found = client.post(address + "analysis/").json()["excerpts"]
    assert song.jobs.filter(kind="analyse_audio").count() == 1
    clip = client.get(address + "clips/thumbnail/")
    assert "recording.thumbnail.m4a" in clip["Content-Disposition"]
    assert decode(io.BytesIO(clip.getvalue())).duration == pytest.approx(found["end"] - found["start"], abs=0.1)
    assert world.viewer.exposures.filter(song=song, kind="algorithm").exists()
    own = found["thumbnails"]["bartsch"]
    clip = decode(io.BytesIO(client.get(address + "clips/bartsch/").getvalue()))
    assert clip.duration == pytest.approx(own["end"] - own["start"], abs=0.1)


def test_a_stored_analysis_without_the_thumbnailers_is_kept_until_it_is_asked_for_again(world):
    song, client = world.add_recording(), client_for(world.viewer)
    address = f"/api/v1/songs/{song.pk}/analysis/"
    song.audio.write("excerpts.json", b'{"start": 1, "end": 16}')
    assert client.get(address).json()["excerpts"] == {"start": 1, "end": 16}
    assert [client.post(address).json()["state"] for _ in range(2)] == ["pending"] * 2
    runner.run_queued()
    assert "marolt" in client.post(address).json()["excerpts"]["thumbnails"]
    assert song.jobs.filter(kind="analyse_audio").count() == 1


def test_a_song_without_audio_cannot_be_analysed(world):
    client = client_for(world.viewer)
    assert client.post(f"/api/v1/songs/{world.song.pk}/analysis/").status_code == 400
    assert "no usable audio" in client.get(f"/songs/{world.song.pk}/analysis/").text


def test_the_engine_takes_the_voice_afresh_for_a_song_stored_without_it(world, songs):
    audio = Audio.objects.get(sha256="b" * 64)
    stored = audio.features()
    older = Features({name: stored[name] for name in SHAPES if name not in ("voice", "words")}, stored.hop)
    older.save(file := io.BytesIO())
    audio.write(FEATURES, file.getvalue())
    run = Run.objects.get(pk=start(world, method="auto").json()["id"])
    assert run.reading(run.songs().last()).provenance["missing_features"] == ["voice"]
    wavfile.write(file := io.BytesIO(), RATE, piece("A B").render())
    audio.write(ORIGINAL, file.getvalue())
    assert "voice" in run.reading(run.songs().last()).provenance["features"]
    run = Run.objects.get(pk=start(world, method="foote", boundaries_from="auto").json()["id"])
    assert "voice" in run.reading(run.songs().last()).provenance["boundaries"]["features"]


@pytest.mark.parametrize("stamp", [{}, {"voice_detector": 7}, {"voice_detector": detector_id()}])
def test_a_stored_voice_is_used_only_if_this_detector_heard_it(world, songs, stamp):
    audio = Audio.objects.get(sha256="b" * 64)
    stored = audio.features()
    arrays = {name: stored[name] for name in SHAPES} | {"voice": np.ones_like(stored.voice)}
    np.savez(file := io.BytesIO(), hop=stored.hop, **arrays, **stamp)
    audio.write(FEATURES, file.getvalue())
    wavfile.write(file := io.BytesIO(), RATE, piece("A B").render())
    audio.write(ORIGINAL, file.getvalue())
    current = stamp.get("voice_detector") == detector_id()
    assert (features_with_voice(audio).voice == 1).all() == current
    assert (continuing.cues_of(world.project.songs.filter(audio=audio).first()).voice == 1).all() == current
