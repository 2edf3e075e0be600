"""The host's GPUs, found without starting CUDA."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import pynvml

from workers.engine.contract.errors import DeviceError

_NO_DRIVER = (pynvml.NVML_ERROR_LIBRARY_NOT_FOUND, pynvml.NVML_ERROR_DRIVER_NOT_LOADED)
_DEVICE_NAME = re.compile(r"[0-9]+|(GPU|MIG)-.*")
"""Any other word in CUDA_VISIBLE_DEVICES, such as -1 or none, is a way to hide the cards."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Gpu:
    """A whole card, or one of its MIG instances."""

    uuid: str
    """As CUDA_VISIBLE_DEVICES takes it."""
    model: str


@dataclass
class _Card:
    names: dict[str, list[Gpu]] = field(default_factory=dict)
    """What each of its UUIDs stands for."""
    gpus: list[Gpu] = field(default_factory=list)
    fault: str | None = None
    permitted: bool = True


def find_gpus() -> list[Gpu]:
    """Those that CUDA_VISIBLE_DEVICES allows; none on a host without NVIDIA's driver.

    Raises DeviceError if there should be some, but none can be used.
    """
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    words = None if wanted is None else [word.strip() for word in wanted.split(",")]
    if (words and not _DEVICE_NAME.fullmatch(words[0])) or not (cards := _cards()):
        return []
    chosen = _permitted(cards) if words is None else [*_named(cards, words)]
    if not chosen:
        raise DeviceError(f"CUDA_VISIBLE_DEVICES={wanted} names no single card or MIG instance: see `nvidia-smi -L`")
    gpus = [*dict.fromkeys(gpu for card in chosen for gpu in card.gpus)]
    if faults := "; ".join(card.fault for card in chosen if card.fault):
        if not gpus:
            raise DeviceError(faults)
        log.warning(faults)
    return gpus


def _permitted(cards: list[_Card]) -> list[_Card]:
    """NVML counts the cards that a scheduler or a container withholds, and CUDA does not."""
    return [card for card in cards if card.permitted] or cards


def _named(cards: list[_Card], words: list[str]) -> Iterator[_Card]:
    """Follow CUDA: indices or UUID prefixes, up to the first that names nothing."""
    indices = [int(word) for word in words if word.isdecimal()]
    if max(indices, default=0) < len(permitted := _permitted(cards)):  # or else they count all of the host's
        cards = permitted
    for word in words:
        if word.isdecimal():
            named = cards[int(word) :][:1]
        else:
            named = [_Card(gpus=gpus) for card in cards for name, gpus in card.names.items() if name.startswith(word)]
        if len(named) != 1 or not _DEVICE_NAME.fullmatch(word):
            return
        yield named[0]


def _cards() -> list[_Card]:
    try:
        pynvml.nvmlInit()
        try:
            return [_card(index) for index in range(pynvml.nvmlDeviceGetCount())]
        finally:
            pynvml.nvmlShutdown()
    except pynvml.NVMLError as error:
        if error.value in _NO_DRIVER:
            return []
        raise DeviceError(f"NVIDIA's driver is installed but does not answer: {error}") from error


def _card(index: int) -> _Card:
    """It asks nothing about memory, which DGX Spark and MIG containers do not tell."""
    unusable = f"card {index} cannot be used"
    try:
        handle = pynvml.nvmlDeviceGetHandleByIndex(index)
        whole = _gpu(handle)
        if not _in_mig_mode(handle):
            return _Card({whole.uuid: [whole]}, [whole])
        instances = {f"MIG-{whole.uuid}/{ids}": gpu for ids, gpu in _instances(handle)}
    except pynvml.NVMLError as error:
        return _Card(fault=f"{unusable}: {error}", permitted=error.value != pynvml.NVML_ERROR_NO_PERMISSION)
    gpus = [*instances.values()]
    names = {name: [gpu] for path, gpu in instances.items() for name in (path, gpu.uuid)} | {whole.uuid: gpus}
    return _Card(names, gpus, None if gpus else f"{unusable}: it is in MIG mode, but has no instance")


def _gpu(handle: object) -> Gpu:
    return Gpu(pynvml.nvmlDeviceGetUUID(handle), pynvml.nvmlDeviceGetName(handle))


def _in_mig_mode(card: object) -> bool:
    try:
        current, _pending = pynvml.nvmlDeviceGetMigMode(card)
    except pynvml.NVMLError_NotSupported:
        return False
    return bool(current)


def _instances(card: object) -> Iterator[tuple[str, Gpu]]:
    """Each with the ids of its GPU instance and its compute instance, by which CUDA also knows it."""
    for slot in range(pynvml.nvmlDeviceGetMaxMigDeviceCount(card)):
        try:
            handle = pynvml.nvmlDeviceGetMigDeviceHandleByIndex(card, slot)
        except (pynvml.NVMLError_NotFound, pynvml.NVMLError_NoPermission):  # empty, or another container's
            continue
        ids = pynvml.nvmlDeviceGetGpuInstanceId(handle), pynvml.nvmlDeviceGetComputeInstanceId(handle)
        yield "/".join(map(str, ids)), _gpu(handle)
