"""Songs as the networks that never trained on them see them, and how well those networks cut and label them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from analysis.engine.boundaries import Spans
from analysis.engine.labels import Blend, Labels
from analysis.engine.model import PROBES, Inference, Model
from analysis.engine.networks import LINE, PHRASE, SECTION
from analysis.engine.proposal import cuts
from analysis.engine.training.augment import with_audio
from analysis.engine.training.corpus import Labelled, Song
from analysis.metrics.boundaries import match

if TYPE_CHECKING:  # Scoring needs no PyTorch.
    from analysis.engine.training.fitting import Corpora

_KIND_NAMES = {SECTION: "sections", PHRASE: "phrases", LINE: "lines"}


@dataclass(frozen=True)
class Cutting:
    """The task of cutting one song at one `kind` of boundary, as the annotations `forms` do."""

    source: str
    song: Song
    inference: Inference
    kind: int
    spans: Spans
    forms: tuple[Labelled, ...]

    def times(self, chosen: Iterable[int], form: Labelled) -> np.ndarray:
        """The times of the `chosen` candidates that lie well within the music of `form`."""
        return _inner(self.inference.candidates.times[list(chosen)], form)

    def boundary_f(self, chosen: Iterable[int], window: float) -> float:
        """The mean F of the `chosen` candidates over the annotations, within `window` seconds."""
        scores = []
        for form in self.forms:
            wanted, found = _inner(form.times, form), self.times(chosen, form)
            scores.append(2 * len(match(wanted.tolist(), found.tolist(), window)) / max(len(wanted) + len(found), 1))
        return float(np.mean(scores))


class Labelling:
    """The segments between the `chosen` candidates of a cutting, ready to be labelled under any blend and scored."""

    def __init__(self, item: Cutting, chosen: Iterable[int]) -> None:
        form = item.song.readings[0]
        times = np.r_[form.music[0], item.times(chosen, form), form.music[1]]
        self.functions, self.same = item.inference.relations(times, phrases=item.kind == PHRASE)
        self.seconds = np.diff(times)
        self.song = item.song
        self.probes = times[:-1, None] + self.seconds[:, None] * PROBES
        self.truth = item.song.same_label_shares(self.probes)

    def labels(self, blend: Blend) -> Labels:
        return Labels.of(self.functions, self.same, self.seconds, blend)

    def pairwise_f(self, labels: Labels) -> float:
        weights = np.outer(self.seconds, self.seconds)
        found = weights * (labels.groups[:, None] == labels.groups)
        return 2 * (found * self.truth).sum() / (found.sum() + (weights * self.truth).sum())

    def accuracy(self, labels: Labels) -> float:
        return np.average(self.right_functions(labels), weights=self.seconds)

    def right_functions(self, labels: Labels) -> np.ndarray:
        """For each segment, the share of its time in which the annotator gives its function."""
        assert self.song.functions
        return (self.song.functions.at(self.probes) == np.array(labels.names)[:, None]).mean(axis=1)

    def right_letters(self, labels: Labels) -> np.ndarray:
        """For each segment, the share of the annotators who bear out its letter; see `Labels.letter_evidence`."""
        return np.mean(
            [letters_borne_out(labels.groups, form.at(self.probes.mean(1))) for form in self.song.readings], 0
        )


def letters_borne_out(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """Whether each of `ours` is new where `theirs` is new, or repeats an earlier segment that `theirs` repeats too."""
    repeats, truth = (np.tril(letters[:, None] == letters, -1) for letters in (ours, theirs))
    return np.where(repeats.any(axis=1), (repeats & truth).any(axis=1), ~truth.any(axis=1))


def held_out(model: Model, folds: Sequence[int], corpora: Corpora) -> Iterator[Cutting]:
    """The songs of each of `folds`, as those of the model's networks that were fitted without them see them."""
    rng = np.random.default_rng(2)
    for index, fold in enumerate(folds):
        own = slice(index, index + 1)
        pair = Model(model.steps[own], model.segments[own], {}, {}, model.sung_steps[own], model.sung_segments[own])
        for source, song, kinds in _versions(corpora, fold, rng):
            inference = Inference(song.streams, pair)
            for kind in kinds:
                forms = (song.lines,) if kind == LINE and song.lines else song.readings
                yield Cutting(source, song, inference, kind, inference.spans(kind), forms)


def _versions(corpora: Corpora, fold: int, rng: np.random.Generator) -> Iterator[tuple[str, Song, tuple[int, ...]]]:
    """Each way in which the engine may meet the songs of `fold`, with the kinds of boundary that they teach."""
    for song in (song for song in corpora.billboard if song.fold == fold):
        yield "Billboard", song, (SECTION, LINE)
        yield "Billboard, simulated timbre", with_audio(replace(song, sung=None), rng), (SECTION,)
        if (sung := with_audio(song, rng)).streams.voice is not None:
            yield "Billboard, simulated voice", sung, (SECTION, LINE)
    for song in [song for song in corpora.restyled if song.fold == fold][::3]:
        yield "Harmonix forms, simulated voice", with_audio(song, rng), (SECTION,)
    for song in (song for song in corpora.pop909 if song.fold == fold):
        yield "POP909", song, (PHRASE,)


def cross_validated(model: Model, cuttings: Sequence[Cutting]) -> dict[str, dict[str, float]]:
    """For each source and kind of boundary, the mean scores of `cuttings` under the model's decoding."""
    figures = {}
    for source, kind in product(dict.fromkeys(item.source for item in cuttings), _KIND_NAMES):
        if rows := [_scores(item, model) for item in cuttings if (item.source, item.kind) == (source, kind)]:
            means = {key: round(float(np.mean([row[key] for row in rows])), 3) for key in rows[0]}
            figures[f"{source}: {_KIND_NAMES[kind]}"] = {"songs": len(rows), **means}
    return figures


def _scores(item: Cutting, model: Model) -> dict[str, float]:
    chosen = cuts(item.inference, model, SECTION)
    if item.kind != SECTION:
        chosen = cuts(item.inference, model, item.kind, given=chosen)
    scores = {f"boundary_f_{window:g}": item.boundary_f(chosen, window) for window in (0.5, 3)}
    if item.kind != LINE:
        labelling = Labelling(item, chosen)
        labels = labelling.labels(model.blend(item.inference.task(item.kind)))
        scores["pairwise_f"] = labelling.pairwise_f(labels)
        if item.song.functions:
            scores["function_accuracy"] = labelling.accuracy(labels)
    return scores


def _inner(times: np.ndarray, form: Labelled) -> np.ndarray:
    start, end = form.music
    return times[(times > start + 2) & (times < end - 2)]
