"""Annotations as the library's songs, and as files. Which annotations is for the caller to say, through `access`."""

from __future__ import annotations

import zipfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from analysis.formats import FORMATS, write_all
from analysis.formats.jams import CARRIED
from analysis.formats.output import Written, tally
from analysis.readings import Reading, SongReadings
from annotator.models.annotations import Annotation, AnnotationQuerySet
from annotator.models.files.import_changes import INDEPENDENT, UNNAMED
from annotator.models.files.imports import CarriedData
from annotator.models.songs import Song

#: Songs read in one query.
BATCH = 200
_CHUNK = 2**18

#: Told of each batch of annotations before any of it is handed on.
Witness = Callable[[list[Annotation]], object]


def by_song(
    annotations: AnnotationQuerySet, *related: str, witness: Witness = len
) -> Iterator[tuple[Song, SongReadings]]:
    """Each song with its counted readings among `annotations`, in the order in which songs were added."""
    annotations = annotations.counted()
    ids = list(annotations.order_by("song_id").values_list("song_id", flat=True).distinct())
    for start in range(0, len(ids), BATCH):
        batch = ids[start : start + BATCH]
        found = list(annotations.filter(song__in=batch).select_related("submitted"))
        witness(found)
        grouped = defaultdict(list)
        for annotation in found:
            grouped[annotation.song_id].append(annotation)
        for song in Song.objects.filter(pk__in=grouped).select_related("audio", *related).order_by("pk"):
            readings = tuple(map(_reading, grouped[song.pk]))
            about = (song.title, song.artist, song.duration, song.metadata)
            yield song, SongReadings(song.name, readings, *about)


def narrowed(annotations: AnnotationQuerySet, *, kind: str, annotator: str) -> AnnotationQuerySet:
    """Those of one kind and by one name, where either is given."""
    return annotations.filter(**{field: value for field, value in (("kind", kind), ("name", annotator)) if value})


def export(
    annotations: AnnotationQuerySet, format: str, *, witness: Witness = len, carried: bool = True
) -> Iterator[Written]:
    """The files of each song. People with accounts appear under their pseudonyms, which are the annotations' names.

    `carried` puts back what an imported JAMS file held besides structure, which is other people's work.
    """
    songs = by_song(annotations, *(["carried"] if carried else []), witness=witness)
    return write_all(
        (_as_imported(about, getattr(song, "carried", None) if carried else None) for song, about in songs), format
    )


def zipped(songs: Iterable[Written], format: str) -> Iterator[bytes]:
    """A zip of the files, piece by piece, with a README if the format could not carry everything."""
    out, losses = _Pieces(), Counter[str]()
    with zipfile.ZipFile(out, "w") as archive:  # type: ignore[call-overload]
        for written in songs:
            losses.update(written.losses)
            for name, data in written.files.items():
                _add(archive, f"{format}/{name}", data)
            if len(out.data) > _CHUNK:
                yield out.take()
        if losses:
            lines = (f"{FORMATS[format].title} could not carry:", *(f"- {line}" for line in tally(losses)))
            _add(archive, "README.txt", "\n".join((*lines, "", "A JAMS export carries everything.", "")).encode())
    yield out.take()


class _Pieces:
    """A file that cannot seek, so that zipfile writes each member once and in order."""

    def __init__(self) -> None:
        self.data = bytearray()

    def write(self, data: bytes) -> int:
        self.data += data
        return len(data)

    def flush(self) -> None:
        pass

    def take(self) -> bytes:
        data, self.data = bytes(self.data), bytearray()
        return data


def _add(archive: zipfile.ZipFile, name: str, data: bytes) -> None:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o100644 << 16
    archive.writestr(member, data, zipfile.ZIP_DEFLATED, 1)


def _reading(annotation: Annotation) -> Reading:
    reading = annotation.reading()
    return (
        reading if annotation.independent else replace(reading, provenance={**reading.provenance, INDEPENDENT: False})
    )


def _as_imported(about: SongReadings, carried: CarriedData | None) -> SongReadings:
    """With what its JAMS file held besides structure, and without the name that a lone unnamed reading was given."""
    if len(about.readings) == 1 and about.readings[0].annotator == UNNAMED:
        about = replace(about, readings=(replace(about.readings[0], annotator=""),))
    metadata = {key: value for key, value in about.metadata.items() if key != CARRIED}
    return replace(about, metadata=metadata | ({CARRIED: carried.jams} if carried else {}))
