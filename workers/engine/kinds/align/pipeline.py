"""`align`: align the pairs in tasks, and keep the rows in input order."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, product

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.aligner import Aligner, Alignments
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.device.arrays import Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.composition import opening_lengths
from workers.engine.input.qualities import DEFAULT_OFFSET
from workers.engine.kinds.align.choices import ChosenAlphabet, build_aligner, choose_alphabet, choose_scores
from workers.engine.kinds.align.pairs import Pairs, Task
from workers.engine.kinds.align.queries import QueryJoiner
from workers.engine.kinds.align.reading import QueryReader
from workers.engine.kinds.align.rows import alignment_rows, letter_rows
from workers.engine.kinds.align.spec import LETTERS, QUERIES, AlignParams, AlignSummary
from workers.engine.kinds.align.strands import MISSED, better_strand, missed_on_other_strand, strand_warning


def _self_tests() -> Iterator[AlignParams]:
    """Large scores reach the kernels for 32-bit cells."""
    for mode, band, large in product(("local", "global"), (None, 5), (False, True)):
        yield AlignParams.model_validate(
            {"mode": mode, "band": band} | ({"match": 127, "gap_open": 10_000, "gap_extend": 1000} if large else {})
        )
    yield AlignParams(scoring="quality", strand="both", min_score=20, keep_letters=True, pairing="all")
    yield AlignParams(pairing="all", cigar=False)


class AlignPipeline(Pipeline[AlignParams]):
    """A shard is a range of pairs, in the order of their rows."""

    self_tests = tuple(_self_tests())
    reading_share = 0

    def seconds(self) -> float:
        params, lengths = self.params, opening_lengths(self.job.inputs["targets"][0], self.job.limits, self.device)
        columns = lengths if params.band is None else lengths.clip(max=2 * params.band + layout.STRIP_ROWS)
        if params.pairing == "all":
            width = self.letters("targets") * columns.sum() / max(lengths.sum(), 1)
        else:
            width = np.sum(columns * lengths.astype(float)) / max(lengths.sum(), 1)
        strands = 2 if params.strand == "both" else 1
        return float(strands * width * self.letters("queries") / self.device.cells_per_second)

    def plan(self, count: int) -> list[range]:
        return self._pairs.shards(count)

    def run(self, shard: range) -> Iterator[Rows]:
        self.warnings += self._alphabet.warnings
        yield totals(pairs=0, alignments=0, total_score=0, matches=0, columns=0)
        for rows, done in self.device.map(self._align, self._pairs.tasks(shard)):
            yield from rows
            self.progress(done)
        yield totals(mates=len(self._queries.files.layouts), strays=int(self._queries.mates_strayed))

    def merge(self, rows: Iterator[Rows], emit: Emit) -> AlignSummary:
        queries, missed = QueryJoiner(emit), list[pa.RecordBatch]()
        figures = add_totals(rows, emit, {QUERIES.name: queries.add, MISSED: missed.append})
        queries.finish()
        if missed:
            self.warnings.append(strand_warning(missed))
        matches, columns, mates, strays = map(figures.pop, ("matches", "columns", "mates", "strays"))
        return AlignSummary(
            **figures,
            **choose_scores(self.params, self._alphabet.name)._asdict(),
            alphabet=self._alphabet.name,
            mean_score=round(figures["total_score"] / figures["alignments"], 6) if figures["alignments"] else None,
            identity=round(matches / columns, 6) if columns else None,
            paired=bool(mates and not strays),
        )

    @cached_property
    def _alphabet(self) -> ChosenAlphabet:
        return choose_alphabet(self.job, self.params, self.device)

    @cached_property
    def _aligner(self) -> Aligner:
        return build_aligner(self.device, self.params, self._alphabet.name)

    @cached_property
    def _pairs(self) -> Pairs:
        return Pairs(self, self._aligner, self._queries)

    @cached_property
    def _queries(self) -> QueryReader:
        return QueryReader(self, Alphabet.NUCLEOTIDE if self._alphabet.name == "dna" else Alphabet.PROTEIN)

    def _align(self, task: Task) -> tuple[Iterable[Rows], float]:
        params, queries = self.params, np.arange(task.pairs.start, task.pairs.stop)
        queries, targets = np.divmod(queries, len(task.targets.lengths)) if task.crossed else (queries, queries)
        found, reverse = better_strand(self._aligner, task.queries, queries, task.targets.spans(targets))
        rows = [*self._check_strands(task, queries, targets, found)]
        if params.min_score is not None:
            kept = np.flatnonzero(found.results[layout.SCORE] >= params.min_score)
            found, reverse, queries, targets = found.take(kept), reverse[kept], queries[kept], targets[kept]

        sides = (task.queries, queries), (task.targets, targets)
        sums = found.results.sum(axis=1, dtype=np.int64).tolist()
        matches, columns = (sums[layout.MATCHES], sums[layout.COLUMNS]) if params.cigar else (0, 0)
        figures = {"pairs": len(task.pairs), "alignments": len(queries), "total_score": sums[layout.SCORE]}
        rows.append(totals(**figures, matches=matches, columns=columns))
        if params.pairing == "all" or self._queries.files.layouts:
            first_query = task.first // len(task.targets.lengths) if task.crossed else task.first
            rows.append(Rows(QUERIES.name, self._queries.files.rows(first_query + queries)))
        if params.keep_letters:
            offset = params.quality_offset or DEFAULT_OFFSET
            rows.append(Rows(LETTERS.name, letter_rows(*sides, found, reverse, offset)))
        return chain(alignment_rows(self._aligner.scheme.mode, *sides, found, reverse), rows), task.done

    def _check_strands(self, task: Task, queries: Ints, targets: Ints, found: Alignments) -> Iterator[Rows]:
        if self._alphabet.name == "dna" and self.params.strand == "forward":
            sides = (task.queries, queries), (task.targets, targets)
            if missed := missed_on_other_strand(self._aligner, task.first + task.pairs.start, *sides, found.results):
                yield Rows(MISSED, missed)
