"""The scoring options that `compare` and `agreement` share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.core.management.base import CommandParser

if TYPE_CHECKING:
    from analysis.metrics import Protocol


def add_protocol_arguments(parser: CommandParser) -> None:
    group = parser.add_argument_group("scoring")
    group.add_argument(
        "--tolerance",
        action="append",
        default=[],
        metavar="SECONDS",
        help="score boundaries at this tolerance too, besides 0.5 and 3 s; may be repeated",
    )
    group.add_argument("--merge-primes", action="store_true", help="count A' as A")
    group.add_argument("--frame", default="0.1", metavar="SECONDS", help="the label measures' frame (default: 0.1)")
    group.add_argument("--window", default="15", metavar="SECONDS", help="the T-measures' window (default: 15)")


def protocol_from(options: dict[str, Any]) -> Protocol:
    from analysis.formats.times import parse_time
    from analysis.metrics import Protocol

    tolerances = tuple(map(parse_time, options["tolerance"]))
    return Protocol(tolerances, options["merge_primes"], parse_time(options["frame"]), parse_time(options["window"]))
