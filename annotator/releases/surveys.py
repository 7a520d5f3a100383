"""The further fields that a release could hold. Finding them reads every song, so a large project has a job do it."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from django.db import models
from django.db.models.signals import pre_delete
from django.dispatch import receiver
from django.utils import timezone

from analysis.release.supplied import split_fields
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.releases.fields import Field, metadata_in, survey
from annotator.songs.models import Song


class Survey(models.Model):
    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    found = models.JSONField(help_text="Each field's key, number of values and examples.")
    split_fields = models.JSONField(help_text="The songs' fields that name splits.")
    begun_at = models.DateTimeField()

    #: Whether the project has changed since, and is being surveyed again.
    behind = False

    @property
    def fields(self) -> list[Field]:
        return [Field(**field) for field in self.found]

    @classmethod
    def take(cls, project: Project) -> Survey:
        """An unsaved survey of the project as it is now."""
        begun = timezone.now()
        found = [asdict(field) for field in survey(project)]
        return cls(project=project, found=found, split_fields=split_fields(metadata_in(project)), begun_at=begun)

    @classmethod
    def of(cls, project: Project) -> Survey | Job:
        """The project's survey. A large project gives its last one or, if it has none, the job that is taking one."""
        if inline.few(project.songs.all(), "songs"):
            return cls.take(project)
        last = cls.objects.filter(project=project).first()
        changed = Activity.objects.filter(project=project).order_by("-pk").values_list("created_at", flat=True).first()
        if last and not (changed and changed > last.begun_at):
            return last
        job = Job.awaited(JobKind.SURVEY_FIELDS, project)
        if last is None:
            return job
        last.behind = True
        return last

    @classmethod
    def forget(cls, project: int) -> None:
        """Its examples may quote work that is being erased."""
        Job.objects.filter(project=project, kind=JobKind.SURVEY_FIELDS).cancel()
        cls.objects.filter(project=project).delete()


@receiver(pre_delete, sender=Song)
def _forget_song(instance: Song, **_: Any) -> None:
    """A song in the trash is in no survey that is taken now, so one that is under way may go on."""
    Survey.objects.filter(project=instance.project_id, begun_at__lt=instance.deleted_at or timezone.now()).delete()
