"""Publishing a named reference: its record and its files are stored together or not at all."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass

from workers.engine.input.samples.wording import listed
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.sources import expanded, stored_file
from workers.store.backends.database import Transaction, digest
from workers.store.errors import ConflictError, InvalidRequestError, TooLargeError
from workers.store.input.imports import open_without_links, stamp
from workers.store.input.uploads import Upload
from workers.store.records.files import FileRecord
from workers.store.records.keys import Key
from workers.store.records.references import ReferenceRecord
from workers.store.store import Store

_CHUNK_BYTES = 2**23


@dataclass(frozen=True)
class Publication:
    by: Key
    name: str
    version: str
    description: str
    shared: bool
    files: Sequence[str | Upload]
    """A text is a file's id, an absolute path or another reference."""


def publish(lifecycle: Lifecycle, request: Publication) -> tuple[ReferenceRecord, bool]:
    """The reference, and whether it is new."""
    store, project = lifecycle.store, request.by.project

    def accept(tx: Transaction) -> tuple[ReferenceRecord, bool]:
        files = [stored_file(store, project, each, tx) if isinstance(each, str) else each for each in sources]
        reference = _record(request, files)
        if earlier := store.references.find(project, reference.label, tx):
            _check_same(earlier, reference)
        if earlier and not earlier.deleted:
            if earlier.project == project:
                store.files.heal(tx, project, [file for file in files if isinstance(file, Upload)])
            return share_in(store, tx, request.by, earlier) if request.shared else earlier, False
        _check_quota(lifecycle, tx, reference)
        store.references.add(tx, reference, files)
        reach = "shared" if reference.shared else "private"
        store.audit.record(tx, request.by, "reference.publish", reference.label, reach)
        return reference, True

    with ExitStack() as copies:
        sources = [_held(lifecycle, project, each, copies) for each in expanded(store, project, request.files)]
        return store.transact(accept)


def share_in(store: Store, tx: Transaction, by: Key, reference: ReferenceRecord) -> ReferenceRecord:
    if reference.shared:
        return reference
    store.audit.record(tx, by, "reference.share", reference.label)
    return store.references.share(tx, reference)


def _record(request: Publication, files: Sequence[FileRecord | Upload]) -> ReferenceRecord:
    if twice := [name for name, count in Counter(file.name for file in files).items() if count > 1]:
        raise InvalidRequestError(f"a reference's files need different names, but several are called {listed(twice)}")
    if empty := [file.name for file in files if not file.size]:
        raise InvalidRequestError(f"a reference cannot have an empty file: {listed(empty)}")
    return ReferenceRecord(
        project=request.by.project,
        name=request.name,
        version=request.version,
        description=request.description,
        shared=request.shared,
        size=sum(file.size for file in files),
        file_count=len(files),
        content=digest([(file.name, file.sha256) for file in files]),
    )


def _check_same(earlier: ReferenceRecord, reference: ReferenceRecord) -> None:
    if earlier.content != reference.content:
        difference = "was deleted, but stood for other files" if earlier.deleted else "stands for other files"
    elif not earlier.deleted and earlier.description != reference.description:
        difference = "has another description"
    else:
        return
    noun = "shared reference" if earlier.shared else "reference"
    raise ConflictError(f"the {noun} {earlier.label} {difference}, and never changes: choose a new version")


def _check_quota(lifecycle: Lifecycle, tx: Transaction, new: ReferenceRecord) -> None:
    """Retention never frees a reference's room."""
    own = [new, *(each for each in lifecycle.store.references.usable(new.project, tx) if each.project == new.project)]
    for limit, used in ("max_named_references", len(own)), ("max_named_bytes", sum(each.size for each in own)):
        if used > getattr(lifecycle.settings, limit):
            raise TooLargeError(
                f"the project's references would pass the limit of {lifecycle.settings.name(limit)}: delete some first"
            )


def _held(lifecycle: Lifecycle, project: str, source: str | Upload, copies: ExitStack) -> str | Upload:
    """What the service holds itself. A file in place could change, and other projects cannot reach it."""
    if isinstance(source, Upload):
        return source
    store = lifecycle.store
    if source.startswith("/"):
        return _copy(lifecycle, project, source, None, copies)
    file = stored_file(store, project, source)
    if file.project != project:
        raise InvalidRequestError(f"{file.reference} is shared with this project already: name it in jobs as it is")
    if not file.path:
        store.files.open(file).close()  # which refuses a damaged one
        return source
    copy = _copy(lifecycle, project, file.path, file.name, copies)
    if file.sha256 not in (None, copy.sha256):
        raise InvalidRequestError(f"{file.name!r} has changed since it was registered")
    return copy


def _copy(lifecycle: Lifecycle, project: str, path: str, name: str | None, copies: ExitStack) -> Upload:
    store, settings = lifecycle.store, lifecycle.settings
    found = store.projects.imports(project).file(path, name, digest=False)
    for limit in ("max_upload_bytes", "max_named_bytes"):
        if found.stamp.size > getattr(settings, limit):
            raise TooLargeError(f"{path!r} has more bytes than the limit of {settings.name(limit)}")
    copy = store.files.begin(found.name)
    copies.callback(store.files.settle, project, copy)
    with open_without_links(found.path) as file:
        while chunk := file.read(_CHUNK_BYTES):
            copy.append([memoryview(chunk)])
        if stamp(file) != found.stamp:
            raise InvalidRequestError(f"{path!r} is still being written")
    return copy
