"""Decoding. One streaming pass gives the analysis samples, the tags and, if asked for, the playback copy.

FFmpeg gets an open file and a list of containers, never a name, so a playlist cannot lead it to other files or
addresses. Times count decoded samples and never come from a header, which may be wrong or absent.
"""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import IO, Any, cast

import av
import numpy as np
import soxr

from analysis.audio import SAMPLE_RATE, mp3
from analysis.audio.containers import CONTAINERS, TITLES
from analysis.audio.downmix import Downmix
from analysis.audio.peaks import peaks
from analysis.audio.playback import AudioWriter
from analysis.audio.samples import gathered
from analysis.audio.truncation import has_audio_signature, is_cut_short
from analysis.errors import InputError
from analysis.seconds import clock

MAX_HOURS = 4
MAX_TAG = 200

_OPTIONS = {"format_whitelist": ",".join(c.demuxer for c in CONTAINERS), "protocol_whitelist": "none"}
_NOT_AUDIO = f"not audio in a known format ({TITLES})"
_CUT_SHORT = "the file is cut short or damaged"
_TOO_LONG = f"the recording is longer than {MAX_HOURS} hours; split it into parts"
_KEPT_RATES = (22_050, 24_000, 32_000, 44_100, 48_000)
_BLOCK = 1 << 16
#: Seconds that may be missing from the declared length: an encoder's padding, or a few damaged frames.
_SLACK = 0.25
_MAX_BAD_PACKETS = 20

#: A container, its audio stream, and the length that it declares, or 0 if that is only a guess.
_Part = tuple[Any, Any, float]


@dataclass(frozen=True, slots=True, eq=False)
class Recording:
    """Mono float32 samples at `SAMPLE_RATE`, and the file's tags."""

    samples: np.ndarray
    title: str = ""
    artist: str = ""

    @property
    def duration(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def peaks(self) -> bytes:
        return peaks(self.samples)


@dataclass(frozen=True, slots=True, eq=False)
class AudioStream:
    """An open file. `blocks` gives its audio once, as float32 (channels, samples) at `rate`, in mono or stereo."""

    blocks: Iterator[np.ndarray]
    rate: int
    channels: int
    title: str
    artist: str


def decode(source: Path | str | IO[bytes], *, playback: Path | None = None) -> Recording:
    """Decode a file, and write its playback copy (M4A) to `playback` in the same pass.

    Raises InputError if it is not audio, is cut short or is too long. The message starts with any path given.
    """
    with open_audio(source) as audio, ExitStack() as stack:
        copy = stack.enter_context(AudioWriter(playback, audio.rate, audio.channels)) if playback else None
        samples = gathered(_for_analysis(audio, copy))
        if not len(samples):
            raise InputError("the file holds no sound")
        return Recording(samples, audio.title, audio.artist)


def _for_analysis(audio: AudioStream, copy: AudioWriter | None) -> Iterator[np.ndarray]:
    resampler = soxr.ResampleStream(audio.rate, SAMPLE_RATE, 1, quality="MQ")
    downmix = Downmix()
    for block in audio.blocks:
        if copy:
            copy.write(block)
        yield resampler.resample_chunk(downmix(block))
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def length(source: Path | str | IO[bytes]) -> float:
    """Seconds, to within the encoder's padding, from the packets' lengths and without decoding them."""
    total = due = 0.0
    with _parts_of(source) as parts:
        for container, stream, declared in parts:
            try:
                seconds = float(sum(packet.duration or 0 for packet in container.demux(stream)) * stream.time_base)
            except av.FFmpegError as error:
                raise InputError(_CUT_SHORT) from error
            due = max(due, total + declared)
            total += declared if declared and 0 < seconds - declared < _SLACK else seconds
        _check_whole(total, due)
    return total


@contextmanager
def open_audio(source: Path | str | IO[bytes]) -> Iterator[AudioStream]:
    """Open a path, or a seekable binary file, for one pass over its audio."""
    with _parts_of(source) as parts:
        container, stream, _ = first = next(parts)
        rate, channels = stream.rate if stream.rate in _KEPT_RATES else 44_100, min(stream.channels, 2)
        blocks = _checked(chain([first], parts), rate, channels)
        tags = {name.lower(): value for name, value in chain(stream.metadata.items(), container.metadata.items())}
        artist = tags.get("artist") or tags.get("album_artist") or tags.get("author")
        yield AudioStream(blocks, rate, channels, _tag(tags.get("title")), _tag(artist))


@contextmanager
def _parts_of(source: Path | str | IO[bytes]) -> Iterator[Iterator[_Part]]:
    """The file's parts, each open until the next is asked for. There are several where MP3 files were joined."""
    if not isinstance(source, Path | str):
        with closing(_parts(source)) as parts:
            yield parts
        return
    with open(source, "rb") as file, closing(_parts(file)) as parts:
        try:
            yield parts
        except InputError as error:
            raise InputError(f"{source}: {error}") from error


def _parts(file: IO[bytes]) -> Generator[_Part]:
    spans = mp3.parts(file)
    for span in spans:
        with _opened(cast(IO[bytes], _Nameless(file, span)), last=span is spans[-1]) as part:
            yield part


class _Nameless:
    """Some bytes of a file, without its name, so that their content alone decides the format."""

    def __init__(self, file: IO[bytes], span: range) -> None:
        self._file = file
        self._span = span
        file.seek(span.start)

    def tell(self) -> int:
        return self._file.tell() - self._span.start

    def read(self, size: int = -1) -> bytes:
        left = max(len(self._span) - self.tell(), 0)
        return self._file.read(left if size < 0 else min(size, left))

    def seek(self, offset: int, whence: int = 0) -> int:
        place = offset + (0, self.tell(), len(self._span))[whence]
        if place < 0:
            return -1
        try:
            self._file.seek(self._span.start + place)
        except (OSError, ValueError, OverflowError):
            return -1
        return place


@contextmanager
def _opened(file: IO[bytes], *, last: bool) -> Iterator[_Part]:
    if is_cut_short(file):
        raise InputError(_CUT_SHORT)
    try:
        container: Any = av.open(file, "r", container_options=_OPTIONS, metadata_errors="replace")
    except av.FFmpegError as error:
        raise InputError(_CUT_SHORT if has_audio_signature(file) else _NOT_AUDIO) from error
    with container:
        stream = container.streams.best("audio")
        if stream is None or stream.codec_context is None or not stream.rate or not stream.channels:
            raise InputError(_CUT_SHORT if has_audio_signature(file) and not container.streams.video else _NOT_AUDIO)
        declared = float((stream.duration or 0) * stream.time_base)
        uncounted = container.format.name == "mp3" and not mp3.counts_frames(file)
        if uncounted and last and mp3.breaks_off(file):
            raise InputError(_CUT_SHORT)
        if uncounted or container.format.name in ("wav", "w64", "ogg", "aac", "asf"):
            declared = 0.0
        if declared > MAX_HOURS * 3600:
            raise InputError(_TOO_LONG)
        yield container, stream, declared


def _tag(value: str | None) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in value or "").split())[:MAX_TAG]


def _frames(container: Any, stream: Any) -> Iterator[av.AudioFrame]:
    """Every frame that decodes. Like a player, this passes over a few that do not, such as a tag taken for audio."""
    bad = 0
    try:
        for packet in container.demux(stream):
            try:
                yield from packet.decode()
            except av.FFmpegError:
                if (bad := bad + 1) > _MAX_BAD_PACKETS:
                    raise
    except av.FFmpegError as error:
        raise InputError(_CUT_SHORT) from error


def _blocks(frames: Iterator[av.AudioFrame], rate: int, channels: int) -> Iterator[np.ndarray]:
    """Long blocks of one rate and layout, even where files of several kinds were joined."""
    for _, run in groupby(frames, lambda frame: (frame.rate, frame.format.name, frame.layout.nb_channels)):
        converter = av.AudioResampler("fltp", ("mono", "stereo")[channels - 1], rate, frame_size=_BLOCK)
        for frame in chain(run, [None]):
            if frame is not None:
                frame.pts = None
            for converted in converter.resample(frame):
                yield converted.to_ndarray()


def _checked(parts: Iterator[_Part], rate: int, channels: int) -> Iterator[np.ndarray]:
    """A part's declared length may take in those after it, since some programs that join files rewrite it."""
    count = 0
    due = 0.0
    for container, stream, declared in parts:
        due = max(due, count / rate + declared)
        for block in _blocks(_frames(container, stream), rate, channels):
            count += block.shape[1]
            if count > MAX_HOURS * 3600 * rate:
                raise InputError(_TOO_LONG)
            yield block if np.isfinite(block).all() else np.nan_to_num(block, posinf=0, neginf=0)
    _check_whole(count / rate, due)


def _check_whole(seconds: float, declared: float) -> None:
    if seconds < declared - _SLACK:
        raise InputError(f"the file is cut short: it holds {clock(seconds)} of its {clock(declared)}")
