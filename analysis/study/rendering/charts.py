"""A report's plots, as SVG that needs no script or style sheet and takes the colour of the text around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from typing import Any

from analysis.metrics import Protocol
from analysis.study.columns import Column
from analysis.study.leaderboard import ranked
from analysis.study.rendering.tables import YARDSTICKS, level_columns, protocol_of

BLUE, GREEN, GREY = "#6675e0", "#2f9e73", "#8d8f96"
_TICKS = (0, 0.25, 0.5, 0.75, 1)


@dataclass(frozen=True, slots=True)
class Charts:
    """Plots that stand side by side under one heading."""

    title: str
    note: str
    svgs: Sequence[str]


def distributions(report: dict[str, Any], level: str) -> Charts:
    columns = [column for column in level_columns(report, level) if column.of(report["distributions"])]
    note = "Songs by their score. The solid line is the mean, and the dashed one the best of the baselines."
    return Charts(f"Spread on {level}", note, [_histogram(report, column) for column in columns])


def _histogram(report: dict[str, Any], column: Column) -> str:
    title, counts = column.describe(protocol_of(report)).title, column.of(report["distributions"])["histogram"]
    mean, left, width, floor, height = column.of(report)["mean"], 10, 240, 140, 92
    baseline = max(column.of(scores)["mean"] or 0 for scores in report["baselines"].values())
    parts = [_text(left, 14, title, weight=600, size=13), _text(left + width, 14, f"{mean:.2f}", "end", size=13)]
    for index, count in enumerate(counts):
        tall, x = height * count / max(counts), left + width * index / len(counts)
        box = f'x="{x + 0.5:.1f}" y="{floor - tall:.1f}" width="11" height="{tall:.1f}"'
        tip = f"<title>{index / len(counts):.2f}–{(index + 1) / len(counts):.2f}: {count:,}</title>"
        parts.append(f'<rect {box} rx="1.5" fill="{BLUE}">{tip}</rect>')
    parts += [
        _line(left + width * mean, 34, left + width * mean, floor, "currentColor", 1.5),
        _line(left + width * baseline, 34, left + width * baseline, floor, GREY, 1.5, dashed=True),
        _line(left, floor, left + width, floor, GREY),
        *(_text(left + width * tick, floor + 15, f"{tick:g}", "middle", faint=True) for tick in _TICKS),
    ]
    return _svg(260, 162, f"{title} by song: mean {mean:.2f}, best baseline {baseline:.2f}", parts)


def standings(board: dict[str, Any], column: Column, protocol: Protocol) -> Charts:
    rows = [
        ("Annotators", column.of(board["humans"]), GREEN),
        *((entry["name"], column.of(entry), BLUE) for entry in ranked(board, column)),
        *((YARDSTICKS[name], column.of(scores), GREY) for name, scores in board["baselines"].items()),
    ]
    spread = column.of(board["human_distributions"])
    note = "Means with 95% intervals." + " The band holds the annotators’ middle half of songs." * bool(spread)
    return Charts(
        column.title(protocol), note, [_intervals(column.title(protocol), rows, spread and spread["quartiles"])]
    )


def groups(report: dict[str, Any], column: Column, name: str) -> Charts:
    rows = [(group["value"], column.of(group), BLUE) for group in report["breakdowns"][name]]
    title = f"{column.title(protocol_of(report))}, by {name}"
    return Charts(title, "Means with 95% intervals.", [_intervals(title, rows, None)])


def _intervals(title: str, rows: Sequence[tuple[str, Any, str]], band: Sequence[float] | None) -> str:
    rows = [row for row in rows if row[1] and row[1]["mean"] is not None]
    left, width, bottom = 220, 680, 26 * len(rows) + 6
    parts = [_line(left + width * tick, 0, left + width * tick, bottom, GREY, 0.3) for tick in _TICKS]
    parts += [_text(left + width * tick, bottom + 15, f"{tick:g}", "middle", faint=True) for tick in _TICKS]
    if band:
        x, wide = left + width * band[0], width * (band[2] - band[0])
        parts.append(f'<rect x="{x:.1f}" width="{wide:.1f}" height="{bottom}" fill="{GREEN}" fill-opacity="0.14"/>')
    for index, (name, summary, colour) in enumerate(rows):
        y = 26 * index + 16
        if summary["low"] is not None:
            parts.append(_line(left + width * summary["low"], y, left + width * summary["high"], y, colour, 2.5))
        parts += [
            _text(left - 14, y + 4, name if len(name) <= 28 else f"{name[:27]}…", "end", size=13),
            f'<circle cx="{left + width * summary["mean"]:.1f}" cy="{y}" r="4.5" fill="{colour}"/>',
            _text(left + width + 46, y + 4, f"{summary['mean']:.2f}", "end", size=13),
        ]
    return _svg(960, bottom + 22, title, parts)


def _svg(width: int, height: int, description: str, parts: list[str]) -> str:
    box = f'viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
    return f'<svg {box} role="img" aria-label="{escape(description)}" fill="currentColor">{"".join(parts)}</svg>'


def _text(
    x: float, y: float, text: str, anchor: str = "start", *, size: int = 11, weight: int = 400, faint: bool = False
) -> str:
    look = f'font-size="{size}" font-weight="{weight}" fill-opacity="{0.75 if faint else 1}"'
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {look}>{escape(text)}</text>'


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1, *, dashed: bool = False) -> str:
    look = f'stroke="{colour}" stroke-width="{width}"' + ' stroke-dasharray="4 3"' * dashed
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" {look}/>'
