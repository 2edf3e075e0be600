"""Files to try `kmers` on."""

from workers.engine.kinds.synthetic import Files, Synthetic


def files() -> Files:
    draw = Synthetic(1)
    return {"reads": {"reads.fq": draw.reads(draw.dna(20_000), coverage=30)}}
