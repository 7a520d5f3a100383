"""Measures for labels that mean the same in every song, such as verse and chorus."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from analysis.metrics.ratios import ratio

#: Seconds for each (reference's label, estimate's label). The empty label is time that one side left unnamed.
Confusion = Mapping[tuple[str, str], float]


def accuracy(confusion: Confusion) -> float:
    agreed = sum(seconds for (first, second), seconds in confusion.items() if first == second)
    return ratio(agreed, sum(confusion.values()))


def alpha(confusion: Confusion, frame: float) -> float:
    """Krippendorff's alpha for nominal data. Units are frames; time that one side left unnamed is missing data."""
    totals: defaultdict[str, float] = defaultdict(float)
    differing = 0.0
    for (first, second), seconds in confusion.items():
        if first and second:
            totals[first] += seconds / frame
            totals[second] += seconds / frame
            differing += 2 * seconds / frame * (first != second)
    values = sum(totals.values())
    return 1 - ratio((values - 1) * differing, sum(total * (values - total) for total in totals.values()))
