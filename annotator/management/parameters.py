"""Command-line options made from the methods' parameters."""

from __future__ import annotations

from argparse import _ActionsContainer
from collections.abc import Iterable, Mapping
from typing import Any

from analysis.methods import Parameter


def option(parameter: Parameter) -> str:
    return "--" + parameter.name.replace("_", "-")


def default_text(parameter: Parameter) -> str:
    return (
        {True: "yes", False: "no"}[bool(parameter.default)] if parameter.kind == "boolean" else str(parameter.default)
    )


def add_options(parser: _ActionsContainer, parameters: Iterable[Parameter], *, defaults: bool = False) -> None:
    """An option for each name. Its value stays text, or None, until the method that takes it checks it."""
    for parameter in {each.name: each for each in parameters}.values():
        kind = {"boolean": "yes|no", "choice": "NAME"}.get(parameter.kind, parameter.unit.upper() or "N")
        text = parameter.help + (f" (default {default_text(parameter)})" if defaults else "")
        parser.add_argument(option(parameter), metavar=kind, help=text.replace("%", "%%"))


def given(options: Mapping[str, Any], parameters: Iterable[Parameter]) -> dict[str, Any]:
    return {each.name: options[each.name] for each in parameters if options[each.name] is not None}
