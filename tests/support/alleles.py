"""Alleles of three genes, samples that hold them, and `screen` of those."""

from random import Random
from types import SimpleNamespace

from tests.support.helpers import dna, fastq, reverse_complement, run, saved
from workers.engine.kinds import KINDS

COLUMNS = [column.name for column in KINDS["screen"].tables[0].columns]


def changed(sequence, *sites):
    letters = list(sequence)
    for site in sites:
        letters[site] = "CGTA"["ACGT".index(letters[site])]
    return "".join(letters)


def noisy(rng, sequence, substitutions, indels=0):
    def read(letter):
        chance = rng.random()
        if chance < substitutions:
            return rng.choice("ACGT".replace(letter, ""))
        return letter if chance >= substitutions + indels else rng.choice(["", letter + dna(rng, 1)])

    return "".join(map(read, sequence))


_rng = Random(1)
A, B, C = dna(_rng, 900), dna(_rng, 600), dna(_rng, 1200)
GENES = {
    "a1": A,
    "a2": changed(A, 300),
    "a3": changed(A, 300, 700),
    "a4": changed(A, 1),
    "a5": A + dna(_rng, 30),
    "a6": noisy(_rng, A, 0.1),
    "b1": B,
    "b2": B[:200] + "GCA" + B[200:],
    "c": C,
}


def flanked(rng, *genes):
    return dna(rng, 300) + "".join(gene + dna(rng, 300) for gene in genes)


def reads_of(rng, genome, depth, length=150, substitutions=0.004, indels=0):
    starts = [
        rng.randrange(30 - length, len(genome) - 30) for _ in range(depth * (len(genome) + length - 60) // length)
    ]
    reads = (noisy(rng, genome[max(at, 0) : at + length], substitutions, indels) for at in starts)
    return [read if rng.random() < 0.5 else reverse_complement(read) for read in reads]


def as_fastq(reads):
    return fastq(reads, ["I" * len(read) for read in reads])


def screen(device, folder, *samples, genes=GENES, **params):
    if not isinstance(genes, str):
        genes = "".join(f">{name} of {name[0]}\n{gene}\n" for name, gene in genes.items())
    inputs = {
        "samples": [saved(folder, f"sample{number}", sample) for number, sample in enumerate(samples)],
        "references": [saved(folder, "genes.fa", genes)],
    }
    result = run("screen", device, inputs, **params)
    result.rows = [SimpleNamespace(**dict(zip(COLUMNS, row, strict=True))) for row in result.genes]
    result.calls = [(row.gene, row.call) for row in result.rows]
    return result
