from dataclasses import replace
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.formats import read, read_bytes, write
from analysis.formats.variants import variants
from analysis.lint.rules import problems
from analysis.readings import Reading
from analysis.scheme import plain
from analysis.structure import Level, Segment, Structure
from analysis.study.consensus import central, consensus, disputes, merge, support
from tests.support.corpora import DATA, needs_data


def form(times, labels, **finer):
    levels = [Level.of(name, *level) for name, level in finer.items()]
    return Structure((Level.of("sections", times, labels), *levels))


def test_a_boundary_lies_at_the_median_and_keeps_its_support_and_spread():
    merged = merge([form([0, 19, 60], "AB"), form([0, 20, 60], "AB"), form([0, 21, 60], "AB"), form([0, 60], "A")])
    boundary = merged["sections"].boundaries[1]
    assert (boundary.time, boundary.confidence) == (20, 0.75)
    assert boundary.spread == pytest.approx((2 / 3) ** 0.5, abs=0.001)


def test_tapping_three_times_is_one_vote():
    eager = form([0, 20, 39.5, 40, 40.5, 60], "ABCDE")
    merged = merge([eager, form([0, 20, 60], "AB"), form([0, 20, 60], "AB")])
    assert merged["sections"].times == [0, 20, 60]


def test_grouping_ignores_which_letters_people_chose():
    times = [0, 20, 40, 60, 80]
    assert merge([form(times, "ABAB"), form(times, "XAXA"), form(times, "BACA")])["sections"].labels == list("ABAB")


def test_phrases_decide_a_split_vote_on_sections_and_never_overrule_a_clear_one():
    times = [0, 20, 40, 60, 80]

    def merged(phrases, *sections):
        return merge([form(times, one, phrases=(times, phrases)) for one in sections])["sections"].labels

    assert merged("abac", "ABAC", "ABAC", "ABCD", "ABCD", "ABCD") == list("ABAC")
    assert merged("abcd", "ABAC", "ABAC", "ABCD", "ABCD", "ABCD") == list("ABCD")
    assert merged("aaaa", "ABCD", "ABCD") == list("ABCD")
    assert merged("abcd", "ABAB", "ABAB") == list("ABAB")


def test_a_minority_grouping_becomes_an_alternative_label():
    times = [0, 20, 40, 60]
    segments = merge([form(times, "ABC"), form(times, "XYZ"), form(times, "PQP")])["sections"].segments
    assert segments == (Segment("A"), Segment("B"), Segment("C", ("A",)))


def test_a_minority_that_hears_a_difference_adds_a_prime():
    times = [0, 20, 40, 60]
    segments = merge([form(times, "ABA"), form(times, "ABA"), form(times, "ABC")])["sections"].segments
    assert segments[2] == Segment("A", ("A'",))


def test_someone_who_splits_a_section_in_two_gives_it_no_alternative():
    whole, halves = form([0, 20, 40], "AA"), form([0, 9, 20, 31, 40], "XYXY")
    assert merge([whole, whole, halves])["sections"].segments == (Segment("A"), Segment("A"))


@needs_data("spam")
def test_a_real_consensus_has_variants_and_keeps_them_through_segmxml():
    song = read(DATA / "spam" / "SALAMI_108.jams").song
    merged = replace(song, readings=(consensus(song.readings),))
    ((name, data),) = write(merged, "segmxml").files.items()
    counts = [len(variants(one.readings[0].structure)) for one in (merged, read_bytes(name, data).song)]
    assert counts[0] == counts[1] > 2


def test_a_minority_boundary_becomes_a_subsegment():
    merged = merge([form([0, 20, 60], "AB"), form([0, 20, 60], "AB"), form([0, 20, 40, 60], "ABC")])
    assert (merged["sections"].times, merged["phrases"].times) == ([0, 20, 60], [0, 20, 40, 60])
    assert merged["phrases"].boundaries[2].confidence == pytest.approx(1 / 3, abs=0.001)


def test_one_stray_mark_in_a_crowd_is_dropped():
    assert merge([form([0, 20, 60], "AB")] * 9 + [form([0, 20, 40, 60], "ABC")]).names == ["sections"]


def test_functions_are_counted_whatever_their_case_and_share_the_sections_boundaries():
    votes = [(19, ["Verse", "chorus"]), (20, ["verse", "chorus"]), (22, ["verse", "bridge"])]
    merged = merge([form([0, time, 60], "AB", functions=([0, time, 60], names)) for time, names in votes])
    assert merged["functions"].segments == (Segment("verse"), Segment("chorus", ("bridge",)))
    assert merged["functions"].times == merged["sections"].times


def test_words_and_primes_that_most_people_use_are_kept():
    reading = form([0, 2, 20, 40, 60, 70], ["Silence", "A", "B", "A'", "Silence"])
    assert merge([reading] * 3)["sections"].labels == reading["sections"].labels


def test_someone_who_stopped_early_has_no_vote_on_the_rest():
    full = form([0, 20, 40, 60, 80], "ABAB")
    merged = merge([full, full, form([0, 20, 40], "AB")])["sections"]
    assert [boundary.confidence for boundary in merged.boundaries[1:-1]] == [1, 1, 1]


def test_time_that_most_people_left_out_stays_a_gap():
    gapped = form([0, 20, 40, 60], ["A", None, "A"])
    assert merge([gapped, gapped, form([0, 20, 40, 60], "ABA")])["sections"].labels == ["A", None, "A"]


def test_unnamed_segments_stay_unnamed():
    assert merge([form([0, 20, 40], ["", ""])] * 2)["sections"].labels == ["", ""]


def test_a_level_that_does_not_nest_keeps_its_own_boundaries():
    reading = form([0, 20, 60], "AB", instruments=([0, 35, 60], ["voice", "guitar"]))
    merged = merge([reading, reading])["instruments"]
    assert (merged.times, merged.labels) == ([0, 35, 60], ["voice", "guitar"])


def test_the_central_reading_is_the_one_between_the_others():
    assert central([form([0, 20, 80], "AB"), form([0, 20, 50, 80], "ABC"), form([0, 50, 80], "AB")]) == 1


def test_only_people_vote():
    person, proposal = Reading(form([0, 20, 60], "AB"), "one"), Reading(form([0, 40, 60], "AB"), "auto", "algorithm")
    merged = consensus([person, proposal, proposal])
    assert (merged.structure, merged.provenance["inputs"]) == (person.structure, [{"annotator": "one"}])
    with pytest.raises(InputError, match="no person's annotation"):
        consensus([proposal])


def test_disputes_give_each_persons_side():
    readings = [form([0, 20, 40, 60], "ABA"), form([0, 22, 40, 60], "XYZ"), form([0, 20, 40, 50, 60], "ABAA")]
    found = [(one.kind, one.time, one.sides) for one in disputes(readings, merge(readings, subsegments=False))]
    assert found == [("timing", 20, (20, 22, 20)), ("boundary", 50, (None, None, 50)), ("label", 40, ("A", "A'", "A"))]


def test_support_is_the_share_of_people_with_a_boundary_there():
    times, values = support([Level.of("s", [0, 20, 40, 60], "ABA"), Level.of("s", [0, 20, 60], "AB")])
    at = {round(time): value for time, value in zip(times, values, strict=True) if abs(time - round(time)) < 0.11}
    assert (at[10], at[20], at[40]) == pytest.approx((0, 1, 0.5), abs=0.01)


@st.composite
def readings(draw):
    start, lengths = draw(st.sampled_from([0, 0.3, 9])), draw(st.lists(st.integers(1, 300), min_size=1, max_size=9))
    times = list(accumulate((length / 10 for length in lengths), initial=start))
    coarse = [times[0], *(time for time in times[1:-1] if draw(st.booleans())), times[-1]]
    levels = [("sections", coarse, ["A", "B", "A'", "", None]), ("phrases", times, ["a", "b", None])]
    levels += [("functions", coarse, ["verse", "Chorus"])]
    drawn = [Level.of(name, at, [draw(st.sampled_from(labels)) for _ in at[1:]]) for name, at, labels in levels]
    return Structure(tuple(level for level in drawn if level.name == "sections" or draw(st.booleans())))


@settings(derandomize=True, max_examples=80, deadline=None)
@given(st.lists(readings(), min_size=2, max_size=5))
def test_any_readings_merge_into_nested_levels_whatever_their_order(structures):
    merged = merge(structures)
    assert merged == merge(structures[::-1])
    found = problems(merged, plain(["sections"]), nested=True, labelled=False)
    assert [problem for problem in found if "cuts" in problem.message] == []
    assert all(len(one.sides) == len(structures) for one in disputes(structures, merged))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(readings())
def test_people_who_agree_get_their_own_boundaries_back_and_nothing_to_decide(structure):
    merged = merge([structure] * 3)
    assert [level.times for level in merged.levels] == [pytest.approx(level.times) for level in structure.levels]
    assert disputes([structure] * 3, merged) == []
