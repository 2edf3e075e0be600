"""Files that the sheet names: by their path or the end of it, by their folder, or by a pattern."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import chain, takewhile
from pathlib import PurePosixPath

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.columns import is_blank
from workers.engine.input.samples.file_names import (
    BARCODE,
    FASTQ,
    GLOB,
    ILLUMINA,
    SEQUENCES,
    in_natural_order,
    is_nobodys,
)
from workers.engine.input.samples.finder import Finder
from workers.engine.input.samples.sections import composed
from workers.engine.input.samples.sheet import Entry, Sample, Sheet
from workers.engine.input.samples.wording import Nearest, UnclearError, listed

_MAX_ENDINGS = 32
_MAX_COMPARISONS = 5 * 10**7
_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")


def named_paths(sheet: Sheet) -> list[PurePosixPath]:
    return [path for sample in sheet.samples for row in sample.rows for path in chain(*_paths_in(sheet, row))]


def fixed_part(pattern: PurePosixPath) -> PurePosixPath:
    return PurePosixPath(*takewhile(lambda part: not GLOB.search(part), pattern.parts))


def _paths_in(sheet: Sheet, row: Entry) -> Iterator[list[PurePosixPath]]:
    """For each mate. A cell may list several files."""
    for title in sheet.file_titles:
        if not is_blank(cell := row.cells.get(title, "").replace("\\", "/")):
            pieces = [piece.strip() for piece in re.split("[,;\n]", cell)]
            yield [*map(PurePosixPath, pieces if all(map(SEQUENCES.search, pieces)) else [cell])]


class _Index:
    """Paths, by each of their endings."""

    def __init__(self, paths: Sequence[PurePosixPath], folder: PurePosixPath) -> None:
        self._folder = folder
        self._by_path: dict[str, list[PurePosixPath]] = defaultdict(list)
        self._by_ending: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path in paths:
            whole, *shorter = self._endings(folder / path)
            self._by_path[whole].append(path)
            for ending in shorter:
                self._by_ending[ending].append(path)

    def find(self, wanted: PurePosixPath) -> list[PurePosixPath]:
        """An upload's name may be the end of the sheet's."""
        if exact := self._by_path.get(self._endings(self._folder / wanted)[0]):
            return exact
        whole, *shorter = self._endings(wanted)
        return self._by_ending.get(whole) or [path for ending in shorter for path in self._by_path.get(ending, ())]

    def matching(self, pattern: PurePosixPath) -> list[PurePosixPath]:
        """From the folder if any match there, and otherwise at any depth."""
        text = composed(str(pattern))
        choice = _CHOICE.search(text)
        texts = [text.replace(choice[0], each, 1) for each in choice[1].split(",")[:8]] if choice else [text]
        telling = max(re.split(r"[*?/]|\[.*\]|\{.*\}", text), key=len)
        found = [
            (whole, path)
            for whole, paths in self._by_path.items()
            if telling in whole and any(self._fits(whole, each) for each in texts)
            for path in paths
        ]
        depth = len((self._folder / pattern).parts)
        nearest = [path for whole, path in found if len(PurePosixPath(whole).parts) == depth and "**" not in text]
        return nearest or [path for _, path in found]

    @staticmethod
    def _fits(path: str, pattern: str) -> bool:
        if "**" in pattern:
            return fnmatchcase(f"/{path}", "*/" + pattern.lstrip("/").replace("**/", "*"))
        return PurePosixPath(path).match(pattern)

    @staticmethod
    def _endings(path: PurePosixPath) -> list[str]:
        """`a/b/c`, `b/c` and `c`."""
        starts = range(1, len(path.parts))[-_MAX_ENDINGS:]
        return [composed(str(path)), *(composed("/".join(path.parts[start:])) for start in starts)]


class Named(Finder):
    def __init__(self, sheet: Sheet, available: Sequence[PurePosixPath], folder: PurePosixPath) -> None:
        super().__init__()
        self._sheet, self._folder, self._files = sheet, folder, _Index(available, folder)
        self._reads = [*filter(_has_reads, available)]
        self._nearest = Nearest(self._reads)
        if sum(bool(GLOB.search(str(path))) for path in named_paths(sheet)) * len(available) > _MAX_COMPARISONS:
            raise InputError("the sheet has too many patterns for so many files: name the files, or their folders")

    @cached_property
    def _reads_under(self) -> dict[PurePosixPath, list[PurePosixPath]]:
        folders = defaultdict(list)
        for path in self._reads:
            for parent in path.parents[:_MAX_ENDINGS]:
                folders[parent].append(path)
        return folders

    @cached_property
    def _folders(self) -> _Index:
        return _Index([*self._reads_under], self._folder)

    def files_of(self, sample: Sample) -> list[PurePosixPath]:
        files: list[PurePosixPath] = []
        causes: list[str] = []
        for row in sample.rows:
            mates, earlier = [], len(causes)
            for paths in _paths_in(self._sheet, row):
                mates.append([file for path in paths for file in self._meant_by(path, causes)])
            if len({*map(len, mates)}) > 1 and len(causes) == earlier:
                causes.append(f"a file lacks its mate, among {listed([*chain(*mates)])}")
            files += chain(*zip(*mates, strict=False))
        if causes or not files:
            raise UnclearError(*causes or ["the sheet names no file for it"])
        return files

    def _meant_by(self, wanted: PurePosixPath, causes: list[str]) -> list[PurePosixPath]:
        if not (files := self._files.find(wanted)):
            return self._several(wanted, causes)
        if len(files) > 1:
            causes.append(f"{wanted} could be any of {listed(files)}")
        return files

    def _several(self, wanted: PurePosixPath, causes: list[str]) -> list[PurePosixPath]:
        """The reads in a folder, or that fit a pattern."""
        if len(folders := self._folders.find(wanted)) > 1:
            causes.append(f"{wanted} could be any of {listed(folders)}")
            return []
        files = []
        if not folders and GLOB.search(str(wanted)):
            files = [*filter(_has_reads, self._files.matching(wanted))]
            folders = [] if files else self._folders.matching(wanted)
        files = [*dict.fromkeys(chain(files, *map(self._reads_under.__getitem__, folders)))]
        files = sorted([path for path in files if FASTQ.search(path.name)] or files, key=in_natural_order)
        if not files:
            like = wanted if SEQUENCES.search(wanted.name) or GLOB.search(wanted.name) else wanted / "reads.fastq.gz"
            causes.append(f"{wanted} is missing{self._nearest.to(str(like))}")
        elif len(owners := {*filter(None, map(_owner, files))}) > 1:
            causes.append(f"{wanted} holds the reads of several samples ({listed([*owners])}): name one's files")
        elif len(names := Counter(FASTQ.sub("", path.name) for path in files)) < len(files):
            twins = [path for path in files if names[FASTQ.sub("", path.name)] > 1]
            causes.append(f"{wanted} holds several files of one name ({listed(twins)}): name those that are meant")
        return files


def _has_reads(path: PurePosixPath) -> bool:
    return bool(SEQUENCES.search(path.name)) and not is_nobodys(path)


def _owner(path: PurePosixPath) -> str | None:
    """Whose reads they are, where an instrument's naming tells."""
    if parts := ILLUMINA.fullmatch(FASTQ.sub("", path.name)):
        return parts["name"]
    barcode = BARCODE.fullmatch(path.parent.name) or BARCODE.search(path.name)
    return barcode[0] if barcode else None
