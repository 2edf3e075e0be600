"""The workers that are alive. Each one's record expires unless it is written again."""

from functools import partial

import redis

from workers.store.backends.database import Transaction, key
from workers.store.errors import no_such
from workers.store.records.workers import WorkerRecord

LEASE_SECONDS = 8
"""A worker that is silent this long has left the pool, and lost its job."""

_record = partial(key, "worker")  # id: JSON
_IDS = key("workers")  # set
_DRAINED = key("workers-drained")  # set, which outlives their records
_MEMBERS = """
local members = {}
for i, id in ipairs(redis.call('SMEMBERS', KEYS[1])) do
    members[i] = {id, redis.call('SISMEMBER', KEYS[2], id), redis.call('GET', ARGV[1] .. id) or ''}
end
return members
"""
"""In one round trip, since each job asks twice."""


class Pool:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def announce(self, tx: Transaction, worker: WorkerRecord) -> None:
        tx.writes.set(_record(worker.id), worker.model_dump_json(), ex=LEASE_SECONDS)
        tx.writes.sadd(_IDS, worker.id)

    def leave(self, worker_id: str) -> None:
        self._redis.delete(_record(worker_id))

    def workers(self) -> list[WorkerRecord]:
        members = sorted(self._redis.eval_ro(_MEMBERS, 2, _IDS, _DRAINED, _record("")))
        if gone := [worker_id for worker_id, _, text in members if not text]:
            self._redis.srem(_IDS, *gone)
        workers = ((WorkerRecord.model_validate_json(text), drained) for _, drained, text in members if text)
        return [worker.model_copy(update={"state": "drained"}) if drained else worker for worker, drained in workers]

    def set_drained(self, tx: Transaction, worker_id: str, drained: bool) -> None:
        if not tx.watch(_DRAINED).exists(_record(worker_id)):
            raise no_such("worker", worker_id)
        (tx.writes.sadd if drained else tx.writes.srem)(_DRAINED, worker_id)

    def is_drained(self, worker_id: str, tx: Transaction | None = None) -> bool:
        return bool(tx.read("SISMEMBER", _DRAINED, worker_id) if tx else self._redis.sismember(_DRAINED, worker_id))
