"""Grow matched passages outwards, frame by frame, to the edits that end them."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from analysis.alignment.mapping import Passage
from analysis.audio.decode import SAMPLE_RATE

HOP = 512
FRAME = HOP / SAMPLE_RATE
#: Where the music repeats, a passage's last anchors may lie beyond the edit, so the search starts this far inside it.
OVERSHOOT = 8.0
#: Passages this close in the new copy are taken to meet: what lies between them is a fade or a quiet moment.
JOINED = 1.0


def rows_at(rows: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Rows at fractional positions, by linear interpolation."""
    below = np.clip(np.floor(positions).astype(int), 0, len(rows) - 2)
    weight = np.clip(positions - below, 0, 1).astype(np.float32)[:, None]
    return rows[below] + (rows[below + 1] - rows[below]) * weight


def extend(passages: list[Passage], old: np.ndarray, new: np.ndarray) -> list[Passage]:
    """`passages` reaching as far as the fingerprints agree, without overlapping in either copy."""
    if not passages:
        return []
    first, last = passages[0], passages[-1]
    frames = np.arange(_frame(first.old[0]) + 1)
    edges = [frames[_gain(first, frames, old, new)[::-1].cumsum()[::-1].argmax()] * FRAME]
    for earlier, later in pairwise(passages):
        edges += _splice(earlier, later, old, new)
    frames = np.arange(_frame(last.old[-1]), len(old))
    edges.append(frames[_gain(last, frames, old, new).cumsum().argmax()] * FRAME)
    return [_cut(*parts) for parts in zip(passages, edges[::2], edges[1::2], strict=True) if parts[2] > parts[1]]


def _splice(earlier: Passage, later: Passage, old: np.ndarray, new: np.ndarray) -> tuple[float, float]:
    """Where, in the old copy, `earlier` ends and `later` starts."""
    start = max(earlier.old[-1] - OVERSHOOT, (earlier.old[0] + earlier.old[-1]) / 2)
    end = min(later.old[0] + OVERSHOOT, (later.old[0] + later.old[-1]) / 2)
    frames = np.arange(_frame(start), _frame(end) + 1)
    times = frames * FRAME
    before = _gain(earlier, frames, old, new).cumsum()
    after = _gain(later, frames, old, new)[::-1].cumsum()[::-1]
    soonest = np.maximum(np.searchsorted(later.to_new(times), earlier.to_new(times)), np.arange(len(frames)))
    best_after = np.append(np.maximum.accumulate(after[::-1])[::-1], -np.inf)
    ending = int((before + best_after[soonest]).argmax())
    resuming = min(soonest[ending], len(frames) - 1)
    resuming += after[resuming:].argmax()
    if resuming - soonest[ending] > JOINED / FRAME:
        return times[ending] + FRAME / 2, times[resuming] + FRAME / 2
    splice = times[(before + np.append(after, -np.inf)[soonest]).argmax()] + FRAME / 2
    return splice, max(splice, float(np.interp(earlier.to_new(splice), later.to_new(times), times)))


def _gain(passage: Passage, frames: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """For each of `frames`, above 0 if it agrees with the new copy about as well as the passage's own frames do."""
    inside = np.linspace(_frame(passage.old[0]), _frame(passage.old[-1]), 500).astype(int)
    theirs = rows_at(new, passage.to_new(inside * FRAME) / FRAME)
    equalisation = np.median(old[inside] - theirs, axis=0)
    matched = np.median(np.abs(old[inside] - theirs - equalisation).mean(axis=1))
    unmatched = np.median(np.abs(old[inside] - np.roll(theirs, 173, axis=0) - equalisation).mean(axis=1))
    places = passage.to_new(frames * FRAME) / FRAME
    distance = np.abs(old[frames] - rows_at(new, places) - equalisation).mean(axis=1)
    limit = (matched + unmatched) / 2
    return np.where((places > -1) & (places < len(new)), np.maximum(limit - distance, matched - limit), -limit)


def _cut(passage: Passage, start: float, end: float) -> Passage:
    times = [float(start), *(time for time in passage.old if start < time < end), float(end)]
    return Passage(tuple(times), tuple(passage.to_new(np.array(times)).tolist()))


def _frame(time: float) -> int:
    return round(time / FRAME)
