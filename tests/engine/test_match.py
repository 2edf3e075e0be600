import random
from collections import Counter
from fractions import Fraction
from unittest.mock import patch

import numpy as np
import pytest
from Bio.Data.IUPACData import ambiguous_dna_values
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from tests.support.panels import blurred, match, scenario
from workers.engine.algorithms.patterns import best, scanner
from workers.engine.algorithms.patterns.mismatches import anchors
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.kinds.match.signatures import Signatures
from workers.engine.kinds.match.spec import MATCH

SETS = {letter: sum(1 << "ACGT".index(base) for base in bases) for letter, bases in ambiguous_dna_values.items()}


def as_sets(sequence):
    return np.array([SETS[letter] for letter in sequence.upper().replace("U", "T")], np.uint8)


def reference(samples, signatures, strand="both", report="all", mismatches=0, max_unknown=0.2):
    """Every signature at every position: (sample, start, signature, strand, end, mismatches, unknown)."""
    rows = []
    for i, sample in enumerate(map(as_sets, samples)):
        found = []
        for j, signature in enumerate(signatures):
            for sign, text in [("+", signature), ("-", reverse_complement(signature))][: 1 + (strand == "both")]:
                if not 0 < len(text) <= len(sample):
                    continue
                pattern, windows = as_sets(text), sliding_window_view(sample, len(text))
                wrong = (windows & pattern == 0).sum(1)
                unknown = (~np.isin(windows, [1, 2, 4, 8]) & (pattern != 15)).sum(1)
                allowed = int(Fraction(str(max_unknown)) * len(text))
                for at in np.flatnonzero((wrong <= mismatches) & (unknown <= allowed)).tolist():
                    found.append((i, at, j, sign, at + len(text), int(wrong[at]), int(unknown[at])))
        found.sort()
        if report == "first":
            found = sorted({row[2]: row for row in reversed(found)}.values())
        if report == "best" and found:
            _, starts, _, _, ends, wrong, unknown = map(np.array, zip(*found, strict=True))
            merit = (wrong * 10**6 + unknown) * 10**6 - (ends - starts)
            found = [
                row
                for row, own in zip(found, merit, strict=True)
                if not (2 * (np.minimum(ends, row[4]) - np.maximum(starts, row[1])) >= row[4] - row[1])[
                    merit < own
                ].any()
            ]
        rows += found
    return rows


def check(device, folder, samples, signatures, **params):
    too_long = [len(signature) > max(map(len, samples)) > 0 for signature in signatures]
    if all(too_long):
        with pytest.raises(InputError, match="screen"):
            match(device, folder, samples, signatures, **params)
        return None
    result, rows = match(device, folder, samples, signatures, **params), reference(samples, signatures, **params)
    assert result.matches == [
        (f"r{i}", f"s{j}", sign, start, end, wrong, unknown, None, "samples.fa", wrong, 0)
        for i, start, j, sign, end, wrong, unknown in rows
    ]
    found, certain = Counter(row[2] for row in rows), Counter(row[2] for row in rows if not row[6])
    assert result.counts == [
        ("samples.fa", f"s{j}", *((None, None) if long else (found[j], certain[j]))) for j, long in enumerate(too_long)
    ]
    certain_samples = {row[0] for row in rows if not row[6]}
    assert result.summary.model_dump() == {
        "samples": len(samples),
        "bases": sum(map(len, samples)),
        "signatures": len(signatures),
        "matches": len(rows),
        "samples_matched": len(certain_samples),
        "signatures_matched": len(certain),
        "matches_without_unknown": certain.total(),
        "samples_uncertain": len({row[0] for row in rows} - certain_samples),
        "signatures_uncertain": len(found.keys() - certain.keys()),
        "signatures_too_long": sum(too_long),
        "amplicons": None,
    }
    return result


PARAMS = st.fixed_dictionaries(
    {
        "strand": st.sampled_from(["both", "forward"]),
        "report": st.sampled_from(["all", "first", "best"]),
        "mismatches": st.sampled_from([0, 0, 1, 2, 5]),
        "max_unknown": st.sampled_from([0, 0.1, 0.2, 0.29, 0.6, 1]),
    }
)
LENGTHS = st.sampled_from([range(4, 9), range(14, 35), range(60, 130), [4, 16, 17, 32, 100]])
RATES = st.sampled_from([0, 0.02, 0.1, 0.3])


@pytest.mark.slow
@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    count=st.sampled_from([1, 4, 25]),
    lengths=LENGTHS,
    rate=RATES,
    params=PARAMS,
    keys_per_anchor=st.sampled_from([1, 64, 50_000]),
    wild_entries=st.sampled_from([0, 500, 10**6]),
)
def test_any_index_agrees_with_a_plain_scan(
    device, folder, seed, count, lengths, rate, params, keys_per_anchor, wild_entries
):
    with patch.multiple(anchors, KEYS_PER_ANCHOR=keys_per_anchor, MAX_WILD_ENTRIES=wild_entries):
        check(device, folder, *scenario(random.Random(seed), count, lengths, rate), **params)


@settings(max_examples=60)
@given(
    seed=st.integers(0, 2**32),
    lengths=LENGTHS,
    rate=RATES,
    params=PARAMS,
    chunk=st.integers(10, 1500),
    budget=st.sampled_from([500, 3000, 10**9]),
    span_hits=st.sampled_from([16, 100, 10_000]),
)
def test_any_batches_and_spans(device, folder, seed, lengths, rate, params, chunk, budget, span_hits):
    with chunk_size(chunk), memory_budget(device, budget), patch.object(scanner, "SPAN_HITS", span_hits):
        check(device, folder, *scenario(random.Random(seed), 3, lengths, rate), **params)


@pytest.mark.parametrize("max_unknown", [0.2, 0.5, 1])
@pytest.mark.parametrize("report", ["all", "first", "best"])
def test_matches_that_reach_into_runs_of_n(device, tmp_path, report, max_unknown):
    rng = random.Random(3)
    signatures = [dna(rng, 100), dna(rng, 70) + "N" * 20 + dna(rng, 30)]
    samples = ["N" * 400]
    for signature in signatures:
        for hidden in (19, 20, 21, 50, 51):
            samples += ["N" * 300 + signature[hidden:], dna(rng, 30) + signature[:-hidden] + "N" * 300]
    assert check(device, tmp_path, samples, signatures, report=report, max_unknown=max_unknown).matches


@pytest.mark.parametrize("report", ["all", "first", "best"])
def test_repeats_overflow_a_span(device, tmp_path, report):
    samples = ["A" * 700 + "C" + "A" * 300, "AT" * 300]
    with patch.object(scanner, "SPAN_HITS", 200):
        check(device, tmp_path, samples, ["A" * 20, "AAAA", "ATAT", "T" * 50], report=report, mismatches=1)


def test_best_holds_few_hits_beside_a_long_signature(device, tmp_path):
    signatures = ["A" * 8, "A" * 12, dna(random.Random(7), 3000)]
    with (
        patch.object(scanner, "SPAN_HITS", 200),
        patch.object(best, "_covered", side_effect=best._covered) as ranked,
    ):
        check(device, tmp_path, ["A" * 2000 + signatures[2]], signatures, report="best")
    assert max(len(call.args[0].starts) for call in ranked.call_args_list) < 300


def test_best_scans_no_more_than_all_beside_a_long_match(device, tmp_path):
    rng = random.Random(8)
    sample = dna(rng, 3000)
    signatures = [sample[500:2500], sample[1400:2900], "T" + sample[300:2000], *(dna(rng, 5) for _ in range(12))]

    def letters_scanned(report):
        with patch.object(scanner.Scanner, "_find", autospec=True, side_effect=scanner.Scanner._find) as find:
            check(device, tmp_path, [sample], signatures, report=report, mismatches=1)
        return sum(call.args[1].end - call.args[1].start for call in find.call_args_list)

    with patch.object(scanner, "SPAN_HITS", 100):
        assert letters_scanned("best") == letters_scanned("all")


def test_too_many_signature_letters_are_refused(device, tmp_path):
    inputs = {"samples": [saved(tmp_path, "a", "ACGT")], "signatures": [saved(tmp_path, "b", "ACGTA\nACGTA\n")]}
    with pytest.raises(InputError, match="SEQWARP_MAX_REFERENCE_BASES"):
        run("match", device, inputs, Limits(max_reference_bases=9))


def test_many_signatures_with_common_flanks(device, tmp_path):
    rng = random.Random(4)
    left, right = dna(rng, 20), dna(rng, 20)
    signatures = [left + dna(rng, 12) + right for _ in range(600)]
    samples = [blurred(rng, dna(rng, 30) + signature, 0.02) for signature in signatures[::100]]
    assert check(device, tmp_path, samples, signatures, mismatches=1).matches


def test_a_signature_of_120_kb(device, tmp_path):
    rng = random.Random(5)
    signature = dna(rng, 120_000)
    near_miss = signature[:-1] + reverse_complement(signature[-1])
    inputs = {
        "samples": [saved(tmp_path, "a", fasta(["ACG" + reverse_complement(signature), near_miss]))],
        "signatures": [saved(tmp_path, "b", fasta([signature], "s"))],
    }
    assert run("match", device, inputs).matches == [("r0", "s0", "-", 3, 120_003, 0, 0, None, "a", 0, 0)]


def test_max_unknown_is_exact_at_its_edge(device, tmp_path):
    signature = dna(random.Random(6), 100)
    samples = ["N" * hidden + signature[hidden:] for hidden in (29, 30)]
    assert [row[0] for row in check(device, tmp_path, samples, [signature], max_unknown=0.29).matches] == ["r0"]


def test_files_qualities_and_names(device, tmp_path):
    inputs = {
        "samples": [
            saved(tmp_path, "1.fq", "@é=1 x\nTGAATTCA\n+\n!5I+&&I!\n@é=1\nGAATTC\n+\nIIIIII\n"),
            saved(tmp_path, "control.fq", ""),
            saved(tmp_path, "2.txt", "\nCCCCGAATTC\n"),
        ],
        "signatures": [saved(tmp_path, "a.fa", ">EcoRI site\nGAATTC\n>none\n"), saved(tmp_path, "b.txt", "CCCC")],
    }
    result = run("match", device, inputs)
    assert [row[:5] + row[7:9] for row in result.matches] == [
        ("é=1", "EcoRI", "+", 1, 7, 20.0, "1.fq"),
        ("é=1", "EcoRI", "-", 1, 7, 20.0, "1.fq"),
        ("é=1", "EcoRI", "+", 0, 6, 40.0, "1.fq"),
        ("é=1", "EcoRI", "-", 0, 6, 40.0, "1.fq"),
        ("2", "1", "+", 0, 4, None, "2.txt"),
        ("2", "EcoRI", "+", 4, 10, None, "2.txt"),
        ("2", "EcoRI", "-", 4, 10, None, "2.txt"),
    ]
    assert [row[2] for row in result.counts] == [4, 0, 0, 0, 0, 0, 2, 0, 1]
    assert (result.summary.samples, result.summary.samples_matched, result.summary.signatures) == (3, 3, 3)
    assert "control.fq" in result.warnings[0]
    assert "'none'" in result.warnings[1]


def test_alleles_that_differ_only_under_n_are_not_present(device, tmp_path):
    rng = random.Random(9)
    gene = dna(rng, 800)
    alleles = [gene[:at] + reverse_complement(gene[at]) + gene[at + 1 :] for at in (310, 350)]
    result = check(device, tmp_path, [gene[:300] + "N" * 100 + gene[400:]], [gene, *alleles])
    assert (result.summary.matches, result.summary.signatures_uncertain) == (3, 3)
    assert {name for name in MATCH.headline if getattr(result.summary, name)} == {"signatures_uncertain"}
    assert "only where a sample has unknown bases" in result.warnings[0]


def test_a_signature_has_no_count_where_it_cannot_fit(device, tmp_path):
    gene = dna(random.Random(10), 300)
    files = {"empty": "", "reads": fasta([gene[:100], gene[150:230]]), "assembly": fasta([gene])}

    def job(samples, signatures):
        inputs = {
            "samples": [saved(tmp_path, name, files[name]) for name in samples],
            "signatures": [saved(tmp_path, "panel", fasta(signatures, "s"))],
        }
        return run("match", device, inputs)

    def counts(*samples):
        return [row[2] for row in job(samples, [gene, gene[:100]]).counts]

    assert counts("empty") == [0, 0]
    assert counts("empty", "reads") == [None, 0, None, 1]
    assert counts("empty", "reads", "assembly") == [0, 0, None, 1, 1, 1]
    (warning,) = job(["assembly", "reads"], [gene[:100], gene]).warnings
    assert "longer than every record of reads (100 bases at most): 1, the first 's1'" in warning
    with pytest.raises(InputError, match=r"has 100 bases and the shortest signature 101\. To look for genes"):
        job(["empty", "reads"], [gene, "", gene[:101]])


def test_records_that_share_a_name_are_told_apart(device, tmp_path):
    inputs = {
        "samples": [saved(tmp_path, "s.fa", ">contig 1\nTTGGCCAT\n>contig 2\nACACGGAT\n")],
        "signatures": [
            saved(tmp_path, "a.fa", ">Barcode 1\nTTGG\n>Barcode 2\nACAC\n>tail\nCCAT\n"),
            saved(tmp_path, "b.csv", "tail,GGAT\n"),
        ],
    }
    assert [row[:2] for row in run("match", device, inputs, strand="forward").matches] == [
        ("contig", "Barcode_1"),
        ("contig", "tail|a.fa"),
        ("contig_2", "Barcode_2"),
        ("contig_2", "tail|b.csv"),
    ]


def test_phred_64_must_be_confirmed(device, tmp_path):
    inputs = {
        "samples": [saved(tmp_path, "old.fq", fastq(["ACGGT"], ["hhTTB"]))],
        "signatures": [saved(tmp_path, "s", "ACGG")],
    }
    with pytest.raises(InputError, match="quality_offset"):
        run("match", device, inputs)
    assert [run("match", device, inputs, quality_offset=offset).matches[0][7] for offset in (64, 33)] == [30, 61]


@pytest.mark.parametrize("text", ["", ">empty\n"])
def test_no_signatures_is_an_error(device, tmp_path, text):
    inputs = {"samples": [saved(tmp_path, "a", "ACGT")], "signatures": [saved(tmp_path, "b", text)]}
    with pytest.raises(InputError, match="b: the file holds no signatures"):
        run("match", device, inputs)


def test_the_index_stays_for_equal_content_and_parameters(device, tmp_path):
    samples = [saved(tmp_path, "samples", "ACGTTGCA")]

    def matches(text, identity, **params):
        inputs = {"samples": samples, "signatures": [saved(tmp_path, "s", text, identity)]}
        return run("match", device, inputs, strand="forward", **params).summary.matches

    with patch.object(Signatures, "build", side_effect=Signatures.build) as build:
        assert (matches("GTTGA", "one"), matches("GTTGA", "one"), build.call_count) == (0, 0, 1)
        assert (matches("GTTGA", "one", mismatches=1), matches("GTTGC", "two"), build.call_count) == (1, 1, 3)
