from hypothesis import given, settings

from analysis.metrics import Protocol
from analysis.study.disagreements import KINDS, disagreements
from tests.analysis.test_metrics import level, reading, readings

PLAIN = reading(level("ABAB"))


def found(*structures):
    return [(each.kind, each.level, each.start, each.end) for each in disagreements(structures)]


def test_other_letters_and_a_small_offset_are_no_disagreement():
    assert found(PLAIN, reading(level("XYXY", [0, 10.5, 19.7, 30, 41]))) == []


def test_the_same_boundary_a_little_apart_is_timing():
    assert found(PLAIN, reading(level("ABAB", [0, 10, 22, 30, 40]))) == [("timing", "sections", 20, 22)]


def test_a_boundary_that_one_lacks_is_missing_and_no_grouping_besides():
    (each,) = disagreements([PLAIN, reading(level("AA", [0, 20, 40])), PLAIN])[:1]
    assert (each.kind, each.start, each.sides, each.views) == (
        "missing",
        10,
        ((0, 2), (1,)),
        ("boundary", "no boundary"),
    )
    assert [kind for kind, *_ in found(PLAIN, reading(level("AA", [0, 20, 40])))] == ["missing", "missing"]


def test_a_section_boundary_that_the_other_has_between_phrases_is_on_another_level():
    first = reading(level("ABAB"), level("abab", name="phrases"))
    second = reading(level("AA", [0, 20, 40]), level("abab", [0, 10.2, 20, 30, 40], "phrases"))
    assert found(first, second) == [("level", "sections", 10, 10), ("level", "sections", 30, 30)]


def test_a_nearby_phrase_that_both_have_does_not_excuse_a_missing_section():
    first = reading(level("AB", [0, 20, 40]), level("abc", [0, 18, 20, 40], "phrases"))
    second = reading(level("A", [0, 40]), level("ab", [0, 18, 40], "phrases"))
    assert found(first, second) == [("missing", "sections", 20, 20)]


def test_a_repeat_for_one_and_something_new_for_the_other_is_grouping():
    (each,) = disagreements([PLAIN, reading(level("ABAC"))])
    assert (each.kind, each.start, each.end, each.views) == ("grouping", 30, 40, ("same", "different"))
    assert "0:10" in each.text


def test_a_prime_is_a_grouping_difference_unless_primes_are_merged():
    pair = [PLAIN, reading(level(["A", "B", "A'", "B"]))]
    assert (len(disagreements(pair)), disagreements(pair, Protocol(merge_primes=True))) == (1, [])


def test_other_words_for_one_stretch_are_naming():
    first, second = (reading(level(["Intro", word], name="functions")) for word in ("chorus", "Bridge"))
    assert found(first, second) == [("naming", "functions", 10, 20)]
    assert found(reading(level(["intro", "verse"])), reading(level(["Intro", "solo"]))) == [
        ("naming", "sections", 10, 20)
    ]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(readings(), readings(), readings())
def test_every_difference_has_two_sides_and_a_copy_has_none(first, second, third):
    assert disagreements([first, first]) == []
    for each in disagreements([first, second, third]):
        members = [index for side in each.sides for index in side]
        assert each.kind in KINDS and each.start <= each.end
        assert len(each.sides) == len(each.views) > 1 and len(set(members)) == len(members)
