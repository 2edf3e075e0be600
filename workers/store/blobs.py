"""Bytes on disk, under names that the service makes up and never reuses."""

import ctypes
import errno
import os
import shutil
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import redis

from workers.store.database import Transaction, key, texts

RESERVED_BYTES = 256 * 2**20
"""Of the disk, which Redis may share: it exits if it cannot write."""
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)

_DISCARDED = key("discarded")  # set of blobs that may still be on disk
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

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._root).free

    def check_room(self) -> None:
        if self.free_bytes() < RESERVED_BYTES:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def append(self, name: str, chunks: Iterable[bytes | memoryview]) -> None:
        self.check_room()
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

    def discard(self, tx: Transaction, name: str) -> None:
        """Delete it once the transaction commits. If this process is killed in between, `sweep` will."""
        tx.writes.sadd(_DISCARDED, name)
        tx.afterwards.append(partial(self.delete, name))

    def sweep(self, client: redis.Redis) -> None:
        while names := texts(client.srandmember(_DISCARDED, 1000)):
            for name in names:
                self.delete(name)
            client.srem(_DISCARDED, *names)
