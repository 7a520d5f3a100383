import pytest
from django.core.management import call_command
from django.core.management.base import CommandError

from analysis.formats import read
from annotator.management.commands.consensus import Command


@pytest.fixture
def folder(tmp_path):
    for name, cut in (("one", 19), ("two", 20), ("three", 22)):
        (tmp_path / f"song.{name}.sections.lab").write_text(f"0\t{cut}\tA\n{cut}\t60\tB\n")
    return tmp_path


def test_files_of_several_annotators_give_one_consensus(folder, tmp_path_factory):
    call_command(Command(), folder, "--out", out := tmp_path_factory.mktemp("out"))
    (merged,) = read(out / "song.jams").song.readings
    assert (merged.kind, merged.structure["sections"].times) == ("consensus", [0, 20, 60])
    assert merged.structure["sections"].boundaries[1].confidence == 1
    assert len(merged.provenance["inputs"]) == 3


def test_an_unreadable_file_is_named_and_the_other_songs_are_still_merged(folder, tmp_path_factory):
    (folder / "broken.jams").write_text("{")
    with pytest.raises(CommandError, match=r"broken\.jams"):
        call_command(Command(), folder, "--out", out := tmp_path_factory.mktemp("out"), "--format", "lab")
    assert [path.name for path in out.iterdir()] == ["song.sections.lab"]


def test_the_inputs_are_never_written_over(tmp_path):
    (tmp_path / "song.sections.lab").write_text("0 20 A\n20 60 B\n")
    with pytest.raises(CommandError, match="input"):
        call_command(Command(), tmp_path, "--out", tmp_path, "--format", "lab")
