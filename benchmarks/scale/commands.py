"""Whole commands on a large corpus and on a long recording, as CPU seconds and peak memory, start-up included."""

from __future__ import annotations

import json
import shutil
import tempfile
import time
import wave
from collections import defaultdict
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from analysis.formats import write
from analysis.formats.corpus import read_corpus
from analysis.readings import HUMAN
from analysis.release.archive import Archive
from analysis.study.song_scores import of_kind
from benchmarks.common import DATA
from benchmarks.interfaces import time_command
from tests.support import seeding
from tests.support.harness import Installation, installation

HOURS = 3
SONGS = 3000
_PATIENCE = 1800


def corpus() -> dict[str, Any]:
    """A first report on 1,000 songs of five annotations; `agreement`, `consensus` and `release` on 3,000 of two."""
    with installation() as lab:
        lab.seed(songs=1000, readings=5)
        figures = lab.script("benchmarks.scale.commands")
    with installation() as lab:
        lab.seed(songs=SONGS, readings=2)
        files = lab.folder.parent / "files"
        lab.run("export", "--project", seeding.SLUG, "--out", files)
        return figures | _on_files(lab, files) | {"release_s": _release_seconds(lab)}


def salami() -> dict[str, float]:
    """`agreement` and `consensus` on SALAMI's songs of two annotations, repeated to 3,000, as JAMS files."""
    songs = [song for song in read_corpus([DATA / "salami"]).songs if len(of_kind(song.readings, HUMAN)) == 2]
    with installation() as lab:
        files = lab.folder.parent / "files"
        for number, song in zip(range(SONGS), cycle(songs)):
            write(replace(song, name=f"song-{number:05}")).save(files)
        return {f"salami_{name}": seconds for name, seconds in _on_files(lab, files).items()}


def _on_files(lab: Installation, files: Path) -> dict[str, float]:
    """The median of three runs of each command. What it prints must count every song."""
    merged = files.with_name("merged")
    runs = {
        "agreement_s": (["agreement", files, "--jobs", 1], f"; {SONGS:,} songs with two or more"),
        "agreement_json_s": (["agreement", files, "--jobs", 1, "--json"], f'"compared_songs": {SONGS},'),
        "consensus_s": (["consensus", files, "--out", merged], f"Wrote {SONGS:,} songs"),
    }
    times = defaultdict(list)
    for name, (command, proof) in [*runs.items()] * 3:
        shutil.rmtree(merged, ignore_errors=True)
        with tempfile.TemporaryFile() as output:
            times[name].append(time_command(lab, command, _PATIENCE, output)["seconds"])
            output.seek(0)
            if proof.encode() not in output.read():
                raise RuntimeError(f"songform {command[0]} left some songs out")
    return {name: round(median(own), 1) for name, own in times.items()}


def _release_seconds(lab: Installation) -> float:
    """The median of three runs of `songform release`."""
    out, times = lab.folder.parent / "releases", []
    for version in (1, 2, 3):
        command = ["release", version, "--project", seeding.SLUG, "--licence", "MIT", "--author", "A", "--out", out]
        times.append(time_command(lab, command, _PATIENCE)["seconds"])
        with (out / f"{seeding.SLUG}-{version}.zip").open("rb") as file:
            if Archive(file).song_count != SONGS:
                raise RuntimeError("the release left some songs out")
    return round(median(times), 1)


def _first_report() -> dict[str, float]:
    """Times that job's work in the installation that this module is run in."""
    from annotator.agreement.models.reports import Report
    from annotator.agreement.selections import Settings
    from annotator.models import Project
    from annotator.server import startup

    startup.settle_in()
    project, start = Project.objects.get(), time.process_time()
    report = Report.objects.create(project=project, options=Settings().to_dict())
    if not (report.compute() and report.result["counts"]["pairs"] == 10_000):
        raise RuntimeError("the report was not computed")
    return {"first_report_s": round(time.process_time() - start, 1)}


def recording() -> dict[str, Any]:
    """`songform segment` on a WAV file of three hours, in which three synthesised songs take turns."""
    from analysis import synth
    from analysis.audio import SAMPLE_RATE

    songs = np.concatenate([synth.piece(form).render() for form in ("ABABCB", "AABA", "ABCDAB")])
    block = (songs * (30_000 / np.abs(songs).max())).astype("<i2")
    with installation() as lab:
        path, out = lab.folder.parent / "long.wav", lab.folder.parent / "out"
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
            for left in range(HOURS * 3600 * SAMPLE_RATE, 0, -len(block)):
                file.writeframes(block[:left].tobytes())
        found = time_command(lab, ["segment", path, "--out", out], _PATIENCE)
        written = json.loads((out / "long.jams").read_text())
    if round(written["file_metadata"]["duration"]) != HOURS * 3600 or len(written["annotations"][0]["data"]) < 100:
        raise RuntimeError("the recording was not segmented")
    return {"recording_s": round(found["seconds"], 1), "recording_mb": round(found["peak_mb"])}


if __name__ == "__main__":
    seeding.main(_first_report)
