"""The registry of methods. It loads none of them, so the web process can read it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from analysis.errors import InputError
from analysis.methods.parameters import Parameter, beats, choice, seconds
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS

TYPES = Parameter("types", 0, "Number of segment types; 0 lets the method decide", 0, 26)
SEED = Parameter("seed", 0, "Seed of any random choice", 0, 2**32 - 1)

CLIPS = ("thumbnail", "chorus", "summary")
SHORTEST_THUMBNAIL = seconds("shortest", 15, "Shortest thumbnail", 1, 300)
LONGEST_THUMBNAIL = seconds("longest", 45, "Longest thumbnail", 1, 600)
SUMMARY_LENGTH = seconds("summary_length", 30, "Length of the summary", 5, 600)


@dataclass(frozen=True, slots=True)
class Method:
    """`analysis.methods.<name>` is the code. `descriptors` are what it compares unless `feature` names one.

    `version` rises whenever the same input and parameters would give another result.
    """

    name: str
    source: str
    summary: str
    descriptors: tuple[str, ...]
    own_parameters: tuple[Parameter, ...] = ()
    version: str = "1"
    #: The levels that it always gives.
    levels: tuple[str, ...] = (SECTIONS,)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (TYPES, *self.own_parameters, SEED)

    def clean(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value: the one given, checked, or else the default."""
        known = {parameter.name: parameter for parameter in self.parameters}
        for name in given:
            if name not in known:
                raise InputError(f"{self.name} has no parameter {name[:40]!r}; it has {', '.join(known)}")
        return {name: each.clean(given[name]) if name in given else each.default for name, each in known.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.version,
            "default": self.name == DEFAULT_METHOD,
            "reference": self.source,
            "summary": self.summary,
            "features": list(self.descriptors),
            "parameters": [parameter.to_dict() for parameter in self.parameters],
        }


_FEATURE = choice(
    "feature",
    "Compare this feature alone; auto takes those of the method's own that the input has",
    *("auto", "chroma", "bass", "cens", "mfcc", "cqt", "rhythm", "flatness", "contrast", "loudness"),
)
_TRANSPOSE = Parameter("transpose", True, "Find repeats in other keys")
_STRETCH = Parameter("stretch", True, "Find repeats at tempi from 30% slower to 40% faster")


def _kernel(default: float) -> Parameter:
    return seconds("kernel", default, "Whole width of the novelty kernel", 2)


def _threshold(default: float) -> Parameter:
    return Parameter("threshold", default, "Standard deviations by which a peak must top its surroundings", -3, 5)


def _shortest(default: float) -> Parameter:
    return seconds("shortest", default, "Shortest segment")


def _longest(default: float) -> Parameter:
    return seconds("longest", default, "Longest repeated segment", 4, 300)


def _smoothing(default: float) -> Parameter:
    return seconds("smoothing", default, "Length of the smoothing filter", 0, 60)


def _keep(default: float) -> Parameter:
    return Parameter("keep", default, "Share of the similarity matrix that counts as similar", 0.005, 0.5)


_METHODS = (
    Method(
        "auto",
        "Songform's own, supervised like that of Turnbull et al.",
        "Trained networks over repetition, harmony and timbre: sections, phrases and functions, with confidences",
        ("chroma", "bass", "mfcc"),
        levels=(SECTIONS, PHRASES, FUNCTIONS),
    ),
    Method(
        "fmc2d",
        "Nieto and Bello; Serrà, Müller, Grosche and Arcos",
        "Boundaries where the pattern of repetition changes; grouping by 2D Fourier magnitudes, in any key",
        ("chroma", "bass"),
        (
            seconds("memory", 2, "Length of the passages compared", 0, 20),
            _keep(0.02),
            _kernel(32),
            _threshold(0.0),
            _shortest(7),
        ),
    ),
    Method(
        "foote",
        "Foote; Cooper and Foote",
        "Boundaries from a checkerboard kernel; grouping by KL divergence and spectral clustering",
        ("mfcc", "chroma", "bass"),
        (_FEATURE, _kernel(36), _threshold(-0.3), _shortest(8)),
    ),
    Method(
        "peiszer",
        "Peiszer, Lidy and Rauber",
        "Low-passed novelty on beats; grouping by k-means, agglomeration, voting or time warping",
        ("cqt", "mfcc"),
        (
            _FEATURE,
            beats("kernel_beats", 80, "Whole width of the novelty kernel", 4),
            _smoothing(5),
            _threshold(-0.3),
            _shortest(10),
            choice("grouping", "How segments are grouped", "kmeans", "agglomerative", "voting", "dtw"),
            choice("validity", "Index that picks the number of types", "dunn", "davies-bouldin"),
        ),
    ),
    Method(
        "ircam",
        "Peeters",
        "Four fused matrices; rough cuts merged by a distance that favours diagonals, or repeated sequences",
        ("mfcc", "chroma", "flatness", "contrast"),
        (
            _FEATURE,
            choice("mode", "Parts as homogeneous states or as repeated sequences", "state", "sequence"),
            _kernel(40),
            _threshold(0.0),
            _shortest(9),
            Parameter("merge", 0.5, "Greatest distance at which clusters merge", 0, 1),
            Parameter("largest", 0.6, "Greatest share of the song in one cluster", 0.1, 1),
        ),
    ),
    Method(
        "paths",
        "Müller and Kurth",
        "Greedy paths through an enhanced matrix, joined by an approximate transitive hull",
        ("chroma",),
        (_smoothing(10), _keep(0.08), _shortest(10), _threshold(0.4), _TRANSPOSE, _STRETCH),
    ),
    Method(
        "fitness",
        "Müller, Grosche and Jiang",
        "The segment that best explains the song, with its repeats; then the same on what is left",
        ("chroma",),
        (_smoothing(6), _keep(0.08), _shortest(12), _longest(32), _TRANSPOSE, _STRETCH),
    ),
    Method(
        "jensen",
        "Jensen",
        "The cheapest division into homogeneous blocks of timbre, harmony and rhythm",
        ("mfcc", "chroma", "rhythm"),
        (_FEATURE, _smoothing(2), seconds("cost", 1.5, "Price of one more segment", 0.1, 60), _shortest(6)),
    ),
    Method(
        "hmm",
        "Aucouturier and Sandler; Levy and Sandler",
        "Histograms of hidden Markov states, clustered under a constraint of continuity",
        ("cqt",),
        (
            _FEATURE,
            Parameter("states", 40, "Number of hidden states", 2, 120),
            beats("window", 9, "Length of each histogram"),
            beats("neighbourhood", 12, "How far to each side the constraint reaches"),
            _shortest(6),
        ),
    ),
    Method(
        "refraid",
        "Goto",
        "Lines in the time-lag matrix, in every key; names the chorus",
        ("chroma",),
        (_smoothing(4), _shortest(9), _longest(40), _threshold(0.0), _TRANSPOSE),
        levels=(SECTIONS, FUNCTIONS),
    ),
    Method(
        "paulus",
        "Paulus and Klapuri",
        "The description that best fits block and stripe distances, searched among novelty peaks",
        ("mfcc", "chroma", "rhythm"),
        (
            _FEATURE,
            _kernel(24),
            _threshold(-0.3),
            _shortest(4),
            _longest(32),
            Parameter("beam", 12, "Descriptions kept at each candidate boundary", 1, 200),
        ),
    ),
    Method(
        "mauch",
        "Mauch, Noland and Dixon",
        "Greedy choice of repeated chord sequences that last whole bars",
        ("chroma",),
        (
            beats("shortest_beats", 16, "Shortest repeated segment", 4),
            beats("longest_beats", 48, "Longest repeated segment", 4),
            Parameter("correlation", 0.75, "Correlation that nine beats in ten of a repeat must reach", 0, 1),
        ),
    ),
    Method(
        "laplacian",
        "McFee and Ellis",
        "Spectral clustering of a graph of repetition and local timbre, at several levels",
        ("cqt", "mfcc"),
        (
            _FEATURE,
            _keep(0.04),
            _smoothing(7),
            _shortest(4),
            seconds("typical", 8, "Least mean length of a section"),
            Parameter("levels", 2, "Number of nested levels", 1, 8),
        ),
    ),
)

METHODS = {method.name: method for method in _METHODS}
DEFAULT_METHOD = "auto"


def method_named(name: str) -> Method:
    if (method := METHODS.get(name.strip().lower())) is None:
        raise InputError(f"there is no method {name[:40]!r}; choose from {', '.join(METHODS)}")
    return method
