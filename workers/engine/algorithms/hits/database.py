"""The targets in blocks on the device: kept there if they fit, and else read again for each pass."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from workers.engine.algorithms.hits.sides import Side
from workers.engine.device.resident import Reference
from workers.engine.input.batch import Headers
from workers.engine.input.hashes import name_hashes
from workers.engine.input.names import Renames

BLOCK_LETTERS = 1 << 28
"""In all frames together."""


@dataclass(frozen=True)
class Block:
    first_record: int
    side: Side
    headers: Headers
    index: Any = None
    """What the finder of candidates has made of it."""

    def __len__(self) -> int:
        return len(self.side)

    @property
    def letters(self) -> int:
        return int(self.side.lengths.sum())

    @property
    def nbytes(self) -> int:
        return self.side.nbytes + self.headers.nbytes + int(0 if self.index is None else self.index.nbytes)


class Source(Protocol):
    def blocks(self) -> Iterator[Block]:
        """From the files, with no index."""

    def headers(self) -> Iterable[tuple[str, Headers]]:
        """With their files' names."""

    def index(self, side: Side, /) -> Reference: ...


@dataclass
class Database:
    records: int
    letters: int
    held: list[Block] | None
    """None if the blocks are too large to keep."""
    renames: Renames
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def survey(cls, source: Source, room: int) -> "Database":
        held, hashes, letters = list[Block](), [], 0
        for block in source.blocks():
            hashes.append(name_hashes(block.headers))
            letters += block.letters
            if room >= 0:
                held.append(replace(block, index=source.index(block.side)))
                room -= held[-1].nbytes
            held = held if room >= 0 else []
        renames = Renames.find(hashes, source.headers)
        kept = [_renamed(block, renames) for block in held] if room >= 0 else None
        return cls(sum(map(len, hashes)), letters, kept, renames)

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.held or [])

    def blocks(self, source: Source, indexed: bool = True) -> Iterator[Block]:
        if self.held is not None:
            return iter(self.held)
        blocks = (_renamed(block, self.renames) for block in source.blocks())
        return (replace(block, index=source.index(block.side)) for block in blocks) if indexed else blocks


def _renamed(block: Block, renames: Renames) -> Block:
    return replace(block, headers=renames.apply(block.headers, block.first_record))
