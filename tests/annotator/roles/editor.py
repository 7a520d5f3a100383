from tests.annotator.roles.table import LOGGED_IN, NOBODY, READERS, WRITERS, Row
from tests.world import form


def peer_work(w):
    return [w.peer_work.pk]


def own_work(w):
    return [w.draft(w.annotator, w.song, form()).pk]


def save(w):
    return {"base": 1, "structure": form("AB").to_dict()}


ROWS = [
    Row("api-annotation-list", "GET", LOGGED_IN),
    Row("api-annotation-list", "POST", WRITERS, data=lambda w: {"song": w.song.pk}),
    Row("api-annotation-detail", "GET", READERS, peer_work),
    Row("api-annotation-detail", "GET", READERS, lambda w: [w.proposal.pk]),
    Row("api-annotation-detail", "GET", WRITERS, own_work),
    Row("api-annotation-revisions", "GET", READERS, peer_work),
    Row("api-annotation-revisions", "POST", NOBODY, peer_work, save),
    Row("api-annotation-revisions", "POST", {"annotator"}, own_work, save),
    Row("api-annotation-submit", "POST", {"annotator"}, own_work, save),
]
