"""Which files hold each sample's reads. Nothing is guessed: what is missing or ambiguous is named."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from workers.engine.samples.sheet import Sample, Sheet

_FASTQ = r"\.f(?:ast)?q(?:\.(?:gz|bgz|bz2|xz|zst))?"
_ILLUMINA = re.compile(
    rf"(?P<name>.+)_S(?P<number>\d+)(?:_L(?P<lane>\d{{3}}))?_(?P<read>[RI]\d)_(?P<part>\d{{3}}){_FASTQ}", re.ASCII
)
_LISTED_AT_MOST = 10


@dataclass
class Assignment:
    files: dict[str, list[PurePosixPath]] = field(default_factory=dict)
    """By sample id."""
    problems: list[str] = field(default_factory=list)
    """While there are any, `files` is not complete."""
    warnings: list[str] = field(default_factory=list)


class _UnclearError(Exception):
    """What is wrong with one sample's files, a cause in each argument."""


def assign_files(sheet: Sheet, available: Sequence[PurePosixPath]) -> Assignment:
    """`available` has the paths of a run folder's files, or the names of uploaded ones."""
    finder = _Named(available) if sheet.names_files else _Illumina(sheet, available)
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
    assignment.warnings = finder.warnings(set(owners))
    return assignment


def _listed(items: Iterable[object]) -> str:
    names = sorted(map(str, items))
    more = len(names) - _LISTED_AT_MOST
    return ", ".join(names[:_LISTED_AT_MOST]) + (f" and {more} more" if more > 0 else "")


def paths_beyond(sheet: Sheet) -> list[PurePosixPath]:
    """Those in the sheet that a listing of its folder would not hold."""
    named = (_named_path(cell) for sample in sheet.samples for cell in sample.fastqs)
    return [path for path in named if path.is_absolute() or ".." in path.parts]


def _named_path(cell: str) -> PurePosixPath:
    return PurePosixPath(cell.replace("\\", "/"))


class _Named:
    """The sheet names each file. A name may have more folders in front than the file has, or fewer."""

    def __init__(self, available: Sequence[PurePosixPath]) -> None:
        self._by_name = defaultdict(list)
        for path in available:
            self._by_name[path.name].append(path)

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

    def warnings(self, used: set[PurePosixPath]) -> list[str]:
        return []

    def _matches(self, wanted: PurePosixPath) -> list[PurePosixPath]:
        def ends_alike(path: PurePosixPath) -> bool:
            return all(a == b for a, b in zip(path.parts[::-1], wanted.parts[::-1], strict=False))

        namesakes = self._by_name.get(wanted.name, [])
        return [path for path in namesakes if path == wanted] or [*filter(ends_alike, namesakes)]


class _Fastq(NamedTuple):
    lane: int
    """0 where lanes are merged."""
    part: int
    read: str
    number: int
    """The sample's place in the sheet that the run was demultiplexed with."""
    path: PurePosixPath


def _as_in_file_names(name: str) -> str:
    """Some instruments turn whatever is not a letter or digit into a hyphen."""
    return re.sub(r"[\W_]", "-", name)


class _Illumina:
    """Files are called `NAME_S1_L001_R1_001.fastq.gz`. NAME is Sample_Name to bcl2fastq, and else Sample_ID."""

    def __init__(self, sheet: Sheet, available: Sequence[PurePosixPath]) -> None:
        self._by_name: dict[str, list[_Fastq]] = defaultdict(list)
        for path in available:
            parts = _ILLUMINA.fullmatch(path.name)
            if parts and parts["read"][0] == "R" and parts["name"] != "Undetermined" and path.name[0] != ".":
                lane, part, number = int(parts["lane"] or 0), int(parts["part"]), int(parts["number"])
                self._by_name[parts["name"]].append(_Fastq(lane, part, parts["read"], number, path))
        self._all = [file for files in self._by_name.values() for file in files]
        self._by_plain_name: dict[str, list[_Fastq]] = defaultdict(list)
        for name, files in self._by_name.items():
            self._by_plain_name[_as_in_file_names(name)] += files

        self._sheet = sheet
        self._numbers = {sample.id: number for number, sample in enumerate(sheet.samples, 1)}
        self._candidates = {sample.id: self._namesakes(sample) for sample in sheet.samples}
        self._claims = Counter(file for files in self._candidates.values() for file in files)
        # A sheet that was cut or sorted after the run no longer tells which S number is whose.
        self._numbered_alike = all(
            self._numbers[id_] in {file.number for file in files} for id_, files in self._candidates.items() if files
        )
        self._needs_mates = sheet.paired and any(file.read == "R2" for file in self._all)
        self._sizes: dict[str, int] = {}

    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        files, lanes = self._own(sample), self._lanes(sample)
        if lanes and all(file.lane for file in files):
            files = [file for file in files if file.lane in lanes]
        else:
            lanes = {file.lane for file in files}
        if 0 in lanes and len(lanes) > 1:
            raise _UnclearError(f"it has files both by lane and merged: {_listed(file.path for file in files)}")
        reads = {"R1", *(["R2"] if self._needs_mates else []), *(file.read for file in files)}
        causes = []
        for lane, read in product(sorted(lanes), sorted(reads)):
            what = f"its {read} file" + (f" in lane {lane}" if lane else "")
            parts = [file for file in files if (file.lane, file.read) == (lane, read)]
            if not parts:
                causes.append(f"{what} is missing")
            elif len({file.part for file in parts}) < len(parts):
                causes.append(f"{what} could be any of {_listed(file.path for file in parts)}")
        if causes:
            raise _UnclearError(*causes)
        if not sample.values("lane"):
            self._sizes[sample.id] = len(lanes) * len(reads)
        return [file.path for file in sorted(files)]

    def warnings(self, used: set[PurePosixPath]) -> list[str]:
        warnings = []
        if unused := [file.path for file in self._all if file.path not in used]:
            warnings.append(f"the sheet has no sample for {_listed(unused)}")
        if self._sheet.paired and not self._needs_mates:
            warnings.append("the sheet is for paired reads, but there are no R2 files")
        fullest = max(self._sizes.values(), default=0)
        if short := [id_ for id_, size in self._sizes.items() if size < fullest]:
            warnings.append(f"these samples have fewer lanes or mates than others: {_listed(short)}")
        return warnings

    def _namesakes(self, sample: Sample) -> list[_Fastq]:
        names = {sample.id, *sample.values("sample_name")}
        exact = [file for name in names for file in self._by_name.get(name, ())]
        return exact or [file for name in {*map(_as_in_file_names, names)} for file in self._by_plain_name[name]]

    def _own(self, sample: Sample) -> list[_Fastq]:
        """Samples can share a name. Then folders named after id and project tell them apart, or else S numbers."""
        files, projects = self._candidates[sample.id], set(sample.values("sample_project"))
        if not files:
            name = next(iter(sample.values("sample_name")), sample.id)
            raise _UnclearError(f"its files are missing: none is named like {name}_S1_L001_R1_001.fastq.gz")
        if len(projects) > 1:
            raise _UnclearError(f"its id is used in several projects: {_listed(projects)}")
        claims, numbers = max(self._claims[file] for file in files), {file.number for file in files}
        if claims == len(numbers) == 1:
            return files
        for folder in (sample.id, *projects):
            inside = [file for file in files if folder in file.path.parent.parts]
            if len({file.number for file in inside}) == 1 and len(numbers) >= claims:
                return inside
        if self._numbered_alike and len(numbers) == claims:
            return [file for file in files if file.number == self._numbers[sample.id]]
        raise _UnclearError(f"it is not clear which of these are its files: {_listed(file.path for file in files)}")

    def _lanes(self, sample: Sample) -> set[int]:
        """Those that the sheet gives it, as in `2`, `1+2` or `1-4`."""
        lanes: set[int] = set()
        for cell in sample.values("lane"):
            for piece in re.split(r"[\s,;+]+", cell):
                if not (span := re.fullmatch(r"0*([1-9]\d?)(?:\.0|-([1-9]\d?))?", piece, re.ASCII)):
                    raise _UnclearError(f"{cell!r} is not a lane")
                lanes.update(range(int(span[1]), int(span[2] or span[1]) + 1))
        return lanes
