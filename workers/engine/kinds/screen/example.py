"""Files to try `screen` on."""

from workers.engine.kinds.synthetic import Files, Synthetic, fasta

_ALLELES = 4


def files() -> Files:
    draw, references = Synthetic(6), {}
    for letter in "ABCDEFGHIJKL":
        allele = draw.dna(draw.randrange(500, 1100))
        for number in range(1, _ALLELES + 1):
            references[f"res{letter}-{number}"] = allele
            allele = draw.substitute(allele, draw.randrange(100, len(allele) - 100))

    def replicon(*genes: str) -> str:
        return draw.dna(300) + "".join(gene + draw.dna(300) for gene in genes)

    cut_short = references["resG-1"][: len(references["resG-1"]) * 3 // 4]
    chromosome = replicon(references["resA-2"], draw.mutate(references["resC-4"], 0.06), references["resD-1"])
    plasmid = replicon(references["resA-4"], references["resF-3"], cut_short, references["resK-2"])
    return {
        "samples": {"isolate.fq": draw.reads(chromosome, 20) + draw.reads(plasmid, 45).replace("@read", "@other")},
        "references": {"genes.fa": fasta(references)},
    }
