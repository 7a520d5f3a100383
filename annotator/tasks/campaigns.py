"""Campaigns' background work."""

from annotator.models import Job
from annotator.models.crowd.campaigns import Campaign
from annotator.models.crowd.measures import measure, pending, submitted_work
from annotator.tasks.kinds import JobKind


def measure_campaign(job: Job, campaign: int) -> None:
    if found := Campaign.objects.filter(pk=campaign).first():
        measure(pending(found, submitted_work(found)), job.report)


JOBS = {"measure_campaign": JobKind(measure_campaign)}
