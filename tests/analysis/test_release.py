import csv
import hashlib
import io
import json
import zipfile
from collections import Counter
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.errors import InputError
from analysis.formats.corpus import read_corpus
from analysis.metrics import DEFAULT
from analysis.readings import CONSENSUS, Reading, SongReadings
from analysis.release import About, Archive, Erratum, Release, ReleaseEntry, errata, is_release, write, zipped
from analysis.release.citation import citation
from analysis.release.splits import Item, artists, split
from analysis.scheme import LevelScheme
from analysis.structure import Boundary, Level, Segment, Structure
from analysis.study.columns import columns_in
from analysis.study.corpus import form as form_of
from analysis.study.report import overview, study
from analysis.study.statistics import resamples
from tests.support import made_up

ABOUT = About(
    "pop", 'Pop: "forms" <b>', "1.0", "2026-01-31", "CC0-1.0", ("Example, A.", "Example Lab"), guidelines="Listen."
)


def form(labels, times=None):
    return Structure((Level.of("sections", times or range(0, 10 * len(labels) + 1, 10), labels),))


def entry(name, *structures, **details):
    readings = tuple(Reading(one, f"annotator-00000{index}") for index, one in enumerate(structures))
    return ReleaseEntry(SongReadings(name, readings, **details), "train", "ab" * 32)


@pytest.fixture(scope="module")
def release():
    detailed = Level(
        "sections", (Boundary(0.1), Boundary(40, 0.5, "tapped", True, 0.2)), (Segment("A", ("B",), "a note"),)
    )
    first = entry("first", form("ABAB"), form("ABAC"), title="=1+1", duration=40.0, metadata={"genre": "pop"})
    truth = Reading(Structure((detailed,)), "adjudicated", CONSENSUS, {"revision": 3})
    first = replace(first, song=replace(first.song, readings=(*first.song.readings, truth)), truth=2)
    return Release(ABOUT, (entry("../First?", form("AB")), entry(".._first_", form("AB")), first))


@pytest.fixture(scope="module")
def packed(release):
    write(release, file := io.BytesIO())
    return file.getvalue()


def files(packed):
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        return {name.removeprefix("pop-1.0/"): archive.read(name) for name in archive.namelist()}


def repacked(content):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in content.items():
            archive.writestr(name, data)
    return file


def test_the_same_release_gives_the_same_bytes_whatever_the_order_and_the_time(release, packed, monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1e9)
    write(replace(release, entries=release.entries[::-1]), again := io.BytesIO())
    assert again.getvalue() == packed


@pytest.mark.parametrize("own", [{}, {"split": "test"}, {"Split": "test"}])
def test_a_study_of_one_split_takes_the_releases_own(own, tmp_path):
    first, second = (entry(name, form("ABAB"), form("ABAC"), metadata=own) for name in ("first", "second"))
    with (tmp_path / "release.zip").open("wb") as file:
        write(Release(ABOUT, (first, replace(second, split="test"))), file)
    report = study(read_corpus([tmp_path / "release.zip"]).songs, split="test")
    assert [song["name"] for song in report["per_song"]] == ["second"]


def test_an_archive_reads_back_as_the_release(release, packed):
    assert is_release(io.BytesIO(packed))
    assert Archive(io.BytesIO(packed)).release() == release


def test_the_manifest_has_the_checksum_of_every_other_file_and_of_the_audio(packed):
    content = files(packed)
    manifest = json.loads(content.pop("manifest.json"))
    assert manifest["sha256"] == {name: hashlib.sha256(data).hexdigest() for name, data in content.items()}
    assert {song["audio_sha256"] for song in manifest["songs"]} == {"ab" * 32}
    folders = {name.partition("/")[0] for name in content if "/" in name}
    assert folders == {"jams", "segmxml", "lab", "ground_truth", "splits"}


def test_awkward_names_stay_inside_their_folder_and_apart(packed):
    names = [name for name in files(packed) if name.startswith("jams/")]
    assert len({name.casefold() for name in names}) == 3
    assert all(name.count("/") == 1 for name in names)


def test_the_datasheet_states_the_agreement_and_users_text_stays_text(packed):
    content = files(packed)
    sheet = content["DATASHEET.md"].decode()
    assert "| sections | Boundary F (3 s) | 1.000 |" in sheet
    assert "<b>" not in sheet
    assert "'=1+1" in [row["title"] for row in csv.DictReader(io.StringIO(content["metadata.csv"].decode()))]


def test_the_citation_names_people_and_organisations(packed):
    citation = files(packed)["CITATION.cff"].decode()
    assert 'title: "Pop: \\"forms\\" <b>"\n' in citation
    assert citation.endswith('  - family-names: "Example"\n    given-names: "A."\n  - name: "Example Lab"\n')


def test_a_changed_file_is_named(packed):
    archive = Archive(repacked(files(packed) | {"jams/first.jams": b"{}"}))
    with pytest.raises(InputError, match=r"jams/first\.jams does not match"):
        archive.verify(2**20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"manifest.json": b"[]"}, "cannot be read"),
        ({"manifest.json": b'{"format": "songform-release/9"}'}, "later version"),
        ({"songs.jsonl": b""}, "changed or damaged"),
        ({"songs.jsonl": b"\n" * 2**25}, "more than is allowed"),
    ],
)
def test_a_broken_archive_is_refused_with_the_cause(packed, change, message):
    with pytest.raises(InputError, match=message):
        Archive(repacked(files(packed) | change)).release()


def test_an_unpacked_release_gives_its_archive_back_without_stray_files(release, packed, tmp_path):
    assert zipped(tmp_path) is None
    zipfile.ZipFile(io.BytesIO(packed)).extractall(tmp_path)
    (folder,) = tmp_path.iterdir()
    (folder.rename(tmp_path / "renamed") / "private notes.txt").write_text("Not for release.")
    with zipped(tmp_path) as file:
        file.seek(0)
        assert file.read() == packed
        assert Archive(file).release() == release


def test_the_datasheets_overview_has_the_figures_and_method_of_a_whole_study():
    songs = [SongReadings(f"song {n}", tuple(made_up.readings(n, 1 + n % 3))) for n in range(12)]
    whole, brief = study(songs), overview(songs, DEFAULT, lambda done: None)
    assert brief["method"] == whole["method"]
    columns = list(columns_in(brief))
    assert len(columns) == 12
    for column in columns:
        assert column.of(brief) == pytest.approx(column.of(whole))


def test_neither_a_study_nor_an_overview_leaves_its_resamples_in_memory() -> None:
    songs = [SongReadings(f"song {n}", tuple(made_up.readings(n, 2))) for n in range(3)]
    study(songs)
    assert resamples.cache_info().currsize == 0
    overview(songs, DEFAULT, lambda done: None)
    assert resamples.cache_info().currsize == 0


def test_errata_say_how_the_ground_truth_changed_when_it_is_another_reading():
    song = entry("song", form("AB"), form("AC"))
    old, new = (Release(ABOUT, (replace(song, truth=truth),)) for truth in (0, 1))
    assert errata(old, new)[-1] == Erratum("song", "ground truth", "sections: segment at 0:10.000: B → C")


def test_other_files_are_not_releases():
    assert not is_release(io.BytesIO(b"text"))
    assert not is_release(repacked({"manifest.json": b"{}", "song.lab": b""}))


def test_errata_list_each_change_and_nothing_else():
    same = entry("same", form("AB"))
    old = Release(ABOUT, (same, entry("gone", form("AB")), entry("song", form("ABAB"), form("AB"), artist="X")))
    changed = entry("song", form("ABCC", [0, 10.5, 20, 35, 40]), artist="Y")
    new = Release(replace(ABOUT, version="1.1"), (same, replace(changed, split="test")))
    assert [(one.song, one.change) for one in errata(old, new)] == [
        ("gone", "Song removed"),
        ("song", "Artist: X → Y"),
        ("song", "Split: train → test"),
        ("song", "sections: boundary moved from 0:10.000 to 0:10.500"),
        ("song", "sections: segment at 0:20.000: A → C"),
        ("song", "sections: boundary at 0:30.000 removed"),
        ("song", "sections: boundary at 0:35.000 added, starting C"),
        ("song", "Annotation removed"),
    ]


@pytest.mark.parametrize(
    "credits",
    [
        ("The Beatles", "beatles"),
        ("Beatles, The", "THE_BEATLES"),
        ("Beyoncé", "Other feat. Beyonce"),
        ("AC/DC", "AC-DC"),
    ],
)
def test_spellings_of_one_artist_are_linked(credits):
    assert artists(credits[0]) & artists(credits[1])


def test_splits_have_the_shares_asked_for_and_unknown_artists_are_not_one_artist():
    items = [Item(f"song {n}", f"artist {n % 40}" if n < 200 else "Unknown") for n in range(300)]
    sizes = Counter(split(items).values())
    assert [sizes["train"], sizes["validation"], sizes["test"]] == pytest.approx([240, 30, 30], abs=4)


def test_three_artists_fill_all_three_splits():
    assert len(set(split([Item(name, name) for name in "abc"]).values())) == 3


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(["", "p", "q", "r", "P & s", "t"]), st.sampled_from(["", "", "1", "2"]))),
    st.integers(0, 5),
)
def test_no_artist_or_recording_is_on_two_sides_even_after_songs_are_added(songs, seed):
    items = [Item(str(index), *song) for index, song in enumerate(songs)]
    sides = split(items, seed=seed, kept=split(items[::2], seed=seed + 1))
    for one in items:
        linked = [o for o in items if artists(o.artist) & artists(one.artist) or (o.audio and o.audio == one.audio)]
        assert {sides[other.name] for other in linked} <= {sides[one.name]}


def test_songs_keep_their_side_as_the_corpus_grows():
    items = [Item(f"song {n}", f"artist {n}") for n in range(60)]
    earlier = split(items[:30])
    assert split(items, kept=earlier).items() >= earlier.items()


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["silence", "B", "C", "C'", "B"], "A B A"), (["verse 1", "verse 2", "chorus"], "verse chorus"), ([""], "")],
)
def test_a_form_leaves_out_what_differs_between_songs_of_one_shape(labels, expected):
    assert form_of(labels, LevelScheme("sections")).replace("\t", " ") == expected


@pytest.mark.parametrize(
    ("typed", "entry"),
    [
        ("Müller, Anna", 'family-names: "Müller"\n    given-names: "Anna"'),
        ("van der Berg, J. P.", 'family-names: "van der Berg"\n    given-names: "J. P."'),
        ("Roe, Jr., Jo", 'family-names: "Roe"\n    given-names: "Jo"\n    name-suffix: "Jr."'),
        ("University of Nowhere, Somewhere", 'name: "University of Nowhere, Somewhere"'),
        ("Example, Inc.", 'name: "Example, Inc."'),
        ("ABCD, Paris", 'name: "ABCD, Paris"'),
        ("{Smith, Jones}", 'name: "Smith, Jones"'),
    ],
)
def test_an_author_is_cited_once_as_a_person_or_an_organisation(typed, entry):
    text = citation(replace(ABOUT, authors=(typed, f" {typed} ")))
    assert text.partition("authors:\n")[2] == f"  - {entry}\n"


def test_the_flat_table_and_the_rows_for_datasets_hold_every_segment(packed):
    content = files(packed)
    table = list(csv.DictReader(io.StringIO(content["segments.csv"].decode())))
    rows = [json.loads(line) for line in content["train-metadata.jsonl"].splitlines()]
    assert len(table) == sum(len(one["segments"]) for row in rows for one in row["annotations"]) == 13
    [truth] = [row for row in table if row["ground_truth"] == "True"]
    assert (truth["annotator"], truth["start"], truth["label"]) == ("adjudicated", "0.1", "A")
    assert rows[-1]["segments"] == [{"level": "sections", "start": 0.1, "end": 40, "label": "A"}]
    assert b"split: train" in content["README.md"] and b"split: test" not in content["README.md"]
    described = json.loads(content["croissant.json"])["distribution"]
    assert [one["sha256"] for one in described] == [
        hashlib.sha256(content[one["name"]]).hexdigest() for one in described
    ]


@pytest.mark.parametrize("unpack", [False, True])
def test_read_as_a_corpus_a_release_gives_each_annotation_once(packed, tmp_path, unpack):
    (path := tmp_path / "release.zip").write_bytes(packed)
    if unpack:
        zipfile.ZipFile(path).extractall(path := tmp_path / "unpacked")
    corpus = read_corpus([path])
    assert (sorted(len(song.readings) for song in corpus.songs), corpus.failures) == ([1, 1, 3], ())
