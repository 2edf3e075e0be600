"""Write the example files, which are synthetic: `python examples/make.py`."""

import gzip
import random
from pathlib import Path

HERE = Path(__file__).parent
GENOME_BASES, READ_BASES, COVERAGE, ERROR_RATE = 20_000, 150, 30, 0.005

rng = random.Random(1)


def draw(length: int) -> str:
    return "".join(rng.choices("ACGT", k=length))


def reverse_complement(sequence: str) -> str:
    return sequence[::-1].translate(str.maketrans("ACGT", "TGCA"))


def substitute(sequence: str, at: int) -> str:
    return sequence[:at] + rng.choice("ACGT".replace(sequence[at], "")) + sequence[at + 1 :]


def protein(length: int) -> str:
    return "".join(rng.choices("ACDEFGHIKLMNPQRSTVWY", k=length))


def diverge(sequence: str, share: float) -> str:
    return "".join(protein(1) if rng.random() < share else letter for letter in sequence)


def fastq_record(name: str, genome: str) -> str:
    start = rng.randrange(len(genome) - READ_BASES + 1)
    read, quality = genome[start : start + READ_BASES], ["F"] * READ_BASES
    if rng.random() < 0.5:
        read = reverse_complement(read)
    for at in range(READ_BASES):
        if rng.random() < ERROR_RATE:
            read, quality[at] = substitute(read, at), ","
    return f"@{name}\n{read}\n+\n{''.join(quality)}\n"


def fasta(records: dict[str, str]) -> str:
    return "".join(f">{header}\n{sequence}\n" for header, sequence in records.items())


genome = draw(GENOME_BASES)
reads = (fastq_record(f"read{i}", genome) for i in range(GENOME_BASES * COVERAGE // READ_BASES))
signatures = {
    "marker on the forward strand": genome[3000:3060],
    "reverse_marker on the reverse strand": reverse_complement(genome[8000:8060]),
    "degenerate_primer with one N": genome[12_000:12_010] + "N" + genome[12_011:12_022],
    "variant with one mismatch": substitute(genome[16_000:16_040], 20),
    "absent from this genome": draw(60),
}
(HERE / "genome.fa").write_text(fasta({"genome": genome}))
(HERE / "reads.fq.gz").write_bytes(gzip.compress("".join(reads).encode(), mtime=0))
(HERE / "signatures.fa").write_text(fasta(signatures))

amplicons = {"amplicon1": genome[1000:1120], "amplicon2": genome[5000:5100]}
first, second = amplicons.values()
queries = {
    "exact part of amplicon1": first[20:80],
    "edited with a mismatch and a deletion": substitute(first[:60], 25) + first[63:],
    "reversed from amplicon2, after an adapter": "AGATCGGAAGAG" + reverse_complement(second[10:90]),
}
(HERE / "queries.fa").write_text(fasta(queries))
(HERE / "targets.fa").write_text(fasta(amplicons))

enzyme, binder, run = protein(160), protein(90), "Q" * 30
proteins = {"enzyme with three relatives": enzyme, "binder with a run of Q": binder + run, "orphan": protein(100)}
database = {
    "close relative of the enzyme": diverge(enzyme, 0.1),
    "distant relative of the enzyme, with a deletion": diverge(enzyme[:70] + enzyme[76:], 0.55),
    "fusion of half the enzyme and the binder": diverge(enzyme[80:] + binder, 0.3),
    "decoy that shares only the run of Q": protein(60) + run + protein(60),
} | {f"unrelated{i}": protein(150) for i in range(6)}
(HERE / "proteins.fa").write_text(fasta(proteins))
(HERE / "database.fa").write_text(fasta(database))
