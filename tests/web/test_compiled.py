"""Queries that are compiled once answer as the querysets that they are written as."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.contrib.sessions.models import Session
from django.db import connection
from django.utils import timezone

from annotator.compiled import first_row
from annotator.models import Song, User
from tests.support.world import client_for


@first_row
def song_named(project, name):
    return Song.objects.filter(name=name, project=project).select_related("project")


def test_each_call_has_its_own_arguments_and_sees_the_present_rows(world, django_assert_num_queries):
    project = world.project
    names = ["one", "it's 100%s"]
    songs = [Song.objects.create(project=project, name=name, metadata={"name": name}) for name in names]
    for song in songs:
        with django_assert_num_queries(1):
            found = song_named(project.pk, song.name)
            assert (found, found.metadata, found.project.slug) == (song, song.metadata, project.slug)
        assert found.created_at == song.created_at
    songs[0].trash(by=None)
    assert song_named(project.pk, "one") is None


@pytest.mark.parametrize("project", [None, 0, 2**40, 2**63, -(2**70)])
def test_an_id_that_no_row_has_finds_nothing(world, project):
    assert song_named(project, world.song.name) is None


@pytest.mark.django_db(transaction=True)
def test_threads_share_a_query_but_not_its_arguments():
    users = [User.objects.create_user(f"user-{number}") for number in range(4)]

    def names(user):
        try:
            return {User.objects.get(pk=user.pk).username for _ in range(100)}
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(names, users)) == [{user.username} for user in users]


def test_a_user_is_found_by_id_only_among_those_asked_for(world):
    for users, pk in ((User.objects, 2**40), (Group.objects.create().user_set, world.owner.pk)):
        with pytest.raises(User.DoesNotExist):
            users.get(pk=pk)


def test_an_expired_session_opens_nothing(world):
    client = client_for(world.owner)
    assert client.get("/api/v1/projects/").status_code == 200
    Session.objects.update(expire_date=timezone.now() - timedelta(seconds=1))
    assert client.get("/api/v1/projects/").status_code == 401


@pytest.mark.parametrize(("sql", "row"), [("SELECT %s, %s", ("%s", "?")), ("SELECT %s, '%%s' || %s", ("%s", "%s?"))])
def test_percent_signs_in_a_query_and_its_values_stay(db, sql, row):
    with connection.cursor() as cursor:
        cursor.execute(sql, ["%s", "?"])
        assert cursor.fetchone() == row
