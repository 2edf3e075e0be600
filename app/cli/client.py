"""A small client for the HTTP API."""

import hashlib
import ssl
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from ipaddress import ip_address
from typing import Any, BinaryIO
from urllib.parse import quote

import httpx

from app.cli.console import CommandError
from app.cli.files import CHUNK_BYTES
from workers.engine.contract.errors import InputError
from workers.engine.output.views import View
from workers.settings import Settings
from workers.store.records.batches import PublicBatch
from workers.store.records.files import File
from workers.store.records.jobs import PublicJob, ShownJob

_CONNECT_SECONDS, _ANSWER_SECONDS = 10, 120
_BAD_INPUT = (413, 422)

CHANGED = "the file changed while it was being uploaded"


class ConnectionLostError(CommandError):
    pass


class RefusedError(CommandError):
    def __init__(self, detail: str, status: int) -> None:
        super().__init__(detail)
        self.status = status


class Client:
    """Raises InputError where the server blames a file or a parameter, and CommandError for the rest."""

    def __init__(self, settings: Settings) -> None:
        self.url = _parse_url(settings.url)
        self.is_local = _is_loopback(self.url.host)
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {settings.api_key or self._first_key(settings)}"},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # The host's authorities, not httpx's own. They are slow to load, and no redirect is followed.
            verify=self.url.scheme == "https" and ssl.create_default_context(),
            trust_env=not self.is_local,  # a proxy could not reach this host's loopback
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self._stream(method, path, **options) as response:
            response.read()
        return response

    def check_key(self) -> None:
        """To learn of a bad one now, and not after a long upload."""
        self.request("GET", "/v1/session")

    def is_direct(self) -> bool:
        """Whether the server is reached with no proxy between, as far as its answers show."""
        headers = self.request("GET", "/v1/session").headers
        return self.url.scheme == "http" and headers.get("server") == "uvicorn" and "via" not in headers

    def items(self, path: str, query: dict[str, str]) -> Iterator[dict[str, Any]]:
        """All of a list, over its pages."""
        page = self.request("GET", path, params=query).json()
        yield from page["items"]
        if page["next"]:
            yield from self.items(path, query | {"cursor": page["next"]})

    def upload(
        self, name: str, file: BinaryIO, size: int | None, progress: Callable[[int], None] = lambda _: None
    ) -> str:
        """Return the file's id. Given its size, the server can refuse at once a file that is too large."""
        headers = {"Content-Length": str(size)} if size else {}
        content = chunks_of(file, name, size, progress)
        stored = self.request("POST", "/v1/files", params={"name": name}, headers=headers, content=content)
        return str(stored.json()["id"])

    def submit(
        self, kind: str, inputs: Mapping[str, list[str]], params: Mapping[str, object], device: str, wait: float = 0
    ) -> ShownJob:
        body = {"inputs": inputs, "params": params, "device": device}
        return self._job("POST", f"/v1/jobs/{kind}", wait, json=body)

    def wait(self, job: PublicJob, seconds: float) -> ShownJob:
        return self._job("GET", f"/v1/jobs/{job.id}", seconds)

    def download(self, job: PublicJob, table: str, format: str) -> Iterator[bytes]:
        with self._stream("GET", f"/v1/jobs/{job.id}/result", params={"table": table, "format": format}) as response:
            yield from response.iter_bytes()

    def content(self, file: File) -> Iterator[bytes]:
        """It raises at the end, unless that was all of the file. A broken download goes on from where it was."""
        digest, size = hashlib.sha256(), 0
        while size < file.size:
            start, headers = size, {"Range": f"bytes={size}-"} if size else {}
            try:
                with self._stream("GET", f"/v1/files/{file.id}/content", headers=headers) as response:
                    for chunk in response.iter_bytes():
                        digest.update(chunk)
                        size += len(chunk)
                        yield chunk
                break
            except ConnectionLostError:
                if size == start:
                    raise
        if digest.hexdigest() != file.sha256:
            raise CommandError(
                f"{file.name} arrived damaged: try again, and if it recurs run `seqwarp doctor --verify`"
            )

    def plot(self, job: PublicJob, view: View) -> bytes:
        return self.request("GET", f"/v1/jobs/{job.id}/plot", params=view.model_dump(exclude_none=True)).content

    def submit_batch(self, body: Mapping[str, object], idempotency_key: str | None = None) -> PublicBatch:
        headers = {"Idempotency-Key": idempotency_key.encode()} if idempotency_key else {}
        return PublicBatch.model_validate_json(self.request("POST", "/v1/batches", json=body, headers=headers).content)

    def wait_for_batch(self, batch_id: str, seconds: float) -> PublicBatch:
        options = {"params": {"wait": seconds}, "timeout": seconds + _ANSWER_SECONDS}
        response = self.request("GET", f"/v1/batches/{quote(batch_id, safe='')}", **options)
        return PublicBatch.model_validate_json(response.content)

    def export(self, batch: PublicBatch, format: str, table: str = "export") -> Iterator[bytes]:
        with self._stream("GET", f"/v1/batches/{batch.id}/{table}", params={"format": format}) as response:
            yield from response.iter_bytes()

    def _job(self, method: str, path: str, wait: float, **options: Any) -> ShownJob:
        response = self.request(method, path, params={"wait": wait}, timeout=wait + _ANSWER_SECONDS, **options)
        return ShownJob.model_validate_json(response.content)

    def _first_key(self, settings: Settings) -> str:
        """The key that this host's own server made, which no other host is sent."""
        if not self.is_local:
            raise InputError(f"set SEQWARP_API_KEY to a key of {self.url}")
        try:
            return settings.api_key_path.read_text().strip()
        except OSError as error:
            raise InputError(
                f"no API key: set SEQWARP_API_KEY, or SEQWARP_DATA_DIR to the server's ({error})"
            ) from error

    @contextmanager
    def _stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise CommandError(
                    f"{self.url} has a certificate that this host does not trust: if its authority is your own, "
                    f"add it to the host's, or name its file in SSL_CERT_FILE ({error})"
                ) from error
            raise ConnectionLostError(f"no answer from {self.url} (SEQWARP_URL): {error}") from error


def chunks_of(file: BinaryIO, name: str, size: int | None, progress: Callable[[int], None]) -> Iterator[bytes]:
    """The next `size` bytes, or with None all that are left. `progress` is told how many have gone."""
    sent = 0
    while chunk := file.read(CHUNK_BYTES if size is None else min(CHUNK_BYTES, size - sent)):
        yield chunk
        progress(sent := sent + len(chunk))
    if size is not None and sent < size:
        raise InputError(CHANGED, name)


def check_succeeded(job: PublicJob) -> None:
    if job.error and job.error.bad_input:
        raise InputError(job.error.cause, job.error.file, job.error.line)
    if job.status != "succeeded":
        raise CommandError(f"job {job.id} " + (f"failed: {job.error.cause}" if job.error else f"is {job.status}"))


def _parse_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (url := httpx.URL(text)).scheme in ("http", "https") and url.host:
            return url
    raise InputError(f"SEQWARP_URL: {text!r} is not an http:// or https:// address")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _refusal(response: httpx.Response) -> Exception:
    status = response.status_code
    if response.headers.get("content-type") != "application/problem+json" or not response.read():
        hint = ": a proxy limits the size of requests; in nginx, raise client_max_body_size" if status == 413 else ""
        return RefusedError(f"{response.url} answered {status} {response.reason_phrase}{hint}", status)
    problem = response.json()
    if len(faults := problem.get("errors", ())) > 1:
        return InputError("\n  ".join(["the request has faults:", *(f"{f['field']}: {f['detail']}" for f in faults)]))
    return InputError(problem["detail"]) if status in _BAD_INPUT else RefusedError(problem["detail"], status)
