import shutil
from argparse import SUPPRESS, ArgumentParser
from pathlib import Path
from typing import Any

from analysis.errors import InputError
from annotator.management.base import SongformCommand


class Command(SongformCommand):
    help = "Make a release of a project, and write its archive to a folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.argument_default = SUPPRESS
        add = parser.add_argument
        add("version", help="such as 1.0; it can be used only once")
        add("--project", required=True, metavar="SLUG")
        add("--licence", required=True, help="an SPDX identifier, or your own terms")
        add("--author", dest="authors", action="append", required=True, help="'Family, Given' or an organisation")
        add("--selection", help="submitted (the default), approved or ground_truth")
        add("--notes", help="for the datasheet")
        add("--url", help="the dataset's address or DOI link")
        add("--shares", nargs=3, metavar=("TRAIN", "VALIDATION", "TEST"), help="in per cent")
        add("--reshuffle", action="store_true", help="do not keep the last release's splits")
        add("--split-field", metavar="KEY", help="the metadata that gives each song's split; '' draws the splits")
        add("--fields", nargs="*", metavar="KEY", help="further fields to release (by default the last release's)")
        add("--approved-as-truth", action="store_true", help="a song's only approved annotation is its ground truth")
        add("--songs", nargs="+", metavar="ID", help="only these songs")
        add("--revisions", nargs="+", metavar="ID", help="exactly these, in place of --selection")
        add("--proposals", action="store_true", help="include algorithms' annotations")
        add("--with-audio", action="store_true", help="include the audio, if you may share it")
        add("--out", type=Path, default=Path(), metavar="DIR", help="the folder to write to (this one)")

    def handle(self, *args: Any, out: Path, **options: Any) -> None:
        project = self.open_project(options["project"])
        from django.core.files.storage import default_storage

        from annotator.jobs import runner
        from annotator.releases.api import FreezeSerializer
        from annotator.releases.models import Release

        fields = self.validated(FreezeSerializer, options)
        del fields["project"]
        out.mkdir(parents=True, exist_ok=True)
        release = Release.freeze(project, by=None, wait=True, **fields)
        assert release.job is not None
        if error := runner.finish(release.job).error:
            raise InputError(error)
        release.refresh_from_db()
        with default_storage.open(release.path) as archive, (out / release.filename).open("wb") as file:
            shutil.copyfileobj(archive, file)
        self.stdout.write(str(out / release.filename))
