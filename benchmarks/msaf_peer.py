"""Running MSAF, which needs an environment of its own: SONGFORM_MSAF_PYTHON names that environment's Python."""

import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from analysis.structure import SECTIONS, Level, Structure

MSAF_PYTHON = os.environ.get("SONGFORM_MSAF_PYTHON", "")
MSAF_RESULTS = Path(os.environ.get("SONGFORM_MSAF_RESULTS", Path(gettempdir()) / "msaf-results"))
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
#: The boundary and labelling algorithms that are scored. MSAF's default is `sf`, with no labels.
SCORED = ("sf+fmc2d", "foote+fmc2d")

_SCRIPT = """
import json, sys, time, warnings
warnings.simplefilter("ignore")
import msaf
pairs, *paths = sys.argv[1:]
results = []
for path in paths:
    for pair in pairs.split():
        boundaries, labels = pair.split("+")
        start = time.process_time()
        times, names = msaf.process(path, boundaries_id=boundaries, labels_id=labels or None)
        cpu = time.process_time() - start
        results.append({"cpu": cpu, "times": list(map(float, times)), "labels": [str(int(name)) for name in names]})
print(json.dumps(results))
"""


@dataclass(frozen=True)
class Timing:
    """Seconds: of CPU for each song, and for the whole process, start-up included."""

    songs: list[float]
    process_cpu: float
    process_wall: float


def msaf_seconds(paths: Sequence[Path], boundaries: str = "sf", labels: str = "") -> Timing | None:
    """From audio to result with these algorithms, by default MSAF's own. None if MSAF is not set up."""
    if not MSAF_PYTHON:
        return None
    results, cpu, wall = _process(paths, [f"{boundaries}+{labels}"])
    return Timing([result["cpu"] for result in results], cpu, wall)


def msaf_proposals(path: Path) -> dict[str, Structure]:
    """MSAF's sections for the recording at `path`, by each pair of `SCORED`.

    They are kept in SONGFORM_MSAF_RESULTS under the recording's checksum, so MSAF runs once for each recording.
    """
    checksum = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    kept = MSAF_RESULTS / f"{path.stem}-{checksum}.json"
    results = json.loads(kept.read_text()) if kept.exists() else {}
    if missing := [pair for pair in SCORED if pair not in results]:
        if not MSAF_PYTHON:
            sys.exit(f"{MSAF_RESULTS} has no result of MSAF for {path.name}; set SONGFORM_MSAF_PYTHON")
        results.update(zip(missing, _process([path], missing)[0], strict=True))
        MSAF_RESULTS.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(results))
    return {pair: _structure(results[pair]["times"], results[pair]["labels"]) for pair in SCORED}


def _structure(times: list[float], labels: list[str]) -> Structure:
    """MSAF may end with a segment of no length, which a level cannot hold."""
    spans = [(start, label) for start, end, label in zip(times, times[1:], labels, strict=False) if end - start > 0.001]
    starts, names = zip(*spans, strict=True)
    return Structure((Level.of(SECTIONS, [*starts, times[-1]], names),))


def _process(paths: Sequence[Path], pairs: Sequence[str]) -> tuple[list[dict], float, float]:
    """The result for each path and pair in turn, and the process's CPU and wall seconds. Pairs share their features."""
    with TemporaryDirectory() as folder:
        # MSAF writes its features and estimates beside the audio's folder, and would find them there next time.
        (audio := Path(folder) / "audio").mkdir()
        for path in paths:
            (audio / path.name).symlink_to(path.resolve())
        command: list[str | Path] = [MSAF_PYTHON, "-c", _SCRIPT, " ".join(pairs), *(audio / p.name for p in paths)]
        output, cpu, wall = timed(command, folder)
    return json.loads(output.splitlines()[-1]), cpu, wall


def timed(command: Sequence[str | Path], folder: str | Path) -> tuple[str, float, float]:
    """A command's output, CPU seconds and wall seconds, on one thread."""
    before, start = os.times(), time.perf_counter()
    output = subprocess.check_output(command, cwd=folder, env=ONE_THREAD, text=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return output, cpu, time.perf_counter() - start
