"""An index of what the readings say, for searching by label and for the corpus page."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import orjson
from django.core.cache import cache
from django.db import models
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan

from analysis.metrics import normalise
from analysis.scheme import LevelScheme
from analysis.structure import MAX_NAME
from analysis.study.corpus import summarise
from annotator.annotations.models import Annotation, AnnotationQuerySet, Kind, Revision
from annotator.projects.models import Project
from annotator.songs.models import Song

#: Songs indexed at a time.
BATCH = 100
#: For so many seconds, the figures of songs whose readings have not changed are reused.
FIGURES_KEPT = 24 * 3600
#: The figures of more songs than the first number come from a sample of the second.
MOST_COUNTED, SAMPLE = 2000, 500
#: Knuth's multiplier, which spreads consecutive ids evenly.
_SCATTER = 2654435761


class Outline(models.Model):
    """One level of one revision. Revisions never change, and no scheme enters it, so it cannot go stale."""

    revision = models.ForeignKey(Revision, models.CASCADE, related_name="outlines", db_index=False)
    level = models.CharField(max_length=MAX_NAME)
    labels = models.TextField(help_text="Each segment's label, normalised, between line breaks.")
    attributes = models.TextField(default="", help_text="Each attribute of each segment, as name:text, a line each.")
    lengths = models.BinaryField(help_text="Each segment's seconds, as little-endian 32-bit floats.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["revision", "level"], name="one_outline")]

    @classmethod
    def of(cls, annotations: AnnotationQuerySet) -> models.QuerySet[Outline]:
        """The outlines of the annotations that count. A job makes them early, and the rest are made now."""
        SongLabels.renew(Song.objects.filter(pk__in=annotations.values("song")))
        return cls.objects.filter(revision__in=_indexed(annotations).values("submitted"))

    @classmethod
    def fill_in(cls, annotations: AnnotationQuerySet) -> None:
        missing = Revision.objects.filter(pk__in=annotations.values("submitted"), outlines=None)
        made = [outline for revision in missing for outline in cls._outlines(revision)]
        Outline.objects.bulk_create(made, ignore_conflicts=True)

    @classmethod
    def _outlines(cls, revision: Revision) -> Iterator[Outline]:
        for level in revision.structure.levels:
            spans = list(level.spans())
            labels = [normalise(segment.label) for _, _, segment in spans]
            lengths = np.array([end - start for start, end, _ in spans], "<f4").tobytes()
            text = "\n".join(["", *labels, ""])
            pairs = (pair for _, _, segment in spans for pair in segment.attributes)
            attributes = "\n".join(f"{_field(name)}:{normalise(value)}" for name, value in pairs)
            yield cls(revision=revision, level=level.name, labels=text, attributes=attributes, lengths=lengths)
        for marks in revision.structure.marks:
            text = "\n".join(["", *map(normalise, marks.labels), ""])
            yield cls(revision=revision, level=marks.name, labels=text, lengths=b"")

    @classmethod
    def corpus(cls, project: Project, songs: models.QuerySet[Song], *, exact: bool = False) -> list[dict[str, Any]]:
        """Label counts, segment lengths and common forms in people's readings of `songs`, for each level.

        Unless they must be `exact`, the figures of very many songs are those of a sample, whose size is `sampled`.
        """
        shuffled = songs.order_by(models.F("pk") * _SCATTER % 2**32).values_list("pk", "readings_version")
        versions = list(shuffled if exact else shuffled[: MOST_COUNTED + 1])
        if sampled := SAMPLE if len(versions) > MOST_COUNTED and not exact else None:
            versions = versions[:sampled]
        if len(versions) <= MOST_COUNTED:
            songs = Song.objects.filter(pk__in=[pk for pk, _ in versions])
        state = [project.created_at, project.scheme.key, versions]
        key = f"corpus:{blake2b(orjson.dumps(state), digest_size=16).hexdigest()}"
        levels = cache.get_or_set(key, lambda: cls._figures(project, songs), FIGURES_KEPT) or []
        return [level | {"sampled": sampled} for level in levels]

    @classmethod
    def _figures(cls, project: Project, songs: models.QuerySet[Song]) -> list[dict[str, Any]]:
        people = Annotation.objects.filter(song__in=songs.order_by().values("pk"), kind=Kind.HUMAN)
        by_level: dict[str, list[list[Any]]] = {name: [] for name in project.levels}
        for level, *row in cls.of(people).values_list("level", "labels", "attributes", "lengths"):
            by_level.setdefault(level, []).append(row)
        return [_summary(project.scheme[level], *zip(*rows, strict=True)) for level, rows in by_level.items() if rows]


class SongLabels(models.Model):
    """The labels that a song's readings use. While `version` is the song's, those readings have their outlines too."""

    song = models.OneToOneField(Song, models.CASCADE, primary_key=True, related_name="used")
    version = models.PositiveIntegerField(help_text="The song's `readings_version` that this stands for.")
    labels = models.TextField(help_text="Each label once, normalised, between line breaks.")

    @classmethod
    def songs_using(cls, label: str, songs: models.QuerySet[Song]) -> models.QuerySet[Song]:
        """The `songs` that use `label`: a label or a class, or `level:label`, or `attribute:value`."""
        cls.renew(songs)
        name, colon, value = label.partition(":")
        return _with_any({normalise(label), *([f"{_field(name)}:{normalise(value)}"] if colon else [])}, songs)

    @staticmethod
    def last_using(labels: Sequence[str], songs: models.QuerySet[Song]) -> models.QuerySet[Song]:
        """The `songs` that used one of `labels` when they were last indexed."""
        return _with_any(set(map(normalise, labels)), songs)

    @classmethod
    def renew(cls, songs: models.QuerySet[Song]) -> None:
        """Versions are read before readings, so a song that changes meanwhile is done again the next time."""
        stale = songs.filter(models.Q(used=None) | ~models.Q(used__version=models.F("readings_version")))
        versions = list(stale.order_by("pk").values_list("pk", "readings_version"))
        for start in range(0, len(versions), BATCH):
            cls._index(dict(versions[start : start + BATCH]))

    @classmethod
    def _index(cls, versions: dict[int, int]) -> None:
        annotations = _indexed(Annotation.objects.filter(song__in=versions))
        Outline.fill_in(annotations)
        used: dict[int, set[str]] = defaultdict(set)
        schemes = {one.pk: one.scheme for one in Project.with_deleted.filter(songs__in=versions).distinct()}
        columns = (f"submitted__outlines__{name}" for name in ("level", "labels", "attributes"))
        for song, project, level, labels, attributes in annotations.values_list("song", "song__project", *columns):
            if level:
                used[song].update(_terms(schemes[project][level], labels, attributes))
        rows = [cls(song_id=pk, version=n, labels="\n".join(["", *used[pk], ""])) for pk, n in versions.items()]
        SongLabels.objects.bulk_create(
            rows, update_conflicts=True, update_fields=["version", "labels"], unique_fields=["song"]
        )


def _with_any(terms: set[str], songs: models.QuerySet[Song]) -> models.QuerySet[Song]:
    places = [GreaterThan(StrIndex("used__labels", models.Value(f"\n{term}\n")), 0) for term in terms]
    return songs.filter(models.Q(*places, _connector=models.Q.OR)) if places else songs.none()


def _indexed(annotations: AnnotationQuerySet) -> AnnotationQuerySet:
    return annotations.counted().exclude(kind=Kind.ALGORITHM).order_by()


def _field(name: str) -> str:
    """A level's or an attribute's name as it is searched for."""
    return " ".join(name.replace(":", " ").casefold().split())


def _values(meaning: LevelScheme, attributes: str) -> Iterator[tuple[str, str]]:
    """(attribute, value) for each value in an outline's `attributes`."""
    several = {_field(attribute.name) for attribute in meaning.attributes if attribute.several}
    for name, _, text in (line.partition(":") for line in attributes.split("\n") if line):
        for value in text.split(",") if name in several else [text]:
            yield name, normalise(value)


def _terms(meaning: LevelScheme, labels: str, attributes: str) -> Iterator[str]:
    """What finds a song with this outline."""
    for label in set(labels.split("\n")[1:-1]):
        for term in {label, normalise(meaning.class_of(label))}:
            yield from (term, f"{_field(meaning.name)}:{term}")
    yield from (f"{name}:{value}" for name, value in _values(meaning, attributes))


def _summary(
    meaning: LevelScheme, labels: Sequence[str], attributes: Sequence[str], lengths: Sequence[bytes]
) -> dict[str, Any]:
    readings = [text.split("\n")[1:-1] for text in labels]
    values = (pair for text in attributes for pair in _values(meaning, text))
    return summarise(meaning, readings, np.frombuffer(b"".join(lengths), "<f4"), values)
