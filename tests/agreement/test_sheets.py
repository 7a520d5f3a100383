"""scores.csv is sent in pieces, and a saved report stores it song by song."""

import csv
import io
import zlib
from importlib import import_module
from pathlib import Path

import pytest

from analysis.errors import InputError
from analysis.readings import ALGORITHM, Reading
from annotator import migrations
from annotator.agreement import selections
from annotator.agreement.models import parts, sheets
from annotator.agreement.models.reports import Report
from annotator.agreement.models.scores import SongScore
from annotator.agreement.selections import Settings
from annotator.models import Annotation
from tests.support import campaigning, made_up, seeding

ODD = '=Zoë, "the\\ear"'


@pytest.fixture
def songs(world, monkeypatch):
    """Five songs of two annotations and an algorithm's output. The fourth has a third annotation, by `ODD`."""
    monkeypatch.setattr(selections, "READ", 2)
    monkeypatch.setattr(sheets, "_AT_ONCE", 2)
    songs = seeding.add_songs(world.project, 5, readings=2)
    outputs = [(song, Reading(made_up.structure(n, -1), "mine", ALGORITHM)) for n, song in enumerate(songs)]
    Annotation.objects.bulk_store([*outputs, (songs[3], Reading(made_up.structure(3, 7), ODD))])
    return songs


@pytest.fixture
def saved(world, songs):
    return Report.objects.freeze(world.project, "Paper", Settings(), by=world.owner)


def rows(pieces):
    return list(csv.reader(io.StringIO(b"".join(pieces).decode(), newline="")))


def test_live_scores_are_read_as_they_are_sent(world, songs, saved):
    whole = rows(saved.scores())
    assert list(dict.fromkeys(row[0] for row in whole)) == ["song", "First song", *(song.name for song in songs)]
    pieces = Report.objects.live(world.project, Settings()).scores()
    begun = [next(pieces), next(pieces)]
    SongScore.objects.filter(song=songs[2]).delete()
    songs[4].delete()
    assert rows([*begun, *pieces]) == [row for row in whole if row[0] != songs[4].name]


def test_a_download_breaks_off_if_its_report_is_deleted(world, saved):
    pieces = saved.scores()
    assert rows([next(pieces), next(pieces)])[1:]
    Report.objects.get(pk=saved.pk).discard(by=world.owner)
    with pytest.raises(InputError, match="deleted"):
        list(pieces)


@pytest.mark.parametrize("live", [True, False])
def test_the_rest_of_a_download_is_without_someone_who_withdraws(world, songs, live):
    """They annotate one song beside someone else, and one alone."""
    tunes = [
        *campaigning.add_songs(world, 1, "x", reference=campaigning.CARELESS),
        *campaigning.add_songs(world, 1, "y"),
    ]
    person = campaigning.joined(campaigning.start(world, tunes))
    campaigning.work_through(person)
    saved, name = Report.objects.freeze(world.project, "Paper", Settings(), by=world.owner), str(person)
    whole = rows(saved.scores())
    assert {row[0] for row in whole if name in row} == {"x-0", "y-0"}
    pieces = (Report.objects.live(world.project, Settings()) if live else saved).scores()
    begun = [next(pieces), next(pieces)]
    person.withdraw()
    assert [row[:5] for row in rows([*begun, *pieces])] == [row[:5] for row in whole if name not in row]


def test_a_withdrawal_rewrites_only_what_names_the_person(world, songs, monkeypatch):
    monkeypatch.setattr(parts, "SIZE", 4)
    saved = Report.objects.freeze(world.project, "Paper", Settings(), by=world.owner)
    before, stored = rows(saved.scores()), set(saved.sheet_parts.values_list("names", "data"))
    lists = set(saved.parts.filter(key=saved.read(lambda result: result["per_song"].stored[0])))
    Report.objects.forget(world.project, ODD)
    assert rows(saved.scores()) == [row for row in before if f"'{ODD}" not in row] != before
    ((names, _),) = set(saved.sheet_parts.values_list("names", "data")) - stored
    assert names == '["Simulated reader 1","Simulated reader 2","mine"]'
    assert len(lists) == 2 and lists <= set(saved.parts.all())


def test_a_withdrawal_deletes_the_lists_of_an_algorithm_that_is_named_after_the_person(world, songs, monkeypatch):
    monkeypatch.setattr(parts, "SIZE", 4)
    Annotation.objects.filter(name="mine").update(provenance={"boundaries_of": ODD})
    saved = Report.objects.freeze(world.project, "Paper", Settings(), by=world.owner)
    scores = saved.read(lambda result: result["leaderboards"][0]["entries"][0]["per_song"]["l_measure"].stored[0])
    Report.objects.forget(world.project, ODD)
    assert not saved.parts.filter(key=scores).exists() and b"mine" not in b"".join(saved.scores())


def test_a_sheet_that_was_stored_whole_is_divided_without_a_change(world, saved):
    (path,) = Path(migrations.__file__).parent.glob("*_sheet_parts.py")
    whole = b"".join(saved.scores())
    divided = import_module(f"annotator.migrations.{path.stem}").divide(zlib.compress(whole))
    saved.sheet_parts.all().delete()
    for place, (names, data) in enumerate(divided):
        saved.sheet_parts.create(place=place, names=names, data=data)
    assert len(divided) == 6 and b"".join(saved.scores()) == whole
    Report.objects.forget(world.project, ODD)
    assert "Zoë" in whole.decode() and "Zoë" not in b"".join(saved.scores()).decode()
