"""The finished part of one level, and what it says of the rest of the song.

No convention is named here. The columns say how the person treated places like this one, and a network that has met
many conventions weighs them.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import expit, softmax

from analysis.engine.learning.cues import Cues, apart, distances, means, middles
from analysis.engine.learning.lattice import (
    LINE_LOGIT,
    NEAR,
    NEW_FUNCTION,
    NEW_LETTER,
    PROPOSED,
    SECTION_LOGIT,
    SOUND,
    Lattice,
    points,
)
from analysis.engine.learning.passages import pair_columns
from analysis.engine.networks import FUNCTION_NAMES

#: Passages around two places by which they are compared: seconds before the place, and length.
_WINDOWS = ((0, 7), (7, 7), (12, 24))
#: The chance of any boundary below which the engine hears none.
_UNHEARD = 0.1
#: The finished segments are sampled every 3 s, or at about so many places.
_MOST_PLACES = 400
#: The networks have learned from songs only, so they are told of no more than a song could have.
_MOST_SEGMENTS, _MOST_SECONDS, _MOST_REPEATS = 30, 180, 10


@dataclass(frozen=True)
class Begun:
    """The finished segments of a level, of which there is at least one. A label may be empty."""

    cues: Cues
    starts: np.ndarray
    stops: np.ndarray
    labels: tuple[str, ...]
    #: Whether the labels are names, and not letters.
    names: bool

    @property
    def usual(self) -> float:
        """The length in seconds of the segment in which a usual moment lies."""
        seconds = self.stops - self.starts
        return float(np.exp(np.average(np.log(seconds), weights=seconds**0.5)))

    @cached_property
    def _broken_off(self) -> bool:
        """Whether the work ends where the engine hears nothing, as when someone just stops."""
        return bool(self.cues.boundary_chances(self.stops[-1:]).max() < _UNHEARD)

    @cached_property
    def expected(self) -> np.ndarray:
        """Ways of comparing × steps × columns: what the finished segments that sound like each step were like.

        The first column is their log length. The others are the share of each label, in order of first appearance.
        """
        cues = self.cues
        every = max(3, (self.stops - self.starts).sum() / _MOST_PLACES)
        spans = zip(self.starts, self.stops, strict=True)
        places = np.concatenate([np.arange(start, stop, every) + min(1, (stop - start) / 2) for start, stop in spans])
        holders = np.searchsorted(self.starts, places, "right") - 1
        labels = np.array(self.labels)[holders, None] == np.array(list(dict.fromkeys(self.labels)))
        values = np.column_stack([np.log(self.stops - self.starts + 0.5)[holders], labels])
        found = []
        for rows, sharpness in ((cues.believed + cues.evidence.functions, 4), (cues.evidence.embedding, 3)):
            known = means(rows, places - 1, places + 1)
            found.append(softmax(-sharpness * apart(rows, known), axis=1) @ values)
        return np.array(found)

    @cached_property
    def _decisions(self) -> tuple[np.ndarray, np.ndarray]:
        """Times at which the person cut or passed over a candidate, and for each whether they cut."""
        cuts = np.union1d(self.starts, self.stops)
        times = self.cues.candidates
        inside = ((times[:, None] > self.starts) & (times[:, None] < self.stops)).any(axis=1)
        passed = times[inside & (distances(cuts, times) > NEAR)]
        cuts = cuts[cuts > 1] if cuts[-1] > 1 else cuts
        cuts = cuts[:-1] if self._broken_off and len(cuts) > 1 else cuts
        return np.r_[cuts, passed], np.arange(len(cuts) + len(passed)) < len(cuts)

    @cached_property
    def _described(self) -> np.ndarray:
        return points(self.cues, self._decisions[0])

    @cached_property
    def style(self) -> np.ndarray:
        """The convention in a few numbers: lengths, use of labels, and how often each sort of place was cut."""
        cut, described = self._decisions[1], self._described
        section, line = (expit(2 * described[:, column]) for column in (SECTION_LOGIT, LINE_LOGIT))
        proposed, function, letter = (described[:, each].clip(0, 1) for each in (PROPOSED, NEW_FUNCTION, NEW_LETTER))
        sorts = [section, proposed * function, proposed * (1 - function), proposed * (1 - letter), line * (1 - section)]
        seconds = self.stops - self.starts
        numbers = [
            *(((2 * cut - 1) @ sort) / (sort.sum() + 0.7) for sort in sorts),
            section[cut].mean(),
            function[cut].mean(),
            np.log(self.usual / 15),
            np.log(seconds.max() / 20),
            np.log(min(len(seconds), _MOST_SEGMENTS) / 4),
            np.log(min(seconds.sum(), _MOST_SECONDS) / 80),
            sum(first == second != "" for first, second in pairwise(self.labels)) / len(seconds),
            len(set(self.labels)) / len(seconds),
            self.names,
            self._broken_off,
            np.log(seconds + 1).std(),
        ]
        return np.array(numbers, np.float32)

    def lattice(self, times: np.ndarray, fixed: np.ndarray) -> Lattice:
        """The lattice over `times`, with the columns that compare it to the finished part."""
        lattice = Lattice.of(self.cues, times, fixed)
        votes, matches = self._votes(times, lattice.points)
        style = np.tile(self.style, (len(times), 1))
        changes = [
            np.abs(means(rows[:, 1:], times - 5, times - 1) - means(rows[:, 1:], times + 1, times + 5)).sum(axis=1)
            for rows in self.expected
        ]
        described = np.column_stack([lattice.points, votes, matches, *changes, style])
        lattice = replace(lattice, points=described.astype(np.float32))
        first, last = times[lattice.starts], times[lattice.stops]
        seconds = last - first
        expected = [means(rows, first, last) for rows in self.expected]
        # The span that goes on from the last segment may be the rest of it.
        goes_on = first == self.stops[-1]
        completed = np.log2((last - self.starts[-1]).clip(1)[:, None] / (self.stops - self.starts)[:-1])
        lengths = self.stops - self.starts
        octaves = np.log2(seconds[:, None] / lengths)
        equal, near, half, double = (
            np.exp(-(((octaves - shift) / width) ** 2)) for shift, width in ((0, 0.06), (0, 0.4), (-1, 0.06), (1, 0.06))
        )
        opening = self.cues.alike(times[:, None], self.starts, lengths).clip(0)[lattice.starts]
        closing = self.cues.alike(times[:, None] - lengths, self.starts, lengths).clip(0)[lattice.stops]
        return lattice.extended(
            np.log1p(lattice.passed(votes**2)),
            np.tanh(np.log(seconds / self.usual)),
            np.tanh(2 * np.log(seconds / lengths.max())),
            *(each.max(axis=1) for each in (equal, half, double)),
            *(each.mean(axis=1) for each in (equal, near)),
            *((each * side).max(axis=1) for each in (equal, octaves > 0.15) for side in (opening, closing)),
            ((octaves < -0.15) * opening).max(axis=1),
            *(np.tanh(np.log(seconds + 0.5) - each[:, 0]) for each in expected),
            *(np.exp(-(((np.log(seconds + 0.5) - each[:, 0]) / 0.2) ** 2)) for each in expected),
            *((each[:, 1:] ** 2).sum(axis=1) for each in expected),
            goes_on,
            goes_on * self._broken_off,
            goes_on * np.exp(-((completed / 0.06) ** 2)).max(axis=1, initial=0),
        )

    def _votes(self, times: np.ndarray, described: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each time: by several likenesses, the share of like places that were cut; and the best of each sort."""
        places, cut = self._decisions
        likenesses = [self.cues.alike(times[:, None] - back, places - back, length) for back, length in _WINDOWS]
        embedding = self.cues.evidence.embedding
        here, there = (
            np.hstack([means(embedding, each - 4, each), means(embedding, each, each + 4)]) for each in (times, places)
        )
        likenesses.append(np.mean(likenesses, axis=0) - apart(here, there) / 12)
        likenesses.append(-apart(described[:, SOUND], self._described[:, SOUND]) / 5)
        votes = [softmax(15 * likeness, axis=1) @ cut for likeness in likenesses]
        best = [np.where(sort, likeness, -1).max(axis=1) for likeness in likenesses for sort in (cut, ~cut)]
        return np.column_stack(votes), np.column_stack(best)


class Labeller:
    """Describes, for one segment after another, each label that it might take. An empty label is one not yet given."""

    def __init__(self, begun: Begun, times: np.ndarray, labels: list[str]) -> None:
        self.labels = list(labels)
        self._given = np.array([bool(label) for label in labels])
        self._seconds = np.diff(times)
        self._pairs = pair_columns(begun.cues, times)
        self._functions = means(begun.cues.evidence.functions, times[:-1], times[1:])
        self._named = means(begun.cues.named, times[:-1], times[1:])
        self._believed = means(begun.cues.believed, times[:-1], times[1:])
        expected = np.dstack([means(rows[:, 1:], times[:-1], times[1:]) for rows in begun.expected])
        self._expected = dict(zip(dict.fromkeys(begun.labels), expected.swapaxes(0, 1), strict=True))
        self._own = np.column_stack(
            [
                self._functions,
                self._believed,
                means(begun.cues.fresh, times[:-1], times[1:]),
                self._named,
                np.log(self._seconds / begun.usual + 0.05),
                middles(times) / begun.cues.duration,
                times[1:] > begun.cues.duration - 12,
                begun.cues.boundary_chances(times[:-1])[:, 0],
                np.tile(begun.style, (len(labels), 1)),
            ]
        )

    def function(self, index: int) -> str:
        """What the engine would call a segment."""
        return FUNCTION_NAMES[(self._named[index] + self._functions[index]).argmax()]

    def name_of(self, function: str) -> str:
        """The person's name for what the engine calls `function`, if one of theirs mostly lies on that."""
        labels = np.where(self._given, self.labels, "")
        for label in filter(None, dict.fromkeys(labels.tolist())):
            own = labels == label
            if FUNCTION_NAMES[(self._seconds[own] @ self._named[own]).argmax()] == function:
                return label
        return ""

    def options(self, index: int) -> tuple[list[str], np.ndarray]:
        """The labels in use, and a row of columns for each of them and then one for a new label."""
        used = [label for label in dict.fromkeys(self.labels) if label]
        places = {label: place for place, label in enumerate(used)}
        codes = np.array([places.get(label, -1) for label in self.labels])
        members = np.argsort(codes, kind="stable")[(codes < 0).sum() :]
        firsts = np.searchsorted(codes[members], np.arange(len(used)))

        def total(rows: np.ndarray) -> np.ndarray:
            return np.add.reduceat(rows[members], firsts)

        def mean(rows: np.ndarray) -> np.ndarray:
            return total(np.column_stack([rows]) * self._seconds[:, None]) / total(self._seconds)[:, None]

        pairs = self._pairs[index]
        best = np.maximum.reduceat(pairs[members], firsts).clip(-1)
        previous = codes[index - 1] if index else -1
        follows = total(np.r_[0, codes[:-1] == previous] * (previous >= 0))
        rivals = best.max(axis=0, initial=-1)
        expected = [self._expected[label][index] if label in self._expected else (0, 0) for label in used]
        facts = [
            best,
            mean(pairs),
            best - rivals,
            mean(self._functions),
            mean(self._believed) @ self._believed[index],
            np.reshape(expected, (-1, 2)),
            np.abs(mean(np.log(self._seconds + 1)) - np.log(self._seconds[index] + 1)),
            np.arange(len(used)) == previous,
            follows / max(follows.sum(), 1),
            follows > 0,
            np.log(total(np.ones(len(codes))).clip(max=_MOST_REPEATS)),
            total(self._given) > 0,
            total(np.arange(len(codes)) < 2) > 0,
            np.zeros(len(used)),
        ]
        known = np.column_stack(facts)
        new = np.zeros(known.shape[1])
        new[: len(rivals)] = rivals
        new[-1] = 1
        rows = np.vstack([known, new])
        return used, np.hstack([rows, np.tile(self._own[index], (len(rows), 1))]).astype(np.float32)
