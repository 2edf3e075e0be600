"""The shape of every job: plan the shards, run each as a stream of Arrow batches, merge."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import ClassVar, Generic, NamedTuple, TypeVar, cast

import pyarrow as pa

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input, Job, Outcome
from workers.engine.contract.progress import Progress
from workers.engine.contract.shards import EVERYTHING
from workers.engine.contract.spec import Kind, Params, Summary
from workers.engine.device import Device
from workers.engine.device.resident import Ref
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.copies import CopyCheck
from workers.engine.input.inflate.host import likely_text_bytes
from workers.engine.input.parse.grammar import Gaps
from workers.engine.input.qualities import OffsetCheck
from workers.engine.input.reader import AnyBatch, Reader
from workers.engine.input.stream import RecordStream

P = TypeVar("P", bound=Params)
B = TypeVar("B", bound=AnyBatch)

TOTALS, _WARNINGS = "totals", "warnings"

MAX_SHARDS = 256
_SHARDS_PER_WORKER = 4
"""So that workers finish together, though weights are rough and cards differ."""
_LONG_SHARD_SECONDS = 60
"""Other jobs wait for a shard to end, and a crash loses one."""
_LETTERS_READ_PER_SECOND = 4e8
"""By one thread."""


class Rows(NamedTuple):
    table: str
    batch: pa.RecordBatch


Emit = Callable[[str, pa.RecordBatch], None]
"""Takes a table's name and its next rows."""


class Pipeline(ABC, Generic[P]):
    """One job on one device.

    In a spread job, each shard and the merge has an object of its own, maybe on another host. So shards
    tell `merge` everything through the rows they yield, in tables of their own where need be.
    """

    self_tests: ClassVar[tuple[Params, ...]]
    """Parameters that between them reach every kernel."""
    self_test_letters: ClassVar[str] = "ACGT" * 30 + "N"
    reading_share: ClassVar[float] = 1
    """About how much of the job is done once its inputs are read."""

    def __init__(self, job: Job, device: Device, progress: Progress) -> None:
        self.job, self.device, self.params = job, device, cast(P, job.params)
        self.warnings: list[str] = []
        self._report, self._done = progress, 0.0
        self._sizes = {role: sum(file.path.stat().st_size for file in files) for role, files in job.inputs.items()}
        self._roles = defaultdict[Input, list[str]](list)
        for role, files in job.inputs.items():
            for file in files:
                self._roles[file].append(role)
        self._positions, self._read = Counter[Input](), Counter[str]()

    def seconds(self) -> float:
        """A quick guess at the time that computing takes on this device. A kind that is bound by reading has none."""
        return 0

    def plan(self, count: int) -> list[range]:
        """Up to `count` shards of a heavy job, as `even_shards` gives them. It may read the inputs."""
        return [EVERYTHING]

    @abstractmethod
    def run(self, shard: range) -> Iterator[Rows]:
        """The rows of the shard's units. Its progress counts all units before them as done.

        It need not read beyond them, as the last shard has no end.
        """

    @abstractmethod
    def merge(self, rows: Iterator[Rows], emit: Emit) -> Summary:
        """Turn the rows of all shards, in shard order, into the kind's tables and summary."""

    def reader(self, file: Input, alphabet: Alphabet, qualities: OffsetCheck | None = None) -> Reader:
        gaps = Gaps[self.params.gaps.upper()] if self.params.gaps else Gaps.REFUSE
        return Reader(file, alphabet, self.job.limits, self.device, qualities, gaps)

    def readers(
        self, role: str, alphabet: Alphabet, qualities: Callable[[], OffsetCheck | None], order: Sequence[int] = ()
    ) -> Iterator[Reader]:
        """For each file of a role whose reads are counted, so that none may come twice.

        Small compressed files, such as lanes and mates, are inflated side by side.
        """
        files, copies = self.job.inputs[role], CopyCheck(lambda file: self.reader(file, alphabet))

        def prepare(file: Input) -> Reader:
            reader = replace(self.reader(file, alphabet, qualities()), copies=copies if len(files) > 1 else None)
            return reader.inflate_ahead(min(len(files), self.device.threads))

        return self.device.map(prepare, [files[number] for number in order] or files)

    def read(self, reader: Reader) -> Iterator[Batch]:
        """A file's batches, with its progress and warnings passed on to the job."""
        return self.watched(reader, reader)

    def read_on_device(self, reader: Reader) -> Generator[AnyBatch]:
        """Likewise, for a kind that can take batches that a GPU has parsed."""
        return self.watched(reader, reader.batches(on_device=True))

    def watched(self, reader: Reader, batches: Iterable[B]) -> Generator[B]:
        """Likewise, for batches that the reader has given already, or will."""
        for batch in batches:
            for role in self._roles[reader.file]:
                self._read[role] += reader.position - self._positions[reader.file]
            self._positions[reader.file] = reader.position
            self.progress(self.share_read(*self.job.inputs) * self.reading_share)
            yield batch
        self.warnings += reader.warnings

    @contextmanager
    def stream(self, role: str, batches: Generator[Batch]) -> Iterator[RecordStream]:
        """`batches` are those of the role's files in turn, from `read`."""
        with closing(batches):
            yield RecordStream(batches, partial(self.share_read, role))

    def resident(self, role: str, variant: Hashable, build: Callable[[], Ref]) -> Ref:
        """What `build` makes of a role's files, kept on the device for later jobs with the same."""
        files = self.job.inputs[role]
        if not all(file.identity for file in files):
            return build()
        sources = tuple((file.identity, file.name) for file in files)
        return self.device.resident((self.job.kind.name, sources, self.params.gaps, variant), build)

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

    def letters(self, role: str) -> int:
        """A quick guess, from the sizes of the role's files."""
        return sum(likely_text_bytes(file.path) for file in self.job.inputs[role])

    def share_read(self, *roles: str) -> float:
        return min(sum(self._read[role] for role in roles) / max(sum(self._sizes[role] for role in roles), 1), 1)

    def progress(self, done: float) -> None:
        self._done = max(self._done, done)
        self._report(self._done)


def totals(**figures: int) -> Rows:
    """A shard's share of figures that `merge` adds up."""
    return Rows(TOTALS, pa.record_batch({name: [figure] for name, figure in figures.items()}))


def add_totals(
    rows: Iterable[Rows], emit: Emit, takers: Mapping[str, Callable[[pa.RecordBatch], object]] = {}
) -> dict[str, int]:
    """Add up the `totals` among the rows. The others go to their table's taker, or else to `emit`."""
    figures: Counter[str] = Counter()
    for table, batch in rows:
        if table == TOTALS:
            figures.update(batch.to_pylist()[0])
        elif table in takers:
            takers[table](batch)
        else:
            emit(table, batch)
    return dict(figures)


def load_pipeline(kind: Kind) -> type[Pipeline[Params]]:
    return cast(type[Pipeline[Params]], resolve_name(kind.pipeline))


def plan(job: Job, device: Device, workers: int, shard_seconds: float) -> list[range]:
    """The shards for a pool of such devices: one, unless each would compute for `shard_seconds` or more."""
    if workers < 2:
        return [EVERYTHING]
    pipeline = load_pipeline(job.kind)(job, device, lambda _: None)
    if (seconds := pipeline.seconds()) < 2 * shard_seconds:
        return [EVERYTHING]
    # Each shard may read all the input, and must have more computing than that to show for it.
    reading = sum(map(pipeline.letters, job.inputs)) / (_LETTERS_READ_PER_SECOND * device.threads)
    wanted = max(_SHARDS_PER_WORKER * workers, seconds / _LONG_SHARD_SECONDS)
    count = int(min(wanted, seconds / max(shard_seconds, reading), MAX_SHARDS))
    if count > workers:
        count -= count % workers
    return pipeline.plan(count) if count > 1 else [EVERYTHING]


def execute(job: Job, device: Device, emit: Emit, progress: Progress = lambda _: None) -> Outcome:
    """Run all of a job here. `emit` and `progress` are called on the caller's thread.

    A table with no rows is never emitted. If this raises, the rows so far are no result.
    """
    pipeline = load_pipeline(job.kind)(job, device, progress)
    return _merged(pipeline, pipeline.run(EVERYTHING), emit)


def execute_shard(job: Job, device: Device, shard: range, emit: Emit, progress: Progress) -> None:
    """Emit all that `merge_shards` needs of one shard."""
    pipeline, emit = load_pipeline(job.kind)(job, device, progress), _within_limit(job, emit)
    with closing(_generate(pipeline.run(shard))) as rows:
        for table, batch in rows:
            emit(table, batch)
    emit(_WARNINGS, pa.record_batch({"warning": pipeline.warnings}))


def merge_shards(job: Job, device: Device, rows: Iterable[Rows], emit: Emit) -> Outcome:
    """From what each shard emitted, in shard order, give just what `execute` would."""
    pipeline = load_pipeline(job.kind)(job, device, lambda _: None)

    def without_warnings() -> Iterator[Rows]:
        for each in rows:
            if each.table == _WARNINGS:
                pipeline.warnings += each.batch["warning"].to_pylist()
            else:
                yield each

    return _merged(pipeline, without_warnings(), emit)


def _merged(pipeline: Pipeline[Params], rows: Iterator[Rows], emit: Emit) -> Outcome:
    with closing(_generate(rows)) as rows:
        summary = pipeline.merge(rows, _within_limit(pipeline.job, emit))
    # The order in which warnings arise depends on the device and on the shards.
    return Outcome(summary, sorted(set(pipeline.warnings)))


def _generate(rows: Iterator[Rows]) -> Generator[Rows]:
    yield from rows


def _within_limit(job: Job, emit: Emit) -> Emit:
    emitted, tables = 0, {table.name for table in job.kind.tables}

    def counted(table: str, batch: pa.RecordBatch) -> None:
        nonlocal emitted
        emitted += len(batch) if table in tables else 0
        if emitted > job.limits.max_result_rows:
            raise InputError(f"the result has more rows than the limit of {job.limits.name('max_result_rows')}")
        if len(batch):
            emit(table, batch)

    return counted
