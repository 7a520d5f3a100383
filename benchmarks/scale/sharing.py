"""Two worker processes on Redis share one batch of uploads."""

from __future__ import annotations

from collections import Counter
from typing import Any

from tests.support import made_up
from tests.support.harness import Installation, installation, new_database, wait_for

UPLOADS = 20


def workers(server: str, broker: str) -> dict[str, Any]:
    """How many of the uploads each worker prepared. Raises unless both took part and every job ran exactly once."""
    with new_database(server) as url:
        shared = {"DATABASE_URL": url, "CELERY_BROKER_URL": broker}
        with installation(**shared) as web:
            owner = web.client(web.seed()["owner"])
            web.serve("--no-worker")
            pair = [Installation(web.folder, **shared) for _ in range(2)]
            try:
                for one in pair:
                    one.start("worker", "--queue", "uploads")
                for seed in range(UPLOADS):
                    owner.upload("/api/v1/songs/", f"{seed}.wav", made_up.noise(seed, 60), project="lab")
                return _shares(web)
            finally:
                for one in pair:
                    one.stop()


def _shares(web: Installation) -> dict[str, Any]:
    uploads = "FROM annotator_job WHERE kind = 'prepare_audio'"
    wait_for(lambda: not web.sql(f"SELECT id {uploads} AND finished_at IS NULL"), seconds=600, pause=0.5)
    jobs = web.sql(f"SELECT state, attempt, worker {uploads}")
    shares = Counter(worker.partition("@")[2] for _, _, worker in jobs)
    if [job[:2] for job in jobs] != [("done", 1)] * UPLOADS or len(shares) != 2:
        raise RuntimeError(f"the uploads were not shared and run once each: {jobs}")
    return {"uploads_by_worker": sorted(shares.values())}
