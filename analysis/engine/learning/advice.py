"""A trained model's say in a continuation. It counts as far as the begun part follows the model's convention."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from analysis.engine.learning.begun import Begun
from analysis.engine.learning.cues import nearest
from analysis.engine.learning.lattice import NEAR
from analysis.engine.learning.styles import LevelStyle
from analysis.engine.learning.wording import SILENCE

#: The most weight that a model has beside the continuation's own chances.
_WEIGHT = 0.35
#: The model has no say in cuts if the person's differ from its own by this much more than its chances allow for.
_TOO_SURPRISING = 2.5


@dataclass(frozen=True)
class Advice:
    """What `style` adds to the continuation of `begun`. Without a style it adds nothing."""

    begun: Begun
    style: LevelStyle | None

    @classmethod
    def of(cls, begun: Begun, style: LevelStyle | None) -> Advice:
        """A style with names is left out if the person mostly has other labels."""
        known = {name.casefold() for name in style.names} if style else set()
        theirs = {label.casefold() for label in begun.labels if label not in ("", SILENCE)}
        return cls(begun, None if known and len(theirs & known) < len(theirs - known) else style)

    def on_cuts(self, times: np.ndarray, fixed: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """The `chances` of a cut at `times`, drawn towards the model's."""
        if not (self.style and self.style.cutter):
            return chances
        cues, starts, stops = self.begun.cues, self.begun.starts, self.begun.stops
        everywhere = np.union1d(cues.candidates, times)
        walls = np.isin(everywhere, times[1:][fixed[1:]])
        taught = self.style.cut_chances(cues, everywhere, walls)
        cut = np.isin(np.arange(len(everywhere)), nearest(everywhere, stops))
        decided = cut | ((everywhere[:, None] > starts + NEAR) & (everywhere[:, None] < stops)).any(axis=1)
        # Each sure cut that the person left out counts 1, and so does each of theirs that the model rules out.
        surprise = ((cut - taught) ** 2 - taught * (1 - taught))[decided].sum()
        weight = _WEIGHT * np.clip((_TOO_SURPRISING - surprise) / 2, 0, 1)
        return (1 - weight) * chances + weight * taught[np.searchsorted(everywhere, times)]

    def names(self, times: np.ndarray) -> list[dict[str, float]]:
        """For each segment between `times`, the model's chance of each name, if it has names."""
        if not (self.style and self.style.names):
            return [{}] * (len(times) - 1)
        rows = self.style.name_chances(self.begun.cues, times).tolist()
        return [dict(zip(self.style.names, row, strict=True)) for row in rows]

    def on_label(self, used: list[str], chances: np.ndarray, taught: dict[str, float]) -> tuple[list[str], np.ndarray]:
        """The labels on offer for a segment, and their chances. An empty one is yet to be made up.

        `chances` are those of the labels `used` and then of a new one, and `taught` is the segment's row of `names`.
        """
        if not taught:
            return [*used, ""], chances
        folded = {name.casefold(): chance for name, chance in taught.items()}
        unused = [name for name in taught if name.casefold() not in map(str.casefold, used)]
        model = np.array([folded.get(name.casefold(), 0) for name in (*used, *unused)])
        new = model[len(used) :] / (model[len(used) :].sum() + 1e-9)
        return [*used, *unused], (1 - _WEIGHT) * np.r_[chances[:-1], chances[-1] * new] + _WEIGHT * model
