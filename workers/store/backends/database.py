"""Redis: key names, transactions and ordered indexes."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, NamedTuple, TypeVar, cast

import redis
from pydantic import BaseModel
from redis.connection import AbstractConnection

from workers.store.errors import SetupError

T = TypeVar("T")
M = TypeVar("M", bound=BaseModel)

DURABLE = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
"""The configuration under which Redis loses nothing that it has acknowledged."""
OUTAGES = (redis.ConnectionError, redis.TimeoutError, redis.OutOfMemoryError)
"""Errors that pass with time. After one, a transaction may or may not have committed."""
_OLDEST_REDIS = 7
_SCAN_STEP = 2000


def check_version(version: str, server: str, advice: str) -> None:
    if int(version.partition(".")[0]) < _OLDEST_REDIS:
        raise SetupError(f"{server} is version {version}, but seqwarp needs {_OLDEST_REDIS} or later: {advice}")


def why_not_durable(client: redis.Redis) -> str | None:
    try:
        found = client.config_get(*DURABLE)
    except redis.ResponseError:
        return "Redis will not show its configuration, so check that it writes every change to disk, and evicts nothing"
    lacking = ", ".join(f"`{name} {value}`" for name, value in DURABLE.items() if found.get(name) != value)
    return f"Redis can lose accepted jobs: give it {lacking}" if lacking else None


def key(*parts: str) -> str:
    """Text from users may only come last, so that it cannot name a key of another sort."""
    return ":".join(("seqwarp", *parts))


def digest(value: object) -> str:
    """A name of fixed length for any JSON value."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def load(client: "redis.Redis | Transaction", model: type[M], name: str) -> M | None:
    text = client.get(name)
    return None if text is None else model.model_validate_json(text)


def load_all(client: redis.Redis, model: type[M], names: Sequence[str]) -> list[M]:
    """Those that still exist."""
    return [model.model_validate_json(text) for text in client.mget(names) if text] if names else []


def scan(client: redis.Redis, pattern: str, at_once: int = 200) -> Iterator[list[str]]:
    """The names that match, some at a time. A name may come twice."""
    names = client.scan_iter(pattern, _SCAN_STEP)
    while some := texts(islice(names, at_once)):
        yield some


def ask(connection: AbstractConnection, commands: Sequence[tuple[Any, ...]]) -> list[Any]:
    """The bare replies, on this very connection."""
    connection.send_packed_command(connection.pack_commands(commands))  # type: ignore[no-untyped-call]
    return [connection.read_response() for _ in commands]


def texts(replies: object) -> list[str]:
    return [reply.decode() for reply in cast(Iterable[bytes], replies)]


class Transaction:
    """Reads that must still hold at the end, and writes that then happen together, with one fsync.

    Writes are held back, so reads do not see them.
    """

    def __init__(self, reads: redis.client.Pipeline, writes: redis.client.Pipeline) -> None:
        self._reads, self.writes = reads, writes
        self.afterwards: list[Callable[[], object]] = []
        """What to do once it has committed."""
        self.taken_out = defaultdict[str, set[str]](set)
        """What its writes remove from a set, for those who must know how many members will be left."""
        self.replies: list[Any] = []
        """To its writes, by then."""

    def watch(self, *names: str) -> redis.Redis:
        """A client to read these keys with."""
        self._reads.watch(*names)  # type: ignore[no-untyped-call]
        return self._reads

    def read(self, command: str, name: str, *args: str) -> Any:
        """Watch a key and get a command's bare reply, in one round trip."""
        reads = self._reads
        reads.connection, reads.watching = reads.connection or reads.connection_pool.get_connection(), True
        return ask(reads.connection, [("WATCH", name), (command, name, *args)])[1]

    def get(self, name: str) -> bytes | None:
        return cast(bytes | None, self.read("GET", name))


def transact(client: redis.Redis, steps: Callable[[Transaction], T]) -> T:
    """Run `steps`, again if another client changes what they read."""
    while True:
        with client.pipeline() as reads, client.pipeline() as writes:
            writes.multi()
            transaction = Transaction(reads, writes)
            try:
                result = steps(transaction)
                reads.multi()
                reads.command_stack = writes.command_stack
                transaction.replies = reads.execute()
            except redis.WatchError as conflict:
                # A lost connection is reported like a conflict, but then the writes may have happened.
                if isinstance(conflict.__context__, redis.RedisError):
                    raise conflict.__context__ from None
                continue
        for action in transaction.afterwards:
            action()
        return result


class Page(NamedTuple, Generic[T]):
    items: list[T]
    next: str | None


Sieve = Callable[[str, str, str, bool], tuple[list[str], str | None]]
"""Takes an index, two bounds and whether to go backwards. Of the next few ids, gives those that pass, and the last."""


def page(
    client: redis.Redis,
    indexes: Sequence[str],
    cursor: str | None,
    limit: int,
    *,
    oldest_first: bool = False,
    sieve: Sieve | None = None,
) -> Page[str]:
    """The ids that are in all the indexes, by default newest first. An index is a sorted set with every score 0."""
    first, last = "-+" if oldest_first else "+-"
    smallest, *others = sorted(indexes, key=client.zcard)

    def take_all(index: str, start: str, stop: str, backwards: bool) -> tuple[list[str], str | None]:
        read = client.zrevrangebylex if backwards else client.zrangebylex
        ids = texts(read(index, start, stop, 0, _SCAN_STEP if others else limit + 1))
        return ids, ids[-1] if ids else None

    found: list[str] = []
    while len(found) <= limit:
        ids, cursor = (sieve or take_all)(smallest, f"({cursor}" if cursor else first, last, not oldest_first)
        if cursor is None:
            return Page(found, None)
        for other in others:
            scores = client.zmscore(other, ids) if ids else []
            ids = [id_ for id_, score in zip(ids, scores, strict=True) if score is not None]
        found += ids
    return Page(found[:limit], found[limit - 1])
