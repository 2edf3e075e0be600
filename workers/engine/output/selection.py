"""The rows that a query chooses, from its table and from any other that has a row for each of those.

One scan of the columns that the query tests gives the numbers of the page's rows. They are put aside in rising
order, each with its place in the page. Any table is then read at those numbers, and sorted by place.
"""

from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Params, Summary
from workers.engine.device.arrays import Ints
from workers.engine.output.ahead import map_ahead
from workers.engine.output.batch_file import SYSTEM_SCRATCH, BatchFile, Scratch
from workers.engine.output.batches import NUMBER, Batches, numbered, side_by_side
from workers.engine.output.conditions import passing
from workers.engine.output.formats import MAX_THREADS, Result, TableReader
from workers.engine.output.queries import ROW, Filters, Plan, Query, SortKey, Types
from workers.engine.output.sorting import PLACE, first_in_order, in_order

MOST_SIFTED = 50_000
"""A sorted page that ends within so many rows needs no file."""
_IN_MEMORY_BYTES = 2**18
_CHOSEN = pa.schema({NUMBER: pa.int64(), PLACE: pa.int64()})


class Source(Protocol):
    """A result's tables. Naming `columns` allows it to leave out the others."""

    def rows(self, table: str, offset: int = 0, limit: int | None = None, *, columns: Collection[str] = ()) -> Batches:
        """A stretch of a table."""

    def take(self, table: str, numbers: Iterable[Ints], *, columns: Collection[str] = ()) -> Batches:
        """The rows with these numbers, which rise."""


@dataclass(frozen=True)
class Scanned:
    """A source whose tables can be read only from the start."""

    read: TableReader

    def rows(self, table: str, offset: int = 0, limit: int | None = None, *, columns: Collection[str] = ()) -> Batches:
        return _stretch(self.read(table, columns=columns), offset, limit)

    def take(self, table: str, numbers: Iterable[Ints], *, columns: Collection[str] = ()) -> Batches:
        batches, rows, start = iter(self.read(table, columns=columns)), pa.record_batch({}), 0
        for wanted in numbers:
            while len(wanted):
                while wanted[0] >= start + len(rows):
                    start, rows = start + len(rows), next(batches)
                own, wanted = np.split(wanted, [wanted.searchsorted(start + len(rows))])
                yield rows.take(own - start)


class Selection(ExitStack):
    """Making one scans the table, unless the query neither filters nor sorts. Close it to free its file."""

    def __init__(
        self, source: Source, table: str, schema: pa.Schema, query: Query, scratch: Scratch = SYSTEM_SCRATCH
    ) -> None:
        super().__init__()
        self._source, self._table, self._query, self._scratch = source, table, query, scratch
        self._schema = _as_stored(source, table, schema) if query.filters or query.sort or query.columns else schema
        self._plan = query.plan(_types(self._schema))
        self.total: int | None = None
        """The rows that pass, if the table was scanned."""
        self._chosen = self.enter_context(BatchFile(_CHOSEN, _IN_MEMORY_BYTES, scratch))
        if self._query.scans:
            with ExitStack() as on_error:
                on_error.push(self)
                for rows in self._choose():
                    self._chosen.append(rows)
                on_error.pop_all()

    @property
    def schema(self) -> pa.Schema:
        """Of the columns that are asked for."""
        types = {ROW: pa.int64()} | {field.name: field.type for field in self._schema}
        return pa.schema({name: types[name] for name in self._plan.columns or self._schema.names})

    def result(self, params: Params, summary: Summary) -> Result:
        numbers = self._numbers if self._query.scans else None
        return Result(params, summary, self.page, self._source.rows, self._query.offset, numbers)

    def page(self, table: str, *, columns: Collection[str] = ()) -> Batches:
        """If the query names columns, its table has just those, and at least one batch."""
        if table != self._table or not (wanted := self._plan.columns):
            return self._read(table, columns)
        rows = self._read(table, _to_read(self._schema, wanted))
        if ROW in wanted and ROW not in self._schema.names:
            rows = side_by_side(rows, self._numbers()) if self._query.scans else numbered(rows, self._query.offset)
        return chain((_with_row(each).select(wanted) for each in rows), [pa.RecordBatch.from_pylist([], self.schema)])

    def _read(self, table: str, columns: Collection[str]) -> Batches:
        if not self._query.scans:
            return self._source.rows(table, self._query.offset, self._query.limit, columns=columns)
        rows = self._source.take(table, (each[NUMBER].to_numpy() for each in self._chosen.batches()), columns=columns)
        if not self._plan.sort:
            return rows
        return self._by_place(side_by_side(rows, (each.select([PLACE]) for each in self._chosen.batches())))

    def _numbers(self) -> Batches:
        batches = self._chosen.batches()
        return self._by_place(batches) if self._plan.sort else (rows.select([NUMBER]) for rows in batches)

    def _by_place(self, batches: Batches) -> Batches:
        return (rows.drop_columns(PLACE) for rows in in_order(batches, [SortKey(PLACE)], self._scratch))

    def _choose(self) -> Batches:
        offset, limit = self._query.offset, self._query.limit
        keys = [*self._plan.sort, SortKey(NUMBER)]
        passed = self._counted(_scan(self._source, self._table, self._schema, self._plan, [key.column for key in keys]))
        if not self._plan.sort:
            yield from _placed(_stretch(passed, offset, limit))
        else:
            if limit is not None and offset + limit <= MOST_SIFTED:
                ranked: Batches = first_in_order(passed, keys, offset + limit)
            else:
                ranked = in_order(passed, keys, self._scratch)
            yield from in_order(_placed(_stretch(ranked, offset, limit)), [SortKey(NUMBER)], self._scratch)
        for _ in passed:  # to count the rest
            pass

    def _counted(self, batches: Batches) -> Iterator[pa.RecordBatch]:
        self.total = 0
        for rows in filter(len, batches):
            self.total += len(rows)
            yield rows


def distinct_values(
    source: Source, table: str, schema: pa.Schema, filters: Filters, column: str, most: int
) -> pa.Table:
    """A column's lowest values, each as a `value` with its count of `rows` that pass."""
    schema = _as_stored(source, table, schema)
    plan = Query(filter=filters.filter, search=filters.search, columns=[column]).plan(_types(schema))
    if plan.columns != [column]:
        raise InputError(f"values are listed for one column, which {column[:100]!r} is not")
    lowest, highest = pa.table({}), None
    for rows in filter(len, _scan(source, table, schema, plan, plan.columns)):
        values = rows[column] if highest is None else rows[column].filter(pc.less_equal(rows[column], highest))
        if len(values):
            counts = pa.table(values.value_counts().flatten(), ["value", "rows"])
            counts = pa.concat_tables([lowest, counts]) if len(lowest) else counts
            counts = counts.group_by("value", use_threads=False).aggregate([("rows", "sum")])
            lowest = counts.rename_columns({"rows_sum": "rows"}).sort_by("value")[:most]
            if len(lowest) == most and not lowest["value"].null_count:
                highest = lowest["value"][-1]
    return lowest


def _as_stored(source: Source, table: str, schema: pa.Schema) -> pa.Schema:
    """A job that an earlier version stored has the columns of its time."""
    return next((rows.schema for rows in source.rows(table, 0, 1)), schema)


def _types(schema: pa.Schema) -> Types:
    return {field.name: "float64" if field.type == pa.float64() else str(field.type) for field in schema}


def _scan(source: Source, table: str, schema: pa.Schema, plan: Plan, kept: list[str]) -> Batches:
    """The `kept` columns of the rows that pass."""
    batches = numbered(source.rows(table, columns=_to_read(schema, [*plan.tested, *kept])))
    return map_ahead(lambda rows: passing(_with_row(rows), plan.clauses).select(kept), batches, "scan", MAX_THREADS)


def _to_read(schema: pa.Schema, wanted: Collection[str]) -> list[str]:
    """Never none, which would mean all."""
    return [name for name in schema.names if name in wanted] or schema.names[:1]


def _with_row(rows: pa.RecordBatch) -> pa.RecordBatch:
    names = rows.schema.names
    return rows.append_column(ROW, rows[NUMBER]) if NUMBER in names and ROW not in names else rows


def _placed(batches: Batches) -> Batches:
    return numbered((rows.select([NUMBER]) for rows in batches), name=PLACE)


def _stretch(batches: Batches, offset: int, limit: int | None) -> Iterator[pa.RecordBatch]:
    for rows in batches:
        own, offset = rows[offset:][:limit], max(0, offset - len(rows))
        if len(own):
            yield own
        if limit is not None and not (limit := limit - len(own)):
            return
