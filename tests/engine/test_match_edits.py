import gzip
import random
from collections import defaultdict
from fractions import Fraction
from itertools import combinations, pairwise
from unittest.mock import patch

import edlib
import pytest
from Bio.Data.IUPACData import ambiguous_dna_values
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from tests.support.panels import blurred, edited, match
from workers.engine.algorithms.patterns import scanner
from workers.engine.algorithms.patterns.edits import occurrences, search, tables
from workers.engine.algorithms.patterns.edits.interface import MAX_EDITS
from workers.engine.contract.errors import InputError
from workers.engine.input.inflate import card_stream
from workers.engine.kinds.match.spec import MatchParams

MEETING = [(a, b) for (a, x), (b, y) in combinations(ambiguous_dna_values.items(), 2) if set(x) & set(y)]


def plain(sequence):
    return sequence.upper().replace("U", "T")


def distance(pattern, text, mode="NW"):
    return edlib.align(pattern, text, mode=mode, additionalEqualities=MEETING)["editDistance"]


def ambiguous(text):
    return sum(letter not in "ACGT" for letter in text)


def fewest_edits(pattern, text, edits, allowed):
    """By start, over every stretch of the text that has few enough unknown letters."""
    fewest = {}
    for start in range(len(text)):
        if distance(pattern, text[start : start + len(pattern) + edits], "SHW") <= edits:
            ends = range(start + max(len(pattern) - edits, 1), min(start + len(pattern) + edits, len(text)) + 1)
            costs = [distance(pattern, text[start:end]) for end in ends if ambiguous(text[start:end]) <= allowed]
            if min(costs, default=edits + 1) <= edits:
                fewest[start] = min(costs)
    return fewest


def check_occurrences(rows, pattern, text, edits, max_unknown):
    """For a pattern without N, so that unknown letters are a matter of the text alone."""
    fewest = fewest_edits(pattern, text, edits, int(Fraction(str(max_unknown)) * len(pattern)))
    for start, end, mismatches, unknown, cost in rows:
        assert cost == fewest[start] == distance(pattern, text[start:end])
        assert unknown == ambiguous(text[start:end])
        assert abs(end - start - len(pattern)) <= cost - mismatches <= cost

    found = {row[0]: row[4] for row in rows}
    assert len(found) == len(rows)
    assert all(b - a > found[a] + found[b] for a, b in pairwise(found))
    assert {start for start, cost in fewest.items() if not cost} <= found.keys()
    starts, reach = list(fewest), max(len(pattern) // 2, 2 * edits)
    cuts = [0, *(i for i in range(1, len(starts)) if starts[i] - starts[i - 1] > reach), len(starts)]
    for cluster in filter(None, (starts[a:b] for a, b in pairwise(cuts))):
        assert min(found.get(start, edits + 1) for start in cluster) == min(map(fewest.get, cluster))


def planted(rng, lengths, edits, rate):
    """Signatures, and samples with copies of them: at either end, side by side or inside."""
    letters = rng.choice(["ACGT", "ACGT", "ACGT" * 5 + "RYMB", "AAAC"])
    signatures = [dna(rng, rng.choice(lengths), letters) for _ in range(rng.choice([1, 3]))]

    def copy():
        bases = "".join(rng.choice(ambiguous_dna_values[letter]) for letter in rng.choice(signatures))
        return edited(rng, rng.choice([str, reverse_complement])(bases), rng.randrange(2 * edits + 2))

    samples = ["", "N" * rng.randrange(60), dna(rng, max(lengths))]
    for _ in range(4):
        parts = [part for _ in range(rng.randint(1, 3)) for part in (dna(rng, rng.choice([0, 0, 3, 50])), copy())]
        samples.append(blurred(rng, "".join(parts), rate))
    rng.shuffle(samples)
    return samples, signatures


SHAPES = st.sampled_from(
    [
        (range(3, 12), 1),
        (range(3, 12), 4),
        (range(18, 35), 2),
        (range(18, 35), 5),
        ([32, 63, 64, 65], 3),
        ([20, 50, 128, 150], 12),
    ]
)
RATES = st.sampled_from([0, 0, 0.02, 0.1])
TILES = st.sampled_from([16, 512])


@pytest.mark.slow
@settings(max_examples=50)
@given(seed=st.integers(0, 2**32), shape=SHAPES, rate=RATES, max_unknown=st.sampled_from([0, 0.2, 1]), tile=TILES)
def test_edits_agree_with_edlib(device, folder, seed, shape, rate, max_unknown, tile):
    (samples, signatures), edits = planted(random.Random(seed), *shape, rate), shape[1]
    with patch.object(tables, "LEAST_TILE_LETTERS", tile), patch.object(search, "_CHEAP_CELLS", tile):
        matches = match(device, folder, samples, signatures, edits=edits, max_unknown=max_unknown).matches
    assert matches == sorted(matches, key=lambda row: (row[0], row[3], row[1], row[2]))
    rows = defaultdict(list)
    for row in matches:
        rows[row[:3]].append((*row[3:7], row[9]))
    for i, sample in enumerate(samples):
        for j, signature in enumerate(signatures):
            for sign, pattern in ("+", signature), ("-", reverse_complement(signature)):
                check_occurrences(rows[f"r{i}", f"s{j}", sign], pattern, plain(sample), edits, max_unknown)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**32),
    shape=SHAPES,
    rate=RATES,
    report=st.sampled_from(["all", "first", "best"]),
    chunk=st.integers(10, 1500),
    budget=st.sampled_from([500, 10**9]),
    span_hits=st.sampled_from([4, 10_000]),
)
def test_rows_are_the_same_however_the_text_is_cut(
    device, cpu, folder, seed, shape, rate, report, chunk, budget, span_hits
):
    rng = random.Random(seed)
    samples, signatures = planted(rng, *shape, rate)
    job = folder, samples, [blurred(rng, signature, rate) for signature in signatures]
    whole = match(cpu, *job, edits=shape[1], report=report)
    with (
        chunk_size(chunk),
        memory_budget(device, budget),
        patch.object(scanner, "SPAN_HITS", span_hits),
        patch.object(tables, "LEAST_TILE_LETTERS", 16),
    ):
        assert match(device, *job, edits=shape[1], report=report).matches == whole.matches


@pytest.mark.parametrize(("length", "edits"), [(24, 4), (300, 70), (1500, 150)])
def test_each_noisy_copy_is_one_row(device, tmp_path, length, edits):
    rng = random.Random(length)
    signature = dna(rng, length)
    samples = [dna(rng, 600) + edited(rng, signature, edits) + dna(rng, 500 + i) for i in range(12)]
    rows = match(device, tmp_path, samples, [signature], edits=edits).matches
    assert [(row[0], row[9]) for row in rows] == [
        (f"r{i}", distance(signature, s, "HW")) for i, s in enumerate(samples)
    ]


@pytest.mark.parametrize("spared", range(4))
def test_any_one_piece_of_a_long_signature_finds_it_across_tiles(device, tmp_path, spared):
    rng = random.Random(spared)
    signature = dna(rng, 128)
    wrong = {32 * piece + 4 * i for piece in range(4) for i in range(7 - (piece == spared))}
    copy = "".join(reverse_complement(base) if at in wrong else base for at, base in enumerate(signature))
    samples = [dna(rng, 900) + copy for _ in range(30)]
    rows = match(device, tmp_path, samples, [signature], edits=27).matches
    assert [row[9] for row in rows] == [distance(signature, sample, "HW") for sample in samples]


def test_few_starts_are_aligned_beside_a_long_gap_and_an_n(device, tmp_path):
    rng = random.Random(2)
    signature = dna(rng, 2000)
    sample = dna(rng, 500) + signature[:100] + signature[140:999] + "N" + signature[1000:] + dna(rng, 500)
    with patch.object(occurrences, "best_of_each", side_effect=occurrences.best_of_each) as chosen:
        assert [row[3:7] for row in match(device, tmp_path, [sample], [signature], edits=200).matches] == [
            (500, 2460, 0, 1)
        ]
    assert len(chosen.call_args.args[0]) == 1


@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), shape=SHAPES, circular=st.booleans(), budget=st.sampled_from([500, 10**9]))
def test_first_is_the_first_of_all_among_wildcards(device, folder, seed, shape, circular, budget):
    job = device, folder, *planted(random.Random(seed), *shape, 0.2)
    rows = match(*job, edits=shape[1], max_unknown=1, circular=circular).matches
    with memory_budget(device, budget):
        firsts = match(*job, edits=shape[1], max_unknown=1, circular=circular, report="first").matches
    assert firsts == sorted({row[:2]: row for row in reversed(rows)}.values(), key=rows.index)


BARCODE = "CACAAAGACACCGACAACTTTCTT"


@pytest.mark.parametrize(
    ("signature", "sample", "expected"),
    [
        (BARCODE, "GGG" + "T" + BARCODE[1:-1] + "A" + "GGG", [(3, 27, 2, 0, 2)]),  # substitutions, rather than gaps
        (BARCODE, BARCODE[2:], [(0, 22, 0, 0, 2)]),  # a record that is shorter than the signature
        (BARCODE, BARCODE * 2, [(0, 24, 0, 0, 0), (24, 48, 0, 0, 0)]),
        (BARCODE, "N" * 900, []),
        (BARCODE, "N" * 99 + BARCODE[:9] + BARCODE[10:] + "N" * 99, [(99, 122, 0, 0, 1)]),
        (BARCODE, "GG" + BARCODE[:9] + "NNNN" + BARCODE[13:], [(2, 26, 0, 4, 0)]),
        (BARCODE, "GG" + BARCODE[:9] + "NNNNN" + BARCODE[14:], []),
        (
            BARCODE[:9] + "N" * 6 + BARCODE[15:],
            BARCODE[:9] + "N" * 6 + BARCODE[15:20] + BARCODE[21:] + "GG",
            [(0, 23, 0, 0, 1)],
        ),
    ],
)
def test_examples(device, tmp_path, signature, sample, expected):
    rows = match(device, tmp_path, [sample], [signature, ""], edits=2).matches
    assert [(*row[3:7], row[9]) for row in rows] == expected


def test_a_signature_is_too_long_only_beyond_its_edits(device, tmp_path):
    assert [row[2] for row in match(device, tmp_path, [BARCODE[2:]], [BARCODE, "G" + BARCODE], edits=2).counts] == [
        1,
        None,
    ]
    with pytest.raises(InputError, match="screen"):
        match(device, tmp_path, [BARCODE[3:]], [BARCODE], edits=2)


def test_best_keeps_the_closest_barcode(device, tmp_path):
    signatures = [BARCODE, BARCODE[:5] + BARCODE[7:]]
    sample = "GGG" + BARCODE[:18] + "G" + BARCODE[18:] + "GGG"
    kept = {
        report: match(device, tmp_path, [sample], signatures, edits=3, report=report).matches
        for report in ("all", "best")
    }
    assert [(row[1], row[9]) for row in kept["all"]] == [("s0", 1), ("s1", 3)]
    assert kept["best"] == kept["all"][:1]


def test_gzip_reads_with_many_barcodes(device, tmp_path):
    rng = random.Random(1)
    barcodes = [dna(rng, 24) for _ in range(37)]
    inserts = [dna(rng, 2500) for _ in barcodes]
    reads = [
        f"{edited(rng, code, 2)}{insert}{reverse_complement(code)}"
        for code, insert in zip(barcodes, inserts, strict=True)
    ]
    text = fastq(reads, [dna(rng, len(read) - 24, "#+5?I") + "5" * 24 for read in reads])
    inputs = {
        "samples": [saved(tmp_path, "reads.fq.gz", gzip.compress(text.encode()))],
        "signatures": [saved(tmp_path, "barcodes.fa", fasta(barcodes, "s"))],
    }
    with patch.object(card_stream, "LEAST_CARD_BYTES", 0):
        result = run("match", device, inputs, edits=3, max_amplicon=3000)
    assert [row[:3] for row in result.matches] == [(f"r{i}", f"s{i}", sign) for i in range(37) for sign in "+-"]
    assert {row[7] for row in result.matches[1::2]} == {20}
    assert [row[-1] for row in result.amplicons] == [
        read[row[3] :] for read, row in zip(reads, result.matches[::2], strict=True)
    ]


def test_parameters():
    assert MatchParams.model_json_schema()["properties"]["edits"]["maximum"] == MAX_EDITS
    with pytest.raises(ValidationError, match="not both"):
        MatchParams(edits=1, mismatches=1)
