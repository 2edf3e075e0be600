"""API keys. Redis holds only their digests."""

import secrets

import redis

from workers.settings import Settings
from workers.store.database import Transaction, digest, key, load, transact
from workers.store.directory import write_once
from workers.store.records.keys import Key

FIRST_PROJECT = "default"

_FIRST = key("first-key")  # the name of its record


def _record(secret: str) -> str:
    return key("key", digest(secret))


class Keys:
    def __init__(self, client: redis.Redis) -> None:
        self._redis = client

    def find(self, secret: str) -> Key | None:
        return load(self._redis, Key, _record(secret))

    def add(self, tx: Transaction, secret: str, record: Key) -> None:
        tx.writes.set(_record(secret), record.model_dump_json(), nx=True)

    def install_first(self, settings: Settings) -> None:
        """Make the configured key, or the data directory's, an admin's. The one before it stops working."""
        secret = settings.api_key or write_once(settings.api_key_path, f"sw_{secrets.token_urlsafe(32)}")

        def replace(tx: Transaction) -> None:
            previous = tx.watch(_FIRST).get(_FIRST)
            if previous and previous != _record(secret).encode():
                tx.writes.delete(previous)
            tx.writes.set(_FIRST, _record(secret))
            self.add(tx, secret, Key(project=FIRST_PROJECT, role="admin"))

        transact(self._redis, replace)
