"""Sorting by several keys, on the device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints

_LEAST_DEVICE_SORT = 1 << 12


def device_order(xp: Any, *keys: DeviceArray) -> DeviceArray:
    """By the first key, then by the second, and so on. Ties keep their order."""
    # CuPy's argsort is a stable radix sort; its lexsort is a far slower merge sort.
    order = xp.argsort(keys[-1], kind="stable")
    for key in reversed(keys[:-1]):
        order = order.take(xp.argsort(key.take(order), kind="stable"))
    return order


def sort_order(device: Device, *keys: NDArray[Any]) -> Ints:
    """The same, from and to the host."""
    if len(keys[0]) < _LEAST_DEVICE_SORT:
        return np.lexsort(keys[::-1])
    return device.download(device_order(device.xp, *device.upload(np.stack(keys))))


def ranks_among_equals(xp: Any, groups: DeviceArray) -> DeviceArray:
    """For each item, how many of its group come before it."""
    order, ranks = device_order(xp, groups), xp.empty(len(groups), np.int64)
    in_order = groups.take(order)
    ranks[order] = xp.arange(len(groups)) - in_order.searchsorted(in_order)
    return ranks
