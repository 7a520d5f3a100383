"""The large downloads and jobs of a filled installation. Each has a process of its own, so that its memory is known."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import nullcontext
from importlib import import_module
from pathlib import Path
from typing import Any

from analysis.study.outputs import DOWNLOADS
from tests.support import seeding

#: Does the work, calls what it is given once the first piece is there, and returns the bytes that it made.
Work = Callable[[Callable[[], None]], int]

_LIVE, _SAVED, _CAMPAIGN = "projects/test/agreement/", "reports/{report}/", "campaigns/{campaign}/"
ASSEMBLY, BUILDING = "assembling the live report (job)", "building the release (job)"
ADDRESSES = {
    **{f"the live report's {name}": f"{_LIVE}?file={name}" for name in DOWNLOADS},
    "a saved report's scores.csv": f"{_SAVED}result/?file=scores.csv",
    "a saved report's revisions": f"{_SAVED}revisions/",
    "the project's export": "projects/test/export/",
    "the campaign's export": f"{_CAMPAIGN}export/",
    **{f"the campaign's {name}": f"{_CAMPAIGN}files/{name}/" for name in ("payments", "participants", "assignments")},
    "a release's archive": "releases/{release}/archive/",
    "a release's errata, against itself": "releases/{release}/errata/csv/?since=0.1",
}
NAMES = [ASSEMBLY, BUILDING, *ADDRESSES]


def _assembly(project: Any) -> Work:
    from annotator.agreement.models.reports import Report
    from annotator.agreement.selections import Settings

    def work(_: Callable[[], None]) -> int:
        report = Report.objects.live(project, Settings())
        if not report.compute() or not report.current:
            raise RuntimeError("the report was not assembled")
        return 0

    return work


def _building(project: Any) -> Work:
    def work(_: Callable[[], None]) -> int:
        release = project.releases.get()
        release.build(lambda _: None)
        release.checksum()
        release.seal()
        return release.size

    return work


def _download(project: Any, address: str) -> Work:
    from annotator.models import User

    client = import_module("tests.support.trying").warm_client(User.objects.get(username="owner"))
    rows = {"report": project.reports.saved(), "campaign": project.campaigns, "release": project.releases}
    path = "/api/v1/" + address.format(**{name: own.values_list("pk", flat=True).last() for name, own in rows.items()})

    def work(begun: Callable[[], None]) -> int:
        response, size = client.get(path), 0
        if response.status_code != 200:
            raise RuntimeError(f"{path} gave {response.status_code}")
        for piece in response:
            begun()
            size += len(piece)
        return size

    return work


def _peak_megabytes() -> float:
    found = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(found[0]) * 1024 / 1e6


def strain(number: int) -> dict[str, float]:
    """For that one of `NAMES`: `seconds` of CPU, those to the `first` byte, its `size` and the peak `memory` in MB."""
    from django.conf import settings

    from annotator.models import Project
    from benchmarks.interface_probe import undone
    from benchmarks.scale.walking import cpu_clock

    settings.ALLOWED_HOSTS.append("testserver")
    project, name = Project.objects.get(slug="test"), NAMES[number]
    jobs = {ASSEMBLY: _assembly, BUILDING: _building}
    work = jobs[name](project) if name in jobs else _download(project, ADDRESSES[name])
    clock = cpu_clock()
    times = [clock()]
    with nullcontext() if name in jobs else undone():
        size = work(lambda: None if times[1:] else times.append(clock()))
        times.append(clock())
    first, seconds = times[1] - times[0], times[-1] - times[0]
    return {"seconds": seconds, "first": first, "size": size / 1e6, "memory": _peak_megabytes()}


if __name__ == "__main__":
    seeding.main(strain, "number")
