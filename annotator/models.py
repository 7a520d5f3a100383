"""Where Django finds the app's tables. Each is defined in its feature's folder."""

from annotator.accounts.models import ApiToken, MailFailure, User
from annotator.agreement.models import outputs, reports, scores
from annotator.annotations.errors import BreaksRules, StaleBase
from annotator.annotations.models import Annotation
from annotator.annotations.recordings import AudioChange
from annotator.annotations.revisions import Exposure, Kind, Revision
from annotator.campaigns import upgrade
from annotator.campaigns.models import assignments, campaigns, participants, receipts
from annotator.curation.models import consensus, outlines, replacements
from annotator.imports.models import findings, imports, repairs
from annotator.jobs.models import Job, JobState, Superseded
from annotator.learning.models import ProjectModel
from annotator.learning.sureness import Sureness
from annotator.projects import webhooks
from annotator.projects.models import Activity, Invitation, Membership, Project, Role
from annotator.proposals.models import Run
from annotator.proposals.transfers import Transfer
from annotator.releases.models import Release
from annotator.releases.surveys import Survey
from annotator.reviews.models import Comment, Review
from annotator.songs.beats import SongBeats
from annotator.songs.models import Audio, AudioState, Song
from annotator.web.models import SentForm

__all__ = [
    "Activity",
    "Annotation",
    "ApiToken",
    "Audio",
    "AudioChange",
    "AudioState",
    "BreaksRules",
    "Comment",
    "Exposure",
    "Invitation",
    "Job",
    "JobState",
    "Kind",
    "MailFailure",
    "Membership",
    "Project",
    "ProjectModel",
    "Release",
    "Review",
    "Revision",
    "Role",
    "Run",
    "SentForm",
    "Song",
    "SongBeats",
    "StaleBase",
    "Superseded",
    "Sureness",
    "Survey",
    "Transfer",
    "User",
    "assignments",
    "campaigns",
    "consensus",
    "findings",
    "imports",
    "outlines",
    "outputs",
    "participants",
    "receipts",
    "repairs",
    "replacements",
    "reports",
    "scores",
    "upgrade",
    "webhooks",
]
