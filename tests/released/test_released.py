"""What commit 9957c30 stored still opens, whole: a data folder, a backup and releases.

`write_fixtures.py` made `stored.tar.xz` with that commit and recorded what its API answered. These tests use only the
command and the API, in processes of their own. An answer may gain keys, but must keep every old one with its value.
`moved.json` has the exceptions: live scores that counted a phrase boundary at the very start of the music.
"""

import hashlib
import json
import os
import secrets
import sqlite3
import subprocess
import sys
import tarfile
import time
import zipfile
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from analysis.release.archive import zipped

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
COMMAND = [sys.executable, ROOT / "manage.py"]


def recorded(name):
    return json.loads((HERE / name).read_text(encoding="utf-8"))


MOVED = recorded("moved.json")


def old_answer(address):
    return next(row["body"] for row in recorded("answers.json") if row["request"] == ["owner", "GET", address])


def differences(old, new, where, ignored=()):
    """Each place at which `new` lacks or has changed something of `old`."""
    old = MOVED.get(where, old)
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - set(ignored):
            if key in new:
                yield from differences(old[key], new[key], f"{where}.{key}", ignored)
            else:
                yield f"{where}.{key} is gone"
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for index, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where}[{index}]", ignored)
    elif new != (pytest.approx(old, rel=1e-9) if isinstance(old, float) else old):
        yield f"{where} was {old!r:.200} and is {new!r:.200}"


class Installation:
    def __init__(self, folder, database=""):
        self.environment = {
            **os.environ,
            "SONGFORM_DATA_DIR": str(folder),
            "DATABASE_URL": database,
            "DJANGO_SETTINGS_MODULE": "annotator.settings",
            "PYTHONPATH": str(ROOT),
        }

    def _output(self, command, given=None):
        done = subprocess.run(command, input=given, env=self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def run(self, *arguments):
        return self._output([*COMMAND, *arguments])

    def ask(self, *requests):
        return json.loads(self._output([sys.executable, HERE / "ask.py"], json.dumps(requests)))

    def changes(self, name, ignored=()):
        """How the answers differ from those recorded in the file `name`."""
        rows = recorded(name)
        found = []
        for row, answer in zip(rows, self.ask(*(row["request"] for row in rows)), strict=True):
            where = " ".join(row.pop("request"))
            found += differences(row, answer, where, ignored)
        return found


@pytest.fixture
def stored(tmp_path):
    with tarfile.open(HERE / "stored.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def upgraded(stored):
    """The old data folder, after the first command of this version has migrated it."""
    installation = Installation(stored / "data")
    installation.run("link", "viewer")
    return installation


@pytest.fixture(params=["sqlite", "postgresql"])
def empty_database(request):
    if request.param == "sqlite":
        yield ""
        return
    if not (server := os.environ.get("SONGFORM_TEST_POSTGRES")):
        pytest.skip("needs PostgreSQL: run the tests through .ci/services")
    import psycopg

    name = f"released_{secrets.token_hex(6)}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield urlsplit(server)._replace(path=f"/{name}").geturl()
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def assert_work_goes_on(installation):
    """A password opens its account, a draft takes a revision, and a song comes back from the trash with its work."""
    annotations = next(row for row in recorded("answers.json") if row["request"] == ["bob", "GET", "annotations/"])
    [draft] = [each for each in annotations["body"]["results"] if each["mine"] and each["state"] == "draft"]
    draft["structure"]["levels"][0]["segments"][0]["note"] = "heard again"
    save = {"base": draft["number"], "structure": draft["structure"]}
    [trashed] = old_answer("trash/songs/")["results"]
    login, saved, _, revived = installation.ask(
        ["bob", "LOGIN", "/login/"],
        ["bob", "POST", f"annotations/{draft['id']}/revisions/", save],
        ["owner", "POST", f"trash/songs/{trashed['id']}/restore/"],
        ["owner", "GET", f"annotations/?song={trashed['id']}"],
    )
    assert login["status"] == 302
    assert saved["body"]["number"] == draft["number"] + 1
    assert [each["state"] for each in revived["body"]["results"]] == ["submitted"]


def test_a_data_folder_answers_as_it_did(upgraded):
    assert upgraded.changes("answers.json") == []
    assert_work_goes_on(upgraded)


def test_an_old_release_knows_whose_work_it_holds(upgraded):
    code = "from annotator.models import Release; print([sum(one.held.values()) for one in Release.objects.all()])"
    held = json.loads(upgraded.run("shell", "--no-imports", "-c", code))
    assert held == [release["counts"]["readings"] for release in old_answer("releases/")["results"]] != []


def test_an_old_release_gives_its_errata(upgraded):
    release = old_answer("releases/")["results"][0]
    [answer] = upgraded.ask(["owner", "GET", f"releases/{release['id']}/errata/?since={release['version']}"])
    assert (answer["status"], answer["body"]["results"]) == (200, [])


def test_an_old_saved_report_gives_every_file_with_its_own_numbers(upgraded):
    names = ("scores.csv", "paper.zip", "report.html", "algorithms.csv")
    scores, *others = upgraded.ask(*(["owner", "GET", f"reports/1/result/?file={name}"] for name in names))
    song = old_answer("reports/1/result/")["per_song"][0]
    assert f"{song['name']},sections,,,pairwise_f,{song['levels']['sections']['pairwise_f']}" in scores["body"]
    assert [answer["status"] for answer in others] == [200] * 3


def test_the_upgrade_queues_the_renewal_of_each_songs_agreement(stored, upgraded):
    [database] = (stored / "data").glob("*.sqlite3")
    with closing(sqlite3.connect(database)) as connection:
        behind = "SELECT project_id FROM annotator_song WHERE agreement NOTNULL AND scored_version < readings_version"
        queued = "SELECT project_id FROM annotator_job WHERE kind = 'score_songs' AND state = 'queued'"
        assert set() < set(connection.execute(behind)) <= set(connection.execute(queued))
        assert not connection.execute("SELECT 1 FROM annotator_songscore").fetchall()


def test_an_old_campaigns_payments_withstand_edits_made_straight_after_the_upgrade(upgraded):
    *edits, payments = upgraded.ask(
        ["owner", "POST", "campaigns/1/songs/", {"songs": [2, 3], "use": "unused"}],
        ["owner", "PATCH", "campaigns/1/", {"completion_code": "OTHER"}],
        ["owner", "DELETE", "songs/1/"],
        ["owner", "GET", "campaigns/1/files/payments/"],
    )
    assert [edit["status"] for edit in edits] == [204, 200, 204]
    assert payments["body"] == old_answer("campaigns/1/files/payments/")


def test_a_backup_answers_as_it_did(stored, empty_database):
    restored = Installation(stored / "restored", empty_database)
    restored.run("restore", stored / "backup.zip")
    assert restored.changes("answers.json") == []
    assert_work_goes_on(restored)


def test_a_release_imports_as_it_did(stored, upgraded):
    for release in old_answer("releases/")["results"]:
        archive = stored / f"release-{release['project']}.zip"
        assert hashlib.sha256(archive.read_bytes()).hexdigest() == release["sha256"]
    for slug in ("pop", "sonatas"):
        upgraded.run("ingest", stored / f"release-{slug}.zip", "--project", f"{slug}-again", "--wait")
    assert upgraded.changes("release-answers.json", ignored=("created_at", "submitted_at", "job")) == []


def test_an_unpacked_release_gives_its_archive_back(stored):
    with zipfile.ZipFile(stored / "release-pop.zip") as archive:
        archive.extractall(stored / "unpacked")
    with zipped(stored / "unpacked") as file:
        file.seek(0)
        assert file.read() == (stored / "release-pop.zip").read_bytes()


def test_a_job_that_was_queued_runs(upgraded):
    [run] = [each for each in old_answer("runs/")["results"] if each["job"]["state"] == "queued"]
    deadline = time.monotonic() + 200
    with subprocess.Popen([*COMMAND, "worker", "--queue", "analysis"], env=upgraded.environment) as worker:
        try:
            while run["job"]["state"] in ("queued", "running") and time.monotonic() < deadline:
                assert worker.poll() is None
                run = upgraded.ask(["owner", "GET", f"runs/{run['id']}/"])[0]["body"]
        finally:
            worker.terminate()
    assert (run["job"]["state"], run["done"], run["failed"]) == ("done", 1, [])


def test_added_keys_are_no_difference_but_any_loss_is():
    old = {"rows": [{"time": 1.5}], "name": "A"}
    assert not list(differences(old, {"rows": [{"time": 1.5, "new": 0}], "name": "A", "more": 1}, ""))
    assert list(differences(old, {"rows": [{"time": 1.6}], "name": "A"}, "")) == [".rows[0].time was 1.5 and is 1.6"]
    assert list(differences(old, {"rows": [{"time": 1.5}]}, "")) == [".name is gone"]
    assert list(differences(old, {"rows": [], "name": "A"}, ""))
