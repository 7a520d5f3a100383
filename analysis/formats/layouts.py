"""Layouts: patterns such as `{song}/{annotator}.{level}.lab`, and finding those that a corpus's evidence supports."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from itertools import pairwise
from statistics import median

from analysis.errors import InputError
from analysis.formats.entries import FileEntry
from analysis.formats.names import ANNOTATOR, SAME_LENGTH, Name, dotted_level, end, song_name
from analysis.formats.output import name_part
from analysis.readings import SongReadings
from analysis.structure import MAX_NAME, PHRASES, SECTIONS
from analysis.wording import counted

MAX_PATTERN = 200
#: Files that end within this share of one another are of one recording, even if nothing else says so.
SAME_END = 0.02
DOTTED, SUFFIXED, IN_SONGS = "{song}.{annotator}", "{song}_{annotator}", "{song}/{annotator}"
#: The patterns that are tried, each on the files that those before it left. Two on one row are rivals.
PATTERNS = (
    [DOTTED],
    [SUFFIXED],
    ["{annotator}/{song}", IN_SONGS],
    ["{annotator}/*/{song}"],
    ["{annotator}/*/*/{song}"],
)

_FIELDS = {"{song}": "[^/]+", "{annotator}": r"[^/\s][^/]*?", "{level}": "[^/.]+?", "*": "[^/]*"}
_TOKEN = re.compile(r"(\{song\}|\{annotator\}|\{level\}|\*)")
#: At the start of a word, or after a capital as in structureFine.
_LEVEL = (
    "(?-i:(?<![a-zA-Z])|(?=[A-Z]))"
    "(sections|phrases|functions|(?:upper|lower)(?:case)?|coarse|fine|large|small|level[0-9])"
)
#: Where a level may stand: its spelling in a pattern, its place there, its place in a path, and the words that count.
_LEVEL_PLACES = (
    (".{level}", "$", r"(?<=[^/])\.([^/.\s][^/.]*)$", "(.+)"),
    ("_{level}", "$", r"(?<=[^/])[_ -]([A-Za-z]+)$", "(.+)"),
    ("/{level}", "$", r"/([^/]+)$", f"^{_LEVEL}$"),
    ("{level}/", "(?=[^/]*$)", r"/([^/]+)(?=/[^/]+$)", _LEVEL),
    ("{level}/", "(?=([^/]*/)?[^/]*$)", r"/([^/]+)(?=/[^/]+/[^/]+$)", _LEVEL),
)
_INITIALS = {"l": SECTIONS, "L": SECTIONS, "s": PHRASES, "S": PHRASES}
#: Stems that say what a file is and not which song, so that its folder must.
_NO_SONG = re.compile(r"(?i)labels?( track)?|annotations?|structure|form|segment(s|ation)|markers|salami_chords")
#: Songs' names hold underscores too, so only a numbered annotator counts after one.
_SUFFIXED = re.compile(
    r"(?i)(?P<song>[^/]*[^/_ -])[_ -]{1,3}"
    r"(?P<annotator>(?:ann(?:ot(?:ator)?)?|reader|listener|rater|participant)[ _-]?\d+)$"
)
#: Names that count things, and so are people only if the lengths tell the songs apart.
_COUNTING = re.compile(r"(?i)(song|track|clip|piece|tune|take|disc|cd|album|concert|\d\d)[ _-]*\d+")


@dataclass(frozen=True, slots=True)
class Layout:
    """How a corpus was understood: the patterns that its files follow, the commonest first, and what they gave."""

    patterns: tuple[str, ...] = ()
    songs: int = 0
    annotators: int = 0
    levels: int = 0

    @property
    def counts(self) -> str:
        return (
            f"{counted(self.songs, 'song')}, {counted(self.annotators, 'annotator')}, {counted(self.levels, 'level')}"
        )

    def __str__(self) -> str:
        return f"{', '.join(self.patterns)} ({self.counts})"

    def to_dict(self) -> dict[str, object]:
        return asdict(self) | {"patterns": list(self.patterns), "counts": self.counts}


class AmbiguousLayoutError(InputError):
    """The files fit several patterns, and only their owner knows which is meant."""

    def __init__(self, choices: list[Layout]) -> None:
        options = (f'--layout "{choice.patterns[0]}" ({choice.counts})' for choice in choices)
        super().__init__(f"the files fit more than one layout; choose {' or '.join(options)}")
        self.choices = choices


@dataclass(eq=False, slots=True)
class Part:
    """What one file says about one song, and what has been made of its path so far."""

    entry: FileEntry
    song: SongReadings
    #: Without the extension, the level, and a `tail` that names no song.
    path: str
    tail: str = ""
    level: str = ""
    level_place: tuple[str, ...] = ("", "$")
    name: Name | None = None
    pattern: str = ""
    #: The folders above the song, without the annotator's. Namesakes in different places need evidence to be one.
    place: str = ""

    def settle(self, match: re.Match[str], pattern: str) -> None:
        fields = match.groupdict()
        song = " - ".join(dict.fromkeys(text for field, text in fields.items() if field.startswith("song")))
        self.name = Name(song_name(song.removesuffix(".zip")), fields.get("annotator", ""), self.level)
        cut, rest = match.span("annotator") if "annotator" in fields else (0, 0)
        above = match.string[: match.start("song") if song else match.start()]
        self.place = (above[:cut] + above[rest + bool(rest) :]).rpartition("/")[0]
        self.pattern = pattern

    def spelled(self, pattern: str) -> str:
        """`pattern`, with what was taken out of this part's path."""
        pattern = (pattern.replace("{song}", "*") if self.song.name else pattern) + self.tail
        return re.sub(self.level_place[1], self.level_place[0], pattern, count=1) + self.entry.suffix


@lru_cache(maxsize=64)
def compiled(pattern: str) -> re.Pattern[str]:
    """An expression for the end of a path. Raises InputError if `pattern` is no layout."""
    tokens = _TOKEN.split(pattern.replace("\\", "/").removeprefix("./").removesuffix(".*"))
    # Each further field in one name multiplies the ways to try it.
    excessive = len(pattern) > MAX_PATTERN or any(len(_TOKEN.findall(name)) > 4 for name in pattern.split("/"))
    repeated = max(tokens.count("{annotator}"), tokens.count("{level}")) > 1
    if len(tokens) < 2 or excessive or repeated or re.search("[{}]", "".join(tokens[::2])):
        fields = "{song}, *, one {annotator} and one {level}, such as {song}/{annotator}.{level}.lab"
        raise InputError(f"{pattern[:MAX_PATTERN]!r} is no layout; write a short path with {fields}")
    expression = ""
    for index, token in enumerate(tokens):
        name = "" if token == "*" else f"?P<{token[1:-1]}{tokens[:index].count(token) or ''}>"
        expression += f"({name}{_FIELDS[token]})" if index % 2 else re.escape(token)
    return re.compile(f"(?:^|(?<=/)){expression}$", re.IGNORECASE)


def matched(pattern: str, entry: FileEntry) -> re.Match[str] | None:
    """The match of a user's pattern, which may leave out the extension and a dotted level such as `.phrases`."""
    whole = entry.path.removesuffix(entry.name) + entry.stem
    rest, _, last = whole.rpartition(".")
    stems = (rest, whole) if dotted_level(last) and "{level}" not in pattern else (whole,)
    return next(
        filter(None, (compiled(pattern).search(s + ending) for s in stems for ending in ("", entry.suffix))), None
    )


def follow(parts: Iterable[Part], pattern: str, levels: Collection[str] = ()) -> None:
    """Name the parts as `pattern` says. `levels` are a project's own."""
    for part in parts:
        if match := matched(pattern, part.entry):
            word = match.groupdict().get("level") or dotted_level(part.entry.stem.partition(".")[2].split(".")[-1])
            part.level = (
                _level(word, "(.+)", levels) or _level(word, _LEVEL, levels) or _INITIALS.get(word, word[:MAX_NAME])
            )
            part.settle(match, pattern)


def recognise(parts: Sequence[Part], known: Collection[str], levels: Collection[str] = ()) -> None:
    """Name the parts by the patterns that they fit, or raise AmbiguousLayoutError.

    `known` holds, in lower case, the song names that audio or a metadata table attest, and `levels` a project's own.
    """
    for place in _LEVEL_PLACES:
        _take_levels([part for part in parts if not part.level], place, levels)
    _take_tails(parts)
    for rivals in PATTERNS:
        fitting = {pattern: _supported(pattern, [p for p in parts if not p.name], known) for pattern in rivals}
        if len(rivals) > 1 and set.intersection(*map(set, fitting.values())):
            raise AmbiguousLayoutError([_outcome(pattern, matches) for pattern, matches in fitting.items()])
        for pattern, matches in fitting.items():
            for part, match in matches.items():
                part.settle(match, part.spelled(pattern))
    rest = [part for part in parts if not part.name]
    # One name in every folder, and not of one recording: it is the folders that name the songs.
    by_folder = len({part.path for part in rest}) > 2 and len({part.path.rpartition("/")[2] for part in rest}) == 1
    pattern = "{song}/*" if by_folder else "{song}"
    for part in rest:
        if found := compiled(pattern).search(part.path):
            part.settle(found, part.spelled(pattern))


def spread(ends: Iterable[float]) -> float:
    """How far the middle half of some lengths lie apart, as a share of the longest of them."""
    ordered = sorted(ends)
    low, high = ordered[len(ordered) // 4], ordered[-1 - len(ordered) // 4]
    return (high - low) / max(high, 1)


def _level(text: str, words: str, levels: Collection[str]) -> str:
    word = found[1] if (found := re.search(words, text, re.IGNORECASE)) else ""
    return next((level for level in levels if name_part(level) == text), "") or dotted_level(word)


def _take_levels(parts: list[Part], place: tuple[str, ...], levels: Collection[str]) -> None:
    """A level's name after a dot is one. Elsewhere some song must have two, since a song may be called Fine."""
    spelling, _, where, words = place
    split = {p: (p.path[: m.start()] + p.path[m.end() :], m[1]) for p in parts if (m := re.search(where, p.path))}
    pairs = set(split.values())
    named = dict(_INITIALS) if spelling == "_{level}" else {}
    named |= {word: level for word in {word for _, word in pairs} if (level := _level(word, words, levels))}
    songs = {rest for rest, word in pairs if word in named}
    beside = {word for rest, word in pairs if rest in songs and not ANNOTATOR.fullmatch(word)} - named.keys()
    # Two folders are levels only if their names are otherwise the same.
    others = {word: re.sub(_LEVEL, "", word, flags=re.IGNORECASE) for word in named if spelling == "{level}/"}
    kin = Counter((rest, "" if word in levels else others.get(word, "")) for rest, word in pairs if word in named)
    two = kin.total() > len(kin) and (spelling == "_{level}" or len(beside) <= 2 * len(named))
    if spelling == ".{level}" or two or (spelling == "/{level}" and len(songs) > 1 and not beside):
        for part, (rest, word) in split.items():
            if word in named or (word in beside and spelling != "_{level}"):  # `x.motifs` beside `x.sections`
                part.path, part.level, part.level_place = rest, named.get(word) or word[:MAX_NAME], place


def _take_tails(parts: Sequence[Part]) -> None:
    """A stem names no song if the content does, if it repeats its folder, or if it only says what the file is."""
    split = {part: part.path.rpartition("/")[::2] for part in parts}
    stems_in = Counter(folder for folder, _ in set(split.values()))
    folders_with = Counter(stem for _, stem in set(split.values()))
    for part, (folder, stem) in split.items():
        if part.song.name:
            part.path = f"{folder}/{part.song.name.replace('/', '_')}"
        elif _NO_SONG.fullmatch(stem) and (folders_with[stem] > 1 or stem == "salami_chords"):
            part.path, part.tail = folder, f"/{stem}"
        elif stems_in[folder] == 1 and folder.endswith(f"/{stem}"):
            part.path, part.tail = folder, "/{song}"


def _supported(pattern: str, parts: list[Part], known: Collection[str]) -> dict[Part, re.Match[str]]:
    """The parts for which there is evidence that `pattern` names their annotator. What is known as a song is none."""
    expression = _SUFFIXED if pattern == SUFFIXED else compiled(pattern)
    matches = {
        part: match
        for part in parts
        if (match := expression.search(part.path)) and not (part.song.name and pattern.startswith("{song}"))
        if match["annotator" if "/" in pattern else 0].casefold() not in known
        if not ANNOTATOR.fullmatch(match["song"]) and ("/" in pattern or song_name(match[0]) == match[0])
    }
    ends: defaultdict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for part, match in matches.items():
        ends[match["song"].casefold(), part.level or SECTIONS][match["annotator"]] = end(part.song)
    people = _annotators(pattern, ends)
    above = {part.path[: match.start()] for part, match in matches.items() if match["annotator"] in people}
    shared = {song for (song, _), files in ends.items() if len(files) > 1}
    plain = {part.path: end(part.song) for part in parts} if matches and pattern == DOTTED else {}

    def attested(part: Part, match: re.Match[str]) -> bool:
        song, annotator = match["song"].casefold(), match["annotator"]
        if pattern != DOTTED:  # Folders that join nothing follow the pattern of those beside them.
            return "/" in pattern and song not in shared and part.path[: match.start()] in above
        signed = ANNOTATOR.fullmatch(annotator) or annotator in (name_part(r.annotator) for r in part.song.readings)
        undotted = plain.get(part.path.rpartition(".")[0])
        return bool(signed or song in known or (undotted and spread([undotted, end(part.song)]) <= SAME_END))

    return {part: match for part, match in matches.items() if match["annotator"] in people or attested(part, match)}


def _annotators(pattern: str, ends: Mapping[tuple[str, str], Mapping[str, float]]) -> set[str]:
    """The names that are people's. `ends` says where each name's file ends, by song and level.

    Lengths are judged over the whole corpus, since in a large one some namesakes are equally long by chance.
    """
    shared = {song: files for (song, _), files in ends.items() if len(files) > 1}
    times = Counter(name for files in shared.values() for name in files)
    called = (set(filter(ANNOTATOR.fullmatch, files)) for files in shared.values())
    people = {name for names in called if len(names) > 1 for name in names}
    if pattern == DOTTED:  # Numbers that recur may as well be movements.
        people |= {name for name in times if times[name] > (4 if name.isdigit() else 1)}
    if not shared:
        return people
    spreads = {song: spread(files.values()) for song, files in shared.items()}
    between = median([*map(spread, pairwise(median(files.values()) for files in shared.values()))] or [0])
    telling = 2 * median(spreads.values()) + 0.01 < between
    recurs = times.total() > len(times)
    agreeing = [song for song in shared if spreads[song] <= (SAME_LENGTH if telling and recurs else SAME_END)]
    names = {name for song in agreeing for name in shared[song]}
    alone = {name for (song, _), files in ends.items() if song not in shared for name in files}
    few = len(agreeing) < 3 and names <= alone and min(spreads.values()) > SAME_END / 10
    by_chance = few or 2 * len(agreeing) <= len(shared)
    # Clips are equally long too.
    clips = not telling and (any(map(_COUNTING.fullmatch, names)) or (pattern == IN_SONGS and not recurs))
    return people if by_chance or clips else people | names


def _outcome(pattern: str, matches: Mapping[Part, re.Match[str]]) -> Layout:
    """What choosing `pattern` would give. If its spellings differ, the extension and a dotted level are left open."""
    spelling, *others = dict.fromkeys(part.spelled(pattern) for part in matches)
    spelling = spelling.rpartition(".")[0].removesuffix(".{level}") if others else spelling
    songs, people = ({match[field] for match in matches.values()} for field in ("song", "annotator"))
    levels = {part.level or name for part in matches for r in part.song.readings for name in r.structure.names}
    return Layout((spelling,), len(songs), len(people), len(levels))
