"""Fitting how the networks' views become letters and functions, and the confidence in each."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from analysis.engine.labels import Blend, own_functions, pair_columns
from analysis.engine.training.validation import Labelling

#: An F measure is greatest when the threshold is half of it, and pairwise F is near 0.8.
_SAME_THRESHOLD = 0.4
#: The two views of a shared letter with equal weights, which fitted weights must beat.
_EVEN = np.array([0.5, 0.5, 0, 0, 0, _SAME_THRESHOLD])


def label_decoding(songs: Sequence[Labelling], functions: np.ndarray | None, strict: bool) -> dict[str, np.ndarray]:
    """The part of a row of `Model.decoding` that concerns labels, fitted to the held-out `songs`.

    `functions` is `Blend.functions` for songs that have none to fit it to, and `strict` is `Blend.strict`.
    """

    def score(blend: Blend) -> float:
        """Letters and functions together, since a strict blend splits letters wherever its functions differ."""
        labelled = [(song, song.labels(blend)) for song in songs]
        letters = sum(song.pairwise_f(labels) for song, labels in labelled)
        return letters + sum(song.accuracy(labels) for song, labels in labelled if song.song.functions)

    options = [np.array([share, 1 - share, group]) for share in (0.25, 0.4, 0.55) for group in (0, 0.5, 1.5)]
    best = max((Blend(each, _EVEN, strict) for each in (options if functions is None else [functions])), key=score)
    best = max(best, replace(best, same=_same_weights(songs, best.functions)), key=score)
    row = {"functions": best.functions, "same": best.same, "letter_confidence": _letter_calibration(songs, best)}
    if functions is None:
        labelled = [(song, song.labels(best)) for song in songs]
        row["function_confidence"] = logistic_weights(
            np.vstack([labels.function_evidence() for _, labels in labelled]),
            np.concatenate([song.right_functions(labels) for song, labels in labelled]),
        )
    return row


def logistic_weights(columns: np.ndarray, shares: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The weights of `columns` that best give the logit of `shares`, which lie between 0 and 1."""
    blank = np.zeros((1, columns.shape[1]))
    rows = np.vstack([columns, blank, columns, blank])
    counts = np.r_[weights * shares, 1, weights * (1 - shares), 1]
    outcomes = np.arange(len(rows)) < len(rows) / 2
    return LogisticRegression(fit_intercept=False).fit(rows, outcomes, counts).coef_[0]


def _same_weights(songs: Sequence[Labelling], functions: np.ndarray) -> np.ndarray:
    columns, truth, weights = [], [], []
    for song in songs:
        pairs = np.triu_indices(len(song.seconds), 1)
        columns.append(pair_columns(song.same, own_functions(song.functions, functions))[pairs])
        truth.append(song.truth[pairs])
        weights.append(100 * np.outer(song.seconds, song.seconds)[pairs] / song.seconds.sum() ** 2)
    same = logistic_weights(np.vstack(columns), np.concatenate(truth), np.concatenate(weights))
    return np.append(same, _SAME_THRESHOLD)


def _letter_calibration(songs: Sequence[Labelling], blend: Blend) -> np.ndarray:
    labelled = [(song, song.labels(blend)) for song in songs]
    evidence = np.vstack([labels.letter_evidence() for _, labels in labelled])
    return logistic_weights(evidence, np.concatenate([song.right_letters(labels) for song, labels in labelled]))
