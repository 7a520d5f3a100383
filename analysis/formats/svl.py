"""Sonic Visualiser's layers and sessions. A point's time is its frame over its model's sample rate, which varies."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from analysis.errors import InputError
from analysis.formats.entries import base_name
from analysis.formats.layers import level_names
from analysis.formats.levels import MARKERS, Mark, Span, assemble, known_level
from analysis.formats.lines import refuse_other_music_data
from analysis.formats.output import Tag, Written, file_per_level, xml_bytes
from analysis.formats.safe import unique_name
from analysis.formats.sonic_visualiser import values
from analysis.formats.source import NotStructureError, SourceFile, number, words
from analysis.readings import SongReadings
from analysis.structure import SECTIONS, Level, labelled

RATE = 44_100


def recognise(source: SourceFile) -> bool:
    return source.syntax == "xml" and source.xml.tag == "sv"


def read(source: SourceFile) -> list[SongReadings]:
    layers = _layers(source)
    if not layers:
        raise NotStructureError("there are no instants or regions, so this is not a structure annotation")
    # Instants that Sonic Visualiser only numbered are what someone tapped before drawing the regions.
    tapped = [title for title, points in layers.items() if _are_taps(points) and not known_level(title)]
    tapped = tapped if any(isinstance(points[0], Span) for points in layers.values()) else []
    names = level_names({title: points for title, points in layers.items() if title not in tapped})
    names = dict.fromkeys(names, SECTIONS) if len(names) == 1 else names
    taken = set(names.values())
    names |= {title: unique_name(MARKERS, taken) for title in tapped}
    reading = assemble({name: layers[title] for title, name in names.items()}, source.notes)
    audio = source.xml.find(".//model[@mainModel='true']")
    if audio is None:
        return [SongReadings("", (reading,))]
    duration = number(audio.get("end", 0), "the audio's end") / _rate(audio)
    return [SongReadings("", (reading,), duration=duration, metadata={"audio": base_name(words(audio.get("file")))})]


def write(song: SongReadings) -> Written:
    return file_per_level(song, ".svl", _render)


def _layers(source: SourceFile) -> dict[str, Sequence[Span | Mark]]:
    """By title, or by number if it has none. A session may also hold beats, notes and pitch curves."""
    datasets = {dataset.get("id"): dataset for dataset in source.xml.iter("dataset")}
    titles = {layer.get("model"): words(layer.get("presentationName")) for layer in source.xml.iter("layer")}
    models = [(model, datasets.pop(model.get("dataset"), None)) for model in source.xml.iter("model")]
    filled = [(model, dataset) for model, dataset in models if dataset is not None and len(dataset)]
    layers = {}
    taken: set[str] = set()
    for index, (model, dataset) in enumerate(filled, 1):
        title = unique_name(titles.get(model.get("id")) or str(index), taken)
        try:
            if model.get("subtype") in ("note", "flexinote", "path"):
                raise NotStructureError("it holds notes or an alignment, so this is not a structure annotation")
            if points := _points(model, dataset):
                layers[title] = points
        except NotStructureError as error:
            if len(filled) == 1:
                raise
            source.notes.append(f"layer {title} was left out: {error}")
    return layers


def _are_taps(points: Sequence[Span | Mark]) -> bool:
    labels = "".join(point.segment.label for point in points).replace("New Point", "")
    return isinstance(points[0], Mark) and not any(map(str.isalpha, labels))


def _rate(model: Element) -> float:
    rate = number(model.get("sampleRate"), "the model's sampleRate")
    if rate <= 0:
        raise InputError("the model's sampleRate must be above 0")
    return rate


def _points(model: Element, dataset: Element) -> Sequence[Span | Mark]:
    rate = _rate(model)
    regions = any(point.get("duration", "0") != "0" for point in dataset)
    points: list[Span | Mark] = []
    for index, point in enumerate(dataset.findall("point"), 1):
        place = f"point {index}"
        frame = number(point.get("frame"), f"the frame of {place}")
        segment = labelled(words(point.get("label", point.get("value"))))
        if regions:
            length = number(point.get("duration", 0), f"the duration of {place}")
            start, end = frame / rate, (frame + length) / rate
            # Songform adds the exact times, which hold unless the point has been moved since.
            exact = [number(time, f"a time of {place}") for time in point.get("seconds", "").split()]
            if len(exact) == 2 and max(abs(exact[0] - start), abs(exact[1] - end)) <= 1 / rate:
                start, end = exact
            points.append(Span(start, end, segment, place))
        else:
            points.append(Mark(frame / rate, segment, place))
    refuse_other_music_data(points)
    return points


def _render(level: Level) -> bytes:
    value = values(level)
    root = Tag("sv")
    data = root.add("data")
    extent = {"start": round(level.start * RATE), "end": round(level.end * RATE), "minimum": 1, "maximum": len(value)}
    model = {"id": 1, "name": level.name, "sampleRate": RATE, "type": "sparse", "dimensions": 3, "resolution": 1}
    _add(data, "model", **model, **extent, notifyOnAdd="true", dataset=0, subtype="region", valueQuantization=0)
    dataset = _add(data, "dataset", id=0, dimensions=3)
    for start, end, segment in level.spans():
        frame = round(start * RATE)
        length = max(round(end * RATE) - frame, 1)
        point = _add(dataset, "point", frame=frame, value=value[segment.label], duration=length, label=segment.label)
        if (frame / RATE, (frame + length) / RATE) != (start, end):
            point.attributes += f' seconds="{start!r} {end!r}"'
    display = root.add("display")
    _add(display, "layer", id=2, type="regions", name="Regions", model=1, plotStyle=1, presentationName=level.name)
    return xml_bytes(root, "<!DOCTYPE sonic-visualiser>\n")


def _add(parent: Tag, tag: str, **attributes: object) -> Tag:
    return parent.add(tag, {name: str(value) for name, value in attributes.items()})
