"""Review, consensus, releases, the corpus and the trash."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from annotator.api import collection
from annotator.api.curation import CurationViewSet
from annotator.api.releases import ReleaseViewSet
from annotator.api.reviews import ActivityViewSet, CommentViewSet, ReviewViewSet
from annotator.views import corpus, curation, releases, reviews, song_list, trash

pages = [
    path("projects/<slug:slug>/bulk/", song_list.bulk_action, name="song-bulk"),
    path("projects/<slug:slug>/corpus/", corpus.corpus, name="corpus"),
    path("projects/<slug:slug>/activity/", reviews.activity, name="activity"),
    path("projects/<slug:slug>/review/", reviews.queue, name="review-queue"),
    path("projects/<slug:slug>/review/<int:pk>/", reviews.review, name="review"),
    path("annotations/<int:pk>/comment/", reviews.comment, name="comment"),
    path("songs/<int:pk>/curation/", curation.curation, name="song-curation"),
    path("songs/<int:pk>/curation/consensus/", curation.build_consensus, name="song-consensus"),
    path("songs/<int:pk>/curation/ground-truth/", curation.ground_truth, name="song-ground-truth"),
    path("songs/<int:pk>/curation/audio/", curation.replace_audio, name="song-replace-audio"),
    path("songs/<int:pk>/adjudication/", curation.adjudication, name="adjudication"),
    path("projects/<slug:slug>/releases/", releases.releases, name="releases"),
    path("projects/<slug:slug>/releases/new/", releases.new_release, name="release-new"),
    path("projects/<slug:slug>/releases/import/", releases.import_release, name="release-import"),
    path("projects/<slug:slug>/releases/<int:pk>/", releases.release, name="release"),
    path("projects/<slug:slug>/releases/<int:pk>/withdraw/", releases.withdraw, name="release-withdraw"),
    path("trash/", trash.contents, name="trash"),
    path("trash/songs/<int:pk>/", trash.song, name="trash-song"),
    path("trash/projects/<slug:slug>/", trash.project, name="trash-project"),
]

router = SimpleRouter(use_regex_path=False)
router.register("reviews", ReviewViewSet, "api-review")
router.register("comments", CommentViewSet, "api-comment")
router.register("songs", CurationViewSet, "api-curation")
router.register("releases", ReleaseViewSet, "api-release")
router.register("projects/<slug:slug>/activity", ActivityViewSet, "api-activity")
router.register("projects/<slug:slug>/corpus", collection.CorpusViewSet, "api-corpus")
router.register("projects/<slug:slug>/bulk", collection.BulkViewSet, "api-bulk")
router.register("trash/songs", collection.TrashedSongViewSet, "api-trashed-song")
router.register("trash/projects", collection.TrashedProjectViewSet, "api-trashed-project")
api = router.urls
