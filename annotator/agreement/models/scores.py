"""Stored scores. Each is keyed by the revisions and the protocol that it came from, so none can go stale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import zstandard
from django.db import models, transaction

from analysis.metrics import Protocol, Scores
from analysis.readings import HUMAN, Reading
from analysis.structure import Structure
from analysis.study.agreement import song_agreements
from analysis.study.scorer import Pair, Scorer
from analysis.study.song_scores import SongScores, of_kind
from annotator.annotations.models import STUDIED, Annotation, Revision
from annotator.projects.models import Project
from annotator.rows import as_json, insert
from annotator.songs.models import Song


class Score(models.Model):
    """What `Scorer.pairs` gives for two revisions."""

    reference = models.ForeignKey(Revision, models.CASCADE, related_name="+", db_index=False)
    estimate = models.ForeignKey(Revision, models.CASCADE, related_name="+")
    protocol = models.CharField(max_length=120)
    data = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["reference", "estimate", "protocol"], name="one_score")]


class SongScore(models.Model):
    """A song's share of a report, as compressed `SongScores`. The fingerprint covers all that it depends on."""

    song = models.ForeignKey(Song, models.CASCADE, related_name="+", db_index=False)
    fingerprint = models.CharField(max_length=32)
    settings = models.CharField(max_length=150)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["song", "fingerprint"], name="one_song_score")]


def packed(scores: SongScores) -> bytes:
    """The `data` of a `SongScore`."""
    return zstandard.compress(scores.to_bytes())


def unpacked(data: bytes | memoryview) -> SongScores:
    """Undo `packed`."""
    return SongScores.from_bytes(zstandard.decompress(data))


class StoringScorer(Scorer):
    """Scores pairs of readings from `as_reading`, taking what it can from the store. `save` adds the rest to it."""

    def __init__(self, revisions: Iterable[int], protocol: Protocol) -> None:
        super().__init__(protocol)
        self.key, self.new = protocol.key, list[tuple[int, int, str]]()
        self.revisions = set(revisions)
        stored = Score.objects.filter(reference__in=self.revisions, protocol=self.key)
        self.known = {
            (first, second): data for first, second, data in stored.values_list("reference", "estimate", "data")
        }

    def pairs(self, pairs: Sequence[Pair]) -> list[Scores]:
        keys = [(reference.provenance["revision"], estimate.provenance["revision"]) for reference, estimate in pairs]
        missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in self.known}
        for (first, second), data in zip(missing, super().pairs(list(missing.values())), strict=True):
            self.known[first, second] = data
            self.new.append((first, second, as_json(data)))
        return [self.known[key] for key in keys]

    def save(self, songs: Sequence[SongScore] = ()) -> None:
        """Store the new scores and those of `songs`, unless one of the revisions has been deleted meanwhile."""
        new, self.new = self.new, []
        if new or songs:
            with transaction.atomic():
                if Revision.objects.filter(pk__in=self.revisions).lock() == self.revisions:
                    insert(Score(protocol=self.key), ("reference", "estimate", "data"), new, unless_present=True)
                    SongScore.objects.bulk_create(songs, ignore_conflicts=True)


def as_reading(annotation: Annotation, revision: Revision, name: str | None = None) -> Reading:
    provenance = {**annotation.provenance, "revision": revision.pk, "independent": revision.independent}
    return Reading(revision.structure, name or annotation.name, annotation.kind, provenance)


def update_agreement(songs: Sequence[tuple[int, int]]) -> None:
    """Renew `Song.agreement` for one project's (song, readings version) pairs. One that changes meanwhile lags."""
    counted = Annotation.objects.counted().filter(song__in=[pk for pk, _ in songs], kind=HUMAN).with_independent()
    studied = Revision.objects.filter(pk__in=counted.values(studied=STUDIED)).order_by("annotation")
    rows = defaultdict(list)
    for pk, provenance, data in studied.values_list("annotation__song", "annotation__provenance", "data"):
        rows[pk].append((data, provenance))
    protocol = Protocol(scheme=Project.with_deleted.get(songs=songs[0][0]).scheme)
    figures = dict(zip(rows, song_agreements(list(map(_structures, rows.values())), protocol), strict=True))
    with transaction.atomic():
        for pk, version in sorted(songs):
            behind = Song.with_deleted.filter(pk=pk, scored_version__lt=version)
            behind.update(agreement=figures.get(pk), scored_version=version)


def _structures(rows: list[tuple[Any, dict]]) -> list[Structure]:
    """Those of a song's annotations that are compared."""
    if len(rows) < 2:
        return []
    readings = [Reading(Structure.from_dict(data), provenance=provenance) for data, provenance in rows]
    return [reading.structure for reading in of_kind(readings, HUMAN)]
