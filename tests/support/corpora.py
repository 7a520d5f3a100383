"""The public corpora that some tests and benchmarks read. They are not part of the project: see docs/corpora.md."""

import pytest

from benchmarks.common import DATA, ROOT

__all__ = ["DATA", "ROOT", "needs_data", "needs_unpublished_data"]

#: Takes the folders of `DATA` that the test reads. Where one is absent the test is skipped, which fails in CI.
needs_data = pytest.mark.needs_data
#: For what no publisher offers. In corpora that `benchmarks.corpora` built, CI too lets such a test be skipped.
needs_unpublished_data = pytest.mark.needs_unpublished_data
