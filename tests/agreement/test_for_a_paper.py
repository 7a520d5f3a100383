"""A project's scores.csv, splits, downloads of plots and diagrams, and output that does not fit its song."""

import csv
import io
import re
import zipfile
from html import unescape

import pytest
from django.core.management import CommandError, call_command

from analysis.formats import write
from analysis.readings import ALGORITHM, Reading, SongReadings
from annotator.agreement.models.reports import Report
from annotator.agreement.models.scores import SongScore
from annotator.jobs import inline
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Exposure, Release
from tests.agreement.test_agreement import API, OTHER, PAGE, add_songs, entries, send_output
from tests.support.world import client_for, form

FRAMES = form("ABA", [0, 430, 860, 1720])


@pytest.fixture
def studied(world):
    world.work = world.submit(world.annotator, world.song, OTHER)
    world.client = client_for(world.curator)
    world.diagram = f"/api/v1/songs/{world.song.pk}/diagram/"
    return world


@pytest.fixture
def command(monkeypatch, tmp_path):
    monkeypatch.setattr("annotator.server.startup.prepare", lambda: None)
    monkeypatch.chdir(tmp_path)
    return call_command


def sheet(client, address):
    return list(csv.DictReader(io.StringIO(client.get(address, {"file": "scores.csv"}).getvalue().decode())))


def save(world, **more):
    pk = world.client.post("/api/v1/reports/", {"project": "test", "name": "Paper", **more}).json()["id"]
    return f"/api/v1/reports/{pk}/result/"


def test_a_saved_report_keeps_its_scores_while_the_live_ones_follow(studied):
    before, saved = sheet(studied.client, API), save(studied)
    assert {row["estimate"] for row in before} == {studied.work.name, "fmc2d"}
    studied.submit(studied.annotator, studied.song, form())
    assert sheet(studied.client, saved) == before != (after := sheet(studied.client, API))
    SongScore.objects.all().delete()
    assert (sheet(studied.client, saved), sheet(studied.client, API)) == (before, after)


def test_the_scores_of_a_report_that_lags_are_not_given(studied, monkeypatch):
    studied.client.get(API)
    add_songs(studied, 1)
    monkeypatch.setitem(inline.LIMITS, "songs in a report", 0)
    assert studied.client.get(API, {"file": "scores.csv"}).status_code == 202


def test_a_withdrawal_takes_the_persons_scores_out_of_a_saved_report(studied):
    saved = save(studied)
    Report.objects.forget(studied.project, studied.work.name)
    assert {(row["reference"], row["estimate"]) for row in sheet(studied.client, saved)} == {
        (studied.peer_work.name, "fmc2d")
    }


def test_an_upload_refuses_frames_and_flags_padding(studied):
    add_songs(studied, 1)
    files = {"First song.lab": "0 10 A\n10 40 B\n40 300 Z", "Song 1.lab": "0 430 A\n430 1720 B"}
    upload = send_output(studied.client, files).json()
    assert (upload["stored"], upload["doubts"]) == (1, ["First song: it ends at 5:00 and the song at 0:40"])
    assert "must be in seconds" in str(upload["failed"])
    assert (entries(studied.client)["mine"]["doubtful"], entries(studied.client)["mine"]["failed"]) == (1, 1)
    assert "1 of doubtful length" in studied.client.get(PAGE, {"view": "leaderboard"}).text


def test_an_import_leaves_out_output_in_frames(studied, command, tmp_path, capsys):
    readings = (
        Reading(form(), "Anna"),
        Reading(FRAMES, "mine", ALGORITHM),
        Reading(form("AB", [0, 9, 90]), "padded", ALGORITHM),
    )
    write(SongReadings("new", readings), "csv").save(tmp_path / "in")
    command("ingest", "in", "--project", "test")
    run_queued()
    song = studied.project.songs.get(name="new")
    assert (song.duration, {one.name for one in song.annotations.all()}) == (40, {"Anna", "padded"})
    assert "the output of mine was left out" in "".join(capsys.readouterr())


def test_output_that_was_stored_in_frames_does_not_stretch_the_songs_page(studied):
    Annotation.store(studied.song, Reading(FRAMES, "mine", ALGORITHM))
    page = studied.client.get(f"/songs/{studied.song.pk}/")
    ends = {row["structure"]["levels"][0]["boundaries"][-1]["time"] for row in page.context["timeline"]["readings"]}
    assert ends == {40} and "The output of mine does not fit this song" in page.text


def test_a_report_can_be_of_one_split_of_a_release(studied):
    add_songs(studied, 2)
    plan = [
        {"id": song.pk, "split": "test" if song == studied.song else "train"} for song in studied.project.songs.all()
    ]
    fields = {"about": {}, "plan": plan, "counts": {"train": 2, "test": 1}, "sha256": "0" * 64}
    Release.objects.create(project=studied.project, version="1.0", **fields)
    report = studied.client.get(API, {"split": "Test"}).json()
    assert report["counts"]["songs"] == 1 and "the test split of release 1.0" in report["method"]
    assert studied.client.get(save(studied, split="1.0/train")).json()["counts"]["songs"] == 2
    assert studied.client.get(API).json()["counts"]["songs"] == 3
    assert "Only the train split of release 1.0" in studied.client.get(PAGE, {"split": "1.0/train"}).text
    assert studied.client.get(API, {"split": "validation"}).status_code == 400


def test_any_measure_breaks_down_on_the_page_and_downloads(studied):
    studied.song.describe(by=studied.owner, metadata={"class": "jazz"})
    page = studied.client.get(PAGE, {"view": "groups", "measure": "rand"}).text
    assert "Rand index, sections, by class" in page and "The algorithms on sections by class" in page
    [pdf] = re.findall(r'href="([^"]*format=pdf)"', page)
    download = studied.client.get(unescape(pdf))
    assert (
        download.content.startswith(b"%PDF") and "rand-index-sections-by-class.pdf" in download["Content-Disposition"]
    )
    [address] = re.findall(r'href="([^"]*paper.zip[^"]*)"', page)
    archive = zipfile.ZipFile(io.BytesIO(studied.client.get(unescape(address)).content))
    assert b"Rand" in archive.read("tables/agreement-on-sections-by-class.tex")


def test_a_diagram_shows_only_what_its_reader_may_see(studied):
    blind = client_for(studied.annotator)
    text = blind.get(studied.diagram).text
    assert studied.work.name in text and studied.peer_work.name not in text and "fmc2d" not in text
    assert blind.get(studied.diagram, {"annotation": studied.peer_work.pk}).status_code == 400
    assert not Exposure.objects.exists()


def test_a_browser_is_asked_before_a_diagram_first_shows_other_work(studied):
    asked = client_for(studied.curator, asked=True).get(
        studied.diagram, {"file": "pdf"}, headers={"Accept": "text/html"}
    )
    assert asked["Content-Type"].startswith("text/html") and not Exposure.objects.exists()
    image = studied.client.get(studied.diagram, {"file": "png", "annotation": studied.proposal.pk, "width": "column"})
    assert image.content.startswith(b"\x89PNG")
    assert list(Exposure.objects.values_list("kind", flat=True)) == [ALGORITHM]


def test_the_commands_draw_and_check_a_project(studied, command, tmp_path):
    command("diagram", "--project", "test", "--song", "First song", "--by", "FMC2D", "--out", "form.svg")
    assert "fmc2d" in (text := (tmp_path / "form.svg").read_text()) and studied.work.name not in text
    command("agreement", "--project", "test", "--check", "2", "--out", "out")
    assert "computed again with mir" in (tmp_path / "out/report.tex").read_text()
    assert (tmp_path / "out/scores.csv").read_bytes() == studied.client.get(API, {"file": "scores.csv"}).getvalue()
    with pytest.raises(CommandError, match="no song called 'other'"):
        command("diagram", "--project", "test", "--song", "other", "--out", "form.svg")


def test_a_diagram_of_loose_files_is_not_called_after_its_first_annotator(command, tmp_path):
    for name in ("amalia", "bruno"):
        (tmp_path / f"{name}.lab").write_text("0 20 A\n20 40 B\n")
    command("diagram", "amalia.lab", "bruno.lab", "--out", "form.svg")
    text = (tmp_path / "form.svg").read_text()
    assert text.count("amalia") == text.count("bruno") > 0
