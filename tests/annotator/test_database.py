"""Compiled queries, sessions, and writers taking turns."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.utils import timezone

from annotator.models import Project, Song
from annotator.models.compiled import compiled
from tests.world import client_for


def test_a_compiled_query_is_built_once_and_answers_for_each_calls_values(world, django_assert_num_queries):
    built = []

    @compiled
    def song(slug, pk):
        built.append(1)
        return Song.objects.filter(pk=pk, project__slug=slug).select_related("project")

    other = world.add_song("Second song")
    with django_assert_num_queries(2):
        assert song("test", world.song.pk).project.name == "Test project"
        assert song("test", other.pk) == other
    other.trash(by=None)
    assert [song("test", other.pk), song("elsewhere", world.song.pk), song("test", 2**70)] == [None] * 3
    assert built == [1]


def test_an_expired_session_is_not_logged_in(world):
    client = client_for(world.owner)
    assert client.get("/api/v1/me/").status_code == 200
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))
    assert client.get("/api/v1/me/").status_code == 401


def test_writers_lose_no_update_and_one_that_fails_gives_up_its_turn(transactional_db):
    pk = Project.objects.create(slug="count", name="0").pk

    def count(number):
        with suppress(ZeroDivisionError), transaction.atomic():
            project = Project.objects.select_for_update().get(pk=pk)
            project.name = str(int(project.name) + 1)
            project.save()
            1 / (number % 4)
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(count, range(20)))
    assert Project.objects.get(pk=pk).name == "15"
