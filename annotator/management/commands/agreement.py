from __future__ import annotations

import io
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandError, CommandParser

from analysis.errors import InputError
from analysis.memory import without_collections
from annotator.management.files import FilesCommand
from annotator.management.protocol import add_protocol_arguments, protocol_from

if TYPE_CHECKING:
    from analysis.formats.entries import Remark
    from analysis.readings import SongReadings
    from analysis.study.rendering.outline import Focus
    from analysis.study.schema import Check
    from analysis.study.schema import Report as StudyReport

Options = dict[str, Any]

#: In the output folder, the list of the tables and figures that were last written there.
WRITTEN = ".songform-written"


class Command(FilesCommand):
    help = "Report how well a corpus's annotators agree, and rank algorithms against them."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="annotation files, folders or zips")
        parser.add_argument("--project", metavar="SLUG", help="study a project instead")
        parser.add_argument("--report", type=int, metavar="ID", help="with --project: give this saved report")
        parser.add_argument("--json", action="store_true", help="print JSON instead of tables")
        parser.add_argument("--out", type=Path, metavar="DIR", help="also write tables, plots and every score here")
        parser.add_argument("--all", action="store_true", help="print every measure, the annotators and the tests")
        parser.add_argument("--by", action="append", default=[], metavar="COLUMN", help="break down by this metadata")
        parser.add_argument(
            "--measure", action="append", default=[], metavar="NAME", help="with --by: a measure, such as rand"
        )
        parser.add_argument(
            "--split", default="", metavar="NAME", help="study only this split of a release, such as test"
        )
        parser.add_argument(
            "--check", type=int, default=0, metavar="N", help="score N pairs again with mir_eval itself"
        )
        parser.add_argument("--metadata", type=Path, metavar="TABLE", help="a table with a row for each song")
        parser.add_argument(
            "--estimates",
            action="append",
            default=[],
            type=Path,
            metavar="PATH",
            help="a folder or zip of one algorithm's output, with files named after the songs; may be repeated",
        )
        parser.add_argument("--include-exposed", action="store_true", help="count work made after seeing an annotation")
        parser.add_argument("--seed", type=int, default=0, help="for the bootstrap and the unrelated songs")
        parser.add_argument("--jobs", type=int, metavar="N", help="processes to use (default: one a core, up to 8)")
        parser.add_argument(
            "--from", dest="source_format", metavar="FORMAT", help="the files' format, if not recognised"
        )
        self.add_layout_argument(parser)
        parser.add_argument("--verbose", action="store_true", help="list every repair and skipped file")
        add_protocol_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        from analysis.study.rendering.outline import Focus

        _check(options)
        self.sheet = io.BytesIO()
        self.unreadable: Sequence[Remark] = ()
        title, report = self._of_project(options) if options["project"] else self._of_files(options)
        if not (report["counts"]["pairs"] or report["leaderboards"]):
            self.fail_for(self.unreadable)
            raise InputError(f"{title}: {_why_empty(report)}")
        focus = Focus.on(report, options["by"], options["measure"])
        if options["out"]:
            _write(report, f"Agreement in {title}", focus, self.sheet.getvalue(), options["out"])
        if options["json"]:
            self.print_json(report)
        else:
            self._print(report, focus, options)
        self.fail_for(self.unreadable)
        if "check" in report:
            self._tell_of(report["check"])

    def _tell_of(self, check: Check) -> None:
        from analysis.study.checking import ALLOWED

        found = f"{check['scores']:,} scores of {check['pairs']:,} pairs differ from mir_eval's by at most"
        found += f" {check['largest_difference']:.2g}"
        if check["largest_difference"] > ALLOWED:
            raise CommandError(f"the check failed: {found}")
        self.stderr.write(f"check: {found}", style_func=str)

    def _of_project(self, options: Options) -> tuple[str, StudyReport]:
        project = self.open_project(options["project"])
        from analysis.study.report import checked
        from annotator.agreement.models.reports import Report
        from annotator.agreement.selections import Settings

        if options["report"] is None:
            settings = Settings(protocol_from(options), options["seed"], options["include_exposed"], options["split"])
            record = Report.objects.live(project, settings)
        elif (saved := Report.objects.saved().filter(project=project, pk=options["report"]).first()) is None:
            raise InputError(f"the project '{project.slug}' has no saved report {options['report']}")
        else:
            record = saved
        while not record.current:
            record.compute(progress=lambda songs: self.progress(songs, "Scoring"))
        if options["out"]:
            self.sheet.writelines(record.scores())
        if options["check"]:
            readings = record.selection().readings()
            return project.name, checked(record.result, readings, options["check"], record.settings.protocol)
        return project.name, record.result

    @without_collections()
    def _of_files(self, options: Options) -> tuple[str, StudyReport]:
        from analysis.study.report import study

        corpus = self.read_annotations(options)
        protocol = protocol_from(options, corpus.songs)
        self.unreadable = corpus.failures
        songs, failed = self._with_estimates(corpus.songs, options)
        report = study(
            songs,
            protocol,
            options["seed"],
            include_exposed=options["include_exposed"],
            failed=failed,
            split=options["split"],
            check=options["check"],
            brief=not any(options[name] for name in ("json", "out", "all", "measure")),
            sheet=self.sheet if options["out"] else None,
            jobs=options["jobs"] or min(os.cpu_count() or 1, 8),
            progress=lambda songs: self.progress(songs, "Scoring"),
        )
        return ", ".join(path.resolve().name for path in options["paths"][:3]), report

    def _with_estimates(
        self, songs: Sequence[SongReadings], options: Options
    ) -> tuple[list[SongReadings], dict[str, list[str]]]:
        from analysis.formats.safe import unique_name
        from analysis.study.estimates import length_of, match_estimates

        by_name, failed = {song.name: song for song in songs}, defaultdict(list)
        taken = {reading.annotator.casefold() for song in songs for reading in song.readings}
        for path in options["estimates"]:
            algorithm = unique_name(path.resolve().name.removesuffix(".zip"), taken)
            as_given = {"paths": [path], "metadata": None, "layout": None, "scheme": None}
            found = match_estimates(self.read_input(options | as_given), algorithm, by_name)
            found.hold_to({name: length_of(by_name[name]) for name in found.readings})
            self.remark("scored on the reference's span", [f"{algorithm}, {x}" for x in found.doubts.values()], options)
            if not found.readings:
                raise InputError(f"{path}: {found.why_empty}")
            for problem in [*found.failed.values(), *found.unmatched]:
                self.stderr.write(f"not scored: {problem}", style_func=str)
            for name, reading in found.readings.items():
                by_name[name] = replace(by_name[name], readings=(*by_name[name].readings, reading))
            for name in found.failed:
                failed[name].append(algorithm)
        return list(by_name.values()), failed

    def _print(self, report: StudyReport, focus: Focus, options: Options) -> None:
        from analysis.study.rendering import terminal
        from analysis.study.rendering.outline import outline, subtitle
        from analysis.study.rendering.tables import Table

        self.stdout.write(subtitle(report))
        blocks = outline(report, full=options["all"], focus=focus)
        self.stdout.write(terminal.text(block for block in blocks if isinstance(block, Table)))
        if options["out"]:
            self.stdout.write(
                f"\nWrote {options['out'] / 'report.html'}, with tables/, figures/, JSON and CSV beside it."
            )


def _check(options: Options) -> None:
    if bool(options["paths"]) == bool(options["project"]):
        raise CommandError("give either annotation files and folders, or --project SLUG", returncode=2)
    if options["project"] and (options["estimates"] or options["metadata"] or options["layout"]):
        raise CommandError(
            "--estimates, --metadata and --layout are for files; in a project, upload them", returncode=2
        )
    if options["report"] is not None and not options["project"]:
        raise CommandError("--report needs --project", returncode=2)
    if options["report"] is not None and (options["check"] or options["split"] or options["label_map"]):
        raise CommandError(
            "a saved report never changes, so --check, --split and --label-map are not for it", returncode=2
        )
    if options["measure"] and not options["by"]:
        raise CommandError("--measure chooses the measures of a breakdown, so it needs --by", returncode=2)
    if options["check"] < 0:
        raise CommandError("--check must be 0 or more", returncode=2)
    if options["seed"] < 0 or (options["jobs"] is not None and options["jobs"] < 1):
        raise CommandError("--seed must be 0 or more, and --jobs 1 or more", returncode=2)
    if options["out"] and options["out"].is_file():
        raise InputError(f"{options['out']}: this is a file, and a folder is needed")


def _why_empty(report: StudyReport) -> str:
    if report["counts"]["exposed"] and not report["include_exposed"]:
        return "no song has two independent annotations; --include-exposed counts work made after seeing an annotation"
    if not report["counts"]["songs"]:
        return "no annotation by a person was found"
    return (
        "no song has two annotations, or one and an algorithm's, so there is nothing to compare; separate files are "
        "of one song if they are named like SONG.ANNOTATOR.lab or ANNOTATOR/SONG.lab, or if --layout says so"
    )


def _write(report: StudyReport, title: str, focus: Focus, sheet: bytes, folder: Path) -> None:
    """Tables and figures of an earlier run are removed, so that no old figure passes for a new one."""
    from analysis.study.outputs import OUTPUTS, paper_files

    parts = dict(paper_files(report, focus))
    earlier = set((folder / WRITTEN).read_text().splitlines()) if (folder / WRITTEN).is_file() else set()
    for path in (*folder.glob("tables/*"), *folder.glob("figures/*")):
        if path.relative_to(folder).as_posix() in earlier:
            path.unlink()
    whole = {name: output.write(report, title, focus) for name, output in OUTPUTS.items()}
    for name, content in {**whole, **parts, "scores.csv": sheet, WRITTEN: "\n".join(parts).encode()}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
