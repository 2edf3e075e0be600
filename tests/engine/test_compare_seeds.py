"""Seed tables and gap-free segments."""

import random
from collections import Counter, defaultdict
from math import log
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.genomes import HOXD70, compare, diverged, mirrored, relatives
from tests.support.helpers import chunk_size, dna, fasta, saved
from workers.engine.algorithms.seeds import genome as layout
from workers.engine.algorithms.seeds import index as seeds
from workers.engine.algorithms.seeds import segments
from workers.engine.algorithms.seeds.depth import Windows
from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import MARGIN
from workers.engine.algorithms.seeds.params import IndexParams
from workers.engine.algorithms.seeds.scoring import CODES, MASKING_CODES
from workers.engine.algorithms.ydrop import gapped
from workers.engine.contract.job import Limits
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.reader import Reader
from workers.engine.kinds.compare.spec import CompareParams

MESSY = "ACGT" * 40 + "NRa"
patterns = st.text("0111", min_size=2, max_size=16).map("1{}1".format).filter(lambda own: 4 <= own.count("1") <= 15)


def words(sequence, pattern, step=1):
    for start in range(0, len(sequence) - len(pattern) + 1, step):
        if set(window := sequence[start : start + len(pattern)]) <= set("ACGT"):
            yield start, "".join(base for base, place in zip(window, pattern, strict=True) if place == "1")


def plain_segments(target, query, pattern, step, transitions, xdrop, min_score):
    table, hits = defaultdict(list), set()
    for start, word in words(target, pattern, step):
        table[word].append(start)
    for start, word in words(query, pattern):
        swaps = [word[:i] + "GTAC"["ACGT".index(word[i])] + word[i + 1 :] for i in range(len(word) * transitions)]
        hits |= {(other + len(pattern), start + len(pattern)) for each in (word, *swaps) for other in table[each]}

    def scan(rows, columns, is_hit):
        score = best = length = 0
        for scanned, (row, column) in enumerate(zip(rows, columns, strict=False), 1):
            if (score := score + HOXD70.get(target[row] + query[column], -1000)) < best - xdrop:
                break
            if score >= best and is_hit((row, column)):
                return None
            best, length = (score, scanned) if score > best else (best, length)
        return best, length

    for row, column in hits:
        if left := scan(range(row - 1, -1, -1), range(column - 1, -1, -1), hits.__contains__):
            right = scan(range(row, len(target)), range(column, len(query)), lambda _: False)
            row, column, length, score = row - left[1], column - left[1], left[1] + right[1], left[0] + right[0]
            pairs = zip(target[row:][:length], query[column:], strict=False)
            matches = Counter(a for a, b in pairs if a == b and a in "ACGT")
            if min_score <= score <= 3 * min_score and matches.total() >= 20:
                score = int(
                    score * -sum(n / length * log(n / length) for _, n in sorted(matches.items())) / log(4) + 1e-6
                )
            if score >= min_score:
                yield row, column, length, score


def genome_of(device, sequence, start=MARGIN):
    codes = np.zeros((start + len(sequence) + MARGIN) // 64 * 64 + 64, np.uint8)
    codes[start:][: len(sequence)] = CODES[np.frombuffer(sequence.encode(), np.uint8)]
    return Genome.load(device, pa.array(["r"]), np.array([start]), np.array([start + len(sequence)]), codes)


@pytest.mark.parametrize("task", [50, 1 << 21])
def test_both_strands_are_laid_out_with_nothing_between_records(device, tmp_path, task):
    rng = random.Random(0)
    records = [dna(rng, length, "ACGTRYSWKMBDHVN") for length in (0, 1, 31, 32, 63, 64, 65, 200, 0)]
    records.append("ACGT" * 20 + dna(rng, 90, "acgtn") + "ACGT" * 20)
    batches = Reader(saved(tmp_path, "records", fasta(records)), Alphabet.NUCLEOTIDE, Limits(), device)
    with patch.object(layout, "_TASK_CODES", task):
        pieces = [layout.Piece.of(device, batch, masks=True) for batch in batches]
        masked, genome = sum(piece.masked for piece in pieces), Genome.join(device, pieces, strands=2)
    expected = np.zeros_like(genome.codes)
    for start, strand in zip(genome.starts, [*records, *map(mirrored, records)], strict=True):
        expected[start:][: len(strand)] = MASKING_CODES[np.frombuffer(strand.encode(), np.uint8)]
    assert (masked, genome.codes.tolist()) == (90, expected.tolist())


@settings(max_examples=25)
@given(seed=st.integers(0, 2**32), pattern=patterns | st.just("1" + "0" * 27 + "1111"), step=st.integers(1, 40))
def test_the_seed_table_against_a_plain_one(device, seed, pattern, step):
    sequence, expected, found = dna(random.Random(seed), 3000, MESSY.upper()), defaultdict(set), defaultdict(set)
    with patch.object(seeds, "BLOCK_BASES", 1024):
        index = seeds.Index.build(device, genome_of(device, sequence), IndexParams(pattern, step))
    for start, word in words(sequence, pattern, step):
        low, high = ("".join(str(int(base in bases)) for base in word[::-1]) for bases in ("CT", "GT"))
        expected[int(low + high, 2) % 2**index.seed.bucket_bits].add(start)
    for table in index.tables(device):
        bounds, positions = device.download(table.bounds), device.download(table.positions).tolist()
        for bucket in np.flatnonzero(np.diff(bounds)):
            found[bucket] |= {table.first + at - MARGIN for at in positions[bounds[bucket] : bounds[bucket + 1]]}
    assert found == expected


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    pattern=patterns | st.just("1" + "0" * 25 + "111111"),
    step=st.sampled_from([1, 1, 3]),
    transitions=st.booleans(),
    xdrop=st.sampled_from([0, 300, 910, 910, 2500]),
    min_score=st.sampled_from([900, 1800, 3000]),
)
def test_segments_against_a_plain_reference(device, folder, seed, pattern, step, transitions, xdrop, min_score):
    rng, rules = random.Random(seed), (pattern, step, transitions, xdrop, min_score)
    targets = [dna(rng, 150) + dna(rng, 60, "AAAAAAT") + dna(rng, 200, MESSY), "", dna(rng, 70)]
    queries = [diverged(rng, targets[0][20:], rng.choice([0, 0.1, 0.3]), 0.005), mirrored(targets[2] + targets[0][:90])]
    expected = set()
    for (i, query), (j, target) in ((q, t) for q in enumerate(queries) for t in enumerate(targets)):
        for strand, own in ("+", query), ("-", mirrored(query)):
            for row, column, length, score in plain_segments(target, own, *rules):
                start = column if strand == "+" else len(query) - column - length
                expected.add((f"t{j}", row, row + length, f"q{i}", start, start + length, strand, score))
    params = dict(zip(("seed", "step", "transitions", "xdrop", "min_score"), rules, strict=True))
    rows = [row[:8] for row in compare(device, folder, queries, targets, gapped=False, **params).alignments]
    assert rows == sorted(expected, key=lambda row: (*row[3:7], *row[:2]))


@pytest.mark.slow
def test_positions_past_32_bits(device, monkeypatch):
    monkeypatch.setattr(device, "memory_budget", max(device.memory_budget, 2**35))  # for a few large blocks
    rng, params = random.Random(5), CompareParams()
    half = dna(rng, 4000)
    sequence, found = half + diverged(rng, half, 0.1, 0.01) + "CAG" * 60, []
    for start in (MARGIN, 2**32 - 3072):
        genome = genome_of(device, sequence, start)
        index, windows = seeds.Index.build(device, genome, params.indexing), Windows(genome, params.max_depth)
        own = windows.admit(segments.SegmentFinder(device, params.hit_rules, index, genome, windows).find(id))
        aligned = gapped.GappedAligner(device, params.extension, genome, genome, windows).align(own, lambda _: None)
        found.append([(own - [start, start, 0, 0]).tolist(), aligned.scores[:3].tolist()])
    assert found[0] == found[1]
    assert found[0][1][2] > 250_000


def test_case_masks_only_in_a_record_that_has_both(device, tmp_path):
    rng = random.Random(8)
    records = [dna(rng, 900), dna(rng, 900)]

    def found(queries, targets=records, **params):
        with chunk_size(300):
            result = compare(device, tmp_path, queries, targets, **params)
        return [row[3] for row in result.alignments], result.summary.query_masked, result.summary.target_masked

    mixed = [records[0][:-9].lower() + records[0][-9:], records[1]]
    assert found(mixed) == (["q1"], 0.495, 0)
    assert found(records, mixed) == (["q1"], 0, 0.495)
    assert found(mixed, mask=False) == (["q0", "q1"], 0, 0)
    assert found([records[0].lower().replace("t", "u") + "NN", records[1]]) == (["q0", "q1"], 0, 0)
    assert found(records, [records[0].lower(), records[1]]) == (["q0", "q1"], 0, 0)


@pytest.mark.parametrize("params", [{}, {"gapped": False}, {"report": "best"}])
def test_the_bound_on_seeds_leaves_no_query_without_an_alignment(device, tmp_path, params):
    rng = random.Random(13)
    gene, chance = dna(rng, 300), dna(rng, 60)
    allele = gene[:150] + {"A": "C"}.get(gene[150], "A") + gene[151:]
    targets = [*[gene] * 600, allele, "AC" * 2000, chance]
    queries = [gene, mirrored(allele), "GT" * 300, dna(rng, 300), gene[:200] + "N" * 400 + chance]
    result = compare(device, tmp_path, queries, targets, **params)
    best = {row[3]: (row[0], row[9]) for row in sorted(result.alignments, key=lambda row: row[7])}
    assert {name: cigar for name, (_, cigar) in best.items()} == {
        "q0": "300=",
        "q1": "300=",
        "q2": "600=",
        "q4": "200=",
    }
    assert best["q1"][0] == "t600"
    assert result.summary.identity == 1


def test_a_second_job_reuses_the_table(device, tmp_path):
    queries, targets = relatives(random.Random(9), 1000)
    first = compare(device, tmp_path, queries, targets, "same", gapped=False)
    with patch.object(seeds, "_count", side_effect=AssertionError):
        compare(device, tmp_path, queries, ["unread, so no error"], "same")
    assert compare(device, tmp_path, queries, ["unread"], "same", gapped=False).alignments == first.alignments
    assert compare(device, tmp_path, queries, ["ACGT"], "same", step=2).alignments == []
