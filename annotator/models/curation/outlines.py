"""An index of what the readings say, for searching by label and for the corpus page."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from django.db import models

from analysis.metrics import normalise
from analysis.structure import MAX_NAME
from analysis.study.corpus import form, summarise
from annotator.models.annotations import Annotation, AnnotationQuerySet, Kind, Revision
from annotator.models.projects import Project
from annotator.models.songs import Song

BATCH = 500


class Outline(models.Model):
    """One level of one revision. Revisions never change, so it cannot go stale."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="outlines", db_index=False)
    level = models.CharField(max_length=MAX_NAME)
    labels = models.TextField(help_text="Each segment's label, normalised, between line breaks.")
    form = models.TextField()
    lengths = models.BinaryField(help_text="Each segment's seconds, as little-endian 32-bit floats.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "level"], name="one_outline")]

    @classmethod
    def of(cls, annotations: AnnotationQuerySet) -> models.QuerySet[Outline]:
        """The outlines of the annotations that count. A job makes them early, and the rest are made now."""
        counted = annotations.counted().exclude(kind=Kind.ALGORITHM).order_by()
        missing = list(counted.filter(submitted__outlines=None).values_list("submitted", flat=True))
        for start in range(0, len(missing), BATCH):
            revisions = Revision.objects.filter(pk__in=missing[start : start + BATCH])
            made = [outline for revision in revisions for outline in cls._outlines(revision)]
            Outline.objects.bulk_create(made, ignore_conflicts=True)
        return cls.objects.filter(revision__in=counted.values("submitted"))

    @classmethod
    def _outlines(cls, revision: Revision) -> Iterator[Outline]:
        for level in revision.structure.levels:
            spans = list(level.spans())
            labels = [normalise(segment.label) for _, _, segment in spans]
            lengths = np.array([end - start for start, end, _ in spans], "<f4").tobytes()
            text = "\n".join(["", *labels, ""])
            yield cls(revision=revision, level=level.name, labels=text, form=form(labels), lengths=lengths)

    @classmethod
    def corpus(cls, project: Project, songs: models.QuerySet[Song]) -> list[dict[str, Any]]:
        """Label counts, segment lengths and common forms in people's readings of `songs`, for each level."""
        people = Annotation.objects.filter(song__in=songs.order_by().values("pk"), kind=Kind.HUMAN)
        by_level: dict[str, list[list[Any]]] = {name: [] for name in project.levels}
        for level, *row in cls.of(people).values_list("level", "labels", "form", "lengths"):
            by_level.setdefault(level, []).append(row)
        return [{"level": level, **_summary(*zip(*rows, strict=True))} for level, rows in by_level.items() if rows]


def _summary(labels: Sequence[str], forms: Sequence[str], lengths: Sequence[bytes]) -> dict[str, Any]:
    return summarise("".join(labels).split("\n"), np.frombuffer(b"".join(lengths), "<f4"), forms)
