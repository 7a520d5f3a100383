"""Why a save or a submission is refused."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from analysis.errors import InputError
from analysis.lint.rules import Problem
from annotator.annotations.revisions import Revision


class StaleBase(Exception):
    """Someone saved `newer` after the revision that this change was based on."""

    def __init__(self, newer: Revision | None) -> None:
        super().__init__("the annotation has been changed elsewhere")
        self.newer = newer


class AudioReplaced(StaleBase):
    """A change was made on a recording that the song no longer has.

    `carried` is a save that does the same on the present recording, `audio`, or None if there can be none.
    """

    def __init__(self, newer: Revision | None, audio: str, carried: dict[str, Any] | None) -> None:
        super().__init__(newer)
        self.audio = audio
        self.carried = carried


class BreaksRules(InputError):
    def __init__(self, found: Sequence[Problem]) -> None:
        super().__init__(found[0].message)
        self.problems = found
