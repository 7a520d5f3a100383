"""What one person said about each stretch of a consensus, once its boundaries are settled."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import chain, pairwise
from operator import attrgetter

from analysis.metrics.labels import normalised
from analysis.structure import GAP, Level, Segment

#: A letter that covers this share of a stretch is the person's name for all of it.
WHOLE = 0.65

_NORMAL = normalised(False)
_LABEL = attrgetter("label")
_ALTERNATIVES = attrgetter("alternatives")

#: One person's segments in a stretch, each with the share of it that it covers.
Parts = Sequence[tuple[Segment, float]]


class Ballot:
    """One person's say on one stretch. `parts` has each distinct segment of theirs with the share of it that it covers.

    `shares` is the same by normalised label. `choice` is the segment that covers most, where several with one label
    count together, and `name` is its normalised label. `whole` is false for someone who split the stretch between
    letters, and so has not named it.
    """

    __slots__ = ("choice", "name", "parts", "shares", "whole")

    def __init__(self, parts: Parts) -> None:
        shares: dict[str, float] = {}
        choice, chosen, most = GAP, "", 0.0
        for segment, share in parts:
            name = _NORMAL[segment.label]
            shares[name] = share
            if share > most:
                choice, chosen, most = segment, name, share
        if len(shares) < len(parts) or "" in shares:  # Otherwise each part has a label of its own, as is usual.
            parts = _pooled(parts)
            shares = _by_label(parts)
            together = [(shares.get(_NORMAL[segment.label], share), share) for segment, share in parts]
            most, _ = best = max(together)
            choice = parts[together.index(best)][0]
            chosen = _NORMAL[choice.label]
        self.parts, self.shares, self.choice, self.name = parts, shares, choice, chosen
        self.whole = most >= WHOLE and chosen in shares


def ballots(level: Level, times: Sequence[float]) -> list[Ballot]:
    """One person's ballot for each stretch between `times`."""
    return list(map(Ballot, parts_of(level, times)))


def parts_of(level: Level, times: Sequence[float]) -> list[Parts]:
    """For each stretch between `times`, the segments in it and the share that each covers."""
    own, segments = level.times, level.segments
    found: list[Parts] = []
    index, count = max(bisect_right(own, times[0]) - 1, 0), len(segments)
    for start, end in pairwise(times):
        parts: list[tuple[Segment, float]] = []
        while index < count and (left := own[index]) < end:
            right = own[index + 1]
            share = ((right if right < end else end) - (left if left > start else start)) / (end - start)
            if len(parts) == 1 and parts[0][0] is segments[index]:  # A repeat: this spares `_pooled` most work.
                share += parts.pop()[1]
            parts.append((segments[index], share))
            if right > end:
                break
            index += 1
        found.append(parts)
    return found


def _pooled(parts: Parts) -> list[tuple[Segment, float]]:
    """Equal segments as one part."""
    pooled: dict[Segment, float] = {}
    for segment, share in parts:
        pooled[segment] = pooled.get(segment, 0.0) + share
    return list(pooled.items())


def _by_label(parts: Parts) -> dict[str, float]:
    shares: dict[str, float] = {}
    for segment, share in parts:
        if segment.label:
            name = _NORMAL[segment.label]
            shares[name] = shares.get(name, 0.0) + share
    return shares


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
    labels = [*map(_LABEL, segments), *chain.from_iterable(map(_ALTERNATIVES, segments))]
    distinct = set(map(str.strip, set(labels)))
    if len(found := {_NORMAL[label]: label for label in distinct}) == len(distinct):
        return found
    counts = Counter(map(str.strip, labels))
    return {_NORMAL[label]: label for _, label in sorted(zip(counts.values(), counts, strict=True))}
