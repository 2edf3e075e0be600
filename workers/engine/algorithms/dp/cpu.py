"""The alignment kernels in Numba, which `interface` defines.

Pairs that suit the inter-sequence sweep go there. The others are swept and traced one at a time, in 16-bit cells
where their lengths prove that no score can overflow, and else in 32.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp import inter_sequence, shapes
from workers.engine.algorithms.dp.interface import (
    CODE_SLACK,
    LOCAL,
    QUERY_END,
    QUERY_LENGTH,
    QUERY_OFFSET,
    QUERY_START,
    SCORE,
    STRIP_ROWS,
    TARGET_END,
    TARGET_LENGTH,
    TARGET_OFFSET,
    TEXT_BYTES,
    TEXT_END,
    Results,
    Scheme,
    Tables,
)
from workers.engine.algorithms.dp.sweep import PROFILE_BYTES, ROW_MARGIN, SPARE_CELLS, Matrix, Scores, sweep
from workers.engine.algorithms.dp.trace import trace
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

TASK_LETTERS = 1 << 20
TASK_PAIRS = 1 << 14
TASK_CELLS = 1 << 28


def encode(device: Device, pieces: list[Bytes], codes: Bytes) -> Bytes:
    letters: Bytes = device.upload_joined(pieces, sum(map(len, pieces)) + CODE_SLACK)
    _encode(letters, codes)
    return letters


def align(
    device: Device, scheme: Scheme, tables: Tables, queries: Bytes, targets: Bytes, pairs: Ints, results: Results
) -> tuple[Results, Bytes]:
    room = device.workspace_bytes // device.threads
    text, profile = np.empty(pairs[TEXT_END, -1], np.uint8), np.zeros(PROFILE_BYTES, np.int8)
    others = inter_sequence.sweep(scheme, tables.scores, queries, targets, pairs, results)
    for cell in (np.dtype(np.int16), np.dtype(np.int32)):
        cells, words = _needs(scheme, queries, targets, pairs, others, room, cell.itemsize)
        if cells:
            with device.workspace(4 * words + cell.itemsize * cells) as workspace:
                flags, kept = workspace[: 4 * words].view(np.int8), workspace[4 * words :].view(cell)
                _align(scheme, tables, queries, targets, pairs, others, room, profile, kept, flags, results, text)
    return results, text[: _join(pairs[TEXT_END], results[TEXT_BYTES], text) if scheme.traceback else 0]


@compiled
def _encode(letters: Bytes, codes: Bytes) -> None:
    for i in range(len(letters)):
        letters[i] = codes[letters[i]]


@inlined
def _matrix(scheme: Scheme, queries: Bytes, targets: Bytes, pair: Ints, room: int) -> tuple[Matrix, int]:
    """A pair's matrix, and the bytes in its cells."""
    rows, columns = pair[QUERY_LENGTH], pair[TARGET_LENGTH]
    low, high = shapes.diagonals(rows, columns, scheme.band)
    block_strips = shapes.choose_block_strips(scheme, rows, columns, high - low + 1, room)
    _, width = shapes.kept_rows(rows, columns, high - low + 1, block_strips)
    # A lane runs up to a strip past the last column, and in local mode it notes its step in a cell.
    floor, zero, top = shapes.cell_range(scheme, rows, columns + STRIP_ROWS)
    half = shapes.NARROW_VALUES // 2
    is_narrow = top < shapes.NARROW_VALUES and (scheme.mode != LOCAL or columns + STRIP_ROWS < half)
    query, target = queries[pair[QUERY_OFFSET] :][:rows], targets[pair[TARGET_OFFSET] :][:columns]
    return Matrix(query, target, low, high, block_strips, width, floor - half, zero - half), 2 if is_narrow else 4


@compiled
def _needs(
    scheme: Scheme, queries: Bytes, targets: Bytes, pairs: Ints, chosen: Ints, room: int, cell_bytes: int
) -> tuple[int, int]:
    """The most kept cells and window words of the pairs with such cells."""
    cells = words = 0
    for i in chosen:
        matrix, own_bytes = _matrix(scheme, queries, targets, pairs[:, i], room)
        if own_bytes == cell_bytes:
            band_width = matrix.high_diagonal - matrix.low_diagonal + 1
            shape = len(matrix.query), len(matrix.target), band_width, matrix.block_strips
            count, width = shapes.kept_rows(*shape)
            cells = max(cells, SPARE_CELLS + 2 * (count + 1) * (width + 2 * ROW_MARGIN))
            if scheme.traceback:
                words = max(words, shapes.trace_words(scheme, *shape))
    return cells, words


@compiled
def _align(
    scheme: Scheme,
    tables: Tables,
    queries: Bytes,
    targets: Bytes,
    pairs: Ints,
    chosen: Ints,
    room: int,
    profile: Scores,
    kept: NDArray[Any],
    flags: Scores,
    results: Results,
    text: Bytes,
) -> None:
    for i in chosen:
        matrix, cell_bytes = _matrix(scheme, queries, targets, pairs[:, i], room)
        if cell_bytes != kept.itemsize:
            continue
        own = results[:, i]
        end = np.int64(own[SCORE]), np.int64(own[QUERY_END]), np.int64(own[TARGET_END])
        best = sweep(scheme, tables.scores, matrix, profile, kept, end)  # type: ignore[arg-type]
        own[SCORE], own[QUERY_END], own[TARGET_END] = best
        if scheme.traceback and own[SCORE] >= scheme.min_score:
            traced = trace(scheme, tables, matrix, profile, kept, best, flags, text[: pairs[TEXT_END, i]])
            for field, value in enumerate(traced, QUERY_START):
                own[field] = value


@compiled
def _join(text_ends: Ints, sizes: Results, text: Bytes) -> int:
    """Close the gaps between CIGARs."""
    size = 0
    for pair in range(len(sizes)):
        for byte in text[text_ends[pair] - sizes[pair] : text_ends[pair]]:
            text[size] = byte
            size += 1
    return size
