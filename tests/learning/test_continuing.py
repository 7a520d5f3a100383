from dataclasses import replace

import numpy as np
import pytest

from analysis.audio.features import Features
from analysis.engine.learning.continuation import ORIGIN, continued
from analysis.engine.learning.cues import Cues, labels_at, middles
from analysis.engine.learning.wording import Numbering, new_letter
from analysis.engine.model import shipped
from analysis.engine.training import conventions
from analysis.engine.training.corpus import TEST_FOLD, fold_of
from analysis.errors import InputError
from analysis.lint.rules import problems
from analysis.scheme import DEFAULT_SCHEME, scheme_from_dict
from analysis.structure import GAP, Boundary, Level, MarkLevel, Segment, Structure
from tests.learning.songs import begun, cues, features, first, halves, piece, score


def test_the_rest_has_the_granularity_and_the_labels_of_the_beginning():
    coarse = Structure((piece(0).structure["sections"],))
    for whole, count in ((coarse, 2), (halves(0), 4)):
        level = continued(cues(0), begun(whole, count))["sections"]
        assert score(whole["sections"], level) > 0.85
        repeat = middles(np.array(whole["sections"].times))[count : 2 * count]
        assert labels_at(level, repeat).tolist() == whole["sections"].labels[:count]


@pytest.mark.parametrize("seed", range(25))
def test_whatever_was_done_stays_and_the_levels_still_nest(seed):
    rng = np.random.default_rng(seed)
    truth, end = piece(0).structure, cues(0).duration
    levels = []
    for level in truth.levels:
        done = first(level, rng.integers(1, len(level.segments)))
        noted = (replace(each, note="mine") if rng.random() < 0.3 else each for each in done.segments)
        moved = (replace(each, time=each.time * 1.01, origin="tapped") for each in done.boundaries)
        levels.append(Level(level.name, tuple(moved), tuple(noted)))
    given = Structure(tuple(levels), (MarkLevel.of("cues", [5], ["drop"]),))
    result = continued(cues(0), given, DEFAULT_SCHEME)
    for old, new in zip(given.levels, result.levels, strict=True):
        assert first(new, len(old.segments)) == old
        assert new.end == end
        assert all(new.labels)
    assert result.marks == given.marks
    assert result["functions"].times == result["sections"].times
    assert problems(replace(result, marks=()), DEFAULT_SCHEME, nested=True, labelled=True) == []


def test_accepted_boundaries_stay_and_rejected_ones_do_not_return():
    start = first(piece(0).structure["sections"], 2)
    free = continued(cues(0), Structure((start,)))["sections"]
    unwanted, moved = free.times[3], Boundary(free.times[4] + 1.3, origin="accepted")
    given = Level("sections", (*start.boundaries, moved), (*start.segments, Segment()))
    level = continued(cues(0), Structure((given,)), rejected={"sections": [unwanted]})["sections"]
    assert moved in level.boundaries
    assert not [time for time in level.times if abs(time - unwanted) < 3 or 0 < abs(time - moved.time) < 2]
    assert {each.origin for each in level.boundaries[3:-1]} == {ORIGIN, "accepted"}


def test_a_gap_is_filled_in_a_file_and_kept_in_the_editor():
    times = piece(0).structure["sections"].times
    given = Structure((Level.of("sections", times[:4], ["A", None, "A"]),))
    assert None not in continued(cues(0), given)["sections"].labels
    assert continued(cues(0), given, editing=True)["sections"].segments[1] == GAP


def test_in_the_editor_a_last_segment_with_a_label_is_given_its_end():
    truth = piece(0).structure["sections"]
    given = Structure((Level.of("sections", [*truth.times[:3], truth.end], "ABA"),))
    assert continued(cues(0), given) == given
    level = continued(cues(0), given, editing=True)["sections"]
    assert level.labels[:4] == list("ABAB")


def test_taps_without_labels_are_continued_and_lettered():
    times = halves(0)["sections"].times
    level = continued(cues(0), Structure((Level.of("sections", [*times[:5], times[-1]], [""] * 5),)))["sections"]
    assert score(halves(0)["sections"], level) > 0.85
    assert level.labels[0] == "A"


def test_counted_names_go_on_counting_and_no_label_leaves_the_vocabulary():
    times = piece(0).structure["sections"].times[:3]
    level = continued(cues(0), Structure((Level.of("form", times, ["Verse 1", "Chorus 1"]),)))["form"]
    assert level.labels[2:4] == ["Verse 2", "Chorus 2"]
    scheme = scheme_from_dict({"levels": [{"name": "form", "kind": "names", "vocabulary": ["up", "down"]}]})
    level = continued(cues(0), Structure((Level.of("form", times, ["up", "down"]),)), scheme)["form"]
    assert set(level.labels) <= {"up", "down", ""}


def test_new_letters_and_numbers_are_written_like_the_others():
    assert [new_letter(used) for used in ([], ["A", "B'"], ["a", "silence"], ["a1", "b1"])] == ["A", "C", "b", "c1"]
    assert new_letter(["a1", "b1"], "b1") == "b2"
    assert [new_letter(used) for used in (["I", "II"], ["I", "V"], ["2", "1"])] == ["III", "A", "3"]
    assert Numbering.found([["a1", "a2", "b1", "a1", "a2"]]).restarts
    assert Numbering.found([["drop 8", "drop 16"]]) is None
    counted = Numbering.found([["intro", "solo_01", "theme", "solo_02"]])
    assert counted.applied(["solo", "theme", "solo"]) == ["solo_01", "theme", "solo_02"]


@pytest.mark.parametrize(
    ("given", "then"),
    [
        (["Verse", "Chorus", "Verse 2"], ["Chorus 2"]),
        (["主歌1", "副歌1"], ["主歌2", "副歌2"]),
        (["1", "2"], ["1", "2", "3"]),
        (["I", "II"], ["I", "II", "III"]),
    ],
)
def test_other_ways_of_counting_go_on(given, then):
    times = piece(0).structure["sections"].times[: len(given) + 1]
    labels = continued(cues(0), Structure((Level.of("form", times, given),)))["form"].labels
    assert labels[len(given) :][: len(then)] == then


def test_work_that_is_broken_off_within_a_segment_goes_on_with_its_label():
    whole = piece(0).structure["sections"]
    given = Level.of("sections", [*whole.times[:3], whole.times[2] + 3.1], "ABA")
    level = continued(cues(0), Structure((given,)))["sections"]
    assert level.labels[:5] == list("ABAAB")
    assert level.times[4] == pytest.approx(whole.times[3], abs=0.5)


@pytest.mark.parametrize(
    ("level", "why"),
    [(Level.of("sections", [0, 103], [""]), "nothing to continue"), (Level.of("sections", [0, 900], "A"), "runs to")],
)
def test_what_cannot_be_continued_is_refused(level, why):
    with pytest.raises(InputError, match=why):
        continued(cues(0), Structure((level,)))


@pytest.mark.parametrize("seconds", [0.5, 6, 40])
def test_silence_of_any_length_is_continued(seconds):
    silent = Cues.of(Features.from_samples(np.zeros(int(22050 * seconds))))
    assert continued(silent, Structure((Level.of("sections", [0, 0.3], "A"),)))["sections"].labels[0] == "A"


def test_retraining_makes_a_working_continuer_and_never_opens_the_test_fold(tmp_path):
    names = [str(number) for number in range(40)]
    for name in (name for name in names if fold_of(name) == TEST_FOLD):
        (tmp_path / f"{name}.npz").write_text("This would not load.")
    for index, name in enumerate([name for name in names if fold_of(name) == 1][:2]):
        features(index).save(tmp_path / f"{name}.npz")
        for level in piece(index).structure.levels:
            rows = (f"{start}\t{end}\t{each.label}\n" for start, end, each in level.spans())
            (tmp_path / f"{name}.{level.name}.lab").write_text("".join(rows))
    continuer = conventions.retrained(shipped(), tmp_path)
    whole = Structure((piece(0).structure["sections"],))
    assert score(whole["sections"], continued(cues(0), begun(whole, 2), continuer=continuer)["sections"]) > 0.6
