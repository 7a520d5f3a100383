"""Carry annotations to re-orchestrated, transposed, time-warped renders of RWC Pop and POP909.

    python -m benchmarks.transfer FOLDER [--tuning] [--commands]

Needs fluidsynth, fluid-soundfont-gm and mido. The renders are made once, into FOLDER. The method's constants were
chosen on other songs, among them those of --tuning. --commands measures `songform transfer` instead, on one
pair and on an hour of them.
"""

from __future__ import annotations

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from analysis import formats
from analysis.alignment.performances import essentials, transfer
from analysis.alignment.splicing import DOUBTFUL
from analysis.audio import SAMPLE_RATE
from analysis.audio.decode import decode
from analysis.audio.features import Features
from analysis.errors import InputError
from analysis.readings import Reading, SongReadings
from analysis.structure import SECTIONS, Level, Structure
from benchmarks.common import ROOT, corpus, report
from benchmarks.performances import Performance, perform, plan, render

#: The set, the ending of its annotations' names, and which of its songs are for tuning and for reporting.
SETS = (
    ("rwc_pop", ".sections.lab", slice(0, 8), slice(40, 52)),
    ("pop909", ".annotator1.lab", slice(0, 6), slice(40, 48)),
)
TOLERANCE = 0.25


@dataclass(frozen=True)
class Pair:
    old: Path
    new: Path
    sections: Level
    performance: Performance


def pairs(folder: Path, *, tuning: bool) -> list[Pair]:
    folder.mkdir(parents=True, exist_ok=True)
    found = []
    for name, ending, tuned, reported in SETS:
        for midi in sorted(corpus(name).glob("*.mid"))[tuned if tuning else reported]:
            rows = [line.split("\t") for line in midi.with_suffix(ending).read_text().splitlines()]
            sections = Level.of(SECTIONS, [*(float(row[0]) for row in rows), float(rows[-1][1])], [r[2] for r in rows])
            pair = Pair(
                folder / f"{midi.stem}.flac", folder / f"{midi.stem}-b.flac", sections, plan(midi.stem, sections)
            )
            if not pair.old.exists():
                render(midi, sections.end, pair.old)
            if not pair.new.exists():
                perform(midi, pair.performance, pair.new.with_suffix(".mid"))
                render(pair.new.with_suffix(".mid"), pair.performance.sections.end, pair.new)
            found.append(pair)
    return found


def errors(truth: Level, found: Level) -> np.ndarray:
    """For each inner boundary of `truth`, the seconds to the nearest one of `found`."""
    return np.abs(np.subtract.outer(truth.times[1:-1], found.times)).min(axis=1)


def plain_dtw(pair: Pair, old: Features, new: Features) -> Level:
    """The baseline: librosa's DTW on chroma, told the key."""
    from librosa.sequence import dtw

    chroma = np.roll(old.chroma, pair.performance.semitones, axis=1)
    path = dtw(chroma.T + 1e-6, new.chroma.T + 1e-6, metric="cosine")[1][::-1] * old.hop
    times = np.unique(np.interp(pair.sections.times, *path.T))
    return Level.of(SECTIONS, times, [""] * (len(times) - 1))


def accuracy(chosen: list[Pair]) -> dict[str, Any]:
    import librosa.sequence  # noqa: F401  Loading it is timed with the command.

    threadpool_limits(1)  # As in the command and the workers.
    features, results, seconds = [], [], []
    for pair in chosen:
        start = time.process_time()
        old, new = (essentials(Features.from_samples(decode(path).samples)) for path in (pair.old, pair.new))
        results.append(transfer(Structure((pair.sections,)), old, new))
        seconds.append(time.process_time() - start)
        features.append((old, new))
    levels = [(pair.performance.sections, one.structure[SECTIONS]) for pair, one in zip(chosen, results, strict=True)]
    missed = np.concatenate([errors(truth, found) for truth, found in levels]) > TOLERANCE
    wrong = np.concatenate([errors(found, truth) for truth, found in levels]) > TOLERANCE
    doubted = np.array([(b.confidence or 0) < DOUBTFUL for _, found in levels for b in found.boundaries[1:-1]])
    plain = [errors(p.performance.sections, plain_dtw(p, *both)) for p, both in zip(chosen, features, strict=True)]
    accepted = 0
    others = [(index, (index + step) % len(chosen)) for index in range(len(chosen)) for step in (1, 2)]
    for ours, theirs in others:
        with suppress(InputError):
            transfer(Structure((chosen[ours].sections,)), features[ours][0], features[theirs][1])
            accepted += 1
    return {
        "pairs": len(chosen),
        "with_a_jump": sum(pair.performance.change != "none" for pair in chosen),
        "boundaries": len(missed),
        "within_tolerance": round(1 - missed.mean(), 3),
        "precision": round(1 - wrong.mean(), 3),
        "same_labels": sum(truth.labels == found.labels for truth, found in levels),
        "plain_dtw_within_tolerance": round(float((np.concatenate(plain) <= TOLERANCE).mean()), 3),
        "wrong_and_doubted": [int((wrong & doubted).sum()), int(wrong.sum())],
        "right_and_doubted": [int((~wrong & doubted).sum()), int((~wrong).sum())],
        "least_match": round(min(one.match for one in results), 2),
        "other_pieces_accepted": [accepted, len(others)],
        "cpu_seconds_median_and_most": np.percentile(seconds, [50, 100]).round(2).tolist(),
    }


def command(chosen: list[Pair]) -> dict[str, Any]:
    """Run `songform transfer` on the pairs joined end to end. Its memory is that of the largest command so far."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        old = _joined([(pair.old, pair.sections) for pair in chosen], folder / "old.wav")
        new = _joined([(pair.new, pair.performance.sections) for pair in chosen], folder / "new.wav")
        (annotation,) = formats.write(SongReadings("old", (Reading(Structure((old,))),))).save(folder)
        arguments: list[str | Path] = [
            annotation,
            "--audio",
            folder / "old.wav",
            "--to",
            folder / "new.wav",
            "--out",
            folder,
        ]
        before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
        subprocess.run([sys.executable, ROOT / "manage.py", "transfer", *arguments], check=True, capture_output=True)
        after, wall = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter() - start
        found = formats.read(folder / "new.jams").song.readings[0].structure[SECTIONS]
    return {
        "minutes": round(old.end / 60, 1),
        "within_tolerance": round(float((errors(new, found) <= TOLERANCE).mean()), 3),
        "seconds": round(wall, 2),
        "cpu_seconds": round(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, 2),
        "peak_mb": after.ru_maxrss // 1024,
    }


def _joined(parts: list[tuple[Path, Level]], target: Path) -> Level:
    import soundfile

    times: list[float] = []
    with soundfile.SoundFile(target, "w", SAMPLE_RATE, 1) as file:
        for path, sections in parts:
            times += [file.frames / SAMPLE_RATE + time for time in sections.times[:-1]]
            file.write(decode(path).samples)
        times.append(file.frames / SAMPLE_RATE)
    return Level.of(SECTIONS, times, [label for _, sections in parts for label in sections.labels])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--commands", action="store_true")
    options = parser.parse_args()
    chosen = pairs(options.folder, tuning=options.tuning)
    if options.commands:
        hour = int(np.searchsorted(np.cumsum([pair.sections.end for pair in chosen]), 3600)) + 1
        report({"song": command(chosen[:1]), "hour": command(chosen[:hour])})
    else:
        report(accuracy(chosen))


if __name__ == "__main__":
    main()
