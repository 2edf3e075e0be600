"""One sample's k-mers among another's."""

from typing import Any

from workers.engine.device.arrays import DeviceArray


def counts_of(xp: Any, wanted: DeviceArray, keys: DeviceArray, counts: DeviceArray) -> DeviceArray:
    """For each wanted key, its count among the sorted `keys`, or 0."""
    if not len(counts) or not wanted.size:
        return xp.zeros(wanted.shape[1], counts.dtype)
    places = xp.searchsorted(keys[0], wanted[0])
    if len(keys) > 1:  # where the high words tie, bisect the low ones
        ends = xp.searchsorted(keys[0], wanted[0], side="right")
        for _ in range(int((ends - places).max()).bit_length()):
            middles = (places + ends) // 2
            below = (places < ends) & (keys[1].take(xp.minimum(middles, len(counts) - 1)) < wanted[1])
            places, ends = xp.where(below, middles + 1, places), xp.where(below, ends, middles)
    places = xp.minimum(places, len(counts) - 1)
    return counts.take(places) * (keys.take(places, axis=1) == wanted).all(axis=0)
