"""A whole proposal: sections, the phrases within them and their functions, with confidences in cuts and labels."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from itertools import pairwise

import numpy as np

from analysis.audio.features import Features
from analysis.engine.boundaries import choose
from analysis.engine.labels import Labels
from analysis.engine.model import Inference, Model, candidate_chances
from analysis.engine.networks import FUNCTION_NAMES, LINE, PHRASE, SECTION
from analysis.engine.silences import Abridged, silences_of
from analysis.engine.streams import FRAME, Streams
from analysis.layers import logit, sigmoid
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Boundary, Level, Segment, Structure, lettered

SILENCE = FUNCTION_NAMES[-1]

#: The confidence in what a rule decides, and the most that anything gets.
_SURE = 0.99
#: A boundary moves to a beat this near, and gives way to an edge of silence this near.
_SNAP, _CLEARANCE = 0.2, 3.0
#: A section longer than so many seconds is always divided into lines.
_LONGEST_UNDIVIDED = 14.0


def propose(features: Features, model: Model, *, types: int = 0, inference: Inference | None = None) -> Structure:
    """The levels `sections`, `phrases` and `functions` that `model` hears in `features`.

    `types` is the number of section letters wanted, or 0 to let the engine decide. `inference` saves making it again.
    """
    silences = silences_of(features)
    abridged = Abridged.of(features, silences)
    streams = Streams.of(abridged.features)
    if inference is None or abridged.features is not features:
        inference = Inference(streams, model)
    if types:
        silences = silences[:0]
    # Billboard's lines are lines of lyrics. Where nobody sings, phrases are POP909's longer ones.
    instrumental = all(map(features.has, ("mel", "voice", "words"))) and streams.voice is None
    section_cuts = cuts(inference, model, SECTION, least=types - 1)
    phrase_cuts = cuts(inference, model, PHRASE if instrumental else LINE, given=section_cuts)
    candidates = abridged.to_real(inference.candidates.times)
    sections, phrases = (_placed(each, candidates, features, silences) for each in (section_cuts, phrase_cuts))
    letters, functions = _segments(inference, model, sections, abridged, silences, SECTION, types)
    small_letters, _ = _segments(inference, model, phrases, abridged, silences, PHRASE, 0)
    return Structure(
        (
            Level(SECTIONS, sections, letters),
            Level(PHRASES, phrases, small_letters),
            Level(FUNCTIONS, sections, functions),
        )
    )


def group(features: Features, model: Model, times: np.ndarray, *, types: int = 0) -> np.ndarray:
    """A group number for each segment of `features` between `times`. `types` is as for `propose`."""
    abridged = Abridged.of(features, silences_of(features))
    inference = Inference(Streams.of(abridged.features), model)
    times = abridged.to_heard(times)
    blend = model.blend(inference.task(SECTION))
    return Labels.of(*inference.relations(times, phrases=False), np.diff(times), blend, types).groups


def cuts(
    inference: Inference, model: Model, kind: int, *, given: Collection[int] = (), least: int = 0
) -> dict[int, float]:
    """The candidates chosen as boundaries of a `kind`, with their confidences.

    There are at `least` so many. Those `given` are among them, and lines divide each long stretch between these.
    """
    times = inference.candidates.times
    task = inference.task(kind)
    chances = candidate_chances(inference.spans(kind), model.span_weights(task))
    threshold = model.decoding["threshold"][task]
    chosen = choose(times, chances, threshold, given=list(given), least=least)
    if kind == LINE:
        forced = _dividers(times, chances, sorted(given), list(chosen))
        chosen = choose(times, chances, threshold, given=[*chosen, *forced])
    slope, intercept = model.decoding["confidence"][task]
    return {index: min(float(sigmoid(slope * logit(chance) + intercept)), _SURE) for index, chance in chosen.items()}


def _dividers(times: np.ndarray, chances: np.ndarray, sections: list[int], chosen: list[int]) -> Iterator[int]:
    """The likeliest candidate in the middle half of each long section that has no chosen one inside."""
    for start, stop in pairwise([0, *sections, len(times) - 1]):
        seconds = times[stop] - times[start]
        middle = np.flatnonzero(np.abs(times - times[start] - seconds / 2) < seconds / 4)
        if seconds > _LONGEST_UNDIVIDED and len(middle) and not any(start < index < stop for index in chosen):
            yield int(middle[chances[middle].argmax()])


def _placed(
    cuts: dict[int, float], candidates: np.ndarray, features: Features, silences: np.ndarray
) -> tuple[Boundary, ...]:
    """The cuts on their beats, with the edges of the recording and of its silences."""
    beats = features.beats if features.has("beats") else np.zeros(0)
    found = dict.fromkeys(np.round(silences.ravel(), 3).tolist(), _SURE)
    for index, confidence in cuts.items():
        time = candidates[index]
        time = min(beats[np.abs(beats - time) < _SNAP], key=lambda beat: abs(beat - time), default=time)
        if not ((time > silences[:, 0] - _CLEARANCE) & (time < silences[:, 1] + _CLEARANCE)).any():
            found[round(float(time), 3)] = round(confidence, 3)
    inner = [Boundary(time, found[time]) for time in sorted(found) if 0 < time < features.duration - FRAME]
    return (Boundary(0.0), *inner, Boundary(features.duration))


def _segments(
    inference: Inference,
    model: Model,
    boundaries: tuple[Boundary, ...],
    abridged: Abridged,
    silences: np.ndarray,
    kind: int,
    types: int,
) -> tuple[tuple[Segment, ...], tuple[Segment, ...]]:
    """Letters and functions. The networks see the music between the first silence and the last, as in training."""
    times = np.array([boundary.time for boundary in boundaries])
    middles = (times[:-1] + times[1:])[:, None] / 2
    music = np.flatnonzero(~((middles > silences[:, 0]) & (middles < silences[:, 1])).any(axis=1))
    letters, names = np.full((2, len(middles)), Segment(SILENCE, confidence=_SURE), object)
    if len(music):
        times = abridged.to_heard(times)
        functions, same = inference.relations(times[music[0] : music[-1] + 2], phrases=kind == PHRASE)
        kept = music - music[0]
        task = inference.task(kind)
        labels = Labels.of(functions[kept], same[np.ix_(kept, kept)], np.diff(times)[music], model.blend(task), types)
        written = [letter.lower() if kind == PHRASE else letter for letter in lettered(labels.groups)]
        letters[music] = _rated(written, labels.letter_evidence() @ model.decoding["letter_confidence"][task])
        names[music] = _rated(labels.names, labels.function_evidence() @ model.decoding["function_confidence"][task])
    return tuple(letters), tuple(names)


def _rated(labels: list[str], logits: np.ndarray) -> list[Segment]:
    chances = sigmoid(logits).clip(1 - _SURE, _SURE).tolist()
    return [Segment(label, confidence=round(chance, 2)) for label, chance in zip(labels, chances, strict=True)]
