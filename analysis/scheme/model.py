"""A scheme and its parts. They are frozen and hashable; `documents` checks those that come from outside."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from hashlib import sha256
from itertools import pairwise
from typing import Any

from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level, Structure

#: Only the sameness of labels matters; a label has a meaning; named instants.
KINDS = LETTERS, NAMES, MARKS = "letters", "names", "marks"
#: The coarsest level of the form; a subdivision of its parent; on its parent's boundaries; independent of the others.
PLACES = TOP, WITHIN, ON, FREE = "top", "within", "on", "free"

#: Seconds within which two people's marks are the same mark, unless the level says otherwise.
MARK_TOLERANCE = 1.0
#: The levels that the methods give.
METHOD_LEVELS = (SECTIONS, PHRASES, FUNCTIONS)

#: What files and methods call the levels that they tell apart only by depth.
_BY_DEPTH = re.compile(rf"{SECTIONS}|{PHRASES}|level ?\d+")


@dataclass(frozen=True)
class Attribute:
    """A named field of a level's segments. Its text holds one value or, if `several`, values joined by commas."""

    name: str
    vocabulary: tuple[str, ...] = ()
    several: bool = False

    def values(self, attributes: tuple[tuple[str, str], ...]) -> list[str]:
        """This field's values among a segment's `attributes`, in the order given."""
        text = dict(attributes).get(self.name, "")
        return list(dict.fromkeys(filter(None, map(str.strip, text.split(",") if self.several else [text]))))

    def allows(self, value: str) -> bool:
        """Whether one value is in the vocabulary, in any letter case. Without a vocabulary, any is."""
        return not self.vocabulary or value.casefold() in map(str.casefold, self.vocabulary)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "vocabulary": list(self.vocabulary), "several": self.several}


@dataclass(frozen=True)
class LevelSource:
    """Which of a method's levels proposes a level, and pairs of the method's label and the level's own."""

    level: str
    labels: tuple[tuple[str, str], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return {"level": self.level, "labels": dict(self.labels)}


@dataclass(frozen=True)
class LevelScheme:
    """What one level means.

    `parent` goes with the places `within` and `on`. `classes` pairs each coarser class with its labels, where
    `solo_*` stands for every label that begins so, and `*solo*` for any that holds it.
    `in_agreement` says whether the level's names, attributes or marks
    enter a song's agreement figure. `tolerance` is in seconds, for marks.
    """

    name: str
    kind: str = LETTERS
    place: str = FREE
    parent: str | None = None
    vocabulary: tuple[str, ...] = ()
    classes: tuple[tuple[str, tuple[str, ...]], ...] = ()
    source: LevelSource | None = None
    attributes: tuple[Attribute, ...] = ()
    in_agreement: bool = True
    tolerance: float = MARK_TOLERANCE

    def allows(self, label: str) -> bool:
        """Whether `label` is in the vocabulary or in a class. A prime marks a variation, not another label."""
        if not self.vocabulary or label.casefold() in self._known:
            return True
        return label.casefold().rstrip("'′") in self._known or self.listed_class(label) is not None

    def spelled(self, label: str) -> str:
        """`label` as the vocabulary spells it, if it is there in another letter case."""
        return label if label in self.vocabulary else self._known.get(label.casefold(), label)

    def class_of(self, label: str) -> str:
        """The coarser class of `label`. A label that no class lists is a class of its own."""
        return self.listed_class(label) or label

    def listed_class(self, label: str) -> str | None:
        """The class that lists `label`, if any does."""
        exact, parts = self._members
        label = label.casefold()
        found = exact.get(label) or exact.get(label.rstrip("'′"))
        fitting = (name for part, anywhere, name in parts if (part in label if anywhere else label.startswith(part)))
        return found or next(fitting, None)

    @cached_property
    def _known(self) -> dict[str, str]:
        return {label.casefold(): label for label in self.vocabulary}

    @cached_property
    def _members(self) -> tuple[dict[str, str], list[tuple[str, bool, str]]]:
        """The class of each label; and (part of a label, whether it may be anywhere, class), longest first."""
        exact = {label.casefold(): name for name, labels in self.classes for label in (name, *labels)}
        parts = [(label.strip("*"), label[0] == "*", name) for label, name in exact.items() if label.endswith("*")]
        return exact, sorted(parts, key=lambda part: -len(part[0]))

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "name": self.name,
            "kind": self.kind,
            "place": self.place,
            "parent": self.parent,
            "vocabulary": list(self.vocabulary),
            "classes": {name: list(labels) for name, labels in self.classes},
            "source": self.source.to_dict() if self.source else None,
            "attributes": [attribute.to_dict() for attribute in self.attributes],
            "in_agreement": self.in_agreement,
        }
        return data | {"tolerance": self.tolerance} if self.kind == MARKS else data


@dataclass(frozen=True)
class Scheme:
    """Levels in the order in which they are shown. A scheme without levels is false, and means that none is given.

    `stated` is false for one that was only assumed from the annotations.
    """

    levels: tuple[LevelScheme, ...] = ()
    stated: bool = True

    def __bool__(self) -> bool:
        return bool(self.levels)

    def __hash__(self) -> int:
        return hash(self.key)

    def __iter__(self) -> Iterator[LevelScheme]:
        return iter(self.levels)

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __getitem__(self, name: str) -> LevelScheme:
        """What the level `name` means, even if it is not listed, as an imported level or a method's may not be.

        Such a level has letters and is free, but for the names that files and methods give: `functions` has names, on
        `sections`, and `sections`, `phrases`, `level3` and so on are depths of the form.
        """
        if name in self._by_name:
            return self._by_name[name]
        if name == FUNCTIONS:
            return LevelScheme(name, NAMES, ON, SECTIONS, source=LevelSource(name), in_agreement=False)
        by_depth = not (self.stated and self.levels) or _BY_DEPTH.fullmatch(name)
        return LevelScheme(name, LETTERS, WITHIN if by_depth else FREE)

    @cached_property
    def _by_name(self) -> dict[str, LevelScheme]:
        return {level.name: level for level in self.levels}

    @cached_property
    def key(self) -> str:
        """A short text that differs between any two schemes."""
        return sha256(json.dumps([self.to_dict(), self.stated], sort_keys=True).encode()).hexdigest()[:12]

    @property
    def names(self) -> list[str]:
        return list(self._by_name)

    @property
    def segment_names(self) -> list[str]:
        """The names of the levels that are not marks."""
        return [level.name for level in self.levels if level.kind != MARKS]

    @property
    def vocabulary(self) -> dict[str, list[str]]:
        """The labels of each level that has a vocabulary."""
        return {level.name: list(level.vocabulary) for level in self.levels if level.vocabulary}

    @property
    def main(self) -> str | None:
        """The name of the level that stands for the form: the top one, or else the first of segments."""
        return next((level.name for level in self.levels if level.place == TOP), next(iter(self.segment_names), None))

    def names_in(self, structure: Structure) -> list[str]:
        """The levels of `structure` that are what the scheme says: segments, and then marks."""
        segments = [name for name in structure.names if self[name].kind != MARKS]
        return segments + [name for name in structure.mark_names if self[name].kind == MARKS]

    def ordered(self, names: Iterable[str]) -> list[str]:
        """`names` without repeats: the stated levels in the scheme's order, and then the others as they come."""
        places = {name: place for place, name in enumerate(self.names if self.stated else ())}
        return sorted(dict.fromkeys(names), key=lambda name: places.get(name, len(places)))

    def main_of(self, names: list[str]) -> str | None:
        """Which of the levels `names` stands for the form: the coarsest of the hierarchy, or else any of segments."""
        segments = [name for name in names if self[name].kind != MARKS]
        preferred = (self.main, SECTIONS, *filter(self.in_hierarchy, segments), *segments)
        return next((name for name in preferred if name in segments), None)

    def main_level(self, structure: Structure) -> Level | None:
        """The level of `structure` that stands for its form; None if it has no segments."""
        name = self.main_of(structure.names)
        return structure[name] if name else None

    def in_hierarchy(self, name: str) -> bool:
        """Whether the level is the top one or subdivides it, and so enters the L-measure."""
        level = self[name]
        return level.place == TOP or (level.place == WITHIN and (not level.parent or self.in_hierarchy(level.parent)))

    def hierarchy(self, structure: Structure) -> tuple[Level, ...]:
        """The levels of `structure` that make up its form, coarsest first."""
        return tuple([structure.levels[place] for place in _form(self, tuple(structure.names))])

    def nestings(self, structure: Structure) -> list[tuple[Level, Level]]:
        """(coarse, fine) for each level of `structure` that lies within another of its levels, coarsest first."""
        form = self.hierarchy(structure)
        above = {fine.name: coarse for coarse, fine in pairwise(form)}
        pairs = []
        for fine in (*form, *(level for level in structure.levels if not self.in_hierarchy(level.name))):
            meaning = self[fine.name]
            parent = structure.get(meaning.parent or "") if self.stated and meaning.place == WITHIN else None
            if coarse := parent or above.get(fine.name):
                pairs.append((coarse, fine))
        return pairs

    def with_vocabulary(self, vocabulary: dict[str, list[str]]) -> Scheme:
        """A copy in which each level has the labels that `vocabulary` gives under its name, or takes any."""
        levels = (replace(level, vocabulary=tuple(vocabulary.get(level.name, ()))) for level in self.levels)
        return replace(self, levels=tuple(levels))

    def to_dict(self) -> dict[str, Any]:
        """The JSON form, with every field. `scheme_from_dict` reads it."""
        return {"levels": [level.to_dict() for level in self.levels]}


NO_SCHEME = Scheme()


@lru_cache(maxsize=256)
def _form(scheme: Scheme, names: tuple[str, ...]) -> list[int]:
    """The places among `names` of the levels of the hierarchy. Those that the scheme states come in its order."""
    form = list(filter(scheme.in_hierarchy, names))
    if scheme.stated:
        listed = (name for name in scheme.names if name in form)
        form = [next(listed) if name in scheme else name for name in form]
    return list(map(names.index, form))
