"""What many samples have, as a matrix of calls with a row for each sample."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.spec import Survey
from workers.engine.device.arrays import Bytes

ABSENT = "absent"
FINDINGS = "findings"
"""The table of all samples' rows."""
_BATCH_CELLS = 1 << 20


class Matrix(NamedTuple):
    samples: list[str]
    labels: list[str]
    """All that any sample has, by name."""
    calls: list[str | None]
    """The survey's, then `ABSENT`, and then None for a sample that has no result."""
    cells: Bytes
    """Places in `calls`. Of several copies, the best counts."""
    borrowed: np.typing.NDArray[np.bool_]
    """The cells whose label their sample has only as an alternative."""

    @classmethod
    def of(cls, survey: Survey, samples: list[str], results: Sequence[pa.Table | None]) -> "Matrix":
        """What a sample's row only names as an alternative is not absent from it: it gets that row's call."""
        tables = {number: table for number, table in enumerate(results) if table is not None}
        labels = sorted({label for table in tables.values() for label in table[survey.label].unique().to_pylist()})
        calls, known = [*survey.calls, ABSENT, None], pa.array(labels, pa.string())
        cells = np.full((len(samples), len(labels)), calls.index(None), np.uint8)
        borrowed = np.zeros(cells.shape, np.bool_)
        for number, table in tables.items():
            cells[number] = calls.index(ABSENT)
            named = pc.split_pattern(
                pc.binary_join_element_wise(table[survey.label], table[survey.alternatives], " "), " "
            )
            columns = pc.index_in(pc.list_flatten(named), known).fill_null(-1).to_numpy()
            grades = pc.index_in(table[survey.call], pa.array(survey.calls)).take(pc.list_parent_indices(named))
            np.minimum.at(cells[number], columns[columns >= 0], grades.to_numpy()[columns >= 0].astype(np.uint8))
            borrowed[number, columns[columns >= 0]] = True
            borrowed[number, pc.index_in(table[survey.label], known).to_numpy()] = False
        return cls(samples, labels, calls, cells, borrowed)

    def columns(self) -> Iterator[tuple[slice, list[pa.Array]]]:
        """For some samples at a time, a column of calls for each label."""
        calls, step = pa.array(self.calls), max(_BATCH_CELLS // max(len(self.labels), 1), 1)
        for start in range(0, len(self.samples), step):
            rows = slice(start, start + step)
            yield rows, [calls.take(np.ascontiguousarray(column)) for column in self.cells[rows].T]
