from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.core.management.base import CommandParser

from analysis.errors import InputError
from analysis.formats import write_all
from analysis.formats.entries import Remark
from analysis.memory import without_collections
from analysis.readings import SongReadings
from analysis.scheme import Scheme
from analysis.study.consensus import METHODS, VOTE, consensus
from annotator.management.files import FilesCommand
from annotator.management.protocol import add_scheme_argument, scheme_from


class Command(FilesCommand):
    help = "Merge the annotations of each song found in files, folders or zips into one."

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_input_arguments(parser)
        self.add_output_arguments(parser)
        add_scheme_argument(parser)
        parser.add_argument(
            "--method",
            choices=METHODS,
            default=VOTE,
            help="vote on boundaries and labels (the default), or take the annotation that is closest to the others",
        )

    @without_collections()
    def handle(self, *args: Any, **options: Any) -> None:
        corpus = self.read_annotations(options)
        failures = list(corpus.failures)
        notes: list[Remark] = []
        songs = self._merged(corpus.songs, options["method"], scheme_from(options, corpus.songs), notes, failures)
        written = list(write_all(list(songs), options["format"]))
        self.protect(corpus, written, options["out"])
        self.remark("note", notes, options)
        self.save(written, options)
        self.fail_for(failures)

    def _merged(
        self, songs: tuple[SongReadings, ...], method: str, scheme: Scheme, notes: list[Remark], failures: list[Remark]
    ) -> Iterator[SongReadings]:
        for song in self.progress(songs, "Merging"):
            try:
                merged = consensus(song.readings, method, scheme)
            except InputError as error:
                failures.append(Remark(song.name, str(error)))
                continue
            if len(merged.provenance["inputs"]) == 1:
                notes.append(Remark(song.name, "there is only one person's annotation, so it is the result"))
            yield replace(song, readings=(merged,), scheme=scheme)
