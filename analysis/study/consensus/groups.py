"""Which stretches are of one kind, from people's votes on "the same or not"."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

#: How much the votes of the next finer level count: sections made of the same phrases are more likely one kind.
HINT = 0.25

#: What one person called each stretch: the share of it under each label.
Shares = Sequence[Mapping[str, float]]


def agreement(people: Sequence[Shares]) -> np.ndarray:
    """For each pair of stretches, the share of those who labelled both that labelled them alike."""
    return _agreement(list(map(_table, people)), [1.0] * len(people))


def _agreement(tables: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    size = len(tables[0])
    alike, voters = np.zeros((2, size, size), np.float32)
    for table, weight in zip(tables, weights, strict=True):
        labelled = table.sum(axis=1)
        alike += weight * table @ table.T
        voters += (weight * labelled)[:, None] * labelled
    return alike / np.maximum(voters, 1e-9)


def clusters(people: Sequence[Shares], lengths: np.ndarray, finer: Sequence[Shares] = ()) -> list[int]:
    """A group number for each stretch. Someone who calls much alike says less by it, and has the lighter vote."""
    lengths, tables = lengths / lengths.sum(), list(map(_table, people))
    lumped = [float(np.square(lengths @ table).sum()) for table in tables]
    usual = sum(lumped) / len(lumped)
    votes = _agreement(tables, [1 / (own + usual + 1e-9) for own in lumped])
    if finer:
        votes += HINT * (agreement(finer) - votes)
    return _best_cut(votes, lengths)


def _best_cut(votes: np.ndarray, lengths: np.ndarray) -> list[int]:
    """Average linkage, stopped where the groups are closest to the votes in pairwise F.

    Groups with a majority are always joined, and the finer level alone never joins any.
    """
    from scipy.cluster.hierarchy import linkage
    from scipy.spatial.distance import squareform

    if len(votes) == 1:
        return [0]
    tree = linkage(squareform((1 - votes).clip(0, 1), checks=False), "average").tolist()
    merges = [(int(left), int(right), distance) for left, right, distance, _ in tree if distance < 1 - HINT - 1e-3]
    sure = sum([distance < 0.5 for _, _, distance in merges])
    members = _joined(len(votes), merges[:sure])
    groups = _numbers(members)
    if sure == len(merges):
        return groups
    same = np.equal.outer(groups, groups)
    hits, pairs = lengths @ (votes * same) @ lengths, lengths @ votes @ lengths + lengths @ same @ lengths
    best, height = hits / pairs, -1.0
    for node, (left, right, distance) in enumerate(merges[sure:], len(votes) + sure):
        ours, theirs = members.pop(left), members.pop(right)
        members[node] = ours + theirs
        our_lengths, their_lengths = lengths.take(ours), lengths.take(theirs)
        hits += 2 * our_lengths @ votes.take(ours, 0).take(theirs, 1) @ their_lengths
        pairs += 2 * our_lengths.sum() * their_lengths.sum()
        if hits / pairs > best:
            best, height = hits / pairs, distance
    return groups if height < 0 else _numbers(_joined(len(votes), [one for one in merges if one[2] <= height]))


def _joined(size: int, merges: Sequence[tuple[int, int, float]]) -> dict[int, list[int]]:
    """The stretches in each node that is left after the first `merges` of a linkage."""
    members = {index: [index] for index in range(size)}
    for node, (left, right, _) in enumerate(merges, size):
        members[node] = members.pop(left) + members.pop(right)
    return members


def _numbers(members: Mapping[int, Sequence[int]]) -> list[int]:
    """Each stretch's node."""
    nodes = {index: node for node, own in members.items() for index in own}
    return [nodes[index] for index in range(len(nodes))]


def _table(shares: Shares) -> np.ndarray:
    """Stretches by labels."""
    columns = {label: index for index, label in enumerate(sorted(set().union(*shares)))}
    table = np.zeros((len(shares), len(columns)), np.float32)
    places = [row * len(columns) + columns[label] for row, one in enumerate(shares) for label in one]
    table.put(places, [share for one in shares for share in one.values()])
    return table
