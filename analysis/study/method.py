"""A report's method, in a paragraph that can go into a paper."""

from __future__ import annotations

from importlib.metadata import PackageNotFoundError, version

from analysis.metrics import Protocol, metric_called
from analysis.metrics.aligned import EDGE, MARGIN
from analysis.metrics.registry import FUNCTION_ACCURACY
from analysis.scheme import FREE, MARKS, NAMES
from analysis.study.agreement import MAX_PEERS, figure_parts
from analysis.study.baselines import COARSE_STEP, FINE_STEP
from analysis.study.schema import Counts, Report
from analysis.study.statistics import RESAMPLES
from analysis.wording import counted


def method(report: Report, protocol: Protocol) -> str:
    sentences = [
        *_material(report["counts"], report["include_exposed"], report["split"]),
        *_measures(protocol),
        *_meanings(report, protocol),
        _functions(report, protocol),
        *_statistics(report),
        _check(report),
    ]
    return " ".join(sentence for sentence in sentences if sentence)


def _material(counts: Counts, include_exposed: bool, split: str) -> list[str]:
    left_out, included = (0, counts["exposed"]) if include_exposed else (counts["exposed"], 0)
    return [
        f"We analysed {counted(counts['readings'], 'annotation')} of {counted(counts['songs'], 'song')}",
        f"({split})" * bool(split),
        f"with {_name()}.",
        f"Agreement was measured with symmetric measures on {counted(counts['pairs'], 'pair')} of annotations of the "
        f"{counted(counts['compared_songs'], 'song')} annotated more than once." * bool(counts["pairs"]),
        f"Where a song had more than {MAX_PEERS + 1} annotations, each was compared with {MAX_PEERS} others, and "
        f"the first {MAX_PEERS + 1} served as references." * (counts["most_readings"] > MAX_PEERS + 1),
        f"We left out {counted(left_out, 'further annotation')} made after seeing another annotation." * bool(left_out),
        f"This includes {counted(included, 'annotation')} made after seeing another annotation, and so not independent."
        * bool(included),
    ]


def _measures(protocol: Protocol) -> list[str]:
    *shorter, longest = (f"{tolerance:g}" for tolerance in protocol.tolerances)
    return [
        "Only the music was scored, without the silence marked before and after it: the reference’s for an algorithm "
        f"or a baseline, and that of either annotator between two people. "
        f"An annotation that stopped more than {EDGE:g} s short was padded with unannotated time.",
        f"Boundaries were matched one to one within {', '.join(shorter)} and {longest} s, leaving out those within "
        f"{MARGIN:g} s of the music’s start and end. The scores marked MIREX instead follow mir_eval, and count every "
        "boundary from 0 to the end of the reference, which between two people is the first.",
        f"Label measures used frames of {protocol.frame:g} s and the T-measures a window of {protocol.window:g} s.",
        "Letter case was kept for single letters and ignored in words, A′ was "
        f"{'counted as' if protocol.merge_primes else 'distinct from'} A, and no two unannotated or unnamed stretches "
        "shared a label.",
    ]


def _meanings(report: Report, protocol: Protocol) -> list[str]:
    levels = [protocol.scheme[name] for name in report["levels"]]
    sentences = [
        f"Labels on {level.name} were compared as names."
        for level in levels
        if level.kind == NAMES and level.in_agreement
    ]
    sentences += [
        f"Marks on {level.name} were matched one to one within {level.tolerance:g} s."
        for level in levels
        if level.kind == MARKS
    ]
    if free := [level.name for level in levels if level.place == FREE and level.kind != MARKS]:
        sentences.append(f"The hierarchical measures left out {', '.join(free)}.")
    parts = figure_parts([level.name for level in levels], protocol.scheme)
    titles = [f"{metric_called(metric, protocol).title} on {level}" for level, metric in parts]
    return [*sentences, f"A song’s agreement is the mean of: {'; '.join(titles)}." * (len(parts) > 2)]


def _functions(report: Report, protocol: Protocol) -> str:
    if not any(FUNCTION_ACCURACY in part for part in (report, *(board["humans"] for board in report["leaderboards"]))):
        return ""
    own = f"our own classes ({', '.join(name for name, _ in protocol.label_map)}), any other label being its own class"
    usual = "the seven classes of Wang, Hung and Smith (2022)"
    classes = own if protocol.label_map else usual
    return f"Function accuracy is the share of time with the same function, after mapping labels to {classes}."


def _check(report: Report) -> str:
    if not (check := report.get("check")) or not check["pairs"]:
        return ""
    return (
        f"The boundary and pairwise scores of {counted(check['pairs'], 'pair')} drawn at random were computed again "
        f"with mir_eval {check['mir_eval']}; the largest difference was {check['largest_difference']:.2g}."
    )


def _statistics(report: Report) -> list[str]:
    return [
        "Scores were averaged within each song and then over songs, leaving out undefined scores; 95% intervals are "
        f"percentiles of {RESAMPLES:,} bootstrap resamples of the songs (seed {report['seed']}).",
        f"The baselines are one section, a regular grid of about {COARSE_STEP:g} s ({FINE_STEP:g} s on finer levels), "
        "and the annotation of another song stretched to the same length.",
        "Each algorithm was scored by its mean over a song’s annotators, on the songs for which all algorithms in its "
        "table gave output; differences were tested with two-sided Wilcoxon signed-rank tests over songs, with Holm’s "
        "correction within each measure." * bool(report["leaderboards"]),
    ]


def _name() -> str:
    try:
        return f"Songform {version('songform')}"
    except PackageNotFoundError:
        return "Songform"
