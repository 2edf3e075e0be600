"""What `screen` takes a sample and its references for, and what it refuses."""

from random import Random

import pytest

from tests.support.alleles import GENES, A, B, C, as_fastq, flanked, reads_of
from tests.support.helpers import dna, fasta
from workers.engine.contract.errors import InputError


def test_nothing_is_found_in_unrelated_sequence(screen):
    rng = Random(14)
    genome, genes = dna(rng, 30_000) + "A" * 300 + "AC" * 100, GENES | {"tail": B + "A" * 200}
    for sample in (fasta([genome]), as_fastq(reads_of(rng, genome, 3)), ""):
        result = screen(sample, genes=genes)
        assert (result.rows, result.summary.genes) == ([], 0)


def test_reads_in_fasta_are_noticed(screen):
    rng = Random(16)
    reads = reads_of(rng, flanked(rng, C), 15)
    assert screen(fasta(reads)).rows[0].depth > 10
    assert screen(fasta([C, C], prefix="SRR12.")).rows[0].depth == 2
    assert screen(fasta([C, C]), input="reads").rows[0].depth == 2
    assert screen(as_fastq([C, C]), input="assembly").calls == [("c", "exact")] * 2
    with pytest.raises(InputError, match="mix reads and an assembly"):
        screen(fasta([C]), as_fastq(reads))


def test_a_draft_that_opens_with_short_contigs_is_an_assembly(screen):
    rng = Random(17)
    scraps = [dna(rng, rng.randrange(60, 500)) for _ in range(4000)]  # more than a batch
    draft = screen(fasta([*scraps, dna(rng, 100_000) + C + dna(rng, 100_000)]))
    assert (draft.summary.input, draft.calls) == ("assembly", [("c", "exact")])
    assert screen(fasta([*scraps, C])).summary.input == "reads"


def test_only_the_opening_of_a_sample_is_held_to_tell_what_it_is(screen):
    rng = Random(18)
    scraps = "".join(f">s{number} {'x' * 4000}\nACGT\n" for number in range(4000))
    assert screen(scraps + fasta([C + dna(rng, 5000)])).summary.input == "reads"


def test_shared_names_are_told_apart(screen):
    result = screen(f">x\n{A}\n", f">x\n{C}\n", genes=f">gene one\n{A}\n>gene two\n{C}\n")
    assert [(row.gene, row.sequence) for row in result.rows] == [("gene_one", "x|sample0"), ("gene_two", "x|sample1")]


def test_a_reference_that_is_listed_twice_is_one(screen):
    result = screen(fasta([A]), genes=f">a\n{A}\n>c\n{C}\n>a again\n{A.lower()}\n>b\n{B}\n")
    assert (result.calls, result.summary.references) == ([("a", "exact")], 3)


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
