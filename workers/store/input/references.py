"""Named references: each project's own, and those that all share.

A reference has file records of its own, over its publisher's content. They are in no list of files, so neither
retention nor deleting the files that it was made from touches them, while backups and checks find them like any other.

A project's own label hides a shared one. So sharing never changes what a label means to anyone, and never has to look
at what other projects have.
"""

from collections.abc import Sequence
from functools import partial

import redis

from workers.store.backends.database import Page, Transaction, key, texts
from workers.store.errors import ConflictError, NotFoundError
from workers.store.input.files import Files
from workers.store.input.uploads import Upload
from workers.store.records.files import FileRecord
from workers.store.records.references import ReferenceRecord

_own = partial(key, "references")  # project: hash of label in lower case to JSON
_SHARED = key("references-shared")  # the same
_file_ids = partial(key, "reference-files")  # id: list of ids
_VERSIONS_NAMED = 10


def _home(reference: ReferenceRecord) -> str:
    return _SHARED if reference.shared else _own(reference.project)


def _meant(own: ReferenceRecord | None, shared: ReferenceRecord | None) -> ReferenceRecord | None:
    """A deleted one gives way only to the same files."""
    return shared if own is None or (own.deleted and shared and shared.content == own.content) else own


def _parsed(text: bytes | str | None) -> ReferenceRecord | None:
    return ReferenceRecord.model_validate_json(text) if text else None


class References:
    def __init__(self, client: redis.Redis, files: Files) -> None:
        self._redis, self._files = client, files

    def find(self, project: str, label: str, tx: Transaction | None = None) -> ReferenceRecord | None:
        """What the label means to the project, even if it has been deleted."""
        homes = _own(project), _SHARED
        reads = tx.watch(*homes) if tx else self._redis
        return _meant(*(_parsed(reads.hget(home, label.lower())) for home in homes))

    def get(self, project: str, label: str, tx: Transaction | None = None) -> ReferenceRecord:
        reference = self.find(project, label, tx)
        if reference and not reference.deleted:
            return reference
        if reference:
            cause = f"the reference {reference.label} has been deleted"
        else:
            cause = f"there is no reference {label[:129]!r}"
        versions = self.versions(project, label.partition("@")[0])
        if versions and "@" not in label:
            raise NotFoundError(f"the reference {label!r} needs a version: choose from {versions}")
        raise NotFoundError(f"{cause}; choose from {versions}" if versions else cause)

    def versions(self, project: str, name: str) -> str:
        """The newest labels with that name, for a message."""
        return ", ".join(each.label for each in self.page(project, None, _VERSIONS_NAMED, name).items)

    def usable(self, project: str, tx: Transaction | None = None) -> list[ReferenceRecord]:
        homes = _own(project), _SHARED
        reads = tx.watch(*homes) if tx else self._redis
        own, shared = (reads.hgetall(home) for home in homes)
        meant = (_meant(_parsed(own.get(label)), _parsed(shared.get(label))) for label in own | shared)
        return [each for each in meant if each and not each.deleted]

    def page(
        self, project: str, cursor: str | None, limit: int, name: str | None = None, search: str = ""
    ) -> Page[ReferenceRecord]:
        """Newest first. A project has few enough to be read whole."""
        found = [each for each in self.usable(project) if name is None or each.name.lower() == name.lower()]
        for word in search.casefold().split():
            found = [each for each in found if word in f"{each.label} {each.description}".casefold()]
        found = sorted((each for each in found if not cursor or each.id < cursor), key=lambda each: each.id)[::-1]
        return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)

    def file_ids(self, reference: ReferenceRecord) -> list[str]:
        if ids := texts(self._redis.lrange(_file_ids(reference.id), 0, -1)):
            return ids
        raise NotFoundError(f"the reference {reference.label} has been deleted")

    def files(self, reference: ReferenceRecord) -> list[FileRecord]:
        return self._files.find_all(self.file_ids(reference))

    def add(self, tx: Transaction, reference: ReferenceRecord, sources: Sequence[FileRecord | Upload]) -> None:
        tx.writes.rpush(_file_ids(reference.id), *self._files.add_to_reference(tx, reference, sources))
        self._save(tx, reference)

    def share(self, tx: Transaction, reference: ReferenceRecord) -> ReferenceRecord:
        for file in self.files(reference):
            self._files.save(tx, file.model_copy(update={"shared": True}))
        self._save(tx, reference := reference.model_copy(update={"shared": True}))
        return reference

    def remove(self, tx: Transaction, reference: ReferenceRecord) -> None:
        files = self.files(reference)
        if any(self._files.job_needing(tx, file) for file in files):  # unnamed, as it may be another project's
            raise ConflictError(f"an unfinished job needs the reference {reference.label}: try again when it has ended")
        self._files.erase(tx, files)
        tx.writes.delete(_file_ids(reference.id))
        self._save(tx, reference.model_copy(update={"deleted": True, "description": ""}))

    def _save(self, tx: Transaction, reference: ReferenceRecord) -> None:
        label = reference.label.lower()
        tx.writes.hdel(_own(reference.project), label)
        tx.writes.hset(_home(reference), label, reference.model_dump_json(exclude={"label"}))
