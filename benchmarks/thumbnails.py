"""Every way to find a chorus, ranked by its overlap with the best-matching annotated one, on Billboard and real/."""

import argparse
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from analysis.audio.features import SHAPES, Features
from analysis.batch import load
from analysis.display.excerpts import Excerpt, chorus, published_thumbnail, thumbnail
from analysis.engine.training.corpus import TEST_FOLD, fold_of
from analysis.methods import METHODS, run
from analysis.methods.catalogue import LONGEST_THUMBNAIL, SHORTEST_THUMBNAIL
from analysis.methods.thumbnailers import THUMBNAILERS
from analysis.metrics.excerpts import Span, chorus_overlap
from analysis.structure import FUNCTIONS
from benchmarks import real_songs
from benchmarks.common import corpus, report
from benchmarks.methods import untuned_songs

SHORTEST = float(SHORTEST_THUMBNAIL.default)
LONGEST = float(LONGEST_THUMBNAIL.default)
RANDOM_SECONDS = 20.0
RANDOM_PLACES = 200


def finders() -> dict[str, Callable[[Features], Excerpt | None]]:
    """The published thumbnailers, the thumbnail by fitness, and the chorus of each segmenter that names one."""
    naming = [name for name, method in METHODS.items() if FUNCTIONS in method.levels]
    return {
        **{name: partial(published_thumbnail, name, shortest=SHORTEST, longest=LONGEST) for name in THUMBNAILERS},
        "fitness": lambda features: thumbnail(features, SHORTEST, LONGEST)[0],
        **{name: partial(_named_chorus, name) for name in naming},
    }


def _named_chorus(method: str, features: Features) -> Excerpt | None:
    return chorus(run(method, features).structure[FUNCTIONS])


def billboard(songs: list[str]) -> Iterator[tuple[Features, list[Span]]]:
    """Each song's features and annotated choruses."""
    for song in songs:
        rows = _rows(corpus("billboard") / f"{song}.functions.lab")
        yield load(corpus("billboard") / f"{song}.npz")[0], [(float(a), float(b)) for a, b, c in rows if c == "chorus"]


def real() -> Iterator[tuple[Features, list[Span]]]:
    """The same for the real recordings that have a form."""
    forms = real_songs.forms()
    for path in (path for path in real_songs.recordings() if path.stem in forms):
        features, parts = load(path)[0], forms[path.stem].parts
        spans = pairwise(parts.times.clip(max=features.duration).tolist())
        yield features, [span for span, label in zip(spans, parts.labels, strict=True) if "chorus" in label.split("|")]


def _rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text().splitlines()]


def ranking(songs: Iterator[tuple[Features, list[Span]]]) -> dict[str, dict[str, float]]:
    """Best first, over the songs that have a chorus: mean precision, recall and F, F's standard error, CPU seconds."""
    rows: dict[str, list[list[float]]] = defaultdict(list)
    for features, choruses in songs:
        if not choruses:
            continue
        for feature in filter(features.has, SHAPES):
            features[feature]
        for name, find in finders().items():
            if not rows[name]:
                find(features)
            start = time.process_time()
            found = find(features)
            seconds = time.process_time() - start
            rows[name].append([*_scores((found.start, found.end) if found else None, choruses), seconds])
        starts = np.linspace(0, features.duration - RANDOM_SECONDS, RANDOM_PLACES)
        rows["random"].append([*np.mean([_scores((at, at + RANDOM_SECONDS), choruses) for at in starts], axis=0), 0])
    figures = {name: _summary(np.array(each)) for name, each in rows.items()}
    return dict(sorted(figures.items(), key=lambda item: -item[1]["f"]))


def _scores(excerpt: Span | None, choruses: list[Span]) -> tuple[float, float, float]:
    overlap = chorus_overlap(excerpt, choruses)
    assert overlap is not None
    return overlap.triple(1)


def _summary(rows: np.ndarray) -> dict[str, float]:
    means = dict(zip(("precision", "recall", "f", "seconds"), rows.mean(axis=0).round(3).tolist(), strict=True))
    return {"songs": len(rows), **means, "error": round(float(rows[:, 2].std(ddof=1) / len(rows) ** 0.5), 3)}


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    threadpool_limits(1)
    # The engine was not trained on these songs, and no thumbnailer's constants were chosen on them.
    unseen = [song for song in untuned_songs() if fold_of(song) == TEST_FOLD]
    figures = {"billboard": ranking(billboard(unseen)), "real": ranking(real())}
    for name, ranked in figures.items():
        for finder, row in ranked.items():
            print(f"{name:<10}{finder:<12}", *(f"{key} {value}" for key, value in row.items()), file=sys.stderr)
    report(figures)


if __name__ == "__main__":
    main()
