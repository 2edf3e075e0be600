"""/v1/jobs/{id}/plot: a result as a picture."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

from fastapi import APIRouter, BackgroundTasks, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from app.api.context import Caller, Service
from app.api.http.naming import disposition, job_stem
from app.api.routes.jobs import StoredJob
from app.api.stored_results import stored_result
from workers.engine.contract.spec import Kind
from workers.engine.kinds import KINDS
from workers.engine.output.formats import Result
from workers.engine.output.views import Framing, Mark, View
from workers.store.records import Model

if TYPE_CHECKING:
    from workers.engine.output.plotting import Picture

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])


class PlotQuery(Framing):
    format: Literal["svg", "png", "json"] = "svg"
    """`json` gives the picture's marks, each with the rows that it stands for."""


class Marks(Model):
    marks: list[Mark]
    """Later ones lie on top."""


_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png", "json": "application/json"}
PICTURE_RESPONSES: dict[int | str, dict[str, Any]] = {
    200: {"description": "The picture", "model": Marks, "content": {name: {} for name in _MEDIA_TYPES.values()}}
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "Cache-Control": "private, max-age=600",  # a result never changes
    "Vary": "Authorization, Cookie",
}
_turns = asyncio.Semaphore(2)  # so that pictures take neither all the server's threads nor much of its memory

_awaited: "dict[tuple[str, View], Picture]" = {}
"""Whoever asks for marks wants their SVG next, which need not be drawn again."""
_MOST_AWAITED, _AWAITED_SECONDS = 8, 5


def _draw(kind: Kind, result: Result, view: View) -> "Picture":
    from workers.engine.output.plotting import draw  # matplotlib would slow the server's start

    return draw(kind, result, view)


async def send_picture(request: Request, draw: Callable[[View], "Picture"], name: str, query: PlotQuery) -> Response:
    wants_marks = query.format == "json"
    view = View.model_validate(dict(query) | ({"format": "svg"} if wants_marks else {}))
    key = request.url.path, view
    picture = None if wants_marks else _awaited.pop(key, None)
    if not picture:
        async with _turns:
            if await request.is_disconnected():  # the user has zoomed on
                raise ClientDisconnect
            picture = await run_in_threadpool(draw, view)
    if wants_marks and len(_awaited) < _MOST_AWAITED:
        _awaited[key] = picture
        asyncio.get_running_loop().call_later(_AWAITED_SECONDS, _awaited.pop, key, None)
    headers = _HEADERS | disposition("inline", f"{name}.{query.format}")
    if frame := picture.frame:
        headers["X-Plot-Region"] = " ".join(f"{start:.0f}-{end:.0f}" for start, end in frame.spans)
        headers["X-Plot-Box"] = " ".join(f"{share:.5f}" for share in frame.box)
    content = Marks(marks=picture.marks).model_dump_json() if wants_marks else picture.content
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[query.format])


@router.get("/{job_id}/plot", response_class=Response, responses=PICTURE_RESPONSES)
async def get_plot(
    service: Service,
    caller: Caller,
    job: StoredJob,
    request: Request,
    afterwards: BackgroundTasks,
    query: Annotated[PlotQuery, Query()],
) -> Response:
    """Draw the result. A plot that zooms has the headers `X-Plot-Region`, which is the region that it shows, and
    `X-Plot-Box`: its axes' left, top, right and bottom, as shares of the picture."""
    draw = partial(_draw, KINDS[job.kind], stored_result(service, job))
    response = await send_picture(request, draw, job_stem(job), query)
    afterwards.add_task(service.store.audit.record_now, caller, "job.plot", job.id)
    return response
