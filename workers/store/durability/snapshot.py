"""All of Redis's data at one moment, as commands, taken while others write to it.

Keys are copied a few at a time while Redis reports those that change, and these are copied again.
Writes are held up only for the last few. A later copy of a key begins by deleting the earlier.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from typing import Any, NamedTuple, cast

import redis
from redis.connection import AbstractConnection

from workers.store.backends.database import ask, key, scan, texts
from workers.store.durability.aof import Command
from workers.store.errors import SetupError

_PREFIXES = (key(""), "rq:")
_TABLES = key("table", "")
_AT_ONCE = 200
_WORDS = 1000
"""In one command. It is even, as fields and scores come in pairs."""
_PAUSE_MILLISECONDS = 2000
_TRIES = 10
_READ: dict[bytes, tuple[str, ...]] = {
    b"none": ("EXISTS",),
    b"string": ("GET",),
    b"hash": ("HGETALL",),
    b"set": ("SMEMBERS",),
    b"list": ("LRANGE", "0", "-1"),
    b"zset": ("ZRANGE", "0", "-1", "WITHSCORES"),
}
_WRITE = {b"hash": b"HSET", b"set": b"SADD", b"list": b"RPUSH", b"zset": b"ZADD"}


class Entry(NamedTuple):
    name: str
    sort: bytes
    value: Any
    """Bytes, or a flat list of them; None if there is no such key."""
    expiry: int

    def commands(self) -> Iterator[Command]:
        name = self.name.encode()
        yield b"DEL", name
        if self.value is None:
            return
        if self.sort == b"string":
            yield b"SET", name, self.value
        else:
            words = self.value[::-1] if self.sort == b"zset" else self.value  # ZADD takes the score first
            yield from ((_WRITE[self.sort], name, *words[at : at + _WORDS]) for at in range(0, len(words), _WORDS))
        if self.expiry > 0:
            yield b"PEXPIREAT", name, b"%d" % self.expiry


def entries(client: redis.Redis) -> Iterator[Entry]:
    """The last of each name is the one that counts. The client must speak protocol 2."""
    with _connection(client) as reader, _connection(client) as listener:
        changes = _Changes(reader, listener)
        for names in chain.from_iterable(scan(client, f"{prefix}*") for prefix in _PREFIXES):
            yield from _read_gently(reader, names)
            changes.collect()
        for _ in range(_TRIES):
            yield from _read_gently(reader, changes.take())
            start, _ = ask(reader, [("TIME",), ("CLIENT", "PAUSE", _PAUSE_MILLISECONDS, "WRITE")])
            last, (end, _) = _read(reader, changes.take(), ("TIME",), ("CLIENT", "UNPAUSE"))
            yield from last
            if _milliseconds(end) - _milliseconds(start) < _PAUSE_MILLISECONDS:
                return
    raise SetupError("Redis is too busy to be backed up: try again")


@contextmanager
def _connection(client: redis.Redis) -> Iterator[AbstractConnection]:
    """Unlike a client, it does not go on in silence after it was cut, and so cannot miss a change."""
    connection = cast(AbstractConnection, client.connection_pool.make_connection())
    try:
        yield connection
    finally:
        connection.disconnect()  # type: ignore[no-untyped-call]


def _milliseconds(time: list[bytes]) -> float:
    return int(time[0]) * 1000 + int(time[1]) / 1000


class _Changes:
    def __init__(self, reader: AbstractConnection, listener: AbstractConnection) -> None:
        self._listener, self._names = listener, set[str]()
        listener_id, _ = ask(listener, [("CLIENT", "ID"), ("SUBSCRIBE", "__redis__:invalidate")])
        prefixes = (word for prefix in _PREFIXES for word in ("PREFIX", prefix))
        ask(reader, [("CLIENT", "TRACKING", "ON", "REDIRECT", listener_id, "BCAST", *prefixes)])

    def collect(self) -> None:
        """Word of all earlier changes comes before the answer to a ping."""
        [message] = ask(self._listener, [("PING",)])
        while message[0] != b"pong":
            if message[2] is None:
                raise SetupError("Redis was emptied during the backup")
            self._names.update(texts(message[2]))
            message = self._listener.read_response()

    def take(self) -> list[str]:
        self.collect()
        names, self._names = sorted(self._names), set()
        return names


def _read_gently(reader: AbstractConnection, names: list[str]) -> Iterator[Entry]:
    for some in chain(
        _groups((name for name in names if not name.startswith(_TABLES)), _AT_ONCE),
        _groups((name for name in names if name.startswith(_TABLES)), 4),  # of up to 16 MiB each
    ):
        yield from _read(reader, some)[0]


def _groups(names: Iterator[str], size: int) -> Iterable[list[str]]:
    return iter(lambda: [*islice(names, size)], [])


def _read(reader: AbstractConnection, names: list[str], *then: tuple[str, ...]) -> tuple[list[Entry], list[Any]]:
    """In one transaction, with the replies to what is done `then`."""
    sorts = ask(reader, [("TYPE", name) for name in names])
    reads = [
        ((_READ[sort][0], name, *_READ[sort][1:]), ("PEXPIRETIME", name))
        for name, sort in zip(names, sorts, strict=True)
    ]
    replies = ask(reader, [("MULTI",), *chain(*reads), *then, ("EXEC",)])[-1]
    if error := next((reply for reply in replies if isinstance(reply, Exception)), None):
        raise error
    found = zip(names, sorts, replies[::2], replies[1::2], strict=False)
    return [
        Entry(name, sort, None if sort == b"none" or value == [] else value, expiry)
        for name, sort, value, expiry in found
    ], replies[2 * len(names) :]
