"""The metrics on the public corpora."""

import mir_eval
import numpy as np
import pytest

import analysis.metrics.hierarchy
import analysis.metrics.segment
from analysis.formats.corpus import read_corpus
from analysis.metrics import compare, normalise
from analysis.readings import HUMAN
from analysis.study.columns import mean_scores
from analysis.study.song_scores import of_kind
from tests.support.corpora import DATA, needs_data
from tests.support.oracle import difference, full_set

pytestmark = [needs_data("salami", "spam"), pytest.mark.filterwarnings("ignore")]


def pairs_in(path):
    people = (of_kind(song.readings, HUMAN) for song in read_corpus([path]).songs)
    return [(readings[0].structure, readings[1].structure) for readings in people if len(readings) > 1]


def test_salami_gives_the_published_figures_for_its_annotators():
    known = {"boundary_f_0.5_mirex": 0.71, "boundary_f_3_mirex": 0.78, "pairwise_f": 0.72}
    pairs = pairs_in(DATA / "salami")
    means = mean_scores([compare(*pair, only={*known, "l_measure"}) for pair in pairs])
    assert len(pairs) == 884
    assert means["levels"]["sections"] == pytest.approx(known, abs=0.01)
    assert 0.60 <= means["l_measure"] <= 0.68


@pytest.mark.parametrize("pattern", ["salami/annotations/10", "spam/*.jams"])
def test_a_real_pair_equals_mir_eval(pattern):
    (pair,) = pairs_in(min(DATA.glob(pattern)))
    assert difference(*(full_set(library, pair, frame_size=2.0) for library in (analysis.metrics, mir_eval))) < 1e-9


def on_the_music(reference, estimate):
    """The headline scores by mir_eval alone: between the reference's silences, with no boundary in the outer 2 s."""
    heard = [(start, end) for start, end, segment in reference.spans() if normalise(segment.label) != "silence"]
    start, end = heard[0][0], heard[-1][1]
    inner, stretches = [], []
    for level in (reference, estimate):
        inner.append(np.array([time for time in level.times[:-1] if start + 2 < time < end - 2]))
        times = np.array([0, *level.times[1:-1], max(level.end, end)])
        labels = [normalise(segment.label) for segment in level.segments]
        spans, labels = mir_eval.util.adjust_intervals(np.c_[times[:-1], times[1:]], labels, start, end)
        lasting = spans[:, 1] > spans[:, 0]
        stretches += [spans[lasting] - start, np.array(labels)[lasting].tolist()]
    scores = {f"boundary_f_{window}": mir_eval.onset.f_measure(*inner, window)[0] for window in (0.5, 3)}
    return scores | {"pairwise_f": mir_eval.segment.pairwise(*stretches, frame_size=0.25)[2]}


def test_headline_scores_are_those_of_mir_eval_on_the_references_music():
    pairs = pairs_in(DATA / "spam")
    scores = [on_the_music(first["sections"], second["sections"]) for first, second in pairs]
    expected = {key: np.mean([each[key] for each in scores]) for key in scores[0]}
    for mutual in (False, True):
        ours = mean_scores([compare(*pair, only=set(expected), mutual=mutual) for pair in pairs])
        assert ours["levels"]["sections"] == pytest.approx(expected, abs=0.01)
