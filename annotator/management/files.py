"""What the commands that read or write annotation files share."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError, CommandParser

from analysis.errors import InputError
from analysis.formats import FORMATS, WRITABLE
from analysis.formats.corpus import Corpus, read_corpus
from analysis.formats.entries import FileEntry, Remark
from analysis.formats.output import Written, tally
from analysis.memory import without_collections
from analysis.wording import counted
from annotator.management.base import SongformCommand
from annotator.management.protocol import scheme_from

_SHOWN = 20


class FilesCommand(SongformCommand):
    #: Whether the command's JSON holds the layout and the remarks, so that --json need not print them too.
    json_has_remarks = False

    def add_input_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, folders or zips")
        parser.add_argument(
            "--from",
            dest="source_format",
            choices=FORMATS,
            metavar="FORMAT",
            help=f"read the files as this format instead of recognising each: {', '.join(FORMATS)}",
        )
        self.add_layout_argument(parser)
        parser.add_argument("--metadata", type=Path, metavar="TABLE", help="titles, durations and annotators by song")
        parser.add_argument(
            "--verbose", action="store_true", help=f"list every repair and skipped file, not only the first {_SHOWN}"
        )

    def add_layout_argument(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--layout",
            metavar="PATTERN",
            help='what the paths mean, such as "{song}/{annotator}.{level}.lab"; by default it is recognised',
        )

    def add_output_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="the folder to write to")
        parser.add_argument("--format", choices=WRITABLE, default="jams", help="default: jams")

    def read_input(self, options: dict[str, Any], **known: Any) -> Corpus:
        """`known` holds what a project adds: its `scheme` and its songs' `beats`."""
        with without_collections():
            corpus = read_corpus(
                options["paths"],
                format=options["source_format"],
                layout=options["layout"],
                metadata=options["metadata"],
                progress=lambda entries: self.progress(entries, "Reading"),
                **{"scheme": scheme_from(options), **known},
            )
            gc.freeze()  # It stays until the command ends.
        if not (corpus.songs or corpus.failures or corpus.audio or corpus.records or (known and corpus.beats)):
            if len(corpus.skipped) == 1:
                raise InputError(str(corpus.skipped[0]))
            self.remark("skipped", corpus.skipped, options)
            raise InputError(_nothing(options))
        if corpus.songs:
            self.remark("layout", [str(corpus.layout)], options)
        return corpus

    def read_annotations(self, options: dict[str, Any]) -> Corpus:
        """The corpus, for a command that has no use for audio without annotations. What it left out is printed."""
        corpus = self.read_input(options)
        lone = corpus.audio.keys() - corpus.sources.keys()
        unused = [Remark(corpus.audio[name].path, "it is audio, with no annotation") for name in sorted(lone)]
        corpus = replace(corpus, skipped=(*corpus.skipped, *unused))
        self.remark("skipped", corpus.skipped, options)
        self.remark("note", corpus.notes, options)
        if not corpus.songs:
            self.fail_for(corpus.failures)
            raise InputError(_nothing(options))
        return corpus

    def remark(self, kind: str, remarks: Sequence[Remark | str], options: dict[str, Any]) -> None:
        if self.json_has_remarks and options["json"]:
            return
        shown = remarks if options["verbose"] else remarks[:_SHOWN]
        for remark in shown:
            self.stderr.write(f"{kind}: {remark}", style_func=str)
        if rest := len(remarks) - len(shown):
            self.stderr.write(f"{kind}: {rest:,} more; --verbose lists them", style_func=str)

    def fail_for(self, failures: Sequence[Remark]) -> None:
        """Name each file that could not be read, and then end with status 1."""
        if len(failures) == 1:
            raise CommandError(str(failures[0]))
        for failure in failures:
            self.stderr.write(str(failure))
        if failures:
            raise CommandError(f"{len(failures):,} files could not be read")

    def protect(self, corpus: Corpus, written: Iterable[Written], folder: Path) -> None:
        """Refuse to write over any of the input, whether or not it could be read."""
        if replaced := [path for song in written for path in song.paths(folder) if path.exists()]:
            files: list[Sequence[FileEntry | Remark]] = [corpus.tables, corpus.failures, corpus.skipped]
            files += corpus.sources.values()
            inputs = {_identity(Path(file.path)) for group in files for file in group}
            if clash := next((path for path in replaced if _identity(path) in inputs), None):
                raise InputError(f"{clash}: writing would replace this input; choose another --out")

    def save(self, songs: Iterable[Written], options: dict[str, Any]) -> None:
        """Write the files, then say how many, and what the format could not carry."""
        count, files, losses = 0, 0, Counter[str]()
        for written in songs:
            count, files = count + bool(written.about), files + len(written.save(options["out"]))
            losses.update(written.losses)
        self.stdout.write(f"Wrote {counted(count, 'song')} as {counted(files, 'file')} in {options['out']}")
        if losses:
            self.stdout.write(f"{options['format']} could not carry: {'; '.join(tally(losses))}")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for two spellings of one file's name, as where letter case is ignored. None within a zip."""
    try:
        found = path.stat()
    except OSError:
        return None
    return found.st_dev, found.st_ino


def _nothing(options: dict[str, Any]) -> str:
    return f"{', '.join(map(str, options['paths']))}: there is no annotation file"
