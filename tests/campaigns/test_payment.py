"""Payment rests on a record of what happened, which later edits cannot rewrite."""

from decimal import Decimal

import pytest
from django.apps import apps
from django.db.migrations.loader import MigrationLoader
from django.urls import reverse

from analysis.readings import Reading
from annotator.campaigns.models.assignments import Assignment
from annotator.campaigns.models.campaigns import Use
from annotator.campaigns.models.receipts import Receipt
from annotator.campaigns.results import Results
from annotator.campaigns.upgrade import record_earlier_work
from annotator.curation.trash import purge_song
from annotator.models import Annotation, Audio
from benchmarks import gold
from tests.support.campaigning import (
    CARELESS,
    EXPERT,
    LENGTH,
    Visitor,
    add_songs,
    change,
    finish,
    joined,
    payments,
    start,
    table,
    work_through,
)
from tests.support.noise import said
from tests.support.world import client_for, form

PAID = {"source": "generic", "completion_code": "FIRST", "bonus_per_song": Decimal("0.25")}


def songs_of(campaign, use):
    return [entry.song for entry in campaign.entries.filter(use=use)]


def swap_gold(world, campaign):
    campaign.use_songs(songs_of(campaign, Use.GOLD), Use.UNUSED, by=world.owner)
    campaign.use_songs(add_songs(world, 2, "New", reference=CARELESS), Use.GOLD, by=world.owner)


def make_work_gold(world, campaign):
    songs = songs_of(campaign, Use.WORK)
    for song in songs:
        Annotation.store(song, Reading(CARELESS, "Expert 1"))
    campaign.use_songs(songs, Use.GOLD, by=world.owner)


def add_references(world, campaign):
    for song in songs_of(campaign, Use.GOLD):
        Annotation.store(song, Reading(CARELESS, "Expert 2"))


def trash(world, campaign):
    for entry in campaign.entries.all():
        entry.song.trash(by=world.owner)


def purge(world, campaign):
    trash(world, campaign)
    for entry in list(campaign.entries.all()):
        purge_song(entry.song, by=world.owner)


def repair(world, campaign):
    for assignment in Assignment.objects.all():
        assignment.annotation.amend(EXPERT, by=world.owner)


def change_terms(world, campaign):
    change(world, campaign, completion_code="SECOND", gold_each=4, songs_each=9)


def lengthen_audio(world, campaign):
    Audio.objects.update(duration=5000)


EDITS = [swap_gold, make_work_gold, add_references, trash, purge, repair, change_terms, lengthen_audio]


@pytest.mark.parametrize("edit", EDITS)
def test_no_later_edit_changes_who_is_paid_what(world, edit):
    """Nobody looks at the campaign before the edit."""
    campaign = start(world, 3, gold=2, songs_each=5, **PAID)
    work_through(joined(campaign, "careful"))
    work_through(joined(campaign, "guessing"), CARELESS)
    work_through(joined(campaign, "deaf"), heard=0)
    edit(world, campaign)
    rows = payments(world, campaign)
    assert [(row["status"], row["bonus"]) for row in rows] == [("approve", "1.25"), *[("review", "0.00")] * 2]
    assert {(row["completion_code"], row["songs"], row["minutes"]) for row in rows} == {("FIRST", "5", "25.0")}
    records = Results(campaign).records
    assert [[flag.kind for flag in record.flags] for record in records] == [[], ["gold", "peers"], ["heard"]]
    assert "the pass mark is 0.27" in client_for(world.owner).get(records[1].participant.get_absolute_url()).text
    assert len(table(world, campaign, "assignments")) == 1 + 15


def test_a_flag_outlasts_the_peers_who_gave_rise_to_it(world):
    campaign = start(world, 3, **PAID)
    work_through(joined(campaign, "guessing"), CARELESS)
    peers = [joined(campaign, name) for name in "ab"]
    for peer in peers:
        work_through(peer)
    peers[0].decide("excluded", by=world.owner)
    peers[1].withdraw()
    assert [flag.kind for flag in Results(campaign).records[0].flags] == ["peers"]


def test_a_song_is_gold_if_it_was_handed_out_as_gold(world):
    campaign = start(world, 1, gold=2, songs_each=3)
    person = joined(campaign)
    while assignment := Assignment.lease(person):
        campaign.use_songs([assignment.entry.song], Use.UNUSED, by=world.owner)
        finish(assignment, CARELESS)
    assert [flag.kind for flag in Results(campaign).records[0].flags] == ["gold"]


def test_listening_that_is_claimed_after_submitting_does_not_count(world):
    campaign = start(world, 2)
    for assignment in work_through(joined(campaign), heard=0):
        assignment.revise(EXPERT, base=1, heard=1)
    assert Results(campaign).records[0].heard == 0


@pytest.mark.parametrize(("effort", "status"), [({"seconds": 1}, "review"), ({"heard": 0}, "review"), ({}, "approve")])
def test_an_only_song_is_approved_only_if_nothing_speaks_against_it(world, effort, status):
    campaign = start(world, 1, **PAID)
    work_through(joined(campaign, "one"), **effort)
    assert payments(world, campaign)[0]["status"] == status


def test_someone_who_finishes_without_their_gold_songs_is_reviewed(world):
    campaign = start(world, 3, gold=2, songs_each=5, **PAID)
    person = joined(campaign, "early")
    finish(Assignment.lease(person))
    assert payments(world, campaign)[0]["status"] == "unfinished"
    change(world, campaign, is_open=False)
    assert Assignment.lease(person) is None
    swap_gold(world, campaign)
    [row] = payments(world, campaign)
    assert (row["status"], row["completion_code"]) == ("review", "FIRST")
    assert "Too little evidence" in row["flags"]


@pytest.mark.parametrize("finished", [True, False])
def test_an_excluded_person_gets_neither_the_code_nor_the_credit_address(world, finished):
    campaign = start(
        world, 2, source="generic", return_url="https://example.org/credit?id={id}&c={code}", return_code="LEFT"
    )
    visitor = Visitor(campaign).join(id="7")
    visitor.submit(visitor.next())
    if finished:
        visitor.work_through()
    visitor.participant.decide("excluded", by=world.owner)
    pages = said(visitor.client.post(visitor.url("study-next"), follow=True)) + said(visitor.home())
    assert "example.org" not in pages
    assert visitor.participant.code not in pages
    assert ("has ended" in pages, "LEFT" in pages) == (True, not finished)
    assert bool(payments(world, campaign)[0]["completion_code"]) == finished
    visitor.participant.decide("accepted", by=world.owner)
    assert "example.org/credit?id=7" in visitor.work_through().home().text


def test_people_keep_the_code_that_they_were_shown(world):
    campaign = start(world, 1, **PAID)
    early = Visitor(campaign).join(id="1").work_through()
    change(world, campaign, completion_code="SECOND")
    late = Visitor(campaign).join(id="2").work_through()
    assert ("FIRST" in early.home().text, "SECOND" in late.home().text) == (True, True)
    assert [row["completion_code"] for row in payments(world, campaign)] == ["FIRST", "SECOND"]


def test_ids_are_exact_in_the_files_for_pasting_and_guarded_in_the_spreadsheet(world):
    campaign, ids = start(world, 2, **PAID), ["-Nx3_a", "+4477", "@kim"]
    for name in ids:
        work_through(joined(campaign, name))
    assert table(world, campaign, "approvals") == [[name] for name in ids]
    assert table(world, campaign, "bonuses") == [[name, "0.50"] for name in ids]
    assert [row["platform_id"] for row in payments(world, campaign)] == [f"'{name}" for name in ids]


def test_work_from_before_receipts_keeps_the_lowered_pass_mark_that_it_was_held_to(world):
    campaign = start(world, 1, gold=2, songs_each=3)
    for song in songs_of(campaign, Use.GOLD):
        Annotation.store(song, Reading(form("ABCD", [0, 23, 140, 185, LENGTH]), "Expert 2"))
    work_through(joined(campaign), form("ABCDE", [0, 23, 48, 100, 155, LENGTH]))
    assert Results(campaign).records[0].status == "review"
    Receipt.objects.all().delete()
    steps = MigrationLoader(None).disk_migrations.values()
    record_earlier_work(apps.get_app_config("annotator"), plan=[(step, False) for step in steps])
    assert Results(campaign).records[0].status == "approve"


def test_a_member_who_submits_again_renews_their_record(world):
    campaign = start(world, 1, source="team")
    client_for(world.annotator).post(reverse("api-assignment-next"), {"project": "test"})
    annotation = world.submit(world.annotator, campaign.entries.get().song, EXPERT)
    assert Results(campaign).records[0].heard == 0
    revision = annotation.revise(CARELESS, base=annotation.number, by=world.annotator, heard=1)
    annotation.submit(base=revision.number, by=world.annotator)
    [record] = Results(campaign).records
    assert (record.songs, record.heard) == (1, 1)


@pytest.mark.parametrize("work", [EXPERT, CARELESS])
def test_a_campaign_with_two_references_judges_as_the_benchmark_does(world, work):
    second = form("ABC", [0, 23, 140, LENGTH])
    campaign = start(world, 1, gold=3, songs_each=4)
    for song in songs_of(campaign, Use.GOLD):
        Annotation.store(song, Reading(second, "Expert 2"))
    work_through(joined(campaign), work)
    flags = Results(campaign).records[0].flags
    assert flags == gold.verdict([gold.GoldSong.of([EXPERT, second], work)] * 3)
    assert ["the pass mark is 0.35" in flag.reason for flag in flags] == [True] * (work is CARELESS)


def test_a_members_song_counts_though_it_is_deleted_before_anyone_has_looked(world):
    campaign = start(world, [world.song], source="team")
    Assignment.next_for(world.annotator.memberships.get())
    world.submit(world.annotator, world.song, form())
    world.song.trash(by=world.owner)
    purge_song(world.song, by=world.owner)
    assert campaign.participants.get(member__user=world.annotator).songs_done == 1
