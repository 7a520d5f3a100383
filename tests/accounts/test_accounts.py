import re
from datetime import timedelta
from io import StringIO

import pytest
from django.core.management import call_command
from django.utils import timezone

from analysis.errors import InputError
from annotator.accounts import links
from annotator.models import ApiToken, Invitation, Project, User
from tests.support.world import PASSWORD, client_for

NEW = "another long phrase"


def sign_up(client, path, name):
    return client.post(path, {"username": name, "password1": NEW, "password2": NEW})


def invite(world, role="annotator", max_uses=1):
    return Invitation.issue(world.project, by=world.owner, role=role, max_uses=max_uses, days=1)


def test_the_setup_link_makes_one_owner_and_gives_them_the_ownerless_projects(db, client):
    project = Project.objects.by_slug("imported", create=True)
    path = links.setup_path()
    assert sign_up(client, path, "first").url == "/"
    assert project.memberships.get().user.username == "first"
    assert sign_up(client, path, "second").status_code == 404


def test_the_setup_link_stays_dead_after_the_first_owner_leaves(db, client):
    path = links.setup_path()
    sign_up(client, path, "first")
    User.objects.get().leave()
    assert client.get(path).status_code == 404


def test_an_invitation_admits_its_number_of_people_in_its_role(world, client):
    _, path = invite(world, "curator")
    assert sign_up(client, path, "newcomer").url == "/projects/test/"
    assert world.project.memberships.get(user__username="newcomer").role == "curator"
    assert client_for(world.outsider).post(path).status_code == 404


def test_an_invitation_does_not_change_a_members_role_or_get_used_by_them(world):
    invitation, path = invite(world, "viewer")
    client_for(world.owner).post(path)
    invitation.refresh_from_db()
    assert (invitation.uses, world.project.memberships.get(user=world.owner).role) == (0, "owner")


def test_an_expired_invitation_creates_no_account(world, client):
    _, path = invite(world)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert sign_up(client, path, "late").status_code == 404
    assert not User.objects.filter(username="late").exists()


def test_an_owners_invitations_end_when_they_stop_being_an_owner(world, client):
    _, path = invite(world, "owner")
    world.project.memberships.get(user=world.curator).change_role("owner", by=world.owner)
    world.project.memberships.get(user=world.owner).remove(by=world.curator)
    assert client_for(world.owner).post(path).status_code == 404


def test_logging_in_ignores_the_case_of_the_name(world, client):
    assert client.post("/login/", {"username": "Owner", "password": PASSWORD}).url == "/"


def test_changing_the_password_needs_the_old_one(world):
    client = client_for(world.peer)
    for old, changed in (("wrong", False), (PASSWORD, True)):
        client.post(
            "/account/password/", {"old_password": old, "new_password1": NEW, "new_password2": NEW}, "multipart"
        )
        assert User.objects.get(pk=world.peer.pk).check_password(NEW) == changed


def set_password(client, text):
    path = re.search(r"/reset/\S+", text)[0]
    form_url = client.get(path).url
    client.post(form_url, {"new_password1": NEW, "new_password2": NEW})
    return path


def test_a_reset_link_by_mail_works_once(world, client, mailoutbox):
    User.objects.filter(pk=world.peer.pk).update(email="peer@example.org")
    client.post("/reset/", {"email": "peer@example.org"})
    path = set_password(client, mailoutbox[0].body)
    assert User.objects.get(pk=world.peer.pk).check_password(NEW)
    assert "has been used" in client_for(None).get(path).text


def test_the_link_command_resets_a_password_without_mail(world, client):
    call_command("link", "PEER", stdout=(out := StringIO()))
    set_password(client, out.getvalue())
    assert client.get("/api/v1/me/").json()["username"] == "peer"


def test_leaving_anonymises_a_person_and_keeps_their_work(world):
    _, secret = ApiToken.issue(world.peer, "script")
    client_for(world.peer).post("/account/close/", {"username": "peer"}, "multipart")
    former = User.objects.get(pk=world.peer.pk)
    assert "peer" not in former.username
    assert not former.is_active
    assert ApiToken.use(secret) is None
    assert world.peer_work in world.song.annotations.counted()


def test_the_last_owner_can_neither_leave_nor_step_down(world):
    with pytest.raises(InputError, match="needs an owner"):
        world.owner.leave()
    with pytest.raises(InputError, match="needs an owner"):
        world.project.memberships.get(user=world.owner).change_role("viewer", by=world.owner)


def test_a_removed_member_loses_access_and_returns_under_the_same_pseudonym(world):
    member = world.project.memberships.get(user=world.peer)
    member.remove(by=world.owner)
    assert client_for(world.peer).get(f"/api/v1/annotations/{world.peer_work.pk}/").status_code == 404
    assert world.project.admit(world.peer, "annotator").pseudonym == member.pseudonym


@pytest.mark.parametrize("by_link", [False, True])
def test_a_new_password_ends_tokens_and_other_sessions(world, client, by_link):
    elsewhere = client_for(world.peer)
    _, secret = ApiToken.issue(world.peer, "script")
    if by_link:
        set_password(client, links.reset_path(world.peer))
    else:
        data = {"old_password": PASSWORD, "new_password1": NEW, "new_password2": NEW}
        client_for(world.peer).post("/account/password/", data, "multipart")
    assert ApiToken.use(secret) is None
    assert elsewhere.get("/api/v1/me/").status_code == 401


def test_links_for_other_people_use_the_public_address(world, client, mailoutbox, settings):
    settings.PUBLIC_URL = "https://songform.example.org"
    User.objects.filter(pk=world.peer.pk).update(email="peer@example.org")
    client.post("/reset/", {"email": "peer@example.org"}, headers={"Host": "localhost:81"})
    assert "\nhttps://songform.example.org/reset/" in mailoutbox[0].body
    made = client_for(world.owner).post("/api/v1/projects/test/invitations/", {}).json()
    assert made["url"].startswith("https://songform.example.org/invitations/")


def test_an_address_is_not_flooded_with_reset_links(world, client, mailoutbox):
    User.objects.filter(pk=world.peer.pk).update(email="peer@example.org")
    assert {client.post("/reset/", {"email": f"{name}@example.org"}).url for name in ("peer", "PEER")} == {"/login/"}
    assert len(mailoutbox) == 1


def test_someone_who_left_does_not_return_with_a_project_from_the_trash(world, client):
    _, path = invite(world, "owner")
    world.project.memberships.get(user=world.curator).change_role("owner", by=world.owner)
    world.project.trash(by=world.owner)
    world.owner.leave()
    world.project.untrash(by=world.curator)
    assert [member.user for member in world.project.members().filter(role="owner")] == [world.curator]
    assert client.get(path).status_code == 404
