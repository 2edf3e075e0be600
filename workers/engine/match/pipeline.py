"""`match`: index the signatures once, then stream each sample file past the index."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import chain

import numpy as np
import pyarrow as pa

from workers.engine.errors import InputError
from workers.engine.match.rows import Found, in_groups, match_rows
from workers.engine.match.scanner import Scanner
from workers.engine.match.signatures import Signatures
from workers.engine.match.spec import COUNTS, MatchParams, MatchSummary
from workers.engine.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.sequences.alphabets import Alphabet
from workers.engine.sequences.batch import concatenate
from workers.engine.sequences.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.sequences.reader import Reader


class MatchPipeline(Pipeline[MatchParams]):
    rehearsals = (MatchParams(report="best", mismatches=1), MatchParams(report="first", max_unknown=1))

    def run(self, shard: range) -> Iterator[Rows]:
        self.warnings += self._signatures.warnings
        for reader in self.readers("samples", Alphabet.NUCLEOTIDE, partial(OffsetCheck, self.params.quality_offset)):
            yield from self._scan(reader)

    def _scan(self, reader: Reader) -> Iterator[Rows]:
        signatures, file = self._signatures, reader.file
        matches = Scanner(self.device, signatures, self.params).scan(self.read(reader))
        if self.params.report == "first":
            matches = _without_repeats(matches)

        offset = self.params.quality_offset or DEFAULT_OFFSET
        build = partial(match_rows, signature_names=signatures.names, file_name=file.name, quality_offset=offset)
        counts, certain = np.zeros((2, len(signatures.names)), np.int64)
        samples_matched, last_record = 0, -1
        for hits, rows in self.device.map(build, in_groups(matches)):
            yield from rows
            counts += np.bincount(hits.signatures, minlength=len(counts))
            certain += np.bincount(hits.signatures[hits.unknown == 0], minlength=len(counts))
            samples_matched += int(np.count_nonzero(np.diff(hits.records, prepend=last_record)))
            last_record = hits.records[-1]
        columns = [pa.repeat(file.name, len(counts)), signatures.names, counts, certain]
        yield Rows(COUNTS.name, pa.record_batch(columns, schema=COUNTS.schema))
        yield totals(samples=reader.records, bases=reader.bases, samples_matched=samples_matched)

    def merge(self, rows: Iterator[Rows], emit: Emit) -> MatchSummary:
        counts = np.zeros(1, np.int64)

        def count_and_emit(table: str, batch: pa.RecordBatch) -> None:
            nonlocal counts
            emit(table, batch)
            if table == COUNTS.name:
                counts = counts + batch["matches"].to_numpy()

        return MatchSummary(
            **add_totals(rows, count_and_emit),
            signatures=len(counts),
            matches=int(counts.sum()),
            signatures_matched=int(np.count_nonzero(counts)),
        )

    @cached_property
    def _signatures(self) -> Signatures:
        variant = self.params.strand, self.params.mismatches, self.params.max_unknown
        return self.resident("signatures", variant, self._load_signatures)

    def _load_signatures(self) -> Signatures:
        readers = [self.reader(file, Alphabet.NUCLEOTIDE) for file in self.job.inputs["signatures"]]
        batches = self.hold("signatures", chain.from_iterable(map(self.read, readers)))
        for reader in readers:
            if not reader.bases:
                raise InputError("the file holds no signatures", reader.file.name)
        warnings = [warning for reader in readers for warning in reader.warnings]
        return Signatures.build(self.device, concatenate(batches), self.params, warnings)


def _without_repeats(matches: Iterable[Found]) -> Iterator[Found]:
    """For `report=first`: a long record is scanned in spans, and each has its own first matches."""
    record, seen = -1, np.empty(0, np.int64)
    for found in matches:
        if found.hits.records[0] == record:
            found = found.filter((found.hits.records != record) | ~np.isin(found.hits.signatures, seen))
        if len(records := found.hits.records):
            if records[-1] != record:
                record, seen = records[-1], seen[:0]
            seen = np.append(seen, found.hits.signatures[records == record])
            yield found
