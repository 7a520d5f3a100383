import functools
import io
from dataclasses import asdict

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile

from analysis import release as library
from annotator.curation.models.consensus import Consensus, mark_ground_truth
from annotator.models import Audio, Song
from annotator.releases.models import Release
from tests.access.roles.table import CURATORS, LOGGED_IN, OWNERS, READERS, WRITERS, Row, project, song
from tests.support.world import form

TERMS = {"version": "1", "licence": "MIT"}
ABOUT = library.About("test", "Test", "0", "2026-01-01", "MIT", ("A",))


@functools.cache
def archive():
    library.write(library.Release(ABOUT, ()), file := io.BytesIO())
    return file.getvalue()


def release(w):
    path = default_storage.save("roles/release.zip", ContentFile(archive()))
    return [Release.objects.create(project=w.project, version="0", about=asdict(ABOUT), path=path, sha256="0").pk]


def release_page(w):
    return project(w) + release(w)


def importable(w):
    w.project.songs.all().trash()
    return {"project": "test", "file": SimpleUploadedFile("release.zip", archive())}


def disputed(w):
    w.submit(w.annotator, w.song, form("ABAC"))
    return song(w)


def adjudicated(w):
    disputed(w)
    Consensus.adjudication(w.song, by=w.owner)
    return song(w)


def settled(w):
    mark_ground_truth(w.song, w.peer_work, by=None)
    return song(w)


def playable(w):
    Song.objects.update(audio=Audio.objects.create(sha256="0" * 64, size=1, state="ready"))
    return song(w)


def copy(w):
    return {"file": SimpleUploadedFile("copy.wav", b"copy")}


def trashed_song(w):
    w.song.trash(by=None)
    return song(w)


def trashed_project(w):
    w.project.trash(by=None)
    return project(w)


def review_page(w):
    return [w.project.slug, w.peer_work.pk]


def verdict(w):
    return {"annotation": w.peer_work.pk, "number": 1, "verdict": "approved"}


def remark(w):
    return {"text": "Why?", "annotation": w.peer_work.pk}


def own_work(w):
    return w.submit(w.annotator, w.song, form()).pk


def selection(w):
    return {"action": "trash", "songs": [w.song.pk]}


ROWS = [
    Row("song-bulk", "POST", CURATORS, project, selection),
    Row("corpus", "GET", READERS, project),
    Row("activity", "GET", CURATORS, project),
    Row("review-queue", "GET", CURATORS, project),
    Row("review", "GET", CURATORS, review_page),
    Row("review", "POST", CURATORS, review_page, verdict),
    Row("comment", "POST", CURATORS, lambda w: [w.peer_work.pk], remark),
    Row("comment", "POST", WRITERS, lambda w: [own_work(w)], remark),
    Row("song-curation", "GET", CURATORS, song),
    Row("song-consensus", "POST", CURATORS, disputed),
    Row("song-ground-truth", "POST", CURATORS, song, remark),
    Row("song-replace-audio", "POST", CURATORS, playable, copy),
    Row("adjudication", "GET", CURATORS, adjudicated),
    Row("adjudication", "POST", CURATORS, disputed),
    Row("releases", "GET", READERS, project),
    Row("release-new", "GET", CURATORS, project),
    Row(
        "release-new",
        "POST",
        CURATORS,
        project,
        lambda w: {**TERMS, "authors": "A", "selection": "submitted", "shares": "8/1/1"},
    ),
    Row("release-import", "POST", OWNERS, project, importable),
    Row("release", "GET", READERS, release_page),
    Row("release-confirm", "POST", OWNERS, release_page),
    Row("release-withdraw", "POST", OWNERS, release_page),
    Row("trash", "GET", LOGGED_IN),
    Row("trash-song", "POST", CURATORS, trashed_song),
    Row("trash-song", "POST", OWNERS, trashed_song, lambda w: {"purge": ""}),
    Row("trash-project", "POST", OWNERS, trashed_project),
    Row("api-review-list", "GET", LOGGED_IN),
    Row("api-review-list", "POST", CURATORS, data=verdict),
    Row("api-review-queue", "GET", CURATORS, data=lambda w: {"project": "test"}),
    Row("api-comment-list", "GET", LOGGED_IN),
    Row("api-comment-list", "POST", CURATORS, data=remark),
    Row("api-comment-list", "POST", WRITERS, data=lambda w: {"text": "Why?", "annotation": own_work(w)}),
    Row("api-activity-list", "GET", CURATORS, project),
    Row("api-corpus-list", "GET", READERS, project),
    Row("api-bulk-list", "POST", CURATORS, project, selection),
    Row("api-curation-consensus", "GET", READERS, song),
    Row("api-curation-consensus", "POST", CURATORS, disputed),
    Row("api-curation-adjudication", "GET", CURATORS, adjudicated),
    Row("api-curation-adjudication", "POST", CURATORS, disputed),
    Row("api-curation-settle", "POST", CURATORS, adjudicated, lambda w: {"base": 1}),
    Row("api-curation-ground-truth", "GET", READERS, settled),
    Row("api-curation-ground-truth", "PUT", CURATORS, song, remark),
    Row("api-curation-ground-truth", "DELETE", CURATORS, settled),
    Row("api-curation-replacements", "GET", CURATORS, song),
    Row("api-curation-replacements", "POST", CURATORS, playable, copy),
    Row("api-release-list", "GET", LOGGED_IN),
    Row("api-release-list", "POST", CURATORS, data=lambda w: {**TERMS, "project": "test", "authors": ["A"]}),
    Row("api-release-import", "POST", OWNERS, data=importable),
    Row("api-release-detail", "GET", READERS, release),
    Row("api-release-detail", "DELETE", OWNERS, release),
    Row("api-release-confirm", "POST", OWNERS, release),
    Row("api-release-fields", "GET", CURATORS, data=lambda w: {"project": "test"}),
    Row("api-release-archive", "GET", READERS, release),
    Row("api-release-errata", "GET", READERS, release, lambda w: {"since": "0"}),
    Row("api-release-errata-csv", "GET", READERS, release, lambda w: {"since": "0"}),
    Row("api-trashed-song-list", "GET", LOGGED_IN),
    Row("api-trashed-song-restore", "POST", CURATORS, trashed_song),
    Row("api-trashed-song-detail", "DELETE", OWNERS, trashed_song),
    Row("api-trashed-project-list", "GET", LOGGED_IN),
    Row("api-trashed-project-restore", "POST", OWNERS, trashed_project),
    Row("api-trashed-project-detail", "DELETE", OWNERS, trashed_project),
]
