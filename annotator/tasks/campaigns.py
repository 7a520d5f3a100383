"""Campaigns' background work."""

from annotator.models import Job
from annotator.models.campaign_measures import measure, pending, submitted_work
from annotator.models.campaigns import Campaign
from annotator.tasks.kinds import JobKind


def measure_campaign(job: Job, campaign: int) -> None:
    if found := Campaign.objects.filter(pk=campaign).first():
        measure(pending(found, submitted_work(found)), job.report)


JOBS = {"measure_campaign": JobKind(measure_campaign)}
