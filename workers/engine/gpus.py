"""The host's GPUs, found without starting CUDA."""

import os
from dataclasses import dataclass

import pynvml

from workers.engine.errors import DeviceError

_NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)


@dataclass(frozen=True)
class Gpu:
    uuid: str
    """As CUDA_VISIBLE_DEVICES takes it."""
    model: str
    memory: int


def find_gpus() -> list[Gpu]:
    """The cards that CUDA_VISIBLE_DEVICES allows; none on a host without NVIDIA's driver."""
    try:
        pynvml.nvmlInit()
        try:
            handles = map(pynvml.nvmlDeviceGetHandleByIndex, range(pynvml.nvmlDeviceGetCount()))
            gpus = [
                Gpu(pynvml.nvmlDeviceGetUUID(h), pynvml.nvmlDeviceGetName(h), pynvml.nvmlDeviceGetMemoryInfo(h).total)
                for h in handles
            ]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value in _NO_DRIVER:
            return []
        raise DeviceError(f"NVIDIA's driver is installed but does not answer: {error}") from error
    return visible(gpus, os.environ.get("CUDA_VISIBLE_DEVICES"))


def visible(gpus: list[Gpu], wanted: str | None) -> list[Gpu]:
    """Follow CUDA: indices or UUID prefixes, up to the first that names no card."""
    if wanted is None:
        return gpus
    chosen: list[Gpu] = []
    for word in map(str.strip, wanted.split(",")):
        named = [gpu for i, gpu in enumerate(gpus) if word == str(i) or (word and gpu.uuid.startswith(word))]
        if len(named) != 1 or named[0] in chosen:
            break
        chosen += named
    return chosen
