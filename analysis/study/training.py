"""Training a model on a corpus, and measuring it on songs that it did not learn from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from analysis.audio.features import Features
from analysis.engine.learning.calibration import Calibration, Verdict, on_cuts, on_labels
from analysis.engine.learning.continuation import check_fits, parents_in
from analysis.engine.learning.cues import Cues, distances, fingerprint
from analysis.engine.learning.model import TrainedModel
from analysis.engine.learning.styles import LevelExample, LevelStyle, learned
from analysis.errors import InputError
from analysis.methods.catalogue import DEFAULT_METHOD, METHODS
from analysis.methods.taught import heard
from analysis.metrics import Protocol, compare
from analysis.scheme import NAMES, ON, Scheme, adopted, assumed
from analysis.structure import Structure
from analysis.study.training_scores import FEWEST_SONGS, MOST_SONGS

#: The numbers of songs at which the learning curve is measured, as far as there are enough.
CURVE = (5, 10, 20, 30, 50, 100)
BOUNDARIES, GROUPING, NAMING = "boundary_f_3", "pairwise_f", "label_accuracy"

_FOLDS = 5
#: Each fold is scored on no more songs than this, and each song teaches with no more annotations.
_MOST_SCORED, MOST_ANNOTATIONS = 30, 3

Item = TypeVar("Item")
#: By level and measure.
Figures = dict[tuple[str, str], float]


@dataclass(frozen=True)
class TrainingSong:
    """`structures` teach, and `record` says which they are. `peers` are people's own, to compare with each other."""

    cues: Cues
    structures: tuple[Structure, ...]
    peers: tuple[Structure, ...]
    record: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        name: str,
        features: Features,
        annotations: Sequence[tuple[Structure, Mapping[str, Any]]],
        peers: Iterable[Structure] = (),
    ) -> TrainingSong:
        """`annotations` pairs each structure with the JSON that identifies it. Raises InputError if one is unusable."""
        kept = [(structure, source) for structure, source in annotations if structure.levels][:MOST_ANNOTATIONS]
        if not kept:
            raise InputError("its annotations have no segments")
        for structure, _ in kept:
            check_fits(structure, features.duration)
        record = {
            "name": name,
            "duration": round(features.duration, 2),
            "fingerprint": fingerprint(features),
            "annotations": [dict(source) for _, source in kept],
        }
        return cls(heard(features), tuple(structure for structure, _ in kept), tuple(peers), record)


class Trainer:
    """Learns from any of some `songs`. Without a `scheme`, what their levels mean is assumed."""

    def __init__(self, songs: Sequence[TrainingSong], scheme: Scheme | None = None) -> None:
        if len(songs) < FEWEST_SONGS:
            raise InputError(f"a model needs at least {FEWEST_SONGS} annotated songs with audio, and has {len(songs)}")
        structures = [structure for song in songs for structure in song.structures]
        self.songs = songs
        self.scheme = scheme or assumed(structures)
        found = [name for structure in structures for name in structure.names]
        # A level that hardly anyone annotates is no part of the convention.
        least = min(FEWEST_SONGS, len(structures) // 2)
        listed = (name for name in found if name in self.scheme.segment_names and found.count(name) >= least)
        self.levels = self.scheme.ordered(listed)
        if not self.levels:
            raise InputError(f"the annotations have none of the scheme's levels ({', '.join(self.scheme.names)})")
        some = {level.name: level for structure in structures for level in structure.levels}
        self._parents = parents_in(Structure(tuple(some[name] for name in self.levels)), self.scheme)
        self._on = {name for name in self._parents if self.scheme[name].place == ON}
        if not self.scheme.stated:
            self._parents = {name: up for name, up in self._parents.items() if _share(structures, up, name) > 0.8}
            self._on = {name for name, up in self._parents.items() if _share(structures, name, up) > 0.98}
        # Words are a vocabulary worth learning even on a level that is scored as letters.
        usage = assumed(structures)
        self._named = {name for name in self.levels if NAMES in (self.scheme[name].kind, usage[name].kind)}
        if not self.scheme.stated:
            self._named |= {name for name in self.levels if _abbreviates(structures, name)}
        self._examples = [{name: self._examples_of(song, name) for name in self.levels} for song in songs]

    def _examples_of(self, song: TrainingSong, name: str) -> list[LevelExample]:
        names = name in self._named
        levels = filter(None, (structure.get(name) for structure in song.structures))
        return [LevelExample.of(song.cues, level, names=names, cut=name not in self._on) for level in levels]

    def model(self, name: str, chosen: Iterable[int] | None = None) -> TrainedModel:
        """The model of the songs with the `chosen` indices, or of all."""
        indices = range(len(self.songs)) if chosen is None else list(chosen)
        examples = {
            level: [each for index in indices for each in self._examples[index][level]] for level in self.levels
        }
        styles = []
        for level in (level for level in self.levels if examples[level]):
            parent = self._parents.get(level, "")
            names = level in self._named
            styles.append(learned(examples[level], parent if examples.get(parent) else "", names=names))
        return TrainedModel(name, tuple(styles), tuple(self.songs[index].record for index in indices))

    def validated(self, name: str, report: Callable[[float], None] = lambda share: None) -> TrainedModel:
        """The model of all songs, with the `scores` and the calibration that cross-validation gives.

        `report` is told the share of the work done.
        """
        folds = self._folds()
        most = min(len(rest) for _, rest in folds)
        sizes = [*(size for size in CURVE if size < most), most]
        tested = [self.songs[index] for held, _ in folds for index in held]
        curve: list[Figures] = []
        for size in sizes:
            proposals: list[Structure] = []
            for held, rest in folds:
                model = self.model(name, rest[:size] if size < most else rest)
                proposals += [model.propose(self.songs[index].cues) for index in held]
                report((len(curve) + len(proposals) / len(tested)) / (len(sizes) + 0.3))
            curve.append(_mean(map(self.scored, tested, proposals)))
        default = _mean(self.scored(song, adopted(song.cues.proposal, self.scheme)) for song in tested)
        doubled = [song for song in tested if len(song.peers) > 1]
        people = _mean(_mean(self._figures(*pair) for pair in combinations(song.peers[:6], 2)) for song in doubled)
        columns = {"model": curve[-1], "default": default, "annotators": people}
        scores = {
            "songs": len(tested),
            "engine": METHODS[DEFAULT_METHOD].version,
            "songs_with_two_annotators": len(doubled),
            "overall": {who: _overall(figures) for who, figures in columns.items()},
            "measures": [
                {"level": level, "measure": measure}
                | {who: _rounded(figures.get((level, measure))) for who, figures in columns.items()}
                for level, measure in sorted(curve[-1], key=lambda key: self.levels.index(key[0]))
            ],
            "curve": [{"songs": size, "score": _overall(each)} for size, each in zip(sizes, curve, strict=True)],
        }
        model = self.model(name)
        levels = tuple(_calibrated(style, tested, proposals) for style in model.levels)
        return replace(model, levels=levels, scores=scores)

    def _folds(self) -> list[tuple[list[int], list[int]]]:
        """The songs to score and those to learn from. Copies of one recording stay together."""
        prints = [song.record["fingerprint"] for song in self.songs]
        ranks = {each: rank for rank, each in enumerate(sorted(set(prints)))}
        if len(ranks) < 2:
            raise InputError("all of the songs are the same recording")
        count = min(_FOLDS, len(ranks))
        order = sorted(range(len(prints)), key=prints.__getitem__)
        held = [[index for index in order if ranks[prints[index]] % count == fold] for fold in range(count)]
        rng = np.random.default_rng(0)
        return [(own[:_MOST_SCORED], rng.permutation([i for i in order if i not in own]).tolist()) for own in held]

    def scored(self, song: TrainingSong, proposal: Structure) -> Figures:
        """A proposal against the song's annotations. It earns nothing on a level that it lacks."""
        found = []
        for structure in song.structures:
            possible = dict.fromkeys(self._figures(structure, structure), 0.0)
            found.append(possible | self._figures(structure, proposal))
        return _mean(found)

    def _figures(self, reference: Structure, estimate: Structure) -> Figures:
        levels = compare(reference, estimate, Protocol(scheme=self.scheme), only=(BOUNDARIES, GROUPING, NAMING))[
            "levels"
        ]
        return {
            (name, measure): value
            for name in self.levels
            for measure in (BOUNDARIES, NAMING if self.scheme[name].kind == NAMES else GROUPING)
            if not (measure == BOUNDARIES and name in self._on)
            if (value := levels.get(name, {}).get(measure)) is not None
        }


def spread(songs: Sequence[Item]) -> list[Item]:
    """All `songs` or, if they are more than a model learns from, so many at even intervals."""
    return [songs[index] for index in np.linspace(0, len(songs) - 1, min(len(songs), MOST_SONGS)).round().astype(int)]


def _calibrated(style: LevelStyle, songs: Sequence[TrainingSong], proposals: Sequence[Structure]) -> LevelStyle:
    """`style` with confidences that would have been right in the `proposals` for `songs` that were held out."""
    cuts: list[Verdict] = []
    labels: list[Verdict] = []
    for song, proposal in zip(songs, proposals, strict=True):
        if level := proposal.get(style.name):
            for reference in filter(None, (structure.get(style.name) for structure in song.structures)):
                cuts += on_cuts(reference, level, proposal.get(style.parent))
                labels += on_labels(reference, level, names=bool(style.names))
    return replace(style, cut_calibration=Calibration.fitted(cuts), label_calibration=Calibration.fitted(labels))


def _abbreviates(structures: Sequence[Structure], name: str) -> bool:
    """Whether a level's short labels have meanings, as V and C do. Letters that only tell parts apart begin with A."""
    levels = filter(None, (structure.get(name) for structure in structures))
    return fmean(any(each.label.startswith(("A", "a", "1")) for each in level.segments) for level in levels) < 0.5


def _share(structures: Sequence[Structure], name: str, other: str) -> float:
    """The share of the boundaries of the level `name` that the level `other` has too."""
    pairs = [(each[name], each[other]) for each in structures if each.get(name) and each.get(other)]
    found = [distances(np.array(second.times), np.array(first.times)) < 0.5 for first, second in pairs]
    return float(np.concatenate(found).mean()) if found else 0.0


def _mean(figures: Iterable[Figures]) -> Figures:
    values = defaultdict(list)
    for key, value in (item for each in figures for item in each.items()):
        values[key].append(value)
    return {key: fmean(each) for key, each in values.items()}


def _overall(figures: Figures) -> float | None:
    return _rounded(fmean(figures.values())) if figures else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 3)
