from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analysis.errors import InputError
from analysis.methods import DEFAULT_METHOD
from analysis.methods.catalogue import LONGEST_THUMBNAIL, SHORTEST_THUMBNAIL, SUMMARY_LENGTH, excerpt_method_named
from analysis.methods.thumbnailers import THUMBNAILERS
from analysis.seconds import clock
from annotator.management.base import SongformCommand
from annotator.management.parameters import add_options, given

if TYPE_CHECKING:
    from analysis.display.excerpts import Excerpt, Excerpts, Span

PARAMETERS = (SHORTEST_THUMBNAIL, LONGEST_THUMBNAIL, SUMMARY_LENGTH)


class Command(SongformCommand):
    help = "Find a song's thumbnail (the excerpt that best explains it), its chorus, and a summary of its parts."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", type=Path, metavar="FILE", help="audio, or .npz features")
        add("--out", type=Path, metavar="CLIP", help="write the thumbnail here; the name's ending sets the format")
        add("--chorus", type=Path, metavar="CLIP", help="write the chorus here")
        add("--summary", type=Path, metavar="CLIP", help="write the summary here")
        add(
            "--method",
            default=DEFAULT_METHOD,
            metavar="NAME",
            help=f"a segmenter, to find the chorus and parts (%(default)s); or one of {', '.join(THUMBNAILERS)}, "
            "to find the thumbnail and chorus",
        )
        add("--compare", action="store_true", help="also print the excerpt of each published thumbnailer")
        add("--reference", type=Path, metavar="FILE", help="score each excerpt against this annotation's choruses")
        add("--json", action="store_true", help="print the times as JSON")
        add_options(parser, PARAMETERS, defaults=True)

    def handle(self, *args: Any, **options: Any) -> None:
        from analysis.audio.clips import write_clips
        from analysis.batch import load
        from analysis.display.excerpts import excerpts

        source, typed = options["file"], given(options, PARAMETERS)
        lengths = {each.name: each.clean(typed[each.name]) for each in PARAMETERS if each.name in typed}
        if lengths.get("longest", float("inf")) < lengths.get("shortest", 0):
            raise InputError("--longest is less than --shortest")
        lengths.setdefault("longest", max(LONGEST_THUMBNAIL.default, lengths.get("shortest", 0)))
        method = excerpt_method_named(options["method"])
        choruses = _choruses(options["reference"]) if options["reference"] else []
        named = {"thumbnail": options["out"], "chorus": options["chorus"], "summary": options["summary"]}
        targets = {name: _checked(path, source) for name, path in named.items() if path}
        found = excerpts(load(source)[0], method=method, **lengths)
        overlaps = found.overlaps(choruses)
        if clips := {path: found.clips[name] for name, path in targets.items() if name in found.clips}:
            write_clips(source, clips)
        if options["json"]:
            self.print_json(found.to_dict() | ({"chorus_overlap": overlaps} if overlaps else {}))
        else:
            self.stdout.write("\n".join(_listing(found, overlaps, compare=options["compare"])))
        if "chorus" in targets and not found.chorus:
            raise InputError(f"{source}: no chorus was found, so {targets['chorus']} was not written")


def _checked(path: Path, source: Path) -> Path:
    from analysis.audio.playback import encoding_of

    encoding_of(path)
    if source.suffix.lower() == ".npz":
        raise InputError(f"{source}: a clip needs audio, and this file has only features")
    if path.exists() and path.samefile(source):
        raise InputError(f"{path}: the clip would replace the recording")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _choruses(path: Path) -> list[Span]:
    """The segments that are called chorus in the first level of the file's annotations that has any."""
    from analysis.formats.corpus import read_corpus
    from analysis.metrics.excerpts import choruses_of

    corpus = read_corpus([path])
    if len(corpus.songs) != 1:
        raise InputError(str(next(iter(corpus.failures), f"{path}: --reference takes the annotation of one song")))
    for reading in corpus.songs[0].readings:
        if spans := choruses_of(reading.structure):
            return spans
    raise InputError(f"{path}: no segment is labelled chorus")


def _listing(found: Excerpts, overlaps: dict[str, float], *, compare: bool) -> Iterator[str]:
    def line(title: str, excerpt: Excerpt | None) -> str:
        if excerpt is None:
            return f"{title:<11}none found"
        heard = ", ".join(clock(start) for start, _ in excerpt.repeats)
        overlap = f"; chorus overlap {overlaps[title.lower()]:.2f}" if overlaps else ""
        return f"{title:<11}{clock(excerpt.start)}–{clock(excerpt.end)}, heard at {heard}{overlap}"

    yield line("Thumbnail", found.thumbnail)
    yield line("Chorus", found.chorus)
    yield f"{'Summary':<11}" + ", ".join(f"{clock(start)}–{clock(end)}" for start, end in found.summary)
    if compare:
        yield from (line(name, excerpt) for name, excerpt in found.thumbnails.items())
