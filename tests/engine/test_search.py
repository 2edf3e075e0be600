"""`search` of proteins by scans, against plain scores."""

import random
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, memory_budget, run, saved
from tests.support.pairwise import AMINO_ACIDS, mutated, rescore
from tests.support.searches import codes, gapped_score, ranked, search, table
from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.dp.interface import LOCAL
from workers.engine.algorithms.dp.scoring import protein_scoring
from workers.engine.algorithms.hits import passes, scanner, scanning
from workers.engine.algorithms.scan import interface as kernels
from workers.engine.contract.errors import InputError

ODD_LETTERS = AMINO_ACIDS * 4 + "XBZUOJ*w"
EDGES = [0, 1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 255, 256, 257, 511, 512, 513, 700]
EVERYTHING = {"max_evalue": 1e30, "mask": False, "alphabet": "protein"}


def gapless_score(query, target, matrix="BLOSUM62"):
    rows, best, cells = table(matrix)[:, codes(query)], 0, np.zeros(len(query) + 1, int)
    for letter in codes(target):
        cells[1:] = (cells[:-1] + rows[letter]).clip(0)
        best = max(best, cells.max())
    return int(best)


def filter_score(query, target, matrix="BLOSUM62"):
    def column(letter):
        own = table(matrix)[ord(letter), codes(query)] if letter in AMINO_ACIDS else np.full(len(query), -1)
        return np.pad(own, 1)

    best, cells, target = 0, np.zeros(len(query) + 3, int), target.upper() + "X" * (len(target) % 2)
    for first, second in zip(target[::2], target[1::2], strict=True):
        cells[2:] = (cells[:-2] + column(first)[:-1] + column(second)[1:]).clip(0)
        best = max(best, cells.max())
    return min(int(best), kernels.GAPLESS_CEILING)


def turning_score(query, target, gap_open=11, gap_extend=1):
    """A gap may skip letters of both sequences, for one opening."""
    rows, best, steps = table("BLOSUM62")[:, codes(query)], 0, gap_extend * np.arange(len(query))
    cells, gaps = np.zeros(len(query) + 1, int), np.zeros(len(query), int)
    for letter in codes(target):
        paired = cells[:-1] + rows[letter]
        gaps = np.maximum.accumulate(np.maximum(paired, gaps - gap_extend) + steps) - steps
        cells[1:] = np.maximum(paired, gaps - gap_open).clip(0)
        best = max(best, cells.max())
    return int(best)


def family(rng, query_lengths, target_lengths, letters=ODD_LETTERS):
    queries = [dna(rng, length, letters) for length in query_lengths]
    relatives = [mutated(rng, rng.choice(queries), letters, rng.choice([0, 0.1, 0.5])) for _ in range(5)]
    targets = [*relatives, *(dna(rng, length, letters) for length in target_lengths), "MKVLE"]
    rng.shuffle(targets)
    return queries, targets


@settings(max_examples=12)
@given(seed=st.integers(0, 2**32), scoring=st.sampled_from([("BLOSUM62", 11, 1), ("PAM30", 9, 1), ("BLOSUM45", 15, 2)]))
def test_every_mode_against_plain_scores(device, folder, seed, scoring):
    rng, params = random.Random(seed), dict(zip(("matrix", "gap_open", "gap_extend"), scoring, strict=True))
    queries, targets = family(rng, rng.choices(EDGES, k=rng.choice([1, 5])), rng.choices(EDGES, k=8))
    gapped = ranked(queries, targets, lambda *pair: gapped_score(*pair, *scoring))
    gapless = ranked(queries, targets, lambda *pair: gapless_score(*pair, scoring[0]))
    for mode, expected in [("fast", gapped), ("exhaustive", gapped), ("gapless", gapless)]:
        result = search(device, folder, queries, targets, mode=mode, keep_letters=True, **params, **EVERYTHING)
        assert [row[:3] for row in result.hits] == expected
        for row, letters in zip(result.hits, result.letters, strict=True):
            query, target, cigar = queries[int(row[0][1:])], targets[int(row[1][1:])], row[15]
            assert (
                rescore((*row[:4], *row[9:13], None, cigar), query, target, params | {"alphabet": "protein"}) == row[2]
            )
            assert letters == (query[row[9] : row[10]].upper(), target[row[11] : row[12]].upper())
            assert row[8] == cigar.count("I") + cigar.count("D")
            assert mode != "gapless" or row[8] == 0


def scanned(device, scan):
    """Queries, targets, and the scan's own scores: the pipeline rescores, which would hide one that is too high."""
    queries, targets = family(random.Random(scan), EDGES[::2], EDGES[:-2])
    scoring, module = protein_scoring("BLOSUM62", 0, 0), device.kernels("workers.engine.algorithms.scan")
    aligner = Aligner.build(device, scoring, LOCAL, 11, 1, traceback=False)

    def flat(sequences):
        lengths = np.array([len(sequence) for sequence in sequences])
        return codes("\0".join([*sequences, ""])).copy(), (lengths + 1).cumsum() - lengths - 1, lengths

    (query_text, *query_spans), (target_text, *target_spans) = flat(queries), flat(targets)
    spans = Spans(aligner.encode([target_text]), *target_spans)
    layout = module.lay_out(device, scan, scoring, spans)
    own = kernels.Queries(scoring.codes[query_text], *query_spans)
    return queries, targets, device.download(module.scan(aligner, scan, scoring, own, spans, layout))


def all_pairs(score, queries, targets):
    return np.array([[score(query, target) for target in targets] for query in queries])


@pytest.mark.parametrize(("scan", "score"), [(kernels.GAPLESS, gapless_score), (kernels.FILTER, filter_score)])
def test_gapless_scans_are_exact_up_to_their_ceiling(device, scan, score):
    queries, targets, scores = scanned(device, scan)
    assert scores.tolist() == all_pairs(score, queries, targets).clip(max=kernels.CEILINGS[scan]).tolist()


def test_the_filter_scores_the_same_on_a_card_with_no_room_for_its_table_of_pairs(gpu, monkeypatch):
    monkeypatch.setattr(gpu.kernels("workers.engine.algorithms.scan"), "PAIR_TABLE_BYTES", 10**9)
    queries, targets, scores = scanned(gpu, kernels.FILTER)
    assert scores.tolist() == all_pairs(filter_score, queries, targets).tolist()


def test_the_gapped_scan_is_a_close_upper_bound(gpu):
    """The CPU has no such scan: it leaves every pair to the aligner."""
    queries, targets, scores = scanned(gpu, kernels.GAPPED)
    assert (all_pairs(gapped_score, queries, targets) <= scores).all()
    assert (scores <= all_pairs(turning_score, queries, targets).clip(4) + 20).all()


@pytest.mark.parametrize("mode", ["fast", "exhaustive", "gapless"])
def test_many_queries_with_few_targets(device, tmp_path, mode):
    """On a GPU they form several chains of tiles."""
    rng = random.Random(4)
    queries, targets = family(rng, rng.choices(EDGES[:-1], k=40), [513, 40])
    hits = search(device, tmp_path, queries, targets, mode=mode, **EVERYTHING).hits
    assert [row[:3] for row in hits] == ranked(queries, targets, gapless_score if mode == "gapless" else gapped_score)


@pytest.mark.slow
def test_gapless_scores_up_to_40000_letters(device, tmp_path):
    rng = random.Random(1)
    long = dna(rng, 40_000, AMINO_ACIDS)
    queries = [long[39_000:], "W" * 186, "W" * 187, dna(rng, 300, AMINO_ACIDS), "W" * 2979]
    targets = [long, long[:39_400], "W" * 3000, dna(rng, 2000, AMINO_ACIDS)]
    hits = search(device, tmp_path, queries, targets, mode="gapless", **EVERYTHING).hits
    assert [row[:3] for row in hits] == ranked(queries, targets, gapless_score)
    (hit,) = search(device, tmp_path, [long], [long], mode="gapless", **EVERYTHING).hits
    assert (hit[2], hit[15]) == (table("BLOSUM62")[codes(long), codes(long)].sum(), "40000=")


def test_a_score_beyond_16_bits_leaves_other_queries_right(device, tmp_path):
    rng = random.Random(2)
    queries = ["W" * 6100, *(dna(rng, 900, AMINO_ACIDS) for _ in range(7))]
    targets = ["W" * 6050 + queries[-1], "W" * 5800, queries[1]]
    hits = search(device, tmp_path, queries, targets, mode="exhaustive", **EVERYTHING).hits
    assert [row[:3] for row in hits] == ranked(queries, targets, gapped_score)


@pytest.mark.parametrize("mode", ["fast", "exhaustive", "gapless"])
def test_blocks_and_groups_change_nothing(device, cpu, tmp_path, mode):
    rng = random.Random(3)
    queries, targets = family(rng, [40, 90, 150, 200, 0, 60], rng.choices(range(200), k=300), AMINO_ACIDS)
    queries[1] += "Q" * 30
    targets += ["Q" * 40 + dna(rng, 30, AMINO_ACIDS) for _ in range(30)] + targets[:20]
    params = {"mode": mode, "max_hits": 3, "max_evalue": 5, "keep_letters": True}
    with patch.object(passes, "LEAST_CANDIDATES", 20):
        whole = search(cpu, tmp_path, queries, targets, **params)
        with chunk_size(2000), memory_budget(device, 300_000), patch.object(scanning, "GROUP_CANDIDATES", 50):
            cut = search(device, tmp_path, queries, targets, **params)
    assert (cut.hits, cut.letters, cut.summary, cut.warnings) == (
        whole.hits,
        whole.letters,
        whole.summary,
        whole.warnings,
    )
    assert "max_hits=3" in cut.warnings[0]
    assert cut.progress[-1] == pytest.approx(1)


def test_the_filter_keeps_its_best_and_the_first_of_equals(device, tmp_path):
    rng = random.Random(5)
    query = dna(rng, 80, AMINO_ACIDS)
    targets = [dna(rng, 60, AMINO_ACIDS) for _ in range(700)] * 2
    by_filter = [row[1] for row in ranked([query], targets, filter_score)]
    for deeper, kept in (1, 21), (3, 63):
        with patch.multiple(passes, LEAST_CANDIDATES=21, CANDIDATES_PER_HIT=0, DEEPER_SEARCH=deeper):
            hits = search(device, tmp_path, ["", query], targets, **EVERYTHING).hits
        assert sorted(row[1] for row in hits) == sorted(by_filter[:kept])


def test_the_filter_ranks_targets_beyond_its_ceiling(device, tmp_path):
    rng = random.Random(7)
    query = dna(rng, 700, AMINO_ACIDS)
    targets = [*(query[: 600 + i] for i in range(8)), query]
    with patch.multiple(passes, LEAST_CANDIDATES=4, CANDIDATES_PER_HIT=0, DEEPER_SEARCH=1):
        hits = search(device, tmp_path, [query], targets).hits
    assert [row[:3] for row in hits] == ranked([query], targets, gapped_score)[:4]


@pytest.mark.parametrize("matrix", ["BLOSUM62", "PAM30"])
def test_gapless_hits_are_the_same_through_the_filters_bound(device, tmp_path, matrix):
    """Odd ends of W, and rare letters that match, are where the filter falls furthest short."""
    rng = random.Random(8)
    query = "".join("W" + dna(rng, 5, AMINO_ACIDS + "BZ*") for _ in range(20)) + "BZ" * 10
    pieces = [query[at : at + length] for at in range(0, 126, 6) for length in (7, 8, 13, 19)]
    targets = [dna(rng, rng.choice([1, 2, 41]), "PG") + piece + "PG" for piece in pieces]
    params = {"mode": "gapless", "matrix": matrix, "gap_open": 10, "mask": False, "max_evalue": 1e-4}
    with patch.multiple(passes, LEAST_CANDIDATES=1, CANDIDATES_PER_HIT=2):
        for most in (300, 9):
            bounded = search(device, tmp_path, [query], targets, max_hits=most, **params).hits
            with patch.object(scanner, "STRICT_EVALUE", 0):
                assert bounded == search(device, tmp_path, [query], targets, max_hits=most, **params).hits
            assert min(most, 20) <= len(bounded) < len(targets)


def test_a_row_and_min_score(device, tmp_path):
    inputs = {
        "queries": [saved(tmp_path, "q", ">q\nGGMKWVTFISLLFLFSSAYSRGVFRRDAHKSE\n")],
        "targets": [saved(tmp_path, "t", "> sp|1  Albumin, é \nPMKWVTFISLLFLFWSSAYSRGVYRRDAHKSE\n>short\nMKWVTF\n")],
    }
    result = run("search", device, inputs, min_score=60, mask=False)
    ((*names, _, _, _, identity, length, mismatches, gaps, a, b, c, d, coverage, description, cigar),) = [
        row[:16] for row in result.hits
    ]
    assert result.hits[0][16:] == (31 / 32, None, None, 32, 32)
    assert (names, description, cigar) == (["q", "sp|1"], "Albumin, é", "13=1D8=1X8=")
    assert (length, mismatches, gaps, a, b, c, d) == (31, 1, 1, 2, 32, 1, 32)
    assert (identity, coverage) == (round(29 / 31, 6), 30 / 32)
    assert result.summary.model_dump() == {
        "queries": 1,
        "targets": 2,
        "target_letters": 38,
        "hits": 1,
        "queries_with_hits": 1,
        "program": "blastp",
        "matrix": "BLOSUM62",
    }


def test_the_database_stays_between_jobs(device, tmp_path):
    queries, targets = family(random.Random(6), [50], [80] * 5)
    first = search(device, tmp_path, queries, targets, "same")
    assert first.hits
    assert search(device, tmp_path, queries, ["unread, so no error"], "same").hits == first.hits


def test_refusals_and_no_queries(device, tmp_path):
    with pytest.raises(InputError, match="no targets"):
        search(device, tmp_path, ["MKV"], [])
    result = search(device, tmp_path, [], ["MKV"])
    assert (result.hits, result.summary.queries, len(result.warnings)) == ([], 0, 1)
