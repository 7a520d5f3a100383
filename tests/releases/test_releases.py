import io
import json
import zipfile

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command

from analysis.readings import Reading
from analysis.release import Archive, errata
from annotator.curation import trash
from annotator.curation.models.consensus import Consensus, current_inputs, mark_ground_truth
from annotator.jobs.runner import run, run_queued
from annotator.models import Annotation, Audio, Project, Revision, Song
from annotator.releases.models import Release, ReleaseSongs
from annotator.reviews.models import Review
from tests.support.campaigning import joined, start, work_through
from tests.support.world import audio_bytes, client_for, form


@pytest.fixture
def corpus(world):
    """The song has an approved reading, an imported one with a person's details, a draft and a ground truth."""
    world.project.guidelines = "Listen twice."
    world.project.save()
    world.song.describe(by=None, artist="Band", metadata={"genre": "pop", "annotator_email": "someone@example.org"})
    world.submit(world.peer, world.song, form("ABAC"))
    Review.judge(world.peer_work, number=2, verdict="approved", by=world.curator)
    header = {"jams": {"metadata": {"annotator": {"email": "someone@example.org"}}}, "history": [{"name": "Real Name"}]}
    Annotation.store(world.song, Reading(form("ABAB"), "Real Name", provenance=header))
    world.draft(world.annotator, world.song, form("ZZ"))
    mark_ground_truth(world.song, Consensus.build(world.song, by=world.curator), by=world.curator)
    world.other = world.add_song("Second song")
    world.other_work = world.submit(world.annotator, world.other, form("AB"))
    return world


def freeze(world, version="1.0", **options):
    body = {"project": "test", "version": version, "licence": "CC0-1.0", "authors": ["Example Lab"], **options}
    return client_for(world.curator).post("/api/v1/releases/", body)


def download(user, pk):
    run_queued()
    return b"".join(client_for(user).get(f"/api/v1/releases/{pk}/archive/").streaming_content)


def released(world, version="1.0", **options):
    return download(world.viewer, freeze(world, version, **options).json()["id"])


def unpacked(packed):
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return " ".join(name + archive.read(name).decode() for name in archive.namelist())


def readings(packed):
    entries = Archive(io.BytesIO(packed)).release().entries
    return {e.song.name: sorted((r.kind, r.provenance["revision"]) for r in e.song.readings) for e in entries}


def receive(world, packed, project="elsewhere"):
    body = {"project": project, "file": SimpleUploadedFile("release.zip", packed)}
    user = world.outsider if project == "elsewhere" else world.owner
    response = client_for(user).post("/api/v1/releases/import/", body, format="multipart")
    run_queued()
    return response


def test_a_release_names_nobody_and_holds_no_draft_or_audio(corpus):
    text = unpacked(released(corpus))
    assert [word for word in ("Real Name", "someone@", '"peer"', '"Z"', "/audio/") if word in text] == []
    assert corpus.peer_work.name in text and "Listen twice." in text


def test_a_run_on_someones_boundaries_and_a_platforms_ids_name_nobody(corpus):
    corpus.song.describe(by=None, metadata={"WorkerId": "W123", "PROLIFIC_PID": "P123", "completed_by": "C123"})
    Annotation.store(corpus.song, Reading(form(), "fmc2d on Real Name", "algorithm", {"boundaries_of": "Real Name"}))
    text = unpacked(released(corpus, proposals=True))
    assert [word for word in ("Real Name", "Real_Name", "W123", "P123", "C123") if word in text] == []
    assert "fmc2d on annotator-" in text


def test_a_consensus_of_work_that_no_longer_counts_stays_out_unless_it_is_the_ground_truth(corpus):
    Consensus.build(corpus.song, "central", by=corpus.curator)
    corpus.peer.annotations.update(excluded=True)
    assert readings(released(corpus))["First song"] == [("consensus", 1), ("human", 1)]


@pytest.mark.parametrize("superseded", [False, True])
def test_a_participant_who_withdraws_is_in_no_consensus_and_no_later_release(world, superseded):
    campaign = start(world, 1, per_song=3)
    song, leaver = campaign.entries.get().song, joined(campaign)
    for person, time in ((leaver, 77.125), (joined(campaign), 75), (joined(campaign), 79)):
        work_through(person, form("AB", [0, time, 200]))
    central = Consensus.build(song, "central", by=world.curator)
    assert central.provenance["chosen"] == str(leaver)
    mark_ground_truth(song, central, by=world.curator)
    world.submit(world.peer, song, form("AB", [0, 79.5, 200]))
    if superseded:
        world.submit(world.annotator, song, form("AB", [0, 80, 200]))
        world.submit(world.owner, song, form("AB", [0, 81, 200]))
        assert Consensus.build(song, "central", by=world.curator).provenance["chosen"] != str(leaver)
    Consensus.build(song, by=world.curator)
    pseudonym, before = str(leaver), released(world)
    leaver.withdraw()

    vote = Consensus.objects.get(name="consensus")
    assert vote.outdated(current_inputs(song)) == ["the annotation by someone who withdrew no longer counts"]
    stored = str([*Revision.objects.values("data", "message"), *Annotation.objects.values("provenance")])
    mark_ground_truth(song, vote, by=world.curator)
    for text in (stored, unpacked(released(world, "2"))):
        assert pseudonym not in text and "77.125" not in text
    first = Release.objects.get(version="1.0")
    assert download(world.viewer, first.pk) == before
    assert "holds 1 annotation by participants" in client_for(world.owner).get(first.get_absolute_url()).text


def test_the_selection_chooses_the_revisions(corpus):
    everything = {"First song": [("consensus", 1), ("human", 1), ("human", 2)], "Second song": [("human", 1)]}
    assert readings(released(corpus)) == everything
    assert readings(released(corpus, "2", selection="approved")) == {"First song": [("consensus", 1), ("human", 2)]}
    truth = released(corpus, "3", selection="ground_truth", proposals=True)
    assert readings(truth) == {"First song": [("algorithm", 1), ("consensus", 1)]}
    assert list(readings(released(corpus, "4", songs=[corpus.other.pk]))) == ["Second song"]
    first = corpus.peer_work.revisions.get(number=1).pk
    assert readings(released(corpus, "5", revisions=[first])) == {"First song": [("human", 1)]}


def test_drafts_and_returned_work_cannot_be_released(corpus):
    draft = Annotation.objects.get(author=corpus.annotator, song=corpus.song).head_id
    assert freeze(corpus, revisions=[draft]).status_code == 400
    Review.judge(corpus.other_work, number=1, verdict="returned", by=corpus.curator, text="No.")
    assert "nothing to release" in freeze(corpus, songs=[corpus.other.pk]).json()["detail"]


def test_later_changes_leave_a_release_the_same_bytes(corpus):
    pk = freeze(corpus).json()["id"]
    corpus.submit(corpus.peer, corpus.song, form("AAAA"))
    packed = download(corpus.viewer, pk)
    assert ("human", 2) in readings(packed)["First song"]
    corpus.song.describe(by=None, title="Renamed")
    Project.objects.update(guidelines="Changed.")
    Release.objects.get().write(again := io.BytesIO())
    assert again.getvalue() == packed
    corpus.song.trash(by=None)
    trash.purge_song(corpus.song, by=None)
    assert download(corpus.viewer, pk) == packed


def test_a_version_is_used_once_even_after_it_is_withdrawn(corpus):
    released(corpus)
    release = Release.objects.get()
    client_for(corpus.owner).delete(f"/api/v1/releases/{release.pk}/")
    assert not default_storage.exists(release.path)
    assert "withdrawn" in client_for(corpus.owner).get(f"/api/v1/releases/{release.pk}/archive/").json()["detail"]
    assert "already a release" in freeze(corpus).json()["detail"]
    assert "letters, digits" in freeze(corpus, "../1").json()["detail"]


def test_errata_hold_only_what_changed_since_pseudonyms_and_splits_are_kept(corpus):
    released(corpus)
    corpus.submit(corpus.annotator, corpus.other, form("AC"))
    pk = freeze(corpus, "1.1").json()["id"]
    run_queued()
    client = client_for(corpus.viewer)
    change = "sections: segment at 0:10.000: B → C"
    found = client.get(f"/api/v1/releases/{pk}/errata/?since=1.0").json()["results"]
    assert found == [{"song": "Second song", "annotator": corpus.other_work.name, "change": change}]
    assert change in client.get(f"/api/v1/releases/{pk}/errata/csv/?since=1.0").text
    assert change in client.get(f"/projects/test/releases/{pk}/?since=1.0").text


@pytest.mark.parametrize("copied", [True, False])
def test_errata_read_line_by_line_are_those_of_the_whole_releases(corpus, copied):
    added = {name: corpus.add_song(name) for name in ("A", "B", "Middle", "Next", "Y", "Z")}
    for name in ("A", "Middle", "Y"):
        corpus.submit(corpus.annotator, added[name], form())
    first = Archive(io.BytesIO(released(corpus))).release()
    for name in ("B", "Next", "Z"):
        corpus.submit(corpus.annotator, added[name], form())
    corpus.submit(corpus.annotator, corpus.other, form("AC"))
    Song.objects.filter(name__in=["A", "Y"]).trash()
    second = Archive(io.BytesIO(released(corpus, "1.1", licence="MIT"))).release()
    new, old = Release.objects.all()
    assert ReleaseSongs.objects.count() == 2
    if not copied:
        ReleaseSongs.objects.all().delete()
    assert (new.errata(old), old.errata(new)) == (errata(first, second), errata(second, first))
    assert [one.song for one in new.errata(old)] == ["", "A", "B", "Next", "Second song", "Y", "Z"]
    old.withdraw(by=corpus.owner)
    assert not ReleaseSongs.objects.filter(release=old).exists()


def test_other_shares_draw_new_splits_and_are_then_kept(corpus):
    for version, options in (("1", {}), ("2", {"shares": [0, 0, 1]}), ("3", {})):
        released(corpus, version, **options)
    assert [one.counts["test"] for one in Release.objects.order_by("id")] == [0, 2, 2]


def test_an_imported_release_loses_nothing(corpus):
    packed = released(corpus, proposals=True)
    imported = Release.objects.get(pk=receive(corpus, packed).json()["id"])
    imported.write(again := io.BytesIO())
    assert again.getvalue() == packed == download(corpus.outsider, imported.pk)
    song = imported.project.songs.get(name="First song")
    assert (imported.project.guidelines, song.ground_truth.data) == ("Listen twice.", corpus.song.ground_truth.data)
    merged = Consensus.objects.get(song=song)
    assert (len(merged.inputs), merged.outdated(current_inputs(song))) == (2, [])
    following = Release.freeze(imported.project, by=None, version="2", licence="CC0-1.0", authors=["A"], proposals=True)
    run_queued()
    with Release.objects.get(pk=following.pk).archive() as archive:
        assert archive.release().entries == Archive(io.BytesIO(packed)).release().entries


def test_importing_twice_adds_nothing_and_a_project_with_songs_refuses(corpus):
    packed = released(corpus)
    assert receive(corpus, packed).json()["id"] == receive(corpus, packed).json()["id"]
    assert corpus.elsewhere.songs.count() == 2
    assert "without songs" in receive(corpus, released(corpus, "2")).json()["detail"]


def test_an_altered_release_imports_nothing_and_can_be_tried_again(corpus):
    packed, altered = released(corpus, fields=["song.genre"]), io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(packed)) as source, zipfile.ZipFile(altered, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"pop", b"rap"))
    failed = Release.objects.get(pk=receive(corpus, altered.getvalue()).json()["id"])
    assert "does not match" in failed.job.error and not corpus.elsewhere.songs.exists()
    assert not default_storage.exists(failed.path)
    assert Release.objects.get(pk=receive(corpus, packed).json()["id"]).state == "ready"


def test_audio_goes_along_if_asked_for_and_is_otherwise_known_by_its_hash(world):
    audio = Audio.store(SimpleUploadedFile("a.flac", audio_bytes()))
    Audio.objects.update(state="ready", duration=40)
    Song.objects.update(audio=audio)
    with_audio, without = released(world, with_audio=True), released(world, "2")
    with zipfile.ZipFile(io.BytesIO(with_audio)) as archive:
        assert archive.read("test-1.0/audio/First song.flac") == audio_bytes()
        assert json.loads(archive.read("test-1.0/manifest.json"))["songs"][0]["audio_sha256"] == audio.sha256
    projects = [Project.objects.start(name, world.owner) for name in ("With", "Without")]
    for project, packed in zip(projects, (with_audio, without), strict=True):
        run(Release.receive(project, SimpleUploadedFile("release.zip", packed), by=None).job_id)
    assert [project.songs.get().audio for project in projects] == [audio, None]
    song, new = Song.add(projects[1], by=None, file=SimpleUploadedFile("my own name.flac", audio_bytes()))
    assert (song.name, new) == ("First song", False)


def test_purging_a_song_leaves_the_audio_of_a_release_and_of_a_song_in_the_trash(world):
    audio, twin = Audio.store(SimpleUploadedFile("a.flac", audio_bytes())), world.add_song("Twin")
    Audio.objects.update(state="ready", duration=40)
    Song.objects.update(audio=audio)
    packed = released(world, with_audio=True)
    Song.objects.all().trash()
    for song, kept in ((world.song, True), (twin, False)):
        trash.purge_song(Song.with_deleted.get(pk=song.pk), by=None)
        assert audio.has("original") == kept
    assert audio_bytes() in packed and download(world.viewer, Release.objects.get().pk) == packed


@pytest.mark.parametrize("unpack", [False, True])
def test_the_ingest_command_loads_a_release_zipped_or_unpacked(corpus, tmp_path, unpack):
    packed = released(corpus)
    (path := tmp_path / "release.zip").write_bytes(packed)
    if unpack:
        zipfile.ZipFile(path).extractall(path := tmp_path / "unpacked")
    for _ in range(2):
        call_command("ingest", path, "--project", "elsewhere")
    assert corpus.elsewhere.songs.get(name="First song").ground_truth.data == corpus.song.ground_truth.data
    assert download(corpus.outsider, corpus.elsewhere.releases.get().pk) == packed
