"""What the benchmarks of proposals share: the recordings of each set, and the corpora's own scorer."""

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from analysis.structure import Structure
from benchmarks.common import BENCH, corpus

RENDERS = Path(os.environ.get("SONGFORM_RENDERS", Path(gettempdir()) / "renders"))


def song_names(name: str) -> list[str]:
    return sorted({path.name.split(".")[0] for path in corpus(name).glob("*.lab")})


def recordings(name: str, songs: list[str]) -> list[Path]:
    """Billboard's chroma files, or the audio of a MIDI set, rendered on first use into SONGFORM_RENDERS."""
    if name == "billboard":
        return [corpus(name) / f"{song}.npz" for song in songs]
    paths = [RENDERS / name / f"{song}.flac" for song in songs]
    if missing := [path.stem for path in paths if not path.exists()]:
        with TemporaryDirectory() as folder:
            for source in (source for song in missing for source in corpus(name).glob(f"{song}.*")):
                (Path(folder) / source.name).symlink_to(source.resolve())
            if subprocess.run([BENCH / "render", folder, RENDERS / name], stdout=sys.stderr).returncode:
                sys.exit(f"{name} could not be rendered; that needs fluidsynth, fluid-soundfont-gm and ffmpeg")
    return paths


def scored(name: str, proposals: Mapping[str, Structure]) -> dict[str, float]:
    """The figures of bench/score.py for proposals keyed by song."""
    with TemporaryDirectory() as folder:
        for song, structure in proposals.items():
            for level in structure.levels:
                rows = (f"{start}\t{end}\t{segment.label or '-'}\n" for start, end, segment in level.spans())
                (Path(folder) / f"{song}.{level.name}.lab").write_text("".join(rows))
        return json.loads(subprocess.check_output([sys.executable, BENCH / "score.py", corpus(name), folder, "--json"]))
