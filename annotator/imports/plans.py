"""What importing a corpus would change in a project. The preview shows this plan, and the import carries it out."""

from __future__ import annotations

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import median
from typing import Any

from django.db.models.fields.json import KeyTransform

from analysis.bars import Bars
from analysis.errors import InputError
from analysis.formats.beats import BEATS, read_beats
from analysis.formats.corpus import Corpus
from analysis.formats.entries import FileEntry, Remark, base_name
from analysis.formats.grouping import distinct_folders
from analysis.formats.jams import CARRIED, beats_of
from analysis.formats.layouts import SAME_END, Layout, spread
from analysis.formats.names import ANNOTATOR, SAME_LENGTH, end
from analysis.metrics.spans import doubtful, impossible
from analysis.readings import ALGORITHM, VERSION_OF, Reading, SongReadings, earlier_revisions, is_superseded
from analysis.seconds import clock
from analysis.structure import MAX_NOTE
from analysis.study.estimates import length_of
from annotator.annotations.models import Annotation
from annotator.imports.arrivals import arrival
from annotator.imports.changes import INDEPENDENT, UNNAMED, Change, digests_of
from annotator.imports.folders import Sighting, folder_name, former_folders, parent, same_folder
from annotator.projects.models import Project
from annotator.songs.beats import SongBeats
from annotator.songs.models import LENGTH_TOLERANCE, MAX_METADATA, Audio, AudioState, Song
from annotator.songs.names import names_in_project, one_line


@dataclass(frozen=True)
class Incoming:
    """One song of a corpus. `target` is its name in the project; `seconds` is the length of its audio."""

    song: SongReadings
    target: str
    sources: tuple[FileEntry, ...] = ()
    audio: FileEntry | None = None
    seconds: float | None = None
    #: Where its folder was when it was first imported, if it has moved since.
    former_folder: str | None = None
    #: A file of the song's beats.
    beats: FileEntry | None = None

    @property
    def path(self) -> str:
        return self.sources[0].path if self.sources else self.audio.path if self.audio else self.target

    @property
    def home(self) -> str:
        """The path by which the project knows this file."""
        return self.path if self.former_folder is None else f"{self.former_folder}/{base_name(self.path)}"


@dataclass
class Step:
    """What happens to one song. `song` is unsaved if it is new, and already holds the `described` fields' values."""

    incoming: Incoming
    song: Song
    new: bool
    described: list[str] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    unchanged: int = 0
    attach: bool = False
    beats: Bars | None = None
    warnings: list[Remark] = field(default_factory=list)

    @property
    def idle(self) -> bool:
        return not (self.new or self.described or self.changes or self.attach or self.beats)

    def warn(self, message: str, entry: FileEntry | None = None) -> None:
        self.warnings.append(Remark(entry.path if entry else self.incoming.path, message))


def incoming(project: Project, corpus: Corpus, annotator: str = "") -> list[Incoming]:
    """The corpus's songs, its lone audio files, and the project's songs that only its metadata or beats name."""
    songs = {song.name: _attributed(song, annotator) for song in corpus.songs}
    songs |= {name: _described(name, corpus) for name in corpus.audio if name not in songs}
    # "metadata__audio" would leave an exception in a cycle, whose frames keep the whole corpus in memory.
    present = dict(project.songs.values_list("name", KeyTransform("audio", "metadata")))
    targets = names_in_project(songs.values(), present)
    items = [
        Incoming(
            song,
            targets[name],
            corpus.sources.get(name, ()),
            corpus.audio.get(name),
            beats=corpus.beats.get(name.casefold()),
        )
        for name, song in songs.items()
    ]
    mentioned = corpus.records.keys() | corpus.beats.keys()
    listed = sorted(name for name in present.keys() - set(targets.values()) if name.casefold() in mentioned)
    items = _apart(project, _traced(project, _under_former_names(project, items)))
    return items + [
        Incoming(_described(name, corpus), name, beats=corpus.beats.get(name.casefold())) for name in listed
    ]


def measured(project: Project, items: Sequence[Incoming], failures: list[Remark]) -> Iterator[Incoming]:
    """With the length of each audio file that is new to the project. Files that are not audio go to `failures`."""
    with_audio = project.songs.filter(name__in=[item.target for item in items if item.audio])
    sizes = {s.name: s.audio.size for s in with_audio.select_related("audio") if s.audio and s.audio.is_whole()}
    for item in items:
        if (audio := item.audio) and sizes.get(item.target) != audio.size:
            try:
                item = replace(item, seconds=audio.seconds())
            except InputError as error:
                failures.append(Remark(audio.path, str(error)))
                item = replace(item, audio=None)
                if not item.song.readings:
                    continue
        yield item


def plan(project: Project, items: Sequence[Incoming]) -> list[Step]:
    """The steps for a batch of songs, in a few queries."""
    found = (
        project.songs.filter(name__in=[item.target for item in items])
        .select_related("audio")
        .prefetch_related("audio_changes")
    )
    songs = {song.name: song for song in found}
    annotations: defaultdict[int, list[Annotation]] = defaultdict(list)
    if songs:
        stored = Annotation.objects.filter(song__in=songs.values()).select_related("submitted", "source")
        for annotation in stored:
            annotations[annotation.song_id].append(annotation)
    steps, beats = [], SongBeats.of(song.pk for song in songs.values())
    for item in items:
        song = songs.get(item.target) or _holder(project, item) or Song(project=project, name=item.target)
        steps.append(_step(item, song, annotations[song.pk]))
        _plan_beats(steps[-1], beats.get(song.pk))
    return steps


def _traced(project: Project, items: list[Incoming]) -> list[Incoming]:
    """With the former place of each folder that has been moved, renamed or copied."""
    unnamed = Annotation.objects.filter(song__in=project.songs.all(), source__anonymous=True)
    stored = [Sighting(*row) for row in unnamed.values_list("song__name", "source__path", "source__digests")]
    if not stored:
        return items
    new = (Sighting(i.target, i.path, digests_of(r)) for i in items for r in i.song.readings if not r.annotator)
    former = former_folders(new, stored)
    return [replace(item, former_folder=former.get(parent(item.path))) for item in items]


def _under_former_names(project: Project, items: list[Incoming]) -> list[Incoming]:
    """Where folders name the annotators, one that has been renamed is still the same person's."""
    filed = [
        (item, reading)
        for item in items
        for reading in item.song.readings
        if reading.annotator and any(reading.annotator in entry.folder.split("/") for entry in item.sources)
    ]
    if not filed:
        return items
    imported = Annotation.objects.filter(song__in=project.songs.all(), source__anonymous=False)
    rows = list(imported.values_list("song__name", "name", "source__digests"))
    before, now = {name for _, name, _ in rows}, {reading.annotator for _, reading in filed}
    stored = [Sighting(song, f"{name}/", digests) for song, name, digests in rows if name not in now]
    new = (Sighting(i.target, f"{r.annotator}/", digests_of(r)) for i, r in filed if r.annotator not in before)
    former = former_folders(new, stored) if stored else {}

    def renamed(song: SongReadings) -> SongReadings:
        readings = (replace(one, annotator=former.get(one.annotator, one.annotator)) for one in song.readings)
        return replace(song, readings=tuple(readings))

    return [replace(item, song=renamed(item.song)) for item in items] if former else items


def _apart(project: Project, items: list[Incoming]) -> list[Incoming]:
    """A name alone does not make an unnamed annotation from another folder one of the project's song: lengths must."""
    unnamed = Annotation.objects.filter(song__in=project.songs.all(), source__anonymous=True).order_by("-pk")
    rows = list(unnamed.values_list("song__name", "source__path", "song__stated_duration"))
    firsts = {name: (path, duration) for name, path, duration in rows}
    by_path = {path: name for name, path, _ in rows}
    spreads: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for item in items:
        path, duration = firsts.get(item.target, ("", None))
        elsewhere = folder_name(path) and folder_name(item.path) and not same_folder(path, item.home)
        strangers = item.song.readings and not any(reading.annotator for reading in item.song.readings)
        if elsewhere and duration and strangers and not ANNOTATOR.fullmatch(folder_name(item.path)):
            spreads[parent(item.path)][item.target] = spread([duration, item.song.duration or end(item.song)])

    def target(item: Incoming) -> str:
        if (earlier := by_path.get(item.path)) and item.target.endswith(f" - {earlier}"):
            return earlier  # It had no namesake when it was first imported.
        found = spreads[parent(item.path)]
        if item.target in found and median(found.values()) > (SAME_LENGTH if len(found) > 1 else SAME_END):
            folder, *_ = distinct_folders([parent(item.path), parent(firsts[item.target][0])])
            return one_line(f"{folder} - {item.target}")
        return item.target

    return [replace(item, target=target(item)) for item in items] if rows else items


def _attributed(song: SongReadings, annotator: str) -> SongReadings:
    if annotator and len(song.readings) == 1 and not song.readings[0].annotator:
        return replace(song, readings=(replace(song.readings[0], annotator=annotator),))
    return song


def _described(name: str, corpus: Corpus) -> SongReadings:
    record = corpus.records.get(name.casefold())
    return record.describe(SongReadings(name)) if record else SongReadings(name)


def _holder(project: Project, item: Incoming) -> Song | None:
    """The song that already has this very recording, if the file came with no annotations."""
    if not item.audio or item.song.readings:
        return None
    candidates = project.songs.filter(audio__size=item.audio.size).select_related("audio")
    return next((song for song in candidates if song.audio and _is_file(song.audio, item.audio)), None)


def _is_file(audio: Audio, entry: FileEntry) -> bool:
    if audio.size != entry.size:
        return False
    with entry.opened() as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == audio.sha256  # type: ignore[call-overload]


def _step(item: Incoming, song: Song, stored: list[Annotation]) -> Step:
    step = Step(item, song, new=song.pk is None)
    _plan_audio(step)
    seconds = item.seconds if step.attach else song.duration if song.playable else None
    names = {reading.annotator for reading in item.song.readings}
    for reading in item.song.readings:
        if is_superseded(reading) and reading.provenance[VERSION_OF] in names:
            continue
        if reading.kind == ALGORITHM and not _can_belong(reading, step, stored, seconds):
            continue
        if (change := arrival(reading, item.home, song, stored, seconds, step.warn)) is None:
            step.unchanged += 1
        elif change.annotation and change.annotation.author_id:
            step.warn(f"{change.annotation.name} has an account here, and only they may change their annotation")
        else:
            earlier = [] if change.annotation else earlier_revisions(reading, item.song.readings)
            blind = (one for one in reversed(earlier) if one.provenance.get(INDEPENDENT) is not False)
            step.changes.append(replace(change, blind=next(blind, None)))
            if change.anonymous and not change.annotation and change.reading.annotator != UNNAMED:
                step.warn(
                    f"it names nobody and is from another folder, so it is annotator '{change.reading.annotator}'"
                )
    _fill_in(step, _details(step))
    if step.changes or step.attach or item.song.duration:
        _plan_duration(step, stored, seconds)
    return step


def _can_belong(output: Reading, step: Step, stored: list[Annotation], seconds: float | None) -> bool:
    """Whether an algorithm's output can be of the step's song. One that cannot, or may not, gets a warning."""
    people = (one.submitted.structure.end for one in stored if one.submitted and one.kind != ALGORITHM)
    known = seconds or step.song.stated_duration or max(people, default=0) or length_of(step.incoming.song)
    if reason := impossible(output.structure, known):
        step.warn(f"the output of {output.annotator or 'an algorithm'} was left out: {reason}")
        return False
    if reason := doubtful(output.structure, known):
        step.warn(f"the output of {output.annotator or 'an algorithm'} is scored on the annotators' span: {reason}")
    return True


def _plan_audio(step: Step) -> None:
    entry, present = step.incoming.audio, step.song.audio
    if entry is None:
        return
    if present and _is_file(present, entry):
        step.attach = step.incoming.seconds is not None and not present.is_whole()
    elif present and present.state != AudioState.FAILED:
        step.warn(f"song '{step.song.name}' already has other audio, which was kept; replace it on its page", entry)
    else:
        step.attach = step.incoming.seconds is not None


def _plan_beats(step: Step, own: dict[str, Any] | None) -> None:
    """The song's own beats win: someone may have corrected them."""
    entry = step.incoming.beats
    try:
        bars = read_beats(entry.name, entry.read()) if entry else beats_of(step.incoming.song)
    except InputError as error:
        step.warn(f"the song gets no beats from {error}", entry)
        return
    if own is None:
        step.beats = bars
    elif bars and bars.to_dict() != own:
        step.warn(f"song '{step.song.name}' already has other beats, which were kept; replace them under Bars", entry)


def _plan_duration(step: Step, stored: list[Annotation], seconds: float | None) -> None:
    """Without a stated duration the annotations' end stands in, until a file, a table or fitting audio gives one."""
    stated = step.song.stated_duration
    if stated and stated == step.incoming.song.duration and not (step.attach or step.changes):
        return
    ends = [a.submitted.structure.end for a in stored if a.submitted and a.kind != ALGORITHM]
    outputs = [a.submitted.structure.end for a in stored if a.submitted and a.kind == ALGORITHM and not ends]
    if stated is None or stated in ends or (stated in outputs and not seconds and step.incoming.song.readings):
        stated = step.incoming.song.duration
    ends += [change.reading.structure.end for change in step.changes if change.reading.kind != ALGORITHM]
    end = max(ends or [change.reading.structure.end for change in step.changes], default=0)
    fits = seconds is None or _fits(seconds, stated, end)
    if seconds and not fits and (step.attach or step.changes):
        given = f"is annotated up to {clock(end)}" if end else f"is given as {clock(stated or 0)}"
        message = f"the audio lasts {clock(seconds)} but song '{step.song.name}' {given}"
        step.warn(f"{message}; the length does not fit, so it may be another edit", step.incoming.audio)
    _fill_in(step, {"stated_duration": stated or (None if seconds and fits else end or None)})


def _fits(seconds: float, stated: float | None, end: float) -> bool:
    """Annotations may stop a little before the audio does, unless a stated duration says that it is longer too."""
    if end > seconds + LENGTH_TOLERANCE:
        return False
    if stated:
        return min(abs(seconds - stated), abs(seconds - end)) <= LENGTH_TOLERANCE
    return not end or seconds - end <= max(LENGTH_TOLERANCE, SAME_LENGTH * seconds)


def _details(step: Step) -> dict[str, Any]:
    """The song's own details win: someone may have corrected them."""
    song, about = step.song, step.incoming.song
    new = [name for name in about.metadata if name not in (CARRIED, BEATS) and name not in song.metadata]
    room = max(MAX_METADATA - len(song.metadata), 0)
    added = {name: about.metadata[name][: MAX_NOTE - len(name)] for name in new[:room]}
    if left_out := new[room:]:
        named = ", ".join(left_out[:5]) + (f" and {len(left_out) - 5:,} more" if len(left_out) > 5 else "")
        step.warn(f"song '{song.name}' can have {MAX_METADATA} metadata fields, so these were left out: {named}")
    for name in (name for name, value in added.items() if value != about.metadata[name]):
        step.warn(f"the field '{name}' of song '{song.name}' was cut to fit {MAX_NOTE:,} characters")
    return {
        "title": song.title or one_line(about.title),
        "artist": song.artist or one_line(about.artist),
        "metadata": song.metadata | added,
    }


def _fill_in(step: Step, values: dict[str, Any]) -> None:
    for name, value in values.items():
        if getattr(step.song, name) != value:
            setattr(step.song, name, value)
            step.described.append(name)


COUNTS = ("songs_added", "songs_updated", "readings_added", "readings_revised", "readings_unchanged", "audio_added")
REMARKS = ("failures", "warnings", "notes", "skipped")


@dataclass
class ImportReport:
    """What an import did or would do."""

    failures: list[Remark]
    notes: list[Remark]
    skipped: list[Remark]
    warnings: list[Remark] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    songs: list[dict[str, Any]] = field(default_factory=list)
    layout: Layout = field(default_factory=Layout)
    #: The layouts to choose from, if several fit. Nothing was read then.
    choices: list[Layout] = field(default_factory=list)

    def add(self, step: Step) -> None:
        revised = [change.reading.annotator for change in step.changes if change.annotation]
        added = [change.reading.annotator for change in step.changes if not change.annotation]
        numbers = (step.new, not (step.new or step.idle), len(added), len(revised), step.unchanged, step.attach)
        self.counts.update(dict(zip(COUNTS, map(int, numbers), strict=True)))
        self.warnings += step.warnings
        if not step.idle:
            song, audio = step.song, step.incoming.audio
            levels = dict.fromkeys(name for change in step.changes for name in change.reading.structure.all_names)
            about = {"id": song.pk, "name": song.name, "title": song.title, "new": step.new, "levels": list(levels)}
            attached = audio.name if audio and step.attach else ""
            self.songs.append(about | {"added": added, "revised": revised, "audio": attached})

    def summary(self) -> dict[str, int]:
        return {name: self.counts[name] for name in COUNTS} | {kind: len(getattr(self, kind)) for kind in REMARKS}

    def details(self) -> dict[str, Any]:
        understood = {"layout": self.layout.to_dict(), "choices": [choice.to_dict() for choice in self.choices]}
        return {"songs": self.songs, **understood} | {
            kind: [r._asdict() for r in getattr(self, kind)] for kind in REMARKS
        }
