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
        self.nbytes = 0
        """Kept up to date, as every task asks, and a reference has many arrays to add up."""

    def clear(self) -> None:
        self._held.clear()
        self.nbytes = 0

    def get(self, key: Hashable, build: Callable[[], Ref]) -> Ref:
        reference = cast(Ref, self._take(key)) if key in self._held else build()
        if (size := reference.nbytes) <= self._capacity:
            self._held[key] = reference
            self.nbytes += size
        while self.nbytes > self._capacity or len(self._held) > MAX_REFERENCES:
            self._take(next(iter(self._held)))
        return reference

    def _take(self, key: Hashable) -> Reference:
        reference = self._held.pop(key)
        self.nbytes -= reference.nbytes
        return reference
