"""Every file of a batch, found and checked before anything is stored."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from workers.engine.samples.reads import assign_files, paths_beyond
from workers.engine.samples.sheet import MAX_SHEET_BYTES, Sheet, read_sheet
from workers.runtime.submission import Source, stored_file
from workers.store import Store
from workers.store.errors import InvalidRequestError
from workers.store.imports import InPlace, open_without_links
from workers.store.records.files import FileRecord
from workers.store.uploads import Upload

_SHEET_NAME = "SampleSheet.csv"


class UnclearFilesError(Exception):
    """Each argument names a file that is missing or ambiguous."""


@dataclass(frozen=True)
class Whereabouts:
    """Where a request says that its samples are. A text is a file's id, or an absolute path."""

    sample_sheet: str | Upload | None
    run_folder: str | None
    files: Sequence[str | Upload]


class BatchFiles:
    def __init__(
        self, store: Store, project: str, where: Whereabouts, shared: Mapping[str, Sequence[str | Upload]]
    ) -> None:
        self._store, self._project, self._imports = store, project, store.projects.imports(project)
        self.shared = {role: [*map(self._source, sources)] for role, sources in shared.items()}
        self.sheet_file = self._source(where.sample_sheet or f"{where.run_folder}/{_SHEET_NAME}")
        self.sheet = self._read_sheet(self._describe(self.sheet_file))

        given = [*map(self._source, where.files)]
        names = [PurePosixPath(self._describe(source).name) for source in given]
        self._given = dict(zip(names, given, strict=True))
        self.folder = where.run_folder
        if not (self.folder or names) and (beside := self._path_of(self.sheet_file)):
            self.folder = str(beside.parent)
        assignment = assign_files(self.sheet, names or self._in_place())
        self.warnings, self._problems = assignment.warnings, assignment.problems
        self.reads = {sample: [*self._open(sample, paths)] for sample, paths in assignment.files.items()}
        if self._problems:
            raise UnclearFilesError(*self._problems)

    @property
    def sources(self) -> Iterator[Source]:
        return chain([self.sheet_file], *self.shared.values(), *self.reads.values())

    def _source(self, source: str | Upload) -> Source:
        return self._imports.file(source) if isinstance(source, str) and source.startswith("/") else source

    def _describe(self, source: Source) -> FileRecord | Upload | InPlace:
        return stored_file(self._store, self._project, source) if isinstance(source, str) else source

    def _path_of(self, source: Source) -> Path | None:
        file = self._describe(source)
        return Path(file.path) if not isinstance(file, Upload) and file.path else None

    def _read_sheet(self, file: FileRecord | Upload | InPlace) -> Sheet:
        try:
            with self._open_sheet(file) as opened:
                return read_sheet(opened.read(MAX_SHEET_BYTES + 1), file.name)
        except OSError as error:
            raise InvalidRequestError(f"cannot read {file.name!r}: {error.strerror}") from error

    def _open_sheet(self, file: FileRecord | Upload | InPlace) -> BinaryIO:
        if isinstance(file, Upload):
            return file.open()
        if isinstance(file, FileRecord) and file.blob:
            return self._store.blobs.path(file.blob).open("rb")
        return open_without_links(Path(str(file.path)))

    def _in_place(self) -> list[PurePosixPath]:
        inside = self._imports.walk(self.folder) if self.folder else ()
        return list(dict.fromkeys([*paths_beyond(self.sheet), *inside]))

    def _open(self, sample: str, paths: Sequence[PurePosixPath]) -> Iterator[Source]:
        for path in paths:
            try:
                yield self._given.get(path) or self._imports.file(str(PurePosixPath(self.folder or "/", path)))
            except InvalidRequestError as error:
                self._problems.append(f"sample {sample!r}: {error}")
