import numpy as np
import pytest

from analysis.engine.model import Model, shipped
from analysis.engine.streams import FRAME, regridded
from analysis.engine.training.augment import variant
from analysis.engine.training.corpus import FOLDS, Labelled, fold_of
from analysis.engine.training.drones import drone_song


@pytest.mark.parametrize("seed", range(3))
def test_a_variant_keeps_its_labels_in_step_with_its_music(seed):
    song = drone_song(seed)
    varied = variant(song, np.random.default_rng(seed))
    assert len(varied.streams) != len(song.streams)
    assert varied.readings[0].times[-1] == pytest.approx(len(varied.streams) * FRAME, abs=0.3)
    assert len(varied.streams.timbre) == len(varied.streams)


def test_regridding_keeps_an_event_at_its_time():
    rows = np.zeros((400, 1), np.float32)
    rows[300] = 1
    assert [regridded(rows, ratio).argmax() for ratio in (4, 1.2)] == [75, 250]


def test_folds_never_change_so_published_figures_stay_held_out():
    assert FOLDS == 7
    assert [fold_of(name) for name in ("0003", "0053", "001", "003")] == [5, 1, 3, 2]


def test_a_corpus_file_that_starts_late_starts_with_silence(tmp_path):
    (path := tmp_path / "song.lab").write_text("2.5\t10\tA\n10\t20\tB\n")
    form = Labelled.read(path)
    assert list(form.at(np.array([1, 5, 25]))) == ["silence", "A", "B"]
    assert form.music == (2.5, 20)


def test_saving_the_model_again_changes_no_weight(tmp_path):
    shipped().save(tmp_path / "weights.npz")
    again = Model.load(tmp_path / "weights.npz")
    for before, after in zip((*shipped().steps, shipped().decoding), (*again.steps, again.decoding), strict=True):
        assert all(np.array_equal(before[name], after[name]) for name in before)
