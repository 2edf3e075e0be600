import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import dna, fasta, memory_budget, reverse_complement, run, saved
from workers.engine.contract.errors import InputError


def counted(sequences, k):
    windows = (text[at : at + k] for text in map(str.upper, sequences) for at in range(len(text) - k + 1))
    return Counter(min(window, reverse_complement(window)) for window in windows if "N" not in window)


def judge(device, folder, reads, contigs, **params):
    inputs = {"reads": [saved(folder, "reads.fa", fasta(reads))], "assembly": [saved(folder, "a.fa", fasta(contigs))]}
    return run("kmers", device, inputs, **params)


@settings(max_examples=30)
@given(seed=st.integers(0, 2**32), k=st.sampled_from([3, 21, 32, 33, 64]), budget=st.sampled_from([6000, 10**9]))
def test_copies_agree_with_plain_counters(device, folder, seed, k, budget):
    rng = random.Random(seed)
    stem = dna(rng, 40)  # so that the high words of keys tie
    pieces = [
        dna(rng, 80),
        "A" * 400,
        *("AAAA" + stem + dna(rng, 30) for _ in range(6)),
        dna(rng, 70, "ACGT" * 9 + "N"),
    ]
    reads = [rng.choice([str, reverse_complement])(piece) for piece in rng.choices(pieces, k=rng.choice([1, 20]))]
    contigs = [dna(rng, 70).lower(), *rng.choices(pieces, k=rng.choice([1, 20]))]
    with memory_budget(device, budget):
        result = judge(device, folder, reads, contigs, k=k, keep_kmers=True)
    seen, copies = counted(reads, k), counted(contigs, k)
    cells = Counter((min(copies[kmer], 5), seen[kmer]) for kmer in seen | copies)
    assert result.copies == sorted((*cell, kmers) for cell, kmers in cells.items())
    assert result.summary.assembly_only == (sum(copies[kmer] for kmer in copies.keys() - seen) if seen else None)
    assert result.kmers == sorted(seen.items())
    assert result.histogram == sorted(Counter(seen.values()).items())
    assert result.summary.bases == sum(map(len, reads))


GENOME = dna(random.Random(1), 6000)


def sequenced(coverage):
    rng = random.Random(coverage)
    starts = (rng.randrange(len(GENOME)) for _ in range(len(GENOME) * coverage // 100))
    return [(GENOME * 2)[start : start + 99] + dna(rng, 1) for start in starts]


def with_errors(count):
    letters = list(GENOME)
    for at in range(100, 100 + 200 * count, 200):
        letters[at] = reverse_complement(letters[at])
    return "".join(letters)


def test_qv_and_completeness_are_those_of_the_planted_faults(device, tmp_path):
    summary = judge(device, tmp_path, sequenced(40), [with_errors(5)[:5000]], k=21).summary
    assert summary.assembly_only == 5 * 21
    assert summary.qv == pytest.approx(-10 * math.log10(1 - (1 - 105 / 4980) ** (1 / 21)), abs=1e-4)
    assert summary.qv == pytest.approx(30, abs=0.1)  # one error in 1,000
    assert summary.completeness == pytest.approx((4980 - 105) / 6000, abs=0.003)


@pytest.mark.parametrize(
    ("coverage", "contig", "k", "has_completeness", "reason"),
    [
        (40, GENOME, 21, True, "qv is unknown, because the reads have all of the assembly's k-mers. It is over 51.0"),
        (40, dna(random.Random(2), 500), 21, True, "are they of one sample"),
        (7, GENOME, 21, True, "sequence deeper"),
        (1, with_errors(5), 21, False, "qv and completeness are unknown, because the reads' k-mers have no coverage"),
        (40, with_errors(5), 8, False, "raise k"),
    ],
    ids=["perfect", "unrelated", "shallow", "no peak", "short k"],
)
def test_what_the_reads_cannot_tell_is_null(device, tmp_path, coverage, contig, k, has_completeness, reason):
    result = judge(device, tmp_path, sequenced(coverage), [contig], k=k)
    assert (result.summary.qv, result.summary.completeness is not None) == (None, has_completeness)
    assert any(reason in warning for warning in result.warnings if warning.startswith("qv")), result.warnings


def test_refusals(device, tmp_path):
    with pytest.raises(InputError, match="leave canonical on"):
        judge(device, tmp_path, [GENOME], [GENOME], canonical=False)
    with pytest.raises(InputError, match="the assembly has no 31 countable bases"):
        judge(device, tmp_path, [GENOME], ["ACGT"])
