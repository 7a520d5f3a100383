"""Which measures apply between two readings, by who made them, and scoring against the baselines."""

from __future__ import annotations

from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from analysis.errors import InputError
from analysis.metrics import Comparer, Protocol, Scores, metric_called
from analysis.metrics.registry import BOUNDARIES, NAMING
from analysis.readings import ALGORITHM, HUMAN, Reading
from analysis.scheme import adopted, unnamed
from analysis.scheme.assumptions import has_words
from analysis.structure import Structure
from analysis.study.baselines import BASELINES, baselines
from analysis.study.columns import in_summary
from analysis.study.statistics import mean
from analysis.study.variants import best_of_variants, has_variants

#: A reference and an estimate.
Pair = tuple[Reading, Reading]


class Scorer(Comparer):
    """Scores readings against each other and against the baselines: if `brief`, only by the measures `in_summary`."""

    def __init__(self, protocol: Protocol, *, brief: bool = False) -> None:
        super().__init__(protocol)
        self.brief = brief

    def pairs(self, pairs: Sequence[Pair]) -> list[Scores]:
        """Every measure for an algorithm, on the reference's music.

        Two people, of whom neither is the reference, get the symmetric measures, on the music of either.
        """
        kinds = [(estimate.kind == HUMAN, "boundaries_of" in estimate.provenance) for _, estimate in pairs]
        scores = {}
        for kind in set(kinds):
            alike = [pair for pair, own in zip(pairs, kinds, strict=True) if own == kind]
            scores[kind] = iter(self.every(alike, Measures(self.protocol, *kind, self.brief), mutual=kind[0]))
        return [next(scores[kind]) for kind in kinds]

    def every(self, pairs: Sequence[Pair], only: Container[str] | None = None, *, mutual: bool = False) -> list[Scores]:
        """Every measure, or `only` some. A method's letters earn nothing, and lose nothing, on a level of names."""
        structures = [
            (reference.structure, as_scored(estimate, reference, self.protocol)) for reference, estimate in pairs
        ]
        found = self.compare(structures, only, mutual=mutual)
        for (reference, estimate), scores in zip(pairs, found, strict=True):
            lettered = _lettered(estimate, reference, self.protocol)
            for own in (scores["levels"][level] for level in lettered if level in scores["levels"]):
                own |= {name: None for name in own if metric_called(name, self.protocol).family == NAMING}
        return found

    def baselines(
        self, references: Sequence[Structure], unrelated: Structure | None, only: Container[str] | None
    ) -> list[list[Scores]]:
        """Each baseline against each reference."""
        scores = self.compare(with_baselines(references, unrelated, self.protocol), only)
        return [scores[index :: len(BASELINES)] for index in range(len(BASELINES))]


def with_baselines(
    references: Sequence[Structure], unrelated: Structure | None, protocol: Protocol
) -> list[tuple[Structure, Structure]]:
    """The first reference paired with each baseline, then the second, and so on."""
    made = baselines(references, unrelated, protocol.scheme).values() if references else ()
    return list(product(references, made))


def as_scored(estimate: Reading, reference: Reading, protocol: Protocol) -> Structure:
    """A person's structure as it is, and an algorithm's in the terms of the protocol's scheme."""
    if not _adopts(estimate, protocol):
        return estimate.structure
    return adopted(estimate.structure, protocol.scheme, reference.structure.names)


def _lettered(estimate: Reading, reference: Reading, protocol: Protocol) -> set[str]:
    """The levels on which an algorithm has only letters for the reference's names."""
    if estimate.kind != ALGORITHM:
        return set()
    if protocol.scheme.stated:
        return unnamed(estimate.structure, protocol.scheme)
    named = {level.name for level in reference.structure.levels if has_words(level)}
    return {level.name for level in estimate.structure.levels if level.name in named and not has_words(level)}


def _adopts(estimate: Reading, protocol: Protocol) -> bool:
    return estimate.kind == ALGORITHM and protocol.scheme.stated


def best_variants(
    references: Sequence[Reading], estimate: Reading, protocol: Protocol, *, always: bool = False
) -> dict[str, Any] | None:
    """The mean over references of the best over each one's variants; None if there are none, or too many to try."""
    wanted = always or any(has_variants(reference.structure, protocol.scheme) for reference in references)
    segmented = all(reading.structure.levels for reading in (*references, estimate))
    if wanted and segmented and "boundaries_of" not in estimate.provenance:
        with suppress(InputError):
            found = [
                best_of_variants(each.structure, as_scored(estimate, each, protocol), protocol) for each in references
            ]
            return {name: mean(best[name] for best in found) for name in found[0]}
    return None


@dataclass(frozen=True, slots=True)
class Measures:
    """The measures that apply, by name. An algorithm that was given a person's boundaries earns nothing for them."""

    protocol: Protocol
    symmetric: bool
    given_boundaries: bool
    brief: bool

    def __contains__(self, name: object) -> bool:
        metric = metric_called(str(name), self.protocol)
        given = self.given_boundaries and (metric.family == BOUNDARIES or str(name).startswith("t_"))
        return (metric.symmetric or not self.symmetric) and not given and (in_summary(str(name)) or not self.brief)
