"""Accounts, projects, songs and jobs."""

from django.contrib.auth import views as auth
from django.urls import path
from django.views.generic import RedirectView
from drf_spectacular.views import SpectacularSwaggerSplitView
from rest_framework.routers import SimpleRouter

from annotator.api.accounts import MeView, TokenViewSet
from annotator.api.jobs import JobViewSet
from annotator.api.projects import InvitationViewSet, MemberViewSet, ProjectViewSet
from annotator.api.schema import SchemaView
from annotator.api.songs import SongViewSet
from annotator.views import accounts, health, projects, song_list, songs

pages = [
    path("", projects.home, name="home"),
    path("healthz", health.healthz, name="healthz"),
    path("setup/<token>/", accounts.setup, name="setup"),
    path("demo/<token>/", accounts.demo_login, name="demo-login"),
    path("invitations/<secret>/", accounts.invitation, name="invitation"),
    path("login/", auth.LoginView.as_view(template_name="accounts/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("reset/", accounts.PasswordReset.as_view(), name="password_reset"),
    path("reset/<uidb64>/<token>/", accounts.PasswordResetConfirm.as_view(), name="password_reset_confirm"),
    path("account/", accounts.account, name="account"),
    path("account/password/", accounts.PasswordChange.as_view(), name="password_change"),
    path("account/tokens/", accounts.new_token, name="token-new"),
    path("account/tokens/<int:pk>/revoke/", accounts.revoke_token, name="token-revoke"),
    path("account/close/", accounts.leave, name="account-close"),
    path("new-project/", projects.new_project, name="project-new"),
    path("projects/<slug:slug>/", song_list.song_list, name="project"),
    path("projects/<slug:slug>/guidelines/", projects.guidelines, name="guidelines"),
    path("projects/<slug:slug>/settings/", projects.settings, name="project-settings"),
    path("projects/<slug:slug>/delete/", projects.delete, name="project-delete"),
    path("projects/<slug:slug>/members/", projects.members, name="members"),
    path("projects/<slug:slug>/members/<int:pk>/", projects.change_member, name="member-change"),
    path("projects/<slug:slug>/invitations/<int:pk>/revoke/", projects.revoke_invitation, name="invitation-revoke"),
    path("projects/<slug:slug>/new-song/", songs.new_song, name="song-new"),
    path("songs/<int:pk>/details/", songs.details, name="song-details"),
    path("songs/<int:pk>/audio/", songs.supply_audio, name="song-supply-audio"),
    path("songs/<int:pk>/delete/", songs.delete, name="song-delete"),
]

router = SimpleRouter(use_regex_path=False)
router.register("projects", ProjectViewSet, "api-project")
router.register("projects/<slug:slug>/members", MemberViewSet, "api-member")
router.register("projects/<slug:slug>/invitations", InvitationViewSet, "api-invitation")
router.register("songs", SongViewSet, "api-song")
router.register("jobs", JobViewSet, "api-job")
router.register("tokens", TokenViewSet, "api-token")

api = [
    *router.urls,
    path("me/", MeView.as_view(), name="api-me"),
    path("schema/", SchemaView.as_view(), name="api-schema"),
    path(
        "docs/",
        SpectacularSwaggerSplitView.as_view(url_name="api-schema", template_name="api/docs.html"),
        name="api-docs",
    ),
    path("", RedirectView.as_view(pattern_name="api-docs"), name="api-root"),
]
