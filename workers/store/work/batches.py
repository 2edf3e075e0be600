"""Batch records.

A batch's counts are kept apart, and only ever added to, so that its jobs' transactions never conflict over it.
"""

from functools import partial

import redis

from workers.engine.kinds import KINDS
from workers.store.backends.database import Page, Transaction, key, load, load_all, page, texts
from workers.store.errors import no_such
from workers.store.records.batches import SAMPLE_STATUSES, BatchContents, BatchRecord
from workers.store.records.jobs import JobRecord

_record = partial(key, "batch")  # id: JSON
_contents = partial(key, "batch-contents")  # id: JSON
_counts = partial(key, "batch-counts")  # id: hash of status to a number of jobs
_empty = partial(key, "batch-empty")  # id: set of the jobs that succeeded on no reads
_UNENDED = key("batches-unended")  # set of ids
_index = partial(key, "batches")  # project: index of ids
_by_idempotency_key = partial(key, "batch-idempotency")  # project, digest of the key: id


class Batches:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def find(self, batch_id: str, tx: Transaction | None = None) -> BatchRecord | None:
        name = _record(batch_id)
        batch = load(tx.watch(name) if tx else self._redis, BatchRecord, name)
        return self._counted([batch])[0] if batch else None

    def _counted(self, batches: list[BatchRecord]) -> list[BatchRecord]:
        with self._redis.pipeline() as reads:
            for batch in batches:
                reads.hmget(_counts(batch.id), SAMPLE_STATUSES)
                reads.scard(_empty(batch.id))
            replies = reads.execute()
        return [
            batch.counted({status: int(n or 0) for status, n in zip(SAMPLE_STATUSES, counts, strict=True)}, empty)
            for batch, counts, empty in zip(batches, replies[::2], replies[1::2], strict=True)
        ]

    def get(self, project: str, batch_id: str, tx: Transaction | None = None) -> BatchRecord:
        batch = self.find(batch_id, tx)
        if batch is None or batch.project != project:
            raise no_such("batch", batch_id)
        return batch

    def unended(self) -> list[str]:
        return texts(self._redis.smembers(_UNENDED))

    def contents(self, batch: BatchRecord) -> BatchContents:
        if contents := load(self._redis, BatchContents, _contents(batch.id)):
            return contents
        raise no_such("batch", batch.id)

    def find_submitted(self, tx: Transaction, project: str, idempotency_key: str) -> BatchRecord | None:
        name = _by_idempotency_key(project, idempotency_key)
        batch_id = tx.watch(name).get(name)
        return self.find(texts([batch_id])[0]) if batch_id else None

    def page(self, project: str, cursor: str | None, limit: int) -> Page[BatchRecord]:
        ids, following = page(self._redis, [_index(project)], cursor, limit)
        return Page(self._counted(load_all(self._redis, BatchRecord, [*map(_record, ids)])), following)

    def add(self, tx: Transaction, batch: BatchRecord, contents: BatchContents) -> None:
        self.save(tx, batch)
        self.count(tx, batch.id, "queued", batch.jobs)
        tx.writes.set(_contents(batch.id), contents.model_dump_json())
        tx.writes.zadd(_index(batch.project), {batch.id: 0})
        if batch.idempotency:
            tx.writes.set(_by_idempotency_key(batch.project, batch.idempotency.key), batch.id)

    def count(self, tx: Transaction, batch_id: str, status: str, samples: int) -> None:
        tx.writes.hincrby(_counts(batch_id), status, samples)

    def recount(self, tx: Transaction, batch_id: str, before: JobRecord, job: JobRecord | None) -> None:
        """After a change of a job's status. `job` is None if it is being deleted."""
        self.count(tx, batch_id, before.status, -1)
        self.count(tx, batch_id, job.status if job else "deleted", 1)
        if job is None:
            tx.writes.srem(_empty(batch_id), before.id)
        elif KINDS[job.kind].had_no_reads(job.summary):
            tx.writes.sadd(_empty(batch_id), job.id)

    def save(self, tx: Transaction, batch: BatchRecord) -> None:
        tx.writes.set(_record(batch.id), batch.model_dump_json(exclude={"counts", "progress"}))
        (tx.writes.srem if batch.ended else tx.writes.sadd)(_UNENDED, batch.id)

    def remove(self, tx: Transaction, batch: BatchRecord) -> None:
        tx.writes.delete(_record(batch.id), _contents(batch.id), _counts(batch.id), _empty(batch.id))
        tx.writes.srem(_UNENDED, batch.id)
        tx.writes.zrem(_index(batch.project), batch.id)
        if batch.idempotency:
            tx.writes.delete(_by_idempotency_key(batch.project, batch.idempotency.key))
