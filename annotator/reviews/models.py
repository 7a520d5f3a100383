"""Reviews and their comments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from django.db import models, transaction
from django.db.models import Exists, F, OuterRef, Q
from django.dispatch import receiver

from analysis.errors import InputError
from analysis.seconds import clock
from analysis.structure import MAX_NOTE, MAX_SECONDS
from annotator.accounts.models import User
from annotator.annotations.carrying import Outcome, carried
from annotator.annotations.models import Annotation, AnnotationQuerySet, Kind, Revision, resubmitted
from annotator.projects import webhooks
from annotator.projects.models import Activity, Membership, Project
from annotator.songs.models import Song


class Verdict(models.TextChoices):
    APPROVED = "approved"
    RETURNED = "returned"


#: Conditions on annotations, by the review of the revision that counts.
APPROVED = Q(submitted__review__verdict=Verdict.APPROVED)
RETURNED = Q(submitted__review__verdict=Verdict.RETURNED)
STATES = ("waiting", "returned", "approved")

#: Reviews after which the work no longer waits.
_SETTLED = Q(verdict=Verdict.APPROVED) | Q(answered=False)


def in_state(state: str) -> Q:
    """A condition on annotations. It makes no join through the revisions, whose rows are large."""
    if state == "waiting":
        return Q(~Exists(Review.objects.filter(_SETTLED, revision=OuterRef("submitted"))))
    return Q(submitted__in=Review.objects.filter(verdict=state).values("revision"))


def submissions() -> AnnotationQuerySet:
    """People's readings that count. It is for the caller to leave out the songs in the trash."""
    return Annotation.objects.filter(kind=Kind.HUMAN, submitted__isnull=False, excluded=False)


def own_work(project: Project, user: User) -> Q:
    """What the user wrote here, and readings that were imported under their pseudonym or the name of their account."""
    pseudonym = project.memberships.filter(user=user).values("pseudonym")
    return Q(author=user) | Q(Q(name__in=pseudonym) | Q(name__iexact=user.username), author=None)


def joined_by_link(annotation: Annotation) -> Membership | None:
    """Its author, if they came through a campaign's link. Such a person sees no review and cannot submit again."""
    visitors = Membership.objects.filter(project=annotation.song.project_id, assigned_only=True)
    return visitors.filter(user=annotation.author_id).first() if annotation.author_id else None


class Review(models.Model):
    """A verdict on one revision. It follows a repair or new audio; the author's next revision starts without one."""

    revision = models.OneToOneField(Revision, models.CASCADE, related_name="review")
    reviewer = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    verdict = models.CharField(max_length=10, choices=Verdict)
    answered = models.BooleanField(default=False, help_text="The annotator has replied since the verdict.")
    created_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["-id"]

    @staticmethod
    def queue(project: Project, reviewer: User, state: str = "waiting") -> AnnotationQuerySet:
        """Other people's submissions, the songs with the worst agreement first."""
        others = submissions().exclude(own_work(project, reviewer)).filter(in_state(state))
        here = others.filter(song__project=project, song__deleted_at=None)
        return here.order_by(F("song__agreement").asc(nulls_last=True), "song_id", "id")

    @classmethod
    @transaction.atomic
    def judge(
        cls, annotation: Annotation, *, number: int, verdict: str, by: User, text: str = "", time: float | None = None
    ) -> Review:
        """Approve or return revision `number`, which must still be the submitted one. `text` becomes a comment."""
        revision = _submitted(annotation, number)
        song = annotation.song
        if song.annotations.filter(own_work(song.project, by), pk=annotation.pk).exists():
            raise InputError("nobody reviews their own work; ask another curator")
        if verdict == Verdict.RETURNED and joined_by_link(annotation):
            raise InputError(
                "a campaign's participant sees no review and cannot submit again; "
                "to have their songs done anew, exclude them in the campaign"
            )
        if text.strip():
            Comment.post(annotation, text, by=by, time=time)
        elif verdict == Verdict.RETURNED and not annotation.comments.filter(revision=revision).exists():
            raise InputError("say what should change: add a comment before returning the work")
        was_approved = cls.objects.filter(revision=revision, verdict=Verdict.APPROVED).exists()
        review, _ = cls.objects.update_or_create(
            revision=revision, defaults={"reviewer": by, "verdict": verdict, "answered": False}
        )
        if verdict == Verdict.APPROVED and not was_approved:
            _announce_approval(song.project, Annotation.objects.filter(pk=annotation.pk))
        Activity.record(song.project, by, f"{verdict} revision {number} by {annotation.name}", song=song)
        if verdict == Verdict.RETURNED and Song.objects.filter(ground_truth=revision).update(ground_truth=None):
            Activity.record(song.project, by, "cleared the ground truth by returning it", song=song)
        return review

    @classmethod
    def approve_all(cls, project: Project, annotations: AnnotationQuerySet, *, by: User) -> int:
        """Approve those that nobody has judged yet, except the reviewer's own."""
        unjudged = annotations.filter(submitted__review=None).exclude(own_work(project, by))
        revisions = unjudged.values_list("submitted", flat=True)
        reviews = [Review(revision_id=pk, reviewer=by, verdict=Verdict.APPROVED) for pk in revisions]
        _announce_approval(project, unjudged)
        return len(Review.objects.bulk_create(reviews, ignore_conflicts=True))


def _announce_approval(project: Project, annotations: AnnotationQuerySet) -> None:
    rows = annotations.values("song", "kind", annotation=F("pk"), revision=F("submitted__number"))
    webhooks.announce(project, webhooks.APPROVED, rows)


def _submitted(annotation: Annotation, number: int) -> Revision:
    revision = Annotation.objects.select_for_update(no_key=True).get(pk=annotation.pk).submitted
    if annotation.kind != Kind.HUMAN or revision is None:
        raise InputError("only a person's submitted annotation can be reviewed")
    if revision.number != number:
        raise InputError(f"the submitted revision is now {revision.number}, not {number}; look at it before judging")
    return revision


class CommentQuerySet(models.QuerySet["Comment"]):
    def threads(self) -> CommentQuerySet:
        """The remarks with their answers: the general ones first, then by time."""
        remarks = self.filter(parent=None).order_by(F("time").asc(nulls_first=True), "id")
        return remarks.annotate(number=F("revision__number")).prefetch_related("answers")


class Comment(models.Model):
    """A remark on a submitted revision, pinned to a time or not, or an answer to one."""

    annotation = models.ForeignKey(Annotation, models.CASCADE, related_name="comments")
    revision = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    parent = models.ForeignKey("self", models.CASCADE, null=True, related_name="answers")
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    time = models.FloatField(null=True, help_text="Seconds into the song.")
    text = models.TextField(max_length=MAX_NOTE)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = CommentQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    @classmethod
    @transaction.atomic
    def post(
        cls, annotation: Annotation, text: str, *, by: User, time: float | None = None, parent: int | None = None
    ) -> Comment:
        """An answer by the annotator puts returned work back in the queue."""
        revision, song = annotation.submitted, annotation.song
        if revision is None:
            raise InputError("there is nothing to comment on until the annotation is submitted")
        end = max(song.duration or MAX_SECONDS, revision.structure.end)
        if time is not None and not 0 <= time <= end + 1:
            raise InputError(f"the comment's time is outside the song, which ends at {clock(end)}")
        if parent is not None:
            if (answered := annotation.comments.filter(pk=parent).first()) is None:
                raise InputError("the comment that this answers is not on this annotation")
            parent, time = answered.parent_id or answered.pk, None
        if by.pk == annotation.author_id:
            Review.objects.filter(revision=revision).update(answered=True)
        did = "answered a comment" if parent else "commented"
        Activity.record(song.project, by, f"{did} on the annotation by {annotation.name}", song=song)
        return annotation.comments.create(revision=revision, parent_id=parent, author=by, time=time, text=text.strip())


@receiver(resubmitted)
def _ask_again(revision: Revision, by: User, **_: Any) -> None:
    """Submitting returned work as it is asks the reviewer to look again, as an answer does."""
    if Review.objects.filter(revision=revision, verdict=Verdict.RETURNED, answered=False).update(answered=True):
        song = revision.annotation.song
        Activity.record(song.project, by, f"submitted revision {revision.number} again", song=song)


@receiver(carried)
def _follow(outcome: Outcome, retime: Callable[[float], float], **_: Any) -> None:
    """Verdicts and comments go to the successors. Pins are shown on the submitted revision, and move when it does."""
    successors = {old.pk: new.pk for old, new in outcome.pairs}
    verdicts = Review.objects.filter(revision__in=successors).values(
        "revision_id", "reviewer_id", "verdict", "answered"
    )
    Review.objects.bulk_create(Review(**one | {"revision_id": successors[one["revision_id"]]}) for one in verdicts)
    moved = {
        old.annotation_id
        for old, new in outcome.pairs
        if new.pk == old.annotation.submitted_id and new.data != old.data
    }
    comments = list(Comment.objects.filter(annotation__in={old.annotation_id for old, _ in outcome.pairs}))
    for comment in comments:
        comment.revision_id = successors.get(comment.revision_id, comment.revision_id)
        if comment.time is not None and comment.annotation_id in moved:
            comment.time = retime(comment.time)
    Comment.objects.bulk_update(comments, ["revision", "time"], batch_size=200)
