"""Drafts stored as differences, since an autosave changes a few bytes of thousands.

A person's draft has no `data` in the database. Its `packed` column holds its JSON, compressed by Zstandard with the
JSON of the revision before it as the dictionary. A run of such revisions starts afresh at every `RUN`th number, and
after a revision that is not packed, so reading one takes a single short query. Submitting fills in `data` as well, so
SQL sees the whole of every revision that counts.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import orjson
import zstandard
from django.db import models
from django.db.models.query_utils import DeferredAttribute

if TYPE_CHECKING:
    from annotator.annotations.revisions import Revision

#: Part of the stored format: with another value, what is packed already cannot be read.
RUN = 32

#: By annotation, what this process last packed and its JSON, which spares the next autosave a query.
_latest: dict[int, tuple[bytes, bytes]] = {}
_MOST_KEPT, _LARGEST_KEPT = 500, 100_000


def pack(annotation: int, data: dict[str, Any], previous: Revision | None) -> bytes:
    """The `packed` column for a revision of the `annotation` with this id that says `data` and follows `previous`."""
    continues = previous is not None and previous.packed is not None and (previous.number + 1) % RUN
    before = previous.text if previous and continues else None
    compressor = zstandard.ZstdCompressor(dict_data=_dictionary(before), write_checksum=True)
    text = orjson.dumps(data, option=orjson.OPT_SERIALIZE_NUMPY)
    packed = compressor.compress(text)
    if len(_latest) > _MOST_KEPT:
        _latest.clear()
    if len(text) <= _LARGEST_KEPT:
        _latest[annotation] = packed, text
    return packed


def text_of(revision: Revision) -> bytes:
    """The JSON of a packed revision. `packed` ends in a checksum of it, so equal bytes mean the same JSON."""
    packed, text = _latest.get(revision.annotation_id, (b"", b""))
    return text if packed == revision.packed else _texts([revision])[0]


def _texts(revisions: Sequence[Revision]) -> list[bytes]:
    """The JSON of each of these packed revisions, in one query."""
    by_run = defaultdict(set)
    for revision in revisions:
        by_run[revision.number - revision.number % RUN].add(revision.annotation_id)
    runs = (models.Q(annotation__in=ids, number__range=(start, start + RUN - 1)) for start, ids in by_run.items())
    rows = type(revisions[0])._base_manager.filter(models.Q(*runs, _connector=models.Q.OR))
    found: dict[tuple[int, int], bytes] = {}
    for annotation, number, packed in sorted(rows.values_list("annotation_id", "number", "packed")):
        if packed is not None:
            before = found.get((annotation, number - 1)) if number % RUN else None
            found[annotation, number] = zstandard.ZstdDecompressor(_dictionary(before)).decompress(packed)
    return [found[revision.annotation_id, revision.number] for revision in revisions]


def unpacked(revisions: Iterable[Revision | None]) -> list[Revision]:
    """The `revisions` that are not None, with the `data` of all of them read in one query instead of one each."""
    present = [revision for revision in revisions if revision is not None]
    if drafts := [revision for revision in present if vars(revision).get("data") is None and revision.packed]:
        for revision, text in zip(drafts, _texts(drafts), strict=True):
            revision.text = text
    return present


def _dictionary(text: bytes | None) -> zstandard.ZstdCompressionDict | None:
    return zstandard.ZstdCompressionDict(text, dict_type=zstandard.DICT_TYPE_RAWCONTENT) if text else None


class _WholeOrUnpacked(DeferredAttribute):
    def __get__(self, revision: Any, cls: Any = None) -> Any:
        data = super().__get__(revision, cls)
        if data is None:
            revision.data = data = orjson.loads(revision.text)
        return data

    def __set__(self, revision: Any, data: Any) -> None:
        vars(revision)[self.field.attname] = data


class DataField(models.JSONField):
    """A revision's structure. It is NULL in the database for a packed draft, and never None on an instance."""

    descriptor_class = _WholeOrUnpacked

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        return vars(model_instance)[self.attname]
