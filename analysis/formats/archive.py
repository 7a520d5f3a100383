"""Opening zip files within limits. Members are only ever read as streams, never unpacked by their own paths."""

from __future__ import annotations

import os
import zipfile
import zlib
from copy import copy
from pathlib import PurePosixPath, PureWindowsPath
from typing import IO

from analysis.errors import InputError

MAX_ZIP_BYTES = 20 * 2**30
MAX_ZIP_MEMBERS = 100_000
MAX_ZIP_RATIO = 200
#: Below this unpacked size any ratio is harmless, and a small file of repeated rows can pass it honestly.
_HARMLESS = 8 * 2**20
_MAX_DIRECTORY = 256 * MAX_ZIP_MEMBERS

#: What reading a damaged, encrypted or oddly compressed member raises.
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError, ValueError, OverflowError)


def open_zip(file: IO[bytes], *, limit: int = MAX_ZIP_BYTES) -> zipfile.ZipFile:
    """The archive, once its declared sizes are within limits. Reading never yields more than a member declares."""
    if _directory_size(file) > _MAX_DIRECTORY:
        raise InputError(f"the zip holds more than {MAX_ZIP_MEMBERS:,} files")
    try:
        archive = zipfile.ZipFile(file)
    except DAMAGE:
        raise InputError("this is not a readable zip file") from None
    try:
        _check(archive, limit)
    except InputError:
        archive.close()
        raise
    return archive


def open_packed(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    """The bytes of `member` as they lie in `archive`, neither inflated nor checked."""
    plain = copy(member)
    plain.compress_type = zipfile.ZIP_STORED
    plain.file_size = member.compress_size
    del plain.CRC
    return archive.open(plain)


def write_packed(archive: zipfile.ZipFile, name: str, packed: bytes, member: zipfile.ZipInfo) -> None:
    """Add to a seekable `archive`, as `name`, the bytes that `open_packed` gave for a `member` of under 2 GB."""
    info = zipfile.ZipInfo(name)
    archive.writestr(info, packed)
    info.compress_type = member.compress_type
    info.file_size = member.file_size
    info.CRC = member.CRC
    assert archive.fp is not None
    archive.fp.seek(info.header_offset)
    archive.fp.write(info.FileHeader())


def escapes(name: str) -> bool:
    """Whether a member's path points outside the folder that it would be unpacked in."""
    return ".." in PurePosixPath(name.replace("\\", "/")).parts or bool(PureWindowsPath(name).anchor)


def _directory_size(file: IO[bytes]) -> int:
    """The size that the closing records give for the list of members, which zipfile would load whole."""
    file.seek(max(file.seek(0, os.SEEK_END) - 2**16 - 200, 0))
    tail = file.read()
    if (end := tail.rfind(b"PK\x05\x06")) < 0:
        return 0
    zip64 = tail[max(end - 76, 0) : end].startswith(b"PK\x06\x06")
    return int.from_bytes(tail[end - 36 : end - 28] if zip64 else tail[end + 12 : end + 16], "little")


def _check(archive: zipfile.ZipFile, limit: int) -> None:
    members = archive.infolist()
    if len(members) > MAX_ZIP_MEMBERS:
        raise InputError(f"the zip holds more than {MAX_ZIP_MEMBERS:,} files")
    # bzip2 and LZMA members are inflated without a bound on memory, whatever size they declare.
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError("the zip uses an unusual compression; pack it again with the standard one (deflate)")
    unpacked = sum(member.file_size for member in members)
    if unpacked > limit:
        raise InputError(f"the zip unpacks to more than {limit // 2**20:,} MB")
    # The members lie before the directory, so its offset bounds their real size even if they overlap.
    if unpacked > max(_HARMLESS, MAX_ZIP_RATIO * archive.start_dir):
        raise InputError(f"the zip unpacks to more than {MAX_ZIP_RATIO} times its size")
