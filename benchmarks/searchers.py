"""Protein search programs, each run as a process and read through BLAST's tabular format."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks.host import cores
from benchmarks.service import SEQWARP

PEER_MAX_HITS = 5000
"""Well above seqwarp's, so that a peer loses no hit by ranking it otherwise."""


class Hit(NamedTuple):
    alignment: tuple[str, ...]
    """Identity, length, mismatches, gaps and coordinates."""
    evalue: float
    bits: float


Hits = dict[tuple[str, str], Hit]
"""The best for each query and target."""
Searcher = Callable[[Path, Path, float], Hits]
"""Takes the queries, the targets and the highest E-value."""


def seqwarp(*flags: str) -> Searcher:
    return partial(_seqwarp, flags)


def blastp(*flags: str) -> Searcher:
    return partial(_blastp, flags)


def mmseqs(*flags: str) -> Searcher:
    return partial(_mmseqs, flags)


def _seqwarp(flags: tuple[str, ...], queries: Path, targets: Path, max_evalue: float) -> Hits:
    job = "search", "--queries", queries, "--targets", targets, "--max-evalue", max_evalue, "--format=blast6"
    return _parse(_run(*SEQWARP, "run", *job, *flags))


def _blastp(flags: tuple[str, ...], queries: Path, targets: Path, max_evalue: float) -> Hits:
    with TemporaryDirectory() as folder:
        database = Path(folder, "database")
        _run("makeblastdb", "-in", targets, "-dbtype", "prot", "-out", database)
        limits = "-evalue", max_evalue, "-max_target_seqs", PEER_MAX_HITS, "-num_threads", cores()
        return _parse(_run("blastp", "-query", queries, "-db", database, "-outfmt", 6, *limits, *flags))


def _mmseqs(flags: tuple[str, ...], queries: Path, targets: Path, max_evalue: float) -> Hits:
    with TemporaryDirectory() as folder:
        hits = Path(folder, "hits")
        limits = "-e", max_evalue, "--max-seqs", PEER_MAX_HITS, "--threads", cores()
        _run("mmseqs", "easy-search", queries, targets, hits, Path(folder, "scratch"), *limits, *flags)
        return _parse(hits.read_text())


def _run(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"error: {' '.join(done.args)} exited with status {done.returncode}\n{done.stderr[-1000:]}")
    return done.stdout


def _parse(table: str) -> Hits:
    hits: Hits = {}
    for line in table.splitlines():
        query, target, *alignment, evalue, bits = line.split("\t")
        hits.setdefault((query, target), Hit(tuple(alignment), float(evalue), float(bits)))
    return hits
