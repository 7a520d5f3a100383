"""Measures for labels that mean the same in every song, such as verse and chorus."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.ratios import Values, ratio
from analysis.metrics.runs import Integers, totals


class Confusion(NamedTuple):
    """Stretches of time in so many `pairs`: each one's pair, its label on each side as a number, and its seconds.

    The label 0 is time that a side left unnamed.
    """

    pairs: int
    owners: Integers
    reference: Integers
    estimate: Integers
    seconds: NDArray

    def total(self, weights: NDArray) -> NDArray:
        """For each pair, the seconds of its stretches times their `weights`."""
        return np.bincount(self.owners, self.seconds * weights, self.pairs)


def accuracy(confusion: Confusion) -> NDArray:
    """Of the time that either side names, the share that both name alike."""
    named = (confusion.reference | confusion.estimate) > 0
    return ratio(confusion.total(named & (confusion.reference == confusion.estimate)), confusion.total(named))


def alpha(confusion: Confusion, frame: float) -> NDArray:
    """Krippendorff's alpha for nominal data. Units are frames; time that one side left unnamed is missing data."""
    pairs, owners, reference, estimate, seconds = confusion
    units = (np.minimum(reference, estimate) > 0) / frame
    keys = np.concatenate((owners << 32 | reference, owners << 32 | estimate))
    labels, counts = totals(keys, np.tile(seconds * units, 2))
    squares, values = (np.bincount(labels >> 32, own, pairs) for own in (counts**2, counts))
    return alpha_of_totals(squares, values, 2 * confusion.total(units * (reference != estimate)))


def alpha_of_totals(squares: Values, values: Values, differing: Values) -> Values:
    """From the sum of each label's squared count, the count of all values, and the coincidences that differ."""
    expected = values**2 - squares
    return 1 - ratio((values - 1) * differing, expected * (expected > 1e-9 * squares))
