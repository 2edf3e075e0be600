"""A file on its way in."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from workers.store.backends.blobs import Blobs
from workers.store.backends.directory import FILES, UPLOADS
from workers.store.errors import NotReadyError
from workers.store.input import integrity
from workers.store.records import new_id
from workers.store.records.files import check_name

_COMPARED_BYTES = 2**20

_hashers = ThreadPoolExecutor(thread_name_prefix="sha256")


def _are_equal(one: Path, other: Path) -> bool:
    """`filecmp` reads 8 KiB at a time, and so spends most of its time waiting for the GIL."""
    with one.open("rb") as ours, other.open("rb") as theirs:
        while (block := ours.read(_COMPARED_BYTES)) == theirs.read(_COMPARED_BYTES):
            if not block:
                return True
    return False


class Upload:
    is_output = False

    def __init__(self, blobs: Blobs, name: str, id_: str | None = None, area: str = UPLOADS) -> None:
        self.id, self.name, self.size = id_ or new_id(), check_name(name), 0
        self.blob = f"{FILES}/{self.id}"
        self.kept, self.place = False, self.blob
        """Whether its bytes were made durable, and as which blob: its own, or one that it has healed."""
        self.metadata: str | None = None
        self._blobs, self._draft, self._hash = blobs, f"{area}/{self.id}", hashlib.sha256()

    @property
    def sha256(self) -> str:
        return self._hash.hexdigest()

    def append(self, chunks: Sequence[memoryview]) -> None:
        """Hash and write side by side: each alone is about as fast as the network."""
        hashing = _hashers.submit(self._update_hash, chunks)
        self._blobs.append(self._draft, chunks)
        hashing.result()
        self.size += sum(map(len, chunks))

    def _update_hash(self, chunks: Sequence[memoryview]) -> None:
        for chunk in chunks:
            self._hash.update(chunk)

    def open(self) -> BinaryIO:
        return self._blobs.path(self._draft).open("rb")

    def keep(self) -> str:
        """Make the content durable, and name its blob. Until `end`, the draft marks it as in doubt."""
        return self._keep_as(self.blob)

    def heal(self, stored: str) -> str:
        """Take the place of the stored copy of the same content, if that has decayed.

        A sound one keeps its modification time, by which workers know that what they made of it still holds.
        """
        with suppress(FileNotFoundError):
            if _are_equal(self._blobs.path(self._draft), self._blobs.path(stored)):
                return stored
        return self._keep_as(stored)

    def _keep_as(self, blob: str) -> str:
        if self.kept and self.place == blob:
            return blob
        draft = self._blobs.path(self._draft)
        if not draft.exists() or draft.stat().st_size != self.size:
            raise NotReadyError("the upload was cleared away, by a restart or as abandoned; send the file again")
        if self.kept:  # by a try of the transaction that another's overtook
            self._blobs.delete(self.place)
        self._blobs.link(self._draft, self.blob)
        self.kept, self.place = True, self.blob
        self._blobs.seal(self.blob)
        if blob != self.blob:
            self._blobs.replace(self.blob, blob)
            self.place = blob
        integrity.vouch(self._blobs, blob)
        return blob

    def end(self, stored: bool) -> None:
        """`stored` is whether its place is the project's copy of this content."""
        if not stored:
            self._blobs.delete(self.place)
        self._blobs.delete(self._draft)
        if stored:
            integrity.confirm(self._blobs, self.place)
