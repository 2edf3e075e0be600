"""Each file's matches by signature, as the rows of `counts` and the summary's figures."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from workers.engine.algorithms.patterns.hits import Hits, run_starts
from workers.engine.contract.errors import InputError
from workers.engine.device.arrays import Ints
from workers.engine.kinds.match.signatures import Signatures, count_and_first
from workers.engine.kinds.match.spec import COUNTS

_INSTEAD = "To look for genes in reads, use `screen`"


class FileTally:
    """Its arrays have a row for all matches, and one for those without unknown bases."""

    def __init__(self, name: str, signatures: int) -> None:
        self.name, self.longest_record = name, 0
        self.matches = np.zeros((2, signatures), np.int64)
        self.samples = np.zeros(2, np.int64)
        self._last_records = [-1, -1]

    def add(self, hits: Hits) -> None:
        for row, which in enumerate((slice(None), hits.unknown == 0)):
            if len(records := hits.records[which]):
                self.matches[row] += np.bincount(hits.queries[which], minlength=self.matches.shape[1])
                self.samples[row] += np.count_nonzero(run_starts(records)) - (records[0] == self._last_records[row])
                self._last_records[row] = records[-1]


class _Counted(NamedTuple):
    """Without its zeros, since files and signatures may both be many."""

    file: str
    longest_record: int
    signatures: Ints
    matches: Ints


class Tally:
    """Of all files. Its arrays have the rows of `FileTally`'s."""

    def __init__(self, signatures: Signatures) -> None:
        self._signatures, self._files, self._longest_record = signatures, list[_Counted](), 0
        self._matches, self._samples = np.zeros((2, len(signatures.lengths)), np.int64), np.zeros(2, np.int64)

    def add(self, file: FileTally) -> None:
        matched = np.flatnonzero(file.matches[0])
        self._files.append(_Counted(file.name, file.longest_record, matched, file.matches[:, matched]))
        self._longest_record = max(self._longest_record, file.longest_record)
        self._matches += file.matches
        self._samples += file.samples

    def check(self) -> None:
        lengths = self._signatures.lengths
        if self._too_long(self._longest_record)[lengths > 0].all():
            raise InputError(
                f"no signature can be looked for: a match lies within one sample record, but the longest of those has "
                f"{self._longest_record:,} bases and the shortest signature {lengths[lengths > 0].min():,}. "
                f"{_INSTEAD}. Or are the samples and the signatures swapped?"
            )

    def counts(self) -> Iterator[pa.RecordBatch]:
        names = self._signatures.names
        for file in self._files:
            matches = np.zeros((2, len(names)), np.int64)
            matches[:, file.signatures] = file.matches
            # An empty file counts as zero, but must not turn a job's only answer from none to zero.
            too_long = self._too_long(file.longest_record or self._longest_record)
            columns = (pa.array(row, mask=too_long if too_long.any() else None) for row in matches)
            yield pa.record_batch([pa.repeat(file.file, len(names)), names, *columns], schema=COUNTS.schema)

    def figures(self) -> dict[str, int]:
        (matches, certain), (samples, certain_samples) = self._matches, self._samples
        figures = {
            "signatures": len(matches),
            "matches": matches.sum(),
            "samples_matched": certain_samples,
            "signatures_matched": np.count_nonzero(certain),
            "matches_without_unknown": certain.sum(),
            "samples_uncertain": samples - certain_samples,
            "signatures_uncertain": np.count_nonzero(matches) - np.count_nonzero(certain),
            "signatures_too_long": self._too_long(self._longest_record).sum(),
        }
        return {name: int(figure) for name, figure in figures.items()}

    def warnings(self) -> Iterator[str]:
        names, (matches, certain) = self._signatures.names, self._matches
        if (uncertain := (matches > 0) & (certain == 0)).any():
            yield (
                "signatures that match only where a sample has unknown bases, such as N, and so are not counted as "
                f"matched: {count_and_first(names, uncertain)}. Column `unknown` says how many bases are in doubt"
            )
        files = [file for file in self._files if file.longest_record]
        shortest = min(files, key=lambda file: file.longest_record, default=None)
        if shortest and (too_long := self._too_long(shortest.longest_record)).any():
            yield (
                f"signatures that are longer than every record of {shortest.file} ({shortest.longest_record:,} bases "
                f"at most): {count_and_first(names, too_long)}. They can't be looked for in such a file, so their "
                f"counts are left empty. {_INSTEAD}"
            )

    def _too_long(self, longest_record: int) -> NDArray[np.bool_]:
        """Where there are no bases, as in a negative control, a signature is simply absent."""
        return (self._signatures.lengths > longest_record + self._signatures.search.reach.slack) & (longest_record > 0)
