import gzip
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit, logit

from analysis.audio.features import Features
from analysis.engine.learning.calibration import Calibration, on_cuts, on_labels
from analysis.engine.learning.continuation import continued
from analysis.engine.learning.cues import Cues, labels_at, middles
from analysis.engine.learning.model import TrainedModel
from analysis.engine.model import shipped
from analysis.methods import parts, run
from analysis.methods.taught import heard
from analysis.structure import Boundary, Level, Segment, Structure
from analysis.study.training import Trainer, TrainingSong
from tests.learning.songs import WORDS, begun, cues, features, halves, piece, score


@cache
def model():
    songs = [TrainingSong(cues(index), (halves(index),), (), {"fingerprint": str(index)}) for index in range(5)]
    return Trainer(songs).validated("ours")


def test_a_file_of_the_first_version_still_works_and_keeps_its_identity():
    old = TrainedModel.from_json(gzip.decompress(Path(__file__).with_name("model-version-1.json.gz").read_bytes()))
    assert (old.version, old.digest) == (1, "88787646dd86")
    proposal = old.propose(cues(5))
    assert score(piece(5).structure["sections"], proposal["sections"], "pairwise_f") > 0.85
    assert score(halves(5)["sections"], proposal["halves"]) > 0.85
    assert score(halves(5)["sections"], proposal["halves"], "label_accuracy") > 0.7
    assert TrainedModel.from_json(old.to_json()).propose(cues(5)) == proposal


def test_a_model_works_with_other_weights_of_the_engine():
    engine = shipped()
    other = replace(engine, **{kind: getattr(engine, kind)[:2] for kind in ("steps", "segments", "sung_steps")})
    heard_by_other = Cues.of(features(5), other)
    assert heard_by_other.evidence.embedding.shape != cues(5).evidence.embedding.shape
    level = model().propose(heard_by_other)["sections"]
    assert score(halves(5)["sections"], level) > 0.85
    assert score(halves(5)["sections"], level, "label_accuracy") > 0.7


def test_a_model_lends_a_continuation_the_names_that_have_not_come_up():
    start, whole = begun(halves(5), 4), halves(5)["sections"]
    assert "Dusk" not in continued(cues(5), start)["sections"].labels
    level = continued(cues(5), start, styles=model().levels)["sections"]
    assert level.labels[:4] == whole.labels[:4]
    assert set(level.labels) == set(WORDS.values())


@pytest.mark.parametrize("labels", ["ABA", ["Dawn", "Noon", "Dawn"]])
def test_a_model_has_no_say_in_cuts_where_the_person_follows_another_convention(labels):
    start = Structure((Level.of("sections", piece(5).structure["sections"].times[:4], labels),))
    alone, helped = (continued(cues(5), start, styles=styles)["sections"] for styles in ((), model().levels))
    assert helped.times == alone.times
    assert ("Dusk" in helped.labels) == ("Dawn" in labels)


def test_names_can_follow_the_voice():
    def song(index):
        """The first half of each section is sung in some songs, and the second in the others."""
        times = np.array(halves(index)["sections"].times)
        labels = [("sung", "played")[(place + index) % 2] for place in range(len(times) - 1)]
        level = Level.of("sections", times, labels)
        steps = np.linspace(0, level.end, len(cues(index).voice), endpoint=False)
        return replace(cues(index), voice=(labels_at(level, steps) == "sung")[:, None] * 0.9), level

    taught = [TrainingSong(heard, (Structure((level,)),), (), {}) for heard, level in map(song, range(5))]
    unseen, level = song(5)
    assert score(level, Trainer(taught).model("").propose(unseen)["sections"], "label_accuracy") > 0.9


def test_calibration_finds_the_rate_at_which_chances_come_true():
    rng = np.random.default_rng(0)
    chances = rng.uniform(0.05, 0.95, 4000)
    right = rng.random(4000) < expit(0.5 * logit(chances) - 1)
    line = Calibration.fitted(list(zip(chances, right, strict=True)))
    assert (line.slope, line.intercept) == pytest.approx((0.5, -1), abs=0.08)
    assert Calibration.fitted([]) == Calibration()


def test_what_a_confidence_is_judged_by():
    reference = Level.of("form", [0, 10, 20, 30, 40], "XYXZ")
    cuts = (Boundary(0), Boundary(12, 0.9), Boundary(20), Boundary(30), Boundary(35, 0.4), Boundary(40))
    estimate = Level("form", cuts, tuple(Segment(label, confidence=0.5) for label in "XBXXC"))
    assert list(on_cuts(reference, estimate)) == [(0.9, 1), (0.4, 0)]
    assert [round(right) for _, right in on_labels(reference, estimate, names=True)] == [1, 0, 1, 0, 0]
    assert [round(right) for _, right in on_labels(reference, estimate, names=False)] == [1, 1, 1, 0, 0]


def test_a_model_that_was_taught_noise_says_that_it_is_unsure():
    rng = np.random.default_rng(0)
    songs = []
    for index in range(6):
        times = halves(index)["sections"].times
        level = Level.of("sections", times, rng.choice(["one", "two", "three", "four"], len(times) - 1).tolist())
        songs.append(TrainingSong(cues(index), (Structure((level,)),), (), {"fingerprint": str(index)}))
    level = Trainer(songs).validated("noise").propose(cues(0))["sections"]
    assert np.mean([segment.confidence for segment in level.segments]) < 0.35
    assert np.mean([cut.confidence for cut in level.boundaries[1:-1]]) > 0.85


@cache
def medley():
    """Over 20 minutes of one piece, and its halves of sections."""
    one, count = features(5), 14
    long = Features({name: np.vstack(count * [one[name]]) for name in ("chroma", "bass_chroma", "mel")}, one.hop)
    level, period = halves(5)["sections"], len(one.chroma) * one.hop
    times = [period * turn + time for turn in range(count) for time in level.times[:-1]]
    return long, heard(long), Level.of("sections", [*times, long.duration], count * level.labels)


def test_a_long_recording_is_proposed_for_continued_and_learned_from():
    long, heard_in_parts, whole = medley()
    assert long.duration > 20 * 60
    assert len(list(parts.parts(long))) > 2
    assert heard_in_parts.proposal["sections"].times == run("auto", long).structure["sections"].times
    proposed = model().propose(heard_in_parts)["sections"]
    rest = continued(heard_in_parts, begun(Structure((whole,)), 14))["sections"]
    for level in (proposed, rest):
        assert level.end == long.duration
        assert score(whole, level) > 0.85
    late = middles(np.array(whole.times))[-24:]
    assert np.mean(labels_at(rest, late) == labels_at(whole, late)) > 0.8
    taught = Trainer(3 * [TrainingSong(heard_in_parts, (Structure((whole,)),), (), {})]).model("", [0])
    assert score(halves(5)["sections"], taught.propose(cues(5))["sections"]) > 0.85
