"""A file being read: its bytes, the parsed views that readers share, and the repairs made so far."""

from __future__ import annotations

import bz2
import json
import math
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import repeat
from pathlib import PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import msgspec
import orjson
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from analysis.errors import InputError
from analysis.formats.grid import MAX_ROWS, CellGrid, sheet_grid, text_grid
from analysis.formats.safe import composed, storable
from analysis.scheme import NO_SCHEME, Scheme

#: Label Studio exports a whole project as one file: 35 MB for 1,000 songs with five annotations each.
MAX_FILE_BYTES = 64 * 2**20
#: Parsing multiplies a file's size in memory by the number of its values, so that is limited too.
MAX_JSON_VALUES = 5_000_000
MAX_XML_TAGS = 400_000
MAX_DEPTH = 24


class NotStructureError(InputError):
    """The file may be sound, but it is something else: beats, chords, a README."""


@dataclass
class SourceFile:
    name: str
    data: bytes
    #: What the levels are known to mean, as in a project.
    scheme: Scheme = NO_SCHEME
    notes: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    #: What recognising the format has found out, so that it is worked out once.
    memo: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def path(self) -> PurePosixPath:
        return PurePosixPath(self.name)

    @cached_property
    def syntax(self) -> str:
        """json, xml, sheet or text."""
        if self.data.startswith(b"PK\x03\x04"):
            return "sheet"
        if self.data.startswith(b"BZh") and self.data[4:10] == b"1AY&SY":
            return "xml"
        if self.path.suffix.lower() in (".json", ".tla"):
            return "json"
        head = self.data[:400].replace(b"\x00", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
        if head[:1] == b"{" or (head[:1] == b"[" and head[1:].lstrip()[:1] in b"{]"):
            return "json"
        return "xml" if head[:1] == b"<" and head[1:2] != b"<" else "text"

    @cached_property
    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8 text; save the file as UTF-8 (in Excel, CSV UTF-8)") from None

    @cached_property
    def grid(self) -> CellGrid:
        if self.syntax == "sheet":
            return sheet_grid(self.data)
        if max(self.data.count(b"\n"), self.data.count(b"\r")) > MAX_ROWS:
            raise InputError(f"there are more than {MAX_ROWS:,} lines")
        return text_grid(self.text)

    def _limit_values(self) -> None:
        if len(self.data) > MAX_JSON_VALUES and sum(map(self.data.count, (b",", b"[", b"{"))) > MAX_JSON_VALUES:
            raise InputError(f"there are more than {MAX_JSON_VALUES:,} JSON values")

    def json_as(self, decoder: msgspec.json.Decoder[Any]) -> Any:
        """The parts of the JSON that `decoder` asks for; None if it has another form, or a fault that `json` names."""
        self._limit_values()
        with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
            if not self.data.isascii():
                self.data.decode()  # The decoder does not check the text that it passes over.
            return decoder.decode(self.data)
        return None

    @property
    def json_object(self) -> dict[str, Any]:
        """The JSON if it is an object. A list is not parsed to find that out."""
        return {} if self.data[:400].lstrip().startswith(b"[") else mapping(self.json)

    @cached_property
    def json(self) -> Any:
        self._limit_values()
        with suppress(orjson.JSONDecodeError):  # It is the faster, but refuses the bare Infinity that MSAF writes.
            return orjson.loads(self.data)
        try:
            return json.loads(self.data)
        except json.JSONDecodeError as error:
            raise InputError(f"line {error.lineno} is not valid JSON: {error.msg}") from None
        except RecursionError:
            raise InputError("the JSON is nested too deeply") from None
        except ValueError:
            raise InputError("this is not valid JSON in UTF-8") from None

    @cached_property
    def xml(self) -> Element:
        data = _unpacked(self.data) if self.data.startswith(b"BZh") else self.data
        if data.count(b"<") > MAX_XML_TAGS or data.count(b"=") > 4 * MAX_XML_TAGS:
            raise InputError(f"there are more than {MAX_XML_TAGS:,} XML tags")
        try:
            return fromstring(data.lstrip())
        except DefusedXmlException:
            raise InputError("XML entities are not allowed") from None
        except (ParseError, ValueError, LookupError) as error:
            raise InputError(f"this is not valid XML: {error}") from None


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"the file is larger than {MAX_FILE_BYTES // 2**20} MB")


def _unpacked(data: bytes) -> bytes:
    """Sonic Visualiser packs its sessions with bzip2."""
    try:
        unpacked = bz2.BZ2Decompressor().decompress(data, MAX_FILE_BYTES + 1)
    except OSError:
        raise InputError("the file is damaged") from None
    check_size(len(unpacked))
    return unpacked


def mapping(value: Any) -> dict[str, Any]:
    """`value` if it is a JSON object, or else an empty one: for parts that a file may leave out."""
    return value if isinstance(value, dict) else {}


def objects(value: Any, what: str) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(map(isinstance, value, repeat(dict))):
        raise InputError(f"{what} must be a list of objects")
    return value


def words(value: Any) -> str:
    """A JSON scalar as trimmed text; anything else is empty."""
    if isinstance(value, str):
        return (value if value.isascii() and value.isprintable() else composed(storable(value))).strip()
    return str(value) if isinstance(value, int | float) else ""


def number(value: Any, what: str) -> float:
    if isinstance(value, str | int | float) and not isinstance(value, bool):
        try:
            if math.isfinite(result := float(value)):
                return result
        except (ValueError, OverflowError):
            pass
    raise InputError(f"{what} is not a number")


def plain(value: Any, depth: int = 0) -> Any:
    """Parsed JSON made storable anywhere: infinities and huge integers become text, control characters go."""
    if depth > MAX_DEPTH:
        raise InputError("the JSON is nested too deeply")
    if isinstance(value, str):
        return storable(value)
    if isinstance(value, dict):
        return {storable(key): plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [plain(item, depth + 1) for item in value]
    if isinstance(value, int | float) and not abs(value) < (2**63 if isinstance(value, int) else math.inf):
        return json.dumps(value)
    return value
