"""A client for a Songform server's API."""

from __future__ import annotations

import hashlib
import io
import logging
import os
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import httpx
from rich.console import Console
from rich.progress import Progress

from analysis import formats
from analysis.audio.containers import AUDIO
from analysis.formats.entries import FileEntry, Remark, file_entry
from analysis.formats.grouping import pair_audio
from analysis.formats.objects import segment_frame
from analysis.formats.safe import plain_cell, safe_name

if TYPE_CHECKING:
    import pandas as pd

    from analysis.study.schema import Report

T = TypeVar("T")
Json = dict[str, Any]
FilePath = str | os.PathLike[str]
logger = logging.getLogger("songform")

#: Seconds that a call waits for the server's background work, unless told otherwise.
PATIENCE = 3600.0


class ClientError(Exception):
    """The server refused, could not be reached, or failed at a job. `status` is its HTTP status, if it gave one."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Client:
    """A connection to a server, acting as the owner of the token.

    Args:
        url: The server's address, such as "http://127.0.0.1:8000".
        token: From your account page, or from `songform token`.

    >>> client = songform.Client(url, token)
    >>> client.get("me/")["username"]
    'owner'
    """

    def __init__(self, url: str, token: str) -> None:
        self.url = url.rstrip("/").removesuffix("/api/v1")
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Token {token.strip()}"},
            timeout=httpx.Timeout(300, connect=10),
        )

    def create_project(self, name: str, **settings: Any) -> Project:
        """Create a project, which you own.

        Args:
            name: Its name.
            **settings: Any of the API's fields, such as `template="jazz"` or `show_proposals=True`.

        Returns:
            The project.

        >>> client.create_project("Jazz study").slug
        'jazz-study'
        """
        return Project(self, self.post("projects/", name=name, **settings)["slug"])

    def project(self, slug: str) -> Project:
        """The project of that short name, which is the one in its address.

        >>> client.project("study").slug
        'study'
        """
        return Project(self, self.get(f"projects/{slug}/")["slug"])

    def get(self, path: str, **query: Any) -> Any:
        """The JSON answer of any endpoint. `path` is what follows /api/v1/."""
        return self.request("GET", str(httpx.URL(path).copy_merge_params(query))).json()

    def post(self, path: str, **fields: Any) -> Any:
        """Send `fields` as JSON to any endpoint, and return its answer."""
        return self.request("POST", path, json=fields).json()

    def each(self, path: str, **query: Any) -> Iterator[Json]:
        """Each item of any list, through all its pages.

        >>> [song["name"] for song in client.each("songs/", project="study", order="title")]
        ['first', 'second']
        """
        for number in count(1):
            page = self.get(path, **{"page_size": 1000, **query, "page": number})
            yield from page["results"]
            if not page["next"]:
                return

    def request(self, method: str, path: str, *, into: Any = None, **options: Any) -> httpx.Response:
        """Any request, with httpx's `options`. The answer is written to the file `into`, if one is given."""
        try:
            with self._http.stream(method, path, **options) as response:
                if into and response.status_code == 200:
                    into.writelines(response.iter_bytes())
                else:
                    response.read()
        except httpx.HTTPError as error:
            raise ClientError(f"{self.url} cannot be reached: {error or type(error).__name__}") from error
        if not response.is_success:
            raise ClientError(f"{method} {path}: {_cause(response)}", response.status_code)
        return response

    def finish(self, job: Json | None, timeout: float = PATIENCE) -> None:
        """Wait until a job, as the API gives it, is done. Raises ClientError with the cause if it fails."""
        if job is None:
            return

        def ended() -> Json | None:
            now = self.get(f"jobs/{job['id']}/")
            return None if now["state"] in ("queued", "running") else now

        outcome = _wait(ended, f"the job {job['kind']}", timeout)
        if outcome["state"] != "done":
            raise ClientError(outcome["error"] or f"the job {job['kind']} was {outcome['state']}")


class Project:
    """One project on a server. `Client.project` and `Client.create_project` give it."""

    def __init__(self, client: Client, slug: str) -> None:
        self.client = client
        self.slug = slug

    def __repr__(self) -> str:
        return f"<Project {self.slug} at {self.client.url}>"

    def upload(self, path: FilePath, *, progress: bool = True, **options: str) -> list[str]:
        """Upload audio and annotations. Sending the same files again adds nothing.

        Args:
            path: A folder, a zip or one file.
            progress: Show a bar, in a terminal or a notebook.
            **options: The import's `layout`, `format` or `annotator`.

        Returns:
            What the server could not read, a line for each file. It is an error if it could read nothing. The logger
            "songform" tells the layout and warnings and, at the level INFO, each repair and each file that was skipped.

        >>> client.project("study").upload("corpus")
        []
        """
        path = Path(path)
        files = sorted(each for each in path.rglob("*") if each.is_file() and _is_shown(each.relative_to(path)))
        if not (files := [path] if path.is_file() else files):
            raise ClientError(f"{path}: there is no file there")
        console = Console(stderr=True)
        shown = progress and (console.is_terminal or console.is_jupyter)
        with Progress(console=console, transient=True, disable=not shown) as bar:
            suffixes = {file.suffix.lower() for file in files}
            if suffixes & set(AUDIO) and not options and suffixes.isdisjoint({*formats.EXTENSIONS, ".zip"}):
                return self._upload_audio([file_entry(file) for file in files], bar)
            with tempfile.TemporaryDirectory() as scratch:
                sent = path if path.is_file() else _zipped(path, files, Path(scratch))
                with bar.open(sent, "rb", description="Uploading") as content:
                    fields = {"project": self.slug, **options}
                    made = self.client.request("POST", "imports/", data=fields, files={"file": (sent.name, content)})
        return self._outcome(made.json())

    def _upload_audio(self, files: list[FileEntry], bar: Progress) -> list[str]:
        """One by one, so that their sum may pass the server's limit, but under the names that an import gives."""
        skipped = [Remark(file.path, "it is not audio") for file in files if file.suffix not in AUDIO]
        named = pair_audio([file for file in files if file.suffix in AUDIO], {}, {}, skipped)
        for remark in skipped:
            logger.info("%s", remark)
        for name, file in bar.track(sorted(named.items()), description="Uploading"):
            with file.open() as content:
                fields = {"project": self.slug, "name": name}
                self.client.request("POST", "songs/", data=fields, files={"file": (file.name, content)})
        return []

    def _outcome(self, record: Json) -> list[str]:
        self.client.finish(record["job"])
        if record["id"] is None:
            return []
        details = self.client.get(f"imports/{record['id']}/")["details"]
        if choices := details["choices"]:
            patterns = " or ".join(repr(choice["patterns"][0]) for choice in choices)
            raise ClientError(f"the files' names can be read in more than one way; pass layout={patterns}")
        failures = [f"{failure['path']}: {failure['message']}" for failure in details["failures"]]
        if failures and not details["songs"]:
            raise ClientError(failures[0])
        if (layout := details["layout"])["songs"]:
            logger.warning("layout: %s (%s)", ", ".join(layout["patterns"]), layout["counts"])
        for kind, level in (("warnings", logging.WARNING), ("skipped", logging.INFO), ("notes", logging.INFO)):
            for remark in details[kind]:
                logger.log(level, "%s: %s", remark["path"], remark["message"])
        return failures

    def wait(self, *, timeout: float = PATIENCE, strict: bool = True) -> pd.DataFrame:
        """Wait until every song's audio and proposal are ready.

        Args:
            timeout: Seconds.
            strict: Raise ClientError, with the cause, if any song's audio or proposal has failed.

        Returns:
            What `songs` does.

        >>> client.project("study").wait()["proposal_state"].tolist()
        ['ready', 'ready']
        """

        def is_idle() -> bool:
            jobs = (
                self.client.get("jobs/", project=self.slug, kind=kind, state=state, page_size=1)
                # In the order in which work passes through them, so that none slips by between two questions.
                for kind in ("run_import", "prepare_audio", "request_proposals", "propose")
                for state in ("queued", "running")
            )
            return not any(page["count"] for page in jobs)

        def settled() -> list[pd.DataFrame]:
            """Only curators see every job, so the songs have the last word."""
            tables = [self.songs()] if is_idle() else []
            return [table for table in tables if not table.filter(like="_state").eq("pending").any(axis=None)]

        (songs,) = _wait(settled, "the songs", timeout)
        for song in songs.to_dict("records") if strict else ():
            for part in ("audio", "proposal"):
                if song[f"{part}_state"] == "failed":
                    raise ClientError(f"the {part} of '{song['name']}' failed: {song[f'{part}_message']}")
        return songs

    def songs(self, **search: Any) -> pd.DataFrame:
        """A row for each song, with the API's fields. `search` takes the filters of the song list, such as `q`.

        >>> client.project("study").songs(q="first")["name"].tolist()
        ['first']
        """
        import pandas as pd

        return pd.DataFrame(self.client.each("songs/", project=self.slug, **search))

    def add_member(self, username: str, role: str = "annotator") -> Json:
        """Add an existing account as owner, curator, annotator or viewer. Returns the membership, with its pseudonym.

        >>> client.project("study").add_member("viewer", "curator")["role"]
        'curator'
        """
        return self.client.post(f"projects/{self.slug}/members/", username=username, role=role)

    def annotations(self, **filters: Any) -> pd.DataFrame:
        """The annotations that an export holds, as `songform.to_frame` lays them out.

        Args:
            **filters: The export's, such as `kind="human"`.

        Returns:
            A row for each segment or mark. People are named by pseudonym.

        >>> rows = client.project("study").annotations(kind="human")
        >>> sorted(set(rows["annotator"]))
        ['one', 'three', 'two']
        """
        answer = self.client.request("GET", f"projects/{self.slug}/export/", params={**filters, "format": "jams"})
        with zipfile.ZipFile(io.BytesIO(answer.content)) as archive:
            names = [name for name in archive.namelist() if name.endswith(".jams")]
            return segment_frame(formats.read_bytes(name, archive.read(name)).song for name in names)

    def agreement(self, *, timeout: float = PATIENCE, **options: Any) -> Report:
        """The report of agreement, once it is up to date. `songform.to_frame` makes a table of its means.

        >>> client.project("study").agreement()["counts"]["pairs"]
        6
        """

        def current() -> Any:
            answer = self.client.request("GET", f"projects/{self.slug}/agreement/", params=options)
            report = answer.json()
            if answer.status_code == 202 and report.get("error"):
                raise ClientError(report["error"])
            return answer.status_code == 200 and report["current"] and report

        return _wait(current, "the report", timeout)

    def scores(self, **options: Any) -> pd.DataFrame:
        """Every score, with the columns song, level, reference, estimate, measure and value.

        >>> sorted(set(client.project("study").scores()["song"]))
        ['first', 'second']
        """
        import pandas as pd

        self.agreement(**options)
        sheet = self.client.request("GET", f"projects/{self.slug}/agreement/", params={**options, "file": "scores.csv"})
        texts = dict.fromkeys(("song", "level", "reference", "estimate"), plain_cell)
        return pd.read_csv(io.BytesIO(sheet.content), converters=texts)

    def release(
        self, version: str, *, licence: str, authors: Sequence[str], folder: FilePath = ".", **options: Any
    ) -> Path:
        """Make a release, wait for it, and download it.

        Args:
            version: Such as "1.0". It can be used only once.
            licence: An SPDX identifier, or your own terms.
            authors: Each "Family name, Given name", or an organisation.
            folder: Where to put the archive.
            **options: Any of the API's fields, such as `selection="approved"` or `with_audio=True`.

        Returns:
            The archive's path.

        >>> client.project("study").release("1.0", licence="CC-BY-4.0", authors=["The Example Lab"]).name
        'study-1.0.zip'
        """
        fields = {"version": version, "licence": licence, "authors": authors, **options}
        self.client.finish(self.client.post("releases/", project=self.slug, **fields)["job"])
        return self.download(version, folder)

    def download(self, version: str, folder: FilePath = ".") -> Path:
        """Download a release that has been made, check it against its checksum, and return its path."""
        release = next(self.client.each("releases/", project=self.slug, version=version), None)
        if release is None:
            raise ClientError(f"the project '{self.slug}' has no release {version}", 404)
        path = Path(folder, safe_name(f"{self.slug}-{version}") + ".zip")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            with (draft := Path(scratch, path.name)).open("w+b") as file:
                self.client.request("GET", f"releases/{release['id']}/archive/", into=file)
                file.seek(0)
                if hashlib.file_digest(file, "sha256").hexdigest() != release["sha256"]:
                    raise ClientError(f"the release {version} was damaged on the way; download it again")
            return draft.replace(path)


def _is_shown(path: Path) -> bool:
    return not any(part.startswith(".") for part in path.parts)


def _zipped(folder: Path, files: Sequence[Path], scratch: Path) -> Path:
    """One upload, since the server tells songs and annotators apart by looking at all the files together."""
    name = folder.resolve().name
    with zipfile.ZipFile(path := scratch / f"{name}.zip", "w", strict_timestamps=False) as archive:
        for file in files:
            archive.write(file, Path(name, file.relative_to(folder)))
    return path


def _wait(ask: Callable[[], T | None], what: str, timeout: float) -> T:
    deadline, pause = time.monotonic() + timeout, 0.05
    while not (answer := ask()):
        if time.monotonic() > deadline:
            raise ClientError(f"gave up waiting for {what} after {timeout:g} s; is a worker running?")
        time.sleep(pause := min(pause * 1.5, 2))
    return answer


def _cause(response: httpx.Response) -> str:
    if response.is_redirect:
        return f"the server has moved to {response.headers.get('Location')}; use that address"
    try:
        body = response.json()
    except ValueError:
        plain = response.headers.get("Content-Type", "").startswith("text/plain")
        return f"{response.status_code} {response.text[:300] if plain else response.reason_phrase}"
    if isinstance(body, dict) and "detail" in body:
        return str(body["detail"])
    return _flattened(body)


def _flattened(errors: Any) -> str:
    if isinstance(errors, dict):
        return "; ".join(f"{field}: {_flattened(each)}" for field, each in errors.items())
    return " ".join(map(_flattened, errors)) if isinstance(errors, list) else str(errors)
