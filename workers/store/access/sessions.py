"""Tokens that stand for a key for a while: the dashboard's cookies, and links that sign in once."""

import secrets
from datetime import timedelta

import redis

from workers.store.access.keys import Keys
from workers.store.backends.database import Transaction, digest, key
from workers.store.records.keys import Key

LINK_LIFE = timedelta(minutes=15)
SESSION_LIFE = timedelta(days=14)


def _link(token: str) -> str:
    return key("link", digest(token))


def _session(token: str) -> str:
    return key("session", digest(token))


class Sessions:
    """Each holds only its key's id, so that revoking a key ends them all."""

    def __init__(self, client: redis.Redis, keys: Keys) -> None:
        self._redis, self._keys = client, keys

    def link(self, holder: Key) -> str:
        token = secrets.token_urlsafe(32)
        self._redis.set(_link(token), holder.id, ex=LINK_LIFE)
        return token

    def use_link(self, tx: Transaction, token: str) -> Key | None:
        tx.writes.delete(_link(token))
        return self._keys.find_at(_link(token), tx)

    def start(self, tx: Transaction, holder: Key) -> str:
        token = secrets.token_urlsafe(32)
        tx.writes.set(_session(token), holder.id, ex=SESSION_LIFE)
        return token

    def find(self, token: str) -> Key | None:
        return self._keys.find_at(_session(token))

    def end(self, tx: Transaction, token: str) -> None:
        tx.writes.delete(_session(token))
