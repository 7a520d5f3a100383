"""Which stretches are of one kind, from people's votes on "the same or not"."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import accumulate, chain

import numpy as np
from numpy.typing import NDArray

from analysis.metrics.labels import normalised
from analysis.study.consensus.ballots import Parts

#: How much the votes of the next finer level count: sections made of the same phrases are more likely one kind.
HINT = 0.25
#: Shares of the votes are rounded to so many decimals, so that the order of a sum decides no tie.
_DECIMALS = 5

#: Two nodes of a linkage, and the distance between them.
Merge = tuple[int, int, float]


class Votes:
    """What people called each stretch. A row of `table` is one label of one person: the share of each stretch under it.

    `owners` is [person, row]: 1 for each person's own rows.
    """

    def __init__(self, people: Sequence[Sequence[Parts]], *, merge_primes: bool = False) -> None:
        """`people` is indexed [person][stretch]."""
        spelled, size = normalised(merge_primes), len(people[0])
        places, shares = [], []
        counts: list[int] = []
        for stretches in people:
            first = sum(counts)
            rows: dict[str, int] = {}
            for column, parts in enumerate(stretches):
                for segment, share in parts:
                    if segment.label:
                        places.append(rows.setdefault(spelled[segment.label], first + len(rows)) * size + column)
                        shares.append(share)
            counts.append(len(rows))
        self.table = np.bincount(np.array(places, int), shares, sum(counts) * size).astype(np.float32).reshape(-1, size)
        self.owners = _identity(len(people)).repeat(counts, 1)

    def agreement(self, weights: NDArray | None = None) -> NDArray:
        """For each pair of stretches, the share of those who labelled both that labelled them alike."""
        alike, labelled = self.table, self.owners @ self.table
        if weights is not None:
            roots = np.sqrt(weights)[:, None]
            alike, labelled = alike * (self.owners.T @ roots), labelled * roots
        return alike.T @ alike / np.maximum(labelled.T @ labelled, 1e-9)

    def clusters(self, lengths: NDArray, finer: Votes | None) -> list[int]:
        """A group number for each stretch. Someone who calls much alike says less by it, and has the lighter vote."""
        lengths = lengths / lengths.sum()
        lumped = self.owners @ np.square(self.table @ lengths)
        votes = self.agreement((1 / (lumped + (lumped.sum() / len(lumped) + 1e-9))).astype(np.float32))
        if finer:
            votes += HINT * (finer.agreement() - votes)
        return _best_cut(votes, lengths)

    def between(self, groups: Sequence[Sequence[int]]) -> NDArray:
        """For each pair of `groups` of stretches, the mean `agreement` between their members."""
        sizes = np.array(list(map(len, groups)))
        return (_block_sums(self.agreement(), groups) / (sizes[:, None] * sizes)).round(_DECIMALS)


def _block_sums(matrix: NDArray, groups: Sequence[Sequence[int]]) -> NDArray:
    """For each pair of `groups`, the sum of `matrix` over the rows of one and the columns of the other."""
    order, starts = np.array(list(chain.from_iterable(groups))), np.array([0, *accumulate(map(len, groups[:-1]))])
    return np.add.reduceat(np.add.reduceat(matrix.take(order, 0), starts).take(order, 1), starts, 1)


@lru_cache(maxsize=8)
def _identity(size: int) -> NDArray:
    return np.eye(size, dtype=np.float32)


def _best_cut(votes: NDArray, lengths: NDArray) -> list[int]:
    """Average linkage, stopped where the groups are closest to the votes in pairwise F.

    Groups with a majority are always joined, and the finer level alone never joins any.
    """
    from scipy.cluster.hierarchy import linkage

    if len(votes) == 1:
        return [0]
    order = np.arange(len(votes))
    distances = np.maximum(1 - votes[order[:, None] < order].astype(float).round(_DECIMALS), 0)
    tree = linkage(distances, "average").tolist()
    merges = [(int(left), int(right), distance) for left, right, distance, _ in tree if distance < 1 - HINT - 1e-3]
    sure = sum([distance < 0.5 for _, _, distance in merges])
    members = _joined(len(votes), merges[:sure])
    if sure < len(merges) and (height := _best_height(members, merges[sure:], len(votes) + sure, votes, lengths)):
        members = _joined(len(votes), [one for one in merges if one[2] <= height])
    nodes = {index: node for node, own in members.items() for index in own}
    return [nodes[index] for index in range(len(votes))]


def _best_height(
    members: Mapping[int, list[int]], merges: Sequence[Merge], first: int, votes: NDArray, lengths: NDArray
) -> float | None:
    """The distance up to which further `merges`, whose nodes count from `first`, raise pairwise F most, if any do."""
    sums, shares = _block_sums(votes * lengths * lengths[:, None], list(members.values())), lengths.tolist()
    nodes = {node: ([row], sum([shares[one] for one in own])) for row, (node, own) in enumerate(members.items())}
    hits, pairs = float(sums.trace()), float(sums.sum()) + sum([share**2 for _, share in nodes.values()])
    best, height = hits / pairs, None
    for node, (left, right, distance) in enumerate(merges, first):
        (ours, our_share), (theirs, their_share) = nodes.pop(left), nodes.pop(right)
        nodes[node] = ours + theirs, our_share + their_share
        hits += 2 * sum([sums.item(row, column) for row in ours for column in theirs])
        pairs += 2 * our_share * their_share
        if hits / pairs > best:
            best, height = hits / pairs, distance
    return height


def _joined(size: int, merges: Sequence[Merge]) -> dict[int, list[int]]:
    """The stretches in each node that is left after the first `merges` of a linkage."""
    members = {index: [index] for index in range(size)}
    for node, (left, right, _) in enumerate(merges, size):
        members[node] = members.pop(left) + members.pop(right)
    return members
