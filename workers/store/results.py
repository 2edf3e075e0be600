"""Where a job's tables are kept: small ones in Redis, the rest as blobs."""

from functools import partial
from pathlib import Path
from typing import NamedTuple, cast

import redis

from workers.store.blobs import Blobs
from workers.store.database import Transaction, key
from workers.store.directory import SCRATCH, TABLES
from workers.store.errors import NotFoundError
from workers.store.records.jobs import JobRecord, TableRecord

MAX_TABLE_IN_REDIS = 16 * 2**20

_table = partial(key, "table")  # job, table: its bytes


class WrittenTable(NamedTuple):
    record: TableRecord
    content: bytes
    """Empty if it went to a blob."""


def blob_prefix(job: JobRecord, area: str = TABLES) -> str:
    """Each attempt writes under its own, so one that has lost the job cannot touch the result."""
    return f"{area}/{job.id}.{job.attempts}"


class Results:
    def __init__(self, client: redis.Redis, blobs: Blobs, redis_share: float) -> None:
        self._redis, self._blobs, self._redis_share = client, blobs, redis_share

    def room(self) -> int:
        """The size of the largest table that may go to Redis now."""
        memory = self._redis.info("memory")
        limit = memory.get("maxmemory") or memory.get("total_system_memory", 0)
        return min(MAX_TABLE_IN_REDIS, int(limit * self._redis_share - memory["used_memory"]))

    def scratch(self, job: JobRecord) -> Path:
        return self._blobs.path(blob_prefix(job, SCRATCH))

    def clear_scratch(self, job: JobRecord) -> None:
        self._blobs.delete(blob_prefix(job, SCRATCH))

    def discard(self, job: JobRecord) -> None:
        """Delete all that this attempt wrote to disk."""
        self.clear_scratch(job)
        self._blobs.delete(blob_prefix(job))

    def add(self, tx: Transaction, job: JobRecord, tables: dict[str, WrittenTable]) -> None:
        for name, table in tables.items():
            if table.content:
                tx.writes.set(_table(job.id, name), table.content)

    def remove(self, tx: Transaction, job: JobRecord) -> None:
        for name in job.tables:
            tx.writes.unlink(_table(job.id, name))
        tx.afterwards.append(partial(self.discard, job))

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
