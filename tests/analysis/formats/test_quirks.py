"""Each quirk that real corpora have, and the right result for it."""

import pytest

from analysis.errors import InputError
from analysis.formats.corpus import read_corpus
from analysis.lint import lint, unnested
from analysis.lint.repairs import nest
from analysis.metrics import compare
from tests.analysis.formats.samples import PLAIN, annotation, jams, lab, load, segment, segmxml, spans, svl


def test_an_end_and_a_start_1_ms_apart_are_one_boundary():
    rounded = load(jams(annotation([(0, 42.476, "verse"), (42.475, 60, "chorus"), (60.002, 70, "outro")])))
    text = load("0.0 verse\n42.475328 chorus\n60.0019 outro\n70 end\n")
    assert spans(rounded) == [(0, 42.475, "verse"), (42.475, 60.002, "chorus"), (60.002, 70, "outro")]
    assert "2 of the ends lay within 2 ms" in rounded.notes[0]
    scores = compare(*(side.song.readings[0].structure for side in (text, rounded)))["levels"]["sections"]
    assert scores["boundary_f_0.5"] == 1
    assert scores["pairwise_f"] == pytest.approx(1, abs=1e-3)


def test_of_two_marks_at_one_time_the_later_label_stands():
    loaded = load("0.0\tSilence\n0.0\tA\n5\tB\n9\tEnd\n")
    assert (spans(loaded), loaded.notes) == (
        [(0, 5, "A"), (5, 9, "B")],
        ("line 1: a segment with no length was left out",),
    )


def test_a_last_segment_that_ends_just_before_it_starts_goes():
    loaded = load(lab([*PLAIN, (100.0, 99.996, "silence")]), "song.lab")
    assert (spans(loaded), len(loaded.notes)) == (PLAIN, 1)


def test_a_gap_and_a_late_start_are_kept_as_unannotated_time():
    level = load(lab([(2, 5, "A"), (6, 9, "B")])).song.readings[0].structure["sections"]
    assert (level.times, level.labels) == ([2, 5, 6, 9], ["A", None, "B"])


@pytest.mark.parametrize("name", ["song.lab", "song.txt"])
def test_rows_out_of_order_are_sorted(name):
    loaded = load(lab([PLAIN[2], PLAIN[0], PLAIN[1]]), name)
    assert (spans(loaded), loaded.notes) == (PLAIN, ("rows out of order were sorted",))
    assert spans(load("8.5 verse\n0 intro\n100 end\n72.25 outro\n", name)) == PLAIN


def test_a_second_segment_on_one_span_becomes_an_alternative():
    level = (
        load(segmxml(segment(0, 5, "A") + segment(0, 5, "B") + segment(5, 9, "C")))
        .song.readings[0]
        .structure["sections"]
    )
    assert [(s.label, s.alternatives) for s in level.segments] == [("A", ("B",)), ("C", ())]


@pytest.mark.parametrize("header", ["", "Start\tEnd\tName\n"])
def test_overlapping_segments_that_nest_become_another_level(header):
    loaded = load(header + lab([(0, 4, "a"), (0, 10, "A"), (4, 10, "b"), (10, 20, "B")]))
    assert (spans(loaded), spans(loaded, "phrases")) == ([(0, 10, "A"), (10, 20, "B")], [(0, 4, "a"), (4, 10, "b")])


def test_any_other_overlap_gets_a_message_that_names_both_lines():
    with pytest.raises(InputError, match="line 2 and line 3 overlap"):
        load(lab([(0, 5, "A"), (5, 12, "B"), (10, 20, "C")]))


def test_a_coarse_boundary_with_no_fine_one_is_loaded_reported_and_repairable():
    song = load("0\tA, a\n5\tB\n8\tb\n12\tEnd\n", "1/textfile1.txt").song
    structure = song.readings[0].structure
    assert structure["phrases"].times == [0, 8, 12]
    assert [(finding.check, finding.time) for finding in lint([song])] == [("not_nested", 5)]
    assert (nest(structure)["phrases"].times, unnested(nest(structure))) == ([0, 5, 8, 12], [])


def test_annotators_who_end_apart_are_scored_on_one_span_and_only_large_differences_are_reported():
    def song(end):
        return load(
            jams(annotation(PLAIN, annotator="a"), annotation([*PLAIN[:2], (72.25, end, "outro")], annotator="b"))
        ).song

    first, second = (reading.structure for reading in song(98).readings)
    assert compare(first, second)["levels"]["sections"]["pairwise_f"] == pytest.approx(
        compare(second, first)["levels"]["sections"]["pairwise_f"]
    )
    assert ([f.check for f in lint([song(98)])], [f.check for f in lint([song(85)])]) == ([], ["ends_differ"])


@pytest.mark.parametrize("content", ["0 A\n5 B\n", svl([(0, "A"), (5000, "B")])])
def test_without_an_end_mark_the_duration_ends_the_last_segment_or_the_user_is_told(content):
    assert spans(load(content, duration=9)) == [(0, 5, "A"), (5, 9, "B")]
    loaded = load(content)
    assert spans(loaded) == [(0, 5, "A")]
    assert "the last segment ('B', from 0:05.000) has no end" in loaded.notes[0]


def test_a_doubled_end_mark_ends_the_song_at_the_first_in_text_and_in_its_jams():
    harmonix = jams(annotation([(0, 5, "A"), (5, 7, "end")], about={"corpus": "Harmonix"}))
    assert spans(load("0 A\n5 end\n7 end\n")) == spans(load(harmonix)) == [(0, 5, "A")]
    assert spans(load("0 A\n5 end\n7 B\n9 end\n")) == [(0, 5, "A"), (7, 9, "B")]


@pytest.mark.parametrize("line", [1, 3])
def test_a_merge_marker_gets_a_message_with_its_line_and_nothing_is_kept(tmp_path, line):
    rows = lab().splitlines()
    rows.insert(line - 1, "<<<<<<< HEAD")
    (tmp_path / "song.lab").write_text("\n".join(rows))
    corpus = read_corpus([tmp_path])
    assert corpus.songs == ()
    assert f"song.lab: line {line} is not an annotation" in str(corpus.failures[0])
