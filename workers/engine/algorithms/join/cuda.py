"""Launchers for `table.cu`, `join.cu` and `xdrop.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.dp.interface import CODE_SLACK
from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.hits.interface import Queries, Sequences
from workers.engine.algorithms.join import interface
from workers.engine.algorithms.join.interface import BOX_COLUMNS, Rules, Table
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray
from workers.engine.device.launch import BLOCK_THREADS, WARP_LANES, CudaModule, card_limits, constants

TASK_LETTERS = 1 << 28
RUNS_ON_ITS_THREAD = False
_JOIN_BLOCKS = 4
_JOIN_WAVES = 8
"""Few enough blocks that their queues fill, and enough to even out their work."""
_XDROP_BLOCKS = 4

_HERE, _LAYOUTS = Path(__file__).parent, constants(interface)
_TABLE = CudaModule(_HERE / "table.cu", **_LAYOUTS)
_JOIN = CudaModule(_HERE / "join.cu", **_LAYOUTS, PAD=PAD, CODE_SLACK=CODE_SLACK, JOIN_BLOCKS=_JOIN_BLOCKS)
_XDROP = CudaModule(_HERE / "xdrop.cu", **_LAYOUTS, PAD=PAD, XDROP_BLOCKS=_XDROP_BLOCKS)


def mark(device: Device, rules: Rules, queries: Queries, own: range, tiers: DeviceArray) -> DeviceArray:
    offsets = queries.sequences.offsets[own.start : own.stop + 1]
    marks = device.xp.empty(int(offsets[-1] - offsets[0]), np.uint8)
    _TABLE.launch(
        "mark",
        len(marks),
        classes=rules.classes,
        codes=queries.sequences.codes,
        masked=queries.masked,
        offsets=offsets,
        tiers=tiers,
        sequences=len(own),
        marks=marks,
    )
    return marks


def list_seeds(device: Device, marks: DeviceArray, first_place: int, table: Table) -> None:
    _TABLE.launch(
        "list_seeds",
        len(marks),
        marks=marks,
        count=len(marks),
        first_place=first_place,
        tier=table.seeding.tier,
        fills=len(table.places) > 0,
        **_table_arguments(table),
    )


def join(
    device: Device,
    rules: Rules,
    tables: list[Table],
    queries: Queries,
    targets: Sequences,
    query_places: range,
    target_places: range,
    anchors: DeviceArray,
) -> int:
    count = device.xp.zeros(1, np.uint64)
    for table in tables:
        _JOIN.launch(
            "join",
            min(len(target_places), _threads(_JOIN_BLOCKS * _JOIN_WAVES)),
            classes=rules.classes,
            steps=rules.steps,
            least_matches=table.seeding.least_matches,
            anchor_percent=table.seeding.anchor_percent,
            least_score=table.seeding.least_score,
            **_table_arguments(table),
            queries=queries.sequences.codes,
            query_offsets=queries.sequences.offsets,
            floors=queries.floors,
            query_count=queries.sequences.size,
            query_start=query_places.start,
            query_stop=query_places.stop,
            targets=targets.codes,
            target_start=target_places.start,
            target_stop=target_places.stop,
            anchors=anchors,
            room=len(anchors),
            count=count,
        )
    if (found := int(device.download(count)[0])) <= len(anchors):
        _JOIN.launch(
            "place_anchors",
            found,
            steps=rules.steps,
            several=rules.several,
            queries=queries.sequences.codes,
            targets=targets.codes,
            anchors=anchors,
            count=found,
        )
    return found


def extend(
    device: Device,
    rules: Rules,
    queries: Queries,
    targets: Sequences,
    anchors: DeviceArray,
    locus_bounds: DeviceArray,
    locus_targets: DeviceArray,
) -> DeviceArray:
    boxes = device.xp.zeros((len(anchors), BOX_COLUMNS), np.int32)
    _XDROP.launch(
        "extend_loci",
        min(len(locus_targets) * WARP_LANES, _threads(_XDROP_BLOCKS)),
        scores=rules.scores,
        gap_open=rules.gap_open,
        gap_extend=rules.gap_extend,
        narrow_drop=rules.narrow_drop,
        wide_drop=rules.wide_drop,
        several=rules.several,
        queries=queries.sequences.codes,
        query_offsets=queries.sequences.offsets,
        floors=queries.floors,
        targets=targets.codes,
        target_offsets=targets.offsets,
        anchors=anchors,
        locus_bounds=locus_bounds,
        locus_targets=locus_targets,
        loci=len(locus_targets),
        boxes=boxes,
        next_locus=device.xp.zeros(1, np.uint64),
    )
    return boxes


def _table_arguments(table: Table) -> dict[str, DeviceArray]:
    return {
        "shapes": table.seeding.shapes,
        "shape_count": len(table.seeding.shapes),
        "bucket_bits": table.seeding.bucket_bits,
        "bounds": table.bounds,
        "windows": table.windows,
        "places": table.places,
    }


def _threads(blocks_per_multiprocessor: int) -> int:
    return card_limits().multiprocessors * blocks_per_multiprocessor * BLOCK_THREADS
