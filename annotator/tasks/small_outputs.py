"""A small upload of an algorithm's output is read within the request, so that its result shows at once."""

from annotator.models.studies.uploads import OutputUpload
from annotator.tasks import runner
from annotator.tasks.small import SMALL_UPLOAD


def hasten_upload(upload: OutputUpload) -> None:
    if upload.job_id and upload.unpacked <= SMALL_UPLOAD:
        runner.run(upload.job_id)
