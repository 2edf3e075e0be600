"""What routes depend on: the service's parts, and the caller."""

from typing import Annotated, cast

from fastapi import Depends, HTTPException, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from app.api.watching import Watcher
from workers.runtime.lifecycle import Lifecycle
from workers.store.errors import InvalidRequestError

_bearer = HTTPBearer(auto_error=False, description="An API key")


async def _lifecycle(request: Request) -> Lifecycle:
    return cast(Lifecycle, request.app.state.lifecycle)


async def _watcher(request: Request) -> Watcher:
    return cast(Watcher, request.app.state.watcher)


Service = Annotated[Lifecycle, Depends(_lifecycle)]
Watching = Annotated[Watcher, Depends(_watcher)]


def authenticate(
    request: Request, service: Service, sent: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> str:
    """The caller's project."""
    key = service.store.keys.find(sent.credentials) if sent else None
    if key is None:
        detail = "the API key is not valid" if sent else "send an API key, as `Authorization: Bearer KEY`"
        raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
    if key.role == "read" and request.method != "GET":
        raise HTTPException(403, "this key may only read")
    return key.project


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


Project = Annotated[str, Depends(authenticate)]

Cursor = Annotated[str | None, Query(pattern="^[0-9a-f]{24}$", description="`next`, from the page before")]
PageSize = Annotated[int, Query(ge=1, le=1000, description="The most items to list")]
Wait = Annotated[
    float, Query(ge=0, le=86_400, description="Answer as soon as the job ends, or after this many seconds")
]
