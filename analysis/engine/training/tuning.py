"""The span network, thresholds and calibration, fitted on the output of networks for songs that they never trained on.

Sections and lines are tuned on Billboard, with and without simulated audio, and phrases on POP909.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import torch

from analysis.engine.boundaries import Candidates, Spans, choose
from analysis.engine.model import Model, Weights, candidate_chances
from analysis.engine.networks import LINE, PHRASE, SECTION, SUNG_SECTION, TASKS, span_network
from analysis.engine.training.blending import label_decoding, logistic_weights
from analysis.engine.training.corpus import Labelled
from analysis.engine.training.optimise import TrainableLayers, fit
from analysis.engine.training.validation import Cutting, Labelling
from analysis.layers import Tensor, logit


def tuned(model: Model, cuttings: Sequence[Cutting]) -> Model:
    """`model` with its span networks and decoding fitted to `cuttings`."""
    tasks = [[item for item in cuttings if item.inference.task(item.kind) == task] for task in TASKS]
    model = replace(
        model,
        spans=_span_weights(tasks[SECTION] + tasks[PHRASE]),
        sung_spans=_span_weights(tasks[SECTION] + tasks[LINE] + tasks[SUNG_SECTION]),
    )
    rows: list[dict[str, Any]] = []
    for task, items in enumerate(tasks):
        threshold, chosen = _best_cuts(items, model.span_weights(task))
        # Only sections have functions, and lines have no letters to learn from.
        row = dict(rows[-1]) if task in (PHRASE, LINE) else {}
        if task != LINE:
            row |= label_decoding(list(map(Labelling, items, chosen)), row.get("functions"), task == SUNG_SECTION)
        rows.append(row | {"threshold": threshold, "confidence": _calibration(items, chosen)})
    return replace(model, decoding={name: np.array([row[name] for row in rows]) for name in rows[SECTION]})


def _span_weights(items: Sequence[Cutting]) -> Weights:
    examples = [[span_example(t.inference.candidates, t.spans, form) for form in t.forms] for t in items]
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    net = TrainableLayers(dropout=0.1)

    def loss() -> object:
        readings = examples[rng.integers(len(examples))]
        return span_loss(net, readings[rng.integers(len(readings))])

    list(fit(net, loss, steps=min(len(examples), 700), batch=6, rate=0.02, decay=0.2))
    return net.arrays()


def _best_cuts(items: Sequence[Cutting], weights: Weights) -> tuple[float, list[dict[int, float]]]:
    """The threshold with the best boundary F at 0.5 s and 3 s, on a smoothed curve, and the cuts that it gives."""
    chances = [candidate_chances(item.spans, weights) for item in items]

    def cuts(threshold: float) -> list[dict[int, float]]:
        return [choose(t.inference.candidates.times, each, threshold) for t, each in zip(items, chances, strict=True)]

    def score(item: Cutting, chosen: Iterable[int]) -> float:
        return item.boundary_f(chosen, 0.5) + item.boundary_f(chosen, 3)

    thresholds = np.linspace(0.15, 0.55, 17)
    scores = [np.mean(list(map(score, items, cuts(threshold)))) for threshold in thresholds]
    threshold = thresholds[np.polyval(np.polyfit(thresholds, scores, 3), thresholds).argmax()]
    return threshold, cuts(threshold)


def _calibration(items: Sequence[Cutting], cuts: Sequence[dict[int, float]]) -> np.ndarray:
    """The slope and intercept that turn a cut's chance into how often an annotator has a boundary within 3 s."""
    rows = [
        (chance, np.abs(form.times - item.inference.candidates.times[index]).min() <= 3)
        for item, chosen in zip(items, cuts, strict=True)
        for form, (index, chance) in product(item.forms, chosen.items())
    ]
    chances, hits = np.reshape(rows, (-1, 2)).T
    return logistic_weights(np.column_stack([logit(chances), np.ones(len(hits))]), hits)


@dataclass(frozen=True)
class SpanExample:
    spans: Spans
    chosen: np.ndarray


def span_example(candidates: Candidates, spans: Spans, form: Labelled) -> SpanExample:
    """The right path runs through the candidate nearest to each annotated boundary, if one is near."""
    distances = np.abs(form.times[:, None] - candidates.times)
    right = np.zeros(len(candidates.times))
    right[distances.argmin(axis=1)[distances.min(axis=1) < 1.5]] = 1
    return SpanExample(spans, spans.chances(40 * right[spans.stops] - 20 - spans.prior))


def span_loss(net: TrainableLayers, example: SpanExample) -> Tensor:
    """Has the gradient of the right path's negative log probability."""
    scores = span_network(net, torch.from_numpy(example.spans.columns))
    excess = example.spans.chances(scores.detach().numpy()) - example.chosen
    return scores @ torch.from_numpy(excess).float()
