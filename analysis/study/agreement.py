"""Agreement within one song: which readings are compared, the one figure that sums them up, and people's habits."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from analysis.metrics import DEFAULT, Comparer, Protocol, Scores
from analysis.metrics.boundaries import Times, mutual_nearest
from analysis.metrics.labels import normalised
from analysis.metrics.registry import ATTRIBUTE
from analysis.metrics.runs import changes
from analysis.scheme import LETTERS, MARKS, NAMES, Scheme
from analysis.structure import Level, Structure
from analysis.study.statistics import group_means, mean

#: Past this many others, a reading is compared with its neighbours in a ring, so that work grows with the readings.
MAX_PEERS = 30

_FIGURE = ("boundary_f_3", "pairwise_f")
_BY_KIND = {LETTERS: (), NAMES: ("label_accuracy",), MARKS: ("mark_label_f",)}


def compared_pairs(count: int) -> list[tuple[int, int]]:
    if count <= MAX_PEERS + 1:
        return list(combinations(range(count), 2))
    ring = ((first, (first + step) % count) for first in range(count) for step in range(1, MAX_PEERS // 2 + 1))
    return sorted((min(pair), max(pair)) for pair in ring)


def song_agreement(structures: Sequence[Structure], protocol: Protocol = DEFAULT) -> float | None:
    """The mean of `pair_agreement` over the pairs of readings; None with fewer than two."""
    return song_agreements([structures], protocol.on(structures))[0]


def song_agreements(songs: Sequence[Sequence[Structure]], protocol: Protocol) -> list[float | None]:
    """`song_agreement` for each song, under a `protocol` that has a scheme. It scores only what enters the figure."""
    scheme = protocol.scheme
    pairs = [[(own[i], own[j]) for i, j in compared_pairs(len(own))] for own in songs]
    names = {name for own in songs for structure in own for name in scheme.names_in(structure)}
    only = frozenset(metric for name in names for _, metric in figure_parts([name], scheme))
    scores = iter(Comparer(protocol).compare(list(chain.from_iterable(pairs)), only, mutual=True))
    return [mean(pair_agreement(next(scores), scheme) for _ in own) for own in pairs]


def pair_agreement(scores: Scores, scheme: Scheme) -> float | None:
    """The one figure for two readings: the mean of the `figure_parts` of their `scores` that are defined."""
    return mean(scores["levels"][name][metric] for name, metric in figure_parts(list(scores["levels"]), scheme))


def figure_parts(shared: list[str], scheme: Scheme) -> list[tuple[str, str]]:
    """The (level, measure) pairs that make up the agreement of two readings which both have the levels `shared`.

    They are boundary F at 3 s and pairwise F on the main level; and, on each level that the scheme counts, the accuracy
    of its names and of each attribute, or the F of its marks with their labels.
    """
    main = scheme.main_of(shared)
    parts = [(main, metric) for metric in _FIGURE] if main else []
    for level in (scheme[name] for name in shared):
        if level.in_agreement or (level.kind == MARKS and not main):
            parts += [(level.name, metric) for metric in _BY_KIND[level.kind]]
            parts += [(level.name, ATTRIBUTE + attribute.name) for attribute in level.attributes]
    return parts


def habits(levels: Sequence[Level | None], pairs: Sequence[tuple[int, int]]) -> NDArray:
    """For each of `levels`: median segment length, log2 of its count over its peers', and lateness.

    `pairs` has the indexes of peers, which are the same level in two readings of a song.
    """
    times = Times.of([level.times if level else () for level in levels])
    opening, closing = changes(times.owners), changes(times.owners[::-1])[::-1]
    starts, inner = times.where(~closing), times.where(~(opening | closing))
    lengths = Times(times.values[~opening] - starts.values, starts.counts).medians()
    ours, theirs = np.array([(i, j) for i, j in pairs if levels[i] and levels[j]], np.int64).reshape(-1, 2).T
    first, second = inner.take(ours), inner.take(theirs)
    here, there = mutual_nearest(first, second, 3.0)
    offsets = Times(first.values[here] - second.values[there], np.bincount(first.owners[here], minlength=len(ours)))
    against = np.column_stack((np.log2(starts.counts[ours] / starts.counts[theirs]), offsets.medians()))
    means = group_means(np.concatenate((-against, against)), np.concatenate((theirs, ours)), len(levels))
    return np.column_stack((lengths, means))


def coincidences(levels: Sequence[Level], protocol: Protocol) -> dict[tuple[str, str], float]:
    """Krippendorff's coincidence matrix for any number of readings, halved so that it sums to seconds for two."""
    spelled = normalised(protocol.merge_primes)
    spans = [(start, end, spelled[segment.label]) for level in levels for start, end, segment in level.spans()]
    events = [(start, 1, label) for start, _, label in spans if label]
    events += [(end, -1, label) for _, end, label in spans if label]
    seconds: defaultdict[tuple[str, str], float] = defaultdict(float)
    votes: dict[str, int] = {}
    others = -1
    for (start, change, label), (end, _, _) in pairwise(sorted(events)):
        others += change
        votes[label] = votes.get(label, 0) + change
        if not votes[label]:
            del votes[label]
        if end > start and others > 0:
            for first, count in votes.items():
                for second, other in votes.items():
                    seconds[first, second] += (end - start) * count * (other - (first == second)) / others / 2
    return {pair: value for pair, value in seconds.items() if value}
