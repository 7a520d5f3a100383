"""A report as tables of text. The terminal, LaTeX, the HTML file and the app's pages all show these."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from analysis.metrics import METRICS, Protocol
from analysis.metrics.registry import FUNCTION_ACCURACY
from analysis.structure import FUNCTIONS
from analysis.study.baselines import BASELINES
from analysis.study.columns import Column, columns_in, headline, in_summary
from analysis.study.leaderboard import ranked
from analysis.study.schema import AnnotatorRow, FunctionAgreement, Leaderboard, Report, SongRow
from analysis.study.statistics import Summary
from analysis.study.variants import VARIANT_METRICS
from analysis.wording import counted

#: What to call an annotator instead of the name in the report.
Names = Mapping[str, str]
SAME_NAMES: Names = {}

UNDEFINED = "–"
YARDSTICKS = {"humans": "Annotators", **{name: baseline.title for name, baseline in BASELINES.items()}}


@dataclass(frozen=True, slots=True)
class Cell:
    """`detail` is set small beside the text; `shade`, from 0 to 1, tints the cell; `song` is an id to link to."""

    text: str = ""
    detail: str = ""
    shade: float | None = None
    song: int | None = None
    strong: bool = False


@dataclass(frozen=True, slots=True)
class Table:
    """The first `words` columns hold words and the rest numbers. The last `footer` rows are there for comparison.

    `caption` stands for the title in a paper, where several tables would have the same.
    """

    title: str
    note: str
    head: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    words: int = 1
    footer: int = 0
    caption: str = ""


def number(value: float | None, style: str = ".2f") -> str:
    return UNDEFINED if value is None else format(value, f"z{style}" if style[0] != "+" else f"+z{style[1:]}")


def estimate(summary: Summary | None, style: str = ".2f", *, strong: bool = False) -> Cell:
    """A mean with its interval."""
    if not summary or summary["low"] is None:
        return Cell(number(summary["mean"] if summary else None, style), strong=strong)
    limits = f"[{number(summary['low'], style)}, {number(summary['high'], style)}]"
    return Cell(number(summary["mean"], style), limits, strong=strong)


def protocol_of(report: Mapping[str, Any]) -> Protocol:
    return Protocol(**report["protocol"])


def level_columns(scores: Mapping[str, Any], level: str) -> list[Column]:
    """The headline measures of one level and of the whole. Function accuracy is left out where it is undefined."""
    columns = (column for column in headline(columns_in(scores)) if column.level in (level, ""))
    return [column for column in columns if column.metric != FUNCTION_ACCURACY or column.of(scores) is not None]


def every_column(scores: Mapping[str, Any], level: str) -> list[Column]:
    """The `level_columns`, and then the other measures of that level and of the whole."""
    others = (column for column in columns_in(scores) if column.level in (level, ""))
    return list(dict.fromkeys([*level_columns(scores, level), *others]))


def with_chosen(scores: Mapping[str, Any], level: str, chosen: Column) -> list[Column]:
    """The `level_columns`, and `chosen` if it is not among them."""
    return list(dict.fromkeys([*level_columns(scores, level), chosen]))


def titles(columns: Iterable[Column], protocol: Protocol) -> list[str]:
    return [column.describe(protocol).title for column in columns]


def summary(report: Report, level: str, *, full: bool = False) -> Table:
    """One level's measures, or with "" those of the hierarchy, beside the baselines."""
    protocol = protocol_of(report)
    columns = [column for column in columns_in(report) if column.level == level]
    shown = [column for column in columns if full or in_summary(column.metric)]
    rows = [
        [
            Cell(column.describe(protocol).title + " ↓" * column.describe(protocol).lower_is_better),
            estimate(column.of(report), strong=True),
            *(Cell(number(column.of(baseline)["mean"])) for baseline in report["baselines"].values()),
            Cell(f"{column.of(report)['songs']:,}"),
            Cell(f"{column.of(report['undefined']):,}"),
        ]
        for column in shown
    ]
    note = "Means over songs, with 95% intervals." + " ↓ marks a distance: lower is closer." * (full and bool(level))
    whole = "the whole annotation" if FUNCTION_ACCURACY in report else "the whole hierarchy"
    head = ["Measure", *YARDSTICKS.values(), "Songs", "Undefined"]
    return Table(f"Agreement on {level or whole}", note, head, rows)


def hardest(report: Report, level: str, songs: Iterable[SongRow]) -> Table:
    columns = level_columns(report, level)
    rows = [
        [
            Cell(
                song["title"] or song["name"],
                song["name"] if song["title"] not in ("", song["name"]) else "",
                song=song["id"],
            ),
            Cell(str(song["annotators"])),
            Cell(number(song["agreement"]), strong=True),
            *(Cell(number(column.of(song))) for column in columns),
        ]
        for song in songs
    ]
    note = (
        "Agreement is the mean of boundary F at 3 s and pairwise F on the coarsest level, and of any names, attributes "
        f"and marks that count. The rest is for {level}."
    )
    return Table(
        "Hardest songs", note, ["Song", "Annotations", "Agreement", *titles(columns, protocol_of(report))], rows
    )


def habits(level: str, annotators: Iterable[AnnotatorRow], shown: Names = SAME_NAMES) -> Table:
    """Empty for a level of marks, which has no segments to measure."""
    annotators = list(annotators)
    segmented = any(person["levels"][level]["segment_seconds"]["songs"] for person in annotators)
    rows = [
        [
            Cell(shown.get(person["name"], person["name"])),
            Cell(f"{person['songs']:,}"),
            estimate(person["levels"][level].get("agreement", person["agreement"])),
            Cell(number(person["levels"][level]["segment_seconds"]["mean"], ".1f")),
            estimate(person["levels"][level]["granularity"]),
            estimate(person["levels"][level]["offset"], "+.2f"),
        ]
        for person in annotators
        if segmented
    ]
    note = (
        "Granularity is segments for each segment of the others on the same songs: above 1 is finer. "
        "A positive offset means marking a shared boundary later than they do."
    )
    # A report that was saved early has only the figure for all levels together.
    own = all("agreement" in person["levels"][level] for person in annotators)
    head = [
        "Annotator",
        "Songs",
        "Agreement" if own else "Overall agreement",
        "Segment (s)",
        "Granularity",
        "Offset (s)",
    ]
    return Table(f"Each annotator on {level}", note, head, rows)


def matrix(report: Report, column: Column, shown: Names = SAME_NAMES) -> Table:
    names, cells = report["matrix"]["annotators"], {}
    values = [column.of(pair) for pair in report["matrix"]["pairs"]]
    defined = [value for value in values if value is not None]
    highest = max(defined, default=1)
    lowest = min([*defined, highest - 0.2])
    for pair, value in zip(report["matrix"]["pairs"], values, strict=True):
        shade = None if value is None else 0.1 + 0.9 * (value - lowest) / (highest - lowest)
        cell = Cell(number(value), f"({pair['songs']:,})", shade=shade)
        cells[pair["first"], pair["second"]] = cells[pair["second"], pair["first"]] = cell
    head = [shown.get(name, name) for name in names]
    rows = [[Cell(shown.get(name, name)), *(cells.get((name, other), Cell()) for other in names)] for name in names]
    note = f"{column.title(protocol_of(report))}: the mean, and in brackets the songs that the two share."
    if len(names) < len(report["annotators"]):
        note += f" These are the {len(names)} annotators with the most songs."
    return Table("Who agrees with whom", note, ["Annotator", *head], rows)


def breakdown(report: Report, level: str, name: str, columns: Sequence[Column]) -> Table:
    rows = [
        [Cell(group["value"]), Cell(f"{group['songs']:,}"), *(estimate(column.of(group)) for column in columns)]
        for group in report["breakdowns"].get(name, ())
    ]
    head = [name, "Songs", *titles(columns, protocol_of(report))]
    return Table(f"Agreement on {level} by {name}", "Means over each group’s songs, with 95% intervals.", head, rows)


def confusions(report: Report) -> list[Table]:
    """A table for each level of names, and for its classes. A report that was saved early has only `functions`."""
    names = report.get("names", {FUNCTIONS: report["functions"]} if report["functions"] else {})
    classes = report.get("classes", {})
    return [
        *(_confusion(found, f"Which classes are confused on {level}") for level, found in classes.items()),
        *(_confusion(found, f"Which labels are confused on {level}") for level, found in names.items()),
    ]


def _confusion(functions: FunctionAgreement, title: str) -> Table:
    rows = [
        [Cell(label), *(Cell(f"{seconds / sum(row):.0%}", shade=seconds / sum(row)) for seconds in row)]
        for label, row in zip(functions["labels"], functions["confusion"], strict=True)
    ]
    alpha = estimate(functions["alpha"])
    note = (
        "Of the time that one annotator gave the row’s label, the share that another gave the column’s. "
        f"Krippendorff’s alpha over all songs together: {f'{alpha.text} {alpha.detail}'.strip()}."
    )
    return Table(title, note, ["Label", *functions["labels"]], rows)


def leaderboard(board: Leaderboard, level: str, by: Column, protocol: Protocol) -> Table:
    columns = with_chosen(board["humans"], level, by)

    def scores(row: Mapping[str, Any]) -> list[Cell]:
        return [estimate(column.of(row), strong=column == by) for column in columns]

    def name(text: str, row: Mapping[str, Any]) -> Cell:
        songs = by.of(row)["songs"]
        remarks = [counted(songs, "song")] * (songs < board["songs"])
        remarks += [f"{row.get('doubtful', 0):,} of doubtful length"] * bool(row.get("doubtful"))
        return Cell(text, f"({'; '.join(remarks)})" * bool(remarks))

    rows = [
        [name(entry["name"], entry), *scores(entry), Cell(f"{entry['failed']:,}"), Cell(f"{entry['not_run']:,}")]
        for entry in ranked(board, by)
    ]
    spreads = [column.of(board["human_distributions"]) for column in columns]
    halves = [Cell("–".join(map(number, each["quartiles"][::2])) if each else UNDEFINED) for each in spreads]
    footer = [
        [name("Annotators, against each other", board["humans"]), *scores(board["humans"])],
        [Cell("Annotators, middle half of songs"), *halves],
        *([name(YARDSTICKS[key], row), *scores(row)] for key, row in board["baselines"].items()),
    ]
    if not any(column.of(board["humans"])["songs"] for column in columns):
        footer = footer[2:]  # No song has two annotators.
    note = f"On the same {counted(board['songs'], 'song')}, with 95% intervals, in the order of the bold column."
    if any(entry.get("doubtful") for entry in board["entries"]):
        note += " Output of doubtful length ends far from the annotators’ end, and was cut or padded to their span."
    head = ["Algorithm", *titles(columns, protocol), "Failed", "Not run"]
    return Table(
        f"Leaderboard on {level}", note, head, rows + [[*row, Cell(), Cell()] for row in footer], 1, len(footer)
    )


def tests(board: Leaderboard, column: Column, protocol: Protocol) -> Table:
    rows = [
        [
            Cell(test["first"]),
            Cell(test["second"] if test["second_kind"] == "algorithm" else YARDSTICKS[test["second"]]),
            Cell(f"{test['songs']:,}"),
            Cell(number(test["difference"], "+.3f")),
            Cell(_p(test["p"])),
            Cell(_p(test["p_holm"]), strong=test["p_holm"] < 0.05),
        ]
        for test in board["tests"]
        if (test["level"], test["metric"]) == column
    ]
    note = f"{column.title(protocol)}: paired Wilcoxon tests over songs, with Holm’s correction over this table."
    head = ["Algorithm", "Against", "Songs", "Difference", "p", "p (Holm)"]
    return Table("Are the differences real?", note, head, rows, 2, caption=f"Tests of {column.title(protocol)}")


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


def board_variants(board: Leaderboard) -> Table:
    found = {entry["name"]: entry["best_of_variants"] for entry in board["entries"] if entry["best_of_variants"]}
    return best_of_variants({name: [estimate(best[key]) for key in VARIANT_METRICS] for name, best in found.items()})


def best_of_variants(rows: dict[str, list[Cell]]) -> Table:
    note = "The best score against any variant of each reference. It rises with the number of variants alone."
    head = ["Estimate", *(METRICS[name].title for name in VARIANT_METRICS)]
    return Table("Best of SegmXML variants", note, head, [[Cell(name), *cells] for name, cells in rows.items()])


def never_scored(board: Leaderboard) -> Table:
    rows = [[Cell(entry["name"]), Cell(f"{entry['failed']:,}")] for entry in board["entries"]]
    return Table(
        "Not ranked", "These algorithms failed on every song that they were run on.", ["Algorithm", "Failed"], rows
    )
