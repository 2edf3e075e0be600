"""Redis's append-only file: a base, its increments, and a manifest that lists them.

As plain commands, which is how we have it written, any Redis from 7.0 on and any Valkey can load it.
"""

import mmap
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

HOME, FOLDER = "redis", "appendonlydir"
"""The private Redis's folder in the data directory, and the one that it makes there."""
FIRST_BASE = "appendonly.aof.1.base.aof"
_MANIFEST = "appendonly.aof.manifest"
_PART = re.compile(r"appendonly\.aof\.\d+\.(base|incr)\.(aof|rdb)")
_MAX_WORD_BYTES = 2**29  # Redis's own limit

Command = Sequence[bytes]


def encode(command: Command) -> bytes:
    return b"*%d\r\n" % len(command) + b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in command)


def decode(file: BinaryIO) -> Iterator[Command]:
    """Raises ValueError where the file is cut or garbled."""

    def length(line: bytes, mark: bytes) -> int:
        if not (line.startswith(mark) and line.endswith(b"\r\n") and 0 <= int(line[1:]) <= _MAX_WORD_BYTES):
            raise ValueError("not a length")
        return int(line[1:])

    def word() -> bytes:
        content = file.read(length(file.readline(32), b"$"))
        if file.read(2) != b"\r\n":
            raise ValueError("not a word")
        return content

    while line := file.readline(32):
        yield [word() for _ in range(length(line, b"*"))]


def parts(home: Path) -> list[Path]:
    """The latest base and then the increments, as they are found on disk."""
    found = sorted((path for path in (home / FOLDER).glob("*") if _PART.fullmatch(path.name)), key=_number)
    bases, increments = ([part for part in found if sort in part.name] for sort in (".base.", ".incr."))
    return [*bases[-1:], *increments]


def _number(part: Path) -> int:
    return int(part.name.split(".")[2])


def size(home: Path) -> int:
    total = 0
    with suppress(FileNotFoundError), os.scandir(home / FOLDER) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                total += 0 if entry.name.startswith("temp-") else entry.stat().st_size
    return total


def unlisted(home: Path) -> Path | None:
    """A part that the manifest has lost. Redis would start without it, and write over it."""
    manifest = home / FOLDER / _MANIFEST
    listed = manifest.read_bytes().split() if manifest.exists() else []
    written = (part for part in parts(home) if part.stat().st_size and (".incr." in part.name or not listed))
    return next((part for part in written if part.name.encode() not in listed), None)


def note_checksum(home: Path) -> None:
    """Of the base, which never changes. Redis would load one that is cut between commands, or has a wrong byte."""
    for base in parts(home)[:1]:
        if ".base." in base.name and not (note := _checksum_path(base)).exists():
            checksum = _checksum(base)
            _forget_checksums(home)
            note.write_bytes(checksum)


def changed_base(home: Path) -> Path | None:
    for base in parts(home)[:1]:
        with suppress(FileNotFoundError):
            # A power cut or a full disk can leave the note empty.
            if (noted := _checksum_path(base).read_bytes()) and noted != _checksum(base):
                return base
    return None


def _checksum_path(base: Path) -> Path:
    return base.with_name(f"{base.name}.crc32")


def _checksum(base: Path) -> bytes:
    checksum = 0
    with base.open("rb") as file:
        while chunk := file.read(2**20):
            checksum = zlib.crc32(chunk, checksum)
    return b"%08x\n" % checksum


def _forget_checksums(home: Path) -> None:
    for note in (home / FOLDER).glob("*.crc32"):
        note.unlink()


def write_manifest(home: Path) -> None:
    with (home / FOLDER / _MANIFEST).open("w") as manifest:
        for part in parts(home):
            print("file", part.name, "seq", _number(part), "type", "b" if ".base." in part.name else "i", file=manifest)


def salvage(home: Path) -> None:
    """Keep what comes before the first damage, in whole transactions."""
    damaged = False
    for part in parts(home):
        if damaged:
            part.unlink()
        elif part.suffix == ".aof" and (sound := _sound_bytes(part)) < part.stat().st_size:
            os.truncate(part, sound)
            damaged = True
    _forget_checksums(home)
    write_manifest(home)


def drop_torn_transaction(home: Path) -> None:
    """As a power cut leaves one. Redis drops only its torn command, and would later run the rest with the next."""
    for part in parts(home)[-1:]:
        if ".incr." in part.name and part.stat().st_size:
            with part.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                start = content.rfind(encode([b"MULTI"]))
                is_torn = start >= 0 and content.find(encode([b"EXEC"]), start) < 0
            if is_torn:
                os.truncate(part, start)


def _sound_bytes(part: Path) -> int:
    sound, in_transaction = 0, False
    with part.open("rb") as file, suppress(ValueError):
        for name, *_ in decode(file):
            in_transaction = {b"MULTI": True, b"EXEC": False}.get(name.upper(), in_transaction)
            sound = sound if in_transaction else file.tell()
    return sound
