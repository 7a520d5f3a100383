"""A song that is deleted for good leaves its imports' originals."""

import gc
import io
import zipfile

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management import call_command

from analysis.errors import InputError
from analysis.formats.corpus import Corpus
from analysis.memory import without_collections
from annotator.curation import trash
from annotator.imports.models.imports import Import
from annotator.jobs.runner import run_queued
from tests.support.world import client_for, form

FILES = {
    "gone.ann.lab": "0 9 Doomed\n",
    "gone.bob.lab": "0 9 Doomed\n",
    "kept.ann.lab": "0 9 A\n",
    "kept.bob.lab": "0 9 B\n",
    "metadata.csv": "name,title\ngone,Doomed\nkept,Kept\n",
}


@pytest.fixture
def ingest(world, tmp_path):
    def run(files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        call_command("ingest", tmp_path, "--project", "test")
        return Import.objects.first()

    return run


def purge(world, name):
    song = world.project.songs.get(name=name)
    song.trash(by=None)
    trash.purge_song(song, by=None)


def downloaded(world, record):
    answer = client_for(world.curator).get(f"/api/v1/imports/{record.pk}/originals/")
    if answer.status_code == 404:
        return []
    return sorted(name.rpartition("/")[2] for name in zipfile.ZipFile(io.BytesIO(answer.getvalue())).namelist())


def test_its_files_leave_every_import_that_held_them(world, ingest, django_capture_on_commit_callbacks):
    first, second = ingest(FILES), ingest({"new.ann.lab": "0 9 C\n"})
    purge(world, "gone")
    with django_capture_on_commit_callbacks(execute=True):
        run_queued()
    assert not default_storage.exists(first.originals) and not default_storage.exists(second.originals)
    assert downloaded(world, first) == ["kept.ann.lab", "kept.bob.lab"]
    assert downloaded(world, second) == ["kept.ann.lab", "kept.bob.lab", "new.ann.lab"]
    assert downloaded(world, ingest({})) == sorted([*FILES, "new.ann.lab"])


def test_the_download_does_not_wait_for_the_job_and_a_shared_file_goes_whole(world, ingest):
    record = ingest({"all.csv": "song,start,end,label\ngone,0,9,Doomed\nkept,0,9,A\n"})
    world.project.songs.get(name="kept").trash(by=None)
    assert downloaded(world, record) == ["all.csv"]
    purge(world, "gone")
    assert downloaded(world, record) == []


def test_the_manifest_of_an_export_goes_with_a_song_that_it_describes(world, ingest, tmp_path):
    world.submit(world.peer, world.add_song("Doomed"), form())
    call_command("export", "--project", "test", "--format", "lab", "--out", tmp_path)
    record = ingest({"new.ann.lab": "0 9 C\n"})
    assert "songform-lab.json" in downloaded(world, record)
    purge(world, "Doomed")
    left = downloaded(world, record)
    assert "new.ann.lab" in left and not [name for name in left if name.startswith(("Doomed", "songform"))]


def test_an_interrupted_import_does_not_hand_out_its_files(world, ingest):
    record = ingest(FILES)
    Import.objects.update(state="started", details={})
    purge(world, "gone")
    assert client_for(world.curator).get(f"/api/v1/imports/{record.pk}/originals/").status_code == 400


@pytest.fixture
def interrupted(world, monkeypatch):
    """An upload of FILES that stopped after the song `gone`."""
    store = Import._store

    def first_only(self, batch, audio):
        if batch[0].target != "gone":
            raise InputError("the power failed")
        return store(self, batch, audio)

    files = [(name, ContentFile(text.encode(), name)) for name, text in FILES.items()]
    with monkeypatch.context() as patch:
        patch.setattr("annotator.imports.models.imports.BATCH", 1)
        patch.setattr(Import, "_store", first_only)
        Import.receive(world.project, files, by=world.curator, preview=False)
        run_queued()
    assert not world.project.songs.filter(name="kept").exists()
    return Import.objects.get()


def test_it_leaves_an_import_that_was_interrupted_and_went_on(world, interrupted):
    interrupted.confirm(by=world.curator)
    run_queued()
    purge(world, "gone")
    assert downloaded(world, interrupted) == ["kept.ann.lab", "kept.bob.lab"]


def test_it_leaves_an_import_that_is_still_interrupted(world, interrupted, django_capture_on_commit_callbacks):
    purge(world, "gone")
    with django_capture_on_commit_callbacks(execute=True):
        run_queued()
    assert not any(map(default_storage.exists, [interrupted.originals, *interrupted.uploads.values()]))
    assert downloaded(world, interrupted) == ["kept.ann.lab", "kept.bob.lab"]
    assert "upload the rest again" in client_for(world.curator).get(interrupted.get_absolute_url()).text


def test_another_songs_deletion_lets_an_interrupted_import_go_on(world, interrupted):
    purge(world, world.song.name)
    run_queued()
    interrupted.confirm(by=world.curator)
    run_queued()
    assert downloaded(world, interrupted) == sorted(FILES)


def test_metadata_that_does_not_fit_is_named(world, ingest):
    names = [f"field{number}" for number in range(202)]
    table = f"name,{','.join(names)}\nkept,{'x' * 20_000}{',x' * 201}\n"
    record = ingest({"kept.lab": "0 9 A\n", "metadata.csv": table})
    left_out, cut = (warning["message"] for warning in record.details["warnings"])
    assert left_out.endswith("left out: field200, field201") and "'field0' of song 'kept' was cut" in cut


@pytest.mark.parametrize("compression", [zipfile.ZIP_DEFLATED, zipfile.ZIP_STORED, None])
def test_originals_are_the_uploaded_bytes_however_those_were_packed(world, compression):
    files = {f"Früh {number}.lab": "".join(f"{n} {n + 1} A{number}\n" for n in range(50)).encode() for number in (1, 2)}
    files["short.lab"] = b"0 9 A\n"
    sent = [ContentFile(content, name) for name, content in files.items()]
    if compression is not None:
        with zipfile.ZipFile(packed := io.BytesIO(), "w", compression) as archive:
            for name, content in (files | {"cover.jpg": b"not an annotation"}).items():
                archive.writestr(name, content)
        sent = [ContentFile(packed.getvalue(), "all.zip")]
    client = client_for(world.curator)
    pk = client.post("/api/v1/imports/", {"project": "test", "file": sent}, format="multipart").json()["id"]

    def originals():
        content = client.get(f"/api/v1/imports/{pk}/originals/").getvalue()
        archive = zipfile.ZipFile(io.BytesIO(content))
        for member in archive.infolist():  # Programs that unpack a stream read only the header before each file.
            assert content[member.header_offset :].startswith(member.FileHeader())
        return {name.rpartition("/")[2]: archive.read(name) for name in archive.namelist()}

    assert originals() == files
    purge(world, "Früh 1")
    del files["Früh 1.lab"]
    assert originals() == files


def test_a_corpus_leaves_memory_as_soon_as_it_is_imported(world):
    """The collector seldom runs in a worker, which would hold all of a large corpus until then."""
    sent = {"project": "test", "file": ContentFile(b"0 9 A\n", "one.lab")}
    gc.collect()
    with without_collections():
        before = sum(type(one) is Corpus for one in gc.get_objects())
        assert client_for(world.curator).post("/api/v1/imports/", sent, format="multipart").status_code == 201
        assert sum(type(one) is Corpus for one in gc.get_objects()) == before
