"""What the scanner asks of a search, and the packed text that it gives it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

from workers.engine.algorithms.patterns.hits import Hits
from workers.engine.algorithms.patterns.letters import WORD_LETTERS
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints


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


@dataclass(frozen=True)
class Reach:
    """How much of the text a hit takes."""

    lengths: Ints
    """Of each query."""
    slack: int = 0
    """By how many letters a hit may be longer or shorter."""
    context: int = 0
    """Whether there is a hit depends on the others that start within this many letters."""

    @cached_property
    def longest(self) -> int:
        return int(self.lengths.max()) + self.slack


class Search(Protocol):
    """Patterns, ready on a device. Many threads may use one at once."""

    @property
    def reach(self) -> Reach: ...

    @property
    def nbytes(self) -> int: ...

    def span_letters(self, device: Device) -> int:
        """The most that one `find` should be given."""

    def find(self, device: Device, stretch: Stretch, first_only: bool, room: int) -> tuple[int, Ints]:
        """The number of raw hits and, if there is `room` for them all, a row for each.

        With `first_only`, those that aren't the leftmost of their record and pattern may be left out.
        """

    def decode(self, raw: Ints, origin: int, offsets: Ints) -> Hits:
        """For a stretch that starts at `origin`, in a batch with these `offsets`."""
