"""Campaigns and their participants."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from annotator.api.assignments import AssignmentViewSet
from annotator.api.campaigns import CampaignLinkViewSet, CampaignViewSet, ParticipantViewSet
from annotator.api.tasks import TaskViewSet
from annotator.views import campaign_dashboard as following
from annotator.views import campaigns, crowd, joining, my_songs

_CAMPAIGN = "projects/<slug:slug>/campaigns/<int:pk>/"

pages = [
    path("projects/<slug:slug>/campaigns/", campaigns.campaign_list, name="campaigns"),
    path("projects/<slug:slug>/campaigns/new/", campaigns.new_campaign, name="campaign-new"),
    path(_CAMPAIGN, following.dashboard, name="campaign"),
    path(_CAMPAIGN + "songs/", campaigns.songs, name="campaign-songs"),
    path(_CAMPAIGN + "conditions/", following.conditions, name="campaign-conditions"),
    path(_CAMPAIGN + "settings/", campaigns.terms, name="campaign-settings"),
    path(_CAMPAIGN + "state/", campaigns.set_state, name="campaign-state"),
    path(_CAMPAIGN + "links/", campaigns.new_link, name="campaign-link-new"),
    path(_CAMPAIGN + "links/<int:link>/revoke/", campaigns.revoke_link, name="campaign-link-revoke"),
    path(_CAMPAIGN + "people/<int:person>/", following.participant, name="participant"),
    path(_CAMPAIGN + "people/<int:person>/erase/", following.erase, name="participant-erase"),
    path("projects/<slug:slug>/my-songs/", my_songs.my_songs, name="my-songs"),
    path("assignments/<int:pk>/give-back/", my_songs.give_back, name="assignment-give-back"),
    path("join/<slug:secret>/", joining.join, name="join"),
    path("resume/<slug:key>/", joining.resume, name="resume"),
    path("study/<int:pk>/", crowd.study, name="study"),
    path("study/<int:pk>/beeps.wav", crowd.beeps, name="study-beeps"),
    path("study/<int:pk>/next/", crowd.next_task, name="study-next"),
    path("study/<int:pk>/practice/", crowd.practice, name="study-practice"),
    path("study/<int:pk>/leave/", joining.leave, name="study-leave"),
    path("study/<int:pk>/withdraw/", joining.withdraw, name="study-withdraw"),
    path("study/tasks/<int:pk>/", crowd.task, name="task"),
]

router = SimpleRouter(use_regex_path=False)
router.register("campaigns", CampaignViewSet, "api-campaign")
router.register("campaigns/<int:campaign>/links", CampaignLinkViewSet, "api-campaign-link")
router.register("campaigns/<int:campaign>/participants", ParticipantViewSet, "api-participant")
router.register("assignments", AssignmentViewSet, "api-assignment")
router.register("tasks", TaskViewSet, "api-task")
api = router.urls
