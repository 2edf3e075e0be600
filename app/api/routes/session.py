"""/v1/session: the dashboard's sign-in."""

from typing import Self

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import model_validator

from app.api.context import AnyCaller, Service, cookie_name, require_own_origin
from app.api.http.credentials import unauthorised
from app.api.http.receiving import read_json
from app.api.openapi import json_body
from app.api.schemas import Body
from workers.store.access.sessions import SESSION_LIFE
from workers.store.backends.database import Transaction
from workers.store.records.keys import Key

router = APIRouter(prefix="/v1/session", tags=["access"])


class SignIn(Body):
    key: str | None = None
    link: str | None = None
    """What follows `#sign-in=` in the link that the server printed."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.key is None) == (self.link is None):
            raise ValueError("Give either a key or a link")
        return self


@router.post("", status_code=201, openapi_extra=json_body(SignIn))
async def sign_in(service: Service, request: Request, response: Response) -> Key:
    """Exchange a key, or a one-use link, for a cookie that stands for it."""
    if "origin" in request.headers:
        require_own_origin(request)
    proof, store = await read_json(request, SignIn), service.store

    def steps(tx: Transaction) -> tuple[Key, str]:
        key = store.keys.find(proof.key.strip()) if proof.key else store.sessions.use_link(tx, proof.link or "")
        if key is None:
            detail = "the link has been used or has expired" if proof.link else "the API key is not valid"
            raise unauthorised(detail)
        store.audit.record(tx, key, "session.start", key.id)
        return key, store.sessions.start(tx, key)

    key, token = await run_in_threadpool(store.transact, steps)
    response.set_cookie(
        cookie_name(request),
        token,
        max_age=int(SESSION_LIFE.total_seconds()),
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
        httponly=True,
        samesite="strict",
    )
    return key


@router.get("")
async def get_session(caller: AnyCaller) -> Key:
    """The key that the request was made with."""
    return caller


@router.delete("", status_code=204)
def sign_out(service: Service, caller: AnyCaller, request: Request, response: Response) -> None:
    def steps(tx: Transaction) -> None:
        service.store.sessions.end(tx, request.cookies.get(cookie_name(request), ""))
        service.store.audit.record(tx, caller, "session.end", caller.id)

    service.store.transact(steps)
    response.delete_cookie(cookie_name(request))
