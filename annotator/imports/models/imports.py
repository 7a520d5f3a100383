"""Imports: an upload waiting for its preview, and the storing of a corpus in a project."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.db.models.signals import post_save, pre_delete
from django.dispatch import receiver
from django.urls import reverse
from django.utils import timezone

from analysis.errors import InputError
from analysis.formats.corpus import Corpus, Progress, read_entries
from analysis.formats.entries import Remark
from analysis.formats.jams import CARRIED, retimed
from analysis.formats.layouts import MAX_PATTERN, compiled
from annotator import rows
from annotator.accounts.models import User
from annotator.annotations.models import Annotation
from annotator.annotations.recordings import AudioChange
from annotator.imports.naming import settled_songs
from annotator.imports.plans import ImportReport, Incoming, Step, incoming, measured, plan
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.songs import uploads
from annotator.songs.beats import SongBeats
from annotator.songs.models import Audio, Song
from annotator.songs.names import MAX_TEXT, one_line

#: Songs stored in one transaction. An interrupted import keeps the batches that it finished.
BATCH = 100
MAX_ANNOTATOR_NAME = 100
UPLOADS_KEPT = timedelta(days=7)
#: In an import's details: by name, the ids of songs that its files may hold, though its report does not list them.
UNLISTED = "unlisted_songs"


class ImportState(models.TextChoices):
    UPLOADED = "uploaded"
    PREVIEWED = "previewed"
    STARTED = "started"
    IMPORTED = "imported"


class Import(models.Model):
    """One upload, or one run of `songform ingest` that changed something."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="imports")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    name = models.CharField(max_length=MAX_TEXT)
    state = models.CharField(max_length=10, choices=ImportState, default=ImportState.UPLOADED)
    format = models.CharField(max_length=20, blank=True, help_text="Blank if each file's format was recognised.")
    layout = models.CharField(max_length=MAX_PATTERN, blank=True, help_text="Blank if the layout was recognised.")
    annotator = models.CharField(
        max_length=MAX_ANNOTATOR_NAME, blank=True, help_text="The name for annotations that have none."
    )
    uploads = models.JSONField(default=dict, help_text="Storage names of the upload, until it is imported.")
    unpacked = models.BigIntegerField(default=0, help_text="The upload's size in bytes, zips unpacked.")
    originals = models.CharField(max_length=MAX_TEXT, blank=True, help_text="The stored zip of the files as they came.")
    summary = models.JSONField(default=dict)
    details = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def get_absolute_url(self) -> str:
        return reverse("import", args=[self.project.slug, self.pk])

    @classmethod
    def receive(
        cls, project: Project, files: Sequence[tuple[str, File]], *, by: User, preview: bool, **options: str
    ) -> Import:
        """Store uploaded (path, file) pairs and queue their preview or, without one, their import."""
        by_path = uploads.checked(files)
        _check_layout(options.get("layout"))
        record = cls(project=project, created_by=by, name=name_for(list(by_path)), **options)
        record.unpacked = uploads.unpacked_size(by_path)
        record.uploads = uploads.store_upload(project, by_path)
        with transaction.atomic():
            record.state = ImportState.UPLOADED if preview else ImportState.STARTED
            record.save()
            record._enqueue(JobKind.PREVIEW_IMPORT if preview else JobKind.RUN_IMPORT, by)
        return record

    @property
    def busy(self) -> bool:
        return self.job is not None and not self.job.finished

    @property
    def choices(self) -> list[dict[str, Any]]:
        """The layouts to choose from, if the files fit several."""
        return self.details.get("choices", [])

    @property
    def question(self) -> str:
        options = (f"{choice['patterns'][0]} ({choice['counts']})" for choice in self.choices)
        return f"the files fit more than one layout; choose {' or '.join(options)}"

    @property
    def changes_anything(self) -> bool:
        return any(self.summary.get(name) for name in ("songs_added", "songs_updated"))

    @transaction.atomic
    def confirm(self, *, by: User, layout: str | None = None, preview: bool = False) -> None:
        """Import what was previewed, or go on with an import that was interrupted. Asking twice does it once.

        `layout` replaces the one that was previewed. With `preview`, the upload is only previewed again.
        """
        _check_layout(layout)
        self.refresh_from_db(from_queryset=Import.objects.select_for_update())
        if self.state == ImportState.IMPORTED or (self.busy and self.state == ImportState.STARTED):
            return
        if self.busy:
            raise InputError("the preview is not ready yet")
        if self.state == ImportState.STARTED and (preview or layout not in (None, self.layout)):
            raise InputError("this import has begun, so its layout cannot change")
        if self.choices and not (layout or preview):
            raise InputError(self.question)
        self.layout = self.layout if layout is None else layout
        self.state = ImportState.UPLOADED if preview else ImportState.STARTED
        self.details = self._unlisted()
        self._enqueue(JobKind.PREVIEW_IMPORT if preview else JobKind.RUN_IMPORT, by)

    @transaction.atomic
    def discard(self) -> None:
        self.refresh_from_db(from_queryset=Import.objects.select_for_update())
        has_run = self.originals or self.state == ImportState.IMPORTED or self.sources.exists()
        if has_run or (self.busy and self.state == ImportState.STARTED):
            raise InputError("this import has been run; move its songs to the trash instead")
        if self.job_id:
            Job.objects.filter(pk=self.job_id).cancel()
        self._drop_uploads()
        self.delete()

    @transaction.atomic
    def delete_originals(self, *, by: User) -> None:
        """Delete the files as they came. The songs that were made from them stay."""
        if self.busy:
            raise InputError("this import is still running")
        if name := self.originals:
            self.project.imports.filter(originals=name).update(originals="")
            transaction.on_commit(partial(default_storage.delete, name))
            Activity.record(self.project, by, f"deleted the original files of {self.name}")

    @classmethod
    def discard_forgotten(cls) -> None:
        waiting = cls.objects.filter(originals="", created_at__lt=timezone.now() - UPLOADS_KEPT)
        for record in waiting.filter(state__in=[ImportState.UPLOADED, ImportState.PREVIEWED]):
            record.discard()

    @contextmanager
    def opened(self, progress: Progress = iter) -> Iterator[Corpus]:
        """The upload, read. Files sent by themselves are read whatever they are called."""
        with uploads.upload_entries(self.uploads) as entries:
            given, found = ([entry for entry in entries if bool(entry.folder) == inner] for inner in (False, True))
            options: dict[str, Any] = {"format": self.format or None, "layout": self.layout or None}
            yield read_entries(
                given,
                found,
                scheme=self.project.scheme,
                settled=settled_songs(self.project),
                beats=SongBeats.by_name(self.project),
                progress=progress,
                **options,
            )

    def run(self, corpus: Corpus, *, preview: bool, progress: Progress = iter) -> ImportReport:
        """Store what is new in `corpus`, unless this is a preview. The record is saved before its first change."""
        report = ImportReport(list(corpus.failures), list(corpus.notes), list(corpus.skipped), layout=corpus.layout)
        items = incoming(self.project, corpus, self.annotator)
        starts = progress(range(0, len(items), BATCH))
        for start in starts:
            batch = list(measured(self.project, items[start : start + BATCH], report.failures))
            for step in plan(self.project, batch) if preview else self._carry_out(batch, corpus, report):
                report.add(step)
        return report

    def conclude(self, report: ImportReport, *, preview: bool) -> None:
        self.refresh_from_db(fields=["details"])
        listed = {song["id"] for song in report.songs}
        stored = self.sources.values_list("annotation__song__name", "annotation__song").distinct()
        before_interruption = {name: pk for name, pk in stored if pk not in listed}
        self.summary, self.details = report.summary(), report.details() | self._unlisted(before_interruption)
        self.state = ImportState.PREVIEWED if preview else ImportState.IMPORTED
        if not preview:
            self._drop_uploads()
        self.save(update_fields=["summary", "details", "state", "uploads"])
        if not preview and self.changes_anything:
            added = sum(self.summary[name] for name in ("readings_added", "readings_revised"))
            text = f"imported {self.name}: {self.summary['songs_added']:,} new songs, {added:,} annotations"
            Activity.record(self.project, self.created_by, text)

    def abandon(self) -> None:
        """End an interrupted import whose upload holds a song that was deleted for good, and delete the upload."""
        reason = "it was interrupted, and one of its songs has been deleted for good; upload the rest again"
        self.conclude(ImportReport([Remark(self.name, reason)], [], []), preview=False)

    def _unlisted(self, more: dict[str, int] | None = None) -> dict[str, Any]:
        songs = self.details.get(UNLISTED, {}) | (more or {})
        return {UNLISTED: songs} if songs else {}

    def run_if_small(self) -> None:
        if inline.run_upload_if_small(self.job, self.unpacked):
            self.refresh_from_db()

    def _enqueue(self, kind: JobKind, by: User) -> None:
        self.job = Job.enqueue(kind, project=self.project, by=by, record=self.pk)
        self.save(update_fields=["job", "state", "layout", "details"])

    def _drop_uploads(self) -> None:
        for name in self.uploads.values():
            transaction.on_commit(partial(default_storage.delete, name))
        self.uploads = {}

    def _carry_out(self, batch: list[Incoming], corpus: Corpus, report: ImportReport) -> list[Step]:
        """Files are stored first, outside the transaction: the originals before anything is made from them."""
        if self.originals and not any(item.seconds for item in batch):
            return self._store(batch, {})
        steps = plan(self.project, batch)
        if all(step.idle for step in steps):
            return steps
        self.originals = self.originals or uploads.store_originals(self.project, corpus)
        self.state = ImportState.STARTED
        self.save()
        return self._store(*_with_stored_audio(steps, report))

    @transaction.atomic
    def _store(self, batch: list[Incoming], audio: dict[str, Audio]) -> list[Step]:
        """Plan again under the project's lock, so that two imports at once add nothing twice."""
        Project.objects.select_for_update(no_key=True).get(pk=self.project.pk)
        steps = plan(self.project, batch)
        Song.objects.bulk_create(step.song for step in steps if step.new)
        for step in steps:
            if step.described and not step.new:
                step.song.save(update_fields=step.described)
            if step.attach and step.incoming.target in audio:
                step.song.attach(audio[step.incoming.target], by=self.created_by)
        self._store_readings(steps)
        # The rest of a file that was made on earlier audio would overwrite what has been moved already.
        present = [step for step in steps if not any(change.moved for change in step.changes)]
        SongBeats.give({step.song: step.beats for step in present if step.beats})
        extras = [(step.song, step.incoming.song.metadata.get(CARRIED)) for step in present if step.changes]
        CarriedData.objects.bulk_create(
            (CarriedData(song=song, jams=text) for song, text in extras if text),
            update_conflicts=True,
            unique_fields=["song"],
            update_fields=["jams"],
        )
        return steps

    def _store_readings(self, steps: list[Step]) -> None:
        by, message = self.created_by, f"Imported from {self.name}"[:MAX_TEXT]
        changes = [(step, change) for step in steps for change in step.changes]
        new = [(step.song, change.first) for step, change in changes if not change.annotation]
        created = iter(Annotation.objects.bulk_store(new, by=by, message=message))
        sources = []
        for step, change in changes:
            if change.annotation or change.blind:
                Annotation.store(step.song, change.reading, by=by, message=message, imported=True)
            if earlier := getattr(change.annotation, "source", None):
                ImportSource.objects.filter(pk=earlier.pk).update(record=self, digests=earlier.digests | change.digests)
            else:
                pk = change.annotation.pk if change.annotation else next(created)
                sources.append((pk, step.incoming.home, change.anonymous, rows.as_json(change.digests)))
        rows.insert(ImportSource(record=self), ["annotation", "path", "anonymous", "digests"], sources)


class ImportSource(models.Model):
    """An imported annotation's latest import, and the first file of its song when it was first imported."""

    annotation = models.OneToOneField(Annotation, models.CASCADE, primary_key=True, related_name="source")
    record = models.ForeignKey(Import, models.CASCADE, related_name="sources")
    path = models.TextField()
    anonymous = models.BooleanField(help_text="The files did not say who made it.")
    digests = models.JSONField(help_text="By level, of the content that the files had.")

    class Meta:
        db_table = "annotator_source"


class CarriedData(models.Model):
    """What a song's JAMS file held besides structure, such as beats and chords. Exports put it back."""

    song = models.OneToOneField(Song, models.CASCADE, primary_key=True, related_name="carried")
    jams = models.TextField()


def _check_layout(layout: str | None) -> None:
    if layout:
        compiled(layout)


@receiver(pre_delete, sender=Song)
def _note_deletion(instance: Song, **_: Any) -> None:
    """An import may hold the song without listing it: if interrupted, or if it was unchanged."""
    lifetime = models.Q(created_at__gte=instance.created_at) | models.Q(state=ImportState.STARTED)
    records = Import.objects.filter(lifetime, project=instance.project_id, project__deleted_at=None)
    for record in records.filter(created_at__lt=instance.deleted_at or timezone.now()).exclude(originals=""):
        record.details |= record._unlisted({instance.name: instance.pk})
        record.save(update_fields=["details"])


@receiver(post_save, sender=AudioChange)
def _follow_audio(instance: AudioChange, created: bool, **_: Any) -> None:
    for carried in CarriedData.objects.filter(song=instance.song_id) if created and instance.mapping else ():
        carried.jams = retimed(carried.jams, instance.alignment.kept)
        carried.save(update_fields=["jams"])


def name_for(paths: Sequence[str]) -> str:
    tops = list(dict.fromkeys(path.partition("/")[0] for path in paths))
    return one_line(tops[0][:200] + (f" and {len(tops) - 1:,} more" if len(tops) > 1 else ""))


def _with_stored_audio(steps: list[Step], report: ImportReport) -> tuple[list[Incoming], dict[str, Audio]]:
    """Copy the audio before the transaction, which must stay short. A song goes on without a file that fails."""
    items, stored = [], {}
    for step in steps:
        item = step.incoming
        if step.attach and item.audio:
            try:
                stored[item.target] = uploads.store_audio(item.audio)
            except InputError as error:
                report.failures.append(Remark(item.audio.path, str(error).removeprefix(f"{item.audio.name}: ")))
                if not item.song.readings:
                    continue
                item = replace(item, audio=None, seconds=None)
        items.append(item)
    return items, stored
