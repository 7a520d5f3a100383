"""SegmXML (Peiszer 2007): sections, some divided into phrases, with alternative labels, remarks and an edit history.

The format can only nest. A phrase that crosses a section boundary is written in pieces, the later ones marked
`continued`, and pieces outside every section go in an `outside` element; reading joins them again. Further
levels go in `level` elements, which other tools pass over.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

from analysis.errors import InputError
from analysis.formats.levels import SNAP, Span, assemble
from analysis.formats.output import Tag, Written, losses, stems, whose, xml_attributes, xml_bytes
from analysis.formats.safe import unique_name
from analysis.formats.source import SourceFile, mapping, words
from analysis.formats.times import as_time, parse_time, spelled
from analysis.memory import memoised
from analysis.readings import ALGORITHM, CONSENSUS, HUMAN, Reading, SongReadings
from analysis.scheme import Scheme
from analysis.structure import PHRASES, SECTIONS, Level, Segment

_RESERVED = {"label", "start", "end", "start_sec", "end_sec", "continued"}
_XML_NAME = re.compile(r"(?!(?i:xml))[A-Za-z_][\w.-]*", re.ASCII)
_FIELDS = ("album", "genre", "musicbrainz_trackID")
_PROVENANCE = {"source", "history", "segmxml"}
_CARRIED = {
    "alternative labels",
    "notes",
    "line breaks in labels",
    "the annotator's name",
    "the kind of annotation",
    "title, artist and duration",
}


def recognise(source: SourceFile) -> bool:
    return source.syntax == "xml" and source.xml.tag.casefold() == "segmxml"


def read(source: SourceFile) -> list[SongReadings]:
    root = source.xml
    segmentations = root.findall("segmentation")
    if len(segmentations) != 1:
        raise InputError(f"a SegmXML file has one segmentation, and this has {len(segmentations)}")
    (top,) = segmentations
    if top.find("segment/segment/segment") is not None:
        raise InputError("SegmXML segments are nested more than two levels deep")
    sections = [_span(element, f"segment {index}") for index, element in enumerate(top.findall("segment"), 1)]
    phrases = _rejoined(top.findall("segment/segment") + root.findall("outside/segment"))
    names = top.get("level", SECTIONS), top.get("sublevel", PHRASES)
    if names[0] == names[1]:
        names = names[0], f"{names[0]}2"
    tracks = {names[0]: sections, names[1]: phrases}
    for level in root.findall("level"):
        name = unique_name(words(level.get("name")) or "level", set(map(str.casefold, tracks)))
        tracks[name] = [_span(element, f"segment {index} of {name}") for index, element in enumerate(level, 1)]
    structure = assemble(tracks, source.notes).structure
    song, about = _child(root, "metadata/song"), _child(root, "metadata/annotation")
    fields = {child.tag: words(child.text) for child in song} | {"year": _child(song, "album").get("year", "")}
    title, artist, shown = (fields.pop(key, "") for key in ("title", "artist", "duration"))
    length = _child(song, "duration").get("duration_sec") or shown
    reading = _attributed(Reading(structure), about, {**song.attrib, "duration": shown})
    return [SongReadings("", (reading,), title, artist, as_time(length.strip()), fields)]


def write(song: SongReadings) -> Written:
    files, holds, lost = {}, {}, []
    for stem, reading in stems(song):
        if not reading.structure.levels:
            continue
        root = Tag("SegmXML", xml_attributes({"version": "1.0"}))
        metadata = root.add("metadata")
        _write_song(metadata, song, mapping(reading.provenance.get("segmxml")))
        _write_history(metadata, reading)
        lost += _write_levels(root, reading, song.scheme)
        files[f"{stem}.xml"] = xml_bytes(root)
        holds[f"{stem}.xml"] = whose(reading)
    return Written(files, tuple(dict.fromkeys(lost + losses(song, carried=_CARRIED | set(_fits(song))))), holds=holds)


def _fits(song: SongReadings) -> Iterator[str]:
    """The kinds of detail of which the format carries only some, where this song has no others."""
    if all(key in (*_FIELDS, "year") or key.startswith("_") for key in song.metadata):
        yield "song metadata"
    if all(reading.provenance.keys() <= _PROVENANCE for reading in song.readings):
        yield "provenance"
    segments = [s for one in song.readings for level in one.structure.levels for s in level.segments if s.attributes]
    if all(_is_attribute(name) for segment in segments for name, _ in segment.attributes):
        yield "segment attributes"


def _is_attribute(name: str) -> bool:
    return name not in _RESERVED and bool(_XML_NAME.fullmatch(name))


def _child(parent: Element, path: str) -> Element:
    return Element("") if (found := parent.find(path)) is None else found


def _span(element: Element, place: str) -> Span:
    start, end = (parse_time(element.get(f"{e}_sec") or element.get(e, ""), f"{place}, {e}") for e in ("start", "end"))
    alternatives = tuple(text for child in element.findall("alt_label") if (text := words(child.text)))
    note = "\n".join(text for child in element.findall("remark") if (text := words(child.text)))
    attributes = tuple(sorted(item for item in element.items() if item[0] not in _RESERVED))
    return Span(start, end, Segment(words(element.get("label")), alternatives, note, attributes=attributes), place)


def _rejoined(elements: list[Element]) -> list[Span]:
    pieces = [(_span(e, f"subsegment {index}"), e.get("continued") == "true") for index, e in enumerate(elements, 1)]
    spans: list[Span] = []
    for span, continued in sorted(pieces, key=lambda piece: piece[0].start):
        if continued and spans and spans[-1].end == span.start and spans[-1].segment == span.segment:
            spans[-1] = spans[-1]._replace(end=span.end)
        else:
            spans.append(span)
    return spans


def _attributed(reading: Reading, about: Element, song: dict[str, str]) -> Reading:
    """The first `done_by` is the author; later ones edited the work."""
    history = [{**entry.attrib, "name": words(entry.text)} for entry in about.findall("done_by")]
    provenance = {"source": about.get("source", ""), "history": history, "segmxml": song}
    kind = about.get("kind", "")
    return replace(
        reading,
        annotator=about.get("annotator", history[0]["name"] if history else ""),
        kind=kind if kind in (ALGORITHM, CONSENSUS) else HUMAN,
        provenance=provenance,
    )


def _attributes(values: dict[str, Any], *, without: str) -> dict[str, str]:
    return {name: words(values[name]) for name in sorted(values) if name != without and _XML_NAME.fullmatch(name)}


def _write_song(metadata: Tag, song: SongReadings, imported: dict[str, Any]) -> None:
    element = metadata.add("song", _attributes(imported, without="duration") or {"canonicalname": song.name})
    element.add("title", text=song.title)
    element.add("artist", text=song.artist)
    for name in _FIELDS:
        element.add(
            name, {"year": song.metadata.get("year", "")} if name == "album" else {}, song.metadata.get(name, "")
        )
    if song.duration:
        seconds = spelled(song.duration).rstrip("0").rstrip(".")
        element.add(
            "duration", {"duration_sec": seconds}, words(imported.get("duration")) or _clock(song.duration)[:-4]
        )


def _write_history(metadata: Tag, reading: Reading) -> None:
    source = reading.provenance.get("source", "ground truth" if reading.kind == HUMAN else reading.kind)
    history = reading.provenance.get("history")
    if not isinstance(history, list):
        history = [{"name": reading.annotator, "note": "primary author(s)"}]
    about = {"source": words(source)}
    if reading.annotator != (words(mapping(history[0]).get("name")) if history else ""):
        about["annotator"] = reading.annotator
    if reading.kind != HUMAN:
        about["kind"] = reading.kind
    element = metadata.add("annotation", about)
    for entry in map(mapping, history):
        element.add("done_by", _attributes(entry, without="name"), words(entry.get("name")))


def _write_levels(root: Tag, reading: Reading, scheme: Scheme) -> list[str]:
    """Add the levels, and return what other tools will not see as it is."""
    levels = scheme.hierarchy(reading.structure)[:2] or reading.structure.levels[:1]
    named = zip(levels, ("level", "sublevel"), (SECTIONS, PHRASES), strict=False)
    top = root.add("segmentation", {key: level.name for level, key, usual in named if level.name != usual})
    lost = []
    for level in (level for level in reading.structure.levels if level.name not in [one.name for one in levels]):
        lost.append(f"the level '{level.name}' in a form that other tools read")
        root.add("level", {"name": level.name}).children = [_segment(*span) for span in level.spans()]
    top.children = [_segment(*span) for span in levels[0].spans()]
    if len(levels) > 1 and not _write_phrases(root, top.children, *levels):
        lost.append("phrases that are not nested (other tools will see them cut at section boundaries)")
    return lost


def _write_phrases(root: Tag, parents: list[Tag], sections: Level, phrases: Level) -> bool:
    """Put each phrase in its section's element among `parents`. Returns whether all of them fitted."""
    starts = [start for start, _, _ in sections.spans()]
    ends = [end for _, end, _ in sections.spans()]
    edges = sorted({*starts, *ends})
    outside, nested = Tag("outside"), True
    for start, end, segment in phrases.spans():
        left = start
        for right in (*edges[bisect_right(edges, start + SNAP) : bisect_right(edges, end - SNAP)], end):
            at = bisect_right(starts, middle := (left + right) / 2) - 1
            parent = parents[at] if at >= 0 and middle < ends[at] else outside
            parent.children.append(piece := _segment(left, right, segment))
            if left != start:
                piece.attributes += ' continued="true"'
                nested = False
            left = right
    if outside.children:
        root.children.append(outside)
    return nested and not outside.children


def _segment(start: float, end: float, segment: Segment) -> Tag:
    times = f' start="{_clock(start)}" end="{_clock(end)}" start_sec="{spelled(start)}" end_sec="{spelled(end)}"'
    element = Tag("segment", _label(segment.label) + times)
    if segment.attributes:
        element.attributes += xml_attributes({name: value for name, value in segment.attributes if _is_attribute(name)})
    for label in segment.alternatives:
        element.add("alt_label", text=label)
    if segment.note:
        element.add("remark", text=segment.note)
    return element


@memoised
def _label(label: str) -> str:
    return xml_attributes({"label": label})


@memoised
def _clock(seconds: float) -> str:
    """MM:SS:mmm, truncated."""
    whole, milliseconds = divmod(int(seconds * 1000 + 5e-7), 1000)
    return "%02d:%02d:%03d" % (whole // 60, whole % 60, milliseconds)  # noqa: UP031 (twice as quick)
