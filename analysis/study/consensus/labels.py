"""Voting on labels, once the boundaries are settled.

Letters are arbitrary, so two segments get the same one where enough people gave them the same label, whichever it
was. Names mean the same to everyone and are counted directly. Gaps and unnamed segments cast no vote.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, count
from operator import sub

import numpy as np

from analysis.errors import InputError
from analysis.metrics import normalise
from analysis.scheme import LETTER, LevelScheme
from analysis.structure import GAP, Level, Segment, labelled, letter
from analysis.study.consensus.ballots import Ballot, Parts, gaps, parts_of, spellings
from analysis.study.consensus.boundaries import MINORITY
from analysis.study.consensus.groups import Votes

MAX_SEGMENTS = 5_000
MAX_ALTERNATIVES = 3
#: Each distinct pair of label and alternative doubles the SegmXML variants, so a level keeps only so many. Where a
#: fine level has gaps, the pairs of the level above show through and add to its own.
PAIRS, PAIRS_BESIDE_GAPS = 8, 3


def by_name(votes: Sequence[Sequence[Ballot]]) -> list[Segment]:
    """Each stretch's most voted label, with the minority's as alternatives. `votes` is indexed [person][stretch]."""
    spelling, segments = spellings(votes), []
    for stretch, gap in zip(zip(*votes, strict=True), gaps(votes), strict=True):
        label = _most_voted(stretch)
        others = _minority([[one.name, *map(normalise, one.choice.alternatives)] for one in stretch], label)
        segments.append(_segment(gap, spelling.get(label, ""), [spelling[name] for name in others]))
    return segments


def _most_voted(stretch: Sequence[Ballot]) -> str:
    """Among equals, the label that covers most."""
    names = [one.name for one in stretch if one.choice.label]
    if len(set(names)) < 2:
        return names[0] if names else ""
    return min((-names.count(name), -sum([one.shares.get(name, 0) for one in stretch]), name) for name in set(names))[2]


def by_grouping(
    votes: Sequence[Sequence[Ballot]],
    levels: Sequence[Level],
    times: Sequence[float],
    finer: Sequence[Level],
    meaning: LevelScheme,
    *,
    fine: bool,
) -> list[Segment]:
    """Letters from the `votes` of `levels` on "the same or not".

    A label that everyone gave a stretch stays. A group keeps its word if most people used one, or a vocabulary's label.
    """
    if len(times) - 1 > MAX_SEGMENTS:
        raise InputError(f"a consensus can have at most {MAX_SEGMENTS:,} segments on a level")
    hints = Votes([parts_of(level, times) for level in finer]) if finer else None
    lengths = list(map(sub, times[1:], times))
    groups = Votes(_all_parts(votes)).clusters(np.array(lengths), hints)
    spelling = spellings(votes)
    borrowed = levels[0].name != meaning.name
    shared = ["" if borrowed else spelling.get(_shared(stretch), "") for stretch in zip(*votes, strict=True)]
    names = _names(groups, votes, spelling, shared, _letters(meaning, levels), own_labels=bool(meaning.vocabulary))
    labels = [label or names[group] for group, label in zip(groups, shared, strict=True)]
    opinions = zip(*(_translated(person, labels, lengths) for person in votes), strict=True)
    others = [_minority(said, label) if label else {} for label, said in zip(labels, opinions, strict=True)]
    skipped = gaps(votes)
    alternatives = _strongest(labels, others, lengths, PAIRS_BESIDE_GAPS if fine and any(skipped) else PAIRS)
    return list(map(_segment, skipped, labels, alternatives))


def _shared(stretch: Sequence[Ballot]) -> str:
    """The label, normalised, that everyone who labelled the stretch gave to most of it; or none."""
    said = [one.name if one.whole else "" for one in stretch if one.choice.label]
    return said[0] if len(set(said)) == 1 and (len(said) > 1 or len(stretch) == 1) else ""


def _strongest(
    labels: Sequence[str], others: Sequence[dict[str, int]], lengths: Sequence[float], pairs: int
) -> list[list[str]]:
    """Each stretch's alternatives, keeping only the `pairs` of label and alternative with most votes over most time."""
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for label, votes, length in zip(labels, others, lengths, strict=True):
        for name, number in votes.items():
            weights[label, name] += number * length
    kept = sorted(weights, key=lambda pair: -weights[pair])[:pairs]
    return [
        [name for name in votes if (label, name) in kept] if votes else []
        for label, votes in zip(labels, others, strict=True)
    ]


def _segment(gap: bool, label: str, alternatives: Sequence[str]) -> Segment:
    return GAP if gap else _with_alternatives(label, tuple(alternatives)) if alternatives else labelled(label)


_with_alternatives = lru_cache(maxsize=4096)(Segment)


def _minority(opinions: Sequence[Sequence[str]], winner: str) -> dict[str, int]:
    """The other labels that enough people gave, the most voted first, with their votes."""
    if opinions.count([winner]) == len(opinions) or not (others := set(chain.from_iterable(opinions)) - {winner, ""}):
        return {}
    ranked = sorted([(-sum([name in names for names in opinions]), name) for name in others])
    return {name: -votes for votes, name in ranked[:MAX_ALTERNATIVES] if -votes / len(opinions) >= MINORITY}


def _all_parts(votes: Sequence[Sequence[Ballot]]) -> list[list[Parts]]:
    return [[ballot.parts for ballot in person] for person in votes]


def _letters(meaning: LevelScheme, levels: Sequence[Level]) -> Iterator[str]:
    """New letters, in the case that people use. Those made of a coarser level's are small."""
    labels = Counter([segment.label for level in levels for segment in level.segments])
    lead = sum([uses if label.islower() else -uses for label, uses in labels.items() if LETTER.fullmatch(label)])
    lower = levels[0].name != meaning.name or lead > 0
    yield from (letter(index).lower() if lower else letter(index) for index in count())


def _names(
    groups: Sequence[int],
    votes: Sequence[Sequence[Ballot]],
    spelling: dict[str, str],
    shared: Sequence[str],
    letters: Iterator[str],
    *,
    own_labels: bool,
) -> dict[int, str]:
    """Each group's `shared` label, its word, a prime on the group that most call it a variant of, or a new letter."""
    members: dict[int, list[int]] = defaultdict(list)
    for index, group in enumerate(groups):
        members[group].append(index)
    related = cache(lambda: Votes(_all_parts(votes), merge_primes=True).between(list(members.values())))
    kept = set(map(normalise, shared))
    fresh = (name for name in letters if normalise(name) not in kept)
    names = {group: label for group, label in zip(groups[::-1], shared[::-1], strict=True) if label}
    for place, (group, own) in enumerate(members.items()):
        if group in names:
            continue
        said = [person[index].name for person in votes for index in own if person[index].choice.label]
        words = sorted(label for label in said if own_labels or not LETTER.fullmatch(label))
        if not said:
            names[group] = ""
        elif 2 * len(words) > len(said):
            names[group] = _unused(spelling[Counter(words).most_common(1)[0][0]], [*names.values(), *shared])
        else:
            kinship = dict(zip(members, related()[place].tolist(), strict=True))
            kin = max(names, key=kinship.__getitem__, default=None)
            variant = kin is not None and kinship[kin] > 0.5
            names[group] = (
                _unused(names[kin], [*names.values(), *shared]) if kin is not None and variant else next(fresh)
            )
    return names


def _unused(name: str, taken: Iterable[str]) -> str:
    """`name` with as many primes as make it new. Silence is the same wherever it falls."""
    used = set(taken)
    while name in used and normalise(name) != "silence":
        name += "'"
    return name


def _translated(person: Sequence[Ballot], labels: Sequence[str], lengths: Sequence[float]) -> list[list[str]]:
    """One person's labels in the consensus's letters, matched one to one by the time they share.

    A label left over marks a difference that the consensus does not make, and becomes a prime.
    """
    shared: dict[tuple[str, str], float] = defaultdict(float)
    for ballot, label, length in zip(person, labels, lengths, strict=True):
        if ballot.whole:
            shared[ballot.name, label] += length
    pairs, matched = sorted(shared, key=lambda pair: -shared[pair]), dict[str, str]()
    for own, label in pairs:
        if own not in matched and label not in matched.values():
            matched[own] = label
    for own, label in pairs:
        if own not in matched:
            matched[own] = _unused(label, labels) if LETTER.fullmatch(own) else own
    found = [[matched[one.name]] if one.whole else [] for one in person]
    for names, one in zip(found, person, strict=True):
        if one.whole and one.choice.alternatives:
            names += [matched.get(normalise(name), name) for name in one.choice.alternatives]
    return found
