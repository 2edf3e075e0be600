"""The counts of a job, and its tables."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.kmer_sets.interface import FIRST_FILE, SEVERAL
from workers.engine.contract.pipeline import Rows, totals
from workers.engine.input.mates.libraries import Library
from workers.engine.kinds.filter.sieve import Verdicts
from workers.engine.kinds.filter.spec import FILES, REFERENCES, SHARE_BINS, SHARES
from workers.engine.output.reads.names import output_names


class Tally:
    def __init__(self, reads: Sequence[str], libraries: Sequence[Library], references: Sequence[str]) -> None:
        self._reads, self._libraries, self._references = reads, libraries, references
        self._sources = np.zeros(FIRST_FILE + len(references), np.int64)
        self._shares = np.zeros((2, SHARE_BINS + 1), np.int64)
        self._files = np.zeros((len(reads), 4), np.int64)
        self._too_short = self.reference_kmers = 0

    def add(self, library: Library, verdicts: Verdicts) -> None:
        self._sources[: len(verdicts.sources)] += verdicts.sources
        self._shares += verdicts.shares
        self._files[[*library.files]] += verdicts.files
        self._too_short += verdicts.too_short

    def rows(self) -> Iterator[Rows]:
        reads, reads_kept, bases, bases_kept = self._files.sum(axis=0).tolist()
        yield totals(
            reads=reads,
            reads_kept=reads_kept,
            bases=bases,
            bases_kept=bases_kept,
            paired=any(library.paired for library in self._libraries),
            reads_too_short=self._too_short,
            reference_kmers=self.reference_kmers,
        )

        files, counts = list[str | None](self._references), self._sources[FIRST_FILE:].tolist()
        if several := int(self._sources[SEVERAL]):
            files, counts = [*files, None], [*counts, several]
        shares = [count / reads if reads else None for count in counts]
        yield Rows(REFERENCES.name, pa.record_batch([files, counts, shares], schema=REFERENCES.schema))

        mates: list[str | None] = [None] * len(self._reads)
        for library in (library for library in self._libraries if library.paired):
            for file in library.files:
                mates[file] = ", ".join(
                    self._reads[other] for other in library.files if other != file or library.interleaved
                )
        columns = [self._reads, output_names(self._reads), mates, *self._files.T]
        yield Rows(FILES.name, pa.record_batch(columns, schema=FILES.schema))

        bins = np.flatnonzero(self._shares.any(axis=0))
        unmatched, matched = self._shares[:, bins]
        yield Rows(SHARES.name, pa.record_batch([bins / SHARE_BINS, matched, unmatched], schema=SHARES.schema))
