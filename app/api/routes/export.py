"""A batch as one flat table, with a row for each sample."""

import html
import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from numpy.typing import NDArray
from pydantic import JsonValue

from app.api.context import Caller
from app.api.http.credentials import check_caller
from app.api.http.downloads import Spooled
from app.api.http.naming import batch_stem, disposition
from app.api.routes.results import stored_result
from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Breakdown, Kind
from workers.engine.kinds import KINDS
from workers.engine.output.batch_file import BatchFile
from workers.engine.output.batches import Batches, groups
from workers.engine.output.formats import WRITERS, Chunks
from workers.engine.output.queries import Query
from workers.engine.output.renderings import COMMON
from workers.engine.output.selection import Scanned, Selection
from workers.runtime.jobs.batch_outcome import Outcome, outcomes
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.output.sources import scratch_in
from workers.store.records.batches import BatchRecord

Rows = tuple[pa.Schema, Batches]


class ExportQuery(Query):
    format: Literal["csv", "tsv", "json", "ndjson", "parquet", "multiqc"] = "csv"


class TableQuery(Query):
    format: Literal["csv", "tsv", "json", "ndjson", "parquet"] = "csv"


_TYPES = {"integer": "int64", "number": "float64", "string": "string", "boolean": "bool"}
_UNTOLD = -1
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
                chunks: Chunks = iter([_multiqc(batch, pa.Table.from_batches(batches, schema))])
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


def sample_rows(service: Lifecycle, batch: BatchRecord) -> Rows:
    rows = _rows(service, batch)
    return rows.schema, [rows]


def _rows(service: Lifecycle, batch: BatchRecord) -> pa.RecordBatch:
    kind, contents = KINDS[batch.kind], service.store.batches.contents(batch)
    rows = outcomes(service.store, contents.samples)
    titles = contents.titles or [*dict.fromkeys(title for sample in contents.samples for title in sample.columns)]
    labels = [sample.labels(batch.metadata, titles) for sample in contents.samples]

    fixed = {
        "sample": _texts(row.sample.id for row in rows),
        "status": _texts(row.status for row in rows),
        "job": _texts(row.sample.job for row in rows),
        "error": _texts(row.error for row in rows),
        "warnings": _texts(" | ".join(row.warnings) or None for row in rows),
    }
    summaries = [_known_figures(kind, row) for row in rows]
    figures = {
        name: pa.array([summary.get(name) for summary in summaries], _type_of(schema))
        for name, schema in kind.summary.model_json_schema()["properties"].items()
    }
    names = ColumnNames([*fixed, *figures])
    columns = fixed | {names.take(name, "metadata"): _texts(each[name] for each in labels) for name in labels[0]}
    columns |= figures
    if kind.breakdown:
        columns |= _spread(service, kind.breakdown, rows, names)
    return pa.record_batch(columns)


def _known_figures(kind: Kind, row: Outcome) -> dict[str, JsonValue]:
    """Of a sample without reads, only that it has none."""
    summary = (row.job and row.job.summary) or {}
    return {name: summary.get(name) for name in kind.sample_size} if row.status == "no_reads" else summary


def _type_of(schema: dict[str, Any]) -> str:
    """Not from the values, so that a column is of one type in every batch, even where it is empty."""
    return _TYPES[schema.get("anyOf", [schema])[0]["type"]]


def _texts(values: Iterable[JsonValue]) -> pa.Array:
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values], pa.string())


class ColumnNames:
    """Keeps columns apart: a name that is taken gets a prefix, and after that a number."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken, self._repeats = set(taken), Counter[str]()

    def take(self, wanted: str, group: str) -> str:
        name = wanted
        while name in self._taken:
            self._repeats[wanted] += 1
            name = f"{group}.{wanted}" + (f".{self._repeats[wanted]}" if self._repeats[wanted] > 1 else "")
        self._taken.add(name)
        return name


def _spread(service: Lifecycle, breakdown: Breakdown, rows: list[Outcome], names: ColumnNames) -> dict[str, pa.Array]:
    """For each label, its certain figure in each job. Then the rest of the figure, for the labels that have any."""
    labels: list[str] = []
    sums = {}
    for number, row in enumerate(rows):
        if row.job and row.job.status == "succeeded":
            table = pa.Table.from_batches(stored_result(service, row.job).whole(breakdown.table))
            files = len(row.files)
            labels = labels or table[breakdown.label][: len(table) // files].to_pylist()
            if row.status == "succeeded":
                sums[number] = [_added_up(table[name], files) for name in (breakdown.certain, breakdown.figure)]
    certain, whole = np.full((2, len(labels), len(rows)), _UNTOLD)
    for number, figures in sums.items():
        certain[:, number], whole[:, number] = figures
    rest, untold = whole - certain, whole == _UNTOLD
    titles = [names.take(label, breakdown.label) for label in labels]
    return {title: pa.array(certain[n], mask=untold[n]) for n, title in enumerate(titles)} | {
        names.take(f"{titles[n]}.with_unknown", breakdown.label): pa.array(rest[n], mask=untold[n])
        for n in np.flatnonzero(rest.any(axis=1))
    }


def _added_up(column: pa.ChunkedArray, files: int) -> NDArray[np.int64]:
    """For each label, over the files that have a figure for it."""
    figures = column.fill_null(_UNTOLD).to_numpy().reshape(files, -1)
    return np.where((figures == _UNTOLD).all(axis=0), _UNTOLD, figures.clip(0).sum(axis=0))


def _multiqc(batch: BatchRecord, rows: pa.Table) -> bytes:
    """Custom content. MultiQC puts texts into its page as they are, so they are escaped here."""
    kind = KINDS[batch.kind]
    meanings = {name: field.description for name, field in kind.summary.model_fields.items()}
    if "sample" not in rows.schema.names:
        raise InputError("MultiQC needs each row's name: add sample to the columns")
    shown = rows.select([name for name in rows.schema.names if name not in ("sample", "job")])
    headers = {
        html.escape(field.name): {"description": meanings.get(field.name) or ""}
        | ({"format": "{:,.0f}"} if pa.types.is_integer(field.type) else {})
        for field in shown.schema
    }
    data = {
        html.escape(sample): {
            html.escape(name): html.escape(value) if isinstance(value, str) else value
            for name, value in row.items()
            if value is not None
        }
        for sample, row in zip(rows["sample"].to_pylist(), shown.to_pylist(), strict=True)
    }
    section = f"seqwarp_{batch.kind}_{batch.id}"
    content = {
        "id": section,
        "section_name": f"seqwarp {batch.kind}",
        "description": f"{kind.purpose}. Batch {batch.id}.",
        "plot_type": "table",
        "pconfig": {"id": f"{section}_table", "title": f"seqwarp {batch.kind}"},
        "headers": headers,
        "data": [data],  # in a list, names are left whole: else `x_trimmed` would overwrite `x`
    }
    return json.dumps(content, ensure_ascii=False).encode()
