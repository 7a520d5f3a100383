"""Training the continuation: Billboard rewritten in many conventions, each song begun and left off at random.

It learns from what the networks make of songs that they never trained on. It needs no PyTorch.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
from scipy.special import softmax

from analysis.audio.features import Features
from analysis.engine.learning.begun import Begun, Labeller
from analysis.engine.learning.calibration import Calibration, Verdict, on_cuts, on_labels
from analysis.engine.learning.continuation import Continuer, continued
from analysis.engine.learning.cues import Cues, middles
from analysis.engine.learning.lattice import NEAR, Lattice, possible_cuts
from analysis.engine.learning.scorer import fit
from analysis.engine.learning.wording import SILENCE
from analysis.engine.model import Model
from analysis.engine.training.corpus import Labelled, Song, billboard_song, fold_of
from analysis.scheme import LETTERS, NAMES, LevelScheme, Scheme
from analysis.structure import SECTIONS, Level, Structure

_PLAYED = ("intro", "verse", "chorus", "bridge", "inst", "outro")
#: Which of a section's lines begin a segment: all, every second, or those that halve it.
_LINES, _COUPLETS, _HALVES = (
    lambda lines: lines,
    lambda lines: lines[::2],
    lambda lines: lines[:: (len(lines) + 1) // 2],
)


@dataclass(frozen=True)
class Convention:
    """A way of annotating. Its labels are letters or, with `names`, what that gives for each function.

    Sections whose function is `merged` join a neighbour with their label, and those that are `absorbed` join any.
    Those that are `divided` are cut at the lines that `pick` keeps, and if `numbered` each place has its own label.
    """

    names: Mapping[str, str] | None = None
    merged: Collection[str] = ()
    absorbed: Collection[str] = ()
    divided: Collection[str] = ()
    pick: Callable[[list[float]], list[float]] = _LINES
    numbered: bool = True

    @classmethod
    def invented(cls, rng: np.random.Generator) -> Convention:
        """One of some thousands."""

        def some(share: float) -> list[str]:
            return [function for function in _PLAYED if rng.random() < share]

        names = {function: str(rng.integers(3)) for function in some(rng.choice([0, 0.5, 1]))}
        merged = some(rng.choice([0, 0.5, 1, 1]))
        divided = [
            function for function in some(rng.choice([0, 0, 0.4, 1])) if function not in merged or rng.random() < 0.3
        ]
        pick = (_LINES, _COUPLETS, _HALVES)[rng.integers(3)]
        absorbed = some(rng.choice([0, 0, 0, 0.4]))
        return cls(names if rng.random() < 0.7 else None, merged, absorbed, divided, pick, rng.random() < 0.5)

    def form(self, song: Song) -> Labelled:
        """The song in this convention."""
        assert song.functions and song.lines
        sections = song.readings[0]
        rows: list[tuple[float, str]] = []
        functions = song.functions.at(middles(sections.times))
        for (start, stop), letter, function in zip(pairwise(sections.times), sections.labels, functions, strict=True):
            label = letter if self.names is None else self.names.get(function, function)
            last = rows[-1][1] if rows else SILENCE
            if function in self.divided:
                lines = self.pick([start, *(time for time in song.lines.times if start < time < stop)])
                rows += [(time, f"{label}.{place}" if self.numbered else label) for place, time in enumerate(lines)]
            elif not (function in self.merged and label == last) and not (
                function in self.absorbed and last != SILENCE
            ):
                rows.append((start, label))
        times, labels = zip(*rows, strict=True)
        return Labelled(np.r_[times, sections.times[-1]], np.array(labels))


def _two_classes(*inside: str) -> Convention:
    return Convention({function: str(function in inside) for function in _PLAYED}, _PLAYED)


#: What people commonly do, the commonest more than once. Each song is also shown in so many invented conventions.
COMMON = (
    *5 * [Convention()],
    *2 * [Convention({})],
    *4 * [Convention({}, _PLAYED)],
    Convention(merged=_PLAYED),
    *(Convention(divided=_PLAYED, pick=pick) for pick in (_LINES, _LINES, _COUPLETS, _HALVES)),
    Convention(divided=_PLAYED, numbered=False),
    _two_classes("chorus"),
    _two_classes("verse", "chorus", "bridge"),
    Convention({}, _PLAYED, absorbed=["chorus"]),
)
_INVENTED = 12
_PASSES = 3
#: One song in so many is kept from a first training, to calibrate on.
_CALIBRATING = 4


@dataclass(frozen=True)
class Episode:
    """A song's whole `form`, the part of it that is `begun`, and the ways of cutting the rest."""

    form: Labelled
    begun: Begun
    lattice: Lattice


@dataclass(frozen=True)
class _Choices:
    """For several segments, a row for each label on offer. `firsts` says where each segment's rows begin."""

    columns: np.ndarray
    firsts: np.ndarray
    wanted: np.ndarray

    def error(self, scores: np.ndarray) -> np.ndarray:
        parts = np.split(np.arange(len(scores)), self.firsts[1:])
        chances = np.concatenate([softmax(scores[part, 0]) * self.wanted[part].sum() for part in parts])
        return (chances - self.wanted)[:, None]


def retrained(model: Model, billboard: Path, limit: int | None = None) -> Continuer:
    """The continuer for `model`, from up to `limit` songs in the folder `billboard` that its networks held out."""
    paths = [path for path in sorted(billboard.glob("*.npz")) if 1 <= fold_of(path.stem) <= len(model.steps)]
    return continuer((billboard_song(path), held_out_cues(model, path)) for path in paths[:limit])


def held_out_cues(model: Model, path: Path) -> Cues:
    """The cues of the Billboard song at `path`, by those networks of `model` that never trained on it."""
    own = slice(fold_of(path.stem) - 1, fold_of(path.stem))
    return Cues.of(Features.load(path), replace(model, steps=model.steps[own], segments=model.segments[own]))


def continuer(songs: Iterable[tuple[Song, Cues]]) -> Continuer:
    """Train on Billboard's `songs`, each begun once in each convention."""
    rng = np.random.default_rng(0)
    by_song = [episodes(song, cues, rng) for song, cues in songs]
    trial = fitted([each for index, own in enumerate(by_song, 1) if index % _CALIBRATING for each in own])
    cuts: list[Verdict] = []
    labels: list[Verdict] = []
    for episode in chain.from_iterable(by_song[_CALIBRATING - 1 :: _CALIBRATING]):
        begun = episode.begun
        given = Level.of(SECTIONS, [*begun.starts, begun.stops[-1]], begun.labels)
        scheme = Scheme((LevelScheme(SECTIONS, NAMES if begun.names else LETTERS),))
        rest = continued(begun.cues, Structure((given,)), scheme, continuer=trial)[SECTIONS]
        whole = Level.of(SECTIONS, episode.form.times, episode.form.labels)
        cuts += on_cuts(whole, rest)
        labels += on_labels(whole, rest, names=False)
    final = fitted(list(chain.from_iterable(by_song)))
    return replace(final, cut_calibration=Calibration.fitted(cuts), label_calibration=Calibration.fitted(labels))


def fitted(shown: Sequence[Episode]) -> Continuer:
    """The continuer that has learned from the episodes `shown`, as yet without calibration."""
    steps = _PASSES * len(shown)
    cutter = fit([episode.lattice for episode in shown], width=32, steps=steps, decay=0.5, rate=0.003)
    choices = []
    for episode in shown:
        times = episode.lattice.times
        cuts, least = possible_cuts(times, episode.lattice.chances(cutter), times < 0, episode.begun.usual)
        choices.append(_choices(episode, times[[*(index for index in cuts if cuts[index] >= least), -1]]))
    return Continuer(cutter, fit(choices, width=32, steps=2 * steps, decay=0.3, rate=0.003))


def episodes(song: Song, cues: Cues, rng: np.random.Generator) -> list[Episode]:
    """The song, begun once in each of the common conventions and in some invented ones."""
    conventions = (*COMMON, *(Convention.invented(rng) for _ in range(_INVENTED)))
    return list(filter(None, (_episode(song, cues, convention, rng) for convention in conventions)))


def _episode(song: Song, cues: Cues, convention: Convention, rng: np.random.Generator) -> Episode | None:
    """Most people stop at a boundary. Some stop wherever they are."""
    form = convention.form(song)
    stop = rng.uniform(0.2, 0.6) * cues.duration
    done = form.times[form.times < stop]
    if done[-1] < 8 or (rng.random() < 0.25 and stop > done[-1] + NEAR):
        done = np.r_[done, stop]
    begun = Begun(cues, done[:-1], done[1:], tuple(form.at(middles(done))), convention.names is not None)
    times = np.r_[done[-1], cues.candidates[cues.candidates > done[-1] + NEAR]]
    if len(times) < 3:
        return None
    return Episode(form, begun, begun.lattice(times, np.zeros(len(times), bool)).taught(form.times))


def _choices(episode: Episode, stops: np.ndarray) -> _Choices:
    """The labels on offer for the segments that the cutter made, each after those before it were labelled rightly."""
    begun = episode.begun
    times = np.r_[begun.starts, begun.stops[-1], stops]
    labeller = Labeller(begun, times, [*begun.labels, *[""] * len(stops)])
    columns, wanted = [], []
    for index in range(len(begun.labels), len(times) - 1):
        used, rows = labeller.options(index)
        found = episode.form.at(np.linspace(times[index], times[index + 1], 11)[1:-1])
        shares = np.array([np.mean(found == label) for label in used])
        columns.append(rows)
        wanted.append(np.r_[shares, 1 - shares.sum()] * min((times[index + 1] - times[index]) / 15, 2))
        labeller.labels[index] = max(found, key=found.tolist().count)
    return _Choices(np.vstack(columns), np.cumsum([0, *map(len, columns[:-1])]), np.concatenate(wanted))
