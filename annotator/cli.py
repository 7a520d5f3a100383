"""The `songform` command. `python manage.py` is the same."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from importlib import import_module

#: Each is a module of `annotator.management.commands`. Listed here so that `--help` imports none of them.
COMMANDS = {
    "On files (no database)": {
        "segment": "Propose the structure of audio files",
        "train": "Learn a model of your own convention, for `segment`",
        "methods": "List the segmentation methods and their parameters",
        "thumbnail": "Find a song's best excerpt, chorus and summary",
        "transfer": "Carry an annotation to other performances of the piece",
        "convert": "Convert annotation files to another format",
        "lint": "Check annotation files for common faults",
        "compare": "Score one annotation against another",
        "agreement": "Report the agreement in a corpus or a project",
        "diagram": "Draw a song's annotations one above the other, as SVG, PDF or PNG",
        "consensus": "Merge each song's annotations into one",
    },
    "On an installation": {
        "demo": "Serve a demo with synthesised songs",
        "serve": "Serve the app, with its background worker",
        "worker": "Run background jobs",
        "account": "Create an account",
        "token": "Create an API token for an account",
        "member": "Add an account to a project",
        "link": "Print a one-time login link for an account",
        "ingest": "Import audio and annotations into a project",
        "export": "Export a project's annotations",
        "release": "Make a release of a project",
        "backup": "Write the database and all files to one archive",
        "restore": "Restore a backup into an empty installation",
    },
}


def usage() -> str:
    lines = ["usage: songform COMMAND [options]", "", "Annotate the structure of songs and measure agreement."]
    for group, commands in COMMANDS.items():
        lines += ["", f"{group}:", *(f"  {name:<11}{summary}" for name, summary in commands.items())]
    lines += ["", "`songform COMMAND --help` lists a command's options. Django's own commands work too."]
    return "\n".join(lines)


def main() -> None:
    gc.set_threshold(50_000)  # A corpus is millions of small objects without cycles; scanning them costs a fifth.
    atexit.register(gc.freeze)  # Or Python's last collections walk all that NumPy, numba and SciPy have loaded.
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotator.settings")
    # Our matrices are too small to gain from threads, which would only spin. Workers inherit this.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    name, *rest = sys.argv[1:] or ["--help"]
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    try:
        _run(name, rest)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)


def _run(name: str, arguments: list[str]) -> None:
    if name in ("-h", "--help", "help"):
        print(usage())
    elif name == "--version":
        from importlib.metadata import version

        print(f"songform {version('songform')}")
    elif any(name in commands for commands in COMMANDS.values()):
        import_module(f"annotator.management.commands.{name}").Command().run_from_argv(["songform", name, *arguments])
    else:
        _run_django_command(name, arguments)


def _run_django_command(name: str, arguments: list[str]) -> None:
    import django
    from django.core.management import execute_from_command_line, get_commands

    from analysis.errors import InputError

    try:
        django.setup()
    except InputError as error:
        sys.exit(f"songform {name}: {error}")
    if name not in get_commands():
        print(f"songform: there is no command '{name}'; see `songform --help`", file=sys.stderr)
        sys.exit(2)
    from annotator.server.data_folder import create_data_dir

    create_data_dir()
    execute_from_command_line(["songform", name, *arguments])
