"""Continuing an annotation: the rest of the song, cut as finely as its begun part and labelled with its labels.

Whatever the person did stays. A segment is open if it is blank, or if the level does not cover that time.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from scipy.special import softmax

from analysis.engine.learning.advice import Advice
from analysis.engine.learning.begun import Begun, Labeller
from analysis.engine.learning.calibration import Calibration
from analysis.engine.learning.cues import Cues, distances
from analysis.engine.learning.lattice import NEAR, cut_chances, possible_cuts
from analysis.engine.learning.scorer import Scorer
from analysis.engine.learning.styles import LevelStyle
from analysis.engine.learning.wording import SILENCE, Numbering, new_letter
from analysis.engine.networks import FUNCTION_NAMES
from analysis.errors import InputError
from analysis.scheme import NAMES, ON, LevelScheme, Scheme, assumed
from analysis.scheme.assumptions import has_words
from analysis.seconds import clock
from analysis.structure import GAP, OVERRUN, SAME_TIME, SECTIONS, Boundary, Level, Segment, Structure

WEIGHTS = Path(__file__).with_name("continuation.npz")
#: The `origin` of each boundary that a continuation adds.
ORIGIN = "continued"
#: A level may have so many segments, or so many a minute if that is more. Labelling compares every pair of them.
MAX_SEGMENTS, MAX_PER_MINUTE = 600, 10

_BLANK = Segment()
#: Seconds. No boundary is put this near to one that the person rejected.
_REJECTED = 3.0
#: The cuts follow the last so many finished segments.
_HEEDED = 80


@dataclass(frozen=True)
class Continuer:
    """The networks that score a possible segment, and a label for a segment, in the light of a begun annotation."""

    cutter: Scorer
    labeller: Scorer
    cut_calibration: Calibration = field(default_factory=Calibration)
    label_calibration: Calibration = field(default_factory=Calibration)

    def save(self, path: Path) -> None:
        """Write the file that `shipped` reads."""
        lines = np.array([astuple(self.cut_calibration), astuple(self.label_calibration)])
        arrays = self.cutter.arrays("cutter") | self.labeller.arrays("labeller")
        np.savez(path, allow_pickle=False, calibrations=lines, **arrays)


@cache
def shipped() -> Continuer:
    """The continuer that comes with the package."""
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        calibrations = (Calibration(*line) for line in arrays["calibrations"].tolist())
        return Continuer(Scorer.among(arrays, "cutter"), Scorer.among(arrays, "labeller"), *calibrations)


def continued(
    cues: Cues,
    structure: Structure,
    scheme: Scheme | None = None,
    *,
    rejected: Mapping[str, Collection[float]] | None = None,
    editing: bool = False,
    styles: Sequence[LevelStyle] = (),
    continuer: Continuer | None = None,
) -> Structure:
    """Fill the open parts of each level of an annotation.

    Args:
        cues: Of the song.
        structure: The begun annotation. Its boundaries, labelled segments and marks are all kept as they are.
        scheme: What its levels mean; by default that is assumed.
        rejected: By level, times at which the person wants no boundary.
        editing: Whether it comes from the editor, where a level always runs to the song's end. There a gap is meant,
            and stays; and a last segment that is far longer than the others has a label but no end yet.
        styles: The levels of a trained model. Each has a say in the level of its name, as far as the person follows it.
        continuer: By default the shipped one.

    Returns:
        The annotation with those levels. One on which nothing was begun only follows its parent.
    """
    check_fits(structure, cues.duration)
    scheme = scheme or assumed([structure])
    parents = parents_in(structure, scheme)
    levels = (_covering(level, cues.duration, keep_gaps=editing) for level in structure.levels)
    drafts = {level.name: _Draft(cues, level, scheme[level.name], editing) for level in levels}
    for name, draft in drafts.items():
        draft.parent = drafts.get(parents.get(name, ""))
        draft.style = next((style for style in styles if style.name == name), None)
        draft.rejected = np.sort(list((rejected or {}).get(name, ())))
    if not any(draft.finished.any() for draft in drafts.values()):
        raise InputError("there is nothing to continue from: mark and label the first few segments")
    done: dict[str, Level] = {}
    for draft in sorted(drafts.values(), key=lambda draft: len(draft.ancestors)):
        above = done[draft.parent.level.name] if draft.parent else None
        below = [other for other in drafts.values() if draft in other.ancestors]
        done[draft.level.name] = draft.completed(above, below, continuer or shipped())
    return replace(structure, levels=tuple(done[name] for name in structure.names))


def check_fits(structure: Structure, duration: float) -> None:
    """Raise InputError unless `structure` fits a recording of this `duration`, and is not too fine to learn from."""
    if structure.end > duration + OVERRUN:
        raise InputError(f"the annotation runs to {clock(structure.end)}, but the recording to {clock(duration)}")
    most = max(MAX_SEGMENTS, int(duration / 60 * MAX_PER_MINUTE))
    if any(len(level.segments) > most for level in structure.levels):
        raise InputError(f"the annotation has a level with more than {most:,} segments")


def parents_in(structure: Structure, scheme: Scheme) -> dict[str, str]:
    """For each level of `structure` that must have all the boundaries of another of its levels, that one's name."""
    parents = {fine.name: coarse.name for coarse, fine in scheme.nestings(structure)}
    on = {name: scheme[name].parent or "" for name in structure.names if scheme[name].place == ON}
    return parents | {name: parent for name, parent in on.items() if parent in structure.names}


def _covering(level: Level, duration: float, *, keep_gaps: bool) -> Level:
    """The level with a blank segment for any time that it does not cover."""
    if not keep_gaps:
        level = replace(level, segments=tuple(_BLANK if segment == GAP else segment for segment in level.segments))
    if level.start > NEAR:
        level = Level(level.name, (Boundary(0.0), *level.boundaries), (_BLANK, *level.segments))
    if level.end < duration - NEAR:
        level = Level(level.name, (*level.boundaries, Boundary(duration)), (*level.segments, _BLANK))
    return level


@dataclass(eq=False)
class _Draft:
    """One level as the person left it."""

    cues: Cues
    level: Level
    meaning: LevelScheme
    editing: bool
    parent: _Draft | None = None
    style: LevelStyle | None = None
    rejected: np.ndarray = field(default_factory=lambda: np.zeros(0))

    @property
    def ancestors(self) -> list[_Draft]:
        return [self.parent, *self.parent.ancestors] if self.parent else []

    @property
    def times(self) -> np.ndarray:
        return np.array(self.level.times)

    @property
    def names(self) -> bool:
        """Someone who writes words on a level of letters is given words."""
        return self.meaning.kind == NAMES or has_words(self.level)

    @cached_property
    def gaps(self) -> np.ndarray:
        return np.array([segment.gap for segment in self.level.segments])

    @cached_property
    def finished(self) -> np.ndarray:
        """Which segments are not to be cut. Someone who has only tapped boundaries has finished all but the last."""
        touched = np.array([segment != _BLANK for segment in self.level.segments]) & ~self.gaps
        *others, last = np.diff(self.times)
        if self.editing and last > max(2 * max(others, default=0), self.cues.duration / 4):
            touched[-1] = False
        own = self.times[1:-1]
        if self.parent:
            own = own[distances(self.parent.times, own) > SAME_TIME]
        if touched.any() or not len(own):
            return touched
        return (self.times[1:] <= own[-1]) & ~self.gaps

    def closed(self, times: np.ndarray) -> np.ndarray:
        """Whether each of `times` lies within a finished segment or a gap, or outside the level."""
        return np.r_[True, self.finished | self.gaps, True][np.searchsorted(self.times, times, "right")]

    def completed(self, above: Level | None, below: list[_Draft], continuer: Continuer) -> Level:
        """`above` is the parent, already completed, and `below` are the levels that must follow this one's cuts."""
        boundaries = {boundary.time: boundary for boundary in self.level.boundaries}
        for boundary in above.boundaries if above else ():
            time = np.array([boundary.time])
            if distances(self.times, time)[0] > SAME_TIME and not self.closed(time)[0]:
                boundaries[boundary.time] = boundary
        if not self.finished.any():
            return self._recut(boundaries)
        numbering = self._numbering()
        labels = [numbering.stem(each.label) if numbering else each.label for each in self.level.segments]
        kept = np.flatnonzero(self.finished)[-_HEEDED:]
        begun = Begun(self.cues, self.times[kept], self.times[kept + 1], tuple(labels[i] for i in kept), self.names)
        advice = Advice.of(begun, self.style)
        if not (above and self.meaning.place == ON):
            boundaries |= self._cuts(advice, np.array(sorted(boundaries)), below, continuer)
        return self._labelled(self._recut(boundaries), advice, numbering, continuer)

    def _numbering(self) -> Numbering | None:
        """Names that count their appearances, as verse 1 and verse 2 do. Other numbers are part of the label."""
        labels = [segment.label for segment in self.level.segments]
        taught = self.style.numbering if self.style else None
        found = taught if taught and taught.explains(labels) else Numbering.found([labels])
        sections = np.median(np.diff(self.times)[self.finished]) > 10
        return found if found and not found.restarts and self.names and (sections or found is taught) else None

    def _cuts(
        self, advice: Advice, fixed: np.ndarray, below: list[_Draft], continuer: Continuer
    ) -> dict[float, Boundary]:
        """New boundaries. None splits a finished segment of a finer level, whose own boundaries are preferred."""
        begun = advice.begun
        theirs = np.unique([time for other in below for time in other.times])
        free = self.cues.candidates[distances(theirs, self.cues.candidates) > NEAR]
        for other in below:
            free = free[~other.closed(free)]
        free = np.union1d(free, theirs)
        clear = (distances(fixed, free) > min(NEAR, begun.usual / 3)) & (distances(self.rejected, free) > _REJECTED)
        free = free[clear & ~self.closed(free)]
        if not len(free):
            return {}
        times = np.union1d(fixed[fixed >= fixed[fixed < free[0]][-1]], free)
        given = np.isin(times, fixed)
        chances = advice.on_cuts(times, given, cut_chances(continuer.cutter, begun.lattice, times, given))
        cuts, least = possible_cuts(times, chances, given, begun.usual)
        made = {float(times[index]): chance for index, chance in cuts.items() if chance >= least}
        return {time: Boundary(time, continuer.cut_calibration(chance), ORIGIN) for time, chance in made.items()}

    def _recut(self, boundaries: dict[float, Boundary]) -> Level:
        """The level with these boundaries. A segment that starts at a new one is blank."""
        times = sorted(boundaries)
        old = dict(zip(self.level.times, self.level.segments, strict=False))
        segments = (old.get(time, _BLANK) for time in times[:-1])
        return Level(self.level.name, tuple(boundaries[time] for time in times), tuple(segments))

    def _labelled(self, level: Level, advice: Advice, numbering: Numbering | None, continuer: Continuer) -> Level:
        segments = list(level.segments)
        stems = [numbering.stem(each.label) if numbering else each.label for each in segments]
        labeller = Labeller(advice.begun, np.array(level.times), stems)
        taught = advice.names(np.array(level.times))
        sections = np.array(self.cues.proposal[SECTIONS].times)
        goes_on = distances(sections, np.array(level.times)) > NEAR
        chances = {}
        for index in (index for index, segment in enumerate(segments) if segment == _BLANK):
            used, rows = labeller.options(index)
            choices, odds = advice.on_label(used, softmax(continuer.labeller(rows)[:, 0]), taught[index])
            previous = labeller.labels[index - 1] if goes_on[index] else ""
            labeller.labels[index] = choices[odds.argmax()] or self._new_label(used, labeller, index, previous)
            chances[index] = continuer.label_calibration(odds.max())
        labels = numbering.applied(labeller.labels) if numbering else labeller.labels
        for index, chance in chances.items():
            if labels[index] and self.meaning.allows(labels[index]):
                segments[index] = Segment(self.meaning.spelled(labels[index]), confidence=chance)
        return replace(level, segments=tuple(segments))

    def _new_label(self, used: list[str], labeller: Labeller, index: int, previous: str) -> str:
        """For music unlike any so far: the next letter, or the scheme's word for what the engine hears."""
        function = labeller.function(index)
        if not self.names and function != SILENCE:
            return new_letter(used, previous)
        word = dict(self.meaning.source.labels if self.meaning.source else ()).get(function, function)
        if known := next((label for label in used if label.casefold() == word.casefold()), None):
            return known
        # Someone with words of their own is not given a second one for the same thing.
        theirs = {segment.label.casefold() for segment in self.level.segments}
        if self.names and not set(FUNCTION_NAMES[:-1]) & theirs and labeller.name_of(function):
            return labeller.name_of(function)
        return word.capitalize() if used and self.names and all(map(str.istitle, used)) else word
