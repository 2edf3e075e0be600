"""Going on after Redis has lost data. Whatever its records no longer name is set aside, and nothing is deleted."""

import shutil
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import redis

from workers.runtime.pool.private_redis import any_redis, private_redis
from workers.settings import Settings
from workers.store.access.keys import Keys
from workers.store.backends import directory
from workers.store.durability import aof, inventory, witness
from workers.store.errors import LostDataError, SetupError
from workers.store.store import check_server, connect, setting_up


class Salvaged(NamedTuple):
    folder: Path
    set_aside: int
    """Files and folders that were moved there."""
    revoked_again: int


def recover(settings: Settings) -> Salvaged | None:
    """None if nothing is lost."""
    root = settings.data_dir
    directory.require(root)
    if not _has_lost_data(settings):
        return None
    folder = root / directory.RECOVERED / time.strftime("%Y-%m-%dT%H%M%S")
    with ExitStack() as stack, setting_up(settings):
        if not settings.redis_url:
            stack.enter_context(directory.claim(root))
            _mend_append_only_file(root, folder)
            try:
                stack.enter_context(private_redis(settings, even_if_lost=True))
            except LostDataError as error:
                home = root / directory.REDIS
                raise SetupError(
                    f"none of {home} can be loaded: to start with no records, move it away first"
                ) from error
        client = stack.enter_context(connect(settings))
        salvaged = Salvaged(folder, _set_aside(client, root, folder), Keys(client, root).revoke_noted())
        # Last, since it lets in any process that is waiting.
        directory.pair(client, root)
        client.set(witness.COUNT_KEY, witness.noted(root))
    return salvaged


def _has_lost_data(settings: Settings) -> bool:
    try:
        with any_redis(settings) as client:
            check_server(client, settings.data_dir)
    except LostDataError:
        return True
    return False


def _mend_append_only_file(root: Path, folder: Path) -> None:
    home = root / directory.REDIS
    if aof.parts(home):
        _make(folder)
        shutil.copytree(home / aof.FOLDER, folder / directory.REDIS / aof.FOLDER)
        aof.salvage(home)
    else:
        shutil.rmtree(home / aof.FOLDER, ignore_errors=True)  # at most a manifest, of files that are gone


def _set_aside(client: redis.Redis, root: Path, folder: Path) -> int:
    named = inventory.named(client)
    found = (
        path for area in (directory.FILES, directory.TABLES, directory.PARTIAL) for path in (root / area).glob("*")
    )
    strays = [name for path in found if (name := str(path.relative_to(root))) not in named]
    for name in strays:
        _make(folder)
        (folder / name).parent.mkdir(exist_ok=True)
        (root / name).rename(folder / name)
    return len(strays)


def _make(folder: Path) -> None:
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(exist_ok=True)
