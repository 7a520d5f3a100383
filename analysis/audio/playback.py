"""Writing audio: the playback copy, and clips for download.

The playback copy is AAC in M4A with its index first. The container's edit list hides the encoder's delay, so a time in
the copy is the same time in the analysis samples, and a browser seeks to it exactly.
"""

from __future__ import annotations

from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self, cast

import av
import numpy as np

from analysis.errors import InputError

#: File ending: container, codec, container options and codec options.
ENCODINGS: dict[str, tuple[str, str, dict[str, str], dict[str, str]]] = {
    ".m4a": ("ipod", "aac", {"movflags": "+faststart"}, {"aac_coder": "fast"}),
    ".wav": ("wav", "pcm_s16le", {}, {}),
    ".flac": ("flac", "flac", {}, {}),
    ".mp3": ("mp3", "libmp3lame", {}, {}),
    ".aiff": ("aiff", "pcm_s16be", {}, {}),
    ".ogg": ("ogg", "libopus", {}, {}),
    ".opus": ("opus", "libopus", {}, {}),
}

_BITS_PER_CHANNEL = 64_000
_OPUS_RATE = 48_000


class AudioWriter:
    """Encodes blocks of float32 samples, shaped (channels, samples), to `path`. The file is whole once closed."""

    def __init__(
        self, path: Path, rate: int, channels: int, *, encoding: str = ".m4a", tags: dict[str, str] | None = None
    ) -> None:
        container, codec, container_options, codec_options = ENCODINGS[encoding]
        self._rate, self._layout, self._written = rate, ("mono", "stereo")[channels - 1], 0
        self._file = av.open(f"file:{path}", "w", format=container, options=container_options)
        self._file.metadata.update(tags or {})
        stream = self._file.add_stream(codec, _OPUS_RATE if codec == "libopus" else rate, codec_options)
        self._stream = cast(av.AudioStream, stream)
        self._stream.layout = self._layout
        self._stream.bit_rate = _BITS_PER_CHANNEL * channels

    def write(self, block: np.ndarray) -> None:
        frame = av.AudioFrame.from_ndarray(np.clip(block, -1, 1, order="C"), format="fltp", layout=self._layout)
        frame.rate, frame.pts, frame.time_base = self._rate, self._written, Fraction(1, self._rate)
        self._written += block.shape[1]
        self._file.mux(self._stream.encode(frame))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: BaseException | None, trace: TracebackType | None) -> None:
        with self._file:
            if error is None:
                self._file.mux(self._stream.encode(None))


def encoding_of(path: Path) -> str:
    """The key of `ENCODINGS` that a file's name asks for."""
    if path.suffix.lower() not in ENCODINGS:
        raise InputError(f"{path}: the name of an audio file must end in one of {', '.join(ENCODINGS)}")
    return path.suffix.lower()


def write_audio(path: Path, samples: np.ndarray, rate: int, *, title: str = "", artist: str = "") -> None:
    """Write mono samples, or (channels, samples), in the format that the file's name asks for."""
    block = np.atleast_2d(samples).astype(np.float32, copy=False)
    tags = {name: value for name, value in (("title", title), ("artist", artist)) if value}
    encoding = encoding_of(path)
    path.touch()
    with AudioWriter(path, rate, len(block), encoding=encoding, tags=tags) as writer:
        writer.write(block)
