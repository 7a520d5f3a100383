"""What the benchmarks of proposals share: the recordings of each set, and their scores."""

import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import gettempdir

from analysis.engine.training.corpus import Labelled
from analysis.formats import read
from analysis.metrics import measure
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Structure
from analysis.study.statistics import mean
from benchmarks.common import corpus
from benchmarks.performances import SOUNDFONT, render

RENDERS = Path(os.environ.get("SONGFORM_RENDERS", Path(gettempdir()) / "renders"))

_MEASURES = {"F0.5": "boundary_f_0.5", "F3": "boundary_f_3", "pairwiseF": "pairwise_f", "accuracy": "label_accuracy"}
_WANTED = {
    SECTIONS: ("F0.5", "F3", "pairwiseF"),
    PHRASES: ("F0.5", "F3"),
    FUNCTIONS: ("accuracy",),
    "annotator": ("F0.5", "F3", "pairwiseF"),
}


def song_names(name: str) -> list[str]:
    return sorted({path.name.split(".")[0] for path in corpus(name).glob("*.lab")})


def recordings(name: str, songs: list[str]) -> list[Path]:
    """Billboard's chroma files, or the audio of a MIDI set, rendered on first use into SONGFORM_RENDERS."""
    if name == "billboard":
        return [corpus(name) / f"{song}.npz" for song in songs]
    paths = [RENDERS / name / f"{song}.flac" for song in songs]
    for path in (path for path in paths if not path.exists()):
        if not (shutil.which("fluidsynth") and SOUNDFONT.exists()):
            sys.exit(f"{name} cannot be rendered; that needs Debian's fluidsynth and fluid-soundfont-gm")
        end = max(Labelled.read(labels).times[-1] for labels in corpus(name).glob(f"{path.stem}.*.lab"))
        path.parent.mkdir(parents=True, exist_ok=True)
        render(corpus(name) / f"{path.stem}.mid", end, path)
    return paths


def scored(name: str, proposals: Mapping[str, Structure]) -> dict[str, float]:
    """Figures for proposals keyed by song: means over a song's references, and then over songs.

    A reference called annotator<N> is compared with the proposal's phrases, or else with its sections.
    """
    figures: defaultdict[str, defaultdict[str, list[float | None]]] = defaultdict(lambda: defaultdict(list))
    for song, proposal in proposals.items():
        for path in sorted(corpus(name).glob(f"{song}.*.lab")):
            kind = path.name.split(".")[1].rstrip("0123456789")
            levels = (PHRASES, SECTIONS) if kind == "annotator" else (kind,)
            if estimate := next(filter(None, map(proposal.get, levels)), None):
                reference = read(path).song.readings[0].structure.levels[0]
                for key in _WANTED[kind]:
                    figures[f"{levels[0]}.{key}"][song].append(measure(_MEASURES[key], reference, estimate))
    means = {key: round(mean(map(mean, songs.values())) or 0, 3) for key, songs in figures.items()}
    return {"songs": max(map(len, figures.values()), default=0), **means}
