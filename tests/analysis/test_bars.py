from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis import formats
from analysis.bars import Bars
from analysis.errors import InputError
from analysis.formats.bar_tables import in_seconds
from analysis.formats.beats import carried_beats, carrying, read_beats
from analysis.formats.corpus import read_corpus
from analysis.readings import Reading, SongReadings
from analysis.structure import Level, Structure

CASES = Path(__file__).parent / "formats" / "cases"
#: An upbeat at 0.5 s, and then four bars of two seconds.
BARS = Bars.of([index / 2 for index in range(1, 18)], [1, 3, 5, 7])


def spans(table, bars=BARS):
    (reading,) = formats.read_bytes("x.csv", in_seconds("x.csv", table.encode(), bars, "song")).song.readings
    return [(start, end, segment.label) for start, end, segment in reading.structure.levels[0].spans()]


def test_places():
    times = [0.5, 1.05, 2, 3.25, 9, 9.6]
    assert list(map(BARS.place, times)) == [(0, 4), (1, 1), (1, 3), (2, 1.5), (5, 1), None]


def test_corrections():
    assert BARS.halved() == Bars.of(range(1, 9), [1, 5])
    assert BARS.doubled().downbeats == [1, 2, 3, 4, 5, 6, 7, 8] and len(BARS.doubled().beats) == 33
    assert BARS.with_downbeat(3.6).downbeats == [1.5, 3.5, 5.5, 7.5]
    assert BARS.with_downbeat(5, 3, onward=True).downbeats == [1, 3, 5, 6.5, 8]
    tapped = BARS.tapped([3.05, 3.7, 4.4, 5.1], 3)
    assert tapped.beats[4:10] == (2.5, 3.05, 3.7, 4.4, 5.1, 5.5) and tapped.downbeats == [1, 3.05, 5.1, 7]
    assert BARS.moved(lambda time: time - 2) == Bars.of([index / 2 for index in range(14)], [1, 3, 5], 2)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.integers(200, 900), min_size=2, max_size=40), st.sets(st.integers(0, 39)), st.integers(-3, 90))
def test_any_bars_survive_jams_and_each_place_is_its_time(gaps, starts, first):
    beats = [sum(gaps[: index + 1]) / 1000 for index in range(len(gaps))]
    bars = Bars.of(beats, [beats[index] for index in starts if index < len(beats)], first)
    song = SongReadings(
        "x", (Reading(Structure((Level.of("sections", [0, 9], "A"),))),), metadata=carrying(bars.to_dict())
    )
    (data,) = formats.write(song).files.values()
    assert read_beats("x.jams", data) == carried_beats(formats.read_bytes("x.jams", data).song.metadata) == bars
    assert not bars.starts or [bars.time_of(*bars.place(time)) for time in beats] == beats
    assert set(bars.doubled().halved().beats) <= set(bars.doubled().beats)


@pytest.mark.parametrize(
    "table",
    [
        "time,downbeat\n0.5,4\n1,1\n1.5,2\n2,1\n",
        "t;beat\r\n0,5;4\r\n1,0;1\r\n1,5;2\r\n2,0;1\r\n",
        "0.5\t4\t0\n1.0\t1\t1\n1.5\t2\t1\n2.0\t1\t2\n",
        "0.5 4\n1.0 1\n1.5 2\n2.0 1\n",
        "0.5,0.4\n1.0,1.1\n1.5,1.2\n2.0,2.1\n",
        "\ufeffMeasure,Time (ms)\n0,500\n1,1000\n1,1500\n2,2000\n",
        "time,is_downbeat\n0.5,False\n1,True\n1.5,False\n2,True\n",
        '{"beats": [0.5, 1, 1.5, 2], "downbeats": [1, 2]}',
    ],
)
def test_beats_as_tools_write_them(table):
    assert read_beats("beats.txt", table.encode()) == Bars.of([0.5, 1, 1.5, 2], [1, 2])


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("0 10 intro\n10 30 verse\n30 50 chorus", "not beats"),
        ("1.0\t1\n0.5\t2", "not 0.02 s after"),
        ("time,bar\n0,1\n2,2\n4,1", "number the bars as played"),
        ("words", "no beats"),
        ('{"beats": "many"}', "lists of seconds"),
        ('{"annotations": []}', "no beat annotation"),
    ],
)
def test_what_is_no_beats_is_refused(table, reason):
    with pytest.raises(InputError, match=reason):
        read_beats("beats.txt", table.encode())


@pytest.mark.parametrize(
    "table",
    [
        "bar,label\n1,A\n3,B",
        "Section;Start (bars);End (bars)\nA;1;2\nB;3;4",
        "start_bar,end_bar,label\n1,3,A\n3,5,B",
        "Bars\tLabel\n1-2\tA\n3–4\tB",
        "start_bar,start_beat,end_bar,end_beat,label\n1,1,3,1,A\n3,1,5,1,B",
        "mc\tmn\tquarterbeats\tlabel\n2\t1\t1\tA\n4\t3\t9\tB",
        "bar,label\n1,A\n3,B\n5,end",
    ],
)
def test_tables_in_bars(table):
    assert spans(table) == [(1, 5, "A"), (5, 9, "B")]


@pytest.mark.parametrize(
    "table",
    [
        "bar,beat,label\n0,4,A\n2,3,B",
        "bar,label\n0,A\n2:3,B",
        "mn\tmn_onset\ttimesig\tlabel\n0\t3/4\t4/4\tA\n2\t1/2\t4/4\tB",
        "mn\tquarterbeats\tlabel\n0\t0\tA\n2\t7\tB\n5\t17\tend",
    ],
)
def test_places_within_a_bar(table):
    assert spans(table) == [(0.5, 4, "A"), (4, 9, "B")]


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        ("bar,label\n1,A\n9,B", "line 3: there is no bar 9"),
        ("bar,beat,label\n1,7,A", "no beat 7"),
        ("bar,label\n2.3,A", "write 12, or 12:3"),
        ("start,bar,label\n0,1,A", "not a table in bars"),
    ],
)
def test_places_that_the_song_lacks_are_refused(table, reason):
    with pytest.raises(InputError, match=reason):
        spans(table)


def test_a_table_in_bars_is_read_against_the_beats_beside_it(tmp_path):
    (tmp_path / "tune.tsv").write_bytes((CASES / "bars.tsv").read_bytes())
    (tmp_path / "tune.beat.csv").write_bytes((CASES / "tune.beat.csv").read_bytes())
    (song,) = read_corpus([tmp_path]).songs
    assert [reading.structure for reading in song.readings] == [
        Structure((Level.of("sections", [0.2, 2.2, 4.2, 20.2], ["I", "V", "I"]),))
    ]


def test_csv_shows_bars_and_reads_back_without_them():
    reading = Reading(Structure((Level.of("sections", [1, 4, 30], "AB"),)), "ann")
    song = SongReadings("x", (reading,), metadata=carrying(replace(BARS, first_bar=9).to_dict()))
    (data,) = formats.write(song, "csv").files.values()
    assert [line.split(",")[-4:] for line in data.decode("utf-8-sig").split()] == [
        ["start_bar", "start_beat", "end_bar", "end_beat"],
        ["9", "1", "10", "3"],
        ["10", "3", "", ""],
    ]
    assert formats.read_bytes("x.csv", data).song.readings[0].structure == reading.structure


def test_a_file_of_beats_is_said_to_serve_as_beats(tmp_path):
    (tmp_path / "song.beats.csv").write_text("time,beat\n" + "".join(f"{n / 2},{n % 4 + 1}\n" for n in range(80)))
    (tmp_path / "song.csv").write_text("bar,beat,label\n1,1,theme\n9,3,transition\n")
    corpus = read_corpus([tmp_path])
    assert corpus.songs[0].readings[0].structure["sections"].times == [0, 17, 40]
    assert [remark.message for remark in corpus.skipped] == ["it is no annotation, and serves only as its song's beats"]
