"""Bytes on disk, under names that the service makes up and never reuses."""

import ctypes
import os
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

_SYNC_FILE_RANGE_WRITE = 2
_libc = ctypes.CDLL(None)


def _start_write_back(descriptor: int) -> None:
    """Have the disk work while more arrives, so that the last fsync is short. Pages stay cached."""
    if sys.platform == "linux":
        whole_file = ctypes.c_int64(0), ctypes.c_int64(0)
        _libc.sync_file_range(descriptor, *whole_file, _SYNC_FILE_RANGE_WRITE)


def fsync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root = root

    def path(self, name: str) -> Path:
        return self._root / name

    def append(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        path = self.path(name)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.writelines(chunks)
            _start_write_back(file.fileno())

    def link(self, name: str, to: str) -> None:
        self.path(to).hardlink_to(self.path(name))

    def seal(self, name: str) -> None:
        """Make the blob, and the directories that lead to it, survive a power cut."""
        for part in (Path(name), *Path(name).parents[:-1]):
            fsync(self._root / part)

    def read(self, name: str, start: int, stop: int) -> bytes:
        with self.path(name).open("rb") as file:
            file.seek(start)
            return file.read(stop - start)

    def delete(self, name: str) -> None:
        """Delete a blob, or all that are under a prefix."""
        path = self.path(name)
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)
