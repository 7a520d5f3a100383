"""The one small network that everything here learns with, and its training in NumPy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy.special import softmax


class Example(Protocol):
    """Rows to score, and what is wrong with a given scoring of them."""

    @property
    def columns(self) -> np.ndarray: ...

    def error(self, scores: np.ndarray) -> np.ndarray:
        """The gradient of the loss with respect to `scores`, which is rows × outputs."""


@dataclass(frozen=True)
class Classified:
    """Rows that each belong to a class. `wanted` is rows × classes, and a row's sum is its weight.

    The scores are added to `given`, so they learn only what that gets wrong.
    """

    columns: np.ndarray
    wanted: np.ndarray
    given: np.ndarray | float = 0.0

    def error(self, scores: np.ndarray) -> np.ndarray:
        return softmax(scores + self.given, axis=1) * self.wanted.sum(axis=1, keepdims=True) - self.wanted


@dataclass(frozen=True)
class Scorer:
    """A linear model plus one hidden layer. The last row of `inner` is the bias; its last columns are the outputs'."""

    inner: np.ndarray
    outer: np.ndarray

    def __call__(self, columns: np.ndarray) -> np.ndarray:
        """Rows × outputs. A scorer from an older file ignores the columns that have been added since."""
        known = columns[..., : len(self.inner) - 1]
        hidden, direct = np.split(known @ self.inner[:-1] + self.inner[-1], [len(self.outer)], axis=-1)
        return np.maximum(hidden, 0) @ self.outer + direct

    def arrays(self, name: str) -> dict[str, np.ndarray]:
        return {f"{name}.inner": self.inner, f"{name}.outer": self.outer}

    @classmethod
    def among(cls, arrays: Mapping[str, np.ndarray], name: str) -> Scorer:
        """The scorer that `arrays(name)` gave."""
        return cls(arrays[f"{name}.inner"], arrays[f"{name}.outer"])


def fit(
    examples: Sequence[Example], *, width: int, steps: int, decay: float, outputs: int = 1, rate: float = 0.004
) -> Scorer:
    """Train a scorer with `width` hidden units by AdamW, an example a step. The same examples give the same scorer."""
    rng = np.random.default_rng(0)
    sample = np.vstack([examples[index].columns for index in rng.permutation(len(examples))[:40]])
    centre = sample.mean(axis=0)
    scale = 1 / (sample.std(axis=0) + np.float32(0.1))
    inner = np.zeros((len(centre) + 1, width + outputs), np.float32)
    inner[:-1, :width] = rng.normal(0, len(centre) ** -0.5, (len(centre), width))
    outer = rng.normal(0, 0.05, (width, outputs)).astype(np.float32)
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in (inner, outer)]
    order = np.concatenate([rng.permutation(len(examples)) for _ in range(steps // len(examples) + 1)])
    for step, index in enumerate(order[:steps], 1):
        columns = (examples[index].columns - centre) * scale
        hidden, direct = np.split(columns @ inner[:-1] + inner[-1], [width], axis=1)
        hidden = np.maximum(hidden, 0)
        error = examples[index].error(hidden @ outer + direct).astype(np.float32)
        back = np.hstack([(error @ outer.T) * (hidden > 0), error])
        gradients = (np.vstack([columns.T @ back, back.sum(axis=0)]), hidden.T @ error)
        pace = rate * min(step / 20, 1 - step / (steps + 1))
        for weights, gradient, (first, second) in zip((inner, outer), gradients, moments, strict=True):
            first += 0.1 * (gradient - first)
            second += 0.01 * (gradient**2 - second)
            weights -= pace * (first / (np.sqrt(second / (1 - 0.99**step)) + 1e-4) + decay * weights)
    scaled = inner[:-1] * scale[:, None]
    return Scorer(np.vstack([scaled, inner[-1] - centre @ scaled]).astype(np.float32), outer)
