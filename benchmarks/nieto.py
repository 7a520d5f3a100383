"""Nieto and Bello's three experiments with 2D Fourier magnitudes, on Billboard in place of the Beatles."""

import argparse
from collections import defaultdict

import numpy as np

from analysis.audio.features import Features
from analysis.engine.training.corpus import Labelled
from analysis.methods import run
from analysis.metrics import segment
from analysis.structure import Level
from benchmarks.common import corpus, report
from benchmarks.methods import untuned_songs

MEASURES = ("pairwise_f", "pairwise_precision", "pairwise_recall", "entropy_f", "over", "under")


def scores(reference: Level, estimate: Level) -> list[float]:
    """As mir_eval defines them, over the span of the reference."""
    inner = [time for time in estimate.times if reference.start < time < reference.end]
    edges = np.array([reference.start, *inner, reference.end])
    labels = [estimate.segments[i].label for i in np.searchsorted(estimate.times[1:-1], edges[:-1], "right")]
    pair = (_intervals(np.array(reference.times)), [s.label for s in reference.segments], _intervals(edges), labels)
    (precision, recall, f), (over, under, entropy) = segment.pairwise(*pair), segment.nce(*pair)
    return [f, precision, recall, entropy, over, under]


def _intervals(times: np.ndarray) -> np.ndarray:
    return np.column_stack([times[:-1], times[1:]]) - times[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--songs", type=int)
    songs, rows = untuned_songs()[: parser.parse_args().songs], defaultdict(list)
    for song in songs:
        features = Features.load(corpus("billboard") / f"{song}.npz")
        labelled = Labelled.read(corpus("billboard") / f"{song}.sections.lab")
        truth = Level.of("sections", labelled.times, labelled.labels)
        estimated = run("fmc2d", features).structure["sections"]
        trials = {"1: true boundaries, true K": (truth, min(26, len(set(truth.labels))))}
        trials |= {f"2: true boundaries, K {k or 'auto'}": (truth, k) for k in (3, 4, 5, 6, 0)}
        trials |= {f"3: estimated boundaries, K {k or 'auto'}": (estimated, k) for k in (4, 5, 6, 7, 0)}
        for name, (boundaries, types) in trials.items():
            grouped = run("fmc2d", features, boundaries=boundaries, types=types).structure["sections"]
            rows[name].append(scores(truth, grouped))
    means = {
        name: dict(zip(MEASURES, np.mean(each, axis=0).round(3).tolist(), strict=True)) for name, each in rows.items()
    }
    report({"songs": len(songs), **means})


if __name__ == "__main__":
    main()
