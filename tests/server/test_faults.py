"""A decoder that crashes or hangs, a full disk, a lost broker and a lost database."""

import os
import resource
import shutil
import signal
import subprocess

import pytest

from tests.server.acting import Annotator, busy_worker, original, outcome, preparation, upload
from tests.support.harness import free_port, wait_for


@pytest.fixture
def owner(lab, people):
    return lab.client(people["owner"])


def upload_a_trap(lab, owner, seed):
    """A song whose stored file is a pipe with no writer: whoever opens it waits for ever."""
    song = upload(owner, seed).json()["id"]
    original(lab, seed).unlink()
    os.mkfifo(original(lab, seed))
    return song


def test_a_file_that_crashes_the_decoder_fails_and_the_next_one_runs(lab, owner):
    lab.serve("--no-worker")
    bad, good = upload_a_trap(lab, owner, 1), upload(owner, 2).json()["id"]
    lab.start("worker", "--queue", "uploads")
    for attempt in (1, 2, 3):
        worker = busy_worker(lab, f"song_id = {bad} AND attempt = {attempt}")
        resource.prlimit(worker, resource.RLIMIT_CORE, (0, 0))
        os.kill(worker, signal.SIGSEGV)

    assert outcome(owner, bad)["state"] == "failed"
    assert "the file may be damaged" in owner.get(f"/api/v1/songs/{bad}/").json()["audio_message"]
    assert outcome(owner, good)["state"] == "done"


def test_a_frozen_decoder_is_stopped_at_the_time_limit_and_holds_up_no_other_queue(lab, owner, people):
    lab.env["SONGFORM_JOB_TIME_FACTOR"] = "0.0125"
    lab.serve("--no-worker")
    bad, good = upload_a_trap(lab, owner, 1), upload(owner, 2).json()["id"]
    lab.start("worker", "--queue", "uploads", "--queue", "scores")
    worker = busy_worker(lab)
    lab.sql("BEGIN IMMEDIATE")  # A claim can be read a moment before its lock is released.
    os.kill(worker, signal.SIGSTOP)  # None of its threads runs, as when a library loops holding the GIL.

    annotator = Annotator(lab, people["annotators"][0])
    assert (annotator.save().status, annotator.submit().status) == (201, 200)
    wait_for(lambda: lab.sql("SELECT id FROM annotator_job WHERE queue = 'scores' AND attempt > 0"))
    assert preparation(owner, bad)["state"] == "running"

    assert "stopped at its time limit of 0:22" in outcome(owner, bad)["error"]
    assert outcome(owner, good)["state"] == "done"


def test_a_restart_is_not_counted_against_a_job_and_cancelling_frees_its_worker(lab, owner):
    lab.serve("--no-worker")
    bad, good = upload_a_trap(lab, owner, 1), upload(owner, 2).json()["id"]
    supervisor = lab.start("worker", "--queue", "uploads")
    busy_worker(lab)
    supervisor.terminate()
    assert supervisor.wait() == 0
    assert lab.sql(f"SELECT state, attempt, crashes FROM annotator_job WHERE song_id = {bad}") == [("queued", 1, 0)]

    lab.start("worker", "--queue", "uploads")
    busy_worker(lab)
    assert owner.post(f"/api/v1/jobs/{preparation(owner, bad)['id']}/cancel/").json()["state"] == "cancelled"
    assert outcome(owner, good)["state"] == "done"


def limit_files(pid, size):
    """To this process the disk is full once a file reaches `size` bytes."""
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_a_full_disk_refuses_new_work_and_loses_none(lab, owner, people):
    server, annotator = lab.serve("--no-worker"), Annotator(lab, people["annotators"][0])
    limit_files(server.pid, 200_000)
    refusal = wait_for(lambda: (reply := annotator.save()).status != 201 and reply, pause=0)
    assert refusal.status in (503, 507)
    assert "What was saved before is safe" in refusal.json()["detail"]
    assert annotator.stored() == annotator.acknowledged != {}

    for seconds in (8, 60):  # One is held in memory until it is stored; the other is spooled as it arrives.
        refusal = upload(owner, 1, seconds)
        assert refusal.status == 507
        assert b"run out of disk space" in refusal.body
    assert owner.get("/healthz").status == 503
    assert [path for path in (lab.folder / "files").rglob("*") if path.is_file()] == []

    limit_files(server.pid, resource.RLIM_INFINITY)
    assert (annotator.save().status, upload(owner, 1).status) == (201, 201)
    assert annotator.stored() == annotator.acknowledged
    assert lab.sql("PRAGMA integrity_check") == [("ok",)]


def test_a_job_that_meets_a_full_disk_says_so_and_the_next_one_runs(lab, owner):
    lab.serve("--no-worker")
    lab.start("worker", "--queue", "uploads")
    first = upload(owner, 1).json()["id"]
    assert outcome(owner, first)["state"] == "done"
    [(worker,)] = lab.sql(f"SELECT worker FROM annotator_job WHERE song_id = {first}")
    pid = int(worker.rpartition(":")[2])

    lab.sql("PRAGMA wal_checkpoint(TRUNCATE)")
    limit_files(pid, 1_000_000)
    job = outcome(owner, upload(owner, 2, seconds=180).json()["id"])
    assert job["state"] == "failed"
    assert job["error"] == "The server could not read or write a file: File too large."

    limit_files(pid, resource.RLIM_INFINITY)
    assert outcome(owner, upload(owner, 3).json()["id"])["state"] == "done"


@pytest.fixture
def start_redis(tmp_path):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server")
    started = []

    def start(port):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", tmp_path]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        assert any("Ready to accept connections" in line for line in started[-1].stdout)
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_jobs_run_while_the_broker_is_frozen_or_gone_and_after_it_returns(lab, owner, start_redis):
    import redis

    port = free_port()
    broker, lab.env["CELERY_BROKER_URL"] = start_redis(port), f"redis://127.0.0.1:{port}/0"
    lab.serve("--no-worker")
    songs = [upload(owner, 1).json()["id"]]
    assert redis.Redis("127.0.0.1", port).llen("uploads") == 1

    broker.send_signal(signal.SIGSTOP)
    songs.append(upload(owner, 2).json()["id"])
    broker.kill()
    broker.wait()
    lab.start("worker", "--queue", "uploads")
    songs.append(upload(owner, 3).json()["id"])
    assert [outcome(owner, song)["state"] for song in songs] == ["done"] * 3

    start_redis(port)
    wait_for(lambda: redis.Redis("127.0.0.1", port).exists("_kombu.binding.uploads"), pause=0.5)
    assert outcome(owner, upload(owner, 4).json()["id"])["state"] == "done"
    assert lab.sql("SELECT attempt FROM annotator_job WHERE kind = 'prepare_audio'") == [(1,)] * 4


OTHER_CONNECTIONS = "pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"


def drop_connections(lab):
    assert lab.sql(f"SELECT pg_terminate_backend(pid) FROM {OTHER_CONNECTIONS}")


def test_server_and_worker_carry_on_when_the_database_drops_them(install, postgres):
    lab = install(DATABASE_URL=postgres)
    people = lab.seed(songs=1, annotators=1)
    owner, annotator = lab.client(people["owner"]), Annotator(lab, people["annotators"][0])
    lab.serve("--no-worker")
    lab.start("worker", "--queue", "uploads")
    assert annotator.save().status == 201
    song = upload(owner, 1, seconds=60).json()["id"]
    busy_worker(lab)

    drop_connections(lab)

    assert annotator.save().status == 201
    assert outcome(owner, song)["state"] == "done"
    assert annotator.stored() == annotator.acknowledged


@pytest.fixture
def stuck_on_postgres(install, postgres):
    """An installation without workers, in which one job waits that will never end."""
    lab = install(DATABASE_URL=postgres)
    owner = lab.client(lab.seed(songs=1, annotators=1)["owner"])
    lab.serve("--no-worker")
    upload_a_trap(lab, owner, 1)
    return lab


TRIES = "SELECT state, attempt, crashes FROM annotator_job WHERE kind = 'prepare_audio'"


def test_a_worker_that_is_stopped_while_its_claim_waits_for_a_lock_claims_nothing(stuck_on_postgres, postgres):
    import psycopg

    lab = stuck_on_postgres
    with psycopg.connect(postgres) as holder:
        holder.execute("SELECT id FROM annotator_job FOR UPDATE")
        supervisor = lab.start("worker", "--queue", "uploads")
        [(claimant,)] = wait_for(lambda: lab.sql(f"SELECT pid FROM {OTHER_CONNECTIONS} AND wait_event_type = 'Lock'"))
        supervisor.terminate()
        assert supervisor.wait() == 0
    wait_for(lambda: not lab.sql(f"SELECT pid FROM {OTHER_CONNECTIONS} AND pid = {claimant}"))
    assert lab.sql(TRIES) == [("queued", 0, 0)]


def test_a_restart_just_after_the_databases_is_not_counted_against_a_job(stuck_on_postgres):
    lab = stuck_on_postgres
    supervisor = lab.start("worker", "--queue", "uploads")
    busy_worker(lab)
    lease = "SELECT lease_until FROM annotator_job WHERE state = 'running'"
    first = lab.sql(lease)
    wait_for(lambda: lab.sql(lease) != first)  # The supervisor has a connection now, and needs none for a tick.
    drop_connections(lab)
    supervisor.terminate()
    assert supervisor.wait() == 0
    assert lab.sql(TRIES) == [("queued", 1, 0)]
