"""glibc's allocator. Under another C library, these do nothing."""

import ctypes
import platform
from collections.abc import Mapping

TRIM_THRESHOLD, TOP_PAD, MMAP_THRESHOLD, ARENA_MAX = -1, -2, -3, -8
"""The options of `mallopt`."""

_IS_GLIBC = platform.libc_ver()[0] == "glibc"


def tune(options: Mapping[int, int]) -> None:
    if _IS_GLIBC:
        for option, value in options.items():
            ctypes.CDLL(None).mallopt(option, value)


def trim() -> None:
    if _IS_GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
