"""Reads both roles in step, and cuts their pairs into shards and tasks."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dp.tasks import cut
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Pipeline
from workers.engine.contract.shards import even_shards, overlap
from workers.engine.input.batch import Batch
from workers.engine.input.names import told_apart
from workers.engine.input.reader import Reader
from workers.engine.input.stream import Group, RecordStream, in_step, lengths_of
from workers.engine.kinds.align.reading import QueryReader
from workers.engine.kinds.align.sides import Side, load_queries, load_targets
from workers.engine.kinds.align.spec import AlignParams
from workers.engine.kinds.align.zipped_targets import told_apart_in_turn

_Paired = tuple[Group, list[Batch]]
"""Some queries, and their own targets if they have any."""


class Task(NamedTuple):
    queries: Side
    targets: Side
    crossed: bool
    first: int
    pairs: range
    done: float
    """The share of the job that is done with it."""


@dataclass(frozen=True)
class Pairs:
    pipeline: Pipeline[AlignParams]
    aligner: Aligner
    queries: QueryReader

    def shards(self, count: int) -> list[range]:
        with self._paired() as (held, groups):
            if held:
                return even_shards((queries.lengths + 1.0 for queries, _ in groups), count, sum(map(len, held)))
            cells = ((queries.lengths + 1.0) * (lengths_of(targets) + 1.0) for queries, targets in groups)
            return even_shards(cells, count)

    def tasks(self, shard: range) -> Iterator[Task]:
        aligner, params = self.aligner, self.pipeline.params
        with self._paired() as (held, groups):
            every_target = load_targets(aligner, params, held) if held else None
            if held:
                aligner.device.synchronize()
                held.clear()
            crossed, pairs_each = every_target is not None, len(every_target.lengths) if every_target else 1

            def own_groups() -> Iterator[tuple[_Paired, range]]:
                for queries, targets in groups:
                    if own := overlap(shard, queries.first * pairs_each, queries.records * pairs_each):
                        yield (queries, targets), own
                    if (queries.first + queries.records) * pairs_each >= shard.stop:
                        return

            def load(entry: tuple[_Paired, range]) -> tuple[Side, Side, int, range, float, float]:
                ((batches, first, before, after), own_targets), own = entry
                targets = every_target or load_targets(aligner, params, own_targets)
                return load_queries(aligner, params, batches), targets, first * pairs_each, own, before, after

            for queries, targets, first, own, before, after in aligner.device.map(load, own_groups()):
                for pairs, share in cut(aligner, queries.lengths, targets.lengths, crossed, own):
                    yield Task(queries, targets, crossed, first, pairs, before + (after - before) * share)

    @contextmanager
    def _paired(self) -> Iterator[tuple[list[Batch] | None, Iterator[_Paired]]]:
        """The targets, if every query meets them all; and groups of queries, with their own targets if not."""
        pipeline, letters = self.pipeline, self.aligner.kernels.TASK_LETTERS
        with (
            pipeline.stream("queries", self.queries.batches()) as queries,
            closing(self._targets(pipeline.read)) as batches,
        ):
            alone = ((group, list[Batch]()) for group in queries.groups(letters))
            if pipeline.params.pairing == "all":
                yield told_apart(pipeline.hold("targets", batches)), alone
                return
            targets = RecordStream(told_apart_in_turn(batches, partial(self._targets, iter)))
            if targets.look_ahead(records=2) == 1:
                yield pipeline.hold("targets", targets.take(1).batches), alone
            else:
                yield None, _zipped(queries, targets, letters)

    def _targets(self, read: Callable[[Reader], Iterator[Batch]]) -> Generator[Batch]:
        for file in self.pipeline.job.inputs["targets"]:
            reader = self.pipeline.reader(file, self.queries.alphabet)
            yield from read(reader)
            if not reader.records:
                raise InputError("the file holds no targets", file.name)


def _zipped(queries: RecordStream, targets: RecordStream, letters: int) -> Iterator[_Paired]:
    yield from ((own, others.batches) for own, others in in_step([queries, targets], letters))
    if queries.taken and queries.count_all() != targets.count_all():
        raise InputError(
            f"there are {queries.taken:,} queries and {targets.taken:,} targets: pairing=zip needs as many "
            "of each, or one target; pairing=all aligns every query with every target"
        )
