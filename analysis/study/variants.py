"""Scores against SegmXML's variants of a reference. A best-of grows with the count alone, so it is shown apart."""

from __future__ import annotations

from analysis.formats.variants import variants
from analysis.metrics import DEFAULT, Protocol
from analysis.metrics.scoring import measures
from analysis.metrics.spans import scored_span
from analysis.scheme import NO_SCHEME, Scheme
from analysis.structure import Structure

VARIANT_METRICS = ("boundary_f_0.5", "boundary_f_3", "pairwise_f", "formal_distance_ratio")


def has_variants(reference: Structure, scheme: Scheme = NO_SCHEME) -> bool:
    """Whether it uses what SegmXML adds: alternative labels, or subsegments in only some of its sections."""
    levels = scheme.hierarchy(reference)[:2]
    if any(segment.alternatives for level in levels for segment in level.segments):
        return True
    covered = [sum(end - start for start, end, _ in level.spans()) for level in levels]
    return len(covered) == 2 and covered[1] < covered[0] - 3


def best_of_variants(
    reference: Structure, estimate: Structure, protocol: Protocol = DEFAULT
) -> dict[str, float | None]:
    """For each measure, the best score of the estimate's coarsest level against any variant; and their count."""
    candidates = variants(reference, protocol.scheme)
    own = (protocol.scheme.hierarchy(estimate) or estimate.levels)[0]
    span = scored_span(reference.levels, estimate.levels, protocol.scheme)
    best: dict[str, float | None] = {"variants": len(candidates)}
    for name, scores in measures(VARIANT_METRICS, candidates, own, protocol, span).items():
        best[name] = max((score for score in scores if score is not None), default=None)
    return best
