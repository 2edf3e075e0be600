"""Opening a card in the background, for a process that still has its imports before it."""

import ctypes
from contextlib import suppress
from threading import Thread


def open_early(index: int) -> None:
    """Make the primary context of `cuda:index`, which CuPy then finds. That takes 0.2 s, and needs no GIL.

    It ignores any failure, which `open_device` meets again and explains.
    """

    def retain() -> None:
        with suppress(OSError):
            driver, card, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_int(), ctypes.c_void_p()
            if driver.cuInit(0) == driver.cuDeviceGet(ctypes.byref(card), ctypes.c_int(index)) == 0:
                driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), card)

    Thread(target=retain).start()
