"""The way in: submitting work, and finding what the server has."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Self, cast

import httpx

from seqwarp.batches import Batch
from seqwarp.connection import Connection, Progress, route, submission
from seqwarp.errors import InputError
from seqwarp.files import File, Reference
from seqwarp.jobs import Job
from seqwarp.paths import StrPath
from seqwarp.sources import Local, Source, Sources, as_list, sort_out, with_folders
from seqwarp.uploading import Uploader
from seqwarp.work import Status

Device = Literal["auto", "gpu", "cpu"]
Argument = Sources | float | None
"""A role's files, or a parameter's value."""


class Client:
    """Talks to the server at `url`, with `key`. Threads may share one.

    They default to SEQWARP_URL and SEQWARP_API_KEY, and then to the server on this host and the key that it made.
    `progress` is told of each upload, wait and download of files: what it is, and the share of it that is done.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, progress: Progress | None = None) -> None:
        self._connection = Connection(url, key, progress)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    @property
    def url(self) -> httpx.URL:
        return self._connection.url

    def run(self, kind: str, /, *, timeout: float | None = None, **arguments: Any) -> Job:
        """`submit` a job, and wait until it has succeeded. Ctrl-C or the `timeout`, in seconds, cancels it."""
        return self.submit(kind, **arguments).wait(timeout, cancel=True)

    def submit(
        self,
        kind: str,
        /,
        *,
        metadata: Mapping[str, object] | None = None,
        device: Device = "auto",
        callback_url: str | None = None,
        idempotency_key: str | None = None,
        **arguments: Argument,
    ) -> Job:
        """Upload what is on this host, and queue a job. `arguments` are the kind's roles and parameters."""
        roles, params = self._split(kind, arguments)
        options = {"params": params, "metadata": dict(metadata or {}), "device": device, "callback_url": callback_url}
        with Uploader(self._connection, remember_all=bool(idempotency_key)) as uploader:
            body = {"inputs": uploader.send(sort_out(roles)), **options}
            return Job._of(self._connection, self._post(route("jobs", kind), body, idempotency_key))

    def submit_batch(
        self,
        kind: str,
        /,
        *,
        sample_sheet: Source | None = None,
        files: Sources = (),
        run_folder: StrPath | None = None,
        from_batch: Batch | str | None = None,
        metadata: Mapping[str, object] | None = None,
        device: Device = "auto",
        callback_url: str | None = None,
        idempotency_key: str | None = None,
        **arguments: Argument,
    ) -> Batch:
        """Queue a job for each sample. `arguments` are the kind's parameters, and its roles but the first.

        The samples' reads are `files`, which are uploaded; or in a `run_folder` that the server reads in place; or
        those that an earlier batch gave back, which is waited for.
        """
        roles, params = self._split(kind, arguments, for_batch=True)
        sources = sort_out({"sample_sheet": as_list(sample_sheet), **roles})
        sources |= sort_out({"files": map(with_folders, as_list(files))})
        if any(isinstance(each, Local) for each in sources["sample_sheet"]) and not (sources["files"] or run_folder):
            raise InputError("give the samples' reads too: as files=[...], or as a run_folder on the server")
        if isinstance(from_batch, str):
            from_batch = self.batch(from_batch)
        if from_batch:
            from_batch._follow()
        with Uploader(self._connection, remember_all=bool(idempotency_key)) as uploader:
            ids = uploader.send(sources)
            body = {
                "kind": kind,
                "sample_sheet": next(iter(ids.pop("sample_sheet")), None),
                "files": ids.pop("files"),
                "run_folder": run_folder and str(Path(run_folder).absolute()),
                "from_batch": from_batch and from_batch.id,
                "inputs": ids,
                "params": params,
                "metadata": dict(metadata or {}),
                "device": device,
                "callback_url": callback_url,
            }
            batch = Batch._of(self._connection, self._post("/v1/batches", body, idempotency_key))
        batch._warn(*batch.warnings)
        return batch

    def upload(self, source: Source, /) -> File:
        """Store a file, for several jobs to take."""
        return self.upload_all([source])[0]

    def upload_all(self, sources: Sources, /) -> list[File]:
        """Store files, side by side."""
        with Uploader(self._connection) as uploader:
            return [*map(self.file, uploader.send(sort_out({"files": sources}))["files"])]

    def publish(self, label: str, files: Sources, *, description: str = "", shared: bool = False) -> Reference:
        """Keep files as `name@version`, for this project or for all. It takes an admin's key."""
        name, _, version = label.partition("@")
        if not (name and version):
            raise InputError(f"{label!r} is not NAME@VERSION, such as resfinder@2.4")
        body = {"name": name, "version": version, "description": description, "shared": shared}
        with Uploader(self._connection) as uploader:
            reference = self._post("/v1/references", body | uploader.send(sort_out({"files": files})))
        return Reference._of(self._connection, reference)

    def register(self, path: StrPath, /) -> File:
        """Take a file that is in one of the server's import directories, with no copy."""
        return File._of(self._connection, self._post("/v1/files", {"path": str(Path(path).absolute())}))

    def job(self, id: str, /) -> Job:
        return Job._get(self._connection, id)

    def batch(self, id: str, /) -> Batch:
        return Batch._get(self._connection, id)

    def file(self, id: str, /) -> File:
        return File._get(self._connection, id)

    def reference(self, label: str, /) -> Reference:
        return Reference._get(self._connection, label)

    def jobs(
        self,
        *,
        search: str | None = None,
        status: Status | None = None,
        kind: str | None = None,
        metadata: Mapping[str, object] | None = None,
    ) -> Iterator[Job]:
        """Newest first. Only those that fit all that is given. `search` looks in samples, names, files and ids."""
        pairs = [f"{name}={_as_filter(value)}" for name, value in (metadata or {}).items()]
        found = self.items("/v1/jobs", search=search, status=status, kind=kind, metadata=pairs)
        return (Job._of(self._connection, job) for job in found)

    def batches(self, *, search: str | None = None, status: Status | None = None) -> Iterator[Batch]:
        """Newest first. `search` looks in ids, kinds, metadata and references."""
        return (Batch._of(self._connection, batch) for batch in self.items("/v1/batches", search=search, status=status))

    def files(self) -> Iterator[File]:
        """Newest first."""
        return (File._of(self._connection, file) for file in self.items("/v1/files"))

    def references(self, name: str | None = None) -> Iterator[Reference]:
        """Newest first. With a `name`, only its versions."""
        return (Reference._of(self._connection, each) for each in self.items("/v1/references", name=name))

    def items(self, path: str, **query: object) -> Iterator[dict[str, Any]]:
        """All of any route's list, over its pages."""
        return self._connection.items(path, query)

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Call any other route, with httpx's options. A refusal raises, as everywhere."""
        return self._connection.request(method, path, **options)

    def _post(self, path: str, body: object, idempotency_key: str | None = None) -> Any:
        return self.request("POST", path, **submission(body, idempotency_key)).json()

    def _split(
        self, name: str, arguments: Mapping[str, Argument], for_batch: bool = False
    ) -> tuple[dict[str, Sources], dict[str, object]]:
        """Into roles and parameters. A wrong name, value or key shows now, and not after a long upload."""
        kind = self._connection.kind(name)
        roles = {role["name"]: role for role in kind["roles"][for_batch:]}
        known = [*roles, *kind["params"]["properties"]]
        if unknown := [each for each in arguments if each not in known]:
            taker = f"a batch of {name}" if for_batch else name
            raise InputError(f"{taker} takes no {unknown[0]!r}; choose from {', '.join(known)}")
        files = {role: given for role in roles if (given := as_list(cast(Sources | None, arguments.get(role))))}
        if missing := [role for role in roles if role not in files and not roles[role]["optional"]]:
            raise InputError(f"{name} needs a file for {missing[0]}")
        params: dict[str, object] = {each: value for each, value in arguments.items() if each not in roles}
        if faults := params and self._post(f"{route('kinds', name)}/check", params)["errors"]:
            raise InputError("; ".join(f"{each['field'].removeprefix('params.')}: {each['detail']}" for each in faults))
        return {**files}, params


def _as_filter(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)
