"""A table's batches as a stream of bytes, in each output format."""

import io
import json
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, islice
from typing import Protocol, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workers.engine.contract.spec import Params, Summary
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.output.ahead import map_ahead

T = TypeVar("T")
Batches = Iterable[pa.RecordBatch]

TEXT_BLOCK_BYTES = 2**22
"""Each block costs dozens of turns at the GIL, which is also why more threads gain nothing."""
ROW_GROUP_BLOCKS = 4
MAX_THREADS = 3
NUMBER = "\0number"
"""A column of rows' places in their table, from 0. No user's column has such a name."""
_SMALL_NUMBERS = 1 << 14

_SEPARATORS_TO_BLANKS = dict.fromkeys("\t\n\r", " ")
# The backslash goes first, as the other escapes bring their own.
_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"'} | {chr(code): f"\\u{code:04x}" for code in range(0x20)}
_FORMULA_OPENERS = b"=+-@\t\r"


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
    """Each of the page's rows' `NUMBER`, if it is filtered or sorted."""

    def numbered(self, page: Batches) -> Iterator[pa.RecordBatch]:
        return side_by_side(page, self.numbers()) if self.numbers else numbered(page, self.offset)


def numbered(batches: Batches, start: int = 0, name: str = NUMBER) -> Iterator[pa.RecordBatch]:
    for rows in batches:
        yield rows.append_column(name, pa.array(np.arange(start, start := start + len(rows))))


def delimited(batches: Batches, separator: str) -> Iterator[bytes]:
    """A line a row, with no header and no quoting. A tab or line end in a value becomes a blank."""
    return in_blocks(batches, partial(_lines, separator, partial(replace, _SEPARATORS_TO_BLANKS)))


def side_by_side(left: Batches, right: Batches) -> Iterator[pa.RecordBatch]:
    """The columns of two tables that have as many rows, however each is cut into batches."""
    others, held = filter(len, right), pa.record_batch({})
    for batch in left:
        while len(batch):
            held = held if len(held) else next(others)
            count = min(len(batch), len(held))
            columns = [*batch[:count].columns, *held[:count].columns]
            yield pa.record_batch(columns, [*batch.schema.names, *held.schema.names])
            batch, held = batch[count:], held[count:]


def _header(schema: pa.Schema) -> pa.RecordBatch:
    """To be escaped like any row: in a batch's export, the names are users' text."""
    return pa.record_batch([[name] for name in schema.names], schema.names)


def _tsv(schema: pa.Schema, batches: Batches) -> Iterator[bytes]:
    yield _lines("\t", partial(replace, _SEPARATORS_TO_BLANKS), _header(schema))
    yield from delimited(batches, "\t")


def _csv(schema: pa.Schema, batches: Batches) -> Iterator[bytes]:
    yield _lines(",", _spreadsheet_text, _header(schema))
    yield from in_blocks(batches, partial(_lines, ",", _spreadsheet_text) if len(schema) > 1 else _lone_cells)


def _lone_cells(rows: pa.RecordBatch) -> bytes:
    """An empty one is quoted, since readers of CSV skip a blank line."""
    [column] = rows.columns
    cells = _spreadsheet_text(column) if _is_text(column) else _as_text(column)
    return text_bytes(join([or_else(cells, '""'), "\n"]))


def _json(_: pa.Schema, batches: Batches) -> Iterator[bytes]:
    blocks = render(batches, partial(_objects, ",\n{", "}"))
    yield b"[" + next(blocks, b"").removeprefix(b",")
    yield from blocks
    yield b"\n]\n"


def _ndjson(_: pa.Schema, batches: Batches) -> Iterator[bytes]:
    return render(batches, partial(_objects, "{", "}\n"))


def _parquet(schema: pa.Schema, batches: Batches) -> Iterator[bytes]:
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


WRITERS: dict[str, Callable[[pa.Schema, Batches], Iterator[bytes]]] = {
    "tsv": _tsv,
    "csv": _csv,
    "json": _json,
    "ndjson": _ndjson,
    "parquet": _parquet,
}


def regroup(batches: Batches, size: int) -> Iterator[pa.RecordBatch]:
    """Cut the rows into batches of about `size` bytes, at places that the rows alone decide."""

    def merge(group: list[pa.RecordBatch]) -> pa.RecordBatch:
        # A large copy cannot reuse what small arrays have freed, so that goes back to the system.
        pa.default_memory_pool().release_unused()
        rows = pa.concat_batches(group)
        group.clear()
        pa.default_memory_pool().release_unused()
        return rows

    return map(merge, groups(batches, size))


def groups(batches: Batches, size: int) -> Iterator[list[pa.RecordBatch]]:
    """As `regroup`, but each in pieces."""
    held: list[pa.RecordBatch] = []
    room = size
    for batch in filter(len, batches):
        bytes_before, start = _measure(batch), 0
        while (stop := bisect_left(range(len(batch) + 1), bytes_before(start) + room, key=bytes_before)) <= len(batch):
            held.append(batch[start:stop])
            yield held
            held, room, start = [], size, stop
        if start < len(batch):
            held.append(batch[start:])
            room -= bytes_before(len(batch)) - bytes_before(start)
    if held:
        yield held


def _measure(rows: pa.RecordBatch) -> Callable[[int], int]:
    """A running total of bytes, at any row. NumPy would give up the GIL for each column, on a path that is serial."""
    width, texts = 8 * rows.num_columns, [text_offsets(column).data for column in filter(_is_text, rows.columns)]
    return lambda row: width * row + sum(offsets[row] for offsets in texts)


def render(batches: Batches, lines: Callable[[pa.RecordBatch], pa.Array]) -> Iterator[bytes]:
    return in_blocks(batches, lambda rows: text_bytes(lines(rows)))


def in_blocks(batches: Batches, task: Callable[[pa.RecordBatch], T]) -> Iterator[T]:
    blocks = groups(batches, TEXT_BLOCK_BYTES)
    return map_ahead(lambda group: task(pa.concat_batches(group)), blocks, "render", MAX_THREADS)


def _lines(separator: str, escape: Callable[[pa.Array], pa.Array], rows: pa.RecordBatch) -> bytes:
    fields = [escape(column) if _is_text(column) else _as_text(column) for column in rows.columns]
    if any(_holds(field, b'"') for field in fields):  # Arrow's writer is faster, but refuses quotes
        return text_bytes(join([*fields[:-1], join([fields[-1], "\n"])], separator))
    options = pa.csv.WriteOptions(include_header=False, batch_size=len(rows), delimiter=separator, quoting_style="none")
    pa.csv.write_csv(pa.record_batch(fields, rows.schema.names), sink := pa.BufferOutputStream(), options)
    return bytes(sink.getvalue())


def _objects(opening: str, closing: str, rows: pa.RecordBatch) -> pa.Array:
    pieces: list[pa.Array | str] = []
    for name, column in zip(rows.schema.names, rows.columns, strict=True):
        pieces += [f"{',' if pieces else opening}{json.dumps(name, ensure_ascii=False)}:", *_json_value(column)]
    return join([*pieces, closing], null="null")


def _json_value(column: pa.Array) -> list[pa.Array | str]:
    if _is_text(column):
        text = replace(_JSON_ESCAPES, column)
        return [_quote(text)] if text.null_count else ['"', text, '"']
    return [pc.if_else(pc.is_finite(column), column, None) if pa.types.is_floating(column.type) else column]


def _spreadsheet_text(text: pa.Array) -> pa.Array:
    if _holds(text, _FORMULA_OPENERS):
        opening = pc.binary_slice(text.view(pa.binary()), 0, 1)
        opens_formula = pc.is_in(opening, pa.array([bytes([code]) for code in _FORMULA_OPENERS]))
        is_strand = pc.is_in(text, pa.array(["+", "-"]))
        text = pc.if_else(pc.and_not(opens_formula, is_strand), join(["'", text]), text)
    # Where the decimal mark is a comma, spreadsheets end a cell at a semicolon.
    if _holds(text, b'",;\t\r\n'):
        needs_quotes = pc.match_substring_regex(text, '[",;\t\r\n]')
        text = pc.if_else(needs_quotes, _quote(replace({'"': '""'}, text)), text)
    return text


def join(pieces: list[pa.Array | str], separator: str = "", null: str = "") -> pa.Array:
    """Each row's pieces as one text, with numbers spelt out."""
    texts: list[pa.Array | str] = []
    for piece in pieces:
        if isinstance(piece, str) and texts and isinstance(texts[-1], str):
            texts[-1] += separator + piece  # each piece costs time in every row
        else:
            texts.append(piece if isinstance(piece, str) else _as_text(piece))
    return pc.binary_join_element_wise(*texts, separator, null_handling="replace", null_replacement=null)


def _as_text(column: pa.Array) -> pa.Array:
    """Most numbers are small, and looking one up takes less than half the time of spelling it."""
    is_whole = column.type == pa.int64() and not column.null_count
    if is_whole and column.to_numpy().view(np.uint64).max(initial=0) < _SMALL_NUMBERS:
        return pc.take(_small_numbers(), column, boundscheck=False)
    return column if _is_text(column) else column.cast(pa.string())


@cache
def _small_numbers() -> pa.Array:
    return pa.array(np.arange(_SMALL_NUMBERS)).cast(pa.string())


def or_else(text: pa.Array, placeholder: str) -> pa.Array:
    """With the placeholder for each empty or null value."""
    if np.diff(text_offsets(text)).all() and not text.null_count:
        return text
    return pc.if_else(pc.equal(text, ""), placeholder, text).fill_null(placeholder)


def _quote(text: pa.Array) -> pa.Array:
    return pc.binary_join_element_wise('"', text, '"', "")


def replace(replacements: Mapping[str, str], text: pa.Array) -> pa.Array:
    whole = text_bytes(text)
    for old, new in replacements.items():
        if ord(old) in whole:
            text = pc.replace_substring(text, old, new)
    return text


def _holds(text: pa.Array, characters: bytes) -> bool:
    """Scanning a whole column at once is far quicker than asking each row, and the answer is mostly no."""
    return any(map(text_bytes(text).__contains__, characters))


def _is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type))


def text_offsets(text: pa.Array) -> np.typing.NDArray[np.int32]:
    return np.frombuffer(text.buffers()[1], np.int32, len(text) + 1, 4 * text.offset)


def text_bytes(text: pa.Array) -> bytes:
    """All the values, end to end."""
    offsets = text_offsets(text)
    return bytes(memoryview(text.buffers()[2])[offsets[0] : offsets[-1]])


def strings(text: Bytes, offsets: Ints) -> pa.StringArray:
    large = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(text))
    return large.cast(pa.string())
