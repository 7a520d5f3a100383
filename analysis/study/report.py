"""An agreement study of a corpus, as one JSON object. `docs/agreement.md` lists its keys."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain, filterfalse
from typing import IO, Any, cast

import numpy as np
from numpy.typing import NDArray

from analysis.formats.corpus import natural
from analysis.metrics import DEFAULT, Comparer, Protocol
from analysis.metrics.registry import FUNCTION_ACCURACY
from analysis.metrics.spans import impossible
from analysis.readings import ALGORITHM, HUMAN, Reading, SongReadings, is_superseded
from analysis.structure import FUNCTIONS
from analysis.study import checking
from analysis.study.agreement import compared_pairs
from analysis.study.annotators import annotators, matrix
from analysis.study.baselines import BASELINES, partners
from analysis.study.breakdowns import breakdowns
from analysis.study.columns import all_columns, headline, nest
from analysis.study.estimates import length_of
from analysis.study.functions import name_agreements
from analysis.study.gathering import Gathered, ScoredSong
from analysis.study.leaderboard import leaderboards
from analysis.study.method import method
from analysis.study.sample import Sample
from analysis.study.schema import AlgorithmGroup, ByMeasure, Counts, Leaderboard, Matrix, Overall, Report, SongRow
from analysis.study.score_sheet import score_sheet
from analysis.study.scorer import Scorer
from analysis.study.song_scores import HUMANS, is_exposed, of_kind, score_songs, with_last_independent
from analysis.study.splits import in_split
from analysis.study.statistics import Summary, bootstrap, group_means, numbers, resamples, summarise

#: Songs of an `overview` between two reports of progress.
_AT_ONCE = 200


def study(
    songs: Iterable[SongReadings],
    protocol: Protocol = DEFAULT,
    seed: int = 0,
    *,
    include_exposed: bool = False,
    failed: Mapping[str, Sequence[str]] | None = None,
    jobs: int = 1,
    split: str = "",
    check: int = 0,
    brief: bool = False,
    sheet: IO[bytes] | None = None,
    progress: Callable[[Sequence[SongReadings]], Iterable[SongReadings]] = iter,
) -> Report:
    """Score the songs in `jobs` processes, and report on them.

    A reading whose provenance says `"independent": false` was made after seeing another, and is left out unless
    `include_exposed`; its last independent revision counts instead, if the song has it.
    `failed` lists, by song name, the algorithms that gave no usable output. Output that cannot belong to its song
    counts as that too. `split` limits the study to that split's songs, `check` pairs are scored again by mir_eval, and
    `scores.csv` is written to `sheet`. If `brief`, measures that are not `in_summary` are left undefined.
    """
    songs = in_split(list(songs), split) if split else songs
    songs = [
        song if include_exposed else replace(song, readings=with_last_independent(song.readings)) for song in songs
    ]
    exposed = sum(is_exposed(reading) and not is_superseded(reading) for song in songs for reading in song.readings)
    if not include_exposed:
        songs = [replace(song, readings=tuple(filterfalse(is_exposed, song.readings))) for song in songs]
    songs = [song for song in songs if of_kind(song.readings, HUMAN)]
    unusable = {song.name: [*(failed or {}).get(song.name, ()), *_impossible(song)] for song in songs}
    songs = [_without(song, unusable[song.name]) for song in songs]
    protocol = protocol.on(reading.structure for song in songs for reading in of_kind(song.readings, HUMAN))
    firsts = {song.name: of_kind(song.readings, HUMAN)[0].structure for song in songs}
    unrelated = {name: firsts[other] for name, other in partners(firsts, seed).items()}
    work = [(song.readings, unrelated.get(song.name)) for song in songs]
    scores = score_songs(work, Scorer(protocol, brief=brief), jobs)
    scored = [
        ScoredSong(song.name, own, song.title, metadata_of(song.artist, song.metadata), unusable[song.name])
        for song, own in zip(progress(songs), scores, strict=True)
    ]
    scored.sort(key=lambda song: natural(song.name))
    if sheet:
        sheet.writelines(score_sheet(scored, protocol))
    about = f"the {split.strip().casefold()} split" if split else ""
    report = assemble(scored, protocol, seed, exposed=exposed, include_exposed=include_exposed, split=about)
    return checked(report, [song.readings for song in songs], check, protocol) if check else report


def overview(songs: Iterable[SongReadings], protocol: Protocol, progress: Callable[[float], None]) -> Mapping[str, Any]:
    """Only the annotators' headline scores and the `method` of the songs' `study`, in a tenth of its time.

    Every person's annotation counts. `progress` is told the share that is done.
    """
    ordered = sorted(songs, key=lambda song: natural(song.name))
    people = [humans for song in ordered if (humans := of_kind(song.readings, HUMAN))]
    protocol = protocol.on(human.structure for humans in people for human in humans)
    scheme = protocol.scheme
    pairs = [[(own[i].structure, own[j].structure) for i, j in compared_pairs(len(own))] for own in people if own[1:]]
    shared = (name for own in pairs for a, b in own for name in scheme.names_in(a) if name in scheme.names_in(b))
    columns = headline(all_columns(tuple(scheme.ordered(shared)), protocol))
    only, means = frozenset(column.metric for column in columns), [np.empty((0, len(columns)))]
    for start in range(0, len(pairs), _AT_ONCE):
        progress(start / len(pairs))
        part = pairs[start : start + _AT_ONCE]
        table = Comparer(protocol).table(list(chain.from_iterable(part)), columns, only, mutual=True)
        means.append(group_means(table, np.arange(len(part)).repeat(list(map(len, part))), len(part)))
    scores: dict[str, Any] = dict(nest(columns, summarise(np.concatenate(means))))
    resamples.cache_clear()
    if not scores[FUNCTION_ACCURACY]["songs"]:
        del scores[FUNCTION_ACCURACY]
    counts = _counts([[human.annotator for human in humans] for humans in people], 0)
    about = {"counts": counts, "include_exposed": False, "split": "", "seed": 0, "leaderboards": []}
    return scores | {"method": method(cast(Report, scores | about), protocol)}


def checked(report: Report, songs: Sequence[Sequence[Reading]], pairs: int, protocol: Protocol) -> Report:
    """`report` with the result of having mir_eval score so many `pairs` of the readings of `songs` again."""
    result = report.copy()
    result["check"] = checking.check(songs, pairs, protocol, report["seed"])
    result["method"] = method(result, protocol)
    return result


def _impossible(song: SongReadings) -> list[str]:
    return [each.annotator for each in of_kind(song.readings, ALGORITHM) if impossible(each.structure, length_of(song))]


def _without(song: SongReadings, algorithms: Container[str]) -> SongReadings:
    kept = (each for each in song.readings if each.kind != ALGORITHM or each.annotator not in algorithms)
    return replace(song, readings=tuple(kept))


def metadata_of(artist: str, metadata: Mapping[str, str]) -> Mapping[str, str]:
    """The columns that a song's scores can be broken down by."""
    return {"artist": artist, **metadata} if artist else metadata


def assemble(
    songs: Iterable[ScoredSong],
    protocol: Protocol,
    seed: int,
    *,
    exposed: int = 0,
    include_exposed: bool = False,
    split: str = "",
) -> Report:
    """The report on scored songs, in the `natural` order of their names. `split` says which they are."""
    scores = Gathered(songs, protocol)
    compared = [song for song in scores.songs if len(song.annotators) > 1]
    levels = protocol.scheme.ordered(level for song in compared for level in song.shared)
    sample = Sample.of(scores, compared, levels, protocol, seed)
    sample = replace(sample, columns=tuple(one for one in sample.columns if one.describe(protocol).symmetric))
    brief = sample.brief
    table = brief.table(HUMANS)
    people, pairs = annotators(sample, levels), matrix(brief)
    del scores.pairs, scores.habits  # Here and below, what is no longer needed makes room for the rest.
    names, classes = name_agreements(sample), name_agreements(sample, by_class=True)
    del scores.coincidences
    report: Report = {
        **_overall(sample),
        "agreement": bootstrap((song.agreement for song in compared), seed=seed),
        "counts": _counts([song.annotators for song in scores.songs], exposed),
        "distributions": brief.distributions(table),
        "functions": names.get(FUNCTIONS),
        "names": names,
        "classes": classes,
        "annotators": people,
        "matrix": pairs,
        "breakdowns": breakdowns(sample),
        "per_song": [],
        "leaderboards": leaderboards(scores, protocol, seed),
        "protocol": protocol.to_dict(),
        "scheme": protocol.scheme.to_dict() if protocol.scheme and protocol.scheme.stated else None,
        "seed": seed,
        "include_exposed": include_exposed,
        "song_ids": [{"name": song.name, "id": song.id} for song in scores.songs if song.algorithms],
        "split": split,
        "method": "",
    }
    resamples.cache_clear()
    del scores.means
    report["per_song"] = _per_song(brief, table)
    report["method"] = method(report, protocol)
    return report


def _overall(sample: Sample) -> Overall:
    """The annotators' scores, the baselines' on the very same songs, and where a score was undefined."""
    undefined = np.isnan(sample.table(HUMANS))

    def summary(row: int) -> ByMeasure[Summary]:
        table = sample.table(row)
        table[undefined] = np.nan
        return sample.summary(table)

    humans, baselines = summary(HUMANS), {name: summary(row) for row, name in enumerate(BASELINES, 1)}
    lacking = {
        level: sum(bool(level) and level not in song.shared for song in sample.songs)
        for level in {column.level for column in sample.columns}
    }
    counts = [
        int(count) - lacking[column.level] for column, count in zip(sample.columns, undefined.sum(0), strict=True)
    ]
    return {**humans, "undefined": nest(sample.columns, counts), "baselines": baselines}


def _counts(songs: Sequence[Sequence[str]], exposed: int) -> Counts:
    """From each song's annotators."""
    readings = list(map(len, songs))
    return {
        "songs": len(songs),
        "compared_songs": sum(count > 1 for count in readings),
        "readings": sum(readings),
        "most_readings": max(readings, default=0),
        "pairs": sum(len(compared_pairs(count)) for count in readings),
        "annotators": len(set(chain.from_iterable(songs))),
        "exposed": exposed,
    }


def _per_song(sample: Sample, table: NDArray) -> list[SongRow]:
    """Hardest first."""
    rows: list[SongRow] = [
        {
            "name": song.name,
            "title": song.title,
            "id": song.id,
            "annotators": len(song.annotators),
            "agreement": song.agreement,
            **nest(sample.columns, numbers(scores)),
        }
        for song, scores in zip(sample.songs, table, strict=True)
    ]
    return sorted(rows, key=lambda row: (row["agreement"] is None, row["agreement"]))


def without(report: Report, annotator: str, algorithms: Container[str]) -> Report:
    """The report without the rows about one person, and about these algorithms. Its totals stay as they are."""
    matrix: Matrix = {
        "annotators": [other for other in report["matrix"]["annotators"] if other != annotator],
        "pairs": [pair for pair in report["matrix"]["pairs"] if annotator not in (pair["first"], pair["second"])],
    }
    boards = (_board_without(board, annotator, algorithms) for board in report["leaderboards"])
    return report | {
        "annotators": [row for row in report["annotators"] if row["name"] != annotator],
        "matrix": matrix,
        "leaderboards": [board for board in boards if board["entries"]],
    }


def _board_without(board: Leaderboard, annotator: str, names: Container[str]) -> Leaderboard:
    """It shares with `board` all that stays, such as each song's scores."""
    board = board.copy()
    board["entries"] = [entry.copy() for entry in board["entries"] if entry["name"] not in names]
    board["tests"] = [test for test in board["tests"] if test["first"] not in names and test["second"] not in names]
    for entry in (entry for entry in board["entries"] if "annotators" in entry):
        entry["annotators"] = [row for row in entry["annotators"] if row["name"] != annotator]
    if "breakdowns" in board:
        board["breakdowns"] = {
            column: [_group_without(group, names) for group in groups] for column, groups in board["breakdowns"].items()
        }
    return board


def _group_without(group: AlgorithmGroup, names: Container[str]) -> AlgorithmGroup:
    return group | {"algorithms": {name: scores for name, scores in group["algorithms"].items() if name not in names}}
