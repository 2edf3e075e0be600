"""Where a job's tables are kept: small ones in Redis, the rest as blobs."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, cast

import redis

from workers.engine.host import disk
from workers.engine.kinds import KINDS
from workers.store.backends.blobs import Blobs
from workers.store.backends.database import Transaction, key, scan, texts, transact
from workers.store.backends.directory import SCRATCH, TABLES
from workers.store.errors import DamagedError, DamagedPartError, NotFoundError, StoreFullError
from workers.store.records.jobs import JobRecord, TableRecord
from workers.store.records.workers import Memory
from workers.store.work.jobs import Jobs

if TYPE_CHECKING:
    import pyarrow as pa

    from workers.engine.device.arrays import Ints
    from workers.store.output.tables import TableReader

MAX_TABLE_IN_REDIS = 16 * 2**20
FULL_SHARE = 0.9
"""Of Redis's memory. The rest lets jobs end and be deleted, as at its limit it refuses every transaction."""
_CHECKED_AT_ONCE = 20

_table = partial(key, "table")  # job, table: its bytes
_checksums = partial(key, "checksums")  # job: hash of a table's name to its checksums
_UNCHECKED = key("jobs-unchecked")  # set of the jobs whose tables format 1 stored, with no checksums


class WrittenTable(NamedTuple):
    record: TableRecord
    content: bytes
    """Empty if it went to a blob."""
    checksums: bytes = b""


def redis_memory(client: redis.Redis) -> Memory:
    memory = client.info("memory")
    return Memory(used=memory["used_memory"], total=memory.get("maxmemory") or memory.get("total_system_memory", 0))


def check_redis_room(client: redis.Redis) -> None:
    memory = redis_memory(client)
    if 0 < memory.total * FULL_SHARE < memory.used:
        raise StoreFullError("the server's Redis is full: delete old jobs, or raise its maxmemory")


class Results:
    def __init__(self, client: redis.Redis, blobs: Blobs, redis_share: float) -> None:
        self._redis, self._blobs, self._redis_share = client, blobs, redis_share
        self._jobs, self._has_room_until = Jobs(client), 0.0
        self._suspects: dict[tuple[str, str], int | None] = {}

    def redis_memory(self) -> Memory:
        return redis_memory(self._redis)

    def room(self) -> int:
        """The size of the largest table that may go to Redis now."""
        memory = self.redis_memory()
        in_memory = int(memory.total * min(self._redis_share, FULL_SHARE) - memory.used)
        # Jobs that were accepted may use half of the reserve. Each has several tables, and Redis writes them twice.
        on_disk = (self._blobs.space.spare() + disk.RESERVED_BYTES // 2) // 16
        return min(MAX_TABLE_IN_REDIS, in_memory, on_disk)

    def check_room(self) -> None:
        """For another job. A batch asks for each of its samples, so a yes holds for a moment."""
        if time.monotonic() > self._has_room_until:
            check_redis_room(self._redis)
            self._blobs.space.check()
            self._has_room_until = time.monotonic() + 0.05

    def unsettled(self) -> list[str]:
        """The names of attempts that have not been tidied. Each makes its scratch folder before it writes."""
        return [folder.name for folder in self._blobs.path(SCRATCH).iterdir()]

    def tidy(self, attempt_name: str, job: JobRecord | None) -> None:
        """Delete what an attempt wrote to disk, but for what its job, as stored now, still needs."""
        if job and job.needs(attempt_name):
            return
        is_result = job and f"{TABLES}/{attempt_name}" in folders(job)
        if is_result or self._blobs.release(f"{TABLES}/{attempt_name}"):
            self._blobs.release(f"{SCRATCH}/{attempt_name}")

    def add(self, tx: Transaction, job: JobRecord, tables: dict[str, WrittenTable]) -> None:
        for name, table in tables.items():
            if table.content:
                tx.writes.set(_table(job.id, name), table.content)
            if table.checksums:
                tx.writes.hset(_checksums(job.id), name, table.checksums)

    def remove(self, tx: Transaction, job: JobRecord) -> None:
        for name in job.tables:
            tx.writes.unlink(_table(job.id, name))
        tx.writes.delete(_checksums(job.id))
        for folder in folders(job):
            self._blobs.discard(tx, folder)

    def read(self, job: JobRecord, table: str, start: int, stop: int) -> bytes:
        """As much of the range as there is, unchecked."""
        if not (blob := job.tables[table].blob):
            return cast(bytes, self._redis.getrange(_table(job.id, table), start, stop - 1))
        try:
            return self._blobs.read(blob, start, stop)
        except FileNotFoundError:
            return b""

    def rows(
        self, job: JobRecord, table: str, offset: int = 0, limit: int | None = None, columns: Sequence[int] = ()
    ) -> "Iterator[pa.RecordBatch]":
        """Damage that is met on the way breaks a download off. It is noted, so that the next is refused at once."""
        with self._explaining(job, table):
            batches = self._reader(job, table).rows(offset, limit, columns, self._suspects.get((job.id, table)))
        return self._explained(job, table, batches)

    def take(
        self, job: JobRecord, table: str, numbers: "Iterable[Ints]", columns: Sequence[int] = ()
    ) -> "Iterator[pa.RecordBatch]":
        with self._explaining(job, table):
            return self._explained(job, table, self._reader(job, table).take(numbers, columns))

    def verify(self, job: JobRecord, table: str) -> bytes:
        """Check all of a table that has rows, and return its checksums."""
        with self._explaining(job, table):
            return self._reader(job, table).verify()

    def _reader(self, job: JobRecord, table: str) -> "TableReader":
        from workers.store.output.tables import TableReader  # a worker's parent can do without Arrow

        checksums = cast(bytes | None, self._redis.hget(_checksums(job.id), table))
        return TableReader(job.tables[table], partial(self.read, job, table), checksums, table_schema(job, table))

    def _explained(self, job: JobRecord, table: str, batches: "Iterator[pa.RecordBatch]") -> "Iterator[pa.RecordBatch]":
        with self._explaining(job, table):
            yield from batches

    @contextmanager
    def _explaining(self, job: JobRecord, table: str) -> Iterator[None]:
        try:
            yield
        except DamagedPartError as error:
            if not self._jobs.find(job.id):
                raise NotFoundError(f"the table {table!r} of job {job.id} is no longer stored") from None
            self._suspects[job.id, table] = error.batch
            raise DamagedError(
                f"the table {table!r} of job {job.id} is damaged in the server's store: submit the job again"
            ) from None

    def list_unchecked(self) -> None:
        for ids in job_ids(self._redis):
            self._redis.sadd(_UNCHECKED, *ids)

    def has_checksums(self, job: JobRecord, table: str) -> bool:
        return self._redis.hexists(_checksums(job.id), table)

    def add_checksums(self) -> bool:
        """To the tables of a few more jobs that format 1 stored, if they are well formed. False once none is left."""
        ids = texts(self._redis.srandmember(_UNCHECKED, _CHECKED_AT_ONCE))

        def steps(tx: Transaction) -> None:
            tx.writes.srem(_UNCHECKED, *ids)
            for job in filter(None, (self._jobs.find(job_id, tx) for job_id in ids)):
                for name in (name for name, table in job.tables.items() if table.rows):
                    with suppress(DamagedError, NotFoundError):
                        tx.writes.hset(_checksums(job.id), name, self.verify(job, name))

        if ids:
            transact(self._redis, steps)
        return bool(ids)


def job_ids(client: redis.Redis) -> Iterator[list[str]]:
    """Of all projects, some at a time."""
    return ([name.rpartition(":")[2] for name in names] for names in scan(client, key("job", "*")))


def table_schema(job: JobRecord, table: str) -> "pa.Schema":
    return next(each.schema for each in KINDS[job.kind].tables if each.name == table)


def folders(job: JobRecord) -> set[str]:
    return {table.blob.rpartition("/")[0] for table in job.tables.values() if table.blob}
