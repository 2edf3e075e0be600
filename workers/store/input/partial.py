"""Resumable uploads. The bytes grow in a draft, and Redis holds how many of them are safely on disk."""

import fcntl
import hashlib
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import redis

from workers.store.access.audit import Audit
from workers.store.backends.blobs import Blobs
from workers.store.backends.database import Page, Transaction, key, load, load_all, transact
from workers.store.backends.directory import FILES, PARTIAL
from workers.store.errors import ConflictError, NotFoundError, no_such
from workers.store.input.files import Files
from workers.store.input.uploads import Upload
from workers.store.records import new_id
from workers.store.records.files import PartialFile, check_name
from workers.store.records.keys import Key

_CHECKPOINT_SECONDS = 1
_CHUNK_BYTES = 2**22

_record = partial(key, "partial")  # id: JSON


def _draft(upload_id: str) -> str:
    return f"{PARTIAL}/{upload_id}"


class PartialFiles:
    def __init__(self, client: redis.Redis, blobs: Blobs, files: Files, audit: Audit) -> None:
        self._redis, self._blobs, self._files, self._audit = client, blobs, files, audit
        # A digest's state cannot be stored. A process that lacks it reads the draft to catch up.
        self._digests: dict[str, tuple[int, hashlib._Hash]] = {}

    def create(self, by: Key, name: str, length: int, metadata: str) -> PartialFile:
        record = PartialFile(id=new_id(), project=by.project, name=check_name(name), length=length, metadata=metadata)

        def steps(tx: Transaction) -> None:
            tx.writes.set(_record(record.id), record.model_dump_json())
            self._audit.record(tx, by, "upload.start", record.id, record.name)

        self._blobs.append(_draft(record.id), [])
        self._blobs.seal(_draft(record.id))
        transact(self._redis, steps)
        return record

    def find(self, project: str, upload_id: str) -> PartialFile | None:
        record = load(self._redis, PartialFile, _record(upload_id))
        if not record or record.project != project:
            return None
        with suppress(FileNotFoundError):
            # A draft that was cut goes on from where it now ends.
            if (size := self._blobs.path(_draft(upload_id)).stat().st_size) < record.offset:
                self._digests.pop(upload_id, None)
                return record.model_copy(update={"offset": size, "writer": None})
        return record

    def page(self, project: str, cursor: str | None, limit: int) -> Page[tuple[PartialFile, float]]:
        """Newest first, each with the time at which it was last added to. They expire, so they are few."""
        drafts = sorted((path.name for path in self._blobs.path(PARTIAL).iterdir()), reverse=True)
        names, found = [_record(id_) for id_ in drafts if not cursor or id_ < cursor], []
        for record in load_all(self._redis, PartialFile, names):
            with suppress(FileNotFoundError):
                if record.project == project:
                    found.append((record, self._blobs.path(_draft(record.id)).stat().st_mtime))
        return Page(found[:limit], found[limit - 1][0].id if len(found) > limit else None)

    def resume(self, record: PartialFile, offset: int) -> "Resumed":
        """Take over from any earlier request, whose connection may be dead without the server knowing."""
        with self.locked(record) as record:
            if offset != record.offset:
                raise ConflictError(f"the upload is at offset {record.offset}, not {offset}")
            record = record.model_copy(update={"writer": new_id()})
            self._save(record)
            os.truncate(self._blobs.path(_draft(record.id)), offset)
            return Resumed(self, self._blobs, record, self._catch_up(record))

    def checkpoint(self, record: PartialFile, digest: "hashlib._Hash") -> None:
        self._blobs.seal(_draft(record.id))
        self._save(record)
        self._digests[record.id] = record.offset, digest.copy()

    def complete(self, by: Key, upload: Upload) -> None:
        """Turn the draft into a file with the same id."""

        def steps(tx: Transaction) -> None:
            self._files.add(tx, by.project, [upload])
            self._audit.record(tx, by, "file.upload", upload.id, upload.name)
            tx.writes.delete(_record(upload.id))

        self._blobs.delete(upload.blob)  # from a try that was cut off
        transact(self._redis, steps)
        self._files.settle(by.project, upload)
        self._digests.pop(upload.id, None)

    def delete(self, record: PartialFile, by: Key | None = None) -> None:
        def steps(tx: Transaction) -> None:
            tx.writes.delete(_record(record.id))
            if by:
                self._audit.record(tx, by, "upload.delete", record.id, record.name)

        with self.locked(record):
            self._blobs.delete(f"{FILES}/{record.id}")
            transact(self._redis, steps)
            self._blobs.delete(_draft(record.id))

    def expire(self, seconds: float) -> None:
        """Delete the uploads that nothing was added to for so long."""
        drafts = {path.name: path for path in self._blobs.path(PARTIAL).iterdir()}
        for upload_id, path in drafts.items():
            with suppress(FileNotFoundError, NotFoundError):
                if path.stat().st_mtime < time.time() - seconds:
                    if record := load(self._redis, PartialFile, _record(upload_id)):
                        self.delete(record)
                    path.unlink()
        for upload_id in set(self._digests) - set(drafts):
            self._digests.pop(upload_id, None)

    @contextmanager
    def locked(self, record: PartialFile) -> Iterator[PartialFile]:
        """The record as it is now. No other thread or host touches the upload meanwhile."""
        try:
            draft = self._blobs.path(_draft(record.id)).open("r+b")
        except FileNotFoundError:
            raise no_such("unfinished upload", record.id) from None
        with draft:
            fcntl.flock(draft, fcntl.LOCK_EX)
            if not (current := self.find(record.project, record.id)):
                raise no_such("unfinished upload", record.id)
            yield current

    def _save(self, record: PartialFile) -> None:
        self._redis.set(_record(record.id), record.model_dump_json())

    def _catch_up(self, record: PartialFile) -> "hashlib._Hash":
        known, digest = self._digests.get(record.id, (0, hashlib.sha256()))
        known, digest = (known, digest.copy()) if known <= record.offset else (0, hashlib.sha256())
        for start in range(known, record.offset, _CHUNK_BYTES):
            digest.update(self._blobs.read(_draft(record.id), start, min(start + _CHUNK_BYTES, record.offset)))
        self._digests[record.id] = record.offset, digest.copy()
        return digest


class Resumed(Upload):
    """One request's turn at an upload."""

    def __init__(self, store: PartialFiles, blobs: Blobs, record: PartialFile, digest: "hashlib._Hash") -> None:
        super().__init__(blobs, record.name, record.id, PARTIAL)
        self.size, self.length, self.metadata, self._hash = record.offset, record.length, record.metadata, digest
        self._store, self._record, self._saved_at = store, record, time.monotonic()

    def append(self, chunks: Sequence[memoryview]) -> None:
        with self._turn():
            super().append(chunks)
            # The last byte counts only once the file exists, as a client that sees it there sends no more.
            if time.monotonic() - self._saved_at > _CHECKPOINT_SECONDS and self.size < self.length:
                self._checkpoint()

    def finish(self, by: Key) -> None:
        """Keep what has arrived."""
        with self._turn():
            if self.size == self.length:
                self._store.complete(by, self)
            else:
                self._checkpoint()

    def _checkpoint(self) -> None:
        self._store.checkpoint(self._record.model_copy(update={"offset": self.size}), self._hash)
        self._saved_at = time.monotonic()

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._store.locked(self._record) as current:
            if current.writer != self._record.writer:
                raise ConflictError("a later request has taken over the upload")
            yield
