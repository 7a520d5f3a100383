"""Precision, recall and F. Inside this package NaN stands for an undefined value."""

from math import nan
from typing import NamedTuple


class Retrieval(NamedTuple):
    precision: float
    recall: float

    def f(self, beta: float = 1.0) -> float:
        """The weighted harmonic mean. If either part is 0 so is F, whatever the other would have been."""
        if self.precision == 0 or self.recall == 0:
            return 0.0
        return (1 + beta**2) * self.precision * self.recall / (beta**2 * self.precision + self.recall)

    def or_zero(self) -> "Retrieval":
        """With 0 for an undefined part, which is mir_eval's convention."""
        return Retrieval(*(part if part == part else 0.0 for part in self))

    def triple(self, beta: float) -> tuple[float, float, float]:
        return self.precision, self.recall, self.f(beta)


def ratio(part: float, whole: float) -> float:
    return part / whole if whole else nan
