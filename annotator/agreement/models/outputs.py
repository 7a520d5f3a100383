"""The output of someone's own algorithm, uploaded to be ranked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models, transaction

from analysis.errors import InputError
from analysis.formats.corpus import read_entries
from analysis.readings import Reading
from analysis.study.estimates import Estimates, match_estimates
from annotator.accounts.models import User
from annotator.annotations.models import Annotation, AnnotationQuerySet, Kind
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.proposals.models import failed_runs
from annotator.songs import uploads
from annotator.songs.models import Song
from annotator.songs.names import one_line

BATCH = 200
MAX_ALGORITHM_NAME = 100
MAX_UNMATCHED = 200


class OutputUpload(models.Model):
    """Uploads under one name add up to one algorithm; a song's later file replaces its earlier one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="output_uploads")
    name = models.CharField(max_length=MAX_ALGORITHM_NAME, help_text="The algorithm's name on the leaderboard.")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    uploads = models.JSONField(default=dict, help_text="Storage names of the files, until they are read.")
    unpacked = models.BigIntegerField(default=0, help_text="The size in bytes, zips unpacked.")
    stored = models.PositiveIntegerField(default=0, help_text="Songs for which an annotation was stored.")
    failed = models.JSONField(default=dict, help_text="By song id, why its file could not be used.")
    doubts = models.JSONField(default=list, help_text="Files that were stored but end far from their song's end.")
    unmatched = models.JSONField(default=list, help_text="Files that belong to no song.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @classmethod
    def receive(
        cls, project: Project, name: str, files: Sequence[tuple[str, File]], *, by: User, song: str = ""
    ) -> OutputUpload:
        """Store uploaded (path, file) pairs and queue their reading. The name defaults to the folder's or zip's.

        `song` names the one song that the files are about, whatever they are called.
        """
        from analysis.methods import METHODS

        record = cls(project=project, name=one_line(name or _top(files[0][0]))[:MAX_ALGORITHM_NAME], created_by=by)
        if not record.name:
            raise InputError("give the algorithm a name")
        if record.name in METHODS or record._readings().exclude(provenance__has_key="uploaded").exists():
            raise InputError(f"'{record.name}' is the name of another algorithm here; choose one of your own")
        if song and not project.songs.filter(name=song).exists():
            raise InputError("that song is no longer in the project")
        by_path = uploads.checked(files)
        record.unpacked = uploads.unpacked_size(by_path)
        record.uploads = uploads.store_upload(project, by_path)
        with transaction.atomic():
            record.save()
            record.job = Job.enqueue(JobKind.STORE_OUTPUT, project=project, by=by, upload=record.pk, about=song)
            record.save(update_fields=["job"])
        return record

    def run_if_small(self) -> None:
        inline.run_upload_if_small(self.job, self.unpacked)

    @property
    def problems(self) -> list[str]:
        return [*self.failed.values(), *self.unmatched][:MAX_UNMATCHED]

    def _readings(self) -> AnnotationQuerySet:
        return Annotation.objects.filter(song__project=self.project, kind=Kind.ALGORITHM, name=self.name)

    def store(self, about: str = "") -> Iterator[float]:
        """Read the files and store their readings, yielding the share that is done. Safe to repeat.

        `about` is the name of the song that was chosen for them, if one was.
        """
        songs = {song.name: song for song in self.project.songs.select_related("audio")}
        found = self._read(songs, about)
        items = [(songs[name], reading) for name, reading in found.readings.items()]
        for start in range(0, len(items), BATCH):
            yield start / len(items)
            self._store(items[start : start + BATCH])
        self.stored, self.unmatched = len(items), found.unmatched[:MAX_UNMATCHED]
        self.doubts = list(found.doubts.values())[:MAX_UNMATCHED]
        self.failed = {str(songs[name].pk): reason for name, reason in found.failed.items()}

    def _read(self, songs: dict[str, Song], about: str) -> Estimates:
        with uploads.upload_entries(self.uploads) as entries:
            corpus = read_entries([], entries, levels=self.project.levels)
        if about and len(corpus.songs) > 1:
            raise InputError(f"one song was chosen, but the files are about {len(corpus.songs)}")
        if about in songs:
            found = match_estimates(corpus, self.name, [about], [(song.name, about) for song in corpus.songs])
        else:
            titles = [(text, name) for name, s in songs.items() for text in (s.title, f"{s.artist} {s.title}")]
            found = match_estimates(corpus, self.name, songs, titles)
        found.hold_to({name: length_of(songs[name]) for name in found.readings})
        if not found.readings:
            raise InputError(found.why_empty)
        return found

    @transaction.atomic
    def _store(self, items: list[tuple[Song, Reading]]) -> None:
        Project.objects.select_for_update(no_key=True).get(pk=self.project.pk)
        items = [(song, Reading(r.structure, r.annotator, r.kind, {"uploaded": True})) for song, r in items]
        earlier = self._readings().filter(song__in=[song for song, _ in items])
        known = set(earlier.values_list("song", flat=True))
        self._count(earlier.filter(excluded=True), True)
        Annotation.objects.bulk_store([item for item in items if item[0].pk not in known], by=self.created_by)
        for song, reading in items:
            if song.pk in known:
                Annotation.store(song, reading, by=self.created_by, imported=True)

    def conclude(self) -> None:
        """An earlier reading does not stand in for a file that has now failed."""
        self._count(self._readings().filter(song__in=list(map(int, self.failed))), False)
        self.save(update_fields=["stored", "failed", "doubts", "unmatched"])
        self.drop_files()
        Activity.record(self.project, self.created_by, f"uploaded the output of {self.name} for {self.stored:,} songs")

    def drop_files(self) -> None:
        for name in self.uploads.values():
            transaction.on_commit(partial(default_storage.delete, name))
        OutputUpload.objects.filter(pk=self.pk).update(uploads={})

    @transaction.atomic
    def withdraw(self, *, by: User) -> None:
        """Take the algorithm off the leaderboard. Its readings are kept, for the saved reports that rest on them."""
        named = self.project.campaigns.filter(is_open=True).values_list("proposer", "second_proposer")
        if self.name == self.project.proposer or any(self.name in pair for pair in named):
            raise InputError(f"{self.name} gives the proposals of the project or of an open campaign, so it must stay")
        namesakes = self.project.output_uploads.filter(name=self.name)
        Job.objects.filter(pk__in=namesakes.values("job")).cancel()
        for upload in namesakes:
            upload.drop_files()
        self._count(self._readings(), False)
        namesakes.delete()
        Activity.record(self.project, by, f"took {self.name} off the leaderboard")

    @staticmethod
    def _count(readings: AnnotationQuerySet, counted: bool) -> None:
        Song.objects.filter(pk__in=readings.values("song")).readings_changed()
        readings.update(excluded=not counted)


def length_of(song: Song) -> float:
    """The song's duration or, if it has none, the end of its people's annotations; 0 if there is neither."""
    people = song.annotations.filter(submitted__isnull=False).exclude(kind=Kind.ALGORITHM).select_related("submitted")
    return song.duration or max((one.submitted.structure.end for one in people if one.submitted), default=0)


def _top(path: str) -> str:
    top, within, _ = path.partition("/")
    return top if within else top[:-4] * top.lower().endswith(".zip")


def failures(project: Project) -> list[tuple[int, str]]:
    """(song, algorithm) for each failed run and each uploaded file that could not be used."""
    uploaded = project.output_uploads.values_list("name", "failed")
    return sorted({*failed_runs(project), *((int(song), name) for name, failed in uploaded for song in failed)})
