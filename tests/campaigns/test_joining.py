"""Joining by a link, from Prolific and from other platforms. Prolific is a mock on this machine."""

import io
import json
import threading
import time
import wave
from datetime import timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import jwt
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from django.urls import reverse
from django.utils import timezone

from annotator.campaigns import providers
from annotator.campaigns.models.participants import Participant
from annotator.campaigns.models.terms import Recruitment
from annotator.campaigns.views import joining
from annotator.models import User
from tests.support.campaigning import Visitor, hidden, start
from tests.support.world import client_for, form

IDS = {"PROLIFIC_PID": "5f0000000000000000000001", "STUDY_ID": "6a0000000000000000000002", "SESSION_ID": "7b03"}
PROLIFIC = {"source": "prolific", "completion_code": "C0DE1234", "study_id": IDS["STUDY_ID"]}


class MockProlific:
    def __init__(self):
        self.key, self.fetches = rsa.generate_private_key(65537, 2048), 0
        public = {**jwt.algorithms.RSAAlgorithm.to_jwk(self.key.public_key(), as_dict=True), "kid": "one", "use": "sig"}
        mock = self

        class Keys(BaseHTTPRequestHandler):
            def do_GET(self):
                mock.fetches += 1
                self.send_response(200)
                self.end_headers()
                self.wfile.write(json.dumps({"keys": [public]}).encode() if self.path == "/keys" else b"<html>")

            def log_message(self, *args):
                pass

        self.server = HTTPServer(("127.0.0.1", 0), Keys)
        self.url = f"http://127.0.0.1:{self.server.server_port}"

    def token(self, visitor, *, key=None, kid="one", algorithm="RS256", **claims):
        usual = {"iss": providers.PROLIFIC_ISSUER, "aud": f"http://testserver{visitor.link}", "prolific": IDS}
        key = None if algorithm == "none" else key or self.key
        return jwt.encode({**usual, "exp": time.time() + 120, **claims}, key, algorithm, {"kid": kid})


@pytest.fixture(scope="module")
def mock():
    mock = MockProlific()
    threading.Thread(target=mock.server.serve_forever, daemon=True).start()
    yield mock
    mock.server.shutdown()
    mock.server.server_close()


@pytest.fixture
def prolific(mock, settings):
    settings.PROLIFIC_KEYS_URL = f"{mock.url}/keys"
    return mock


@pytest.mark.parametrize("source", providers.PROVIDERS)
def test_each_provider_reads_the_link_that_it_asks_for(world, rf, source):
    campaign = start(world, 1, source=source, session_parameter="visit")
    provider = providers.PROVIDERS[source]
    names = [part.partition("=")[0] for part in provider.query(campaign).split("&") if part]
    arrival = provider.arrive(campaign, {name.lower(): f" value{index} " for index, name in enumerate(names)}, "")
    assert arrival.platform_id == ("value0" if names else "")
    assert not arrival.verified
    address = providers.entry_address(campaign.links.get(), rf.get("/"))
    assert ("ticket" in Visitor(campaign).client.get(address).text) == (not names)
    assert set(providers.PROVIDERS) == set(Recruitment) - {Recruitment.TEAM}


def test_nothing_is_stored_before_consent_or_after_declining(world):
    visitor, users = Visitor(start(world, **PROLIFIC, return_code="LEFT")), User.objects.count()
    page = visitor.post(visitor.link, ticket=hidden(visitor.arrive(**IDS), "ticket"), decline="")
    assert "https://app.prolific.com/submissions/complete?cc=LEFT" in page.text
    assert "C0DE1234" not in page.text
    assert (User.objects.count(), Participant.objects.count()) == (users, 0)


def test_the_consent_version_is_recorded_and_a_changed_text_is_shown_again(world):
    campaign = start(world)
    first, late = Visitor(campaign).join(), Visitor(campaign)
    old_page = late.arrive()
    campaign.consent = "New terms."
    campaign.store(by=world.owner)
    campaign.store(by=world.owner)
    new_page = late.agree(old_page)
    assert "New terms." in new_page.text
    late.agree(new_page)
    assert (first.participant.consent.version, late.participant.consent.version) == (1, 2)
    assert "New terms." not in first.home().text


def test_agreeing_twice_makes_one_participant(world):
    campaign = start(world, source="generic")
    page = Visitor(campaign).arrive(id="7")
    assert [Visitor(campaign).agree(page).status_code for _ in range(2)] == [302, 302]
    assert (campaign.participants.count(), campaign.links.get().uses) == (1, 1)


def test_the_questions_and_the_sound_check_come_before_any_song(world):
    questions = [{"text": "Training?", "choices": ["none", "some"]}, {"text": "Instrument", "choices": []}]
    visitor = Visitor(start(world, questions=questions))
    visitor.agree(visitor.arrive())
    assert "Training?" in visitor.home().text
    assert visitor.next() is None
    visitor.post(visitor.url("study"), question_0="some")
    visitor.post(visitor.url("study"), heard=1)
    assert visitor.next() is None
    with wave.open(io.BytesIO(visitor.client.get(visitor.url("study-beeps")).content)) as sound:
        loud = np.abs(np.frombuffer(sound.readframes(-1), "<i2")).reshape(-1, 400).max(1) > 2000
    visitor.post(visitor.url("study"), heard=int((np.diff(loud.astype(int)) == 1).sum()))
    assert visitor.next()
    assert visitor.participant.answers == {"Training?": "some"}


def test_practice_is_done_once_gives_feedback_and_does_not_count(world):
    visitor = Visitor(start(world, practice=True)).join()
    task = visitor.next()
    assert visitor.config(task)["title"] == "Practice song"
    assert visitor.client.get(visitor.url("study-practice")).status_code == 404
    visitor.submit(task, form("ABCD", [0, 24, 60, 100, 200]))
    visitor.work_through()
    page = visitor.client.get(visitor.url("study-practice")).text
    assert "2 of the 5 changes" in page
    assert "1:40" in page
    assert visitor.participant.assignments.count() == 4
    assert visitor.participant.member.user.annotations.counted().count() == 3


def test_the_completion_code_appears_only_once_the_work_is_stored(world):
    visitor = Visitor(start(world, songs_each=2, **PROLIFIC)).join(**IDS)
    visitor.submit(visitor.next())
    last = visitor.next()
    visitor.save(last)
    assert visitor.next() == last
    assert "C0DE1234" not in visitor.home().text + visitor.client.get(reverse("task", args=[last])).text
    visitor.submit(last)
    assert "https://app.prolific.com/submissions/complete?cc=C0DE1234" in visitor.home().text
    assert visitor.next() is None


def test_people_are_not_told_of_more_songs_than_there_are(world):
    visitor = Visitor(start(world, 1, practice=True))
    assert "at most 1 song, after one for practice," in visitor.arrive().text
    visitor.join()
    for _ in range(2):
        visitor.submit(visitor.next())
    assert ">Finish<" in visitor.home().text


def test_someone_who_gets_no_song_gets_no_completion_code(world):
    campaign = start(world, 1, per_song=1, source="generic", return_code="X", return_url="https://example.org/credit")
    first, second = Visitor(campaign).join(id="1"), Visitor(campaign).join(id="2")
    first.next()
    page = second.post(second.url("study-next")).text
    assert "No song is free" in page
    assert "example.org" not in page
    assert second.participant.completion_code == ""
    assert "This study is full" in Visitor(campaign).arrive(id="3").text


def test_a_generic_platform_gets_the_id_and_a_personal_code_back(world):
    terms = {"id_parameter": "survey_code", "return_url": "https://example.org/done?who={id}&code={code}"}
    visitor = Visitor(start(world, 1, source="generic", **terms)).join(survey_code="a+b").work_through()
    assert f"https://example.org/done?who=a%2Bb&amp;code={visitor.participant.code}" in visitor.home().text


def test_people_resume_in_their_browser_by_their_link_or_by_their_platform_session(world):
    campaign = start(world, **PROLIFIC)
    visitor = Visitor(campaign).join(**IDS)
    task = visitor.next()
    visitor.save(task)
    by_session, by_link = Visitor(campaign), Visitor(campaign)
    assert visitor.arrive(**IDS)["Location"] == by_session.arrive(**IDS)["Location"] == visitor.url("study")
    by_link.client.get(reverse("resume", args=[visitor.participant.key]))
    assert visitor.next() == by_session.next() == by_link.next() == task
    assert by_link.config(task)["number"] == 1
    by_link.post(by_link.url("study-leave"))
    assert by_link.home().status_code == 404


def test_a_known_id_alone_opens_nothing(world):
    prolific, generic = start(world, **PROLIFIC), start(world, source="generic")
    Visitor(prolific).join(**IDS)
    Visitor(generic).join(id="17")
    for stranger, query in (Visitor(prolific), {**IDS, "SESSION_ID": "guess"}), (Visitor(generic), {"id": "17"}):
        assert stranger.arrive(**query).status_code == 400
        assert stranger.home().status_code == 404


def test_an_id_that_is_a_members_name_opens_no_account(world):
    visitor = Visitor(start(world, source="generic")).join(id="owner")
    assert visitor.participant.member.user != world.owner
    assert visitor.client.get(reverse("api-me")).status_code == 401


def test_an_owner_can_try_the_link_without_lending_it_their_account(world):
    visitor = Visitor(start(world, 1))
    visitor.client = client_for(world.owner)
    visitor.join().work_through()
    assert not world.owner.annotations.exists()
    assert visitor.client.get(reverse("api-me")).data["username"] == "owner"


def test_the_next_pupil_at_a_shared_computer_starts_afresh(world):
    visitor = Visitor(start(world, source="generic")).join(id="1")
    task = visitor.next()
    assert visitor.join(id="2").participant.platform_id == "2"
    assert visitor.client.get(reverse("task", args=[task])).status_code == 404


@pytest.mark.parametrize("change", [{"revoked": True}, {"max_uses": 1}, {"expires_at": timezone.now() - timedelta(1)}])
def test_a_spent_link_admits_nobody_new_but_lets_people_back(world, change):
    campaign = start(world, **PROLIFIC)
    reading = Visitor(campaign)
    page = reading.arrive(**{**IDS, "PROLIFIC_PID": "other"})
    Visitor(campaign).join(**IDS)
    campaign.links.update(**change)
    assert reading.agree(page).status_code == 410
    assert Visitor(campaign).arrive(**IDS).status_code == 302
    assert campaign.participants.count() == 1


def test_joining_is_limited_for_one_address_but_not_for_those_already_in(world, monkeypatch):
    assert joining.ATTEMPTS >= 300
    monkeypatch.setattr(joining, "ATTEMPTS", 2)
    campaign = start(world)
    pupils = [Visitor(campaign).join() for _ in range(2)]
    assert Visitor(campaign).arrive().status_code == 429
    assert pupils[0].arrive().status_code == 302
    assert Visitor(campaign, REMOTE_ADDR="192.0.2.1").join().next()


def test_a_consent_form_cannot_be_made_up_or_moved_to_another_link(world):
    first, second = Visitor(start(world)), Visitor(start(world, secured=True, **PROLIFIC))
    assert second.post(second.link, ticket="made-up", version=1).status_code == 400
    assert second.agree(first.arrive()).status_code == 400


def test_a_secured_url_is_believed_over_the_plain_parameters(world, prolific):
    campaign = start(world, secured=True, **PROLIFIC)
    visitor, other_device = Visitor(campaign), Visitor(campaign)
    visitor.join(PROLIFIC_PID="forged", prolific_token=prolific.token(visitor))
    assert visitor.participant.platform_id == IDS["PROLIFIC_PID"]
    other_device.arrive(prolific_token=prolific.token(visitor, aud="testserver", prolific={**IDS, "SESSION_ID": "new"}))
    assert other_device.participant == visitor.participant


def test_a_secured_campaign_refuses_every_token_but_a_good_one(world, prolific):
    visitor = Visitor(start(world, secured=True, **PROLIFIC))
    assert visitor.arrive(prolific_token=prolific.token(visitor)).status_code == 200
    fetches = prolific.fetches
    faults = [
        {"exp": time.time() - 100},
        {"iss": "https://example.org"},
        {"aud": f"https://example.org{visitor.link}"},
        {"aud": "http://testserver/join/another/"},
        {"prolific": {**IDS, "STUDY_ID": "another"}},
        {"key": rsa.generate_private_key(65537, 2048)},
        {"kid": "unknown"},
        {"algorithm": "none"},
        {"algorithm": "HS256", "key": "k" * 32},
    ]
    for token in ["", "not a token", *(prolific.token(visitor, **fault) for fault in faults)]:
        assert visitor.arrive(**IDS, prolific_token=token).status_code == 400
    assert prolific.fetches == fetches


def test_nobody_is_let_in_while_the_keys_cannot_be_read(world, prolific, settings):
    settings.PROLIFIC_KEYS_URL = f"{prolific.url}/broken"
    visitor = Visitor(start(world, secured=True, **PROLIFIC))
    assert "could not be reached" in visitor.arrive(prolific_token=prolific.token(visitor)).text
