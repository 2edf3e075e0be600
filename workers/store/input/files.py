"""Files: separate ids over content that is stored once in each project.

Projects share no content, so that none can learn what another holds. A blob's name is never used
again, so deleting the last copy of some content cannot harm a new upload of it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import BinaryIO

import redis

from workers.store.backends.blobs import Blobs
from workers.store.backends.database import Page, Transaction, key, load, load_all, page, scan, texts, transact
from workers.store.errors import ConflictError, DamagedError, no_such
from workers.store.input import integrity
from workers.store.input.imports import InPlace
from workers.store.input.uploads import Upload
from workers.store.records import derived_id, id_bound
from workers.store.records.files import FileRecord
from workers.store.records.jobs import JobRecord
from workers.store.records.references import ReferenceRecord
from workers.store.work.jobs import file_index

_record = partial(key, "file")  # id: JSON
_needed_by = partial(key, "file-jobs")  # id: set of unfinished jobs
_index = partial(key, "files")  # project: index of ids
_size_index = partial(key, "files-by-size")  # project: index of sizes, each followed by its id
_blob_of = partial(key, "content")  # project, digest: blob name
_copies = partial(key, "content-files")  # project, digest: set of ids
_DISCARD_AT_ONCE = 100
_SIZE_DIGITS = 16


def _by_size(file: FileRecord) -> str:
    return f"{file.size:0{_SIZE_DIGITS}x}{file.id}"


class Files:
    def __init__(self, client: redis.Redis, blobs: Blobs) -> None:
        self._redis, self._blobs = client, blobs

    def begin(self, name: str) -> Upload:
        """Start an upload, which must be settled whatever becomes of it."""
        return Upload(self._blobs, name)

    def settle(self, project: str, upload: Upload) -> None:
        """Delete the upload's bytes, unless they became the project's copy of that content."""
        upload.end(upload.kept and self._redis.get(_blob_of(project, upload.sha256)) == upload.place.encode())

    def settle_doubts(self, blobs: set[str]) -> None:
        """Delete those whose upload was cut off before its commit.

        Sweeping every blob that Redis lacks would lose them all to a start with the wrong Redis.
        """
        if blobs:
            names = list(self._redis.scan_iter(_blob_of("*"), 1000))
            for blob in blobs - set(texts(filter(None, self._redis.mget(names)))):
                self._blobs.delete(blob)

    def add(
        self,
        tx: Transaction,
        project: str,
        arrivals: Iterable[Upload | InPlace],
        *,
        job: str | None = None,
        batch: str | None = None,
    ) -> list[FileRecord]:
        blobs: dict[str, str] = {}
        files = []
        for new in arrivals:
            record = partial(
                FileRecord, id=new.id, name=new.name, sha256=new.sha256, project=project, job=job, batch=batch
            )
            if isinstance(new, InPlace):
                file = record(size=new.stamp.size, path=str(new.path), stamp=new.stamp, ends=new.ends)
            else:
                if new.sha256 not in blobs:
                    blobs[new.sha256] = self._store_content(tx, project, new)
                file = record(size=new.size, blob=blobs[new.sha256], upload_metadata=new.metadata, output=new.is_output)
                tx.writes.sadd(_copies(project, new.sha256), file.id)
            self.save(tx, file)
            tx.writes.zadd(_index(project), {file.id: 0})
            tx.writes.zadd(_size_index(project), {_by_size(file): 0})
            files.append(file)
        return files

    def add_to_reference(
        self, tx: Transaction, reference: ReferenceRecord, sources: Sequence[FileRecord | Upload]
    ) -> list[str]:
        """The ids of new records, which no list has. A stored source must be the publisher's, and not in place.

        Published again after a deletion, the files get the ids that they had, by which batches know them.
        """
        blobs = {source.sha256: source.blob for source in sources if isinstance(source, FileRecord)}
        record = partial(FileRecord, project=reference.project, reference=reference.label, shared=reference.shared)
        ids = []
        for source in sources:
            if isinstance(source, Upload) and source.sha256 not in blobs:
                blobs[source.sha256] = self._store_content(tx, reference.project, source)
            id_ = derived_id(reference.project, reference.label.lower(), reference.content, source.name)
            file = record(id=id_, name=source.name, size=source.size, sha256=source.sha256, blob=blobs[source.sha256])
            self.save(tx, file)
            tx.writes.sadd(_copies(file.project, str(file.sha256)), file.id)
            ids.append(file.id)
        return ids

    def heal(self, tx: Transaction, project: str, uploads: Iterable[Upload]) -> None:
        """With uploads of content that the project has."""
        for upload in uploads:
            self._store_content(tx, project, upload)

    def save(self, tx: Transaction, file: FileRecord) -> None:
        tx.writes.set(_record(file.id), file.model_dump_json())

    def add_digests(self, tx: Transaction, before: Iterable[FileRecord], after: Iterable[FileRecord]) -> None:
        """Keep those that a job took of files in place."""
        for old, file in zip(before, after, strict=True):
            if file.sha256 != old.sha256:
                tx.writes.set(_record(file.id), file.model_dump_json(), xx=True)

    def _store_content(self, tx: Transaction, project: str, upload: Upload) -> str:
        name = _blob_of(project, upload.sha256)
        if known := tx.get(name):
            return upload.heal(texts([known])[0])
        tx.writes.set(name, upload.keep())
        return upload.blob

    def get(self, project: str, file_id: str, tx: Transaction | None = None) -> FileRecord:
        file = load(tx or self._redis, FileRecord, _record(file_id))
        if file is None or not (file.project == project or file.shared):
            raise no_such("file", file_id)
        return file

    def find_all(self, ids: Iterable[str]) -> list[FileRecord]:
        return load_all(self._redis, FileRecord, [*map(_record, ids)])

    def all_exist(self, files: Sequence[FileRecord]) -> bool:
        return self._redis.exists(*(_record(file.id) for file in files)) == len(files)

    def open(self, file: FileRecord) -> BinaryIO:
        """Its content, unless that is known to be damaged. A file in place is not the service's to give out."""
        if not file.blob:
            raise ConflictError(f"the file {file.name!r} was registered in place: read it at {file.path}")
        with suppress(FileNotFoundError):
            if not (damage := integrity.find_damage(self._blobs, file.blob, file.size, file.sha256)):
                return self._blobs.path(file.blob).open("rb")
            if self.all_exist([file]):
                raise DamagedError(f"the server's copy of {file.name!r} {damage}: {integrity.healing(file)}")
        raise no_such("file", file.id)

    def page(self, project: str, cursor: str | None, limit: int) -> Page[FileRecord]:
        ids, following = page(self._redis, [_index(project)], cursor, limit)
        return Page(self.find_all(ids), following)

    def page_by_size(self, project: str, cursor: str | None, limit: int) -> Page[FileRecord]:
        """Largest first."""
        entries, following = page(self._redis, [_size_index(project)], cursor, limit)
        return Page(self.find_all(each[_SIZE_DIGITS:] for each in entries), following)

    def index_sizes(self) -> None:
        """Format 1 had no such index."""
        for names in scan(self._redis, _record("*")):
            with self._redis.pipeline() as writes:
                for file in load_all(self._redis, FileRecord, names):
                    writes.zadd(_size_index(file.project), {_by_size(file): 0})
                writes.execute()

    def count_copies(self, files: Sequence[FileRecord]) -> list[int]:
        """For each, the files that share its stored content, itself included. One in place has none stored."""
        with self._redis.pipeline(transaction=False) as reads:
            for file in files:
                reads.scard(_copies(file.project, str(file.sha256)))
            return [copies if file.blob else 0 for file, copies in zip(files, reads.execute(), strict=True)]

    def stored_before(self, timestamp: float) -> list[str]:
        """Of all projects. An id dates from the start of its upload, which can be days earlier."""
        indexes, bound = self._redis.scan_iter(_index("*"), 10_000), f"({id_bound(timestamp)}"
        ids = (id_ for index in indexes for id_ in texts(self._redis.zrangebylex(index, "-", bound)))
        return [file.id for file in self.find_all(ids) if file.created_at.timestamp() < timestamp]

    def hold(self, tx: Transaction, job: JobRecord) -> None:
        """Keep the job's inputs from being deleted."""
        for file in job.files:
            tx.writes.sadd(_needed_by(file.id), job.id)

    def release(self, tx: Transaction, job: JobRecord) -> None:
        for file in job.files:
            tx.writes.srem(_needed_by(file.id), job.id)

    def discard(self, ids: Sequence[str], *, spare_inputs: bool = False) -> None:
        """Delete those that still exist, unless an unfinished job needs them; or with `spare_inputs`, any job."""

        def steps(group: Sequence[str], tx: Transaction) -> None:
            names = [*map(_record, group)]
            files = load_all(tx.watch(*names), FileRecord, names)
            if spare_inputs:
                files = self._with_readers(tx, files, 0)
            self.remove(tx, [file for file in files if not self.job_needing(tx, file)])

        for start in range(0, len(ids), _DISCARD_AT_ONCE):
            transact(self._redis, partial(steps, ids[start : start + _DISCARD_AT_ONCE]))

    def remove_own(self, tx: Transaction, job: JobRecord) -> None:
        """Those that it was uploaded with or gave back, but for any that another job has as an input."""
        for files, readers in ([file for file in job.files if file.job == job.id], 1), (job.outputs, 0):
            if names := [*{_record(file.id) for file in files}]:
                stored = load_all(tx.watch(*names), FileRecord, names)
                self.remove(tx, self._with_readers(tx, stored, readers), leaving=job.id)

    def _with_readers(self, tx: Transaction, files: list[FileRecord], count: int) -> list[FileRecord]:
        """Those that are an input of just so many jobs."""
        if not (indexes := [file_index(file.project, file.id) for file in files]):
            return []
        reads = tx.watch(*indexes)
        return [file for file, index in zip(files, indexes, strict=True) if reads.zcard(index) == count]

    def remove(self, tx: Transaction, files: Sequence[FileRecord], leaving: str | None = None) -> None:
        """A file in place is only forgotten."""
        for file in files:
            if file.reference:
                raise ConflictError(f"the file {file.name!r} goes only with its reference, {file.reference}")
            if job_id := self.job_needing(tx, file, leaving):
                raise ConflictError(f"the file {file.name!r} is needed by the unfinished job {job_id}")
        self.erase(tx, files)

    def erase(self, tx: Transaction, files: Sequence[FileRecord]) -> None:
        """Their records, and any content that no other file has."""
        by_content = defaultdict(list)
        for file in files:
            tx.writes.delete(_record(file.id))
            tx.writes.zrem(_index(file.project), file.id)
            tx.writes.zrem(_size_index(file.project), _by_size(file))
            if file.blob and file.sha256:
                by_content[file.project, file.sha256, file.blob].append(file.id)
        for (project, sha256, blob), ids in by_content.items():
            copies = _copies(project, sha256)
            tx.writes.srem(copies, *ids)
            tx.taken_out[copies].update(ids)
            if tx.watch(copies).scard(copies) == len(tx.taken_out[copies]):
                tx.writes.delete(_blob_of(project, sha256))
                self._blobs.discard(tx, blob)

    def job_needing(self, tx: Transaction, file: FileRecord, leaving: str | None = None) -> str | None:
        """An unfinished one, other than `leaving`."""
        name = _needed_by(file.id)
        return next((job_id for job_id in texts(tx.watch(name).srandmember(name, 2)) if job_id != leaving), None)
