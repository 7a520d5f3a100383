"""Agreement reports: a project's live ones, which follow its readings, and saved ones, which never change."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from math import comb, inf
from typing import Any, TypeVar

import orjson
from django.db import models, transaction
from django.db.models import Count, Sum
from django.urls import reverse
from django.utils import timezone

from analysis.errors import InputError
from analysis.memory import without_collections
from analysis.study import score_sheet
from analysis.study.report import without
from analysis.study.schema import Report as StudyReport
from annotator.accounts.models import User
from annotator.agreement.models import parts
from annotator.agreement.models.outputs import failures
from annotator.agreement.models.scores import Score, SongScore
from annotator.agreement.models.sheets import SheetPart
from annotator.agreement.selections import BATCH, Chosen, Selection, Settings
from annotator.annotations.models import Annotation, Revision
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import RETRY, Job, JobState
from annotator.projects.models import Activity, Project
from annotator.songs.models import Song
from annotator.songs.names import one_line

MAX_REPORT_NAME = 200
#: Songs enough for a preview, and about as many as a request has time to score.
PREVIEW = 50
#: With more pairs of annotations, a saved report keeps only each song's means. A pair's rows take about 6 kB.
MOST_PAIRS_KEPT = 100_000

T = TypeVar("T")
Batches = Sequence[Sequence[Chosen]]


class ReportQuerySet(models.QuerySet["Report"]):
    def saved(self) -> ReportQuerySet:
        return self.exclude(name="")

    def live(self, project: Project, settings: Settings) -> Report:
        """The project's live report with these settings, which may be behind or not yet computed."""
        settings = settings.checked(project)
        report, new = self.get_or_create(
            project=project, name="", key=settings.key, defaults={"options": settings.to_dict()}
        )
        report.project = project
        if new:
            self._drop_other_schemes(project, {project.scheme.key, settings.protocol.scheme.key})
        return report

    def _drop_other_schemes(self, project: Project, keys: set[str]) -> None:
        """Delete the live reports and stored scores of earlier schemes. A saved report holds its own result."""
        if self.saved().filter(project=project, finished_at=None).exists():
            return
        for rows, field in (
            (self.filter(project=project, name=""), "key"),
            (SongScore.objects.filter(song__project=project), "settings"),
            (Score.objects.filter(reference__annotation__song__project=project), "protocol"),
        ):
            rows.exclude(models.Q(*((f"{field}__contains", key) for key in keys), _connector=models.Q.OR)).delete()

    def freeze(self, project: Project, name: str, settings: Settings, *, by: User) -> Report:
        """Save a report on the revisions that count now or, in a large project, when its job begins."""
        settings = settings.checked(project)
        if not (name := one_line(name)):
            raise InputError("a saved report needs a name")
        selection = Selection.now(project, settings) if inline.few(project.songs.all(), "songs") else None
        if selection and not any(len(song.revisions) > 1 for song in selection.songs):
            raise InputError("there is nothing to report yet: no song has two annotations that count")
        fields = {"key": settings.key, "options": settings.to_dict(), "frozen": selection and _frozen(selection)}
        report = self.create(project=project, name=name, created_by=by, **fields)
        Activity.record(project, by, f"saved the report '{name}'")
        if selection is None:
            report.enqueue(JobKind.FREEZE_REPORT)
        elif len(selection.unscored()) > PREVIEW:
            report.enqueue()
        report.refresh()
        return report

    @transaction.atomic
    def forget(self, project: Project, annotator: str) -> None:
        """For someone who is about to withdraw their work: saved reports keep their totals, but no row about that
        person, nor about a method that was run on their boundaries and is named after them.

        A result that is being worked out meanwhile is not stored, since its report no longer has the same `state`.
        Nor are the scores that were made for it, since `StoringScorer.save` waits for the revisions locked here.
        """
        derived = Annotation.objects.filter(song__project=project, provenance__boundaries_of=annotator)
        runs = project.runs.filter(boundaries_of=annotator)
        algorithms = {*derived.values_list("name", flat=True), *runs.values_list("name", flat=True)}
        own = Annotation.objects.filter(song__project=project).named(annotator)
        gone = Revision.objects.filter(annotation__in=own.order_by().union(derived.order_by()).values("pk")).lock()
        SongScore.objects.filter(song__in=own.values("song")).delete()
        outdated = secrets.token_hex(16)
        self.filter(project=project, name="").update(data=None, state=outdated, finished_at=None)
        self.filter(project=project, finished_at=None).update(state=outdated)
        parts.ReportPart.objects.filter(report__project=project, report__name="").delete()
        for report in self.saved().filter(project=project).defer("frozen").select_for_update(no_key=True).iterator(1):
            row = self.filter(pk=report.pk)
            report.sheet_parts.forget({annotator, *algorithms})
            if (algorithms or not report.finished_at) and report.frozen:
                row.update(frozen=_frozen_without(report.frozen, gone, algorithms))
            if report.data:
                report._store(row, report.read(lambda result: without(result, annotator, algorithms)))


def _frozen(selection: Selection) -> bytes:
    return orjson.dumps(selection.to_dict(), default=list)


def _frozen_without(data: bytes | memoryview, revisions: set[int], algorithms: set[str]) -> bytes:
    frozen = orjson.loads(data)
    frozen["songs"] = [
        [*song, [pk for pk in own if pk not in revisions], unrelated, [one for one in failed if one not in algorithms]]
        for *song, own, unrelated, failed in frozen["songs"]
    ]
    return orjson.dumps(frozen)


class Report(models.Model):
    project = models.ForeignKey(Project, models.CASCADE, related_name="reports")
    name = models.CharField(max_length=MAX_REPORT_NAME, blank=True, help_text="Blank for a live report.")
    key = models.CharField(max_length=150)
    options = models.JSONField(help_text="The protocol, the seed, and whether exposed work is included.")
    frozen = models.BinaryField(null=True, help_text="A saved report's songs and revisions, as JSON.")
    state = models.CharField(max_length=32, blank=True, help_text="The project's state when a live report was made.")
    data = models.BinaryField(null=True, help_text="The result, as JSON, but for what is in its `parts`.")
    progress = models.FloatField(default=0, help_text="The share of the songs that is scored.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)

    objects = ReportQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "key"], condition=models.Q(name=""), name="one_live_report")
        ]

    def get_absolute_url(self) -> str:
        return reverse("report", args=[self.project.slug, self.pk])

    @property
    def title(self) -> str:
        return self.name or f"Agreement in {self.project}"

    @property
    def settings(self) -> Settings:
        return Settings.from_dict(self.options).within(self.project)

    @property
    def result(self) -> StudyReport:
        return self.read(lambda result: result, lazily=False)

    def read(self, use: Callable[[StudyReport], T], *, lazily: bool = True) -> T:
        """What `use` makes of the result. `lazily`, its long lists are read only as far as `use` looks into them."""
        while self.data is not None:
            try:
                return use(parts.joined(self.pk, self.data, lazily=lazily))
            except parts.Replaced:
                before = bytes(self.data)
                self.refresh_from_db(fields=["data", "state", "finished_at"])
                if self.data == before:
                    raise
        raise InputError("the report is being worked out again; try again in a moment")

    def scores(self) -> Iterator[bytes]:
        """`scores.csv` in pieces, for a report that is `current`."""
        if not self.name:
            return score_sheet.score_sheet(self.selection().scored(), self.settings.protocol)
        return self.read(score_sheet.of_means) if self.means_only else self.sheet_parts.all().pieces()

    @property
    def means_only(self) -> bool:
        """Whether `scores` has only each song's means."""
        return bool(self.name) and not self.sheet_parts.exists()

    @property
    def current(self) -> bool:
        return self.finished_at is not None and (bool(self.name) or self.state == self._project_state)

    @property
    def error(self) -> str:
        return self.job.error if self.job and self.job.state == JobState.FAILED else ""

    @cached_property
    def _project_state(self) -> str:
        """Changes with any reading, song or failed run. The activity log stands for edits of titles and metadata."""
        songs = self.project.songs.aggregate(Count("pk"), Sum("pk"), Sum("readings_version"))
        activity = Activity.objects.filter(project=self.project).order_by("-pk").values_list("pk", flat=True).first()
        return blake2b(repr((songs, activity, failures(self.project))).encode(), digest_size=16).hexdigest()

    @without_collections()
    def selection(self) -> Selection:
        if not self.name:
            return Selection.now(self.project, self.settings)
        if self.frozen is None:
            row = Report.objects.filter(pk=self.pk)
            now = _frozen(Selection.now(self.project, self.settings))
            row.filter(frozen=None, state=self.state).update(frozen=now, created_at=timezone.now())
            self.frozen = row.values_list("frozen", flat=True).first() or now
        frozen, kept = (
            orjson.loads(self.frozen),
            set(Song.with_deleted.filter(project=self.project).values_list("pk", flat=True)),
        )
        songs = [song for song in frozen["songs"] if song[0] in kept]
        return Selection(self.project, self.settings, songs, frozen["exposed"])

    def refresh(self) -> None:
        """Bring the report up to date: at once if that is quick, otherwise in the background."""
        if self.current or (self.job and not self.job.finished):
            return
        if self.error and self.job and self.job.finished_at and self.job.finished_at > timezone.now() - RETRY:
            return
        if not (inline.few(self.project.songs.all(), "songs in a report") and self.compute(inline.PATIENCE)):
            self.enqueue()

    @transaction.atomic
    def enqueue(self, kind: JobKind = JobKind.COMPUTE_REPORT) -> None:
        self.job = Job.enqueue(kind, project=self.project, once=True, report=self.pk)
        self._write(job=self.job)

    def compute(
        self, seconds: float = inf, *, progress: Callable[[Batches], Iterable[Sequence[Chosen]]] = iter
    ) -> bool:
        """Score what is missing for about `seconds`, and if that was all, store the result. Says whether it was."""
        state, deadline = "" if self.name else self._project_state, time.monotonic() + seconds
        row = self._writable.filter(state__in=[self.state, state])
        selection = self.selection()
        waiting = selection.unscored()
        left = len(waiting)
        for batch in progress([waiting[start : start + BATCH] for start in range(0, left, BATCH)]):
            left -= selection.score(batch, lambda: time.monotonic() < deadline)
            self._write(progress=1 - left / len(selection.songs))
            if left and time.monotonic() >= deadline:
                self._preview(row, selection, waiting[-left:])
                return False
        pairs = sum(comb(len(song.revisions), 2) for song in selection.songs)
        songs = selection.scored() if self.name and pairs <= MOST_PAIRS_KEPT else ()
        sheet = [SheetPart.of(self.pk, place, song, selection.settings.protocol) for place, song in enumerate(songs)]
        result = selection.report()
        if not self._store(row, result, sheet, state=state, progress=1, job=None, finished_at=timezone.now()):
            return not self._writable.exists()
        if not self.project.reports.saved().filter(finished_at=None).exists() and not self.name:
            selection.drop_superseded()
        return True

    def _preview(self, row: ReportQuerySet, selection: Selection, unscored: Sequence[Chosen]) -> None:
        """Give a live report that has nothing to show yet a first result, on a sample of the songs."""
        if len(selection.songs) - len(unscored) >= PREVIEW and (empty := row.filter(name="", data=None)).exists():
            self._store(empty, selection.report(without=unscored))

    @property
    def _writable(self) -> ReportQuerySet:
        """Its row, unless it has been deleted meanwhile or is a saved report that is finished."""
        return Report.objects.filter(models.Q(name="") | models.Q(finished_at=None), pk=self.pk)

    def _write(self, **fields: Any) -> None:
        self._writable.update(**fields)
        for name, value in fields.items():
            setattr(self, name, value)

    def _store(self, row: ReportQuerySet, result: StudyReport, sheet: Sequence[SheetPart] = (), **fields: Any) -> bool:
        """Give it `result`, the parts of its `sheet` and `fields`, if `row` still finds it. Says whether it did."""
        fields["data"], long, kept = parts.divided(self.pk, result)
        with transaction.atomic():
            if not row.update(**fields):
                return False
            self.parts.exclude(key__in=kept).delete()
            parts.ReportPart.objects.bulk_create(long, batch_size=50)
            SheetPart.objects.bulk_create(sheet, batch_size=500)
        for name, value in fields.items():
            setattr(self, name, value)
        return True

    @transaction.atomic
    def discard(self, *, by: User) -> None:
        self.project.jobs.filter(arguments__report=self.pk).cancel()
        Activity.record(self.project, by, f"deleted the report '{self.name}'")
        self.delete()
