"""What the voice detector might have made of a Billboard song, which has no audio.

The annotation tells which lines are sung. The words are invented: a chorus mostly repeats its own, and a verse mostly
repeats only its tune. How well the detector hears either varies widely from song to song.
"""

import numpy as np

from analysis.audio.voice import WORDS_SIZE
from analysis.engine.streams import FRAME, levelled, window_means
from analysis.engine.training.corpus import Labelled, Song
from analysis.layers import sigmoid

#: The chance that a section has the words of the last one with its letter.
_REPEATS = {"verse": 0.13, "pre-chorus": 0.65, "chorus": 0.9, "bridge": 0.6, "outro": 0.75}
#: The chance that a line which the voice does not lead has some voice all the same.
_AD_LIBS = {"intro": 0.12, "outro": 0.3, "inst": 0.08, "silence": 0.0}


def simulated_voice(song: Song, rng: np.random.Generator) -> np.ndarray | None:
    """A stream like `Streams.voice`, or None if the song does not say where it is sung."""
    if not (song.sung and song.functions and (song.sung.labels == "voice").mean() > 0.2):
        return None
    times = np.arange(len(song.streams)) * FRAME
    middles = (song.sung.times[:-1] + song.sung.times[1:]) / 2
    form = song.readings[0]
    singing = _singing(song.sung, form.at(middles), song.functions.at(middles), times, rng)
    words = _words(form, song.sung, _roles(form, song.functions), times, rng)
    band = levelled(song.streams.harmony).reshape(len(times), -1) @ rng.normal(size=(24, WORDS_SIZE))
    band -= window_means(band, -5, 6)
    noise = _syllables(len(times), rng) * rng.uniform(0.15, 1)
    heard = words * singing[:, None] + (band / (band.std() + 1e-6) * rng.uniform(0, 0.6) + noise)
    chances = _detected(singing, form, times, rng)
    # The less sure the detector is of a voice, the fainter is its guess at the words.
    faintest = rng.uniform(0.15, 0.7)
    return np.column_stack([chances, heard * (faintest + (1 - faintest) * chances[:, None])]).astype(np.float32)


def _singing(
    lines: Labelled, letters: np.ndarray, functions: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """1 while the voice sounds. It comes in before or after a line's first bar, and rests at its end."""
    habits = {letter: (rng.normal(0, 0.7), rng.beta(1.2, 6)) for letter in np.unique(letters)}
    singing = np.zeros(len(times))
    for index, (start, end) in enumerate(zip(lines.times, lines.times[1:], strict=False)):
        entry, rest = habits[letters[index]]
        if lines.labels[index] == "voice":
            rest = min(rest * rng.lognormal(0, 0.5), 0.6)
            first, last = start + entry + rng.normal(0, 0.25), end + entry / 2 - rest * min(end - start, 10)
            breath = np.abs(times - (first + last) / 2) < rng.exponential(rest)
            singing[(times > first) & (times < last) & ~breath] = 1
        elif rng.random() < _AD_LIBS.get(functions[index], 0.3):
            first = rng.uniform(start, end)
            singing[(times > first) & (times < first + rng.exponential(2.5))] = rng.uniform(0.5, 1)
        elif index and lines.labels[index - 1] == "voice" and rng.random() < 0.35:
            singing[(times > start - 1) & (times < start + rng.exponential(1.5))] = 1
    return singing


def _detected(singing: np.ndarray, form: Labelled, times: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The detector's chances. Its mistakes last a moment, a section, or every section of a kind.

    It misses a voice that the band buries more often than it hears one where there is none.
    """
    section = form.index(times)
    kinds = np.unique(form.labels, return_inverse=True)[1]
    lasting = rng.standard_t(5, len(kinds))[kinds] * 0.6 + rng.standard_t(4, len(kinds)) * 0.5
    passing = sum(window_means(rng.normal(size=len(times)), 0, n) * n**0.5 * size for n, size in ((8, 1), (35, 0.7)))
    evidence = (window_means(singing, -2, 3) - 0.5) * rng.uniform(3.5, 9)
    evidence -= singing * (rng.exponential(2, len(kinds)) * (rng.random(len(kinds)) < 0.25))[kinds][section]
    return sigmoid((evidence + lasting[section] + passing + rng.normal(-0.3, 0.7)) * rng.uniform(0.8, 1.4))


def _roles(form: Labelled, functions: Labelled) -> np.ndarray:
    """Each section's function. A verse that follows one of another letter and leads to a chorus is a pre-chorus."""
    roles = functions.at((form.times[:-1] + form.times[1:]) / 2).astype(object)
    verses = roles == "verse"
    leading = verses & np.roll(verses, 1) & (form.labels != np.roll(form.labels, 1)) & np.roll(roles == "chorus", -1)
    roles[leading] = "pre-chorus"
    return roles


def _words(
    form: Labelled, lines: Labelled, roles: np.ndarray, times: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Frames × cepstra. A line's sound is part tune, which its place in the section decides, and part text."""
    sections = form.index((lines.times[:-1] + lines.times[1:]) / 2)
    edges = np.searchsorted(times, lines.times - FRAME / 2)
    tune = rng.uniform(0.03, 0.5)
    refrain = rng.random() < (0.3 if "chorus" in roles else 0.7)
    chanted = {letter: rng.random() < 0.3 for letter in np.unique(form.labels)}
    repeating = {role: rng.beta(1.5 * chance, 1.5 * (1 - chance)) for role, chance in _REPEATS.items()}
    repeats = rng.random(len(roles)) < [repeating.get(role, 0.5) for role in roles]
    sounds: dict[tuple, np.ndarray] = {}
    words = np.zeros((len(times), WORDS_SIZE))

    def sound(key: tuple, frames: int) -> np.ndarray:
        if key not in sounds:
            sounds[key] = _syllables(256, rng)
        return np.resize(sounds[key], (frames, WORDS_SIZE))

    for line, section in enumerate(sections):
        letter, role = form.labels[section], roles[section]
        place = line - np.searchsorted(sections, section)
        closing = refrain and line + 1 == np.searchsorted(sections, section, "right")
        if role == "outro" and "chorus" in roles and not chanted[letter]:
            letter = form.labels[roles == "chorus"][0]
        if role in ("chorus", "outro") and chanted[letter]:
            place %= 2
        text = (letter, place) if (repeats[section] or closing) and rng.random() < 0.92 else (line,)
        frames = edges[line + 1] - edges[line]
        melody = sound(("tune", letter, place), frames)
        words[edges[line] : edges[line + 1]] = tune**0.5 * melody + (1 - tune) ** 0.5 * sound(text, frames)
    return words


def _syllables(frames: int, rng: np.random.Generator) -> np.ndarray:
    """Noise that changes as fast as syllables do, and mostly in the first few cepstra."""
    noise = window_means(rng.normal(size=(frames, WORDS_SIZE)), 0, 3)
    return noise * 3.2 / np.arange(1, WORDS_SIZE + 1) ** 0.5
