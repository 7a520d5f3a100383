"""The metrics against mir_eval, on real pairs and a three-hour recording, and a whole study of SALAMI.

The full set for a two-level pair is the flat measures on each level and the hierarchical ones on both.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import time
import timeit
import tracemalloc
import warnings
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import mir_eval

import analysis.metrics.hierarchy
import analysis.metrics.segment
from analysis.formats.corpus import read_corpus
from analysis.metrics import compare
from analysis.structure import PHRASES, SECTIONS, Level, Structure, letter
from benchmarks.common import ROOT, corpus, report
from tests.support import made_up
from tests.support.oracle import Pair, difference, full_set

THREE_HOURS = 3 * 3600.0


def real_pairs(name: str, count: int) -> list[Pair]:
    """A seeded sample of the pairs that mir_eval accepts: two levels each, which end together."""
    songs = read_corpus([corpus(name)]).songs
    pairs = [(song.readings[0].structure, song.readings[1].structure) for song in songs if len(song.readings) > 1]
    usable = [pair for pair in pairs if all(_two_even_levels(side) for side in pair)]
    return random.Random(0).sample(usable, count)


def _two_even_levels(structure: Structure) -> bool:
    return len(structure.hierarchy) == 2 and len({level.end for level in structure.hierarchy}) == 1


def long_reading(seed: int) -> Structure:
    """Three hours of eight-second phrases, four to a section."""
    chance = random.Random(seed)
    times = [0.0, *accumulate(chance.uniform(6, 10) for _ in range(1360))]
    times = [time * THREE_HOURS / times[-1] for time in times[:-1]] + [THREE_HOURS]
    sections = [letter(index // 10 + chance.randrange(4)) for index in range(340)]
    phrases = [f"{label}{chance.randrange(3)}" for label in sections for _ in range(4)]
    return Structure((Level.of(SECTIONS, times[::4], sections), Level.of(PHRASES, times, phrases)))


def timed(library: Any, pair: Pair) -> tuple[float, Any]:
    """The CPU seconds that one run of the full set takes, and its scores."""
    start = time.process_time()
    scores = full_set(library, pair)
    return time.process_time() - start, scores


def side_by_side(pairs: Sequence[Pair]) -> dict[str, float]:
    """Each library scores each pair once, after one short pair that is not timed."""
    warm_up = made_up.structure(0, 0), made_up.structure(0, 1)
    for library in (mir_eval, analysis.metrics):
        full_set(library, warm_up, frame_size=2.0)
    theirs, ours, worst = 0.0, 0.0, 0.0
    for pair in pairs:
        (their_time, expected), (our_time, found) = timed(mir_eval, pair), timed(analysis.metrics, pair)
        theirs, ours, worst = theirs + their_time, ours + our_time, max(worst, difference(found, expected))
    return {"mir_eval": theirs / len(pairs), "songform": ours / len(pairs), "difference": worst}


def three_hours() -> dict[str, float]:
    """mir_eval would need 108,000 frames squared, 12 GB for each matrix, so it is run at 10 s frames only."""
    pair = long_reading(1), long_reading(2)
    taken = min(timed(analysis.metrics, pair)[0] for _ in range(3))
    tracemalloc.start()
    full_set(analysis.metrics, pair)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    coarse = (full_set(library, pair, frame_size=10.0, window=60.0) for library in (analysis.metrics, mir_eval))
    return {"three_hours_seconds": taken, "three_hours_mb": peak / 2**20, "three_hours_difference": difference(*coarse)}


def _children_seconds() -> float:
    """The CPU time of the commands that have ended."""
    times = os.times()
    return times.children_user + times.children_system


def salami_study() -> dict[str, float]:
    command = [sys.executable, str(ROOT / "manage.py"), "agreement", str(corpus("salami")), "--json"]
    start = _children_seconds()
    study = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    sections = study["levels"][SECTIONS]
    return {
        "salami_seconds": _children_seconds() - start,
        "salami_songs": study["counts"]["compared_songs"],
        **{name: sections[name]["mean"] for name in ("boundary_f_0.5_mirex", "boundary_f_3_mirex", "pairwise_f")},
        "l_measure": study["l_measure"]["mean"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=4, help="SALAMI pairs to time; mir_eval needs seconds for each")
    warnings.simplefilter("ignore")
    pairs = real_pairs("salami", parser.parse_args().pairs)
    salami, spam = side_by_side(pairs), side_by_side(real_pairs("spam", 1))
    figures = {
        "speedup": salami["mir_eval"] / salami["songform"],
        "mir_eval_seconds": salami["mir_eval"],
        "songform_ms": 1000 * salami["songform"],
        "compare_ms": 1000
        * min(timeit.repeat(lambda: [compare(*pair) for pair in pairs], timer=time.process_time, number=1))
        / len(pairs),
        "max_difference": max(salami["difference"], spam["difference"]),
        **three_hours(),
        **salami_study(),
    }
    figures["salami_in_mir_eval_pairs"] = figures["salami_seconds"] / salami["mir_eval"]
    report({name: float(f"{value:.4g}") for name, value in figures.items()})


if __name__ == "__main__":
    main()
