"""API keys. Redis holds only the digests of their secrets."""

import secrets
from contextlib import suppress
from functools import partial
from pathlib import Path

import redis

from workers.settings import Settings
from workers.store.backends.database import Page, Transaction, digest, key, load, load_all, page, scan, texts, transact
from workers.store.backends.directory import REVOKED, fsync, write_once
from workers.store.errors import ConflictError, SetupError
from workers.store.records import now
from workers.store.records.keys import FIRST_PROJECT, Key

_record = partial(key, "key")  # id: JSON
_FIRST = key("first-key")  # id


def _id_of(secret: str) -> str:
    return key("key-secret", digest(secret))


def _index(project: str | None) -> str:
    return key("keys", project or "*")


def new_secret() -> str:
    return f"sw_{secrets.token_urlsafe(32)}"


class Keys:
    def __init__(self, client: redis.Redis, root: Path) -> None:
        self._redis, self._revoked = client, root / REVOKED

    def find(self, secret: str) -> Key | None:
        return self.find_at(_id_of(secret))

    def find_at(self, name: str, tx: Transaction | None = None) -> Key | None:
        """The key whose id is stored under that name, unless it was revoked."""
        found = self._load_at(name, tx)
        return found if found and not found.revoked_at else None

    def _load_at(self, name: str, tx: Transaction | None = None) -> Key | None:
        key_id = (tx or self._redis).get(name)
        return self.find_by_id(texts([key_id])[0]) if key_id else None

    def find_by_id(self, key_id: str) -> Key | None:
        return load(self._redis, Key, _record(key_id))

    def page(self, project: str | None, cursor: str | None, limit: int) -> Page[Key]:
        """Of one project, or of all."""
        ids, following = page(self._redis, [_index(project)], cursor, limit)
        return Page(load_all(self._redis, Key, [*map(_record, ids)]), following)

    def add(self, tx: Transaction, secret: str, record: Key) -> None:
        tx.writes.set(_record(record.id), record.model_dump_json())
        tx.writes.set(_id_of(secret), record.id)
        for project in (record.project, None):
            tx.writes.zadd(_index(project), {record.id: 0})

    def revoke(self, tx: Transaction, record: Key) -> None:
        if record == self.find_at(_FIRST, tx):
            raise ConflictError("to revoke the first key, restart with another SEQWARP_API_KEY, or delete its file")
        self._revoke(tx, record)

    def _revoke(self, tx: Transaction, record: Key) -> None:
        """The record stays, as the audit log refers to it."""
        tx.writes.set(_record(record.id), record.model_copy(update={"revoked_at": now()}).model_dump_json())
        tx.afterwards.append(partial(self._note, record.id))

    def _note(self, key_id: str) -> None:
        """Outside Redis too, in case that loses its latest changes. An empty file fits on a full disk."""
        with suppress(OSError):
            (self._revoked / key_id).touch()
            fsync(self._revoked)

    def note_revoked(self) -> None:
        """Those that were revoked before any were noted."""
        for names in scan(self._redis, _record("*")):
            for record in load_all(self._redis, Key, names):
                if record.revoked_at:
                    self._note(record.id)

    def revoke_noted(self) -> int:
        """Revoke again those whose revocation Redis has lost, and count them."""
        noted = load_all(self._redis, Key, [_record(path.name) for path in self._revoked.glob("*")])
        revived = [record for record in noted if not record.revoked_at]
        for record in revived:
            transact(self._redis, partial(self._revoke, record=record))
        return len(revived)

    def install_first(self, settings: Settings) -> Key:
        """Make the configured key, or the data directory's, an operator's. The one before it stops working."""
        secret = settings.api_key or write_once(settings.api_key_path, new_secret())
        # Clients read the same variable, so a shell may still hold a key that was made for one.
        if (given := self._load_at(_id_of(secret))) and not given.is_operator:
            raise SetupError(
                f"SEQWARP_API_KEY is a key of the project {given.project!r} with the role {given.role}, "
                "and would become the first admin's: unset it, or choose another"
            )

        def replace(tx: Transaction) -> Key:
            previous, same_secret = self.find_at(_FIRST, tx), self.find(secret)
            if previous and previous == same_secret:
                return previous
            for outdated in filter(None, (previous, same_secret)):
                self._revoke(tx, outdated)
            first = Key(project=FIRST_PROJECT, role="admin", name="first key")
            self.add(tx, secret, first)
            tx.writes.set(_FIRST, first.id)
            return first

        return transact(self._redis, replace)
