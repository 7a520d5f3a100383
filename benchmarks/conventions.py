"""Billboard's labels as projects with other guidelines would have them.

The continuation was trained on conventions like those of `FAMILIAR`, and on none of `OTHERS`.
"""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from pathlib import Path

from analysis.engine.learning.wording import SILENCE
from analysis.engine.training.corpus import Labelled
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level

Rows = list[tuple[float, float, str]]
Convention = Callable[[Rows, Rows, Rows], Rows]

GERMAN = {"intro": "Vorspiel", "verse": "Strophe", "chorus": "Kehrreim", "bridge": "Brücke", "outro": "Nachspiel"}
BLOCKS = {"intro": "opening", "verse": "strophe", "chorus": "refrain", "bridge": "middle", "outro": "ending"}


def _read(table: Path) -> Rows:
    form = Labelled.read(table)
    return list(zip(form.times[:-1].tolist(), form.times[1:].tolist(), form.labels.tolist(), strict=True))


def _merged(rows: Rows) -> Rows:
    runs = (list(run) for _, run in groupby(rows, key=lambda row: row[2]))
    return [(run[0][0], run[-1][1], run[0][2]) for run in runs]


def _within(phrases: Rows, start: float, end: float) -> list[tuple[float, float]]:
    return [(first, last) for first, last, _ in phrases if start <= first < end] or [(start, end)]


def usual(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Billboard's own letters."""
    return sections


def blocks(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Functions in other words, and neighbours with the same word are one. Whatever has no word is a break."""
    words = BLOCKS | {SILENCE: SILENCE}
    return _merged([(start, end, words.get(function, "break")) for start, end, function in functions])


def lines(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Each line is a segment, numbered within its section: a1, a2, b1."""
    return [
        (*line, SILENCE if letter == SILENCE else f"{letter.lower()}{place + 1}")
        for start, end, letter in sections
        for place, line in enumerate(_within(phrases, start, end))
    ]


def counted(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Sections in German, with the verses and choruses counted: Vorspiel, Strophe 1, Kehrreim 1, Strophe 2."""
    seen = Counter[str]()
    rows = []
    for start, end, label in functions:
        seen[label] += 1
        word = SILENCE if label == SILENCE else GERMAN.get(label, "Zwischenspiel")
        rows.append((start, end, f"{word} {seen[label]}" if label in ("verse", "chorus") else word))
    return rows


def cycles(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """A cycle runs from a verse to the next verse that follows something else: lead-in, cycle 1, cycle 2."""
    count = 0
    rows = []
    for start, end, label in _merged(functions):
        count += label == "verse"
        rows.append((start, end, SILENCE if label == SILENCE else f"cycle {count}" if count else "lead-in"))
    return _merged(rows)


def halves(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """A section of 12 s or more is cut at its middle, and each half has a name: verse-call, verse-answer."""
    rows = []
    for start, end, label in functions:
        middle = (start + end) / 2
        halved = [(start, middle, f"{label}-call"), (middle, end, f"{label}-answer")]
        rows += halved if end - start >= 12 and label != SILENCE else [(start, end, label)]
    return rows


def openings(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Each section's first line is its head, and the rest its body."""
    rows = []
    for start, end, label in sections:
        cut = _within(phrases, start, end)[0][1]
        rows += [(start, end, label)] if label == SILENCE else [(start, cut, "head"), (cut, end, "body")]
    return [row for row in rows if row[0] < row[1]]


def hooks(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Each line of a chorus is a hook. Whatever lies between choruses is one stretch."""
    rows: Rows = []
    for start, end, label in _merged([(a, b, x if x in ("chorus", SILENCE) else "stretch") for a, b, x in functions]):
        each = [(first, last, "hook") for first, last in _within(phrases, start, end)]
        rows += each if label == "chorus" else [(start, end, label)]
    return rows


def novelty(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """A section is new or heard before, and neighbours that are alike in this are one."""
    letters = [label for _, _, label in sections]
    words = ("again" if label in letters[:place] else "new" for place, label in enumerate(letters))
    return _merged([(a, b, x if x == SILENCE else word) for (a, b, x), word in zip(sections, words, strict=True)])


def roman(sections: Rows, functions: Rows, phrases: Rows) -> Rows:
    """Every three lines of a section are a segment, named by the section's letter in Roman numerals."""
    numerals = dict(zip("ABCDEFGH", ("I", "II", "III", "IV", "V", "VI", "VII", "VIII"), strict=True))
    rows = []
    for start, end, label in sections:
        starts = [first for first, _ in _within(phrases, start, end)[::3]]
        rows += [(a, b, numerals.get(label, label)) for a, b in zip(starts, [*starts[1:], end], strict=True)]
    return rows


FAMILIAR: dict[str, Convention] = {each.__name__: each for each in (usual, blocks, lines)}
OTHERS: dict[str, Convention] = {
    each.__name__: each for each in (counted, cycles, halves, openings, hooks, novelty, roman)
}


def styled(path: Path, style: str) -> Level:
    """The level `sections` of the Billboard song at `path`, in a `style` of `FAMILIAR` or `OTHERS`."""
    levels = (_read(path.with_suffix(f".{level}.lab")) for level in (SECTIONS, FUNCTIONS, PHRASES))
    starts, ends, labels = zip(*(FAMILIAR | OTHERS)[style](*levels), strict=True)
    return Level.of(SECTIONS, [*starts, ends[-1]], labels)
