"""The scores of the real recordings, on a form whose results can be worked out by hand."""

import pytest

from analysis.structure import FUNCTIONS, SECTIONS, Level, Structure
from benchmarks.real_songs import Form, scores

FORM = "0\tintro\n10\tverse\n20\t~\n30\tchorus\n40\tverse\n60\t?\n80\toutro|inst\n"


@pytest.fixture
def score(tmp_path):
    (path := tmp_path / "song.form.tsv").write_text(FORM)

    def of(times, letters, functions=""):
        named = [Level.of(FUNCTIONS, times, functions.split())] if functions else []
        return scores(Form.read(path), Structure((Level.of(SECTIONS, times, letters), *named)))

    return of


def test_what_the_form_leaves_open_neither_earns_nor_costs(score):
    right = {"functions": 1, "letters": 1, "boundaries": 1}
    assert score([0, 10, 30, 40, 80, 90], "IABAO", "silence verse chorus verse inst") == right
    times = [0, 10, 20, 30, 40, 50, 70, 80, 90]
    divided = score(times, "IAPBAPXO", "intro verse verse chorus verse verse chorus outro")
    assert divided == right | {"boundaries": pytest.approx(6 / 7)}  # Only the cut at 50 s is wrong.


def test_missed_boundaries_and_wrong_labels_cost(score):
    found = score([0, 12, 90], "IA", "intro verse")
    assert found["functions"] == pytest.approx((10 + 18 + 20) / 70)
    assert found["boundaries"] == pytest.approx(2 / 4)
    assert 0.7 < found["letters"] < 0.8
    assert score([0, 12, 90], "IA") == {key: found[key] for key in ("letters", "boundaries")}
