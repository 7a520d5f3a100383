import io
import shutil
import zipfile
from dataclasses import replace
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.core.management import CommandError, call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from analysis.formats.corpus import read_corpus
from analysis.formats.safe import safe_name
from annotator.imports.models import imports
from annotator.imports.models.imports import Import
from annotator.jobs import inline
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Exposure, Project, Revision, Song
from tests.analysis.formats.samples import PLAIN, annotation, jams, lab
from tests.support.corpora import DATA, needs_data
from tests.support.world import audio_bytes, client_for, form, upload

EDITED = lab([*PLAIN[:2], (72.25, 100.0, "coda")])


@pytest.fixture
def ingest(db, tmp_path):
    """Write files into a folder, ingest it, and return all that the command printed."""

    def run(files, *options, folder="corpus", project="new"):
        for name, content in files.items():
            (path := tmp_path / folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        out = io.StringIO()
        call_command("ingest", tmp_path / folder, "--project", project, *options, stdout=out, stderr=out)
        return out.getvalue()

    return run


def labels(name="a", **where):
    return Annotation.objects.get(song__name=name, **where).submitted.structure["sections"].labels


def send(world, files, **fields):
    sent = [
        upload(name.rpartition("/")[2], content.encode() if isinstance(content, str) else content)
        for name, content in files.items()
    ]
    body = {"project": "test", "file": sent, "path": list(files), **fields}
    return client_for(world.curator).post(reverse("api-import-list"), body, format="multipart")


def test_a_preview_says_what_would_happen_and_leaves_nothing(ingest):
    printed = ingest({"a.lab": lab()}, "--dry-run")
    assert "a (new): add unnamed" in printed and "Would add 1 song, 1 annotation" in printed
    assert not (Project.objects.exists() or Import.objects.exists())


def test_ingest_creates_the_project_keeps_the_originals_and_adds_nothing_the_second_time(ingest):
    files = {
        "a.sections.lab": lab(),
        "a.phrases.lab": "0,0;100,0;x\r\n",
        "metadata.csv": "file,title,genre\na,A song,Pop",
    }
    ingest(files)
    song = Song.objects.get(project__slug="new")
    assert (song.title, song.metadata, song.duration) == ("A song", {"genre": "Pop"}, 100)
    assert song.annotations.get().submitted.structure.names == ["sections", "phrases"]
    with default_storage.open(Import.objects.get().originals) as file, zipfile.ZipFile(file) as kept:
        assert {name: kept.read(name).decode() for name in kept.namelist()} == {
            f"corpus/{n}": c for n, c in files.items()
        }
    assert "Added 0 songs, 0 annotations" in ingest({})
    assert (Revision.objects.count(), Import.objects.count()) == (1, 1)


def test_a_changed_file_is_a_new_revision_but_an_unchanged_one_never_undoes_a_repair(ingest):
    ingest({"a.lab": lab()})
    Annotation.objects.get().amend(form("AB"), by=None)
    ingest({"a.phrases.lab": lab()})
    structure = Annotation.objects.get().submitted.structure
    assert (structure.names, labels()) == (["sections", "phrases"], ["A", "B"])
    assert "1 revised" in ingest({"a.lab": EDITED})
    assert labels()[-1] == "coda"


def test_unnamed_files_from_another_folder_are_another_persons(ingest):
    ingest({"a.lab": lab()}, folder="first")
    assert "so it is annotator 'second'" in ingest({"a.lab": EDITED}, folder="second")
    ingest({"a.lab": lab()}, "--annotator", "Annotator 3", folder="third")
    assert list(Annotation.objects.values_list("name", flat=True)) == ["unnamed", "second", "Annotator 3"]


def test_a_folder_that_gains_a_level_or_a_neighbour_is_still_one_persons(ingest):
    ingest({"a.lab": lab()}, folder="all/first")
    ingest({"a.phrases.lab": lab()}, folder="levels")
    ingest({"second/a.lab": EDITED}, folder="all")
    found = {a.name: a.submitted.structure.names for a in Annotation.objects.all()}
    assert found == {"unnamed": ["sections", "phrases"], "second": ["sections"]}


@pytest.mark.parametrize("how", [shutil.move, shutil.copytree])
def test_a_folder_is_known_again_after_it_has_moved(ingest, tmp_path, how):
    ingest({f"{name}.lab": lab() for name in "abc"}, folder="old")
    how(tmp_path / "old", tmp_path / "new")
    assert "0 annotations and 0 recordings to 'new'; 0 revised" in ingest({}, folder="new")
    assert "0 annotations and 0 recordings to 'new'; 1 revised" in ingest({"a.lab": EDITED}, folder="new")
    assert labels()[-1] == "coda"


def test_renaming_an_annotators_folder_adds_nothing_and_one_folder_alone_is_still_theirs(ingest, tmp_path):
    ingest({"first/a.lab": lab(), "second/a.lab": EDITED})
    (tmp_path / "corpus/first").rename(tmp_path / "corpus/one")
    assert "0 annotations and 0 recordings to 'new'; 0 revised" in ingest({})
    assert "1 revised" in ingest({"a.lab": lab([(0, 100, "A")])}, folder="corpus/second")
    assert list(Annotation.objects.values_list("name", flat=True)) == ["first", "second"]


def test_two_peoples_folders_of_one_name_stay_apart(ingest):
    for _ in range(2):
        ingest({"a.lab": lab()}, folder="first/labels")
        ingest({"a.lab": EDITED}, folder="second/labels")
    assert "1 revised" in ingest({"a.lab": lab([(0, 100, "A")])}, folder="second/labels")
    found = {a.name: a.submitted.structure["sections"].labels[-1] for a in Annotation.objects.all()}
    assert found == {"unnamed": "outro", "second": "A"}


def test_the_originals_can_be_deleted_and_the_annotations_stay(world, django_capture_on_commit_callbacks):
    url = reverse("api-import-originals", args=[send(world, {"a.lab": lab()}).json()["id"]])
    name, client = Import.objects.get().originals, client_for(world.curator)
    with django_capture_on_commit_callbacks(execute=True):
        assert client.delete(url).status_code == 204
    assert (client.get(url).status_code, default_storage.exists(name), labels()[0]) == (404, False, "intro")


def test_one_bad_file_is_named_and_the_rest_is_stored(ingest):
    with pytest.raises(CommandError, match=r"b\.lab: line 2 is not an annotation"):
        ingest({"a.lab": lab(), "b.lab": "0 1 A\n=======\n1 2 B\n"})
    assert list(Song.objects.values_list("name", flat=True)) == ["a"]


def test_an_interrupted_run_goes_on_where_it_stopped(ingest, monkeypatch):
    store = Import._store

    def store_once(self, *arguments):
        if Song.objects.exists():
            raise KeyboardInterrupt
        return store(self, *arguments)

    monkeypatch.setattr(imports, "BATCH", 2)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(Import, "_store", store_once)
        ingest({f"{name}.lab": lab() for name in "abcde"})
    assert "Added 3 songs, 3 annotations" in ingest({})
    assert (Song.objects.count(), Revision.objects.count()) == (5, 5)


def test_queries_do_not_grow_with_the_songs_of_a_batch(ingest):
    def queries(count):
        with CaptureQueriesContext(connection) as captured:
            ingest({f"{n}.lab": lab() for n in range(count)}, folder=str(count), project=f"p{count}")
        return len(captured)

    assert queries(30) == queries(2)


def test_audio_added_later_attaches_by_name_with_a_warning_where_its_length_does_not_fit(ingest):
    ingest({"01_-_Help.lab": lab([(0, 900, "A")])}, folder="labels")
    with pytest.raises(CommandError, match=r"noise\.mp3: not audio"):
        ingest({"noise.mp3": "text"}, folder="bad")
    printed = ingest({"01 help.flac": audio_bytes()}, folder="audio")
    assert "is annotated up to 15:00; the length does not fit" in printed
    assert Song.objects.get().audio.size == len(audio_bytes())
    assert "Added 0 songs, 0 annotations and 0 recordings" in ingest({"copy.flac": audio_bytes()}, folder="audio")


def test_audio_beside_a_file_gives_its_last_segment_an_end(ingest):
    ingest({"a.txt": "0 A\n5 B\n", "a.flac": audio_bytes(), "b.txt": "0 A\n5 C\n"})
    assert (labels("a"), labels("b")) == (["A", "B"], ["A"])


def test_a_table_added_later_fills_in_details_and_overwrites_none(ingest):
    ingest({"a.lab": lab()})
    Song.objects.update(artist="Corrected")
    ingest({"metadata.csv": "file,title,artist,duration\na,A song,Wrong,1:45"}, folder="table")
    assert Song.objects.values_list("title", "artist", "stated_duration").get() == ("A song", "Corrected", 105)


def test_a_file_cannot_change_the_work_of_someone_with_an_account(world, ingest):
    printed = ingest({"First song.jams": jams(annotation(PLAIN, annotator=world.peer_work.name))}, project="test")
    assert "only they may change" in printed
    assert labels("First song", author=world.peer) == list("ABAB")


def test_an_upload_is_previewed_and_then_imported_once(world):
    record = send(world, {"set/x/a.lab": lab(), "set/y/a.lab": EDITED, "set/empty.lab": ""}, preview=True).json()
    assert (record["state"], record["summary"]["readings_added"]) == ("previewed", 2)
    assert record["details"]["failures"] == [{"path": "set/empty.lab", "message": "the file is empty"}]
    assert not Song.objects.filter(name="a").exists()
    client = client_for(world.curator)
    for _ in range(2):
        assert client.post(reverse("api-import-confirm", args=[record["id"]])).json()["state"] == "imported"
    assert Annotation.objects.get(name="y").submitted.structure["sections"].labels[-1] == "coda"
    assert Revision.objects.filter(annotation__song__name="a").count() == 2
    assert client.delete(reverse("api-import-detail", args=[record["id"]])).status_code == 400
    assert client.get(reverse("api-import-originals", args=[record["id"]])).status_code == 200
    assert Exposure.objects.filter(user=world.curator, song__name="a").exists()


def test_a_large_zip_is_imported_in_the_background(world, monkeypatch):
    monkeypatch.setitem(inline.LIMITS, "uploaded bytes", 0)
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("labels/a.lab", lab())
        archive.writestr("audio/a.flac", audio_bytes())
    response = send(world, {"set.zip": file.getvalue()})
    assert (response.status_code, response.json()["job"]["state"]) == (202, "queued")
    run_queued()
    assert Song.objects.get(name="a").playable
    assert (Import.objects.get().state, Import.objects.get().uploads) == ("imported", {})


@pytest.mark.parametrize(("name", "cause"), [("../a.lab", "not a path within"), ("a.zip", "not a readable zip")])
def test_a_bad_upload_is_refused_at_once(world, name, cause):
    response = send(world, {name: lab()})
    assert (response.status_code, Import.objects.count()) == (400, 0)
    assert cause in response.json()["detail"]


def test_audio_uploaded_by_itself_finds_its_imported_song_and_ends_its_last_segment(world, ingest):
    ingest({"01_-_Help.txt": "0 A\n5 B\n"}, project="test")
    assert world.add_recording("01 help.flac").name == "01_-_Help"
    assert labels("01_-_Help", kind="human") == ["A", "B"]


@pytest.mark.parametrize("way", ["zip", "folder", "upload"])
def test_a_release_is_loaded_whole_however_it_comes(world, tmp_path, way):
    world.project.guidelines = "Listen twice."
    world.project.save()
    api = client_for(world.owner)
    about = {"project": "test", "version": "1", "licence": "CC0-1.0", "authors": ["Example Lab"]}
    release = api.post("/api/v1/releases/", about).json()["id"]
    run_queued()
    (path := tmp_path / "release.zip").write_bytes(b"".join(api.get(f"/api/v1/releases/{release}/archive/")))
    Project.objects.start("copy", world.curator)
    if way == "upload":
        send(world, {path.name: path.read_bytes()}, project="copy")
        run_queued()
    else:
        shutil.unpack_archive(path, tmp_path / "folder")
        call_command("ingest", path if way == "zip" else tmp_path / "folder", "--project", "copy", stdout=io.StringIO())
    copy = Project.objects.get(slug="copy")
    assert (copy.guidelines, copy.songs.count()) == ("Listen twice.", 1)


def test_previews_that_nobody_confirmed_are_discarded_after_a_week(world, django_capture_on_commit_callbacks):
    send(world, {"a.lab": lab()}, preview=True)
    (name,) = Import.objects.get().uploads.values()
    Import.discard_forgotten()
    Import.objects.update(created_at=timezone.now() - timedelta(days=8))
    assert default_storage.exists(name)
    with django_capture_on_commit_callbacks(execute=True):
        Import.discard_forgotten()
    assert not (default_storage.exists(name) or Import.objects.exists())


@needs_data("segmxml", "spam")
@pytest.mark.parametrize(("folder", "format"), [("segmxml", "segmxml"), ("segmxml", "jams"), ("spam", "jams")])
def test_real_corpora_are_unchanged_by_the_database(db, tmp_path, folder, format):
    out = io.StringIO()
    call_command("ingest", DATA / folder, "--project", "first", stdout=out, stderr=out)
    call_command("export", "--project", "first", "--format", format, "--out", tmp_path, stdout=out)
    before, after = (
        [replace(s, name=safe_name(s.name)) for s in read_corpus([p]).songs] for p in (DATA / folder, tmp_path)
    )
    assert after == [replace(song, scheme=Project.objects.get().scheme) for song in before]
    call_command("ingest", tmp_path, "--project", "first", stdout=out, stderr=out)
    assert "Added 0 songs, 0 annotations and 0 recordings to 'first'; 0 revised" in out.getvalue()


EITHER_WAY = {f"set/{a}/{b}.lab": lab([(0, 30, a + b)]) for a in "xy" for b in ("one", "two", "six")}


def test_ingest_says_which_layout_it_used_and_stops_where_two_fit(ingest):
    with pytest.raises(CommandError, match=r'--layout "\{annotator\}/\{song\}.lab" \(3 songs, 2 annotators'):
        ingest(EITHER_WAY)
    assert not Project.objects.exists()
    printed = ingest({}, "--layout", "{song}/{annotator}.lab")
    assert "layout: {song}/{annotator}.lab (2 songs, 3 annotators, 1 level)" in printed


@pytest.mark.parametrize(("preview", "status"), [(True, 201), (False, 409)])
def test_an_upload_that_fits_two_layouts_waits_for_the_choice(world, preview, status):
    response, client = send(world, EITHER_WAY, preview=preview), client_for(world.curator)
    url, choices = reverse("api-import-confirm", args=[response.json()["id"]]), response.json()["details"]["choices"]
    assert (response.status_code, [choice["songs"] for choice in choices]) == (status, [3, 2])
    assert "more than one layout" in client.post(url).json()["detail"]
    assert client.post(url, {"layout": "{tune}"}).status_code == 400
    again = client.post(url, {"layout": choices[1]["patterns"][0], "preview": True}).json()
    assert (again["state"], again["summary"]["songs_added"], world.project.songs.count()) == ("previewed", 2, 1)
    assert client.post(url).json()["details"]["layout"] == choices[1]
    assert Annotation.objects.filter(song__name="x").count() == 3


def test_a_file_that_changes_after_its_folder_was_renamed_is_still_the_same_persons(ingest, tmp_path):
    files = {f"{who}/{n * 'a'}.lab": lab([(0, 100 * n, who)]) for who in ("first", "second") for n in (1, 2, 3)}
    ingest(files)
    (tmp_path / "corpus/first").rename(tmp_path / "corpus/one")
    assert "0 annotations and 0 recordings to 'new'; 1 revised" in ingest({"one/a.lab": lab()})
    assert set(Annotation.objects.values_list("name", flat=True)) == {"first", "second"}


def test_two_performances_of_one_title_stay_apart_however_they_are_imported(ingest):
    for _ in range(2):
        ingest({"Todi.lab": lab([(0, 338, "A")])}, folder="all/one")
        ingest({"Todi.lab": lab([(0, 309, "A")])}, folder="all/two")
        ingest({}, folder="all")
    assert list(Annotation.objects.values_list("song__name", flat=True)) == ["Todi", "two - Todi"]
