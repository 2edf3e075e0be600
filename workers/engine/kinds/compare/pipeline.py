"""`compare`: index the targets, then take the queries through both stages, a group of records at a time."""

from collections import Counter
from collections.abc import Generator, Iterator
from functools import cached_property

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.depth import WINDOW_BASES, Windows
from workers.engine.algorithms.seeds.genome import DEVICE_BYTES_PER_CODE, Genome, Piece, codes_taken
from workers.engine.algorithms.seeds.index import Index
from workers.engine.algorithms.seeds.interface import MARGIN
from workers.engine.algorithms.seeds.segments import SegmentFinder
from workers.engine.algorithms.ydrop.gapped import GappedAligner
from workers.engine.algorithms.ydrop.interface import PAIR_QUERY_BITS
from workers.engine.contract.errors import InputError, OverBudgetError
from workers.engine.contract.job import Input
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.contract.progress import Progress, part_of
from workers.engine.contract.shards import even_shards
from workers.engine.device.arrays import Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.names import StreamedNames, told_apart_headers
from workers.engine.input.stream import Group
from workers.engine.kinds.compare.rows import COVERED, alignment_rows, unite
from workers.engine.kinds.compare.spec import SEQUENCES, CompareParams, CompareSummary

GROUP_BASES = 1 << 26
"""Of the queries in one pass through the targets, unless one record has more."""
_BUDGET_PER_GROUP_BASE = 64
_GENOME_SHARE = 0.4
"""Of the memory budget, the most for the targets' bases, and again for those of a group's two strands."""
_CELLS_PER_HIT, _CELLS_PER_BASE = 40, 5000
"""What a seed hit and a query base cost, in cells of `align`."""
_CROWDED = "crowded"
_UPPER_CASE_BASES = np.isin(np.arange(256), list(b"ACGTU"))
_CASE_SAMPLE = 1 << 16


class ComparePipeline(Pipeline[CompareParams]):
    """A shard is a range of query records, against all the targets."""

    self_tests = (CompareParams(max_seed_count=8, min_score=2000), CompareParams(gapped=False, step=2))
    reading_share = 0.01

    def seconds(self) -> float:
        return self.letters("queries") * sum(self._costs(self.letters("targets"))) / self.device.cells_per_second

    def plan(self, count: int) -> list[range]:
        return even_shards((batch.lengths for batch in self._batches("queries")), count)

    def run(self, shard: range) -> Iterator[Rows]:
        params = self.params
        index = self.resident("targets", (params.indexing, params.mask), self._index)
        self.warnings += index.warnings
        if index.skipped:
            self.warnings.append(
                f"skipped {index.skipped:,} of the targets' seeds, in repeats: those that occur more than "
                f"{index.max_count:,} times (max_seed_count), and others among them"
            )
        if shard.start == 0:
            yield totals(target_bases=int(index.genome.lengths.sum()))
            yield _sequence_rows("targets", index.genome)
        for batches, _, before, after in self._groups(shard):
            query = Genome.join(self.device, list(map(self._piece, batches)), strands=2)
            batches.clear()  # a chromosome's letters are not needed twice
            yield totals(query_bases=int(query.lengths.sum()))
            yield _sequence_rows("queries", query)
            yield from self._compare(index, query, part_of(self.progress, before, after))

    def merge(self, rows: Iterator[Rows], emit: Emit) -> CompareSummary:
        covered, crowded = np.empty((2, 0), np.int64), list[pa.RecordBatch]()

        def cover(batch: pa.RecordBatch) -> None:
            nonlocal covered
            covered = unite(*np.append(covered, batch.columns, axis=1))

        sums = Counter(add_totals(rows, emit, {COVERED: cover, _CROWDED: crowded.append}))
        if crowded:
            [first] = crowded[0].to_pylist()
            self.warnings.append(
                f"skipped the weakest alignments in repeats deeper than max_depth={self.params.max_depth}: in "
                f"{sums['crowded']:,} windows of {WINDOW_BASES:,} bases on the queries' two strands, the first "
                f"from {first['start']:,} of {first['name']!r}"
            )
        return CompareSummary(
            alignments=sums["alignments"],
            target_bases=sums["target_bases"],
            query_bases=sums["query_bases"],
            target_covered=round(int(np.diff(covered, axis=0).sum()) / sums["target_bases"], 6),
            query_covered=round(sums["query_covered"] / max(sums["query_bases"], 1), 6),
            identity=round(sums["matches"] / sums["columns"], 6) if sums["columns"] else None,
        )

    def _compare(self, index: Index, query: Genome, progress: Progress) -> Iterator[Rows]:
        device, params, windows = self.device, self.params, Windows(query, self.params.max_depth)
        seeding, extending = self._costs(len(index.genome.codes))
        seeded = seeding / (seeding + extending)
        segments = SegmentFinder(device, params.hit_rules, index, query, windows).find(part_of(progress, 0, seeded))
        if params.gapped:
            aligner = GappedAligner(device, params.extension, index.genome, query, windows)
            found = aligner.align(segments, part_of(progress, seeded, 1))
        else:
            found = Alignments.of_segments(segments)
        yield from alignment_rows(device, index.genome, query, found, params.keep_letters)
        if len((crowded := windows.crowded()).records):
            first = np.lexsort((crowded.starts, crowded.records))[:1]
            place = {"name": query.names.take(crowded.records[first]), "start": crowded.starts[first]}
            yield Rows(_CROWDED, pa.record_batch(place))
            yield totals(crowded=len(crowded.records))

    def _costs(self, target_bases: int) -> tuple[float, float]:
        """A rough guess at what each stage spends on a query base."""
        weight = self.params.seed.count("1")
        hits = 2 * (1 + weight * self.params.transitions) * (1 + target_bases / self.params.step / 4**weight)
        return hits * _CELLS_PER_HIT, self.params.gapped * _CELLS_PER_BASE

    def _index(self) -> Index:
        pieces, files, size, limits = [], [], 0, self.job.limits
        for batch in self._batches("targets"):
            if (size := size + int(codes_taken(batch.lengths).sum())) > limits.max_genome_bases:
                raise InputError(f"the targets have more bases than the limit of {limits.name('max_genome_bases')}")
            self._check_fit(size, "the targets need")
            pieces.append(self._piece(batch))
            files.append(batch.file.name)
        headers = told_apart_headers([(file, piece.headers) for file, piece in zip(files, pieces, strict=True)])
        pieces = [piece._replace(headers=own) for piece, own in zip(pieces, headers, strict=True)]
        if not any(piece.lengths.any() for piece in pieces):
            raise InputError("the targets have no bases", self.job.inputs["targets"][0].name)
        genome = Genome.join(self.device, pieces, strands=1)
        return Index.build(self.device, genome, self.params.indexing, list(self.warnings))

    def _groups(self, shard: range) -> Iterator[Group]:
        most = min(GROUP_BASES, self.device.memory_budget // _BUDGET_PER_GROUP_BASE)

        def fitting(lengths: Ints) -> int:
            return int(codes_taken(lengths).cumsum().searchsorted(most, "right"))

        named = StreamedNames()
        with self.stream("queries", (named(batch) for batch in self._batches("queries"))) as queries:
            for group in queries.groups(most, shard, fitting):
                self._check_fit(size := 2 * int(codes_taken(group.lengths).sum()), "a query's two strands need")
                if size + 2 * MARGIN >> PAIR_QUERY_BITS:
                    raise InputError(f"a query must have fewer than {1 << PAIR_QUERY_BITS - 1:,} bases")
                yield group

    def _piece(self, batch: Batch) -> Piece:
        return Piece.of(self.device, batch, self._masks[batch.file])

    def _check_fit(self, codes: int, subject: str) -> None:
        if (needed := int(codes * DEVICE_BYTES_PER_CODE / _GENOME_SHARE)) > self.device.memory_budget:
            raise OverBudgetError(
                f"{subject} at least {needed:,} bytes of device memory, but the budget is "
                f"{self.device.memory_budget:,} (SEQWARP_MEMORY_BUDGET)"
            )

    def _batches(self, role: str) -> Generator[Batch]:
        for file in self.job.inputs[role]:
            for batch in self.read(self.reader(file, Alphabet.NUCLEOTIDE)):
                if file not in self._masks:
                    self._masks[file] = self.params.mask and (_has_upper_case(batch) or self._has_upper_case(file))
                yield batch

    @cached_property
    def _masks(self) -> dict[Input, bool]:
        """Whether each file's lower-case bases are masked."""
        return {}

    def _has_upper_case(self, file: Input) -> bool:
        return any(map(_has_upper_case, self.reader(file, Alphabet.NUCLEOTIDE)))


def _has_upper_case(batch: Batch) -> bool:
    starts = range(0, len(batch.residues), _CASE_SAMPLE)
    return any(_UPPER_CASE_BASES.take(batch.residues[start : start + _CASE_SAMPLE]).any() for start in starts)


def _sequence_rows(role: str, genome: Genome) -> Rows:
    columns = [pa.repeat(role, len(genome.names)), genome.names, genome.lengths]
    return Rows(SEQUENCES.name, pa.record_batch(columns, schema=SEQUENCES.schema))
