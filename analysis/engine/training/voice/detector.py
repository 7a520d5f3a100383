"""Mixing stems into examples, and fitting the voice detector to them."""

from collections.abc import Iterator, Mapping

import numpy as np
import torch
from scipy import fft, ndimage
from torch.nn import functional

from analysis.audio import spectra
from analysis.audio.voice import BANDS, BINS, STRIDE, WORDS_SIZE, band_bank, contrasted, voice_network
from analysis.engine.training.optimise import TrainableLayers, fit, quick_arithmetic

#: Fine frames in a clip (6 s), and clips in a batch.
_CLIP, _BATCH = 256, 16
_OCTAVES = np.log2(np.arange(BINS, dtype=np.float32) / 25 + 0.2)
_RIPPLES = np.cos(np.arange(1, 9)[:, None] * np.pi * (_OCTAVES - _OCTAVES[0]) / np.ptp(_OCTAVES))
#: How often each stem is the main accompaniment.
_ACCOMPANIMENTS = {"recorded": 0.33, "bands": 0.27, "backings": 0.2, "loops": 0.2}


class Mixer:
    """Makes clips of music in which someone may sing. Stems are added as complex spectra, each with its own tone."""

    def __init__(self, stems: Mapping[str, np.ndarray], rng: np.random.Generator) -> None:
        self.spectra = {name: _spectrum(samples) for name, samples in stems.items()}
        self.rng = rng

    def clip(self) -> tuple[np.ndarray, np.ndarray]:
        """The network's input, and what it should answer for each frame."""
        rng = self.rng
        mix = self._stem(self._accompaniment(), 0)
        for _ in range(rng.integers(3)):
            mix += self._stem(self._accompaniment(), rng.uniform(-12, 0))
        if rng.random() < 0.3:
            mix += self._stem("solos", rng.uniform(-8, 5))
        mix /= np.sqrt(_power(mix)[:, 6:].mean()) + 1e-6
        answer = np.zeros((_CLIP // STRIDE, 1 + WORDS_SIZE), np.float32)
        if rng.random() < 0.7:
            level = rng.normal(-2.5, 4) + 20 * (rng.random() < 0.03)
            voice = self._stem("singing" if rng.random() < 0.75 else "speech", level, tilt=rng.uniform(-1, 5))
            if rng.random() < 0.2:
                voice += self._stem("singing", level - rng.uniform(4, 12))
            usual = _power(voice).mean()
            if rng.random() < 0.5:
                gate = np.clip((np.arange(_CLIP) - rng.integers(_CLIP)) * rng.choice([-0.3, 0.3]), 0, 1)
                voice *= gate[:, None].astype(np.float32)
            answer = _answer(_power(voice) @ band_bank() / (usual + 1e-9))
            mix += voice
        return contrasted(_mastered(_power(mix) @ band_bank(), rng)), answer

    def _accompaniment(self) -> str:
        return self.rng.choice(list(_ACCOMPANIMENTS), p=list(_ACCOMPANIMENTS.values()))

    def _stem(self, name: str, decibels: float, tilt: float = 0) -> np.ndarray:
        """A random stretch at this level, with a random tone that rises by `tilt` decibels an octave."""
        tone = (tilt + self.rng.normal(0, 1.5)) * _OCTAVES + self.rng.normal(0, 1.8, len(_RIPPLES)) @ _RIPPLES
        start = self.rng.integers(len(self.spectra[name]) - _CLIP)
        stretch = self.spectra[name][start : start + _CLIP] * (10 ** (tone / 20)).astype(np.float32)
        return stretch * np.float32(10 ** (decibels / 20) / np.sqrt(_power(stretch)[:, 6:].mean() + 1e-5))


def fitting(net: TrainableLayers, mixer: Mixer, steps: int) -> Iterator[float]:
    """Fit `net` for so many `steps`, yielding the loss of each."""

    def loss() -> torch.Tensor:
        clips = [mixer.clip() for _ in range(_BATCH)]
        bands, answers = (torch.from_numpy(np.stack(part)) for part in zip(*clips, strict=True))
        with quick_arithmetic():
            heard = voice_network(net, bands).float()
        singing = functional.binary_cross_entropy_with_logits(heard[..., 0], answers[..., 0])
        return singing + 2 * functional.mse_loss(heard[..., 1:], answers[..., 1:])

    return fit(net, loss, steps=steps, batch=1, rate=0.012, decay=0.05)


def _spectrum(samples: np.ndarray) -> np.ndarray:
    """At half the rate, half the window and half the hop give the bins and frames of the fine spectrogram."""
    window = spectra.FINE_WINDOW // 2
    signal, taper = torch.from_numpy(samples).float(), torch.hann_window(window) * 4 / window
    return torch.stft(signal, window, window // 2, window=taper, return_complex=True)[:BINS].T.contiguous().numpy()


def _power(spectrum: np.ndarray) -> np.ndarray:
    return np.abs(spectrum) ** 2


def _mastered(power: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Frames × bands after a compressor, which may work on the whole or on a few ranges of its own."""
    level = ndimage.uniform_filter(power, (rng.integers(3, 16), rng.choice([25, 2 * BANDS]))).clip(0)
    return power / (level + 0.02 * level.mean() + 1e-12) ** np.float32(max(rng.uniform(-0.3, 0.6), 0))


def _answer(power: np.ndarray) -> np.ndarray:
    """From the bands of the voice alone: whether it sounds, short breaths included, and its cepstra."""
    power = ndimage.uniform_filter1d(power, STRIDE + 1, axis=0)[::STRIDE].clip(0)
    sounding = ndimage.grey_closing(power.mean(axis=1) > 0.1, 5)
    smooth = ndimage.uniform_filter1d(power, 5, axis=1).clip(0)
    cepstra = fft.dct(np.log1p(smooth / 0.1), norm="ortho")[:, :WORDS_SIZE] / 5
    cepstra[:, 0] /= 2.5
    return np.column_stack([sounding, cepstra]).astype(np.float32)
