"""Job records, their indexes, and word of each change."""

import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import accumulate, chain, groupby
from typing import Any, NamedTuple

import redis

from workers.store.backends.database import Page, Transaction, digest, key, load, load_all, page, scan, texts
from workers.store.errors import no_such
from workers.store.records.jobs import JobRecord, Status
from workers.store.work.search import JobSearch

_record = partial(key, "job")  # id: JSON
_by_idempotency_key = partial(key, "idempotency")  # project, digest of the key: id
_batch_index = partial(key, "jobs-in")  # project, batch: index of ids
file_index = partial(key, "jobs-reading")  # project, file: index of ids
_ENDED = key("jobs-ended")  # hash of "kind:status" to a count
_SECONDS = key("job-seconds")  # hash of "kind:stage" to the time that ended jobs spent in it
_CRASHES = key("job-crashes")  # hash of kind to a count
_BY_END = key("jobs-by-end")  # sorted set of ids, by the time that they ended
_CHANGES = key("job-changes")  # channel of ids
_GROUP_BYTES = 2**20


Tally = dict[tuple[str, ...], float]


class Tallies(NamedTuple):
    """Over all projects, and including deleted jobs."""

    ended: Tally
    seconds: Tally
    crashes: Tally


def _index(project: str, status: Status | None, kind: str | None) -> str:
    return key("jobs", project, status or "*", kind or "*")


def _metadata_index(project: str, name: str, value: object) -> str:
    return key("jobs-with", project, digest([name, value if isinstance(value, str) else json.dumps(value)]))


def _indexes(job: JobRecord | None) -> set[str]:
    if job is None:
        return set()
    return {
        *(_index(job.project, status, kind) for status in (None, job.status) for kind in (None, job.kind)),
        *(_metadata_index(job.project, name, value) for name, value in job.metadata.items()),
        *(file_index(job.project, file.id) for file in job.files),
        *([_batch_index(job.project, job.batch)] if job.batch and not job.replaced_by else []),
    }


class Jobs:
    def __init__(self, client: redis.Redis) -> None:
        self._redis, self._search = client, JobSearch(client)

    def find(self, job_id: str, tx: Transaction | None = None) -> JobRecord | None:
        return load(tx or self._redis, JobRecord, _record(job_id))

    def exists(self, job_id: str) -> bool:
        return bool(self._redis.exists(_record(job_id)))

    def find_all(self, ids: Iterable[str]) -> list[JobRecord]:
        return load_all(self._redis, JobRecord, [*map(_record, ids)])

    def in_groups(self, ids: Sequence[str]) -> list[list[str]]:
        """Runs of them whose records may be held in memory at once. With thousands of files, one is large."""
        with self._redis.pipeline(transaction=False) as reads:
            for job_id in ids:
                reads.strlen(_record(job_id))
            ends = accumulate(reads.execute())
        runs = groupby(zip(ids, ends, strict=True), lambda pair: pair[1] // _GROUP_BYTES)
        return [[job_id for job_id, _ in run] for _, run in runs]

    def each(self, ids: Sequence[str]) -> Iterator[JobRecord]:
        """Like `find_all`, in bounded memory."""
        return chain.from_iterable(map(self.find_all, self.in_groups(ids)))

    def count(self, project: str, status: Status) -> int:
        return self._redis.zcard(_index(project, status, None))

    def find_submitted(self, tx: Transaction, project: str, idempotency_key: str) -> JobRecord | None:
        name = _by_idempotency_key(project, idempotency_key)
        job_id = tx.get(name)
        return self.find(texts([job_id])[0], tx) if job_id else None

    def get(self, project: str, job_id: str, tx: Transaction | None = None) -> JobRecord:
        job = self.find(job_id, tx)
        if job is None or job.project != project:
            raise no_such("job", job_id)
        return job

    def page_of_ids(
        self,
        project: str,
        cursor: str | None,
        limit: int,
        *,
        status: Status | None,
        kind: str | None,
        metadata: Iterable[tuple[str, str]],
        batch: str | None = None,
        file: str | None = None,
        search: str = "",
        oldest_first: bool = False,
    ) -> Page[str]:
        """By the time that a job is read, it may have another status."""
        indexes = [_index(project, status, kind), *(_metadata_index(project, *pair) for pair in metadata)]
        indexes += [index(project, id_) for index, id_ in ((_batch_index, batch), (file_index, file)) if id_]
        sieve = self._search.sieve(project, search)
        return page(self._redis, indexes, cursor, limit, oldest_first=oldest_first, sieve=sieve)

    def page(
        self, project: str, cursor: str | None, limit: int, *, status: Status | None, **filters: Any
    ) -> Page[JobRecord]:
        ids, following = self.page_of_ids(project, cursor, limit, status=status, **filters)
        return Page([job for job in self.find_all(ids) if status in (None, job.status)], following)

    def count_reading(self, project: str, file_ids: Iterable[str]) -> list[int]:
        """For each file, the jobs that have it as an input."""
        with self._redis.pipeline(transaction=False) as reads:
            for file_id in file_ids:
                reads.zcard(file_index(project, file_id))
            return reads.execute()

    def ended_before(self, timestamp: float) -> list[str]:
        """Of all projects, oldest first."""
        return texts(self._redis.zrangebyscore(_BY_END, "-inf", timestamp))

    def age_from(self, tx: Transaction, job: JobRecord, timestamp: float) -> None:
        """Have `ended_before` take this as its end."""
        tx.writes.zadd(_BY_END, {job.id: timestamp})

    def save(self, tx: Transaction, before: JobRecord | None, job: JobRecord) -> None:
        tx.writes.set(_record(job.id), job.model_dump_json())
        if before is None:
            self._search.add(tx.writes, job)
        if before is None and job.idempotency:
            tx.writes.set(_by_idempotency_key(job.project, job.idempotency.key), job.id)
        if job.finished_at and not (before and before.ended):
            self.age_from(tx, job, job.finished_at.timestamp())
            tx.writes.hincrby(_ENDED, f"{job.kind}:{job.status}")
            start = job.started_at or job.finished_at
            for stage, spent in (("queued", start - job.created_at), ("running", job.finished_at - start)):
                tx.writes.hincrbyfloat(_SECONDS, f"{job.kind}:{stage}", spent.total_seconds())
        self._announce(tx, job.id, _indexes(before), _indexes(job))

    def remove(self, tx: Transaction, job: JobRecord) -> None:
        tx.writes.delete(_record(job.id))
        tx.writes.zrem(_BY_END, job.id)
        self._search.remove(tx.writes, job)
        if job.idempotency:
            tx.writes.delete(_by_idempotency_key(job.project, job.idempotency.key))
        self._announce(tx, job.id, _indexes(job), set())

    def index_names(self) -> None:
        """Format 1 could not be searched."""
        for names in scan(self._redis, _record("*")):
            with self._redis.pipeline() as writes:
                for job in self.each([name.removeprefix(_record("")) for name in names]):
                    self._search.add(writes, job)
                writes.execute()

    def _announce(self, tx: Transaction, job_id: str, was_in: set[str], is_in: set[str]) -> None:
        for index in was_in - is_in:
            tx.writes.zrem(index, job_id)
        for index in is_in - was_in:
            tx.writes.zadd(index, {job_id: 0})
        tx.writes.publish(_CHANGES, job_id)

    def count_crash(self, tx: Transaction, job: JobRecord) -> None:
        tx.writes.hincrby(_CRASHES, job.kind)

    def tallies(self) -> Tallies:
        def read(name: str) -> Tally:
            figures = self._redis.hgetall(name)
            return {
                tuple(labels.split(":")): float(n) for labels, n in zip(texts(figures), figures.values(), strict=True)
            }

        return Tallies(read(_ENDED), read(_SECONDS), read(_CRASHES))

    @contextmanager
    def subscribe(self, changed: Callable[[str], object]) -> Iterator[None]:
        """Call back, on another thread, with the id of each job that changes while Redis is reachable."""
        subscriber = self._redis.pubsub()
        subscriber.subscribe(**{_CHANGES: lambda message: changed(message["data"].decode())})
        thread = subscriber.run_in_thread(1, daemon=True, exception_handler=lambda *_: time.sleep(1))
        try:
            yield
        finally:
            thread.stop()
