import json
from io import StringIO

import numpy as np
import pytest
from django.core.management import CommandError, call_command

import songform
from analysis.engine.learning.model import TrainedModel
from analysis.errors import InputError
from analysis.readings import LEARNED
from tests.learning.songs import WORDS, begun, features, halves, score


def run(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out)
    return out.getvalue()


def write_lab(path, structure):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{a}\t{b}\t{each.label}\n" for a, b, each in structure.levels[0].spans()))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """`corpus` has five songs, which `ours.json` learned from, and `new` has a sixth."""
    folder = tmp_path_factory.mktemp("learning")
    for index, place in enumerate(5 * ["corpus"] + ["new"]):
        write_lab(folder / place / f"song{index}.sections.lab", halves(index))
        features(index).save(folder / place / f"song{index}.npz")
    (folder / "scores.json").write_text(run("train", folder / "corpus", "--out", folder / "ours.json", "--json"))
    return folder


def test_a_model_gives_the_granularity_and_the_words_that_it_was_taught(folder):
    structure = songform.segment(folder / "new/song5.npz", model=folder / "ours.json")
    assert structure.names == ["sections"]
    assert set(structure["sections"].labels) <= set(WORDS.values())
    assert score(halves(5)["sections"], structure["sections"]) > 0.85
    assert score(halves(5)["sections"], structure["sections"], "label_accuracy") > 0.7
    [printed] = json.loads(run("segment", folder / "new/song5.npz", "--model", folder / "ours.json", "--json"))
    assert printed["readings"][0]["levels"] == structure.to_dict()["levels"]


def test_training_reports_scores_on_unseen_songs_and_is_repeatable(folder, tmp_path):
    scores = json.loads((folder / "scores.json").read_text())
    assert scores["overall"]["model"] > scores["overall"]["default"] + 0.2
    assert scores["overall"]["annotators"] is None
    assert [point["songs"] for point in scores["curve"]] == [4]
    said = run("train", folder / "corpus", "--out", tmp_path / "ours.json")
    assert "Label accuracy" in said
    assert f"learned from: {scores['overall']['model']:.2f} from 4 songs" in said
    assert (tmp_path / "ours.json").read_text() == (folder / "ours.json").read_text()


@pytest.mark.parametrize("format", ["jams", "lab"])
def test_a_model_is_not_ranked_on_the_songs_that_it_learned_from(folder, tmp_path, format):
    places = (folder / "corpus", folder / "new")
    run("segment", *places, "--model", folder / "ours.json", "--out", tmp_path, "--format", format, "--jobs=1")
    flags = [song.readings[0].provenance.get(LEARNED, False) for song in songform.read_corpus(tmp_path)]
    assert flags == 5 * [True] + [False]
    run("agreement", *places, "--estimates", tmp_path, "--out", tmp_path / "report")
    rows = (tmp_path / "report/scores.csv").read_text().splitlines()
    assert {row.split(",")[0] for row in rows if tmp_path.name in row} == {"song5"}


@pytest.mark.parametrize(
    ("damage", "why"),
    [
        (lambda data: data.update(version=99), "later version"),
        (lambda data: data.update(version=1), "damaged"),
        (lambda data: data["levels"][0]["cut_calibration"].update(slope="steep"), "damaged"),
        (lambda data: data.pop("levels"), "damaged"),
        (lambda data: data["levels"][0].update(parent="sections"), "damaged"),
        (lambda data: data["levels"][0]["cutter"]["inner"].pop(), "damaged"),
        (lambda data: data["levels"][0]["cutter"]["outer"][0].__setitem__(0, np.nan), "damaged"),
        (lambda data: data["levels"][0]["names"].pop(), "damaged"),
        (lambda data: data["songs"][0].update(duration="long"), "damaged"),
    ],
)
def test_a_damaged_model_is_refused(folder, damage, why):
    data = json.loads((folder / "ours.json").read_text())
    damage(data)
    with pytest.raises(InputError, match=why):
        TrainedModel.from_json(json.dumps(data))


def test_the_commands_refuse_what_makes_no_sense(folder):
    song, lab = folder / "new/song5.npz", folder / "new/song5.sections.lab"
    for arguments, why in [
        (("train", folder / "new", "--out", folder / "few.json"), "at least 3"),
        (("train", folder / "corpus", "--out", lab), "not a model"),
        (("train", folder / "corpus"), "--out"),
        (("segment", song, "--model", song), "not a model"),
        (("segment", song, "--model", folder / "ours.json", "--types=3"), "does not go with --types"),
        (("segment", song, "--continue", lab, "--method=foote"), "does not go with --method"),
    ]:
        with pytest.raises(CommandError, match=why):
            run(*arguments)


def test_a_model_helps_to_continue_in_the_command_and_in_python(folder, tmp_path):
    song, model = folder / "new/song5.npz", folder / "ours.json"
    write_lab(lab := tmp_path / "song5.sections.lab", begun(halves(5), 4))
    [printed] = json.loads(run("segment", song, "--continue", lab, "--model", model, "--json"))
    structure = songform.segment(song, begun=lab, model=model)
    assert set(structure["sections"].labels) == set(WORDS.values())
    assert (printed["readings"][0]["levels"], printed["readings"][0]["model"]) == (
        structure.to_dict()["levels"],
        "ours",
    )


@pytest.mark.parametrize("continuing", [False, True])
def test_a_scheme_means_the_same_in_python_as_in_the_command(folder, tmp_path, continuing):
    song, scheme, lab = folder / "new/song5.npz", tmp_path / "scheme.json", tmp_path / "song5.lab"
    form = {"name": "form", "kind": "names", "vocabulary": ["Dawn", "Noon"], "source": {"level": "functions"}}
    scheme.write_text(json.dumps({"levels": [form]}))
    write_lab(lab, begun(halves(5), 4))
    [printed] = json.loads(run("segment", song, "--scheme", scheme, "--json", *["--continue", lab] * continuing))
    structure = songform.segment(song, scheme=scheme, begun=lab if continuing else None)
    assert structure.names == ["form"]
    assert set(structure["form"].labels) <= {"Dawn", "Noon", ""}
    assert printed["readings"][0]["levels"] == structure.to_dict()["levels"]


def test_a_model_of_an_earlier_engine_works_and_says_so(folder, tmp_path):
    data = json.loads((folder / "ours.json").read_text())
    for engine, noted in ((data["scores"]["engine"], False), ("0", True)):
        (tmp_path / "ours.json").write_text(json.dumps(data | {"scores": data["scores"] | {"engine": engine}}))
        out, errors = StringIO(), StringIO()
        call_command("segment", folder / "new/song5.npz", model=tmp_path / "ours.json", stdout=out, stderr=errors)
        assert "Dawn" in out.getvalue()
        assert ("The engine has changed" in errors.getvalue()) == noted


def test_segment_continues_a_begun_file_and_does_not_replace_it(folder, tmp_path):
    start = begun(halves(5), 4)
    write_lab(lab := tmp_path / "begun/song5.sections.lab", start)
    arguments = ("segment", folder / "new", "--continue", lab.parent, "--format=lab", "--out")
    run(*arguments, tmp_path / "out")
    [level] = songform.read(tmp_path / "out/song5.sections.lab").readings[0].structure.levels
    assert level.labels[:4] == start.levels[0].labels
    assert score(halves(5)["sections"], level) > 0.85
    assert songform.segment(folder / "new/song5.npz", begun=lab)["sections"].labels == level.labels
    before = lab.read_text()
    with pytest.raises(SystemExit):
        run(*arguments, lab.parent)
    assert lab.read_text() == before
