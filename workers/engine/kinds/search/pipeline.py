"""`search`: put the database on the device, then take the queries past it, some at a time."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.interface import LOCAL
from workers.engine.algorithms.dp.scoring import Scoring, protein_scoring
from workers.engine.algorithms.scan.interface import FILTER, count_rare_letters, scan_kernels
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.contract.progress import part_of
from workers.engine.contract.shards import even_shards
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch, Headers, concatenate, join_offsets
from workers.engine.input.composition import Composition, opening_composition
from workers.engine.input.names import StreamedNames
from workers.engine.input.stream import Group, RecordStream
from workers.engine.kinds.search.database import BLOCK_LETTERS, BYTES_PER_LETTER, Block, Database
from workers.engine.kinds.search.rows import hit_rows
from workers.engine.kinds.search.searcher import Searcher, candidates_per_query, scan_for
from workers.engine.kinds.search.spec import SearchParams, SearchSummary

GROUP_CANDIDATES = 1 << 22
GROUP_LETTERS = 1 << 20
"""The queries of one pass through the database have about this many of either at most."""
_FORBIDDING_GAP = 1 << 23
"""Above any score, which makes the aligner gapless."""
_SCAN_SPEEDS = {"fast": 6, "gapless": 5, "exhaustive": 2}
"""As multiples of the aligner's."""
_PROTEIN_LETTERS = 400
_CUT_OFF = "cut off"


class SearchPipeline(Pipeline[SearchParams]):
    """A shard is a range of queries, against the whole database."""

    self_tests = (
        SearchParams(keep_letters=True),
        SearchParams(mode="exhaustive"),
        SearchParams(mode="gapless", max_evalue=1),
    )
    self_test_letters = "ARNDCQEGHILKMFPSTWYVX"
    reading_share = 0

    def seconds(self) -> float:
        params, targets = self.params, self.letters("targets")
        rescored = min(targets, candidates_per_query(params) * _PROTEIN_LETTERS) if params.mode == "fast" else 0
        return self.letters("queries") * (targets / _SCAN_SPEEDS[params.mode] + rescored) / self.device.cells_per_second

    def plan(self, count: int) -> list[range]:
        return even_shards((batch.lengths for batch in self._batches("queries")), count)

    def run(self, shard: range) -> Iterator[Rows]:
        params, database = self.params, self._database
        self.warnings += database.warnings
        statistics = Statistics(
            params.matrix,
            params.gap_open,
            params.gap_extend,
            params.mode == "gapless",
            database.letters,
        )
        tracer = replace(self._scorer, scheme=self._scorer.scheme._replace(traceback=1))
        yield totals(queries=0, hits=0, queries_with_hits=0)
        if shard.start == 0:
            yield totals(targets=database.records, target_letters=database.letters)

        most = max(GROUP_CANDIDATES // min(candidates_per_query(params), database.records), 1)
        for batches, _, before, after in self._groups(shard, most):
            batch, blocks = concatenate(batches), partial(database.blocks, self._blocks)
            searcher = Searcher(
                params, self._scoring, self._scorer, statistics, batch, blocks, part_of(self.progress, before, after)
            )
            found = searcher.hits()
            counts = np.bincount(found.queries, minlength=len(batch))
            yield Rows(_CUT_OFF, pa.record_batch({"query": batch.names(np.flatnonzero(counts > params.max_hits))}))
            yield from hit_rows(searcher, tracer, found.best(self.device, params.max_hits))
            hits = int(counts.clip(max=params.max_hits).sum())
            yield totals(queries=len(batch), hits=hits, queries_with_hits=int(np.count_nonzero(counts)))

    def merge(self, rows: Iterator[Rows], emit: Emit) -> SearchSummary:
        cut_off: list[str] = []
        figures = add_totals(rows, emit, {_CUT_OFF: lambda batch: cut_off.extend(batch["query"].to_pylist())})
        if cut_off:
            limit = self.params.max_hits
            self.warnings.append(f"queries cut off at max_hits={limit}: {len(cut_off)}, the first {cut_off[0]!r}")
        return SearchSummary(**figures)

    def _groups(self, shard: range, most: int) -> Iterator[Group]:
        with self.stream("queries", self._batches("queries")) as queries:
            yield from queries.groups(GROUP_LETTERS, shard, lambda _: most)

    @cached_property
    def _scoring(self) -> Scoring:
        return protein_scoring(self.params.matrix, 0, 0)

    @cached_property
    def _scorer(self) -> Aligner:
        params = self.params
        gaps = (_FORBIDDING_GAP, 1) if params.mode == "gapless" else (params.gap_open, params.gap_extend)
        return Aligner.build(self.device, self._scoring, LOCAL, *gaps, traceback=False)

    def _batches(self, role: str) -> Generator[Batch]:
        # Reads would otherwise be refused only once they had all been searched.
        is_slow = role == "queries" and self.letters(role) > GROUP_LETTERS
        named = StreamedNames()
        for file in self.job.inputs[role]:
            if is_slow and opening_composition([file], self.job.limits, self.device).looks_like_dna:
                deque(self._proteins(file, self.reader(file, Alphabet.PROTEIN)), maxlen=0)
            for batch in self._proteins(file, self.read(self.reader(file, Alphabet.PROTEIN))):
                yield named(batch) if role == "queries" else batch

    def _proteins(self, file: Input, batches: Iterable[Batch]) -> Iterator[Batch]:
        whole = Composition()
        for batch, own in self.device.map(lambda batch: (batch, Composition.of(batch.residues)), batches):
            whole = whole.plus(own)
            yield batch
        if whole.looks_like_dna:
            raise InputError("this looks like DNA, and search is for proteins: use compare, or translate it", file.name)

    @cached_property
    def _database(self) -> Database:
        def survey() -> Database:
            database = Database.survey(self._blocks(), self.device.resident_bytes, self._target_headers)
            if not database.letters:
                raise InputError("the file holds no targets", self.job.inputs["targets"][0].name)
            database.warnings += self.warnings
            return database

        return self.resident("targets", scan_for(self.params) == FILTER, survey)

    def _target_headers(self) -> Iterator[tuple[str, Headers]]:
        for file in self.job.inputs["targets"]:
            yield from ((file.name, batch.header_lines) for batch in self.reader(file, Alphabet.PROTEIN))

    def _blocks(self) -> Iterator[Block]:
        device, encoder = self.device, self._scorer
        kernels = scan_kernels(device)
        letters = min(BLOCK_LETTERS, device.memory_budget // BYTES_PER_LETTER)
        for batches, first, *_ in RecordStream(self._batches("targets")).groups(letters):
            offsets = join_offsets([batch.offsets for batch in batches])
            spans = Spans(encoder.encode([batch.residues for batch in batches]), offsets[:-1], np.diff(offsets) - 1)
            layout = kernels.lay_out(device, scan_for(self.params), self._scoring, spans)
            yield Block(first, spans, Headers.join(batches), count_rare_letters(device, self._scoring, spans), layout)
