"""What a curator can do to many songs at once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from analysis.errors import InputError
from analysis.wording import counted
from analysis.works import WORK
from annotator.accounts.models import User
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.reviews.models import Review, submissions
from annotator.songs.models import Song, SongQuerySet, validate_metadata

#: Songs that a job changes in one transaction.
BATCH = 200


@dataclass(frozen=True)
class Outcome:
    """`text` completes a sentence about the curator. Slow work goes on in `job`."""

    text: str
    job: Job | None = None


@dataclass(frozen=True)
class Action:
    title: str
    run: Callable[..., Outcome]
    #: Whether it takes a step for each song, and can be done a batch at a time.
    stepwise: bool = False


def _merging(*, ground_truth: bool) -> Callable[..., Outcome]:
    def run(project: Project, songs: SongQuerySet, by: User, **_: Any) -> Outcome:
        ids = list(songs.values_list("pk", flat=True))
        job = Job.enqueue(JobKind.MERGE_SONGS, project=project, by=by, songs=ids, ground_truth=ground_truth)
        return Outcome(f"asked for the consensus of {counted(len(ids), 'song')}", job)

    return run


def _approve(project: Project, songs: SongQuerySet, by: User, *, asked: datetime | None = None, **_: Any) -> Outcome:
    """Work that was submitted after the curator `asked` is not what they meant."""
    work = submissions().filter(song__in=songs)
    approved = Review.approve_all(project, work.exclude(submitted_at__gt=asked) if asked else work, by=by)
    return Outcome(f"approved {counted(approved, 'annotation')}")


def _set_field(project: Project, songs: SongQuerySet, by: User, *, field: str, value: str, **_: Any) -> Outcome:
    """`artist`, or any metadata field. An empty value removes it."""
    if not field or field.startswith("_") or field.casefold() in ("title", "name"):
        raise InputError("name the field to set: artist, or a metadata field such as genre")
    try:
        validate_metadata({field: value})
    except ValidationError as error:
        raise InputError(error.messages[0]) from None
    if field.casefold() == "artist":
        return Outcome(f"set the artist of {counted(songs.update(artist=value), 'song')} to “{value}”")
    groups: dict[tuple[tuple[str, str], ...], list[int]] = {}
    for pk, metadata in songs.select_for_update(no_key=True).values_list("pk", "metadata"):
        groups.setdefault(tuple(_with(metadata, field, value).items()), []).append(pk)
    for metadata, ids in groups.items():
        Song.with_deleted.filter(pk__in=ids).update(metadata=dict(metadata))
    count = counted(sum(map(len, groups.values())), "song")
    return Outcome(f"set {field} to “{value}” on {count}" if value else f"removed {field} from {count}")


def _set_work(project: Project, songs: SongQuerySet, by: User, *, value: str, **_: Any) -> Outcome:
    return _set_field(project, songs, by, field=WORK, value=value)


def _with(metadata: dict[str, str], field: str, value: str) -> dict[str, str]:
    name = next((name for name in metadata if name.casefold() == field.casefold()), field)
    return {**metadata, name: value} if value else {key: text for key, text in metadata.items() if key != name}


def _trash(project: Project, songs: SongQuerySet, by: User, *, asked: datetime | None = None, **_: Any) -> Outcome:
    return Outcome(f"moved {counted(songs.trash(asked), 'song')} to the trash")


ACTIONS = {
    "consensus": Action("Build the consensus", _merging(ground_truth=False)),
    "ground_truth": Action("Make the consensus the ground truth, where there is none", _merging(ground_truth=True)),
    "approve": Action("Approve other people’s unreviewed work", _approve, stepwise=True),
    "work": Action("Set the work that they perform", _set_work, stepwise=True),
    "set": Action("Set a field", _set_field, stepwise=True),
    "trash": Action("Move to the trash", _trash, stepwise=True),
}


@transaction.atomic
def perform(name: str, project: Project, songs: SongQuerySet, *, by: User, field: str = "", value: str = "") -> Outcome:
    chosen = project.songs.filter(pk__in=songs.values("pk"))
    if not chosen.exists():
        raise InputError("no song is selected")
    outcome = ACTIONS[name].run(project, chosen, by, field=field, value=value)
    Activity.record(project, by, outcome.text)
    return outcome


def start(name: str, project: Project, songs: SongQuerySet, *, by: User, field: str = "", value: str = "") -> Outcome:
    """As `perform`, but a job does what would keep a page waiting."""
    action = ACTIONS[name]
    if not action.stepwise or inline.few(songs, "songs"):
        return perform(name, project, songs, by=by, field=field, value=value)
    ids = list(songs.order_by().values_list("pk", flat=True))
    with transaction.atomic():
        action.run(project, project.songs.none(), by, field=field, value=value)  # Refuses a wrong field now.
        job = Job.enqueue(JobKind.CHANGE_SONGS, project=project, by=by, name=name, songs=ids, field=field, value=value)
    return Outcome(f"asked for “{action.title}” on {counted(len(ids), 'song')}", job)


def carry_out(job: Job, name: str, songs: list[int], **given: str) -> None:
    """Do what `start` has queued. Doing a batch again, after a crash, changes nothing."""
    assert job.project is not None
    for first in range(0, len(songs), BATCH):
        with transaction.atomic():
            job.report(first / len(songs))
            batch = job.project.songs.filter(pk__in=songs[first : first + BATCH])
            ACTIONS[name].run(job.project, batch, job.created_by, asked=job.created_at, **given)
    with job.finishing():
        record(job, "did")


def record(job: Job, verb: str) -> None:
    """Log what came of a job of `start`. By the log, reports and surveys learn that songs have changed."""
    assert job.project is not None
    name, songs, field, value = (job.arguments[key] for key in ("name", "songs", "field", "value"))
    detail = f" ({': '.join(filter(None, (field, value)))})" if name in ("work", "set") else ""
    text = f"{verb} “{ACTIONS[name].title}”{detail} on {counted(len(songs), 'song')}"
    Activity.record(job.project, job.created_by, text)
