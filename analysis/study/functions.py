"""Agreement on a level of names over a whole corpus: which are confused, and Krippendorff's alpha."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from analysis.metrics.naming import alpha_of_totals
from analysis.study.sample import Sample
from analysis.study.schema import FunctionAgreement
from analysis.study.statistics import Summary, interval, numbers, resamples

#: The matrix names this many labels; the rest share its last row and column. Alpha tells all labels apart.
MATRIX_LABELS = 12
#: Labels rarer than the first so many add nothing measurable to the agreement expected by chance.
_CHANCE_LABELS = 300
OTHER = "(other)"


def name_agreements(sample: Sample, *, by_class: bool = False) -> dict[str, FunctionAgreement]:
    """For each level of names; or, `by_class`, for the classes of each level that has some."""
    found = {}
    for name in dict.fromkeys(column.level for column in sample.columns):
        level = sample.protocol.scheme[name]
        songs = [own for song in sample.songs if (own := song.scores.coincidences.get(name))]
        if by_class and level.classes:
            songs = [[(level.class_of(a), level.class_of(b), seconds) for a, b, seconds in own] for own in songs]
        if songs and (level.classes or not by_class):
            found[name] = _agreement(songs, sample)
    return found


def _agreement(songs: list[list[tuple[str, str, float]]], sample: Sample) -> FunctionAgreement:
    """`confusion[a][b]` is the seconds that one annotator called `labels[a]` and another `labels[b]`, either way."""
    totals: defaultdict[str, float] = defaultdict(float)
    for coincidences in songs:
        for first, _, seconds in coincidences:
            totals[first] += seconds
    labels = sorted(totals, key=lambda label: (-totals[label], label))
    place = {label: index for index, label in enumerate(labels)}
    size, width = min(len(labels), MATRIX_LABELS + 1), min(len(labels), _CHANCE_LABELS)
    confusion, table = [[0.0] * size for _ in range(size)], np.zeros((len(songs), width + 2))
    for row, coincidences in zip(table, songs, strict=True):
        for first, second, seconds in coincidences:
            confusion[min(place[first], size - 1)][min(place[second], size - 1)] += seconds
            if place[first] < width:
                row[place[first]] += seconds
        row[-2] = sum(seconds for _, _, seconds in coincidences)
        row[-1] = sum(seconds for first, second, seconds in coincidences if first != second)
    shown = labels if len(labels) <= size else [*labels[:MATRIX_LABELS], OTHER]
    return {"labels": shown, "confusion": confusion, "alpha": _alpha(table * 2 / sample.protocol.frame, sample.seed)}


def _alpha(table: np.ndarray, seed: int) -> Summary:
    """From [song, values of each label and then of all labels and of those that differ]."""
    sums = np.vstack([table.sum(0), *(draws @ table for draws in resamples(len(table), seed))])
    alphas = alpha_of_totals(np.square(sums[:, :-2]).sum(1), sums[:, -2], sums[:, -1])
    low, high = interval(alphas[1:, None])[0] if len(table) > 1 else (None, None)
    return Summary(mean=numbers(alphas[:1])[0], low=low, high=high, songs=len(table))
