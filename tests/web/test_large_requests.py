"""In a large project, no request does work for every song. The limits are lowered, so that a few songs pass them."""

from contextlib import contextmanager
from unittest import mock

import pytest
import zstandard
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.db.backends.utils import CursorWrapper
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

import songform
from analysis.errors import InputError
from analysis.readings import ALGORITHM, Reading
from analysis.study.outputs import OUTPUTS
from annotator import access
from annotator.accounts.models import ApiToken
from annotator.agreement.models import parts, reports
from annotator.agreement.models.reports import Report
from annotator.agreement.selections import Settings
from annotator.agreement.views.report import VIEWS
from annotator.annotations import proposers
from annotator.curation import bulk, trash
from annotator.imports.models.findings import Findings
from annotator.jobs import runner
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import RETRY
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Audio, Job, Release, Review, Song, Survey
from annotator.server.backups import tables
from annotator.songs.names import song_like
from tests.support import campaigning, made_up, seeding, trying
from tests.support.world import client_for, form

RELEASE = {"project": "test", "version": "1.0", "licence": "CC0-1.0", "authors": ["The Lab"]}


@contextmanager
def rows_read():
    """Gives a list that gains an item for each row that the database sends."""
    rows = []

    def counting(name):
        def fetch(cursor, *size):
            rows.extend(found := getattr(cursor.cursor, name)(*size))
            return found

        return fetch

    with mock.patch.multiple(
        CursorWrapper, create=True, **{name: counting(name) for name in ("fetchmany", "fetchall")}
    ):
        yield rows


def grow(world, count):
    """Add songs that have audio and approved work."""
    songs = [song.pk for song in seeding.add_songs(world.project, count, readings=2)]
    audio, _ = Audio.objects.get_or_create(sha256="d" * 64, size=1, state="ready", duration=made_up.DURATION)
    Song.objects.filter(pk__in=songs[::2]).update(audio=audio)
    Review.approve_all(world.project, Annotation.objects.filter(song__in=songs), by=world.owner)
    run_queued()
    Survey.take(world.project).save()


def test_no_action_reads_more_rows_or_asks_more_often_as_the_project_grows(large):
    def cost(row):
        with transaction.atomic():
            send = trying.prepared(large, row)
            with rows_read() as rows, CaptureQueriesContext(connection) as queries:
                send()
            transaction.set_rollback(True)
        for made in vars(large).values():
            if hasattr(made, "refresh_from_db"):
                made.refresh_from_db()
        return len(rows) + len(queries)

    actions = [row for row in trying.ROWS if row.method not in ("GET", "HEAD") and row.allowed]
    grow(large, 24)
    before = list(map(cost, actions))
    grow(large, 24)
    growth = {f"{row.method} {row.name}": cost(row) - first for row, first in zip(actions, before, strict=True)}
    assert len(growth) > 100
    assert {name: more for name, more in growth.items() if more > 5} == {}


def test_one_file_is_imported_by_a_job_and_still_finds_its_song(large):
    file = SimpleUploadedFile("first_song.lab", b"0 20 A\n20 40 B\n")
    answer = client_for(large.curator).post("/api/v1/imports/", {"project": "test", "file": file}, format="multipart")
    assert answer.status_code == 202
    run_queued()
    assert large.song.annotations.filter(name="unnamed").exists()


@pytest.mark.parametrize(
    ("name", "asked"),
    [("Straße 7", "strasse_7"), ("Hey, Jude!", "hey jude"), ("Op 1-11", "op.1-11"), ("夜曲", "夜 曲")],
)
def test_a_song_is_found_by_a_loose_name_without_reading_the_others(world, name, asked):
    seeding.add_songs(world.project, 20, readings=0)
    song = world.add_song(name)
    with rows_read() as rows:
        assert song_like(world.project.songs.all(), asked) == song
    assert len(rows) < 5


def test_other_performances_are_found_without_reading_other_works(world):
    works = ["Étude No. 3", "etude no 3", "ETUDE-NO3", *(f"Etude No. {n}" for n in range(4, 24))]
    songs = [Song.add(world.project, by=None, name=f"take {n}", work=work)[0] for n, work in enumerate(works)]
    with rows_read() as rows:
        assert songs[1].performances() == [songs[0], songs[2]]
    assert len(rows) < 8


def test_a_proposals_state_reads_only_the_last_job_of_its_proposer(world):
    song = world.add_song("Another")
    for name in ["auto"] * 10 + ["fitness"]:
        last = Job.enqueue(JobKind.PROPOSE, song=song, name=name)
        Job.objects.filter(pk=last.pk).update(state="failed", error=f"{name} {last.pk}")
    with rows_read() as rows:
        assert proposers.states([song], "auto")[song.pk].message == f"auto {last.pk - 1}"
    assert len(rows) == 1


def test_a_job_asks_for_the_proposals_of_the_proposer_that_is_left_and_for_a_campaigns(large):
    songs = campaigning.add_songs(large, 3)
    for name in ("fitness", "fmc2d"):
        assert client_for(large.owner).patch("/api/v1/projects/test/", {"proposer": name}).status_code == 200
    campaigning.start(large, songs[:1], proposer="fitness")
    asked = Job.objects.filter(kind=JobKind.PROPOSE)
    assert not asked
    for job in Job.objects.filter(kind__startswith="request_"):
        runner.run(job.pk)
    expected = [*((song.pk, "fmc2d") for song in songs), (songs[0].pk, "fitness")]
    assert sorted(asked.values_list("song", "arguments__name")) == sorted(expected)


def test_the_client_waits_for_a_new_proposers_job(large, server, transactional_db):
    client = songform.Client(server, ApiToken.issue(large.owner, name="test")[1])
    run_queued()
    client.request("PATCH", "projects/test/", json={"proposer": "fitness"})
    with pytest.raises(songform.ClientError, match="gave up waiting"):
        client.project("test").wait(timeout=0)
    run_queued()
    assert len(client.project("test").wait(timeout=0)) == 1


def test_one_job_plans_and_builds_a_release_and_one_that_fails_frees_its_version(large):
    client = client_for(large.curator)
    refused = client.post("/api/v1/releases/", RELEASE | {"fields": ["song.mood"]}).json()
    run_queued()
    assert "no field 'song.mood'" in Job.objects.get(pk=refused["job"]["id"]).error

    Song.objects.update(metadata={"split": "test", "mood": "calm"})
    made = client.post("/api/v1/releases/", RELEASE | {"fields": ["song.mood"]}).json()
    assert "already a release" in client.post("/api/v1/releases/", RELEASE).text
    assert client.get(Release.objects.get().get_absolute_url()).status_code == 200
    runner.run(made["job"]["id"])
    assert not Job.objects.get(pk=made["job"]["id"]).finished
    run_queued()
    release = Release.objects.get(job=made["job"]["id"], job__state="done")
    assert (release.state, release.counts["test"], release.plan[0]["metadata"]) == ("ready", 1, {"mood": "calm"})


def test_the_release_form_lists_fields_that_a_job_found_and_says_when_they_are_behind(large):
    client, url = client_for(large.curator), "/projects/test/releases/new/"
    large.song.describe(by=None, metadata={"mood": "calm"})
    assert "Listing the fields" in client.get(url).text
    assert client.get("/api/v1/releases/fields/?project=test").status_code == 202
    run_queued()
    assert "song.mood" in (page := client.get(url).text) and "A newer list" not in page
    large.song.describe(by=None, metadata={"tempo": "slow"})
    assert "A newer list" in client.get(url).text
    run_queued()
    assert [one["key"] for one in client.get("/api/v1/releases/fields/?project=test").json()] == ["song.tempo"]
    large.song.delete()
    assert not Survey.objects.exists()


def test_a_saved_report_is_frozen_by_its_job_and_never_again(large):
    large.submit(large.annotator, large.song, form("ABAC"))
    report = Report.objects.freeze(large.project, "Paper", Settings(), by=large.owner)
    Report.objects.forget(large.project, "somebody")
    run_queued()
    large.submit(large.curator, large.song, form("ABBB"))
    report = Report.objects.get(pk=report.pk)
    assert (report.result["counts"]["readings"], len(report.selection().songs[0].revisions)) == (2, 3)


@pytest.fixture
def ranked(world):
    songs = seeding.add_songs(world.project, 12, readings=2)
    outputs = [(song, Reading(made_up.structure(n, -1), "mine", ALGORITHM)) for n, song in enumerate(songs)]
    Annotation.objects.bulk_store(outputs)
    return Report.objects.live(world.project, Settings())


def test_a_report_in_parts_shows_the_same_and_its_overview_reads_no_song(world, ranked, monkeypatch):
    client = client_for(world.owner)

    def shown():
        ranked.compute()
        pages = [client.get(f"/projects/test/agreement/?view={view}").context["blocks"] for view in VIEWS]
        sent = client.get("/api/v1/projects/test/agreement/").json()
        files = [client.get("/api/v1/projects/test/agreement/", {"file": name}).content for name in OUTPUTS]
        return pages, sent | {"computed_at": None}, files, ranked.result

    whole = shown()
    monkeypatch.setattr(parts, "SIZE", 5)
    assert shown() == whole and ranked.parts.exists()
    with CaptureQueriesContext(connection) as queries:
        assert len(ranked.read(lambda result: result["per_song"][6:9])) == 3
    assert len(queries) == 1 and b"song-0000" not in bytes(ranked.data)


def test_a_report_that_is_renewed_while_it_is_read_gives_the_new_result(world, ranked, monkeypatch):
    monkeypatch.setattr(parts, "SIZE", 5)
    ranked.compute()
    seeding.add_songs(world.project, 1, readings=2)
    Report.objects.get(pk=ranked.pk).compute()
    assert len(ranked.result["per_song"]) == 13


def test_a_saved_report_on_very_many_pairs_keeps_each_songs_means(world, ranked, monkeypatch):
    monkeypatch.setattr(reports, "MOST_PAIRS_KEPT", 30)
    saved = Report.objects.freeze(world.project, "Paper", Settings(), by=world.owner)
    run_queued()
    sheet = b"".join(Report.objects.get(pk=saved.pk).scores())
    assert b"song-00007" in sheet and b"Simulated reader" not in sheet
    assert "Only each song’s means" in client_for(world.viewer).get(saved.get_absolute_url()).text
    assert "Every score of every pair" in client_for(world.viewer).get("/projects/test/agreement/").text


def test_a_withdrawal_reaches_the_parts_of_reports(world, ranked, monkeypatch):
    monkeypatch.setattr(parts, "SIZE", 1)
    ranked.compute()
    saved = Report.objects.freeze(world.project, "Paper", Settings(), by=world.owner)

    def mentions():
        return sum(b"Simulated reader 2" in zstandard.decompress(part.data) for part in parts.ReportPart.objects.all())

    assert mentions()
    Report.objects.forget(world.project, "Simulated reader 2")
    assert not mentions() and len(Report.objects.get(pk=saved.pk).result["per_song"]) == 12


@pytest.mark.parametrize("asked", [{"kind": "nest"}, {"kind": "relabel", "mapping": {"Rare": "Q"}}])
def test_a_preview_tries_the_songs_that_are_known_to_have_the_fault(large, asked):
    last = seeding.add_songs(large.project, 8, readings=1)[-1]
    unnested = made_up.structure(0, 0).with_level(form(["Rare", "B"], [0, 100.1, 240]).levels[0])
    work = Annotation.store(last, Reading(unnested, "late"))
    run_queued()
    Findings.renew(large.project)
    preview = client_for(large.curator).post("/api/v1/repairs/preview/", {"project": "test", **asked}).json()
    assert (preview["total"], preview["checked"]) == (10, 4)
    assert [example["annotation"] for example in preview["examples"]] == [work.pk]


def test_a_job_changes_all_songs_that_match_and_approves_no_later_work(large, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH", 2)
    seeding.add_songs(large.project, 4, readings=1)
    client = client_for(large.curator)

    def ask(action, **fields):
        sent = {"action": action, "everything": "on", **fields}
        return client.post("/projects/test/bulk/", sent, format="multipart", follow=True)

    assert ask("set", field="title", value="x").status_code == 400
    assert "Changing the songs" in ask("set", field="mood", value="calm").text
    ask("approve")
    late = large.submit(large.annotator, large.song, form())
    run_queued()
    assert large.project.songs.filter(metadata__mood="calm").count() == 5
    assert "The songs have been changed" in client.get("/projects/test/").text
    assert Review.objects.count() == 5 and not Review.objects.filter(revision=late.submitted)


def test_jobs_move_all_songs_to_the_trash_and_back_together(large, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH", 2)
    earlier = seeding.add_songs(large.project, 5, readings=1)[0]
    earlier.trash(by=large.owner)
    client = client_for(large.curator)
    sent = {"action": "trash", "everything": "on", "value": "unused"}
    assert "Changing the songs" in client.post("/projects/test/bulk/", sent, format="multipart", follow=True).text
    late = large.add_song("Added meanwhile")
    run_queued()
    assert list(large.project.songs.all()) == [late]
    assert large.project.activity.filter(text="did “Move to the trash” on 5 songs").exists()
    page = client.post(f"/trash/songs/{large.song.pk}/", {"together": ""}, format="multipart", follow=True)
    assert "being restored" in page.text
    with monkeypatch.context() as later:
        later.setattr(trash, "KEPT_DAYS", 0)
        trash.purge_expired()
    run_queued()
    assert large.project.songs.count() == 6
    assert list(Song.with_deleted.exclude(deleted_at=None)) == [earlier]


def test_a_restore_that_fails_is_logged(large):
    large.song.trash(by=large.owner)
    client_for(large.curator).post(f"/trash/songs/{large.song.pk}/", {"together": ""}, format="multipart")
    with mock.patch.object(trash, "restore_songs", side_effect=InputError("no room")):
        run_queued()
    assert large.project.activity.first().text == "did not finish restoring songs, which are still in the trash"
    assert not large.project.songs.exists()


def test_songs_that_are_restored_twice_are_logged_once(large):
    large.song.trash(by=large.owner)
    first = Song.with_deleted.get(pk=large.song.pk)
    for _ in range(2):
        Job.enqueue(JobKind.RESTORE_SONGS, project=large.project, deleted_at=first.deleted_at.isoformat())
    run_queued()
    assert [one.text for one in large.project.activity.filter(text__startswith="restored")] == ["restored 1 song"]


@pytest.mark.django_db(transaction=True)
def test_an_exposure_is_written_in_a_transaction_which_goes_before_a_busy_jobs(world):
    within = []

    def watching(execute, sql, *rest):
        if sql.startswith("INSERT"):
            within.append(connection.in_atomic_block)
        return execute(sql, *rest)

    with connection.execute_wrapper(watching):
        access.expose(world.annotator, [world.proposal])
    assert within == [True]


def test_a_change_that_stops_half_way_is_logged_and_outdates_the_report(large, ranked, monkeypatch):
    monkeypatch.setattr(bulk, "BATCH", 2)
    job = bulk.start("set", large.project, large.project.songs.all(), by=large.owner, field="mood", value="calm").job
    ranked.compute()
    with mock.patch.object(Job, "report", side_effect=[None, InputError("no room")]):
        runner.run(job.pk)
    assert large.project.songs.filter(metadata__mood="calm").count() == 2
    assert large.project.activity.first().text == "did not finish “Set a field” (mood: calm) on 13 songs"
    assert not Report.objects.get(pk=ranked.pk).current


@pytest.mark.parametrize("page", ["release-new", "findings"])
def test_a_page_says_why_its_job_failed_and_tries_again_later(large, page):
    client, url = client_for(large.curator), reverse(page, args=["test"])
    assert "data-job" in client.get(url).text
    runner.fail(job := Job.objects.claim(Job.objects.first().pk), "The disk is full.")
    assert "The disk is full." in (text := client.get(url).text) and "data-job" not in text
    Job.objects.filter(pk=job.pk).update(finished_at=job.finished_at - RETRY)
    assert "data-job" in client.get(url).text


def test_a_release_form_that_is_sent_after_its_survey_was_forgotten_is_not_lost(large):
    client = client_for(large.curator)
    run_queued()
    Survey.take(large.project).save()
    form = client.get("/projects/test/releases/new/").context["form"]
    sent = {field.html_name: field.value() for field in form if field.value()} | RELEASE | {"version": "7"}
    Survey.forget(large.project.pk)
    assert client.post("/projects/test/releases/new/", sent, format="multipart").status_code == 302
    run_queued()
    assert Release.objects.get(version="7").state == "ready"


def test_a_report_whose_freezing_was_cancelled_is_dated_by_its_revisions(large):
    report = Report.objects.freeze(large.project, "Paper", Settings(), by=large.owner)
    runner.cancel(report.job)
    asked = timezone.now()
    assert "Nothing to report" in client_for(large.viewer).get(report.get_absolute_url()).text
    assert Report.objects.get(pk=report.pk).created_at > asked


def test_parts_and_surveys_come_back_from_a_backup_and_go_with_their_project(world, ranked, monkeypatch):
    monkeypatch.setattr(parts, "SIZE", 5)
    ranked.compute()
    world.song.describe(by=None, metadata={"mood": "calm"})
    Survey.take(world.project).save()
    before = ranked.result, Survey.objects.get().fields
    for table in (parts.ReportPart, Survey):
        lines = list(tables.dump(table))
        assert table.objects.all().delete()[0]
        tables.load(table, [field.column for field in tables.columns(table)], lines)
    assert (ranked.result, Survey.objects.get().fields) == before
    world.project.delete()
    assert not parts.ReportPart.objects.exists() and not Survey.objects.exists()
