"""The files that a report can be written as."""

from __future__ import annotations

import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass, replace
from typing import TypeVar
from zipfile import ZIP_DEFLATED, ZipFile

import orjson
from anyascii import anyascii

from analysis.formats.safe import csv_bytes
from analysis.study import score_sheet
from analysis.study.rendering import latex, markup, sheets
from analysis.study.rendering.charts import Charts
from analysis.study.rendering.outline import EVERYTHING, Block, Focus, outline, subtitle
from analysis.study.rendering.tables import Table
from analysis.study.schema import Report

T = TypeVar("T")

#: A breakdown with more groups than this is in the files only if it was asked for; `breakdowns.csv` has them all.
MAX_GROUPS = 20
PAPER = "paper.zip"


@dataclass(frozen=True, slots=True)
class Output:
    description: str
    content_type: str
    make: Callable[[Report, str, Focus], bytes]

    def write(self, report: Report, title: str, focus: Focus = EVERYTHING) -> bytes:
        """The file for `report`, with the breakdowns and measures of `focus` where it holds tables."""
        return self.make(report, title, focus)


def _blocks(report: Report, focus: Focus) -> list[Block]:
    parts: list[Mapping[str, Sized]] = [report["breakdowns"]]
    parts += [board.get("breakdowns", {}) for board in report["leaderboards"]]
    small = (name for part in parts for name, groups in part.items() if len(groups) <= MAX_GROUPS)
    return outline(report, full=True, focus=replace(focus, by=tuple(dict.fromkeys((*focus.by, *small)))))


def _html(report: Report, title: str, focus: Focus) -> bytes:
    return markup.document(title, subtitle(report), _blocks(report, focus), report["method"]).encode()


def _latex(report: Report, _: str, focus: Focus) -> bytes:
    return latex.document(_tables(_blocks(report, focus)), report["method"]).encode()


def _json(report: Report, *_: object) -> bytes:
    return orjson.dumps(report, default=list, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


def _sheet(description: str, rows: Callable[[Report], sheets.Rows]) -> Output:
    return Output(description, CSV, lambda report, *_: csv_bytes(rows(report)))


def file_stem(title: str) -> str:
    """`title` as a name that LaTeX and any file system take."""
    return "-".join(re.findall("[a-z0-9]+", anyascii(title).lower()))[:80].strip("-") or "untitled"


def _named(titled: Iterable[tuple[str, T]]) -> Iterator[tuple[str, T]]:
    seen: Counter[str] = Counter()
    for title, thing in titled:
        seen[stem := file_stem(title)] += 1
        yield stem + f"--{seen[stem]}" * (seen[stem] > 1), thing


def _tables(blocks: Iterable[Block]) -> Iterator[tuple[str, Table]]:
    return _named((block.caption or block.title, block) for block in blocks if isinstance(block, Table))


def paper_files(report: Report, focus: Focus = EVERYTHING) -> Iterator[tuple[str, bytes]]:
    """The path and content of each table in LaTeX, under `tables/`, and each plot in PDF and SVG, under `figures/`."""
    from analysis.study.rendering import figures

    blocks = _blocks(report, focus)
    for name, table in _tables(blocks):
        yield f"tables/{name}.tex", latex.table_file(name, table).encode()
    plots = {plot.name: plot for block in blocks if isinstance(block, Charts) for plot in block.plots}
    for name, plot in _named(plots.items()):
        drawn = figures.figure(plot)
        yield from ((f"figures/{name}.{kind}", drawn.render(kind, transparent=True)) for kind in ("pdf", "svg"))


def paper_zip(report: Report, focus: Focus = EVERYTHING) -> bytes:
    """The `paper_files` and the method paragraph in one archive."""
    file = io.BytesIO()
    with ZipFile(file, "w", ZIP_DEFLATED) as archive:
        archive.writestr("method.tex", latex.escape(report["method"]) + "\n")
        for path, content in paper_files(report, focus):
            archive.writestr(path, content)
    return file.getvalue()


CSV = "text/csv; charset=utf-8"
OUTPUTS = {
    "report.html": Output("One page with the tables and plots", "text/html; charset=utf-8", _html),
    "report.tex": Output("All tables and the method in LaTeX", "application/x-tex", _latex),
    "report.json": Output("Everything, for scripts", "application/json", _json),
    "summary.csv": _sheet("Every measure, with the baselines", sheets.summary),
    "songs.csv": _sheet("Each song", sheets.songs),
    "annotators.csv": _sheet("Each annotator", sheets.annotators),
    "pairs.csv": _sheet("Each two annotators", sheets.pairs),
    "breakdowns.csv": _sheet("Each group of songs", sheets.breakdowns),
    "leaderboard.csv": _sheet("Each algorithm", sheets.leaderboard),
    "algorithms.csv": _sheet("Each algorithm by annotator and by group", sheets.algorithms),
    "tests.csv": _sheet("The significance tests", sheets.tests),
}

#: All that a project's report offers, with a description of each.
DOWNLOADS = {
    PAPER: "Each table in LaTeX, each plot as PDF and SVG",
    score_sheet.NAME: "Every score of every pair",
    **{name: output.description for name, output in OUTPUTS.items()},
}
