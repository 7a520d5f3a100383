"""The retraining command, run whole on a few made-up songs and sounds."""

import io
import json
import struct
import subprocess
import sys
import wave
from importlib.util import find_spec
from pathlib import Path

import mido
import numpy as np
import pytest

from analysis.audio.features import Features
from analysis.audio.voice import voice_features
from analysis.engine.model import Model, shipped
from analysis.engine.proposal import propose
from analysis.engine.streams import FRAME
from analysis.engine.training.corpus import TEST_FOLD, fold_of
from analysis.engine.training.voice import RATE, sources

SOUND_FONT = Path("/usr/share/sounds/sf2/TimGM6mb.sf2")
NAMES = [f"{number:03}" for number in range(1, 100)]
SEEN = [name for fold in (1, 2) for name in [name for name in NAMES if fold_of(name) == fold][:2]]
UNSEEN = next(name for name in NAMES if fold_of(name) == TEST_FOLD)
FUNCTIONS = ["intro", "verse", "chorus", "verse", "chorus"]

pytestmark = pytest.mark.skipif(
    not (SOUND_FONT.exists() and find_spec("torch")),
    reason="needs the extra `train`, fluidsynth and timgm6mb-soundfont",
)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def lab(labels, seconds):
    return "".join(f"{i * seconds}\t{(i + 1) * seconds}\t{label}\n" for i, label in enumerate(labels))


def midi(seed):
    track = mido.MidiTrack()
    for index, note in enumerate(np.random.default_rng(seed).integers(50, 80, 100).tolist()):
        track.append(mido.Message("note_on", channel=index % 2, note=note))
        track.append(mido.Message("note_off", channel=index % 2, note=note, time=480))
    mido.MidiFile(tracks=[track]).save(file=(file := io.BytesIO()))
    return file.getvalue()


def syllables(seconds, hertz):
    time = np.arange(seconds * RATE) / RATE
    samples = sum(np.sin(2 * np.pi * hertz * k * time) / k for k in range(1, 20)) * np.sin(9 * time) ** 2
    with wave.open(file := io.BytesIO(), "wb") as out:
        out.setparams((1, 2, RATE, 0, "NONE", ""))
        out.writeframes((samples * 8000).astype("<i2").tobytes())
    return file.getvalue()


def chroma(seed):
    chords = np.random.default_rng(seed).random((3, 5, 12)) ** 4
    return np.repeat(chords[[0, 1, 2, 1, 2]].reshape(-1, 12), round(2 / FRAME), axis=0)


def make_corpora(folder):
    for name in SEEN:
        write(folder / f"billboard/{name}.sections.lab", lab("ABCBC", 10))
        write(folder / f"billboard/{name}.functions.lab", lab(FUNCTIONS, 10))
        write(folder / f"billboard/{name}.phrases.lab", lab("-" * 10, 5))
        write(folder / f"billboard_voice/{name}.voice.lab", lab(["-"] * 2 + ["voice"] * 8, 5))
        np.savez(folder / f"billboard/{name}.npz", chroma=chroma(int(name)), hop=FRAME)
        write(folder / f"pop909/{name}.mid", midi(int(name)))
        for annotator in (1, 2):
            write(folder / f"pop909/{name}.annotator{annotator}.lab", lab("iABAB", 10))
        rows = (f"{10 * i} {label}\n" for i, label in enumerate([*FUNCTIONS, "end"]))
        write(folder / f"harmonix/segments/{name}.txt", "".join(rows))
    for pattern in ("billboard/{}.npz", "billboard_voice/{}.voice.lab", "pop909/{}.mid", "harmonix/segments/{}.txt"):
        write(folder / pattern.format(UNSEEN), "Fold 0: loading this fails")


def make_sounds(folder):
    line, count = syllables(2, 140), 40
    table = b"".join(struct.pack(">12sBII", b"%d.SB" % i, 1, 15 + 21 * count, len(line)) for i in range(count))
    write(folder / sources.SPEECH, bytes(13) + count.to_bytes(2, "big") + table + line)
    write(folder / sources.RECORDED_MUSIC / "track1.ogg", syllables(10, 220))
    score = midi(0)
    wad = b"IWAD" + struct.pack("<II", 1, 12 + len(score)) + score + struct.pack("<II8s", 12, len(score), b"D_E1M1")
    write(folder / sources.SCORES / "freedoom1.wad", wad)
    write(folder / sources.SOUND_FONT, SOUND_FONT.read_bytes())


def train(*arguments):
    command = [sys.executable, "-m", "analysis.engine.training", *arguments]
    return subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2])


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("training")
    make_corpora(folder / "corpora")
    make_sounds(folder / "sounds")
    options = ["--sounds", folder / "sounds", "--out", folder / "out", "--songs=4", "--steps=6", "--folds=1"]
    return folder, train(folder / "corpora", *options)


def test_training_never_loads_fold_0(trained):
    _, done = trained
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1])["Billboard: sections"]["songs"] == 2
    assert sorted([*SEEN, UNSEEN]).index(UNSEEN) < 4, "the unreadable song must be among those that --songs takes"


def test_training_writes_weights_like_the_shipped_ones_that_work(trained):
    folder, _ = trained
    model = Model.load(folder / "out/weights.npz")

    def shapes(each):
        parts = (each.steps[0], each.segments[0], each.sung_steps[0], each.sung_segments[0], each.spans, each.decoding)
        return [{name: array.shape for name, array in part.items()} for part in parts]

    assert shapes(model) == shapes(shipped())
    assert propose(Features({"chroma": chroma(0)}, FRAME), model).names == ["sections", "phrases", "functions"]
    with np.load(folder / "out/voice.npz") as weights:
        heard = voice_features(np.random.default_rng(0).standard_normal(50_000, np.float32), dict(weights))
    assert heard["words"].shape == (25, 10)
    assert np.isfinite(heard["words"]).all()


def test_a_missing_corpus_is_named(tmp_path):
    done = train(tmp_path, "--out", tmp_path / "out")
    assert done.returncode == 1
    assert done.stderr.strip().endswith("billboard/*.npz: too few songs to train on")


def test_a_trial_run_never_replaces_the_shipped_weights(tmp_path):
    done = train(tmp_path, "--steps=6")
    assert done.returncode == 1
    assert "needs --out" in done.stderr
