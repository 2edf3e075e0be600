"""/v1/jobs/{id}/plot: a result as a picture."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, BackgroundTasks, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from app.api.context import Caller, Service
from app.api.routes.jobs import StoredJob, stored_result
from workers.engine.contract.spec import Kind
from workers.engine.kinds import KINDS
from workers.engine.output.formats import Result
from workers.engine.output.views import View

if TYPE_CHECKING:
    from workers.engine.output.plotting import Picture

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
PICTURE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The picture", "content": {name: {} for name in _MEDIA_TYPES.values()}}
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, max-age=600",  # a result never changes
    "Vary": "Authorization, Cookie",
}
_turns = asyncio.Semaphore(2)  # so that pictures take neither all the server's threads nor much of its memory


def _draw(kind: Kind, result: Result, view: View) -> "Picture":
    from workers.engine.output.plotting import draw  # matplotlib would slow the server's start

    return draw(kind, result, view)


async def send_picture(request: Request, draw: Callable[[], "Picture"], name: str, view: View) -> Response:
    async with _turns:
        if await request.is_disconnected():  # the user has zoomed on
            raise ClientDisconnect
        picture = await run_in_threadpool(draw)
    headers = _HEADERS | {"Content-Disposition": f'inline; filename="{name}.{view.format}"'}
    if frame := picture.frame:
        headers["X-Plot-Region"] = " ".join(f"{start:.0f}-{end:.0f}" for start, end in frame.spans)
        headers["X-Plot-Box"] = " ".join(f"{share:.5f}" for share in frame.box)
    return Response(picture.content, headers=headers, media_type=_MEDIA_TYPES[view.format])


@router.get("/{job_id}/plot", response_class=Response, responses=PICTURE_RESPONSES)
async def get_plot(
    service: Service,
    caller: Caller,
    job: StoredJob,
    request: Request,
    afterwards: BackgroundTasks,
    view: Annotated[View, Query()],
) -> Response:
    """Draw the result. A plot that zooms has the headers `X-Plot-Region`, which is the region that it shows, and
    `X-Plot-Box`: its axes' left, top, right and bottom, as shares of the picture."""
    draw = partial(_draw, KINDS[job.kind], stored_result(service, job), view)
    response = await send_picture(request, draw, f"{job.kind}-{job.id}", view)
    afterwards.add_task(service.store.audit.record_now, caller, "job.plot", job.id)
    return response
