"""No form forgets what was typed, or says that something was done which was not."""

from smtplib import SMTPRecipientsRefused
from unittest.mock import Mock

import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from annotator.models import Activity, Annotation, Song, User
from tests.support.world import PASSWORD, client_for, form, run_queued


def reviewing(visit, world):
    page = visit(world.curator, reverse("review", args=["test", world.peer_work.pk]))
    if (agree := page.get_by_role("button", name="Show")).count():
        agree.first.click()
    page.get_by_label("Comment").fill("The bridge begins\nlater")
    return page


def test_a_refused_comment_keeps_its_text(visit, world):
    page = reviewing(visit, world)
    page.get_by_label("Pinned to").fill("1;2;3x")
    page.get_by_role("button", name="Add the comment").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.get_by_label("Comment")).to_have_value("The bridge begins\nlater")
    page.get_by_label("Pinned to").fill("0:12")
    page.get_by_role("button", name="Add the comment").click()
    expect(page.locator(".threads")).to_contain_text("The bridge begins")
    expect(page.get_by_label("Comment")).to_have_value("")


def test_a_form_sent_after_the_login_expired_comes_back_filled_in(visit, world):
    page = reviewing(visit, world)
    Session.objects.all().delete()
    page.get_by_role("button", name="Add the comment").click()
    page.get_by_label("Username").fill("curator")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("send it again")
    expect(page.get_by_label("Comment")).to_have_value("The bridge begins\nlater")


def test_a_form_on_an_outdated_page_comes_back_filled_in(visit, world):
    page = reviewing(visit, world)
    page.context.clear_cookies(name="csrftoken")
    page.get_by_role("button", name="Add the comment").click()
    page.get_by_role("link", name="Back to the form").click()
    expect(page.get_by_label("Comment")).to_have_value("The bridge begins\nlater")


def test_the_address_of_a_button_has_a_page(world, client):
    answer = client_for(world.curator).get(reverse("annotate", args=[world.song.pk]))
    assert answer.status_code == 405 and "Back to your projects" in answer.text
    assert client.post(reverse("logout")).url == reverse("login")


def test_a_report_is_saved_with_the_options_on_screen(visit, world):
    world.submit(world.annotator, world.song, form("ABAC"))
    page = visit(world.curator, reverse("agreement", args=["test"]) + "?primes=on&exposed=1&view=songs")
    page.get_by_role("link", name="Save this report").click()
    page.get_by_label("Name").fill("For the paper")
    page.get_by_role("button", name="Save report").click()
    page.wait_for_url("**/reports/*/?view=songs")
    settings = world.project.reports.saved().get().settings
    assert settings.protocol.merge_primes and settings.include_exposed


def test_a_repair_offers_songs_and_people_as_other_pages_name_them(visit, world):
    world.submit(world.annotator, world.song, form("ABAB"))
    Song.objects.update(title="Yesterday")
    page = visit(world.curator, reverse("repair", args=["test"]) + "?kind=shift")
    page.get_by_label("Seconds").fill("1")
    page.get_by_label("Song", exact=True).select_option(label="Yesterday")
    page.get_by_label("Annotator").select_option(label=f"peer ({world.peer_work.name})")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("button", name="Repair 1 annotation")).to_be_visible()
    expect(page.get_by_label("Song", exact=True)).to_have_value(world.song.name)


@pytest.mark.parametrize(
    ("file", "chosen", "stored"),
    [("Yesterday", "", ["a"]), ("Band - Help", "", ["b"]), ("Help", "", []), ("Help", "c", ["c"])],
)
def test_an_algorithms_file_finds_its_song_by_title_or_by_choice(world, file, chosen, stored):
    for name, title, artist in (("a", "Yesterday", ""), ("b", "Help", "Band"), ("c", "Help", "")):
        Song.objects.filter(pk=world.add_song(name).pk).update(name=name, title=title, artist=artist)
    sent = {"name": "mine", "song": chosen, "file": SimpleUploadedFile(f"{file}.lab", b"0 20 A\n20 40 B\n")}
    client_for(world.curator).post(reverse("output-upload", args=["test"]), sent, "multipart")
    run_queued()
    assert list(Annotation.objects.filter(name="mine").values_list("song__name", flat=True)) == stored
    assert stored or "2 songs have the title 'Help'" in world.project.output_uploads.get().job.error


def test_a_bulk_consensus_says_which_songs_it_skipped(world):
    world.submit(world.annotator, world.song, form("ABAC"))
    client, songs = client_for(world.curator), [world.song.pk, world.add_song("Lonely").pk]
    address = client.post(reverse("song-bulk", args=["test"]), {"action": "consensus", "songs": songs}, "multipart").url
    run_queued()
    text = client.get(address).text
    assert "Built the consensus of 1 song and skipped 1" in text and "“Lonely” has 0" in text
    assert "Built the consensus" not in client.get(address).text
    assert Activity.objects.filter(text__contains="skipped 1 song").exists()


@pytest.mark.parametrize(("step", "told"), [("connect", True), ("mail", True), ("sendmail", False)])
def test_a_failed_reset_mail_is_reported_and_gives_no_account_away(world, client, settings, monkeypatch, step, told):
    server = Mock()
    server.mail.return_value = (530, b"Authentication required") if step == "mail" else (250, b"OK")
    server.sendmail.side_effect = SMTPRecipientsRefused({})
    connect = Mock(return_value=server, side_effect=ConnectionRefusedError if step == "connect" else None)
    monkeypatch.setattr("smtplib.SMTP", connect)
    settings.EMAIL_BACKEND, settings.MAIL_CONFIGURED = "django.core.mail.backends.smtp.EmailBackend", True
    User.objects.filter(pk=world.peer.pk).update(email="peer@example.org")
    User.objects.filter(pk=world.owner.pk).update(is_superuser=True)
    for name in ("peer", "nobody") * 2:
        page = client.post("/reset/", {"email": f"{name}@example.org"}, follow=True).text
        assert ("could not send mail" in page, "If none comes" in page) == (told, not told)
    cache.clear()
    assert "songform link peer" in client_for(world.owner).get("/").text
    assert "songform link" not in client_for(world.curator).get("/").text
    client.post("/login/", {"username": "peer", "password": PASSWORD})
    assert "songform link" not in client_for(world.owner).get("/").text
