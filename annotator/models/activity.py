"""The log of who changed what."""

from __future__ import annotations

from typing import TYPE_CHECKING

from django.db import models

if TYPE_CHECKING:
    from annotator.models import Project, Song, User


class Activity(models.Model):
    """`text` completes a sentence about the actor. It names people by pseudonym, so that leaving anonymises the log."""

    project = models.ForeignKey("Project", models.CASCADE, related_name="activity")
    actor = models.ForeignKey("User", models.SET_NULL, null=True, related_name="+")
    song = models.ForeignKey("Song", models.SET_NULL, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    @classmethod
    def record(cls, project: Project, actor: User | None, text: str, *, song: Song | None = None) -> None:
        cls.objects.create(project=project, actor=actor, text=text, song=song)
