"""The real recordings, and scores against their forms, which leave some boundaries and some time open.

docs/corpora.md describes the forms' files and the three scores.
"""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from mir_eval.util import match_events

from analysis.audio.containers import AUDIO
from analysis.engine.proposal import SILENCE
from analysis.engine.training.corpus import Labelled
from analysis.structure import FUNCTIONS, SECTIONS, Level, Structure
from benchmarks.common import corpus

OPTIONAL, UNSCORED = "~", "?"
#: Seconds: between frames, the most that a boundary may be off, and the margin at each end that has no boundaries.
FRAME, WINDOW, MARGIN = 0.25, 3.0, 2.0
#: The parts whose letters are scored, and those in which a proposal's silence is not.
SUNG, OUTER = ("verse", "chorus", "bridge"), ("intro", "outro", "outro|inst")


@dataclass(frozen=True)
class Form:
    """`parts` has no end: its last time is infinite. A listener may or may not mark the `optional` boundaries."""

    parts: Labelled
    optional: np.ndarray

    @classmethod
    def read(cls, path: Path) -> Form:
        """A file with a start and a label on each line."""
        times, labels = np.loadtxt(path, dtype=str, delimiter="\t", ndmin=2).T
        starts, firm = times.astype(float), labels != OPTIONAL
        parts = Labelled(np.append(starts[firm], np.inf), labels[firm])
        beside_unscored = (labels == UNSCORED) | np.roll(labels == UNSCORED, 1)
        return cls(parts, starts[~firm | beside_unscored])


def recordings() -> list[Path]:
    return sorted(path for path in corpus("real").iterdir() if path.suffix in AUDIO)


@cache
def forms() -> dict[str, Form]:
    """By song. Says so if there are none, as in corpora that were built from downloads."""
    found = {path.name.split(".")[0]: Form.read(path) for path in sorted(corpus("real").glob("*.form.tsv"))}
    if not found:
        print("The real recordings have no forms here, so none is scored; see docs/corpora.md", file=sys.stderr)
    return found


def scored(proposals: Mapping[str, Structure]) -> dict[str, float]:
    """Means over the songs that have a form, for proposals keyed by song. Functions are scored where there are any."""
    rows = [scores(form, proposals[song]) for song, form in forms().items() if song in proposals]
    means = {key: round(float(np.mean([row[key] for row in rows])), 3) for key in (rows[0] if rows else ())}
    return {"songs": len(rows), **means}


def scores(form: Form, proposal: Structure) -> dict[str, float]:
    """The scores of one `proposal`, each from 0 to 1."""
    sections, functions = proposal[SECTIONS], proposal.get(FUNCTIONS)
    frames = np.arange(FRAME / 2, sections.end, FRAME)
    named = {"functions": _functions(form.parts.at(frames), _labels(functions, frames))} if functions else {}
    letters = _letters(form.parts, frames, _labels(sections, frames))
    return named | {"letters": letters, "boundaries": _boundaries(form, sections)}


def _labels(level: Level, times: np.ndarray) -> np.ndarray:
    return Labelled(np.array(level.times), np.array([segment.label for segment in level.segments])).at(times)


def _functions(accepted: np.ndarray, proposed: np.ndarray) -> float:
    right = [
        label in choices.split("|")
        for choices, label in zip(accepted, proposed, strict=True)
        if choices != UNSCORED and not (label == SILENCE and choices in OUTER)
    ]
    return float(np.mean(right))


def _letters(parts: Labelled, frames: np.ndarray, letters: np.ndarray) -> float:
    functions = parts.at(frames)
    moments = np.round((frames - parts.times[parts.index(frames)]) / FRAME - 0.01)  # Exact halves go down.
    sung = np.isin(functions, SUNG)

    def pairs(*columns: np.ndarray) -> int:
        """How many pairs of sung frames agree in all of `columns`."""
        counts = Counter(zip(*(column[sung] for column in columns), strict=True))
        return sum(count * (count - 1) // 2 for count in counts.values())

    precision, repeats = pairs(letters, functions) / pairs(letters), pairs(functions, moments)
    recall = pairs(letters, functions, moments) / repeats if repeats else 1
    return 2 * precision * recall / (precision + recall)


def _boundaries(form: Form, sections: Level) -> float:
    def unmatched(reference: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        return np.delete(estimate, [index for _, index in match_events(reference, estimate, WINDOW)])

    starts = form.parts.times[:-1]
    required = np.setdiff1d(starts[starts > MARGIN], form.optional)
    proposed = np.array([start for start, _, segment in sections.spans() if segment.label != SILENCE][1:])
    spare = unmatched(required, proposed)
    hits = len(proposed) - len(spare)
    wrong = [
        time
        for time in unmatched(form.optional, spare)
        if MARGIN < time < sections.end - MARGIN and form.parts.at(time) != UNSCORED
    ]
    return 2 * hits / max(len(required) + hits + len(wrong), 1)
