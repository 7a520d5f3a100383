"""Comparing two files, either of which may hold several readings."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analysis.errors import InputError
from analysis.metrics import DEFAULT, Protocol, confusions
from analysis.metrics.spans import LATE, doubtful, impossible
from analysis.readings import ALGORITHM, HUMAN, Reading
from analysis.structure import FUNCTIONS, Structure
from analysis.study.columns import mean_scores
from analysis.study.scorer import Pair, Scorer, as_scored, best_variants
from analysis.study.song_scores import of_kind


def named(readings: Sequence[Reading], name: str | None) -> Sequence[Reading]:
    """The reading with that annotator's name, in any letter case if that is unambiguous; with no name, all."""
    if name is None:
        return readings
    found = [r for r in readings if r.annotator == name] or [r for r in readings if r.annotator.lower() == name.lower()]
    if not found:
        raise InputError(f"there is no annotation by '{name}' (annotations: {_names(readings)})")
    return found


def pairs_of(references: Sequence[Reading], estimates: Sequence[Reading]) -> list[Pair]:
    """One estimate against every person's reference; or, for two versions of one file, each reading against its own."""
    own = {(reading.annotator, reading.kind): reading for reading in references}
    if len(estimates) > 1 and own.keys() == {(reading.annotator, reading.kind) for reading in estimates}:
        return [(own[estimate.annotator, estimate.kind], estimate) for estimate in estimates]
    estimate, *others = of_kind(estimates, ALGORITHM) or estimates
    if others:
        raise InputError(f"there are several annotations ({_names(estimates)}); choose one with --estimate-by")
    rest = [reading for reading in references if reading != estimate] or references
    return [(reference, estimate) for reference in of_kind(rest, HUMAN) or rest]


def misfit(pairs: Sequence[Pair], duration: float | None = None) -> str | None:
    """A warning if an estimate's length is suspect, for a song of `duration` seconds or as long as the references.

    Raises InputError if the estimate cannot belong to the song.
    """
    seconds = max(duration or 0, *(reference.structure.end for reference, _ in pairs))
    for _, estimate in pairs:
        if reason := impossible(estimate.structure, seconds):
            raise InputError(f"the estimate cannot be of this song: {reason}")
    reason = next(filter(None, (doubtful(estimate.structure, seconds) for _, estimate in pairs)), None)
    return reason and f"the estimate is scored on the reference's span: {reason}"


def unlike_levels(pairs: list[Pair], protocol: Protocol = DEFAULT) -> tuple[str, str] | None:
    """Where no level's name is shared and each side has but one, those two are what was meant."""
    scored = [(reference.structure, as_scored(estimate, reference, protocol)) for reference, estimate in pairs]
    first, second = (
        list(dict.fromkeys(name for one in side for name in (*one.names, *one.mark_names)))
        for side in zip(*scored, strict=True)
    )
    if set(first) & set(second):
        return None
    if len(first) > 1 or len(second) > 1:
        raise InputError(f"no level is in both ({', '.join(first)}; {', '.join(second)}); pair two with --levels")
    return first[0], second[0]


def on_levels(pair: Pair, reference_level: str, estimate_level: str) -> Pair:
    """Each reading cut down to one level, both under the reference's name."""
    levels = []
    for reading, name in zip(pair, (reference_level, estimate_level), strict=True):
        if (level := reading.structure.get(name)) is None:
            raise InputError(f"there is no level '{name}' (levels: {', '.join(reading.structure.names)})")
        levels.append(Structure((replace(level, name=reference_level),)))
    return replace(pair[0], structure=levels[0]), replace(pair[1], structure=levels[1])


def comparison(pairs: Sequence[Pair], protocol: Protocol, *, variants: bool = False) -> dict[str, Any]:
    """The mean of `compare` over the pairs; with `confusions`, `confusion` and `best_of_variants` where those apply."""
    protocol = protocol.on(reading.structure for pair in pairs for reading in pair)
    mutual = all(map(_are_peers, pairs))
    result = mean_scores(Scorer(protocol).every(pairs, mutual=mutual))
    seconds: dict[str, dict[str, dict[str, float]]] = {}
    for reference, estimate in pairs:
        scored = as_scored(estimate, reference, protocol)
        for level, rows in confusions(reference.structure, scored, protocol, mutual=mutual).items():
            for label, row in rows.items():
                own = seconds.setdefault(level, {}).setdefault(label, {})
                own |= {other: own.get(other, 0) + value / len(pairs) for other, value in row.items()}
    one_estimate = all(estimate is pairs[0][1] for _, estimate in pairs)
    references = [reference for reference, _ in pairs]
    best = best_variants(references, pairs[0][1], protocol, always=variants) if one_estimate else None
    extras = {"confusions": seconds, "confusion": seconds.get(FUNCTIONS), "best_of_variants": best}
    return result | {name: value for name, value in extras.items() if value}


def _are_peers(pair: Pair) -> bool:
    """Whether both are by named people. A file seldom says that it is an algorithm's, so a late end rules that out."""
    reference, estimate = pair
    named = all(reading.kind == HUMAN and reading.annotator for reading in pair)
    return named and estimate.structure.end <= reference.structure.end + LATE


def _names(readings: Sequence[Reading]) -> str:
    return ", ".join(reading.annotator or "unnamed" for reading in readings[:12]) + ", …" * (len(readings) > 12)
