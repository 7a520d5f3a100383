"""An annotation's insert-only revisions, and the record of who was shown what."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NoReturn

from django.db import models
from django.db.models import Q
from django.db.models.functions import Cast, StrIndex
from django.db.models.lookups import GreaterThan
from django.utils import timezone

from analysis import readings
from analysis.structure import Structure
from annotator.accounts.models import User
from annotator.annotations import packing
from annotator.annotations.fields import FastDecoder, FastEncoder
from annotator.songs.models import Song
from annotator.songs.names import MAX_TEXT

#: Holds for the revisions that may have notes or attributes. An index lists them.
DETAILED = Q(
    *(
        GreaterThan(StrIndex(Cast("data", models.TextField()), models.Value(key)), 0)
        for key in ('"attributes"', '"note"')
    ),
    _connector=Q.OR,
)


class Kind(models.TextChoices):
    HUMAN = readings.HUMAN
    ALGORITHM = readings.ALGORITHM
    CONSENSUS = readings.CONSENSUS


class RevisionQuerySet(models.QuerySet["Revision"]):
    def returned(self) -> RevisionQuerySet:
        """Those that a review has sent back to their author."""
        return self.filter(review__verdict="returned")

    def lock(self) -> set[int]:
        """Their ids. Nobody else can lock or delete them until the transaction ends."""
        return set(self.select_for_update(no_key=True).order_by("pk").values_list("pk", flat=True))

    def update(self, **fields: Any) -> NoReturn:
        raise TypeError("revisions are insert-only")


class Revision(models.Model):
    """One Structure, which `packing` may store as a difference. Unique (annotation, number) is the optimistic lock."""

    annotation = models.ForeignKey("Annotation", models.CASCADE, related_name="revisions", db_index=False)
    number = models.PositiveIntegerField()
    data: Any = packing.DataField(null=True, encoder=FastEncoder, decoder=FastDecoder)
    packed = models.BinaryField(null=True)
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    message = models.CharField(max_length=MAX_TEXT, blank=True)
    audio = models.CharField(max_length=64, blank=True, help_text="The SHA-256 of the recording that it was made on.")
    independent = models.BooleanField(
        default=True, help_text="Made without having seen another annotation of the song."
    )
    made_at = models.DateTimeField(
        default=timezone.now, help_text="When the work was done. A revision that the system carries keeps it."
    )
    created_at = models.DateTimeField(default=timezone.now)

    objects = RevisionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["annotation", "number"], name="one_revision_number")]
        indexes = [models.Index(fields=["id"], condition=DETAILED, name="detailed_revisions")]

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("revisions are insert-only")
        super().save(*args, **kwargs)

    @cached_property
    def structure(self) -> Structure:
        return Structure.from_dict(self.data)

    @cached_property
    def text(self) -> bytes:
        """The JSON that `packed` stands for."""
        return packing.text_of(self)


class Exposure(models.Model):
    """The first time someone was shown a reading of this kind that is not their own."""

    user = models.ForeignKey(User, models.CASCADE, related_name="exposures", db_index=False)
    song = models.ForeignKey(Song, models.CASCADE, related_name="exposures")
    kind = models.CharField(max_length=10, choices=Kind)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "song", "kind"], name="one_exposure")]
