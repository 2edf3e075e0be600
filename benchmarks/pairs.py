"""Further inputs for `align`, each of about 10^11 cells. A query `qN` goes with the target `tN`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from numpy.random import Generator, default_rng

from benchmarks.workloads import COMPLEMENT, DNA, PROTEIN, Letters, draw, fasta, mutate, protein_lengths, write_pairs

MakePair = Callable[[Generator], tuple[Letters, Letters]]

PAIRS_PER_CHUNK = 1000


def unrelated(rng: Generator) -> tuple[Letters, Letters]:
    return draw(rng, DNA, 1000), draw(rng, DNA, 1000)


def proteins(rng: Generator) -> tuple[Letters, Letters]:
    """Swiss-Prot's lengths, and from about 35% to 95% identity."""
    target = draw(rng, PROTEIN, int(protein_lengths(rng, 1)[0]))
    return mutate(rng, target, PROTEIN, rng.uniform(0.05, 1), 0.02), target


def mixed(rng: Generator) -> tuple[Letters, Letters]:
    """From 50 bases to 50 kb, with as many bases in each doubling of the length."""
    return _related(rng, int(1 / rng.uniform(1 / 50_000, 1 / 50)))


def either_strand(rng: Generator) -> tuple[Letters, Letters]:
    query, target = _related(rng, 1000)
    return COMPLEMENT[query[::-1]] if rng.random() < 0.5 else query, target


def zipped(make: MakePair, count: int, out: Path, seed: int, scale: float) -> None:
    write_pairs(out, partial(_chunk, make, seed), max(int(count * scale), 1), PAIRS_PER_CHUNK)


def amplicons(out: Path, seed: int, scale: float) -> None:
    """2,000 x 2,000 of about 150 bases in 20 families, so that 1 pair in 20 is related."""
    rng = default_rng([seed, 12])
    families, count = draw(rng, DNA, 20 * 150).reshape(20, -1), max(int(2000 * scale**0.5), 1)
    for name in "queries", "targets":
        members = (mutate(rng, families[i], DNA, 0.04, 0.01) for i in rng.integers(0, len(families), count))
        (out / f"{name}.fa").write_bytes(fasta(name[0], members))


def protein_sets(out: Path, seed: int, scale: float) -> None:
    """900 x 900 proteins, each with one relative."""
    zipped(proteins, 900, out, seed, scale**0.5)


def long_pair(out: Path, seed: int, scale: float) -> None:
    """One pair of 100 kb."""
    zipped(partial(_related, length=max(int(100_000 * scale**0.5), 1)), 1, out, seed, 1)


def reads_in_genome(out: Path, seed: int, scale: float) -> None:
    """1,000 exact reads of 150 bases, from both strands of a genome of E. coli's size."""
    rng, count = default_rng([seed, 18]), max(int(1000 * scale**0.5), 1)
    genome = draw(rng, DNA, max(int(4_640_000 * scale**0.5), 1000))
    reads = (genome[at : at + 150] for at in rng.integers(0, len(genome) - 150, count))
    (out / "queries.fa").write_bytes(fasta("q", (COMPLEMENT[r[::-1]] if i % 2 else r for i, r in enumerate(reads))))
    (out / "targets.fa").write_bytes(fasta("t", [genome]))


def _related(rng: Generator, length: int) -> tuple[Letters, Letters]:
    target = draw(rng, DNA, length)
    return mutate(rng, target, DNA, 0.06, 0.02), target


def _chunk(make: MakePair, seed: int, first: int, count: int) -> tuple[bytes, bytes]:
    rng = default_rng([seed, 11, first])
    queries, targets = zip(*(make(rng) for _ in range(count)), strict=True)
    return fasta("q", queries, first), fasta("t", targets, first)
