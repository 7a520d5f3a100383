import os
import shutil

import pytest

from benchmarks.common import BUILT, DATA

pytest_plugins = ["tests.support.browser"]

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(autouse=True)
def nothing_left_from_other_tests():
    """Only the database is rolled back. Stored files and caches are keyed by content, which many tests share."""
    from django.conf import settings
    from django.core.cache import cache

    from annotator.learning import continuing

    shutil.rmtree(settings.DISPOSABLE_FILES, ignore_errors=True)
    cache.clear()
    continuing._cues.cache_clear()


@pytest.fixture
def world(db):
    from tests.support.world import World

    return World()


def cannot_have_its_data(item):
    return item.get_closest_marker("needs_unpublished_data") and (DATA / BUILT).exists()


def pytest_runtest_setup(item):
    if cannot_have_its_data(item):
        pytest.skip(f"{DATA} was built from downloads, and this test needs files that no publisher offers")
    for marker in item.iter_markers("needs_data"):
        for folder in (DATA, *(DATA / name for name in marker.args)):
            if not folder.is_dir():
                pytest.skip(f"{folder} is absent; build it as docs/corpora.md says, and set SONGFORM_CORPORA")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """In CI everything that a test needs is installed, so a skip means that the set-up is broken."""
    report = yield
    if report.skipped and os.environ.get("CI") and not cannot_have_its_data(item):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "browser" in item.fixturenames:
            item.add_marker("browser")
