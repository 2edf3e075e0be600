"""All parts of the store, on one Redis and one data directory."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

import redis

from workers.settings import Settings
from workers.store.access.audit import Audit
from workers.store.access.keys import Keys
from workers.store.access.projects import Projects
from workers.store.access.sessions import Sessions
from workers.store.backends import directory
from workers.store.backends.blobs import Blobs
from workers.store.backends.database import Transaction, check_version, transact
from workers.store.backends.upgrades import Upgrades
from workers.store.durability import witness
from workers.store.errors import SetupError
from workers.store.input.files import Files
from workers.store.input.partial import PartialFiles
from workers.store.input.references import References
from workers.store.output.results import Results
from workers.store.work.batches import Batches
from workers.store.work.deliveries import Deliveries
from workers.store.work.jobs import Jobs
from workers.store.work.pool import Pool

T = TypeVar("T")

_SOCKET_TIMEOUT = 60  # every write waits for an fsync, and a busy disk can stall one for a long time
_MAX_CONNECTIONS = 1000  # past redis-py's 100, a request would fail rather than wait


def connect(settings: Settings, **options: object) -> redis.Redis:
    url = settings.redis_url or f"unix://{quote(str(directory.redis_socket(settings.data_dir)))}"
    try:
        return redis.Redis.from_url(
            url, socket_timeout=_SOCKET_TIMEOUT, socket_connect_timeout=5, max_connections=_MAX_CONNECTIONS, **options
        )
    except ValueError:  # whose message may quote the password
        raise SetupError(
            "SEQWARP_REDIS_URL must be like redis://:PASSWORD@HOST:PORT (or rediss://, or unix://PATH), "
            "with the password percent-encoded"
        ) from None


@contextmanager
def setting_up(settings: Settings) -> Iterator[None]:
    """Nothing waits for Redis yet, so its errors are for whoever gave the command."""
    try:
        yield
    except redis.RedisError as error:
        advice = "" if settings.redis_url else " Set SEQWARP_REDIS_URL, or run `seqwarp serve`."
        raise SetupError(f"cannot use Redis: {error}{advice}") from error


def server_version(client: redis.Redis) -> str:
    version = str(client.info("server")["redis_version"])
    check_version(version, "the Redis server", "upgrade it, or set SEQWARP_REDIS_URL to a newer one")
    return version


def check_server(client: redis.Redis, root: Path) -> str:
    """Its version, if it can serve this data directory and has lost none of its records."""
    version = server_version(client)
    directory.check_pairing(client, root)
    witness.check(client, root)
    return version


class Store:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        root = settings.data_dir
        directory.prepare(root)
        # Before version 6 there is no other protocol in which to ask for the version.
        with setting_up(settings), connect(settings, protocol=2) as client:
            check_server(client, root)
            directory.pair(client, root)
        self.redis = connect(settings, redis_connect_func=partial(witness.check_connection, root))
        self._witness = witness.Witness(root)
        self.blobs = Blobs(root)
        self.audit = Audit(self.redis)
        self.files = Files(self.redis, self.blobs)
        self.partial = PartialFiles(self.redis, self.blobs, self.files, self.audit)
        self.references = References(self.redis, self.files)
        self.jobs = Jobs(self.redis)
        self.results = Results(self.redis, self.blobs, settings.redis_share)
        self.batches = Batches(self.redis)
        self.deliveries = Deliveries(self.redis)
        self.keys = Keys(self.redis, root)
        self.sessions = Sessions(self.redis, self.keys)
        self.projects = Projects(self.redis, settings)
        self.pool = Pool(self.redis)
        with setting_up(settings):
            self.upgrades = Upgrades(self.redis, root)
            self.upgrades.run("revocations", self.keys.note_revoked)
            self.upgrades.run("tables", self.results.list_unchecked)
            self.upgrades.run("sizes of files", self.files.index_sizes)
            self.upgrades.run("names of jobs", self.jobs.index_names)

    def transact(self, steps: Callable[[Transaction], T]) -> T:
        def counted(tx: Transaction) -> T:
            result = steps(tx)
            if len(tx.writes):
                self._witness.count(tx)
            return result

        return transact(self.redis, counted)
