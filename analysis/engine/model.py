"""The trained weights, and what they say of one song."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from analysis.engine.boundaries import Candidates, Evidence, Spans
from analysis.engine.diagonals import DiagonalMeans
from analysis.engine.graph import Similarity, build_graph
from analysis.engine.labels import Blend
from analysis.engine.networks import (
    LINE,
    PLAYED_SECTION,
    SECTION,
    SUNG_SECTION,
    segment_network,
    span_network,
    step_network,
)
from analysis.engine.segments import SegmentDescriber
from analysis.engine.streams import STEP, Streams
from analysis.layers import Layers, logit, sigmoid, softmax

WEIGHTS = Path(__file__).with_name("weights.npz")

Weights = Mapping[str, np.ndarray]

_NETWORKS = ("steps", "segments", "sung_steps", "sung_segments")

#: Where a segment is sampled, as shares of its length.
PROBES = (np.arange(6) + 0.5) / 6


@dataclass(frozen=True)
class Model:
    """One step network and one segment network for each fold of the cross-validation; their answers are averaged.

    Songs in which a voice is heard go to `sung_steps` and `sung_segments` instead. `sung_spans` cuts their sections,
    and every song's lines. `decoding` holds the thresholds, blends and calibrations, with a row for each task.
    """

    steps: tuple[Weights, ...]
    segments: tuple[Weights, ...]
    spans: Weights
    decoding: Weights
    sung_steps: tuple[Weights, ...] = ()
    sung_segments: tuple[Weights, ...] = ()
    sung_spans: Weights = field(default_factory=dict)

    @classmethod
    def load(cls, path: Path) -> Model:
        """Read the file that `save` wrote."""
        parts: dict[str, dict[str, np.ndarray]] = {}
        with np.load(path, allow_pickle=False) as arrays:
            for key in arrays:
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = arrays[key].astype(np.float32)
        networks = {kind: tuple(parts[part] for part in parts if part.startswith(kind)) for kind in _NETWORKS}
        return cls(spans=parts["spans"], decoding=parts["decoding"], sung_spans=parts["sung_spans"], **networks)

    def span_weights(self, task: int) -> Weights:
        """The span network for a `task`, as `Inference.task` gives it."""
        return self.sung_spans if task in (LINE, SUNG_SECTION) else self.spans

    def blend(self, task: int) -> Blend:
        """How the segments of a `task` are labelled."""
        return Blend(self.decoding["functions"][task], self.decoding["same"][task], strict=task == SUNG_SECTION)

    def save(self, path: Path) -> None:
        """Write the weights at half precision, as plain arrays."""
        parts = {f"{kind}{i}": weights for kind in _NETWORKS for i, weights in enumerate(getattr(self, kind))}
        parts |= {"spans": self.spans, "sung_spans": self.sung_spans, "decoding": self.decoding}
        arrays = {f"{part}/{name}": array.astype(np.float16) for part in parts for name, array in parts[part].items()}
        np.savez(path, allow_pickle=False, **arrays)


@cache
def shipped() -> Model:
    """The model that comes with the package."""
    return Model.load(WEIGHTS)


class Inference:
    """The output of a model's step networks for one song. Every way of cutting and labelling it starts here."""

    def __init__(self, streams: Streams, model: Model) -> None:
        sung = streams.voice is not None
        self._section_task = SUNG_SECTION if sung else SECTION if streams.timbre is None else PLAYED_SECTION
        steps, segments = (model.sung_steps, model.sung_segments) if sung else (model.steps, model.segments)
        similarity = Similarity.of(streams)
        graph = build_graph(streams, similarity)
        views = [step_network(Layers(weights), graph.nodes, graph.targets, graph.links) for weights in steps]
        boundaries, functions, embeddings = zip(*views, strict=True)
        self.evidence = Evidence(
            sigmoid(np.array(boundaries)).mean(axis=0),
            softmax(np.array(functions)).mean(axis=0),
            np.hstack(embeddings) / len(views) ** 0.5,
        )
        self.candidates = Candidates.of(self.evidence)
        self.harmony = DiagonalMeans((similarity.treble + similarity.bass) / 2)
        self._describer = SegmentDescriber(streams, similarity)
        self._segments = segments

    def task(self, kind: int) -> int:
        """The row of the decoding for boundaries of a `kind` in this song."""
        return self._section_task if kind == SECTION else kind

    def spans(self, kind: int) -> Spans:
        """The candidate segments, described for cutting into sections, phrases or lines."""
        return Spans.of(self.candidates, self.evidence, self.harmony, kind)

    def relations(self, times: np.ndarray, *, phrases: bool) -> tuple[np.ndarray, np.ndarray]:
        """The log chances of each segment's functions, and the logits that two share a letter.

        The last axis of both holds the segment networks' view, then the step networks'.
        """
        columns = self._describer.describe(times, phrases=phrases)
        functions, same = zip(*(segment_network(Layers(weights), *columns) for weights in self._segments), strict=True)
        probes = np.minimum(
            (times[:-1, None] + np.diff(times)[:, None] * PROBES) / STEP, len(self.evidence.functions) - 1
        )
        probes = probes.astype(int)
        points = self.evidence.embedding[probes.ravel()]
        lengths = (points**2).sum(axis=1)
        near = (
            sigmoid(3 - lengths[:, None] - lengths + 2 * points @ points.T).reshape(probes.shape * 2).mean(axis=(1, 3))
        )
        views = [softmax(np.array(functions)).mean(axis=0), self.evidence.functions[probes].mean(axis=1)]
        return np.log(np.dstack(views) + 1e-3), np.dstack([np.mean(same, axis=0), logit(near)])


def candidate_chances(spans: Spans, weights: Weights) -> np.ndarray:
    """The probability that each candidate is a boundary."""
    return np.bincount(spans.stops, spans.chances(span_network(Layers(weights), spans.columns)))
