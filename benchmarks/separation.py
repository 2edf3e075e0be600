"""How well `filter` tells a genome's reads from others', at its defaults and around them, as Markdown tables.

The reference is E. coli K-12 MG1655. Reads are simulated from the real genomes in Debian's ragout-examples.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from benchmarks.lab import coli, reverse, sequences
from benchmarks.real import DEBIAN_DOCS
from benchmarks.recall import print_table
from benchmarks.workloads import DNA, Letters, fasta, mutate
from workers.engine.contract.job import Input, Job
from workers.engine.contract.pipeline import execute
from workers.engine.device import open_device
from workers.engine.kinds.filter.spec import FILTER, FilterParams

OWN, OTHERS = ["DH1"], ["O395", "COL", "G27"]
"""Another strain of E. coli. Then V. cholerae, which shares stretches of rRNA and tRNA, S. aureus and H. pylori."""
SETTINGS = [
    FilterParams(min_kmers=kmers, min_share=share)
    for kmers, share in [(1, 0), (1, 0.005), (1, 0.01), (1, 0.02), (1, 0.05), (2, 0.01), (10, 0.01)]
]
INSERT = 350


class Library(NamedTuple):
    title: str
    length: int | None
    """None for lengths as a nanopore gives them, with a mean of 5 kb."""
    errors: float
    paired: bool = False

    def reads(self, rng: Generator, genome: Letters, count: int) -> Iterator[bytes]:
        indels = 0 if self.length else 0.6 * self.errors
        substitutions = (self.errors - indels) * 4 / 3  # a quarter of the draws change nothing
        for number in range(count):
            size = INSERT if self.length else int(np.clip(rng.lognormal(8.2, 0.8), 200, 100_000))
            fragment = genome[rng.integers(len(genome) - size) :][:size]
            for strand in (fragment, reverse(fragment))[: 1 + self.paired]:
                read = mutate(rng, strand[: self.length], DNA, substitutions, indels)
                yield b">%d\n%s\n" % (number, read.tobytes())


LIBRARIES = [
    Library("2 \N{MULTIPLICATION SIGN} 150, 0.5% errors", 150, 0.005, paired=True),
    Library("150, 2%", 150, 0.02),
    Library("50, 0.5%", 50, 0.005),
    Library("Long, 1%", None, 0.01),
    Library("Long, 5%", None, 0.05),
    Library("Long, 10%", None, 0.1),
]


def main(folder: Path) -> None:
    parser = ArgumentParser("python -m benchmarks.separation", description=__doc__)
    parser.add_argument("--real", type=Path, default=DEBIAN_DOCS, metavar="DIR", help="has the genomes, at any depth")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--reads", type=int, default=60_000, help="short reads or pairs a set; a tenth as many long")
    args = parser.parse_args()
    rng, device = default_rng(1), open_device(args.device)
    (folder / "reference").write_bytes(fasta("coli", [coli(args.real)]))
    inputs = {"references": [Input("reference", folder / "reference", "coli")], "reads": [Input("r", folder / "reads")]}

    def shares_kept(library: Library, strains: list[str]) -> list[float]:
        count = args.reads // (1 if library.length else 10) // len(strains)
        with (folder / "reads").open("wb") as file:
            for strain in strains:
                genome = np.concatenate(sequences(args.real, "ragout-examples", f"{strain}.fasta.gz"))
                file.writelines(library.reads(rng, genome, count))
        outcomes = (execute(Job(FILTER, inputs, params), device, lambda *_: None) for params in SETTINGS)
        return [outcome.summary.model_dump()["share_kept"] for outcome in outcomes]

    sensitivity = [[1 - kept for kept in shares_kept(library, OWN)] for library in LIBRARIES]
    specificity = [shares_kept(library, OTHERS) for library in LIBRARIES]
    for title, columns in ("Sensitivity", sensitivity), ("Specificity", specificity):
        rows = (
            [f"{params.min_kmers}, {params.min_share:g}" + " (default)" * (params == FilterParams())]
            + [f"{share:.2%}" for share in shares]
            for params, *shares in zip(SETTINGS, *columns, strict=True)
        )
        print_table([f"{title}: `min_kmers`, `min_share`", *(library.title for library in LIBRARIES)], rows)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
