"""Putting what a file holds in the terms of a scheme, where the file could not name its levels or say what they are."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache

from analysis.formats.levels import MARKERS, UNENDED, depth_name, known_level, open_ends
from analysis.readings import ALGORITHM, Reading, SongReadings
from analysis.scheme import MARKS, ON, LevelScheme, Scheme
from analysis.structure import FUNCTIONS, GAP, MAX_LEVELS, SECTIONS, Level, Mark, MarkLevel, Segment, Structure

_DEPTHS = tuple(map(depth_name, range(MAX_LEVELS)))


def fitted(song: SongReadings, scheme: Scheme, notes: list[str]) -> SongReadings:
    """`song` under `scheme`, with each change added to `notes`. A method's output stays as the method gave it."""
    if not scheme or song.scheme == scheme:
        return song
    said = []
    if song.scheme:
        said.append("it was made under another scheme, which was not used; the Scheme page can load it from the file")
    readings = tuple(one if one.kind == ALGORITHM else _reading(one, scheme, said) for one in song.readings)
    notes += dict.fromkeys(said)
    return replace(song, readings=readings, scheme=scheme)


def _reading(reading: Reading, scheme: Scheme, notes: list[str]) -> Reading:
    structure, unended = reading.structure, open_ends(reading)
    if UNENDED not in reading.provenance and not structure.marks and _fits(tuple(structure.names), scheme):
        return reading
    labels = {level.name: list(filter(None, level.labels)) for level in structure.levels}
    labels |= {level.name: list(filter(None, level.labels)) for level in structure.marks}
    labels |= {name: [*labels.get(name, ()), label] for name, (_, label) in unended.items()}
    names = _names(labels, structure.mark_names, scheme)
    notes += [f"'{old}' was read as the scheme's '{new}'" for old, new in names.items() if old != new]
    instants = [old for old, new in names.items() if scheme[new].kind == MARKS and old not in structure.mark_names]
    marks = [replace(level, name=names[level.name]) for level in structure.marks]
    marks += [_as_marks(names[old], structure.get(old), unended.get(old)) for old in instants]
    notes += [f"'{names[old]}' has marks, so only the starts of its rows were kept" for old in instants]
    levels = [_level(level, scheme[names[level.name]]) for level in structure.levels if level.name not in instants]
    listed = iter(sorted((one for one in levels if one.name in scheme), key=lambda one: scheme.names.index(one.name)))
    levels = [next(listed) if level.name in scheme else level for level in levels]
    waiting = {names[old]: list(mark) for old, mark in unended.items() if old not in instants}
    provenance = {key: value for key, value in reading.provenance.items() if key != UNENDED}
    provenance |= {UNENDED: waiting} if waiting else {}
    return replace(reading, structure=Structure(tuple(levels), tuple(marks)), provenance=provenance)


@lru_cache(maxsize=256)
def _fits(names: tuple[str, ...], scheme: Scheme) -> bool:
    """Whether levels of segments with these names need no change: they are the scheme's, and in its order."""
    plain = (level.name for level in scheme if level.kind != MARKS and not level.attributes)
    return names == tuple(name for name in plain if name in names)


def _names(labels: dict[str, list[str]], marks: list[str], scheme: Scheme) -> dict[str, str]:
    """The scheme's name for each of the levels that have these `labels`. One that it has no place for keeps its own."""
    names = {name: name for name in labels}

    def rename(old: str, choices: list[str]) -> None:
        fitting = [new for new in choices if old not in marks or scheme[new].kind == MARKS]
        if len(free := [new for new in fitting if new not in names.values()]) == 1:
            names[old] = free[0]

    for old in (name for name in labels if name not in scheme):
        rename(old, [new for new in scheme.names if old.casefold() in (new.casefold(), known_level(new))])
    form = [name for name in scheme.segment_names if scheme.in_hierarchy(name)] or scheme.segment_names[:1]
    given = [name for name in _DEPTHS if name in labels]
    if given[:1] == [SECTIONS] and names[SECTIONS] not in scheme and form[0] not in names.values():
        for old, new in zip(given, form, strict=False):
            # A level that the scheme lists deeper moves up only if those below it, or its own labels, say so.
            if names[old] not in scheme or len(given) >= len(form) or _is_worded_as(labels[old], scheme[new]):
                rename(old, [new])
    if FUNCTIONS in labels and names[FUNCTIONS] not in scheme:
        rename(FUNCTIONS, [level.name for level in scheme if level.place == ON and level.parent == form[0]])
    if MARKERS in labels and names[MARKERS] not in scheme:
        choices = [level for level in scheme if level.kind == MARKS]
        worded = [level for level in choices if _is_worded_as(labels[MARKERS], level)]
        rename(MARKERS, [level.name for level in worded or choices])
    return names


def _is_worded_as(labels: list[str], level: LevelScheme) -> bool:
    """Whether most of the labels are from the level's vocabulary."""
    return bool(level.vocabulary) and 2 * sum(map(level.allows, labels)) > len(labels)


def _level(level: Level, meaning: LevelScheme) -> Level:
    """Under the scheme's name, and with its attributes' names in the scheme's letter case."""
    spelled = {attribute.name.casefold(): attribute.name for attribute in meaning.attributes}

    def respelled(segment: Segment) -> Segment:
        attributes = {spelled.get(name.casefold(), name): text for name, text in segment.attributes}
        distinct = len(attributes) == len(segment.attributes) > 0
        return replace(segment, attributes=tuple(sorted(attributes.items()))) if distinct else segment

    if level.name == meaning.name and not spelled:
        return level
    return Level(meaning.name, level.boundaries, tuple(map(respelled, level.segments)))


def _as_marks(name: str, level: Level | None, last: tuple[float, str] | None) -> MarkLevel:
    """A mark at the start of each segment, and at that of the `last`, which had no end."""
    pairs = zip(level.boundaries, level.segments, strict=False) if level else ()
    marks = [
        Mark(point, Segment(s.label, s.alternatives, s.note, False, s.attributes)) for point, s in pairs if s != GAP
    ]
    return MarkLevel(name, tuple(sorted([*marks, *([Mark.at(*last)] if last else [])], key=lambda mark: mark.time)))
