"""Voting on what segments have besides labels: attributes and elision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from statistics import median

from analysis.metrics import normalise
from analysis.scheme import Attribute, LevelScheme
from analysis.structure import MAX_ALTERNATIVES, MAX_LABEL, Level, Segment
from analysis.study.consensus import boundaries
from analysis.study.consensus.ballots import Ballot

Attributes = tuple[tuple[str, str], ...]


def with_details(
    segments: list[Segment],
    times: Sequence[float],
    votes: Sequence[Sequence[Ballot]],
    levels: Sequence[Level],
    meaning: LevelScheme,
    window: float,
) -> list[Segment]:
    """The `segments` between `times`, with the attributes and elisions that the `votes` of people's `levels` give."""
    if not [s for level in levels for s in level.segments if s.attributes or s.begins_before or s.ends_after]:
        return segments
    edges = [level.times for level in levels]
    chosen = zip(*[[ballot.choice for ballot in person] for person in votes], strict=True)
    found = []
    for (start, end), segment, said in zip(pairwise(times), segments, chosen, strict=True):
        if not segment.gap and any(attributes := tuple([one.attributes for one in said])):
            segment = _with_attributes(segment.label, segment.alternatives, attributes, meaning.attributes)
        if not segment.gap and [one for one in said if one.begins_before or one.ends_after]:
            starting = [one for one, own in zip(said, edges, strict=True) if boundaries.distance(own, start) <= window]
            ending = [one for one, own in zip(said, edges, strict=True) if boundaries.distance(own, end) <= window]
            segment = replace(
                segment,
                begins_before=_elision([one.begins_before for one in starting]),
                ends_after=_elision([one.ends_after for one in ending]),
            )
        found.append(segment)
    return found


def _elision(lengths: Sequence[float]) -> float:
    """The median of those who state one, if they are most of those who have the boundary."""
    stated = [length for length in lengths if length]
    return median(stated) if 2 * len(stated) > len(lengths) else 0.0


@lru_cache(maxsize=4096)
def _with_attributes(
    label: str, alternatives: tuple[str, ...], said: tuple[Attributes, ...], listed: tuple[Attribute, ...]
) -> Segment:
    """An attribute that the scheme has not `listed` holds one value."""
    fields = {name: Attribute(name) for attributes in said for name, _ in attributes}
    fields |= {attribute.name: attribute for attribute in listed}
    voted = ((name, _value(said, fields[name])) for name in sorted(fields))
    return Segment(label, alternatives, attributes=tuple(pair for pair in voted if pair[1])[:MAX_ALTERNATIVES])


def _value(said: Sequence[Attributes], attribute: Attribute) -> str:
    """The most voted value or, of several, each that half of the voters gave. An empty field casts no vote."""
    if len(texts := {dict(one).get(attribute.name, "") for one in said} - {""}) == 1:
        return texts.pop()
    given = [values for one in said if (values := attribute.values(one))]
    spelling = {normalise(value): value for values in reversed(given) for value in values}
    votes = Counter(key for values in given for key in dict.fromkeys(map(normalise, values)))
    kept = [key for key in votes if 2 * votes[key] >= len(given)] if attribute.several else []
    text = ",".join(spelling[key] for key in kept or sorted(votes, key=lambda key: (-votes[key], key))[:1])
    return text if len(text) <= MAX_LABEL else text[: MAX_LABEL + 1].rpartition(",")[0]
