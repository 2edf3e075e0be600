"""All parts of the store, on one Redis and one data directory."""

from collections.abc import Callable
from typing import TypeVar
from urllib.parse import quote

import redis

from workers.settings import Settings
from workers.store import directory
from workers.store.audit import Audit
from workers.store.batches import Batches
from workers.store.blobs import Blobs
from workers.store.database import Transaction, transact
from workers.store.deliveries import Deliveries
from workers.store.errors import SetupError
from workers.store.files import Files
from workers.store.jobs import Jobs
from workers.store.keys import Keys
from workers.store.partial import PartialFiles
from workers.store.pool import Pool
from workers.store.projects import Projects
from workers.store.results import Results
from workers.store.sessions import Sessions

T = TypeVar("T")

_SOCKET_TIMEOUT = 60  # every write waits for an fsync, and a busy disk can stall one for a long time
_MAX_CONNECTIONS = 1000  # past redis-py's 100, a request would fail rather than wait


def connect(settings: Settings) -> redis.Redis:
    url = settings.redis_url or f"unix://{quote(str(directory.redis_socket(settings.data_dir)))}"
    try:
        return redis.Redis.from_url(
            url, socket_timeout=_SOCKET_TIMEOUT, socket_connect_timeout=5, max_connections=_MAX_CONNECTIONS
        )
    except ValueError:  # whose message may quote the password
        raise SetupError(
            "SEQWARP_REDIS_URL must be like redis://:PASSWORD@HOST:PORT (or rediss://, or unix://PATH), "
            "with the password percent-encoded"
        ) from None


class Store:
    """Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        directory.prepare(settings.data_dir)
        self.redis = connect(settings)
        directory.check_redis(self.redis, settings)
        self.blobs = Blobs(settings.data_dir)
        self.audit = Audit(self.redis)
        self.files = Files(self.redis, self.blobs)
        self.partial = PartialFiles(self.redis, self.blobs, self.files, self.audit)
        self.jobs = Jobs(self.redis)
        self.results = Results(self.redis, self.blobs, settings.redis_share)
        self.batches = Batches(self.redis)
        self.deliveries = Deliveries(self.redis)
        self.keys = Keys(self.redis)
        self.sessions = Sessions(self.redis, self.keys)
        self.projects = Projects(self.redis, settings)
        self.pool = Pool(self.redis)

    def transact(self, steps: Callable[[Transaction], T]) -> T:
        return transact(self.redis, steps)
