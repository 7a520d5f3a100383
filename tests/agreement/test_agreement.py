"""Scores and reports in a project, through its pages, API and command."""

import io
import json
import re
import zipfile
from html import unescape

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test.utils import CaptureQueriesContext

from analysis.metrics import compare
from analysis.readings import ALGORITHM, Reading, SongReadings
from analysis.study.report import study
from annotator.agreement.models.reports import Report
from annotator.agreement.models.scores import Score, SongScore
from annotator.agreement.selections import Settings, unrelated_to
from annotator.agreement.views.report import VIEWS
from annotator.jobs import inline
from annotator.jobs.runner import run, run_queued
from annotator.models import Annotation, Exposure, Job, Song
from tests.support.world import client_for, form

OTHER = form("ABAC", [0, 10, 22, 35, 40])
PAGE, API = "/projects/test/agreement/", "/api/v1/projects/test/agreement/"


@pytest.fixture
def studied(world):
    world.work = world.submit(world.annotator, world.song, OTHER)
    world.client = client_for(world.curator)
    return world


def add_songs(world, count):
    for number in range(count):
        song = world.add_song(f"Song {world.project.songs.count()}")
        for name, structure in (("One", form()), ("Two", form("ABC", [0, 10 + number, 30, 40]))):
            Annotation.store(song, Reading(structure, name))


def boundary(scores):
    return scores["levels"]["sections"]["boundary_f_3"]


def figure(world):
    run_queued()
    return Song.objects.get(pk=world.song.pk).agreement


def test_the_songs_figure_follows_submissions_and_ignores_drafts(world):
    world.draft(world.annotator, world.song, form())
    assert figure(world) is None
    world.submit(world.annotator, world.song, form())
    assert figure(world) == 1
    world.draft(world.annotator, world.song, OTHER)
    assert figure(world) == boundary(client_for(world.viewer).get(API).json())["mean"] == 1
    world.submit(world.annotator, world.song, OTHER)
    assert figure(world) == client_for(world.viewer).get(API).json()["agreement"]["mean"] < 1


def test_a_songs_scores_are_those_of_compare(studied):
    expected = compare(form(), OTHER)
    scores = studied.client.get(f"/api/v1/songs/{studied.song.pk}/scores/").json()
    assert scores["levels"]["sections"].items() <= expected["levels"]["sections"].items()
    against = [boundary(compare(side, studied.proposal.submitted.structure)) for side in (form(), OTHER)]
    assert boundary(scores["algorithms"][0]) == pytest.approx(sum(against) / 2)
    pair = {"reference": studied.peer_work.pk, "estimate": studied.work.pk}
    assert studied.client.get("/api/v1/compare/", pair).json() == expected
    assert f">{boundary(expected):.2f}<" in studied.client.get(f"/songs/{studied.song.pk}/").text


def test_disagreements_name_the_annotations_on_each_side(studied):
    found = studied.client.get(f"/api/v1/songs/{studied.song.pk}/disagreements/").json()
    assert (found[0]["kind"], found[0]["start"], found[0]["end"]) == ("timing", 20, 22)
    assert [side["annotations"] for side in found[0]["sides"]] == [[studied.peer_work.pk], [studied.work.pk]]


def test_a_blind_annotator_learns_nothing_of_other_readings_and_stays_independent(studied):
    client, song = client_for(studied.annotator), studied.song.pk
    run_queued()
    page = client.get(f"/songs/{song}/")
    assert [each["name"] for each in page.context["timeline"]["readings"]] == ["You"]
    assert page.context["agreement"] is None and "fmc2d" not in page.text
    assert client.get(f"/api/v1/songs/{song}/scores/").json()["pairs"] == []
    assert client.get(f"/api/v1/songs/{song}/disagreements/", {"annotation": studied.peer_work.pk}).status_code == 400
    assert not Exposure.objects.exists()


def test_work_made_after_seeing_the_song_page_is_left_out_unless_asked_for(world):
    client = client_for(world.curator)
    client.get(f"/songs/{world.song.pk}/")
    world.submit(world.curator, world.song, form())
    report = client.get(API).json()
    assert (figure(world), report["levels"], report["counts"]["exposed"]) == (None, {}, 1)
    assert boundary(client.get(API, {"include_exposed": True}).json())["mean"] == 1
    assert "not counted" in client.get(f"/songs/{world.song.pk}/").text
    assert "left out as not independent" in client.get(PAGE).text


def test_the_api_the_command_and_the_library_give_one_report(studied, capsys, monkeypatch):
    add_songs(studied, 3)
    songs = [
        SongReadings(song.name, tuple(each.reading() for each in song.annotations.all()), song.title)
        for song in studied.project.songs.all()
    ]
    served, expected = studied.client.get(API).json(), study(songs)
    for key in ("levels", "l_measure", "baselines", "annotators", "leaderboards", "method"):
        assert served[key] == expected[key]
    monkeypatch.setattr("annotator.server.startup.prepare", lambda: None)
    call_command("agreement", "--project", "test", "--json")
    assert json.loads(capsys.readouterr().out).items() <= served.items()


def test_only_new_work_is_scored_and_superseded_results_are_dropped(studied):
    add_songs(studied, 3)
    studied.client.get(API)
    scores, kept = Score.objects.count(), set(SongScore.objects.values_list("pk", flat=True))
    studied.submit(studied.annotator, studied.song, form("AB", [0, 9, 40]))
    studied.client.get(API)
    assert Score.objects.count() == scores + 2
    assert len(kept & set(SongScore.objects.values_list("pk", flat=True))) == 3 == SongScore.objects.count() - 1


def test_the_live_report_follows_metadata_and_the_trash(studied):
    add_songs(studied, 1)
    assert studied.client.get(API).json()["breakdowns"] == {}
    studied.song.describe(by=studied.owner, metadata={"genre": "folk"})
    assert studied.client.get(API).json()["breakdowns"]["genre"][0]["value"] == "folk"
    Song.objects.filter(pk=studied.song.pk).trash()
    assert studied.client.get(API).json()["counts"]["songs"] == 1


def test_a_large_project_is_scored_in_the_background_in_slices(studied, monkeypatch):
    add_songs(studied, 2)
    monkeypatch.setitem(inline.LIMITS, "songs in a report", 0)
    monkeypatch.setattr("annotator.agreement.jobs.SLICE", 0)
    monkeypatch.setattr("analysis.study.song_scores._BATCH", 0)
    assert studied.client.get(API).status_code == 202
    assert "Scoring the songs" in studied.client.get(PAGE).text
    monkeypatch.setattr("annotator.agreement.models.reports.PREVIEW", 1)
    run(Job.objects.get(kind="compute_report").pk)
    assert "A preview on 1 of the songs" in studied.client.get(PAGE).text
    assert studied.client.get(API, {"file": "summary.csv"}).status_code == 202
    run_queued()
    assert Job.objects.filter(kind="compute_report", state="done").count() == 3
    assert studied.client.get(API).json()["current"]
    add_songs(studied, 1)
    lagging = studied.client.get(API).json()
    assert (lagging["current"], lagging["counts"]["songs"]) == (False, 3)


@pytest.mark.parametrize("background", [False, True])
def test_a_saved_report_keeps_its_revisions_protocol_and_numbers(studied, monkeypatch, background):
    before = studied.client.get(API).json()
    monkeypatch.setitem(inline.LIMITS, "songs in a report", 0 if background else 9)
    saved = studied.client.post(f"{PAGE}reports/", {"name": "Paper", "seed": 0, "tolerances": "1,5"}, "multipart")
    studied.submit(studied.annotator, studied.song, form())
    run_queued()
    address = f"/api/v1/reports/{Report.objects.saved().get().pk}/"
    result = studied.client.get(f"{address}result/").json()
    assert boundary(result) == boundary(before) and "boundary_f_1.5" in result["levels"]["sections"]
    assert {each["revision"] for each in studied.client.get(f"{address}revisions/").json()["First song"]} == {1}
    assert "0.5, 1.5 and 3 s" in studied.client.get(saved.url).text
    download = studied.client.get(f"{address}result/", {"file": "report.html"})
    assert "<h1>Paper</h1>" in download.text and download["Content-Disposition"].startswith("attachment")


def test_someone_who_withdraws_leaves_no_row_in_a_saved_report(studied):
    derived = Reading(OTHER, f"fmc2d on {studied.work.name}", ALGORITHM, {"boundaries_of": studied.work.name})
    Annotation.store(studied.song, derived)
    pk = studied.client.post("/api/v1/reports/", {"project": "test", "name": "Paper"}).json()["id"]
    assert derived.annotator in studied.client.get(f"/api/v1/reports/{pk}/result/").text
    Report.objects.forget(studied.project, studied.work.name)
    studied.work.delete()
    result = studied.client.get(f"/api/v1/reports/{pk}/result/")
    assert studied.work.name not in result.text and boundary(result.json())["songs"] == 1
    assert [entry["name"] for entry in result.json()["leaderboards"][0]["entries"]] == ["fmc2d"]
    assert not SongScore.objects.exists()


def test_saving_a_report_with_much_to_score_does_not_keep_the_visitor_waiting(studied, monkeypatch):
    monkeypatch.setattr("annotator.agreement.models.reports.PREVIEW", 0)
    assert studied.client.post("/api/v1/reports/", {"project": "test", "name": "Paper"}).json()["finished_at"] is None
    run_queued()
    assert Report.objects.saved().get().current


def test_a_large_project_draws_its_unrelated_songs_once(studied, monkeypatch, django_assert_num_queries):
    add_songs(studied, 3)
    songs = list(studied.project.songs.all())
    expected = [unrelated_to(song, Settings()) for song in songs]
    monkeypatch.setattr("annotator.agreement.selections.MANY_SONGS", 1)
    with django_assert_num_queries(len(songs) + 1):
        assert [unrelated_to(song, Settings()) for song in songs] == expected


def send_output(client, files, name=""):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as bundle:
        for path, text in files.items():
            bundle.writestr(path, text)
    data = {"project": "test", "name": name, "file": SimpleUploadedFile("mine.zip", archive.getvalue())}
    return client.post("/api/v1/algorithm-outputs/", data, "multipart")


def entries(client):
    boards = client.get("/api/v1/projects/test/leaderboard/").json()["leaderboards"]
    return {entry["name"]: entry for board in boards for entry in board["entries"]}


def test_uploaded_output_is_ranked_and_its_failures_are_counted(studied):
    add_songs(studied, 2)
    files = {"out/first SONG.lab": "0 10 A\n10 40 B", "out/Song 1.lab": "0 ten A", "out/stranger.lab": "0 9 A"}
    upload = send_output(studied.client, files).json()
    assert (upload["name"], upload["stored"], len(upload["failed"]), len(upload["unmatched"])) == ("mine", 1, 1, 1)
    mine = entries(studied.client)["mine"]
    assert (boundary(mine)["mean"], mine["scored"], mine["failed"], mine["not_run"]) == (0.5, 1, 1, 1)
    assert "stranger" in studied.client.get(PAGE, {"view": "leaderboard"}).text


def test_uploaded_output_can_be_replaced_removed_and_sent_again(studied):
    send_output(studied.client, {"First song.lab": "0 40 A"})
    pk = send_output(studied.client, {"First song.lab": "0 10 A\n10 40 B"}).json()["id"]
    assert boundary(entries(studied.client)["mine"])["mean"] == 0.5
    studied.client.delete(f"/api/v1/algorithm-outputs/{pk}/")
    assert list(entries(studied.client)) == ["fmc2d"]
    send_output(studied.client, {"First song.lab": "0 10 A\n10 40 B"})
    assert "mine" in entries(studied.client)


def test_an_upload_cannot_replace_a_built_in_method_and_says_when_nothing_fits(studied):
    assert send_output(studied.client, {"First song.lab": "0 40 A"}, "fmc2d").status_code == 400
    assert "no song called 'other'" in send_output(studied.client, {"other.lab": "0 40 A"}).json()["job"]["error"]


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_shows_the_method_in_a_constant_number_of_queries(studied, view):
    def queries():
        studied.client.get(PAGE)
        with CaptureQueriesContext(connection) as captured:
            page = studied.client.get(PAGE, {"view": view, "level": "none", "measure": "none", "by": "none"})
        assert "<table>" in page.text and "bootstrap resamples" in page.text
        return len(captured)

    studied.song.describe(by=studied.owner, metadata={"genre": "folk"})
    few = queries()
    add_songs(studied, 2)
    assert queries() == few


def test_curators_see_account_names_on_the_page_but_viewers_and_downloads_get_pseudonyms(studied):
    assert ">peer<" in studied.client.get(PAGE, {"view": "annotators"}).text
    assert ">peer<" not in client_for(studied.viewer).get(PAGE, {"view": "annotators"}).text
    sheet = studied.client.get(API, {"file": "annotators.csv"}).text
    assert studied.peer_work.name in sheet and "peer" not in sheet


@pytest.mark.parametrize("view", ["overview", "leaderboard"])
def test_a_page_draws_nothing_and_its_plots_are_images_for_its_readers(studied, monkeypatch, view):
    with monkeypatch.context() as patch:
        patch.setattr("analysis.study.rendering.figures.svg", None)
        page = studied.client.get(PAGE, {"view": view}).text
    pictures = re.findall(r'srcset="(.*?)"><img src="(.*?)" alt="(.*?)"', page)
    assert pictures
    for dark, light, name in pictures:
        image = studied.client.get(unescape(light))
        assert image["Content-Type"] == "image/svg+xml" and f'aria-label="{name}"' in image.text
        assert studied.client.get(unescape(dark)).text == image.text.replace("#1c1e24", "#e9eaee") != image.text
        assert client_for(studied.annotator).get(unescape(light)).status_code == 403
    assert studied.client.get(PAGE, {"view": view, "plot": len(pictures)}).status_code == 404
