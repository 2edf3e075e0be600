"""A copy of the whole store at one moment. It is itself a data directory, with a private Redis's data."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import redis

from workers.runtime.pool.private_redis import any_redis
from workers.settings import Settings
from workers.store.backends import directory
from workers.store.backends.database import key
from workers.store.backends.space import DISK_FULL, Space
from workers.store.durability import aof, inventory, snapshot, witness
from workers.store.errors import SetupError
from workers.store.store import check_server, connect, server_version, setting_up

_SMALL_FILES = ("id", "api-key")
_REPLAYED_AT_ONCE = 64
_CHECKED_BYTES = 2**20


class Backup(NamedTuple):
    jobs: int
    contents: int
    missing: list[str]
    """Blobs that records name, but that the data directory lacks."""


def back_up(settings: Settings, target: Path) -> Backup:
    root = settings.data_dir
    directory.require(root)
    with any_redis(settings) as client, directory.locked(root, "backup"):  # from now on no blob is deleted
        check_server(client, root)
        with _copying(root, target) as copy:
            named = _dump(client, copy)
            blobs = sorted({blob for blobs in named.values() for blob in blobs})
            missing = [blob for blob in blobs if not copy.add(blob)]
    jobs, contents = (sum(name.startswith(sort) for name in named) for sort in (inventory.JOB, inventory.CONTENT))
    return Backup(jobs, contents, missing)


def _dump(client: redis.Redis, copy: "_Copy") -> dict[str, list[str]]:
    """Write Redis's data, and return the blobs that each record names. Unfinished uploads are left out."""
    home, named = copy.target / directory.REDIS, dict[str, list[str]]()
    home.mkdir(mode=0o700)
    (home / aof.FOLDER).mkdir()
    with (home / aof.FOLDER / aof.FIRST_BASE).open("wb") as file:
        next_check = 0
        for entry in snapshot.entries(client):
            if entry.name.startswith(inventory.PARTIAL_FILE):
                continue
            file.writelines(map(aof.encode, entry.commands()))
            if file.tell() >= next_check:
                copy.check_room(_CHECKED_BYTES)
                next_check = file.tell() + _CHECKED_BYTES
            if entry.value is None:
                named.pop(entry.name, None)
            elif entry.name == witness.COUNT_KEY:
                witness.Witness(copy.target).note(int(entry.value))
            elif entry.name.startswith((inventory.JOB, inventory.CONTENT)):
                named[entry.name] = inventory.named_by(entry.name, entry.value)
    aof.write_manifest(home)
    aof.note_checksum(home)
    return named


def restore(settings: Settings, source: Path) -> None:
    """Into a new data directory and, if one is given, a Redis that seqwarp has not used."""
    directory.require(source)
    parts = aof.parts(source / directory.REDIS)
    if not parts or any(part.suffix != ".aof" for part in parts):
        raise SetupError(f"{source} was not made by `seqwarp backup`")
    if part := aof.changed_base(source / directory.REDIS):
        raise SetupError(f"{part} has changed since it was written: restore another backup")
    with setting_up(settings), connect(settings, protocol=2) as client:
        if settings.redis_url:
            server_version(client)
            if next(client.scan_iter(key("*"), 10_000), None):
                raise SetupError("the Redis at SEQWARP_REDIS_URL already has seqwarp's data: give an empty one")
        with _copying(source, settings.data_dir) as copy:
            for name in (directory.FILES, directory.TABLES, directory.SCRATCH, directory.COMMITS):
                copy.add(name)
            if settings.redis_url:
                _replay(client, parts)
            else:
                copy.add(f"{directory.REDIS}/{aof.FOLDER}")


def _replay(client: redis.Redis, parts: list[Path]) -> None:
    for part in parts:
        with part.open("rb") as file:
            # A backup that was served from has Redis's own additions.
            commands = (each for each in aof.decode(file) if each[0].upper() not in (b"SELECT", b"MULTI", b"EXEC"))
            try:
                while some := [*islice(commands, _REPLAYED_AT_ONCE)]:
                    with client.pipeline(transaction=False) as writes:
                        for name, *words in some:
                            writes.execute_command(name.decode(), *words)  # type: ignore[no-untyped-call]
                        writes.execute()
            except ValueError:
                raise SetupError(f"{part} is damaged near byte {file.tell():,}: restore another backup") from None


class _Copy(NamedTuple):
    source: Path
    target: Path

    def add(self, name: str) -> bool:
        """A file or a folder, if it is there."""
        found = [path.relative_to(self.source) for path in _files(self.source / name)]
        for file in found:
            for folder in reversed(file.parents):
                (self.target / folder).mkdir(mode=0o700, exist_ok=True)
            self.check_room((self.source / file).stat().st_size)
            shutil.copy(self.source / file, self.target / file)
        return bool(found)

    def check_room(self, size: int) -> None:
        """A service that is on the same disk keeps its reserve."""
        if self.source.stat().st_dev == self.target.stat().st_dev:
            Space(self.source).check(size)


@contextmanager
def _copying(source: Path, target: Path) -> Iterator[_Copy]:
    """A data directory. Its `format` comes last, and without that it is refused, so none is used half made."""

    def contents() -> list[Path]:
        return [path for path in target.iterdir() if path.name != "lost+found"]

    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    if contents():
        raise SetupError(f"{target} is not empty: give a new directory")
    try:
        directory.make_folders(target)
        yield (copy := _Copy(source, target))
        for name in (*_SMALL_FILES, directory.REVOKED):
            copy.add(name)
        for path in (*(path for top in contents() for path in (top, *top.rglob("*"))), target):
            directory.fsync(path)
        directory.write_once(target / "format", str(directory.stored_format(source)))
    except BaseException as error:
        for path in contents():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if isinstance(error, OSError) and error.errno in DISK_FULL:
            raise SetupError(f"the disk of {target} has too little room: choose another") from error
        raise


def _files(path: Path) -> Iterator[Path]:
    return (each for each in (path, *path.rglob("*")) if each.is_file())
