import pytest

from annotator.imports.models import repairs
from annotator.jobs import inline
from annotator.songs import choices


@pytest.fixture
def large(world, monkeypatch):
    """The `world`, with limits so low that its project counts as large."""
    for unit in ("songs", "annotations to repair", "annotations to lint"):
        monkeypatch.setitem(inline.LIMITS, unit, 0)
    monkeypatch.setattr(choices, "MOST_LISTED", 0)
    monkeypatch.setattr(repairs, "PREVIEWED", 4)
    monkeypatch.setattr(repairs, "SAMPLED", 4)
    return world
