"""The workers that are alive. Each one's record expires unless it is written again."""

from functools import partial

import redis

from workers.store.database import Transaction, key, load_all, texts
from workers.store.records.workers import WorkerRecord

LEASE_SECONDS = 8
"""A worker that is silent this long has left the pool, and lost its job."""

_record = partial(key, "worker")  # id: JSON
_IDS = key("workers")  # set


class Pool:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def announce(self, tx: Transaction, worker: WorkerRecord) -> None:
        tx.writes.set(_record(worker.id), worker.model_dump_json(), ex=LEASE_SECONDS)
        tx.writes.sadd(_IDS, worker.id)

    def leave(self, worker_id: str) -> None:
        self._redis.delete(_record(worker_id))

    def workers(self) -> list[WorkerRecord]:
        ids = sorted(texts(self._redis.smembers(_IDS)))
        workers = load_all(self._redis, WorkerRecord, [*map(_record, ids)])
        if gone := set(ids) - {worker.id for worker in workers}:
            self._redis.srem(_IDS, *gone)
        return workers
