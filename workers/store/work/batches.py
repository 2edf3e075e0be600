"""Batch records.

A batch's counts are kept apart, and only ever added to, so that its jobs' transactions never conflict over it.
"""

from functools import partial
from itertools import chain

import redis

from workers.engine.kinds import KINDS
from workers.store.backends.database import Page, Transaction, key, load, page, texts
from workers.store.errors import no_such
from workers.store.records.batches import SAMPLE_STATUSES, BatchContents, BatchRecord, BatchSample, RepairRecord
from workers.store.records.jobs import JobRecord, Status

_record = partial(key, "batch")  # id: JSON
_contents = partial(key, "batch-contents")  # id: JSON
_counts = partial(key, "batch-counts")  # id: hash of status, or `replaced`, to a number of jobs
_empty = partial(key, "batch-empty")  # id: set of the jobs that succeeded on no reads
_repairs = partial(key, "batch-repairs")  # id: hash of a repair's id to JSON
_repair_keys = partial(key, "batch-repair-keys")  # id: hash of the digest of an idempotency key to a repair's id
_UNENDED = key("batches-unended")  # set of ids
_index = partial(key, "batches")  # project: index of ids
_by_idempotency_key = partial(key, "batch-idempotency")  # project, digest of the key: id
_SIFTED_AT_ONCE = 200


def _has_all(batch: BatchRecord, words: list[str]) -> bool:
    labels = (f"{name}={value}" for name, value in batch.metadata.items())
    text = " ".join([batch.id, batch.kind, *labels, *chain(*batch.references.values())]).casefold() if words else ""
    return all(word in text for word in words)


class Batches:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def find(self, batch_id: str, tx: Transaction | None = None) -> BatchRecord | None:
        if tx:
            tx.watch(_record(batch_id))
        return next(iter(self._find_all([batch_id])), None)

    def _find_all(self, ids: list[str]) -> list[BatchRecord]:
        """Each with its counts of the same moment, since a repair changes both."""
        with self._redis.pipeline() as reads:
            for batch_id in ids:
                reads.get(_record(batch_id))
                reads.hmget(_counts(batch_id), [*SAMPLE_STATUSES, "replaced"])
                reads.scard(_empty(batch_id))
            replies = reads.execute()
        batches = []
        for text, counts, empty in zip(replies[::3], replies[1::3], replies[2::3], strict=True):
            if text:
                *jobs, replaced = (int(n or 0) for n in counts)
                by_status = dict(zip(SAMPLE_STATUSES, jobs, strict=True))
                batches.append(BatchRecord.model_validate_json(text).counted(by_status, empty, replaced))
        return batches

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
        batch_id = tx.get(name)
        return self.find(texts([batch_id])[0]) if batch_id else None

    def page(
        self, project: str, cursor: str | None, limit: int, status: Status | None = None, search: str = ""
    ) -> Page[BatchRecord]:
        """Batches are few beside jobs, so filters read them instead of an index."""
        words, found = search.casefold().split(), list[BatchRecord]()
        while True:
            ids, cursor = page(self._redis, [_index(project)], cursor, _SIFTED_AT_ONCE if status or words else limit)
            found += (each for each in self._find_all(ids) if status in (None, each.status) and _has_all(each, words))
            if len(found) > limit:
                return Page(found[:limit], found[limit - 1].id)
            if not cursor or len(found) == limit:
                return Page(found, cursor)

    def add(self, tx: Transaction, batch: BatchRecord, contents: BatchContents) -> None:
        self.save(tx, batch, contents)
        self.count(tx, batch.id, "queued", batch.jobs)
        tx.writes.zadd(_index(batch.project), {batch.id: 0})
        if batch.idempotency:
            tx.writes.set(_by_idempotency_key(batch.project, batch.idempotency.key), batch.id)

    def count(self, tx: Transaction, batch_id: str, status: str, samples: int) -> None:
        tx.writes.hincrby(_counts(batch_id), status, samples)

    def recount(self, tx: Transaction, batch_id: str, before: JobRecord, job: JobRecord | None) -> None:
        """After a change of a job's status. `job` is None if it is being deleted."""
        if before.replaced_by:  # it has ended, so this is its deletion
            self.count(tx, batch_id, "replaced", -1)
            return
        self.count(tx, batch_id, before.status, -1)
        self.count(tx, batch_id, job.status if job else "deleted", 1)
        if job is None:
            tx.writes.srem(_empty(batch_id), before.id)
        elif KINDS[job.kind].had_no_reads(job.summary):
            tx.writes.sadd(_empty(batch_id), job.id)

    def count_rerun(self, tx: Transaction, batch_id: str, sample: BatchSample, job: JobRecord | None) -> None:
        """The sample and its job are as they were before."""
        self.count(tx, batch_id, "queued", 1)
        if sample.job:
            self.count(tx, batch_id, job.status if job else "deleted", -1)
        if job:
            self.count(tx, batch_id, "replaced", 1)
            tx.writes.srem(_empty(batch_id), job.id)

    def add_repair(self, tx: Transaction, batch: BatchRecord, repair: RepairRecord) -> None:
        tx.writes.hset(_repairs(batch.id), repair.id, repair.model_dump_json())
        if repair.idempotency:
            tx.writes.hset(_repair_keys(batch.id), repair.idempotency.key, repair.id)

    def find_repair(self, batch: BatchRecord, idempotency_key: str) -> RepairRecord | None:
        repair_id = self._redis.hget(_repair_keys(batch.id), idempotency_key)
        return next(iter(self._find_repairs(batch, texts(filter(None, [repair_id])))), None)

    def repairs(self, batch: BatchRecord, cursor: str | None = None, limit: int | None = None) -> Page[RepairRecord]:
        """Newest first."""
        ids = [id_ for id_ in texts(self._redis.hkeys(_repairs(batch.id))) if not cursor or id_ < cursor]
        first = sorted(ids, reverse=True)[:limit]
        return Page(self._find_repairs(batch, first), first[-1] if len(first) < len(ids) else None)

    def _find_repairs(self, batch: BatchRecord, ids: list[str]) -> list[RepairRecord]:
        found = self._redis.hmget(_repairs(batch.id), ids) if ids else []
        return [RepairRecord.model_validate_json(text) for text in found if text]

    def save(self, tx: Transaction, batch: BatchRecord, contents: BatchContents | None = None) -> None:
        """Contents change only with the record, so whoever watches that has watched both."""
        tx.writes.set(_record(batch.id), batch.model_dump_json(exclude={"counts", "progress", "replaced"}))
        if contents:
            tx.writes.set(_contents(batch.id), contents.model_dump_json())
        (tx.writes.srem if batch.ended else tx.writes.sadd)(_UNENDED, batch.id)

    def remove(self, tx: Transaction, batch: BatchRecord) -> None:
        tx.writes.delete(*(name(batch.id) for name in (_record, _contents, _counts, _empty, _repairs, _repair_keys)))
        tx.writes.srem(_UNENDED, batch.id)
        tx.writes.zrem(_index(batch.project), batch.id)
        if batch.idempotency:
            tx.writes.delete(_by_idempotency_key(batch.project, batch.idempotency.key))
