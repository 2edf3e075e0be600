"""`screen` of reads of planted genes."""

import gzip
from random import Random

import pytest

from tests.support.alleles import GENES, A, B, C, as_fastq, changed, flanked, noisy, reads_of
from tests.support.helpers import dna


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


def test_reads_that_outgrow_memory_are_read_again(screen, device, monkeypatch):
    rng = Random(15)
    sample = as_fastq(reads_of(rng, flanked(rng, A, B), 20) + reads_of(rng, flanked(rng, GENES["a3"]), 20))
    held = screen(sample)
    monkeypatch.setattr("workers.engine.algorithms.alleles.recruiting._HELD_SHARE", 0)
    monkeypatch.setattr(device.kernels("workers.engine.algorithms.mapping"), "READ_LETTERS", 9000)
    again = screen(sample)
    assert (again.genes, again.summary, len(held.rows)) == (held.genes, held.summary, 3)


def test_reads_that_the_card_parsed(screen, monkeypatch):
    monkeypatch.setattr(
        "workers.engine.input.reader.suits_card",
        lambda file, device: device.backend == "cuda" and file.name.endswith("sample0"),
    )
    rng = Random(23)
    reads = [dna(rng, 150) for _ in range(20)] + [B[at : at + 150] for at in range(0, 600, 150)]
    [row] = screen(gzip.compress(as_fastq(rng.sample(reads, len(reads))).encode())).rows
    assert (row.gene, row.call, row.reads) == ("b1", "exact", 4)
