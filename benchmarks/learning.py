"""Continuing an annotation and learning a project, in the conventions of benchmarks/conventions.py.

    python -m benchmarks.learning [PART...]

Each is scored on Billboard's fold 0, which no network was trained on, and cross-validated on folds 1 to 3. There
each song is heard only by the one of the engine's three sets of networks that held it out.
"""

import argparse
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.audio.features import Features
from analysis.batch import load
from analysis.engine.learning.calibration import Verdict, on_cuts, on_labels
from analysis.engine.learning.continuation import Continuer, continued
from analysis.engine.learning.cues import Cues, labels_at
from analysis.engine.learning.model import TrainedModel
from analysis.engine.model import shipped
from analysis.engine.training import conventions
from analysis.engine.training.corpus import TEST_FOLD, Labelled, billboard_song, fold_of
from analysis.metrics.boundaries import match
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS, Level, Structure
from analysis.study.training import Trainer, TrainingSong
from benchmarks.common import corpus, report
from benchmarks.conventions import FAMILIAR, OTHERS, styled
from benchmarks.proposals import recordings, song_names

STYLES = (*FAMILIAR, *OTHERS)
GIVEN = 0.4
TUNING_FOLDS = (1, 2, 3)

#: A song's annotation and its cues; and with a proposal for it, and the time from which that is scored.
Known = tuple[Level, Cues]
Trial = tuple[Level, Cues, Level, float]


@cache
def cues(path: Path) -> Cues:
    """By all of the engine's networks or, in a fold that some of them held out, by those."""
    if fold_of(path.stem) in TUNING_FOLDS and path.suffix == ".npz":
        return conventions.held_out_cues(shipped(), path)
    return Cues.of(load(path)[0])


def billboard(*folds: int) -> list[Path]:
    return recordings(
        "billboard", [song for fold in folds for song in song_names("billboard") if fold_of(song) == fold]
    )


def known(style: str, *folds: int) -> list[Known]:
    return [(styled(path, style), cues(path)) for path in billboard(*folds)]


def other_folds(fold: int) -> tuple[int, int]:
    return fold % 3 + 1, (fold + 1) % 3 + 1


def scores(reference: Level, estimate: Level, after: float = 0) -> tuple[float, float]:
    """Boundary F at 3 s and label accuracy from `after` on. The music's edges earn nothing."""
    start, end = Labelled(np.array(reference.times), np.array(reference.labels)).music
    start = max(start, after)
    wanted, found = ([t for t in level.times if start + 2 < t < end - 2] for level in (reference, estimate))
    frames = np.arange(start + 0.125, end, 0.25)
    right = np.mean(labels_at(reference, frames) == labels_at(estimate, frames)) if len(frames) else np.nan
    return 2 * len(match(wanted, found, 3)) / max(len(wanted) + len(found), 1), float(right)


def _means(trials: Iterable[Trial]) -> dict[str, float]:
    rows = [
        (*scores(whole, proposed, after), scores(whole, heard.proposal[SECTIONS], after)[0])
        for whole, heard, proposed, after in trials
    ]
    return dict(zip(("f", "labels", "default_f"), np.nanmean(rows, axis=0).round(3).tolist(), strict=True))


def _calibration_errors(trials: Sequence[Trial], *, names: bool) -> dict[str, float]:
    """The mean gap between stated confidence and the rate of being right, over five bins."""

    def error(verdicts: list[Verdict]) -> float:
        stated, right = np.array(verdicts).T
        return round(float(np.abs(np.bincount((stated * 5).astype(int), stated - right)).sum() / len(stated)), 3)

    cuts = [verdict for whole, _, proposed, _ in trials for verdict in on_cuts(whole, proposed)]
    labels = [verdict for whole, _, proposed, _ in trials for verdict in on_labels(whole, proposed, names=names)]
    return {"cut_calibration": error(cuts), "label_calibration": error(labels)}


def _continued(
    songs: list[Known],
    continuer: Continuer | None = None,
    model: TrainedModel | None = None,
    *,
    broken_off: bool = False,
) -> list[Trial]:
    """Given the segments that end in a song's first 40%, or at least one; or if `broken_off`, just that much time."""
    trials = []
    for whole, heard in songs:
        stop = GIVEN * whole.end
        times = [time for time in whole.times if time < stop]
        times = [*times, stop] if broken_off else whole.times[: max(len(times), 2)]
        begun = Structure((Level.of(SECTIONS, times, whole.labels[: len(times) - 1]),))
        rest = continued(heard, begun, styles=model.levels if model else (), continuer=continuer)
        trials.append((whole, heard, rest[SECTIONS], begun.end))
    return trials


def _trainer(songs: Sequence[Known]) -> Trainer:
    records = ({"fingerprint": f"{index:03}"} for index in range(len(songs)))
    return Trainer([TrainingSong(heard, (Structure((level,)),), (), next(records)) for level, heard in songs])


def _proposed(songs: list[Known], model: TrainedModel) -> list[Trial]:
    return [(whole, heard, model.propose(heard)[SECTIONS], 0) for whole, heard in songs]


def continuing() -> dict[str, Any]:
    """On fold 0: alone, from work that is broken off within a segment, and with a model of 30 other songs."""
    figures: dict[str, Any] = {}
    everything = []
    for style in STYLES:
        songs = known(style, TEST_FOLD)
        everything += (trials := _continued(songs))
        model = _trainer(known(style, 1)[:30]).model("")
        figures[style] = _means(trials) | {
            "broken_off": _means(_continued(songs, broken_off=True)),
            "with_model": _means(_continued(songs, model=model)),
        }
    return figures | _calibration_errors(everything, names=False)


def continuing_crossed() -> dict[str, Any]:
    """On folds 1 to 3, each continued by networks that were trained on the other two."""
    continuers = _crossed_continuers()
    return {
        style: _means(trial for fold in TUNING_FOLDS for trial in _continued(known(style, fold), continuers[fold]))
        for style in STYLES
    }


def _crossed_continuers() -> dict[int, Continuer]:
    rng = np.random.default_rng(0)
    episodes = {
        fold: [each for path in billboard(fold) for each in conventions.episodes(billboard_song(path), cues(path), rng)]
        for fold in TUNING_FOLDS
    }
    return {fold: conventions.fitted([each for n in other_folds(fold) for each in episodes[n]]) for fold in episodes}


def learning() -> dict[str, Any]:
    """Models of 30 songs of each of folds 1 to 3, scored on fold 0 and on the fold before their own."""
    figures = {}
    for style in STYLES:
        models = {fold: _trainer(known(style, *other_folds(fold))[:30]).model("") for fold in TUNING_FOLDS}
        figures[style] = {
            "fold_0": _means(trial for model in models.values() for trial in _proposed(known(style, TEST_FOLD), model)),
            "crossed": _means(trial for fold in models for trial in _proposed(known(style, fold), models[fold])),
        }
    return figures


def calibration() -> dict[str, Any]:
    """Models of 30 songs of fold 1, with and without what their cross-validation found, on folds 2 and 3."""
    figures = {}
    for style in ("usual", "blocks"):
        trainer, songs = _trainer(known(style, 1)[:30]), known(style, 2, 3)
        figures[style] = {
            name: _calibration_errors(_proposed(songs, model), names=style == "blocks")
            for name, model in (("without", trainer.model("")), ("with", trainer.validated("")))
        }
    return figures


def _curve(taught: list[Known], unseen: list[Known]) -> dict[int, Any]:
    """By number of songs: the mean of up to three models, each from other songs of those `taught`."""
    trainer = _trainer(taught)
    curve = {}
    for size in (5, 10, 30, 100):
        models = [trainer.model("", range(n * size, (n + 1) * size)) for n in range(min(len(taught) // size, 3))]
        curve[size] = _means(trial for model in models for trial in _proposed(unseen, model))
    return curve


def curve() -> dict[str, Any]:
    """The learning curve on Billboard's chroma, from folds 1 and 2 to fold 0."""
    return {style: _curve(known(style, 1, 2)[:100], known(style, TEST_FOLD)) for style in ("blocks", "lines")}


def audio() -> dict[str, Any]:
    """The learning curve on renders of RWC and of POP909's fold 0, with neighbours of one letter joined."""
    songs = []
    for name, kind in (("rwc_pop", SECTIONS), ("pop909", "annotator1")):
        unheard = [song for song in song_names(name) if name == "rwc_pop" or fold_of(song) == TEST_FOLD]
        for path in recordings(name, unheard):
            form = Labelled.read(corpus(name) / f"{path.stem}.{kind}.lab")
            firsts = np.flatnonzero(np.r_[True, form.labels[1:] != form.labels[:-1]])
            songs.append((Level.of(SECTIONS, [*form.times[firsts], form.times[-1]], form.labels[firsts]), cues(path)))
    songs = [songs[index] for index in np.random.default_rng(0).permutation(len(songs))]
    return {"scored": len(songs) - 100, "curve": _curve(songs[:100], songs[100:])}


def speed() -> dict[str, Any]:
    """CPU seconds for all that `songform train` does with 30 songs of three levels, and to continue one level."""
    start = time.process_time()
    songs = []
    for path in billboard(1)[:30]:
        forms = {name: Labelled.read(path.with_suffix(f".{name}.lab")) for name in (SECTIONS, FUNCTIONS)}
        levels = [Level.of(name, form.times, form.labels) for name, form in forms.items()]
        lines = styled(path, "lines")
        structure = Structure((*levels, Level(PHRASES, lines.boundaries, lines.segments)))
        songs.append(TrainingSong.of(path.stem, Features.load(path), [(structure, {})]))
    model = Trainer(songs).validated("timed")
    figures = {"cpu": round(time.process_time() - start, 1), "levels": len(model.levels), "songs": len(model.songs)}
    seconds = []
    for song in songs:
        start = time.process_time()
        _continued([(Level(SECTIONS, (lines := song.structures[0][PHRASES]).boundaries, lines.segments), song.cues)])
        seconds.append(time.process_time() - start)
    return figures | {"slowest_continuation": round(max(seconds), 3)}


PARTS: dict[str, Callable[[], dict[str, Any]]] = {
    part.__name__: part for part in (continuing, continuing_crossed, learning, calibration, curve, audio, speed)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (all)")
    names = parser.parse_args().parts or list(PARTS)
    if unknown := set(names) - set(PARTS):
        parser.error(f"there is no part named {unknown.pop()}")
    figures = {}
    with threadpool_limits(1):
        for name in names:
            figures[name] = PARTS[name]()
            print(name, figures[name], file=sys.stderr)
    report(figures)


if __name__ == "__main__":
    main()
