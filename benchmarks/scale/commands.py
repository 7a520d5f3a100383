"""Whole commands on a large corpus and on a long recording, as CPU seconds and peak memory, start-up included."""

from __future__ import annotations

import json
import time
import wave
from typing import Any

import numpy as np

from benchmarks.interfaces import time_command
from tests.support import seeding
from tests.support.harness import installation

HOURS = 3
_PATIENCE = 1800


def corpus() -> dict[str, Any]:
    """A first report on 1,000 songs of five annotations; `agreement`, `consensus` and a release on 3,000 of two."""
    with installation() as lab:
        lab.seed(songs=1000, readings=5)
        figures = lab.script("benchmarks.scale.commands", release=0)
    with installation() as lab:
        lab.seed(songs=3000, readings=2)
        files, merged = lab.folder.parent / "files", lab.folder.parent / "merged"
        lab.run("export", "--project", seeding.SLUG, "--out", files)
        for command in (["agreement", files, "--jobs", 1], ["consensus", files, "--out", merged]):
            figures[f"{command[0]}_s"] = round(time_command(lab, command, _PATIENCE)["seconds"], 1)
        if len(list(merged.iterdir())) != 3000:
            raise RuntimeError("some songs got no consensus")
        return figures | lab.script("benchmarks.scale.commands", release=1)


def _inside(release: int) -> dict[str, float]:
    """Times a job's work in the installation that this module is run in: a release if asked, or else a report."""
    from annotator.agreement.models.reports import Report
    from annotator.agreement.selections import Settings
    from annotator.jobs import runner
    from annotator.models import Project, User
    from annotator.releases.models import Release
    from annotator.server import startup

    startup.settle_in()
    project, start = Project.objects.get(), time.process_time()
    if release:
        made = Release.freeze(project, by=User.objects.get(), version="1", licence="MIT", authors=["A"], wait=True)
        assert made.job_id
        runner.run(made.job_id)
        done = bool(Release.objects.get().sha256)
    else:
        report = Report.objects.create(project=project, options=Settings().to_dict())
        done = report.compute() and report.result["counts"]["pairs"] == 10_000
    if not done:
        raise RuntimeError("the work was not done")
    return {"release_s" if release else "first_report_s": round(time.process_time() - start, 1)}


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
    seeding.main(_inside, "release")
