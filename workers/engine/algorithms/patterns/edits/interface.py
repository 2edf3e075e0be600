"""The inner loops, which `cpu` and `cuda` both provide, and the layouts that they share."""

from typing import Protocol

from workers.engine.algorithms.patterns.edits.tables import Probes, Tables
from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

MAX_EDITS = 1000

# Columns of a candidate. It is SAFE if its best alignment cannot have too many unknown letters.
START, PATTERN, EDITS, SAFE, CANDIDATE_COLUMNS = range(5)
# Aligning it replaces the last two.
COST, END = EDITS, SAFE

# An alignment's cost is one number, so that `min` prefers fewer edits, then fewer unknown letters, then fewer gaps.
EDITS_SHIFT, UNKNOWN_SHIFT, NO_MATCH_SHIFT = 48, 16, 62
EDIT, UNKNOWN, NO_MATCH = 1 << EDITS_SHIFT, 1 << UNKNOWN_SHIFT, 1 << NO_MATCH_SHIFT
GAP = EDIT + 1


class Kernels(Protocol):
    SPAN_WORK: int
    """Probes times letters that fill the device, or on the CPU a thread, for a moment."""

    def sieve(self, device: Device, probes: Probes, stretch: Stretch) -> DeviceArray:
        """A boolean for each tile and probe, which is false only if no match of the probe starts there."""

    def locate(
        self, device: Device, tables: Tables, stretch: Stretch, flagged: DeviceArray, first_only: bool, room: int
    ) -> tuple[int, DeviceArray]:
        """The number of candidates and, if there is `room` for them all, their rows.

        `flagged` says where to look, as `tile * patterns + pattern`.
        """

    def align(self, device: Device, tables: Tables, stretch: Stretch, candidates: DeviceArray) -> Ints:
        """The same rows on the host, with their `END` and `COST`, which may be `NO_MATCH`."""
