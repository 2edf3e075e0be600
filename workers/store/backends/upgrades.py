"""Bringing what was stored in format 1 up to date."""

import logging
from collections.abc import Callable
from pathlib import Path

import redis

from workers.store.backends import directory
from workers.store.backends.database import key

_UPGRADED = key("upgraded")  # set of the steps that are done; data that began in this format has none

log = logging.getLogger(__name__)


class Upgrades:
    def __init__(self, client: redis.Redis, root: Path) -> None:
        """The format's number rises first, so that no older version meets data that is half upgraded."""
        self._redis, self._root = client, root
        directory.raise_format(root)
        if client.get(directory.FORMAT_KEY) != str(directory.FORMAT).encode():
            with client.pipeline() as writes:
                writes.set(directory.FORMAT_KEY, directory.FORMAT)
                writes.sadd(_UPGRADED, "format")
                writes.execute()

    def run(self, name: str, step: Callable[[], object]) -> None:
        """Take the step, unless the data is new or has had it. One that is cut off is taken again."""
        if self._is_due(name):
            with directory.locked(self._root, "upgrade"):
                if self._is_due(name):
                    log.info("upgrading the stored %s to format %d", name, directory.FORMAT)
                    step()
                    self._redis.sadd(_UPGRADED, name)

    def _is_due(self, name: str) -> bool:
        is_old, is_done = self._redis.smismember(_UPGRADED, ["format", name])
        return bool(is_old and not is_done)
