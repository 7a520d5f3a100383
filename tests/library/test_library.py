import doctest
import json
import subprocess
import sys
import warnings

import jams
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import songform
from analysis import formats
from analysis.audio import spectra
from analysis.readings import Reading, SongReadings
from analysis.scheme import TEMPLATES
from analysis.structure import Level, MarkLevel, Segment, Structure
from analysis.study.outputs import OUTPUTS
from songform import functions
from tests.support.corpora import ROOT
from tests.support.sonata import sonata

ROWS = [(0, 10, "A"), (10, 25, "B"), (30, 40, "A")]
LEVEL = Level.of("sections", [0, 10, 25, 30, 40], ["A", "B", None, "A"])
FUNCTIONS = [name for name in songform.__all__ if name.islower()]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_is_documented_with_an_example_that_runs(desk, name):
    function = getattr(functions, name)
    assert "Args:" in function.__doc__ and "Returns:" in function.__doc__
    assert f"`{name}(" in (ROOT / "docs/python.md").read_text()
    (example,) = doctest.DocTestFinder().find(function, globs={"songform": songform})
    assert doctest.DocTestRunner().run(example) == (0, len(example.examples)) != (0, 0)


def test_the_walk_through_runs(desk):
    failed, attempted = doctest.testfile(str(ROOT / "docs/python.md"), module_relative=False)
    assert (failed, attempted > 15) == (0, True)


def test_importing_loads_nothing_and_using_it_loads_no_django(desk):
    code = "import sys, songform; print(any(m in sys.modules for m in ('numpy', 'analysis')))"
    used = "; songform.compare('song.jams', [(0, 9, 'A')]); print('django' in sys.modules)"
    assert python(code + used).stdout.split() == ["False", "False"]


def test_a_users_analysis_py_is_named_as_the_cause(desk):
    (desk / "analysis.py").write_text("import songform\nsongform.read('song.jams')\n")
    for run in (
        python("import songform; songform.read"),
        subprocess.run([sys.executable, "analysis.py"], capture_output=True, text=True),
    ):
        assert "analysis.py shadows Songform's own package" in run.stderr


@pytest.mark.parametrize(
    "value",
    [
        ROWS,
        iter(ROWS[::-1]),
        {"sections": ROWS},
        (np.array([row[:2] for row in ROWS]), [row[2] for row in ROWS]),
        ([[[0, 10], [10, 25], [30, 40]]], [["A", "B", "A"]]),
        pd.DataFrame(ROWS, columns=["start", "end", "label"]),
        Structure((LEVEL,)).to_dict(),
        jams.Annotation("segment_open", [{"time": a, "duration": b - a, "value": c} for a, b, c in ROWS]),
    ],
)
def test_every_kind_of_annotation_gives_the_same_structure(value):
    assert songform.as_structure(value) == Structure((LEVEL,))


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "give .start, end, label. rows"),
        ([], "no segment"),
        ([(0, 1)], "rows"),
        ([(0, float("nan"), "A")], "row 1"),
    ],
)
def test_what_is_no_annotation_is_refused(value, cause):
    with pytest.raises(songform.InputError, match=cause):
        songform.as_structure(value)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    st.lists(
        st.lists(st.tuples(st.integers(1, 30), st.sampled_from("ABC")), min_size=1, max_size=3), min_size=1, max_size=2
    )
)
def test_conversions_lose_nothing(levels):
    structure = Structure(
        tuple(
            Level.of(name, np.cumsum([0, *(length for length, _ in rows)]), [label for _, label in rows])
            for name, rows in zip(("sections", "phrases"), levels, strict=False)
        )
    )
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        converted = (
            songform.to_jams(structure),
            songform.to_frame(structure),
            songform.to_mir_eval(structure, structure.names),
        )
    assert [songform.as_structure(each) for each in converted] == [structure] * 3


def test_frames_in_gaps_and_past_the_end_get_the_fill():
    assert songform.frame_labels(ROWS, np.array([0, 10, 27, 39.9, 40]), fill="-").tolist() == ["A", "B", "-", "A", "-"]


def test_compare_gives_what_the_command_prints(desk):
    (estimate,) = songform.write(ROWS, "estimate", format="lab")
    command = [sys.executable, ROOT / "manage.py", "compare", "song.jams", estimate, "--json"]
    assert json.loads(json.dumps(songform.compare("song.jams", ROWS))) == json.loads(subprocess.check_output(command))


def test_samples_at_any_rate_give_what_the_file_does(desk):
    import soundfile
    import soxr

    mono, rate = soundfile.read("song.mp3", dtype="float32")
    stereo = np.stack([high := soxr.resample(mono, rate, 48_000), -high])
    of_file, of_samples = (
        songform.segment(audio, method="foote")["sections"] for audio in ("song.mp3", (stereo, 48_000))
    )
    assert (of_samples.labels, of_samples.times) == (of_file.labels, pytest.approx(of_file.times, abs=0.6))
    with pytest.raises(songform.InputError, match="rate"):
        songform.segment(mono)
    with pytest.raises(songform.InputError, match="channels, n"):
        songform.segment(stereo.T, 48_000)


def test_a_structure_draws_itself_with_its_text_as_text():
    structure = Structure((Level.of("form", [0, 30, 60], ["$x<y$", "B"]),), (MarkLevel.of("cadences", [29], ["PAC"]),))
    assert all(text in structure._repr_svg_() for text in ("$x&lt;y$", "cadences", "PAC"))
    assert Structure()._repr_svg_() is None


def test_our_stft_and_mel_spectrum_are_librosas():
    import librosa

    noise = np.random.default_rng(0).normal(size=300_000).astype(np.float32)
    window, hop = spectra.FINE_WINDOW, spectra.FINE_HOP
    ours = np.concatenate(list(spectra.magnitudes(noise, window, hop)))
    theirs = np.abs(librosa.stft(noise, n_fft=window, hop_length=hop)).T * 4 / window
    np.testing.assert_allclose(ours, theirs, atol=1e-6)
    bank = librosa.filters.mel(
        sr=spectra.RATE, n_fft=window, n_mels=spectra.MEL_BANDS, fmin=20, fmax=10_000, htk=True, norm=None
    )
    np.testing.assert_allclose(ours**2 @ spectra.mel_bank(20, 10_000, spectra.MEL_BANDS), theirs**2 @ bank.T, rtol=1e-3)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_forms_in_which_researchers_hold_an_annotation_mean_the_same():
    rows = [(0, 10, "A"), (10, 25, "B")]
    structure, found = songform.as_structure(rows), songform.to_jams(rows).search(namespace="segment_open")
    keyed = [dict(zip(("start", "end", "label"), row, strict=True)) for row in rows]
    for form in (found, found[0].to_dataframe(), keyed, ([0, 10, 25], ["A", "B"]), structure["sections"]):
        assert songform.as_structure(form) == structure
    assert songform.as_structure([(0, 5, None)])["sections"].labels == [""]
    assert songform.consensus([structure, structure])["sections"].times == [0, 10, 25]
    assert songform.to_frame([songform.to_jams(rows)] * 2)["song"].nunique() == 2
    with pytest.raises(songform.InputError, match="rows"):
        songform.as_structure([{"onset": 0}, {"onset": 5}])


def test_reading_a_corpus_says_what_was_understood(desk, caplog):
    songform.read_corpus("corpus")
    assert "layout: {song}.jams (2 songs, 3 annotators, 1 level)" in caplog.text


def test_a_song_s_scheme_says_which_level_is_the_form_and_marks_return_from_a_frame():
    whole = sonata()
    key_first = Structure((whole["key"], whole["form"]), whole.marks)
    song = SongReadings("op1", (Reading(key_first),), scheme=TEMPLATES["classical"].scheme)
    assert songform.to_mir_eval(song)[1] == whole["form"].labels
    assert songform.frame_labels(song, 1.0)[0] == whole["form"].labels[0]
    assert songform.as_structure(songform.to_frame(song)) == key_first


def test_agreement_takes_names_that_come_from_numpy() -> None:
    structure = Structure((Level.of(np.str_("sections"), [0, 10, 25, 40], "ABA"),))
    song = SongReadings("song", tuple(Reading(structure, name) for name in np.array(["one", "two"])))
    report = songform.agreement([song])
    assert report["matrix"]["annotators"] == ["one", "two"] and report["agreement"]["mean"] == 1


def test_text_that_comes_from_numpy_gives_the_same_files_and_reports():
    """The names are this test's own, since equal ones from another test would be found in the caches."""

    def files(text):
        segments = [Segment(text(label), attributes=((text("timbre"), text("dark")),)) for label in ("hook", "vamp")]
        cues = MarkLevel.of(text("stabs"), [5], [text("brass")])
        readings = tuple(
            Reading(Structure((Level.at(text("blocks"), [0.0, cut, 40.0], segments),), (cues,)), text(name))
            for name, cut in (("fourth", 10.0), ("fifth", 20.0))
        )
        songs = [SongReadings(text(name), readings, metadata={text("mood"): text(name)}) for name in ("calm", "wild")]
        report = songform.agreement(songs)
        assert report["matrix"]["annotators"] == ["fifth", "fourth"]
        written = [formats.write(songs[0], each.name).files for each in formats.FORMATS.values() if each.writable]
        return written, OUTPUTS["report.json"].write(report, "Title")

    assert files(np.str_) == files(str)
