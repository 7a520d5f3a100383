"""Runs of a method over a project's songs, and the state of a song's analysis."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from django.conf import settings
from django.db import models, transaction

from analysis import methods
from analysis.errors import InputError
from analysis.methods.catalogue import OwnMethod
from analysis.methods.process import MethodFailed
from analysis.readings import Reading
from analysis.structure import Level
from annotator.accounts.models import User
from annotator.annotations.models import Annotation
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job, JobState
from annotator.projects.models import Activity, Project
from annotator.songs.models import ORIGINAL, Audio, AudioState, Song
from annotator.songs.names import MAX_TEXT
from annotator.songs.preparation import features_with_voice

#: Parts of an Audio. The excerpts are written last, so they show that all is there.
INSPECTION, EXCERPTS = "inspection.json", "excerpts.json"

#: The `method` of the run that applies a project's own model.
TRAINED = "trained:model"

MAX_SKIPS_LISTED = 100
#: An installed method may take this long on a song, and the song's length besides.
OWN_METHOD_SECONDS = 300


def clip_part(name: str) -> str:
    return f"{name}.m4a"


class Run(models.Model):
    """One method with one set of parameters. It gives each song an algorithm's reading called `name`."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="runs")
    song = models.ForeignKey(Song, models.CASCADE, null=True, related_name="+", help_text="Only this song.")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="run")
    name = models.CharField(max_length=MAX_TEXT, help_text="Of the annotations, on the leaderboard and in exports.")
    method = models.CharField(max_length=40)
    version = models.CharField(max_length=40)
    parameters = models.JSONField(default=dict, help_text="Every parameter's value, the seed among them.")
    boundaries_from = models.CharField(max_length=40, blank=True, help_text="Group this other method's segments.")
    boundaries_of = models.CharField(max_length=MAX_TEXT, blank=True, help_text="Group this annotator's segments.")
    done = models.PositiveIntegerField(default=0, help_text="Songs that were given an annotation.")
    skipped = models.PositiveIntegerField(default=0)
    skips = models.JSONField(default=list, help_text="The first songs skipped, each with the reason.")
    failed = models.JSONField(default=list, help_text="The skipped songs on which the method itself failed.")
    reached = models.BigIntegerField(default=0, help_text="The last song dealt with; a restarted job goes on from it.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @classmethod
    @transaction.atomic
    def start(
        cls,
        project: Project,
        method: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        by: User | None,
        song: Song | None = None,
        boundaries_from: str = "",
        boundaries_of: str = "",
    ) -> Run:
        chosen = methods.method_named(method)
        values = chosen.clean(parameters or {})
        named = [chosen, *([methods.method_named(boundaries_from)] if boundaries_from else [])]
        if (boundaries_from or boundaries_of) and any(isinstance(one, OwnMethod) for one in named):
            raise InputError("an installed method works on whole recordings, so it neither takes nor gives boundaries")
        if boundaries_from and boundaries_of:
            raise InputError("take the boundaries from a method or from an annotator, not from both")
        if boundaries_of and not Annotation.objects.people_of(project).filter(name=boundaries_of).exists():
            raise InputError(f"the project has no submitted annotation by '{boundaries_of}'")
        boundaries_from = boundaries_from and methods.method_named(boundaries_from).name
        run = cls.objects.create(
            project=project,
            song=song,
            job=Job.enqueue(JobKind.RUN_METHOD, project=project, by=by),
            name=_name(chosen, values, boundaries_from or boundaries_of),
            method=chosen.name,
            version=chosen.version,
            parameters=values,
            boundaries_from=boundaries_from,
            boundaries_of=boundaries_of,
        )
        Activity.record(project, by, f"ran {run.name}", song=song)
        return run

    def songs(self) -> models.QuerySet[Song]:
        songs = self.project.songs.select_related("audio", "project").order_by("pk")
        return songs.filter(pk=self.song_id) if self.song_id else songs

    def reading(self, song: Song) -> Reading:
        """Run the method on one song. Raises InputError if the song lacks what it needs."""
        if song.audio is None or not song.audio.ready:
            raise InputError("it has no audio" if song.audio is None else "its audio is not ready")
        boundaries = self._given_boundaries(song) if self.boundaries_of else self.boundaries_from or None
        if self.method == TRAINED:
            return self.trained_model.reading(song)
        if isinstance(method := methods.method_named(self.method), OwnMethod):
            reading = self._own_reading(method, song.audio)
        else:
            used = (method, methods.method_named(self.boundaries_from or self.method))
            needs_voice = any("voice" in each.descriptors for each in used)
            features = features_with_voice(song.audio) if needs_voice else song.audio.features()
            reading = methods.run(self.method, features, boundaries=boundaries, **self.parameters)
        whose = {"boundaries_of": self.boundaries_of} if self.boundaries_of else {}
        return replace(reading, annotator=self.name, provenance={**reading.provenance, **whose})

    def _own_reading(self, method: OwnMethod, audio: Audio) -> Reading:
        from analysis.plugins import as_wav, run_own

        duration = audio.duration or 0
        limit = (OWN_METHOD_SECONDS + duration) * settings.JOB_TIME_FACTOR
        with audio.open(ORIGINAL) as original, as_wav(original) as path:
            return run_own(method, path, duration, self.parameters, time_limit=limit)

    @classmethod
    def proposing(cls, project: Project, name: str) -> Run:
        """The run whose annotations have this name or, not saved, that of the method with its defaults."""
        known = None if name in methods.METHODS else project.runs.filter(name=name, boundaries_of="").first()
        run = known or cls(project=project, name=name, method=name)
        if run.method not in methods.METHODS:
            raise InputError(f"“{run.method}” is no longer installed, or was withdrawn; choose another proposer")
        return run

    def _given_boundaries(self, song: Song) -> Level:
        theirs = (
            Annotation.objects.people_of(self.project)
            .filter(song=song, name=self.boundaries_of)
            .select_related("submitted")
            .first()
        )
        if theirs is None or not (structure := theirs.reading().structure).levels:
            raise InputError(f"it has no submitted annotation by {self.boundaries_of}")
        return self.project.scheme.main_level(structure) or structure.levels[0]

    def record(self, song: Song, result: Reading | Exception) -> None:
        """Store a song's reading, or why it has none. Anything but an InputError is the method's own failure."""
        if isinstance(result, Reading):
            Annotation.store(song, result, message=f"Run {self.pk}")
            self.done += 1
        else:
            self.skipped += 1
            reason = str(result)
            if not isinstance(result, InputError):
                if not isinstance(result, MethodFailed):
                    reason = f"the method failed ({type(result).__name__}); the server's log has the details"
                self.failed.append(song.pk)
            self.skips = [*self.skips, {"song": song.pk, "title": str(song), "reason": reason}][:MAX_SKIPS_LISTED]
        self.reached = song.pk
        self.save(update_fields=["done", "skipped", "skips", "failed", "reached"])


def failed_runs(project: Project) -> list[tuple[int, str]]:
    """(song, name of the reading) wherever a method failed, in a run or in an upload's first proposal."""
    uploads = project.jobs.filter(
        kind=JobKind.PREPARE_AUDIO, state=JobState.FAILED, song__audio__state=AudioState.READY
    )
    found = [(song, methods.DEFAULT_METHOD) for song in uploads.values_list("song", flat=True)]
    proposals = project.jobs.filter(kind=JobKind.PROPOSE, state=JobState.FAILED).values_list("song", "arguments")
    found += [(song, arguments["name"]) for song, arguments in proposals]
    return found + [(song, name) for name, songs in project.runs.values_list("name", "failed") for song in songs]


def _name(method: methods.Method, values: Mapping[str, Any], boundaries: str) -> str:
    """Runs that differ have different names, so that they stand side by side and never replace each other."""
    changed = [
        f"{p.name}={values[p.name] if p.kind == 'string' else str(values[p.name]).lower().removesuffix('.0')}"
        for p in method.parameters
        if values[p.name] != p.default
    ]
    name = method.name + (f" ({', '.join(changed)})" if changed else "") + (f" on {boundaries}" if boundaries else "")
    return name[:MAX_TEXT]


@dataclass(frozen=True)
class SongAnalysis:
    """A song's pictures and excerpts. They are made once for a recording, when first asked for."""

    song: Song

    def request(self, *, by: User | None) -> None:
        if not self.song.playable:
            raise InputError("the song has no audio to analyse")
        status = self.status()
        # A stored analysis may be from before there were thumbnailers to compare.
        if status["state"] != "pending" and "thumbnails" not in (status["excerpts"] or ()):
            Job.enqueue(JobKind.ANALYSE_AUDIO, song=self.song, by=by, once=True, audio=self.song.audio_id)

    def status(self) -> dict[str, Any]:
        """`state` is absent, pending, failed (see `error`) or ready (see `excerpts`)."""
        # The job is read before the file, so that one that ends in between is not taken for absent.
        job = self.song.jobs.filter(kind=JobKind.ANALYSE_AUDIO, arguments__audio=self.song.audio_id or 0).first()
        if job and not job.finished:
            return {"state": "pending", "error": "", "excerpts": None}
        if (audio := self.song.audio) and audio.has(EXCERPTS):
            with audio.open(EXCERPTS) as file:
                return {"state": "ready", "error": "", "excerpts": json.load(file)}
        if job and job.state == JobState.FAILED:
            return {"state": "failed", "error": job.error, "excerpts": None}
        return {"state": "absent", "error": "", "excerpts": None}
