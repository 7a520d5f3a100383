"""One level's convention, learned from finished annotations: where it cuts, and how it labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np
from scipy.special import log_softmax, softmax

from analysis.blocks.clustering import agglomerative
from analysis.engine.learning.calibration import Calibration
from analysis.engine.learning.cues import Cues, distances, labels_at, middles, nearest
from analysis.engine.learning.lattice import NEAR, Lattice, cut_chances, possible_cuts
from analysis.engine.learning.passages import NAMED, pair_columns, segment_columns
from analysis.engine.learning.scorer import Classified, Scorer, fit
from analysis.engine.learning.wording import SILENCE, Numbering, is_lower
from analysis.structure import FUNCTIONS, SECTIONS, Boundary, Level, Segment, lettered

#: Rarer names than the commonest so many are not learned.
MAX_NAMES = 200

#: The least chance of two segments having one letter.
_SAME = 0.45
#: Times the usual least chance: of a cut between two names, and of one within a name where neighbours never share it.
_DOUBTFUL, _UNUSUAL = 0.75, 1.15
_STEPS, _CUTTER_STEPS = 500, 300
#: The weight decays between which the scorer of names chooses.
_NAME_DECAYS = (2, 8)
#: A long recording teaches cuts in stretches of about so many seconds.
_STRETCH = 8 * 60
_UNCALIBRATED = Calibration()


@dataclass(frozen=True)
class LevelStyle:
    """How a level is proposed. It has every boundary of its `parent` and, without a `cutter`, no others.

    With `names`, the `labeller` scores each of them for a segment. Without, it scores two segments having one letter.
    `usual` is a segment's usual length in seconds.
    """

    name: str
    parent: str
    usual: float
    cutter: Scorer | None
    labeller: Scorer | None
    names: tuple[str, ...] = ()
    numbering: Numbering | None = None
    lower: bool = False
    #: Whether silence has its own label among the letters, and whether neighbours ever share a label.
    silence: bool = False
    repeats: bool = True
    cut_calibration: Calibration = _UNCALIBRATED
    label_calibration: Calibration = _UNCALIBRATED

    def propose(self, cues: Cues, parent: Level | None) -> Level:
        """This level of the song, under its `parent` level if it has one."""
        boundaries = self._boundaries(cues, parent)
        times = np.array([boundary.time for boundary in boundaries])
        if self.labeller is None:
            return Level(self.name, boundaries, (Segment(),) * (len(times) - 1))
        labels, chances = self._named(cues, times) if self.names else self._lettered(cues, times)
        if self.numbering:
            labels = self.numbering.applied(labels, _begins_section(cues, times[:-1], parent).tolist())
        rated = zip(labels, map(self.label_calibration, chances), strict=True)
        return Level(self.name, boundaries, tuple(Segment(label, confidence=chance) for label, chance in rated))

    def cut_chances(self, cues: Cues, times: np.ndarray, fixed: np.ndarray) -> np.ndarray:
        """The chance of a cut at each of `times`, if there are cuts at those that are `fixed`."""
        assert self.cutter is not None
        return cut_chances(self.cutter, partial(Lattice.of, cues), times, fixed)

    def name_chances(self, cues: Cues, times: np.ndarray) -> np.ndarray:
        """Segments × `names`, for the segments between `times`."""
        assert self.labeller is not None
        return softmax(self.labeller(segment_columns(cues, times)), axis=1)

    def _boundaries(self, cues: Cues, parent: Level | None) -> tuple[Boundary, ...]:
        ends = (Boundary(0.0), Boundary(cues.duration))
        given = {each.time: each for each in (parent.boundaries if parent else ends)}
        if self.cutter:
            times = np.union1d(cues.candidates, list(given))
            fixed = np.isin(times, list(given))
            cuts, least = possible_cuts(times, self.cut_chances(cues, times, fixed), fixed, self.usual)
            for index in self._borne_out(cues, times, fixed, cuts, least):
                given[float(times[index])] = Boundary(float(times[index]), self.cut_calibration(cuts[index]))
        return tuple(given[time] for time in sorted(given))

    def _borne_out(
        self, cues: Cues, times: np.ndarray, fixed: np.ndarray, cuts: dict[int, float], least: float
    ) -> list[int]:
        """The cuts to make. Among names, a doubtful one stays if the name changes there."""
        if not self.names:
            return [index for index, chance in cuts.items() if chance >= least]
        tried = sorted([*np.flatnonzero(fixed).tolist(), *(i for i in cuts if cuts[i] >= _DOUBTFUL * least)])
        changes = np.diff(self.name_chances(cues, times[tried]).argmax(axis=1))
        least *= 1 if self.repeats else _UNUSUAL
        return [i for i, change in zip(tried[1:-1], changes, strict=True) if i in cuts and (change or cuts[i] >= least)]

    def _named(self, cues: Cues, times: np.ndarray) -> tuple[list[str], list[float]]:
        chances = self.name_chances(cues, times)
        return [self.names[index] for index in chances.argmax(axis=1)], chances.max(axis=1).tolist()

    def _lettered(self, cues: Cues, times: np.ndarray) -> tuple[list[str], list[float]]:
        """A letter's chance is that of its best match so far or, if it is new, that there is none."""
        assert self.labeller is not None
        same = softmax(self.labeller(pair_columns(cues, times)), axis=2)[..., 1]
        same = (same + same.T) / 2
        groups = agglomerative(1 - same, within=1 - _SAME)
        earlier = np.tril(same, -1)
        allies = (earlier * (groups[:, None] == groups)).max(axis=1)
        silent = (labels_at(cues.proposal[FUNCTIONS], middles(times)) == SILENCE) & self.silence
        letters = iter(letter.lower() if self.lower else letter for letter in lettered(groups[~silent]))
        chances = np.where(allies > 0, allies, 1 - earlier.max(axis=1))
        return [SILENCE if each else next(letters) for each in silent], chances.tolist()


def _begins_section(cues: Cues, times: np.ndarray, parent: Level | None) -> np.ndarray:
    return distances(np.array((parent or cues.proposal[SECTIONS]).times), times) < NEAR


@dataclass(frozen=True)
class LevelExample:
    """One annotation's level, with all that training computes of it, so that cross-validation does so once."""

    level: Level
    lattices: tuple[Lattice, ...]
    #: Of its pairs of segments or, for names, of passages; and the seconds that each passage shares with each segment.
    columns: np.ndarray
    overlaps: np.ndarray

    @classmethod
    def of(cls, cues: Cues, level: Level, *, names: bool, cut: bool) -> LevelExample:
        """`names` says whether the labels are names, and `cut` whether the level has boundaries of its own."""
        times = np.array(level.times)
        lattices = tuple(_lattices(cues, times)) if cut else ()
        if not names:
            return cls(level, lattices, pair_columns(cues, times), np.zeros(0))
        # Names are learned on the engine's cuts too, since a proposal's own will not be perfect.
        cuttings = (times, np.array(cues.proposal[SECTIONS].times))
        overlaps = [
            np.minimum.outer(each[1:], times[1:]) - np.maximum.outer(each[:-1], times[:-1]) for each in cuttings
        ]
        columns = [segment_columns(cues, each) for each in cuttings]
        return cls(level, lattices, np.vstack(columns), np.vstack(overlaps).clip(0))


def _lattices(cues: Cues, times: np.ndarray) -> Iterator[Lattice]:
    """The lattice that wants the boundaries `times` or, in a long recording, one for each stretch of them."""
    count = max(int((times[-1] - times[0]) / _STRETCH), 1)
    for start, stop in pairwise(np.unique(times[nearest(times, np.linspace(times[0], times[-1], count + 1))])):
        covered = cues.candidates[(cues.candidates > start - NEAR) & (cues.candidates < stop + NEAR)]
        if len(covered) > 1:
            yield Lattice.of(cues, covered).taught(times)


def learned(examples: Sequence[LevelExample], parent: str, *, names: bool) -> LevelStyle:
    """The style of one level from its `examples`, of which there is at least one."""
    written = [[segment.label for segment in example.level.segments] for example in examples]
    numbering = Numbering.found(written)
    stems = [[numbering.stem(label) if numbering else label for label in labels] for labels in written]
    seconds = np.concatenate([np.diff(example.level.times) for example in examples])
    lattices = [lattice for example in examples for lattice in example.lattices]
    neighbours = [first == second for labels in stems for first, second in pairwise(labels) if first]
    everything = [label for labels in stems for label in labels if label]
    vocabulary = _vocabulary(everything) if names else {}
    usual = round(float(np.median(seconds)), 2)
    # Few songs need a firmer hand.
    cutter = fit(lattices, width=24, steps=_CUTTER_STEPS, decay=60 / len(lattices)) if lattices else None
    labeller = None
    if vocabulary:
        labeller = _namer(examples, stems, vocabulary)
    elif everything:
        pairs = [_pairs(example, labels) for example, labels in zip(examples, stems, strict=True)]
        labeller = fit(pairs, width=8, outputs=2, steps=_STEPS, decay=24 / len(examples))
    return LevelStyle(
        examples[0].level.name,
        parent,
        usual,
        cutter,
        labeller,
        tuple(vocabulary.values()),
        numbering,
        is_lower(everything),
        SILENCE in everything,
        not neighbours or np.mean(neighbours).item() > 0.02,
    )


def _vocabulary(labels: list[str]) -> dict[str, str]:
    """The commonest names, whatever their letter case, each with its commonest spelling."""
    spelling = {label.casefold(): label for label, _ in reversed(Counter(labels).most_common())}
    return {key: spelling[key] for key, _ in Counter(map(str.casefold, labels)).most_common(MAX_NAMES)}


def _namer(examples: Sequence[LevelExample], stems: list[list[str]], vocabulary: dict[str, str]) -> Scorer:
    """The scorer of names. A third of the examples decides how far it may stray from the engine's functions."""
    rows = []
    for example, labels in zip(examples, stems, strict=True):
        wanted = np.array([label.casefold() for label in labels])[:, None] == np.array(list(vocabulary))
        rows.append(Classified(example.columns, example.overlaps @ wanted / 20))
    held, rest = rows[::3], [row for index, row in enumerate(rows) if index % 3] or rows

    def fitness(decay: float) -> float:
        scorer = _names_scorer(rest, decay)
        return sum((log_softmax(scorer(row.columns), axis=1) * row.wanted).sum() for row in held)

    return _names_scorer(rows, max(_NAME_DECAYS, key=fitness))


def _names_scorer(rows: Sequence[Classified], decay: float) -> Scorer:
    """It starts from the name that each of the engine's functions usually has, which few songs are enough to learn."""
    together = np.sum([row.columns[:, NAMED].T @ row.wanted for row in rows], axis=0)
    overall = together.sum(axis=0) + 1
    together += overall / overall.sum() / 2
    usually = np.log(together / together.sum(axis=1, keepdims=True)).astype(np.float32)
    rows = [replace(row, given=row.columns[:, NAMED] @ usually) for row in rows]
    scorer = fit(rows, width=12, outputs=len(overall), steps=_STEPS, decay=decay, rate=0.01)
    scorer.inner[NAMED, -len(overall) :] += usually
    return scorer


def _pairs(example: LevelExample, labels: list[str]) -> Classified:
    """Each pair of labelled segments, as different or the same. A prime marks a variation of the same letter."""
    plain = np.array([label.rstrip("'′") for label in labels])
    seconds = np.diff(example.level.times) * (plain != "")
    weights = np.outer(seconds, seconds) * (1 - np.eye(len(plain)))
    same = (plain[:, None] == plain).ravel()
    wanted = np.column_stack([~same, same]) * (weights.ravel() / (weights.sum() + 1e-9))[:, None]
    return Classified(example.columns.reshape(len(same), -1), wanted)
