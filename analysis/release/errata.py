"""What changed between two releases, as a list that can be published."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import orjson

from analysis.formats.beats import BEATS, carried_beats
from analysis.metrics.boundaries import Times, mutual_nearest
from analysis.readings import Reading
from analysis.release.record import About, Release, ReleaseEntry
from analysis.seconds import clock
from analysis.structure import Level, MarkLevel, Structure

#: A boundary that comes back within this many seconds has moved; any further, one went and another came.
MOVED = 3.0


@dataclass(frozen=True, slots=True)
class Erratum:
    """`song` is empty for a change to the release as a whole, and `annotator` for one to the song."""

    song: str
    annotator: str
    change: str


def errata(old: Release, new: Release) -> list[Erratum]:
    found = [
        Erratum("", "", f"{what} changed")
        for what, name in (("The licence", "licence"), ("The guidelines", "guidelines"))
        if getattr(old.about, name) != getattr(new.about, name)
    ]
    if any(new.about.project.get(name) != rule for name, rule in old.about.project.items()):
        found.append(Erratum("", "", "The rules changed"))
    before, after = ({entry.song.name: entry for entry in release.entries} for release in (old, new))
    for name in sorted(before | after):
        if name not in before or name not in after:
            found.append(Erratum(name, "", "Song added" if name in after else "Song removed"))
        elif before[name] != after[name]:
            found += (Erratum(name, "", change) for change in _of_song(before[name], after[name]))
            found += (Erratum(name, *change) for change in _of_readings(before[name], after[name]))
    return found


def errata_of_lines(old: About, old_lines: Iterator[bytes], new: About, new_lines: Iterator[bytes]) -> list[Erratum]:
    """The same from the lines of each release's `songs.jsonl`, which are in the order of the songs' names.

    Only lines that differ are parsed, and only two are held at a time.
    """
    found = errata(Release(old, ()), Release(new, ()))
    was, now = next(old_lines, b""), next(new_lines, b"")
    while was or now:
        if was == now:
            was, now = next(old_lines, b""), next(new_lines, b"")
            continue
        sides = [[ReleaseEntry.from_dict(orjson.loads(line))] if line else [] for line in (was, now)]
        name = min(entry.song.name for side in sides for entry in side)
        before, after = (tuple(entry for entry in side if entry.song.name == name) for side in sides)
        found += errata(Release(new, before), Release(new, after))
        was = next(old_lines, b"") if before else was
        now = next(new_lines, b"") if after else now
    return found


def _of_song(old: ReleaseEntry, new: ReleaseEntry) -> Iterator[str]:
    before, after = _details(old), _details(new)
    for name in before | after:
        if name not in after:
            yield f"{name}: removed"  # It may have been withheld because it names someone.
        elif (was := before.get(name, "")) != (now := after[name]):
            yield f"{name}: {was or 'none'} → {now or 'none'}"


def _details(entry: ReleaseEntry) -> dict[str, str]:
    song = entry.song
    return {
        "Title": song.title,
        "Artist": song.artist,
        "Duration": clock(song.duration, decimals=3) if song.duration else "",
        "Audio": entry.audio[:12],
        "Split": entry.split,
        "Ground truth": entry.ground_truth.annotator if entry.ground_truth else "",
        **{f"Metadata “{name}”": value for name, value in sorted(song.metadata.items()) if name != BEATS},
        "Beats": _beats(song.metadata),
    }


def _of_readings(old: ReleaseEntry, new: ReleaseEntry) -> Iterator[tuple[str, str]]:
    if (was := old.ground_truth) and (now := new.ground_truth) and was.annotator != now.annotator:
        yield from (("ground truth", change) for change in _of_structure(was.structure, now.structure))
    before, after = (_by_author(entry.song.readings) for entry in (old, new))
    for author in sorted(before | after):
        if author not in before or author not in after:
            yield author[0], "Annotation added" if author in after else "Annotation removed"
        else:
            yield from ((author[0], change) for change in _of_structure(before[author], after[author]))


def _by_author(readings: tuple[Reading, ...]) -> dict[tuple[str, str], Structure]:
    return {(reading.annotator, reading.kind): reading.structure for reading in readings}


def _of_structure(old: Structure, new: Structure) -> Iterator[str]:
    for name in dict.fromkeys(old.names + new.names):
        before, after = old.get(name), new.get(name)
        if not (before and after):
            yield f"{name}: level {'added' if after else 'removed'}"
        elif before != after:
            changes = [text for _, text in sorted(_of_level(before, after))] or ["boundaries' details changed"]
            yield from (f"{name}: {change}" for change in changes)
    for name in dict.fromkeys(old.mark_names + new.mark_names):
        was, now = old.get_marks(name), new.get_marks(name)
        if not (was and now):
            yield f"{name}: level {'added' if now else 'removed'}"
        elif was != now:
            yield from (f"{name}: {change}" for change in _of_marks(was, now) or ["marks' details changed"])


def _of_marks(old: MarkLevel, new: MarkLevel) -> list[str]:
    before, after = ({(mark.time, mark.label or "mark") for mark in level.marks} for level in (old, new))
    return [
        f"{label} at {_at(time)} {'added' if (time, label) in after else 'removed'}"
        for time, label in sorted(before ^ after)
    ]


def _of_level(old: Level, new: Level) -> Iterator[tuple[float, str]]:
    before, after = old.times, new.times
    here, there = mutual_nearest(Times.of([before]), Times.of([after]), MOVED)
    pairs = dict(zip(here.tolist(), there.tolist(), strict=True))
    yield from ((time, f"boundary at {_at(time)} removed") for i, time in enumerate(before) if i not in pairs)
    for j in set(range(len(after))) - set(pairs.values()):
        starts = f", starting {_label(new, j)}" if j < len(new.segments) else ""
        yield after[j], f"boundary at {_at(after[j])} added{starts}"
    for i, j in pairs.items():
        if before[i] != after[j]:
            yield after[j], f"boundary moved from {_at(before[i])} to {_at(after[j])}"
        if i < len(old.segments) and j < len(new.segments) and old.segments[i] != new.segments[j]:
            was, now = _label(old, i), _label(new, j)
            change = f"{was} → {now}" if was != now else "note or attributes changed"
            yield after[j], f"segment at {_at(after[j])}: {change}"


def _label(level: Level, index: int) -> str:
    segment = level.segments[index]
    return "a gap" if segment.gap else " or ".join((segment.label or "unnamed", *segment.alternatives))


def _at(time: float) -> str:
    return clock(time, decimals=3)


def _beats(metadata: Mapping[str, str]) -> str:
    """The checksum tells apart two grids with as many beats and bars."""
    if (bars := carried_beats(metadata)) is None:
        return ""
    return f"{len(bars.beats)} in {len(bars.starts)} bars (CRC {zlib.crc32(metadata[BEATS].encode()):08x})"
