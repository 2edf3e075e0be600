"""/v1/jobs/{id}/plot: a result as a picture."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from app.api.context import Service
from app.api.jobs import StoredJob, stored_result
from workers.engine.kinds import KINDS
from workers.engine.views import View

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

_MEDIA_TYPES = {"svg": "image/svg+xml", "png": "image/png"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, max-age=600",  # a result never changes
    "Vary": "Authorization, Cookie",
}


@router.get(
    "/{job_id}/plot",
    response_class=Response,
    responses={200: {"description": "The picture", "content": {name: {} for name in _MEDIA_TYPES.values()}}},
)
def get_plot(service: Service, job: StoredJob, view: Annotated[View, Query()]) -> Response:
    """Draw the result. A plot that zooms has the headers `X-Plot-Region`, which is the region that it shows, and
    `X-Plot-Box`: its axes' left, top, right and bottom, as shares of the picture."""
    from workers.engine.plotting import draw  # matplotlib would slow the server's start

    picture = draw(KINDS[job.kind], stored_result(service, job), view)
    headers = _HEADERS | {"Content-Disposition": f'inline; filename="{job.kind}-{job.id}.{view.format}"'}
    if frame := picture.frame:
        headers["X-Plot-Region"] = " ".join(f"{start:.0f}-{end:.0f}" for start, end in frame.spans)
        headers["X-Plot-Box"] = " ".join(f"{share:.5f}" for share in frame.box)
    return Response(picture.content, headers=headers, media_type=_MEDIA_TYPES[view.format])
