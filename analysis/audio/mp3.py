"""Whether an MP3 file declares its length and, if it does not, whether it breaks off."""

from __future__ import annotations

import io
import os
from typing import IO

import av
import numpy as np

#: FFmpeg reads these as the header that states the number of frames. Without one the length is only a guess.
_COUNTING_HEADERS = (b"Xing", b"Info", b"VBRI")
_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_LOW_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_RATES = (44_100, 48_000, 32_000)
#: What divides the rates in MPEG 1, 2 and 2.5, by the second byte of a Layer III header less its checksum bit.
_DIVISORS = {0xFA: 1, 0xF2: 2, 0xE2: 4}
_HEADER = 4
_MOST_TAGS = 4
_WINDOW = 16_384
#: So many frames in a row cannot be chance.
_FEWEST_FRAMES = 5
#: The RMS below which the music has ended: -50 dB.
_QUIET = 0.003


def counts_frames(file: IO[bytes]) -> bool:
    return any(header in _opening(file)[:64] for header in _COUNTING_HEADERS)


def breaks_off(file: IO[bytes]) -> bool:
    """Whether the file stops both in mid-frame and in mid-sound. Leaves the file where it was.

    Whole files may have half a frame at the end too. But a capture of a stream also begins with one, a disc's track
    ends in silence, and a closing tag shows that the writer finished.
    """
    tail = _read(file, max(0, _size(file) - _WINDOW))
    if not _frame_size(_opening(file)) or tail[-128:].startswith(b"TAG") or b"APETAGEX" in tail:
        return False
    for start in range(len(tail)):
        end, count = start, 0
        while (size := _frame_size(tail[end : end + _HEADER])) and end + size <= len(tail):
            end, count = end + size, count + 1
        if count >= _FEWEST_FRAMES:
            begun = size > 0 or (len(tail) - end < _HEADER and tail[end:].startswith(b"\xff"))
            return begun and _ends_in_sound(tail[start:end])
    return False


def _frame_size(header: bytes) -> int:
    """The bytes in the Layer III frame that begins so, or 0 if none does."""
    if len(header) < _HEADER or header[0] != 0xFF or not (divisor := _DIVISORS.get(header[1] & 0xFE)):
        return 0
    speed, rate, padding = header[2] >> 4, header[2] >> 2 & 3, header[2] >> 1 & 1
    if speed in (0, 15) or rate == 3:
        return 0
    samples, kilobits = (1152, _KILOBITS) if divisor == 1 else (576, _LOW_KILOBITS)
    return samples * 125 * kilobits[speed - 1] * divisor // _RATES[rate] + padding


def _ends_in_sound(frames: bytes) -> bool:
    try:
        with av.open(io.BytesIO(frames), "r", format="mp3") as container:
            decoded = [frame.to_ndarray() for frame in container.decode(audio=0)]
    except av.FFmpegError:
        return False
    return bool(decoded) and float(np.std(decoded[-1])) > _QUIET


def _opening(file: IO[bytes]) -> bytes:
    """The first bytes after any ID3 tags and their padding."""
    start = 0
    for _ in range(_MOST_TAGS):
        if not (head := _read(file, start)).startswith(b"ID3"):
            break
        start += 10 + sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    return head.lstrip(b"\0")


def _size(file: IO[bytes]) -> int:
    place, size = file.tell(), file.seek(0, os.SEEK_END)
    file.seek(place)
    return size


def _read(file: IO[bytes], start: int) -> bytes:
    place = file.tell()
    file.seek(start)
    content = file.read(_WINDOW)
    file.seek(place)
    return content
