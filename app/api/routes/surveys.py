"""/v1/batches/{id}: what all of a batch's samples have, as one long table, as a matrix and as its heat map."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated

import pyarrow as pa
from fastapi import APIRouter, BackgroundTasks, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from app.api.batch_tables.export import ColumnNames, Rows
from app.api.batch_tables.sending import TableQuery, send_table
from app.api.context import Caller, Service
from app.api.http.naming import batch_stem
from app.api.routes.batches import StoredBatch
from app.api.routes.plots import PICTURE_RESPONSES, PlotQuery, send_picture
from app.api.stored_results import stored_result
from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Survey
from workers.engine.kinds import KINDS
from workers.engine.output.survey import FINDINGS, Matrix
from workers.engine.output.views import View
from workers.runtime.jobs.batch_outcome import Outcome, outcomes
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.errors import NotFoundError
from workers.store.records.batches import BatchRecord

if TYPE_CHECKING:
    from workers.engine.output.plotting import Picture

router = APIRouter(prefix="/v1/batches", tags=["batches"])

_SAMPLE_FIELDS = pa.field("sample", pa.string()), pa.field("status", pa.string())


@dataclass(frozen=True)
class _Surveyed:
    service: Lifecycle
    batch: BatchRecord
    survey: Survey

    def findings(self) -> Rows:
        main = KINDS[self.batch.kind].tables[0].schema
        schema = pa.schema([*_SAMPLE_FIELDS, *main])

        def batches() -> Iterator[pa.RecordBatch]:
            for outcome in self._outcomes():
                for rows in self._rows(outcome) or [pa.RecordBatch.from_pylist([{}], main)]:
                    about = (pa.repeat(text, len(rows)) for text in (outcome.sample.id, outcome.status))
                    yield pa.record_batch([*about, *rows.columns], schema=schema)

        return schema, batches()

    def matrix_rows(self) -> Rows:
        samples, names = self._outcomes(), ColumnNames(field.name for field in _SAMPLE_FIELDS)
        matrix, statuses = self._matrix(samples), [each.status for each in samples]
        titles = (names.take(label, self.survey.label) for label in matrix.labels)
        schema = pa.schema([*_SAMPLE_FIELDS, *(pa.field(title, pa.string()) for title in titles)])
        return schema, (
            pa.record_batch([matrix.samples[rows], statuses[rows], *calls], schema=schema)
            for rows, calls in matrix.columns()
        )

    def draw(self, view: View) -> "Picture":
        from workers.engine.output.plotting import render  # matplotlib would slow the server's start
        from workers.engine.output.survey_plot import heat_map

        if view.region is not None:
            raise InputError("the plot of a batch takes no region")
        return render(partial(heat_map, self._matrix(self._outcomes()), self.survey), self.survey.description, view)

    def _outcomes(self) -> list[Outcome]:
        return outcomes(self.service.store, self.service.store.batches.contents(self.batch).samples)

    def _rows(self, outcome: Outcome) -> list[pa.RecordBatch] | None:
        if not outcome.job or outcome.status != "succeeded":
            return None
        return [*filter(len, stored_result(self.service, outcome.job).whole(KINDS[self.batch.kind].tables[0].name))]

    def _matrix(self, samples: list[Outcome]) -> Matrix:
        survey, schema = self.survey, KINDS[self.batch.kind].tables[0].schema
        needed = [survey.label, survey.call, survey.alternatives]
        tables = [
            None if rows is None else pa.Table.from_batches(rows, schema).select(needed)
            for rows in map(self._rows, samples)
        ]
        return Matrix.of(survey, [each.sample.id for each in samples], tables)


def _surveyed(service: Service, batch: StoredBatch) -> _Surveyed:
    if not (survey := KINDS[batch.kind].survey):
        having = ", ".join(kind.name for kind in KINDS.values() if kind.survey)
        raise NotFoundError(f"a batch of {batch.kind} has only its export: findings, matrix and plot are for {having}")
    return _Surveyed(service, batch, survey)


Surveyed = Annotated[_Surveyed, Depends(_surveyed)]
Asked = Annotated[TableQuery, Query()]


@router.get("/{batch_id}/findings", response_class=StreamingResponse)
async def get_findings(request: Request, caller: Caller, surveyed: Surveyed, query: Asked) -> Response:
    """Every sample's rows of the main table, as they stand now. A sample that has none gets one empty row."""
    return await send_table(request, surveyed.service, caller, surveyed.batch, FINDINGS, surveyed.findings, query)


@router.get("/{batch_id}/matrix", response_class=StreamingResponse)
async def get_matrix(request: Request, caller: Caller, surveyed: Surveyed, query: Asked) -> Response:
    """A row for each sample, and a column for all that any has. A cell is a call, `absent`, or else empty."""
    return await send_table(request, surveyed.service, caller, surveyed.batch, "matrix", surveyed.matrix_rows, query)


@router.get("/{batch_id}/plot", response_class=Response, responses=PICTURE_RESPONSES)
async def get_batch_plot(
    caller: Caller,
    surveyed: Surveyed,
    request: Request,
    afterwards: BackgroundTasks,
    query: Annotated[PlotQuery, Query()],
) -> Response:
    """Draw the matrix."""
    batch = surveyed.batch
    response = await send_picture(request, surveyed.draw, batch_stem(batch), query)
    response.headers["Cache-Control"] = "no-store"  # even a batch that has ended may be repaired
    afterwards.add_task(surveyed.service.store.audit.record_now, caller, "batch.export", batch.id)
    return response
