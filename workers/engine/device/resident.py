"""References that stay on the device between jobs."""

from collections.abc import Callable, Hashable
from typing import Protocol, TypeVar, cast

MAX_REFERENCES = 32


class Reference(Protocol):
    @property
    def nbytes(self) -> int: ...


Ref = TypeVar("Ref", bound=Reference)


class ResidentCache:
    """Holds up to `capacity` bytes; the least recently used goes first."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._held: dict[Hashable, Reference] = {}

    @property
    def nbytes(self) -> int:
        return sum(reference.nbytes for reference in self._held.values())

    def clear(self) -> None:
        self._held.clear()

    def get(self, key: Hashable, build: Callable[[], Ref]) -> Ref:
        reference = cast(Ref, self._held.pop(key)) if key in self._held else build()
        if reference.nbytes <= self._capacity:
            self._held[key] = reference
        while self.nbytes > self._capacity or len(self._held) > MAX_REFERENCES:
            del self._held[next(iter(self._held))]
        return reference
