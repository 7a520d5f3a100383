"""Speech turned into singing: a vocoder holds each vowel for the length of a note, at that note's pitch."""

import numpy as np
from scipy import fft, ndimage, signal

from analysis.engine.training.voice import RATE

_HOP, _FFT = 110, 512
_PERIOD = _HOP / RATE
_FRAMING = {"nperseg": 3 * _HOP, "noverlap": 2 * _HOP, "nfft": _FFT}
_SCALE = np.add.outer(12 * np.arange(-2, 3), [0, 2, 4, 5, 7, 9, 11]).ravel()
#: The share of lines whose pitch is corrected, and how often a line has no further voice, one or two.
_TUNED, _FURTHER_VOICES = 0.3, (0.55, 0.27, 0.18)


def sung(speech: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A spoken line sung to a random tune by a voice of random size, which may be tuned, doubled or harmonised."""
    envelope, voiced, hertz = _analysed(speech)
    loudness = np.log(envelope[:, 8:140].sum(axis=1))
    vowels, _ = signal.find_peaks(ndimage.gaussian_filter1d(loudness - 2.0 * ~voiced, 2), distance=11, prominence=0.3)
    vowels = vowels[voiced[vowels] & (loudness[vowels] > loudness.max() - 5)]
    if not len(vowels):
        return speech
    places = _held(vowels, len(voiced), rng)
    syllables = np.searchsorted(0.6 * vowels[:-1] + 0.4 * vowels[1:], places)
    centre = np.clip(69 + 12 * np.log2(hertz / 440) + rng.uniform(0, 12), 47, 73).round()
    envelope = _coloured(envelope, places, 1 + (centre - 58) * 0.005, rng)
    breath = np.linspace(0, 1, envelope.shape[1]) ** rng.uniform(1, 3) * rng.uniform(0.1, 0.9) + 0.01
    noise = np.where(voiced[places.round().astype(int), None], breath, 1)
    degrees = _tune(syllables, rng)
    tuned = rng.random() < _TUNED
    intervals = [0, *rng.choice([0, 0, 0, 2, -2, 4, -7, 7], rng.choice(3, p=_FURTHER_VOICES))]
    voices: list[np.ndarray] = []
    for interval in intervals:
        notes = centre + _SCALE[np.clip(degrees + interval, 0, len(_SCALE) - 1)]
        notes = notes + rng.normal(0, 0.1) + (_performed(notes, rng) - notes) * (rng.uniform(0, 0.25) if tuned else 1)
        late = np.roll(envelope, rng.integers(-3, 4) if voices else 0, axis=0)
        voices.append(_synthesised(440 * 2 ** ((notes - 69) / 12), late, noise, rng))
    gains = np.r_[1, rng.uniform(0.4, 1, len(voices) - 1)]
    return (gains @ np.array(voices)).astype(np.float32)


def produced(voice: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A voice as a studio leaves it: compressed, with reverberation, perhaps distorted or echoed, at a power of 1."""
    power = ndimage.uniform_filter1d(voice.astype(float) ** 2, RATE // 20)
    voice = voice / (np.abs(power) + 0.01 * power.mean() + 1e-12) ** rng.uniform(0.05, 0.45)
    voice = np.tanh(voice / (voice.std() + 1e-9) * rng.lognormal(-1.8, 0.9))
    seconds = np.arange(RATE) / RATE
    room = rng.normal(size=RATE) * np.exp(-7 * seconds / rng.uniform(0.3, 2.2)) * (seconds > 0.015)
    room *= 10 ** rng.uniform(-1.3, -0.1) / np.linalg.norm(room)
    room[0] = 1
    room[rng.integers(RATE // 12, RATE // 2)] += (rng.random() < 0.35) * rng.uniform(0.1, 0.5)
    wet = signal.fftconvolve(voice, room)[: len(voice) + RATE // 8]
    return (wet / (wet.std() + 1e-9)).astype(np.float32)


def _analysed(speech: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Each frame's spectral envelope, whether it has a pitch, and the speaker's usual pitch in hertz."""
    power = np.abs(signal.stft(speech, **_FRAMING)[2].T) ** 2 + 1e-14
    correlation = fft.irfft(power**0.7)
    lags = np.arange(RATE // 450, RATE // 80)
    periodicity = correlation[:, lags] / correlation[:, :1] * (1 + lags / 150)
    low = power[:, :90].sum(axis=1) / power.sum(axis=1)
    voiced = ndimage.median_filter((periodicity.max(axis=1) > 0.3) & (low > 0.4), 5)
    hertz = RATE / np.median(lags[periodicity.argmax(axis=1)][voiced]) if voiced.any() else 150.0
    return ndimage.gaussian_filter1d(power, 0.45 * hertz * _FFT / RATE, axis=1), voiced, hertz


def _synthesised(hertz: np.ndarray, envelope: np.ndarray, noise: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pulses at each frame's pitch, with the share `noise` of breath in each bin, filtered by the envelope."""
    pitch = np.interp(np.arange((len(hertz) - 1) * _HOP) / _HOP, np.arange(len(hertz)), hertz)
    phase = (np.cumsum(2 * np.pi * pitch / RATE) % (2 * np.pi)).astype(np.float32) + 1e-6
    harmonics = np.floor(RATE / 2 / pitch).astype(np.float32)
    pulses = (np.sin((harmonics + 0.5) * phase) / np.sin(phase / 2) - 1) / np.sqrt(2 * harmonics)
    tone, breath = signal.stft(np.stack([pulses, rng.standard_normal(len(pitch), np.float32)]), **_FRAMING)[2]
    return signal.istft((tone * (1 - noise.T) + breath * noise.T) * np.sqrt(envelope.T), **_FRAMING)[1]


def _held(vowels: np.ndarray, frames: int, rng: np.random.Generator) -> np.ndarray:
    """For each frame of the song, its place in the speech."""
    holds = np.minimum(rng.lognormal(rng.uniform(-4, -1.2), 0.9, len(vowels)), 1.8)
    holds[-1] += rng.exponential(0.4)
    around = np.exp(-0.5 * ((np.arange(frames)[:, None] - vowels) / rng.uniform(1.2, 2.5)) ** 2)
    ends = np.cumsum(rng.uniform(0.75, 1.3) + around / around.sum(axis=0) @ holds / _PERIOD)
    return np.interp(np.arange(ends[-1]), ends, np.arange(frames))


def _coloured(envelope: np.ndarray, places: np.ndarray, size: float, rng: np.random.Generator) -> np.ndarray:
    """The spectral envelope at `places`, with its formants moved by about the factor `size`."""
    bins = np.arange(envelope.shape[1])
    moved = np.log(envelope)[:, np.minimum(bins / (size * rng.uniform(0.92, 1.12)), bins[-1]).round().astype(int)]
    before = np.minimum(places.astype(int), len(moved) - 2)
    share = (places - before)[:, None]
    return np.exp(moved[before] * (1 - share) + moved[before + 1] * share)


def _tune(syllables: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A degree of the scale for each frame. It moves with the syllables, and now and then within one."""
    changes = (np.diff(syllables, prepend=0) > 0) | (rng.random(len(syllables)) < rng.uniform(0, 0.02))
    moves = rng.choice([0, 0, 0, 1, -1, 1, -1, 2, -2, 3, -3], len(syllables))
    walk = np.cumsum(changes * moves)
    return len(_SCALE) // 2 - 3 + np.clip(walk - int(walk.mean()), -5, 5)


def _performed(notes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Pitches in semitones as a singer reaches them: with scoops, glides, drift and vibrato."""
    frames = np.arange(len(notes))
    since = frames - np.maximum.accumulate(np.where(np.diff(notes, prepend=0) != 0, frames, 0))
    freedom = rng.uniform(0.15, 1.2)
    scoops = -rng.exponential(1.2, len(notes))[frames - since] * np.exp(-since / rng.uniform(3, 10))
    drift = sum(ndimage.gaussian_filter1d(rng.normal(size=len(notes)), width) * width**0.7 for width in (1.5, 8)) / 6
    phase = np.cumsum(2 * np.pi * _PERIOD * (rng.uniform(4.5, 6.8) + 2 * drift))
    vibrato = rng.random() ** 2 * np.clip((since - 12) / 25, 0, 1) * np.sin(phase)
    return ndimage.gaussian_filter1d(notes + freedom * scoops, 0.5 + 3 * freedom) + freedom * drift + vibrato
