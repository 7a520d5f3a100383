"""Scoring many songs on several cores."""

from __future__ import annotations

import signal
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor

from analysis.metrics import Protocol
from analysis.readings import Reading
from analysis.structure import Structure
from analysis.study.song_scores import SongScores, score_song

#: A song's readings, and a reading of an unrelated song.
Work = tuple[Sequence[Reading], Structure | None]

#: Fewer songs than this for each process do not repay starting it.
_WORTH_A_PROCESS = 50

_work: list[Work] = []


def score_songs(work: Sequence[Work], protocol: Protocol, jobs: int) -> Iterator[SongScores]:
    """The songs' scores, in order."""
    jobs = min(jobs, len(work) // _WORTH_A_PROCESS)
    if jobs < 2:
        return (score_song(*song, protocol) for song in work)
    pool = ProcessPoolExecutor(jobs, initializer=_receive, initargs=(work,))
    return _closing(pool, pool.map(_score, range(len(work)), [protocol] * len(work), chunksize=8))


def _closing(pool: ProcessPoolExecutor, results: Iterator[SongScores]) -> Iterator[SongScores]:
    try:
        yield from results
    finally:
        pool.shutdown(cancel_futures=True)


def _receive(work: Sequence[Work]) -> None:
    """A forked process inherits the work, which is much quicker than sending it song by song."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _work.extend(work)


def _score(index: int, protocol: Protocol) -> SongScores:
    return score_song(*_work[index], protocol)
