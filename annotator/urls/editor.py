"""The editor, its history view, and annotations."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from annotator.api.annotations import AnnotationViewSet
from annotator.api.pictures import PictureViewSet
from annotator.views import editor, history

pages = [
    path("songs/<int:pk>/annotate/", editor.annotate, name="annotate"),
    path("songs/<int:pk>/next/", editor.next_song, name="annotate-next"),
    path("annotations/<int:pk>/", editor.editor, name="editor"),
    path("annotations/<int:pk>/history/", history.history, name="history"),
    path("annotations/<int:pk>/history/<int:base>/restore/<int:number>/", history.restore, name="restore"),
]

router = SimpleRouter(use_regex_path=False)
router.register("annotations", AnnotationViewSet, "api-annotation")
router.register("songs", PictureViewSet, "api-picture")
api = router.urls
