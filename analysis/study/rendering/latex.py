"""Tables as LaTeX, to be included in a paper that loads the booktabs package."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from analysis.study.rendering.tables import Cell, Table

_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"–": "--", "’": "'", "′": "$'$", "↓": r"$\downarrow$"}
)


def document(tables: Iterable[Table], method: str) -> str:
    parts = ["% Needs \\usepackage{booktabs}.", f"\\paragraph{{Method.}} {escape(method)}", *map(_table, tables)]
    return "\n\n".join(parts) + "\n"


def escape(text: str) -> str:
    return " ".join(text.split()).translate(_ESCAPES)


def _table(table: Table) -> str:
    rows, split = [_row(row) for row in table.rows], len(table.rows) - table.footer
    lines = [
        r"\begin{table*}[htp]",
        r"\centering\footnotesize",
        f"\\caption{{{escape(table.title.rstrip('?'))}. {escape(table.note)}}}",
        f"\\begin{{tabular}}{{{'l' * table.words}{'r' * (len(table.head) - table.words)}}}",
        r"\toprule",
        _row([Cell(title) for title in table.head]),
        r"\midrule",
        *rows[:split],
        *([r"\midrule", *rows[split:]] if table.footer else []),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines)


def _row(cells: Sequence[Cell]) -> str:
    return " & ".join(map(_cell, cells)) + r" \\"


def _cell(cell: Cell) -> str:
    text = f"\\textbf{{{escape(cell.text)}}}" if cell.strong else escape(cell.text)
    return f"{text} {{\\scriptsize {escape(cell.detail)}}}" if cell.detail else text
