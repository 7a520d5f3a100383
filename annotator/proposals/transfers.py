"""Carrying an annotation to another performance of its work, as a proposal."""

from __future__ import annotations

from collections.abc import Sequence

from django.db import models, transaction

from analysis.errors import InputError
from analysis.readings import Reading
from analysis.wording import counted
from annotator.accounts.models import User
from annotator.annotations.models import Annotation, Kind, Revision
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity
from annotator.songs.models import Song

MAX_TARGETS = 500


class Transfer(models.Model):
    """One attempt to carry `source` to `song`. A later one from the same author takes over its `proposal`."""

    source = models.ForeignKey(Annotation, models.SET_NULL, null=True, related_name="+")
    song = models.ForeignKey(Song, models.CASCADE, related_name="transfers")
    proposal = models.OneToOneField(Annotation, models.CASCADE, null=True, related_name="transfer")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    summary = models.JSONField(null=True, help_text="The match, the passages, and the times of doubtful boundaries.")
    made_at = models.DateTimeField(null=True, help_text="Of the revision that was carried, which a repair keeps.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @classmethod
    @transaction.atomic
    def request(cls, source: Annotation, songs: Sequence[Song], *, by: User | None) -> list[Transfer]:
        """Queue a transfer of `source` to each of `songs`, unless the same one is still waiting."""
        _check_source(source)
        if not songs:
            raise InputError("choose at least one other performance")
        if len(songs) > MAX_TARGETS:
            raise InputError(f"choose at most {MAX_TARGETS} performances at a time")
        made: list[Transfer] = []
        for song in dict.fromkeys(songs):
            if song.project_id != source.song.project_id or song.pk == source.song_id:
                raise InputError(f"“{song}” is not another song of this project")
            if not song.playable:
                raise InputError(f"“{song}” has no audio to align with")
            job = Job.enqueue(JobKind.TRANSFER_ANNOTATION, song=song, by=by, once=True, source=source.pk)
            made.append(cls.objects.get_or_create(job=job, defaults={"source": source, "song": song})[0])
        text = f"asked to carry {source.name}’s annotation to {counted(len(made), 'other performance')}"
        Activity.record(source.song.project, by, text, song=source.song)
        return made

    @classmethod
    def around(cls, song: Song) -> models.QuerySet[Transfer]:
        """Those to and from the song, newest first."""
        found = cls.objects.filter(models.Q(song=song) | models.Q(source__song=song), song__deleted_at=None)
        return found.select_related("job", "song", "source__song", "source__author")

    def usable_source(self) -> Annotation:
        """The source as it is now, with its song's audio. Raises InputError if it no longer counts."""
        source = Annotation.objects.filter(pk=self.source_id or 0).select_related("submitted", "song__audio").first()
        if source is None:
            raise InputError("the annotation has been deleted")
        _check_source(source)
        return source

    def store(self, song: Song, carried: Revision, reading: Reading, summary: dict[str, object]) -> None:
        """Keep the proposal for `song`, which is known now to be the source's work. Call inside a transaction."""
        source = self.usable_source()
        proposal = Annotation.store(song, reading, message=f"Carried from {source.song.name}"[:200])
        Transfer.objects.filter(proposal=proposal).update(proposal=None)
        self.proposal, self.summary, self.made_at = proposal, summary, carried.made_at
        self.save(update_fields=["proposal", "summary", "made_at"])
        pair = list(Song.with_deleted.select_for_update(no_key=True).filter(pk__in=[source.song_id, song.pk]))
        work = next((one.work for one in pair if one.work), str(source.song))
        for one in pair:
            if not one.work:
                one.describe(by=self.job.created_by if self.job else None, work=work)


def to_carry(source: Annotation) -> Revision:
    """The revision of `source` that is its song's ground truth, or else the submitted one."""
    truth = source.song.ground_truth
    revision = truth if truth and truth.annotation_id == source.pk else source.submitted
    assert revision is not None
    return revision


def _check_source(source: Annotation) -> None:
    if source.kind == Kind.ALGORITHM or source.submitted_id is None or source.excluded or source.song.deleted_at:
        raise InputError("only a submitted annotation by a person, or a consensus, can be carried, and none excluded")
    if Revision.objects.returned().filter(pk=to_carry(source).pk).exists():
        raise InputError("a review has returned this annotation, so it cannot be carried until it is submitted again")
    if not source.song.playable:
        raise InputError(f"“{source.song}” has no audio to align with")
