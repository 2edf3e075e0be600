"""Files of one sequence a line, which have no headers to say where a record starts."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from workers.engine.device.arrays import Ints
from workers.engine.input.batch import Batch

_WRAP_WIDTHS = (50, 60, 64, 70, 72, 80)
_LEAST_WRAP_WIDTH = 40
ADD_HEADERS = "put a line such as '>name' above each sequence, to say where it starts"


class WrapCheck:
    """Notices bare lines that are all of one width, but for a shorter last one."""

    def __init__(self) -> None:
        self._width = self._last = self._lines = 0
        self._even = True

    def see(self, lengths: Ints) -> None:
        if not self._lines:
            self._width = self._last = int(lengths[0])
        self._even &= self._last == self._width and bool((lengths[:-1] == self._width).all())
        self._last, self._lines = int(lengths[-1]), self._lines + len(lengths)

    @property
    def possible(self) -> bool:
        if self._lines < 2 or not self._even or self._last > self._width:
            return False
        return self._width in _WRAP_WIDTHS or _LEAST_WRAP_WIDTH <= self._width > self._last

    @property
    def likely(self) -> bool:
        """Lines of one length are more likely reads or probes, and two of an odd width a pair to align."""
        return self.possible and self._last < self._width and (self._width in _WRAP_WIDTHS or self._lines > 2)


def named_by_line(batch: Batch, lines: Ints) -> Batch:
    _, offsets, digits = pa.array(lines).cast(pa.large_string()).buffers()
    header_offsets = np.frombuffer(offsets, np.int64, len(lines) + 1)
    return replace(batch, headers=np.frombuffer(digits, np.uint8, header_offsets[-1]), header_offsets=header_offsets)
