"""Frozen releases of a project."""

from __future__ import annotations

import hashlib
import io
import secrets
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO, Any

import zstandard
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import models, transaction
from django.urls import reverse
from django.utils import timezone

from analysis import release as library
from analysis.audio.containers import extension_of
from analysis.errors import InputError
from analysis.memory import without_collections
from analysis.release.citation import Author, authors
from analysis.release.splits import Item, split
from analysis.release.supplied import split_fields, supplied
from analysis.works import work_of
from annotator import room
from annotator.accounts.models import User
from annotator.jobs import inline
from annotator.jobs.kinds import JobKind
from annotator.jobs.models import Job
from annotator.projects.models import Activity, Project
from annotator.releases import planning
from annotator.releases.fields import SEGMENT, checked, chosen_metadata, metadata_in, with_chosen
from annotator.releases.surveys import Survey
from annotator.songs.models import ORIGINAL, Audio

#: The settings of a project that a release carries, besides its name, description and guidelines.
RULES = ("require_nesting", "require_labels")
MAX_VERSION = 40
MAX_AUTHORS = 200
WAITS_FOR = timedelta(days=7)

#: An archive of up to so many bytes is built in memory: on disk, each of its many small files costs several writes.
_IN_MEMORY = 64 * 2**20


class Release(models.Model):
    """A named version. `plan` points at revisions; once the archive is built, that is the release, whatever changes."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="releases")
    version = models.CharField(max_length=MAX_VERSION)
    about = models.JSONField(help_text="The title, date, licence, authors, guidelines and rules, as released.")
    plan = models.JSONField(default=list)
    held = models.JSONField(default=dict, help_text="How many annotations `plan` has by each name.")
    pseudonyms = models.JSONField(default=dict, help_text="For imported names. It never leaves the installation.")
    fields = models.JSONField(default=list, help_text="The metadata, attributes and notes that were chosen for it.")
    waiting = models.BooleanField(default=False, help_text="An uploaded archive that an owner has yet to confirm.")
    with_audio = models.BooleanField(default=False)
    counts = models.JSONField(default=dict, help_text="Songs, annotations, ground truths, and the songs of each split.")
    path = models.CharField(max_length=200, blank=True, help_text="The archive's name in storage.")
    sha256 = models.CharField(max_length=64, blank=True, help_text="Of the archive; empty until it is ready.")
    size = models.BigIntegerField(default=0)
    job = models.OneToOneField(Job, models.SET_NULL, null=True, related_name="+")
    withdrawn = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["project", "version"], name="one_version")]

    def __str__(self) -> str:
        return self.version

    def get_absolute_url(self) -> str:
        return reverse("release", args=[self.project.slug, self.pk])

    @property
    def state(self) -> str:
        if self.sha256:
            return "withdrawn" if self.withdrawn else "ready"
        if self.waiting:
            return "waiting"
        return "building" if self.job and not self.job.finished else "failed"

    @property
    def empty_splits(self) -> list[str]:
        """Those that were given a share but no song, for want of different artists and works."""
        if self.about.get("split_field"):
            return []
        shares = zip(library.SPLITS, self.about.get("shares", ()), strict=False)
        return [name for name, share in shares if share and self.counts.get(name) == 0]

    @property
    def credited(self) -> list[Author]:
        return authors(self.about["authors"])

    @property
    def filename(self) -> str:
        return f"{self.about['slug']}-{self.version}.zip"

    @classmethod
    def freeze(
        cls,
        project: Project,
        *,
        by: User | None,
        version: str,
        licence: str,
        authors: Sequence[str],
        notes: str = "",
        url: str = "",
        selection: str = planning.Selection.SUBMITTED,
        proposals: bool = False,
        songs: Collection[int] | None = None,
        revisions: Collection[int] | None = None,
        shares: Sequence[float] | None = None,
        reshuffle: bool = False,
        with_audio: bool = False,
        fields: Collection[str] | None = None,
        split_field: str | None = None,
        approved_as_truth: bool = False,
        wait: bool = False,
    ) -> Release:
        """Fix what the release holds, and queue the building of its archive.

        In a large project a job fixes it, unless the caller can `wait`.

        `fields` are keys from `fields.survey`, by default those of the last release. `split_field` is the metadata
        that gives each song's split, or "" to draw them; by default it is `default_split_field`, unless shares or
        new splits are asked for. With `approved_as_truth`, a song's only approved annotation is its ground truth.
        """
        rules = {name: getattr(project, name) for name in ("levels", "vocabulary", *RULES)}
        rules["scheme"] = project.scheme.to_dict()
        today = timezone.localdate().isoformat()
        texts = (project.description, notes, project.guidelines, url, rules)
        about = library.About(
            project.slug,
            project.name,
            version,
            today,
            licence,
            tuple(authors),
            *texts,
            **_draw(project, shares, reshuffle),
            split_field=split_field or "",
        )
        wanted: dict[str, Any] = {
            "selection": selection,
            "proposals": proposals,
            "songs": None if songs is None else list(songs),
            "revisions": None if revisions is None else list(revisions),
            "fields": None if fields is None else list(fields),
            "usual_splits": split_field is None and not (shares or reshuffle),
            "approved_as_truth": approved_as_truth,
        }
        release = cls(project=project, version=version, about=asdict(about), with_audio=with_audio)
        plan = release.planned(**wanted) if wait or inline.few(project.songs.all(), "songs") else None
        with transaction.atomic():
            release._begin()
            if plan is None:
                release._enqueue(JobKind.PLAN_RELEASE, by, **wanted)
            else:
                release._enqueue(JobKind.BUILD_RELEASE, by)
                release.fix(plan, by=by)
        return release

    def planned(
        self,
        *,
        selection: str,
        proposals: bool,
        songs: Collection[int] | None,
        revisions: Collection[int] | None,
        fields: Collection[str] | None,
        usual_splits: bool,
        approved_as_truth: bool,
    ) -> planning.Plan:
        """The plan for what `freeze` was asked, from the project as it is now. Nothing is stored until `fix`."""
        project = self.project
        self.fields = last_fields(project) if fields is None else checked(project, fields)
        if usual_splits:
            self.about["split_field"] = default_split_field(project, split_fields(metadata_in(project)))
        names = project.releases.order_by("id").values_list("pseudonyms", flat=True)
        self.pseudonyms = planning.Pseudonyms(pair for earlier in names for pair in earlier.items())
        stand_ins = planning.sole_approved(project, songs) if approved_as_truth else {}
        chosen = planning.choose(
            project,
            selection,
            proposals=proposals,
            songs=songs,
            revisions=revisions,
            stand_ins=list(stand_ins.values()),
        )
        if not (plan := planning.plan(project, chosen, self.pseudonyms)):
            raise InputError("there is nothing to release: no song has an annotation of the chosen kind")
        planning.stand_in_for_truth(plan, stand_ins)
        _assign_splits(project, plan, library.About.from_dict(self.about))
        for song in plan:
            song["metadata"] = chosen_metadata(song["metadata"], self.fields)
        return plan

    def fix(self, plan: planning.Plan, *, by: User | None) -> None:
        """Store what `planned` gave. Call inside a transaction."""
        self.save(update_fields=["about", "pseudonyms"])
        self.keep(plan)
        Activity.record(self.project, by, f"froze the release {self.version}")

    @classmethod
    def receive(cls, project: Project, file: File, *, by: User | None, preview: bool = False) -> Release:
        """Take a release's archive into a project that has no songs. The same again changes nothing.

        The import is queued at once or, with `preview`, waits for `confirm`.
        """
        try:
            archive = library.Archive(file)
            if known := project.releases.filter(sha256=_digest(file.chunks())).first():
                return known
            _require_empty(project)
        except InputError as error:
            raise InputError(f"{file.name}: {error}") from None
        path = default_storage.save(_new_path(project), file)
        with transaction.atomic():
            details = {"path": path, "with_audio": bool(archive.recordings), "counts": {"songs": archive.song_count}}
            release = cls(project=project, version=archive.about.version, about=asdict(archive.about), **details)
            release.waiting = True
            release._begin()
            if not preview:
                release.confirm(by=by)
        return release

    @transaction.atomic
    def confirm(self, *, by: User | None) -> None:
        """Queue the import of an archive that is waiting."""
        if Release.objects.filter(pk=self.pk, waiting=True).update(waiting=False, counts={}):
            _require_empty(self.project)
            self.refresh_from_db()
            self._enqueue(JobKind.IMPORT_RELEASE, by)

    @transaction.atomic
    def discard(self) -> None:
        """Delete an archive that is still waiting."""
        if Release.objects.filter(pk=self.pk, waiting=True).delete()[0]:
            transaction.on_commit(partial(default_storage.delete, self.path))

    @classmethod
    def discard_forgotten(cls) -> None:
        for release in cls.objects.filter(waiting=True, created_at__lt=timezone.now() - WAITS_FOR):
            release.discard()

    def _begin(self) -> None:
        """A version is used once. Only an attempt that failed, or was never confirmed, gives its name back."""
        Project.objects.select_for_update(no_key=True).get(pk=self.project_id)
        for earlier in self.project.releases.filter(version__iexact=self.version).defer("plan"):
            if earlier.state not in ("failed", "waiting"):
                raise InputError(f"there is already a release {earlier.version}; a release never changes")
            earlier.discard()
            earlier.delete()
        self.save()

    def _enqueue(self, kind: JobKind, by: User | None, **arguments: Any) -> None:
        self.job = Job.enqueue(kind, project=self.project, by=by, **arguments)
        self.save(update_fields=["job"])

    def keep(self, plan: planning.Plan) -> None:
        self.plan = plan
        self.counts = {
            "songs": len(plan),
            "readings": sum(len(song["readings"]) for song in plan),
            "ground_truths": sum(song["truth"] is not None for song in plan),
            **{name: sum(song["split"] == name for song in plan) for name in library.SPLITS},
        }
        self.held = Counter(one["annotator"] for song in plan for one in song["readings"])
        self.save(update_fields=["plan", "counts", "held", "fields"])

    @without_collections()
    def write(self, file: IO[bytes], progress: Callable[[float], None] | None = None, **more: Any) -> None:
        """Build the archive from the revisions. It is the same bytes every time."""
        entries = (with_chosen(entry, self.fields) for entry in planning.entries(self.plan))
        record = library.Release(library.About.from_dict(self.about), tuple(entries))
        library.write(record, file, recordings=_recording if self.with_audio else None, progress=progress, **more)

    def build(self, progress: Callable[[float], None]) -> None:
        """Put the archive in storage. `seal` then makes it the release."""
        self.path = self.path or _new_path(self.project)
        self.save(update_fields=["path"])
        if self.with_audio:
            sizes = dict(Audio.objects.filter(songs__project=self.project).values_list("sha256", "size"))
            room.require(Path(tempfile.gettempdir()), sum(sizes.get(song["audio"], 0) for song in self.plan))
        with tempfile.SpooledTemporaryFile(_IN_MEMORY) as file:
            self.write(file, progress, keep=self._keep_songs)
            default_storage.save(self.path, File(file))

    def _keep_songs(self, lines: bytes) -> None:
        ReleaseSongs(release=self, data=zstandard.compress(lines, 1)).save()

    def checksum(self) -> None:
        with default_storage.open(self.path) as file:
            self.sha256, self.size = _digest(file.chunks()), file.size

    def seal(self) -> None:
        self.save(update_fields=["sha256", "size"])

    def discard_archive(self) -> None:
        ReleaseSongs.objects.filter(release=self).delete()
        if self.path:
            default_storage.delete(self.path)

    def withdraw(self, *, by: User | None) -> None:
        """Delete the archive. The version stays taken, so that no other content can ever bear its name."""
        self.require_ready()
        self.withdrawn = True
        self.save(update_fields=["withdrawn"])
        Activity.record(self.project, by, f"withdrew the release {self.version}")
        self.discard_archive()

    @classmethod
    def note_withdrawal(cls, project: Project, person: str) -> None:
        """An archive never changes, so tell the owners which ones hold the work of someone who has withdrawn."""
        Survey.forget(project.pk)
        for release in project.releases.filter(withdrawn=False).defer("plan", "pseudonyms"):
            if held := release.held.get(person):
                release.counts["withdrawn_readings"] = release.counts.get("withdrawn_readings", 0) + held
                release.save(update_fields=["counts"])

    def require_ready(self) -> None:
        if self.state != "ready":
            raise InputError(f"the release {self.version} has no archive: it is {self.state}")

    @contextmanager
    def archive(self) -> Iterator[library.Archive]:
        with default_storage.open(self.path) as file:
            yield library.Archive(file)

    def errata(self, since: Release) -> list[library.Erratum]:
        since.require_ready()
        self.require_ready()
        old, new = (library.About.from_dict(release.about) for release in (since, self))
        return library.errata_of_lines(old, since._lines(), new, self._lines())

    def _lines(self) -> Iterator[bytes]:
        """Those of `songs.jsonl`. A release that was not built with a copy of them reads its archive."""
        data = ReleaseSongs.objects.filter(release=self).values_list("data", flat=True).first()
        if data is None:
            packer = zstandard.ZstdCompressor(1).compressobj()
            with self.archive() as archive:
                data = b"".join(map(packer.compress, archive.songs())) + packer.flush()
        return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(data), 2**20)

    @without_collections()
    def shown(self) -> set[tuple[int, str]]:
        """Which kinds of reading of which songs the release shows, for `access.expose_songs`."""
        present = set(self.project.songs.order_by().values_list("pk", flat=True))
        plan = Release.objects.values_list("plan", flat=True).get(pk=self.pk)
        return {(song["id"], one["kind"]) for song in plan if song["id"] in present for one in song["readings"]}


class ReleaseSongs(models.Model):
    """A copy of an archive's `songs.jsonl`, for errata. Merely opening a zip of a million files takes a gigabyte."""

    release = models.OneToOneField(Release, models.CASCADE, primary_key=True, related_name="+")
    data = models.BinaryField(help_text="Compressed by Zstandard.")


def _require_empty(project: Project) -> None:
    if project.songs.exists() or project.jobs.unfinished().filter(kind=JobKind.IMPORT_RELEASE).exists():
        raise InputError("a release is imported into a project without songs; start a new project")


def last_fields(project: Project) -> list[str]:
    """The last release's further fields. The first has the scheme's attributes, which are part of the annotations."""
    last = project.releases.exclude(sha256="").filter(withdrawn=False).values_list("fields", flat=True).first()
    if last is not None:
        return last
    return sorted({f"{SEGMENT}.{attribute.name}" for level in project.scheme for attribute in level.attributes})


def default_split_field(project: Project, offered: Collection[str]) -> str:
    """Of the fields `offered`, which name splits: the last release's choice, or else one called "split", or none."""
    last = project.releases.exclude(sha256="").values_list("about", flat=True).first() or {}
    if last.get("split_field") in offered:
        return last["split_field"]
    return next((name for name in offered if name.casefold() == "split"), "")


def _draw(project: Project, shares: Sequence[float] | None, reshuffle: bool) -> dict[str, Any]:
    """The shares and seed of the splits: the last release's, unless others are asked for."""
    last = project.releases.exclude(sha256="").values_list("about", flat=True).first()
    last = last or {"shares": library.SHARES, "seed": 0}
    return {"shares": tuple(map(float, shares or last["shares"])), "seed": last["seed"] + reshuffle}


def _assign_splits(project: Project, plan: planning.Plan, about: library.About) -> None:
    """Songs stay on the side where earlier releases had them, so that results on two versions can be compared."""
    kept: dict[str, str] = {}
    for earlier in project.releases.exclude(sha256="").order_by("id").defer("plan"):
        if (tuple(earlier.about["shares"]), earlier.about["seed"]) == (about.shares, about.seed):
            kept |= {song["name"]: song["split"] for song in earlier.plan}
    items = [
        Item(song["name"], song["artist"], song["audio"], work_of(song["name"], song["metadata"])) for song in plan
    ]
    if about.split_field:
        values = {song["name"]: song["metadata"].get(about.split_field, "") for song in plan}
        sides = supplied(items, values, about.shares, about.seed)
    else:
        sides = split(items, about.shares, seed=about.seed, kept=kept)
    for song in plan:
        song["split"] = sides[song["name"]]


def _new_path(project: Project) -> str:
    return f"projects/{project.pk}/releases/{secrets.token_hex(8)}.zip"


def _digest(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return digest.hexdigest()


def _recording(sha256: str) -> tuple[IO[bytes], str] | None:
    """The file as it was uploaded. Its name is not kept, so the extension comes from its first bytes."""
    if (audio := Audio.objects.filter(sha256=sha256).first()) is None:
        return None
    file = audio.open(ORIGINAL)
    head = file.read(12)
    file.seek(0)
    return file, extension_of(head) or ".mp3"
