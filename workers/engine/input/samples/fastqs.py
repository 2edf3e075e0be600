"""What a demultiplexed file's name says, and whether a sample's set of them is whole.

Illumina's are like `NAME_S1_L001_R1_001.fastq.gz`, and AVITI's like `NAME_R1.fastq.gz`.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from pathlib import PurePosixPath
from typing import NamedTuple

from workers.engine.input.samples.file_names import FASTQ, ILLUMINA
from workers.engine.input.samples.sections import composed
from workers.engine.input.samples.sheet import Sample
from workers.engine.input.samples.wording import UnclearError, listed

_SHORT_FORM = re.compile(r"(?P<stem>.+)_(?P<read>R[12])(?:_(?P<part>\d{3}))?", re.ASCII)
_NUMBER_AND_LANE = re.compile(r"(?P<name>.+?)(?:_S(?P<number>\d{1,6}))?(?:_L(?P<lane>\d{1,3}))?", re.ASCII)


class Fastq(NamedTuple):
    lane: int
    """0 where lanes are merged."""
    part: int
    read: str
    number: int
    """The sample's place in the sheet that the run was demultiplexed with, or 0."""
    name: str
    path: PurePosixPath


def paths_of(files: Sequence[Fastq]) -> str:
    return listed([file.path for file in files])


def parse_names(paths: Sequence[PurePosixPath], known: set[str]) -> Iterator[Fastq]:
    """The short form counts only for a name that has no file in Illumina's."""
    stems = {path: composed(FASTQ.sub("", path.name)) for path in paths}
    full = {path: parts for path, stem in stems.items() if (parts := ILLUMINA.fullmatch(stem))}
    for path, parts in full.items():
        yield Fastq(int(parts["lane"] or 0), int(parts["part"]), parts["read"], int(parts["number"]), parts[1], path)
    taken = {parts["name"] for parts in full.values()}
    for path, stem in stems.items():
        if path not in full and (short := _SHORT_FORM.fullmatch(stem)):
            split = None if short["stem"] in known else _NUMBER_AND_LANE.fullmatch(short["stem"])
            name, number, lane = split.groups("0") if split else (short["stem"], "0", "0")
            if split and name not in known and f"{name}_S{number}" in known:
                name, number = f"{name}_S{number}", "0"
            if name not in taken:
                yield Fastq(int(lane), int(short["part"] or 1), short["read"], int(number), name, path)


def lanes_of(sample: Sample) -> set[int]:
    """Those that the sheet gives it, as in `2`, `L002`, `1+2` or `1-4`. Empty means all, as a blank cell does."""
    lanes: set[int] = set()
    for cell in sample.values("lane"):
        for piece in re.split(r"(?<![Ee])[\s,;+]+", cell):
            if not (span := re.fullmatch(r"L?0*([1-9]\d?)(?:(?:\.0+)?(?:[Ee]\+0+)?|-([1-9]\d?))", piece, re.ASCII)):
                raise UnclearError(f"{cell!r} is not a lane")
            first, last = sorted(map(int, span.groups(span[1])))
            lanes.update(range(first, last + 1))
    return set() if len(sample.values("lane")) < len(sample.rows) else lanes


def check_whole(files: Sequence[Fastq], lanes: set[int], reads: set[str]) -> None:
    if 0 in lanes and len(lanes) > 1:
        raise UnclearError(f"it has files both by lane and merged: {paths_of(files)}")
    if len({file.name for file in files}) > 1:
        raise UnclearError(f"its id stands for files of several names: {paths_of(files)}")
    causes = []
    for lane, read in product(sorted(lanes), sorted(reads)):
        what = f"its {read} file" + (f" in lane {lane}" if lane else "")
        found = [file for file in files if (file.lane, file.read) == (lane, read)]
        parts = {file.part for file in found}
        if not found:
            causes.append(f"{what} is missing" + (f"; it has {paths_of(files)}" if files else ""))
        elif len(parts) < len(found):
            causes.append(f"{what} could be any of {paths_of(found)}")
        elif lacking := {file.part for file in files if file.lane == lane} - parts:
            causes.append(f"part {min(lacking):03} of {what} is missing")
    if causes:
        raise UnclearError(*causes)
