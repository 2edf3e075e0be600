"""Keeping Redis able to write, and giving the disk back what was deleted from it."""

import math
from contextlib import suppress

import redis

from workers.settings import Settings
from workers.store.backends.directory import REDIS
from workers.store.backends.space import HEADROOM_BYTES
from workers.store.durability import aof
from workers.store.store import Store

_LEAST_CHANGE = 256 * 2**10
_LEAST_ROUTINE_BYTES = 64 * 2**20
_LAST_BALLAST = 3 * HEADROOM_BYTES
"""For a rewrite that halves the file. What a rewrite borrows, another program may take before it is paid back."""


class Compactor:
    """Redis's file only grows until it is rewritten, which takes room for a second. Redis does not look for that."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._redis, self._space = store.redis, store.blobs.space
        self._home = None if settings.redis_url else settings.data_dir / REDIS
        self._peak_memory = math.inf
        """Since the last rewrite."""

    def tend(self) -> None:
        """About once a second."""
        self._space.make_headroom()
        state = self._redis.info("persistence", "memory")
        if not state.get("aof_enabled") or state["aof_rewrite_in_progress"]:
            return
        self._space.take_ballast()
        if self._home:
            with suppress(OSError):
                aof.note_checksum(self._home)
        size, memory = state["aof_current_size"], state["used_memory"]
        self._peak_memory = max(self._peak_memory, memory)
        rewritten = min(size, memory * 5 // 4)  # commands are little larger than their data in memory
        kept = 0 if rewritten < size / 2 else _LAST_BALLAST
        if self._is_due(size, state["aof_base_size"], memory) and self._space.make_room(
            rewritten + HEADROOM_BYTES, kept
        ):
            with suppress(redis.ResponseError):  # another process has asked first, or it is not allowed
                self._redis.bgrewriteaof()
            self._peak_memory = memory
            self._space.make_headroom()

    def _is_due(self, size: int, base: int, memory: int) -> bool:
        if self._home and size > max(2 * base, _LEAST_ROUTINE_BYTES):
            return True
        if (
            self._home
            and self._peak_memory == math.inf
            and any(part.suffix == ".rdb" for part in aof.parts(self._home))
        ):
            return True  # a snapshot, which other versions of Redis may be unable to load
        has_changed = max(self._peak_memory - memory, (size - base) / 4) > max(_LEAST_CHANGE, memory / 20)
        return has_changed and self._space.spare() < 4 * size
