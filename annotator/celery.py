"""The Celery application. It has one task, whose message carries only the id of a Job."""

import logging
import os
import time

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotator.settings")

RUN_JOB = "songform.run_job"
TIMEOUT_SECONDS = 2
#: How long a broker that failed is left alone, so that it does not slow every request.
REST_SECONDS = 30

logger = logging.getLogger(__name__)
_resting_until = 0.0

app = Celery("songform", broker=settings.BROKER_URL or "memory://localhost/")
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
    broker_heartbeat=0,  # A solo worker cannot send them during a job.
    broker_connection_timeout=TIMEOUT_SECONDS,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)


def announce(pk: int, queue: str) -> None:
    """Send a job's message, or give up quickly: the job is safe in its row."""
    global _resting_until
    if time.monotonic() < _resting_until:
        return
    timeouts = ("socket_timeout", "socket_connect_timeout", "read_timeout", "write_timeout")
    impatient = {"max_retries": 0, **dict.fromkeys(timeouts, TIMEOUT_SECONDS)}
    try:
        with app.connection_for_write(transport_options=impatient) as connection:
            app.send_task(RUN_JOB, [pk], queue=queue, connection=connection)
    except Exception as error:  # Each transport raises errors of its own.
        _resting_until = time.monotonic() + REST_SECONDS
        logger.warning("The broker cannot be reached, so jobs will start a little later: %s", error)
