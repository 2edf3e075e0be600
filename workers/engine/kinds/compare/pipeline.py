"""`compare`: index the targets, align the queries a group at a time, and report on each genome."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from workers.engine.algorithms.chains.aligner import ChainAligner
from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.depth import Windows
from workers.engine.algorithms.seeds.index import Index
from workers.engine.algorithms.seeds.segments import SegmentFinder
from workers.engine.algorithms.ydrop.gapped import GappedAligner
from workers.engine.contract.pipeline import Emit, Pipeline, Rows
from workers.engine.contract.progress import Progress, part_of
from workers.engine.contract.shards import EVERYTHING, even_shards
from workers.engine.kinds.compare.found import FOUND, Found, whole_genomes
from workers.engine.kinds.compare.genomes import GenomeReader, Queries, Targets
from workers.engine.kinds.compare.report import Report
from workers.engine.kinds.compare.rows import sequence_rows
from workers.engine.kinds.compare.spec import CompareParams, CompareSummary

_CELLS_PER_HIT, _CELLS_PER_BASE = 40, 5000
"""What a seed hit and a query base cost, in cells of `align`."""
_LEFTOVER_SHARE = 0.1
"""A guess at how much of the queries chains leave to the full search."""


class ComparePipeline(Pipeline[CompareParams]):
    """A shard is a range of query records or, where chains are used, of query files."""

    self_tests = (
        CompareParams(max_seed_count=8, min_score=2000),
        CompareParams(gapped=False, step=2),
        CompareParams(report="best", keep_variants=True),
    )
    reading_share = 0.01

    def seconds(self) -> float:
        cells = self.letters("queries") * sum(self._costs(self.letters("targets")))
        return cells * (_LEFTOVER_SHARE if self._chains else 1) / self.device.cells_per_second

    def plan(self, count: int) -> list[range]:
        if self._chains:
            return even_shards([np.array(self._reader.file_bytes)], count)
        return even_shards((batch.lengths for _, batch in self._reader.batches("queries")), count)

    def run(self, shard: range) -> Iterator[Rows]:
        index, reader, at_once = self._targets.index, self._reader, self._at_once
        groups = reader.by_files(shard, side_by_side=at_once > 1) if self._chains else reader.by_records(shard)
        if at_once < 2:
            yield from (self._align(index, own, part_of(self.progress, own.before, own.after)) for own in groups)
            return
        aligned = self.device.map(lambda own: (self._align(index, own, lambda _: None), own.after), groups, at_once)
        for rows, done in aligned:
            self.progress(done)
            yield rows

    def merge(self, rows: Iterator[Rows], emit: Emit) -> CompareSummary:
        report = Report(self.job, self.device, self._targets)
        emit(*sequence_rows("targets", self._targets.index.genome))
        reports = map(report.add, whole_genomes(self._groups(rows), self.job.scratch))
        for own in chain.from_iterable(self.device.map(list, reports, self._at_once) if self._at_once > 1 else reports):
            emit(*own)
        summary = report.finish(emit)
        self.warnings += report.warnings
        return summary

    @cached_property
    def _reader(self) -> GenomeReader:
        return GenomeReader(self)

    @property
    def _at_once(self) -> int:
        """Groups. Where the seed tables are too large to keep, each would build its own."""
        return self._reader.groups_at_once() if self._chains and self._targets.index.held is not None else 1

    @property
    def _chains(self) -> bool:
        return self.params.report == "best" and self.params.gapped

    @cached_property
    def _targets(self) -> Targets:
        targets = self.resident("targets", (self.params.indexing, self.params.mask), self._reader.targets)
        self.warnings += targets.warnings
        if (index := targets.index).skipped:
            self.warnings.append(
                f"skipped {index.skipped:,} of the targets' seeds, in repeats: those that occur more than "
                f"{index.max_count:,} times (max_seed_count), and others among them"
            )
        return targets

    def _groups(self, rows: Iterator[Rows]) -> Iterator[Found]:
        """Shards that were stored in format 1 hold finished rows, which tell too little. Those are run again."""
        done, is_old = 0, False
        for table, batch in rows:
            if table != FOUND:
                is_old = True
                continue
            found = Found.from_row(batch)
            yield from self._groups(self.run(range(done, found.units.start))) if is_old else ()
            done, is_old = found.units.stop, False
            yield found
        yield from self._groups(self.run(range(done, EVERYTHING.stop))) if is_old else ()

    def _align(self, index: Index, queries: Queries, progress: Progress) -> Rows:
        device, params, query = self.device, self.params, queries.genome
        windows = Windows(query, params.max_depth)
        if self._chains:
            rules = params.hit_rules, params.extension, params.max_depth
            found = ChainAligner(device, *rules, index, query, queries.files).align(progress)
        else:
            seeding, extending = self._costs(len(index.genome.codes))
            seeded = seeding / (seeding + extending)
            finder = SegmentFinder(device, params.hit_rules, index, query, windows)
            found = Alignments.of_segments(segments := windows.admit(finder.find(part_of(progress, 0, seeded))))
            if params.gapped:
                aligner = GappedAligner(device, params.extension, index.genome, query, windows)
                found = aligner.align(segments, part_of(progress, seeded, 1))
        group = Found(queries.units, query, queries.files, queries.masked, found, windows.crowded())
        return Rows(FOUND, group.to_row())

    def _costs(self, target_bases: int) -> tuple[float, float]:
        """A rough guess at what each stage spends on a query base."""
        weight = self.params.seed.count("1")
        hits = 2 * (1 + weight * self.params.transitions) * (1 + target_bases / self.params.step / 4**weight)
        return hits * _CELLS_PER_HIT, self.params.gapped * _CELLS_PER_BASE
