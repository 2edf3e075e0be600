"""`search`: put the database on the device, then take the queries past it, some at a time."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dp.interface import LOCAL
from workers.engine.algorithms.dp.scoring import Scoring, protein_scoring
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.contract.progress import part_of
from workers.engine.contract.shards import even_shards
from workers.engine.input.batch import concatenate
from workers.engine.input.stream import Group
from workers.engine.kinds.search.queries import QueryGroup
from workers.engine.kinds.search.reading import TargetReader, proteins
from workers.engine.kinds.search.rows import hit_rows
from workers.engine.kinds.search.searcher import Searcher, candidates_per_query, scan_for
from workers.engine.kinds.search.spec import SearchParams, SearchSummary
from workers.engine.kinds.search.thresholds import Thresholds

GROUP_CANDIDATES = 1 << 22
GROUP_LETTERS = 1 << 20
"""The queries of one pass through the database have about this many of either at most."""
_FORBIDDING_GAP = 1 << 23
"""Above any score, which makes the aligner gapless."""
_SCAN_SPEEDS = {"fast": 6, "gapless": 5, "exhaustive": 2}
"""As multiples of the aligner's."""
_PROTEIN_LETTERS = 400
_CUT_OFF, _TOO_SHORT = "cut off", "too short"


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
        return even_shards((batch.lengths for batch in proteins(self, "queries")), count)

    def run(self, shard: range) -> Iterator[Rows]:
        params, targets = self.params, TargetReader(self, self._scoring, self._scorer, scan_for(self.params))
        database = targets.database()
        self.warnings += database.warnings
        statistics = Statistics(
            params.matrix,
            params.gap_open,
            params.gap_extend,
            params.mode == "gapless",
            database.letters,
        )
        yield totals(queries=0, hits=0, queries_with_hits=0)
        if shard.start == 0:
            yield totals(targets=database.records, target_letters=database.letters)

        most = max(GROUP_CANDIDATES // min(candidates_per_query(params), database.records), 1)
        for batches, _, before, after in self._groups(shard, most):
            batch = concatenate(batches)
            queries = QueryGroup(batch, params, self._scoring, self._scorer)
            thresholds = Thresholds(params, self._scorer, statistics, queries)
            searcher = Searcher(thresholds, self._scoring, partial(database.blocks, targets.blocks))
            found = searcher.hits(part_of(self.progress, before, after))
            counts = np.bincount(found.queries, minlength=len(batch))
            for table, own in (
                (_CUT_OFF, np.flatnonzero(counts > params.max_hits)),
                (_TOO_SHORT, thresholds.too_short(database.letters // database.records)),
            ):
                if len(own):
                    yield Rows(table, pa.record_batch({"query": batch.names(own)}))
            yield from hit_rows(searcher, found.best(self.device, params.max_hits))
            hits = int(counts.clip(max=params.max_hits).sum())
            yield totals(queries=len(batch), hits=hits, queries_with_hits=int(np.count_nonzero(counts)))

    def merge(self, rows: Iterator[Rows], emit: Emit) -> SearchSummary:
        params, cut_off, too_short = self.params, list[pa.RecordBatch](), list[pa.RecordBatch]()
        figures = add_totals(rows, emit, {_CUT_OFF: cut_off.append, _TOO_SHORT: too_short.append})
        if cut_off:
            self.warnings.append(f"queries cut off at max_hits={params.max_hits}: {_count_and_first(cut_off)}")
        if too_short:
            self.warnings.append(
                f"queries too short to reach max_evalue={params.max_evalue:g}: {_count_and_first(too_short)}. "
                "They get their exact matches; raise max_evalue for near ones"
            )
        return SearchSummary(**figures)

    def _groups(self, shard: range, most: int) -> Iterator[Group]:
        with self.stream("queries", proteins(self, "queries")) as queries:
            yield from queries.groups(GROUP_LETTERS, shard, lambda _: most)

    @cached_property
    def _scoring(self) -> Scoring:
        return protein_scoring(self.params.matrix, 0, 0)

    @cached_property
    def _scorer(self) -> Aligner:
        params = self.params
        gaps = (_FORBIDDING_GAP, 1) if params.mode == "gapless" else (params.gap_open, params.gap_extend)
        return Aligner.build(self.device, self._scoring, LOCAL, *gaps, traceback=False)


def _count_and_first(queries: list[pa.RecordBatch]) -> str:
    return f"{sum(map(len, queries))}, the first {queries[0]['query'][0].as_py()!r}"
