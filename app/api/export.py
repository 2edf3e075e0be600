"""A batch as one flat table, with a row for each sample."""

import html
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from pydantic import JsonValue

from app.api.jobs import stored_result
from workers.engine.errors import InputError
from workers.engine.formats import WRITERS
from workers.engine.kinds import KINDS
from workers.engine.renderings import COMMON
from workers.engine.spec import Breakdown
from workers.runtime.lifecycle import Lifecycle
from workers.store.records.batches import BatchRecord
from workers.store.records.jobs import Failure, JobRecord

ExportFormat = Literal["csv", "tsv", "json", "ndjson", "parquet", "multiqc"]

_TYPES = {"integer": "int64", "number": "float64", "string": "string", "boolean": "bool"}


@dataclass(frozen=True)
class Export:
    file_name: str
    media_type: str
    chunks: Iterator[bytes]


def export(service: Lifecycle, batch: BatchRecord, format: ExportFormat) -> Export:
    rows, name = _rows(service, batch), f"{batch.kind}-{batch.id}"
    if format == "multiqc":
        return Export(f"{name}_mqc.json", "application/json", iter([_multiqc(batch, rows)]))
    return Export(f"{name}.{format}", COMMON[format], WRITERS[format](rows.schema, [rows]))


def _rows(service: Lifecycle, batch: BatchRecord) -> pa.RecordBatch:
    kind, samples = KINDS[batch.kind], service.store.batches.contents(batch).samples
    stored = {job.id: job for job in service.store.jobs.find_all(sample.job for sample in samples)}
    jobs = [stored.get(sample.job) for sample in samples]
    metadata = [{**batch.metadata, **sample.columns} for sample in samples]

    fixed = {
        "sample": _texts(sample.id for sample in samples),
        "status": _texts(job.status if job else "deleted" for job in jobs),
        "job": _texts(sample.job for sample in samples),
        "error": _texts(_describe(job.error) if job and job.error else None for job in jobs),
    }
    figures = {
        name: pa.array([job.summary[name] if job and job.summary else None for job in jobs], _type_of(schema))
        for name, schema in kind.summary.model_json_schema()["properties"].items()
    }
    names = _Names([*fixed, *figures])
    columns = fixed | {
        names.take(name, "metadata"): _texts(each.get(name) for each in metadata)
        for name in dict.fromkeys(name for each in metadata for name in each)
    }
    columns |= figures
    if kind.breakdown:
        columns |= {
            names.take(label, kind.breakdown.label): sums for label, sums in _spread(service, kind.breakdown, jobs)
        }
    return pa.record_batch(columns)


def _type_of(schema: dict[str, Any]) -> str:
    """Not from the values, so that a column is of one type in every batch, even where it is empty."""
    return _TYPES[schema.get("anyOf", [schema])[0]["type"]]


def _describe(failure: Failure) -> str:
    return str(InputError(failure.cause, failure.file, failure.line))


def _texts(values: Iterable[JsonValue]) -> pa.Array:
    return pa.array([v if v is None or isinstance(v, str) else json.dumps(v) for v in values], pa.string())


class _Names:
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


def _spread(service: Lifecycle, breakdown: Breakdown, jobs: list[JobRecord | None]) -> Iterator[tuple[str, pa.Array]]:
    """For each label, its figure in each job, added up over the job's files."""
    labels: list[str] = []
    sums = {}
    for row, job in enumerate(jobs):
        if job and job.status == "succeeded":
            table = pa.Table.from_batches(stored_result(service, job).whole(breakdown.table))
            files = len(job.inputs[KINDS[job.kind].roles[0].name])
            sums[row] = table[breakdown.figure].to_numpy().reshape(files, -1).sum(axis=0)
            labels = labels or table[breakdown.label][: len(sums[row])].to_pylist()
    matrix, absent = np.zeros((len(labels), len(jobs)), np.int64), np.ones(len(jobs), bool)
    for row, figures in sums.items():
        matrix[:, row], absent[row] = figures, False
    return ((label, pa.array(figures, mask=absent)) for label, figures in zip(labels, matrix, strict=True))


def _multiqc(batch: BatchRecord, rows: pa.RecordBatch) -> bytes:
    """Custom content. MultiQC puts texts into its page as they are, so they are escaped here."""
    kind = KINDS[batch.kind]
    meanings = {name: field.description for name, field in kind.summary.model_fields.items()}
    shown = rows.drop_columns(["sample", "job"])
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
