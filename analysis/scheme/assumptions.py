"""The only guesses at what levels mean: from bare names, and from annotations that come without a scheme."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache

from analysis.scheme.model import (
    FREE,
    LETTERS,
    MARKS,
    NAMES,
    ON,
    TOP,
    WITHIN,
    Attribute,
    LevelScheme,
    LevelSource,
    Scheme,
)
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level, Structure

#: A label that only tells parts apart (A, b', C2), as against a word that names them.
LETTER = re.compile(r"[^\W\d_]{1,2}[\d']*")

#: Three letters, or any of the characters of Chinese, Japanese and Korean, whose words are short.
_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]")
#: Words that annotators use among letters too.
_NOT_MUSIC = {"silence", "end"}


def plain(names: Sequence[str]) -> Scheme:
    """The scheme of a bare list of level `names`, coarsest first: letters that nest, and `functions` on the first.

    A method's levels propose their namesakes or, if there is none, the first two.
    """
    form = [name for name in names if name != FUNCTIONS]
    sources = {name: name for name in (SECTIONS, PHRASES) if name in form}
    sources = sources or dict(zip(form, (SECTIONS, PHRASES), strict=False))
    parents = dict(zip(form[1:], form, strict=False))
    levels = []
    for name in names:
        if name == FUNCTIONS:
            place, parent = (ON, form[0]) if form else (FREE, None)
            levels.append(LevelScheme(name, NAMES, place, parent, source=LevelSource(name), in_agreement=False))
        else:
            source = LevelSource(sources[name]) if name in sources else None
            place = WITHIN if name in parents else TOP
            levels.append(LevelScheme(name, LETTERS, place, parents.get(name), source=source))
    return Scheme(tuple(levels))


def assumed(structures: Iterable[Structure]) -> Scheme:
    """What the levels of `structures` are taken to mean when no scheme is given.

    They are depths of one form, apart from `functions` and marks. A level has names if most annotations use words on
    it. An attribute that two annotations give is scored and merged, but stays out of the agreement figure of letters.
    """
    levels: defaultdict[str, list[Level]] = defaultdict(list)
    marks: dict[str, None] = {}
    for structure in structures:
        for level in structure.levels:
            levels[level.name].append(level)
        marks |= dict.fromkeys(structure.mark_names)
    found = ((name, 2 * sum(map(has_words, own)) > len(own), _attributes(own)) for name, own in levels.items())
    return _scheme(tuple(found), tuple(name for name in marks if name not in levels))


@lru_cache(maxsize=256)
def _scheme(levels: tuple[tuple[str, bool, tuple[Attribute, ...]], ...], marks: tuple[str, ...]) -> Scheme:
    form = [name for name, _, _ in levels if name != FUNCTIONS]
    top = SECTIONS if SECTIONS in form else next(iter(form), None)
    found = []
    for name, words, attributes in levels:
        if name == FUNCTIONS:
            level = LevelScheme(name, NAMES, ON if top else FREE, top, source=LevelSource(name), in_agreement=not top)
        else:
            place = TOP if name == top else WITHIN
            level = LevelScheme(name, NAMES if words else LETTERS, place, in_agreement=words and name == top)
        found.append(replace(level, attributes=attributes))
    return Scheme((*found, *(LevelScheme(name, MARKS, in_agreement=False) for name in marks)), stated=False)


def has_words(level: Level) -> bool:
    """Whether more of the level's labels are words than letters."""
    return sum([_wordiness(segment.label) for segment in level.segments]) > 0


@lru_cache(maxsize=8192)
def _wordiness(label: str) -> int:
    """1 for a word, -1 for a letter, and 0 for what is found among both."""
    if not label or label.casefold() in _NOT_MUSIC:
        return 0
    return 1 if _WORD.search(label) else -1


def _attributes(levels: Sequence[Level]) -> tuple[Attribute, ...]:
    """A comma in any of an attribute's texts means that it holds several values."""
    users: defaultdict[str, set[int]] = defaultdict(set)
    several = set()
    for index, level in enumerate(levels):
        for name, text in [pair for segment in level.segments if segment.attributes for pair in segment.attributes]:
            users[name].add(index)
            if "," in text:
                several.add(name)
    return tuple(Attribute(name, several=name in several) for name in sorted(users) if len(users[name]) > 1)
