"""Backups, restoring, and the copy made before a migration."""

import json
import os
import signal
import sqlite3
import stat
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from annotator.server import housekeeping
from tests.server.acting import Annotator, original, outcome, upload
from tests.support.harness import ROOT, wait_for

#: A data folder that has not had the newest migration of one app.
OLDER = ("migrate", "axes", "0008")


def contents(archive):
    """Every member but the manifest. JSON columns are parsed, since PostgreSQL writes them in its own way."""

    def row(line):
        return [json.loads(v) if isinstance(v, str) and v[:1] in ("{", "[") else v for v in json.loads(line)]

    with zipfile.ZipFile(archive) as opened:
        members = {name: opened.read(name) for name in opened.namelist() if name != "manifest.json"}
    return {n: sorted(map(row, data.splitlines())) if n.startswith("tables/") else data for n, data in members.items()}


def refusal(done):
    assert done.returncode == 1
    [line] = done.stderr.splitlines()
    return line


def test_a_backup_made_during_saves_and_uploads_is_whole(lab, people, install, tmp_path):
    owner, annotator = lab.client(people["owner"]), Annotator(lab, people["annotators"][0])
    lab.serve("--no-worker")
    annotator.save()
    trashed = upload(owner, 0).json()["id"]
    assert owner.send("DELETE", f"/api/v1/songs/{trashed}/").status == 204
    with ThreadPoolExecutor() as pool:
        backup, seed = pool.submit(lab.run, "backup", tmp_path / "lab.zip"), 0
        while not backup.done():
            assert (annotator.save().status, upload(owner, seed := seed + 1, seconds=0.1).status) == (201, 201)
    assert "1 project" in backup.result()
    assert stat.S_IMODE((tmp_path / "lab.zip").stat().st_mode) == 0o600

    copy = install()
    copy.run("restore", tmp_path / "lab.zip")
    copy.serve("--no-worker")
    again = Annotator(copy, people["annotators"][0])  # The same session: the secret key came too.
    again.acknowledged = again.stored()
    assert again.acknowledged.items() and all(annotator.acknowledged[n] == s for n, s in again.acknowledged.items())
    assert again.save().json()["number"] == max(again.acknowledged)
    assert copy.sql(f"SELECT count(deleted_at) FROM annotator_song WHERE id = {trashed}") == [(1,)]
    assert original(copy, 0).read_bytes() == original(lab, 0).read_bytes()
    for (digest,) in copy.sql("SELECT sha256 FROM annotator_audio"):
        assert (copy.folder / "files" / "audio" / digest[:2] / digest / "original").is_file()


def test_an_installation_moves_to_postgresql_unchanged(lab, people, install, postgres, tmp_path):
    owner, annotator = lab.client(people["owner"]), Annotator(lab, people["annotators"][0])
    lab.serve()
    assert (annotator.save().status, annotator.submit().status) == (201, 200)
    assert outcome(owner, upload(owner, 1).json()["id"])["state"] == "done"
    lab.wait_for_jobs()
    lab.stop()
    lab.run("backup", tmp_path / "sqlite.zip")

    moved = install(DATABASE_URL=postgres)
    moved.run("migrate")  # As when the server has been started once before the restore.
    moved.run("restore", tmp_path / "sqlite.zip")
    moved.run("backup", tmp_path / "postgres.zip")
    assert contents(tmp_path / "postgres.zip") == contents(tmp_path / "sqlite.zip")

    moved.serve("--no-worker")
    annotator.client.port = owner.port = moved.port
    assert (annotator.save().status, upload(owner, 2).status) == (201, 201)


def test_nothing_is_overwritten_and_nothing_damaged_is_restored(lab, install, tmp_path):
    good, empty = tmp_path / "good.zip", install()
    (lab.folder / "files").mkdir(exist_ok=True)
    (lab.folder / "files" / "note").write_bytes(b"stored")
    assert "there is no installation" in refusal(empty.attempt("backup", good))
    lab.run("backup", good)
    assert "the file exists" in refusal(lab.attempt("backup", good))
    assert "already holds data" in refusal(lab.attempt("restore", good))

    (tmp_path / "cut.zip").write_bytes(good.read_bytes()[:-200])
    assert "damaged or cut short" in refusal(empty.attempt("restore", tmp_path / "cut.zip"))
    changed = rewritten(good, {"files/note": b"altered"})
    assert "files/note has been changed" in refusal(empty.attempt("restore", changed))
    assert not (empty.folder / "files").exists()

    (empty.folder / "files").mkdir()
    (empty.folder / "files" / "note").write_bytes(b"another")
    assert "differs from the backup's" in refusal(empty.attempt("restore", good))
    assert (empty.folder / "files" / "note").read_bytes() == b"another"

    with zipfile.ZipFile(good) as archive:
        manifest = json.loads(archive.read("manifest.json"))
    newer = {**manifest, "migrations": [*manifest["migrations"], ["annotator", "9999_later"]]}
    assert "newer version" in refusal(empty.attempt("restore", rewritten(good, {"manifest.json": json.dumps(newer)})))
    manifest["sha256"]["files/../../note"] = manifest["sha256"]["files/note"]
    leaving = rewritten(good, {"manifest.json": json.dumps(manifest), "files/../../note": b"stored"})
    assert "leads out of the data folder" in refusal(empty.attempt("restore", leaving))


def rewritten(archive, changes):
    path = archive.with_name("rewritten.zip")
    with zipfile.ZipFile(archive) as old, zipfile.ZipFile(path, "w") as new:
        for name, content in ({name: old.read(name) for name in old.namelist()} | changes).items():
            new.writestr(name, content)
    return path


def test_an_older_database_is_backed_up_as_it_is_and_copied_before_it_is_migrated(lab, install, tmp_path):
    steps = "SELECT app, name FROM django_migrations ORDER BY app, name"
    newest = lab.sql(steps)
    lab.run(*OLDER)
    older = lab.sql(steps)
    lab.run("backup", tmp_path / "older.zip")
    assert lab.sql(steps) == older != newest

    lab.serve("--no-worker")
    [aside] = (lab.folder / "before-migration").iterdir()
    with closing(sqlite3.connect(aside)) as database:
        assert database.execute(steps).fetchall() == older
        assert database.execute("SELECT count(*) FROM annotator_song").fetchall() == [(2,)]
    assert lab.sql(steps) == newest

    copy = install()
    assert "2 songs" in copy.run("restore", tmp_path / "older.zip")
    assert copy.sql(steps) == newest


def test_a_backup_that_would_lack_a_file_fails_until_an_upload_mends_it(lab, people, install, tmp_path):
    good, partial, owner = tmp_path / "good.zip", tmp_path / "partial.zip", lab.client(people["owner"])
    lab.serve()
    song = upload(owner, 1).json()["id"]
    assert outcome(owner, song)["state"] == "done"
    lab.run("backup", good)
    before = good.read_bytes()

    original(lab, 1).write_bytes(b"rotten")
    assert "missing or damaged" in refusal(lab.attempt("backup", "--force", good))
    original(lab, 1).with_name("playback.m4a").unlink()
    assert "Missing or damaged" in lab.attempt("backup", "--incomplete", partial).stderr
    assert "is not whole" in refusal(lab.attempt("restore", "--check", partial))
    assert "The backup lacks" in install().attempt("restore", partial).stderr
    assert good.read_bytes() == before and not list(tmp_path.glob("*.part"))

    assert upload(owner, 1).json()["id"] == song
    lab.wait_for_jobs()
    assert owner.get(f"/api/v1/songs/{song}/audio/").status == 200
    lab.run("backup", "--force", good)
    assert "is intact" in lab.run("restore", "--check", good)


def test_what_a_move_left_behind_is_never_used_in_silence(lab, postgres, tmp_path):
    lab.run("backup", tmp_path / "lab.zip")
    moved = {"DATABASE_URL": postgres, "SONGFORM_FILES_DIR": str(tmp_path / "files")}
    lab.env |= moved
    lab.run("restore", tmp_path / "lab.zip")
    for name, value in moved.items():
        del lab.env[name]
        for command in (("backup", tmp_path / "stale.zip"), ("serve", "--port", lab.port), ("migrate",)):
            assert f"last run with {name}" in refusal(lab.attempt(*command))
        lab.env[name] = value
    assert "2 songs" in lab.run("backup", tmp_path / "moved.zip")


def hold_reader(pipe):
    """Wait until a process has opened a named pipe. Its reading then waits until the returned file is closed."""

    def other_end():
        with suppress(OSError):
            return os.fdopen(os.open(pipe, os.O_WRONLY | os.O_NONBLOCK), "wb")

    return wait_for(other_end)


def test_a_killed_backup_leaves_nothing_for_long_and_a_running_one_is_left_alone(lab, tmp_path):
    def stuck(name):
        known = set(tmp_path.glob("*.part"))
        command = [sys.executable, "manage.py", "backup", tmp_path / name]
        process = subprocess.Popen(command, env=lab.env, cwd=ROOT)
        return process, wait_for(lambda: set(tmp_path.glob("*.part")) - known)

    (lab.folder / "files").mkdir(exist_ok=True)
    os.mkfifo(lab.folder / "files" / "endless")
    running, its_draft = stuck("running.zip")
    pipe = hold_reader(lab.folder / "files" / "endless")
    try:
        killed, _ = stuck("killed.zip")
        killed.send_signal(signal.SIGKILL)
        killed.wait()
        (lab.folder / "files" / "endless").unlink()
        lab.run("backup", tmp_path / "next.zip")
        assert set(tmp_path.glob("*.part")) == its_draft
    finally:
        running.terminate()
        running.wait()
        pipe.close()
    assert not list(tmp_path.glob("*.part"))


def test_copies_from_before_an_upgrade_go_after_a_month(settings, tmp_path):
    settings.DATA_DIR = tmp_path
    (folder := tmp_path / "before-migration").mkdir()
    for name in ("old", "new"):
        (folder / f"{name}.sqlite3").touch()
    os.utime(folder / "old.sqlite3", (0, time.time() - 31 * 86400))
    housekeeping.remove_old_copies()
    assert [path.stem for path in folder.iterdir()] == ["new"]
