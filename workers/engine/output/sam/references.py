"""The targets that a SAM header lists: each once, in order of first use.

There may be millions, too many for a hash table in the API's memory. So each block of rows is dealt
into parts by name, in a temporary file, and the parts are rid of their repeats one by one.
"""

from collections.abc import Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workers.engine.contract.errors import InputError
from workers.engine.output.ahead import map_ahead
from workers.engine.output.alignments import ALIGNMENTS
from workers.engine.output.batch_file import BatchFile
from workers.engine.output.batches import NUMBER, Batches, numbered
from workers.engine.output.formats import TableReader, in_blocks
from workers.engine.output.sam.names import target_names
from workers.engine.output.text import text_offsets, text_view

MAX_TARGET_LENGTH = 2**31 - 1

_COLUMNS = ["target", "target_length"]
_PARTS, _PARTS_AT_ONCE = 64, 3
_FILE_IN_MEMORY_BYTES = 2**22
LEAST_THINNED = 2**17


def references(page: TableReader) -> Batches:
    """Batches with `target` and `target_length`. Any refusal comes before it returns."""
    blocks = in_blocks(numbered(_uses(page)), _first_uses)
    if len(opening := [*islice(blocks, 2)]) < 2:
        return opening
    return _chosen(_uses(page), _first_of_all(chain(opening, blocks), opening[0].schema))


def _uses(page: TableReader) -> Iterator[pa.RecordBatch]:
    """The rows whose target has letters: SAM has no empty references."""
    for batch in page(ALIGNMENTS, columns=_COLUMNS):
        rows = batch.select(_COLUMNS)
        lengths = rows["target_length"].to_numpy()
        yield rows if lengths.all() else rows.filter(lengths > 0)


def _first_uses(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Without the rows that repeat an earlier one's target. No other two may share a name."""
    if (row := pc.index(pc.greater(rows["target_length"], MAX_TARGET_LENGTH), True).as_py()) >= 0:
        raise InputError(f"the target {_describe(rows, row)} is too long for SAM; use paf")
    numbers = target_names(rows["target"]).dictionary_encode().indices.to_numpy()  # in order of first use
    is_first = np.diff(np.maximum.accumulate(numbers), prepend=-1) > 0
    if is_first.all():
        return rows
    firsts = rows.take(np.flatnonzero(is_first)[numbers])
    if (row := pc.index(pc.and_(*(pc.equal(firsts[name], rows[name]) for name in _COLUMNS)), False).as_py()) >= 0:
        clash = f"{_describe(firsts, row)} and {_describe(rows, row)}"
        raise InputError(f"the targets {clash} would share a name in SAM; rename one, or use paf")
    return rows.filter(is_first)


def _describe(rows: pa.RecordBatch, row: int) -> str:
    name, length = (rows[column][row].as_py() for column in _COLUMNS)
    return f"{name[:100]!r} of {length:,} letters"


def _first_of_all(blocks: Batches, schema: pa.Schema) -> NDArray[np.bool_]:
    """Whether each row is its target's first use, up to the last that is."""
    is_first = np.zeros(0, np.bool_)
    with BatchFile(schema, _FILE_IN_MEMORY_BYTES) as file:
        for piece in chain.from_iterable(map_ahead(_deal, blocks, "render", _PARTS_AT_ONCE)):
            file.append(piece)
        parts = (_gathered(file.batches(part, _PARTS)) for part in range(_PARTS))
        for firsts in map_ahead(_first_uses, parts, "render", _PARTS_AT_ONCE):
            rows = firsts[NUMBER].to_numpy()
            is_first.resize(rows.max(initial=len(is_first) - 1) + 1, refcheck=False)
            is_first[rows] = True
    return is_first


def _gathered(pieces: Batches) -> pa.RecordBatch:
    """Joined, and rid of repeats whenever they have doubled, so that memory follows the targets and not the rows."""
    held, count, most = [], 0, LEAST_THINNED
    for piece in pieces:
        held.append(piece)
        if (count := count + len(piece)) > most:
            held = [_first_uses(pa.concat_batches(held))]
            count, most = len(held[0]), 2 * len(held[0]) + LEAST_THINNED
    return pa.concat_batches(held)


def _deal(rows: pa.RecordBatch) -> list[pa.RecordBatch]:
    """By a hash of the name: its letters, each times an odd number that depends on its place."""
    names = target_names(rows["target"])
    starts = text_offsets(names) - text_offsets(names)[0]
    places = np.arange(starts[-1], dtype=np.int32) - starts[:-1].repeat(np.diff(starts))
    terms = np.frombuffer(text_view(names), np.uint8) * (10 * places + 1).astype(np.uint8)
    parts = np.add.reduceat(terms, starts[:-1], dtype=np.uint8) % _PARTS
    dealt, ends = rows.take(parts.argsort(kind="stable")), np.bincount(parts, minlength=_PARTS).cumsum()
    return [dealt[start:end] for start, end in pairwise([0, *ends])]


def _chosen(batches: Batches, is_chosen: NDArray[np.bool_]) -> Iterator[pa.RecordBatch]:
    for rows in batches:
        own, is_chosen = is_chosen[: len(rows)], is_chosen[len(rows) :]
        yield rows[: len(own)].filter(own)
        if not len(is_chosen):
            return
