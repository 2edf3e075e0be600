"""Which key did what, and when. Nothing changes or removes an entry."""

from functools import partial

import redis

from workers.store.backends.database import Page, Transaction, key, page, texts, transact
from workers.store.records.keys import AuditEntry, Key

_entries = partial(key, "audit")  # project: hash of id to JSON
_index = partial(key, "audit-ids")  # project: index of ids


class Audit:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def record(
        self, tx: Transaction, by: Key, action: str, target: str, detail: str | None = None, project: str | None = None
    ) -> None:
        """In the transaction of the act itself. `project` is the one acted on, where that is not the key's own."""
        entry = AuditEntry(key=by.id, action=action, target=target, detail=detail)
        for log in {by.project, project or by.project}:
            tx.writes.hset(_entries(log), entry.id, entry.model_dump_json())
            tx.writes.zadd(_index(log), {entry.id: 0})

    def record_now(self, by: Key, action: str, target: str, detail: str | None = None) -> None:
        transact(self._redis, lambda tx: self.record(tx, by, action, target, detail))

    def page(self, project: str, cursor: str | None, limit: int) -> Page[AuditEntry]:
        ids, following = page(self._redis, [_index(project)], cursor, limit)
        entries = texts(self._redis.hmget(_entries(project), ids)) if ids else []
        return Page([*map(AuditEntry.model_validate_json, entries)], following)
