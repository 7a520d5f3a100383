"""Agreement on a level of names over a whole corpus: which are confused, and Krippendorff's alpha."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.naming import alpha_of_totals
from analysis.study.gathering import Coincidences
from analysis.study.sample import Sample
from analysis.study.schema import FunctionAgreement
from analysis.study.statistics import Summary, interval, numbers, resampled_sums

#: The matrix names this many labels; the rest share its last row and column. Alpha tells all labels apart.
MATRIX_LABELS = 12
#: Labels rarer than the first so many add nothing measurable to the agreement expected by chance.
_CHANCE_LABELS = 300
OTHER = "(other)"


def name_agreements(sample: Sample, *, by_class: bool = False) -> dict[str, FunctionAgreement]:
    """For each level of names; or, `by_class`, for the classes of each level that has some."""
    found = {}
    for name in dict.fromkeys(column.level for column in sample.columns):
        level, own = sample.protocol.scheme[name], sample.scores.coincidences[name]
        if own.labels and (level.classes or not by_class):
            found[name] = _agreement(own, [level.class_of(one) if by_class else one for one in own.labels], sample)
    return found


def _agreement(own: Coincidences, names: list[str], sample: Sample) -> FunctionAgreement:
    """`names` says what each of the labels counts as.

    `confusion[a][b]` is the seconds that one annotator called `labels[a]` and another `labels[b]`, either way.
    """
    labels, places = np.unique(np.array(names, object), return_inverse=True)
    seconds = np.asarray(own.lengths)
    order = np.argsort(-np.bincount(places[own.firsts], seconds), kind="stable")
    labels, places = labels[order].tolist(), order.argsort()[places].astype(np.int32)
    first, second = places[own.firsts], places[own.seconds]
    size, width = min(len(labels), MATRIX_LABELS + 1), min(len(labels), _CHANCE_LABELS)
    confusion = np.zeros((size, size))
    np.add.at(confusion, (np.minimum(first, size - 1), np.minimum(second, size - 1)), seconds)
    rows = (np.diff(own.songs, prepend=own.songs[0]) > 0).cumsum()
    table = np.zeros((rows[-1] + 1, width + 2))
    np.add.at(table, (rows, np.minimum(first, width)), seconds)  # Rarer labels fall into a column that is set next.
    table[:, -2] = np.bincount(rows, seconds)
    table[:, -1] = np.bincount(rows, seconds * (first != second))
    table /= sample.protocol.frame / 2
    shown = labels if len(labels) <= size else [*labels[:MATRIX_LABELS], OTHER]
    return {"labels": shown, "confusion": confusion.tolist(), "alpha": _alpha(table, sample.seed)}


def _alpha(table: NDArray, seed: int) -> Summary:
    """From [song, values of each label and then of all labels and of those that differ]."""
    sums = np.vstack([table.sum(0), *resampled_sums([table], seed)])
    alphas = alpha_of_totals(np.square(sums[:, :-2]).sum(1), sums[:, -2], sums[:, -1])
    low, high = interval(alphas[1:, None])[0] if len(table) > 1 else (None, None)
    return Summary(mean=numbers(alphas[:1])[0], low=low, high=high, songs=len(table))
