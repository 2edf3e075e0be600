"""A job's files, as the engine reads them. Each must stay as it was uploaded or registered."""

import hashlib
import os
import resource
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Input
from workers.store.backends.blobs import Blobs
from workers.store.input import integrity
from workers.store.input.imports import digest_ends, open_without_links
from workers.store.records.files import FileRecord, Stamp
from workers.store.records.jobs import JobRecord

_CHUNK_BYTES = 2**23
"""Large, since each costs turns at the GIL that running jobs wait for."""
_CHANGED = "the file has changed since it was registered"

_spoilt = Counter[str | None]()
"""For each digest, the times that its file was found changed. What was built from it before is not used again."""


class _OpenFile:
    """A file in place. The engine gets its descriptor, so that what is read is what was checked."""

    def __init__(self, record: FileRecord, hashers: Executor | None) -> None:
        try:
            self._file = open_without_links(Path(str(record.path)))
        except OSError as error:
            raise InputError(f"{_CHANGED}, or cannot be read here ({error.strerror})", record.name) from error
        self.path = Path(f"/dev/fd/{self._file.fileno()}")
        self._record, self._stamp, self._closing = record, Stamp.of(self._file), False
        self._digest = hashers.submit(self._hash) if hashers and not record.sha256 else None

    def check_registered(self) -> None:
        if self._stamp != self._record.stamp and not self._has_registered_content():
            raise InputError(f"{_CHANGED}; register it, or submit its batch, again", self._record.name)

    def check_undisturbed(self) -> None:
        now = Stamp.of(self._file)
        if now != self._stamp and not (now.may_hold_same(self._stamp) and self._has_registered_content()):
            _spoilt[self._record.sha256 or self._record.id] += 1
            raise InputError("the file changed while the job was reading it", self._record.name)

    def sha256(self) -> str | None:
        return self._digest.result() if self._digest else None

    def close(self) -> None:
        self._closing = True
        if self._digest and not self._digest.cancel():
            wait([self._digest])
        self._file.close()

    def _has_registered_content(self) -> bool:
        record = self._record
        if record.sha256:
            return self._stamp.size == record.size and self._hash() == record.sha256
        unwritten = record.stamp is not None and self._stamp.may_hold_same(record.stamp)
        return unwritten and digest_ends(self._file, record.size) == record.ends

    def _hash(self) -> str:
        digest, position = hashlib.sha256(), 0
        while not self._closing and (chunk := os.pread(self._file.fileno(), _CHUNK_BYTES, position)):
            digest.update(chunk)
            position += len(chunk)
        return digest.hexdigest()


def _check_upload(blobs: Blobs, blob: str, file: FileRecord) -> None:
    if damage := integrity.find_damage(blobs, blob, file.size, file.sha256):
        _spoilt[file.sha256] += 1
        raise InputError(f"the server's copy {damage}: {integrity.healing(file)}, and submit the job again", file.name)


@contextmanager
def _sound_uploads(blobs: Blobs, uploads: dict[str, FileRecord]) -> Iterator[dict[str, int]]:
    """Gives the time at which each was written, which healing moves."""
    stamps = {blob: integrity.current_stamp(blobs, blob) for blob in uploads}
    written = {blob: stamp.modified_ns if stamp else 0 for blob, stamp in stamps.items()}
    for blob, file in uploads.items():
        _check_upload(blobs, blob, file)
    try:
        yield written
    finally:
        for blob, file in uploads.items():
            if (now := integrity.current_stamp(blobs, blob)) != stamps[blob]:
                _check_upload(blobs, blob, file)
                if now and now.modified_ns != written[blob]:
                    raise InputError("the server's copy was repaired while the job read it: submit it again", file.name)


class Inputs:
    def __init__(self, job: JobRecord, blobs: Blobs, in_place: dict[str, _OpenFile], written: dict[str, int]) -> None:
        self._job, self._in_place = job, in_place

        def engine_input(file: FileRecord) -> Input:
            path = blobs.path(file.blob) if file.blob else in_place[file.id].path
            # With the project in it, no cache tells one project what another has. A shared reference is
            # its publisher's in every job, so a device holds it once for all projects.
            content = file.sha256 or file.id
            version = written[file.blob] if file.blob else 0
            return Input(file.name, path, f"{file.project}:{content}:{version}:{_spoilt[content]}")

        self.roles = {role: [*map(engine_input, files)] for role, files in job.inputs.items()}

    def records(self) -> dict[str, list[FileRecord]]:
        """The job's inputs, with the digests that they lacked."""

        def digested(file: FileRecord) -> FileRecord:
            return file if file.sha256 else file.model_copy(update={"sha256": self._in_place[file.id].sha256()})

        return {role: [*map(digested, files)] for role, files in self._job.inputs.items()}


@contextmanager
def open_inputs(job: JobRecord, blobs: Blobs, digest: bool = True) -> Iterator[Inputs]:
    """Raises InputError, on the way in or out, if a file has changed. Missing digests are taken meanwhile."""
    in_place: dict[str, _OpenFile] = {}
    with ExitStack() as stack:
        written = stack.enter_context(_sound_uploads(blobs, {file.blob: file for file in job.files if file.blob}))
        hashers = stack.enter_context(ThreadPoolExecutor(4, "sha256")) if digest else None
        for record in {file.id: file for file in job.files if file.path}.values():
            _allow_many_open_files()
            file = in_place[record.id] = stack.enter_context(closing(_OpenFile(record, hashers)))
            file.check_registered()
            stack.callback(file.check_undisturbed)  # also after an error, whose likelier cause a change is
        yield Inputs(job, blobs, in_place, written)


def _allow_many_open_files() -> None:
    with suppress(ValueError):
        most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
