"""What the engine hears in a song, in terms that mean the same whichever weights it has."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from hashlib import sha256
from operator import attrgetter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from analysis.audio.features import Features
from analysis.engine.boundaries import Evidence
from analysis.engine.diagonals import DiagonalMeans
from analysis.engine.learning.outline import Outline
from analysis.engine.model import Inference, Model, shipped
from analysis.engine.networks import FUNCTION_NAMES
from analysis.engine.proposal import propose
from analysis.engine.streams import FRAME, FRAMES_PER_STEP, STEP, TIMBRE_SIZE, Streams, running_total, stepped
from analysis.structure import FUNCTIONS, SECTIONS, Level, Structure

_LEAST_EVIDENCE = 0.012
_CANDIDATES_PER_MINUTE = 20
#: Seconds. Candidates keep this far from the engine's own boundaries, and move to a beat this near.
_CLEARANCE, _SNAP = 1.0, 0.2
#: Steps by which two passages may be out of line.
_SLACK = np.arange(-2, 3)


@dataclass(frozen=True)
class Cues:
    """`proposal` is the default one. `timbre` and `voice` have a row for each step, and are zero without audio."""

    evidence: Evidence
    harmony: DiagonalMeans | Outline
    timbre: np.ndarray
    voice: np.ndarray
    beats: np.ndarray
    proposal: Structure

    @classmethod
    def of(cls, features: Features, model: Model | None = None) -> Cues:
        """The cues in `features`, by the networks of `model` or else the shipped ones.

        Time and memory grow with the square of the length, so a long recording is heard in parts and `joined`.
        """
        model = model or shipped()
        streams = Streams.of(features)
        inference = Inference(streams, model)
        silent = np.zeros((len(inference.evidence.functions), TIMBRE_SIZE), np.float32)
        return cls(
            inference.evidence,
            inference.harmony,
            silent if streams.timbre is None else stepped(streams.timbre),
            silent[:, :1] if streams.voice is None else stepped(streams.voice[:, :1]),
            features.beats if features.has("beats") else np.zeros(0),
            propose(features, model, inference=inference),
        )

    @classmethod
    def joined(cls, parts: Sequence[Cues], proposal: Structure) -> Cues:
        """The cues of a long recording with this `proposal`, from the `outlined` cues of its parts."""
        starts = np.cumsum([0, *(part.duration for part in parts)])
        counts = np.diff(np.round(starts / STEP).astype(int))

        def rows(name: str, per_step: int = 1) -> np.ndarray:
            """Each part's, cut or drawn out to its place, so that no rounding adds up."""
            pieces = zip(map(attrgetter(name), parts), counts * per_step, strict=True)
            return np.vstack([each.take(np.arange(count), 0, mode="clip") for each, count in pieces])

        evidence = Evidence(
            rows("evidence.boundaries", FRAMES_PER_STEP), rows("evidence.functions"), rows("evidence.embedding")
        )
        beats = np.concatenate([start + part.beats for start, part in zip(starts, parts, strict=False)])
        return cls(evidence, Outline(rows("harmony.rows")), rows("timbre"), rows("voice"), beats, proposal)

    def outlined(self, features: Features) -> Cues:
        """A copy without the matrix of similarities, which takes far more room than all the rest."""
        return replace(self, harmony=Outline.of(Streams.of(features).harmony))

    @classmethod
    @cache
    def blank(cls) -> Cues:
        """The cues of a few seconds of silence."""
        return cls.of(Features({"chroma": np.zeros((100, 12))}, FRAME))

    @property
    def duration(self) -> float:
        return self.proposal.end

    @cached_property
    def candidates(self) -> np.ndarray:
        """The times at which any convention might cut, with the song's start and end."""
        curve = np.convolve(np.pad(self.evidence.boundaries.sum(axis=1), 3), np.hanning(7) / 6, "valid")
        highest = sliding_window_view(np.pad(curve, 8), 17).max(axis=1)
        peaks = np.flatnonzero((curve == highest) & (curve > _LEAST_EVIDENCE))
        peaks = peaks[np.argsort(-curve[peaks])[: int(self.duration / 60 * _CANDIDATES_PER_MINUTE) + 1]]
        times = peaks * FRAME
        if len(self.beats) and len(times):
            beats = self.beats[nearest(self.beats, times)]
            times = np.where(np.abs(beats - times) < _SNAP, beats, times)
        own = np.array(self.proposal[SECTIONS].times)
        return np.union1d(own, times[(distances(own, times) > _CLEARANCE) & (times < self.duration)].round(3))

    @cached_property
    def named(self) -> np.ndarray:
        """Steps × functions: 1 for the function that the proposal gives each step."""
        return (self._labels(self.proposal[FUNCTIONS])[:, None] == np.array(FUNCTION_NAMES)).astype(np.float32)

    @cached_property
    def believed(self) -> np.ndarray:
        """Steps × functions: the proposal's function by its confidence, and the rest shared among the others."""
        level = self.proposal[FUNCTIONS]
        times = np.array(level.times)
        index = (np.searchsorted(times, self._steps) - 1).clip(0, len(times) - 2)
        sure = np.array([segment.confidence or 0.9 for segment in level.segments])[index, None]
        others = (means(self.evidence.functions, times[:-1], times[1:])[index] + 0.01) * (1 - self.named)
        return sure * self.named + (1 - sure) * others / others.sum(axis=1, keepdims=True)

    @cached_property
    def fresh(self) -> np.ndarray:
        """Steps × 1: whether the step lies in the first section with its letter."""
        level = self.proposal[SECTIONS]
        firsts = np.unique(np.array(level.labels), return_index=True)[1]
        return np.isin(np.searchsorted(level.times, self._steps) - 1, firsts)[:, None].astype(np.float32)

    @cached_property
    def lettered(self) -> np.ndarray:
        """Steps × letters, likewise."""
        labels = self._labels(self.proposal[SECTIONS])
        return (labels[:, None] == np.unique(labels)).astype(np.float32)

    @cached_property
    def sound(self) -> np.ndarray:
        """The timbre against the song's usual one, in units of about 1."""
        return (self.timbre - np.median(self.timbre, axis=0)) / (self.timbre.std(axis=0) + 0.5)

    @property
    def _steps(self) -> np.ndarray:
        return (np.arange(len(self.timbre)) + 0.5) * STEP

    def _labels(self, level: Level) -> np.ndarray:
        return labels_at(level, self._steps)

    def boundary_chances(self, times: np.ndarray) -> np.ndarray:
        """Times × kinds: the networks' chance of each kind of boundary there."""
        frames = np.round(times / FRAME).astype(int)[:, None] + np.arange(-5, 6)
        chances = self.evidence.boundaries
        return np.clip(chances[frames.clip(0, len(chances) - 1)].sum(axis=1) / 4.5, 0.002, 0.98)

    def alike(self, first: np.ndarray, second: np.ndarray, seconds: np.ndarray | float) -> np.ndarray:
        """How alike in harmony the passages of so many `seconds` are that start at `first` and at `second`."""
        rows, columns, lengths = (
            np.round(np.asarray(each) / STEP).astype(int)[..., None] for each in (first, second, seconds)
        )
        slack = _SLACK if isinstance(self.harmony, DiagonalMeans) else 0
        return self.harmony.between(rows, columns + slack, np.maximum(lengths, 1)).max(axis=-1)


def fingerprint(features: Features) -> str:
    """A short text that is the same for the same recording, as audio or as saved features."""
    return sha256(features.chroma.tobytes()).hexdigest()[:16]


def means(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The mean of `rows`, which are steps, between each start and stop in seconds."""
    first = np.round(starts / STEP).astype(int).clip(0, len(rows) - 1)
    last = np.round(stops / STEP).astype(int).clip(first + 1, len(rows))
    total = running_total(rows)
    return (total[last] - total[first]) / (last - first)[:, None]


def nearest(among: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each of `times`, the index of the nearest of the rising times `among`."""
    return np.searchsorted((among[:-1] + among[1:]) / 2, times)


def distances(among: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each of `times`, the seconds to the nearest of the rising times `among`."""
    return np.abs(among[nearest(among, times)] - times) if len(among) else np.full(len(times), np.inf)


def middles(times: np.ndarray) -> np.ndarray:
    return (times[:-1] + times[1:]) / 2


def labels_at(level: Level, times: np.ndarray) -> np.ndarray:
    """The label at each of `times`; empty in a gap and outside the level."""
    labels = np.array(["", *(segment.label for segment in level.segments), ""])
    return labels[np.searchsorted(level.times, times, "right")]


def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The distance between each row of `first` and each of `second`."""
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.sqrt(np.maximum(squares, 0))
