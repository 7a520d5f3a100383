from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analysis.errors import InputError
from annotator.management.base import SongformCommand
from annotator.management.protocol import add_protocol_arguments, protocol_from, scheme_from

if TYPE_CHECKING:
    from analysis.metrics import Protocol
    from analysis.readings import SongReadings
    from analysis.scheme import Scheme
    from analysis.study.scorer import Pair


class Command(SongformCommand):
    help = "Score one annotation against another. Against a file with several annotators, the scores are means."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("reference", type=Path, help="a file, or a folder with one song's files")
        parser.add_argument("estimate", type=Path, help="the same")
        parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
        parser.add_argument("--reference-by", metavar="NAME", help="use only this annotator's reference")
        parser.add_argument("--estimate-by", metavar="NAME", help="which of several annotations is the estimate")
        parser.add_argument("--levels", nargs=2, metavar=("REFERENCE", "ESTIMATE"), help="compare just these levels")
        parser.add_argument("--variants", action="store_true", help="give the best of the reference's variants too")
        parser.add_argument("--from", dest="source", metavar="FORMAT", help="the files' format, if not recognised")
        add_protocol_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from analysis.study.comparison import comparison

        # --levels names the levels as the files do.
        scheme = scheme_from({} if options["levels"] else options)
        songs = [one_song(options[side], options["source"], scheme) for side in ("reference", "estimate")]
        protocol = protocol_from(options, [song for song in songs if song.scheme][:1])
        pairs = self._pairs(songs, options, protocol)
        result = comparison(pairs, protocol, variants=options["variants"])
        if options["json"]:
            self.print_json(result)
            return
        from analysis.study.rendering import terminal
        from analysis.study.rendering.song_tables import comparison_tables

        note = f"Reference: {options['reference']}. Estimate: {options['estimate']}."
        if len(pairs) > 1:
            note += f" Means over {len(pairs)} references."
        self.stdout.write(terminal.text(comparison_tables(result, note, protocol)))

    def _pairs(self, songs: list[SongReadings], options: dict[str, Any], protocol: Protocol) -> list[Pair]:
        from analysis.study.comparison import misfit, named, on_levels, pairs_of, unlike_levels

        first, second = options["reference"], options["estimate"]
        reference, estimate = songs
        with _about(first):
            references = named(reference.readings, options["reference_by"])
        with _about(second):
            pairs = pairs_of(references, named(estimate.readings, options["estimate_by"]))
        with _about(f"{first} and {second}"):
            if warning := misfit(pairs, reference.duration):
                self.stderr.write(f"warning: {warning}", style_func=str)
            levels = options["levels"]
            if not levels and (levels := unlike_levels(pairs, protocol)):
                self.stderr.write(f"Comparing the estimate's '{levels[1]}' with the reference's '{levels[0]}'.")
            return [on_levels(pair, *levels) for pair in pairs] if levels else pairs


def one_song(path: Path, format: str | None, scheme: Scheme) -> SongReadings:
    """The song in a file, or in a folder that holds the files of just one."""
    from analysis.formats import read
    from analysis.formats.corpus import read_corpus

    if not path.is_dir():
        return read(path, format=format, scheme=scheme).song
    corpus = read_corpus([path], format=format, scheme=scheme)
    if corpus.failures:
        raise InputError(str(corpus.failures[0]))
    if len(corpus.songs) != 1:
        hint = "for many, use `songform agreement REFERENCES --estimates ESTIMATES`"
        raise InputError(f"{path}: the folder holds {len(corpus.songs)} songs, and one is needed; {hint}")
    return corpus.songs[0]


@contextmanager
def _about(path: Path | str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
