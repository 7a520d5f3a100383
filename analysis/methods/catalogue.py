"""The registry of methods. It loads none of them, so the web process can read it."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from analysis.errors import InputError
from analysis.methods import settings
from analysis.methods.parameters import Parameter
from analysis.methods.process import MethodFailed, MethodProcess
from analysis.methods.settings import Settings
from analysis.methods.thumbnailers import THUMBNAILERS
from analysis.structure import FUNCTIONS, PHRASES, SECTIONS

#: The group of entry points under which a package registers its methods.
ENTRY_POINTS = "songform.methods"
#: For so long an installed method may take to import.
LOADING_SECONDS = 60
#: Of a method, and of its version.
MAX_NAME = 40

#: The groups of a menu, in order. The middle four are the approaches of Paulus, Müller and Klapuri's survey.
APPROACHES = ("Default", "Novelty", "Homogeneity", "Repetition", "Combined", "Installed")
DEFAULT, NOVELTY, HOMOGENEITY, REPETITION, COMBINED, INSTALLED = APPROACHES

CLIPS = ("thumbnail", "chorus", "summary", *THUMBNAILERS)
SHORTEST_THUMBNAIL = Parameter("shortest", 15.0, "Shortest thumbnail", 1, 300, "seconds")
LONGEST_THUMBNAIL = Parameter("longest", 45.0, "Longest thumbnail", 1, 600, "seconds")
SUMMARY_LENGTH = Parameter("summary_length", 30.0, "Length of the summary", 5, 600, "seconds")


@dataclass(frozen=True, slots=True)
class Method:
    """`analysis.methods.<name>` is the code. `descriptors` are what it compares unless `feature` names one.

    `version` rises whenever the same input and parameters would give another result.
    """

    name: str
    source: str
    summary: str
    descriptors: tuple[str, ...]
    settings: type[Settings] = Settings
    version: str = "1"
    #: The levels that it always gives.
    levels: tuple[str, ...] = (SECTIONS,)
    #: Its group in a menu.
    approach: str = INSTALLED

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return self.settings.parameters()

    def clean(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter's value: the one given, checked, or else the default."""
        known = {parameter.name: parameter for parameter in self.parameters}
        for name in given:
            if name not in known:
                raise InputError(f"{self.name} has no parameter {name[:40]!r}; it has {', '.join(known) or 'none'}")
        return {name: each.clean(given[name]) if name in given else each.default for name, each in known.items()}

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "version": self.version,
            "default": self.name == DEFAULT_METHOD,
            "approach": self.approach,
            "reference": self.source,
            "summary": self.summary,
            "features": list(self.descriptors),
            "parameters": [parameter.to_dict() for parameter in self.parameters],
        }


@dataclass(frozen=True, slots=True)
class OwnMethod(Method):
    """Someone's own function, installed through an entry point. `analysis.plugins` runs it."""

    #: `module:function`, or the function itself.
    target: Any = ""

    @property
    def process(self) -> MethodProcess:
        return _process(self.target)

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return _parameters(self.target)


_process = cache(MethodProcess)


@cache
def _parameters(target: str) -> tuple[Parameter, ...]:
    """Asked of another process, so that the web server never imports a model. One that fails says why when it runs."""
    process = MethodProcess(target)
    try:
        return tuple(Parameter(**{**each, "choices": ()}) for each in process.ask({}, LOADING_SECONDS))
    except MethodFailed as error:
        logging.getLogger(__name__).warning("%s", error)
        return ()
    finally:
        process.stop()


def _installed() -> Iterator[OwnMethod]:
    for point in sorted(entry_points(group=ENTRY_POINTS), key=lambda point: point.name):
        about: Any = point.dist.metadata if point.dist else {}
        source = f"The package {about.get('Name')}"
        version = about.get("Version", "")[:MAX_NAME]
        target = f"{point.module}:{point.attr}"
        yield OwnMethod(
            point.name.lower()[:MAX_NAME], source, about.get("Summary", ""), (), version=version, target=target
        )


BUILT_IN = (
    Method(
        "auto",
        "Songform's own, supervised like that of Turnbull et al.",
        "Networks over repetition, harmony, timbre and voice: sections, phrases and functions, with confidences",
        ("chroma", "bass", "mfcc", "voice"),
        version="3",
        levels=(SECTIONS, PHRASES, FUNCTIONS),
        approach=DEFAULT,
    ),
    Method(
        "fmc2d",
        "Nieto and Bello; Serrà, Müller, Grosche and Arcos",
        "Boundaries where the pattern of repetition changes; grouping by 2D Fourier magnitudes, in any key",
        ("chroma", "bass"),
        settings.Fmc2dSettings,
        version="2",
        approach=COMBINED,
    ),
    Method(
        "foote",
        "Foote; Cooper and Foote",
        "Boundaries from a checkerboard kernel; grouping by KL divergence and spectral clustering",
        ("mfcc", "chroma", "bass"),
        settings.FooteSettings,
        approach=NOVELTY,
    ),
    Method(
        "peiszer",
        "Peiszer, Lidy and Rauber",
        "Low-passed novelty on beats; grouping by k-means, agglomeration, voting or time warping",
        ("cqt", "mfcc"),
        settings.PeiszerSettings,
        approach=NOVELTY,
    ),
    Method(
        "ircam",
        "Peeters",
        "Four fused matrices; rough cuts merged by a distance that favours diagonals, or repeated sequences",
        ("mfcc", "chroma", "flatness", "contrast"),
        settings.IrcamSettings,
        approach=COMBINED,
    ),
    Method(
        "paths",
        "Müller and Kurth",
        "Greedy paths through an enhanced matrix, joined by an approximate transitive hull",
        ("chroma",),
        settings.PathsSettings,
        approach=REPETITION,
    ),
    Method(
        "fitness",
        "Müller, Grosche and Jiang",
        "The segment that best explains the song, with its repeats; then the same on what is left",
        ("chroma",),
        settings.FitnessSettings,
        version="2",
        approach=REPETITION,
    ),
    Method(
        "jensen",
        "Jensen",
        "The cheapest division into homogeneous blocks of timbre, harmony and rhythm",
        ("mfcc", "chroma", "rhythm"),
        settings.JensenSettings,
        approach=NOVELTY,
    ),
    Method(
        "hmm",
        "Aucouturier and Sandler; Levy and Sandler",
        "Histograms of hidden Markov states, clustered under a constraint of continuity",
        ("cqt",),
        settings.HmmSettings,
        approach=HOMOGENEITY,
    ),
    Method(
        "refraid",
        "Goto",
        "Lines in the time-lag matrix, in every key; names the chorus",
        ("chroma",),
        settings.RefraidSettings,
        levels=(SECTIONS, FUNCTIONS),
        approach=REPETITION,
    ),
    Method(
        "paulus",
        "Paulus and Klapuri",
        "The description that best fits block and stripe distances, searched among novelty peaks",
        ("mfcc", "chroma", "rhythm"),
        settings.PaulusSettings,
        approach=COMBINED,
    ),
    Method(
        "mauch",
        "Mauch, Noland and Dixon",
        "Greedy choice of repeated chord sequences that last whole bars",
        ("chroma",),
        settings.MauchSettings,
        approach=REPETITION,
    ),
    Method(
        "laplacian",
        "McFee and Ellis",
        "Spectral clustering of a graph of repetition and local timbre, at several levels",
        ("cqt", "mfcc"),
        settings.LaplacianSettings,
        approach=COMBINED,
    ),
    Method(
        "barrington",
        "Barrington, Chan and Lanckriet",
        "A mixture of dynamic textures, each a model of how one kind of section moves",
        ("mfcc", "chroma"),
        settings.BarringtonSettings,
        approach=HOMOGENEITY,
    ),
    Method(
        "chai",
        "Chai",
        "Fragments matched against the whole song by dynamic programming, and merged into repeats",
        ("chroma",),
        settings.ChaiSettings,
        approach=REPETITION,
    ),
    Method(
        "dannenberg",
        "Dannenberg and Hu",
        "Local alignments gathered into clusters, which explain the song from left to right",
        ("chroma",),
        settings.DannenbergSettings,
        approach=REPETITION,
    ),
    Method(
        "goodwin",
        "Goodwin and Laroche",
        "The cheapest path through a space of discriminant features, free to return to a state",
        ("mfcc", "chroma", "contrast"),
        settings.GoodwinSettings,
        approach=HOMOGENEITY,
    ),
    Method(
        "jehan",
        "Jehan",
        "Matrices of pitch, timbre and loudness, each level aligned from the one below: sounds, beats, bars",
        ("chroma", "mfcc", "loudness"),
        settings.JehanSettings,
        approach=HOMOGENEITY,
    ),
    Method(
        "logan",
        "Logan and Chu",
        "Pieces of a fixed length, clustered by KL divergence; names the key phrase as the chorus",
        ("mfcc",),
        settings.LoganSettings,
        levels=(SECTIONS, FUNCTIONS),
        approach=HOMOGENEITY,
    ),
    Method(
        "maddage",
        "Maddage",
        "Recurring patterns of chords, named intro, verse, chorus, bridge and outro by rule",
        ("chroma",),
        settings.MaddageSettings,
        levels=(SECTIONS, FUNCTIONS),
        approach=REPETITION,
    ),
    Method(
        "ong",
        "Ong",
        "Time-lag lines in every key, cleaned by morphological filters; cuts moved to changes of timbre",
        ("chroma", "mfcc", "contrast"),
        settings.OngSettings,
        approach=REPETITION,
    ),
    Method(
        "rhodes",
        "Rhodes and Casey",
        "Approximate repeats in a string of hidden Markov states, longest first: sections and phrases",
        ("cqt",),
        settings.RhodesSettings,
        levels=(SECTIONS, PHRASES),
        approach=REPETITION,
    ),
    Method(
        "shiu",
        "Shiu, Jeong and Kuo",
        "Stripes on the Viterbi path through the similarity matrix, the strongest first",
        ("chroma",),
        settings.ShiuSettings,
        approach=REPETITION,
    ),
    Method(
        "tzanetakis",
        "Tzanetakis and Cook",
        "Peaks of the Mahalanobis distance between successive windows of many features",
        ("mfcc", "flatness", "contrast", "loudness"),
        settings.TzanetakisSettings,
        approach=NOVELTY,
    ),
)

METHODS = {method.name: method for method in BUILT_IN}
METHODS |= {method.name: method for method in _installed() if method.name not in METHODS}
DEFAULT_METHOD = "auto"


def menu() -> dict[str, list[Method]]:
    """The methods by approach, the default first, and by name within each. No group is empty."""
    by_name = sorted(METHODS.values(), key=lambda method: method.name)
    groups = {approach: [each for each in by_name if each.approach == approach] for approach in APPROACHES}
    return {approach: methods for approach, methods in groups.items() if methods}


def method_named(name: str) -> Method:
    if (method := METHODS.get(name.strip().lower())) is None:
        if name.strip().lower() in THUMBNAILERS:
            raise InputError(f"{name.strip()} finds an excerpt and no form; use it with `songform thumbnail --method`")
        raise InputError(f"there is no method {name[:40]!r}; choose from {', '.join(METHODS)}")
    return method


def excerpt_method_named(name: str) -> str:
    """The name, as it is registered, of a thumbnailer or of a built-in method that can give the parts of a summary."""
    known = (*THUMBNAILERS, *(method.name for method in BUILT_IN))
    if name.strip().lower() not in known:
        raise InputError(f"there is no method {name[:40]!r} for excerpts; choose from {', '.join(known)}")
    return name.strip().lower()
