"""The account of an import that the preview, the API and the command all show."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from analysis.formats.entries import Remark
from annotator.models.files.import_plans import Step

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

    def add(self, step: Step) -> None:
        revised = [change.reading.annotator for change in step.changes if change.annotation]
        added = [change.reading.annotator for change in step.changes if not change.annotation]
        numbers = (step.new, not (step.new or step.idle), len(added), len(revised), step.unchanged, step.attach)
        self.counts.update(dict(zip(COUNTS, map(int, numbers), strict=True)))
        self.warnings += step.warnings
        if not step.idle:
            song, audio = step.song, step.incoming.audio
            levels = dict.fromkeys(name for change in step.changes for name in change.reading.structure.names)
            about = {"id": song.pk, "name": song.name, "title": song.title, "new": step.new, "levels": list(levels)}
            attached = audio.name if audio and step.attach else ""
            self.songs.append(about | {"added": added, "revised": revised, "audio": attached})

    def summary(self) -> dict[str, int]:
        return {name: self.counts[name] for name in COUNTS} | {kind: len(getattr(self, kind)) for kind in REMARKS}

    def details(self) -> dict[str, Any]:
        return {"songs": self.songs} | {kind: [r._asdict() for r in getattr(self, kind)] for kind in REMARKS}
