"""The files with which a batch's samples run again, found and checked before anything is stored."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from workers.engine.input.samples.wording import listed
from workers.runtime.jobs.batch_files import BatchFiles, SampleLocation, UnclearFilesError
from workers.runtime.jobs.batch_outcome import Outcome
from workers.runtime.jobs.batch_outputs import PassedOn, passed_on
from workers.runtime.jobs.sources import Source, described, expanded, located, stored_file
from workers.store.backends.database import Transaction
from workers.store.errors import ConflictError, InvalidRequestError
from workers.store.input.imports import InPlace
from workers.store.input.uploads import Upload
from workers.store.records.batches import BatchContents, BatchRecord, BatchSample
from workers.store.records.files import FileRecord
from workers.store.store import Store

_GIVE = "give the sample all its files"


class Reads(NamedTuple):
    files: Sequence[Source]
    notes: list[str]
    """What its row should say of them."""


def _base_name(name: str) -> str:
    return name.rpartition("/")[2]


def _agree(name: str, other: str) -> bool:
    """An upload's name may have its folders in it, or may have lost them."""
    return f"/{name}".endswith(f"/{other}") or f"/{other}".endswith(f"/{name}")


def _named(name: str, files: Sequence[tuple[str, FileRecord]]) -> list[tuple[str, FileRecord]]:
    same = [(sample, file) for sample, file in files if file.name == name]
    return same or [(sample, file) for sample, file in files if _agree(file.name, name)]


class RerunFiles:
    """A sample's files are those that are given, or else are looked for again where the batch first found them."""

    def __init__(
        self, store: Store, batch: BatchRecord, contents: BatchContents, standing: Mapping[str, Outcome]
    ) -> None:
        self._store, self._project, self._sources, self._standing = store, batch.project, contents.sources, standing
        self._imports = store.projects.imports(batch.project)
        self._whole: dict[str, list[Source]] = {}
        self._replacements = defaultdict[str, dict[str, Source]](dict)
        self.left_out = contents.left_out
        """Those of the batch's that are still there, and that no sample is now given."""

    @property
    def given(self) -> set[str]:
        """The samples for which any file is."""
        return {*self._whole, *self._replacements}

    def give(
        self, whole: Mapping[str, Sequence[str | Upload]], replacements: Sequence[str | Upload], among: Sequence[str]
    ) -> None:
        """A replacement is for the one file with its name, of the samples `among` or else of all."""
        self._whole = {sample: self._located(sources) for sample, sources in whole.items()}
        self._take_from_left_out(chain(*self._whole.values()))
        by_base_name = defaultdict(list)
        for sample in dict.fromkeys(among or self._standing):
            for file in self._standing[sample].files:
                by_base_name[_base_name(file.name)].append((sample, file))
        for source in self._located(replacements):
            name = described(self._store, self._project, source).name
            if len(fitting := _named(name, by_base_name[_base_name(name)])) != 1:
                having = f"several are ({listed([sample for sample, _ in fitting])})" if fitting else "none is"
                raise InvalidRequestError(
                    f"of the {'chosen ' * bool(among)}samples' files, {having} called {name!r}: "
                    f"choose the one sample that it is for, or {_GIVE}"
                )
            [(sample, old)] = fitting
            if sample in self._whole or old.id in self._replacements[sample]:
                raise InvalidRequestError(f"{name!r} of sample {sample!r} is replaced twice")
            self._replacements[sample][old.id] = source

    def of(self, chosen: Sequence[Outcome]) -> dict[str, Reads]:
        """By sample. If any file is missing or ambiguous, all are named."""
        reads, problems = {}, []
        for each in chosen:
            try:
                reads[each.sample.id] = self._reads(each)
            except InvalidRequestError as error:
                problems.append(f"sample {each.sample.id!r}: {error}")
            except UnclearFilesError as error:
                problems += error.args
        if problems := problems or self._taken_twice(reads):
            raise UnclearFilesError(*dict.fromkeys(problems))
        return reads

    def _take_from_left_out(self, sources: Iterable[Source]) -> None:
        taken = defaultdict(list)
        for file in (described(self._store, self._project, source) for source in sources):
            name = file.name if isinstance(file, Upload) else str(file.path or file.name)
            taken[_base_name(name)].append(name)
        self.left_out = [
            path for path in self.left_out if not any(_agree(path, name) for name in taken[_base_name(path)])
        ]

    def _located(self, sources: Sequence[str | Upload]) -> list[Source]:
        return [self._as_it_is(located(self._imports, each)) for each in expanded(self._store, self._project, sources)]

    def _as_it_is(self, source: Source) -> Source:
        """The id of a batch's file in place stands for its path, where the file may have been mended since."""
        file = described(self._store, self._project, source)
        return self._again(file) if isinstance(file, FileRecord) and file.path and file.batch else source

    def _reads(self, outcome: Outcome) -> Reads:
        sample, before = outcome.sample, outcome.files
        if sample.id in self._whole:
            files, notes = Reads(self._whole[sample.id], [])
        elif not (sample.by_hand or sample.id in self._replacements) and (found := self._looked_for(sample)):
            files, notes = found
        elif before:
            replacements = self._replacements.get(sample.id, {})
            files, notes = [replacements.get(file.id) or self._again(file) for file in before], sample.warnings
        else:
            raise InvalidRequestError(f"{'its job was deleted' if sample.job else 'it has no files'}; {_GIVE}")
        if len(files) < len(before):
            notes = [*notes, f"it had {len(before)} files before a repair, and has {len(files)}"]
        return Reads(files, notes)

    def _again(self, file: FileRecord) -> Source:
        if file.path:
            return self._imports.file(file.path, file.name, digest=False)
        if not self._store.files.all_exist([file]):
            raise InvalidRequestError(f"its file {file.name!r} has been deleted; send it again as a replacement")
        return file.id

    def _looked_for(self, sample: BatchSample) -> Reads | None:
        """None if there is no longer a place to look."""
        if (found := self._found) is None:
            return None
        now = self._found_samples.get(sample.id)
        if isinstance(found, BatchFiles):
            if now is None or not found.is_same_sample(sample, now):
                raise InvalidRequestError(f"its row in the sheet has changed; submit a new batch, or {_GIVE}")
            if problems := found.problems_of(sample.id):
                raise UnclearFilesError(*problems)
        assert now
        if files := found.reads.get(sample.id):
            return Reads(files, now.warnings)
        if isinstance(found, PassedOn) and sample.job:
            return None
        cause = f"{now.error}; repair that batch first, or" if now.error else "no file is found for it;"
        raise InvalidRequestError(f"{cause} {_GIVE}")

    @cached_property
    def _found(self) -> BatchFiles | PassedOn | None:
        store, sources = self._store, self._sources
        with suppress(InvalidRequestError):  # the earlier batch, the sheet or the folder has gone
            if sources.from_batch:
                return passed_on(store, self._project, sources.from_batch)
            if not sources.files:
                found = BatchFiles(
                    store, self._project, SampleLocation(sources.sample_sheet, sources.run_folder, ()), {}
                )
                self.left_out = [*filter({*found.left_out}.__contains__, self.left_out)]
                return found
        return None

    @cached_property
    def _found_samples(self) -> dict[str, BatchSample]:
        return {sample.id: sample for sample in self._found.samples} if self._found else {}

    def _taken_twice(self, reads: Mapping[str, Reads]) -> list[str]:
        """So that no sample's reads are filed under another."""
        had = Counter(
            identity for each in self._standing.values() for file in each.files for identity in _identities(file)
        )
        left = {sample: each.files for sample, each in self._standing.items() if sample not in reads}
        owners = {
            identity: sample for sample, files in left.items() for file in files for identity in _identities(file)
        }
        problems = []
        for sample, (sources, _) in reads.items():
            for file in (described(self._store, self._project, source) for source in sources):
                identities = [
                    identity for identity in _identities(file) if had[identity] < 2
                ]  # such as two samples' empty files
                for owner in filter(None, map(owners.get, identities)):
                    cause = "named twice" if owner == sample else f"also taken by {owner!r}"
                    problems.append(f"sample {sample!r}: {file.name} is {cause}")
                owners |= dict.fromkeys(identities, sample)
        return problems


def _identities(file: FileRecord | Upload | InPlace) -> Iterator[object]:
    """What tells that two files are one: its place, or once it is uploaded again, its name and content."""
    yield file.id if isinstance(file, Upload) else str(file.path or file.id)
    if file.sha256:
        yield _base_name(file.name), file.sha256


def shared_inputs(
    store: Store, tx: Transaction, batch: BatchRecord, contents: BatchContents
) -> dict[str, list[FileRecord]]:
    """What the other samples met. With anything else, the rows of one export could not be compared."""
    shared: dict[str, list[FileRecord]] = {}
    for role, ids in contents.sources.inputs.items():
        if len(store.files.find_all(ids)) < len(ids):
            raise ConflictError(f"a file of the batch's {role} has been deleted: submit a new batch")
        shared[role] = [stored_file(store, batch.project, id_, tx) for id_ in ids]
        if changed := [file.name for file in shared[role] if file.path and _has_changed(store, file)]:
            raise ConflictError(
                f"{listed(changed)} has changed since the batch began: put it back, or submit a new one"
            )
    return shared


def _has_changed(store: Store, file: FileRecord) -> bool:
    imports, path = store.projects.imports(file.project), str(file.path)
    return (
        imports.file(path, digest=False).stamp != file.stamp and imports.file(path, digest=True).sha256 != file.sha256
    )
