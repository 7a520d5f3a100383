from io import BytesIO

import numpy as np
import pytest

from analysis.audio import spectra
from analysis.audio.features import SHAPES, Features
from analysis.errors import InputError
from analysis.metrics.boundaries import match
from analysis.synth import piece

RATE = spectra.RATE


def tones(notes, seconds=2.0):
    time = np.arange(int(seconds * RATE)) / RATE
    waves = [0.7**k * np.sin(2 * np.pi * 440 * 2 ** ((n - 69) / 12) * (k + 1) * time) for n in notes for k in range(6)]
    return 0.05 * np.sum(waves, axis=0)


def npz(**arrays):
    np.savez(file := BytesIO(), **arrays)
    file.seek(0)
    return file


def f_measure(wanted, found):
    return 2 * len(match(list(wanted), list(found), 0.07)) / (len(wanted) + len(found))


@pytest.mark.parametrize("detuning", [0, -0.4, 0.4])
def test_chroma_finds_the_chord_and_its_bass_in_any_tuning(detuning):
    features = Features.from_samples(tones(np.array([38, 62, 66, 69]) + detuning))
    assert set(np.argsort(features.chroma.mean(axis=0))[-3:]) == {2, 6, 9}
    assert features.bass_chroma.mean(axis=0).argmax() == 2


def test_gain_moves_loudness_and_leaves_chroma_alone():
    loud, quiet = (Features.from_samples(tones([60, 64]) * gain) for gain in (1, 0.1))
    np.testing.assert_allclose(loud.loudness - quiet.loudness, 20, atol=0.01)
    np.testing.assert_allclose(loud.chroma, quiet.chroma, atol=0.02 * loud.chroma.max())


def test_noise_is_flatter_than_a_chord():
    noise = Features.from_samples(np.random.default_rng(0).normal(0, 0.1, 2 * RATE))
    chord = Features.from_samples(tones([60, 64, 67]))
    assert np.median(noise.flatness[:, 3]) > np.median(chord.flatness[:, 3]) + 10
    assert np.median(noise.contrast[:, 3]) < np.median(chord.contrast[:, 3]) - 10


def test_blocks_leave_no_seams(monkeypatch):
    samples = np.random.default_rng(0).normal(size=3 * RATE).astype(np.float32)
    whole = np.concatenate(list(spectra.magnitudes(samples, 1024, 512)))
    monkeypatch.setattr(spectra, "_BLOCK_SAMPLES", 3000)
    np.testing.assert_allclose(np.concatenate(list(spectra.magnitudes(samples, 1024, 512))), whole, atol=1e-6)


@pytest.mark.parametrize("samples", [np.zeros(1), np.zeros(5 * RATE), np.full(3000, np.nan), np.ones(2049)])
def test_degenerate_samples_give_finite_features_on_one_grid(samples):
    features = Features.from_samples(samples)
    assert all(np.isfinite(features[name]).all() and features[name].shape[1:] == SHAPES[name] for name in SHAPES)
    assert len(features.chroma) == len(features.mfcc) == len(features.crest) == len(features.times)
    assert not len(features.beats)


def test_saved_features_load_exactly():
    features = Features.from_samples(piece("A", bars=4).render())
    features.save(file := BytesIO())
    loaded = Features.load(file)
    assert (loaded.hop, loaded.duration) == (features.hop, features.duration)
    assert all(np.array_equal(loaded[name], features[name]) for name in SHAPES)


def test_chroma_alone_loads_either_way_round_and_names_what_is_missing():
    chroma = np.random.default_rng(0).integers(0, 255, (50, 12), np.uint8)
    features = Features.load(npz(chroma=chroma.T, hop=[0.1]))
    assert np.array_equal(features.chroma, chroma)
    assert features.duration == 5
    with pytest.raises(InputError, match="'mfcc' is missing: it needs audio"):
        _ = features.mfcc


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"hop": 0.1}, "no array named 'chroma'"),
        ({"chroma": np.ones((9, 12))}, "no array named 'hop'"),
        ({"chroma": np.ones((9, 12)), "hop": 512}, "in seconds"),
        ({"chroma": np.ones((9, 11)), "hop": 0.1}, "not frames × 12"),
        ({"chroma": np.ones((0, 12)), "hop": 0.1}, "empty"),
        ({"chroma": np.full((9, 12), np.nan), "hop": 0.1}, "finite"),
        ({"chroma": np.ones((9, 12)), "bass_chroma": np.ones((8, 12)), "hop": 0.1}, "8 frames"),
        ({"chroma": np.array([{}]), "hop": 0.1}, "numeric arrays"),
    ],
)
def test_a_bad_features_file_is_refused_with_its_cause(arrays, cause):
    with pytest.raises(InputError, match=cause):
        Features.load(npz(**arrays))


@pytest.mark.parametrize("tempo", [88, 126])
def test_beats_and_downbeats_fall_on_the_grid(tempo):
    features = Features.from_samples(piece("AB", bars=4, tempo=tempo).render())
    beats = np.arange(32) * 60 / tempo
    assert f_measure(beats, features.beats) > 0.9
    assert f_measure(beats[::4], features.downbeats) > 0.85


def test_beats_follow_a_change_of_tempo():
    features = Features.from_samples(piece("A A B*1.25 B*1.25", tempo=100).render())
    assert f_measure(np.r_[np.arange(64) * 0.6, 38.4 + np.arange(64) * 0.48], features.beats) > 0.9


def test_a_waltz_has_three_beats_to_the_bar():
    chords = [[48, 64, 67], [41, 65, 69], [43, 62, 71], [45, 60, 64]] * 3
    beats = [tones(chord, 0.5) * np.exp(-np.linspace(0, 3, RATE // 2)) for chord in chords for _ in range(3)]
    assert f_measure(np.arange(12) * 1.5, Features.from_samples(np.concatenate(beats)).downbeats) > 0.85


def test_noise_has_no_beats():
    assert not len(Features.from_samples(np.random.default_rng(0).normal(size=20 * RATE)).beats)


def test_held_tones_that_beat_against_one_another_have_no_beats():
    time = np.arange(20 * RATE) / RATE
    chord = sum(0.2 * np.sin(2 * np.pi * hz * time) for hz in (294, 311, 392, 415))
    assert not len(Features.from_samples(chord).beats)
