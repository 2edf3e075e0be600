"""Files to try `compare` on."""

from workers.engine.kinds.synthetic import Files, Synthetic, fasta, reverse_complement


def files() -> Files:
    """The relative has an inversion, an insertion, a moved block and a lost one. Both have a repeat."""
    draw = Synthetic(1)
    a, b, c, d, e, f = (draw.dna(length) for length in (14_000, 9_000, 12_000, 4_000, 8_000, 9_000))
    repeat = draw.dna(1_300)
    genome = a + repeat + b + c + repeat + d + e + f + repeat
    contigs = a + repeat + reverse_complement(b), f + draw.dna(3_000) + c + repeat, e
    assembly = {f"contig{number}": draw.mutate(contig, 0.05) for number, contig in enumerate(contigs, 1)}
    return {"queries": {"assembly.fa": fasta(assembly)}, "targets": {"reference.fa": fasta({"chromosome": genome})}}
