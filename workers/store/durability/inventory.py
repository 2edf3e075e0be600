"""Which of the data directory's blobs Redis's records name."""

from collections.abc import Iterator
from typing import cast

import redis

from workers.store.backends.database import key, scan
from workers.store.backends.directory import PARTIAL, SCRATCH
from workers.store.output.results import folders
from workers.store.records.jobs import Attempt, JobRecord

CONTENT, JOB, PARTIAL_FILE = (key(sort, "") for sort in ("content", "job", "partial"))
"""How the names of those records begin."""


def named_by(name: str, value: bytes) -> list[str]:
    """The files and folders that one key's value needs."""
    if name.startswith(CONTENT):
        return [value.decode()]
    if name.startswith(PARTIAL_FILE):
        return [f"{PARTIAL}/{name.removeprefix(PARTIAL_FILE)}"]
    if name.startswith(JOB):
        job = JobRecord.model_validate_json(value)
        return [*folders(job), *(f"{SCRATCH}/{Attempt(job, step).name}" for step in job.steps if step.status == "done")]
    return []


def records(client: redis.Redis, prefix: str) -> Iterator[tuple[str, bytes]]:
    for names in scan(client, f"{prefix}*"):
        values = cast(list[bytes | None], client.mget(names))
        yield from ((name, value) for name, value in zip(names, values, strict=True) if value)


def named(client: redis.Redis) -> set[str]:
    every = (record for prefix in (CONTENT, JOB, PARTIAL_FILE) for record in records(client, prefix))
    return {blob for record in every for blob in named_by(*record)}
