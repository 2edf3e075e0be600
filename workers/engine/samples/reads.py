"""Which files hold each sample's reads. Nothing is guessed: what is missing or ambiguous is named."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import PurePosixPath
from typing import NamedTuple

from workers.engine.errors import InputError
from workers.engine.samples.sheet import Sample, Sheet, composed

_SUFFIX = r"(?i:\.f(?:ast)?q(?:\.(?:gz|bgz|bz2|xz|zst|(?P<ora>ora)))?)"
_ILLUMINA = re.compile(
    r"(?P<name>[^.].*)_S(?P<number>\d+)(?:_L(?P<lane>\d{3}))?_(?P<read>R\d)_(?P<part>\d{3})" + _SUFFIX, re.ASCII
)
"""Not index reads, which are `I1` and `I2`, nor hidden files."""
_SOME_SAMPLES_READS = re.compile(r"(?!\.|Undetermined_|.*_I\d_\d{3}\.).*" + _SUFFIX)
"""However the rest of it is named."""
_LISTED_AT_MOST = 10
_MAX_CANDIDATES = 10**6
_MAX_ENDINGS = 32
_NOWHERE = PurePosixPath()


@dataclass
class Assignment:
    files: dict[str, list[PurePosixPath]] = field(default_factory=dict)
    """By sample id."""
    problems: list[str] = field(default_factory=list)
    """While there are any, `files` is not complete."""
    warnings: list[str] = field(default_factory=list)


class _UnclearError(Exception):
    """What is wrong with one sample's files, a cause in each argument."""


def assign_in_folder(
    sheet: Sheet,
    folder: PurePosixPath,
    exists: Callable[[PurePosixPath], bool],
    listing: Callable[[], Iterable[PurePosixPath]],
) -> Assignment:
    """Paths are relative to the folder, which is listed only if the sheet does not lead straight to its files."""
    named = [_named_path(cell) for sample in sheet.samples for cell in sample.fastqs]
    direct = [*filter(exists, named)]
    available = direct if named and direct == named else [*listing(), *direct]
    return assign_files(sheet, list({folder / path: path for path in available}.values()), folder)


def assign_files(sheet: Sheet, available: Sequence[PurePosixPath], folder: PurePosixPath = _NOWHERE) -> Assignment:
    finder = _Named(available, folder) if sheet.names_files else _Illumina(sheet, available)
    assignment = Assignment()
    owners: dict[PurePosixPath, str] = {}
    for sample in sheet.samples:
        try:
            files = assignment.files[sample.id] = finder.files_of(sample)
            for path in files:
                if path in owners:
                    raise _UnclearError(f"{path} is also taken by {owners[path]!r}")
                owners[path] = sample.id
        except _UnclearError as error:
            assignment.problems += [f"sample {sample.id!r} (line {sample.line}): {cause}" for cause in error.args]
    if unused := [path for path in available if path not in owners and _SOME_SAMPLES_READS.fullmatch(path.name)]:
        assignment.warnings.append(f"these files are left out, as no sample is found for them: {_listed(unused)}")
    assignment.warnings += finder.warnings()
    spellings = Counter(sample.id.casefold() for sample in sheet.samples)
    if alike := [sample.id for sample in sheet.samples if spellings[sample.id.casefold()] > 1]:
        assignment.warnings.append(f"these are taken as separate samples, but differ only in case: {_listed(alike)}")
    return assignment


def _listed(items: Sequence[object]) -> str:
    more = len(items) - _LISTED_AT_MOST
    return ", ".join(sorted(map(str, items[:_LISTED_AT_MOST]))) + (f" and {more} more" if more > 0 else "")


def _named_path(cell: str) -> PurePosixPath:
    return PurePosixPath(cell.replace("\\", "/"))


def _endings(path: PurePosixPath) -> list[str]:
    """`a/b/c`, `b/c` and `c`."""
    starts = [0, *range(1, len(path.parts))[-_MAX_ENDINGS:]]
    return [composed("/".join(path.parts[start:])) for start in starts]


class _Named:
    """The sheet names each file by its path, or the end of it. An upload's name may be the end of the sheet's."""

    def __init__(self, available: Sequence[PurePosixPath], folder: PurePosixPath) -> None:
        self._folder = folder
        self._by_path: dict[str, list[PurePosixPath]] = defaultdict(list)
        self._by_ending: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path in available:
            whole, *shorter = _endings(folder / path)
            self._by_path[whole].append(path)
            for ending in shorter:
                self._by_ending[ending].append(path)

    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        found = {cell: self._matches(_named_path(cell)) for cell in sample.fastqs}
        causes = [
            f"{cell} could be any of {_listed(paths)}" if paths else f"{cell} is missing"
            for cell, paths in found.items()
            if len(paths) != 1
        ]
        if causes or not found:
            raise _UnclearError(*causes or ["the sheet names no file for it"])
        return [found[cell][0] for cell in sample.fastqs]

    def warnings(self) -> list[str]:
        return []

    def _matches(self, wanted: PurePosixPath) -> list[PurePosixPath]:
        if exact := self._by_path.get(_endings(self._folder / wanted)[0]):
            return exact
        whole, *shorter = _endings(wanted)
        return self._by_ending.get(whole) or [path for ending in shorter for path in self._by_path.get(ending, ())]


class _Fastq(NamedTuple):
    lane: int
    """0 where lanes are merged."""
    part: int
    read: str
    number: int
    """The sample's place in the sheet that the run was demultiplexed with."""
    name: str
    path: PurePosixPath


def _paths(files: Sequence[_Fastq]) -> str:
    return _listed([file.path for file in files])


def _names(sample: Sample) -> set[str]:
    return {sample.id, *sample.values("sample_name")}


class _Illumina:
    """Files are called `NAME_S1_L001_R1_001.fastq.gz`. NAME is Sample_Name to bcl2fastq, and else Sample_ID."""

    def __init__(self, sheet: Sheet, available: Sequence[PurePosixPath]) -> None:
        self._by_name: dict[str, list[_Fastq]] = defaultdict(list)
        self._in_ora: set[str] = set()
        for path in available:
            parts = _ILLUMINA.fullmatch(composed(path.name))
            if parts and parts["ora"]:
                self._in_ora.add(parts["name"])
            elif parts and parts["name"] != "Undetermined":
                lane, part, number = int(parts["lane"] or 0), int(parts["part"]), int(parts["number"])
                self._by_name[parts["name"]].append(_Fastq(lane, part, parts["read"], number, parts["name"], path))
        self._sheet = sheet
        self._numbers = {sample.id: number for number, sample in enumerate(sheet.samples, 1)}
        if sum(len(self._by_name.get(name, ())) for each in sheet.samples for name in _names(each)) > _MAX_CANDIDATES:
            raise InputError("too many samples share a name: give each its own Sample_Name")
        self._candidates = {sample.id: self._namesakes(sample) for sample in sheet.samples}
        self._claims = Counter(file for files in self._candidates.values() for file in files)
        # A sheet that was cut or sorted after the run no longer tells which S number is whose.
        self._numbered_alike = all(
            self._numbers[id_] in {file.number for file in files} for id_, files in self._candidates.items() if files
        )
        self._needs_mates = sheet.paired and any(file.read == "R2" for file in chain(*self._by_name.values()))
        self._sizes: dict[str, int] = {}
        self._told_by_number: list[str] = []

    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        files, lanes = self._own(sample), self._lanes(sample)
        if lanes and all(file.lane for file in files):
            files = [file for file in files if file.lane in lanes]
        else:
            lanes = {file.lane for file in files}
        if 0 in lanes and len(lanes) > 1:
            raise _UnclearError(f"it has files both by lane and merged: {_paths(files)}")
        if len({file.name for file in files}) > 1:
            raise _UnclearError(f"its id stands for files of several names: {_paths(files)}")
        reads = {"R1", *(["R2"] if self._needs_mates else []), *(file.read for file in files)}
        causes = []
        for lane, read in product(sorted(lanes), sorted(reads)):
            what = f"its {read} file" + (f" in lane {lane}" if lane else "")
            found = [file for file in files if (file.lane, file.read) == (lane, read)]
            parts = {file.part for file in found}
            if not found:
                causes.append(f"{what} is missing")
            elif len(parts) < len(found):
                causes.append(f"{what} could be any of {_paths(found)}")
            elif lacking := {file.part for file in files if file.lane == lane} - parts:
                causes.append(f"part {min(lacking):03} of {what} is missing")
        if causes:
            raise _UnclearError(*causes)
        if not sample.values("lane"):
            self._sizes[sample.id] = len(lanes) * len(reads)
        return [file.path for file in sorted(files)]

    def warnings(self) -> list[str]:
        warnings = []
        if self._sheet.paired and not self._needs_mates:
            warnings.append("the sheet is for paired reads, but there are no R2 files")
        fullest = max(self._sizes.values(), default=0)
        if short := [id_ for id_, size in self._sizes.items() if size < fullest]:
            warnings.append(f"these samples have fewer lanes or mates than others: {_listed(short)}")
        if self._told_by_number:
            warnings.append(
                "these samples share a name, and have the right files only if their rows are still in the run's "
                f"order: {_listed(self._told_by_number)}"
            )
        return warnings

    def _namesakes(self, sample: Sample) -> list[_Fastq]:
        """Some instruments turn whatever is not a letter or digit into a hyphen."""
        for names in (_names(sample), {re.sub(r"[\W_]", "-", name) for name in _names(sample)}):
            if files := [file for name in names for file in self._by_name.get(name, ())]:
                return files
        return []

    def _own(self, sample: Sample) -> list[_Fastq]:
        """Samples can share a name. Then folders named after id and project tell them apart, or else S numbers."""
        files, projects = self._candidates[sample.id], set(sample.values("sample_project"))
        if not files and _names(sample) & self._in_ora:
            raise _UnclearError("its files are compressed with ORA, which only Illumina's `orad` can undo")
        if not files:
            name = next(iter(sample.values("sample_name")), sample.id)
            raise _UnclearError(f"its files are missing: none is named like {name}_S1_L001_R1_001.fastq.gz")
        if len(projects) > 1:
            raise _UnclearError(f"its id is used in several projects: {_listed([*projects])}")
        claims, numbers = max(self._claims[file] for file in files), {file.number for file in files}
        if claims == len(numbers) == 1:
            return files
        for folder in (sample.id, *projects):
            inside = [file for file in files if folder in file.path.parent.parts]
            if len({file.number for file in inside}) == 1 and len(numbers) >= claims:
                return inside
        if self._numbered_alike and len(numbers) == claims:
            self._told_by_number.append(sample.id)
            return [file for file in files if file.number == self._numbers[sample.id]]
        raise _UnclearError(f"it is not clear which of these are its files: {_paths(files)}")

    def _lanes(self, sample: Sample) -> set[int]:
        """Those that the sheet gives it, as in `2`, `1+2` or `1-4`."""
        lanes: set[int] = set()
        for cell in sample.values("lane"):
            for piece in re.split(r"[\s,;+]+", cell):
                if not (span := re.fullmatch(r"0*([1-9]\d?)(?:\.0|-([1-9]\d?))?", piece, re.ASCII)):
                    raise _UnclearError(f"{cell!r} is not a lane")
                first, last = sorted(map(int, span.groups(span[1])))
                lanes.update(range(first, last + 1))
        return lanes
