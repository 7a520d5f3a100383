"""The networks' few operations, in NumPy. Training substitutes PyTorch's, so each network is written once."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

#: A NumPy array, or a PyTorch tensor in training.
Tensor = Any


class Layers:
    """Named weights and the operations on them. The last axis is always the channels."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.weights = weights

    def linear(self, name: str, x: Tensor, size: int) -> Tensor:
        flat = x.reshape(-1, x.shape[-1]) @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], size)

    def relu(self, x: Tensor) -> Tensor:
        return np.maximum(x, 0)

    def norm(self, x: Tensor) -> Tensor:
        centred = x - x.mean(-1, keepdims=True)
        return centred / np.sqrt((centred**2).mean(-1, keepdims=True) + 1e-5)

    def softmax(self, x: Tensor) -> Tensor:
        return softmax(x)

    def join(self, parts: Sequence[Tensor]) -> Tensor:
        return np.concatenate(parts, axis=-1)

    def largest(self, x: Tensor, axis: int) -> Tensor:
        return x.max(axis)

    def pad(self, x: Tensor, rows: int) -> Tensor:
        """`x` with rows of zeros before and after."""
        return np.pad(x, ((rows, rows), (0, 0)))

    def gather(self, x: Tensor, targets: Tensor, shares: Tensor) -> Tensor:
        """For each row of `targets`, the sum of those rows of `x`, weighted by `shares`."""
        return (shares[:, None] @ x[targets])[:, 0]

    def dropout(self, x: Tensor) -> Tensor:
        return x


def softmax(x: np.ndarray) -> np.ndarray:
    raised = np.exp(x - x.max(-1, keepdims=True))
    return raised / raised.sum(-1, keepdims=True)


def sigmoid(x: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(x / 2)


def logit(chance: Tensor) -> Tensor:
    chance = np.clip(chance, 0.002, 0.998)
    return np.log(chance / (1 - chance))
