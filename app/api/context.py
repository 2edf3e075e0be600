"""What routes depend on: the service's parts, and the caller."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Annotated, cast

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.api.http.credentials import admit, unauthorised
from app.api.http.watching import Watcher
from workers.engine.contract.spec import Kind
from workers.engine.kinds import KINDS
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.errors import InvalidRequestError, NotFoundError
from workers.store.records.keys import Key

MAX_WAIT_SECONDS = 86_400

_READING = ("GET", "HEAD", "OPTIONS")

_bearer = HTTPBearer(auto_error=False, description="An API key")


async def _lifecycle(request: Request) -> Lifecycle:
    return cast(Lifecycle, request.app.state.lifecycle)


async def _watcher(request: Request) -> Watcher:
    return cast(Watcher, request.app.state.watcher)


Service = Annotated[Lifecycle, Depends(_lifecycle)]
Watching = Annotated[Watcher, Depends(_watcher)]


def cookie_name(request: Request) -> str:
    """A browser shares cookies between a host's ports, where other servers may be."""
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"seqwarp-{port}" if port.isascii() and port.isdecimal() else "seqwarp"


def require_own_origin(request: Request) -> None:
    """SameSite lets through pages on the host's other ports and sibling names. A proxy may rewrite Host."""
    if request.headers.get("sec-fetch-site") == "same-origin":  # which no page can set
        return
    if request.headers.get("origin", "").partition("://")[2] != request.headers.get("host"):
        raise HTTPException(403, "a session's requests must have an Origin that matches their Host")


def _require_own_project(request: Request, key: Key) -> None:
    """A browser's tabs share one cookie, which any of them may exchange for another project's."""
    if request.headers.get("seqwarp-project", key.project) != key.project:
        raise unauthorised(f"this browser has since signed in to the project {key.project}; sign in again")


def identify(
    request: Request, service: Service, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Key:
    if sent:
        return admit(request, partial(service.store.keys.find, sent.credentials), "the API key is not valid")
    if token := request.cookies.get(cookie_name(request)):
        if request.method not in _READING or "origin" in request.headers:
            require_own_origin(request)
        key = admit(request, partial(service.store.sessions.find, token), "the session has ended; sign in again")
        _require_own_project(request, key)
        return key
    raise unauthorised("send an API key, as `Authorization: Bearer KEY`")


AnyCaller = Annotated[Key, Depends(identify)]


async def authenticate(request: Request, key: AnyCaller) -> Key:
    """The caller, if its role allows the request's method."""
    if key.role == "read" and request.method not in _READING:
        raise HTTPException(403, "this key may only read")
    return key


Caller = Annotated[Key, Depends(authenticate)]


async def _project(caller: Caller) -> str:
    return caller.project


async def _admin(caller: Caller) -> Key:
    if caller.role != "admin":
        raise HTTPException(403, "this needs an admin's key")
    return caller


async def _operator(caller: Caller) -> Key:
    if not caller.is_operator:
        raise HTTPException(403, "this needs the key of an admin of the first project")
    return caller


Project = Annotated[str, Depends(_project)]
Admin = Annotated[Key, Depends(_admin)]
Operator = Annotated[Key, Depends(_operator)]


async def refuse_unknown_query(request: Request) -> None:
    """Ignoring a misspelt or second filter, or a `?k=21` meant for the body, would give a wrong answer."""
    operation = request.app.openapi()["paths"].get(request.scope["route"].path, {}).get(request.method.lower())
    if operation is None:
        return
    known = {each["name"]: each["schema"] for each in operation.get("parameters", ()) if each["in"] == "query"}
    for name in request.query_params:
        if name not in known:
            choices = ", ".join(known) or "none"
            raise InvalidRequestError(f"unknown query parameter {name[:64]!r}; this route takes {choices}")
        if len(request.query_params.getlist(name)) > 1 and known[name].get("type") != "array":
            raise InvalidRequestError(f"the query has {name!r} more than once")


Cursor = Annotated[str | None, Query(pattern="^[0-9a-f]{24}$", description="`next`, from the page before")]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items to list")]
Wait = Annotated[
    float, Query(ge=0, le=MAX_WAIT_SECONDS, description="Answer as soon as it ends, or after this many seconds")
]


def _until_sent() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


UntilSent = Annotated[ExitStack, Depends(_until_sent)]
"""Closed once the whole answer has gone."""


async def _kind(kind: str) -> Kind:
    if kind not in KINDS:
        raise NotFoundError(f"there is no kind of job called {kind[:64]!r}; choose from {', '.join(KINDS)}")
    return KINDS[kind]


NamedKind = Annotated[Kind, Depends(_kind)]
