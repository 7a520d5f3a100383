"""One algorithm's scores in detail: on each song, against each annotator, and against whichever suits it best."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from analysis.study.agreement import MAX_PEERS
from analysis.study.annotators import MATRIX_SIZE
from analysis.study.columns import nest
from analysis.study.gathering import spread
from analysis.study.sample import Sample, by_frequency
from analysis.study.schema import AlgorithmDetails
from analysis.study.song_scores import FIRST_ALGORITHM
from analysis.study.statistics import numbers


def details(sample: Sample, name: str, places: NDArray) -> AlgorithmDetails:
    """For the algorithm `name`, on the headline columns that `sample` has. `places` has its place in each song."""
    references = np.minimum(sample.sizes, MAX_PEERS + 1)
    songs, rows = spread(references)
    table = sample.scores.against.table(sample.numbers[songs], (places * references)[songs] + rows, sample.columns)
    best = np.fmax.reduceat(table, np.flatnonzero(rows == 0))
    names, people = sample.people
    is_reference = spread(sample.sizes)[1] <= MAX_PEERS
    return {
        "doubtful": sum(name in song.doubtful for song in sample.songs),
        "per_song": nest(sample.columns, map(numbers, sample.table(FIRST_ALGORITHM + places).T.round(6))),
        "annotators": [
            {"name": names[person], "songs": len(own), **sample.summary(table[own])}
            for person, own in by_frequency(people[is_reference])[:MATRIX_SIZE]
        ],
        "best_annotator": sample.summary(best) if len(table) > len(best) else None,
    }
