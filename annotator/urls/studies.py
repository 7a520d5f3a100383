"""Agreement, leaderboards and reports."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from annotator.api.agreement import Compare, SongDisagreements, SongScores
from annotator.api.reports import OutputViewSet, ProjectAgreement, ProjectLeaderboard, ReportViewSet
from annotator.views import agreement, reports, song_readings

pages = [
    path("songs/<int:pk>/", song_readings.song, name="song"),
    path("projects/<slug:slug>/agreement/", agreement.live, name="agreement"),
    path("projects/<slug:slug>/agreement/reports/", reports.reports, name="reports"),
    path("projects/<slug:slug>/agreement/reports/<int:pk>/", agreement.saved, name="report"),
    path("projects/<slug:slug>/agreement/reports/<int:pk>/delete/", reports.delete_report, name="report-delete"),
    path("projects/<slug:slug>/agreement/outputs/", reports.upload_output, name="output-upload"),
    path("projects/<slug:slug>/agreement/outputs/<int:pk>/remove/", reports.withdraw_output, name="output-withdraw"),
]

router = SimpleRouter(use_regex_path=False)
router.register("reports", ReportViewSet, "api-report")
router.register("algorithm-outputs", OutputViewSet, "api-output")
api = [
    *router.urls,
    path("compare/", Compare.as_view(), name="api-compare"),
    path("projects/<slug:slug>/agreement/", ProjectAgreement.as_view(), name="api-project-agreement"),
    path("projects/<slug:slug>/leaderboard/", ProjectLeaderboard.as_view(), name="api-project-leaderboard"),
    path("songs/<int:pk>/scores/", SongScores.as_view(), name="api-song-scores"),
    path("songs/<int:pk>/disagreements/", SongDisagreements.as_view(), name="api-song-disagreements"),
]
