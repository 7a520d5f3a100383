import json
import pickle
import random
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import formats
from analysis.errors import InputError
from analysis.readings import Reading, SongReadings
from analysis.seconds import clock, denoised
from analysis.structure import MAX_SEGMENTS, Boundary, Level, Segment, Structure, letter, lettered

quick = settings(derandomize=True, max_examples=60, deadline=None, database=None)
words = st.text(st.characters(categories=["L", "N", "P", "Zs"]), max_size=6)
segments = st.just(Segment(gap=True)) | st.builds(Segment, words, st.tuples(words) | st.just(()), words)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["levels", "name", "boundaries", "segments", "time", "label", "gap"]), inner)
    ),
    max_leaves=12,
)


@st.composite
def levels(draw, name):
    times = sorted(draw(st.sets(st.floats(0, 600), min_size=2, max_size=6)))
    boundaries = tuple(Boundary(t, draw(st.none() | st.floats(0, 1)), uncertain=draw(st.booleans())) for t in times)
    return Level(name, boundaries, tuple(draw(segments) for _ in times[1:]))


@quick
@given(levels("sections"), levels("phrases"))
def test_json_keeps_everything(sections, phrases):
    structure = Structure((sections, phrases))
    assert Structure.from_dict(json.loads(json.dumps(structure.to_dict()))) == structure


@quick
@given(json_values, json_values)
def test_any_json_gives_a_structure_or_a_message(boundary, segment):
    data = {"levels": [{"name": "x", "boundaries": [boundary, {"time": 1e5}], "segments": [segment]}]}
    try:
        assert Structure.from_dict(data)["x"].end == 1e5
    except InputError as error:
        assert len(str(error).splitlines()) == 1


@pytest.mark.parametrize(
    ("times", "labels", "cause"),
    [
        ([0, 5, 5], "AB", "not after"),
        ([0, 9, 5], "AB", "not after"),
        ([-1, 5], "A", "between 0"),
        ([0, float("nan")], "A", "between 0"),
        ([0, 5], "AB", "one more boundary"),
        ([0, 5], ["a\0b"], "control character"),
        (range(MAX_SEGMENTS + 2), "A" * (MAX_SEGMENTS + 1), "more than 20,000"),
    ],
    ids=range(7),
)
def test_an_impossible_level_is_refused_with_its_cause(times, labels, cause):
    with pytest.raises(InputError, match=cause):
        Level.of("sections", times, labels)


def test_functions_are_not_a_deeper_level():
    structure = Structure(tuple(Level.of(name, [0, 1], "A") for name in ("sections", "functions", "phrases")))
    assert [level.name for level in structure.hierarchy] == ["sections", "phrases"]


def test_spans_leave_out_gaps():
    level = Level.of("sections", [0, 1, 2, 3], ["A", None, ""])
    assert [(start, end, segment.label) for start, end, segment in level.spans()] == [(0, 1, "A"), (2, 3, "")]


def test_letters_follow_first_appearance_and_never_run_out():
    assert lettered([7, 3, 7, 1]) == ["A", "B", "A", "C"]
    assert [letter(index) for index in (25, 26, 701, 702)] == ["Z", "AA", "ZZ", "AAA"]


def test_the_clock_carries_when_it_rounds():
    assert [clock(59.6), clock(3599.96, decimals=1), clock(65.25, decimals=2)] == ["1:00", "1:00:00.0", "1:05.25"]


def test_a_labels_confidence_is_a_probability_that_json_and_jams_keep(tmp_path):
    segments = (Segment("verse", confidence=0.25), Segment("chorus", confidence=0.0), Segment("outro"))
    structure = Structure((Level("functions", tuple(map(Boundary, (0.0, 10.0, 20.0, 30.0))), segments),))
    assert Structure.from_dict(structure.to_dict()) == structure
    [jams] = formats.write(SongReadings("song", (Reading(structure),)), "jams").files.values()
    (path := tmp_path / "song.jams").write_bytes(jams)
    assert formats.read(path).songs[0].readings[0].structure == structure
    with pytest.raises(InputError, match="confidence"):
        Segment.from_dict({"label": "A", "confidence": 1.5})


def test_a_level_of_times_alone_is_the_level_of_its_boundaries():
    segments = (Segment("A"), Segment("B"))
    whole = Level("sections", (Boundary(0.0), Boundary(1.5), Boundary(4.0)), segments)

    def bare():
        return Level.at("sections", [0.0, 1.5, 4.0], segments)

    assert bare() == whole == pickle.loads(pickle.dumps(bare()))
    assert (hash(bare()), repr(bare()), bare().to_dict()) == (hash(whole), repr(whole), whole.to_dict())
    assert (bare().confidences, bare().detailed_boundaries) == ([None] * 3, [])
    changed = replace(bare(), boundaries=(Boundary(0.0), Boundary(2.0, 0.0), Boundary(4.0)))
    assert (changed.confidences, changed.detailed_boundaries) == ([None, 0.0, None], [Boundary(2.0, 0.0)])
    assert changed.to_dict()["boundaries"][1] == {"time": 2.0, "confidence": 0.0}


def test_denoising_is_rounding_to_nine_places():
    draw = random.Random(0)
    sums = [sum(round(draw.uniform(0, 10 ** (n % 6)), n % 13) for _ in "ab") for n in range(20_000)]
    for seconds in (*sums, 0.5e-9, -3.0000000005, 1e300, float("inf")):
        assert denoised(seconds) == round(seconds, 9)
