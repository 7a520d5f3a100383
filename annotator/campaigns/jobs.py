"""Campaigns' background work."""

from annotator.campaigns.measures import measure, pending, submitted_work
from annotator.campaigns.models.assignments import Assignment
from annotator.campaigns.models.campaigns import Campaign
from annotator.campaigns.models.receipts import record
from annotator.jobs.models import Job


def request_campaign_proposals(job: Job, campaign: int) -> None:
    with job.finishing():
        for found in Campaign.objects.filter(pk=campaign):
            found.queue_proposals()


def measure_campaign(job: Job, campaign: int) -> None:
    if found := Campaign.objects.filter(pk=campaign).first():
        record(found, Assignment.objects.all(), progress=lambda done: job.report(done / 2))
        measure(pending(submitted_work(found), found.project.scheme), lambda done: job.report(0.5 + done / 2))
