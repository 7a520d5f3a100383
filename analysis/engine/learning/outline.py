"""The harmony of a recording that is too long for a matrix of similarities."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from analysis.engine.streams import stepped

#: Passages are compared at these shares of their length, and so many at a time.
_PROBES, _AT_ONCE = (np.arange(10) + 0.5) / 10, 4096
#: Steps. The blur forgives passages that are a little out of line.
_BLUR = 3


@dataclass(frozen=True)
class Outline:
    """A row for each step, such that the product of two rows says how alike they are."""

    rows: np.ndarray

    @classmethod
    def of(cls, harmony: np.ndarray) -> Outline:
        """From `Streams.harmony`."""
        shapes = uniform_filter1d(stepped(harmony**0.7), _BLUR, axis=0)
        shapes -= shapes.mean(axis=2, keepdims=True)
        shapes -= shapes.mean(axis=0) / 2
        lengths = np.linalg.norm(shapes, axis=2, keepdims=True)
        return cls((shapes / (lengths + 0.06 * lengths.mean(axis=0) + 1e-9) / 2**0.5).reshape(len(shapes), -1))

    def between(self, rows: np.ndarray, columns: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """An estimate of what `DiagonalMeans.between` would give."""
        queries = np.broadcast_arrays(rows, columns, lengths)
        padded = np.pad(self.rows, ((1, 1), (0, 0)))
        found = np.zeros(queries[0].size, np.float32)
        for start in range(0, len(found), _AT_ONCE):
            *places, steps = (each.flat[start : start + _AT_ONCE][:, None] for each in queries)
            offsets = (steps * _PROBES).astype(int) + 1
            first, second = (padded.take(place + offsets, 0, mode="clip") for place in places)
            found[start : start + _AT_ONCE] = np.einsum("qpd,qpd->q", first, second) / len(_PROBES)
        return found.reshape(queries[0].shape)
