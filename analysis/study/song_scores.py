"""Everything that a study needs from one song, averaged within the song. A report is assembled from these."""

from __future__ import annotations

import signal
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import chain, islice

import numpy as np
import orjson
from numpy.typing import NDArray

from analysis.memory import keep_freed_memory
from analysis.metrics import WHOLE_METRICS, Protocol, Scores, metrics_of
from analysis.metrics.batches import size_of
from analysis.metrics.spans import doubtful
from analysis.readings import ALGORITHM, HUMAN, UNRANKED, Reading, earlier_revisions, is_superseded
from analysis.scheme import NAMES
from analysis.structure import Level, Structure
from analysis.study.agreement import MAX_PEERS, coincidences, compared_pairs, habits, pair_agreement
from analysis.study.baselines import BASELINES
from analysis.study.columns import all_columns, is_headline
from analysis.study.scorer import Measures, Scorer, best_variants, with_baselines
from analysis.study.statistics import column_means, mean
from analysis.study.variants import VARIANT_METRICS

#: The rows of `SongScores.means`: the annotators against each other, then the baselines, then the algorithms.
HUMANS, FIRST_ALGORITHM = 0, 1 + len(BASELINES)

#: A song's readings, and a reading of an unrelated song.
Work = tuple[Sequence[Reading], Structure | None]

#: Fewer songs than this for each process do not repay starting it.
_WORTH_A_PROCESS = 200
#: About how large the pairs of a batch are, as `size_of` counts it.
_BATCH = 350_000

_ARRAYS = ("means", "pair_scores", "habits", "best_variants", "each")

_work: list[Work] = []


@dataclass(frozen=True, slots=True)
class SongScores:
    """Arrays hold NaN for an undefined score, and their columns are `all_columns(levels)` or its headline."""

    levels: tuple[str, ...]
    annotators: list[str]
    algorithms: list[str]
    #: The levels that two or more annotators have.
    shared: list[str]
    pairs: list[tuple[int, int]]
    pair_figures: list[float | None]
    #: For each level of names.
    coincidences: dict[str, list[tuple[str, str, float]]]
    #: [row, column], [pair, headline column], [level, annotator, habit] and [algorithm, variant measure].
    means: NDArray
    pair_scores: NDArray
    habits: NDArray
    best_variants: NDArray
    #: The algorithms whose output ends far from the annotators'.
    doubtful: list[str]
    #: [row, column]: the rows of `between`, and then those of `against`.
    each: NDArray

    @property
    def between(self) -> NDArray:
        """[pair, column]: each of `pairs`."""
        return self.each[: len(self.pairs)]

    @property
    def against(self) -> NDArray:
        """[algorithm, annotator, column], for the first annotators, who are the references."""
        references = min(len(self.annotators), MAX_PEERS + 1)
        return self.each[len(self.pairs) :].reshape(len(self.algorithms), references, self.means.shape[1])

    @property
    def agreement(self) -> float | None:
        return mean(self.pair_figures)

    def to_bytes(self) -> bytes:
        """A line of JSON with each array's shape in its place, and then the arrays' numbers."""
        head = orjson.dumps(self, default=np.shape, option=orjson.OPT_APPEND_NEWLINE)
        return b"".join([head, *(getattr(self, name).astype("<f8").tobytes() for name in _ARRAYS)])

    @classmethod
    def from_bytes(cls, data: bytes) -> SongScores:
        """Undo `to_bytes`."""
        start = data.index(b"\n") + 1
        fields = orjson.loads(data[:start])
        for name in _ARRAYS:
            fields[name] = np.ndarray(fields[name], "<f8", data, start)
            start += fields[name].nbytes
        return cls(**fields | {"levels": tuple(fields["levels"])})


class _Song:
    """What is compared in one song. A consensus is left out: it contains the work of those who would be scored."""

    def __init__(self, readings: Sequence[Reading], unrelated: Structure | None, protocol: Protocol) -> None:
        self.humans, self.algorithms = of_kind(readings, HUMAN), of_kind(readings, ALGORITHM)
        self.structures, self.pairs = [human.structure for human in self.humans], compared_pairs(len(self.humans))
        self.references, scheme = self.humans[: MAX_PEERS + 1], protocol.scheme
        self.levels = tuple(scheme.ordered(name for one in self.structures for name in scheme.names_in(one)))
        self.between = [(self.humans[i], self.humans[j]) for i, j in self.pairs]
        self.against = [(human, algorithm) for algorithm in self.algorithms for human in self.references]
        compared = self.structures[: MAX_PEERS + 1] if self.pairs or self.algorithms else []
        self.baselines = with_baselines(compared, unrelated, protocol)

    def scores(
        self, between: list[Scores], against: list[Scores], baselines: NDArray, habits: NDArray, protocol: Protocol
    ) -> SongScores:
        """From the scores of its pairs. `baselines` is [pair, column]."""
        structures, levels, scheme = self.structures, self.levels, protocol.scheme
        columns = all_columns(levels, protocol)
        each = _table(between + against, levels, protocol)
        means = [
            column_means(each[: len(between), None]),
            column_means(baselines.reshape(len(baselines) // len(BASELINES), len(BASELINES), len(columns))),
        ]
        if against:
            by_algorithm = each[len(between) :].reshape(len(self.algorithms), -1, len(columns))
            means.append(column_means(by_algorithm.swapaxes(0, 1)))
        best = [best_variants(self.references, algorithm, protocol) or {} for algorithm in self.algorithms]
        names = [algorithm.annotator or "Algorithm" for algorithm in self.algorithms]
        end = max((structure.end for structure in structures), default=0.0)
        return SongScores(
            levels=levels,
            annotators=[human.annotator or f"Annotator {index + 1}" for index, human in enumerate(self.humans)],
            algorithms=names,
            shared=[name for name in levels if any(name in scores["levels"] for scores in between)],
            pairs=self.pairs,
            pair_figures=[pair_agreement(scores, scheme) for scores in between],
            coincidences={n: _coincidences(structures, n, protocol) for n in levels if scheme[n].kind == NAMES},
            means=np.concatenate(means),
            pair_scores=each[: len(between)].take(_headline_places(levels, protocol), 1),
            habits=habits,
            best_variants=np.array([[own.get(name) for name in VARIANT_METRICS] for own in best], float),
            doubtful=[name for name, own in zip(names, self.algorithms, strict=True) if doubtful(own.structure, end)],
            each=each,
        )


def score_together(work: Sequence[Work], scorer: Scorer) -> list[SongScores]:
    """The scores of some songs, by a `scorer` whose protocol has a scheme. The pairs of all are scored at once."""
    keep_freed_memory()
    protocol = scorer.protocol
    songs = [_Song(*song, protocol) for song in work]
    between = iter(scorer.pairs([pair for song in songs for pair in song.between]))
    against = iter(scorer.pairs([pair for song in songs for pair in song.against]))
    alike = defaultdict(list)
    for song in songs:
        alike[song.levels, not song.algorithms].append(song)
    tables = {}
    for (levels, symmetric), own in alike.items():
        pairs = [pair for song in own for pair in song.baselines]
        table = scorer.table(pairs, all_columns(levels, protocol), Measures(protocol, symmetric, False, scorer.brief))
        for song in own:
            tables[song], table = table[: len(song.baselines)], table[len(song.baselines) :]
    found = []
    for song, own_habits in zip(songs, _habits(songs), strict=True):
        scores = list(islice(between, len(song.between))), list(islice(against, len(song.against)))
        found.append(song.scores(*scores, tables[song], own_habits, protocol))
    return found


def _habits(songs: Sequence[_Song]) -> Iterator[NDArray]:
    """Each song's, as [level, annotator, habit]."""
    levels: list[Level | None] = []
    pairs = []
    for song in songs:
        for name in song.levels:
            pairs += [(len(levels) + i, len(levels) + j) for i, j in song.pairs]
            levels += [structure.get(name) for structure in song.structures]
    table = habits(levels, pairs)
    for song in songs:
        size = len(song.levels) * len(song.structures)
        yield table[:size].reshape(len(song.levels), len(song.structures), 3)
        table = table[size:]


def in_batches(work: Sequence[Work]) -> Iterator[slice]:
    """`work` in parts that repay scoring together. Each takes a fraction of a second, or is a single song."""
    start, size = 0, 0.0
    for stop, (readings, _) in enumerate(work, 1):
        segments = sum(size_of(level) for one in readings for level in one.structure.levels)
        size += segments * (min(len(readings), MAX_PEERS) + 2 * len(BASELINES))
        if size > _BATCH or stop == len(work):
            yield slice(start, stop)
            start, size = stop, 0.0


def _coincidences(structures: Sequence[Structure], name: str, protocol: Protocol) -> list[tuple[str, str, float]]:
    levels = [level for structure in structures if (level := structure.get(name))]
    return [(*labels, seconds) for labels, seconds in coincidences(levels, protocol).items()]


def of_kind(readings: Sequence[Reading], kind: str) -> list[Reading]:
    """Without empty readings, and without a second version of someone's reading, which is no second opinion.

    An algorithm's is also left out if it has had the answer.
    """
    left_out = {"version_of", *(UNRANKED if kind == ALGORITHM else ())}
    return [r for r in readings if r.kind == kind and not r.structure.empty and left_out.isdisjoint(r.provenance)]


def is_exposed(reading: Reading) -> bool:
    """Whether a person made it after seeing another reading of the song."""
    return reading.kind == HUMAN and reading.provenance.get("independent") is False


def with_last_independent(readings: Sequence[Reading]) -> tuple[Reading, ...]:
    """One revision for each person: of exposed work, the last independent one if `readings` has it."""

    def studied(reading: Reading) -> Reading:
        blind = (
            [one for one in earlier_revisions(reading, readings) if not is_exposed(one)] if is_exposed(reading) else []
        )
        return replace(reading, structure=blind[-1].structure, provenance={}) if blind else reading

    return tuple(studied(reading) for reading in readings if not is_superseded(reading))


def _table(rows: Sequence[Scores], levels: tuple[str, ...], protocol: Protocol) -> NDArray:
    """[row, column], for `all_columns`."""
    metrics = [(level, metrics_of(level, protocol)) for level in levels]
    table: list[float | None] = []
    for scores in rows:
        for level, names in metrics:
            table += map(scores["levels"].get(level, {}).get, names)
        table += map(scores.get, WHOLE_METRICS)
    return np.array(table, float).reshape(len(rows), len(all_columns(levels, protocol)))


@lru_cache(maxsize=256)
def _headline_places(levels: tuple[str, ...], protocol: Protocol) -> NDArray:
    return np.flatnonzero([is_headline(column.metric) for column in all_columns(levels, protocol)])


def score_songs(work: Sequence[Work], scorer: Scorer, jobs: int = 1) -> Iterator[SongScores]:
    """The songs' scores, in order, from up to `jobs` processes."""
    jobs = min(jobs, len(work) // _WORTH_A_PROCESS)
    if jobs < 2:
        for part in in_batches(work):
            yield from score_together(work[part], scorer)
        return
    pool = ProcessPoolExecutor(jobs, initializer=_receive, initargs=(work,))
    try:
        yield from chain.from_iterable(pool.map(partial(_score, scorer), in_batches(work)))
    finally:
        pool.shutdown(cancel_futures=True)


def _receive(work: Sequence[Work]) -> None:
    """A forked process inherits the work, which is much quicker than sending it song by song."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _work.extend(work)


def _score(scorer: Scorer, part: slice) -> list[SongScores]:
    return score_together(_work[part], scorer)
