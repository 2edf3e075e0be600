"""What `cpu` and `cuda` both compute.

A stretch of n triplets of known bases scores the number of pairs of equal triplets in it, over n - 1. From each
position, the stretch of up to `TRIPLETS` that scores most is taken, the longest of equals. It is masked if it scores
over `LEVEL`, and no stretch that ends with it scores more. The published method also asks that of the stretches
inside it, and tries shorter ones, which changes few bases. Here no position depends on what became of another.
"""

from typing import Protocol

from workers.engine.algorithms.dp.scoring import IUPAC_LETTERS
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray

TRIPLETS, LEVEL = 62, 2
"""blastn's window of 64 bases, and its level of 20 tenths."""
LEAST_RECURRENCES = LEVEL + 1
"""Of a masked stretch's first triplet, or the rest would score more without it."""
TRIPLET_KINDS = 64
MASK = IUPAC_LETTERS.tolist().index(ord("N"))


class Kernels(Protocol):
    def mask(self, device: Device, codes: DeviceArray, size: int, masked: DeviceArray) -> None:
        """Put `MASK` in `masked` for the stretches that start in the first `size` of `dp`'s codes."""


def dust(device: Device, sequences: Sequences) -> DeviceArray:
    """A copy of the codes, with N where they are masked."""
    kernels: Kernels = device.kernels(__package__)
    masked = sequences.codes.copy()
    kernels.mask(device, sequences.codes, int(sequences.offsets[-1]), masked)
    return masked
