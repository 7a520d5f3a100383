"""A recording's silences, and the recording as the networks hear it: with the long ones shortened.

The networks measure each moment against the song's usual level and against its two ends. Minutes of silence, as before
a hidden track, would move all of these, and would make a sung recording count as an instrumental.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from analysis.audio.features import Features

_SHORTEST_SILENCE = 1.0
_SHORTEST_PAUSE = 2.0
#: What is silent beside the music's level: in decibels of loudness, or else as a share of the chroma's strength.
_SILENT_DECIBELS, _SILENT_SHARE = -50, 0.02
#: A silence longer than the first of these seconds is heard as the second.
_LONGEST_HEARD, _SHORTENED = 10.0, 4.0
_HEARD_FEATURES = ("chroma", "bass_chroma", "mel", "voice", "words")


def silences_of(features: Features) -> np.ndarray:
    """The start and end of each silence: a second at either end of the recording, or a longer pause within it."""
    if features.has("loudness"):
        quiet = _quiet(10 ** (features.loudness.astype(float) / 20), 10 ** (_SILENT_DECIBELS / 20))
    else:
        quiet = _quiet(np.abs(features.chroma).sum(axis=1), _SILENT_SHARE)
    runs = np.flatnonzero(np.diff(quiet, prepend=False, append=False)).reshape(-1, 2)
    shortest = np.where((runs[:, 0] == 0) | (runs[:, 1] == len(quiet)), _SHORTEST_SILENCE, _SHORTEST_PAUSE)
    return (runs * features.hop)[np.diff(runs)[:, 0] * features.hop >= shortest]


def _quiet(strength: np.ndarray, share: float) -> np.ndarray:
    """Which frames are under this `share` of the music's strength, however little of the recording is music."""
    sounding = strength[strength >= share * strength.max()]
    return strength < share * np.percentile(sounding, 90)


@dataclass(frozen=True)
class Abridged:
    """The `features` to hear. The times `real` of the recording lie at the times `heard` in them."""

    features: Features
    real: np.ndarray
    heard: np.ndarray

    @classmethod
    def of(cls, features: Features, silences: np.ndarray) -> Abridged:
        """`features` with the long ones of their `silences` shortened, or the very same if there are none."""
        long = np.round(silences[np.diff(silences)[:, 0] > _LONGEST_HEARD] / features.hop).astype(int)
        kept, edge = np.ones(len(features.chroma), bool), max(int(_SHORTENED / 2 / features.hop), 1)
        for start, stop in long:
            kept[start + edge : stop - edge] = False
        knots = np.r_[0, long.ravel(), len(kept)]
        real, heard = knots * features.hop, np.r_[0, np.cumsum(kept)][knots] * features.hop
        if len(long):
            arrays = {name: features[name][kept] for name in _HEARD_FEATURES if features.has(name)}
            features = Features(arrays, features.hop)
        return cls(features, real, heard)

    def to_heard(self, times: np.ndarray) -> np.ndarray:
        """Where `times` of the recording lie in what is heard."""
        return times - np.interp(times, self.real, self.real - self.heard)

    def to_real(self, times: np.ndarray) -> np.ndarray:
        """Where `times` of what is heard lie in the recording."""
        return times + np.interp(times, self.heard, self.real - self.heard)
