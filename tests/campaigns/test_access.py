"""What participants can reach and see, where platform ids go, and what withdrawal leaves."""

import re

import pytest
from django.db import connection
from django.http import Http404
from django.urls import reverse
from django.urls.converters import IntConverter

from analysis.errors import InputError
from analysis.readings import ALGORITHM, Reading
from annotator import access
from annotator.campaigns.models.assignments import Assignment
from annotator.campaigns.models.campaigns import Use
from annotator.campaigns.results import FILES, Results
from annotator.imports.models.findings import Findings
from annotator.imports.models.repairs import Repair
from annotator.jobs.kinds import JobKind
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Exposure, Job, Project
from annotator.urls import AREAS
from tests.access.roles.table import EVERYONE, NOBODY
from tests.support.campaigning import EXPERT, PROPOSAL, Visitor, add_songs, finish, joined, start
from tests.support.noise import said
from tests.support.schemes import set_vocabulary
from tests.support.trying import ROWS
from tests.support.world import client_for, form

PLATFORM_ID = "5fa1b2c3d4e5f60718293a4b"


def test_a_participant_is_asked_to_log_in_wherever_an_account_is_needed(world):
    """That happens before any look-up, so the ids need not exist. Rows open to nobody are the participants' own."""
    visitor = Visitor(start(world, 1)).join()
    song = Assignment.objects.get(pk=visitor.next()).entry.song_id
    converters = {each.name: each.pattern.converters for area in AREAS for each in (*area.pages, *area.api)}
    for row in (row for row in ROWS if row.allowed not in (EVERYONE, NOBODY)):
        parts = {
            name: song if isinstance(kind, IntConverter) else "test" for name, kind in converters[row.name].items()
        }
        response = visitor.client.generic(row.method, reverse(row.name, kwargs=parts))
        assert response.status_code == 401 or response.get("Location", "").partition("?")[0] == "/login/", row
    assert visitor.home().status_code == 200


def test_a_participants_account_would_be_a_member_of_nothing_if_it_were_logged_in(world):
    Project.objects.update(show_peers=True, show_proposals=True)
    assignment = Assignment.lease(joined(start(world, 1)))
    user, song = assignment.participant.member.user, assignment.entry.song_id
    assert not any(find(user) for find in (access.projects, access.songs, access.annotations, access.assignments))
    for fetch, key in (access.project, "test"), (access.song, song), (access.editable, assignment.annotation_id):
        with pytest.raises(Http404):
            fetch(user, key)


def test_a_participant_cannot_open_anothers_task(world):
    campaign = start(world, proposal="on")
    task, other = Visitor(campaign).join().next(), Visitor(campaign).join()
    for name in "task", "api-task-audio", "api-task-peaks", "api-task-beats", "api-task-proposal":
        assert other.client.get(reverse(name, args=[task])).status_code == 404
    assert other.save(task).status_code == 404


def test_saving_needs_the_pages_token(world):
    visitor = Visitor(start(world)).join()
    task = visitor.next()
    visitor.client.handler.enforce_csrf_checks = True
    assert visitor.save(task).status_code == 403


def test_submitted_work_is_final_and_stays_within_the_song(world):
    visitor = Visitor(start(world)).join()
    task = visitor.next()
    assert "past the end" in visitor.save(task, form("AB", [0, 5, 9000])).data["detail"]
    visitor.submit(task)
    assert visitor.save(task, PROPOSAL, base=1).status_code == 400
    assert visitor.save(task, EXPERT, base=1).status_code == 200


@pytest.mark.parametrize("given", ["on", "off"])
def test_the_server_enforces_a_participants_conditions(world, given):
    Project.objects.update(show_proposals=given == "off")
    visitor = Visitor(start(world, proposal=given, waveform=given, snapping=given)).join()
    task, on = visitor.next(), given == "on"
    config = visitor.config(task)
    assert [bool(part) for part in (config["proposal"], config["urls"]["peaks"], config["urls"]["beats"])] == [on] * 3
    for name in "peaks", "beats", "proposal":
        assert visitor.client.head(reverse(f"api-task-{name}", args=[task])).status_code == (200 if on else 404)
    visitor.submit(task)
    assert Assignment.objects.get().annotation.independent == (not on)
    assert Exposure.objects.exists() == on


@pytest.mark.parametrize("given", ["on", "off"])
def test_a_members_conditions_override_the_project_until_it_closes_and_their_song_is_done(world, given):
    on = given == "on"
    Project.objects.update(show_proposals=not on, show_peers=True)
    (song,) = add_songs(world, 1, reference=EXPERT)
    campaign = start(world, [song], source="team", proposal=given, waveform=given, snapping=given)
    client = client_for(world.annotator)
    client.post(reverse("api-assignment-next"), {"project": "test"})

    def shown():
        return {a.name for a in access.annotations(world.annotator).filter(song=song).counted()}

    assert access.aids(world.annotator, song) == access.Aids(proposals=on, peers=False, waveform=on, snapping=on)
    assert shown() == ({"engine"} if on else set())
    for name in "api-song-peaks", "api-song-beats":
        assert client.head(reverse(name, args=[song.pk])).status_code == (200 if on else 404)
    assert world.peer_work in access.annotations(world.annotator)
    campaign.is_open = False
    campaign.store(by=world.owner)
    assert (shown(), access.aids(world.annotator, song).waveform) == ({"engine"} if on else set(), on)
    Assignment.objects.get().give_back()
    assert shown() == ({"Expert 1"} if on else {"Expert 1", "engine"})


def test_a_curator_is_bound_only_until_they_submit(world):
    campaign = start(world, 1, source="team", waveform="off")
    assignment = Assignment.next_for(access.membership(world.curator, world.project))
    song = campaign.entries.get().song
    assert not access.aids(world.curator, song).waveform
    finish(assignment)
    assert access.aids(world.curator, song).waveform


def test_a_grouping_of_someones_boundaries_is_both_their_work_and_a_proposal(world):
    Project.objects.update(show_proposals=True)
    derived = Annotation.store(world.song, Reading(form(), "grouped", ALGORITHM, {"boundaries_of": "someone"}))
    assert list(access.annotations(world.annotator)) == [world.proposal]
    Project.objects.update(show_peers=True, show_proposals=False)
    assert list(access.annotations(world.annotator)) == [world.peer_work]
    Project.objects.update(show_proposals=True)
    assert list(access.annotations(world.annotator)) == [world.peer_work, world.proposal, derived]


def test_a_curator_who_becomes_an_annotator_loses_the_results_of_their_jobs(world):
    job = Job.enqueue(JobKind.MERGE_SONGS, project=world.project, by=world.curator)
    member = access.membership(world.curator, world.project)
    for role, seen in ("viewer", [job]), ("annotator", []):
        member.change_role(role, by=world.owner)
        assert list(access.jobs(world.curator)) == seen


def test_the_codes_that_earn_payment_are_for_owners(world):
    campaign = start(world, 0, completion_code="PAY1", return_code="PAY2", return_url="https://example.org/PAY3")
    for url in reverse("api-campaign-list"), reverse("api-campaign-detail", args=[campaign.pk]):
        assert [said(client_for(user).get(url)).count("PAY") for user in (world.owner, world.curator)] == [3, 0]


def test_gold_and_ordinary_songs_look_the_same_to_a_participant(world):
    visitor = Visitor(start(world, 2, gold=2, songs_each=4, proposal="on")).join()
    seen = {}
    while task := visitor.next():
        responses = [visitor.client.get(reverse(name, args=[task])) for name in ("task", "api-task-proposal")]
        responses += [visitor.save(task), visitor.client.post(reverse("api-task-submit", args=[task]), {"base": 1})]
        text = "".join(map(said, responses))
        assert not re.search(r"Tune|Band|Expert|/songs/|gold", text + said(visitor.home()), re.IGNORECASE)
        counters = rf'(?<=tasks/){task}\b|(?<=Song )\d|(?<="copy_name": ")[\d.]+'
        seen.setdefault(re.sub(counters, "", text), set()).add(Assignment.objects.get(pk=task).entry.use)
    assert list(seen.values()) == [{"work", "gold"}]


def test_a_song_whose_reference_has_been_shown_cannot_become_gold(world):
    campaign = start(world, gold=2, practice=True)
    shown, gold = Assignment.lease(joined(campaign)).entry.song, campaign.songs(Use.GOLD).first().song
    for where, song, use in (campaign, shown, Use.GOLD), (start(world), gold, Use.PRACTICE):
        with pytest.raises(InputError, match="both gold and for practice"):
            where.use_songs([song], use, by=world.owner)


def tables_holding(text):
    with connection.cursor() as cursor:
        found = set()
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
            if text in str(cursor.fetchall()):
                found.add(table)
    return found


def test_platform_ids_are_stored_once_and_shown_only_to_owners(world, caplog):
    caplog.set_level("DEBUG")
    campaign = start(world, 1, source="generic", bonus_per_song=1)
    visitor = Visitor(campaign).join(id=PLATFORM_ID).work_through()
    visitor.participant.decide("accepted", by=world.owner)
    run_queued()
    assert tables_holding(PLATFORM_ID) == {"annotator_participant"}
    assert PLATFORM_ID not in str(dict(visitor.client.session)) + caplog.text
    pages = [campaign.get_absolute_url(), visitor.participant.get_absolute_url()]
    files = {reverse("api-campaign-file", args=[campaign.pk, name]): name for name in FILES}
    everywhere = [*pages, *files, reverse("api-participant-list", args=[campaign.pk])]

    def showing(user):
        return [files.get(url, url) for url in everywhere if PLATFORM_ID in client_for(user).get(url).text]

    assert showing(world.owner) == [*pages, "payments", "approvals", "bonuses"]
    assert showing(world.curator) == []
    assert not client_for(world.curator).get(pages[0], {"q": PLATFORM_ID}).context["page"]
    assert visitor.participant.key not in client_for(world.curator).get(pages[1]).text


def test_withdrawal_leaves_no_trace_of_the_person_and_reopens_their_songs(world):
    questions = [{"text": "Instrument", "choices": []}]
    campaign = start(world, 2, practice=True, per_song=2, source="generic", proposal="on", questions=questions)
    Visitor(campaign).join(id="stays").work_through()
    visitor = Visitor(campaign).join(id=PLATFORM_ID)
    participant = visitor.participant
    participant.answer({"Instrument": "sackbut"})
    while task := visitor.next():
        visitor.client.get(reverse("api-task-proposal", args=[task]))
        visitor.submit(task, form(["idiosyncratic", "B"], [0, 77.125, 200]))
    derived = Reading(form("AB", [0, 77.125, 200]), f"on {participant}", ALGORITHM, {"boundaries_of": str(participant)})
    Annotation.store(campaign.entries.first().song, derived)
    Annotation.store(world.add_song("A performance that it was carried to"), derived)
    participant.decide("accepted", by=world.owner)
    Repair.proposed(world.project, "nest", song=None, annotator=str(participant)).start(by=world.owner)
    set_vocabulary(sections=["A", "B", "C"])
    assert "idiosyncratic" in str(Findings.renew(Project.objects.get(slug="test")).rows.values("data"))
    run_queued()
    client_for(world.owner).get(reverse("agreement", args=["test"]))
    run_queued()
    traces = [PLATFORM_ID, str(participant), participant.member.user.username, "sackbut", "idiosyncratic", "77.125"]
    assert all(map(tables_holding, traces))

    assert "You have withdrawn" in visitor.post(visitor.url("study-withdraw")).text
    assert {trace: tables_holding(trace) for trace in traces} == {trace: set() for trace in traces}
    assert (
        visitor.home().status_code == visitor.client.get(reverse("resume", args=[participant.key])).status_code == 404
    )
    progress = Results(campaign).progress()
    assert (progress["done"], progress["free"], progress["withdrawn"]) == (2, 2, 1)
