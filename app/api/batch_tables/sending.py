"""Answering a query on one of a batch's tables."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

import pyarrow as pa
from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response

from app.api.batch_tables.export import Rows
from app.api.batch_tables.multiqc import multiqc_content
from app.api.context import Caller
from app.api.http.credentials import check_caller
from app.api.http.downloads import Spooled
from app.api.http.naming import batch_stem, disposition
from workers.engine.output.batch_file import BatchFile
from workers.engine.output.batches import groups
from workers.engine.output.formats import WRITERS, Chunks
from workers.engine.output.queries import Query
from workers.engine.output.renderings import COMMON
from workers.engine.output.selection import Scanned, Selection
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.output.sources import scratch_in
from workers.store.records.batches import BatchRecord


class ExportQuery(Query):
    format: Literal["csv", "tsv", "json", "ndjson", "parquet", "multiqc"] = "csv"


class TableQuery(Query):
    format: Literal["csv", "tsv", "json", "ndjson", "parquet"] = "csv"


_IN_MEMORY_BYTES = 2**24
_exporting = CapacityLimiter(2)  # each holds its whole table


async def send_table(
    request: Request,
    service: Lifecycle,
    caller: Caller,
    batch: BatchRecord,
    table: str,
    make: Callable[[], Rows],
    query: ExportQuery | TableQuery,
) -> Response:
    name = f"{batch_stem(batch)}{f'-{table}' * (table != 'export')}{'-filtered' * query.filters}"

    def respond() -> Response:
        with _queried(service, make(), query) as ((schema, batches), total):
            if query.format == "multiqc":
                ending, media_type = "_mqc.json", COMMON["json"]
                chunks: Chunks = iter([multiqc_content(batch, pa.Table.from_batches(batches, schema))])
            else:
                ending, media_type = f".{query.format}", COMMON[query.format]
                chunks = WRITERS[query.format](schema, batches)
            headers = disposition("attachment", name + ending) | {"X-Total-Count": str(total)}
            response = Spooled(chunks, service.store.blobs, partial(check_caller, request), headers, media_type)
        service.store.audit.record_now(caller, "batch.export", batch.id)
        return response

    return await to_thread.run_sync(respond, limiter=_exporting)


@contextmanager
def _queried(service: Lifecycle, table: Rows, query: Query) -> Iterator[tuple[Rows, int]]:
    """And the number of rows that pass. The table is put aside first, since a batch may change between two reads."""
    (schema, batches), scratch, total = table, scratch_in(service.store.blobs), 0
    with BatchFile(schema, _IN_MEMORY_BYTES, scratch) as file:
        for rows in groups(batches, _IN_MEMORY_BYTES):
            file.append(joined := pa.concat_batches(rows))
            total += len(joined)
        with Selection(Scanned(lambda _, columns=(): file.batches()), "", schema, query, scratch) as chosen:
            yield (chosen.schema, chosen.page("")), total if chosen.total is None else chosen.total
