"""The end of a disk is not for jobs: Redis may share it, and exits if it cannot write."""

import errno
import os
import shutil
from pathlib import Path

RESERVED_BYTES = 256 * 2**20


def disk_full() -> OSError:
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def check_scratch_room(scratch: Path | None, size: int) -> None:
    """Before writing so many bytes to a job's scratch folder. The system's temporary directory has no reserve."""
    if scratch and shutil.disk_usage(scratch).free - size < RESERVED_BYTES:
        raise disk_full()
