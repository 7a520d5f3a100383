"""Running a method: its settings and provenance, given boundaries, a given number of types, and featureless sound."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from analysis.audio.features import Features
from analysis.blocks.clustering import vote, with_count
from analysis.blocks.descriptors import available
from analysis.blocks.formless import is_formless, is_silent
from analysis.blocks.grid import fixed_grid
from analysis.errors import InputError
from analysis.methods.catalogue import Method, OwnMethod, method_named
from analysis.methods.forms import SILENCE, segment_distances
from analysis.methods.parts import in_parts, is_long
from analysis.methods.settings import Settings
from analysis.readings import ALGORITHM, Reading
from analysis.seconds import clock
from analysis.structure import FUNCTIONS, OVERRUN, PHRASES, SECTIONS, Level, Structure, lettered

MAX_GIVEN_SEGMENTS = 2000


def reading_of(method: Method, features: Features, values: dict[str, Any], boundaries: Level | str | None) -> Reading:
    if isinstance(method, OwnMethod):
        raise InputError(f"{method.name} works on a whole audio file, so it neither takes nor gives boundaries here")
    settings = settings_for(method, features, values)
    provenance: dict[str, Any] = {
        "method": method.name,
        "version": method.version,
        "parameters": {name: value for name, value in values.items() if name != "seed"},
        "seed": settings.seed,
        "features": list(settings.descriptors),
    }
    if values.get("feature", "auto") == "auto" and (lacking := set(method.descriptors) - set(settings.descriptors)):
        provenance["missing_features"] = sorted(lacking)
    if isinstance(boundaries, str):
        other = method_named(boundaries)
        first = reading_of(other, features, {**other.clean({}), "seed": settings.seed}, None)
        provenance["boundaries"], boundaries = first.provenance, first.structure[SECTIONS]
    elif boundaries is not None:
        provenance["boundaries"] = {"times": boundaries.times}
    if boundaries is None:
        structure = _structure(method, features, settings, None)
    else:
        structure = Structure((_regrouped(method, features, settings, boundaries),))
    return Reading(structure, method.name, ALGORITHM, provenance)


def settings_for(method: Method, features: Features, values: dict[str, Any]) -> Settings:
    return method.settings(**values, descriptors=_descriptors(method, features, values.get("feature", "auto")))


def _descriptors(method: Method, features: Features, feature: str) -> tuple[str, ...]:
    """A feature asked for by name must be there. Otherwise chroma stands in for what needs audio."""
    if feature != "auto":
        if not available(features, [feature]):
            raise InputError(f"{method.name} was asked for the feature '{feature}', which is missing: it needs audio")
        return (feature,)
    own = available(features, method.descriptors)
    return own if own == method.descriptors else available(features, dict.fromkeys((*own, "chroma", "bass")))


def _regrouped(method: Method, features: Features, settings: Settings, given: Level) -> Level:
    """The given boundaries and gaps, untouched, with the method's labels."""
    if given.times[-2] > features.duration + OVERRUN:
        raise InputError(f"the boundaries run to {clock(given.end)}, but the recording to {clock(features.duration)}")
    if len(given.segments) > MAX_GIVEN_SEGMENTS:
        raise InputError(f"there are more than {MAX_GIVEN_SEGMENTS:,} segments to group")
    times, kept = np.array(given.times), np.flatnonzero([not segment.gap for segment in given.segments])
    groups = _groups(_structure(method, features, settings, times)[SECTIONS])[kept]
    # A type that only gaps have would be missing from the result.
    if 0 < len(set(groups)) < min(settings.types, len(kept)) and not (is_long(features) or is_formless(features)):
        groups = with_count(groups, segment_distances(features, times)[np.ix_(kept, kept)], settings.types)
    letters = iter(lettered(groups))
    labels = [None if segment.gap else next(letters) for segment in given.segments]
    return replace(Level.of(SECTIONS, given.times, labels), boundaries=given.boundaries)


def _structure(method: Method, features: Features, settings: Settings, times: np.ndarray | None) -> Structure:
    if is_long(features):
        each = replace(settings, types=0)
        return in_parts(features, times, settings.types, lambda part, cuts: _structure(method, part, each, cuts))
    if is_formless(features):
        return _whole(method, features) if times is None else _grouped(times, np.zeros(len(times) - 1, int))
    module = import_module(f"analysis.methods.{method.name}")
    if times is None:
        structure = module.segment(features, settings)
    elif hasattr(module, "group"):
        structure = _grouped(times, module.group(features, times, settings))
    else:
        structure = _grouped(times, _voted(module.segment(features, settings)[SECTIONS], times))
    return _with_types(structure, features, settings.types) if settings.types else structure


def _whole(method: Method, features: Features) -> Structure:
    labels = {SECTIONS: "A", PHRASES: "a", FUNCTIONS: SILENCE if is_silent(features) else ""}
    return Structure(tuple(Level.of(name, [0, features.duration], [labels[name]]) for name in method.levels))


def _grouped(times: np.ndarray, groups: np.ndarray) -> Structure:
    return Structure((Level.of(SECTIONS, times, lettered(groups)),))


def _voted(own: Level, times: np.ndarray) -> np.ndarray:
    """For a method that finds cuts and groups at once: each given segment takes the type that covers most of it."""
    grid = fixed_grid(own.end, 0.25)
    return vote(_groups(own)[np.searchsorted(own.times, grid.edges[:-1], "right") - 1], grid.spans(times))


def _groups(sections: Level) -> np.ndarray:
    return np.unique([segment.label for segment in sections.segments], return_inverse=True)[1]


def _with_types(structure: Structure, features: Features, types: int) -> Structure:
    times, groups = np.array(structure[SECTIONS].times), _groups(structure[SECTIONS])
    if groups.max() + 1 == types:
        return structure
    groups = with_count(groups, segment_distances(features, times), types)
    regrouped = _grouped(times, groups)[SECTIONS]
    # With too few segments for so many types nothing changes, and the confidences still hold.
    return structure if regrouped.labels == structure[SECTIONS].labels else structure.with_level(regrouped)
