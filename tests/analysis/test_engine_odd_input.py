"""The engine on long silences, on recordings that are taken in parts, and on features that lack something."""

from functools import cache
from io import BytesIO

import numpy as np
import pytest

from analysis.audio.features import Features
from analysis.audio.spectra import RATE
from analysis.audio.voice import detector_id
from analysis.methods import run
from analysis.methods.parts import in_parts
from analysis.metrics import measure
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Boundary, Level, Segment, Structure
from analysis.synth import piece

AUDIO = ("chroma", "bass_chroma", "mel", "mfcc", "loudness", "voice", "words")


@cache
def song():
    return Features.from_samples(piece("E A B A B C B").render())


@cache
def minute():
    return Features.from_samples(np.zeros(60 * RATE))


def joined(*parts, names=AUDIO):
    return Features({name: np.concatenate([part[name] for part in parts]) for name in names}, song().hop)


def silences(level):
    return [(start, end) for start, end, segment in level.spans() if segment.label == "silence"]


@pytest.mark.parametrize("names", [AUDIO, ("chroma", "bass_chroma")])
def test_minutes_of_silence_change_the_form_no_more_than_a_minute_does(names):
    short, long = (run("auto", joined(*count * [minute()], song(), names=names)).structure for count in (1, 12))
    later = 11 * len(minute().chroma) * song().hop
    assert len(long[SECTIONS].segments) >= 6
    for level in long.levels:
        assert level.labels == short[level.name].labels
        np.testing.assert_allclose(np.array(level.times[1:]) - later, short[level.name].times[1:], atol=0.01)


def test_a_recording_that_is_nearly_all_silence_still_has_its_silence():
    clip = Features({name: song()[name][:220] for name in AUDIO}, song().hop)
    for level in run("auto", joined(clip, *5 * [minute()])).structure.levels:
        np.testing.assert_allclose(silences(level), [(clip.duration, level.end)], atol=0.2)


def test_given_boundaries_are_lettered_alike_on_both_sides_of_a_long_pause():
    features = joined(song(), *8 * [minute()], song())
    own = run("auto", features).structure[SECTIONS]
    lettered = run("auto", features, boundaries=own).structure[SECTIONS]
    assert lettered.times == own.times
    assert measure("pairwise_f", own, lettered) > 0.95
    half = len(own.labels) // 2
    assert lettered.labels[1 : half - 1] == lettered.labels[half + 2 : -1]


def test_a_silence_that_runs_through_parts_is_one_segment_without_a_letter():
    features = joined(song(), *17 * [minute()], song())
    for level in run("auto", features).structure.levels:
        np.testing.assert_allclose(silences(level), [(song().duration, level.end - song().duration)], atol=1.5)


@pytest.mark.parametrize(("confidence", "letters"), [(0.9, 2), (None, 1)])
def test_linking_parts_keeps_apart_the_letters_that_a_method_rated(confidence, letters):
    def halves(part, _):
        segments = tuple(Segment(label, confidence=confidence) for label in "AB")
        return Structure((Level(SECTIONS, tuple(map(Boundary, (0, part.duration / 2, part.duration))), segments),))

    steady = Features({"chroma": np.repeat(np.eye(12)[:2], 1800, axis=0)}, 0.5)
    labels = in_parts(steady, None, 0, halves)[SECTIONS].labels
    assert len(set(labels[:2])) == letters


def test_asking_for_more_types_than_there_are_sections_keeps_the_confidences():
    clip = Features({name: song()[name][:400] for name in AUDIO}, song().hop)
    structure = run("auto", clip, types=20).structure
    assert 1 < len(structure[SECTIONS].segments) < 20
    assert structure[SECTIONS].boundaries == structure[FUNCTIONS].boundaries
    assert all(segment.confidence for segment in structure[SECTIONS].segments)


@pytest.mark.parametrize("lacking", ["words", "mel"])
def test_a_voice_that_cannot_be_used_is_said_to_be_missing_and_changes_nothing(lacking):
    names = [name for name in AUDIO if name != lacking]
    reading = run("auto", joined(song(), names=names))
    without = run("auto", joined(song(), names=[name for name in names if name != "voice"]))
    assert reading.provenance["missing_features"] == ["voice"]
    assert reading.structure[PHRASES] == without.structure[PHRASES]


def test_saved_features_say_which_detector_heard_them():
    for features, detector in ((minute(), detector_id()), (joined(minute()), 0)):
        features.save(file := BytesIO())
        assert Features.load(file).voice_detector == detector
