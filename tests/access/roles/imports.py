from django.core.files.uploadedfile import SimpleUploadedFile

from analysis.bars import Bars
from analysis.formats import write
from analysis.readings import Reading, SongReadings
from annotator.imports.models.imports import Import
from annotator.imports.models.repairs import Repair
from annotator.jobs import runner
from annotator.songs.beats import set_beats
from tests.access.roles.table import CURATORS, LOGGED_IN, MEMBERS, READERS, Row, project, song
from tests.support.world import form, upload


def lab():
    ((name, data),) = write(SongReadings("other", (Reading(form()),)), "lab").files.items()
    return upload(name, data)


def received(w, preview=True):
    record = Import.receive(w.project, [("other.lab", lab())], by=w.owner, preview=preview)
    runner.run(record.job_id)
    return record.pk


def repaired(w):
    repair = Repair.proposed(w.project, "shift", song=w.song, annotator="", seconds=1)
    repair.start(by=w.owner)
    runner.run(repair.job_id)
    return repair.pk


def shift(w):
    return {"project": w.project.slug, "kind": "shift", "seconds": 1}


def with_bars(w):
    set_beats(w.song, Bars.of(range(9), [0, 4]), by=None)
    return song(w)


ROWS = [
    Row("import-bars", "POST", CURATORS, with_bars, lambda w: {"file": SimpleUploadedFile("a.csv", b"bar,label\n1,A")}),
    Row("files", "GET", MEMBERS, project),
    Row("import-upload", "POST", CURATORS, project, lambda w: {"file": lab()}),
    Row("import", "GET", CURATORS, lambda w: [*project(w), received(w)]),
    Row("import", "POST", CURATORS, lambda w: [*project(w), received(w)]),
    Row("findings", "GET", CURATORS, project),
    Row("repair", "GET", CURATORS, project),
    Row("repair", "POST", CURATORS, project, lambda w: shift(w) | {"apply": ""}),
    Row("repair-undo", "POST", CURATORS, lambda w: [*project(w), repaired(w)]),
    Row("api-formats", "GET", LOGGED_IN),
    Row("api-project-export", "GET", MEMBERS, project),
    Row("api-song-export", "GET", READERS, song),
    Row("api-project-findings", "GET", CURATORS, project),
    Row("api-import-list", "GET", LOGGED_IN),
    Row("api-import-list", "POST", CURATORS, data=lambda w: {"project": w.project.slug, "file": lab()}),
    Row("api-import-detail", "GET", CURATORS, lambda w: [received(w)]),
    Row("api-import-detail", "DELETE", CURATORS, lambda w: [received(w)]),
    Row("api-import-confirm", "POST", CURATORS, lambda w: [received(w)]),
    Row("api-import-originals", "GET", CURATORS, lambda w: [received(w, preview=False)]),
    Row("api-import-originals", "DELETE", CURATORS, lambda w: [received(w, preview=False)]),
    Row("api-repair-list", "GET", LOGGED_IN),
    Row("api-repair-list", "POST", CURATORS, data=shift),
    Row("api-repair-preview", "POST", CURATORS, data=shift),
    Row("api-repair-detail", "GET", CURATORS, lambda w: [repaired(w)]),
    Row("api-repair-undo", "POST", CURATORS, lambda w: [repaired(w)]),
]
