"""Every measure by name: `METRICS` for one level, `HIERARCHY_METRICS` for the nested levels together."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.metrics import naming
from analysis.metrics.protocol import Protocol
from analysis.scheme import MARKS, NAMES, Attribute, LevelScheme

#: What a measure reads: the boundaries, which segments share a label, or the labels' own meaning.
BOUNDARIES, GROUPING, NAMING, HIERARCHY = "boundaries", "grouping", "naming", "hierarchy"
ATTRIBUTES, MARKING = "attributes", "marks"

#: An attribute's measure is called this, followed by the attribute's name.
ATTRIBUTE = "attribute_accuracy:"


@dataclass(frozen=True, slots=True)
class Metric:
    """`compute` takes `LevelPairs`, or the like for its family, and gives each pair's score, or NaN if undefined."""

    title: str
    family: str
    compute: Callable[[Any], NDArray]
    symmetric: bool = True
    lower_is_better: bool = False


def _boundary_metrics(tolerance: float, *, ends: bool) -> dict[str, Metric]:
    key = f"{tolerance:g}_mirex" if ends else f"{tolerance:g}"
    at = f"({tolerance:g} s, MIREX)" if ends else f"({tolerance:g} s)"
    return {
        f"boundary_f_{key}": Metric(f"Boundary F {at}", BOUNDARIES, lambda p: p.detection(tolerance, ends=ends).f()),
        f"boundary_precision_{key}": Metric(
            f"Boundary precision {at}", BOUNDARIES, lambda p: p.detection(tolerance, ends=ends).precision, False
        ),
        f"boundary_recall_{key}": Metric(
            f"Boundary recall {at}", BOUNDARIES, lambda p: p.detection(tolerance, ends=ends).recall, False
        ),
    }


METRICS: dict[str, Metric] = {
    **_boundary_metrics(0.5, ends=False),
    **_boundary_metrics(3, ends=False),
    **_boundary_metrics(0.5, ends=True),
    **_boundary_metrics(3, ends=True),
    "deviation": Metric("Median deviation (s)", BOUNDARIES, lambda p: np.mean(p.deviations, 0), True, True),
    "deviation_to_estimate": Metric("Deviation to estimate (s)", BOUNDARIES, lambda p: p.deviations[0], False, True),
    "deviation_to_reference": Metric("Deviation to reference (s)", BOUNDARIES, lambda p: p.deviations[1], False, True),
    "hamming": Metric("Hamming distance", BOUNDARIES, lambda p: np.mean(p.hamming, 0), True, True),
    "hamming_over": Metric("Hamming, over-segmentation", BOUNDARIES, lambda p: p.hamming[0], False, True),
    "hamming_under": Metric("Hamming, under-segmentation", BOUNDARIES, lambda p: p.hamming[1], False, True),
    "pairwise_f": Metric("Pairwise F", GROUPING, lambda p: p.table.pairwise.f()),
    "pairwise_precision": Metric("Pairwise precision", GROUPING, lambda p: p.table.pairwise.precision, False),
    "pairwise_recall": Metric("Pairwise recall", GROUPING, lambda p: p.table.pairwise.recall, False),
    "rand": Metric("Rand index", GROUPING, lambda p: p.table.rand),
    "adjusted_rand": Metric("Adjusted Rand index", GROUPING, lambda p: p.table.adjusted_rand),
    "mutual_information": Metric("Mutual information (nats)", GROUPING, lambda p: p.table.mutual_information),
    "adjusted_mutual_information": Metric(
        "Adjusted mutual information", GROUPING, lambda p: p.table.adjusted_mutual_information
    ),
    "normalised_mutual_information": Metric(
        "Normalised mutual information", GROUPING, lambda p: p.table.normalised_mutual_information
    ),
    "entropy_f": Metric("Entropy F", GROUPING, lambda p: p.table.entropy_scores.f()),
    "entropy_over": Metric("Over-segmentation score", GROUPING, lambda p: p.table.entropy_scores.precision, False),
    "entropy_under": Metric("Under-segmentation score", GROUPING, lambda p: p.table.entropy_scores.recall, False),
    "v_measure": Metric("V-measure", GROUPING, lambda p: p.table.v_scores.f()),
    "v_precision": Metric("V precision", GROUPING, lambda p: p.table.v_scores.precision, False),
    "v_recall": Metric("V recall", GROUPING, lambda p: p.table.v_scores.recall, False),
    "formal_distance_ratio": Metric("Formal distance ratio", GROUPING, lambda p: p.formal_distance_ratio),
    "label_accuracy": Metric("Label accuracy", NAMING, lambda p: naming.accuracy(p.confusion)),
    "label_alpha": Metric("Krippendorff’s alpha", NAMING, lambda p: naming.alpha(p.confusion, p.levels.frame)),
}

#: For a level of names that has classes.
CLASS_METRICS: dict[str, Metric] = {
    "class_accuracy": Metric("Class accuracy", NAMING, lambda p: naming.accuracy(p.class_confusion)),
    "class_alpha": Metric("Alpha of classes", NAMING, lambda p: naming.alpha(p.class_confusion, p.levels.frame)),
}

#: For a level of marks. The last needs classes.
MARK_METRICS: dict[str, Metric] = {
    "mark_f": Metric("Mark F", MARKING, lambda p: p.by_time.f()),
    "mark_precision": Metric("Mark precision", MARKING, lambda p: p.by_time.precision, False),
    "mark_recall": Metric("Mark recall", MARKING, lambda p: p.by_time.recall, False),
    "mark_label_f": Metric("Mark F, same label", MARKING, lambda p: p.by_label.f()),
    "mark_class_f": Metric("Mark F, same class", MARKING, lambda p: p.by_class.f()),
}

HIERARCHY_METRICS: dict[str, Metric] = {
    "l_measure": Metric("L-measure", HIERARCHY, lambda p: p.l_scores.f()),
    "l_precision": Metric("L precision", HIERARCHY, lambda p: p.l_scores.precision, False),
    "l_recall": Metric("L recall", HIERARCHY, lambda p: p.l_scores.recall, False),
    "t_measure_reduced": Metric("T-measure (reduced)", HIERARCHY, lambda p: p.t_scores[0].f()),
    "t_precision_reduced": Metric("T precision (reduced)", HIERARCHY, lambda p: p.t_scores[0].precision, False),
    "t_recall_reduced": Metric("T recall (reduced)", HIERARCHY, lambda p: p.t_scores[0].recall, False),
    "t_measure_full": Metric("T-measure (full)", HIERARCHY, lambda p: p.t_scores[1].f()),
    "t_precision_full": Metric("T precision (full)", HIERARCHY, lambda p: p.t_scores[1].precision, False),
    "t_recall_full": Metric("T recall (full)", HIERARCHY, lambda p: p.t_scores[1].recall, False),
}

FUNCTION_ACCURACY = "function_accuracy"
FUNCTION_METRICS = {FUNCTION_ACCURACY: Metric("Function accuracy", NAMING, naming.accuracy)}

#: The measures that belong to no one level.
WHOLE_METRICS = HIERARCHY_METRICS | FUNCTION_METRICS


@lru_cache(maxsize=32)
def level_metrics(protocol: Protocol) -> dict[str, Metric]:
    """`METRICS`, with the boundary measures at the protocol's further tolerances."""
    metrics: dict[str, Metric] = {}
    for ends in (False, True):
        for tolerance in protocol.tolerances:
            metrics |= _boundary_metrics(tolerance, ends=ends)
    return metrics | METRICS


@lru_cache(maxsize=512)
def metrics_of(level: str, protocol: Protocol) -> dict[str, Metric]:
    """The measures that apply to `level`, by what the protocol's scheme says of it."""
    meaning: LevelScheme = protocol.scheme[level]
    if meaning.kind == MARKS:
        return {name: metric for name, metric in MARK_METRICS.items() if meaning.classes or name != "mark_class_f"}
    metrics = {
        name: one for name, one in level_metrics(protocol).items() if meaning.kind == NAMES or one.family != NAMING
    }
    attributes = {ATTRIBUTE + attribute.name: _attribute_metric(attribute) for attribute in meaning.attributes}
    return metrics | (CLASS_METRICS if meaning.classes else {}) | attributes


def metric_called(name: str, protocol: Protocol) -> Metric:
    """Any measure by its name, to describe it. That needs no scheme."""
    if name.startswith(ATTRIBUTE):
        return _attribute_metric(Attribute(name.removeprefix(ATTRIBUTE)))
    return level_metrics(protocol).get(name) or (CLASS_METRICS | MARK_METRICS | WHOLE_METRICS)[name]


def _attribute_metric(attribute: Attribute) -> Metric:
    return Metric(f"Accuracy of {attribute.name}", ATTRIBUTES, lambda p: p.attribute_accuracy(attribute))
