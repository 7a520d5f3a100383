"""The editor, its history view, and annotations."""

from django.urls import URLPattern
from rest_framework.routers import SimpleRouter

from annotator.api.annotations import AnnotationViewSet

pages: list[URLPattern] = []

router = SimpleRouter(use_regex_path=False)
router.register("annotations", AnnotationViewSet, "api-annotation")
api = router.urls
