"""Timing MSAF, which needs an environment of its own: SONGFORM_MSAF_PYTHON names that environment's Python."""

import json
import os
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

MSAF_PYTHON = os.environ.get("SONGFORM_MSAF_PYTHON", "")
ONE_THREAD = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

_SCRIPT = """
import json, sys, time, warnings
warnings.simplefilter("ignore")
import msaf
boundaries, labels, *paths = sys.argv[1:]
seconds = []
for path in paths:
    start = time.process_time()
    msaf.process(path, boundaries_id=boundaries, labels_id=labels or None)
    seconds.append(time.process_time() - start)
print(json.dumps(seconds))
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
    with TemporaryDirectory() as folder:
        # MSAF writes its features and estimates beside the audio's folder, and would find them there next time.
        (audio := Path(folder) / "audio").mkdir()
        for path in paths:
            (audio / path.name).symlink_to(path.resolve())
        output, cpu, wall = timed(
            [MSAF_PYTHON, "-c", _SCRIPT, boundaries, labels, *(audio / p.name for p in paths)], folder
        )
    return Timing(json.loads(output.splitlines()[-1]), cpu, wall)


def timed(command: Sequence[str | Path], folder: str | Path) -> tuple[str, float, float]:
    """A command's output, CPU seconds and wall seconds, on one thread."""
    before, start = os.times(), time.perf_counter()
    output = subprocess.check_output(command, cwd=folder, env=ONE_THREAD, text=True)
    after = os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return output, cpu, time.perf_counter() - start
