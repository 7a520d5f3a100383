"""Train the engine and its voice detector, write their weights, and print the cross-validated scores."""

import argparse
import json
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from analysis.audio import voice
from analysis.engine.learning import continuation
from analysis.engine.model import WEIGHTS, Model
from analysis.engine.training import conventions, fitting
from analysis.engine.training.cache import Cache
from analysis.engine.training.corpus import FOLDS, training_files
from analysis.engine.training.tuning import tuned
from analysis.engine.training.validation import cross_validated, held_out
from analysis.engine.training.voice import sources
from analysis.errors import InputError

#: Optimiser steps for each kind of network.
_STEPS = {"steps": 4800, "segments": 1600, "sung_steps": 1500, "sung_segments": 2400, "voice": 9000}


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command with `arguments`, which default to those of the process."""
    options = _parser().parse_args(arguments)
    if (options.songs or options.steps) and not options.out:
        sys.exit("a trial run needs --out, so that it does not replace the weights in the package")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cache = Cache(options.cache)
    try:
        if options.sounds:
            _check_sounds(options.sounds)
        corpora = fitting.Corpora.read(options.corpora, options.songs, cache)
    except InputError as error:
        sys.exit(str(error))
    if options.out:
        options.out.mkdir(parents=True, exist_ok=True)

    def target(shipped: Path) -> Path:
        return options.out / shipped.name if options.out else shipped

    folds = range(1, options.folds + 1)
    counts = {kind: options.steps or count for kind, count in _STEPS.items()}
    model = _networks(corpora, folds, counts, cache)
    cuttings = list(held_out(model, folds, corpora))
    model = tuned(model, cuttings)
    figures = cross_validated(model, cuttings)
    del cuttings  # They hold most of the memory.
    model.save(target(WEIGHTS))
    continuer = conventions.retrained(model, options.corpora / "billboard", options.songs)
    continuer.save(target(continuation.WEIGHTS))
    if options.sounds:
        pop909 = training_files(options.corpora / "pop909", "*.mid")
        share = min(options.songs / 400, 1) if options.songs else 1
        weights = fitting.voice_weights(options.sounds, pop909, share, counts["voice"], cache)
        np.savez(target(voice.WEIGHTS), allow_pickle=False, **{k: w.astype(np.float16) for k, w in weights.items()})
    print(json.dumps(figures))


def _networks(corpora: fitting.Corpora, folds: range, counts: dict[str, int], cache: Cache) -> Model:
    """A model without a decoding, whose networks took `counts` optimiser steps."""
    steps = fitting.step_weights(corpora, folds, counts["steps"], cache)
    segments = fitting.segment_weights(corpora, folds, counts["segments"], cache, sung=False)
    sung_steps = fitting.sung_step_weights(corpora, folds, counts["sung_steps"], cache, steps)
    sung_segments = fitting.segment_weights(corpora, folds, counts["sung_segments"], cache, sung=True)
    return Model(steps, segments, {}, {}, sung_steps, sung_segments)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m analysis.engine.training", description=__doc__)
    parser.add_argument("corpora", type=Path, help="holds billboard/, billboard_voice/, pop909/ and harmonix/")
    parser.add_argument("--sounds", type=Path, help="the unpacked sound packages; without them the detector is kept")
    parser.add_argument("--out", type=Path, help="a folder for the weights; default: replace those in the package")
    parser.add_argument("--cache", type=Path, help="a folder that keeps each finished stage, so a second run goes on")
    parser.add_argument("--folds", type=int, default=3, choices=range(1, FOLDS), help="networks to train and average")
    parser.add_argument("--steps", type=int, help="take only so many optimiser steps for each network, for a trial run")
    parser.add_argument("--songs", type=int, help="use only so many of each corpus, for a trial run")
    return parser


def _check_sounds(root: Path) -> None:
    for part in (sources.SPEECH, sources.RECORDED_MUSIC, sources.SCORES, sources.SOUND_FONT):
        if not (root / part).exists():
            raise InputError(f"{root / part} is missing; docs/engine.md lists the packages to unpack")
    if not shutil.which("fluidsynth"):
        raise InputError("training the voice detector needs the program fluidsynth")


if __name__ == "__main__":
    main()
