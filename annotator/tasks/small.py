"""Work so small that queueing it would take longer than doing it."""

from annotator.models import Annotation, Job, Project, Queue
from annotator.models.files.imports import Import
from annotator.models.files.repairs import Health, Repair
from annotator.models.studies.uploads import OutputUpload
from annotator.tasks import runner

SMALL_UPLOAD = 2**20
SMALL_PROJECT = 3000
SMALL_REPAIR = 100


def hasten_upload(upload: Import | OutputUpload) -> bool:
    """Read a small upload within the request, so that its result shows at once. Says whether it was small."""
    if not upload.job_id or upload.unpacked > SMALL_UPLOAD:
        return False
    runner.run(upload.job_id)
    return True


def hasten_import(record: Import) -> None:
    if hasten_upload(record):
        record.refresh_from_db()


def hasten_repair(repair: Repair) -> None:
    if repair.job_id and repair.targets().count() <= SMALL_REPAIR:
        runner.run(repair.job_id)
        repair.refresh_from_db()


def health_of(project: Project) -> Health | Job:
    """The project's findings or, if they are out of date and it is large, the job that is renewing them."""
    if current := Health.current(project):
        return current
    if Annotation.objects.people_of(project).count() <= SMALL_PROJECT:
        return Health.renew(project)
    running = project.jobs.unfinished().filter(kind="check_health").first()
    return running or Job.enqueue("check_health", Queue.SCORES, project=project, once=True)
