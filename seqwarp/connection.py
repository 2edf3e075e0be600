"""Requests to one server: its address and key, its refusals as errors, and retries while it is away."""

import json
import logging
import os
import re
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx

from seqwarp.errors import ConnectionLostError, Error, InputError, NotFoundError, RefusedError

Progress = Callable[[str, float], object]
"""Takes what is being done, and the share of it that is: 0 at its start, and 1 at its end."""

log = logging.getLogger("seqwarp")

STALL_SECONDS = 120
"""For an answer that should come at once."""
PATIENCE_SECONDS = 120
"""For a server to come back."""
_CONNECT_SECONDS, _RETRY_SECONDS = 10, 0.5
_BAD_INPUT = (413, 422)
_PASSING = (408, 409, 500, 502, 503, 504)


class Connection:
    def __init__(self, url: str | None, key: str | None, progress: Progress | None) -> None:
        self.url = _parse_url(url or os.environ.get("SEQWARP_URL") or "http://127.0.0.1:8000")
        self.progress: Progress = progress or (lambda *_: None)
        is_local = is_loopback(self.url.host)
        if not (key := key or os.environ.get("SEQWARP_API_KEY")) and not is_local:
            raise InputError(f"set SEQWARP_API_KEY to a key of {self.url}")
        if not re.fullmatch("[!-~]+", key := (key or _first_key()).strip()):
            raise InputError("SEQWARP_API_KEY: a key has only printable ASCII characters, and no blanks")
        self._http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {key}"},
            timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
            # The host's authorities, not httpx's own. They are slow to load, and no redirect is followed.
            verify=self.url.scheme == "https" and ssl.create_default_context(),
            trust_env=not is_local,  # a proxy could not reach this host's loopback
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        with self.stream(method, path, **options) as response:
            response.read()
        return response

    @contextmanager
    def stream(self, method: str, path: str, **options: Any) -> Iterator[httpx.Response]:
        if self._http.is_closed:
            raise Error("the client is closed: use its jobs and files inside its `with` block")
        if query := options.get("params"):  # httpx would send None as empty text
            options["params"] = {name: value for name, value in query.items() if value is not None}
        try:
            with self._http.stream(method, path, **options) as response:
                if not response.is_success:
                    raise _refusal(response)
                yield response
        except httpx.RequestError as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Error(
                    f"{self.url} has a certificate that this host does not trust: if its authority is your own, "
                    f"add it to the host's, or name its file in SSL_CERT_FILE ({error})"
                ) from error
            raise ConnectionLostError(f"no answer from {self.url} (SEQWARP_URL): {error}") from error

    def items(self, path: str, query: Mapping[str, object]) -> Iterator[dict[str, Any]]:
        """All of a list, a page at a time."""
        page: dict[str, Any] = {"next": None}
        while True:
            page = self.request("GET", path, params={**query, "cursor": page["next"]}).json()
            yield from page["items"]
            if not page["next"]:
                return

    def kind(self, name: str) -> dict[str, Any]:
        """As `GET /v1/kinds` describes it."""
        if name not in self._kinds:
            raise InputError(f"there is no kind of job called {name!r}; choose from {', '.join(self._kinds)}")
        return self._kinds[name]

    @cached_property
    def _kinds(self) -> dict[str, dict[str, Any]]:
        return {kind["name"]: kind for kind in self.items("/v1/kinds", {})}

    @cached_property
    def is_direct(self) -> bool:
        """Whether the server is reached with no proxy between, as far as its answers show."""
        headers = self.request("GET", "/v1/session").headers
        return self.url.scheme == "http" and headers.get("server") == "uvicorn" and "via" not in headers


class Retries:
    """Bears with a server that is away or restarting. `subject` is what is held up, and `advice` what to do then."""

    def __init__(self, subject: str, advice: str) -> None:
        self._subject, self._advice = subject, advice
        self.renew()

    def renew(self) -> None:
        self._deadline: float | None = None

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Swallows a failure that may pass, after a pause, for the caller to try again."""
        try:
            yield
        except (ConnectionLostError, RefusedError) as error:
            if isinstance(error, RefusedError) and error.status not in _PASSING:
                raise
            if self._deadline is None:
                log.warning("%s: %s; resuming", self._subject, error)
                self._deadline = time.monotonic() + PATIENCE_SECONDS
            if time.monotonic() > self._deadline:
                raise ConnectionLostError(f"{self._subject}: {error}; {self._advice}") from error
            time.sleep(_RETRY_SECONDS)


def route(collection: str, name: str) -> str:
    """Whatever the name holds, it stays one part of the path."""
    if not name.strip("."):
        raise InputError(f"{name!r} names none of the {collection}")
    return f"/v1/{collection}/{quote(name, safe='@')}"


def submission(body: object, idempotency_key: str | None) -> dict[str, Any]:
    """The options of a request that makes something."""
    try:
        content = json.dumps(body, allow_nan=False, default=_plain)
    except (TypeError, ValueError) as error:
        raise InputError(f"metadata and parameters must be JSON: {error}") from error
    key = {"Idempotency-Key": idempotency_key.encode()} if idempotency_key else {}
    return {"content": content, "headers": {"Content-Type": "application/json", **key}}


def _plain(value: Any) -> object:
    """A number that came out of NumPy or pandas."""
    if not hasattr(value, "item"):
        raise TypeError(f"{value!r} is not")
    return value.item()


def _parse_url(text: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        if (url := httpx.URL(text)).scheme in ("http", "https") and url.host:
            return url
    raise InputError(f"SEQWARP_URL: {text!r} is not an http:// or https:// address")


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


def _first_key() -> str:
    """The one that this host's own server made, which no other host is sent."""
    data_dir = os.environ.get("SEQWARP_DATA_DIR") or Path(
        os.environ.get("XDG_DATA_HOME") or "~/.local/share", "seqwarp"
    )
    try:
        return Path(data_dir, "api-key").expanduser().read_text()
    except OSError as error:
        raise InputError(f"no API key: set SEQWARP_API_KEY, or SEQWARP_DATA_DIR to the server's ({error})") from error


def _refusal(response: httpx.Response) -> Error:
    status = response.status_code
    refusal = NotFoundError if status == 404 else RefusedError
    if response.headers.get("content-type") != "application/problem+json" or not response.read():
        hint = ": a proxy limits the size of requests; in nginx, raise client_max_body_size" if status == 413 else ""
        return refusal(f"{response.url} answered {status} {response.reason_phrase}{hint}", status)
    problem = response.json()
    if len(faults := problem.get("errors", ())) > 1:
        return InputError("\n  ".join(["the request has faults:", *(f"{f['field']}: {f['detail']}" for f in faults)]))
    return InputError(problem["detail"]) if status in _BAD_INPUT else refusal(problem["detail"], status)
