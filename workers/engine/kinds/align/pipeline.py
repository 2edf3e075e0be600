"""`align`: read both roles in step, align their pairs in tasks, and keep the rows in input order."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp import tasks as pairing
from workers.engine.algorithms.dp.aligner import Aligner, Alignments, Spans
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.engine.contract.pipeline import Emit, Pipeline, Rows, add_totals, totals
from workers.engine.contract.shards import even_shards, overlap
from workers.engine.device.arrays import Ints
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.composition import opening_lengths
from workers.engine.input.mates import StepCheck, find_mates, opening_headers
from workers.engine.input.names import told_apart
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import Reader
from workers.engine.input.stream import Group, RecordStream, lengths_of
from workers.engine.kinds.align.choices import ChosenAlphabet, build_aligner, choose_alphabet, choose_scores
from workers.engine.kinds.align.queries import QueryFiles, QueryJoiner
from workers.engine.kinds.align.rows import alignment_rows, letter_rows
from workers.engine.kinds.align.sides import Side, load_queries, load_targets
from workers.engine.kinds.align.spec import LETTERS, QUERIES, AlignParams, AlignSummary
from workers.engine.kinds.align.strands import MISSED, missed_on_other_strand, strand_warning
from workers.engine.kinds.align.zipped_targets import told_apart_in_turn

_OPENING_BYTES = 4096

_Pairs = tuple[Group, list[Batch]]
"""Some queries, and their own targets if they have any."""


class _Task(NamedTuple):
    queries: Side
    targets: Side
    crossed: bool
    first: int
    pairs: range
    done: float
    """The share of the job that is done with it."""


def _zipped(queries: RecordStream, targets: RecordStream, letters: int) -> Iterator[_Pairs]:
    yield from ((own, others.batches) for own, others in queries.in_step(targets, letters))
    if queries.taken and queries.count_all() != targets.count_all():
        raise InputError(
            f"there are {queries.taken:,} queries and {targets.taken:,} targets: pairing=zip needs as many "
            "of each, or one target; pairing=all aligns every query with every target"
        )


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
    _mates_strayed = False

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
        with self._paired() as (held, groups):
            if held:
                return even_shards((queries.lengths + 1.0 for queries, _ in groups), count, sum(map(len, held)))
            cells = ((queries.lengths + 1.0) * (lengths_of(targets) + 1.0) for queries, targets in groups)
            return even_shards(cells, count)

    def run(self, shard: range) -> Iterator[Rows]:
        self.warnings += self._alphabet.warnings
        yield totals(pairs=0, alignments=0, total_score=0, matches=0, columns=0)
        for rows, done in self.device.map(self._align, self._tasks(shard)):
            yield from rows
            self.progress(done)
        yield totals(mates=len(self._query_files.layouts), strays=int(self._mates_strayed))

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

    @property
    def _letters(self) -> Alphabet:
        return Alphabet.NUCLEOTIDE if self._alphabet.name == "dna" else Alphabet.PROTEIN

    @cached_property
    def _query_files(self) -> QueryFiles:
        def opening(file: Input) -> list[bytes]:
            with closing(iter(replace(self.reader(file, self._letters), chunk_bytes=_OPENING_BYTES))) as batches:
                return opening_headers(batches)

        files = self.job.inputs["queries"]
        return QueryFiles(find_mates([*map(opening, files)]) if self._alphabet.name == "dna" else {}, len(files))

    def _queries(self) -> Generator[Batch]:
        params, files, number = self.params, self._query_files, 0
        by_quality, in_step = params.scoring == "quality", StepCheck(files.layouts)
        for index, file in enumerate(self.job.inputs["queries"]):
            qualities = OffsetCheck(params.quality_offset) if by_quality or params.keep_letters else None
            files.begin(index, number)
            for batch in self.read(self.reader(file, self._letters, qualities)):
                if by_quality and batch.qualities is None:
                    raise InputError("scoring=quality needs queries in FASTQ", file.name)
                in_step.see(index, batch)
                number += len(batch)
                yield batch
            if (stray := in_step.first_stray_pair(index)) is not None:
                self._mates_strayed = True
                self.warnings.append(
                    f"{file.name}: its first records are named as mates, but pair {stray + 1:,} has two names "
                    "or lacks a read, so SAM marks no pairs: if they are mates, put them back in step"
                )

    def _targets(self, read: Callable[[Reader], Iterator[Batch]]) -> Generator[Batch]:
        for file in self.job.inputs["targets"]:
            reader = self.reader(file, self._letters)
            yield from read(reader)
            if not reader.records:
                raise InputError("the file holds no targets", file.name)

    @contextmanager
    def _paired(self) -> Iterator[tuple[list[Batch] | None, Iterator[_Pairs]]]:
        """The targets, if every query meets them all; and groups of queries, with their own targets if not."""
        letters = self._aligner.kernels.TASK_LETTERS
        with self.stream("queries", self._queries()) as queries, closing(self._targets(self.read)) as batches:
            alone = ((group, list[Batch]()) for group in queries.groups(letters))
            if self.params.pairing == "all":
                yield told_apart(self.hold("targets", batches)), alone
                return
            targets = RecordStream(told_apart_in_turn(batches, partial(self._targets, iter)))
            if targets.look_ahead(records=2) == 1:
                yield self.hold("targets", targets.take(1).batches), alone
            else:
                yield None, _zipped(queries, targets, letters)

    def _tasks(self, shard: range) -> Iterator[_Task]:
        aligner, params = self._aligner, self.params
        with self._paired() as (held, groups):
            every_target = load_targets(aligner, params, held) if held else None
            if held:
                self.device.synchronize()
                held.clear()
            crossed, pairs_each = every_target is not None, len(every_target.lengths) if every_target else 1

            def own_groups() -> Iterator[tuple[_Pairs, range]]:
                for queries, targets in groups:
                    if own := overlap(shard, queries.first * pairs_each, queries.records * pairs_each):
                        yield (queries, targets), own
                    if (queries.first + queries.records) * pairs_each >= shard.stop:
                        return

            def load(entry: tuple[_Pairs, range]) -> tuple[Side, Side, int, range, float, float]:
                ((batches, first, before, after), own_targets), own = entry
                targets = every_target or load_targets(aligner, params, own_targets)
                return load_queries(aligner, params, batches), targets, first * pairs_each, own, before, after

            for queries, targets, first, own, before, after in self.device.map(load, own_groups()):
                for pairs, share in pairing.cut(aligner, queries.lengths, targets.lengths, crossed, own):
                    yield _Task(queries, targets, crossed, first, pairs, before + (after - before) * share)

    def _align(self, task: _Task) -> tuple[Iterable[Rows], float]:
        params, queries = self.params, np.arange(task.pairs.start, task.pairs.stop)
        queries, targets = np.divmod(queries, len(task.targets.lengths)) if task.crossed else (queries, queries)
        found, reverse = self._better_strand(task.queries, queries, task.targets.spans(targets))
        rows = [*self._check_strands(task, queries, targets, found)]
        if params.min_score is not None:
            kept = np.flatnonzero(found.results[layout.SCORE] >= params.min_score)
            found, reverse, queries, targets = found.take(kept), reverse[kept], queries[kept], targets[kept]

        sides = (task.queries, queries), (task.targets, targets)
        sums = found.results.sum(axis=1, dtype=np.int64).tolist()
        matches, columns = (sums[layout.MATCHES], sums[layout.COLUMNS]) if params.cigar else (0, 0)
        figures = {"pairs": len(task.pairs), "alignments": len(queries), "total_score": sums[layout.SCORE]}
        rows.append(totals(**figures, matches=matches, columns=columns))
        if params.pairing == "all" or self._query_files.layouts:
            first_query = task.first // len(task.targets.lengths) if task.crossed else task.first
            rows.append(Rows(QUERIES.name, self._query_files.rows(first_query + queries)))
        if params.keep_letters:
            offset = params.quality_offset or DEFAULT_OFFSET
            rows.append(Rows(LETTERS.name, letter_rows(*sides, found, reverse, offset)))
        return chain(alignment_rows(self._aligner.scheme.mode, *sides, found, reverse), rows), task.done

    def _check_strands(self, task: _Task, queries: Ints, targets: Ints, found: Alignments) -> Iterator[Rows]:
        if self._alphabet.name == "dna" and self.params.strand == "forward":
            sides = (task.queries, queries), (task.targets, targets)
            if missed := missed_on_other_strand(self._aligner, task.first + task.pairs.start, *sides, found.results):
                yield Rows(MISSED, missed)

    def _better_strand(self, side: Side, records: Ints, targets: Spans) -> tuple[Alignments, Ints]:
        """The alignments, and 1 for those of the reverse complement."""
        count, queries = len(records), side.spans(records)
        if not side.reverse_end:
            return self._aligner.align(queries, targets), np.zeros(count, np.int64)
        offsets = np.append(queries.offsets, side.reverse_end - queries.offsets - queries.lengths)
        both = self._aligner.align(
            Spans(queries.codes, offsets, np.tile(queries.lengths, 2)),
            Spans(targets.codes, np.tile(targets.offsets, 2), np.tile(targets.lengths, 2)),
        )
        reverse = both.results[layout.SCORE].reshape(2, count).argmax(axis=0)
        return both.take(np.arange(count) + count * reverse), reverse
