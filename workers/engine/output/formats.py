"""A table's batches as a stream of bytes, in each output format."""

import io
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from typing import Protocol, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workers.engine.contract.spec import Params, Summary
from workers.engine.output.ahead import map_ahead
from workers.engine.output.batches import Batches, groups, numbered, side_by_side
from workers.engine.output.text import as_text, is_text, join, or_else, present, replace, text_view

T = TypeVar("T")
Chunks = Iterator[bytes | memoryview]
"""A file. Large parts of it stay in Arrow's buffers, since a copy would hold the GIL."""

TEXT_BLOCK_BYTES = 2**22
"""Each block costs dozens of turns at the GIL, which is also why more threads gain nothing."""
ROW_GROUP_BLOCKS = 4
MAX_THREADS = 3

_SEPARATORS_TO_BLANKS = dict.fromkeys("\t\n\r", " ")
# The backslash goes first, as the other escapes bring their own.
_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"'} | {chr(code): f"\\u{code:04x}" for code in range(0x20)}
_FORMULA_OPENERS = "=+-@\t\r"


class TableReader(Protocol):
    def __call__(self, table: str, /, *, columns: Collection[str] = ()) -> Batches:
        """Naming `columns` allows it to leave out the others, which is faster."""


@dataclass(frozen=True)
class Result:
    """A job that has succeeded, and the rows that are asked of it. A table may be read many times."""

    params: Params
    summary: Summary
    page: TableReader
    """The rows that are asked for."""
    whole: TableReader
    offset: int = 0
    """Rows before the page."""
    numbers: Callable[[], Batches] | None = None
    """Each of the page's rows' `batches.NUMBER`, if it is filtered or sorted."""

    def numbered(self, page: Batches) -> Iterator[pa.RecordBatch]:
        return side_by_side(page, self.numbers()) if self.numbers else numbered(page, self.offset)


def render(batches: Batches, lines: Callable[[pa.RecordBatch], pa.Array]) -> Chunks:
    return in_blocks(batches, lambda rows: text_view(lines(rows)))


def in_blocks(batches: Batches, task: Callable[[pa.RecordBatch], T]) -> Iterator[T]:
    blocks = groups(batches, TEXT_BLOCK_BYTES)
    return map_ahead(lambda group: task(pa.concat_batches(group)), blocks, "render", MAX_THREADS)


def delimited(batches: Batches, separator: str) -> Chunks:
    """A line a row, with no header and no quoting. A tab or line end in a value becomes a blank."""
    return in_blocks(batches, partial(_lines, separator, partial(replace, _SEPARATORS_TO_BLANKS)))


def _header(schema: pa.Schema) -> pa.RecordBatch:
    """To be escaped like any row: in a batch's export, the names are users' text."""
    return pa.record_batch([[name] for name in schema.names], schema.names)


def _tsv(schema: pa.Schema, batches: Batches) -> Chunks:
    yield _lines("\t", partial(replace, _SEPARATORS_TO_BLANKS), _header(schema))
    yield from delimited(batches, "\t")


def _csv(schema: pa.Schema, batches: Batches) -> Chunks:
    yield _lines(",", _spreadsheet_text, _header(schema))
    yield from in_blocks(batches, partial(_lines, ",", _spreadsheet_text) if len(schema) > 1 else _lone_cells)


def _lone_cells(rows: pa.RecordBatch) -> memoryview:
    """An empty one is quoted, since readers of CSV skip a blank line."""
    [column] = rows.columns
    cells = _spreadsheet_text(column) if is_text(column) else as_text(column)
    return text_view(join([or_else(cells, '""'), "\n"]))


def _json(_: pa.Schema, batches: Batches) -> Chunks:
    blocks = render(batches, partial(_objects, ",\n{", "}"))
    yield b"[" + next(blocks, b"")[1:]  # less its comma
    yield from blocks
    yield b"\n]\n"


def _ndjson(_: pa.Schema, batches: Batches) -> Chunks:
    return render(batches, partial(_objects, "{", "}\n"))


def _parquet(schema: pa.Schema, batches: Batches) -> Chunks:
    import pyarrow.parquet as pq  # slow to import

    blocks = in_blocks(batches, lambda rows: rows)
    first = [*islice(blocks, 1)]
    repetitive = [name for rows in first for name in rows.schema.names if _has_repeats(rows[name])]
    blocks, sink = chain(first, blocks), io.BytesIO()  # Arrow counts positions itself, so the sink may be emptied
    with pq.ParquetWriter(sink, schema, compression="zstd", use_dictionary=repetitive) as writer:

        def encode(group: list[pa.RecordBatch]) -> bytes:
            writer.write_table(rows := pa.Table.from_batches(group), len(rows))
            content = sink.getvalue()
            sink.seek(0)
            sink.truncate()
            return content

        # The encoder is the slowest step and cannot be shared, so it has a thread that does nothing else.
        yield from map_ahead(encode, iter(lambda: [*islice(blocks, ROW_GROUP_BLOCKS)], []), "parquet", 1)
    yield sink.getvalue()


def _has_repeats(column: pa.Array) -> bool:
    """Without them, a dictionary costs both time and space."""
    return len(column.unique()) < 0.9 * len(column)


def _lines(separator: str, escape: Callable[[pa.Array], pa.Array], rows: pa.RecordBatch) -> memoryview:
    fields = [escape(column) if is_text(column) else as_text(column) for column in rows.columns]
    if any(present('"', field) for field in fields):  # Arrow's writer is faster, but refuses quotes
        return text_view(join([*fields[:-1], join([fields[-1], "\n"])], separator))
    options = pa.csv.WriteOptions(include_header=False, batch_size=len(rows), delimiter=separator, quoting_style="none")
    pa.csv.write_csv(pa.record_batch(fields, rows.schema.names), sink := pa.BufferOutputStream(), options)
    return memoryview(sink.getvalue()).cast("B")


def _objects(opening: str, closing: str, rows: pa.RecordBatch) -> pa.Array:
    pieces: list[pa.Array | str] = []
    for name, column in zip(rows.schema.names, rows.columns, strict=True):
        pieces += [f"{',' if pieces else opening}{json.dumps(name, ensure_ascii=False)}:", *_json_value(column)]
    return join([*pieces, closing], null="null")


def _json_value(column: pa.Array) -> list[pa.Array | str]:
    if is_text(column):
        text = replace(_JSON_ESCAPES, column)
        return [_quote(text)] if text.null_count else ['"', text, '"']
    return [pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column]


def _spreadsheet_text(text: pa.Array) -> pa.Array:
    if present(_FORMULA_OPENERS, text):
        opening = pc.binary_slice(text.view(pa.binary()), 0, 1)
        opens_formula = pc.is_in(opening, pa.array([*_FORMULA_OPENERS], pa.binary()))
        is_strand = pc.is_in(text, pa.array(["+", "-"]))
        text = pc.if_else(pc.and_not(opens_formula, is_strand), join(["'", text]), text)
    # Where the decimal mark is a comma, spreadsheets end a cell at a semicolon.
    if present('",;\t\r\n', text):
        needs_quotes = pc.match_substring_regex(text, '[",;\t\r\n]')
        text = pc.if_else(needs_quotes, _quote(replace({'"': '""'}, text)), text)
    return text


def _quote(text: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise('"', text, '"', "")


WRITERS: dict[str, Callable[[pa.Schema, Batches], Chunks]] = {
    "tsv": _tsv,
    "csv": _csv,
    "json": _json,
    "ndjson": _ndjson,
    "parquet": _parquet,
}
