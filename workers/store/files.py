"""Files: separate ids over content that is stored once in each project.

Projects share no content, so that none can learn what another holds. A blob's name is never used
again, so deleting the last copy of some content cannot harm a new upload of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial

import redis

from workers.store.blobs import Blobs
from workers.store.database import Page, Transaction, key, load, load_all, page, texts, transact
from workers.store.errors import ConflictError, NotFoundError
from workers.store.records.files import FileRecord
from workers.store.records.jobs import JobRecord
from workers.store.uploads import Upload

_record = partial(key, "file")  # id: JSON
_needed_by = partial(key, "file-jobs")  # id: set of unfinished jobs
_index = partial(key, "files")  # project: index of ids
_blob_of = partial(key, "content")  # project, digest: blob name
_copies = partial(key, "content-files")  # project, digest: set of ids


class Files:
    def __init__(self, client: redis.Redis, blobs: Blobs) -> None:
        self._redis, self._blobs = client, blobs

    def begin(self, name: str) -> Upload:
        """Start an upload, which must be settled whatever becomes of it."""
        return Upload(self._blobs, name)

    def settle(self, project: str, upload: Upload) -> None:
        """Delete the upload's bytes, unless they became the project's copy of that content."""
        upload.end(upload.kept and self._redis.get(_blob_of(project, upload.sha256)) == upload.blob.encode())

    def settle_doubts(self, blobs: set[str]) -> None:
        """Delete those whose upload was cut off before its commit.

        Sweeping every blob that Redis lacks would lose them all to a start with the wrong Redis.
        """
        if blobs:
            names = list(self._redis.scan_iter(_blob_of("*"), 1000))
            for blob in blobs - set(texts(filter(None, self._redis.mget(names)))):
                self._blobs.delete(blob)

    def create(self, project: str, upload: Upload) -> FileRecord:
        return transact(self._redis, lambda tx: self.add(tx, project, [upload]))[0]

    def add(self, tx: Transaction, project: str, uploads: Iterable[Upload], job: str | None = None) -> list[FileRecord]:
        blobs: dict[str, str] = {}
        files = []
        for upload in uploads:
            sha256 = upload.sha256
            if sha256 not in blobs:
                blobs[sha256] = self._store_content(tx, project, upload)
            file = FileRecord(
                id=upload.id,
                name=upload.name,
                size=upload.size,
                sha256=sha256,
                job=job,
                project=project,
                blob=blobs[sha256],
            )
            tx.writes.set(_record(file.id), file.model_dump_json())
            tx.writes.zadd(_index(project), {file.id: 0})
            tx.writes.sadd(_copies(project, sha256), file.id)
            files.append(file)
        return files

    def _store_content(self, tx: Transaction, project: str, upload: Upload) -> str:
        name = _blob_of(project, upload.sha256)
        if known := tx.watch(name).get(name):
            return texts([known])[0]
        tx.writes.set(name, upload.keep())
        return upload.blob

    def get(self, project: str, file_id: str, tx: Transaction | None = None) -> FileRecord:
        name = _record(file_id)
        file = load(tx.watch(name) if tx else self._redis, FileRecord, name)
        if file is None or file.project != project:
            raise NotFoundError(f"there is no file with the id {file_id[:64]!r}")
        return file

    def page(self, project: str, cursor: str | None, limit: int) -> Page[FileRecord]:
        ids, following = page(self._redis, [_index(project)], cursor, limit)
        return Page(load_all(self._redis, FileRecord, [*map(_record, ids)]), following)

    def hold(self, tx: Transaction, job: JobRecord) -> None:
        """Keep the job's inputs from being deleted."""
        for file in job.files:
            tx.writes.sadd(_needed_by(file.id), job.id)

    def release(self, tx: Transaction, job: JobRecord) -> None:
        for file in job.files:
            tx.writes.srem(_needed_by(file.id), job.id)

    def delete(self, project: str, file_id: str) -> None:
        transact(self._redis, lambda tx: self._remove(tx, [self.get(project, file_id, tx)]))

    def remove_uploaded_with(self, tx: Transaction, job: JobRecord) -> None:
        if names := [_record(file.id) for file in job.files if file.job == job.id]:
            self._remove(tx, load_all(tx.watch(*names), FileRecord, names), leaving=job.id)

    def _remove(self, tx: Transaction, files: Sequence[FileRecord], leaving: str | None = None) -> None:
        by_content = defaultdict(list)
        for file in files:
            needed_by = _needed_by(file.id)
            for job_id in texts(tx.watch(needed_by).srandmember(needed_by, 2)):
                if job_id != leaving:
                    raise ConflictError(f"the file {file.name!r} is needed by the unfinished job {job_id}")
            tx.writes.delete(_record(file.id))
            tx.writes.zrem(_index(file.project), file.id)
            by_content[file.project, file.sha256, file.blob].append(file.id)
        for (project, sha256, blob), ids in by_content.items():
            copies = _copies(project, sha256)
            tx.writes.srem(copies, *ids)
            if tx.watch(copies).scard(copies) == len(ids):
                tx.writes.delete(_blob_of(project, sha256))
                self._blobs.discard(tx, blob)
