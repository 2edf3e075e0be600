"""The inner loop, which `cpu` and `cuda` both provide."""

from typing import Protocol

from workers.engine.algorithms.patterns.interface import Stretch
from workers.engine.algorithms.patterns.mismatches.index import Index
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

HALF_BITS = 32
"""A raw hit is two numbers, each with a high and a low half: start and pattern; mismatches and unknown."""

CROWDED_LETTERS = 5
"""From this many ambiguous letters, a window is worth asking whether its surroundings could match."""


class Kernels(Protocol):
    def scan(
        self, device: Device, index: Index, stretch: Stretch, first_only: bool, leftmost: DeviceArray, room: int
    ) -> tuple[int, Ints]:
        """As `Search.find`. The hits are in any order, and some are repeated.

        `leftmost`, unless it is empty, has a slot for each record and pattern, to remember their first hit in.
        """
