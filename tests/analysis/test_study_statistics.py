import numpy as np
import pytest
from scipy import stats

from analysis.study.statistics import bootstrap, holm, wilcoxon


def test_the_bootstrap_interval_is_as_wide_as_theory_says():
    values = np.random.default_rng(1).normal(0.6, 0.2, 400)
    summary = bootstrap(values)
    assert summary["mean"] == pytest.approx(values.mean())
    assert summary["high"] - summary["low"] == pytest.approx(2 * 1.96 * stats.sem(values), rel=0.1)
    assert bootstrap(values) == summary != bootstrap(values, seed=1)


def test_undefined_scores_are_left_out_and_one_song_has_no_interval():
    assert bootstrap([0.5, None, 1.0]) == {"mean": 0.75, "low": 0.5, "high": 1.0, "songs": 2}
    assert bootstrap([0.5, None]) == {"mean": 0.5, "low": None, "high": None, "songs": 1}
    assert bootstrap([]) == {"mean": None, "low": None, "high": None, "songs": 0}


@pytest.mark.parametrize(("songs", "decimals"), [(6, 9), (30, 9), (8, 1), (50, 9), (51, 9), (300, 9), (300, 1)])
def test_wilcoxon_equals_scipy_with_and_without_ties(songs, decimals):
    differences = np.random.default_rng(songs).normal(0.03, 0.2, songs).round(decimals)
    assert wilcoxon(differences, np.zeros(songs)) == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_wilcoxon_is_exact_with_ties_where_scipy_approximates():
    differences = np.array([1, 1, -1, 2, 2, 2, -2, 3, 3, 0, 4, -4, 5, 5, 6, 0]) / 10
    kept = differences[differences != 0]
    ranks = stats.rankdata(abs(kept))
    every_sign = np.arange(2 ** len(kept))[:, None] >> np.arange(len(kept)) & 1
    as_extreme = abs(every_sign @ ranks - ranks.sum() / 2) >= abs(ranks[kept > 0].sum() - ranks.sum() / 2)
    assert wilcoxon(differences + 0.3, np.full(len(differences), 0.3)) == pytest.approx(as_extreme.mean(), abs=1e-15)


def test_wilcoxon_pairs_only_songs_that_both_have():
    assert wilcoxon([1, 2, 3, None], [1, 2, 3, 9]) == 1
    assert wilcoxon([1, None], [2, 3]) is None


def test_holm_steps_down_and_never_reverses_the_order():
    assert holm([0.01, None, 0.04, 0.03, 0.005]) == pytest.approx([0.03, None, 0.06, 0.06, 0.02])
