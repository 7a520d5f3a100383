"""Seeded histories that mix every way in which work changes hands, checked against a ledger after each step.

`SONGFORM_HISTORIES=200` runs more of them. CI runs this file on PostgreSQL too.
"""

import io
import json
import os
import random
import tempfile
import zipfile
from pathlib import Path

import pytest
from django.apps import apps
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import transaction

from analysis import formats
from analysis.errors import InputError
from analysis.readings import ALGORITHM, HUMAN, TRANSFERRED, Reading, SongReadings, is_superseded
from analysis.release import Archive
from analysis.study.agreement import song_agreement
from annotator.campaigns.models.assignments import Assignment
from annotator.campaigns.models.receipts import Receipt
from annotator.curation.models.consensus import Consensus, current_inputs
from annotator.imports.models.repairs import Repair
from annotator.jobs.runner import run_queued
from annotator.models import Annotation, Job, Project, Revision, Song, Transfer
from annotator.proposals.transfers import to_carry
from annotator.releases.models import Release
from annotator.reviews.models import Review
from annotator.songs.beats import own_bars
from tests.support.campaigning import finish, joined, start
from tests.support.copies import give_audio, replace_by_later_copy
from tests.support.world import client_for
from tests.truth.ledger import ELISION, Change, Desk, Sheet, Work

STEPS = 70
SEEDS = range(int(os.environ.get("SONGFORM_HISTORIES", 4)))
#: The name of the person whose work comes in files.
EXPERT = "expert"
PAID_FOR = ("participant", "song_name", "submitted_at", "seconds", "heard", "duration", "gold", "copied")


def same(revision, work):
    if revision is None or work is None:
        return work is None and not (revision and revision.structure.levels)
    level, (marks,) = revision.structure["sections"], revision.structure.marks
    times = [*level.times, level.segments[0].ends_after, *marks.times]
    return level.labels == work.labels and times == pytest.approx([*work.times, ELISION, work.times[1] + 1], abs=1e-3)


def figures(*arguments):
    """What `songform agreement` says of the people."""
    out = io.StringIO()
    try:
        call_command("agreement", *arguments, "--json", stdout=out, stderr=io.StringIO())
    except CommandError:
        return None
    report = json.loads(out.getvalue())
    return report["counts"]["pairs"] and (report["counts"]["pairs"], round(report["agreement"]["mean"], 6))


class History:
    def __init__(self, world, seed):
        self.world, self.draw = world, random.Random(seed)
        self.project, self.curator = world.project, client_for(world.owner)
        world.song.delete()
        self.project.show_peers = True
        self.project.save()
        members = self.project.memberships.filter(user__in=[world.curator, world.annotator, world.peer])
        self.people = {member.pseudonym: client_for(member.user) for member in members.order_by("pk")}
        self.campaign = start(world, [], per_song=9, songs_each=1)
        self.sheets = [self.new_sheet(f"song{number}") for number in range(2)]
        self.participants, self.repairs, self.done, self.receipts = [], [], [], {}

    def new_sheet(self, name):
        song = self.world.add_song(name, 90)
        give_audio(song)
        self.call(f"songs/{song.pk}/beats/", {"beats": list(range(1, 9)), "downbeats": [1, 5]}, method="put")
        self.campaign.use_songs([song], "work", by=self.world.owner)
        return Sheet(song.pk, song.name)

    def run(self):
        weights = {self.draft: 3, self.submit: 7, self.review: 4, self.look: 1, self.mark: 2, self.merge: 2}
        weights |= {self.repair: 2, self.undo: 2, self.replace_audio: 1, self.import_file: 2, self.trash: 0.7}
        weights |= {self.take_part: 1, self.withdraw: 1, self.release: 0.5, self.export: 0.5}
        weights |= {self.adjudicate: 1.5, self.transfer: 1.5, self.purge: 0.4}
        for step in [*self.draw.choices(list(weights), list(weights.values()), k=STEPS), self.export, self.release]:
            sheet = self.draw.choice(self.sheets)
            step = self.trash if sheet.trashed and step not in (self.undo, self.withdraw, self.export) else step
            self.done.append(step.__name__)
            print(step.__name__, sheet.name)  # Shown when the history fails.
            step(sheet)
            run_queued()
            assert not Job.objects.filter(state="failed").values_list("error")
            for each in self.sheets:
                self.check(each)
            assert list(Receipt.objects.values(*PAID_FOR)) == list(self.receipts.values())

    def call(self, address, body=None, *, client=None, method="post", expect=(200, 201, 202, 204), **options):
        answer = getattr((client or self.curator), method)(f"/api/v1/{address}", body, **options)
        assert answer.status_code in expect, answer.getvalue()
        return answer

    def new_work(self, independent=True):
        inner = sorted(self.draw.sample(range(15, 45, 5), 3))
        times = [10, *(time + self.draw.randrange(1, 300) / 100 for time in inner), 50]
        return Work(times, self.draw.choices("ABC", k=4), independent)

    def annotation(self, sheet, name):
        return Annotation.objects.get(song=sheet.pk, name=name, kind=HUMAN)

    def some_submission(self, sheet):
        names = [name for name, desk in sheet.desks.items() if desk.submitted]
        name = self.draw.choice(names) if names else None
        return name and (self.annotation(sheet, name), sheet.desks[name])

    # The steps.

    def draft(self, sheet):
        name, client = self.draw.choice(list(self.people.items()))
        own = self.call("annotations/", {"song": sheet.pk}, client=client).json()
        work = sheet.desks.setdefault(name, Desk()).draft = self.new_work(name not in sheet.seen)
        audio = Song.objects.get(pk=sheet.pk).recording
        body = {"base": own["number"], "structure": work.structure.to_dict(), "audio": audio}
        self.call(f"annotations/{own['id']}/revisions/", body, client=client)
        return name

    def submit(self, sheet):
        begun = [name for name in self.people if name in sheet.desks]
        name = self.draw.choice(begun) if begun and self.draw.random() < 0.4 else self.draft(sheet)
        annotation = self.annotation(sheet, name)
        self.call(f"annotations/{annotation.pk}/submit/", {"base": annotation.number}, client=self.people[name])
        sheet.desks[name].submit()

    def look(self, sheet):
        name, client = self.draw.choice(list(self.people.items()))
        shown = self.call(f"annotations/?song={sheet.pk}", client=client, method="get").json()["results"]
        if not all(one["mine"] for one in shown):
            sheet.seen.add(name)
        sources = [one["provenance"] for one in shown if TRANSFERRED in one["provenance"]]
        for other in self.sheets:
            if any(one[TRANSFERRED] == other.name and one["boundaries_of"] != name for one in sources):
                other.seen.add(name)

    def review(self, sheet):
        if found := self.some_submission(sheet):
            annotation, desk = found
            crowd = annotation.name not in (*self.people, EXPERT)
            verdict = "approved" if crowd else self.draw.choice(["approved", "returned"])
            desk.pins.append(self.draw.randrange(10, 40))
            self.call("comments/", {"annotation": annotation.pk, "time": desk.pins[-1], "text": "Here."})
            self.call(
                "reviews/", {"annotation": annotation.pk, "number": annotation.submitted.number, "verdict": verdict}
            )
            desk.submitted.verdict, desk.queued = verdict, False
            if verdict == "returned" and sheet.truth is desk.submitted:
                sheet.truth = None

    def mark(self, sheet):
        if found := self.some_submission(sheet):
            annotation, desk = found
            returned = desk.submitted.verdict == "returned"
            body, expect = {"annotation": annotation.pk}, [400 if returned else 200]
            self.call(f"songs/{sheet.pk}/ground-truth/", body, method="put", expect=expect)
            sheet.truth = sheet.truth if returned else desk.submitted

    def merge(self, sheet):
        enough = len(sheet.voters()) > 1
        self.call(f"songs/{sheet.pk}/consensus/", {}, expect=[201 if enough else 400])
        if enough:
            sheet.voted = sheet.voters()

    def adjudicate(self, sheet):
        if len(sheet.voters()) < 2:
            return
        address, sheet.truth = f"songs/{sheet.pk}/adjudication/", self.new_work()
        self.call(address, {"restart": True})
        draft = Consensus.objects.get(song=sheet.pk, name="adjudicated")
        decided = {"base": draft.number, "structure": sheet.truth.structure.to_dict(), "audio": draft.head.audio}
        saved = self.call(f"annotations/{draft.pk}/revisions/", decided).json()
        self.call(f"{address}settle/", {"base": saved["number"]})
        draft.refresh_from_db()
        assert draft.inputs == current_inputs(draft.song)

    def transfer(self, sheet):
        """The alignment is given, not computed."""
        (other,) = (one for one in self.sheets if one is not sheet)
        if not other.trashed and (found := self.some_submission(sheet)):
            source, song = found[0], Song.objects.get(pk=other.pk)
            if Review.objects.filter(revision=to_carry(source), verdict="returned").exists():
                with pytest.raises(InputError, match="returned"):
                    Transfer.request(source, [song], by=None)
                return
            work = other.transfers[source.name] = self.new_work()
            provenance = {"method": "transfer", "boundaries_of": source.name, TRANSFERRED: sheet.name}
            reading = Reading(work.structure, f"transfer on {source.name}", ALGORITHM, provenance)
            Transfer.objects.create(source=source, song=song).store(song, to_carry(source), reading, {})

    def repair(self, sheet):
        sheets = self.draw.choice([[sheet], [one for one in self.sheets if not one.trashed]])
        scope = {"project": "test", **({"song": sheet.pk} if len(sheets) == 1 else {})}
        if self.draw.random() < 0.6:
            kind, arguments = "shift", {"seconds": self.draw.choice([0.5, 1.25])}
        else:
            kind, arguments = "relabel", {"mapping": {self.draw.choice("ABC"): f"Z{len(self.done)}"}}
        made = self.call("repairs/", {**scope, "kind": kind, "beats": False, **arguments}).json()
        self.repairs.append((made["id"], Change(sheets, **arguments), {one: one.voted for one in sheets}))

    def undo(self, _):
        if self.repairs:
            pk, change, voted = self.repairs.pop()
            self.call(f"repairs/{pk}/undo/")
            change.undo()
            for sheet in change.sheets:
                if sheet.voted is not voted[sheet]:
                    sheet.voted = None  # Built on the repaired work, it may or may not be outdated now.

    def replace_audio(self, sheet):
        client = self.draw.choice(list(self.people.values()))
        own = self.call("annotations/", {"song": sheet.pk}, client=client).json()
        replace_by_later_copy(Song.objects.get(pk=sheet.pk), 3.5)
        sheet.move(3.5)
        sheet.first_beat += 3.5
        for work in sheet.transfers.values():
            work.move(3.5)
        late = {"base": own["number"], "structure": self.new_work().structure.to_dict()}
        for _ in range(2):
            refused = self.call(f"annotations/{own['id']}/revisions/", late, client=client, expect=[409]).json()
            assert "audio" in refused
            late["base"] = refused["number"]

    def send_files(self, files):
        uploads = [SimpleUploadedFile(name, data) for name, data in files.items()]
        self.call("imports/", {"project": "test", "file": uploads}, format="multipart")
        run_queued()

    def import_file(self, sheet):
        desk = sheet.desks.setdefault(EXPERT, Desk())
        desk.draft = self.new_work()
        desk.submit()
        self.send_files(formats.write(SongReadings(sheet.name, (Reading(desk.draft.structure, EXPERT),)), "jams").files)

    def trash(self, sheet):
        song = Song.with_deleted.get(pk=sheet.pk)
        if sheet.trashed:
            song.untrash(by=self.world.owner)
        else:
            song.trash(by=self.world.owner)
        sheet.trashed = not sheet.trashed

    def purge(self, sheet):
        self.trash(sheet)
        self.call(f"trash/songs/{sheet.pk}/", method="delete")
        self.sheets[self.sheets.index(sheet)] = self.new_sheet(f"song{len(self.done) + 1}x")
        self.repairs = [repair for repair in self.repairs if Repair.objects.filter(pk=repair[0]).exists()]
        for record in self.project.imports.all():
            answer = self.call(f"imports/{record.pk}/originals/", method="get", expect=[200, 404])
            if answer.status_code == 200:
                kept = zipfile.ZipFile(io.BytesIO(answer.getvalue()))
                assert [path for path in kept.namelist() if sheet.name in path + kept.read(path).decode()] == []

    def take_part(self, _):
        participant = joined(self.campaign)
        if assignment := Assignment.lease(participant):
            sheet = next(one for one in self.sheets if one.pk == assignment.entry.song_id)
            desk = sheet.desks[str(participant)] = Desk(self.new_work())
            finish(assignment, desk.draft.structure)
            desk.submit()
            self.participants.append((participant, sheet))
            self.receipts[str(participant)] = participant.receipts.values(*PAID_FOR).get()

    def withdraw(self, _):
        if self.participants:
            participant, sheet = self.participants.pop(0)
            name = str(participant)
            participant.withdraw()
            del self.receipts[name]
            for each in self.sheets:
                each.transfers.pop(name, None)
            if sheet.truth is sheet.desks.pop(name).submitted:
                sheet.truth = None
            rows = (
                model._base_manager.values()
                for model in apps.get_app_config("annotator").get_models()
                if model is not Release
            )
            assert [row for table in rows for row in table if name in str(row)] == []

    def export(self, _):
        format = self.draw.choice(formats.WRITABLE)
        packed = self.call(f"projects/test/export/?format={format}", method="get").getvalue()
        with tempfile.TemporaryDirectory() as folder:
            zipfile.ZipFile(io.BytesIO(packed)).extractall(folder)
            assert figures(Path(folder), "--jobs", "1") == figures("--project", "test"), format
        if any(desk.submitted for sheet in self.sheets if not sheet.trashed for desk in sheet.desks.values()):
            before = Revision.objects.count(), Song.with_deleted.count()
            self.send_files({"export.zip": packed})
            assert (Revision.objects.count(), Song.with_deleted.count()) == before, format

    def release(self, _):
        sheets = {one.name: one for one in self.sheets if not one.trashed and (one.voters() or one.truth)}
        about = {"project": "test", "version": str(len(self.done)), "licence": "CC0-1.0", "authors": ["Lab"]}
        made = self.call("releases/", about, expect=[202 if sheets else 400]).json()
        if not sheets:
            return
        run_queued()
        packed = self.call(f"releases/{made['id']}/archive/", method="get").getvalue()
        entries = Archive(io.BytesIO(packed)).release().entries
        assert {entry.song.name for entry in entries} == set(sheets)
        for entry in entries:
            sheet = sheets[entry.song.name]
            people = [one for one in entry.song.readings if one.kind == HUMAN]
            assert same(entry.ground_truth, sheet.truth)
            for work in sheet.voters().values():
                (found,) = (one for one in people if same(one, work) and not is_superseded(one))
                assert (found.provenance["approved"], found.provenance["independent"]) == (
                    work.verdict == "approved",
                    work.independent,
                )
            allowed = [work for work in sheet.in_use() if work.verdict != "returned"]
            assert all(any(same(one, work) for work in allowed) for one in people)
        self.import_release(packed, sheets)

    @transaction.atomic
    def import_release(self, packed, sheets):
        """Into a project that is rolled back, since a withdrawal cannot reach into a copy."""
        copy = Project.objects.start("Copy", self.world.owner, slug=f"copy{len(self.done)}")
        Release.receive(copy, SimpleUploadedFile("release.zip", packed), by=self.world.owner)
        run_queued()
        assert all(same(copy.songs.get(name=name).ground_truth, sheet.truth) for name, sheet in sheets.items())
        transaction.set_rollback(True)

    # The rules.

    def check(self, sheet):
        song = Song.with_deleted.get(pk=sheet.pk)
        assert same(song.ground_truth, sheet.truth)
        people = {
            one.name: one for one in song.annotations.filter(kind=HUMAN).select_related("head", "submitted", "blind")
        }
        assert set(sheet.desks) == {name for name, one in people.items() if one.head and one.head.structure.levels}
        for name, desk in sheet.desks.items():
            self.check_desk(song, people[name], desk)
        transfers = song.annotations.filter(kind=ALGORITHM).select_related("submitted")
        assert len(transfers) == len(sheet.transfers)
        assert all(same(one.submitted, sheet.transfers[one.provenance["boundaries_of"]]) for one in transfers)
        assert own_bars(song.pk).beats[0] == pytest.approx(sheet.first_beat)
        if sheet.trashed:
            return
        assert set(current_inputs(song)) == set(sheet.voters())
        queue = Review.queue(self.project, self.world.owner).filter(song=song).values_list("name", flat=True)
        assert set(queue) == {name for name, desk in sheet.desks.items() if desk.queued}
        blind = [desk.blind.structure for desk in sheet.desks.values() if desk.blind]
        assert song.agreement == (pytest.approx(song_agreement(blind), abs=0.01) if len(blind) > 1 else None)
        if sheet.voted:
            outdated = Consensus.objects.get(song=song, name="consensus").outdated(current_inputs(song))
            assert bool(outdated) == (sheet.voted != sheet.voters())

    def check_desk(self, song, annotation, desk):
        assert same(annotation.head, desk.draft) and same(annotation.submitted, desk.submitted)
        assert (annotation.head.audio, annotation.head.independent) == (song.recording, desk.draft.independent)
        assert (annotation.head_id == annotation.submitted_id) == (desk.draft is desk.submitted)
        assert [comment.time for comment in annotation.comments.all()] == pytest.approx(desk.pins)
        if desk.submitted:
            verdict = Review.objects.filter(revision=annotation.submitted).values_list("verdict", flat=True).first()
            assert (verdict, annotation.independent) == (desk.submitted.verdict, desk.submitted.independent)
            assert same(annotation.studied, desk.blind or desk.submitted)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rules_hold_after_every_step(world, seed):
    History(world, seed).run()


@pytest.fixture
def bucket(settings, monkeypatch):
    """S3, mocked within this process. With keys given, no client looks for them anywhere else."""
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto")
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    keys |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": "", "AWS_SHARED_CREDENTIALS_FILE": ""}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    with moto.mock_aws():
        storage = {
            "BACKEND": "annotator.server.s3.BucketStorage",
            "OPTIONS": {"bucket_name": "songs", "location": "lab"},
        }
        settings.STORAGES = {**settings.STORAGES, "default": storage}
        yield boto3.resource("s3").create_bucket(Bucket="songs")


def test_the_rules_hold_with_files_in_a_bucket(bucket, world):
    History(world, "bucket").run()
    assert any(one.key.endswith(".zip") for one in bucket.objects.all())
