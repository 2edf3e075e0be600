"""Files to try `match` on."""

from workers.engine.kinds.synthetic import Files, Synthetic, fasta

_MARKERS_AND_COVERAGE = ("ABE", 30), ("ABCF", 20), ("AD", 45), ("ABCEG", 12), ("AF", 25), ("ACDG", 35)


def files() -> Files:
    draw = Synthetic(1)
    markers = {letter: draw.dna(40) for letter in "ABCDEFGH"}
    samples = {}
    for number, (carried, coverage) in enumerate(_MARKERS_AND_COVERAGE, 1):
        genome = draw.dna(200) + "".join(markers[letter] + draw.dna(200) for letter in carried)
        samples[f"isolate{number}.fq"] = draw.reads(genome, coverage)
    signatures = fasta({f"marker_{letter}": marker for letter, marker in markers.items()})
    return {"samples": samples, "signatures": {"markers.fa": signatures}}
