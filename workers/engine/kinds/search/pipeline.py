"""`search`: put the database on the device, then take the queries past it, some at a time."""

from collections.abc import Iterator
from contextlib import closing
from functools import cached_property, partial

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.hits.collecting import Collection
from workers.engine.algorithms.hits.queries import QueryGroup
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.scanning import ScanningSearch
from workers.engine.algorithms.hits.seeded import SeededSearch
from workers.engine.algorithms.hits.thresholds import Thresholds
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.contract.progress import part_of
from workers.engine.contract.shards import even_shards
from workers.engine.input.stream import RecordStream
from workers.engine.kinds.search.choices import choose_rules
from workers.engine.kinds.search.reading import Targets, next_group, queries
from workers.engine.kinds.search.rows import describe, tables
from workers.engine.kinds.search.spec import SearchParams, SearchSummary

_WARNINGS = {
    "cut off": "queries cut off at max_hits={rules.max_hits}: {queries}",
    "too short": "queries too short to reach max_evalue={rules.max_evalue:g}: {queries}. "
    "They get their exact matches; raise max_evalue for near ones{peptides}",
    "repeats": "queries that are mostly repeats: {queries}. They get their exact matches; set mask=false for near ones",
    "vague": "short queries too ambiguous to get exact matches: {queries}. For such oligos, use match",
}
"""By the table in which a shard notes those queries."""


class SearchPipeline(Pipeline[SearchParams]):
    """A shard is a range of queries, against the whole database."""

    self_tests = (
        SearchParams(alphabet="protein", keep_letters=True),
        SearchParams(alphabet="protein", mode="exhaustive"),
        SearchParams(alphabet="protein", mode="gapless", max_evalue=1),
        SearchParams(alphabet="protein", mode="seeded", max_evalue=1e-55, mask=False),
        SearchParams(alphabet="dna", target_alphabet="protein", max_evalue=100),
        SearchParams(alphabet="dna"),
    )
    self_test_letters = "ACGT" * 15 + "DHKMNRSVWY"
    """Each is a base and an amino acid."""
    reading_share = 0

    def seconds(self) -> float:
        return (
            self._method.cells(self._rules, *map(self.letters, ("queries", "targets"))) / self.device.cells_per_second
        )

    def plan(self, count: int) -> list[range]:
        return even_shards((batch.lengths for batch in queries(self, self._rules)), count)

    def run(self, shard: range) -> Iterator[Rows]:
        rules, scorer = self._rules, self._rules.scorer(self.device)
        method = self._method(rules, scorer)
        targets = Targets(self, rules, scorer, method)
        database = targets.database()
        self.warnings += database.warnings
        statistics = rules.statistics(database.records, database.letters)
        yield totals(queries=0, hits=0, queries_with_hits=0)
        if shard.start == 0:
            yield totals(targets=database.records, target_letters=database.letters)

        with closing(queries(self, rules)) as batches:
            stream = RecordStream(batches, partial(self.share_read, "queries"))
            while group := next_group(stream, shard, *method.group_size(database)):
                own = QueryGroup(group.batches, rules, scorer)
                thresholds = Thresholds(rules, scorer, statistics, own)
                hits = Collection(thresholds, partial(describe, thresholds, self.params.keep_letters))
                method.search(thresholds, database, targets, hits, part_of(self.progress, group.before, group.after))
                for count, rows in hits.rows(lambda rows: (len(rows), tables(rows))):
                    yield from rows
                    yield totals(hits=count)
                yield totals(queries=len(own), queries_with_hits=int(hits.has_hits.sum()))
                too_short = thresholds.too_short(int(statistics.target_letters) // database.records)
                notes = np.flatnonzero(hits.is_cut_off), too_short, own.mostly_repeats, own.too_vague
                for table, noted in zip(_WARNINGS, notes, strict=True):
                    if len(noted):
                        yield Rows(table, pa.record_batch({"count": [len(noted)], "first": own.names(noted[:1])}))
                del group, own, thresholds, hits  # before the next group is read

    def merge(self, rows: Iterator[Rows], emit: Emit) -> SearchSummary:
        notes = {table: list[pa.RecordBatch]() for table in _WARNINGS}
        figures = add_totals(rows, emit, {table: own.append for table, own in notes.items()})
        is_guessed = self._rules.program == "blastx" and self.params.alphabet == "auto"
        words = {
            "rules": self._rules,
            "peptides": ". They were read as DNA: for peptides, set alphabet=protein" * is_guessed,
        }
        self.warnings += (
            _WARNINGS[name].format(queries=_count_and_first(own), **words) for name, own in notes.items() if own
        )
        return SearchSummary(**figures, program=self._rules.program, matrix=self._rules.matrix)

    @cached_property
    def _rules(self) -> Rules:
        return choose_rules(self)

    @property
    def _method(self) -> type[SeededSearch | ScanningSearch]:
        return SeededSearch if self._rules.mode == "seeded" else ScanningSearch


def _count_and_first(notes: list[pa.RecordBatch]) -> str:
    return f"{sum(note['count'][0].as_py() for note in notes)}, the first {notes[0]['first'][0].as_py()!r}"
