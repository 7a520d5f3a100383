"""One song's scores in full: each pair, each algorithm, and the baselines."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from analysis.readings import ALGORITHM, HUMAN, Reading
from analysis.structure import Structure
from analysis.study.agreement import MAX_PEERS, compared_pairs, pair_agreement
from analysis.study.baselines import BASELINES
from analysis.study.columns import all_columns, headline, mean_scores
from analysis.study.scorer import Scorer, best_variants
from analysis.study.song_scores import is_exposed, of_kind
from analysis.study.statistics import mean


def song_report(
    readings: Sequence[Reading],
    unrelated: Structure | None,
    scorer: Scorer,
    *,
    include_exposed: bool,
    brief: bool = False,
) -> dict[str, Any]:
    """Every pair is listed. One that is not `counted` holds work made after seeing another, and enters no mean.

    If `brief`, the baselines get the headline measures only.
    """
    humans, algorithms = of_kind(readings, HUMAN), of_kind(readings, ALGORITHM)
    humans.sort(key=lambda human: is_exposed(human) and not include_exposed)
    counted = [human for human in humans if include_exposed or not is_exposed(human)]
    references = counted[: MAX_PEERS + 1]
    scheme = scorer.protocol.on(human.structure for human in humans).scheme
    if not scorer.protocol.scheme:
        scorer = Scorer(replace(scorer.protocol, scheme=scheme))
    levels = tuple(name for human in references for name in scheme.names_in(human.structure))
    few = frozenset(column.metric for column in headline(all_columns(levels, scorer.protocol)))

    def scored(chosen: list[tuple[int, Reading]]) -> list[dict[str, Any]]:
        found = scorer.pairs([(humans[first], second) for first, second in chosen])
        return [
            {"reference": humans[first].annotator, "estimate": second.annotator, "kind": second.kind}
            | {"counted": first < len(counted) and (include_exposed or not is_exposed(second))}
            | scores
            for (first, second), scores in zip(chosen, found, strict=True)
        ]

    between = scored([(i, humans[j]) for i, j in compared_pairs(len(humans))])
    against = [scored([(i, algorithm) for i in range(len(humans[: MAX_PEERS + 1]))]) for algorithm in algorithms]
    made = scorer.baselines([human.structure for human in references], unrelated, few if brief else None)
    return {
        **mean_scores([each for each in between if each["counted"]]),
        "agreement": mean(pair_agreement(each, scheme) for each in between if each["counted"]),
        "algorithms": [
            {"name": algorithm.annotator, "best_of_variants": best_variants(references, algorithm, scorer.protocol)}
            | mean_scores([each for each in pairs if each["counted"]])
            for algorithm, pairs in zip(algorithms, against, strict=True)
        ],
        "baselines": {name: mean_scores(scores) for name, scores in zip(BASELINES, made, strict=True)},
        "pairs": [*between, *(each for pairs in against for each in pairs)],
    }
