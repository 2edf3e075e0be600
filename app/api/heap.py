"""How the API process allocates, so that its memory stays small and is reused."""

import ctypes
import os

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
_MALLOC_OPTIONS = {_M_TRIM_THRESHOLD: 32 << 20, _M_MMAP_THRESHOLD: 4 << 20, _M_ARENA_MAX: 2}
_ARROW_POOL = "ARROW_DEFAULT_MEMORY_POOL"


def share_heap() -> None:
    """Call it before any thread starts, and before Arrow is imported.

    Left alone, glibc and Arrow's allocator each keep what every thread once used, which comes to
    hundreds of MB after large downloads. glibc also returns an upload's pages only to fault them in again.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        for option, size in _MALLOC_OPTIONS.items():
            mallopt(option, size)
    if _ARROW_POOL not in os.environ:
        os.environ[_ARROW_POOL] = "system"  # Parquet's writer heeds only this, not `set_memory_pool`
        import pyarrow

        pyarrow.default_memory_pool()
        del os.environ[_ARROW_POOL]  # workers keep Arrow's own
