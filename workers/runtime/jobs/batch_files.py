"""Every file of a batch, found and checked before anything is stored."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from workers.engine.input.samples.reads import assign_files, assign_in_folder
from workers.engine.input.samples.sheet import MAX_SHEET_BYTES, SHEET_NAMES, Sheet, read_sheet
from workers.runtime.jobs.batch_outputs import passed_on
from workers.runtime.jobs.submission import Source, stored_file
from workers.store.errors import InvalidRequestError
from workers.store.input.imports import InPlace, open_without_links
from workers.store.input.uploads import Upload
from workers.store.records.batches import BatchSample
from workers.store.records.files import FileRecord
from workers.store.store import Store


class UnclearFilesError(Exception):
    """Each argument names a file that is missing or ambiguous."""


@dataclass(frozen=True)
class Whereabouts:
    """Where a request says that its samples are. A text is a file's id, or an absolute path."""

    sample_sheet: str | Upload | None
    run_folder: str | None
    files: Sequence[str | Upload]
    from_batch: str | None = None


class BatchFiles:
    """Samples' files in place get no digest here: a run can be terabytes, and each job reads its own anyway."""

    def __init__(
        self, store: Store, project: str, where: Whereabouts, shared: Mapping[str, Sequence[str | Upload]]
    ) -> None:
        self._store, self._project, self._imports = store, project, store.projects.imports(project)
        self.sheet_file: Source | None = None
        self.folder = where.run_folder
        self.reads: Mapping[str, Sequence[Source]]
        if where.from_batch:
            self.samples, self.titles, self.reads, self.warnings = passed_on(store, project, where.from_batch)
        else:
            self._find(where)
        self.shared = {role: [self._source(each, digest=True) for each in shared[role]] for role in shared}

    def _find(self, where: Whereabouts) -> None:
        if where.run_folder:
            self._imports.check_folder(where.run_folder)
        asked_sheet = where.sample_sheet or self._sheet_in(where.run_folder)
        self.sheet_file = self._source(asked_sheet, digest=False) if asked_sheet else None
        sheet_file = self._describe(self.sheet_file) if self.sheet_file else None
        sheet = self._read_sheet(sheet_file) if sheet_file else None

        given = [self._source(source, digest=False) for source in where.files]
        # A path keeps its folders, so that a file of the same name elsewhere is not taken for the sheet's.
        names = [
            PurePosixPath(str(asked) if isinstance(source, InPlace) else self._describe(source).name)
            for asked, source in zip(where.files, given, strict=True)
        ]
        self._known = dict(zip(names, given, strict=True))
        if not (self.folder or given or isinstance(sheet_file, Upload)) and sheet_file and sheet_file.path:
            self.folder = str(Path(sheet_file.path).parent)
        self._top = PurePosixPath(self.folder or "/")
        if given:
            assignment = assign_files(sheet, names)
        else:
            assignment = assign_in_folder(sheet, self._top, self._leads_to_file, self._list_folder)

        self.samples = [
            BatchSample(id=each.id, job=None, columns=each.columns, warnings=assignment.notes.get(each.id, []))
            for each in assignment.sheet.samples
        ]
        self.titles = [*assignment.sheet.titles]
        self.warnings, self._problems = assignment.warnings, assignment.problems
        self.reads = {sample: [*self._sources(sample, paths)] for sample, paths in assignment.files.items()}
        if self._problems:
            raise UnclearFilesError(*self._problems)

    @property
    def sources(self) -> Iterator[Source]:
        return chain(filter(None, [self.sheet_file]), *self.shared.values(), *self.reads.values())

    def _sheet_in(self, folder: str | None) -> str | None:
        paths = (f"{folder}/{name}" for name in SHEET_NAMES if folder)
        return next((path for path in paths if not self._imports.lacks_file(path)), None)

    def _source(self, source: str | Upload, digest: bool) -> Source:
        is_path = isinstance(source, str) and source.startswith("/")
        return self._imports.file(str(source), digest=digest) if is_path else source

    def _describe(self, source: Source) -> FileRecord | Upload | InPlace:
        return stored_file(self._store, self._project, source) if isinstance(source, str) else source

    def _read_sheet(self, file: FileRecord | Upload | InPlace) -> Sheet:
        try:
            with self._open(file) as opened:
                content = opened.read(MAX_SHEET_BYTES + 1)
        except OSError as error:
            raise InvalidRequestError(f"cannot read {file.name!r}: {error.strerror}") from error
        sheet = read_sheet(content, file.name)
        if file.sha256 not in (None, hashlib.sha256(content).hexdigest()):
            raise InvalidRequestError(f"{file.name!r} has changed since it was registered")
        return sheet

    def _open(self, file: FileRecord | Upload | InPlace) -> BinaryIO:
        if isinstance(file, Upload):
            return file.open()
        if isinstance(file, FileRecord) and file.blob:
            return self._store.blobs.path(file.blob).open("rb")
        return open_without_links(Path(str(file.path)))

    def _leads_to_file(self, path: PurePosixPath) -> bool:
        """An absolute path that may lead to one is taken at its word, so that its refusal can give the cause."""
        if self.folder and not path.is_absolute():
            with suppress(InvalidRequestError):
                return bool(self._source_at(path))
        return path.is_absolute() and not self._imports.lacks_file(str(path))

    def _source_at(self, path: PurePosixPath) -> Source:
        if path not in self._known:
            self._known[path] = self._imports.file(str(self._top / path), digest=False)
        return self._known[path]

    def _list_folder(self, folder: PurePosixPath) -> Iterable[PurePosixPath]:
        return self._imports.walk(str(self._top / folder)) if self.folder or folder.is_absolute() else ()

    def _sources(self, sample: str, paths: Sequence[PurePosixPath]) -> Iterator[Source]:
        for path in paths:
            try:
                yield self._source_at(path)
            except InvalidRequestError as error:
                self._problems.append(f"sample {sample!r}: {error}")
