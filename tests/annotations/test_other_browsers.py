"""The main paths in Firefox and in WebKit, which is Safari's engine. All other browser tests use Chromium."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pytest
from django.conf import settings
from scipy import signal

from analysis.audio.playback import AudioWriter
from annotator.campaigns.models.campaigns import Use
from annotator.models import Annotation, Song
from tests.support import webdriver
from tests.support.campaigning import start
from tests.support.harness import wait_for
from tests.support.webdriver import RATE
from tests.support.world import client_for, form

pytestmark = [pytest.mark.browser, pytest.mark.django_db(transaction=True)]

MEDIA = "((media) => %s)(document.querySelector('audio'))"


@pytest.fixture(scope="module", params=["firefox", "webkit"])
def window(request):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:  # Short enough for a socket's path.
        environment = {"PATH": os.environ["PATH"], "HOME": home, "XDG_RUNTIME_DIR": home, "TMPDIR": home}
        with (
            webdriver.loudspeaker(Path(home), environment) as loudspeaker,
            getattr(webdriver, request.param)(Path(home), environment) as opened,
        ):
            opened.loudspeaker = loudspeaker
            yield opened


@pytest.fixture
def page(window, server):
    window.go(f"{server}/login/")
    window.set_cookie(settings.SESSION_COOKIE_NAME, "nobody")
    window.evaluate("localStorage.clear()")
    yield window
    window.go("about:blank")


def wait_for_editor(page):
    page.wait("!!document.querySelector('.editor[data-ready]')")
    page.wait(MEDIA % "media.readyState >= media.HAVE_CURRENT_DATA")


def open_editor(page, server, user, song):
    annotation = Annotation.begin(song, user)
    page.set_cookie(settings.SESSION_COOKIE_NAME, client_for(user).cookies[settings.SESSION_COOKIE_NAME].value)
    page.go(server + annotation.get_absolute_url())
    wait_for_editor(page)
    return annotation


def go_to(page, seconds):
    page.press(f"@{seconds}")
    page.wait(MEDIA % f"!media.seeking && Math.abs(media.currentTime - {seconds}) < 0.01")


def test_an_annotator_marks_labels_undoes_and_submits(page, server, world):
    annotation = open_editor(page, server, world.annotator, world.add_recording())
    for seconds in (10, 20, 25):
        go_to(page, seconds)
        page.press("s")
    page.press("Control+z Home 1 2 1")
    page.wait("document.querySelector('.save-state').innerText.startsWith('Saved')")
    page.go(server + annotation.get_absolute_url())
    wait_for_editor(page)
    page.click("Submit")
    sections = wait_for(lambda: Annotation.objects.get(pk=annotation.pk).submitted).structure["sections"]
    assert sections.labels == ["A", "B", "A"]
    assert sections.times[1:3] == pytest.approx([10, 20], abs=0.3)


def test_a_participant_goes_from_the_link_to_the_completion_code(page, server, world):
    practice = world.add_recording()
    world.submit(world.curator, practice, form("ABA", [0, 10, 20, practice.duration]))
    song = Song.objects.create(project=world.project, name="work", title="Work", audio=practice.audio)
    campaign = start(world, [song], songs_each=1, source="prolific", completion_code="C0DE1234")
    campaign.use_songs([practice], Use.PRACTICE, by=world.owner)

    page.go(f"{server}{campaign.links.get().get_absolute_url()}?PROLIFIC_PID=5f01&STUDY_ID=6a02&SESSION_ID=7b03")
    page.click("I agree")
    page.wait("Math.round(document.querySelector('audio')?.duration) === 4")
    page.click(str(campaign.participants.get().beeps))
    page.click("Continue")
    for button, outcome in (("Start the practice song", "1 of the 2 changes"), ("Next song", "C0DE1234")):
        page.click(button)
        wait_for_editor(page)
        go_to(page, 10)
        page.click("Mark a change")
        page.press("Home 1 2")
        page.click("Submit")
        page.shows(outcome)
    sections = Annotation.objects.counted().get(song=song).submitted.structure["sections"]
    assert sections.labels == ["A", "B"]
    assert sections.times[1] == pytest.approx(10, abs=1)


def first_sound(page, seconds):
    """The first tenth of a second that the loudspeaker plays after a seek to this time."""
    go_to(page, seconds)
    speaker = page.loudspeaker
    wait_for(lambda: len(speaker.since(max(0, speaker.position - RATE // 2))) == 0)
    position = speaker.position
    page.press("Space")
    wait_for(lambda: len(speaker.since(position)) > RATE // 10)
    page.press("Space")
    return speaker.since(position)[: RATE // 10]


def test_a_seek_lands_within_ten_milliseconds(page, server, world, tmp_path):
    # No two moments of noise are alike, and the codecs keep the shape of its low part.
    noise = signal.lfilter(*signal.butter(4, 1500, fs=RATE), np.random.default_rng(0).normal(0, 0.4, 60 * RATE))
    with AudioWriter(tmp_path / "noise.mp3", RATE, 1, encoding=".mp3") as writer:
        writer.write(noise[None].astype(np.float32))
    open_editor(page, server, world.annotator, world.add_recording("noise.mp3", (tmp_path / "noise.mp3").read_bytes()))
    for seconds in (43.274, 5.011, 55.549):
        heard = signal.correlate(noise, first_sound(page, seconds), "valid").argmax() / RATE
        assert heard == pytest.approx(seconds, abs=0.01)
