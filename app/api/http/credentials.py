"""A key can be revoked, or a session end, while its request goes on: a wait, a stream, or a slow body."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

from fastapi import HTTPException, Request
from fastapi.concurrency import run_in_threadpool

from workers.store.backends.database import OUTAGES
from workers.store.records.keys import Key

_TRUST_SECONDS = 0.1
"""So that a short request asks Redis only once."""


def unauthorised(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})


def admit(request: Request, find: Callable[[], Key | None], refusal: str) -> Key:
    """The caller's key, and a note of how to look for it again."""
    if (key := find()) is None:
        raise unauthorised(refusal)
    request.state.credentials, request.state.trusted_until = (find, refusal), time.monotonic() + _TRUST_SECONDS
    return key


async def check_caller(request: Request) -> None:
    """Raise 401 if the request would no longer be admitted. While Redis is away, nothing can be revoked."""
    if time.monotonic() > getattr(request.state, "trusted_until", math.inf):
        with suppress(*OUTAGES):
            await run_in_threadpool(admit, request, *request.state.credentials)
