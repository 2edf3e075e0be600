"""`screen` on samples with planted genes."""

import gzip
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.helpers import dna, fasta, fastq, reverse_complement, run, saved
from workers.engine.algorithms.mapping.index import Postings, find_runs
from workers.engine.algorithms.mapping.text import Records, forward
from workers.engine.algorithms.mapping.text import dna as dna_code
from workers.engine.contract.errors import InputError
from workers.engine.kinds import KINDS

COLUMNS = [column.name for column in KINDS["screen"].tables[0].columns]


def changed(sequence, *sites):
    letters = list(sequence)
    for site in sites:
        letters[site] = "CGTA"["ACGT".index(letters[site])]
    return "".join(letters)


def noisy(rng, sequence, substitutions, indels=0):
    def read(letter):
        chance = rng.random()
        if chance < substitutions:
            return rng.choice("ACGT".replace(letter, ""))
        return letter if chance >= substitutions + indels else rng.choice(["", letter + dna(rng, 1)])

    return "".join(map(read, sequence))


_rng = Random(1)
A, B, C = dna(_rng, 900), dna(_rng, 600), dna(_rng, 1200)
GENES = {
    "a1": A,
    "a2": changed(A, 300),
    "a3": changed(A, 300, 700),
    "a4": changed(A, 1),
    "a5": A + dna(_rng, 30),
    "a6": noisy(_rng, A, 0.1),
    "b1": B,
    "b2": B[:200] + "GCA" + B[200:],
    "c": C,
}


def flanked(rng, *genes):
    return dna(rng, 300) + "".join(gene + dna(rng, 300) for gene in genes)


def reads_of(rng, genome, depth, length=150, substitutions=0.004, indels=0):
    starts = [
        rng.randrange(30 - length, len(genome) - 30) for _ in range(depth * (len(genome) + length - 60) // length)
    ]
    reads = (noisy(rng, genome[max(at, 0) : at + length], substitutions, indels) for at in starts)
    return [read if rng.random() < 0.5 else reverse_complement(read) for read in reads]


def as_fastq(reads):
    return fastq(reads, ["I" * len(read) for read in reads])


@pytest.fixture
def screen(device, tmp_path):
    def screen(*samples, genes=GENES, **params):
        text = (
            genes
            if isinstance(genes, str)
            else "".join(f">{name} of {name[0]}\n{gene}\n" for name, gene in genes.items())
        )
        inputs = {
            "samples": [saved(tmp_path, f"sample{number}", sample) for number, sample in enumerate(samples)],
            "references": [saved(tmp_path, "genes.fa", text)],
        }
        result = run("screen", device, inputs, **params)
        result.rows = [SimpleNamespace(**dict(zip(COLUMNS, row, strict=True))) for row in result.genes]
        result.calls = [(row.gene, row.call) for row in result.rows]
        return result

    return screen


def test_runs_are_the_stretches_of_shared_kmers(device):
    rng, k, code = Random(2), 11, dna_code()
    genes = [A[:300], noisy(rng, A[:300], 0.03), "A" * 40 + B[:60]]
    sample = noisy(rng, A[:200], 0.05) + "N" + A[200:300] + "\0" + "A" * 50 + B[:60] + "\0"
    joined = "".join(gene + "\0" for gene in genes)
    text = forward(code, Records(np.frombuffer(bytearray(joined.encode()), np.uint8), np.array([0, 301, 602, 703])))
    index = Postings.of(code, text.codes, k).filed(device, code, text.codes)
    letters = device.upload(np.frombuffer(bytearray(sample.encode()), np.uint8))
    runs = find_runs(device, index, letters, device.upload(code.scoring.codes), least_score=k).tolist()

    def is_seed(word):
        return len(word) == k and set(word) <= set("ACGT") and word[2:] != word[:-2] and word[3:] != word[:-3]

    words = [(at, sample[at : at + k]) for at in range(len(sample))]
    shared = {
        (at, place)
        for at, word in words
        if is_seed(word)
        for place in range(len(joined))
        if joined.startswith(word, place)
    }
    assert sorted((at + step, place + step) for at, place, count in runs for step in range(count)) == sorted(shared)
    assert not any((at - 1, place - 1) in shared for at, place, _ in runs)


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
    assert (summary.input, summary.sequences, summary.genes, summary.exact) == (
        "assembly",
        2,
        len(GENES),
        2 * len(GENES),
    )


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


@pytest.mark.parametrize("reading", [(150, 0.004, 0), (2000, 0.03, 0.05)], ids=["short", "long"])
def test_reads_name_the_allele(screen, reading):
    rng = Random(9)
    novel = changed(C[:400] + "TTGCA" + C[400:900] + C[903:], 100, 1000)
    reads = reads_of(rng, flanked(rng, GENES["a3"], GENES["b2"], novel), 30, *reading)
    result = screen(as_fastq(reads[::2]), gzip.compress(as_fastq(reads[1::2]).encode()))
    assert result.calls == [("a3", "exact"), ("b2", "exact"), ("c", "variant")]
    assert result.rows[2].identity == pytest.approx(1195 / 1205, abs=0.001)
    assert [row.depth for row in result.rows] == pytest.approx([30] * 3, rel=0.25)
    assert (result.summary.input, result.summary.sequences, result.rows[0].sequence) == ("reads", len(reads), None)


@pytest.mark.parametrize(("other", "depth"), [("a2", 20), ("a3", 60), ("a6", 5)])
def test_two_alleles_of_one_gene(screen, other, depth):
    rng = Random(10)
    result = screen(as_fastq(reads_of(rng, flanked(rng, A), 60) + reads_of(rng, flanked(rng, GENES[other]), depth)))
    assert [row.gene for row in result.rows] == ["a1", other]
    assert [row.depth for row in result.rows] == pytest.approx([60, depth], rel=0.3)


@pytest.mark.parametrize("left", [changed(C, 900, 1000), changed(C, 900)[:-3]], ids=["further", "shorter"])
def test_an_allele_between_two_references_has_one_row(screen, left):
    rng = Random(11)
    genes = {"left": left, "right": changed(C, 200)}
    [row] = screen(as_fastq(reads_of(rng, flanked(rng, C), 30)), genes=genes).rows
    assert (row.gene, row.call, row.coverage) == ("right", "variant", 1)
    assert row.depth == pytest.approx(30, rel=0.2)


@pytest.mark.parametrize("reading", [(150, 0.004, 0), (2000, 0.03, 0.05)], ids=["short", "long"])
def test_a_mosaic_of_two_alleles_is_not_a_third(screen, reading):
    rng, left, right = Random(24), range(100, 400, 60), range(800, 1100, 60)
    genes = {"mosaic": changed(C, *left), "x": C, "y": changed(C, *left, *right)}
    reads = [read for name in "xy" for read in reads_of(rng, flanked(rng, genes[name]), 30, *reading)]
    assert screen(as_fastq(reads), genes=genes).calls == [("x", "exact"), ("y", "exact")]


def test_a_few_reads_that_fit_a_relative_better_do_not_drop_a_gene(screen):
    distant = changed(C, *range(4, 1200, 5))
    bridging = distant[:560] + C[560:600] + distant[600:]  # has a seed in both
    reads = [C] * 10 + [distant] * 10 + [bridging]
    assert screen(as_fastq(reads), genes={"c": C, "d": distant}).calls == [("c", "exact"), ("d", "exact")]


def test_errors_in_deep_reads_are_no_allele(screen):
    rng = Random(12)
    assert screen(as_fastq(reads_of(rng, flanked(rng, A), 400, substitutions=0.01))).calls == [("a1", "exact")]


def test_reads_of_a_paralogue_do_not_outvote_the_gene(screen):
    rng = Random(17)
    reads = reads_of(rng, flanked(rng, C), 20) + reads_of(rng, flanked(rng, noisy(rng, C, 0.16)), 60)
    [row] = screen(as_fastq(reads)).rows
    assert (row.call, row.depth) == ("exact", pytest.approx(20, rel=0.2))


def test_genes_that_share_a_repeat_both_stay(screen):
    rng = Random(18)
    repeat = dna(rng, 400)
    genes = {"x": C[:600] + repeat, "y": changed(repeat, 200) + B}
    elsewhere = [repeat] * 8
    result = screen(as_fastq(reads_of(rng, flanked(rng, *genes.values(), *elsewhere), 20)), genes=genes)
    assert [(row.gene, row.coverage) for row in result.rows] == [("x", 1), ("y", 1)]


def test_copies_of_a_repeat_do_not_outvote_the_gene(screen):
    rng = Random(20)
    elsewhere = [changed(C[500:600], 30, 50, 70)] * 25
    assert screen(as_fastq(reads_of(rng, flanked(rng, C, *elsewhere), 20))).calls == [("c", "exact")]


def test_short_reads_cover_a_tandem_repeat(screen):
    rng = Random(19)
    gene = C[:300] + B[:50] * 20 + C[300:600]
    [row] = screen(as_fastq(reads_of(rng, flanked(rng, gene), 20)), genes={"g": gene}).rows
    assert (row.call, row.depth) == ("exact", pytest.approx(20, rel=0.2))


def test_a_gene_that_an_insertion_broke_is_not_exact(screen):
    rng = Random(13)
    reads = reads_of(rng, flanked(rng, C[:609] + dna(rng, 800) + C[600:]), 30)
    assert screen(as_fastq(reads)).calls == [("c", "partial")]


def test_low_depth_is_shown(screen):
    reads = [C[at : at + 150] for at in range(0, 900, 150)] + [A[350:]]
    a, c = screen(as_fastq(reads)).rows
    assert (c.gene, c.call, c.coverage, c.depth, c.reads) == ("c", "partial", 0.75, 0.75, 6)
    assert (a.call, {a.gene, *a.alternatives.split()}) == ("ambiguous", {"a1", "a2", "a4"})


def test_nothing_is_found_in_unrelated_sequence(screen):
    rng = Random(14)
    genome, genes = dna(rng, 30_000) + "A" * 300 + "AC" * 100, GENES | {"tail": B + "A" * 200}
    for sample in (fasta([genome]), as_fastq(reads_of(rng, genome, 3)), ""):
        result = screen(sample, genes=genes)
        assert (result.rows, result.summary.genes) == ([], 0)


def test_reads_that_outgrow_memory_are_read_again(screen, device, monkeypatch):
    rng = Random(15)
    sample = as_fastq(reads_of(rng, flanked(rng, A, B), 20) + reads_of(rng, flanked(rng, GENES["a3"]), 20))
    held = screen(sample)
    monkeypatch.setattr("workers.engine.algorithms.alleles.recruiting._HELD_SHARE", 0)
    monkeypatch.setattr(device.kernels("workers.engine.algorithms.mapping"), "READ_LETTERS", 9000)
    again = screen(sample)
    assert (again.genes, again.summary, len(held.rows)) == (held.genes, held.summary, 3)


def test_reads_in_fasta_are_noticed(screen):
    rng = Random(16)
    reads = reads_of(rng, flanked(rng, C), 15)
    assert screen(fasta(reads)).rows[0].depth > 10
    assert screen(fasta([C, C], prefix="SRR12.")).rows[0].depth == 2
    assert screen(fasta([C, C]), input="reads").rows[0].depth == 2
    assert screen(as_fastq([C, C]), input="assembly").calls == [("c", "exact")] * 2
    with pytest.raises(InputError, match="mix reads and an assembly"):
        screen(fasta([C]), as_fastq(reads))


def test_shared_names_are_told_apart(screen):
    result = screen(f">x\n{A}\n", f">x\n{C}\n", genes=f">gene one\n{A}\n>gene two\n{C}\n")
    assert [(row.gene, row.sequence) for row in result.rows] == [("gene_one", "x|sample0"), ("gene_two", "x|sample1")]


def test_a_reference_that_is_listed_twice_is_one(screen):
    result = screen(fasta([A]), genes=f">a\n{A}\n>c\n{C}\n>a again\n{A.lower()}\n>b\n{B}\n")
    assert (result.calls, result.summary.references) == ([("a", "exact")], 3)


@pytest.mark.parametrize("strand", "+-")
def test_a_gene_across_the_origin_of_a_circular_contig(screen, strand):
    contig = GENES["a3"][500:] + dna(Random(21), 1000) + GENES["a3"][:500]
    contig, start = (contig, 1400) if strand == "+" else (reverse_complement(contig), 1500)
    [row] = screen(f">p circular=true\n{contig}\n").rows
    assert (row.gene, row.call, row.pieces, row.strand, row.start, row.end) == (
        "a3",
        "exact",
        1,
        strand,
        start,
        start + 900,
    )
    assert screen(f">p\n{contig}\n").calls == [("a3", "partial")]


def test_a_sample_that_could_show_nothing_is_not_negative(screen):
    for sample in (fasta(["N" * 5000]), as_fastq([C[at : at + 25] for at in range(1000)])):
        with pytest.raises(InputError, match="no 30 known bases in a row"):
            screen(sample)
    assert "58% of the sample is N" in screen(fasta([C[:500] + "N" * 700])).warnings[0]
    assert "swapped" in screen(fasta([A, B]), genes={"genome": flanked(Random(22), *GENES.values())}).warnings[0]
    assert "swapped" in screen(fasta([A]), genes=as_fastq([A])).warnings[0]
    result = screen(fasta([A]), genes={"a": A, "unknown": "N" * 500})
    assert (result.summary.references, "the first 'unknown'" in result.warnings[0]) == (1, True)


def test_what_cannot_be_screened_is_refused(screen):
    with pytest.raises(InputError, match="same"):
        screen(as_fastq([A]), as_fastq([A]))
    with pytest.raises(InputError, match="holds no references"):
        screen(fasta([A]), genes="")
    with pytest.raises(InputError, match="with `match`"):
        screen(fasta([A]), genes={"primer": A[:20]})
    assert "the first 'primer'" in screen(fasta([A]), genes={"primer": A[:20], "a": A}).warnings[0]


def test_reads_that_the_card_parsed(screen, monkeypatch):
    monkeypatch.setattr(
        "workers.engine.input.reader.suits_card",
        lambda file, device: device.backend == "cuda" and file.name.endswith("sample0"),
    )
    rng = Random(23)
    reads = [dna(rng, 150) for _ in range(20)] + [B[at : at + 150] for at in range(0, 600, 150)]
    [row] = screen(gzip.compress(as_fastq(rng.sample(reads, len(reads))).encode())).rows
    assert (row.gene, row.call, row.reads) == ("b1", "exact", 4)
