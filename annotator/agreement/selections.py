"""The revisions that a report rests on, and bringing their scores up to date."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import blake2b
from sys import intern
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Exists, OuterRef, QuerySet

from analysis.formats.corpus import natural
from analysis.memory import without_collections
from analysis.metrics import DEFAULT, Protocol
from analysis.metrics.spans import cut_at, doubtful, impossible
from analysis.readings import ALGORITHM, HUMAN, TRANSFERRED, UNRANKED, VERSION_OF, Reading
from analysis.scheme import scheme_from_dict
from analysis.structure import Structure
from analysis.study.baselines import partners
from analysis.study.gathering import ScoredSong
from analysis.study.report import assemble, metadata_of
from analysis.study.schema import Report
from analysis.study.song_report import song_report
from analysis.study.song_scores import in_batches, score_together
from annotator.agreement import splits
from annotator.agreement.models.outputs import failures
from annotator.agreement.models.scores import SongScore, StoringScorer, as_reading, packed, unpacked
from annotator.annotations.models import Annotation, Revision
from annotator.projects.models import Project
from annotator.songs.models import Song

#: Songs that are scored at once, and songs whose scores are read at once.
BATCH, READ = 50, 500
MAX_SEED = 2**31 - 1
#: With more songs than this, a song's page reuses the draw of unrelated songs for so many seconds.
MANY_SONGS, DRAW_KEPT = 500, 300
#: A song's page draws among so many of the newest songs, so in a larger project its draw is not the report's.
DRAWN_AMONG = 10_000


@dataclass(frozen=True)
class Settings:
    """What a report depends on, besides the readings. `split` is one of a release's, such as "1.0/test"."""

    protocol: Protocol = DEFAULT
    seed: int = 0
    include_exposed: bool = False
    split: str = ""

    @property
    def key(self) -> str:
        split = f"|{blake2b(self.split.encode(), digest_size=6).hexdigest()}" if self.split else ""
        return f"{self.protocol.key}|{self.seed}|{self.include_exposed:d}{split}"

    def revision_of(self, annotation: Annotation) -> Revision | None:
        """The revision that is scored: a person's last independent submission, unless exposed work is included."""
        return annotation.submitted if self.include_exposed else annotation.studied

    def to_dict(self) -> dict[str, Any]:
        scheme = self.protocol.scheme.to_dict() if self.protocol.scheme else None
        own = {"seed": self.seed, "include_exposed": self.include_exposed, "split": self.split}
        return {**self.protocol.to_dict(), "scheme": scheme, **own}

    def within(self, project: Project) -> Settings:
        """These settings with the project's scheme, unless they have one."""
        return self if self.protocol.scheme else replace(self, protocol=replace(self.protocol, scheme=project.scheme))

    def checked(self, project: Project) -> Settings:
        """`within` the project, and with the full name of the split, which one of its releases must have."""
        return replace(self.within(project), split=self.split and splits.named(project, self.split))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Settings:
        rest = {
            name: value for name, value in data.items() if name not in ("scheme", "seed", "include_exposed", "split")
        }
        rest |= {"scheme": scheme_from_dict(data["scheme"])} if data.get("scheme") else {}
        return cls(Protocol(**rest), data.get("seed", 0), data.get("include_exposed", False), data.get("split", ""))


class Chosen(NamedTuple):
    """One song of a selection. `revisions` lists the people's first; `unrelated` is a revision of another song."""

    song: int
    name: str
    title: str
    metadata: dict[str, str]
    revisions: list[int]
    unrelated: int | None
    failed: Sequence[str]


class Selection:
    """Songs that a person has annotated. `exposed` counts the readings made after seeing another."""

    def __init__(self, project: Project, settings: Settings, songs: Iterable[Sequence[Any]], exposed: int) -> None:
        self.project, self.settings, self.exposed = project, settings, exposed
        self.songs, key = [Chosen(*song) for song in songs], settings.protocol.key
        self.fingerprints = {
            song.song: blake2b(f"{key} {song.revisions} {song.unrelated}".encode(), digest_size=16).hexdigest()
            for song in self.songs
        }

    @classmethod
    def now(cls, project: Project, settings: Settings) -> Selection:
        people, machines, exposed = counted_revisions(project, settings)
        described = project.songs.values_list("pk", "name", "title", "artist", "metadata").iterator()
        rows = [
            (pk, name, title, {intern(key): value for key, value in metadata_of(artist, metadata).items()})
            for pk, name, title, artist, metadata in described
            if pk in people
        ]
        firsts, failed = {row[1]: people[row[0]][0] for row in rows}, defaultdict(list)
        unrelated = {name: firsts[other] for name, other in partners(firsts, settings.seed).items()}
        for song, name in failures(project):
            failed[song].append(name)
        songs = (
            (pk, name, title, metadata, people[pk] + machines.get(pk, []), unrelated.get(name), failed.get(pk, ()))
            for pk, name, title, metadata in rows
        )
        return cls(project, settings, songs, exposed)

    def to_dict(self) -> dict[str, Any]:
        return {"songs": self.songs, "exposed": self.exposed}

    def revisions(self) -> dict[str, list[dict[str, Any]]]:
        wanted = [pk for song in self.songs for pk in song.revisions]
        rows = Revision.objects.values_list("pk", "annotation", "annotation__name", "number")
        found = {
            pk: {"annotation": annotation, "name": name, "revision": number}
            for start in range(0, len(wanted), 5000)
            for pk, annotation, name, number in rows.filter(pk__in=wanted[start : start + 5000])
        }
        return {song.name: [found[pk] for pk in song.revisions if pk in found] for song in self.songs}

    def _stored(self) -> QuerySet[SongScore]:
        return SongScore.objects.filter(song__project=self.project)

    def unscored(self) -> list[Chosen]:
        """In random order, so that the first ones are a fair sample."""
        stored = set(self._stored().values_list("fingerprint", flat=True))
        waiting = [song for song in self.songs if self.fingerprints[song.song] not in stored]
        return sorted(waiting, key=lambda song: self.fingerprints[song.song])

    @without_collections()
    def score(self, songs: Sequence[Chosen], go_on: Callable[[], bool]) -> int:
        """Score and store a batch, or as much of it as `go_on` allows. Returns how many songs that was.

        If some of its work is deleted meanwhile, nothing is stored, and `scored` does the batch again.
        """
        wanted = {pk for song in songs for pk in (*song.revisions, song.unrelated) if pk}
        revisions = Revision.objects.filter(pk__in=wanted).select_related("annotation").in_bulk()
        work = [
            (
                [as_reading(revisions[pk].annotation, revisions[pk]) for pk in song.revisions if pk in revisions],
                revisions[song.unrelated].structure if song.unrelated in revisions else None,
            )
            for song in songs
        ]
        scorer, rows = StoringScorer(revisions, self.settings.protocol), []
        for part in in_batches(work):
            for song, scores in zip(songs[part], score_together(work[part], scorer), strict=True):
                keys = {"song_id": song.song, "fingerprint": self.fingerprints[song.song]}
                rows.append(SongScore(data=packed(scores), settings=self.settings.key, **keys))
            if not go_on():
                break
        kept = _kept(song.song for song in songs)
        scorer.save([row for row in rows if row.song_id in kept])
        return len(rows)

    @without_collections()
    def report(self, without: Iterable[Chosen] = ()) -> Report:
        """The report on its songs. A preview is one `without` those that are not scored yet."""
        settings = self.settings
        return assemble(
            self.scored(without),
            settings.protocol,
            settings.seed,
            exposed=self.exposed,
            include_exposed=settings.include_exposed,
            split=splits.title(settings.split),
        )

    def scored(self, without: Iterable[Chosen] = ()) -> Iterator[ScoredSong]:
        """Each song, by name, with few in memory. One whose stored scores were dropped meanwhile is scored again."""
        left_out = {song.song for song in without}
        songs = sorted((song for song in self.songs if song.song not in left_out), key=lambda song: natural(song.name))
        for start in range(0, len(songs), READ):
            batch = songs[start : start + READ]
            found = list(self._read(batch))
            while missing := self._missing(batch, found):
                self.score(missing[:BATCH], lambda: True)
                found = list(self._read(batch))
            yield from found

    def _missing(self, songs: Sequence[Chosen], found: Sequence[ScoredSong]) -> list[Chosen]:
        """Those of `songs` that are not among the `found`, nor deleted for good."""
        kept = _kept({song.song for song in songs}.difference(song.id for song in found))
        return [song for song in songs if song.song in kept]

    def _read(self, songs: Sequence[Chosen]) -> Iterator[ScoredSong]:
        """Those of `songs` that have stored scores."""
        rows = SongScore.objects.filter(song__in=[song.song for song in songs]).values_list("fingerprint", "data")
        stored = dict(rows.filter(fingerprint__in=[self.fingerprints[song.song] for song in songs]))
        for song in songs:
            if data := stored.get(self.fingerprints[song.song]):
                yield ScoredSong(song.name, unpacked(data), song.title, song.metadata, song.failed, song.song)

    def readings(self) -> list[list[Reading]]:
        """Each song's, as they are scored."""
        found = Revision.objects.select_related("annotation").in_bulk([pk for s in self.songs for pk in s.revisions])
        return [[as_reading(found[pk].annotation, found[pk]) for pk in s.revisions if pk in found] for s in self.songs]

    def drop_superseded(self) -> None:
        """Delete the songs' scores that were made with these settings from readings that have since changed."""
        rows, current = self._stored().filter(settings=self.settings.key), set(self.fingerprints.values())
        old = [pk for pk, fingerprint in rows.values_list("pk", "fingerprint") if fingerprint not in current]
        for start in range(0, len(old), 500):
            SongScore.objects.filter(pk__in=old[start : start + 500]).delete()


def _kept(songs: Iterable[int]) -> set[int]:
    """Those that are not deleted for good."""
    return set(Song.with_deleted.filter(pk__in=list(songs)).values_list("pk", flat=True))


def counted_revisions(project: Project, settings: Settings) -> tuple[dict[int, list[int]], dict[int, list[int]], int]:
    """By song, the revisions of people and of algorithms; and how many people's were made after an exposure."""
    counted = Annotation.objects.counted().filter(song__project=project, kind__in=[HUMAN, ALGORITHM])
    people: dict[int, list[int]] = {}
    machines, exposed = defaultdict(list), 0
    # A transfer copies a person's labels too, so it is not ranked at all. A second version is no second opinion.
    counted = counted.exclude(provenance__has_any_keys=[TRANSFERRED, VERSION_OF, *UNRANKED])
    rows = counted.values_list("song", "submitted", "kind", "independent", "blind").iterator()
    chosen = splits.songs_in(project, settings.split) if settings.split else None
    for song, revision, kind, independent, blind in (row for row in rows if chosen is None or row[0] in chosen):
        if blind and not settings.include_exposed:
            revision, independent = blind, True
        if kind == ALGORITHM:
            machines[song].append(revision)
        elif independent or settings.include_exposed:
            people.setdefault(song, []).append(revision)
        exposed += kind == HUMAN and not independent
    return people, machines, exposed


def unrelated_to(song: Song, settings: Settings) -> Structure | None:
    """The reading that is this song's unrelated baseline in the project's report."""
    people = Annotation.objects.filter(kind=HUMAN, submitted__isnull=False, excluded=False)
    people = people.exclude(provenance__has_key=VERSION_OF)
    people = people if settings.include_exposed else people.with_independent()
    key = f"unrelated:{song.project_id}:{settings.seed}:{settings.include_exposed:d}"
    if song.name not in (drawn := cache.get(key, {})):
        names = song.project.songs.filter(Exists(people.filter(song=OuterRef("pk")))).values_list("name", flat=True)
        if len(drawn := partners([*names[:DRAWN_AMONG], song.name], settings.seed)) > MANY_SONGS:
            cache.set(key, drawn, DRAW_KEPT)
    partner = song.project.songs.filter(name=drawn.get(song.name, ""))
    first = people.filter(song__in=partner).select_related("submitted").first()
    revision = first and settings.revision_of(first)
    return revision.structure if revision else None


def song_scores(
    song: Song, named: Sequence[tuple[str, Annotation]], settings: Settings, *, unrelated: bool, brief: bool = False
) -> dict[str, Any]:
    """`song_report` on these annotations of the song, under the names given."""
    settings = settings.within(song.project)
    readings = [
        as_reading(annotation, revision, name)
        for name, annotation in named
        if (revision := settings.revision_of(annotation))
    ]
    scorer = StoringScorer((reading.provenance["revision"] for reading in readings), settings.protocol)
    other = unrelated_to(song, settings) if unrelated and len(readings) > 1 else None
    report = song_report(readings, other, scorer, include_exposed=settings.include_exposed, brief=brief)
    scorer.save()
    return report


def as_shown(song: Song, shown: Sequence[Annotation]) -> tuple[dict[int, Structure], dict[int, str]]:
    """By id, the structures of these annotations of `song`, and what is wrong with the length of algorithms' output.

    Such output is cut at the song's end, so that it does not stretch the time axis.
    """
    structures = {annotation.pk: annotation.in_scheme(song.project.scheme) for annotation in shown}
    seconds = max([song.duration or 0, *(structures[one.pk].end for one in shown if one.kind != ALGORITHM)])
    doubts = {}
    for pk in (annotation.pk for annotation in shown if annotation.kind == ALGORITHM):
        if reason := impossible(structures[pk], seconds) or doubtful(structures[pk], seconds):
            doubts[pk] = reason
            structures[pk] = cut_at(structures[pk], seconds)
    return structures, doubts


def to_explain(shown: Sequence[Annotation], wanted: Collection[str] = ()) -> list[Annotation]:
    """Whose differences to classify: those whose ids are `wanted`; else the people; else one and an algorithm."""
    people = [annotation for annotation in shown if annotation.kind == HUMAN]
    if chosen := [annotation for annotation in shown if str(annotation.pk) in wanted]:
        return chosen
    return people if len(people) > 1 else [*people, *(other for other in shown if other.kind == ALGORITHM)][:2]
