from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analysis import formats
from analysis.errors import InputError
from analysis.formats.corpus import read_corpus
from analysis.formats.levels import close
from analysis.formats.safe import unique_name
from analysis.readings import SongReadings
from analysis.seconds import clock
from analysis.wording import counted
from analysis.works import WORK, work_of
from annotator.management.commands.segment import is_precious, recordings_in
from annotator.management.files import FilesCommand

if TYPE_CHECKING:
    from analysis.audio.features import Features


class Command(FilesCommand):
    help = "Carry an annotation to other performances of the piece. Another piece is refused, with status 1."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("annotation", type=Path, metavar="ANNOTATION", help="a file, or a folder with a file for each level")
        add("--audio", type=Path, required=True, metavar="OLD", help="the annotated recording, or its .npz features")
        add("--to", type=Path, required=True, nargs="+", metavar="NEW", help="other performances, or folders of them")
        self.add_output_arguments(parser)
        add("--annotator", metavar="NAME", help="carry only this one of several annotations")
        add("--overwrite", action="store_true", help="replace files that may be someone's annotations")
        add("--json", action="store_true", help="print the files, passages and doubtful boundaries as JSON")

    def handle(self, *args: Any, **options: Any) -> None:
        song, targets = _source(options), recordings_in(options["to"])
        old, _ = _load(options["audio"])
        song = replace(song, readings=tuple(close(reading, old.duration) for reading in song.readings))
        done, taken = [], set[str]()
        for path in self.progress(targets, "Transferring"):
            try:
                done.append(self._carry(song, old, path, unique_name(path.stem, taken), options))
            except InputError as error:
                self.stderr.write(f"songform transfer: {error}")
            except OSError as error:
                self.stderr.write(f"songform transfer: {error.filename or path}: {error.strerror}")
        if options["json"]:
            self.print_json(done)
        if len(done) < len(targets):
            raise SystemExit(1)

    def _carry(
        self, song: SongReadings, old: Features, path: Path, name: str, options: dict[str, Any]
    ) -> dict[str, Any]:
        from analysis.alignment.performances import transfer

        new, target = _load(path)
        try:
            results = [transfer(reading.structure, old, new) for reading in song.readings]
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        readings = tuple(
            result.reading(reading, song.name) for result, reading in zip(results, song.readings, strict=True)
        )
        metadata = {WORK: work} if (work := work_of(song.name, song.metadata)) else {}
        carried = replace(target, name=name, readings=readings, metadata=metadata, scheme=song.scheme)
        written = formats.write(carried, options["format"])
        for file, content in zip(written.paths(options["out"]), written.files.values(), strict=True):
            if not options["overwrite"] and is_precious(file, content, [options["out"]]):
                raise InputError(f"{file}: this may be someone's annotation; choose another --out, or add --overwrite")
        files = list(map(str, written.save(options["out"])))
        if not options["json"]:
            self.stdout.write("\n".join(files))
            if doubtful := sorted({time for result in results for time in result.doubtful}):
                times = ", ".join(clock(time, decimals=1) for time in doubtful)
                self.stdout.write(f"  {counted(len(doubtful), 'doubtful place')} to listen to: {times}")
        return {"file": str(path), "written": files, "transfers": [result.summary() for result in results]}


def _load(path: Path) -> tuple[Features, SongReadings]:
    """One recording's samples are in memory at a time."""
    from analysis.alignment.performances import essentials
    from analysis.batch import load

    features, song = load(path)
    return essentials(features), song


def _source(options: dict[str, Any]) -> SongReadings:
    """The annotated song: the only one at the path, or else the one named like the audio."""
    path, wanted = options["annotation"], options["annotator"]
    corpus = read_corpus([path])
    if corpus.failures or not corpus.songs:
        raise InputError(str(next(iter((*corpus.failures, *corpus.skipped)), f"{path}: there is no annotation here")))
    stem = options["audio"].stem
    songs = [song for song in corpus.songs if len(corpus.songs) == 1 or song.name.casefold() == stem.casefold()]
    if not songs:
        raise InputError(f"{path}: none of its {len(corpus.songs)} songs is named '{stem}', as the audio is")
    if not (readings := tuple(one for one in songs[0].readings if wanted in (None, one.annotator))):
        names = ", ".join(repr(one.annotator) for one in songs[0].readings)
        raise InputError(f"{path}: there is no annotation by '{wanted}'; there are {names}")
    return replace(songs[0], readings=readings)
