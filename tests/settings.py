"""The real settings, in a data folder that lasts for one test run."""

import atexit
import os
import shutil
import tempfile

os.environ["SONGFORM_DATA_DIR"] = tempfile.mkdtemp(prefix="songform-test-")
atexit.register(shutil.rmtree, os.environ["SONGFORM_DATA_DIR"], ignore_errors=True)
os.environ.setdefault("NUMBA_CACHE_DIR", os.path.join(tempfile.gettempdir(), "songform-test-numba"))
# Tests must never reach the database, broker or files of a real installation.
os.environ["DATABASE_URL"] = os.environ.get("SONGFORM_TEST_DATABASE_URL", "")
for _name in ("CELERY_BROKER_URL", "EMAIL_URL", "SONGFORM_URL", "SONGFORM_FILES_DIR", "SONGFORM_S3_BUCKET"):
    os.environ[_name] = ""
os.environ["SONGFORM_PROLIFIC_KEYS_URL"] = ""
os.environ["SONGFORM_WEBHOOK_URLS"] = ""

from annotator.settings import *  # noqa: E402, F403
from annotator.settings import ALLOWED_HOSTS, DATA_DIR, DATABASES  # noqa: E402

#: Emptied before each test. No other settings have this name, so an installation's files never can be.
DISPOSABLE_FILES = DATA_DIR / "files"
ALLOWED_HOSTS.append("testserver")
WEBHOOK_URLS = ["http://127.0.0.1:9/allowed"]  # Can be set. Tests that send use a server of their own.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
if "sqlite" in DATABASES["default"]["ENGINE"]:
    # A file, not memory, so that threads see each other's writes and wait for each other's locks.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
DATABASES["default"]["CONN_MAX_AGE"] = 0
