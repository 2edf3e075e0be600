"""Reading everything that is stored, and checking it against its digest or checksums."""

from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import redis
from pydantic import ValidationError

from workers.store.backends.blobs import Blobs
from workers.store.backends.database import key
from workers.store.backends.directory import FORMAT_KEY
from workers.store.durability import inventory
from workers.store.errors import DamagedError, NotFoundError
from workers.store.input import integrity
from workers.store.output.results import Results
from workers.store.output.shards import ShardRows
from workers.store.records.files import FileRecord
from workers.store.records.jobs import Attempt, JobRecord
from workers.store.work.jobs import Jobs

_THREADS = 4


def _unreadable(name: str) -> str:
    return f"Redis's record {name} cannot be read: restore a backup"


@dataclass
class Verifier:
    """The service may be running: what is deleted meanwhile is not damage."""

    client: redis.Redis
    blobs: Blobs
    files: int = 0
    tables: int = 0
    unchecked_tables: int = 0
    """Of format 1. They could be checked only for their form."""

    def damage(self) -> Iterator[str]:
        yield from self._in_files()
        for name, text in inventory.records(self.client, inventory.JOB):
            try:
                yield from self._in_job(JobRecord.model_validate_json(text))
            except ValidationError:
                yield _unreadable(name)

    def _in_files(self) -> Iterator[str]:
        by_blob = defaultdict[str, dict[str, FileRecord]](dict)
        for name, text in inventory.records(self.client, key("file", "")):
            try:
                if (file := FileRecord.model_validate_json(text)).blob:
                    by_blob[file.blob][name] = file
            except ValidationError:
                yield _unreadable(name)
        self.files = len(by_blob)

        def check(blob: str) -> str | None:
            file, *_ = by_blob[blob].values()
            return integrity.find_damage(self.blobs, blob, file.size, file.sha256, thorough=True)

        with ThreadPoolExecutor(_THREADS) as threads:
            for files, damage in zip(by_blob.values(), threads.map(check, by_blob), strict=True):
                for file in (file for name, file in files.items() if damage and self.client.exists(name)):
                    whose = f"{file.id}, of project {file.project}"
                    yield f"the file {file.name!r} ({whose}) {damage}: {integrity.healing(file)}"

    def _in_job(self, job: JobRecord) -> Iterator[str]:
        results = Results(self.client, self.blobs, 0)
        for name in (name for name, table in job.tables.items() if table.rows):
            self.tables += 1
            self.unchecked_tables += not results.has_checksums(job, name)
            try:
                results.verify(job, name)
            except DamagedError as error:
                yield str(error)
            except NotFoundError:
                return
        if job.steps[:-1] and self.client.get(FORMAT_KEY) == b"1":  # its shards will run again
            return
        done = (ShardRows(self.blobs, Attempt(job, step)) for step in job.steps if step.status == "done")
        if not all(rows.is_sound() for rows in done) and (now := Jobs(self.client).find(job.id)) and not now.ended:
            yield f"a finished shard of job {job.id} is damaged: submit the job again"
