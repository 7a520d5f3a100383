"""The library's functions. Each only hands its arguments to the `analysis` package, and loads no more than it needs.

Wherever an annotation is asked for, it may be anything that `as_structure` takes. Times are seconds.
"""

from __future__ import annotations

import logging
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from analysis import formats
from analysis.errors import InputError
from analysis.formats import objects
from analysis.formats.fitting import fitted
from analysis.methods import DEFAULT_METHOD
from analysis.readings import Reading, SongReadings, scheme_of
from analysis.scheme import Scheme, as_scheme, offered
from analysis.structure import Structure

if TYPE_CHECKING:
    import jams
    import pandas as pd

    from analysis.display.diagram import Diagram
    from analysis.metrics import Protocol
    from analysis.study.schema import Report

FilePath = str | os.PathLike[str]
logger = logging.getLogger("songform")


def segment(
    audio: FilePath | np.ndarray | tuple[np.ndarray, float],
    sr: float | None = None,
    *,
    method: str | Callable[..., Any] = DEFAULT_METHOD,
    model: FilePath | None = None,
    begun: Any = None,
    scheme: Scheme | FilePath | None = None,
    **parameters: Any,
) -> Structure:
    """Propose the structure of a recording.

    Args:
        audio: An audio file, an .npz of features, or samples as librosa loads them: shape (n,) or (channels, n).
            The pair that `librosa.load` returns does too.
        sr: The samples' rate in Hz.
        method: A name from `songform methods`, or your own function, which may be given as "module:function".
        model: In place of a method, a file that `songform train` wrote.
        begun: In place of a method, an annotation of part of the recording, to be continued in its own convention.
            A `model` then has a say in that.
        scheme: A scheme's file or a template, in whose terms the result is put, or by which `begun` is understood.
        **parameters: The method's own, such as `types=3`.

    Returns:
        The levels that the method gives. The default gives sections, phrases and functions.

    >>> structure = songform.segment("song.mp3", method="foote", types=2)
    >>> structure["sections"].labels
    ['A', 'B', 'A', 'B']
    """
    from analysis import batch
    from analysis.engine.learning.model import TrainedModel
    from analysis.methods import taught

    if isinstance(audio, tuple):
        audio, sr = audio
    if (model is not None or begun is not None) and (method != DEFAULT_METHOD or parameters):
        raise InputError("a model and a begun annotation stand in for the method, so they take none of its parameters")
    sound = Path(audio) if isinstance(audio, str | os.PathLike) else audio
    trained = None if model is None else TrainedModel.load(Path(model))
    scheme = as_scheme(scheme)
    if begun is not None:
        song = fitted(objects.as_song(begun), scheme, [])
        start = Reading(as_structure(song))
        return taught.continuation_of(start, batch.features_of(sound, sr), song.scheme, trained).structure
    if trained:
        proposal = taught.by_model(trained, batch.features_of(sound, sr)).structure
    elif isinstance(sound, Path):
        proposal = batch.of_file(sound, method, parameters).structure
    else:
        proposal = batch.of_samples(sound, sr, method, parameters).structure
    if scheme and not (proposal := offered(proposal, scheme)).levels:
        raise InputError("no level of the scheme has a source that the method gives")
    return proposal


def read(source: FilePath | jams.JAMS, *, format: str | None = None) -> SongReadings:
    """Read one song's annotations.

    Args:
        source: A file in any format that Songform reads, or a `jams.JAMS`.
        format: The file's format, if it is not to be recognised.

    Returns:
        The song. Each of its `readings` has an `annotator`, a `kind` and a `structure`. A repair that was made to the
        file is told as a warning.

    >>> song = songform.read("song.jams")
    >>> [reading.annotator for reading in song.readings]
    ['one', 'two', 'three']
    """
    if not isinstance(source, str | os.PathLike):
        return objects.as_song(source)
    loaded = formats.read(Path(source), format=format)
    _warn(f"{source}: {note}" for note in loaded.notes)
    return loaded.song


def read_corpus(
    *paths: FilePath, format: str | None = None, layout: str | None = None, scheme: Scheme | FilePath | None = None
) -> list[SongReadings]:
    """Read folders, zips or files of many songs.

    Args:
        *paths: Where the corpus is.
        format: The files' format, if it is not to be recognised.
        layout: What the files' names mean, such as "{song}/{annotator}.lab", if it is not to be worked out.
        scheme: A scheme's file or a template, in whose terms the levels are put.

    Returns:
        The songs. Each file that could not be read is told as a warning. The logger "songform" tells the layout and,
        at the level INFO, each repair and each file that was skipped.

    >>> [song.name for song in songform.read_corpus("corpus")]
    ['first', 'second']
    """
    from analysis.formats import corpus

    found = corpus.read_corpus(map(Path, paths), format=format, layout=layout, scheme=as_scheme(scheme))
    if not found.songs:
        raise InputError(str(next(iter((*found.failures, *found.skipped)), "there is no annotation there")))
    _warn(map(str, found.failures))
    logger.warning("layout: %s; %d skipped, %d noted", found.layout, len(found.skipped), len(found.notes))
    for remark in (*found.skipped, *found.notes):
        logger.info("%s", remark)
    return list(found.songs)


def write(annotations: Any, folder: FilePath, *, format: str = "jams") -> list[Path]:
    """Write a song, or one annotation, to files that are named after the song.

    Args:
        annotations: A song or an annotation.
        folder: Where to write. It is made if need be.
        format: Such as "jams", "lab" or "csv".

    Returns:
        The files. What the format cannot hold is told as a warning.

    >>> [path.name for path in songform.write(songform.read("song.jams"), "out", format="csv")]
    ['song.csv']
    """
    written = formats.write(objects.as_song(annotations), format)
    _warn(f"{format} leaves out {loss}" for loss in written.losses)
    Path(folder).mkdir(parents=True, exist_ok=True)
    return written.save(Path(folder))


def as_structure(annotation: Any) -> Structure:
    """Turn another library's annotation into a `Structure`.

    Args:
        annotation: (start, end, label) rows, a dictionary of such rows by level, a DataFrame with those columns,
            mir_eval's (intervals, labels) for one level or a hierarchy, MSAF's (boundaries, labels), a `jams.JAMS` or
            `jams.Annotation`, or a file.

    Returns:
        Its structure. A lone level is called "sections".

    >>> songform.as_structure([(0, 10, "A"), (10, 25, "B")])["sections"].times
    [0.0, 10.0, 25.0]
    """
    return objects.as_structure(annotation)


def compare(reference: Any, estimate: Any, *, levels: tuple[str, str] | None = None, **protocol: Any) -> dict[str, Any]:
    """Score one annotation against another, as `songform compare --json` does.

    Args:
        reference: An annotation, or a song. Against several annotators, the scores are means.
        estimate: The annotation to score.
        levels: A level of the reference and one of the estimate, to compare just those.
        **protocol: Scoring options, such as `scheme="jazz"`, `tolerances=(1.0,)`, `merge_primes=True` or
            `label_map={"prechorus": "chorus"}`, which may be a file too.

    Returns:
        The measures of each level under "levels", beside those of the whole, such as "l_measure".

    >>> scores = songform.compare([(0, 10, "A"), (10, 30, "B")], [(0, 11, "A"), (11, 30, "B")])
    >>> scores["levels"]["sections"]["boundary_f_3"]
    1.0
    """
    from analysis.study import comparison

    songs = [fitted(objects.as_song(side), as_scheme(protocol.get("scheme")), []) for side in (reference, estimate)]
    chosen = _protocol([song for song in songs if song.scheme][:1], **protocol)
    pairs = comparison.pairs_of(songs[0].readings, songs[1].readings)
    _warn(filter(None, [comparison.misfit(pairs, songs[0].duration)]))
    if levels := levels or comparison.unlike_levels(pairs, chosen):
        pairs = [comparison.on_levels(pair, *levels) for pair in pairs]
    return comparison.comparison(pairs, chosen)


def agreement(
    corpus: FilePath | Iterable[Any],
    *,
    seed: int = 0,
    include_exposed: bool = False,
    split: str = "",
    check: int = 0,
    **protocol: Any,
) -> Report:
    """Study the agreement in a corpus, as `songform agreement --json` does.

    Args:
        corpus: A folder or zip, or songs.
        seed: For resampling and the baselines.
        include_exposed: Count work that was made after seeing another annotation.
        split: Study only this split of a release, such as "test".
        check: Score so many pairs again with mir_eval, and say so in the method paragraph.
        **protocol: Scoring options, as for `compare`.

    Returns:
        The report. `to_frame` makes a table of its means.

    >>> songform.agreement("corpus")["counts"]["pairs"]
    6
    """
    from analysis.study.report import study

    scheme = as_scheme(protocol.get("scheme"))
    given = read_corpus(corpus, scheme=scheme) if isinstance(corpus, str | os.PathLike) else objects.as_songs(corpus)
    songs = [fitted(song, scheme, []) for song in given]
    return study(songs, _protocol(songs, **protocol), seed, include_exposed=include_exposed, split=split, check=check)


def consensus(song: Any, *, method: str = "vote", scheme: Scheme | FilePath | None = None) -> Structure:
    """Merge people's annotations of one song. Algorithms have no vote.

    Args:
        song: A song, its file, a `jams.JAMS`, or a list of structures.
        method: "vote", or "central" for the annotation that is closest to the others.
        scheme: What the levels mean: a scheme's file, or a template such as "jazz".

    Returns:
        The merged structure. After a vote, each boundary's confidence is its share of the votes.

    >>> songform.consensus("song.jams")["sections"].labels
    ['A', 'B', 'A', 'B']
    """
    from analysis.study import consensus as merging

    song = fitted(objects.as_song(song), as_scheme(scheme), [])
    return merging.consensus(song.readings, method, song.scheme).structure


def plot(*annotations: Any, title: str | None = None, levels: Sequence[str] = (), column: bool = False) -> Diagram:
    """Draw a form diagram: annotations one above the other.

    Args:
        *annotations: Songs or annotations.
        title: By default the first song's.
        levels: The names of the levels to draw; by default all.
        column: Draw it for one column of a paper.

    Returns:
        A matplotlib figure, 7 inches wide, or 3.3 for a column. A notebook shows it, and `savefig` writes it.

    >>> songform.plot("song.jams", songform.segment("song.mp3")).savefig("form.pdf")
    """
    from analysis.display.diagram import diagram

    songs = [objects.as_song(each) for each in annotations]
    title = next((song.title for song in songs), "") if title is None else title
    return diagram([reading for song in songs for reading in song.readings], title=title, levels=levels, column=column)


def to_jams(annotations: Any) -> jams.JAMS:
    """Convert to the jams library's object.

    Args:
        annotations: A song or an annotation.

    Returns:
        A validated `jams.JAMS`, which `read` takes back without loss.

    >>> songform.to_jams([(0, 10, "A"), (10, 25, "B")]).annotations[0].namespace
    'segment_open'
    """
    return objects.to_jams(objects.as_song(annotations))


def to_mir_eval(annotation: Any, level: str | Sequence[str] | None = None) -> tuple[Any, Any]:
    """Convert to mir_eval's intervals and labels.

    Args:
        annotation: An annotation.
        level: A level's name, by default the coarsest's. A list of names gives a hierarchy.

    Returns:
        An (n, 2) array of starts and ends, and n labels; for a hierarchy, a list of each. Gaps are left out.

    >>> intervals, labels = songform.to_mir_eval([(0, 10, "A"), (10, 25, "B")])
    >>> intervals.tolist(), labels
    ([[0.0, 10.0], [10.0, 25.0]], ['A', 'B'])
    """
    song = objects.as_song(annotation)
    if level is None or isinstance(level, str):
        return objects.to_intervals(objects.level_of(song, level))
    pairs = [objects.to_intervals(objects.level_of(song, name)) for name in level]
    return [intervals for intervals, _ in pairs], [labels for _, labels in pairs]


def to_frame(result: Any) -> pd.DataFrame:
    """Convert to a pandas DataFrame.

    Args:
        result: An annotation, a song, a list of songs, what `compare` or `agreement` returned, or one of a
            report's "leaderboards".

    Returns:
        For annotations, a row for each segment or mark, with the columns level, start, end, label, confidence (of
        the start), label_confidence, alternatives, note, song, annotator and kind, and one for each attribute. For
        scores, a row for each level and measure, and in a leaderboard for each algorithm.

    >>> songform.to_frame([(0, 10, "A"), (10, 25, "B")])[["level", "start", "end", "label"]]
          level  start   end label
    0  sections    0.0  10.0     A
    1  sections   10.0  25.0     B
    """
    if isinstance(result, Mapping) and (isinstance(result.get("levels"), Mapping) or "human_distributions" in result):
        from analysis.study.frames import score_frame

        return score_frame(result)
    return objects.segment_frame(objects.as_songs(result if objects.are_songs(result) else [result]))


def frame_labels(annotation: Any, times: float | np.ndarray, *, level: str | None = None, fill: str = "") -> np.ndarray:
    """Give each frame its label, for training.

    Args:
        annotation: An annotation.
        times: The frames' times, as `librosa.times_like` gives them; or the seconds between frames, from 0 to the end.
        level: A level's name, by default the coarsest's.
        fill: The label of gaps, and of time outside the annotation.

    Returns:
        An array of text, with one label for each frame.

    >>> songform.frame_labels([(0, 2, "A"), (2, 3, "B")], 0.5).tolist()
    ['A', 'A', 'A', 'A', 'B', 'B']
    """
    return objects.labels_at(objects.level_of(objects.as_song(annotation), level), times, fill)


def _protocol(
    songs: list[SongReadings], /, scheme: Scheme | FilePath | None = None, label_map: Any = None, **options: Any
) -> Protocol:
    from analysis.metrics import Protocol
    from analysis.study import label_maps

    classes = label_maps.label_map(label_map) if label_map else ()
    return Protocol(scheme=as_scheme(scheme) or scheme_of(songs), label_map=classes, **options)


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=3)
