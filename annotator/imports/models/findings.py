"""A project's lint findings, kept until its annotations change."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from django.db import models, transaction
from django.db.models import Count, F, Sum
from django.db.models.functions import Round

from analysis.lint import Finding, lint, spelling_key
from analysis.readings import SongReadings
from annotator import rows
from annotator.annotations.fields import FastDecoder, FastEncoder
from annotator.annotations.models import Annotation, Kind
from annotator.imports.exports import by_song
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Project
from annotator.songs.models import Audio, AudioState

#: The most lines that are suggested for one level's labels.
SUGGESTED = 60


class Findings(models.Model):
    """The findings as they were when the project was in the state `basis`."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="findings")
    basis = models.JSONField(default=dict)
    annotations = models.PositiveIntegerField(default=0)
    counts = models.JSONField(default=dict, help_text="How many findings each check has.")
    suggestions = models.JSONField(default=dict, help_text="By check and level, lines for the label form.")

    class Meta:
        db_table = "annotator_health"

    @staticmethod
    def basis_of(project: Project) -> dict[str, Any]:
        """Differs after any change to the readings that count, the songs' lengths or the scheme."""
        totals = project.songs.aggregate(
            songs=Count("pk"),
            ids=Sum("pk"),
            versions=Sum("readings_version"),
            recordings=Sum("audio"),
            lengths=Sum(Round(F("stated_duration") * 1000)),
        )
        unready = Audio.objects.filter(state__in=[AudioState.PENDING, AudioState.FAILED])
        totals["unmeasured"] = project.songs.filter(audio__in=unready).count()
        return {name: int(total or 0) for name, total in totals.items()} | {"scheme": project.scheme.key}

    @classmethod
    def current(cls, project: Project) -> Findings | None:
        found = cls.objects.filter(project=project).first()
        return found if found and found.basis == cls.basis_of(project) else None

    @classmethod
    def renew(cls, project: Project) -> Findings:
        basis, songs, count = cls.basis_of(project), {}, 0

        def read() -> Iterator[SongReadings]:
            nonlocal count
            for song, readings in by_song(Annotation.objects.people_of(project)):
                songs[song.name] = {"song_id": song.pk, "title": str(song)}
                count += len(readings.readings)
                yield readings

        findings = list(lint(read(), scheme=project.scheme))
        values = {
            "basis": basis,
            "annotations": count,
            "counts": Counter(finding.check for finding in findings),
            "suggestions": _suggestions(project, findings),
        }
        described = [asdict(finding) | songs.get(finding.song, {}) for finding in findings]
        found = [(data["check"], data.get("song_id"), rows.as_json(data)) for data in described]
        with transaction.atomic():
            stored, _ = cls.objects.update_or_create(project=project, defaults=values)
            stored.rows.all().delete()
            rows.insert(StoredFinding(among=stored), ["kind", "song_id", "data"], found)
        return stored


class StoredFinding(models.Model):
    """A row each, so that a page of findings is read without the rest."""

    among = models.ForeignKey(Findings, models.CASCADE, related_name="rows", db_column="health_id")
    kind = models.CharField(max_length=30, help_text="The check that found it.")
    song_id = models.BigIntegerField(null=True)
    data = models.JSONField(encoder=FastEncoder, decoder=FastDecoder)

    class Meta:
        ordering = ["id"]
        indexes = [models.Index(fields=["among", "kind", "id"], name="annotator_s_health__8b1129_idx")]


def _suggestions(project: Project, findings: list[Finding]) -> dict[str, dict[str, str]]:
    """Each label at fault, with the spelling that it probably should have."""
    allowed = {level: {spelling_key(one): one for one in labels} for level, labels in project.vocabulary.items()}
    lines: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for finding in findings:
        for label in finding.labels:
            usual = finding.labels[0] if finding.check == "spelling" else ""
            if (better := allowed.get(finding.level, {}).get(spelling_key(label), usual)) != label:
                lines[finding.check, finding.level][f"{label} = {better}"] += 1
    found: dict[str, dict[str, str]] = {}
    for (check, level), counts in lines.items():
        found.setdefault(check, {})[level] = "\n".join(line for line, _ in counts.most_common(SUGGESTED))
    return found


def quoted(findings: Iterable[dict[str, Any]]) -> dict[tuple[int, str], Annotation]:
    """By song id and annotator, the annotations of which these stored findings give times or labels."""
    named = {(one["song_id"], one["annotator"]) for one in findings if one["annotator"] and one["level"]}
    work = Annotation.objects.filter(song__in={song for song, _ in named}).exclude(kind=Kind.ALGORITHM)
    by_name = {(one.song_id, one.name): one for one in work.only("song", "name", "kind", "author")}
    return {key: by_name[key] for key in named & by_name.keys()}


def findings_of(project: Project) -> Findings | Job:
    """The project's findings or, if they are out of date and it is large, the job that is renewing them."""
    if current := Findings.current(project):
        return current
    if inline.few(Annotation.objects.people_of(project), "annotations to lint"):
        return Findings.renew(project)
    return Job.awaited(JobKind.CHECK_HEALTH, project)
