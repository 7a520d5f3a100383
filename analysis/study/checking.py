"""Scoring a sample of pairs again with mir_eval itself, so that a paper can say that it was done."""

from __future__ import annotations

import random
import warnings
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np

from analysis.metrics import Protocol, normalise
from analysis.metrics.aligned import EDGE, margin
from analysis.metrics.boundaries import SLACK
from analysis.metrics.spans import Span, scored_span
from analysis.readings import ALGORITHM, HUMAN, Reading
from analysis.structure import Level
from analysis.study.agreement import MAX_PEERS, compared_pairs
from analysis.study.schema import Check
from analysis.study.scorer import Pair, Scorer, as_scored
from analysis.study.song_scores import of_kind

#: mir_eval holds a matrix of all frames against all frames, so past this many only the boundaries are checked.
MAX_FRAMES = 12_000
#: A larger difference is a fault. Smaller ones come from frames that lie on a boundary.
ALLOWED = 0.002


def pairs_in(readings: Sequence[Reading]) -> list[Pair]:
    """The pairs of one song's `readings` that a study scores."""
    people = of_kind(readings, HUMAN)
    between = [(people[first], people[second]) for first, second in compared_pairs(len(people))]
    return between + list(product(people[: MAX_PEERS + 1], of_kind(readings, ALGORITHM)))


def check(songs: Sequence[Sequence[Reading]], count: int, protocol: Protocol, seed: int) -> Check:
    """Draw `count` pairs of the readings of `songs`, and hold their boundary and pairwise scores to mir_eval's."""
    import mir_eval

    pairs = [pair for readings in songs for pair in pairs_in(readings)]
    drawn = random.Random(seed).sample(pairs, min(count, len(pairs)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        found = [list(_differences(pair, protocol)) for pair in drawn]
    differences = [difference for own in found for difference in own]
    return {
        "pairs": sum(map(bool, found)),
        "scores": len(differences),
        "largest_difference": max(differences, default=0.0),
        "mir_eval": mir_eval.__version__,
    }


def _differences(pair: Pair, protocol: Protocol) -> Iterator[float]:
    reference, estimate = pair[0].structure, as_scored(pair[1], pair[0], protocol)
    span = scored_span(reference.levels, estimate.levels, protocol.scheme, mutual=pair[1].kind == HUMAN)
    for name, ours in Scorer(protocol).pairs([pair])[0]["levels"].items():
        if (first := reference.get(name)) and (second := estimate.get(name)):
            theirs = _mirex(first, second, protocol) | _on_music(first, second, span, protocol)
            yield from (abs(ours[key] - float(value)) for key, value in theirs.items() if ours.get(key) is not None)


def _mirex(reference: Level, estimate: Level, protocol: Protocol) -> dict[str, float]:
    """What `mir_eval.segment.evaluate` does for boundaries, on the levels as they are."""
    from mir_eval import segment, util

    first, second = (np.array([span[:2] for span in level.spans()]) for level in (reference, estimate))
    if not (first.size and second.size):
        return {}
    first, _ = util.adjust_intervals(first, t_min=0.0)
    second, _ = util.adjust_intervals(second, t_min=0.0, t_max=first.max())
    second = second[second[:, 1] > second[:, 0]]
    scores: dict[str, float] = {}
    for tolerance in protocol.tolerances:
        keys = (f"boundary_{part}_{tolerance:g}_mirex" for part in ("precision", "recall", "f"))
        scores |= dict(zip(keys, segment.detection(first, second, window=tolerance), strict=True))
    return scores


def _on_music(reference: Level, estimate: Level, span: Span, protocol: Protocol) -> dict[str, float]:
    from mir_eval import onset, segment

    sides = [_cut(level, span, protocol) for level in (reference, estimate)]
    edge = margin(span[1] - span[0])
    cuts = [
        np.array([time for time in times if span[0] + edge < time < min(span[1] - edge, level.end)])
        for level, (times, _) in zip((reference, estimate), sides, strict=True)
    ]
    scores: dict[str, float] = {}
    for tolerance in protocol.tolerances:
        keys = (f"boundary_{part}_{tolerance:g}" for part in ("f", "precision", "recall"))
        scores |= dict(zip(keys, onset.f_measure(*cuts, window=tolerance + SLACK), strict=True))
    if (span[1] - span[0]) / protocol.frame <= MAX_FRAMES:
        given: list[Any] = []
        for times, labels in sides:
            given += np.column_stack([times[:-1], times[1:]]) - span[0], labels
        keys = (f"pairwise_{part}" for part in ("precision", "recall", "f"))
        scores |= dict(zip(keys, segment.pairwise(*given, frame_size=protocol.frame), strict=True))
    return scores


def _cut(level: Level, span: Span, protocol: Protocol) -> tuple[list[float], list[str]]:
    """Times and labels on `span`, made without the code that is checked. Labels are numbers: mir_eval ignores case."""
    start, end = span
    times = [time for time in level.times if start < time < end]
    times = [time for time in times if not (time == level.start <= start + EDGE or time == level.end >= end - EDGE)]
    numbers: dict[object, int] = {}
    labels = []
    for index, (first, last) in enumerate(zip([start, *times], [*times, end], strict=True)):
        held = (each.label for begins, ends, each in level.spans() if begins < last and ends > first)
        label = normalise(next(held, ""), merge_primes=protocol.merge_primes)
        labels.append(str(numbers.setdefault(label or index, len(numbers))))
    return [start, *times, end], labels
