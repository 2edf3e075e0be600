"""Search programs, each run as a process and read through BLAST's tabular format."""

import resource
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.host import cores
from benchmarks.service import SEQWARP

MAX_HITS = 5000
"""For every program, so that none loses a hit by ranking it otherwise."""
WITH_DNA_TARGETS = "tblastn", "blastn"


class Search(NamedTuple):
    program: str
    queries: Path
    targets: Path
    max_evalue: float


class Hit(NamedTuple):
    query: str
    target: str
    columns: tuple[str, ...]
    """Length, mismatches and gaps."""
    places: tuple[int, ...]
    evalue: float
    bits: float

    def meets(self, other: "Hit") -> bool:
        """Whether it is on the same strand, and covers half of the other in both sequences."""
        if self._is_reverse != other._is_reverse:
            return False
        spans = ((sorted(self.places[at : at + 2]), sorted(other.places[at : at + 2])) for at in (0, 2))
        return all(2 * (min(own[1], its[1]) - max(own[0], its[0])) >= its[1] - its[0] for own, its in spans)

    @property
    def _is_reverse(self) -> bool:
        return (self.places[0] > self.places[1]) != (self.places[2] > self.places[3])


class Hits:
    def __init__(self, table: str, seconds: float) -> None:
        """`seconds` are of processor time, with the start and the building of a database."""
        self.seconds, self.by_pair = seconds, defaultdict[tuple[str, str], list[Hit]](list)
        for line in table.splitlines():
            query, target, _, *numbers, evalue, bits = line.split("\t")
            hit = Hit(query, target, tuple(numbers[:3]), tuple(map(int, numbers[3:])), float(evalue), float(bits))
            self.by_pair[query, target].append(hit)

    def __iter__(self) -> Iterator[Hit]:
        return (hit for hits in self.by_pair.values() for hit in hits)

    def __len__(self) -> int:
        return sum(map(len, self.by_pair.values()))

    def beside(self, hit: Hit) -> list[Hit]:
        return self.by_pair.get((hit.query, hit.target), [])


Command = tuple[object, ...]
Searcher = Callable[[Search], Hits]


def _searcher(commands: Callable[[Search, tuple[str, ...]], list[Command]]) -> Callable[..., Searcher]:
    """The commands run in a new folder, and leave their table there as `hits`."""

    def run(search: Search, flags: tuple[str, ...]) -> Hits:
        with TemporaryDirectory() as folder:
            before = _children_seconds()
            for command in commands(search, flags):
                done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=folder)
                if done.returncode:
                    sys.exit(f"error: {' '.join(done.args)} exited with {done.returncode}\n{done.stderr[-1000:]}")
            return Hits(Path(folder, "hits").read_text(), _children_seconds() - before)

    return lambda *flags: lambda search: run(search, flags)


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@_searcher
def seqwarp(search: Search, flags: tuple[str, ...]) -> list[Command]:
    job = "--queries", search.queries, "--targets", search.targets, "--max-evalue", search.max_evalue
    return [(*SEQWARP, "run", "search", *job, "--max-hits", MAX_HITS, "--format=blast6", "-o", "hits", *flags)]


@_searcher
def blast(search: Search, flags: tuple[str, ...]) -> list[Command]:
    kind = "nucl" if search.program in WITH_DNA_TARGETS else "prot"
    limits = "-evalue", search.max_evalue, "-max_target_seqs", MAX_HITS, "-num_threads", cores()
    return [
        ("makeblastdb", "-in", search.targets, "-dbtype", kind, "-out", "db"),
        (search.program, "-query", search.queries, "-db", "db", "-outfmt", 6, "-out", "hits", *limits, *flags),
    ]


@_searcher
def diamond(search: Search, flags: tuple[str, ...]) -> list[Command]:
    limits = "-e", search.max_evalue, "-k", MAX_HITS, "--max-hsps", int(search.program == "blastp"), "-p", cores()
    return [
        ("diamond", "makedb", "--in", search.targets, "-d", "db", "-p", cores()),
        ("diamond", search.program, "-q", search.queries, "-d", "db", "-o", "hits", *limits, *flags),
    ]


@_searcher
def mmseqs(search: Search, flags: tuple[str, ...]) -> list[Command]:
    limits = "-e", search.max_evalue, "--max-seqs", MAX_HITS, "--threads", cores()
    kind = ("--search-type", 3) if search.program == "blastn" else ()
    return [("mmseqs", "easy-search", search.queries, search.targets, "hits", "scratch", *limits, *kind, *flags)]
