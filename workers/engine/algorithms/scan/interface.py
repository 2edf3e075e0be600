"""What the scans compute. `cpu` and `cuda` both provide `Kernels`.

With a row i for each query letter and a column j for each target letter, a pair's score is its highest H:

GAPLESS   H(i, j) = max(H(i-1, j-1) + s(i, j), 0)
          The best local score without gaps.

FILTER    H(i, j) = max(H(i-2, j-2) + s(i-1, j-1) + s(i, j), 0), for even j
          Likewise, in half the steps. An alignment starts and ends at an even target position, and may overhang
          either sequence by a letter. s is `filter_scores`, and `filter_shortfall` bounds what is lost.

GAPPED    Smith-Waterman's score or more. On a GPU, one state stands for both of Gotoh's E and F, so an insertion
          and a deletion may share one opening, and some 20 gap extensions may be added. The CPU has nothing faster
          than the aligner, and gives every pair the ceiling.

Cells are narrow, so a score of `CEILINGS[scan]` stands for one that may be anything.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.scoring import PAD, Scoring
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

GAPLESS, FILTER, GAPPED = range(3)
GAPLESS_CEILING = 2048
GAPPED_CEILING = 64_000
CEILINGS = (GAPLESS_CEILING, GAPLESS_CEILING, GAPPED_CEILING)

AMINO_ACIDS = b"ARNDCQEGHILKMFPSTWYV"
FILTER_CODES = len(AMINO_ACIDS) + 1
"""The filter knows a target's amino acids, and takes all else for one more letter that scores -1."""


def filter_codes(codes: Bytes) -> Bytes:
    """For each target code, the filter's."""
    reduced = np.full(int(codes.max()) + 1, len(AMINO_ACIDS), np.uint8)
    reduced[codes[list(AMINO_ACIDS)]] = np.arange(len(AMINO_ACIDS))
    return reduced


def filter_scores(scoring: Scoring) -> NDArray[np.int8]:
    scores = np.pad(scoring.scores[:, scoring.codes[list(AMINO_ACIDS)]], [(0, 0), (0, 1)], constant_values=-1)
    scores[PAD] = 0
    return np.ascontiguousarray(scores)


def count_rare_letters(device: Device, scoring: Scoring, targets: Spans) -> DeviceArray:
    """For each target, those beyond the amino acids."""
    is_rare = device.upload(filter_codes(scoring.codes) == len(AMINO_ACIDS))
    places = device.xp.flatnonzero(is_rare.take(targets.codes) & (targets.codes != PAD))
    return device.xp.diff(places.searchsorted(device.upload(np.append(targets.offsets, len(targets.codes)))))


def filter_shortfall(scoring: Scoring, rare_letters: DeviceArray) -> DeviceArray:
    """The most by which `FILTER` can score less than `GAPLESS`: a pair lost at each end, and the rare letters."""
    rare = np.flatnonzero(filter_codes(scoring.codes) == len(AMINO_ACIDS))
    return 2 * int(scoring.scores.max()) + rare_letters * (int(scoring.scores[:, rare].max()) + 1)


class Queries(NamedTuple):
    """On the host."""

    codes: Bytes
    offsets: Ints
    lengths: Ints


class Kernels(Protocol):
    def lay_out(self, device: Device, scan: int, scoring: Scoring, targets: Spans, /) -> tuple[Any, ...]:
        """The arrays that `scan` needs beside the targets' codes. They serve any matrix, and `GAPLESS` and
        `GAPPED` share theirs."""

    def scan(
        self, aligner: Aligner, scan: int, scoring: Scoring, queries: Queries, targets: Spans, layout: tuple[Any, ...]
    ) -> DeviceArray:
        """32-bit scores, a row for each query. `aligner` gives the device and the gap costs."""


def scan_kernels(device: Device) -> Kernels:
    kernels: Kernels = device.kernels(__package__)
    return kernels
