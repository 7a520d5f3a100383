"""Scores are on the music alone, the MIREX ones are mir_eval's, and functions are compared by class."""

import csv
import io
import warnings

import mir_eval
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import songform
from analysis.errors import InputError
from analysis.metrics import Protocol, compare
from analysis.metrics.functions import function_classes
from analysis.metrics.spans import doubtful, impossible
from analysis.readings import ALGORITHM, Reading, SongReadings
from analysis.structure import Level, Structure
from analysis.study import checking
from analysis.study.label_maps import label_map
from analysis.study.rendering import tables
from analysis.study.report import study, without


def form(labels, times, name="sections"):
    return Structure((Level.of(name, times, labels.split()),))


def sections(*pair, **options):
    return compare(*pair, **options)["levels"]["sections"]


SONG = form("A B A B", [0, 25, 50, 75, 100])
GUESS = form("A B B", [0, 25, 60, 100])
FRAMES = form("A B B", [0, 25 * 43, 60 * 43, 100 * 43])


def test_padding_past_the_end_earns_nothing():
    assert compare(SONG, form("A B B Z", [0, 25, 60, 100, 600])) == compare(SONG, GUESS)


def test_the_edges_of_silence_are_no_boundaries_and_silence_no_section():
    reference = form("Silence A B A silence", [0, 6, 30, 50, 90, 100])
    estimate = form("x A B A y", [0, 7, 30, 70, 88.5, 100])
    scores = sections(reference, estimate)
    assert (scores["boundary_precision_3"], scores["boundary_recall_3"]) == (0.5, 0.5)
    assert scores["boundary_f_3_mirex"] == pytest.approx(5 / 6)
    assert sections(reference, form("A B A", [0, 30, 50, 100]))["pairwise_f"] == 1


def test_silence_may_be_marked_among_the_functions_alone():
    times = [0, 6, 30, 100]
    reference = Structure((*form("Z A B", times).levels, *form("silence verse chorus", times, "functions").levels))
    assert sections(reference, form("A B", [0, 30, 100]))["boundary_f_3"] == 1


def test_nobody_gains_by_calling_the_music_silence():
    lazy = form("A B silence", [0, 25, 50, 100])
    assert sections(SONG, lazy)["boundary_recall_3"] == pytest.approx(2 / 3)
    assert sections(lazy, SONG, mutual=True)["boundary_f_3"] == pytest.approx(0.8)


@st.composite
def levels(draw):
    times = sorted(draw(st.sets(st.integers(0, 600), min_size=2, max_size=8)))
    labels = st.lists(st.sampled_from(["A", "B", "a", "silence"]), min_size=len(times) - 1, max_size=len(times) - 1)
    return Structure((Level.of("sections", [time / 10 for time in times], draw(labels)),))


@settings(derandomize=True, deadline=None, max_examples=80)
@given(levels(), levels())
def test_any_pair_scores_as_in_mir_eval(reference, estimate):
    found = checking.check([[Reading(reference), Reading(estimate, "mine", ALGORITHM)]], 1, Protocol(), 0)
    assert found["scores"] >= 6 and found["largest_difference"] < 1e-9


def test_the_mirex_scores_are_those_of_evaluate():
    pair = form("A B A", [0.7, 20, 41, 60]), form("A B A", [0, 20.2, 50, 59.9])
    given_as = [each for side in pair for each in (mir_eval.util.boundaries_to_intervals(side.levels[0].times), "ABA")]
    with warnings.catch_warnings(action="ignore"):
        theirs = mir_eval.segment.evaluate(given_as[0], list("ABA"), given_as[2], list("ABA"))
    ours = sections(*pair)
    assert (ours["boundary_f_0.5_mirex"], ours["boundary_f_3_mirex"]) == (
        theirs["F-measure@0.5"],
        theirs["F-measure@3.0"],
    )


def test_the_check_is_stated_and_notices_a_wrong_score(monkeypatch):
    songs = [SongReadings("song", (Reading(SONG, "One"), Reading(GUESS, "Two")))]
    assert "1 pair drawn at random were computed again with mir_eval" in study(songs, check=5)["method"]
    assert "computed again" not in study(songs)["method"]
    monkeypatch.setattr("analysis.metrics.boundaries.hits", lambda *_: 0)
    assert study(songs, check=5)["check"]["largest_difference"] > checking.ALLOWED


@pytest.mark.parametrize(
    ("output", "refused", "flagged"),
    [
        (GUESS, False, False),
        (form("A B", [0, 50, 108]), False, False),
        (form("A B B Z", [0, 25, 60, 100, 1800]), False, True),
        (form("A Z", [0, 100, 900]), False, True),
        (form("A B", [0, 10, 30]), False, True),
        (FRAMES, True, True),
        (form("A B", [0, 0.4, 1.67]), True, True),
    ],
)
def test_output_of_the_wrong_length_is_refused_or_flagged(output, refused, flagged):
    assert (bool(impossible(output, 100)), bool(doubtful(output, 100))) == (refused, flagged)


def test_a_study_fails_output_in_frames_and_flags_padding():
    outputs = {"a": GUESS, "b": FRAMES, "c": form("A B B Z", [0, 25, 60, 100, 600])}
    songs = [SongReadings(name, (Reading(SONG), Reading(own, "mine", ALGORITHM))) for name, own in outputs.items()]
    [entry] = study(songs)["leaderboards"][0]["entries"]
    assert (entry["scored"], entry["failed"], entry["doubtful"]) == (2, 1, 1)


HARMONIX = form("intro verse2 prechorus instchorus gtr", [0, 10, 40, 50, 80, 100])
ALL_IN_ONE = form("start intro verse chorus solo outro", [0, 0.5, 10, 50, 80, 90, 100])


def test_function_accuracy_maps_to_seven_classes_on_whichever_level_has_functions():
    engine = Structure((*GUESS.levels, *form("verse chorus", [0, 50, 100], "functions").levels))
    assert compare(HARMONIX, ALL_IN_ONE)["function_accuracy"] == pytest.approx(0.895)
    assert compare(HARMONIX, engine)["function_accuracy"] == compare(engine, HARMONIX)["function_accuracy"] == 0.7
    assert compare(HARMONIX, GUESS)["function_accuracy"] is None
    sonata = form("exposition development", [0, 50, 100])
    assert compare(sonata, sonata)["function_accuracy"] is None


def test_the_built_in_map_is_the_published_one():
    known = {"pre-chorus": "verse", "postchorus": "chorus", "introverse": "verse", "instintro": "intro"}
    known |= {"transition2a": "bridge", "fade-out": "outro", "breakdown": "inst", "saxobeat": "inst", "end": "silence"}
    known |= {"introchorus": "chorus", "instbridge": "bridge", "section12": "verse", "main_theme": "chorus"}
    assert function_classes(known, ()) == list(known.values())


@pytest.mark.parametrize(
    "text",
    [
        "label,class\nprechorus,chorus\nverse*,verse\n",
        "\ufeffPreChorus;Chorus\r\n\r\nverse*; verse",
        "# mine\nprechorus\tchorus\nverse*\tverse",
        "prechorus chorus\nverse* verse",
        '{"prechorus": "chorus", "verse*": "verse"}',
        '{"chorus": ["prechorus"], "verse": ["verse*"]}',
    ],
)
def test_a_label_map_replaces_the_built_in_one(text, tmp_path):
    (tmp_path / "map").write_text(text)
    protocol = Protocol(label_map=label_map(tmp_path / "map"))
    assert protocol.label_map == (("chorus", ("prechorus",)), ("verse", ("verse*",)))
    assert compare(HARMONIX, ALL_IN_ONE, protocol)["function_accuracy"] == pytest.approx(0.395)
    assert protocol.key != Protocol().key and Protocol(**protocol.to_dict()) == protocol


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), ("a,b,c", "line 1"), ("x,a\nx,b", "two classes"), ("aa,bb\nbb,cc", "also a"), ('{"a": 1}', "text")],
)
def test_a_bad_label_map_names_its_fault(text, message, tmp_path):
    (tmp_path / "map.csv").write_text(text)
    with pytest.raises(InputError, match=f"map.csv: .*{message}"):
        label_map(tmp_path / "map.csv")


@pytest.fixture
def corpus():
    def song(name, split, second):
        readings = Reading(SONG, "One"), Reading(second, "=Two"), Reading(GUESS, "mine", ALGORITHM)
        return SongReadings(name, readings, metadata={"Split": split})

    return [song("a", "train", SONG), song("b", "test", GUESS)]


def boundary(scores):
    return scores["levels"]["sections"]["boundary_f_3"]


def test_an_algorithm_is_scored_by_song_annotator_and_group(corpus):
    report = study(corpus)
    [board] = report["leaderboards"]
    [entry] = board["entries"]
    assert boundary(entry["per_song"]) == [0.4, 0.7]
    assert {one["name"]: boundary(one)["mean"] for one in entry["annotators"]} == pytest.approx(
        {"One": 0.4, "=Two": 0.7}
    )
    assert (boundary(entry)["mean"], boundary(entry["best_annotator"])["mean"]) == pytest.approx((0.55, 0.7))
    groups = {group["value"]: group["algorithms"]["mine"] for group in board["breakdowns"]["Split"]}
    assert boundary(groups["test"])["mean"] == pytest.approx(0.7) and "rand" in groups["test"]["levels"]["sections"]
    assert report["breakdowns"]["Split"][1]["levels"]["sections"]["rand"]["mean"] == 1
    assert "=Two" not in str(without(report, "=Two", ())) and "mine" not in str(without(report, "", {"mine"}))


def test_a_study_can_be_of_one_split(corpus):
    report = study(corpus, split="TEST")
    assert [song["name"] for song in report["per_song"]] == ["b"] and "(the test split)" in report["method"]
    with pytest.raises(InputError, match="splits: test, train"):
        study(corpus, split="dev")


def test_the_sheet_has_every_score_of_every_pair(corpus):
    study(corpus, sheet=(file := io.BytesIO()))
    head, *rows = csv.reader(io.StringIO(file.getvalue().decode()))
    assert head == ["song", "level", "reference", "estimate", "measure", "value"]
    assert {(row[2], row[3]) for row in rows} == {("One", "'=Two"), ("One", "mine"), ("'=Two", "mine")}
    found = {row[4]: float(row[5]) for row in rows if row[:4] == ["b", "sections", "One", "mine"]}
    assert found == pytest.approx(sections(SONG, GUESS))


def test_each_annotators_agreement_is_that_of_the_level_shown():
    first, second = (Structure((*SONG.levels, Level.of("phrases", [0, cut, 100], "ab"))) for cut in (10, 90))
    report = study([SongReadings("song", (Reading(first, "One"), Reading(second, "Two")))])
    phrases = report["levels"]["phrases"]
    expected = (phrases["boundary_f_3"]["mean"] + phrases["pairwise_f"]["mean"]) / 2
    shown = [tables.habits(level, report["annotators"]).rows[0][2].text for level in ("sections", "phrases")]
    assert shown == ["1.00", f"{expected:.2f}"]


def test_frames_hold_the_measures_of_the_whole_and_each_algorithm(corpus):
    whole = songform.to_frame(songform.compare(HARMONIX, ALL_IN_ONE)).set_index(["level", "measure"])
    assert whole.loc[("", "function_accuracy"), "value"] == pytest.approx(0.895)
    board = songform.to_frame(study(corpus)["leaderboards"][0]).set_index(["algorithm", "level", "measure"])
    assert board.loc[("mine", "sections", "boundary_f_3"), "mean"] == pytest.approx(0.55)
