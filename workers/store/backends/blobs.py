"""Bytes on disk, under names that the service makes up and never reuses."""

import ctypes
import os
import shutil
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import redis

from workers.store.backends.database import Transaction, key, texts
from workers.store.backends.directory import STAMPS, fsync, is_backing_up
from workers.store.backends.space import DISK_FULL as DISK_FULL
from workers.store.backends.space import Space

_DISCARDED = key("discarded")  # set of blobs that may still be on disk
_SYNC_FILE_RANGE_WRITE = 2
_libc = ctypes.CDLL(None)


def _start_write_back(descriptor: int) -> None:
    """Have the disk work while more arrives, so that the last fsync is short. Pages stay cached."""
    if sys.platform == "linux":
        whole_file = ctypes.c_int64(0), ctypes.c_int64(0)
        _libc.sync_file_range(descriptor, *whole_file, _SYNC_FILE_RANGE_WRITE)


class Blobs:
    def __init__(self, root: Path) -> None:
        self._root, self.space = root, Space(root)

    def path(self, name: str) -> Path:
        return self._root / name

    def stamp_path(self, name: str) -> Path:
        return self._root / STAMPS / name.replace("/", ".")

    def free_bytes(self) -> int:
        return self.space.free()

    def append(self, name: str, chunks: Sequence[bytes | memoryview]) -> None:
        self.space.check(sum(map(len, chunks)))
        path = self.path(name)
        path.parent.mkdir(exist_ok=True)
        with path.open("ab") as file:
            file.writelines(chunks)
            _start_write_back(file.fileno())

    def link(self, name: str, to: str) -> None:
        self.path(to).hardlink_to(self.path(name))

    def replace(self, name: str, old: str) -> None:
        """Put a sealed blob in the place of another. Those who are reading that one are not disturbed."""
        fsync(self.path(name).replace(self.path(old)).parent)

    def seal(self, name: str) -> None:
        """Make the blob, and the directories that lead to it, survive a power cut."""
        for part in (Path(name), *Path(name).parents[:-1]):
            fsync(self._root / part)

    def read(self, name: str, start: int, stop: int) -> bytes:
        """With few system calls, since each is a turn at the GIL."""
        descriptor = os.open(self.path(name), os.O_RDONLY)
        try:
            return os.pread(descriptor, stop - start, start)
        finally:
            os.close(descriptor)

    def delete(self, name: str) -> None:
        """Delete a blob, or all that are under a prefix."""
        path = self.path(name)
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            self.stamp_path(name).unlink(missing_ok=True)
            path.unlink(missing_ok=True)

    def release(self, name: str) -> bool:
        """Delete what records named until now, unless a backup is under way, whose records may still name it."""
        if is_backing_up(self._root):
            return False
        self.delete(name)
        return True

    def discard(self, tx: Transaction, name: str) -> None:
        """Delete it once the transaction commits. If this process is killed or a backup is on, `sweep` will."""
        tx.writes.sadd(_DISCARDED, name)
        tx.afterwards.append(partial(self.release, name))

    def sweep(self, client: redis.Redis) -> None:
        while names := texts(client.srandmember(_DISCARDED, 1000)):
            if not all(map(self.release, names)):
                return
            client.srem(_DISCARDED, *names)
