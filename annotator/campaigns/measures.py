"""The study's outcomes for each submitted assignment: agreement with peers, and pull toward the proposal.

Unlike a receipt, they follow the corpus as it is now. The result is kept on the assignment with the revisions that it
rests on, and is renewed only when they change.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Q
from django.db.models.functions import Coalesce

from analysis.metrics import Protocol
from analysis.scheme import Scheme
from analysis.structure import Structure
from analysis.study import quality
from analysis.study.agreement import MAX_PEERS, song_agreements
from analysis.study.statistics import mean
from annotator.annotations.models import Revision
from annotator.campaigns.models.assignments import Assignment
from annotator.campaigns.models.campaigns import Campaign
from annotator.campaigns.models.terms import FACTORS

_BATCH = 200


class Work(NamedTuple):
    """One submitted assignment whose song is still in the project."""

    pk: int
    participant: int
    song: int
    gold: bool
    annotation: int
    revision: int
    proposal_revision: int | None
    excluded: bool
    independent: bool
    seconds: float
    proposal: bool
    waveform: bool
    snapping: bool
    proposer: str
    measures: dict[str, Any]


#: A member who corrects their work after seeing others' is measured by their last independent submission.
_STUDIED = Coalesce("annotation__blind", "annotation__submitted")
_INDEPENDENT = Coalesce("annotation__blind__independent", "annotation__independent")
_COLUMNS: tuple[Any, ...] = (
    *("pk", "participant", "entry__song", "gold"),
    *("annotation", _STUDIED, "proposal", "annotation__excluded", _INDEPENDENT),
    *("receipt__seconds", *(f"participant__{factor}" for factor in FACTORS), "participant__proposer", "measures"),
)


class Pending(NamedTuple):
    """Work whose measures are out of date, and what to compare it with."""

    work: Work
    peers: list[Work]
    scheme: Scheme

    @property
    def basis(self) -> list[Any]:
        return [*self.revisions, self.scheme.key]

    @property
    def revisions(self) -> list[int | None]:
        return [self.work.revision, self.work.proposal_revision, *(peer.revision for peer in self.peers)]


def submitted_work(campaign: Campaign, *which: Q) -> list[Work]:
    rows = Assignment.objects.filter(participant__campaign=campaign, entry__song__deleted_at=None)
    return list(map(Work._make, rows.filter(*which, receipt__isnull=False).values_list(*_COLUMNS)))


def pending(work: Sequence[Work], scheme: Scheme) -> list[Pending]:
    peers = defaultdict(list)
    for item in work:
        if not (item.gold or item.excluded):
            peers[item.song].append(item)
    wanted = (
        Pending(
            item, [peer for peer in peers[item.song][: MAX_PEERS + 1] if peer.pk != item.pk and not item.gold], scheme
        )
        for item in sorted(work, key=lambda item: item.song)
    )
    return [item for item in wanted if item.work.measures.get("basis") != item.basis]


def measure(items: Sequence[Pending], progress: Callable[[float], None] = lambda _: None) -> None:
    """Bring the measures up to date, in the database and on each `Work`."""
    for start in range(0, len(items), _BATCH):
        batch = items[start : start + _BATCH]
        ids = {pk for item in batch for pk in item.revisions if pk}
        rows = Revision.objects.filter(pk__in=ids).values_list("pk", "data")
        structures = defaultdict(Structure, {pk: Structure.from_dict(data) for pk, data in rows})
        for item in batch:
            item.work.measures.clear()
            item.work.measures.update(_measures(item, structures))
        measured = [Assignment(pk=item.work.pk, measures=item.work.measures) for item in batch]
        Assignment.objects.bulk_update(measured, ["measures"])
        progress((start + len(batch)) / len(items))


def _measures(item: Pending, structures: Mapping[Any, Structure]) -> dict[str, Any]:
    work = item.work
    own, proposal = structures[work.revision], structures[work.proposal_revision]
    protocol = Protocol(scheme=item.scheme)
    figures = song_agreements([[own, structures[peer.revision]] for peer in item.peers], protocol)
    agreement = list(zip(item.peers, figures, strict=True))
    return {
        "basis": item.basis,
        "agreement": mean(value for _, value in agreement),
        "agreement_within": {
            factor: mean(value for peer, value in agreement if getattr(peer, factor) == getattr(work, factor))
            for factor in FACTORS
        }
        | {"proposer": mean(value for peer, value in agreement if peer.proposal and peer.proposer == work.proposer)},
        "pull": quality.pull(proposal, own, item.scheme),
    }
