"""The files that a request names: by id, by reference, by path, or as its own uploads."""

from collections.abc import Iterable

from workers.store.backends.database import Transaction
from workers.store.errors import InvalidRequestError, NotFoundError, TooLargeError
from workers.store.input.imports import Imports, InPlace
from workers.store.input.uploads import Upload
from workers.store.records.files import MAX_FILES, FileRecord
from workers.store.records.references import LABEL, WORD
from workers.store.store import Store

Source = str | Upload | InPlace
"""The id of a stored file, or a file that comes with the request."""


def fingerprint(source: str | Upload) -> object:
    """What stays the same when a request is repeated."""
    return source if isinstance(source, str) else (source.name, source.sha256)


def expanded(store: Store, project: str, sources: Iterable[str | Upload]) -> list[str | Upload]:
    """With each `name@version` replaced by the ids of its files."""
    files: list[str | Upload] = []
    for source in sources:
        if isinstance(source, str) and LABEL.fullmatch(source):
            try:
                files += store.references.file_ids(store.references.get(project, source))
            except NotFoundError as error:
                raise InvalidRequestError(str(error)) from None
        else:
            files.append(source)
        if len(files) > MAX_FILES:
            raise TooLargeError(f"with those of its references, a role or a field may have at most {MAX_FILES:,} files")
    return files


def stored_file(store: Store, project: str, file_id: str, tx: Transaction | None = None) -> FileRecord:
    try:
        file = store.files.get(project, file_id, tx)
    except NotFoundError as error:
        if WORD.fullmatch(file_id) and (versions := store.references.versions(project, file_id)):
            raise InvalidRequestError(f"the reference {file_id!r} needs a version: choose from {versions}") from None
        raise InvalidRequestError(str(error)) from None
    if file.path:
        store.projects.imports(project).resolve(file.path)  # the project may have lost that directory since
    return file


def gather_files(
    store: Store, tx: Transaction, project: str, sources: Iterable[Source], **owner: str
) -> dict[Source, FileRecord]:
    """Look up the stored files, and store the others as their owner's: a `job` or a `batch`."""
    unique = dict.fromkeys(sources)
    files: dict[Source, FileRecord] = {
        source: stored_file(store, project, source, tx) for source in unique if isinstance(source, str)
    }
    arrivals = [source for source in unique if not isinstance(source, str)]
    return files | dict(zip(arrivals, store.files.add(tx, project, arrivals, **owner), strict=True))


def located(imports: Imports, source: str | Upload, digest: bool = False) -> Source:
    is_path = isinstance(source, str) and source.startswith("/")
    return imports.file(str(source), digest=digest) if is_path else source


def described(store: Store, project: str, source: Source) -> FileRecord | Upload | InPlace:
    return stored_file(store, project, source) if isinstance(source, str) else source
