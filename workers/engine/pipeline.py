"""The shape of every job: plan the shards, run each as a stream of Arrow batches, merge."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from contextlib import closing
from pkgutil import resolve_name
from typing import ClassVar, Generic, NamedTuple, TypeVar, cast

import pyarrow as pa

from workers.engine.device import Device
from workers.engine.device.resident import Ref
from workers.engine.errors import InputError
from workers.engine.job import Input, Job, Outcome
from workers.engine.sequences.alphabets import Alphabet
from workers.engine.sequences.batch import Batch
from workers.engine.sequences.qualities import OffsetCheck
from workers.engine.sequences.reader import Reader
from workers.engine.spec import Kind, Params, Summary

P = TypeVar("P", bound=Params)

TOTALS = "totals"


class Rows(NamedTuple):
    table: str
    batch: pa.RecordBatch


Emit = Callable[[str, pa.RecordBatch], None]
"""Takes a table's name and its next rows."""
Progress = Callable[[float], None]
"""Takes the share of the job that is done, from 0 to 1."""


class Pipeline(ABC, Generic[P]):
    """One job on one device.

    Shards tell `merge` everything through the rows they yield, in tables of their own where need
    be, so that they can run in other processes.
    """

    rehearsals: ClassVar[tuple[Params, ...]]
    """Parameters that between them reach every kernel."""
    rehearsal_letters: ClassVar[str] = "ACGT" * 30 + "N"
    reading_share: ClassVar[float] = 1
    """About how much of the job is done once its inputs are read."""

    def __init__(self, job: Job, device: Device, progress: Progress) -> None:
        self.job, self.device, self.params = job, device, cast(P, job.params)
        self.warnings: list[str] = []
        self._report, self._done = progress, 0.0
        self._sizes = {file: file.path.stat().st_size for files in job.inputs.values() for file in files}
        self._positions = dict.fromkeys(self._sizes, 0)

    def plan(self) -> int:
        """The number of shards."""
        return 1

    @abstractmethod
    def run(self, shard: int) -> Iterator[Rows]: ...

    @abstractmethod
    def merge(self, rows: Iterator[Rows], emit: Emit) -> Summary:
        """Turn the rows of all shards, in shard order, into the kind's tables and summary."""

    def reader(self, file: Input, alphabet: Alphabet, qualities: OffsetCheck | None = None) -> Reader:
        return Reader(file, alphabet, self.job.limits, self.device, qualities)

    def read(self, reader: Reader) -> Iterator[Batch]:
        """A file's batches, with its progress and warnings passed on to the job."""
        for batch in reader:
            self._positions[reader.file] = reader.position
            self.progress(self.share_read(*self.job.inputs) * self.reading_share)
            yield batch
        self.warnings += reader.warnings

    def resident(self, role: str, variant: Hashable, build: Callable[[], Ref]) -> Ref:
        """What `build` makes of a role's files, kept on the device for later jobs with the same."""
        files = self.job.inputs[role]
        if not all(file.identity for file in files):
            return build()
        sources = tuple((file.identity, file.name) for file in files)
        return self.device.resident((self.job.kind.name, sources, variant), build)

    def hold(self, role: str, batches: Iterable[Batch]) -> list[Batch]:
        """All of a role's batches, unless they are too large to keep."""
        held, bases, limits = [], 0, self.job.limits
        for batch in batches:
            held.append(batch)
            bases += batch.bases
            if bases > limits.max_reference_bases:
                raise InputError(
                    f"the {role} have more letters than the limit of {limits.name('max_reference_bases')}: "
                    "are the roles swapped?"
                )
        return held

    def share_read(self, *roles: str) -> float:
        files = [file for role in roles for file in self.job.inputs[role]]
        return min(sum(map(self._positions.__getitem__, files)) / max(sum(map(self._sizes.__getitem__, files)), 1), 1)

    def progress(self, done: float) -> None:
        self._done = max(self._done, done)
        self._report(self._done)


def totals(**figures: int) -> Rows:
    """A shard's share of figures that `merge` adds up."""
    return Rows(TOTALS, pa.record_batch({name: [figure] for name, figure in figures.items()}))


def add_totals(rows: Iterable[Rows], others: Emit) -> dict[str, int]:
    """Add up the `totals` among the rows, and pass the others on."""
    figures: Counter[str] = Counter()
    for table, batch in rows:
        if table == TOTALS:
            figures.update(batch.to_pylist()[0])
        else:
            others(table, batch)
    return dict(figures)


def load_pipeline(kind: Kind) -> type[Pipeline[Params]]:
    return cast(type[Pipeline[Params]], resolve_name(kind.pipeline))


def execute(job: Job, device: Device, emit: Emit, progress: Progress = lambda _: None) -> Outcome:
    """Run all of a job here. `emit` and `progress` are called on the caller's thread.

    A table with no rows is never emitted. If this raises, the rows so far are no result.
    """
    pipeline = load_pipeline(job.kind)(job, device, progress)
    emitted = 0

    def emit_within_limit(table: str, batch: pa.RecordBatch) -> None:
        nonlocal emitted
        emitted += len(batch)
        if emitted > job.limits.max_result_rows:
            raise InputError(f"the result has more rows than the limit of {job.limits.name('max_result_rows')}")
        if len(batch):
            emit(table, batch)

    def run_shards() -> Generator[Rows]:
        for shard in range(pipeline.plan()):
            yield from pipeline.run(shard)

    with closing(run_shards()) as rows:
        summary = pipeline.merge(rows, emit_within_limit)
    return Outcome(summary, list(dict.fromkeys(pipeline.warnings)))
