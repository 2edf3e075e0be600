"""Inputs for `compare`, beyond the standard pair of genomes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.random import default_rng

from benchmarks.constructed import Answers
from benchmarks.workloads import DNA, draw, fasta, genomes, mutate


def times(factor: int, out: Path, seed: int, scale: float) -> None:
    genomes(out, seed, factor * scale)


def two_chromosomes(out: Path, seed: int, scale: float) -> None:
    """Alike from end to end, so that one alignment spans them."""
    rng = default_rng([seed, 20])
    target = draw(rng, DNA, int(250e6 * scale))
    (out / "target.fa").write_bytes(fasta("t", [target]))
    (out / "query.fa").write_bytes(fasta("q", [mutate(rng, target, DNA, 0.02, 0.002)]))


def large_genome(out: Path, seed: int, scale: float) -> Answers:
    """26 unrelated records of 250 Mb. The query is the end of the last."""
    length = int(250e6 * scale)
    with (out / "target.fa").open("wb") as file, ThreadPoolExecutor() as pool:
        for number, record in enumerate(pool.map(lambda n: draw(default_rng([seed, 21, n]), DNA, length), range(26))):
            file.write(fasta("t", [record], number))
    query = record[-(length // 250) :]
    (out / "query.fa").write_bytes(fasta("q", [query]))
    return {"large-genome": {"target_bases": 26 * length, "query_bases": len(query)}}


def repeats(out: Path, seed: int, scale: float) -> None:
    """Unmasked, between unique flanks: 171 bases over and over, each copy 10% off; and runs of short units."""
    rng = default_rng([seed, 22])
    satellite = mutate(rng, np.resize(draw(rng, DNA, 171), int(1e6 * scale)), DNA, 0.1, 0.001)
    units = (b"A", b"AC", b"CAG", b"GGAAT", b"TTAGGG")
    simple = [mutate(rng, np.resize(np.frombuffer(unit, np.uint8), int(2e6 * scale)), DNA, 0.002, 0) for unit in units]
    for name, runs in ("satellite", [satellite]), ("simple", simple):
        parts = [part for run in runs for part in (draw(rng, DNA, 20_000), run)]
        (out / f"{name}.fa").write_bytes(fasta(name, [np.concatenate([*parts, draw(rng, DNA, 20_000)])]))
