"""Batch records. Each change of a sample's job rewrites one, so the list of samples is kept apart."""

from functools import partial
from typing import cast

import redis

from workers.store.database import Page, Transaction, key, load, load_all, page, texts
from workers.store.errors import NotFoundError
from workers.store.records.batches import BatchContents, BatchRecord

_record = partial(key, "batch")  # id: JSON
_contents = partial(key, "batch-contents")  # id: JSON
_index = partial(key, "batches")  # project: index of ids
_by_idempotency_key = partial(key, "batch-idempotency")  # project, digest of the key: id


def _not_found(batch_id: str) -> NotFoundError:
    return NotFoundError(f"there is no batch with the id {batch_id[:64]!r}")


class Batches:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def get(self, project: str, batch_id: str, tx: Transaction | None = None) -> BatchRecord:
        """In a transaction, as that has left it so far."""
        name = _record(batch_id)
        if tx and name in tx.drafts:
            return cast(BatchRecord, tx.drafts[name])
        batch = load(tx.watch(name) if tx else self._redis, BatchRecord, name)
        if batch is None or batch.project != project:
            raise _not_found(batch_id)
        return batch

    def contents(self, batch: BatchRecord) -> BatchContents:
        if contents := load(self._redis, BatchContents, _contents(batch.id)):
            return contents
        raise _not_found(batch.id)

    def find_submitted(self, tx: Transaction, project: str, idempotency_key: str) -> BatchRecord | None:
        name = _by_idempotency_key(project, idempotency_key)
        batch_id = tx.watch(name).get(name)
        return load(self._redis, BatchRecord, _record(texts([batch_id])[0])) if batch_id else None

    def page(self, project: str, cursor: str | None, limit: int) -> Page[BatchRecord]:
        ids, following = page(self._redis, [_index(project)], cursor, limit)
        return Page(load_all(self._redis, BatchRecord, [*map(_record, ids)]), following)

    def add(self, tx: Transaction, batch: BatchRecord, contents: BatchContents) -> None:
        self.save(tx, batch)
        tx.writes.set(_contents(batch.id), contents.model_dump_json())
        tx.writes.zadd(_index(batch.project), {batch.id: 0})
        if batch.idempotency:
            tx.writes.set(_by_idempotency_key(batch.project, batch.idempotency.key), batch.id)

    def save(self, tx: Transaction, batch: BatchRecord) -> None:
        tx.drafts[_record(batch.id)] = batch
        tx.writes.set(_record(batch.id), batch.model_dump_json())

    def remove(self, tx: Transaction, batch: BatchRecord) -> None:
        tx.writes.delete(_record(batch.id), _contents(batch.id))
        tx.writes.zrem(_index(batch.project), batch.id)
        if batch.idempotency:
            tx.writes.delete(_by_idempotency_key(batch.project, batch.idempotency.key))
