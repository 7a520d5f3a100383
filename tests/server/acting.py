"""What people do to a running installation, and what they can then see of it."""

import hashlib
import socket
from http.client import HTTPException

from tests.support import made_up
from tests.support.harness import wait_for

#: What a request raises when the server dies under it.
CUT_OFF = (OSError, HTTPException)


class Annotator:
    """Saves as the editor does: a save with no answer is sent again. `acknowledged` is what the server promised."""

    def __init__(self, lab, person):
        self.client, self.pk = lab.client(person["session"]), person["annotation"]
        self.acknowledged = {}

    def save(self):
        base = len(self.acknowledged)
        structure = made_up.structure(self.pk, base).to_dict()
        reply = self.client.post(f"/api/v1/annotations/{self.pk}/revisions/", {"base": base, "structure": structure})
        if reply.status in (200, 201):
            self.acknowledged[reply.json()["number"]] = structure
        return reply

    def submit(self):
        return self.client.post(f"/api/v1/annotations/{self.pk}/submit/", {"base": len(self.acknowledged)})

    def stored(self):
        found, page = {}, f"/api/v1/annotations/{self.pk}/revisions/?page_size=1000"
        while page:
            listed = self.client.get(page[page.index("/api/") :]).json()
            found |= {revision["number"]: revision["structure"] for revision in listed["results"]}
            page = listed["next"]
        return found


def upload(client, seed, seconds=8):
    return client.upload("/api/v1/songs/", f"take-{seed}.wav", made_up.noise(seed, seconds), project="lab")


def original(lab, seed):
    """Where an upload is kept."""
    digest = hashlib.sha256(made_up.noise(seed)).hexdigest()
    return lab.folder / "files" / "audio" / digest[:2] / digest / "original"


def preparation(client, song):
    return client.get(f"/api/v1/jobs/?song={song}&kind=prepare_audio").json()["results"][0]


def outcome(client, song):
    """The job that prepares a song's audio, once it has ended."""
    return wait_for(lambda: (job := preparation(client, song))["finished_at"] and job, pause=0.3)


def busy_worker(lab, where="kind = 'prepare_audio'"):
    """The process id of this installation's worker that is in the middle of such a job."""
    [(worker,), *_] = wait_for(lambda: lab.sql(f"SELECT worker FROM annotator_job WHERE state = 'running' AND {where}"))
    host, pid = worker.rsplit(":", 1)
    assert host.endswith(f"@{socket.gethostname()}")
    return int(pid)
