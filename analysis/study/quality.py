"""Fair checks on a participant's work.

Experts differ too, mostly in how finely they cut. So a reading is scored against whichever level of whichever
reference suits it best, the pass mark comes from the scores that experts give one another, and nobody fails on one
song. Letters are not scored: one letter for everything already earns a high pairwise F. Names from a vocabulary are.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from analysis.metrics import DEFAULT, Protocol, measure, normalise
from analysis.metrics.aligned import Aligned
from analysis.metrics.boundaries import SLACK, match
from analysis.metrics.scoring import confusions
from analysis.metrics.spans import Span, span_of
from analysis.scheme import NAMES, NO_SCHEME, LevelScheme, Scheme, adopted
from analysis.structure import Level, Structure

TOLERANCE = 3.0
#: Names that agree this well earn full marks. Experts name less alike than they cut, and must pass as often.
FULL_KAPPA = 0.4
#: The share of experts whom the pass mark may fail.
EXPERTS_FAILED = 0.005
#: The fewest songs that any flag rests on, and the most that raise the pass mark.
MIN_SONGS, MAX_SONGS = 2, 10
#: Songs with two experts each that a project needs before they replace SALAMI's in setting the pass mark.
ENOUGH_EXPERT_SONGS = 100

#: What `python -m benchmarks.gold` finds on its calibration half of SALAMI (Smith et al. 2011): the experts' mean
#: score, and the pass marks for two to ten gold songs.
SALAMI_MEAN = 0.68
SALAMI_MARKS = (0.27, 0.35, 0.4, 0.44, 0.46, 0.47, 0.49, 0.5, 0.51)

LEAST_HEARD = 0.7
#: Listening at double speed takes this share of a song's length.
LEAST_PACE = 0.5
LEAST_PEER_SCORE = 0.15


def _cuts(first: Level, second: Level) -> tuple[list[float], list[float], Span]:
    span = span_of((first, second))
    return Aligned(first, span, DEFAULT).interior, Aligned(second, span, DEFAULT).interior, span


def _covered(times: Sequence[float], span: Span) -> float:
    """The share of the span that lies within the tolerance of one of `times`."""
    total, reached = 0.0, span[0]
    for time in times:
        end = min(time + TOLERANCE, span[1])
        total += end - max(time - TOLERANCE, reached)
        reached = end
    return total / (span[1] - span[0])


def beyond_chance(reference: Level, estimate: Level) -> float | None:
    """Boundary F at 3 s, rescaled so that as many taps placed blindly give about 0. None if the reference has no cut.

    Without the rescaling, a tap every five seconds matches an expert's phrases as well as another expert does.
    """
    wanted, given, span = _cuts(reference, estimate)
    if not wanted:
        return None
    lucky = min(len(given) * _covered(wanted, span), len(wanted) * _covered(given, span))
    room = (len(wanted) + len(given)) / 2 - lucky
    return (len(match(wanted, given, TOLERANCE + SLACK)) - lucky) / room if room > SLACK else 0.0


def _form(structure: Structure, scheme: Scheme) -> tuple[Level, ...]:
    """The levels of the form or, under a scheme that has only free ones, its first."""
    first = None if scheme.in_hierarchy(scheme.main or "") else structure.get(scheme.main or "")
    return (first,) if first else scheme.hierarchy(structure)


def closest(
    references: Iterable[Structure], reading: Structure, scheme: Scheme = NO_SCHEME
) -> tuple[float, Level] | None:
    """The best score of the reading's coarsest level against any level of any reference, and that level."""
    levels = [level for reference in references for level in _form(reference, scheme)]
    scored = [(beyond_chance(level, own), level) for own in _form(reading, scheme)[:1] for level in levels]
    return max(((score, level) for score, level in scored if score is not None), key=lambda s: s[0], default=None)


def best_score(references: Sequence[Structure], reading: Structure, scheme: Scheme = NO_SCHEME) -> float | None:
    """The score of the `closest` boundaries or, where names are scored too, its mean with the best score for names."""
    if (found := closest(references, reading, scheme)) is None:
        return None
    meaning = scheme[_form(reading, scheme)[0].name]
    named = (_names(reference, reading, meaning, scheme) for reference in references)
    best = max((score for score in named if score is not None), default=None)
    return found[0] if best is None else fmean((found[0], min(max(best / FULL_KAPPA, 0), 1)))


def _names(reference: Structure, reading: Structure, meaning: LevelScheme, scheme: Scheme) -> float | None:
    """Cohen's kappa of the labels' classes, over the time that the reference names.

    None where it would be unfair or says nothing: without a vocabulary to choose from, or with only one right answer.
    """
    if not (meaning.kind == NAMES and meaning.in_agreement and meaning.vocabulary):
        return None
    table = confusions(reference, reading, Protocol(scheme=scheme)).get(meaning.name, {})
    cells = [(row, column) for row in table if row and meaning.allows(row) for column in table[row]]
    classes = [[normalise(meaning.class_of(label), merge_primes=True) for label in cell] for cell in cells]
    if len({wanted for wanted, _ in classes}) < 2:
        return None
    wanted, given = np.array(classes).T
    shares = np.array([table[row][column] for row, column in cells])
    shares /= shares.sum()
    lucky = sum(shares[wanted == name].sum() * shares[given == name].sum() for name in np.unique(wanted))
    return float((shares[wanted == given].sum() - lucky) / (1 - lucky))


def expert_scores(experts: Sequence[Structure], scheme: Scheme = NO_SCHEME) -> list[float]:
    """Each expert's score on one song, with the others as references."""
    scores = (best_score([*experts[:index], *experts[index + 1 :]], own, scheme) for index, own in enumerate(experts))
    return [score for score in scores if score is not None]


@dataclass(frozen=True, slots=True)
class PassMarks:
    """The least mean score that passes, for two gold songs, three, and so on: more songs leave less room for luck."""

    marks: tuple[float, ...]
    expert_mean: float
    source: str

    @classmethod
    def from_experts(cls, scores: Sequence[float], source: str) -> PassMarks:
        draws = np.random.default_rng(0).choice(scores, (20_000, MAX_SONGS))
        marks = np.quantile(draws.cumsum(1) / np.arange(1, MAX_SONGS + 1), EXPERTS_FAILED, axis=0)
        return cls(tuple(marks[MIN_SONGS - 1 :].round(2).tolist()), round(fmean(scores), 2), source)

    @classmethod
    def for_songs(cls, experts: Iterable[Sequence[Structure]], scheme: Scheme = NO_SCHEME) -> PassMarks:
        """From `experts`, the references of each gold song, if there are enough songs; otherwise SALAMI's.

        A few songs say too little about how well experts agree, and a mark that followed them down would let careless
        work through.
        """
        several = [song for song in experts if len(song) > 1]
        songs = (
            list(filter(None, (expert_scores(song, scheme) for song in several)))
            if len(several) >= ENOUGH_EXPERT_SONGS
            else []
        )
        if len(songs) < ENOUGH_EXPERT_SONGS:
            return cls(SALAMI_MARKS, SALAMI_MEAN, "SALAMI’s experts")
        return cls.from_experts([score for song in songs for score in song], "the gold songs’ experts")

    def mark(self, songs: int) -> float | None:
        return self.marks[min(songs, MAX_SONGS) - MIN_SONGS] if songs >= MIN_SONGS else None


def unchanged(proposal: Structure, reading: Structure, scheme: Scheme = NO_SCHEME) -> bool:
    """Whether the reading's coarsest level is the proposal's: the same cuts, and the same parts grouped together."""
    proposal = adopted(proposal, scheme)
    if not (scheme.hierarchy(proposal) and scheme.hierarchy(reading)):
        return False
    shown, own = (
        proposal.get(scheme.hierarchy(reading)[0].name) or scheme.hierarchy(proposal)[0],
        scheme.hierarchy(reading)[0],
    )
    first, second, span = _cuts(shown, own)
    same_cuts = len(first) == len(second) == len(match(first, second, 0.05))
    return same_cuts and (measure("pairwise_f", shown, own, span=span) or 1) > 0.99


def pull(proposal: Structure, reading: Structure, scheme: Scheme = NO_SCHEME) -> float | None:
    """How close the reading's coarsest level is to the proposal's: boundary F at 0.5 s."""
    proposal = adopted(proposal, scheme)
    if not (scheme.hierarchy(proposal) and scheme.hierarchy(reading)):
        return None
    own = scheme.hierarchy(reading)[0]
    return measure("boundary_f_0.5", proposal.get(own.name) or scheme.hierarchy(proposal)[0], own)


@dataclass(frozen=True, slots=True)
class Feedback:
    """A practice reading beside the reference level that it is closest to. Times are seconds."""

    reference: Level
    found: list[float]
    missed: list[float]
    extra: list[float]

    @property
    def wanted(self) -> int:
        """How many boundaries the reference has, without the edges of its silence."""
        return len(self.found) + len(self.missed)


def feedback(references: Iterable[Structure], reading: Structure, scheme: Scheme = NO_SCHEME) -> Feedback | None:
    if (best := closest(references, reading, scheme)) is None:
        return None
    wanted, given, _ = _cuts(best[1], _form(reading, scheme)[0])
    hits = dict(match(wanted, given, TOLERANCE + SLACK))
    missed = [time for index, time in enumerate(wanted) if index not in hits]
    extra = [time for index, time in enumerate(given) if index not in hits.values()]
    return Feedback(best[1], [wanted[index] for index in hits], missed, extra)


@dataclass(frozen=True, slots=True)
class Evidence:
    """What one submitted song says about its author. `pace` is working time over the song's length."""

    heard: float
    pace: float | None = None
    gold: float | None = None
    peers: float | None = None
    copied: bool = False


@dataclass(frozen=True, slots=True)
class Flag:
    kind: str
    reason: str


def flags(songs: Sequence[Evidence], marks: PassMarks, *, gold_due: int | None = None) -> list[Flag]:
    """Reasons for a person to look at the work in `songs`, with gold held to `marks`. They decide nothing.

    For someone who has finished, `gold_due` is how many gold songs they should have had. No more evidence will come
    then, so too little of it is a reason too.
    """
    reasons = {
        "gold": _gold([song.gold for song in songs if song.gold is not None], marks),
        "heard": _heard([song.heard for song in songs]),
        "time": _pace([song.pace for song in songs if song.pace is not None]),
        "peers": _peers([song.peers for song in songs if song.peers is not None]),
        "copied": _copied([song.copied for song in songs]),
        "evidence": None if gold_due is None else _too_little(songs, marks, gold_due),
    }
    return [Flag(kind, reason) for kind, reason in reasons.items() if reason]


def _too_little(songs: Sequence[Evidence], marks: PassMarks, gold_due: int) -> str | None:
    gold = [song.gold for song in songs if song.gold is not None]
    doubts = []
    if len(gold) < MIN_SONGS <= gold_due:
        doubts.append(f"{len(gold)} of {gold_due} gold songs scored")
    elif len(gold) == 1 and gold[0] < marks.marks[0]:
        doubts.append(f"scored {gold[0]:.2f} on their only gold song")
    if len(songs) == 1:
        [song] = songs
        if song.heard < LEAST_HEARD:
            doubts.append(f"heard {song.heard:.0%} of their only song")
        if song.pace is not None and song.pace < LEAST_PACE:
            doubts.append(f"worked for {song.pace:.0%} of their only song’s length")
        if song.copied:
            doubts.append("their only song is the proposal unchanged")
    return f"Too little evidence to approve: {'; '.join(doubts)}." if doubts else None


def _gold(scores: Sequence[float], marks: PassMarks) -> str | None:
    mark = marks.mark(len(scores))
    if mark is None or fmean(scores) >= mark:
        return None
    return (
        f"Scored {fmean(scores):.2f} on {len(scores)} gold songs; "
        f"the pass mark is {mark:.2f}, and experts average {marks.expert_mean:.2f}."
    )


def _heard(shares: Sequence[float]) -> str | None:
    if sum(share < LEAST_HEARD for share in shares) < MIN_SONGS or fmean(shares) >= LEAST_HEARD:
        return None
    return f"Heard {fmean(shares):.0%} of the music, over {len(shares)} songs."


def _pace(paces: Sequence[float]) -> str | None:
    if sum(pace < LEAST_PACE for pace in paces) < MIN_SONGS or median(paces) >= LEAST_PACE:
        return None
    return f"Typically worked for {median(paces):.0%} of a song’s length, over {len(paces)} songs."


def _peers(scores: Sequence[float]) -> str | None:
    if len(scores) <= MIN_SONGS or fmean(scores) >= LEAST_PEER_SCORE:
        return None
    return f"Matched no other participant much better than chance ({fmean(scores):.2f}), over {len(scores)} songs."


def _copied(copies: Sequence[bool]) -> str | None:
    if sum(copies) < MIN_SONGS or fmean(copies) <= 0.5:
        return None
    return f"Submitted the proposal unchanged for {sum(copies)} of {len(copies)} songs."
