"""The workers that are alive. Each one's record expires unless it is written again."""

from functools import partial

import redis

from workers.store.backends.database import Transaction, key, load_all, texts
from workers.store.errors import no_such
from workers.store.records.workers import WorkerRecord

LEASE_SECONDS = 8
"""A worker that is silent this long has left the pool, and lost its job."""

_record = partial(key, "worker")  # id: JSON
_IDS = key("workers")  # set
_DRAINED = key("workers-drained")  # set, which outlives their records


class Pool:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def announce(self, tx: Transaction, worker: WorkerRecord) -> None:
        tx.writes.set(_record(worker.id), worker.model_dump_json(), ex=LEASE_SECONDS)
        tx.writes.sadd(_IDS, worker.id)

    def leave(self, worker_id: str) -> None:
        self._redis.delete(_record(worker_id))

    def workers(self) -> list[WorkerRecord]:
        with self._redis.pipeline(transaction=False) as reads:
            reads.smembers(_IDS)
            reads.smembers(_DRAINED)
            ids, drained = (sorted(texts(members)) for members in reads.execute())
        workers = load_all(self._redis, WorkerRecord, [*map(_record, ids)])
        if gone := set(ids) - {worker.id for worker in workers}:
            self._redis.srem(_IDS, *gone)
        return [
            worker.model_copy(update={"state": "drained"}) if worker.id in drained else worker for worker in workers
        ]

    def set_drained(self, tx: Transaction, worker_id: str, drained: bool) -> None:
        if not tx.watch(_DRAINED).exists(_record(worker_id)):
            raise no_such("worker", worker_id)
        (tx.writes.sadd if drained else tx.writes.srem)(_DRAINED, worker_id)

    def is_drained(self, worker_id: str, tx: Transaction | None = None) -> bool:
        return bool((tx.watch(_DRAINED) if tx else self._redis).sismember(_DRAINED, worker_id))
