"""The formal distance ratio, after Peiszer (2007): one less the share of edits between two sampled label sequences."""

from __future__ import annotations

from math import nan

import numpy as np

from analysis.metrics.runs import Integers

#: Seconds between samples.
STEP = 1.0
MAX_GROUPS = 2000


def formal_distance_ratio(first: Integers, second: Integers) -> float:
    """Both hold a group for each sample. Groups are renamed, one to one, so that the most samples coincide."""
    from rapidfuzz.distance import Levenshtein
    from scipy.optimize import linear_sum_assignment

    (rows, first), (columns, second) = sorted(  # Ties between renamings must not depend on the arguments' order.
        ((int(side.max()) + 1, side) for side in (first, second)), key=lambda side: (side[0], side[1].tobytes())
    )
    if columns > MAX_GROUPS:
        return nan
    overlap = np.bincount(first * columns + second, minlength=rows * columns)
    if rows == 1:
        return int(overlap.max()) / len(first)
    renamed = linear_sum_assignment(overlap.reshape(rows, columns), maximize=True)[1][first]
    texts = (groups.astype("<u2").tobytes().decode("utf-16-le") for groups in (renamed, second))
    return 1 - Levenshtein.distance(*texts) / len(first)
