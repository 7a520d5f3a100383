"""Tables as text for a terminal or a pipe."""

from __future__ import annotations

import sys
from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from analysis.study.rendering.tables import Cell, Table

#: In a pipe nothing is wrapped, so that each row is one line.
_UNLIMITED = 2000


def text(tables: Iterable[Table]) -> str:
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED, highlight=False)
    with console.capture() as captured:
        for table in tables:
            heading = Text(f"\n{_plain(table.title)}", "bold"), Text(_plain(table.note), "dim")
            console.print(*(line for line in heading if line), _grid(table), sep="\n")
    return "\n".join(line.rstrip() for line in captured.get().splitlines())


def _grid(table: Table) -> Grid:
    grid = Grid(box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for place, title in enumerate(table.head):
        grid.add_column(Text(_plain(title)), justify="left" if place < table.words else "right", overflow="fold")
    for place, row in enumerate(table.rows, 1):
        grid.add_row(*map(_cell, row), end_section=place == len(table.rows) - table.footer)
    return grid


def _cell(cell: Cell) -> Text:
    return Text.assemble((_plain(cell.text), "bold" * cell.strong), (f" {_plain(cell.detail)}".rstrip(), "dim"))


def _plain(words: str) -> str:
    """Without the control characters by which a file could steer the terminal."""
    return "".join(character if character.isprintable() else " " for character in words)
