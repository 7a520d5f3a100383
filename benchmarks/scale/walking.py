"""Times every page, list and action of a filled installation, as the CPU time of this process and its database."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from django.core.cache import cache
from django.db import connection

from benchmarks.interface_probe import undone
from tests.support import seeding

#: Makes what a request needs, and returns the function that sends it.
Opening = Callable[[], Callable[[], Any]]

SEARCHES = (
    *("q=artist+7", "q=genre:jazz", "q=nowhere", "q=song-00777", "label=bridge", "label=nowhere", "page=20"),
    *("annotator=Simulated+reader+2", "annotator=nobody", "agreement_max=0.9"),
)


def cpu_clock() -> Callable[[], float]:
    """Seconds of CPU so far. The session is told to use no helper processes, whose time would be missed."""
    with connection.cursor() as cursor:
        cursor.execute("SET max_parallel_workers_per_gather = 0")
        cursor.execute("SELECT pg_backend_pid()")
        statistics = Path(f"/proc/{cursor.fetchone()[0]}/schedstat")
    return lambda: time.process_time() + int(statistics.read_text().split()[0]) / 1e9


def openings(world: Any) -> Iterator[tuple[str, Opening]]:
    """Every GET of the tests' role table, which must list every URL, and the heavier uses of the same URLs."""
    from django.urls import reverse

    from annotator.agreement.views.report import VIEWS
    from annotator.curation.search import ORDERS, STATUSES
    from annotator.reviews.models import STATES

    trying = import_module("tests.support.trying")
    for row in trying.ROWS:
        if row.method == "GET" and row.allowed:
            yield row.name, partial(trying.prepared, world, row)
    project, campaign = world.project.get_absolute_url(), world.campaign
    paths = [f"{project}?{search}" for search in SEARCHES]
    paths += [f"{project}?status={status}" for status in STATUSES]
    paths += [f"{project}?order={order}" for order in ORDERS]
    paths += [f"{reverse('review-queue', args=['test'])}?state={state}" for state in STATES]
    paths += [f"/api/v1/{kind}/?{query}" for kind in ("songs", "annotations") for query in ("project=test", "page=9")]
    paths += [campaign.get_absolute_url(), f"{campaign.get_absolute_url()}songs/"]
    paths += [f"/api/v1/campaigns/{campaign.pk}/{part}" for part in ("", "songs/", "report/")]
    live, saved = reverse("agreement", args=["test"]), world.report.get_absolute_url()
    paths += [f"{report}?view={view}" for report in (live, saved) for view in VIEWS]
    paths += [f"{saved}?view={view}&page=900" for view in ("songs", "outputs")]
    paths += [f"{reverse('findings', args=['test'])}?page=500"]
    paths += [world.release.get_absolute_url(), reverse("song-performances", args=[world.project.songs.first().pk])]
    blind = ["/", project, "/api/v1/songs/", "/api/v1/annotations/"]
    for role, addresses in (("owner", paths), ("annotator", blind)):
        client = trying.warm_client(getattr(world, role))
        for path in addresses:
            yield f"{path} as {role}", partial(partial, client.get, path)
    yield "a participant's home", lambda: _visitor(campaign).home
    yield "a participant's next song", lambda: partial((one := _visitor(campaign)).post, one.url("study-next"))
    yield (
        "a participant's editor",
        lambda: partial((one := _visitor(campaign)).client.get, f"/study/tasks/{one.next()}/"),
    )


def actions(world: Any) -> Iterator[tuple[str, Opening]]:
    """Every other request of the role table, and those that are about all songs."""
    from django.urls import reverse

    from annotator.campaigns.models.campaigns import Campaign
    from annotator.curation.bulk import ACTIONS

    trying = import_module("tests.support.trying")
    for row in trying.ROWS:
        if row.method not in ("GET", "HEAD") and row.allowed:
            yield f"{row.method} {row.name}", partial(trying.prepared, world, row)
    client = trying.warm_client(world.owner)
    for repair in ({"kind": "nest"}, {"kind": "relabel", "mapping": "nowhere = x"}, {"kind": "shift", "seconds": 1}):
        post = partial(client.post, reverse("repair", args=["test"]), repair, format="multipart")
        yield f"a preview of {repair['kind']}", partial(partial, post)

    def deletion() -> Callable[[], Any]:
        campaign = Campaign(project=world.project, name="Unused", gold_each=0).start(by=world.owner)
        return partial(client.delete, f"/api/v1/campaigns/{campaign.pk}/")

    yield "deleting a campaign over all songs", deletion

    def restoring() -> Callable[[], Any]:
        world.project.songs.trash()
        return partial(client.post, reverse("trash-song", args=[world.song.pk]), {"together": ""}, format="multipart")

    for action in ACTIONS:
        sent = {"action": action, "everything": "on", "field": "mood", "value": "calm"}
        post = partial(client.post, reverse("song-bulk", args=["test"]), sent, format="multipart")
        yield f"{action} on all songs", partial(partial, post)
    yield "restoring all songs", restoring


def _visitor(campaign: Any) -> Any:
    visitor = import_module("tests.support.campaigning").Visitor(campaign)
    return visitor.join()


def first_opening(opening: Opening, clock: Callable[[], float], *, refusable: bool = False) -> float | None:
    """Milliseconds with an empty cache and nothing stored by an earlier try; None for a download, which is no page.

    It is the better of two tries, since the first also imports modules and compiles templates. A `refusable`
    request that is refused gives None too.
    """
    tries = []
    for _ in range(2):
        with undone():
            send = opening()
            cache.clear()
            connection.check_constraints()
            start = clock()
            response = send()
            connection.check_constraints()  # As a commit would.
            tries.append(1000 * (clock() - start))
        if response.status_code == 400 and refusable:
            return None
        if response.status_code >= 400:
            raise RuntimeError(f"{response.request['PATH_INFO']} gave {response.status_code}")
        if response.streaming or "attachment" in response.get("Content-Disposition", ""):
            return None
    return min(tries)


def walk(songs: int) -> dict[str, Any]:
    """Fill the installation. Returns its number of `songs`, and the milliseconds of `pages` and `actions` by name."""
    from django.conf import settings

    from annotator.projects.webhooks import Webhook
    from annotator.server import startup
    from benchmarks.scale.filling import fill

    settings.ALLOWED_HOSTS.append("testserver")
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # The real one is slow by design.
    settings.WEBHOOK_URLS = ["http://127.0.0.1:9/allowed"]  # Messages are stored; no worker runs to send them.
    world = fill(songs)
    Webhook.set(world.project, settings.WEBHOOK_URLS[0], by=world.owner)
    startup.settle_in()
    clock, times = cpu_clock(), dict[str, float]()
    for name, opening in openings(world):
        if (milliseconds := first_opening(opening, clock)) is not None:
            times[name] = max(milliseconds, times.get(name, 0))
    tried = ((name, first_opening(opening, clock, refusable=True)) for name, opening in actions(world))
    done = {name: milliseconds for name, milliseconds in tried if milliseconds is not None}
    return {"songs": world.project.songs.filter(name__startswith="song-").count(), "pages": times, "actions": done}


if __name__ == "__main__":
    seeding.main(walk, "songs")
