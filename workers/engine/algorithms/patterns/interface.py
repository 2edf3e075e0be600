"""The inner loops of `match`, which `cpu` and `cuda` both provide, and the layouts they share."""

from typing import NamedTuple, Protocol

from workers.engine.algorithms.patterns.index import Index
from workers.engine.algorithms.patterns.letters import WORD_LETTERS
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

# A hit is two numbers, each with a high and a low half: start and pattern; mismatches and unknown.
HALF_BITS = 32

CROWDED_LETTERS = 5
"""From this many ambiguous letters, a window is worth asking whether its surroundings could match."""


def packed_words(letters: int) -> int:
    """With empty words at the end, so that sixteen letters can be read from anywhere."""
    return letters // WORD_LETTERS + 2


class Stretch(NamedTuple):
    """Part of a batch, on the device."""

    words: DeviceArray
    informative_through: DeviceArray
    """Letters other than N up to the end of each word."""
    offsets: DeviceArray
    """Where its records start, and the last ends with its terminator."""
    letters: int
    starts_below: int
    """Only matches that start below this are wanted."""


class Kernels(Protocol):
    def pack(self, device: Device, residues: Bytes) -> tuple[DeviceArray, DeviceArray]:
        """`Stretch.words` and `Stretch.informative_through`."""

    def scan(
        self, device: Device, index: Index, stretch: Stretch, first_only: bool, leftmost: DeviceArray, room: int
    ) -> tuple[int, Ints]:
        """The number of hits and, if there is `room` for them all, the hits: in any order, some repeated.

        With `first_only`, hits that aren't the leftmost of their record and pattern may be left
        out. `leftmost`, unless it is empty, has a slot for each such pair to remember them in.
        """
