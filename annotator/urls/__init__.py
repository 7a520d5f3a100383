"""Every address. Each area lists its `pages` and its `api`."""

from django.urls import include, path

from annotator.urls import analysis, campaigns, core, curation, editor, files, studies

AREAS = (core, editor, files, studies, analysis, curation, campaigns)

urlpatterns = [
    *(page for area in AREAS for page in area.pages),
    path("api/v1/", include([endpoint for area in AREAS for endpoint in area.api])),
]
