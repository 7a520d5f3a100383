"""Loading JAMS beside the jams library, and SALAMI's way through reading, lint, ingest and export."""

import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import jams

from analysis.formats import read
from analysis.formats.corpus import read_corpus
from analysis.lint import lint
from benchmarks.common import DATA, ROOT, corpus, report, seconds


def loading(files: list[Path], **options: bool) -> dict[str, float]:
    ours = seconds(lambda: [read(file) for file in files], repeats=5)
    with warnings.catch_warnings(action="ignore"):
        theirs = seconds(lambda: [jams.load(str(file), **options) for file in files], repeats=5)
    return {
        "files": len(files),
        "songform_ms": round(1000 * ours / len(files), 2),
        "jams_ms": round(1000 * theirs / len(files), 2),
        "speedup": round(theirs / ours, 1),
    }


def command(folder: Path, *arguments: object) -> float:
    """The wall time of a whole `songform` command, start-up included, on a SQLite installation in `folder`."""
    environment = {key: value for key, value in os.environ.items() if key not in ("DATABASE_URL", "CELERY_BROKER_URL")}
    environment["SONGFORM_DATA_DIR"] = str(folder / "data")
    line = [sys.executable, str(ROOT / "manage.py"), *map(str, arguments)]
    return round(seconds(lambda: subprocess.run(line, env=environment, check=True, capture_output=True)), 2)


def main() -> None:
    salami = corpus("salami")
    songs = read_corpus([salami]).songs
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        figures = {
            "salami_songs": len(songs),
            "salami_read_s": round(seconds(lambda: read_corpus([salami])), 2),
            "salami_lint_s": round(seconds(lambda: lint(songs)), 2),
            "salami_ingest_s": command(folder, "ingest", salami, "--project", "salami"),
            "salami_ingest_again_s": command(folder, "ingest", salami, "--project", "salami"),
            "salami_export_s": command(folder, "export", "--project", "salami", "--out", folder / "out"),
        }
        sets = {"exported": sorted((folder / "out").glob("*.jams"))[:50]}
        if published := sorted(DATA.glob("formats/jams/*.jams")):
            sets["published"] = published
        else:
            print("Other corpora's JAMS files were not timed, since formats/jams is absent", file=sys.stderr)
        loads = {name: loading(files) for name, files in sets.items()}
    speedup = min(load["speedup"] for load in loads.values())
    # With its defaults the library refuses every SPAM file, so that comparison is apart from the headline.
    loads["spam_not_strict"] = loading(sorted(corpus("spam").glob("*.jams")), strict=False)
    report({"jams_speedup": speedup, "jams": loads, **figures})


if __name__ == "__main__":
    main()
