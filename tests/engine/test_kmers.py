import gzip
import random
from collections import Counter
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from workers.engine.algorithms.kmers.counting import Counter as KmerCounter
from workers.engine.algorithms.kmers.interface import BINS
from workers.engine.algorithms.kmers.packed import PackedReads
from workers.engine.algorithms.spectrum.spectrum import find_peak
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits


def reference(sequences, k, canonical=True):
    counts = Counter()
    for sequence in sequences:
        sequence = sequence.upper().replace("U", "T")
        for start in range(len(sequence) - k + 1):
            kmer = sequence[start : start + k]
            if set(kmer) <= set("ACGT"):
                counts[min(kmer, reverse_complement(kmer)) if canonical else kmer] += 1
    return counts


def check(result, counts, min_count=1):
    assert result.kmers == sorted(row for row in counts.items() if row[1] >= min_count)
    assert result.histogram == sorted(Counter(counts.values()).items())
    assert result.top == sorted(counts.items(), key=lambda row: (-row[1], row[0]))[:100]
    summary = result.summary
    assert (summary.total, summary.distinct) == (counts.total(), len(counts))
    assert summary.unique == list(counts.values()).count(1)
    assert summary.max_count == max(counts.values(), default=0)


def reads_of(rng, k):
    """Overlapping reads from both strands, with odd letters, repeats and lengths around k."""
    genome = dna(rng, 200) + "A" * 90 + "AT" * 40 + dna(rng, 200)
    reads = []
    for length in [0, k - 1, k, k + 1, 31, 32, 33, 64, *rng.choices(range(200), k=25)]:
        start = rng.randrange(len(genome) - length)
        read = list(rng.choice([str, reverse_complement])(genome[start : start + length]))
        for at in rng.sample(range(length), length // 70):
            read[at] = rng.choice("ACGTNRYXn")
        reads.append(rng.choice([str, str.lower, lambda s: s.replace("T", "U")])("".join(read)))
    rng.shuffle(reads)
    return reads


@pytest.mark.parametrize("k", range(1, 65))
def test_every_k(device, tmp_path, k):
    reads = reads_of(random.Random(k), k)
    inputs = {"reads": [saved(tmp_path, "reads.fa", fasta(reads))]}
    for canonical in (True, False):
        result = run("kmers", device, inputs, k=k, canonical=canonical, keep_kmers=True)
        check(result, reference(reads, k, canonical))


@pytest.mark.parametrize("tied", [150, 900])
def test_counts_around_the_last_bin_and_ties_for_the_top(device, tmp_path, tied):
    rng, k = random.Random(tied), 12
    runs = [base * (k - 1 + count) for base, count in zip("ACGT", range(BINS - 2, BINS + 2), strict=True)]
    reads = runs + [dna(rng, k) for _ in range(tied)] * 2 + [dna(rng, 300)]
    inputs = {"reads": [saved(tmp_path, "reads.fa", fasta(reads))]}
    check(run("kmers", device, inputs, k=k, canonical=False, keep_kmers=True), reference(reads, k, canonical=False))


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    k=st.integers(1, 64),
    canonical=st.booleans(),
    min_count=st.integers(1, 3),
    chunk=st.integers(20, 2000),
    budget=st.sampled_from([2_000, 30_000, 10**9]),
)
def test_any_chunk_size_and_budget(device, folder, seed, k, canonical, min_count, chunk, budget):
    reads = reads_of(random.Random(seed), k)
    inputs = {"reads": [saved(folder, "1.fa", fasta(reads[:10])), saved(folder, "2.fa", fasta(reads[10:]))]}
    with chunk_size(chunk), memory_budget(device, budget):
        result = run("kmers", device, inputs, k=k, canonical=canonical, keep_kmers=True, min_count=min_count)
    check(result, reference(reads, k, canonical), min_count)
    assert (result.summary.records, result.summary.bases) == (len(reads), sum(map(len, reads)))


@pytest.mark.parametrize("k", [5, 6, 12, 31, 32, 33, 50, 64])
def test_a_small_budget_takes_passes_and_spills(device, tmp_path, k):
    rng = random.Random(k)
    # Shared starts of every length make bins too large for a pass, at every depth.
    stem = dna(rng, 64)
    reads = [dna(rng, 9000), "A" * 3000, *(stem[: i % 65] + dna(rng, 64 - i % 65) for i in range(1500))]
    inputs = {"reads": [saved(tmp_path, "reads.fa", fasta(reads))]}
    with (
        memory_budget(device, 60_000),
        patch.object(KmerCounter, "_sort", autospec=True, side_effect=KmerCounter._sort) as passes,
        patch.object(PackedReads, "_write", autospec=True, side_effect=PackedReads._write) as spills,
    ):
        result = run("kmers", device, inputs, k=k, keep_kmers=True)
    check(result, reference(reads, k))
    assert passes.call_count > 3
    assert spills.called
    assert result.progress == sorted(result.progress)
    assert result.progress[-1] == pytest.approx(1)


@pytest.mark.parametrize("k", [21, 47])
def test_a_long_record_in_many_parts(device, tmp_path, k):
    rng = random.Random(k)
    unit = dna(rng, 60_000)
    ties = [unit[:32] + dna(rng, 15) for _ in range(600)]
    reads = [unit + "N" + unit[:30_000] + "C" * 70_000, *ties]
    with chunk_size(10_000):
        result = run("kmers", device, {"reads": [saved(tmp_path, "g.fa", fasta(reads))]}, k=k, keep_kmers=True)
    check(result, reference(reads, k))


@pytest.mark.parametrize("offset", [33, 64])
def test_min_quality(device, tmp_path, offset):
    rng = random.Random(1)
    reads = [dna(rng, 100) for _ in range(50)]
    scores = [rng.choices([2, 19, 20, 40], [1, 1, 10, 10], k=100) for _ in reads]
    file = saved(tmp_path, "r.fq", fastq(reads, ["".join(chr(offset + q) for q in s) for s in scores]))
    masked = [
        "".join(b if q >= 20 else "N" for b, q in zip(*pair, strict=True)) for pair in zip(reads, scores, strict=True)
    ]
    result = run("kmers", device, {"reads": [file]}, k=9, min_quality=20, quality_offset=offset, keep_kmers=True)
    check(result, reference(masked, 9))


def test_qualities_matter_only_with_min_quality(device, tmp_path):
    inputs = {"reads": [saved(tmp_path, "old.fq", fastq(["ACGT"], ["hhBB"]))]}
    assert run("kmers", device, inputs, k=2).summary.total == 3
    with pytest.raises(InputError, match=r"old\.fq: .*Phred\+64"):
        run("kmers", device, inputs, k=2, min_quality=10)


@pytest.mark.parametrize(
    ("text", "params", "warning"),
    [
        ("", {}, "holds no sequences"),
        (fasta(["N" * 500, "ACGT"]), {}, "no read has 31"),
        (fasta(["ACGT"]), {"min_quality": 5}, "has no qualities"),
    ],
)
def test_nothing_to_count_gives_zeros_and_a_warning(device, tmp_path, text, params, warning):
    result = run("kmers", device, {"reads": [saved(tmp_path, "r", text)]}, keep_kmers=True, **params)
    check(result, Counter())
    assert any(warning in each for each in result.warnings)


def test_one_tall_bar_among_amplicons_is_no_peak():
    heights = np.array([9000, 3000, 1500, 900, 700, 600, 550, 520, 500, 490, 720, 250, 240, 230])
    assert find_peak(np.arange(1, 15), heights) is None


def test_small_compressed_files_are_inflated_ahead_to_the_same_end(device, tmp_path):
    rng = random.Random(3)
    texts = [fasta([dna(rng, 90) for _ in range(50)]).encode(), fasta(["A" * 9000]).encode(), b""]
    plain = [saved(tmp_path, f"{i}.fa", text) for i, text in enumerate(texts)]
    packed = [saved(tmp_path, f"{i}.gz", gzip.compress(text)) for i, text in enumerate(texts)]
    assert run("kmers", device, {"reads": packed}).top == run("kmers", device, {"reads": plain}).top
    cut = saved(tmp_path, "cut.gz", gzip.compress(texts[0])[:-9])
    with pytest.raises(InputError, match=r"cut\.gz: .*cut short"):
        run("kmers", device, {"reads": [*packed, cut]})


def test_too_many_rows_are_refused(device, tmp_path):
    inputs = {"reads": [saved(tmp_path, "r.fa", fasta([dna(random.Random(0), 500)]))]}
    with pytest.raises(InputError, match="SEQWARP_MAX_RESULT_ROWS"):
        run("kmers", device, inputs, Limits(max_result_rows=200), keep_kmers=True)
