"""Reading a model's cross-validated scores, for those who need not load the engine."""

from collections.abc import Mapping
from typing import Any

from analysis.methods.catalogue import DEFAULT_METHOD, METHODS
from analysis.metrics import METRICS

#: A model learns from so many songs.
FEWEST_SONGS, MOST_SONGS = 3, 300
ENGINE_CHANGED = (
    "The engine has changed since this model was trained. The model still works, but its scores and confidences were "
    "measured with the earlier engine; train it again to renew them."
)
#: The engine's version when scores did not yet name it.
_FIRST_ENGINE = "2"


def is_better(scores: Mapping[str, Any]) -> bool:
    """Whether a model with these `scores` beat the default engine."""
    return (scores["overall"]["model"] or 0) > (scores["overall"]["default"] or 0)


def engine_has_changed(scores: Mapping[str, Any]) -> bool:
    """Whether these `scores` were measured with another version of the engine."""
    return scores.get("engine", _FIRST_ENGINE) != METHODS[DEFAULT_METHOD].version


def titled(scores: Mapping[str, Any]) -> list[dict[str, Any]]:
    """The rows of a model's `scores`, each with the `title` of its measure."""
    return [row | {"title": METRICS[row["measure"]].title} for row in scores["measures"]]
