"""The default engine: accuracy, real recordings, calibration, beats, robustness, speed, and memory on three hours.

    python -m benchmarks.engine [PART...] [--songs N]

Billboard and POP909 are scored on fold 0, which training never loads. Training prints the cross-validated figures.
"""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from analysis.audio.decode import SAMPLE_RATE, decode
from analysis.audio.features import Features
from analysis.batch import load
from analysis.engine.proposal import SILENCE
from analysis.engine.streams import window_means
from analysis.engine.training.corpus import TEST_FOLD, Labelled, fold_of
from analysis.engine.training.validation import letters_borne_out
from analysis.methods import run
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level, Segment, Structure
from benchmarks import real_songs
from benchmarks.common import ROOT, corpus, report
from benchmarks.msaf_peer import msaf_seconds, timed
from benchmarks.proposals import recordings, scored, song_names
from tests.support.distortions import DISTORTIONS, likeness

SETS = {"billboard": SECTIONS, "rwc_pop": SECTIONS, "pop909": PHRASES}


def held_out(name: str, limit: int | None) -> list[Path]:
    songs = [song for song in song_names(name) if name == "rwc_pop" or fold_of(song) == TEST_FOLD]
    return recordings(name, songs[:limit])


@cache
def proposal(path: Path) -> Structure:
    return run("auto", load(path)[0]).structure


def accuracy(limit: int | None) -> dict[str, Any]:
    figures = {}
    for name in SETS:
        proposals = {path.stem: proposal(path) for path in held_out(name, limit)}
        figures[name] = scored(name, proposals) | {"divided": _divided(proposals.values())}
    return figures


def _divided(structures: Iterable[Structure]) -> float:
    """The share of the sections longer than 10 s that hold two phrases or more."""
    divided = [
        any(start < time < end for time in structure[PHRASES].times)
        for structure in structures
        for start, end, segment in structure[SECTIONS].spans()
        if end - start > 10 and segment.label != SILENCE
    ]
    return round(float(np.mean(divided)), 3)


def real(limit: int | None) -> dict[str, Any]:
    """The real recordings: their form, the voice detector's mean AUC over a second, and CPU time from the file."""
    proposals, areas, seconds = {}, [], []
    for path in real_songs.recordings()[:limit]:
        start = time.process_time()
        features = load(path)[0]
        proposals[path.stem] = run("auto", features).structure
        seconds.append(time.process_time() - start)
        spans, times = np.loadtxt(path.with_suffix(".sung.tsv"), ndmin=2), features.times[:, None]
        sung = ((times > spans[:, 0]) & (times < spans[:, 1])).any(axis=1)
        areas.append(roc_auc_score(sung, window_means(features.voice, -5, 6)))
    figures = {"voice_auc": np.mean(areas), "song_cpu": np.median(seconds), "divided": _divided(proposals.values())}
    return real_songs.scored(proposals) | {key: round(float(value), 3) for key, value in figures.items()}


def calibration(limit: int | None) -> dict[str, Any]:
    """For boundaries, letters and functions, and in each fifth of the scale: how many, how sure, how often right."""
    figures = {}
    for name, level in SETS.items():
        paths = held_out(name, limit)
        pairs = [pair for path in paths for pair in _pairs(name, path, level)]
        figures[f"{name} boundaries"] = _reliability(row for pair in pairs for row in _boundary_outcomes(*pair))
        figures[f"{name} letters"] = _reliability(row for pair in pairs for row in _letter_outcomes(*pair))
    pairs = [pair for path in held_out("billboard", limit) for pair in _pairs("billboard", path, FUNCTIONS)]
    figures["billboard functions"] = _reliability(row for pair in pairs for row in _function_outcomes(*pair))
    return figures


def _reliability(outcomes: Iterable[tuple[float | None, bool]]) -> dict[str, Any]:
    confidence, hit = np.array(list(outcomes)).T
    fifths = [inside for fifth in range(5) if (inside := (confidence * 5).astype(int) == fifth).any()]
    bins = [[int(each.sum()), round(confidence[each].mean(), 3), round(hit[each].mean(), 3)] for each in fifths]
    error = sum(count * abs(stated - found) for count, stated, found in bins) / len(hit)
    return {"bins": bins, "expected_error": round(error, 3)}


def _pairs(name: str, path: Path, level: str) -> list[tuple[Level, Labelled]]:
    references = corpus(name).glob(f"{path.stem}.{'annotator*' if level == PHRASES else level}.lab")
    return [(proposal(path)[level], Labelled.read(reference)) for reference in references]


def _boundary_outcomes(level: Level, form: Labelled) -> list[tuple[float | None, bool]]:
    inner = [cut for cut in level.boundaries if form.music[0] + 2 < cut.time < form.music[1] - 2]
    return [(cut.confidence, np.abs(form.times - cut.time).min() <= 3) for cut in inner]


def _music(level: Level, form: Labelled) -> list[tuple[Segment, str]]:
    """Each segment but the silences, with the annotator's label at its middle."""
    spans = [span for span in level.spans() if span[2].label != SILENCE]
    return [(segment, str(form.at(np.array((start + end) / 2)))) for start, end, segment in spans]


def _letter_outcomes(level: Level, form: Labelled) -> list[tuple[float | None, bool]]:
    """The first letter cannot be wrong, and is left out."""
    segments, theirs = zip(*_music(level, form), strict=True)
    right = letters_borne_out(np.array([segment.label for segment in segments]), np.array(theirs))
    return [(segment.confidence, each) for segment, each in zip(segments, right, strict=True)][1:]


def _function_outcomes(level: Level, form: Labelled) -> list[tuple[float | None, bool]]:
    return [(segment.confidence, segment.label == theirs) for segment, theirs in _music(level, form)]


def beats(limit: int | None) -> dict[str, Any]:
    """F within 70 ms on the RWC renders."""
    import librosa
    from mir_eval.beat import f_measure

    rows = []
    for path in held_out("rwc_pop", limit):
        times, places = np.loadtxt(corpus("rwc_pop") / f"{path.stem}.beats.csv", delimiter=";", skiprows=1).T
        samples = decode(path).samples
        ours, theirs = Features.from_samples(samples), librosa.beat.beat_track(y=samples, units="time")[1]
        rows.append(
            [f_measure(times, ours.beats), f_measure(times[places == 1], ours.downbeats), f_measure(times, theirs)]
        )
    return dict(zip(("beat_f", "downbeat_f", "librosa_beat_f"), np.mean(rows, axis=0).round(3).tolist(), strict=True))


def robustness(limit: int | None) -> dict[str, Any]:
    """Agreement between the forms of real recordings and of their changed copies."""
    found: dict[str, list[dict[str, float]]] = {name: [] for name in DISTORTIONS}
    for path in sorted(corpus("recordings").glob("*.mp3"))[:limit]:
        samples = decode(path).samples
        for name, distort in DISTORTIONS.items():
            found[name].append(likeness(proposal(path), distort(samples)))
    return {
        name: {key: round(np.mean([row[key] for row in rows]), 3) for key in rows[0]} for name, rows in found.items()
    }


def speed(limit: int | None) -> dict[str, Any]:
    """Three songs on one thread. A song's time is the median, which leaves out each tool's first call."""
    paths, songs = held_out("rwc_pop", min(limit or 3, 3)), []
    for path in paths:
        start = time.process_time()
        run("auto", load(path)[0])
        songs.append(time.process_time() - start)
    with TemporaryDirectory() as folder:
        _, cpu, wall = timed(
            [sys.executable, ROOT / "manage.py", "segment", *paths, "--jobs=1", "--out", folder], folder
        )
    figures = {"song_cpu": np.median(songs), "process_cpu": cpu, "process_wall": wall}
    if peer := msaf_seconds(paths):
        theirs = dict(zip(figures, (np.median(peer.songs), peer.process_cpu, peer.process_wall), strict=True))
        figures |= {f"{key}_ratio": value / figures[key] for key, value in theirs.items()}
        figures |= {f"msaf_{key}": value for key, value in theirs.items()}
    else:
        print("MSAF was not timed; set SONGFORM_MSAF_PYTHON", file=sys.stderr)
    return {key: round(float(value), 2) for key, value in figures.items()}


def three_hours(limit: int | None) -> dict[str, Any]:
    """From samples to proposal. The peak is this process's, so this part runs first."""
    samples = np.resize(
        np.concatenate([decode(path).samples for path in held_out("rwc_pop", 3)]), 3 * 3600 * SAMPLE_RATE
    )
    start = time.process_time()
    sections = run("auto", Features.from_samples(samples)).structure[SECTIONS]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return {"cpu": round(time.process_time() - start, 1), "peak_mb": round(peak), "sections": len(sections.segments)}


PARTS: dict[str, Callable[[int | None], dict[str, Any]]] = {
    part.__name__: part for part in (three_hours, speed, accuracy, real, calibration, beats, robustness)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (all)")
    parser.add_argument("--songs", type=int, help="at most so many of each set")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part named {unknown.pop()}")
    figures = {}
    with threadpool_limits(1):
        for name in (name for name in PARTS if name in (options.parts or PARTS)):
            figures[name] = PARTS[name](options.songs)
            print(name, figures[name], file=sys.stderr)
    report(figures)


if __name__ == "__main__":
    main()
