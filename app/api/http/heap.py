"""How the API process allocates, so that its memory stays small and is reused."""

import os

from workers.engine.host import malloc

_ARROW_POOL = "ARROW_DEFAULT_MEMORY_POOL"


def share_heap() -> None:
    """Call it before any thread starts, and before Arrow is imported.

    Left alone, glibc and Arrow's allocator each keep what every thread once used, which comes to
    hundreds of MB after large downloads. glibc also returns an upload's pages only to fault them in again.
    """
    malloc.tune({malloc.TRIM_THRESHOLD: 32 << 20, malloc.MMAP_THRESHOLD: 4 << 20, malloc.ARENA_MAX: 2})
    if _ARROW_POOL not in os.environ:
        os.environ[_ARROW_POOL] = "system"  # Parquet's writer heeds only this, not `set_memory_pool`
        import pyarrow

        pyarrow.default_memory_pool()
        del os.environ[_ARROW_POOL]  # workers keep Arrow's own
