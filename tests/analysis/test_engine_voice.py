"""The voice: the detector, what the engine makes of it, and labels that are decided together."""

import subprocess
from functools import cache
from io import BytesIO
from shutil import which

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.audio import voice
from analysis.audio.decode import decode
from analysis.audio.features import SHAPES, Features
from analysis.audio.spectra import RATE
from analysis.engine.labels import Labels
from analysis.engine.model import Inference, shipped
from analysis.engine.networks import PLAYED_SECTION, SECTION, SUNG_SECTION
from analysis.engine.singing import word_matches
from analysis.engine.streams import FRAME, Streams, window_means
from analysis.layers import Layers
from analysis.methods import run
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS
from analysis.synth import piece

SUNG = ("verse", "chorus", "bridge")
SONG = piece("E A B A B A B")


@cache
def samples():
    return SONG.render()


@cache
def stored():
    """The features that version 0.1.0 kept."""
    features = Features.from_samples(samples())
    return {name: features[name] for name in SHAPES if name not in ("voice", "words")}


def sung_to(texts):
    """The piece, with a made-up voice that sings one of `texts` in each section, or nothing for None."""
    frames = len(stored()["chroma"])
    chance, words = np.full(frames, 0.04), np.random.default_rng(99).normal(0, 0.2, (frames, voice.WORDS_SIZE))
    for text, (start, end, _) in zip(texts, SONG.structure[SECTIONS].spans(), strict=True):
        if text is not None:
            inside = slice(round(start / FRAME), round(end / FRAME))
            chance[inside] = 0.92
            words[inside] += window_means(np.random.default_rng(text).normal(size=words[inside].shape), 0, 3)
    return Features({**stored(), "voice": chance, "words": words}, FRAME)


def functions_by_section(features):
    level = run("auto", features).structure[FUNCTIONS]
    middles = [(start + end) / 2 for start, end, _ in SONG.structure[SECTIONS].spans()]
    return [level.labels[index] for index in np.searchsorted(level.times, middles) - 1]


@pytest.mark.skipif(not which("espeak-ng"), reason="needs espeak-ng")
def test_the_detector_hears_a_voice_that_it_never_learned_over_music():
    text = "Nobody knows where the river is going, and all of the morning we wander along. " * 3
    speech = decode(BytesIO(subprocess.check_output(["espeak-ng", "-s", "130", "--stdout", text]))).samples
    mix = samples()[: 50 * RATE].copy()
    mix[20 * RATE : 32 * RATE] += speech[: 12 * RATE] * mix.std() / speech.std()
    features = Features.from_samples(mix)
    spoken = (features.times > 20) & (features.times < 32)
    assert features.voice[spoken].mean() > 0.6
    assert features.voice[~spoken].mean() < 0.2


def test_an_instrumental_has_no_voice_stream():
    assert Streams.of(Features.from_samples(samples())).voice is None


def test_hearing_in_blocks_changes_nothing(monkeypatch):
    blocks = voice.voice_features(samples()[: 55 * RATE])
    monkeypatch.setattr(voice, "_BLOCK", 1 << 20)
    for name, whole in voice.voice_features(samples()[: 55 * RATE]).items():
        np.testing.assert_allclose(blocks[name], whole, atol=1e-3)


@pytest.mark.parametrize("length", [1, 511, 2047, 2048, 9000])
def test_the_voice_is_on_the_grid_of_the_other_features(length):
    features = Features.from_samples(np.zeros(length))
    assert len(features.voice) == len(features.words) == len(features.chroma)
    assert np.isfinite(features.words).all()


def test_a_convolution_is_the_sum_over_each_patch():
    rng = np.random.default_rng(0)
    x, weight = rng.normal(size=(1, 7, 6, 2)), rng.normal(size=(4, 3, 3, 2))
    found = Layers({"a.weight": weight.reshape(4, -1), "a.bias": 0}).convolve("a", x, 4, (3, 3), (2, 2))
    assert found.shape == (1, 4, 3, 4)
    np.testing.assert_allclose(found[0, 1, 2], (weight * x[0, 1:4, 3:6]).sum(axis=(1, 2, 3)))


@pytest.mark.parametrize("lag", [400, 401, 402, 403])
def test_words_that_return_match_at_any_lag(lag):
    words = np.random.default_rng(lag).normal(size=(800, voice.WORDS_SIZE))
    words[lag : lag + 200] = words[:200]
    best = word_matches(np.column_stack([np.ones(800), words])).max(axis=1)
    assert best[10:40].min() > 0.7
    assert best[60:90].max() < 0.3


def test_words_match_their_repeat_where_the_detector_doubts_the_voice():
    words = np.random.default_rng(0).normal(size=(800, voice.WORDS_SIZE))
    words[400:600] = words[:200]
    chance = np.tile(np.repeat([0.1, 0.95], 200), 2)
    assert word_matches(np.column_stack([chance, words])).max(axis=1)[10:40].min() > 0.7


def test_chroma_an_instrumental_and_a_song_each_have_their_own_decoding():
    inputs = [Features({"chroma": stored()["chroma"]}, FRAME), sung_to([None] * 7), sung_to([None, 1, 0, 2, 0, 3, 0])]
    tasks = [Inference(Streams.of(features), shipped()).task(SECTION) for features in inputs]
    assert tasks == [SECTION, PLAYED_SECTION, SUNG_SECTION]


@pytest.mark.parametrize(("text", "function"), [(3, "verse"), (None, "inst")])
def test_a_verse_that_nobody_sings_is_instrumental(text, function):
    found = functions_by_section(sung_to([None, 1, 0, 2, 0, text, 0]))
    assert found == ["intro", "verse", "chorus", "verse", "chorus", function, "chorus"]


@pytest.mark.parametrize("texts", [[None, 0, 1, 0, 2, 0, 3], [None, 1, 0, 2, 0, 3, 0]])
def test_the_section_that_repeats_its_words_is_the_chorus(texts):
    assert [name == "chorus" for name in functions_by_section(sung_to(texts))] == [text == 0 for text in texts]


def test_phrases_divide_the_sections_of_a_song():
    structure = run("auto", sung_to([None, 1, 0, 2, 0, 3, 0])).structure
    long = [(start, end) for start, end, _ in structure[SECTIONS].spans() if end - start > 14]
    assert len(long) >= 5
    assert all(any(start < time < end for time in structure[PHRASES].times) for start, end in long)


def test_features_stored_without_the_voice_still_work_and_say_what_they_lack():
    reading = run("auto", Features(stored(), FRAME))
    assert reading.provenance["missing_features"] == ["voice"]
    assert len(reading.structure[SECTIONS].segments) == len(SONG.sections)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(1, 14), st.integers(0, 1000))
def test_no_letter_has_two_sung_functions(count, seed):
    rng = np.random.default_rng(seed)
    same = rng.normal(1, 2, (count, count, 2))
    views = rng.normal(-3, 2, (count, 7, 2)), same + same.transpose(1, 0, 2)
    labels = Labels.of(*views, rng.uniform(3, 30, count), shipped().blend(SUNG_SECTION))
    sung = {(group, name) for group, name in zip(labels.groups, labels.names, strict=True) if name in SUNG}
    assert len(sung) == len({group for group, _ in sung})
    np.testing.assert_allclose(labels.functions.sum(axis=1), 1)
