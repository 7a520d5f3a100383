"""How long curators wait in a large project: search, the queue, the corpus page, bulk actions and a release.

The project is SALAMI, repeated until it has `--songs` songs, in a temporary installation on SQLite.
"""

import argparse
import os
import resource
import tempfile
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from typing import Any

from analysis.formats.corpus import read_corpus
from benchmarks.common import corpus, report, seconds

PAGES = {
    "list": "",
    "search_text": "?q=the+live",
    "search_field": "?q=genre:blues",
    "search_label": "?label=bridge",
    "search_annotator": "?annotator=5",
    "search_status": "?status=waiting&order=agreement",
    "review_queue": "review/",
    "corpus": "corpus/",
    "activity": "activity/",
}


def populate(count: int) -> tuple[Any, Any]:
    from annotator.models import Annotation, Job, Project, Song, User

    owner = User.objects.create_user("owner")
    project = Project.objects.start("Large", owner, slug="large")
    sources = list(islice(cycle(read_corpus([corpus("salami")]).songs), count))
    songs = Song.objects.bulk_create(
        Song(project=project, name=str(n), title=s.title, artist=s.artist, metadata=s.metadata, agreement=n % 97 / 97)
        for n, s in enumerate(sources)
    )
    pairs = zip(songs, sources, strict=True)
    Annotation.objects.bulk_store([(song, replace(r, provenance={})) for song, s in pairs for r in s.readings])
    Job.objects.filter(kind="score_songs").delete()
    return owner, project


def measure(count: int, released: int) -> dict[str, Any]:
    from django.test import Client

    from annotator.curation import bulk
    from annotator.jobs.runner import run_queued
    from annotator.releases.models import Release

    owner, project = populate(count)
    figures: dict[str, Any] = {"songs": count, "index_s": round(seconds(run_queued), 1)}
    client = Client(SERVER_NAME="localhost")
    client.force_login(owner, "django.contrib.auth.backends.ModelBackend")
    client.post("/show/", {"always": "on"}, SERVER_NAME="localhost")

    def visit(path: str) -> None:
        assert client.get(f"/projects/large/{path}").status_code == 200

    for name, path in PAGES.items():
        figures[f"{name}_ms"] = round(1000 * seconds(partial(visit, path), repeats=3))
    for action in ("approve", "set"):
        work = partial(bulk.perform, action, project, project.songs.all(), by=owner, field="batch", value="1")
        figures[f"bulk_{action}_ms"] = round(1000 * seconds(work))
    chosen = list(project.songs.order_by("id").values_list("pk", flat=True)[:released])
    terms: dict[str, Any] = {"version": "1", "licence": "CC0-1.0", "authors": ["Example"], "songs": chosen}
    figures["release_songs"] = len(chosen)
    figures["release_freeze_ms"] = round(1000 * seconds(lambda: Release.freeze(project, by=owner, wait=True, **terms)))
    figures["release_build_s"] = round(seconds(run_queued), 1)
    figures["release_mb"] = round(Release.objects.get().size / 1e6, 1)
    return figures | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--songs", type=int, default=10_000)
    parser.add_argument("--released", type=int, default=1_359, help="how many of them go into the release")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for name in [name for name in os.environ if name.startswith(("SONGFORM_", "DATABASE_URL", "CELERY_", "AWS_"))]:
            del os.environ[name]
        os.environ |= {"SONGFORM_DATA_DIR": folder, "DJANGO_SETTINGS_MODULE": "annotator.settings"}
        from annotator.server.startup import prepare

        prepare()
        report(measure(options.songs, options.released))


if __name__ == "__main__":
    main()
