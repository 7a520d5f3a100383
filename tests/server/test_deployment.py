"""The set-ups of docs/deployment.md."""

import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import pytest
from django.core.files.base import ContentFile

from tests.server.acting import Annotator, outcome, upload
from tests.support import made_up
from tests.support.harness import Client, free_port, wait_for

SITE = "songform.example.org"


@pytest.fixture
def bucket(monkeypatch):
    """A local mock of S3. With keys and an endpoint given, no client looks for either anywhere else."""
    boto3, moto = pytest.importorskip("boto3"), pytest.importorskip("moto.server")
    keys = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test", "AWS_DEFAULT_REGION": "us-east-1"}
    keys |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": "", "AWS_SHARED_CREDENTIALS_FILE": ""}
    for name, value in keys.items():
        monkeypatch.setenv(name, value)
    server = moto.ThreadedMotoServer("127.0.0.1", port := free_port(), verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{port}"
    made = boto3.Session().resource("s3", endpoint_url=endpoint).create_bucket(Bucket="songs")
    yield made, {**keys, "SONGFORM_S3_BUCKET": "songs/lab", "SONGFORM_S3_ENDPOINT": endpoint}
    server.stop()


@pytest.mark.parametrize("size", [10, 9 * 2**20], ids=["whole", "in parts"])
def test_another_s3_service_is_sent_no_optional_checksum(bucket, size):
    from annotator.server.s3 import BucketStorage

    storage, sent = BucketStorage(bucket_name="songs", endpoint_url=bucket[1]["SONGFORM_S3_ENDPOINT"]), []
    storage.connection.meta.client.meta.events.register(
        "before-send", lambda request, **_: sent.extend(request.headers)
    )
    with storage.open(storage.save("song", ContentFile(b"x" * size))) as file:
        assert file.read() == b"x" * size
    assert "Authorization" in sent
    assert [name for name in sent if "checksum" in name.lower()] == []
    assert BucketStorage(bucket_name="songs").client_config.request_checksum_calculation != "when_required"


def test_machines_that_share_only_postgresql_redis_and_s3(install, postgres, redis_url, bucket, tmp_path):
    import redis

    objects, s3 = bucket
    shared = {"DATABASE_URL": postgres, "CELERY_BROKER_URL": redis_url, "SONGFORM_SECRET_KEY": "k" * 50, **s3}
    web, first, second = (install(**shared) for _ in range(3))
    with ThreadPoolExecutor() as pool:  # Both find an empty database, and only one may migrate it.
        starting = pool.submit(web.serve, "--no-worker")
        people = first.seed(songs=1, annotators=1)
        starting.result()
    owner, annotator = web.client(people["owner"]), Annotator(web, people["annotators"][0])
    songs = [upload(owner, seed).json()["id"] for seed in range(6)]
    assert (annotator.save().status, annotator.submit().status) == (201, 200)
    broker = redis.Redis.from_url(redis_url)
    assert broker.llen("uploads") == 6

    first.start("worker", "--queue", "uploads", "--queue", "scores")
    second.start("worker", "--queue", "uploads")
    assert [outcome(owner, song)["state"] for song in songs] == ["done"] * 6
    web.wait_for_jobs()
    wait_for(lambda: broker.llen("uploads") == 0)
    assert set(web.sql("SELECT state, attempt FROM annotator_job")) == {("done", 1)}

    whole, part = (owner.get(f"/api/v1/songs/{songs[0]}/audio/", **h) for h in ({}, {"Range": "bytes=100-199"}))
    assert (whole.status, part.status, part.body) == (200, 206, whole.body[100:200])
    digest = hashlib.sha256(made_up.noise(0)).hexdigest()
    name = f"audio/{digest[:2]}/{digest}/original"
    assert objects.Object(f"lab/{name}").get()["Body"].read() == made_up.noise(0)
    assert not any((machine.folder / "files").exists() for machine in (web, first, second))

    web.run("backup", tmp_path / "all.zip")
    laptop = install()
    laptop.run("restore", tmp_path / "all.zip")
    assert (laptop.folder / "files" / name).read_bytes() == made_up.noise(0)


def log_in(lab, visitor):
    form = urlencode({"username": "owner", "password": "wrong", "csrfmiddlewaretoken": "t" * 32}).encode()
    headers = {"Host": SITE, "Origin": f"https://{SITE}", "Cookie": f"csrftoken={'t' * 32}"}
    headers |= {"Content-Type": "application/x-www-form-urlencoded", "X-Forwarded-For": visitor}
    return Client(lab.port, headers).send("POST", "/login/", form)


def test_behind_an_https_proxy(lab):
    lab.env["SONGFORM_URL"] = f"https://{SITE}"
    assert "no issues" in lab.run("check", "--deploy", "--fail-level", "WARNING")
    lab.serve("--no-worker")
    page = lab.client().get("/login/", Host=SITE, X_Forwarded_Proto="https")
    assert page.status == 200
    assert "max-age" in page.headers["Strict-Transport-Security"]
    assert "Secure" in page.headers["Set-Cookie"]
    plain = lab.client().get("/login/", Host=SITE, X_Forwarded_Proto="http")
    assert (plain.status, plain.headers["Location"]) == (301, f"https://{SITE}/login/")
    assert lab.client().get("/healthz").status == 200

    # The proxy appends the visitor's address to whatever the visitor claimed.
    assert log_in(lab, "192.0.2.99, 192.0.2.7").status == 200
    assert lab.sql("SELECT ip_address FROM axes_accessattempt") == [("192.0.2.7",)]


def test_forwarded_addresses_from_any_other_peer_are_ignored(lab):
    lab.env |= {"SONGFORM_URL": f"https://{SITE}", "SONGFORM_TRUSTED_PROXY": "192.0.2.1"}
    lab.serve("--no-worker")
    log_in(lab, "192.0.2.7")
    assert lab.sql("SELECT ip_address FROM axes_accessattempt") == [("127.0.0.1",)]


def test_on_every_interface_it_answers_to_this_machines_names_only(lab):
    lab.serve("--no-worker", "--host", "0.0.0.0")
    assert Client(lab.port, host="127.0.0.2").get("/login/").status == 200
    assert lab.client().get("/login/", Host=f"{socket.gethostname()}:{lab.port}").status == 200
    for stranger in (SITE, "192.0.2.7"):
        reply = lab.client().get("/login/", Host=stranger)
        assert (reply.status, b"SONGFORM_URL" in reply.body) == (400, True)


def test_an_upload_past_the_limit_is_refused_before_it_is_sent(lab, people):
    lab.env["SONGFORM_MAX_UPLOAD_MB"] = "1"
    lab.serve("--no-worker")
    owner = lab.client(people["owner"])
    assert owner.send("POST", "/api/v1/songs/", Content_Length=str(2**30)).status == 413
    assert "larger than 1 MB" in upload(owner, 1, seconds=30).json()["detail"]
    assert upload(owner, 1).status == 201


@pytest.mark.parametrize(
    ("setting", "value", "cause"),
    [
        ("SONGFORM_URL", "songform.example.org", "must be like https://"),
        ("SONGFORM_MAX_UPLOAD_MB", "lots", "SONGFORM_MAX_UPLOAD_MB"),
        ("DATABASE_URL", "mysql://127.0.0.1/songform", "PostgreSQL"),
        ("DATABASE_URL", "sqlite:////absent/folder/songform.sqlite3", "cannot be used"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line(install, setting, value, cause):
    done = install(**{setting: value}).attempt("worker")
    [line] = done.stderr.splitlines()
    assert (done.returncode, cause in line) == (1, True)


def test_a_worker_starts_no_threads_for_its_matrices(lab, people):
    """They would spin on the cores that the server and the other workers need."""
    lab.env = {name: value for name, value in lab.env.items() if not name.endswith("_NUM_THREADS")}
    lab.serve()
    client = lab.client(people["owner"])
    outcome(client, upload(client, 1).json()["id"])
    [(worker,)] = lab.sql("SELECT worker FROM annotator_job WHERE kind = 'prepare_audio'")
    assert b"OPENBLAS_NUM_THREADS=1" in Path("/proc", worker.rsplit(":", 1)[1], "environ").read_bytes().split(b"\0")
