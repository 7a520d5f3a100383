"""Synthetic pieces and their features, made once for all tests."""

from functools import cache

import numpy as np

from analysis import synth
from analysis.audio.features import Features

RATE = 22_050


@cache
def heard(form):
    """A piece's features and its true sections."""
    piece = synth.piece(form)
    return Features.from_samples(piece.render()), piece.structure["sections"]


def label_at(level, time):
    return level.labels[np.searchsorted(level.times, time, "right") - 1]
