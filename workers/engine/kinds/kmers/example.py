"""Files to try `kmers` on."""

from workers.engine.kinds.synthetic import Files, Synthetic, fasta


def files() -> Files:
    draw = Synthetic(1)
    genome = draw.dna(20_000)
    reads = draw.reads(genome, coverage=30)
    contigs = {"contig1": draw.mutate(genome[:18_000], 0.001), "duplicate": genome[5000:8000]}
    return {"reads": {"reads.fq": reads}, "assembly": {"assembly.fa": fasta(contigs)}}
