"""What the ways of finding a sample's files have in common."""

from abc import ABC, abstractmethod
from collections import defaultdict
from pathlib import PurePosixPath

from workers.engine.input.samples.sheet import Sample


class Finder(ABC):
    def __init__(self) -> None:
        self.notes: defaultdict[str, list[str]] = defaultdict(list)
        """By sample id, what its row should say."""

    @abstractmethod
    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        """Empty if the instrument wrote none for it. Raises `UnclearError` where it would have to guess."""

    def finish(self) -> tuple[list[str], list[str]]:
        """Problems and warnings about the run as a whole, once every sample has been asked for."""
        return [], []
