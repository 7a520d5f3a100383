"""Work so small that queueing it would take longer than doing it."""

from annotator.models import Job, Project, Queue
from annotator.models.files.imports import Import
from annotator.models.files.repairs import Health, Repair, checked
from annotator.tasks import runner

SMALL_UPLOAD = 2**20
SMALL_PROJECT = 3000
SMALL_REPAIR = 100


def hasten_import(record: Import) -> None:
    if record.job_id and record.unpacked <= SMALL_UPLOAD:
        runner.run(record.job_id)
        record.refresh_from_db()


def hasten_repair(repair: Repair) -> None:
    if repair.job_id and repair.targets().count() <= SMALL_REPAIR:
        runner.run(repair.job_id)
        repair.refresh_from_db()


def health_of(project: Project) -> Health | Job:
    """The project's findings or, if they are out of date and it is large, the job that is renewing them."""
    if current := Health.current(project):
        return current
    if checked(project).count() <= SMALL_PROJECT:
        return Health.renew(project)
    running = project.jobs.unfinished().filter(kind="check_health").first()
    return running or Job.enqueue("check_health", Queue.SCORES, project=project, once=True)
