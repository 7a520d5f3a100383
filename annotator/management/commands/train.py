from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

from analysis.errors import InputError
from analysis.formats.corpus import Corpus
from analysis.readings import CONSENSUS, HUMAN, RETURNED, SongReadings
from analysis.study.training_scores import MOST_SONGS, is_better, titled
from analysis.wording import counted
from annotator.management.files import FilesCommand
from annotator.management.protocol import add_scheme_argument, scheme_from

if TYPE_CHECKING:
    from analysis.audio.features import Features
    from analysis.engine.learning.model import TrainedModel
    from analysis.study.training import TrainingSong


class Command(FilesCommand):
    help = "Learn a corpus's or a project's levels, granularity and labels, as a model for `segment --model`."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("paths", nargs="*", type=Path, metavar="CORPUS", help="annotations, beside their audio or .npz features")
        add("--project", metavar="SLUG", help="learn from this project's approved work, and keep the model in it")
        add("--out", type=Path, metavar="MODEL", help="the file to write; the model takes its name")
        add("--overwrite", action="store_true", help="replace a file that is not a model")
        add("--verbose", action="store_true", help="list every song that is left out")
        add("--json", action="store_true", help="print the cross-validated scores as JSON")
        self.add_layout_argument(parser)
        add_scheme_argument(parser)
        parser.set_defaults(source_format=None, metadata=None)

    def handle(self, *args: Any, **options: Any) -> None:
        out = options["out"]
        if bool(options["paths"]) == bool(options["project"]):
            raise InputError("give either a corpus or --project")
        if options["project"] and (options["scheme"] or options["layout"]):
            raise InputError("a project has its own scheme, and needs no --scheme or --layout")
        if options["paths"] and not out:
            raise InputError("say where to write the model with --out")
        if out:
            _make_room(out, options["overwrite"])
        model = self._of_project(options) if options["project"] else self._of_corpus(options)
        if out:
            out.write_text(model.to_json(), encoding="utf-8")
        if options["json"]:
            self.print_json({"name": model.name, "learned_from": len(model.songs), **(model.scores or {})})
        else:
            self.stdout.write("\n".join(_summary(model)) + (f"\nWrote {out}" if out else ""))

    def _of_project(self, options: dict[str, Any]) -> TrainedModel:
        project = self.open_project(options["project"])
        from annotator.jobs import runner
        from annotator.learning.models import ProjectModel

        stored = ProjectModel.start(project, by=None)
        runner.run(stored.job_id or 0)
        stored = ProjectModel.objects.get(pk=stored.pk)
        if not stored.document:
            raise InputError((stored.job and stored.job.error) or "a worker is training it; see the Models page")
        self.remark("left out", stored.left_out, options)
        return stored.trained

    def _of_corpus(self, options: dict[str, Any]) -> TrainedModel:
        from analysis.study.training import Trainer

        corpus = self.read_input(options)
        self.fail_for(corpus.failures)
        self.remark("note", corpus.notes, options)
        left_out: list[str] = []
        songs = list(self._songs(corpus, options["paths"], left_out))
        self.remark("left out", left_out, options)
        return Trainer(songs, scheme_from(options, corpus.songs)).validated(options["out"].stem)

    def _songs(self, corpus: Corpus, paths: list[Path], left_out: list[str]) -> Iterator[TrainingSong]:
        from analysis.study.training import spread

        saved = {each.stem.casefold(): each for path in paths for each in (*path.rglob("*.[nN][pP][zZ]"), path)}
        saved = {name: path for name, path in saved.items() if path.suffix.lower() == ".npz"}
        heard = [song for song in corpus.songs if song.name in corpus.audio or song.name.casefold() in saved]
        names = {song.name for song in heard}
        left_out += [f"{song.name}: it has no audio and no .npz" for song in corpus.songs if song.name not in names]
        if len(heard) > MOST_SONGS:
            left_out.append(f"{counted(len(heard) - MOST_SONGS, 'song')}: a model learns from {MOST_SONGS} at most")
        for song in self.progress(spread(heard), "Listening"):
            try:
                yield _training_song(song, _features(corpus, song.name, saved))
            except InputError as error:
                left_out.append(f"{song.name}: {error}")


def _features(corpus: Corpus, name: str, saved: dict[str, Path]) -> Features:
    from analysis.audio.decode import decode
    from analysis.audio.features import Features

    if name not in corpus.audio:
        return Features.load(saved[name.casefold()])
    with corpus.audio[name].opened() as file:
        return Features.from_samples(decode(file).samples)


def _training_song(song: SongReadings, features: Features) -> TrainingSong:
    """A consensus teaches where there is one, and otherwise the people whose work was not returned."""
    from analysis.study.song_scores import is_exposed, of_kind
    from analysis.study.training import TrainingSong

    people = [reading for reading in of_kind(song.readings, HUMAN) if not reading.provenance.get(RETURNED)]
    if not (teachers := of_kind(song.readings, CONSENSUS) or people):
        raise InputError("it has no annotation by a person")
    sources = [
        (each.structure, {"annotator": each.annotator, "revision": each.provenance.get("revision")})
        for each in teachers
    ]
    return TrainingSong.of(song.name, features, sources, (each.structure for each in people if not is_exposed(each)))


def _make_room(out: Path, overwrite: bool) -> None:
    """Before the work is done, see that its result can be written and replaces nothing but a model."""
    from analysis.engine.learning.model import FORMAT

    if out.is_dir():
        raise InputError(f"{out}: this is a folder; --out names the model's file")
    if out.exists() and not overwrite:
        with out.open("rb") as file:
            if FORMAT.encode() not in file.read(64):
                raise InputError(f"{out}: this is not a model; choose another --out, or add --overwrite")
    out.parent.mkdir(parents=True, exist_ok=True)


def _summary(model: TrainedModel) -> Iterator[str]:
    def row(title: str, figures: dict[str, Any]) -> str:
        cells = (figures[who] for who in ("model", "default", "annotators"))
        return f"{title:<38}" + "".join(f"{'-' if cell is None else format(cell, '.2f'):>12}" for cell in cells)

    scores = model.scores or {}
    yield f"{model.name} learned {', '.join(style.name for style in model.levels)} from {len(model.songs)} songs."
    yield f"{'On songs that it had not seen':<38}{'model':>12}{'default':>12}{'annotators':>12}"
    yield from (row(f"{each['level']}: {each['title']}", each) for each in titled(scores))
    yield row("Mean", scores["overall"])
    curve = (f"{each['score']:.2f} from {each['songs']} songs" for each in scores["curve"])
    yield "The mean, by the number of songs learned from: " + ", ".join(curve)
    if not is_better(scores):
        yield "It is no better than the default engine on these songs."
