"""Annotations in someone's own convention, by a trained model or by continuing theirs, with their provenance."""

from __future__ import annotations

from analysis.audio.features import Features
from analysis.engine.learning.continuation import continued
from analysis.engine.learning.cues import Cues, fingerprint
from analysis.engine.learning.model import TrainedModel
from analysis.methods.catalogue import DEFAULT_METHOD, METHODS
from analysis.methods.parts import in_parts, is_long
from analysis.readings import ALGORITHM, CONTINUED, LEARNED, Reading
from analysis.scheme import Scheme
from analysis.structure import Structure

#: What stands for the method in the provenance of each.
MODEL, CONTINUATION = "model", "continuation"


def heard(features: Features) -> Cues:
    """The cues of a recording of any length. A long one is heard in the parts that the default method takes."""
    if not is_long(features):
        return Cues.of(features)
    parts: list[Cues] = []

    def analyse(part: Features, _: object) -> Structure:
        parts.append(Cues.of(part).outlined(part))
        return parts[-1].proposal

    proposal = in_parts(features, None, 0, analyse)
    return Cues.joined(parts, proposal)


def by_model(model: TrainedModel, features: Features, song: str = "") -> Reading:
    """The annotation by `model` of the song with these `features` and the name `song`."""
    provenance = {"method": MODEL, "version": model.digest, "engine_version": METHODS[DEFAULT_METHOD].version}
    learned = {LEARNED: True} if model.knows(song, features.duration, fingerprint(features)) else {}
    return Reading(model.propose(heard(features)), model.name, ALGORITHM, provenance | learned)


def continuation_of(
    begun: Reading, features: Features, scheme: Scheme | None = None, model: TrainedModel | None = None
) -> Reading:
    """The `begun` annotation with the rest of the song, in which a `model` has a say.

    It holds a person's work, and says whose.
    """
    provenance = {
        "method": CONTINUATION,
        "version": METHODS[DEFAULT_METHOD].version,
        "boundaries_of": begun.annotator,
        CONTINUED: True,
        **({MODEL: model.name, "model_version": model.digest} if model else {}),
    }
    whole = continued(heard(features), begun.structure, scheme, styles=model.levels if model else ())
    return Reading(whole, CONTINUATION, ALGORITHM, provenance)
