"""Every error, as an RFC 9457 problem document."""

import asyncio
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

import redis
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.faults import cause
from workers.engine.contract.errors import InputError
from workers.store import errors
from workers.store.backends.blobs import DISK_FULL
from workers.store.durability.witness import RedisBehindError
from workers.store.records import Model

MEDIA_TYPE = "application/problem+json"

_STATUSES: dict[type[Exception], int] = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.TooLargeError: 413,
    errors.InvalidRequestError: 422,
    InputError: 422,
    errors.QueueFullError: 429,
    errors.DamagedError: 500,
    errors.NotReadyError: 503,
    errors.StoreFullError: 507,
}


class FailedJobError(InputError):
    """The result of a job that failed was asked for."""


class FieldError(Model):
    field: str
    detail: str


class Problem(Model):
    type: str = "about:blank"
    title: str
    status: int
    detail: str
    errors: list[FieldError] | None = None
    """For an invalid request, each field at fault."""
    file: str | None = None
    line: int | None = None


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None, **members: Any) -> Response:
    document = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, **members)
    return Response(document.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _invalid(faults: Sequence[Mapping[str, Any]]) -> Response:
    fields = [FieldError(field=".".join(map(str, fault["loc"])) or "body", detail=cause(fault)) for fault in faults]
    return problem(422, "; ".join(f"{error.field}: {error.detail}" for error in fields), errors=fields)


async def _explain(request: Request, error: Exception) -> Response:
    match error:
        case HTTPException():
            return problem(error.status_code, error.detail, error.headers)
        case RequestValidationError():
            return _invalid(error.errors())
        case ClientDisconnect():
            return problem(400, "the request was broken off")
        case FailedJobError():
            return problem(409, f"the job failed, so it has no result: {error}", file=error.file, line=error.line)
        case errors.RefusalError() | errors.DamagedError() | InputError():
            status = _STATUSES[type(error)]
            return problem(status, str(error), {"Retry-After": "10"} if status in (429, 503) else None)
        case OSError() if error.errno in DISK_FULL:
            return problem(507, "the server's disk is full: delete old jobs or files")
        case redis.OutOfMemoryError():
            return problem(507, "the server's Redis is full: raise its maxmemory")
        case RedisBehindError():
            return problem(503, "the server's Redis has lost data; its log says what to do", {"Retry-After": "60"})
        case redis.ConnectionError() | redis.TimeoutError():
            return problem(503, "the server cannot reach Redis", {"Retry-After": "1"})
    raise error


async def _apologise(request: Request, error: Exception) -> Response:
    return problem(500, "the server failed; its log has the cause")


def _explain_stop(app: ASGIApp) -> ASGIApp:
    """A server that stops cancels the requests that outlast its grace."""

    async def explained(scope: Scope, receive: Receive, send: Send) -> None:
        answering = scope["type"] != "http"

        async def noting(message: Message) -> None:
            nonlocal answering
            answering = True
            await send(message)

        try:
            await app(scope, receive, noting)
        except asyncio.CancelledError:
            if answering:
                raise
            await problem(503, "the server is stopping", {"Retry-After": "10"})(scope, receive, send)

    return explained


def explain_errors(app: FastAPI) -> None:
    app.add_middleware(_explain_stop)
    expected = (HTTPException, RequestValidationError, ClientDisconnect, OSError, redis.RedisError, *_STATUSES)
    for error in expected:
        app.add_exception_handler(error, _explain)
    app.add_exception_handler(Exception, _apologise)
