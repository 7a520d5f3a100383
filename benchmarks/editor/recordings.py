"""The recordings that the editor is measured on, all synthesised."""

from pathlib import Path

import av
import numpy as np

from analysis import synth
from analysis.audio.decode import SAMPLE_RATE
from analysis.audio.playback import AudioWriter

CLICK_RATE = 44_100
#: Seconds. They are uneven, so that no click falls at the same place in a frame of the codec as another.
CLICKS = [round(5 + 19.137 * n, 3) for n in range(12)]


def music(path: Path, seconds: float) -> Path:
    """A demo song, repeated to this length."""
    song, left = synth.DEMO_SONGS[0].render(), int(seconds * SAMPLE_RATE)
    with AudioWriter(path, SAMPLE_RATE, 1, encoding=path.suffix) as writer:
        while left > 0:
            writer.write(song[None, :left])
            left -= len(song)
    return path


def click_track(path: Path) -> Path:
    """Four minutes of VBR MP3: clicks over a soft hum, with bursts of hiss that make the bit rate swing."""
    time = np.arange(240 * CLICK_RATE) / CLICK_RATE
    hiss = np.random.default_rng(0).normal(0, 0.02, len(time)) * (np.sin(time / 3) > 0.3)
    samples = (0.05 * np.sin(2 * np.pi * 220 * time) + hiss).astype(np.float32)
    for click in CLICKS:
        samples[round(click * CLICK_RATE) :][:64] = 0.9
    with av.open(str(path), "w") as file:
        stream = file.add_stream("mp3", CLICK_RATE, {"flags": "+qscale", "global_quality": "472"}, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="fltp", layout="mono")
        frame.rate = CLICK_RATE
        packets = [*stream.encode(frame), *stream.encode(None)]
        if max(packet.size for packet in packets) < 2 * min(packet.size for packet in packets):
            raise RuntimeError("the encoder did not vary the bit rate")
        file.mux(packets)
    return path
