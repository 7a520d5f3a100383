"""Every way of cutting a song at candidate times, described so that a `Scorer` can weigh each possible segment."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy.special import logit

from analysis.engine.boundaries import Spans, choose
from analysis.engine.learning.cues import Cues, distances, means, nearest
from analysis.engine.learning.scorer import Scorer
from analysis.engine.streams import running_total
from analysis.structure import PHRASES, SECTIONS

#: Seconds within which two boundaries are taken for the same.
NEAR = 2.0
#: The first columns of `points`. The chances are the networks'; the rest says what the default proposal has there.
SECTION_LOGIT, PHRASE_LOGIT, LINE_LOGIT, PROPOSED, NEW_FUNCTION, NEW_LETTER = range(6)
#: How many of them are also told of a segment's start.
_OF_START = 6
#: The columns that say how a place sounds, as against where in the song it is.
SOUND = slice(42)
#: No cut with a lower chance is ever proposed.
_FAINT = 0.2
#: A segment passes over no more candidates than this, which is about six minutes.
_REACH = 120
#: A longer recording is weighed so many candidates at a time, with `_REACH` more on either side.
_AT_ONCE = 400


def points(cues: Cues, times: np.ndarray) -> np.ndarray:
    """Times × columns: what speaks for a boundary at each time, and of what sort."""
    evidence = cues.evidence

    def sides(rows: np.ndarray, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        return means(rows, times - seconds, times - 0.5), means(rows, times + 0.5, times + seconds)

    def change(rows: np.ndarray, seconds: float) -> np.ndarray:
        return np.linalg.norm(np.subtract(*sides(rows, seconds)), axis=1)

    before, after = sides(evidence.functions, 6)
    differs = 1 - np.multiply(*sides(cues.believed, 3)).sum(axis=1)
    own = np.array(cues.proposal[SECTIONS].times)
    since = (times - own[(np.searchsorted(own, times - NEAR) - 1).clip(0)]).clip(0)
    until = (own[np.searchsorted(own, times + NEAR).clip(0, len(own) - 1)] - times).clip(0)
    columns = [
        logit(cues.boundary_chances(times)) / 2,
        _confidences(cues, SECTIONS, times),
        change(cues.named, 2),
        change(cues.lettered, 2),
        change(evidence.functions, 4),
        change(evidence.functions, 14),
        (before * after).sum(axis=1),
        change(evidence.embedding, 4),
        change(evidence.embedding, 14),
        change(cues.sound, 6) / 3,
        np.subtract(*sides(cues.sound[:, :1], 6)),
        _confidences(cues, PHRASES, times),
        before,
        after,
        *sides(cues.named, 2),
        np.exp(-times / 10),
        np.exp((times - cues.duration) / 10),
        # Stored models read the columns by their places, so new ones come last.
        differs,
        differs * _confidences(cues, SECTIONS, times),
        *sides(cues.believed, 3),
        *sides(cues.fresh, 3),
        np.log1p(since),
        np.log1p(until),
        cues.alike(times - since, times, np.minimum(since, until)),
        change(cues.voice, 4),
        *sides(cues.voice, 4),
    ]
    return np.column_stack(columns).astype(np.float32)


def _confidences(cues: Cues, level: str, times: np.ndarray) -> np.ndarray:
    own = np.array(cues.proposal[level].times)
    stated = np.array([boundary.confidence or 1.0 for boundary in cues.proposal[level].boundaries])
    return stated[nearest(own, times)] * (distances(own, times) < 0.9)


@dataclass(frozen=True)
class Lattice:
    """Candidate `times`, and the spans between them. A span's columns are its own, its start's and its stop's.

    `wanted` marks the spans of the right cutting, in training.
    """

    times: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    points: np.ndarray
    spans: np.ndarray
    wanted: np.ndarray | None = None

    @classmethod
    def of(cls, cues: Cues, times: np.ndarray, fixed: np.ndarray | None = None) -> Lattice:
        """The spans between the rising `times` that pass over none of those that `fixed` marks."""
        starts, stops = np.triu_indices(len(times), 1)
        walls = np.cumsum(np.zeros(len(times)) if fixed is None else fixed)
        kept = (stops - starts <= _REACH) & (walls[stops - 1] == walls[starts])
        starts, stops = starts[kept], stops[kept]
        described = points(cues, times)
        bare = cls(times, starts, stops, described, np.zeros((len(starts), 0), np.float32))
        first, last = times[starts], times[stops]
        seconds = last - first
        functions = means(cues.evidence.functions, first, last)
        unlikely = -np.log1p(-cues.boundary_chances(times))
        return bare.extended(
            np.log1p(bare.passed(np.hstack([unlikely, described[:, PROPOSED : NEW_LETTER + 1]]))),
            np.exp(-(((np.log2(seconds)[:, None] - np.arange(1, 7, 0.75)) / 0.7) ** 2)),
            np.log(seconds + 0.5),
            functions,
            1 - (functions**2).sum(axis=1),
            means(cues.named, first, last).max(axis=1),
            means(cues.lettered, first, last).max(axis=1),
            cues.alike(first, last, seconds),
            cues.alike(first, first - seconds, seconds),
            cues.alike(first, first + seconds / 2, seconds / 2),
            _echo(bare, cues.boundary_chances(times)),
            starts == 0,
            stops == len(times) - 1,
        )

    def extended(self, *columns: np.ndarray) -> Lattice:
        """A copy whose spans have these further columns."""
        return replace(self, spans=np.column_stack([self.spans, *columns]).astype(np.float32))

    def passed(self, values: np.ndarray) -> np.ndarray:
        """For each span, the sum of `values` over the candidates inside it."""
        total = running_total(values)
        return np.maximum(total[self.stops] - total[self.starts + 1], 0)

    @property
    def columns(self) -> np.ndarray:
        return np.hstack([self.spans, self.points[self.starts, :_OF_START], self.points[self.stops]])

    def taught(self, boundaries: np.ndarray) -> Lattice:
        """A copy that wants the path through the candidates nearest to these `boundaries`."""
        found = nearest(self.times, boundaries[distances(self.times, boundaries) < 1.5 * NEAR])
        path = np.union1d(found, [0, len(self.times) - 1])
        while (long := np.flatnonzero(np.diff(path) > _REACH)).size:
            path = np.union1d(path, path[long] + _REACH)
        following = np.zeros(len(self.times), int)
        following[path[:-1]] = path[1:]
        return replace(self, wanted=following[self.starts] == self.stops)

    def error(self, scores: np.ndarray) -> np.ndarray:
        return (self._chances(scores) - self.wanted)[:, None]

    def chances(self, scorer: Scorer) -> np.ndarray:
        """For each candidate, the chance of a cut there."""
        return np.bincount(self.stops, self._chances(scorer(self.columns)))

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        return Spans(self.starts, self.stops, self.spans, np.zeros(len(scores))).chances(scores[:, 0])


def cut_chances(
    scorer: Scorer, lattice: Callable[[np.ndarray, np.ndarray], Lattice], times: np.ndarray, fixed: np.ndarray
) -> np.ndarray:
    """The chance of a cut at each of `times`, however many. `lattice` describes some of them, given which are fixed."""
    found = []
    for first in range(0, len(times), _AT_ONCE):
        part = slice(max(first - _REACH, 0), first + _AT_ONCE + _REACH)
        found.append(lattice(times[part], fixed[part]).chances(scorer)[first - part.start :][:_AT_ONCE])
    return np.concatenate(found)


def possible_cuts(
    times: np.ndarray, chances: np.ndarray, fixed: np.ndarray, usual: float
) -> tuple[dict[int, float], float]:
    """Where one might cut among candidate `times` with these `chances`, besides at those that are `fixed`.

    `usual` is a segment's usual length in seconds.

    Returns:
        The chance of a boundary near each of those candidates, by its index; and the chance from which a cut is worth
        proposing. That is half of the best F measure to be expected, so it is lower in a convention that is hard.
    """
    # `choose` takes cuts within 3 s for one, which would thin out a convention of short segments.
    stretched = times * max(1, 7 / usual)
    # Its time grows with the cube of the candidates. Those on two sides of a wider gap have no bearing on each other.
    gaps = np.flatnonzero(np.diff(stretched[1:-1]) > 3) + 2
    found: dict[int, float] = {}
    for first, last in pairwise([1, *gaps[50::50].tolist(), len(times) - 1]):
        part = slice(first - 1, last + 1)
        given = (np.flatnonzero(fixed[first:last]) + 1).tolist()
        chosen = choose(stretched[part], chances[part], _FAINT, given=given)
        found |= {first - 1 + index: min(chance, 0.99) for index, chance in chosen.items() if index not in given}
    hits = np.cumsum(sorted(found.values(), reverse=True))
    expected = chances[1:-1][~fixed[1:-1]].sum()
    return found, float((hits / (np.arange(1, len(hits) + 1) + expected)).max(initial=0))


def _echo(lattice: Lattice, chances: np.ndarray) -> np.ndarray:
    """For sections and for lines, how much of the song's likely segments have each span's length."""
    octaves = np.log2(lattice.times[lattice.stops] - lattice.times[lattice.starts] + 0.5)
    cells = np.round((octaves + 1) / 0.03).astype(int)
    alone = chances[lattice.starts] * chances[lattice.stops] * np.exp(-lattice.passed(-np.log1p(-chances)))
    columns = []
    for weights in alone.T[[SECTION_LOGIT, LINE_LOGIT]]:
        counts = np.convolve(np.bincount(cells, weights), [0.3, 0.8, 1, 0.8, 0.3])[2:]
        columns.append(np.log1p(np.maximum(counts[cells] - weights, 0)))
    return np.column_stack(columns)
