"""Someone withdraws, or a song is deleted for good, while work on it is under way."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from unittest import mock

import pytest
import zstandard
from django.db import IntegrityError, connection

from annotator.agreement import selections
from annotator.agreement.models.reports import Report
from annotator.agreement.models.scores import SongScore
from annotator.agreement.selections import Selection, Settings
from annotator.curation import trash
from annotator.curation.models.outlines import Outline, SongLabels
from annotator.jobs.kinds import JobKind
from annotator.jobs.runner import run_queued
from annotator.models import Job, Release
from tests.support import campaigning, seeding
from tests.support.world import client_for

RELEASE = {"project": "test", "version": "1.0", "licence": "CC0-1.0", "authors": ["The Lab"]}


@pytest.fixture
def participant(world):
    """Has annotated the one song of a campaign, as two others have."""
    campaign = campaigning.start(world, 1)
    people = [campaigning.joined(campaign) for _ in range(3)]
    for person in people:
        campaigning.work_through(person)
    run_queued()
    return people[0]


def withdrawing_after(owner, method, participant):
    """Has the participant withdraw as soon as `method` has returned."""
    original = getattr(owner, method)

    def then_withdraw(*given, **named):
        result = original(*given, **named)
        participant.withdraw()
        return result

    return mock.patch.object(owner, method, then_withdraw)


@pytest.mark.parametrize("saved", [True, False])
def test_a_report_that_is_being_worked_out_does_not_keep_someone_who_withdraws(large, participant, saved):
    name = str(participant)
    if saved:
        report = Report.objects.freeze(large.project, "Paper", Settings(), by=large.owner)
    else:
        (report := Report.objects.live(large.project, Settings())).enqueue()
    with withdrawing_after(Selection, "report", participant):
        run_queued()
    report = Report.objects.get(pk=report.pk)
    assert name not in str(report.result) and name.encode() not in b"".join(report.scores())
    assert report.current and report.result["counts"]["pairs"] == 1


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("pairs_known", [False, True])
def test_scores_that_are_worked_out_during_a_withdrawal_are_not_kept(large, participant, pairs_known):
    name = str(participant)
    run_queued()
    if pairs_known:
        Report.objects.live(large.project, Settings()).compute()
        SongScore.objects.all().delete()
    report = Report.objects.freeze(large.project, "Paper", Settings(), by=large.owner)
    with withdrawing_after(selections, "score_together", participant):
        run_queued()
    assert not Job.objects.filter(state="failed").exists()
    stored = [zstandard.decompress(row.data) for row in SongScore.objects.all()]
    assert stored and not any(name.encode() in data for data in stored)
    report = Report.objects.get(pk=report.pk)
    assert name not in str(report.result) and name.encode() not in b"".join(report.scores())
    assert report.result["counts"]["pairs"] == 1


@pytest.mark.django_db(transaction=True)
def test_a_report_is_finished_without_a_song_that_is_deleted_before_its_turn(large):
    doomed, _ = seeding.add_songs(large.project, 2, readings=2)

    def deleting(batches):
        doomed.trash(by=large.owner)
        trash.purge_song(doomed, by=large.owner)
        return batches

    report = Report.objects.freeze(large.project, "Paper", Settings(), by=large.owner)
    assert report.compute(progress=deleting) and report.result["counts"]["songs"] == 2


@pytest.mark.django_db(transaction=True)
def test_a_songs_page_survives_a_withdrawal_while_it_is_scored(world, participant):
    song = participant.member.user.annotations.get().song
    with withdrawing_after(selections, "song_report", participant):
        assert client_for(world.owner).get(f"/api/v1/songs/{song.pk}/scores/").status_code == 200


def test_a_release_that_is_being_built_tells_of_someone_who_withdraws(large, participant):
    client_for(large.curator).post("/api/v1/releases/", RELEASE)
    with withdrawing_after(Release, "checksum", participant):
        run_queued()
    assert "1 annotation by participants" in client_for(large.owner).get(Release.objects.get().get_absolute_url()).text


@pytest.mark.django_db(transaction=True)
def test_scores_wait_for_a_withdrawal_that_is_not_yet_committed(world, participant):
    name, selection = str(participant), Selection.now(world.project, Settings())
    selection.score(selection.songs, lambda: True)
    SongScore.objects.all().delete()
    forget = Report.objects.forget

    def score():
        with closing(connection):
            selection.score(selection.songs, lambda: True)

    def forget_and_let_another_score(*given):
        forget(*given)
        scoring.append(pool.submit(score))
        wait(scoring, timeout=1)

    scoring = []
    with ThreadPoolExecutor() as pool, mock.patch.object(Report.objects, "forget", forget_and_let_another_score):
        participant.withdraw()
    scoring[0].result()
    assert not any(name.encode() in zstandard.decompress(row.data) for row in SongScore.objects.all())


@pytest.mark.django_db(transaction=True)
def test_any_job_starts_again_when_rows_that_it_has_read_are_deleted(world, participant):
    for table in (Outline, SongLabels):
        table.objects.all().delete()
    job = Job.enqueue(JobKind.OUTLINE_SONGS, project=world.project)
    with withdrawing_after(Outline, "_outlines", participant):
        run_queued()
    job.refresh_from_db()
    assert (job.state, job.attempt) == ("done", 2) and Outline.objects.exists()


def test_a_job_that_always_breaks_a_constraint_fails_in_the_end(world):
    job = Job.enqueue(JobKind.OUTLINE_SONGS, project=world.project)
    with mock.patch.object(Outline, "of", side_effect=IntegrityError):
        run_queued()
    job.refresh_from_db()
    assert (job.state, job.attempt) == ("failed", 3) and "internal error" in job.error
