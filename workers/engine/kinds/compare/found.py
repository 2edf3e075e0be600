"""What a shard hands to the merge. Which alignments are one-to-one depends on all of a genome's, and a genome may
span groups and shards. So the merge gets each group's alignments with its bases, and makes all the rows."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.genome import Strands
from workers.engine.algorithms.seeds.interface import QUERY, RUN_COLUMNS
from workers.engine.device.arrays import Ints

FOUND = "found"


class Found(NamedTuple):
    units: range
    """Of the job, as its shards count them."""
    query: Strands
    files: Ints
    """The number of each record's."""
    masked: int
    alignments: Alignments
    crowded: Ints
    """The windows in which `max_depth` skipped any: where each starts, on a forward strand."""

    def files_at(self, pairs: Ints) -> Ints:
        return self.files[self.query.records_at(pairs[:, QUERY])]

    def to_row(self) -> pa.RecordBatch:
        """It shares the arrays' memory."""
        query, figures = self.query, np.array([self.units.start, self.units.stop, self.masked])
        arrays = query.starts, query.ends, query.is_reverse.view(np.uint8), query.codes, self.files, self.crowded
        columns = [query.names, *(pa.array(each.reshape(-1)) for each in (figures, *arrays, *self.alignments))]
        lists = [pa.LargeListArray.from_arrays([0, len(each)], each) for each in columns]
        return pa.record_batch(lists, list(map(str, range(len(lists)))))

    @classmethod
    def from_row(cls, row: pa.RecordBatch) -> "Found":
        names, *arrays = (column.values for column in row.columns)
        (first, end, masked), starts, ends, is_reverse, codes, files, crowded, scores, counts, runs = map(_view, arrays)
        query = Strands(names, starts, ends, is_reverse.view(np.bool_), codes)
        alignments = Alignments(scores, counts, runs.reshape(-1, RUN_COLUMNS))
        return cls(range(first, end), query, files, int(masked), alignments, crowded)


def _view(values: pa.Array) -> NDArray[Any]:
    """Writable, or Numba would compile each function again."""
    dtype = np.uint8 if values.type == pa.uint8() else np.int64
    return np.require(np.frombuffer(values.buffers()[1] or b"", dtype, len(values)), requirements="W")


def whole_genomes(groups: Iterable[Found], scratch: Path | None) -> Iterator[Found]:
    """The same, joined wherever a file goes on in the next."""
    groups = iter(groups)
    following = next(groups, None)

    def rest(last_file: int) -> Iterator[Found]:
        nonlocal following
        while following and following.files[0] == last_file:
            last_file = following.files[-1]
            yield following
            following = next(groups, None)

    while first := following:
        following = next(groups, None)
        goes_on = following and following.files[0] == first.files[-1]
        yield _join(chain([first], rest(first.files[-1])), scratch) if goes_on else first


def _join(groups: Iterable[Found], scratch: Path | None) -> Found:
    """The bases go to disk, since a file may have any number."""
    units, masked, names, alignments, arrays = [], 0, [], [], []
    with TemporaryFile(dir=scratch) as file:
        for group in groups:
            shift, query = file.tell(), group.query
            file.write(query.codes.data)
            group.alignments.runs[:, QUERY] += shift
            units.append(group.units)
            masked += group.masked
            names.append(query.names)
            alignments.append(group.alignments)
            arrays.append(
                (query.starts + shift, query.ends + shift, query.is_reverse, group.files, group.crowded + shift)
            )
        file.flush()
        codes = np.asarray(np.memmap(file, np.uint8, "r+"))
    starts, ends, is_reverse, files, crowded = map(np.concatenate, zip(*arrays, strict=True))
    query = Strands(pa.concat_arrays(names), starts, ends, is_reverse, codes)
    return Found(range(units[0].start, units[-1].stop), query, files, masked, Alignments.join(alignments), crowded)
