"""From a song's readings to one: the vote's result, or the real reading that is closest to the others."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from analysis.errors import InputError
from analysis.metrics import Comparer, Protocol
from analysis.readings import CONSENSUS, HUMAN, RETURNED, Reading, is_superseded
from analysis.scheme import NO_SCHEME, Scheme
from analysis.structure import Structure
from analysis.study.agreement import figure_parts
from analysis.study.consensus.levels import merge
from analysis.study.statistics import mean

VOTE, CENTRAL = "vote", "central"
METHODS = (VOTE, CENTRAL)

_EVERYWHERE = ("boundary_f_3", "pairwise_f")


def consensus(
    readings: Sequence[Reading],
    method: str = VOTE,
    scheme: Scheme = NO_SCHEME,
    *,
    subsegments: bool = True,
    nested: bool = True,
) -> Reading:
    """One reading from the people's. Proposals and earlier consensuses have no vote. Provenance names the inputs."""
    people = [
        reading
        for reading in readings
        if reading.kind == HUMAN and not reading.structure.empty and not is_superseded(reading)
        if not reading.provenance.get(RETURNED)
    ]
    if not people:
        raise InputError("there is no person's annotation to merge")
    structures = [reading.structure for reading in people]
    provenance = {"method": method, "inputs": [{"annotator": reading.annotator} for reading in people]}
    if method == VOTE:
        merged = merge(structures, scheme, subsegments=subsegments, nested=nested)
        return Reading(merged, "consensus", CONSENSUS, provenance)
    chosen = people[central(structures, scheme)]
    return Reading(chosen.structure, "consensus", CONSENSUS, provenance | {"chosen": chosen.annotator})


def central(structures: Sequence[Structure], scheme: Scheme = NO_SCHEME) -> int:
    """The index of the reading that agrees best with the others."""
    scores = centrality(structures, scheme)
    return max(range(len(scores)), key=scores.__getitem__)


def centrality(structures: Sequence[Structure], scheme: Scheme = NO_SCHEME) -> list[float]:
    """Each reading's mean agreement with the others.

    That is boundary F at 3 s and pairwise F on the levels that they share, and whatever else enters their figure.
    """
    protocol = Protocol(scheme=scheme).on(structures)
    shared = list(dict.fromkeys(name for one in structures for name in protocol.scheme.names_in(one)))
    counted = figure_parts(shared, protocol.scheme)
    only = frozenset({*_EVERYWHERE, *(metric for _, metric in counted)})
    totals = [0.0] * len(structures)
    pairs = list(combinations(range(len(structures)), 2))
    compared = Comparer(protocol).compare([(structures[i], structures[j]) for i, j in pairs], only, mutual=True)
    for (first, second), result in zip(pairs, compared, strict=True):
        values = (
            value
            for level, scores in result["levels"].items()
            for metric, value in scores.items()
            if metric in _EVERYWHERE or (level, metric) in counted
        )
        score = (mean(values) or 0) / (len(structures) - 1)
        totals[first] += score
        totals[second] += score
    return totals
