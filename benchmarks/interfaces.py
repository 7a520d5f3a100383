"""Every page, endpoint, job and command at 1,000 and 10,000 songs with five annotations each, worst first.

Times are CPU seconds on SQLite, which runs in the same process, so a busy machine changes them little. It needs the
`test` extra, and takes about ten minutes; `--songs 100 1000 --patience 20` is a quick look.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import threading
from typing import IO, Any

from benchmarks.common import ROOT, report
from benchmarks.interface_probe import Figures
from tests.support.harness import Installation, installation

#: The lists and editors, which must open within 1.5 times their time at the smaller size.
LISTS = ("GET home", "GET project", "GET editor", "GET history", "GET song", "GET review-queue", "GET activity")
LISTS += ("GET api-song-list", "GET api-annotation-list", "participant: editor")  # type: ignore[assignment]


def time_command(
    lab: Installation, arguments: list[Any], patience: float, output: IO[bytes] | int = subprocess.DEVNULL
) -> dict[str, float]:
    command = [sys.executable, "manage.py", *map(str, arguments)]
    process = subprocess.Popen(command, env=lab.env, cwd=ROOT, stdout=output)
    timer = threading.Timer(patience, process.kill)
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    timer.cancel()
    if process.returncode > 0:
        raise RuntimeError(f"songform {arguments[0]} failed")
    figures = {"seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}
    return figures | ({"unfinished": 1} if process.returncode else {})


def time_commands(lab: Installation, patience: float) -> Figures:
    """Commands on files get the project's export. Those on one recording do not depend on the number of songs."""
    work = lab.folder.parent
    files, archive = work / "files", work / "backup.zip"
    runs: list[tuple[Installation, list[Any]]] = [
        (lab, ["--help"]),
        (lab, ["methods"]),
        (lab, ["link", "owner"]),
        (lab, ["export", "--project", "test", "--out", files]),
        (lab, ["backup", archive, "--incomplete"]),  # The songs' one recording is a stand-in with no original.
        (Installation(work / "restored"), ["restore", archive]),
        (Installation(work / "ingested"), ["ingest", files, "--project", "test"]),
        (lab, ["lint", files]),
        (lab, ["convert", files, "--out", work / "converted", "--format", "lab"]),
        (lab, ["consensus", files, "--out", work / "consensus"]),
        (lab, ["agreement", files, "--jobs", "1"]),
    ]
    figures = {}
    for where, arguments in runs:
        figures[f"songform {arguments[0]}"] = time_command(where, arguments, patience)
        for path in files.glob("*.jams"):
            if not path.name.startswith("song-"):  # The role table's own songs have too few readings to merge.
                path.unlink()
    return figures


def measure(songs: int, patience: int, commands: bool) -> Figures:
    with installation() as lab:
        figures = lab.script("benchmarks.interface_probe", songs=songs, patience=patience)
        return figures | (time_commands(lab, patience) if commands else {})


def line(name: str, small: dict[str, float], large: dict[str, float]) -> str:
    def milliseconds(figures: dict[str, float]) -> str:
        return f"{'>' if 'unfinished' in figures else ''}{1000 * figures['seconds']:,.1f}"

    notes = [
        f"{small[key]:.3g} to {large[key]:.3g} {key}" for key in ("queries", "first_bytes", "peak_mb") if key in large
    ]
    ratio = large["seconds"] / small["seconds"]
    return f"{milliseconds(small):>11}{milliseconds(large):>11}{ratio:6.1f}  {name}  ({', '.join(notes)})".removesuffix(
        "()"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--songs", type=int, nargs=2, default=[1000, 10_000])
    parser.add_argument("--patience", type=int, default=180, help="seconds after which a job or command is given up")
    parser.add_argument("--no-commands", action="store_true")
    options = parser.parse_args()
    small, large = (measure(songs, options.patience, not options.no_commands) for songs in options.songs)
    names = sorted(small.keys() & large.keys(), key=lambda name: -large[name]["seconds"])
    print(f"{options.songs[0]:>8,} ms{options.songs[1]:>8,} ms ratio")
    print(*(line(name, small[name], large[name]) for name in names), sep="\n")
    ratios = {name: round(large[name]["seconds"] / small[name]["seconds"], 2) for name in LISTS}
    worst = {name: round(large[name]["seconds"], 2) for name in names[:10]}
    report({"songs": options.songs, "timed": len(names), "worst_seconds": worst, "list_ratios": ratios})


if __name__ == "__main__":
    main()
