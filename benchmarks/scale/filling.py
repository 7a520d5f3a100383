"""Fills PostgreSQL with a large project. The product makes a thousand songs, and SQL copies them with all they have."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from importlib import import_module
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction

from analysis.readings import ALGORITHM, Reading
from analysis.structure import PHRASES
from annotator.agreement.models.reports import Report
from annotator.agreement.models.scores import SongScore
from annotator.agreement.selections import Selection, Settings
from annotator.campaigns.models.campaigns import Campaign
from annotator.imports.models.findings import Findings
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Audio, Song
from annotator.releases.models import Release
from annotator.releases.surveys import Survey
from annotator.reviews.models import Review
from annotator.server.backups.tables import columns
from tests.support import made_up, seeding

ORIGINALS = 1000
ANNOTATIONS = 3
PARTICIPANTS = 10
#: Each copied table, with the way from one of its rows to a song.
COPIED = {
    "Audio": "songs",
    "Song": "pk",
    "Annotation": "song",
    "Revision": "annotation__song",
    "Review": "revision__annotation__song",
    "Outline": "revision__annotation__song",
    "SongLabels": "song",
    "StoredFinding": "song_id",
}
#: SQL for the columns that must differ in copy number `n`.
VARIED = {
    ("Song", "name"): "name || '-' || n",
    ("Song", "title"): "title || ' take ' || n",
    ("Song", "metadata"): (
        "metadata || jsonb_build_object('catalogue', id || '/' || n, 'work', 'Work ' || id / 4 || '.' || n)"
    ),
    ("Audio", "sha256"): "md5(sha256 || n) || md5(n || sha256)",
}


def fill(songs: int) -> Any:
    """The tests' small world with `songs` more songs, half of them reviewed, and a `campaign` over all of them."""
    world = import_module("tests.support.world").World()
    tools = import_module("tests.support.campaigning")
    tools.add_songs(world, 1)
    with transaction.atomic():
        originals = seeding.add_songs(world.project, min(songs, ORIGINALS), readings=ANNOTATIONS)
        recordings = Audio.objects.bulk_create(
            Audio(sha256=f"{song.pk:064}", size=1, state="ready", duration=made_up.DURATION) for song in originals
        )
        for song, audio in zip(originals, recordings, strict=True):
            song.audio = audio
        Song.objects.bulk_update(originals, ["audio"])
        _add_faults_and_output(originals)
        Review.approve_all(world.project, Annotation.objects.filter(song__in=originals[::2]), by=world.owner)
    run_queued()
    Findings.renew(world.project)
    Report.objects.live(world.project, Settings()).compute()
    _copy([song.pk for song in originals], songs // len(originals) - 1)
    tidy()
    campaign = Campaign(project=world.project, name="All songs", gold_each=0, songs_each=2)
    world.campaign = campaign.start(by=world.owner)
    tidy()
    for _ in range(PARTICIPANTS):
        tools.work_through(tools.joined(world.campaign))
    run_queued()
    _finish(world)
    tidy()
    return world


def _add_faults_and_output(songs: list[Song]) -> None:
    """An algorithm's output for each song, and in every third an annotation whose levels are not nested."""
    outputs = [(song, Reading(made_up.structure(n, -1), "fmc2d", ALGORITHM)) for n, song in enumerate(songs)]
    Annotation.objects.bulk_store(outputs)
    for n, song in list(enumerate(songs))[::3]:
        reading = made_up.readings(n, 1)[0]
        unnested = reading.structure.with_level(made_up.structure(n, -1)[PHRASES])
        Annotation.store(song, replace(reading, structure=unnested))


def _finish(world: Any) -> None:
    """Give the project its findings, its list of fields, a live and a saved report, and a release without an archive.

    A copy takes its original's findings and scores. The product plans the release and assembles the live report,
    whose result the saved one takes.
    """
    project = world.project
    findings = Findings.objects.get(project=project)
    findings.basis, findings.counts = Findings.basis_of(project), Counter(findings.rows.values_list("kind", flat=True))
    findings.save()
    release = Release.freeze(project, by=world.owner, version="0.1", licence="CC0-1.0", authors=["Lab"], wait=True)
    Release.objects.filter(pk=release.pk).update(sha256="0" * 64)
    project.jobs.cancel()
    world.release = release
    Survey.take(project).save()
    live = Report.objects.live(project, Settings())
    _copy_scores(live.selection())
    live.compute()
    world.report = project.reports.create(name="All songs", key=live.key, options=live.options)
    world.report.selection()
    world.report._store(project.reports.saved(), live.result, finished_at=live.finished_at)


def _copy_scores(selection: Selection) -> None:
    project = selection.project
    scored = SongScore.objects.filter(song__project=project).values_list("song__name", "pk")
    originals = {name: pk for name, pk in scored if name.startswith("song-")}
    copies = [song for song in selection.unscored() if song.name.rpartition("-")[0] in originals]
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO annotator_songscore (song_id, fingerprint, settings, data) "
            "SELECT song, print, settings, data FROM unnest(%s::bigint[], %s::text[], %s::bigint[]) "
            "AS copy (song, print, original) "
            "JOIN annotator_songscore ON id = original",
            [
                [song.song for song in copies],
                [selection.fingerprints[song.song] for song in copies],
                [originals[song.name.rpartition("-")[0]] for song in copies],
            ],
        )


def tidy() -> None:
    """Do now what PostgreSQL's autovacuum would do within minutes."""
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")


@transaction.atomic
def _copy(songs: list[int], times: int) -> None:
    tables = {apps.get_model("annotator", name): path for name, path in COPIED.items()}
    step = {table: table._base_manager.latest("pk").pk for table in tables}
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # Checking every reference takes minutes.
        for table, path in tables.items():
            values = {}
            for field in columns(table):
                target = field.related_model or (table if field.primary_key else None)
                value = f'"{field.column}" + n * {step[target]}' if target in step else f'"{field.column}"'
                values[f'"{field.column}"'] = VARIED.get((table.__name__, field.name), value)
            rows = list(table._base_manager.filter(**{f"{path}__in": songs}).values_list("pk", flat=True))
            name, key = table._meta.db_table, table._meta.pk.column
            cursor.execute(
                f"INSERT INTO {name} ({', '.join(values)}) SELECT {', '.join(values.values())} "
                f"FROM generate_series(1, %s) n, {name} WHERE {key} = ANY(%s) ORDER BY n, {key}",
                [times, rows],
            )
        for statement in connection.ops.sequence_reset_sql(no_style(), list(tables)):
            cursor.execute(statement)
