"""Accuracy and time of every method on the RWC renders and on Billboard, and time beside MSAF's counterparts."""

import argparse
import sys
import time
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from threadpoolctl import threadpool_limits

from analysis import synth
from analysis.audio.decode import SAMPLE_RATE
from analysis.audio.features import SHAPES
from analysis.audio.playback import write_audio
from analysis.engine.training.corpus import TEST_FOLD, fold_of
from analysis.methods import METHODS, run
from analysis.methods.batch import load
from analysis.structure import Structure
from benchmarks.common import report
from benchmarks.msaf_peer import msaf_seconds
from benchmarks.proposals import recordings, scored, song_names

#: MSAF's names for the boundaries and the labels of each method that it also has.
COUNTERPARTS = {"fmc2d": ("sf", "fmc2d"), "foote": ("foote", "fmc2d"), "laplacian": ("scluster", "scluster")}
PARTS = ("rwc_pop", "billboard", "speed")


def untuned_songs() -> list[str]:
    """Billboard without every fifth song, on which the methods' defaults were chosen."""
    return [song for index, song in enumerate(song_names("billboard")) if index % 5]


def accuracy(name: str, songs: list[str], methods: list[str]) -> dict[str, Any]:
    """Each method's scores, and its CPU seconds a song once the features are there."""
    found: dict[str, dict[str, Structure]] = defaultdict(dict)
    spent: dict[str, float] = defaultdict(float)
    for song, path in zip(songs, recordings(name, songs), strict=True):
        features = load(path)[0]
        for feature in filter(features.has, SHAPES):
            features[feature]
        for method in methods:
            if method != "auto" or name != "billboard" or fold_of(song) == TEST_FOLD:
                if not found[method]:
                    run(method, features)
                start = time.process_time()
                found[method][song] = Structure((run(method, features).structure["sections"],))
                spent[method] += time.process_time() - start
    figures = {m: {**scored(name, each), "seconds": round(spent[m] / len(each), 3)} for m, each in found.items()}
    for method, row in figures.items():
        print(f"{name:<10}{method:<10}", *(f"{key} {value}" for key, value in row.items()), sep="  ", file=sys.stderr)
    return figures


def speed(paths: list[Path], methods: list[str]) -> dict[str, Any]:
    """CPU seconds a song from the audio file to the result. Both sides first warm up on a short piece."""
    figures = {}
    with TemporaryDirectory() as folder:
        write_audio(warm_up := Path(folder) / "warm-up.flac", synth.piece("ABAB").render(), SAMPLE_RATE)
        for method in methods:
            run(method, load(warm_up)[0])
            start = time.process_time()
            for path in paths:
                run(method, load(path)[0])
            ours = (time.process_time() - start) / len(paths)
            figures[method] = {"seconds": round(ours, 3)}
            if method in COUNTERPARTS and (peer := msaf_seconds([warm_up, *paths], *COUNTERPARTS[method])):
                theirs = sum(peer.songs[1:]) / len(paths)
                figures[method] |= {"msaf_seconds": round(theirs, 1), "speedup": round(theirs / ours, 1)}
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--songs", type=int, help="score at most this many songs of each set")
    parser.add_argument("--timed", type=int, default=2, help="RWC songs to time from audio (default 2)")
    options = parser.parse_args()
    threadpool_limits(1)
    sets = {"rwc_pop": song_names("rwc_pop"), "billboard": untuned_songs()}
    figures = {n: accuracy(n, sets[n][: options.songs], options.methods) for n in sets if n in options.parts}
    if "speed" in options.parts:
        figures["from_audio"] = speed(recordings("rwc_pop", sets["rwc_pop"][: options.timed]), options.methods)
    report(figures)


if __name__ == "__main__":
    main()
