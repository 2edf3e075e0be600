"""Room on the data directory's disk, some of which is kept so that deleting always works."""

import ctypes
import errno
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from workers.engine.host import disk
from workers.store.durability import aof

DISK_FULL = (errno.ENOSPC, errno.EDQUOT)
BALLAST_BYTES = 32 * 2**20
"""The part of the reserve that is held as a file, since other programs do not respect the rest."""
HEADROOM_BYTES = 4 * 2**20
"""Allocated past the end of the append-only file, where only Redis can use it."""

_FALLOC_FL_KEEP_SIZE = 1
_libc = ctypes.CDLL(None, use_errno=True)


class Space:
    def __init__(self, root: Path) -> None:
        self._root, self._ballast = root, root / "ballast"

    def free(self) -> int:
        return shutil.disk_usage(self._root).free

    def ballast(self) -> int:
        try:
            return self._ballast.stat().st_size
        except FileNotFoundError:
            return 0

    def spare(self) -> int:
        """What content may take. The private Redis needs room for a second append-only file to shrink its first."""
        return self.free() + self.ballast() - disk.RESERVED_BYTES - aof.size(self._root / aof.HOME)

    def check(self, size: int = 0) -> None:
        if self.spare() < size:
            raise disk.disk_full()

    def take_ballast(self) -> None:
        """As much as leaves others a few MiB."""
        held = self.ballast()
        if held < BALLAST_BYTES and (wanted := min(held + self.free() - 3 * HEADROOM_BYTES, BALLAST_BYTES)) > held:
            with suppress(OSError), os.fdopen(os.open(self._ballast, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
                try:  # with some to spare, since free space does not show a quota
                    os.posix_fallocate(file.fileno(), 0, wanted + 2 * HEADROOM_BYTES)
                    held = wanted
                finally:
                    file.truncate(held)

    def make_room(self, size: int, keeping: int = 0) -> bool:
        """Give back ballast until so much is free, unless that would leave less than is to be kept."""
        held, lacking = self.ballast(), size - self.free()
        if lacking > max(held - keeping, 0):
            return False
        if lacking > 0:
            os.truncate(self._ballast, held - lacking)
        return True

    def make_headroom(self) -> bool:
        """For Redis's next writes, out of the ballast if need be. False if it can hardly write at all."""
        while not self._allocate_headroom(HEADROOM_BYTES):
            if not (held := self.ballast()):
                return self._allocate_headroom(HEADROOM_BYTES // 64)
            os.truncate(self._ballast, max(held - HEADROOM_BYTES // 16, 0))
        return True

    def expect_write(self, size: int) -> None:
        """Before Redis takes so much that the headroom might not last until it is next renewed."""
        if size > HEADROOM_BYTES // 64:
            self._allocate_headroom(size + HEADROOM_BYTES)

    def _allocate_headroom(self, size: int) -> bool:
        if sys.platform == "linux" and (parts := aof.parts(self._root / aof.HOME)):
            with suppress(FileNotFoundError), parts[-1].open("r+b") as file:
                span = ctypes.c_int64(file.seek(0, os.SEEK_END)), ctypes.c_int64(size)
                failed = _libc.fallocate(file.fileno(), _FALLOC_FL_KEEP_SIZE, *span)
                if not failed or ctypes.get_errno() in DISK_FULL:
                    return not failed
        return self.free() >= size  # Redis is another's, or the file system cannot allocate ahead
