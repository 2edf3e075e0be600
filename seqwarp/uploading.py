"""Sending files, side by side. A large one goes by tus."""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from io import BufferedRandom
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock, Thread
from typing import IO, BinaryIO, Self

from seqwarp.connection import Connection, route
from seqwarp.errors import Error, InputError, NotFoundError, RefusedError
from seqwarp.paths import CHUNK_BYTES
from seqwarp.sources import Local
from seqwarp.tus import CHANGED, FIRST_PIECE_BYTES, PieceSize, Resumable, chunks_of

_AT_ONCE = 4
_TIDYING_SECONDS = 10

Named = tuple[str, Path]


class Uploader:
    """If its block fails, it deletes the files that it could not find again: the user never learns their ids.

    Only resumable uploads are found again. With `remember_all`, small files and streams go that way too, so that a
    repeated request names the same ids.
    """

    def __init__(self, connection: Connection, remember_all: bool = False) -> None:
        self._connection, self._remember_all = connection, remember_all
        self._pieces = PieceSize()
        self._unremembered: set[str] = set()
        self._errors: list[BaseException] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with suppress(Error):  # the first error is the one to report
            for file_id in [*self._unremembered] if error else ():
                self._connection.request("DELETE", f"/v1/files/{file_id}", timeout=_TIDYING_SECONDS)

    def send(self, roles: Mapping[str, Sequence[str | Local]]) -> dict[str, list[str]]:
        """Return the same, with an id in place of each local file."""
        given = dict.fromkeys(each for files in roles.values() for each in files)
        if local := [each for each in given if isinstance(each, Local)]:
            self._check_stored(each for each in given if isinstance(each, str))
        ids: dict[object, str] = {}
        sizes: dict[Named, int] = {}
        for name, content in local:
            if isinstance(content, Path) and content.is_file():
                sizes[name, content] = content.stat().st_size
            else:
                with content.open("rb") if isinstance(content, Path) else nullcontext(content) as stream:
                    ids[name, content] = self._send_stream(name, stream)
        if sizes:
            ids.update(self._send_together(sizes).items())
        return {role: [each if isinstance(each, str) else ids[each] for each in files] for role, files in roles.items()}

    def _check_stored(self, names: Iterable[str]) -> None:
        """To learn of a wrong one now, and not after a long upload."""
        for name in names:
            try:
                self._connection.request("GET", route("references" if "@" in name else "files", name))
            except (InputError, NotFoundError) as error:
                raise InputError(f"no such file here, and {error}", name) from error

    def _send_stream(self, name: str, stream: BinaryIO) -> str:
        self._connection.progress(label := f"Uploading {name}", 0)
        if self._connection.is_direct and not self._remember_all:
            file_id = self._post(name, stream, None, lambda _: None)
        else:  # a proxy may want pieces, and tus wants the length first
            with TemporaryFile() as file:
                shutil.copyfileobj(stream, file, CHUNK_BYTES)
                size = file.tell()
                with self._note_of_stream(name, file) as note:
                    file_id = Resumable(self._connection, self._pieces, name, size, note, lambda _: None).send(file)
        if not self._remember_all:
            self._unremembered.add(file_id)
        self._connection.progress(label, 1)
        return file_id

    def _note_of_stream(self, name: str, copy: BufferedRandom) -> AbstractContextManager[IO[str]]:
        """Only its content tells that a stream has been sent before."""
        if not self._remember_all:
            return TemporaryFile("a+")
        copy.seek(0)
        return _note((str(self._connection.url), name, hashlib.file_digest(copy, "sha256").hexdigest()))

    def _send_together(self, sizes: dict[Named, int]) -> dict[Named, str]:
        waiting, ids = iter(sorted(sizes, key=sizes.__getitem__, reverse=True)), {}
        sent, total, telling = dict.fromkeys(sizes, 0), sum(sizes.values()), Lock()
        (first, _), *others = sizes
        label = f"Uploading {first}" + (f" and {len(others):,} more" if others else "")

        def advance(file: Named, count: int) -> None:
            if self._errors:
                raise Error("another file failed")
            with telling:
                sent[file] = count
                if (done := sum(sent.values())) < total:
                    self._connection.progress(label, done / total)

        def work() -> None:
            try:
                while not self._errors and (file := next(waiting, None)):
                    ids[file] = self._send_file(*file, partial(advance, file))
            except Exception as error:
                self._errors.append(error)

        # An executor would have Ctrl-C wait for a server that hangs.
        threads = [Thread(target=work, daemon=True) for _ in range(min(_AT_ONCE, len(sizes)))]
        self._connection.progress(label, 0)
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except KeyboardInterrupt as error:
            self._errors.append(error)
        if self._errors:
            raise self._errors[0]
        self._connection.progress(label, 1)
        return ids

    def _send_file(self, name: str, path: Path, progress: Callable[[int], None]) -> str:
        with path.open("rb") as file:
            version, size = _version(file), os.fstat(file.fileno()).st_size
            is_small = size < FIRST_PIECE_BYTES and not self._remember_all
            if is_small and (file_id := self._send_whole(name, file, size, progress)):
                self._unremembered.add(file_id)
            else:
                with _note((str(self._connection.url), name, version)) as note:
                    file_id = Resumable(self._connection, self._pieces, name, size, note, progress).send(file)
            if _version(file) != version:
                self._unremembered.add(file_id)
                raise InputError(CHANGED, name)
            return file_id

    def _send_whole(self, name: str, file: BinaryIO, size: int, progress: Callable[[int], None]) -> str | None:
        """None if a proxy wants it in pieces."""
        try:
            return self._post(name, file, size or None, progress)  # those in /proc say that they are empty
        except RefusedError as error:
            if error.status == 413 and self._pieces.refused(size):
                return None
            raise

    def _post(self, name: str, file: BinaryIO, size: int | None, progress: Callable[[int], None]) -> str:
        """In one request. Given its size, the server can refuse at once a file that is too large."""
        headers = {"Content-Length": str(size)} if size else {}
        content = chunks_of(file, name, size, progress)
        stored = self._connection.request("POST", "/v1/files", params={"name": name}, headers=headers, content=content)
        return str(stored.json()["id"])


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
