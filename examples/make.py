"""Write the example files, which are synthetic: `python examples/make.py`."""

import gzip
from pathlib import Path

from workers.engine.kinds.compare import example as genomes
from workers.engine.kinds.synthetic import Synthetic, fasta, reverse_complement

HERE = Path(__file__).parent

draw = Synthetic(1)

genome = draw.dna(20_000)
signatures = {
    "marker on the forward strand": genome[3000:3060],
    "reverse_marker on the reverse strand": reverse_complement(genome[8000:8060]),
    "degenerate_primer with one N": genome[12_000:12_010] + "N" + genome[12_011:12_022],
    "variant with one mismatch": draw.substitute(genome[16_000:16_040], 20),
    "absent from this genome": draw.dna(60),
}
(HERE / "genome.fa").write_text(fasta({"genome": genome}))
(HERE / "reads.fq.gz").write_bytes(gzip.compress(draw.reads(genome, coverage=30).encode(), mtime=0))
(HERE / "signatures.fa").write_text(fasta(signatures))

amplicons = {"amplicon1": genome[1000:1120], "amplicon2": genome[5000:5100]}
first, second = amplicons.values()
queries = {
    "exact part of amplicon1": first[20:80],
    "edited with a mismatch and a deletion": draw.substitute(first[:60], 25) + first[63:],
    "reversed from amplicon2, after an adapter": "AGATCGGAAGAG" + reverse_complement(second[10:90]),
}
(HERE / "queries.fa").write_text(fasta(queries))
(HERE / "targets.fa").write_text(fasta(amplicons))

enzyme, binder, run = draw.protein(160), draw.protein(90), "Q" * 30
proteins = {"enzyme with three relatives": enzyme, "binder with a run of Q": binder + run, "orphan": draw.protein(100)}
database = {
    "close relative of the enzyme": draw.diverge(enzyme, 0.1),
    "distant relative of the enzyme, with a deletion": draw.diverge(enzyme[:70] + enzyme[76:], 0.55),
    "fusion of half the enzyme and the binder": draw.diverge(enzyme[80:] + binder, 0.3),
    "decoy that shares only the run of Q": draw.protein(60) + run + draw.protein(60),
} | {f"unrelated{i}": draw.protein(150) for i in range(6)}
(HERE / "proteins.fa").write_text(fasta(proteins))
(HERE / "database.fa").write_text(fasta(database))

for files in genomes.files().values():
    for name, text in files.items():
        (HERE / name).write_text(text)

gene = genome[14_000:14_900]
genes = {
    "geneA-1": draw.substitute(gene, 300),
    "geneA-2": gene,
    "geneB-1": reverse_complement(draw.mutate(genome[6000:6600], 0.04)),
    "geneC-1": genome[9000:9700] + draw.dna(300),
    "geneD-1": draw.dna(800),
}
(HERE / "genes.fa").write_text(fasta(genes))

contig = draw.dna(400) + draw.gene(enzyme) + draw.dna(500) + reverse_complement(draw.gene(binder)) + draw.dna(300)
(HERE / "contig.fa").write_text(fasta({"contig with the genes of the enzyme and the binder": contig}))
