"""How far boundaries land from their true place when a real recording is replaced by an edited copy.

Each recording is edited in several ways, encoded as MP3 and decoded again. Boundaries lie every 7.3 s and on both
edges of every edit. Other recordings stand in for a different song.
"""

import argparse
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import permutations
from pathlib import Path
from typing import Any

import av
import numpy as np
import soxr

from analysis.alignment import align, fingerprint
from analysis.audio.decode import SAMPLE_RATE, decode
from analysis.audio.playback import write_audio
from analysis.errors import InputError
from analysis.structure import Level, Structure
from benchmarks.common import corpus, report

Edit = tuple[str, np.ndarray, Callable[[float], float], list[float]]


def edits(samples: np.ndarray, rng: np.random.Generator) -> Iterator[Edit]:
    """Each edit's name, its samples, the true map of times, and the times at which it cuts."""
    duration = len(samples) / SAMPLE_RATE
    start = rng.uniform(0.2, 0.5) * duration
    end = start + rng.uniform(0.05, 0.2) * duration
    offset = rng.uniform(0.1, 5)
    head, tail, lead = (
        samples[: round(start * SAMPLE_RATE)],
        samples[round(end * SAMPLE_RATE) :],
        round(offset * SAMPLE_RATE),
    )

    def without(time: float) -> float:
        return min(time, start) + max(time - end, 0)

    def faster(audio: np.ndarray, speed: float) -> np.ndarray:
        return soxr.resample(audio, SAMPLE_RATE * speed, SAMPLE_RATE)

    yield "offset", np.pad(samples, (lead, 0)), lambda time: time + offset, []
    yield "trimmed", samples[lead:], lambda time: max(time - offset, 0), []
    yield "faster", faster(samples, 1.01), lambda time: time / 1.01, []
    yield "slower", faster(samples, 0.99), lambda time: time / 0.99, []
    yield "stretched", stretched(samples, 1.01), lambda time: time / 1.01, []
    yield "four_percent", faster(samples, 25 / 24), lambda time: time * 24 / 25, []
    yield "removed", np.concatenate([head, tail]), without, [start, end]
    yield "removed_mid_segment", np.concatenate([head, tail]), without, []
    early = np.delete(samples, np.s_[4 * SAMPLE_RATE : 15 * SAMPLE_RATE])
    yield "removed_early", early, lambda time: min(time, 4) + max(time - 15, 0), [4, 15]
    everything = faster(np.pad(np.concatenate([head, tail]), (lead, 0)), 1.01)
    everything = 0.4 * np.convolve(everything, [0.5, 0.3, 0.2], "same") + rng.normal(0, 0.001, len(everything))
    yield "all_with_noise", everything.astype(np.float32), lambda time: (without(time) + offset) / 1.01, [start, end]


def stretched(samples: np.ndarray, speed: float) -> np.ndarray:
    """Faster at the same pitch, by FFmpeg's atempo filter."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(sample_rate=SAMPLE_RATE, format="flt", layout="mono")
    graph.link_nodes(source, graph.add("atempo", str(speed)), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = SAMPLE_RATE
    graph.push(frame)
    graph.push(None)
    parts: list[Any] = []
    with suppress(EOFError):
        while True:
            parts.append(graph.pull())
    return np.concatenate([part.to_ndarray()[0] for part in parts])


def reencoded(samples: np.ndarray) -> np.ndarray:
    with tempfile.TemporaryDirectory() as folder:
        write_audio(Path(folder) / "copy.mp3", samples, SAMPLE_RATE)
        return decode(Path(folder) / "copy.mp3").samples


def worst_error(carried: Level, truth: list[float]) -> float:
    """The furthest that a carried boundary lies from a true one, or a true one from a carried one."""
    distances = np.abs(np.subtract.outer(carried.times, truth))
    return float(max(distances.min(axis=0).max(), distances.min(axis=1).max()))


def refused(old: np.ndarray, new: np.ndarray) -> bool:
    try:
        align(old, new)
    except InputError:
        return True
    return False


def long_recording(songs: list[np.ndarray], hours: float) -> dict[str, Any]:
    """Time and memory of the alignment alone, on the recordings strung together at many different speeds."""
    rng, parts = np.random.default_rng(0), list[np.ndarray]()
    while sum(map(len, parts)) < hours * 3600 * SAMPLE_RATE / 512:
        parts += [fingerprint(soxr.resample(song, 1, rng.uniform(0.6, 1.6), "QQ")) for song in songs]
    old = np.vstack(parts)
    new = np.delete(old, np.s_[len(old) // 2 : len(old) // 2 + 2000], axis=0)
    tracemalloc.start()
    start = time.process_time()
    alignment = align(old, new)
    seconds, peak = time.process_time() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    figures = {"hours": alignment.old_duration / 3600, "cpu_seconds": seconds, "peak_mb": peak / 1e6}
    return {name: round(value, 1) for name, value in figures.items()} | {"edits_found": len(alignment.removed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=2, help="chooses the offsets and the removed sections")
    rng = np.random.default_rng(parser.parse_args().seed)
    songs = [decode(path).samples for path in sorted(corpus("recordings").glob("*.mp3"))]
    prints = [fingerprint(samples) for samples in songs]
    errors: dict[str, float] = {}
    confidences, seconds = [], []
    for samples, old in zip(songs, prints, strict=True):
        for name, edited, true_time, cuts in edits(samples, rng):
            copy, start = reencoded(edited), time.process_time()
            alignment = align(old, fingerprint(copy))
            seconds.append(time.process_time() - start)
            grid = [t for t in np.arange(0, len(samples) / SAMPLE_RATE, 7.3) if all(abs(t - cut) > 1 for cut in cuts)]
            times = sorted([*grid, *cuts])
            carried = alignment.carry(Structure((Level.of("sections", times, "A" * (len(times) - 1)),))).levels[0]
            errors[name] = max(errors.get(name, 0), worst_error(carried, [true_time(time) for time in times]))
            confidences.append(alignment.confidence)
    pairs = list(permutations(prints, 2))
    report(
        {
            "worst_error_ms": {name: round(1000 * error, 1) for name, error in errors.items()},
            "least_confidence": round(min(confidences), 3),
            "different_songs": len(pairs),
            "refused": sum(refused(*pair) for pair in pairs),
            "median_cpu_seconds": round(float(np.median(seconds)), 2),
            "long": long_recording(songs, hours=3),
        }
    )


if __name__ == "__main__":
    main()
