"""File storage in an S3 bucket. Files still reach people through the app, which checks who is asking."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing
from typing import IO

from storages.backends import s3


class BucketStorage(s3.S3Storage):
    def open_part(self, name: str, part: range) -> IO[bytes]:
        """A seekable file that holds only these bytes. The rest of the object is not fetched."""
        file = tempfile.SpooledTemporaryFile(max_size=2**20)  # noqa: SIM115  The caller closes it.
        if part:
            found = self.bucket.Object(self._normalize_name(name)).get(Range=f"bytes={part.start}-{part.stop - 1}")
            with closing(found["Body"]) as body:
                shutil.copyfileobj(body, file)
            file.seek(0)
        return file

    def names(self) -> Iterator[str]:
        """Every stored file."""
        prefix = f"{self.location}/" if self.location else ""
        keys = (entry.key for entry in self.bucket.objects.filter(Prefix=prefix))
        return (key.removeprefix(prefix) for key in keys if not key.endswith("/"))
