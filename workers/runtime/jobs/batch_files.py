"""Every file of a batch, found and checked before anything is stored."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from workers.engine.input.samples.named import named_paths
from workers.engine.input.samples.reads import assign_files, assign_in_folder
from workers.engine.input.samples.sheet import MAX_SHEET_BYTES, SHEET_NAMES, Sheet, read_sheet
from workers.runtime.jobs.batch_outputs import passed_on
from workers.runtime.jobs.sources import Source, described, expanded, located
from workers.store.errors import InvalidRequestError
from workers.store.input.imports import InPlace, open_without_links
from workers.store.input.uploads import Upload
from workers.store.records.batches import BatchSample
from workers.store.records.files import FileRecord
from workers.store.records.references import LABEL
from workers.store.store import Store


class UnclearFilesError(Exception):
    """Each argument names a file that is missing or ambiguous."""


@dataclass(frozen=True)
class SampleLocation:
    """Where a request says that its samples are. A text is a file's id, an absolute path or a reference."""

    sample_sheet: str | Upload | None
    run_folder: str | None
    files: Sequence[str | Upload]
    from_batch: str | None = None


class BatchFiles:
    """Samples' files in place get no digest here: a run can be terabytes, and each job reads its own anyway."""

    def __init__(
        self, store: Store, project: str, where: SampleLocation, shared: Mapping[str, Sequence[str | Upload]]
    ) -> None:
        self._store, self._project, self._imports = store, project, store.projects.imports(project)
        self.sheet_file: Source | None = None
        self.folder = where.run_folder
        self.reads: Mapping[str, Sequence[Source]]
        self.problems: list[str] = []
        """Each names a file that is missing or ambiguous."""
        self.left_out: list[str] = []
        if where.from_batch:
            self.samples, self.titles, self.reads, self.warnings = passed_on(store, project, where.from_batch)
        else:
            self._find(where)
        self.shared = {
            role: [located(self._imports, each, digest=True) for each in self._expanded(sources)]
            for role, sources in shared.items()
            if not self.problems
        }

    def _find(self, where: SampleLocation) -> None:
        if where.run_folder:
            self._imports.check_folder(where.run_folder)
        asked_sheet = where.sample_sheet or self._sheet_in(where.run_folder)
        self.sheet_file = self._one_file(asked_sheet) if asked_sheet else None
        sheet_file = self._describe(self.sheet_file) if self.sheet_file else None
        sheet = self._read_sheet(sheet_file) if sheet_file else None

        asked_files = self._expanded(where.files)
        given = [located(self._imports, source) for source in asked_files]
        # A path keeps its folders, so that a file of the same name elsewhere is not taken for the sheet's.
        names = [
            PurePosixPath(str(asked) if isinstance(source, InPlace) else self._describe(source).name)
            for asked, source in zip(asked_files, given, strict=True)
        ]
        self._known = dict(zip(names, given, strict=True))
        if not (self.folder or given or isinstance(sheet_file, Upload)) and sheet_file and sheet_file.path:
            self.folder = str(Path(sheet_file.path).parent)
        self._top = PurePosixPath(self.folder or "/")
        self._references = self._references_among(named_paths(sheet) if sheet else ())
        if given:
            assignment = assign_files(sheet, [*names, *self._references])
        else:
            assignment = assign_in_folder(sheet, self._top, self._leads_to_file, self._list_folder)

        self.samples = [
            BatchSample(id=each.id, job=None, columns=each.columns, warnings=assignment.notes.get(each.id, []))
            for each in assignment.sheet.samples
        ]
        self.titles, self._file_titles = [*assignment.sheet.titles], assignment.sheet.file_titles
        self.warnings, self.problems, self.left_out = assignment.warnings, assignment.problems, assignment.left_out
        self.reads = {sample: [*self._sources(sample, paths)] for sample, paths in assignment.files.items()}

    def problems_of(self, sample: str) -> list[str]:
        """Its own, and those of the run as a whole."""
        own = f"sample {sample!r}"
        return [each for each in self.problems if each.startswith(own) or not each.startswith(("sample '", 'sample "'))]

    def is_same_sample(self, before: BatchSample, now: BatchSample) -> bool:
        """Whether the sheet still says the same of it, apart from its files' names."""
        titles = {*before.columns, *now.columns} - {*self._file_titles}
        return all(before.columns.get(title) == now.columns.get(title) for title in titles)

    @property
    def sources(self) -> Iterator[Source]:
        return chain(filter(None, [self.sheet_file]), *self.shared.values(), *self.reads.values())

    def _sheet_in(self, folder: str | None) -> str | None:
        paths = (f"{folder}/{name}" for name in SHEET_NAMES if folder)
        return next((path for path in paths if not self._imports.lacks_file(path)), None)

    def _expanded(self, sources: Iterable[str | Upload]) -> list[str | Upload]:
        return expanded(self._store, self._project, sources)

    def _one_file(self, sheet: str | Upload) -> Source:
        first, *others = self._expanded([sheet])
        if others:
            raise InvalidRequestError(f"a sample sheet is one file, but {sheet} has {1 + len(others):,}")
        return located(self._imports, first)

    def _references_among(self, cells: Iterable[PurePosixPath]) -> set[PurePosixPath]:
        """A file of the same name comes first."""
        labels = {cell for cell in cells if LABEL.fullmatch(str(cell)) and not self._is_file(cell)}
        return {label for label in labels if self._store.references.find(self._project, str(label))}

    def _describe(self, source: Source) -> FileRecord | Upload | InPlace:
        return described(self._store, self._project, source)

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

    def _is_file(self, path: PurePosixPath) -> bool:
        return path in self._known or bool(self.folder and not self._imports.lacks_file(str(self._top / path)))

    def _leads_to_file(self, path: PurePosixPath) -> bool:
        """An absolute path that may lead to one is taken at its word, so that its refusal can give the cause."""
        if path in self._references:
            return True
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
                yield from self._expanded([str(path)]) if path in self._references else [self._source_at(path)]
            except InvalidRequestError as error:
                self.problems.append(f"sample {sample!r}: {error}")
