"""Files to try `filter` on."""

from workers.engine.kinds.synthetic import READ_BASES, READ_ERROR_RATE, Files, Synthetic, fasta, reverse_complement

_PAIRS, _INSERT = 1500, 350


def files() -> Files:
    draw = Synthetic(6)
    host, spike_in, microbe = draw.dna(30_000), draw.dna(5_000), draw.dna(10_000)
    donor, mates = draw.mutate(host, 0.002), (list[str](), list[str]())
    for pair, genome in enumerate(draw.choices([donor, spike_in, microbe], [70, 5, 25], k=_PAIRS)):
        fragment = genome[draw.randrange(len(genome) - _INSERT) :][:_INSERT]
        for mate, strand in enumerate([fragment, reverse_complement(fragment)]):
            read = draw.mutate(strand, READ_ERROR_RATE)[:READ_BASES]
            mates[mate].append(f"@pair{pair}/{mate + 1}\n{read}\n+\n{'F' * len(read)}\n")
    return {
        "reads": {"sample_R1.fq": "".join(mates[0]), "sample_R2.fq": "".join(mates[1])},
        "references": {"host.fa": fasta({"host": host}), "spike_in.fa": fasta({"spike_in": spike_in})},
    }
