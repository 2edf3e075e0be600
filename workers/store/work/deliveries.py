"""Callbacks that wait to be sent, and the log of those that were."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

import redis

from workers.store.backends.database import Page, Transaction, key, load_all, page, texts, transact
from workers.store.records.deliveries import DeliveryRecord

LOG_LIFE = timedelta(days=30)

_record = partial(key, "delivery")  # id: JSON
_index = partial(key, "deliveries")  # project: index of ids
_index_about = partial(key, "deliveries-about")  # project, subject: index of ids
_due = partial(key, "deliveries-due")  # project: ids, scored by the time of their next attempt
_PENDING = key("deliveries-pending")  # set of the projects that may have any due
_LOGGED = key("deliveries-logged")  # ids of those that have ended, scored by when to forget them
_FORGET_AT_ONCE = 100


class Deliveries:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def save(self, tx: Transaction, delivery: DeliveryRecord) -> None:
        tx.writes.set(_record(delivery.id), delivery.model_dump_json())
        for index in _indexes(delivery):
            tx.writes.zadd(index, {delivery.id: 0})
        if delivery.next_attempt_at:
            tx.writes.zadd(_due(delivery.project), {delivery.id: delivery.next_attempt_at.timestamp()})
            tx.writes.sadd(_PENDING, delivery.project)
        else:
            tx.writes.zrem(_due(delivery.project), delivery.id)
            tx.writes.zadd(_LOGGED, {delivery.id: time.time() + LOG_LIFE.total_seconds()})

    def take_due(self, room: Callable[[str], int], lease: float) -> list[DeliveryRecord]:
        """Of each project, as many as there is room for.

        No one else is given these for `lease` seconds, after which any that was not saved is due again.
        """

        def steps(project: str, tx: Transaction) -> list[DeliveryRecord]:
            schedule = _due(project)
            if not tx.watch(schedule).exists(schedule):
                tx.writes.srem(_PENDING, project)
            due = self._overdue(schedule, room(project))
            for delivery in due:
                tx.writes.zadd(schedule, {delivery.id: time.time() + lease})
            return due

        projects = texts(self._redis.smembers(_PENDING))
        return [delivery for project in projects for delivery in transact(self._redis, partial(steps, project))]

    def forget_old(self) -> None:
        def steps(tx: Transaction) -> bool:
            old = self._overdue(_LOGGED, _FORGET_AT_ONCE)
            for delivery in old:
                tx.writes.delete(_record(delivery.id))
                for index in (_LOGGED, *_indexes(delivery)):
                    tx.writes.zrem(index, delivery.id)
            return bool(old)

        while transact(self._redis, steps):
            pass

    def page(self, project: str, cursor: str | None, limit: int, subject: str | None) -> Page[DeliveryRecord]:
        index = _index(project) if subject is None else _index_about(project, subject)
        ids, following = page(self._redis, [index], cursor, limit)
        return Page(self._find_all(ids), following)

    def _overdue(self, schedule: str, most: int) -> list[DeliveryRecord]:
        return self._find_all(texts(self._redis.zrangebyscore(schedule, 0, time.time(), 0, most)))

    def _find_all(self, ids: list[str]) -> list[DeliveryRecord]:
        return load_all(self._redis, DeliveryRecord, [*map(_record, ids)])


def _indexes(delivery: DeliveryRecord) -> tuple[str, str]:
    return _index(delivery.project), _index_about(delivery.project, delivery.subject)
