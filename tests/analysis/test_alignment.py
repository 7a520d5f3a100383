import numpy as np
import pytest
import soxr

from analysis.alignment import Alignment, align, fingerprint
from analysis.alignment.mapping import Passage
from analysis.audio.decode import SAMPLE_RATE, decode
from analysis.errors import InputError
from analysis.structure import Boundary, Level, Segment, Structure
from tests.support.corpora import DATA, needs_data

FORM = Structure(
    (
        Level.of("sections", [0, 10, 20, 30, 40], "ABCA"),
        Level.of("phrases", [0, 5, 10, 15, 20, 30, 40], "aabbca"),
    )
)


def melody(seed, seconds=40):
    """Decaying random notes, four a second, that never repeat."""
    rng, time = np.random.default_rng(seed), np.arange(SAMPLE_RATE // 4) / SAMPLE_RATE
    pitches = 200 * 2 ** rng.uniform(0, 5, (4 * seconds + 1, 3, 1))
    notes = np.sin(2 * np.pi * pitches * time).sum(axis=1) * np.exp(-8 * time)
    return (0.2 * notes.ravel()[: seconds * SAMPLE_RATE]).astype(np.float32)


def cut(samples, start, end):
    return np.delete(samples, np.s_[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)])


def carried(old, new, structure=FORM):
    return align(fingerprint(old), fingerprint(new)).carry(structure)


@pytest.fixture(scope="module")
def song():
    return melody(0)


def test_an_offset_moves_every_boundary(song):
    moved = carried(song, np.pad(song, (27_000, 0)))
    assert moved["sections"].times == pytest.approx(np.add([0, 10, 20, 30, 40], 27_000 / SAMPLE_RATE), abs=0.03)


@pytest.mark.parametrize("speed", [0.99, 1.01, 1.04])
def test_a_change_of_speed_scales_the_boundaries(song, speed):
    alignment = align(fingerprint(song), fingerprint(soxr.resample(song, speed, 1)))
    assert alignment.speed == pytest.approx(speed, abs=0.001)
    assert alignment.carry(FORM)["sections"].times == pytest.approx(np.array([0, 10, 20, 30, 40]) / speed, abs=0.05)


def test_a_removed_section_goes_on_every_level_and_the_levels_stay_nested(song):
    moved = carried(song, cut(song, 10, 20))
    assert (moved["sections"].labels, moved["phrases"].labels) == (list("ACA"), list("aaca"))
    assert moved["sections"].times == pytest.approx([0, 10, 20, 30], abs=0.03)
    assert set(moved["sections"].times) <= set(moved["phrases"].times)


def test_a_boundary_inside_a_removed_passage_goes_to_the_splice(song):
    moved = carried(song, cut(song, 19.7, 24))
    assert moved["sections"].times == pytest.approx([0, 10, 19.7, 25.7, 35.7], abs=0.05)


@pytest.mark.parametrize(("start", "end"), [(3, 11), (30, 37)])
def test_the_few_seconds_between_a_cut_and_the_edge_keep_their_segment(song, start, end):
    form = Structure((Level.of("sections", [0, start, end, 40], "ABC"),))
    moved = carried(song, np.pad(cut(song, start, end), (SAMPLE_RATE, 0)), form)["sections"]
    assert moved.labels == ["A", "C"]
    assert moved.times == pytest.approx([1, start + 1, 41 - (end - start)], abs=0.05)


def test_added_material_is_left_unannotated(song):
    moved = carried(song, np.insert(song, 25 * SAMPLE_RATE, melody(1, 6)))
    assert moved["sections"].labels == ["A", "B", "C", None, "C", "A"]
    assert moved["sections"].times == pytest.approx([0, 10, 20, 25, 31, 36, 46], abs=0.06)


def test_notes_alternatives_and_origins_are_carried():
    segment = Segment("A", ("B",), "quiet")
    level = Level("sections", (Boundary(1, origin="tapped", uncertain=True), Boundary(9)), (segment,))
    moved = Alignment((Passage((0, 10), (2, 12)),), 1, 10, 12).carry(Structure((level,)))["sections"]
    assert moved == Level("sections", (Boundary(3, origin="tapped", uncertain=True), Boundary(11)), (segment,))


@pytest.mark.parametrize("other", [melody(1), np.zeros(20 * SAMPLE_RATE, np.float32)], ids=["song", "silence"])
def test_a_different_recording_is_refused(song, other):
    with pytest.raises(InputError, match="not the same recording"):
        carried(song, other)


def test_a_song_that_only_quotes_the_recording_is_refused(song):
    with pytest.raises(InputError, match="not the same recording"):
        carried(song, np.insert(melody(1), 10 * SAMPLE_RATE, song[: 7 * SAMPLE_RATE]))


def test_a_very_short_recording_is_refused(song):
    with pytest.raises(InputError, match="shorter than"):
        carried(song, song[:SAMPLE_RATE])


@needs_data("recordings")
def test_a_real_recording_with_an_offset_a_speed_change_and_a_cut():
    samples = decode(DATA / "recordings" / "Mindless_cut.mp3").samples
    copy = soxr.resample(np.pad(cut(samples, 10, 20), (SAMPLE_RATE, 0)), 1.01, 1)
    assert carried(samples, copy)["sections"].times == pytest.approx(np.array([1, 11, 21, 31]) / 1.01, abs=0.05)
