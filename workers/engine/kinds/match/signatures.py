"""A job's signatures, ready to search for."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.edits.search import EditSearch
from workers.engine.algorithms.patterns.interface import Search
from workers.engine.algorithms.patterns.mismatches.index import MAX_ANCHORS
from workers.engine.algorithms.patterns.mismatches.search import MismatchSearch
from workers.engine.algorithms.patterns.patterns import make_patterns
from workers.engine.contract.errors import InputError
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.input.batch import Batch, all_names
from workers.engine.kinds.match.spec import MatchParams


@dataclass(frozen=True)
class Signatures:
    names: pa.StringArray
    lengths: Ints
    search: Search
    warnings: list[str]

    @classmethod
    def build(cls, device: Device, records: Batch, params: MatchParams, warnings: list[str]) -> "Signatures":
        names, lengths = all_names([records]), records.lengths
        strands = 2 if params.strand == "both" else 1
        parameter, allowed = ("edits", params.edits) if params.edits else ("mismatches", params.mismatches)
        for odd, what in (
            (lengths == 0, "have no letters and match nowhere"),
            ((lengths > 0) & (lengths <= allowed), f"are no longer than `{parameter}` and match everywhere"),
        ):
            if odd.any():
                warnings = [*warnings, f"signatures that {what}: {count_and_first(names, odd)}"]
        if strands * (np.minimum(lengths, params.mismatches) + 1).sum() > MAX_ANCHORS:
            raise InputError(f"signatures x strands x (mismatches + 1) is over the limit of {MAX_ANCHORS:,}")
        build = EditSearch.build if params.edits else MismatchSearch.build
        search = build(device, make_patterns(records, strands), allowed, params.max_unknown)
        return cls(names, lengths, search, warnings)

    @cached_property
    def nbytes(self) -> int:
        return int(self.names.nbytes + self.lengths.nbytes + self.search.nbytes)


def count_and_first(names: pa.StringArray, which: NDArray[np.bool_]) -> str:
    """For a warning about many signatures."""
    return f"{which.sum():,}, the first {names[which.argmax()].as_py()!r}"
