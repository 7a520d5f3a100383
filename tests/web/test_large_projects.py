"""What changes once a project is large. The limits are lowered, so that a few songs pass them."""

from collections import Counter

from annotator.campaigns.models import assignments
from annotator.curation.models import outlines
from annotator.imports.models import repairs
from annotator.models import Annotation
from annotator.songs import choices
from tests.support import campaigning, seeding
from tests.support.world import client_for


def test_the_corpus_figures_say_when_they_are_a_sample_and_can_be_had_exactly(world, monkeypatch):
    monkeypatch.setattr(outlines, "MOST_COUNTED", 10)
    monkeypatch.setattr(outlines, "SAMPLE", 8)
    seeding.add_songs(world.project, 19, readings=1)
    client, url = client_for(world.owner), "/api/v1/projects/test/corpus/"
    for query, expected in (("", (8, 8)), ("?exact=true", (None, 20)), ("?q=genre:jazz", (None, 5))):
        sections = client.get(url + query).json()[0]
        assert (sections["sampled"], sections["readings"]) == expected
    assert "a sample of 8 songs" in client.get("/projects/test/corpus/").text


def test_a_song_is_typed_instead_of_chosen(world, monkeypatch):
    monkeypatch.setattr(choices, "MOST_LISTED", 0)
    client, url = client_for(world.owner), "/projects/test/health/repair/"

    def preview(song):
        return client.post(url, {"kind": "shift", "seconds": 1, "song": song}, format="multipart").text

    assert '<input type="text" name="song"' in client.get(url).text
    assert "No song has this name." in preview("Another")
    assert "Repair 1 annotation" in preview(world.song.name)


def test_a_preview_that_finds_nothing_in_time_says_so_and_still_offers_the_repair(world, monkeypatch):
    monkeypatch.setattr(repairs, "PREVIEWED", 2)
    monkeypatch.setattr(repairs, "SAMPLED", 2)
    seeding.add_songs(world.project, 3, readings=1)
    page = client_for(world.owner).post("/projects/test/health/repair/", {"kind": "nest"}, format="multipart").text
    assert "none of them would change" in page and 'name="apply"' in page
    assert "Nothing would change" not in page


def test_a_campaign_that_tries_a_stretch_first_still_fills_every_song_evenly(world, monkeypatch):
    monkeypatch.setattr(assignments, "STRETCH", 2)
    campaign = campaigning.start(world, 6, per_song=2, songs_each=3)
    done = Annotation.objects.counted().filter(assignments__entry__campaign=campaign)
    for each in (1, 2):
        for _ in range(2):
            campaigning.work_through(campaigning.joined(campaign))
        assert list(Counter(done.values_list("song", flat=True)).values()) == [each] * 6
    assert campaigning.work_through(campaigning.joined(campaign)) == []
