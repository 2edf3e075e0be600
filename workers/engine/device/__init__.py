"""Where jobs run: arrays, threads, staging buffers, a memory budget and resident references."""

import re

from workers.engine.contract.errors import DeviceError
from workers.engine.device.base import Device

__all__ = ["Device", "open_device"]


def open_device(
    name: str, *, threads: int | None = None, memory_budget: int | None = None, urgent: bool = False
) -> Device:
    """Open `cpu` or `cuda:N`, for use from the calling thread. On a card, `urgent` kernels pass those that wait."""
    if name == "cpu":
        from workers.engine.device.cpu import CpuDevice

        return CpuDevice(threads, memory_budget)
    if not (cuda := re.fullmatch(r"cuda:(\d{1,4})", name)):
        raise DeviceError(f"{name!r} is not a device: use cpu or cuda:N")
    try:
        from workers.engine.device.cuda import CudaDevice
    except ImportError as error:
        raise DeviceError(f"{name} needs CuPy: install seqwarp's cuda12 or cuda13 extra ({error})") from error
    return CudaDevice(int(cuda[1]), threads, memory_budget, urgent)
