"""A project's trained models, and the revisions that each learned from."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

from django.db import models, transaction
from django.db.models import Count, Exists, OuterRef, Q

from analysis.errors import InputError
from analysis.readings import LEARNED, Reading
from analysis.study.training_scores import FEWEST_SONGS
from annotator.accounts.models import User
from annotator.annotations.models import Annotation, Kind, Revision
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.proposals.models import TRAINED, Run
from annotator.reviews.models import APPROVED, Verdict, submissions
from annotator.songs.models import AudioState, Song
from annotator.songs.preparation import features_with_voice

if TYPE_CHECKING:
    from analysis.engine.learning.model import TrainedModel

#: A condition on a model's sources: the revision has been deleted, excluded or returned, or its song trashed.
_WITHDRAWN = (
    Q(sources__revision=None)
    | Q(sources__revision__annotation__excluded=True)
    | Q(sources__revision__review__verdict=Verdict.RETURNED)
    | Q(sources__revision__annotation__submitted__review__verdict=Verdict.RETURNED)
    | Q(sources__song__deleted_at__isnull=False)
)


def approved_work(project: Project) -> dict[int, list[int]]:
    """By song with audio, the revisions to learn from: its ground truth, or else the submissions that were approved."""
    songs = project.songs.filter(audio__state=AudioState.READY)
    found: dict[int, list[int]] = {}
    for song, revision in submissions().filter(APPROVED, song__in=songs).values_list("song", "submitted"):
        found.setdefault(song, []).append(revision)
    return found | {song: [revision] for song, revision in _with_truth(project).values_list("pk", "ground_truth")}


def songs_to_learn_from(project: Project) -> models.QuerySet[Song]:
    """The songs of `approved_work`."""
    approved = submissions().filter(APPROVED, song=OuterRef("pk"))
    usable = Q(Exists(approved)) | Q(pk__in=_with_truth(project).values("pk"))
    return project.songs.filter(usable, audio__state=AudioState.READY)


def _count_up_to(enough: int, project: Project) -> int:
    """How many `songs_to_learn_from` there are, or at least `enough`. Each kind alone lets the search stop early."""
    approved = Exists(submissions().filter(APPROVED, song=OuterRef("pk")))
    kinds = (project.songs.filter(approved, audio__state=AudioState.READY), _with_truth(project))
    return len({pk for songs in kinds for pk in songs.order_by().values_list("pk", flat=True)[:enough]})


def _with_truth(project: Project) -> models.QuerySet[Song]:
    songs = project.songs.filter(audio__state=AudioState.READY, ground_truth__isnull=False)
    songs = songs.filter(ground_truth__annotation__excluded=False)
    return songs.exclude(ground_truth__review__verdict=Verdict.RETURNED)


class ProjectModelQuerySet(models.QuerySet["ProjectModel"]):
    def listed(self) -> ProjectModelQuerySet:
        """Without their large documents, and with the counts `learned_from` and `withdrawn`, which includes votes."""
        learned_from = Count("sources", filter=Q(sources__vote=False))
        counted = self.annotate(learned_from=learned_from, withdrawn=Count("sources", filter=_WITHDRAWN))
        return counted.select_related("project", "job").defer("document").order_by("-id")


class ProjectModel(models.Model):
    """One training. It never changes once it is done; training again makes another.

    One that beat the default engine has a `run`, by which it is known as a proposer and on the leaderboard.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="trained_models")
    name = models.CharField(max_length=40, help_text="Of its annotations, and as a proposer.")
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="trained_model")
    document = models.TextField(blank=True, help_text="The model's file. Empty until it is trained.")
    scores = models.JSONField(null=True, help_text="Of its cross-validation.")
    left_out = models.JSONField(default=list, help_text="Songs that it could not learn from, each with the reason.")
    deleted = models.BooleanField(default=False, help_text="The row stays, so that its name is never used again.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ProjectModelQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["project", "name"], name="one_model_name")]

    @classmethod
    @transaction.atomic
    def start(cls, project: Project, *, by: User | None) -> ProjectModel:
        """Queue a training on the project's approved work, or give the one that is under way."""
        Project.objects.select_for_update(no_key=True).filter(pk=project.pk).first()
        if running := project.trained_models.filter(job__in=project.jobs.unfinished(), deleted=False).first():
            return running
        if (songs := _count_up_to(FEWEST_SONGS, project)) < FEWEST_SONGS:
            raise InputError(
                f"a model needs {FEWEST_SONGS} songs with audio and an approved annotation or a ground truth, "
                f"and the project has {songs}"
            )
        proposers = Annotation.objects.filter(song__project=project, kind=Kind.ALGORITHM)
        taken = set(project.trained_models.values_list("name", flat=True))
        untaken = (name for number in count(1) if (name := f"model-{number}") not in taken)
        name = next(name for name in untaken if not proposers.named(name).exists())
        Activity.record(project, by, f"trained {name}")
        job = Job.enqueue(JobKind.TRAIN_MODEL, project=project, by=by)
        return cls.objects.create(project=project, name=name, job=job)

    @cached_property
    def trained(self) -> TrainedModel:
        from analysis.engine.learning.model import TrainedModel

        return TrainedModel.from_json(self.document)

    def keep(self, trained: TrainedModel, sources: list[Revision], votes: list[Revision], *, better: bool) -> None:
        """Store the result of training on `sources`, some of which were merged from `votes`.

        One that is `better` than the default is run on every song.
        """
        self.document = trained.to_json()
        self.scores = trained.scores
        # Work may have been deleted while the model learned from it.
        present = Revision.objects.filter(pk__in=[source.pk for source in (*sources, *votes)])
        songs = dict(present.values_list("pk", "annotation__song"))
        self.sources.bulk_create(
            ModelSource(model=self, revision=one if one.pk in songs else None, song_id=songs.get(one.pk), vote=vote)
            for vote, revisions in ((False, sources), (True, votes))
            for one in revisions
        )
        if better:
            job = Job.enqueue(JobKind.RUN_METHOD, project=self.project)
            self.run = self.project.runs.create(job=job, name=self.name, method=TRAINED, version=trained.digest)
        self.save()

    def reading(self, song: Song) -> Reading:
        """Its annotation of a song with audio. One that it learned from is known even on other audio."""
        from analysis.methods.taught import by_model

        assert song.audio is not None
        reading = by_model(self.trained, features_with_voice(song.audio), song.name)
        learned = {LEARNED: True} if self.sources.filter(song=song).exists() else {}
        return replace(reading, provenance={**reading.provenance, **learned})

    def file(self) -> str:
        """The document to download, which says whether any of its sources has been withdrawn."""
        withdrawn = ProjectModel.objects.filter(pk=self.pk).aggregate(withdrawn=Count("sources", filter=_WITHDRAWN))
        return json.dumps(json.loads(self.document) | withdrawn)

    @transaction.atomic
    def discard(self, *, by: User | None) -> None:
        """Delete what was learned, and stop any work on it. The proposals that it has made stay."""
        project = Project.objects.get(pk=self.project_id)
        studies = project.campaigns.filter(Q(proposer=self.name) | Q(second_proposer=self.name), is_open=True)
        if project.proposer == self.name or studies.exists():
            raise InputError(f"{self.name} is the proposer of the project or of an open campaign; change that first")
        project.jobs.filter(Q(pk=self.job_id) | Q(run__trained_model=self) | Q(arguments__name=self.name)).cancel()
        Run.objects.filter(trained_model=self).delete()
        ProjectModel.objects.filter(pk=self.pk).update(document="", deleted=True)
        self.sources.all().delete()
        Activity.record(project, by, f"deleted {self.name}")


class ModelSource(models.Model):
    """A revision that a model learned from. The row outlives it, to show that it is gone."""

    model = models.ForeignKey(ProjectModel, models.CASCADE, related_name="sources")
    revision = models.ForeignKey(Revision, models.SET_NULL, null=True, related_name="+")
    song = models.ForeignKey(Song, models.SET_NULL, null=True, related_name="+")
    vote = models.BooleanField(default=False, help_text="Whether it taught only by going into a consensus.")
