"""Voting on what segments have besides labels: attributes and elision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from statistics import median

from analysis.metrics import normalise
from analysis.scheme import Attribute, LevelScheme
from analysis.structure import MAX_ALTERNATIVES, MAX_LABEL, Level, Segment
from analysis.study.consensus import boundaries
from analysis.study.consensus.ballots import ballots


def with_details(merged: Level, levels: Sequence[Level], meaning: LevelScheme, window: float) -> Level:
    """`merged` with the attributes and elisions that the people's `levels` vote for."""
    if not [s for level in levels for s in level.segments if s.attributes or s.begins_before or s.ends_after]:
        return merged
    times = merged.times
    edges = [level.times for level in levels]
    chosen = [[ballot.choice for ballot in ballots(level, times)] for level in levels]
    segments = []
    for (start, end), segment, *said in zip(pairwise(times), merged.segments, *chosen, strict=True):
        if not segment.gap and any(one.attributes for one in said):
            segment = replace(segment, attributes=_attributes(said, meaning))
        if not segment.gap and any(one.begins_before or one.ends_after for one in said):
            starting = [one for one, own in zip(said, edges, strict=True) if boundaries.distance(own, start) <= window]
            ending = [one for one, own in zip(said, edges, strict=True) if boundaries.distance(own, end) <= window]
            segment = replace(
                segment,
                begins_before=_elision([one.begins_before for one in starting]),
                ends_after=_elision([one.ends_after for one in ending]),
            )
        segments.append(segment)
    return replace(merged, segments=tuple(segments))


def _elision(lengths: Sequence[float]) -> float:
    """The median of those who state one, if they are most of those who have the boundary."""
    stated = [length for length in lengths if length]
    return median(stated) if 2 * len(stated) > len(lengths) else 0.0


def _attributes(said: Sequence[Segment], meaning: LevelScheme) -> tuple[tuple[str, str], ...]:
    """An attribute that the scheme does not list holds one value."""
    fields = {name: Attribute(name) for segment in said for name, _ in segment.attributes}
    fields |= {attribute.name: attribute for attribute in meaning.attributes}
    voted = ((name, _value(said, fields[name])) for name in sorted(fields))
    return tuple(pair for pair in voted if pair[1])[:MAX_ALTERNATIVES]


def _value(said: Sequence[Segment], attribute: Attribute) -> str:
    """The most voted value or, of several, each that half of the voters gave. An empty field casts no vote."""
    if len(texts := {dict(one.attributes).get(attribute.name, "") for one in said} - {""}) == 1:
        return texts.pop()
    given = [values for one in said if (values := attribute.values(one.attributes))]
    spelling = {normalise(value): value for values in reversed(given) for value in values}
    votes = Counter(key for values in given for key in dict.fromkeys(map(normalise, values)))
    kept = [key for key in votes if 2 * votes[key] >= len(given)] if attribute.several else []
    text = ",".join(spelling[key] for key in kept or sorted(votes, key=lambda key: (-votes[key], key))[:1])
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL + 1].rpartition(",")[0]
