"""The data model. Behaviour lives here, so that pages, API and commands share it.

The core models are exported by name. The modules of the other areas are imported so that Django finds their models.
"""

from annotator.models import runs
from annotator.models.accounts import ApiToken, User
from annotator.models.activity import Activity
from annotator.models.annotations import Annotation, BreaksRules, Exposure, Kind, Revision, StaleBase
from annotator.models.crowd import assignments, campaigns, participants, terms
from annotator.models.curation import consensus, outlines, releases, replacements, reviews
from annotator.models.files import imports, repairs
from annotator.models.jobs import Job, JobState, Queue, Superseded
from annotator.models.projects import Invitation, Membership, Project, Role
from annotator.models.songs import Audio, AudioState, Song
from annotator.models.studies import reports, scores, uploads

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
    "terms",
    "uploads",
]
