"""What one person said about each stretch of a consensus, once its boundaries are settled."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from analysis.metrics.labels import normalised
from analysis.structure import GAP, Level, Segment

#: A letter that covers this share of a stretch is the person's name for all of it.
WHOLE = 0.65

_NORMAL = normalised(False)


class Ballot:
    """One person's say on one stretch. `parts` has each distinct segment of theirs with the share of it that it covers.

    `shares` is the same by normalised label. `choice` is the segment that covers most, where several with one label
    count together, and `name` is its normalised label. `whole` is false for someone who split the stretch between
    letters, and so has not named it.
    """

    __slots__ = ("choice", "name", "parts", "shares", "whole")

    def __init__(self, parts: Sequence[tuple[Segment, float]]) -> None:
        shares: dict[str, float] = {}
        for segment, share in parts:
            if segment.label:
                name = _NORMAL[segment.label]
                shares[name] = shares.get(name, 0.0) + share
        choice, chosen, most, largest = GAP, "", 0.0, 0.0
        for segment, share in parts:
            name = _NORMAL[segment.label]
            together = shares.get(name, share)
            if together > most or (together == most and share > largest):
                choice, chosen, most, largest = segment, name, together, share
        self.parts, self.shares, self.choice, self.name = parts, shares, choice, chosen
        self.whole = most >= WHOLE and chosen in shares


def ballots(level: Level, times: Sequence[float]) -> list[Ballot]:
    """One person's ballot for each stretch between `times`."""
    firsts: dict[Segment, Segment] = {}
    segments = [firsts.setdefault(segment, segment) for segment in level.segments]
    own, count, found = level.times, len(segments), []
    index = max(bisect_right(own, times[0]) - 1, 0)
    for start, end in pairwise(times):
        parts: dict[int, tuple[Segment, float]] = {}
        while index < count and (left := own[index]) < end:
            segment, right = segments[index], own[index + 1]
            share = ((right if right < end else end) - (left if left > start else start)) / (end - start)
            key = id(segment)
            parts[key] = segment, share + parts[key][1] if key in parts else share
            if right > end:
                break
            index += 1
        found.append(Ballot([*parts.values()]))
    return found


def gaps(votes: Sequence[Sequence[Ballot]]) -> list[bool]:
    """For each stretch, whether people mostly left it out. `votes` is indexed [person][stretch]."""
    found = []
    for stretch in zip(*votes, strict=True):
        annotated = skipped = 0.0
        for ballot in stretch:
            for segment, share in ballot.parts:
                if segment.gap:
                    skipped += share
                else:
                    annotated += share
        found.append(not annotated or annotated < skipped)
    return found


def spellings(votes: Sequence[Sequence[Ballot]]) -> dict[str, str]:
    """The commonest spelling of each label."""
    segments = [segment for person in votes for ballot in person for segment, _ in ballot.parts]
    labels = [segment.label for segment in segments] + [label for segment in segments for label in segment.alternatives]
    counts = Counter(map(str.strip, labels))
    return {_NORMAL[label]: label for _, label in sorted(zip(counts.values(), counts, strict=True))}
