"""Setting a campaign up, and what its organisers see."""

from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from analysis.readings import CONSENSUS, Reading
from annotator.campaigns.forms import CampaignForm
from annotator.campaigns.models.assignments import Assignment
from annotator.campaigns.models.campaigns import Campaign, Use
from annotator.campaigns.results import Results
from annotator.jobs import inline
from annotator.jobs.runner import run_queued
from annotator.models import Annotation
from annotator.reviews.models import Review
from tests.support.campaigning import CARELESS, EXPERT, PROPOSAL, finish, joined, start, table, work_through
from tests.support.world import client_for


def test_the_form_starts_a_campaign_with_the_projects_songs_and_a_link(world):
    usual = {field.name: field.value() for field in CampaignForm() if field.value() is not None}
    typed = {"name": "Mine", "all_songs": "on", "questions": "Age?\r\n\r\n Training? |none|\tsome | "}
    response = client_for(world.owner).post(
        reverse("campaign-new", args=["test"]), usual | typed, "multipart", follow=True
    )
    campaign = Campaign.objects.get()
    assert campaign.questions == [{"text": "Age?", "choices": []}, {"text": "Training?", "choices": ["none", "some"]}]
    assert campaign.entries.get().song == world.song
    assert campaign.links.get().secret in response.text
    assert "Songs that wait for playable audio: 1." in response.text
    assert campaign.links.get().secret not in client_for(world.curator).get(campaign.get_absolute_url()).text


def test_terms_that_cannot_work_are_refused_by_name(world):
    cases = {
        "completion_code": {"source": "prolific"},
        "study_id": {"source": "prolific", "completion_code": "C", "secured": True},
        "gold_each": {"gold_each": 1},
        "most_per_song": {"per_song": 3, "most_per_song": 3},
        "return_url": {"return_url": "javascript:alert(1)"},
        "questions": {"questions": ["Age?"]},
        "agreement_goal": {"agreement_goal": "nan"},
    }
    for field, terms in cases.items():
        response = client_for(world.owner).post(reverse("api-campaign-list"), {"project": "test", "name": "N", **terms})
        assert (response.status_code, list(response.data)) == (400, [field])


def test_conditions_are_fixed_and_the_campaign_stays_once_someone_has_joined(world):
    campaign = start(world)
    client, url = client_for(world.owner), reverse("api-campaign-detail", args=[campaign.pk])
    assert client.patch(url, {"proposal": "random"}).status_code == 200
    joined(campaign)
    assert list(client.patch(url, {"proposal": "off"}).data) == ["proposal"]
    assert client.patch(url, {"per_song": 5, "is_open": False}).data["is_open"] is False
    assert client.delete(url).status_code == 400


@pytest.fixture
def crowd(world):
    terms = {"source": "generic", "proposal": "on", "bonus_per_song": Decimal("0.25")}
    campaign = start(world, 3, gold=3, per_song=9, songs_each=6, **terms)
    work_through(joined(campaign, "careful"))
    work_through(joined(campaign, "=hasty"), seconds=20, heard=0.1)
    work_through(joined(campaign, "guessing"), CARELESS)
    work_through(joined(campaign, "copying"), PROPOSAL)
    joined(campaign, "absent")
    return campaign


def test_flags_give_their_reasons_and_wait_for_a_person(world, crowd):
    records = Results(crowd).records
    assert [[flag.kind for flag in record.flags] for record in records] == [
        [],
        ["heard", "time"],
        ["gold", "peers"],
        ["copied"],
        [],
    ]
    assert not Annotation.objects.filter(excluded=True).exists()
    client = client_for(world.curator)
    assert "on 3 gold songs; the pass mark is 0.35" in client.get(crowd.get_absolute_url()).text
    assert "Heard 10% of the music, over 6 songs." in client.get(records[1].participant.get_absolute_url()).text
    client.post(records[1].participant.get_absolute_url(), {"decision": "accepted"}, "multipart")
    client.post(reverse("api-participant-decide", args=[crowd.pk, records[2].participant.pk]), {"decision": "excluded"})

    head, *rows = table(world, crowd, "payments")
    columns = [head.index(name) for name in ("platform_id", "status", "songs", "minutes", "bonus")]
    assert [[row[column] for column in columns] for row in rows] == [
        ["careful", "approve", "6", "30.0", "1.50"],
        ["'=hasty", "approve", "6", "2.0", "1.50"],
        ["guessing", "excluded", "6", "30.0", "0.00"],
        ["copying", "review", "6", "30.0", "0.00"],
        ["absent", "unfinished", "0", "0.0", "0.00"],
    ]
    assert table(world, crowd, "bonuses") == [["careful", "1.50"], ["'=hasty", "1.50"]]
    assert len(table(world, crowd, "assignments")) == 1 + 4 * 6


def test_claimed_time_is_no_more_than_the_server_saw(world):
    campaign = start(world, 2)
    person = joined(campaign)
    while assignment := Assignment.lease(person):
        assignment.submit(base=assignment.revise(EXPERT, base=0, active_seconds=900, heard=1).number)
    assert [flag.kind for flag in Results(campaign).records[0].flags] == ["time"]


def test_gold_takes_the_references_of_its_day_but_no_participant_later_consensus_or_returned_work(world):
    campaign = start(world, 1, gold=2, songs_each=3, per_song=9)
    for _ in range(2):
        work_through(joined(campaign), CARELESS)
    person = joined(campaign)
    while assignment := Assignment.lease(person):
        Annotation.store(assignment.entry.song, Reading(CARELESS, "consensus", CONSENSUS))
        finish(assignment, CARELESS)
    Annotation.objects.filter(kind=CONSENSUS).delete()
    added = [world.submit(world.curator, entry.song, CARELESS) for entry in campaign.songs(Use.GOLD)]
    work_through(joined(campaign), CARELESS)
    assert "hardly agree" in client_for(world.owner).get(campaign.get_absolute_url()).text
    for reference in added:
        Review.judge(reference, number=1, verdict="returned", by=world.owner, text="Listen again.")
    work_through(joined(campaign), CARELESS)
    assert [record.gold > 0.1 for record in Results(campaign).records] == [False, False, False, True, False]


def test_links_to_be_sent_have_the_public_address(world, settings):
    person, client = joined(start(world, 0)), client_for(world.owner)
    assert "SONGFORM_URL" in client.get(person.campaign.get_absolute_url(), HTTP_HOST="localhost").text
    settings.PUBLIC_URL = "https://example.org"
    page = client.get(person.campaign.get_absolute_url(), HTTP_HOST="localhost").text
    assert ("https://example.org/join/" in page, "SONGFORM_URL" in page) == (True, False)
    assert f"https://example.org/resume/{person.key}/" in client.get(person.get_absolute_url()).text


def test_conditions_are_compared_on_time_agreement_and_pull(world):
    campaign = start(world, 2, per_song=6, proposal="random")
    for number in range(6):
        person = joined(campaign)
        work_through(
            person, PROPOSAL if person.proposal else EXPERT, seconds=(150 if person.proposal else 300) + number
        )
    found = client_for(world.curator).get(reverse("api-campaign-report", args=[campaign.pk])).data["conditions"]
    assert list(found) == ["proposal"]
    seconds, agreement, pull = (found["proposal"][name] for name in ("seconds", "agreement", "pull"))
    assert -156 < seconds["difference"]["low"] < seconds["difference"]["high"] < -144
    assert (agreement["on"]["mean"], agreement["off"]["mean"], pull["difference"]["mean"]) == (1, 1, 1)
    page = client_for(world.curator).get(reverse("campaign-conditions", args=["test", campaign.pk])).text
    assert "Lower with it" in page
    blind = campaign.participants.filter(proposal=False).first()
    blind.member.user.annotations.update(independent=False)
    assert Results(campaign).conditions()["proposal"]["seconds"]["off"]["people"] == 2


@pytest.mark.parametrize(
    ("low", "shown", "verdict"),
    [
        (-0.003, "-0.003 to 0.47", "No clear difference<"),
        (0.0004, "0.0004 to 0.47", "Higher with it"),
        (0.0, "0.00 to 0.47", "No clear difference: the interval reaches zero"),
    ],
)
def test_an_interval_that_ends_near_zero_agrees_with_its_verdict(world, monkeypatch, low, shown, verdict):
    campaign = start(world, 1, proposal="random")
    work_through(joined(campaign))
    estimate = {"mean": 0.2, "low": low, "high": 0.47, "songs": 2, "people": 2}
    monkeypatch.setattr(
        "annotator.campaigns.results.contrast", lambda *_: dict.fromkeys(("on", "off", "difference"), estimate)
    )
    page = client_for(world.curator).get(reverse("campaign-conditions", args=["test", campaign.pk])).text
    assert shown in page
    assert verdict in page


def test_a_backlog_of_scores_is_left_to_a_job(world, monkeypatch):
    monkeypatch.setitem(inline.LIMITS, "assignments to score", 1)
    campaign = start(world, 1)
    for _ in range(2):
        work_through(joined(campaign))
    assert "still being worked out" in client_for(world.owner).get(campaign.get_absolute_url()).text
    run_queued()
    results = Results(campaign, wait=False)
    assert (results.job, results.records[0].agreement) == (None, 1)


def test_the_pages_take_no_more_queries_for_more_people(world):
    campaign, client = start(world, 2, per_song=9), client_for(world.owner)
    urls = [reverse(name, args=["test", campaign.pk]) for name in ("campaign", "campaign-songs")]
    urls += [reverse(name, args=[campaign.pk]) for name in ("api-participant-list", "api-campaign-songs")]

    def queries(people):
        for _ in range(people):
            work_through(joined(campaign))
        Results(campaign)
        with CaptureQueriesContext(connection) as captured:
            assert [client.get(url).status_code for url in urls] == [200] * 4
        return len(captured)

    assert queries(1) == queries(3)


def test_a_campaigns_songs_are_searched_as_the_projects_are(world):
    campaign = start(world)
    world.add_song("Édith")
    page = client_for(world.owner).get(reverse("campaign-songs", args=["test", campaign.pk]), {"q": "édith"})
    assert [song.title for song in page.context["page"]] == ["Édith"]
