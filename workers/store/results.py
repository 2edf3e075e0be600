"""Where a job's tables are kept: small ones in Redis, the rest as blobs."""

import time
from functools import partial
from typing import NamedTuple, cast

import redis

from workers.store.blobs import Blobs
from workers.store.database import Transaction, key
from workers.store.directory import SCRATCH, TABLES
from workers.store.errors import NotFoundError, StoreFullError
from workers.store.records.jobs import Attempt, JobRecord, TableRecord
from workers.store.records.workers import Memory

MAX_TABLE_IN_REDIS = 16 * 2**20
FULL_SHARE = 0.9
"""Of Redis's memory. The rest lets jobs end and be deleted, as at its limit it refuses every transaction."""

_table = partial(key, "table")  # job, table: its bytes


class WrittenTable(NamedTuple):
    record: TableRecord
    content: bytes
    """Empty if it went to a blob."""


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
        self._has_room_until = 0.0

    def redis_memory(self) -> Memory:
        return redis_memory(self._redis)

    def room(self) -> int:
        """The size of the largest table that may go to Redis now."""
        memory = self.redis_memory()
        return min(MAX_TABLE_IN_REDIS, int(memory.total * min(self._redis_share, FULL_SHARE) - memory.used))

    def check_room(self) -> None:
        """For another job. A batch asks for each of its samples, so a yes holds for a moment."""
        if time.monotonic() > self._has_room_until:
            check_redis_room(self._redis)
            self._has_room_until = time.monotonic() + 0.05

    def unsettled(self) -> list[str]:
        """The names of attempts that have not been tidied. Each makes its scratch folder before it writes."""
        return [folder.name for folder in self._blobs.path(SCRATCH).iterdir()]

    def tidy(self, attempt_name: str, job: JobRecord | None) -> None:
        """Delete what an attempt wrote to disk, but for what its job, as stored now, still needs."""
        if job and any(Attempt(job, step).name == attempt_name and step.status != "waiting" for step in job.steps):
            return
        if not (job and f"{TABLES}/{attempt_name}" in _folders(job)):
            self._blobs.delete(f"{TABLES}/{attempt_name}")
        self._blobs.delete(f"{SCRATCH}/{attempt_name}")

    def add(self, tx: Transaction, job: JobRecord, tables: dict[str, WrittenTable]) -> None:
        for name, table in tables.items():
            if table.content:
                tx.writes.set(_table(job.id, name), table.content)

    def remove(self, tx: Transaction, job: JobRecord) -> None:
        for name in job.tables:
            tx.writes.unlink(_table(job.id, name))
        for folder in _folders(job):
            self._blobs.discard(tx, folder)

    def read(self, job: JobRecord, table: str, start: int, stop: int) -> bytes:
        blob = job.tables[table].blob
        try:
            if blob:
                content = self._blobs.read(blob, start, stop)
            else:
                content = cast(bytes, self._redis.getrange(_table(job.id, table), start, stop - 1))
        except FileNotFoundError:
            content = b""
        if len(content) != stop - start:
            raise NotFoundError(f"the table {table!r} of job {job.id} is no longer stored")
        return content


def _folders(job: JobRecord) -> set[str]:
    return {table.blob.rpartition("/")[0] for table in job.tables.values() if table.blob}
