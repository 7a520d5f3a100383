"""The voice detector: a small trained network that hears when someone sings or raps, and roughly which sounds."""

import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from scipy import ndimage

from analysis.audio import spectra
from analysis.layers import Layers, Tensor, sigmoid

WEIGHTS = Path(__file__).with_name("voice.npz")

#: The detector hears the first `BINS` of the fine spectrogram, up to 4.3 kHz, in `BANDS` mel bands.
BINS, BANDS = 200, 80
#: Frames of the fine spectrogram for each frame of the common grid.
STRIDE = spectra.HOP // spectra.FINE_HOP
WORDS_SIZE = 10

_WIDTH = 96
_DILATIONS = (1, 2, 4, 8, 1)
#: A long recording is heard in blocks of fine frames, with a margin wider than the network's reach.
_BLOCK, _MARGIN = 2048, 80
_CONTEXT = 257


def voice_features(samples: np.ndarray, weights: Mapping[str, np.ndarray] | None = None) -> dict[str, np.ndarray]:
    """What the detector hears in mono `samples`, on the common grid. `weights` default to the shipped ones.

    `voice` is the chance that someone sings. `words` is frames × 10: cepstra of the voice without its accompaniment.
    """
    blocks = spectra.magnitudes(samples, spectra.FINE_WINDOW, spectra.FINE_HOP, BINS)
    bands = contrasted(spectra.stacked(block**2 @ band_bank() for block in blocks))
    net = Layers(weights or _shipped())
    parts = []
    for start in range(0, len(bands), _BLOCK):
        before = min(start, _MARGIN)
        heard = voice_network(net, bands[None, start - before : start + _BLOCK + _MARGIN])[0]
        parts.append(heard[before // STRIDE :][: _BLOCK // STRIDE])
    heard = np.concatenate(parts)
    return {"voice": sigmoid(heard[:, 0]), "words": heard[:, 1:]}


def voice_network(net: Layers, bands: Tensor) -> Tensor:
    """From clips × fine frames × bands to clips × frames × 11: the logit that someone sings, then the words."""
    x = net.relu(net.convolve("spectrum.0", bands[..., None], 16, (5, 5), (2, 1)))
    x = net.relu(net.convolve("spectrum.1", x, 32, (3, 3), (1, 2)))
    x = net.relu(net.convolve("spectrum.2", x, 32, (3, 3), (2, 2)))
    x = net.relu(net.convolve("spectrum.3", x, 48, (3, 3), (1, 2)))
    x = net.linear("frames", net.dropout(x).reshape(*x.shape[:2], -1), _WIDTH)
    for stage, dilation in enumerate(_DILATIONS):
        x = x + net.neighbours(f"neighbours.{stage}", x, dilation)
    return net.linear("out.voice", net.norm(x), 1 + WORDS_SIZE)


def contrasted(power: np.ndarray) -> np.ndarray:
    """Frames × bands of power as log levels against each band's mean over 6 s, so that gain and tone do not matter.

    They are written over `power`, which is large for a long recording.
    """
    floor = np.float32(3e-6 * np.percentile(power.sum(axis=1), 90) + 1e-14)
    for start in range(0, BANDS, 4):
        levels = np.log(power[:, start : start + 4] + floor)
        power[:, start : start + 4] = (levels - ndimage.uniform_filter1d(levels, _CONTEXT, axis=0)) / 2
    return power


@cache
def band_bank() -> np.ndarray:
    """Bins × bands."""
    return spectra.mel_bank(70, 4280, BANDS)[:BINS]


@cache
def detector_id() -> int:
    """A number that tells the shipped weights from those of any other version."""
    return zlib.crc32(WEIGHTS.read_bytes())


@cache
def _shipped() -> dict[str, np.ndarray]:
    with np.load(WEIGHTS, allow_pickle=False) as arrays:
        return {name: arrays[name].astype(np.float32) for name in arrays}
