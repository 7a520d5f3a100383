"""The data model. Behaviour lives here, so that pages, API and commands share it."""

from annotator.models import (
    assignments,
    campaigns,
    consensus,
    imports,
    outlines,
    participants,
    releases,
    repairs,
    replacements,
    reports,
    reviews,
    runs,
    scores,
)
from annotator.models.accounts import ApiToken, User
from annotator.models.activity import Activity
from annotator.models.annotations import Annotation, BreaksRules, Exposure, Kind, Revision, StaleBase
from annotator.models.jobs import Job, JobState, Queue, Superseded
from annotator.models.projects import Invitation, Membership, Project, Role
from annotator.models.songs import Audio, AudioState, Song

__all__ = [
    "Activity",
    "Annotation",
    "ApiToken",
    "Audio",
    "AudioState",
    "BreaksRules",
    "Exposure",
    "Invitation",
    "Job",
    "JobState",
    "Kind",
    "Membership",
    "Project",
    "Queue",
    "Revision",
    "Role",
    "Song",
    "StaleBase",
    "Superseded",
    "User",
    "assignments",
    "campaigns",
    "consensus",
    "imports",
    "outlines",
    "participants",
    "releases",
    "repairs",
    "replacements",
    "reports",
    "reviews",
    "runs",
    "scores",
]
