"""Files to try `align` on."""

from workers.engine.kinds.synthetic import Files, Synthetic, fasta, reverse_complement


def files() -> Files:
    draw = Synthetic(1)
    amplicon = draw.dna(400)
    alleles = amplicon, draw.mutate(amplicon, 0.08)
    reads = {}
    for number in range(600):
        read = draw.mutate(alleles[number % 3 == 0], 0.03)
        reads[f"read{number}"] = reverse_complement(read) if number % 2 else read
    return {"queries": {"reads.fa": fasta(reads)}, "targets": {"amplicon.fa": fasta({"amplicon": amplicon})}}
