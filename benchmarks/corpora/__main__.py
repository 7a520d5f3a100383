"""Builds the corpora from their publishers' downloads, which docs/corpora.md lists. It downloads nothing itself."""

import argparse
import sys
from pathlib import Path

from analysis.errors import InputError
from benchmarks.common import BUILT, report
from benchmarks.corpora.building import Outcome, build


def _verdict(outcome: Outcome) -> str:
    if outcome.as_measured:
        return "the same as the figures were taken on"
    if not outcome.built:
        return "NOT FOUND among the downloads"
    if outcome.missing:
        return f"INCOMPLETE: {len(outcome.missing)} not found, such as {outcome.missing[0]}"
    return "DIFFERENT from what the figures were taken on"


def _check_folders(downloads: Path, out: Path) -> None:
    if out.resolve().is_relative_to(downloads.resolve()):
        raise InputError(f"{out} lies in {downloads}; name a folder beside it")
    if out.exists() and not (out / BUILT).exists() and (out.is_file() or any(out.iterdir())):
        raise InputError(f"{out} holds files that this command did not build; name a new folder")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpora", description=__doc__)
    parser.add_argument("downloads", type=Path, help="the folder in which the downloads are unpacked")
    parser.add_argument("out", type=Path, help="the corpora's folder")
    parser.add_argument("--all", action="store_true", help="every song, not only those that the figures were taken on")
    options = parser.parse_args()
    try:
        _check_folders(options.downloads, options.out)
        outcomes = build(options.downloads, options.out, everything=options.all)
    except InputError as error:
        parser.error(str(error))
    for name, outcome in outcomes.items():
        print(f"{name:<24}{outcome.built:>5}  {_verdict(outcome)}", file=sys.stderr)
    report({name: outcome.built for name, outcome in outcomes.items()})
    if any(not outcome.as_measured and (outcome.missing or not outcome.built) for outcome in outcomes.values()):
        sys.exit("Some downloads are missing, or are not unpacked; docs/corpora.md lists them.")


if __name__ == "__main__":
    main()
