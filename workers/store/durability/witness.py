"""Noticing that Redis has lost data, which it does not say: it loads a cut append-only file, or none, in silence.

Redis counts its transactions, and after each the count is noted in the data directory. The note needs no
fsync, since it can only fall behind. So a Redis that has a lower count has lost what it acknowledged.
"""

import os
import weakref
from contextlib import suppress
from pathlib import Path

import redis
from redis.connection import AbstractConnection

from workers.store.backends.database import Transaction, ask, key
from workers.store.backends.directory import COMMITS, FILES, FORMAT_KEY, TABLES, stored_format
from workers.store.errors import LostDataError

COUNT_KEY = key("commits")
_BYTES = 8


class RedisBehindError(redis.ConnectionError):
    """Redis has lost data while the service runs. Like an outage, it lasts until someone puts it right."""


class Witness:
    def __init__(self, root: Path) -> None:
        self._descriptor = os.open(root / COMMITS, os.O_RDWR | os.O_CREAT, 0o600)
        weakref.finalize(self, os.close, self._descriptor)

    def count(self, tx: Transaction) -> None:
        """As the transaction's last write."""
        tx.writes.incr(COUNT_KEY)
        tx.afterwards.insert(0, lambda: self.note(tx.replies[-1]))

    def note(self, count: int) -> None:
        with suppress(OSError):  # the transaction has committed all the same
            if count > int.from_bytes(os.pread(self._descriptor, _BYTES, 0)):
                os.pwrite(self._descriptor, count.to_bytes(_BYTES), 0)


def noted(root: Path) -> int:
    try:
        return int.from_bytes((root / COMMITS).read_bytes())
    except FileNotFoundError:
        return 0


def was_used(root: Path) -> bool:
    """Format 1 kept no count, but made its first key only once it had a Redis."""
    has_content = any(next((root / folder).glob("*"), None) for folder in (FILES, TABLES))
    return bool(noted(root) or has_content or (stored_format(root) == "1" and (root / "api-key").exists()))


def lost(root: Path, what: str) -> LostDataError:
    return LostDataError(
        f"{what}, so jobs may be gone and revoked keys valid again. Put Redis's data back, or restore a backup. "
        f"To go on without it, run `seqwarp recover --data-dir {root}`"
    )


def check(client: redis.Redis, root: Path) -> None:
    used, expected = was_used(root), noted(root)  # first, since other processes may be committing
    _compare(root, used, expected, *client.mget(FORMAT_KEY, COUNT_KEY))


def check_connection(root: Path, connection: AbstractConnection) -> None:
    """A Redis can restart with less while the service runs. Then no request may reach it."""
    connection.on_connect()  # type: ignore[no-untyped-call]
    expected = noted(root)
    [found] = ask(connection, [("MGET", FORMAT_KEY, COUNT_KEY)])
    try:
        _compare(root, bool(expected), expected, *found)
    except LostDataError as error:
        raise RedisBehindError(str(error)) from None


def _compare(root: Path, used: bool, expected: int, format_: object, count: bytes | str | None) -> None:
    if used and not format_:
        raise lost(root, "Redis has none of this data directory's records")
    if (missing := expected - int(count or 0)) > 0:
        raise lost(root, f"Redis has lost the last {missing:,} of its {expected:,} changes")
