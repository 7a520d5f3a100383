"""Faults that corpora commonly have. `repairs` holds the remedies."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from analysis.readings import HUMAN, SongReadings
from analysis.scheme import FREE, MARKS, NO_SCHEME, LevelScheme, Scheme
from analysis.seconds import clock
from analysis.structure import SAME_TIME, Level, MarkLevel, Structure

SHORT = 0.5
#: Published durations are often cut to whole seconds, and decoders differ in their padding.
OVERRUN = 1.5
ENDS_APART = 10.0
_TOUCHING = SAME_TIME + 1e-9

Vocabulary = Mapping[str, Collection[str]]


@dataclass(frozen=True, slots=True)
class Check:
    title: str
    explanation: str


CHECKS = {
    "not_nested": Check("Levels not nested", "A coarse boundary falls inside a segment of the next finer level."),
    "gap": Check("Gaps", "Time between two segments is not annotated."),
    "short": Check("Very short segments", f"A segment lasts under {SHORT:g} s, which is often a double click."),
    "vocabulary": Check("Labels outside the vocabulary", "The level has a vocabulary, and this label is not in it."),
    "attribute": Check("Values outside the vocabulary", "The attribute has a vocabulary, and this value is not in it."),
    "kind": Check("Levels of the wrong kind", "A level has segments where the scheme has marks, or the reverse."),
    "spelling": Check("Labels in several spellings", "Labels differ only in letter case, spaces or punctuation."),
    "overrun": Check("Longer than the audio", f"The annotation ends over {OVERRUN:g} s after the song does."),
    "ends_differ": Check("Ends far apart", f"Annotators end over {ENDS_APART:g} s apart, as if on other recordings."),
    "duplicate": Check("Filed under two songs", "Different songs have the very same annotation."),
}


@dataclass(frozen=True, slots=True)
class Finding:
    """One fault, at its first occurrence. A finding about the whole corpus has no song."""

    check: str
    message: str
    song: str = ""
    annotator: str = ""
    level: str = ""
    time: float | None = None
    #: The labels at fault; for spellings, the commonest comes first.
    labels: tuple[str, ...] = ()

    def __str__(self) -> str:
        where = f"{self.song} ({self.annotator})" if self.annotator else self.song or "all songs"
        return f"{where}: {self.check}: {self.message}"


def lint(
    songs: Iterable[SongReadings], vocabulary: Vocabulary | None = None, scheme: Scheme = NO_SCHEME
) -> list[Finding]:
    """Every finding, at most one for each check and reading.

    `scheme` says which levels nest and what they allow. `vocabulary` gives the allowed labels by level in its place.
    """
    overriding = {name: LevelScheme(name, vocabulary=tuple(labels)) for name, labels in (vocabulary or {}).items()}
    findings: list[Finding] = []
    labels: defaultdict[str, Counter[str]] = defaultdict(Counter)
    filed: dict[int, str] = {}
    for song in songs:
        for reading in song.readings:
            for check, message, level, time, at_fault in _faults(reading.structure, song.duration, scheme, overriding):
                findings.append(Finding(check, message, song.name, reading.annotator, level, time, at_fault))
            for part in reading.structure.levels:
                labels[part.name].update(segment.label for segment in part.segments)
            for marks in reading.structure.marks:
                labels[marks.name].update(marks.labels)
            if (mark := _fingerprint(reading.structure)) and (first := filed.setdefault(mark, song.name)) != song.name:
                findings.append(Finding("duplicate", f"the same as in song {first}", song.name, reading.annotator))
        findings += _ends_differ(song)
    return findings + [finding for level, counts in labels.items() for finding in _spellings(level, counts)]


def unnested(structure: Structure, scheme: Scheme = NO_SCHEME) -> list[tuple[str, str, float]]:
    """(coarse level, fine level, time) for each coarse boundary that falls inside a segment of the next level.

    Where the finer level has a gap, or has ended, the coarse segments are simply not subdivided.
    """
    pairs = scheme.nestings(structure)
    return [(coarse.name, fine.name, time) for coarse, fine in pairs for time in crossings(coarse, fine)]


def crossings(coarse: Level, fine: Level) -> list[float]:
    """The boundaries of `coarse` that lie inside a segment of `fine`."""
    edges = fine.times
    return [
        time
        for time in coarse.times
        if 0 < (after := bisect_right(edges, time)) < len(edges)
        and min(time - edges[after - 1], edges[after] - time) > _TOUCHING
        and not fine.segments[after - 1].gap
    ]


def outside(level: Level | MarkLevel, meaning: LevelScheme) -> list[tuple[float, str]]:
    """(time, label) of each segment or mark whose label `meaning` does not allow."""
    labelled = zip(level.times, level.labels, strict=False) if meaning.vocabulary else ()
    return [(time, label) for time, label in labelled if label and not meaning.allows(label)]


def stray_values(level: Level, meaning: LevelScheme) -> list[tuple[float, str, str]]:
    """(start, attribute, value) for each value that is outside its attribute's vocabulary."""
    return [
        (start, attribute.name, value)
        for attribute in meaning.attributes
        for start, _, segment in level.spans()
        for value in attribute.values(segment.attributes)
        if not attribute.allows(value)
    ]


def miscast(structure: Structure, scheme: Scheme) -> list[tuple[str, str]]:
    """(level, message) for each level that has segments where the scheme has marks, or the reverse."""
    return [
        *((name, f"{name} takes marks, not segments") for name in structure.names if scheme[name].kind == MARKS),
        *((name, f"{name} takes segments, not marks") for name in structure.mark_names if name in scheme.segment_names),
    ]


def among(time: float, times: list[float]) -> bool:
    """Whether one of the rising `times` is the same boundary as `time`."""
    index = bisect_left(times, time - _TOUCHING)
    return index < len(times) and times[index] <= time + _TOUCHING


@lru_cache(maxsize=4096)
def spelling_key(label: str) -> str:
    """What the spellings of one label share. Letters (A, a', ab) keep their case, and primes always count."""
    key = re.sub(r"(?<!\d)[\s_.-]+|[\s_.-]+(?!\d)", "", re.sub("[′’´`]", "'", label).replace("″", "''"))
    return key.casefold() if sum(map(str.isalpha, key)) > 2 else key


_Fault = tuple[str, str, str, float | None, tuple[str, ...]]


def _faults(
    structure: Structure, duration: float | None, scheme: Scheme, overriding: Mapping[str, LevelScheme]
) -> Iterator[_Fault]:
    if crossed := unnested(structure, scheme):
        coarse, fine, time = crossed[0]
        yield (
            "not_nested",
            f"{coarse} has a boundary at {_at(time)} and {fine} has none{_more(crossed)}",
            fine,
            time,
            (),
        )
    if gaps := list(_gaps(structure, scheme)):
        name, start, end = gaps[0]
        yield "gap", f"{name} has nothing from {_at(start)} to {_at(end)}{_more(gaps)}", name, start, ()
    if brief := [(level.name, *span) for level in structure.levels for span in _short(level)]:
        name, start, end = brief[0]
        yield "short", f"{name} has a segment of {end - start:.3f} s at {_at(start)}{_more(brief)}", name, start, ()
    every: tuple[Level | MarkLevel, ...] = (*structure.levels, *structure.marks)
    for labelled in every:
        yield from _outside(labelled, overriding.get(labelled.name) or scheme[labelled.name])
    for level in structure.levels:
        if values := stray_values(level, scheme[level.name]):
            texts = tuple(dict.fromkeys(f"{name}: {value}" for _, name, value in values))
            yield "attribute", f"{level.name} has {_listed(texts)}", level.name, values[0][0], ()
    if wrong := miscast(structure, scheme):
        yield "kind", wrong[0][1] + _more(wrong), wrong[0][0], None, ()
    if duration and structure.end > duration + OVERRUN:
        yield "overrun", f"it ends at {_at(structure.end)} and the song at {_at(duration)}", "", duration, ()


def _gaps(structure: Structure, scheme: Scheme) -> Iterator[tuple[str, float, float]]:
    """Gaps between segments, except those that only leave whole parents undivided, and those of a free level."""
    parents = {fine.name: coarse for coarse, fine in scheme.nestings(structure)}
    for level in structure.levels:
        free = level.name in scheme and scheme[level.name].place == FREE and level.name != scheme.main
        if not free and any(segment.gap for segment in level.segments):
            edges = parents[level.name].times if level.name in parents else []
            for (_, start, _), (end, _, _) in pairwise(level.spans()):
                if end - start > _TOUCHING and not (among(start, edges) and among(end, edges)):
                    yield level.name, start, end


def _short(level: Level) -> Iterator[tuple[float, float]]:
    """A moment of silence before or after the music is no fault."""
    for (start, end), segment in zip(pairwise(level.times), level.segments, strict=True):
        if end - start < SHORT and not segment.gap and not segment.label.casefold().startswith("silen"):
            yield start, end


def _outside(level: Level | MarkLevel, meaning: LevelScheme) -> Iterator[_Fault]:
    if spans := outside(level, meaning):
        labels = tuple(dict.fromkeys(label for _, label in spans))
        yield "vocabulary", f"{level.name} has {_listed(labels)}", level.name, spans[0][0], labels


def _ends_differ(song: SongReadings) -> Iterator[Finding]:
    ends = sorted((r.structure.end, r.annotator) for r in song.readings if r.kind == HUMAN and r.structure.levels)
    if ends and ends[-1][0] - ends[0][0] > ENDS_APART:
        (early, first), (late, last) = ends[0], ends[-1]
        message = f"annotator {first} ends at {_at(early)} and {last} at {_at(late)}, {late - early:.1f} s apart"
        yield Finding("ends_differ", message, song.name, time=early)


def _spellings(level: str, counts: Counter[str]) -> Iterator[Finding]:
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        groups[spelling_key(label)].append(label)
    for key, labels in groups.items():
        if key and len(labels) > 1:
            message = f"{level} has " + ", ".join(f"{label!r} ({counts[label]:,})" for label in labels[:8])
            yield Finding("spelling", message, level=level, labels=tuple(labels))


def _fingerprint(structure: Structure) -> int | None:
    """None for annotations so simple that two songs could share them by chance."""
    if sum(len(level.segments) for level in structure.levels) < 3:
        return None
    return hash(tuple((*level.times, *level.labels) for level in structure.levels))


def _at(time: float) -> str:
    return clock(time, decimals=2)


def _more(found: Collection[object]) -> str:
    return f" (and {len(found) - 1} more)" if len(found) > 1 else ""


def _listed(labels: tuple[str, ...]) -> str:
    return ", ".join(map(repr, labels[:6])) + (f" and {len(labels) - 6} more" if len(labels) > 6 else "")
