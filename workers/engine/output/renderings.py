"""Choosing a table and a format to write a result in."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pkgutil import resolve_name
from typing import TYPE_CHECKING, cast

from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Kind, Params, Table
from workers.engine.output.queries import Query

if TYPE_CHECKING:
    from workers.engine.output.formats import Result

COMMON = {
    "tsv": "text/tab-separated-values; charset=utf-8",
    "csv": "text/csv; charset=utf-8",
    "json": "application/json",
    "ndjson": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
}
"""The formats that suit any table, with their media types."""


@dataclass(frozen=True)
class Rendering:
    name: str
    table: Table
    media_type: str
    writer: str | None = None
    """`module:function`, for a format of the kind's own."""
    needs: tuple[str, ...] = ()
    extras: tuple[Table, ...] = ()
    switches: tuple[str, ...] = ()
    """The kind's boolean parameters."""
    ordered: bool = False

    @property
    def tables(self) -> tuple[Table, ...]:
        return self.table, *self.extras

    @property
    def wants(self) -> list[str]:
        """The boolean parameters that give the fullest output."""
        needs = [*self.needs, *(name for table in self.tables for name in table.needs)]
        return [name for name in needs if name in self.switches]

    def check(self, params: Params) -> None:
        for what, needs in (f"the {self.table.name} table", self.table.needs), (self.name, self.needs):
            if unset := [name for name in needs if not getattr(params, name)]:
                raise InputError(f"{what} needs a job with {unset[0]}{'=true' * (unset[0] in self.switches)}")

    def check_roles(self, given: Container[str]) -> None:
        if self.table.role and self.table.role not in given:
            raise InputError(f"the {self.table.name} table needs a job with a file for {self.table.role}")

    def check_query(self, query: Query) -> None:
        if self.writer and query.columns:
            raise InputError(f"{self.name} has fixed columns; to choose them, use one of {', '.join(COMMON)}")
        if self.ordered and query.sort:
            raise InputError(f"{self.name} has an order of its own; to sort, use one of {', '.join(COMMON)}")
        query.plan({column.name: column.type for column in self.table.columns})

    def write(self, result: "Result") -> Iterator[bytes | memoryview]:
        """The bytes depend on the rows alone, not on their batches. A refusal comes before the first."""
        from workers.engine.output.formats import WRITERS  # `submit` and `--help` can do without Arrow

        self.check(result.params)
        if self.writer:
            return cast(Iterator[bytes | memoryview], resolve_name(self.writer)(result))
        # A job that an earlier version stored has the columns of its time.
        batches = iter(result.page(self.table.name))
        first = list(islice(batches, 1))
        any_rows = first or islice(result.whole(self.table.name), 1)
        return WRITERS[self.name](next((rows.schema for rows in any_rows), self.table.schema), chain(first, batches))


def find_format(kind: Kind, table: str | None, name: str) -> Rendering:
    """With no table named, take the format's own, or else the kind's main one."""
    tables = {each.name: each for each in kind.tables}
    if table is not None and table not in tables:
        raise InputError(f"{kind.name} has no table {table!r}; choose from {', '.join(tables)}")
    switches = tuple(param for param, field in kind.params.model_fields.items() if field.annotation is bool)
    if name in COMMON:
        return Rendering(name, tables[table] if table else kind.tables[0], COMMON[name], switches=switches)
    own = next((each for each in kind.formats if each.name == name), None)
    if own is None:
        raise InputError(f"{kind.name} has no format {name!r}; choose from {', '.join(format_names(kind))}")
    if table not in (None, own.table):
        raise InputError(f"{name} is for the {own.table} table; for {table}, choose from {', '.join(COMMON)}")
    extras = tuple(tables[extra] for extra in own.extras)
    media_type = "text/plain; charset=utf-8"
    return Rendering(name, tables[own.table], media_type, own.writer, own.needs, extras, switches, own.ordered)


def format_names(kind: Kind) -> list[str]:
    return [*COMMON, *(own.name for own in kind.formats)]
