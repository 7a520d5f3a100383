"""The data folder, and getting an installation ready for use."""

import gc
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import platformdirs

from analysis.errors import InputError


def data_dir() -> Path:
    chosen = os.environ.get("SONGFORM_DATA_DIR")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("songform", appauthor=False)


def create_data_dir() -> Path:
    folder = data_dir()
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    os.environ.setdefault("NUMBA_CACHE_DIR", str(folder / "cache" / "numba"))
    return folder


def secret_key(folder: Path) -> str:
    """The installation's key, made on first use. Linking it into place lets processes that start together agree."""
    path = folder / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.fsync(draft.fileno())
            os.link(draft.name, path)
    return path.read_text().strip()


def settle_in() -> None:
    """For a process that has finished importing and will run for long.

    The collector would otherwise walk every module again and again while an import or export makes its many objects.
    """
    gc.freeze()
    gc.set_threshold(50_000)


def connect() -> None:
    """Set up Django and reach the database, or say in one line why not."""
    import django
    from django.apps import apps
    from django.core.exceptions import ImproperlyConfigured
    from django.core.files.storage import storages
    from django.db import DatabaseError, connection

    try:
        if not apps.ready:
            django.setup()
        storages["default"]
        connection.ensure_connection()
    except ImproperlyConfigured as error:
        hint = "PostgreSQL and S3 need the extras `postgres` and `s3`"
        raise InputError(f"the settings cannot be used: {str(error).splitlines()[0].rstrip('.')} ({hint})") from error
    except DatabaseError as error:
        name = connection.settings_dict["NAME"]
        raise InputError(f"the database {name} cannot be used: {str(error).splitlines()[0]}") from error


def prepare() -> None:
    """Set up Django and bring the database up to date."""
    connect()
    from annotator.server import schema

    schema.upgrade()
