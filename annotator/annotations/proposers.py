"""Proposers: the algorithms whose annotations people are offered. A project names one, and so may a campaign.

A proposer is known by its annotations' name. It is a method, a run of one with other parameters, or uploaded output.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db.models import Max, Q, QuerySet

from analysis.methods import METHODS
from analysis.methods.catalogue import menu
from annotator.annotations.models import Annotation
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job, JobState
from annotator.projects.models import Project
from annotator.songs.models import AudioState, Song


class ProposalState(NamedTuple):
    """`state` is pending, ready, failed (see `message`), or none if no proposal is there or coming."""

    state: str
    message: str = ""
    #: Whether the upload's own job is still at work.
    preparing: bool = False


def _runs(project: Project) -> list[str]:
    return list(project.runs.filter(boundaries_of="").values_list("name", flat=True)) if project.pk else []


def choices(project: Project, *chosen: str) -> dict[str, list[tuple[str, str]]]:
    """For a form's menu, by group. `chosen` stay in it even if they are no longer there."""
    uploads = project.output_uploads.values_list("name", flat=True) if project.pk else ()
    groups: dict[str, Iterable[str]] = {approach: [each.name for each in own] for approach, own in menu().items()}
    groups |= {"Runs": _runs(project), "Uploaded output": uploads, "Chosen": filter(None, chosen)}
    first: dict[str, str] = {}
    for group, names in groups.items():
        first |= {name: group for name in names if name not in first}
    return {group: [(name, name) for name in first if first[name] == group] for group in dict.fromkeys(first.values())}


def check(project: Project, name: str) -> None:
    """Raise ValidationError unless `name` can propose in the project."""
    if name in METHODS or name in _runs(project):
        return
    if not (project.pk and Annotation.objects.offerable().filter(song__project=project).named(name).exists()):
        raise ValidationError(f"“{name[:60]}” is not a method, a run or an uploaded algorithm of this project.")


def request(project: Project, name: str, songs: QuerySet[Song]) -> None:
    """Queue the proposals that `songs` lack, unless they come from files. A proposer that is gone fails in its jobs."""
    theirs = Annotation.objects.offerable().filter(song__project=project).named(name)
    runnable = name in METHODS or name in _runs(project)
    if not runnable and theirs.exists() and not theirs.filter(provenance__method=name, source=None).exists():
        return
    coming = project.jobs.unfinished().filter(kind=JobKind.PROPOSE, arguments__name=name)
    served = {song for rows in (coming, theirs) for song in rows.filter(song__in=songs).values_list("song", flat=True)}
    playable = songs.filter(audio__state=AudioState.READY).values_list("pk", flat=True)
    Job.enqueue_each(JobKind.PROPOSE, project, (song for song in playable if song not in served), name=name)


def follow(project: Project, before: str) -> None:
    """Call once a project's settings are saved: a proposer other than `before` is run on its songs."""
    if project.proposer == before:
        return
    if inline.few(project.songs.all(), "songs"):
        request(project, project.proposer, project.songs.all())
    else:
        Job.enqueue(JobKind.REQUEST_PROPOSALS, project=project, once=True)


def states(songs: Sequence[Song], proposer: str = "") -> dict[int, ProposalState]:
    """By song, how its proposal by `proposer`, or the project's, stands. Two queries serve any number of songs."""
    wanted = {song.pk: proposer or song.project.proposer for song in songs}
    offered = Annotation.objects.offerable().filter(song__in=wanted, name__in=set(wanted.values()))
    made = set(offered.values_list("song", "name"))
    concerned = Q(kind=JobKind.PREPARE_AUDIO)
    for name in set(wanted.values()):
        concerned |= Q(kind=JobKind.PROPOSE, arguments__name=name, song__in=[pk for pk in wanted if wanted[pk] == name])
    newest = Job.objects.filter(concerned, song__in=wanted).values("song").annotate(last=Max("pk")).values("last")
    last = {job.song_id: job for job in Job.objects.filter(pk__in=newest).order_by()}
    found = {}
    for pk, name in wanted.items():
        job = last.get(pk)
        if job and not job.finished:
            found[pk] = ProposalState("pending", preparing=job.kind == JobKind.PREPARE_AUDIO)
        elif (pk, name) in made:
            found[pk] = ProposalState("ready")
        elif job and job.state == JobState.FAILED:
            found[pk] = ProposalState("failed", job.error)
        else:
            found[pk] = ProposalState("none")
    return found
