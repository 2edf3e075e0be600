"""A batch as one flat table, with a row for each sample."""

import json
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import JsonValue

from app.api.stored_results import stored_result
from workers.engine.contract.spec import Breakdown, Kind
from workers.engine.kinds import KINDS
from workers.engine.output.formats import Batches
from workers.runtime.jobs.batch_outcome import Outcome, outcomes
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.records.batches import BatchRecord

Rows = tuple[pa.Schema, Batches]

_TYPES = {"integer": "int64", "number": "float64", "string": "string", "boolean": "bool"}
_UNTOLD = -1


def sample_rows(service: Lifecycle, batch: BatchRecord) -> Rows:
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
    table = pa.record_batch(columns)
    return table.schema, [table]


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
