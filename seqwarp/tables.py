"""A table on the server, and the forms that it can be fetched in."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, TypeGuard

from seqwarp.connection import Connection
from seqwarp.endings import choose_format
from seqwarp.files import File, check_spares
from seqwarp.paths import StrPath, check_output, write_whole

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Query(TypedDict, total=False):
    """Which rows and columns to fetch. The server picks them out."""

    filter: str | Iterable[str] | Mapping[str, object]
    """Conditions that all hold, such as `identity>=0.9` or `query~kinase`; or columns' values, or lists of them."""
    search: str | None
    """Only rows that have this in some column, in any case."""
    columns: str | Iterable[str]
    sort: str | Iterable[str]
    """Columns. `score:desc` puts the highest first."""
    offset: int
    limit: int | None


def as_params(query: Query) -> dict[str, object]:
    if unknown := query.keys() - Query.__optional_keys__:
        raise TypeError(f"table() takes no {min(unknown)!r}; choose from {', '.join(Query.__annotations__)}")
    params: dict[str, object] = {**query}
    if isinstance(values := query.get("filter"), Mapping):
        params["filter"] = [condition for column in values for condition in _equal(column, values[column])]
    return {name: [*value] if _is_several(value) else value for name, value in params.items()}


def _equal(column: str, values: object) -> list[str]:
    conditions = [f"{column}=={'' if each is None else each}" for each in (values if _is_several(values) else [values])]
    return conditions or [f"{column}==", f"{column}!="]  # no row has one of no values


def _is_several(value: object) -> TypeGuard[Iterable[object]]:
    return isinstance(value, Iterable) and not isinstance(value, str)


@dataclass(frozen=True, repr=False)
class Table:
    """Rows of a job or a batch. Nothing is fetched until they are asked for in some form."""

    _connection: Connection
    _route: str
    _query: Mapping[str, object]
    _formats: Sequence[str]
    _inputs: Sequence[File] = ()

    def __repr__(self) -> str:
        return f"<Table at {self._route}: use to_pandas(), to_arrow(), save() or a for loop>"

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """Each row by its columns' names, as it arrives."""
        rest = b""
        for chunk in self.stream("ndjson"):
            *lines, rest = (rest + chunk).split(b"\n")
            yield from json.loads(b"[%b]" % b",".join(lines))

    def count(self) -> int:
        """The rows that pass its filters, whatever its `offset` and `limit`."""
        filters = {name: self._query.get(name) for name in ("table", "filter", "search")}
        page = self._connection.request("GET", self._route, params={**filters, "format": "json", "limit": 0})
        return int(page.headers["X-Total-Count"])

    def to_arrow(self) -> "pa.Table":
        _require("to_arrow", "pyarrow")
        import pyarrow as pa
        import pyarrow.parquet as pq

        return pq.ParquetFile(pa.BufferReader(b"".join(self.stream("parquet")))).read()

    def to_pandas(self) -> "pd.DataFrame":
        _require("to_pandas", "pandas", "pyarrow")
        return self.to_arrow().to_pandas()

    def stream(self, format: str = "tsv") -> Iterator[bytes]:
        """Its bytes in a format, which may be one of the kind's own, such as `bed` or `sam`."""
        with self._connection.stream("GET", self._route, params={**self._query, "format": format}) as response:
            yield from response.iter_bytes()

    def save(self, path: StrPath, format: str | None = None) -> Path:
        """Write it to `path`, whole or not at all. The name's ending chooses the format, or else it is `tsv`."""
        format = choose_format(path := Path(path), self._formats, format)
        check_output(path)
        check_spares(path, self._inputs)
        write_whole(path, self.stream(format))
        return path


def _require(method: str, *modules: str) -> None:
    if missing := [name for name in modules if not find_spec(name)]:
        raise ImportError(f"{method}() needs {' and '.join(missing)}: pip install {' '.join(missing)}")
