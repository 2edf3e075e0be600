"""Sending a command's files, side by side. A large one goes by tus."""

import fcntl
import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from threading import Thread
from typing import IO, BinaryIO

from app.cli.client import CHANGED, Client, RefusedError
from app.cli.console import CommandError, progress_bar
from app.cli.files import engine_input, is_regular, open_input
from app.cli.tus import FIRST_PIECE_BYTES, Pieces, Resumable
from workers.engine.contract.errors import InputError

RESUMABLE_BYTES = FIRST_PIECE_BYTES

_AT_ONCE = 4
_TIDYING_SECONDS = 10

Named = tuple[Path, str]


class Uploader:
    """If its block fails, it deletes the files that it could not find again: the user never learns their ids."""

    def __init__(self, client: Client, resumable_bytes: int = RESUMABLE_BYTES) -> None:
        self._client, self._resumable_bytes = client, resumable_bytes
        self._pieces = Pieces()
        self._unremembered: set[str] = set()
        self._errors: list[BaseException] = []

    def __enter__(self) -> "Uploader":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with suppress(CommandError):  # the first error is the one to report
            for file_id in [*self._unremembered] if error else ():
                self._client.request("DELETE", f"/v1/files/{file_id}", timeout=_TIDYING_SECONDS)

    def send(self, path: Path, name: str) -> str:
        return self.send_all([(path, name)])[0]

    def send_all(self, files: Iterable[Named]) -> list[str]:
        """Return their ids, in order."""
        files = [*files]
        ids = {(path, name): self._send_pipe(path, name) for path, name in files if not is_regular(path)}
        if sizes := {file: file[0].stat().st_size for file in files if file not in ids}:
            ids |= self._send_together(sizes)
        return [ids[file] for file in files]

    def _send_pipe(self, path: Path, name: str) -> str:
        with progress_bar(f"Uploading {name}"):
            if self._client.is_direct():
                with open_input(path) as pipe:
                    file_id = self._client.upload(name, pipe, None)
            else:  # a proxy may want pieces, and tus wants the length first
                with engine_input(path, name) as spooled, spooled.path.open("rb") as file, TemporaryFile("a+") as note:
                    size = spooled.path.stat().st_size
                    file_id = Resumable(self._client, self._pieces, name, size, note, lambda _: None).send(file)
        self._unremembered.add(file_id)
        return file_id

    def _send_together(self, sizes: dict[Named, int]) -> dict[Named, str]:
        waiting, ids = iter(sorted(sizes, key=sizes.__getitem__, reverse=True)), {}
        sent, total = dict.fromkeys(sizes, 0), sum(sizes.values()) or 1

        def advance(file: Named, count: int) -> None:
            if self._errors:
                raise CommandError("another file failed")
            sent[file] = count
            progress(sum(sent.values()) / total)

        def work() -> None:
            try:
                while not self._errors and (file := next(waiting, None)):
                    ids[file] = self._send_file(*file, partial(advance, file))
            except Exception as error:
                self._errors.append(error)

        # An executor would have Ctrl-C wait for a server that hangs.
        threads = [Thread(target=work, daemon=True) for _ in range(min(_AT_ONCE, len(sizes)))]
        (_, first), *others = sizes
        with progress_bar(f"Uploading {first}" + (f" and {len(others):,} more" if others else "")) as progress:
            for thread in threads:
                thread.start()
            try:
                for thread in threads:
                    thread.join()
            except KeyboardInterrupt as error:
                self._errors.append(error)
        if self._errors:
            raise self._errors[0]
        return ids

    def _send_file(self, path: Path, name: str, progress: Callable[[int], None]) -> str:
        with path.open("rb") as file:
            version, size = _version(file), os.fstat(file.fileno()).st_size
            if size < self._resumable_bytes and (file_id := self._send_whole(file, name, size, progress)):
                self._unremembered.add(file_id)
            else:
                with _note((str(self._client.url), name, version)) as note:
                    file_id = Resumable(self._client, self._pieces, name, size, note, progress).send(file)
            if _version(file) != version:
                self._unremembered.add(file_id)
                raise InputError(CHANGED, name)
            return file_id

    def _send_whole(self, file: BinaryIO, name: str, size: int, progress: Callable[[int], None]) -> str | None:
        """None if a proxy wants it in pieces."""
        try:
            return self._client.upload(name, file, size or None, progress)  # those in /proc say that they are empty
        except RefusedError as error:
            if error.status == 413 and self._pieces.refused(size):
                return None
            raise


def _version(file: BinaryIO) -> tuple[int, ...]:
    status = os.fstat(file.fileno())
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@contextmanager
def _note(about: object) -> Iterator[IO[str]]:
    """Where an upload's id is kept between runs. A blank one, if another run is using it or none can be kept."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "seqwarp" / "uploads"
    with ExitStack() as stack:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            note: IO[str] = stack.enter_context((folder / hashlib.sha256(ascii(about).encode()).hexdigest()).open("a+"))
            fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
            note.seek(0)
        except OSError:
            note = stack.enter_context(TemporaryFile("a+"))
        yield note
