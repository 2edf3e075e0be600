"""Whether uploaded content is still what was uploaded.

Hashing a large file takes longer than most jobs, so its size and times stand in for its digest. They
are noted in a stamp whenever the content is known to be right, and it is hashed only if they differ.
A stamp needs no fsync: losing one costs one hash.
"""

import hashlib
from contextlib import suppress

from workers.store.backends.blobs import Blobs
from workers.store.records.files import FileRecord, Stamp

ALWAYS_HASHED_BYTES = 2**16


def healing(file: FileRecord) -> str:
    """What to do about damage to it."""
    if file.reference:
        return f"have {file.reference} published again with the same files uploaded, which repairs it"
    return "upload the same file again, or repeat the job that gave it back, which repairs it"


def current_stamp(blobs: Blobs, blob: str) -> Stamp | None:
    try:
        return Stamp.of(blobs.path(blob))
    except FileNotFoundError:
        return None


def vouch(blobs: Blobs, blob: str) -> None:
    """For content that has just been written. Its draft has yet to go, and that will move its change time."""
    if stamp := current_stamp(blobs, blob):
        _note(blobs, blob, stamp._replace(changed_ns=0))


def confirm(blobs: Blobs, blob: str) -> None:
    """Once its draft has gone."""
    if (stamp := current_stamp(blobs, blob)) and _is_noted(blobs, blob, stamp):
        _note(blobs, blob, stamp)


def find_damage(blobs: Blobs, blob: str, size: int, sha256: str | None, *, thorough: bool = False) -> str | None:
    """What is wrong with it, if anything. Only a `thorough` look finds what changed beneath the file system."""
    try:
        with blobs.path(blob).open("rb") as file:
            stamp = Stamp.of(file)
            if stamp.size != size:
                return f"has {stamp.size:,} bytes instead of {size:,}"
            if not thorough and _is_noted(blobs, blob, stamp):
                return None
            if hashlib.file_digest(file, "sha256").hexdigest() == sha256:
                _note(blobs, blob, stamp)
                return None
    except FileNotFoundError:
        if not blobs.path(blob).parent.is_dir():  # this host has lost its mount, and another may do better
            raise
        return "is missing"
    blobs.stamp_path(blob).unlink(missing_ok=True)
    return "no longer has the bytes that were uploaded"


def _note(blobs: Blobs, blob: str, stamp: Stamp) -> None:
    if stamp.size > ALWAYS_HASHED_BYTES:
        with suppress(OSError):
            blobs.stamp_path(blob).write_bytes(_spell(stamp))


def _is_noted(blobs: Blobs, blob: str, stamp: Stamp) -> bool:
    if stamp.size > ALWAYS_HASHED_BYTES:
        with suppress(FileNotFoundError):
            return blobs.stamp_path(blob).read_bytes() in (_spell(stamp), _spell(stamp._replace(changed_ns=0)))
    return False


def _spell(stamp: Stamp) -> bytes:
    return b"%d %d %d\n" % stamp
