"""Reading the two roles: the targets into an index, and the queries into groups of records."""

from bisect import bisect_right
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.seeds.genome import DEVICE_BYTES_PER_CODE, Genome, Piece, codes_taken
from workers.engine.algorithms.seeds.index import Index
from workers.engine.algorithms.seeds.interface import MARGIN
from workers.engine.algorithms.ydrop.interface import PAIR_QUERY_BITS
from workers.engine.contract.errors import InputError, OverBudgetError
from workers.engine.contract.job import Input
from workers.engine.contract.pipeline import Pipeline
from workers.engine.device.arrays import Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.inflate.host import likely_text_bytes
from workers.engine.input.names import StreamedNames, told_apart_headers
from workers.engine.input.parse.chunks import MAX_CHUNK_BYTES
from workers.engine.input.reader import Reader
from workers.engine.kinds.compare.spec import CompareParams

GROUP_BASES = 1 << 26
"""Of the queries in one pass through the targets, unless one record has more."""
SMALL_GROUP_BASES = {"cpu": 1 << 22, "cuda": 1 << 26}
"""Where groups run side by side. Each holds the GIL for some 20 ms, which only a GPU is fast enough to feel."""
MOST_GROUPS = {"cpu": 64, "cuda": 8}
_BUDGET_PER_GROUP_BASE = 64
_GENOME_SHARE = 0.4
"""Of the memory budget, the most for the targets' bases, and again for those of a group's two strands."""
_SMALL_FILE_BYTES, _MANY_FILES = 1 << 25, 4


@dataclass(frozen=True)
class Targets:
    index: Index
    files: Ints
    """The number of each record's."""
    masked: int
    warnings: list[str]

    @property
    def nbytes(self) -> int:
        return self.index.nbytes


class Queries(NamedTuple):
    genome: Genome
    files: Ints
    masked: int
    units: range
    """Of the job's records or, if it is read by whole files, of those."""
    before: float
    after: float


@dataclass(frozen=True)
class GenomeReader:
    pipeline: Pipeline[CompareParams]

    @cached_property
    def file_bytes(self) -> list[int]:
        """Of each query file's text, roughly."""
        return [likely_text_bytes(file.path) for file in self.pipeline.job.inputs["queries"]]

    def groups_at_once(self) -> int:
        """Of whole files. A small genome has too little work to share out, so each thread takes a group of its own."""
        sizes, most, device = self.file_bytes, self._small_group_bases, self.pipeline.device
        if len(sizes) < _MANY_FILES or max(sizes) > _SMALL_FILE_BYTES or sum(sizes[:-1]) < most:
            return 1
        affordable = device.memory_budget // (_BUDGET_PER_GROUP_BASE * max(most, *sizes))
        return min(affordable, device.threads, MOST_GROUPS[device.backend])

    def targets(self) -> Targets:
        pipeline, pieces, numbers, size = self.pipeline, list[Piece](), list[int](), 0
        files, limits = pipeline.job.inputs["targets"], pipeline.job.limits
        for number, batch in self.batches("targets"):
            if (size := size + int(codes_taken(batch.lengths).sum())) > limits.max_genome_bases:
                raise InputError(f"the targets have more bases than the limit of {limits.name('max_genome_bases')}")
            self._check_fit(size, "the targets need")
            pieces.append(self._piece(batch))
            numbers.append(number)
        headers = told_apart_headers([(files[n].name, own.headers) for n, own in zip(numbers, pieces, strict=True)])
        pieces = [piece._replace(headers=own) for piece, own in zip(pieces, headers, strict=True)]
        if not any(piece.lengths.any() for piece in pieces):
            raise InputError("the targets have no bases", files[0].name)
        owners, masked = _of_records(numbers, pieces), sum(piece.masked for piece in pieces)
        index = Index.build(pipeline.device, Genome.join(pipeline.device, pieces, strands=1), pipeline.params.indexing)
        return Targets(index, owners, masked, list(pipeline.warnings))

    def by_records(self, shard: range) -> Iterator[Queries]:
        """A group ends where a file does, if it can."""
        most, named = self._group_bases, StreamedNames()
        file_starts, numbers = [0], list[int]()

        def batches() -> Generator[Batch]:
            for number, batch in self.batches("queries"):
                if numbers[-1:] != [number]:
                    numbers.append(number)
                    file_starts.append(file_starts[-1])
                file_starts[-1] += len(batch)
                yield named(batch)

        def fitting(lengths: Ints) -> int:
            count = int(codes_taken(lengths).cumsum().searchsorted(most, "right"))
            whole = file_starts[bisect_right(file_starts, stream.taken + count) - 1] - stream.taken
            return whole if whole > 0 else count

        with self.pipeline.stream("queries", batches()) as stream:
            for group in stream.groups(most, shard, fitting):
                self._check_strands(group.lengths, "a query")
                pieces, units = list(map(self._piece, group.batches)), range(group.first, group.first + group.records)
                group.batches.clear()  # a chromosome's letters are not needed twice
                files = np.take(numbers, np.searchsorted(file_starts, np.arange(units.start, units.stop), "right") - 1)
                yield self._join(pieces, files, units, group.before, group.after)

    def by_files(self, shard: range, *, side_by_side: bool) -> Iterator[Queries]:
        files, named = self.pipeline.job.inputs["queries"][: shard.stop], StreamedNames()
        pieces, numbers, first, done = list[Piece](), list[int](), shard.start, 0.0
        most = self._small_group_bases if side_by_side else self._group_bases
        for number, encoded in enumerate(self._encoded(files)):
            own = [piece._replace(headers=named(batch).header_lines) for batch, piece in encoded]
            if number < shard.start:
                done = self.pipeline.share_read("queries")
                continue
            if own:
                lengths = np.concatenate([piece.lengths for piece in own])
                self._check_strands(lengths, f"with report=best, all of {files[number].name}")
            pieces, numbers = pieces + own, numbers + [number] * len(own)
            del own, encoded
            if pieces and (number == len(files) - 1 or sum(len(each.codes) for each in pieces) >= most):
                before, done = done, self.pipeline.share_read("queries")
                yield self._join(pieces, _of_records(numbers, pieces), range(first, number + 1), before, done)
                pieces, numbers, first = [], [], number + 1

    def batches(self, role: str) -> Iterator[tuple[int, Batch]]:
        """Each with the number of its file."""
        for number, file in enumerate(self.pipeline.job.inputs[role]):
            for batch in self.pipeline.read(self.pipeline.reader(file, Alphabet.NUCLEOTIDE)):
                yield number, batch

    def _encoded(self, files: Sequence[Input]) -> Iterator[list[tuple[Batch, Piece]]]:
        """Each file's batches, which have lost their letters. Many small files are read side by side."""
        pipeline, nothing = self.pipeline, np.empty(0, np.uint8)
        readers = (pipeline.reader(file, Alphabet.NUCLEOTIDE) for file in files)

        def encode(batches: Iterable[Batch]) -> list[tuple[Batch, Piece]]:
            pieces = ((batch, self._piece(batch)) for batch in batches)
            return [(replace(own, residues=nothing, headers=piece.headers.text), piece) for own, piece in pieces]

        def read(reader: Reader) -> tuple[Reader, list[tuple[Batch, Piece]]]:
            reader = replace(reader, chunk_bytes=MAX_CHUNK_BYTES).inflate_ahead()
            return reader, encode(reader)

        if len(files) < _MANY_FILES or max(self.file_bytes) > _SMALL_FILE_BYTES:
            yield from (encode(pipeline.read(reader)) for reader in readers)
            return
        for reader, encoded in pipeline.device.map(read, readers):
            deque(pipeline.watched(reader, (batch for batch, _ in encoded)), maxlen=0)
            yield encoded

    def _join(self, pieces: list[Piece], files: Ints, units: range, before: float, after: float) -> Queries:
        masked, device = sum(piece.masked for piece in pieces), self.pipeline.device
        genome = Genome.join(device, pieces, strands=2)
        device.synchronize()  # another thread may take it
        return Queries(genome, files, masked, units, before, after)

    @property
    def _small_group_bases(self) -> int:
        return min(SMALL_GROUP_BASES[self.pipeline.device.backend], self._group_bases)

    @property
    def _group_bases(self) -> int:
        return min(GROUP_BASES, self.pipeline.device.memory_budget // _BUDGET_PER_GROUP_BASE)

    def _piece(self, batch: Batch) -> Piece:
        return Piece.of(self.pipeline.device, batch, self.pipeline.params.mask)

    def _check_strands(self, lengths: Ints, subject: str) -> None:
        size = 2 * int(codes_taken(lengths).sum())
        self._check_fit(size, f"{subject} must fit at once: its two strands need")
        if size + 2 * (MARGIN + GROUP_BASES) >> PAIR_QUERY_BITS:
            raise InputError(f"{subject} must have fewer than {(1 << PAIR_QUERY_BITS - 1) - GROUP_BASES:,} bases")

    def _check_fit(self, codes: int, subject: str) -> None:
        needed, budget = int(codes * DEVICE_BYTES_PER_CODE / _GENOME_SHARE), self.pipeline.device.memory_budget
        if needed > budget:
            raise OverBudgetError(
                f"{subject} at least {needed:,} bytes of device memory, but the budget is {budget:,} "
                "(SEQWARP_MEMORY_BUDGET)"
            )


def _of_records(numbers: list[int], pieces: list[Piece]) -> Ints:
    return np.repeat(numbers, [len(piece.lengths) for piece in pieces])
