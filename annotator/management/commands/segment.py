from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analysis import formats
from analysis.audio.containers import AUDIO
from analysis.errors import InputError
from analysis.formats.manifest import with_manifest
from analysis.formats.output import Written
from analysis.formats.safe import safe_name, unique_name
from analysis.methods import DEFAULT_METHOD, METHODS
from analysis.methods.catalogue import BUILT_IN
from analysis.readings import ALGORITHM, LEARNED, SongReadings
from analysis.scheme import NO_SCHEME, ON, Scheme, offered
from analysis.seconds import clock
from analysis.structure import Level, Structure
from analysis.study.training_scores import ENGINE_CHANGED, engine_has_changed
from annotator.management.base import SongformCommand
from annotator.management.parameters import add_options, given
from annotator.management.protocol import add_scheme_argument, scheme_from

if TYPE_CHECKING:
    from analysis.batch import Outcome, WorkItem

PARAMETERS = [parameter for method in BUILT_IN for parameter in method.parameters]


class Command(SongformCommand):
    help = "Propose the structure of recordings, or of precomputed features (.npz). Without --out it is only printed."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", type=Path, metavar="FILE", help="audio, .npz features, or a folder of them")
        add(
            "--method",
            default=DEFAULT_METHOD,
            metavar="NAME",
            help="one, several with commas, all, or MODULE:FUNCTION (%(default)s)",
        )
        add("--set", action="append", default=[], metavar="NAME=VALUE", help="a parameter of your own method")
        add("--boundaries-from", metavar="PATH", help="only group the segments of this file, folder or other method")
        add("--continue", metavar="PATH", help="continue the begun annotations in this file or folder")
        add(
            "--model", type=Path, metavar="MODEL", help="propose, or continue, with a model that `songform train` wrote"
        )
        add("--annotator", metavar="NAME", help="whose work to take, where there are several annotations")
        add("--level", metavar="NAME", help="which level's boundaries (sections, or else the coarsest)")
        add("--out", type=Path, metavar="DIR", help="the folder to write to")
        add("--format", type=str.lower, choices=formats.WRITABLE, help="the format to write (jams)")
        add("--plot", action="store_true", help="also write <name>.png: features, matrices, novelty, paths and scape")
        add("--save-features", action="store_true", help="also write <name>.npz, which stands in for the audio")
        add("--beats", action="store_true", help="also write <name>.beats.tsv: each beat's time and place in its bar")
        add("--overwrite", action="store_true", help="replace files that may be someone's annotations")
        add("--jobs", type=int, default=os.cpu_count() or 1, metavar="N", help="files at a time (one for each core)")
        add("--json", action="store_true", help="print the annotations as JSON")
        add_scheme_argument(parser)
        add_options(parser.add_argument_group("parameters (`songform methods NAME` lists a method's own)"), PARAMETERS)

    def handle(self, *args: Any, **options: Any) -> None:
        from analysis.batch import outcomes

        if options["jobs"] < 1:
            raise InputError("--jobs must be 1 or more")
        _refuse_mixtures(options)
        if not options["out"] and any(options[name] for name in ("format", "plot", "save_features", "beats")):
            options["out"] = Path()
        self.options, self.failures, self.notes = options, 0, set[str]()
        self.written: list[Written] = []
        self.learned = False
        self.scheme = scheme_from(options)
        items = list(self._items())
        if options["out"]:
            options["out"].mkdir(parents=True, exist_ok=True)
        results = self.progress(outcomes(items, options["jobs"]), "Segmenting", total=len(items))
        done = [each for each in map(self._finish, results) if each]
        self._list_learned()
        if options["json"]:
            self.print_json(done)
        if self.failures:
            raise SystemExit(1)

    def _fail(self, message: str) -> None:
        self.failures += 1
        self.stderr.write(f"songform segment: {' '.join(message.splitlines())}")

    def _items(self) -> Iterator[WorkItem]:
        from analysis.batch import WorkItem
        from analysis.engine.learning.model import TrainedModel

        options, taken = self.options, set[str]()
        methods, paths = _methods(options), recordings_in(options["files"])
        model = TrainedModel.load(options["model"]) if options["model"] else None
        if model and model.withdrawn:
            self.stderr.write("note: this model learned from work that has since been withdrawn", style_func=str)
        if model and model.scores and engine_has_changed(model.scores):
            self.stderr.write(f"note: {model.name}: {ENGINE_CHANGED}", style_func=str)
        source = options["boundaries_from"] or options["continue"]
        is_method = source in METHODS and not options["continue"] and not Path(source).is_file()
        songs = (
            _annotated(Path(source), self.scheme if options["continue"] else None) if source and not is_method else None
        )
        extras = (options["plot"], options["save_features"], options["beats"])
        for path in paths:
            item = WorkItem(path, unique_name(path.stem, taken), methods, source if is_method else None, *extras, model)
            try:
                yield _given(item, _song_for(path, songs, len(paths) == 1, options), options) if songs else item
            except InputError as error:
                self._fail(f"{path}: {error}")

    def _finish(self, outcome: Outcome) -> dict[str, Any] | None:
        """Write and report one file's result, and give it as JSON."""
        if (song := outcome.song) is None:
            self._fail(outcome.error)
            return None
        if outcome.item.begun:
            song = replace(song, scheme=outcome.item.scheme or NO_SCHEME)
        elif self.scheme:
            readings = (replace(each, structure=offered(each.structure, self.scheme)) for each in song.readings)
            song = replace(song, readings=tuple(each for each in readings if each.structure.levels), scheme=self.scheme)
            if not song.readings:
                self._fail(f"{outcome.item.path}: no level of the scheme has a source that the method gives")
                return None
        try:
            paths = self._save(outcome, song) if self.options["out"] else []
        except InputError as error:
            self._fail(str(error))
            return None
        self._note_missing_features(song)
        if not self.options["json"]:
            self.stdout.write("\n".join(map(str, paths) if paths else _listing(song)))
        described = [{**reading.provenance, **reading.structure.to_dict()} for reading in song.readings]
        return {"file": str(outcome.item.path), "duration": song.duration, "readings": described}

    def _save(self, outcome: Outcome, song: SongReadings) -> list[Path]:
        folder, written = self.options["out"], formats.write(song, self.options["format"] or "jams")
        annotations = self.options["boundaries_from"] or self.options["continue"]
        sources = [outcome.item.path.parent, Path(annotations or outcome.item.path)]
        for path, content in zip(written.paths(folder), written.files.values(), strict=True):
            if not self.options["overwrite"] and is_precious(path, content, sources):
                raise InputError(f"{path}: this may be someone's annotation; choose another --out, or add --overwrite")
        extras = replace(written, files={safe_name(song.name) + e: data for e, data in outcome.extras})
        if outcome.item.model:
            self.written.append(written)
            self.learned |= LEARNED in song.readings[0].provenance
        return [*written.save(folder), *extras.save(folder)]

    def _list_learned(self) -> None:
        """A manifest says which songs the model learned from, so that no format lets it be ranked on those."""
        if self.learned and (format := self.options["format"] or "jams") != "jams":
            *_, manifest = with_manifest(self.written, format, self.scheme)
            manifest.save(self.options["out"])

    def _note_missing_features(self, song: SongReadings) -> None:
        for facts in (reading.provenance for reading in song.readings if "missing_features" in reading.provenance):
            lacking, used = ", ".join(facts["missing_features"]), ", ".join(facts["features"])
            note = f"note: {facts['method']} used {used}; features that need audio are missing ({lacking})"
            if note not in self.notes:
                self.notes.add(note)
                self.stderr.write(note, style_func=str)


def _refuse_mixtures(options: dict[str, Any]) -> None:
    """A model and a continuation stand in for the method, so they take none of its options."""
    taught = [name for name in ("continue", "model") if options[name]]
    others = [name for name in ("boundaries_from", "set") if options[name]]
    others += ["method"] * (options["method"] != DEFAULT_METHOD) + list(given(options, PARAMETERS))
    if taught and others:
        raise InputError(f"--{taught[0]} does not go with --{others[0].replace('_', '-')}")


def _methods(options: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each chosen method with its checked parameters. An option must be one that some chosen method has."""
    from analysis.plugins import method_for

    names = list(METHODS) if options["method"] == "all" else options["method"].split(",")
    if any(":" in name for name in names):
        sys.path.append(os.getcwd())
    methods = {name: method_for(name) for name in names}
    values = given(options, PARAMETERS) | dict(pair.partition("=")[::2] for pair in options["set"])
    own = {name: {parameter.name for parameter in method.parameters} for name, method in methods.items()}
    known = set().union(*own.values())
    return {
        name: method.clean({key: value for key, value in values.items() if key in own[name] or key not in known})
        for name, method in methods.items()
    }


def recordings_in(paths: list[Path]) -> list[Path]:
    """Files as given, and the audio in each folder or, failing that, its features."""
    found = []
    for path in paths:
        inside = sorted(each for each in path.rglob("[!.]*") if each.is_file()) if path.is_dir() else []
        audio = [each for each in inside if each.suffix.lower() in AUDIO]
        inside = audio or [each for each in inside if each.suffix.lower() == ".npz"]
        if path.is_dir() and not inside:
            raise InputError(f"{path}: there is no audio and no .npz file in this folder")
        found += inside or [path]
    return list(dict.fromkeys(found))


def _annotated(path: Path, scheme: Scheme | None) -> dict[str, SongReadings]:
    from analysis.formats.corpus import read_corpus

    corpus = read_corpus([path], scheme=scheme or NO_SCHEME)
    if not corpus.songs:
        raise InputError(str(next(iter((*corpus.failures, *corpus.skipped)), f"{path}: there is no annotation here")))
    songs = {song.name.casefold(): song for song in corpus.songs}
    # A lone file that the user named is meant for a lone recording, whatever the two are called.
    return {**songs, "": corpus.songs[0]} if path.is_file() and len(songs) == 1 else songs


def _song_for(path: Path, songs: dict[str, SongReadings], alone: bool, options: dict[str, Any]) -> SongReadings:
    if (song := songs.get(path.stem.casefold()) or (songs.get("") if alone else None)) is None:
        option = "--continue" if options["continue"] else "--boundaries-from"
        raise InputError(f"{option} has no annotation of a song named '{path.stem}'")
    return song


def _given(item: WorkItem, song: SongReadings, options: dict[str, Any]) -> WorkItem:
    """`item` with the annotation that it is to continue, or whose boundaries it is to keep."""
    readings = [each for each in song.readings if options["annotator"] in (None, each.annotator)]
    if len(readings) != 1:
        names = ", ".join(repr(each.annotator) for each in song.readings)
        whose = "annotation to continue" if options["continue"] else "boundaries to take"
        raise InputError(f"say whose {whose} with --annotator: {names}")
    structure = readings[0].structure
    if not options["continue"]:
        return replace(item, boundaries=_level(structure, song.scheme, options))
    structure = Structure((_level(structure, song.scheme, options),)) if options["level"] else structure
    return replace(item, begun=replace(readings[0], structure=structure), scheme=song.scheme)


def _level(structure: Structure, scheme: Scheme, options: dict[str, Any]) -> Level:
    if (level := structure.get(options["level"]) if options["level"] else scheme.main_level(structure)) is not None:
        return level
    if options["level"]:
        raise InputError(f"the annotation has no level '{options['level']}'; it has {', '.join(structure.names)}")
    raise InputError("the annotation has no segments")


def is_precious(path: Path, content: bytes, sources: list[Path]) -> bool:
    """Whether a file in the way may be a person's work: by what it says or, if it cannot say, by where it lies."""
    if not path.is_file() or path.read_bytes() == content:
        return False
    if path.suffix != ".jams":
        return any(source.resolve() in (path.resolve(), path.resolve().parent) for source in sources)
    try:
        return any(reading.kind != ALGORITHM for song in formats.read(path).songs for reading in song.readings)
    except InputError:
        return True


def _listing(song: SongReadings) -> Iterator[str]:
    for reading in song.readings:
        yield f"{song.name} ({reading.annotator})"
        main = song.scheme.main_level(reading.structure)
        if main is None:
            continue
        beside = (level for level in reading.structure.levels if song.scheme[level.name].place == ON)
        functions = next((level for level in beside if song.scheme[level.name].parent == main.name), None)
        named = {start: segment.label for start, _, segment in functions.spans()} if functions else {}
        for start, end, segment in main.spans():
            times = f"{clock(start, decimals=1):>9} {clock(end, decimals=1):>9}"
            yield f"{times}  {segment.label:<3} {named.get(start, '')}".rstrip()
