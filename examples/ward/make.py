"""Write the files of docs/guide.md, which are synthetic: `python examples/ward/make.py`.

Three patients on a ward carry one strain of a made-up bacterium, and a fourth carries another.
"""

import gzip
from pathlib import Path

from workers.engine.kinds.synthetic import READ_BASES, READ_ERROR_RATE, Synthetic, fasta, reverse_complement

HERE = Path(__file__).parent
FRAGMENT_BASES = 350

draw = Synthetic(2)


def with_snps(dna: str, count: int) -> str:
    for at in draw.sample(range(100, len(dna) - 100), count):
        dna = draw.substitute(dna, at)
    return dna


def fragments(dna: str, count: int) -> list[str]:
    starts = (draw.randrange(len(dna) - FRAGMENT_BASES + 1) for _ in range(count))
    return [draw.choice([str, reverse_complement])(dna[start : start + FRAGMENT_BASES]) for start in starts]


def write_pairs(sample: str, library: list[str]) -> None:
    draw.shuffle(library)
    for mate, strand in ("R1", str), ("R2", reverse_complement):
        reads = (with_errors(strand(fragment)[:READ_BASES]) for fragment in library)
        text = "".join(f"@{sample}.{i}\n{read}\n+\n{'F' * READ_BASES}\n" for i, read in enumerate(reads, 1))
        (HERE / f"{sample}_{mate}.fq.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def with_errors(read: str) -> str:
    for at in range(len(read)):
        if draw.random() < READ_ERROR_RATE:
            read = draw.substitute(read, at)
    return read


lactamase, pump, synthase = ("M" + draw.protein(length) for length in (285, 399, 270))
bla1, tet, sul = map(draw.gene, (lactamase, pump, synthase))
bla2 = with_snps(bla1, 1)
genes = {"blaZZ-1": bla1, "blaZZ-2": bla2, "sulZZ": sul, "tetZZ": tet}
(HERE / "resistance.fa").write_text(fasta(genes))

ancestor = draw.dna(10_000)
outbreak = with_snps(ancestor, 40)
chromosomes = {
    "bed1": outbreak,
    "bed2": with_snps(outbreak, 1),
    "bed3": with_snps(outbreak, 3),
    "bed9": with_snps(ancestor, 60),
}
backbone = [draw.dna(500) for _ in range(3)]
cargo = {"bed1": (bla2, tet), "bed2": (bla2, tet), "bed3": (bla2, ""), "bed9": (bla1, with_snps(tet, 12))}
plasmids = {bed: backbone[0] + a + backbone[1] + b + backbone[2] for bed, (a, b) in cargo.items()}
for bed, chromosome in chromosomes.items():
    (HERE / f"{bed}.fa").write_text(fasta({"chromosome": chromosome, "plasmid": plasmids[bed]}))
    write_pairs(bed, fragments(chromosome, 500) + fragments(plasmids[bed], 250))
write_pairs("water", [])
rows = [f"{sample},{sample}_R1.fq.gz,{sample}_R2.fq.gz\n" for sample in (*chromosomes, "water")]
(HERE / "samples.csv").write_text("".join(["sample,fastq_1,fastq_2\n", *rows]))

host = draw.dna(30_000)
(HERE / "host.fa").write_text(fasta({"host": host}))
write_pairs("swab", fragments(host, 900) + fragments(outbreak, 100))

relatives = {
    "P1 beta-lactamase": draw.diverge(lactamase, 0.03),
    "P2 penicillin-binding protein": draw.protein(150) + draw.diverge(lactamase[60:200], 0.55) + draw.protein(200),
    "P3 efflux pump": draw.diverge(pump, 0.3),
    "P4 dihydropteroate synthase": synthase,
}
(HERE / "proteins.fa").write_text(fasta(relatives))
(HERE / "unknown.fa").write_text(fasta({"unknown": plasmids["bed1"]}))
