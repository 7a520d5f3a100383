"""Bulk repairs of annotations, with a preview and an undo."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from django.db import models, transaction
from django.db.models import Q
from django.utils import timezone

from analysis.errors import InputError
from analysis.lint.repairs import REPAIRS, check_arguments, shift
from analysis.structure import Structure
from annotator.accounts.models import User
from annotator.annotations.carrying import carry
from annotator.annotations.models import Annotation, AnnotationQuerySet, Kind, Revision
from annotator.annotations.recordings import Recordings
from annotator.curation.models.consensus import Consensus
from annotator.curation.models.outlines import SongLabels
from annotator.imports.models import shifts
from annotator.imports.models.findings import StoredFinding
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.reviews.models import Comment
from annotator.songs.models import Song
from annotator.songs.names import MAX_TEXT

#: Songs repaired in one transaction, so that people's autosaves never wait long.
BATCH = 10
#: A preview is made within a request. Of more annotations than the first number, it tries the second.
PREVIEWED, SAMPLED = 2500, 100

Refusals = list[tuple[Annotation, str]]


@dataclass(frozen=True)
class Preview:
    """Of `checked` annotations, the `whole` or a sample: how many would change, a few, and those that cannot."""

    whole: bool
    checked: int
    changed: int
    examples: list[tuple[Annotation, Structure]]
    refused: list[str]


class Repair(models.Model):
    """One repair of many annotations, each by a new revision."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="repairs")
    kind = models.CharField(max_length=10, choices=[(name, repair.title) for name, repair in REPAIRS.items()])
    arguments = models.JSONField(default=dict)
    song = models.ForeignKey(Song, models.CASCADE, null=True, related_name="+", help_text="Null for every song.")
    annotator = models.CharField(max_length=MAX_TEXT, blank=True, help_text="Blank for everyone.")
    beats = models.BooleanField(default=False, help_text="A shift moves the songs' own beats and imported chords too.")
    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    JOBS = (JobKind.APPLY_REPAIR, JobKind.UNDO_REPAIR)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        scope = (f" by {self.annotator}" if self.annotator else "") + (f" in {self.song}" if self.song else "")
        return REPAIRS[self.kind].describe(**self.arguments) + scope + (", with beats and chords" if self.beats else "")

    @classmethod
    def proposed(cls, project: Project, kind: str, *, song: Song | None, annotator: str, **given: Any) -> Repair:
        """An unsaved repair, to preview or to start. `given` holds its arguments, and may hold other kinds' too."""
        if song and song.project_id != project.pk:
            raise InputError("that song is in another project")
        arguments = {name: given.get(name) for name in REPAIRS[kind].arguments}
        check_arguments(arguments)
        beats = kind == "shift" and bool(given.get("beats"))
        return cls(project=project, kind=kind, arguments=arguments, song=song, annotator=annotator, beats=beats)

    def targets(self) -> AnnotationQuerySet:
        """Drafts and excluded work too: left behind, they would bring the fault back."""
        found = Annotation.objects.filter(song__project=self.project, song__deleted_at=None, head__isnull=False)
        found = found.exclude(kind=Kind.ALGORITHM)
        found = found.filter(song=self.song) if self.song else found
        return found.filter(name=self.annotator) if self.annotator else found

    def songs_with_beats_left(self) -> int:
        """How many songs would keep their own beats or imported chords where they are, under shifted annotations."""
        songs = Song.objects.filter(pk__in=self.targets().values("song"))
        return shifts.with_beats(songs).count() if self.seconds and not self.beats else 0

    def preview(self, *, examples: int) -> Preview:
        refused: list[str] = []
        tried = self.targets()
        whole = not tried.order_by()[PREVIEWED:].exists()
        if not whole:
            likely = tried.filter(song__in=list(self._likely_songs()[:SAMPLED])).values_list("pk", flat=True)
            sample = dict.fromkeys([*likely[:SAMPLED], *tried.values_list("pk", flat=True)[:SAMPLED]])
            tried = Annotation.objects.filter(pk__in=list(sample)[:SAMPLED])
        annotations = list(tried.select_related("submitted", "song"))
        changes = list(self._changes(annotations, refused))
        return Preview(whole, len(annotations), len(changes), changes[:examples], refused)

    def _likely_songs(self) -> Any:
        """The ids of songs that had the fault when they were last checked or indexed, for a preview's examples."""
        if self.kind == "nest":
            found = StoredFinding.objects.filter(among=self.project_id, kind="not_nested")
            return found.values_list("song_id", flat=True)
        labels = list(self.arguments["mapping"])[:5] if self.kind == "relabel" else []
        return SongLabels.last_using(labels, self.project.songs.order_by()).values_list("pk", flat=True)

    @transaction.atomic
    def start(self, *, by: User) -> None:
        Project.objects.select_for_update(no_key=True).get(pk=self.project_id)
        self._wait_for_others()
        self.created_by = by
        self.save()
        self._enqueue(JobKind.APPLY_REPAIR, by)
        Activity.record(self.project, by, f"started the repair “{self}”", song=self.song)

    @transaction.atomic
    def undo(self, *, by: User) -> None:
        Project.objects.select_for_update(no_key=True).get(pk=self.project_id)
        self._wait_for_others()
        self.undone_at = timezone.now()
        self._enqueue(JobKind.UNDO_REPAIR, by)
        Activity.record(self.project, by, f"undid the repair “{self}”", song=self.song)

    def apply(self, report: Callable[[float], None]) -> dict[str, Any]:
        """Songs already repaired are passed over, so running again after a crash shifts nothing twice."""
        waiting = self.targets().exclude(song__in=self.changes.values("annotation__song"))
        refused = _in_batches(waiting, report, self._repair)
        return {"changed": _annotations(self.changes.all()), "refused": refused}

    def revert(self, by: User | None, report: Callable[[float], None]) -> dict[str, Any]:
        """Put back what the repair changed, as new revisions, except where someone has submitted other work since."""
        waiting = Annotation.objects.filter(pk__in=self.changes.filter(undone=False).values("annotation"))
        refused = _in_batches(waiting, report, lambda songs: Undoing(self, songs).carry_out(by))
        kept = shifts.BeatsShift.undo(self)
        refused += [f"{song.name}: its beats or chords have been changed since, so they stay" for song in kept]
        return {"changed": _annotations(self.changes.filter(undone=True)), "refused": refused}

    @property
    def seconds(self) -> float:
        """How far the repair moves a moment of the song."""
        return self.arguments.get("seconds") or 0

    def run_if_small(self) -> None:
        if inline.run_if(self.job, inline.few(self.targets(), "annotations to repair")):
            self.refresh_from_db()

    def _repaired(self, structure: Structure) -> Structure:
        return REPAIRS[self.kind].made(structure, self.project.scheme, self.arguments)

    def _changes(self, annotations: Iterable[Annotation], refused: list[str]) -> Iterator[tuple[Annotation, Structure]]:
        for annotation in annotations:
            before = previewed(annotation)
            try:
                if (after := self._repaired(before)) != before:
                    yield annotation, after
            except InputError as error:
                refused.append(_named(annotation, str(error)))

    def _repair(self, songs: list[int]) -> Refusals:
        batch = self.targets().filter(song__in=songs)
        pins: dict[int, dict[int, float | None]] = defaultdict(dict)
        for comment in Comment.objects.filter(annotation__in=batch, time__lt=-self.seconds):
            pins[comment.annotation_id][comment.pk] = comment.time
        outcome = carry(
            batch,
            lambda revision: self._repaired(revision.structure),
            by=self.created_by,
            message=str(self),
            retime=partial(_later, self.seconds),
        )
        RepairChange.objects.bulk_create(
            RepairChange(repair=self, annotation=old.annotation, before=old, after=new, pins=pins[old.annotation_id])
            for old, new in outcome.pairs
        )
        if self.beats:
            shifts.BeatsShift.make(self, {old.annotation.song_id for old, _ in outcome.pairs})
        return outcome.refused

    def _wait_for_others(self) -> None:
        """One at a time, so that a double click cannot shift twice and an undo cannot overtake its repair."""
        if self.project.jobs.unfinished().filter(kind__in=self.JOBS).exists():
            raise InputError("another repair is still running; wait for it to finish")

    def _enqueue(self, kind: JobKind, by: User) -> None:
        self.job = Job.enqueue(kind, project=self.project, by=by, repair=self.pk)
        self.save(update_fields=["job", "undone_at"])


class RepairChange(models.Model):
    """One revision that a repair gave a successor."""

    repair = models.ForeignKey(Repair, models.CASCADE, related_name="changes", db_index=False)
    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="+")
    before = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    after = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    pins = models.JSONField(default=dict, help_text="By id, the times of comments that a shift pushed against 0.")
    undone = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["repair", "before"], name="one_successor_each")]


class Undoing:
    """Takes a repair back in some songs."""

    def __init__(self, repair: Repair, songs: Sequence[int]) -> None:
        self.repair = repair
        self.songs = songs
        self.waiting = repair.changes.filter(undone=False, annotation__song__in=songs)
        self.changes: dict[int, list[RepairChange]] = defaultdict(list)
        for change in self.waiting.select_related("before", "after").order_by("-pk"):
            self.changes[change.annotation_id].append(change)
        self.recordings = cache(Recordings.of)
        #: By the id of a revision in use, the change that made it.
        self.found: dict[int, RepairChange] = {}
        self.kept: dict[int, Annotation] = {}

    def carry_out(self, by: User | None) -> Refusals:
        """Returns the annotations whose submissions were left as they are. Call inside a transaction."""
        repair = self.repair
        # A consensus that the repair covered but had no need to change goes back to citing the restored revisions.
        bystanders = repair.targets().filter(
            kind=Kind.CONSENSUS, song__in=self.songs, head__made_at__lt=repair.created_at
        )
        annotations = Annotation.objects.filter(Q(pk__in=list(self.changes)) | Q(pk__in=bystanders))
        outcome = carry(
            annotations, self._restored, by=by, message=f"Undid: {repair}", retime=partial(_later, -repair.seconds)
        )
        self.kept |= {annotation.pk: annotation for annotation, _ in outcome.refused if annotation.pk in self.changes}
        Consensus.follow([(self.found[old.pk].before, new) for old, new in outcome.pairs if old.pk in self.found])
        undone = self.waiting.exclude(annotation__in=list(self.kept))
        for pins in undone.exclude(pins={}).values_list("pins", flat=True):
            for pk, time in pins.items():
                Comment.objects.filter(pk=pk).update(time=time)
        undone.update(undone=True)
        return [(one, "it has been changed since, so it was left as it is") for one in self.kept.values()]

    def _restored(self, revision: Revision) -> Structure:
        annotation = revision.annotation
        changes = self.changes.get(annotation.pk, [])
        if revision.made_at < self.repair.created_at or not changes:
            changes = [change for change in changes if change.after.made_at == revision.made_at]
            if not changes:
                return revision.structure
        present = self.recordings(annotation.song_id).carried
        for change in sorted(changes, key=lambda one: one.after.made_at != revision.made_at):
            if present(change.after.structure, change.after.audio) == revision.structure:
                self.found[revision.pk] = change
                return present(change.before.structure, change.before.audio)
        if revision.pk == annotation.submitted_id:
            if annotation.kind == Kind.CONSENSUS:
                raise InputError("it has been made again")
            self.kept[annotation.pk] = annotation
        # Work done on a shifted draft goes back with it, or submitting it would make the shift again.
        is_draft = revision.pk == annotation.head_id and annotation.pk not in self.kept
        return shift(revision.structure, -self.repair.seconds) if is_draft else revision.structure


def previewed(annotation: Annotation) -> Structure:
    """What a preview shows of an annotation: its submission, or else its draft."""
    return annotation.reading(annotation.submitted or annotation.head).structure


def _in_batches(
    annotations: AnnotationQuerySet, report: Callable[[float], None], work: Callable[[list[int]], Refusals]
) -> list[str]:
    """Do `work` on the annotations' songs, a few in each transaction, and say what it refused."""
    songs = list(annotations.order_by("song_id").values_list("song", flat=True).distinct())
    refused = []
    for start in range(0, len(songs), BATCH):
        with transaction.atomic():
            report(start / len(songs))
            refused += [_named(*refusal) for refusal in work(songs[start : start + BATCH])]
    return refused


def _later(seconds: float, time: float) -> float:
    return max(round(time + seconds, 9), 0.0)


def _annotations(changes: models.QuerySet[RepairChange]) -> int:
    return changes.values("annotation").distinct().count()


def _named(annotation: Annotation, reason: str) -> str:
    return f"{annotation.song.name} ({annotation.name}): {reason}"
