"""Files that the server keeps, and the references that name them."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Self

from seqwarp.connection import route
from seqwarp.errors import ConnectionLostError, Error, InputError
from seqwarp.paths import StrPath, check_output, write_whole, writing
from seqwarp.resource import Resource


class File(Resource):
    """An upload, a file in place, or a job's output. Any role takes one."""

    _collection = "files"
    _shown = ("id", "name", "size")

    name: str
    size: int
    sha256: str | None
    path: str | None = None
    """Where it is on the server, if it was registered in place."""
    job: str | None = None
    batch: str | None = None
    output: bool = False
    """Whether a job gave it back."""
    reference: str | None = None
    """The `name@version` that it is part of."""

    def stream(self) -> Iterator[bytes]:
        """Its bytes. A broken download goes on from where it was, and a damaged one raises at its end."""
        digest, size = hashlib.sha256(), 0
        while size < self.size:
            start, headers = size, {"Range": f"bytes={size}-"} if size else {}
            try:
                with self._connection.stream("GET", f"{self._route}/content", headers=headers) as response:
                    for chunk in response.iter_bytes():
                        digest.update(chunk)
                        size += len(chunk)
                        yield chunk
                break
            except ConnectionLostError:
                if size == start:
                    raise
        if digest.hexdigest() != self.sha256:
            raise Error(f"{self.name} arrived damaged: try again, and if it recurs run `seqwarp doctor --verify`")

    def save(self, path: StrPath) -> Path:
        """Write it to `path`, whole or not at all."""
        check_output(path := Path(path))
        write_whole(path, self.stream())
        return path


class Reference(Resource):
    """Files under a `name@version` that never changes its meaning. Any role takes one."""

    _collection = "references"
    _shown = ("label", "description")

    label: str
    """`name@version`."""
    name: str
    version: str
    description: str
    shared: bool
    """Whether every project may use it."""
    size: int
    file_count: int

    @property
    def files(self) -> list[File]:
        return [
            File._of(self._connection, file) for file in self._connection.request("GET", self._route).json()["files"]
        ]

    def share(self) -> Self:
        """Let every project use it."""
        return self._update("POST", "/share")

    @property
    def _route(self) -> str:
        return route(self._collection, self.label)


def save_together(files: Sequence[File], paths: Sequence[Path], inputs: Sequence[File]) -> None:
    """Into one folder, where none appears until all are whole, and none replaces one of the `inputs`."""
    for file, path in zip(files, paths, strict=True):
        check_spares(path, (each for each in inputs if each.sha256 != file.sha256))
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    progress, label = files[0]._connection.progress, f"Writing {paths[0].parent}"
    total, done = sum(file.size for file in files), 0
    progress(label, 0)
    with writing(paths) as append:
        for number, file in enumerate(files):
            for chunk in file.stream():
                append(number, chunk)
                if (done := done + len(chunk)) < total:
                    progress(label, done / total)
    progress(label, 1)


def check_spares(path: Path, inputs: Iterable[File]) -> None:
    """Refuse to write over a copy of an input. It is known by its content, as another process may have sent it."""
    size = path.stat().st_size if path.is_file() else 0
    if size and (digests := {file.sha256 for file in inputs if file.size == size}):
        with path.open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() in digests:
                raise InputError(
                    "it is one of the job's inputs, and would be replaced: choose another place", str(path)
                )
