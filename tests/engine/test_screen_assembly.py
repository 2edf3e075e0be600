"""`screen` of assemblies with planted genes."""

from random import Random

import pytest

from tests.support.alleles import GENES, A, B, C, as_fastq, changed, flanked, noisy
from tests.support.helpers import dna, fasta, reverse_complement
from workers.engine.contract.errors import InputError


def test_each_copy_gets_its_allele_and_place(screen):
    rng = Random(3)
    contigs = [flanked(rng, *GENES.values()), flanked(rng, *map(reverse_complement, GENES.values())).lower()]
    result = screen(fasta(contigs))
    assert result.calls == [(name, "exact") for name in GENES] * 2
    for row in result.rows:
        found = contigs[int(row.sequence[1:])][row.start : row.end]
        assert (found if row.strand == "+" else reverse_complement(found)) == GENES[row.gene]
        assert (row.identity, row.coverage, row.depth, row.description) == (1, 1, None, f"of {row.gene[0]}")
    summary = result.summary
    assert (summary.input, summary.sequences) == ("assembly", 2)
    assert (summary.genes, summary.exact) == (len(GENES), 2 * len(GENES))


@pytest.mark.parametrize(
    ("copy", "call", "identity", "coverage"),
    [
        (changed(C, 0, 1199), "variant", 1198 / 1200, 1),
        (C[:500] + C[506:], "variant", 1194 / 1200, 1194 / 1200),
        (C[:500] + C[600:], "variant", 1100 / 1200, 1100 / 1200),
        (C[:600] + B[:90] + C[600:], "variant", 1200 / 1290, 1),
        (noisy(Random(0), C, 0.18), "variant", sum(map(str.__eq__, C, noisy(Random(0), C, 0.18))) / 1200, 1),
        (C[:800] + changed(C[800:], *range(400)), "partial", 1, 800 / 1200),
        (C[:500] + "N" * 100 + C[700:], "partial", 1, 1000 / 1200),
        (C[:500] + "N" * 100 + C[520:], "variant", 1, 1180 / 1200),
    ],
    ids=["ends", "deletion", "long deletion", "long insertion", "distant", "truncated", "short gap", "long gap"],
)
def test_identity_and_coverage(screen, copy, call, identity, coverage):
    [row] = screen(fasta([flanked(Random(4), copy)])).rows
    assert (row.gene, row.call) == ("c", call)
    assert (row.identity, row.coverage) == pytest.approx((identity, coverage), abs=0.003)


def test_an_exact_allele_beats_a_longer_one_with_a_difference(screen):
    sample = fasta([flanked(Random(4), changed(GENES["a5"], 910))])
    assert screen(sample).calls == [("a1", "exact")]


def test_n_is_evidence_for_nothing(screen):
    rng = Random(5)
    [row] = screen(fasta([flanked(rng, A[:290] + "N" * 20 + A[310:])])).rows
    assert (row.gene, row.call, row.alternatives, row.identity) == ("a1", "ambiguous", "a2", 1)
    assert not screen(fasta([flanked(rng, C[:300] + "N" * 600 + C[900:])])).rows


def test_pieces_at_contig_ends_count_together(screen):
    rng, gene = Random(6), GENES["a3"]
    pieces = [dna(rng, 200) + gene[:400], reverse_complement(gene[350:600]), gene[560:] + dna(rng, 200)]
    [row] = screen(fasta(pieces)).rows
    assert (row.gene, row.call, row.coverage, row.pieces, row.sequence, row.start) == ("a3", "partial", 1, 3, "r0", 200)
    assert not screen(fasta([flanked(rng, C[:600]), flanked(rng, C[600:])])).rows
    assert not screen(fasta([dna(rng, 100) + C[:500] for _ in range(4)])).rows


@pytest.mark.parametrize("strand", "+-")
def test_a_gene_across_the_origin_of_a_circular_contig(screen, strand):
    contig = GENES["a3"][500:] + dna(Random(21), 1000) + GENES["a3"][:500]
    contig, start = (contig, 1400) if strand == "+" else (reverse_complement(contig), 1500)
    [row] = screen(f">p circular=true\n{contig}\n").rows
    assert (row.gene, row.call, row.pieces) == ("a3", "exact", 1)
    assert (row.strand, row.start, row.end) == (strand, start, start + 900)
    assert screen(f">p\n{contig}\n").calls == [("a3", "partial")]


def test_thresholds(screen):
    sample = fasta([flanked(Random(7), C[:600], noisy(Random(7), B, 0.12))])
    assert screen(sample).calls[0][0] in ("b1", "b2")
    assert screen(sample, min_coverage=0.4, min_identity=0.95).calls == [("c", "partial")]


def test_protein_references(screen):
    rng = Random(8)
    triplets = "GCTTGCGATGAATTCGGACATATCAAACTGATGAACCCGCAACGTTCAACCGTATGGTAC"
    codons = {letter: triplets[3 * at : 3 * at + 3] for at, letter in enumerate("ACDEFGHIKLMNPQRSTVWY")}
    one = "M" + dna(rng, 199, list(codons))
    genes = {"p1": one, "p2": one[:80] + ("W" if one[80] != "W" else "C") + one[81:], "q": dna(rng, 150, list(codons))}
    p2, q = ("".join(map(codons.get, genes[name])) for name in ("p2", "q"))
    result = screen(fasta([flanked(rng, reverse_complement("GTG" + p2[3:]), q[:220] + q[221:])]), genes=genes)
    assert result.calls == [("p2", "exact"), ("q", "variant")]
    assert [(row.start, row.end, row.strand) for row in result.rows] == [(300, 900, "-"), (1200, 1649, "+")]
    with pytest.raises(InputError, match="in an assembly only"):
        screen(as_fastq([p2]), genes=genes)
    with pytest.raises(InputError, match="'c' looks like DNA"):
        screen(fasta([p2]), genes=genes | {"c": C})
