"""What an engine of seeded search is given, and what it gives back.

An engine knows only coded sequences. Strands, frames, E-values and the test of composition are its caller's:

    program   a query's sequences   a target's     scored as
    blastp    1                     1              protein
    blastx    6 frames              1              protein
    tblastn   1                     6 frames       protein
    blastn    2 strands             1              DNA

What an engine finds for a query and a target depends on those two alone: not on the others of their group or block,
the memory budget or the device. Either may have any length below 2**31.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.contract.progress import Progress
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.resident import Reference

Index = TypeVar("Index", bound=Reference)

SEEDED_LETTERS = 24
"""An engine finds any exact copy of a whole sequence this long, if none of it is masked."""
STRETCH_BASES = 1000
"""A DNA query up to this long is one stretch, in which all hits compete. So is any protein."""
_FEW_LETTERS = 80


def hidden_by_masks(masked_letters: Ints, lengths: Ints) -> Ints:
    """The sequences whose copies a masked search could miss: short ones with any mask, and those a quarter masked."""
    return np.flatnonzero((masked_letters > 0) & ((lengths < _FEW_LETTERS) | (4 * masked_letters >= lengths)))


class Sequences(NamedTuple):
    """On the device. Sequence i is `codes[offsets[i] : offsets[i + 1] - 1]`, and may be empty."""

    codes: DeviceArray
    """Those of `dp.scoring`. `PAD` follows each sequence, and `CODE_SLACK` more the last."""
    offsets: DeviceArray
    """Of 64 bits, from 0."""

    @property
    def size(self) -> int:
        return len(self.offsets) - 1


class Queries(NamedTuple):
    sequences: Sequences
    masked: DeviceArray
    """The codes with X or N for repeats. Seeds come from these, and scores from the true ones."""
    frames: int
    """Sequence i belongs to query i // frames."""
    floors: DeviceArray
    """For each sequence, in 32 bits, the least score that is wanted."""
    most: DeviceArray
    """For each query, in 32 bits. An alignment may be left out if so many others of its query score more."""


class Found(NamedTuple):
    """Local alignments, on the host. Places count from their sequence's start, and ends are one past."""

    queries: Ints
    targets: Ints
    """Numbers of sequences."""
    scores: Ints
    query_starts: Ints
    query_ends: Ints
    target_starts: Ints
    target_ends: Ints
    cigars: pa.StringArray | None = None
    """Of `=`, `X`, `I` and `D`, as `dp` writes them.

    If None, the caller traces what it keeps, from end to end of the places, and its score may come out higher.
    Where a pair gives one alignment, it takes no more than the pair from here, and aligns that whole.
    """

    @classmethod
    def whole(cls, queries: Ints, targets: Ints, query_spans: Spans, target_spans: Spans) -> "Found":
        """Pairs of whole sequences, with no score yet."""
        zeros = np.zeros_like(queries)
        return cls(queries, targets, zeros, zeros, query_spans.lengths[queries], zeros, target_spans.lengths[targets])

    def take(self, which: NDArray[Any]) -> "Found":
        rows = np.flatnonzero(which) if which.dtype == np.bool_ else which
        *numbers, cigars = self
        return Found._make([*(each.take(rows) for each in numbers), None if cigars is None else cigars.take(rows)])

    @staticmethod
    def join(parts: Sequence["Found"]) -> "Found":
        """One or more, all traced or none."""
        *numbers, cigars = zip(*parts, strict=True)
        return Found._make([*map(np.concatenate, numbers), None if cigars[0] is None else pa.concat_arrays(cigars)])


class Engine(Protocol[Index]):
    """Made for each job as `Engine(aligner, scoring, several)`, which must be cheap.

    `aligner` is local and without traceback, and gives the device and the gap costs. With `several`, a pair of
    sequences gives each of its separate alignments, and else its best.
    """

    bytes_per_letter: int
    """Of device memory for a block of targets: its index, and what building that takes."""

    def index(self, targets: Sequences, /) -> Index:
        """It may stay on the device for later jobs, so it depends on the letters alone."""

    def search(self, queries: Queries, targets: Sequences, index: Index, progress: Progress, /) -> Iterator[Found]:
        """The alignments that reach their floor, in any order, but all of one query's in one part.

        Temporaries keep within the device's `workspace_bytes`. The caller works on a part on other threads while
        the next is found, so no workspace may be held meanwhile.
        """
