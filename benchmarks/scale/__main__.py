"""Songform at scale. It starts a PostgreSQL and a Redis of its own, through `.ci/services`.

    python -m benchmarks.scale [PART...] [--songs N]

Without a PART it runs `pages`, `saves`, `webhooks` and `workers`, in about a quarter of an hour of CPU. `corpus`,
`salami` and `recording` take one or two minutes more each.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable
from typing import Any

from benchmarks.common import ROOT, report
from benchmarks.scale.commands import corpus, recording, salami
from benchmarks.scale.sharing import workers
from benchmarks.scale.straining import ASSEMBLY, NAMES
from tests.support.harness import Installation, installation, new_database

SERVER = "SONGFORM_TEST_POSTGRES"


def _on_postgres(module: str, **options: int) -> dict[str, Any]:
    with new_database(os.environ[SERVER]) as url, installation(DATABASE_URL=url) as lab:
        return lab.script(f"benchmarks.scale.{module}", **options)


def pages(songs: int) -> dict[str, Any]:
    with new_database(os.environ[SERVER]) as url, installation(DATABASE_URL=url) as lab:
        return _requests(lab.script("benchmarks.scale.walking", songs=songs)) | _large_work(lab)


def _requests(found: dict[str, Any]) -> dict[str, Any]:
    figures = {"songs": found["songs"]}
    for kind in ("page", "action"):
        times = sorted(found[f"{kind}s"].items(), key=lambda pair: -pair[1])
        for name, milliseconds in times:
            print(f"{milliseconds:7.0f} ms  {name}", flush=True)
        worst, milliseconds = times[0]
        figures |= {f"{kind}s": len(times), f"worst_{kind}": worst, f"worst_{kind}_ms": round(milliseconds)}
    return figures


def _large_work(lab: Installation) -> dict[str, Any]:
    line = "{seconds:7.1f} s, first byte at {first:5.1f} s, {size:7.1f} MB made, {memory:5.0f} MB of memory  {name}"
    found = {}
    for number, name in enumerate(NAMES):
        found[name] = lab.script("benchmarks.scale.straining", number=number)
        print(line.format(name=name, **found[name]), flush=True)
    return {"report_s": round(found[ASSEMBLY]["seconds"]), "report_mb": round(found[ASSEMBLY]["memory"])}


def main() -> None:
    parts: dict[str, Callable[[], dict[str, Any]]] = {
        "pages": lambda: pages(options.songs),
        "saves": lambda: _on_postgres("saving"),
        "webhooks": lambda: _on_postgres("announcing", messages=10_000),
        "workers": lambda: workers(os.environ[SERVER], os.environ["SONGFORM_TEST_REDIS"]),
        "corpus": corpus,
        "salami": salami,
        "recording": recording,
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(parts)}")
    parser.add_argument("--songs", type=int, default=100_000, help="for `pages`; above 1,000, in whole thousands")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part named {unknown.pop()}")
    if SERVER not in os.environ:
        services = str(ROOT / ".ci" / "services")
        os.execv(services, [services, sys.executable, "-m", "benchmarks.scale", *sys.argv[1:]])
    figures: dict[str, Any] = {}
    for name in options.parts or ["pages", "saves", "webhooks", "workers"]:
        figures |= parts[name]()
    report(figures)


if __name__ == "__main__":
    main()
