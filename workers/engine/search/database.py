"""The targets in blocks on the device: kept there if they fit, and else read again for each pass."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from workers.engine.align.aligner import Spans
from workers.engine.arrays import DeviceArray
from workers.engine.sequences.batch import Headers

BLOCK_LETTERS = 1 << 28
BYTES_PER_LETTER = 40
"""Of device memory for a block in use: its codes twice, its borders, and a share for scores."""


@dataclass(frozen=True)
class Block:
    first_record: int
    targets: Spans
    headers: Headers
    rare_letters: DeviceArray
    layout: tuple[Any, ...]

    def __len__(self) -> int:
        return len(self.targets.lengths)

    @property
    def letters(self) -> int:
        return int(self.targets.lengths.sum())

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.targets, *self.headers, self.rare_letters, *self.layout))


@dataclass
class Database:
    records: int = 0
    letters: int = 0
    held: list[Block] | None = field(default_factory=list)
    """None if the blocks are too large to keep."""
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def survey(cls, blocks: Iterator[Block], room: int) -> "Database":
        database = cls()
        for block in blocks:
            database.records += len(block)
            database.letters += block.letters
            if database.held is not None:
                database.held.append(block)
                if database.nbytes > room:
                    database.held = None
        return database

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.held or [])

    def blocks(self, read_again: Callable[[], Iterator[Block]]) -> Iterator[Block]:
        return read_again() if self.held is None else iter(self.held)
