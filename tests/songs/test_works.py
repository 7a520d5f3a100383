from collections import defaultdict

import pytest

from analysis.release.splits import Item, split
from analysis.works import work_key, work_of
from annotator.jobs.runner import run_queued
from annotator.models import Release, Song
from tests.support.corpora import DATA, needs_data
from tests.support.world import client_for, form


def test_spellings_of_one_work():
    assert work_key("Body and Soul") == work_key("BodyAndSoul") == work_key(" body-and-soul!")
    assert (
        work_key("Frühlingstraum, D. 911/11")
        == work_key("Fruhlingstraum D911 11")
        != work_key("Fruhlingstraum D91 111")
    )
    assert work_key("冬の旅") != work_key("菩提樹")


@pytest.mark.parametrize(
    ("name", "metadata", "work"),
    [
        ("x", {"Work": " Gute Nacht"}, "Gute Nacht"),
        ("JohnColtrane_BodyAndSoul_AlternateTake_Orig", {}, "BodyAndSoul"),
        ("CliffordBrown_I'llRememberApril-AlternateTake2_Orig", {}, "I'llRememberApril"),
        ("CharlieParker_Ko-Ko_Orig", {"work": "Cherokee"}, "Cherokee"),
        ("take1_mix_Orig", {}, ""),
    ],
)
def test_a_songs_work(name, metadata, work):
    assert work_of(name, metadata) == work


@needs_data("published/jsd")
def test_no_tune_of_jsd_is_on_two_sides():
    names = [path.stem for path in (DATA / "published/jsd/data/annotations_csv").glob("*.csv")]
    sides, tunes = split([Item(name, work=work_of(name, {})) for name in names]), defaultdict(set)
    for name in names:
        tunes[name.split("_")[1].casefold()].add(sides[name])
    assert len(names) - len(tunes) == 20 and all(len(found) == 1 for found in tunes.values())
    assert set(sides.values()) == {"train", "validation", "test"}


def test_a_work_is_set_on_the_page_through_the_api_and_in_bulk_and_is_searched(world):
    client, second, third = client_for(world.curator), world.add_song("Second"), world.add_song("Third")
    page = {"title": "First", "work": "Gute Nacht", "metadata": "genre: lied"}
    client.post(f"/songs/{world.song.pk}/details/", page, format="multipart")
    assert client.patch(f"/api/v1/songs/{second.pk}/", {"work": "gute nacht"}).json()["work"] == "gute nacht"
    client.post("/api/v1/projects/test/bulk/", {"action": "work", "songs": [third.pk], "value": "Gute Nacht"})
    fourth = client.post("/api/v1/songs/", {"project": "test", "title": "Zed", "work": "Gute Nacht"}).json()["id"]
    world.add_song("Gute Nacht, another one")
    first = Song.objects.get(pk=world.song.pk)
    assert first.metadata == {"genre": "lied", "work": "Gute Nacht"}
    assert [song.pk for song in first.performances()] == [second.pk, third.pk, fourth]
    assert len(client.get("/api/v1/songs/", {"q": 'work:"gute nacht"'}).json()["results"]) == 4
    client.post(f"/songs/{first.pk}/details/", page | {"work": ""}, format="multipart")
    assert Song.objects.get(pk=first.pk).metadata == {"genre": "lied"}


def test_a_release_keeps_a_work_on_one_side(world):
    for index in range(24):
        song = world.add_song(f"Performance {index}")
        song.describe(by=None, work=f"Work {index % 8}")
        world.submit(world.peer, song, form())
    terms = {"project": "test", "version": "1", "licence": "MIT", "authors": ["A"]}
    assert client_for(world.curator).post("/api/v1/releases/", terms).status_code < 300
    run_queued()
    sides = {song["name"]: song["split"] for song in Release.objects.get().plan}
    assert all(sides[f"Performance {index}"] == sides[f"Performance {index % 8}"] for index in range(24))
    assert len(set(sides.values())) == 3
