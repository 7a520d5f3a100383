"""Does the gold check pass experts and catch careless tappers?

SALAMI's doubly annotated songs are split in two. One half sets the pass mark. On the other, the first annotator is the
only reference, and each simulated participant does three songs: as the second annotator did them, or carelessly.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from analysis.formats.corpus import read_corpus
from analysis.structure import SECTIONS, Level, Structure
from analysis.study import quality
from benchmarks.common import corpus, report

GOLD_SONGS, PARTICIPANTS = 3, 20_000

#: Each takes the reference's sections and returns its taps. Most are told how many sections there are.
Tapper = Callable[[Level, np.random.Generator], NDArray]
CARELESS: dict[str, Tapper] = {
    "random": lambda level, random: random.uniform(level.start, level.end, len(level.segments) - 1),
    "random_dense": lambda level, random: random.uniform(level.start, level.end, 3 * len(level.segments)),
    "even": lambda level, _: np.linspace(level.start, level.end, len(level.segments) + 1),
    "every_5_s": lambda level, _: np.arange(level.start, level.end, 5.0),
    "every_20_s": lambda level, _: np.arange(level.start, level.end, 20.0),
}


def tapped(level: Level, taps: NDArray) -> Structure:
    times = np.unique(np.clip([level.start, *taps, level.end], level.start, level.end))
    return Structure((Level.of(SECTIONS, times, "A" * (len(times) - 1)),))


def late(expert: Structure, random: np.random.Generator) -> Structure:
    """An expert who taps while listening and corrects nothing."""
    level = expert.hierarchy[0]
    return tapped(level, np.array(level.times[1:-1]) + random.normal(0.6, 0.4, len(level.segments) - 1))


def flagged(scores: Sequence[float | None], marks: quality.PassMarks, kind: str = "gold") -> float:
    """The share of participants whom the product's own rule flags."""
    songs = [quality.Evidence(1, gold=s) if kind == "gold" else quality.Evidence(1, peers=s) for s in scores]
    random = np.random.default_rng(1)
    draws = (random.choice(len(songs), GOLD_SONGS, replace=False) for _ in range(PARTICIPANTS))
    return sum(bool(quality.flags([songs[index] for index in draw], marks)) for draw in draws) / PARTICIPANTS


def main() -> None:
    songs = sorted(read_corpus([corpus("salami")]).songs, key=lambda song: song.name)
    pairs = [[reading.structure for reading in song.readings[:2]] for song in songs if len(song.readings) > 1]
    calibration, test = pairs[::2], pairs[1::2]
    marks, random = quality.PassMarks.for_songs(calibration), np.random.default_rng(0)

    def scores(make: Callable[[Structure, Structure], Structure]) -> list[float | None]:
        return [quality.best_score([reference], make(reference, expert)) for reference, expert in test]

    def careless(tap: Tapper) -> list[float | None]:
        return scores(lambda reference, _: tapped(reference.hierarchy[0], tap(reference.hierarchy[0], random)))

    caught = {name: flagged(careless(tap), marks) for name, tap in CARELESS.items()}
    one_peer = [quality.best_score([Structure(reference.hierarchy[:1])], expert) for reference, expert in test]
    report(
        {
            "experts_rejected": flagged(scores(lambda _, expert: expert), marks),
            "careless_caught": min(caught.values()),
            "caught": caught,
            "late_experts_rejected": flagged(scores(lambda _, expert: late(expert, random)), marks),
            "experts_flagged_by_one_peer": flagged(one_peer, marks, "peers"),
            "threshold": marks.mark(GOLD_SONGS),
            "pass_marks": marks.marks,
            "expert_mean": marks.expert_mean,
            "gold_songs": GOLD_SONGS,
            "calibration_songs": len(calibration),
            "test_songs": len(test),
        }
    )


if __name__ == "__main__":
    main()
