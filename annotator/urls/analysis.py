"""Runs and the analysis of a song."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from annotator.api.analysis import AnalysisViewSet
from annotator.api.runs import MethodViewSet, RunViewSet
from annotator.views import analysis, runs

pages = [
    path("projects/<slug:slug>/methods/", runs.runs, name="runs"),
    path("projects/<slug:slug>/methods/runs/<int:pk>/cancel/", runs.cancel, name="run-cancel"),
    path("songs/<int:pk>/analysis/", analysis.song_analysis, name="song-analysis"),
]

router = SimpleRouter(use_regex_path=False)
router.register("methods", MethodViewSet, "api-method")
router.register("runs", RunViewSet, "api-run")
router.register("songs", AnalysisViewSet, "api-analysis")
api = router.urls
