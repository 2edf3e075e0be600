"""The targets in blocks on the device: kept there if they fit, and else read again for each pass."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.device.arrays import DeviceArray
from workers.engine.input.batch import Headers
from workers.engine.input.hashes import name_hashes
from workers.engine.input.names import Renames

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
        return sum(array.nbytes for array in (*self.targets, self.headers, self.rare_letters, *self.layout))

    def renamed(self, renames: Renames) -> "Block":
        return replace(self, headers=renames.apply(self.headers, self.first_record))


@dataclass
class Database:
    records: int
    letters: int
    held: list[Block] | None
    """None if the blocks are too large to keep."""
    renames: Renames
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def survey(
        cls, blocks: Iterator[Block], room: int, read_headers: Callable[[], Iterable[tuple[str, Headers]]]
    ) -> "Database":
        held, hashes, letters = list[Block](), [], 0
        for block in blocks:
            hashes.append(name_hashes(block.headers))
            letters, room = letters + block.letters, room - block.nbytes
            held = [*held, block] if room >= 0 else []
        renames = Renames.find(hashes, read_headers)
        kept = [block.renamed(renames) for block in held] if room >= 0 else None
        return cls(sum(map(len, hashes)), letters, kept, renames)

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.held or [])

    def blocks(self, read_again: Callable[[], Iterator[Block]]) -> Iterator[Block]:
        return (block.renamed(self.renames) for block in read_again()) if self.held is None else iter(self.held)
