"""What the benchmarks share: where the corpora are, timing, and the closing line of JSON."""

import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("SONGFORM_CORPORA", ROOT.parent / "shared" / "data"))
#: The file that marks a folder of corpora as the work of `benchmarks.corpora`, and says how each part turned out.
BUILT = "built.json"


def corpus(name: str) -> Path:
    """The folder of a public corpus. Exits with a message if it is absent."""
    if not (DATA / name).exists():
        sys.exit(f"{DATA / name} is absent; build it as docs/corpora.md says, and set SONGFORM_CORPORA")
    return DATA / name


def seconds(work: Callable[[], object], *, repeats: int = 1) -> float:
    """The least wall time that `work` took."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def report(figures: dict[str, Any]) -> None:
    print(json.dumps(figures), flush=True)
