"""Function accuracy: whether two annotations call the same time verse, chorus and so on, on whichever level they do."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache

from analysis.memory import Memo
from analysis.metrics.labels import normalise
from analysis.scheme import NAMES, ON, LevelScheme, Scheme
from analysis.scheme.assumptions import has_words
from analysis.structure import FUNCTIONS, Level, Structure

#: Each class with its labels, as a scheme's level has them.
Classes = tuple[tuple[str, tuple[str, ...]], ...]

#: The seven classes of Wang, Hung and Smith (2022), and All-In-One's names for the silence at each end.
SEVEN_CLASSES: Classes = (
    ("verse", ("*verse*", "*prechorus*", "*pre-chorus*", "*pre chorus*", "*pre_chorus*")),
    ("verse", ("*rap*", "*section*", "*slow*", "*build*", "*dialog*")),
    ("intro", ("*intro*", "*fadein*", "*opening*")),
    ("chorus", ("*chorus*", "*refrain*", "*theme*", "*stutter*")),
    ("bridge", ("*bridge*", "*trans*")),
    ("inst", ("*inst*", "*break*", "*interlude*", "*impro*", "*solo*")),
    ("outro", ("*out*", "*coda*", "*ending*")),
    ("silence", ("*silence*", "start", "end")),
)
#: The class of any other label.
OTHERWISE = "inst"

_SEVEN = LevelScheme(FUNCTIONS, NAMES, classes=SEVEN_CLASSES)


def function_level(structure: Structure, scheme: Scheme, classes: Classes) -> Level | None:
    """`functions`, or a level in its place, if it has words; or else the main level if at least half of its labels are
    the built-in map's.

    With `classes` of one's own, any words will do there too.
    """
    for level in structure.levels:
        meaning = scheme[level.name]
        takes_functions = meaning.place == ON and meaning.source and meaning.source.level == FUNCTIONS
        if (takes_functions or level.name == FUNCTIONS) and has_words(level):
            return level
    if (main := scheme.main_level(structure)) and has_words(main):
        return main if classes or sum(_vote(each.label) for each in main.segments) >= 0 else None
    return None


@lru_cache(maxsize=8192)
def _vote(label: str) -> int:
    """1 for a function, -1 for any other label, and 0 for what is found among letters too."""
    found = _SEVEN.listed_class(label)
    return 0 if not label or found == "silence" else 1 if found else -1


def function_classes(labels: Iterable[str | None], classes: Classes) -> list[str]:
    """The class of each normalised label, by `classes` or else the built-in map. An unnamed segment has ""."""
    known = _known(classes)
    return [known[label] if label else "" for label in labels]


@lru_cache(maxsize=8)
def _known(classes: Classes) -> Memo[str, str]:
    meaning = LevelScheme(FUNCTIONS, NAMES, classes=classes or (*SEVEN_CLASSES, (OTHERWISE, ("*",))))
    return Memo(lambda label: normalise(meaning.class_of(label)))
