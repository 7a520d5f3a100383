"""Continuing an annotation within the request. What the engine hears in a recording is kept between presses."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from analysis.errors import InputError
from analysis.structure import Level, Structure
from annotator.songs.models import Audio, Song
from annotator.songs.preparation import features_with_voice

if TYPE_CHECKING:
    from analysis.engine.learning.cues import Cues


def prepare(song: Song) -> None:
    """Listen to the song in advance, unless it is so long that this should wait until someone does ask."""
    if not (song.audio and _is_long(song.audio)):
        cues_of(song)


def _is_long(audio: Audio) -> bool:
    from analysis.methods.parts import LONGEST_WHOLE

    return (audio.duration or 0) > LONGEST_WHOLE


def cues_of(song: Song) -> Cues:
    """What the engine hears in the song. Raises InputError if it has no audio."""
    if song.audio is None or not song.audio.ready:
        raise InputError("the song has no audio to continue from")
    return _cues(song.audio.sha256, long=_is_long(song.audio))


@lru_cache(maxsize=12)
def _cues(sha256: str, *, long: bool) -> Cues:
    """A `long` recording is too much to decode within a request, so it is heard as it was stored."""
    from analysis.methods.taught import heard

    audio = Audio(sha256=sha256)
    try:
        return heard(audio.features() if long else features_with_voice(audio))
    except FileNotFoundError:
        raise InputError("the song's stored features are missing; upload its audio again") from None


def continue_on(song: Song, structure: Structure, rejected: Mapping[str, Collection[float]]) -> Structure:
    """`structure` with its open parts filled, helped by the project's proposer if that is a trained model.

    It becomes a person's work, so it gains no confidences.
    """
    from analysis.engine.learning.continuation import continued

    project = song.project
    model = project.trained_models.filter(name=project.proposer, run__isnull=False).first()
    styles = model.trained.levels if model else ()
    whole = continued(cues_of(song), structure, project.scheme, rejected=rejected, editing=True, styles=styles)
    return replace(whole, levels=tuple(_unrated(level, structure[level.name]) for level in whole.levels))


def _unrated(level: Level, before: Level) -> Level:
    boundaries = (each if each in before.boundaries else replace(each, confidence=None) for each in level.boundaries)
    segments = (each if each in before.segments else replace(each, confidence=None) for each in level.segments)
    return Level(level.name, tuple(boundaries), tuple(segments))
