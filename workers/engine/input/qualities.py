"""Phred offsets: 33 unless the user says 64, and never a guess between the two."""

import numpy as np

from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Bytes
from workers.engine.device.jit import compiled

DEFAULT_OFFSET = 33

# Phred+64 runs from Solexa's -5 to Illumina 1.5's 41. Short reads in Phred+33 end below the third.
_LOWEST_64, _HIGHEST_64, _HIGHEST_33 = b";iZ"
_BLOCK = 4096


class OffsetCheck:
    """Watches one file's qualities for signs that `offset` is wrong."""

    def __init__(self, offset: int | None) -> None:
        self._offset = offset
        self._lowest, self._highest = 255, 0

    def settle(self) -> None:
        """The file holds scores, not letters, so there is no doubt."""
        if self._offset == 64:
            raise InputError("BAM's qualities are never Phred+64: leave quality_offset unset")
        self._offset = DEFAULT_OFFSET

    def see(self, qualities: Bytes) -> None:
        if self._offset != DEFAULT_OFFSET and self._lowest >= _LOWEST_64 and not self._beyond_64():
            lowest, highest = _extremes(qualities)
            self._lowest, self._highest = min(self._lowest, lowest), max(self._highest, highest)
        if self._offset == 64 and self._lowest < _LOWEST_64:
            raise InputError(f"qualities below {chr(_LOWEST_64)!r} cannot be Phred+64: leave quality_offset unset")

    def finish(self) -> None:
        if self._offset is None and self._lowest >= _LOWEST_64 and _HIGHEST_33 < self._highest <= _HIGHEST_64:
            raise InputError(
                f"the qualities run from {chr(self._lowest)!r} to {chr(self._highest)!r}, which looks like "
                "Phred+64: set quality_offset to 64, or to 33 if they are that high"
            )

    def _beyond_64(self) -> bool:
        return self._offset is None and self._highest > _HIGHEST_64


@compiled
def _extremes(qualities: Bytes) -> tuple[int, int]:
    """The lowest and highest quality, as far as the first that settles the offset."""
    below_lowest, highest = np.uint8(254), np.uint8(0)
    for start in range(0, len(qualities), _BLOCK):
        block = qualities[start : start + _BLOCK]
        for i in range(len(block)):
            below_lowest = min(below_lowest, np.uint8(block[i] - 1))  # a terminator wraps round to 255
            highest = max(highest, block[i])
        if below_lowest + 1 < _LOWEST_64:
            break
    return int(below_lowest) + 1, int(highest)
