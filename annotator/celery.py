"""The Celery application. It has one task, whose message carries only the id of a Job."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotator.settings")

RUN_JOB = "songform.run_job"

app = Celery("songform", broker=settings.BROKER_URL or "memory://")
app.conf.update(
    task_ignore_result=True,
    task_publish_retry=False,
    worker_prefetch_multiplier=1,
    worker_hijack_root_logger=False,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={} if settings.BROKER_URL else {"polling_interval": 0.1},
)
