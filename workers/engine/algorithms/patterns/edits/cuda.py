"""Launchers for `myers.cu`. `interface` gives the contract."""

from pathlib import Path

import numpy as np

from workers.engine.algorithms.patterns.edits import interface
from workers.engine.algorithms.patterns.edits import tables as layout
from workers.engine.algorithms.patterns.edits.interface import CANDIDATE_COLUMNS
from workers.engine.algorithms.patterns.edits.tables import GPU_LANES, Probes, Tables
from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.letters import ANY_BASE
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.launch import CudaModule, constants

SPAN_WORK = 1 << 35
_SCRATCH_WORDS = 1 << 23

_SMALL = {name: value for name, value in constants(interface).items() if value <= 1 << 12}
"""The header's constants are `int`, so the kernels make the costs from their shifts."""
_MODULE = CudaModule(Path(__file__).with_name("myers.cu"), ANY_BASE=ANY_BASE, **constants(layout) | _SMALL)


def sieve(device: Device, probes: Probes, stretch: Stretch) -> DeviceArray:
    flags = device.xp.empty(probes.flag_count(stretch), np.uint8)
    _MODULE.launch(
        "sieve",
        len(flags) // GPU_LANES,
        peq=probes.peq,
        probe_edits=probes.edits,
        probe_count=len(probes.owners),
        words=stretch.words,
        word_count=len(stretch.words),
        tile_letters=probes.tile_letters,
        run_up_words=probes.run_up_words,
        flag_count=len(flags),
        flags=flags,
    )
    return flags.view(np.bool_)


def locate(
    device: Device, tables: Tables, stretch: Stretch, flagged: DeviceArray, first_only: bool, room: int
) -> tuple[int, DeviceArray]:
    rows, count = device.xp.empty((room, CANDIDATE_COLUMNS), np.int64), device.xp.zeros(1, np.uint64)
    workers, scratch = _scratch(device, len(flagged), 2 * tables.most_blocks)
    _MODULE.launch(
        "locate",
        workers,
        blocks=tables.blocks,
        facts=tables.facts,
        pattern_count=len(tables.facts),
        edits=tables.edits,
        tile_letters=tables.tile_letters,
        words=stretch.words,
        informative_through=stretch.informative_through,
        letters=stretch.letters,
        starts_below=stretch.starts_below,
        flagged=flagged,
        flagged_count=len(flagged),
        first_only=first_only,
        workers=workers,
        scratch=scratch,
        rows=rows,
        row_count=count,
        room=room,
    )
    found = int(device.download(count)[0])
    return found, rows[:found]


def align(device: Device, tables: Tables, stretch: Stretch, candidates: DeviceArray) -> Ints:
    workers, scratch = _scratch(device, len(candidates), 2 * tables.edits + 2)
    _MODULE.launch(
        "align",
        workers,
        patterns=tables.patterns,
        facts=tables.facts,
        edits=tables.edits,
        words=stretch.words,
        offsets=stretch.offsets,
        record_count=len(stretch.offsets) - 1,
        workers=workers,
        scratch=scratch,
        rows=candidates,
        row_count=len(candidates),
    )
    return device.download(candidates)


def _scratch(device: Device, tasks: int, words_each: int) -> tuple[int, DeviceArray]:
    """As many threads as have tasks and room, and their words."""
    workers = min(tasks, max(_SCRATCH_WORDS // words_each, 1))
    return workers, device.xp.empty(workers * words_each, np.uint64)
