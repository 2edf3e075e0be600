"""Launchers for `scan.cu`, and the layouts that it reads. `interface` defines the scores.

Targets are sorted by length into groups of four, whose words of eight letters are interleaved.
Queries are laid end to end, each from the start of a part of 8 or 32 rows, and cut into tiles of eight segments:

    track 0   |query 0 . . . . . . . . . |query 3 . . . . . |query 4 . |
    track 1   |query 1 . . . . . . . |query 2 . . . . . . . . . |
              +---------- tile 0 -----------+---------- tile 1 -----------+

A 32-bit word holds two cells: the same row of two tracks or, in the filter, neighbouring rows of one.
A tile must wait for the one before it, and that for its longest target. So where the targets are too few to keep
the card busy meanwhile, the queries form several chains of tiles.
"""

from heapq import heapreplace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.scoring import PAD, Scoring
from workers.engine.algorithms.scan import interface
from workers.engine.algorithms.scan.interface import (
    FILTER,
    FILTER_CODES,
    GAPLESS,
    GAPPED,
    Queries,
    filter_codes,
    filter_scores,
)
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray
from workers.engine.device.launch import WARP_LANES, CudaModule, card_limits, constants
from workers.engine.device.spans import positions_in

TILE_LANES = 8
SEGMENT_ROWS = 32
TRACK_BYTES = 2 * TILE_LANES * SEGMENT_ROWS
"""Of a tile's profile, for each letter and track."""
PAIR_TABLE_BYTES = FILTER_CODES**2 * TRACK_BYTES

_TILE_ROWS = TILE_LANES * SEGMENT_ROWS
_GROUP_TARGETS = WARP_LANES // TILE_LANES
_WORD_LETTERS = 8
_BORDER_VECTORS = {GAPLESS: 2, FILTER: 1, GAPPED: 4}
"""Of 16 bytes, for each word of letters."""
_PART_ROWS = {GAPLESS: 8, FILTER: 8, GAPPED: SEGMENT_ROWS}
_BLOCK_THREADS = 512
"""One block to a multiprocessor."""
_LAUNCH_LETTERS = 3 << 26
"""Of targets, in all chains, that make a launch long beside its profile and its last warps."""

_MODULES = {
    (scan, has_pair_table): CudaModule(
        Path(__file__).with_name("scan.cu"),
        **constants(interface),
        SCAN=scan,
        HAS_PAIR_TABLE=int(has_pair_table),
        BORDER_VECTORS=_BORDER_VECTORS[scan],
        BLOCK_THREADS=_BLOCK_THREADS,
        TILE_LANES=TILE_LANES,
        SEGMENT_ROWS=SEGMENT_ROWS,
        PART_ROWS=_PART_ROWS[scan],
        WORD_LETTERS=_WORD_LETTERS,
        GAPPED_ZERO=256,
    )
    for scan, has_pair_table in ((GAPLESS, False), (GAPPED, False), (FILTER, False), (FILTER, True))
}


def _has_pair_table(scan: int) -> bool:
    return scan == FILTER and card_limits().shared_bytes >= PAIR_TABLE_BYTES


def lay_out(device: Device, scan: int, scoring: Scoring, targets: Spans) -> tuple[Any, ...]:
    lengths = device.upload(targets.lengths)
    order = device.xp.argsort(-lengths).astype(np.int32)
    group_words = device.xp.zeros(len(order[::_GROUP_TARGETS]) + 1, np.int64)
    group_words[1:] = (-(-lengths[order[::_GROUP_TARGETS]] // _WORD_LETTERS)).cumsum()
    letters = device.xp.empty(int(group_words[-1]) * _GROUP_TARGETS, np.uint64)
    _MODULES[scan, _has_pair_table(scan)].launch(
        "interleave",
        len(group_words) * WARP_LANES,
        codes=targets.codes,
        offsets=device.upload(targets.offsets),
        lengths=lengths,
        filter_codes=device.upload(filter_codes(scoring.codes)),
        group_words=group_words,
        order=order,
        target_count=len(order),
        letters=letters,
    )
    device.synchronize()
    return letters, group_words, order


def scan(
    aligner: Aligner, scan: int, scoring: Scoring, queries: Queries, targets: Spans, layout: tuple[Any, ...]
) -> DeviceArray:
    device, has_pair_table, tracks = aligner.device, _has_pair_table(scan), 1 if scan == FILTER else 2
    table = filter_scores(scoring) if scan == FILTER else scoring.scores
    letters = FILTER_CODES * (FILTER_CODES if has_pair_table else 2) if scan == FILTER else table.shape[1]
    words, group_words, order = layout
    border_bytes = 16 * _BORDER_VECTORS[scan] * max(len(words), 1)
    chains = _count_chains(queries, targets, tracks, device.workspace_bytes // border_bytes)
    rows, owners = _tracks(queries, tracks * chains, _PART_ROWS[scan])
    tiles, blocks = len(rows) // (tracks * chains * _TILE_ROWS), card_limits().multiprocessors // chains * chains
    tickets = device.xp.zeros(chains * tiles, np.int32)
    results = device.xp.zeros((len(queries.lengths), len(targets.lengths)), np.int32)
    with device.workspace(chains * border_bytes) as borders:
        arguments = {
            "scores": device.upload(table),
            "target_codes": table.shape[1],
            "gap_open": aligner.scheme.gap_open,
            "gap_extend": aligner.scheme.gap_extend,
            "rows": device.upload(rows),
            "owners": device.upload(owners),
            "chains": chains,
            "chain_tiles": tiles,
            "letters": words,
            "group_words": group_words,
            "order": order,
            "target_count": len(targets.lengths),
            "borders": borders.view(np.uint32),
            "results": results,
            "tickets": tickets,
        }
        module, profile_bytes = _MODULES[scan, has_pair_table], letters * tracks * TRACK_BYTES
        for tile in range(tiles):
            module.launch("scan", blocks * _BLOCK_THREADS, shared_bytes=profile_bytes, **arguments, tile=tile)
    return results


def _count_chains(queries: Queries, targets: Spans, tracks: int, affordable: int) -> int:
    """Enough that the longest target is no more than a lane group's share, if the queries can fill them."""
    blocks, letters = card_limits().multiprocessors, max(int(targets.lengths.sum()), 1)
    wanted = max(blocks * _BLOCK_THREADS // TILE_LANES * int(targets.lengths.max()), _LAUNCH_LETTERS) // letters
    filled = int(queries.lengths.sum()) // (tracks * max(int(queries.lengths.max()), _TILE_ROWS))
    most = max(min(wanted, filled, affordable), 1)
    return blocks // -(-blocks // most)


def _tracks(queries: Queries, tracks: int, part_rows: int) -> tuple[Bytes, NDArray[np.int32]]:
    """Each track's rows, and the query that owns each part or -1. Both start with one spare item."""
    # A pad after each query is the row by which the filter may overhang, and the one before the next query.
    sizes = queries.lengths // part_rows + 1
    order, filled = np.argsort(-sizes), [(0, track) for track in range(tracks)]
    places = np.empty((len(sizes), 2), np.int64)
    places[order] = [heapreplace(filled, (filled[0][0] + size, filled[0][1])) for size in sizes[order].tolist()]
    parts = -(-max(filled)[0] * part_rows // _TILE_ROWS) * _TILE_ROWS // part_rows
    firsts = places[:, 1] * parts + places[:, 0]
    rows, owners = np.full(1 + tracks * parts * part_rows, PAD, np.uint8), np.full(1 + tracks * parts, -1, np.int32)
    owners[1 + positions_in(firsts, sizes)] = np.arange(len(sizes)).repeat(sizes)
    letters = queries.codes[positions_in(queries.offsets, queries.lengths)]
    rows[1 + positions_in(firsts * part_rows, queries.lengths)] = letters
    return rows, owners
