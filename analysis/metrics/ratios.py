"""Precision, recall and F, of one pair or of arrays of them. Inside this package NaN stands for an undefined value."""

from math import nan
from typing import Any, NamedTuple

import numpy as np

#: A number, or an array with one for each pair.
Values = Any


class Retrieval(NamedTuple):
    precision: Values
    recall: Values

    def f(self, beta: float = 1.0) -> Values:
        """The weighted harmonic mean. If either part is 0 so is F, whatever the other would have been."""
        precision, recall = self
        mean = ratio((1 + beta**2) * precision * recall, beta**2 * precision + recall)
        return _where((precision == 0) | (recall == 0), 0.0, mean)

    def triple(self, beta: float) -> tuple[float, float, float]:
        """Precision, recall and F of a single pair, with 0 for an undefined part, which is mir_eval's convention."""
        precision, recall = (0.0 if np.isnan(part) else np.asarray(part).item() for part in self)
        return precision, recall, Retrieval(precision, recall).f(beta)


def ratio(part: Values, whole: Values) -> Values:
    return part / _where(whole, whole, nan)


def _where(condition: Values, chosen: Values, otherwise: Values) -> Values:
    """`np.where`, but plain numbers stay plain."""
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise
