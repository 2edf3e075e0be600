"""`align`'s scores and CIGARs, against a plain reference, Biopython and parasail."""

import random
from itertools import product
from unittest.mock import patch

import parasail
import pytest
from Bio.Align import PairwiseAligner
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from tests.support.pairwise import AMINO_ACIDS, align, expected_row, gap_costs, load_matrix, mutated, rescore
from workers.engine.algorithms.dp import windows

MODES = ["local", "global", "semiglobal"]
EDGES = [0, 1, 2, 7, 8, 9, 31, 32, 33, 63, 64, 65, 95, 96, 97, 128, 129]


def make_pairs(rng, count, lengths, letters):
    pairs = []
    for _ in range(count):
        query = dna(rng, rng.choice(lengths), letters)
        flanks = [dna(rng, rng.choice([0, 0, 3, 50]), letters) for _ in range(2)]
        related = mutated(rng, query, letters, rng.choice([0, 0.03, 0.2])).join(flanks)
        pair = query, related if rng.random() < 0.7 else dna(rng, rng.choice(lengths), letters)
        pairs.append(pair if rng.random() < 0.7 else pair[::-1])
    return pairs


GAPS = {"gap_open": st.sampled_from([0, 1, 4, 11, 300, 9000]), "gap_extend": st.sampled_from([1, 1, 2, 30, 700])}
SCORES = {"match": st.sampled_from([1, 2, 5, 127]), "mismatch": st.sampled_from([0, -1, -4, -9, -127])}
SHAPE = {"mode": st.sampled_from(MODES), "band": st.sampled_from([None, None, 0, 1, 6, 40])}
DNA = {"alphabet": st.just("dna"), "strand": st.sampled_from(["forward", "both"])}
PROTEIN = {"alphabet": st.just("protein")}
EDIT = {"scoring": st.just("edit"), "mode": st.sampled_from(MODES[1:])}
PARAMS = st.one_of(
    st.fixed_dictionaries(SHAPE | options)
    for options in (
        DNA | SCORES | GAPS,
        DNA | SCORES | GAPS | {"scoring": st.just("quality"), "quality_offset": st.just(33)},
        DNA | EDIT,
        PROTEIN | EDIT,
        PROTEIN | SCORES | GAPS,
        PROTEIN | GAPS | {"matrix": st.sampled_from(["BLOSUM62", "BLOSUM45", "PAM30"])},
    )
)


def letters_for(rng, params):
    if params["alphabet"] == "protein":
        return AMINO_ACIDS * 3 + "BZXUOJ*w"
    return rng.choice(["ACGT", "ACGT", "AC", "AAAAAAT", "ACGT" * 8 + "acguNR"])


@pytest.mark.slow
@settings(max_examples=200)
@given(seed=st.integers(0, 2**32), params=PARAMS, count=st.sampled_from([3, 12]))
def test_every_mode_and_scoring_against_a_plain_reference(device, folder, seed, params, count):
    rng = random.Random(seed)
    pairs = make_pairs(rng, count, EDGES, letters_for(rng, params))
    if params.get("strand") == "both":
        pairs = [(rng.choice([str, reverse_complement])(query), target) for query, target in pairs]
    qualities = [dna(rng, len(query), "!#+5?HI~") for query, _ in pairs]
    rows = align(device, folder, pairs, qualities, **params).alignments
    expected = [expected_row(*pair, params, quality) for pair, quality in zip(pairs, qualities, strict=True)]
    assert rows == [(f"q{i}", f"t{i}", *row) for i, row in enumerate(expected)]

    for row, brief in zip(rows, align(device, folder, pairs, qualities, cigar=False, **params).alignments, strict=True):
        assert all(figure in (None, whole) for figure, whole in zip(brief, row, strict=True))
        assert None not in (brief[2], brief[7], brief[5 if row[3] == "+" else 4])


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32), params=PARAMS.filter(lambda params: params.get("scoring") != "edit"))
def test_many_targets_without_cigars_end_where_the_traces_do(device, folder, seed, params):
    rng = random.Random(seed)
    queries, targets = zip(*make_pairs(rng, 70, [*EDGES, 300], letters_for(rng, params)), strict=True)
    qualities = [dna(rng, len(query), "#5I") for query in queries[:6]]
    inputs = {
        "queries": [saved(folder, "queries", fastq(queries[:6], qualities))],
        "targets": [saved(folder, "targets", fasta(targets))],
    }
    params |= {"mode": "local", "band": None, "pairing": "all"}
    traced, brief = (run("align", device, inputs, cigar=cigar, **params).alignments for cigar in (True, False))
    ends = [[(*row[:4], row[5 if row[3] == "+" else 4], row[7]) for row in rows] for rows in (traced, brief)]
    assert ends[0] == ends[1]


@pytest.mark.parametrize(("match", "lengths"), [(1, range(200, 280)), (127, range(480, 560))], ids=["8 bits", "16"])
def test_many_targets_on_either_side_of_what_a_cell_holds(device, tmp_path, match, lengths):
    inputs = {
        "queries": [saved(tmp_path, "queries", fasta(["C" + "A" * 600]))],
        "targets": [saved(tmp_path, "targets", fasta("GG" + "A" * length + "G" for length in lengths))],
    }
    rows = run("align", device, inputs, pairing="all", cigar=False, match=match, mismatch=-match).alignments
    assert [(row[2], row[5], row[7]) for row in rows] == [(match * n, n + 1, n + 2) for n in lengths]


def biopython_score(query, target, params):
    opening, extend = gap_costs(params)
    aligner = PairwiseAligner(open_gap_score=-opening - extend, extend_gap_score=-extend)
    aligner.mode = "local" if params["mode"] == "local" else "global"
    if params["mode"] == "semiglobal":
        aligner.end_deletion_score = 0
    if params.get("matrix"):
        aligner.substitution_matrix = load_matrix(params["matrix"])
    else:
        aligner.match_score, aligner.mismatch_score = params.get("match", 0), params.get("mismatch", -1)
    return aligner.score(target, query)


USUAL = {"alphabet": "dna", "match": 2, "mismatch": -4, "gap_open": 4, "gap_extend": 2}
BLOSUM = {"alphabet": "protein", "matrix": "BLOSUM62", "gap_open": 11, "gap_extend": 1}
SCORINGS = [USUAL, USUAL | {"gap_open": 0}, BLOSUM, {"alphabet": "dna", "scoring": "edit"}]


@pytest.mark.parametrize(
    "params",
    [s | {"mode": mode} for s, mode in product(SCORINGS, MODES) if "scoring" not in s or mode != "local"],
    ids=lambda params: "-".join(map(str, params.values())),
)
def test_many_mixed_pairs_against_biopython(device, tmp_path, params):
    rng = random.Random(1)
    letters = AMINO_ACIDS if params["alphabet"] == "protein" else "ACGT"
    pairs = make_pairs(rng, 200, range(120, 160), letters) + make_pairs(rng, 30, [1, 30, 400, 1100], letters)
    pairs = [pair for pair in pairs if all(pair)]
    rng.shuffle(pairs)
    for row, pair in zip(align(device, tmp_path, pairs, **params).alignments, pairs, strict=True):
        assert row[2] == biopython_score(*pair, params) == rescore(row, *pair, params)


@pytest.mark.slow
@settings(max_examples=30)
@given(seed=st.integers(0, 2**32), params=PARAMS, chunk=st.integers(50, 5000), task_pairs=st.sampled_from([7, 1000]))
def test_results_do_not_depend_on_how_work_is_cut(device, cpu, folder, seed, params, chunk, task_pairs):
    rng = random.Random(seed)
    letters = letters_for(rng, params)
    pairs = make_pairs(rng, 80, range(60, 100), letters) + make_pairs(rng, 3, [900], letters)
    qualities = [dna(rng, len(query), "#5I") for query, _ in pairs]
    whole = align(cpu, folder, pairs, qualities, **params)
    kernels = device.kernels("workers.engine.algorithms.dp")
    with (
        chunk_size(chunk),
        memory_budget(device, 500_000),  # too little to keep every strip's row of the long pairs
        patch.multiple(kernels, TASK_PAIRS=task_pairs, TASK_LETTERS=3 * chunk),
    ):
        cut = align(device, folder, pairs, qualities, **params)
    assert (cut.alignments, cut.summary) == (whole.alignments, whole.summary)
    assert cut.progress[-1] == pytest.approx(1)


@pytest.mark.parametrize("mode", MODES)
def test_scores_around_and_beyond_16_bits(device, tmp_path, mode):
    lengths = [185, 186, 187, 2978, 2979, 2980, 3900, 4300, 5940, 5950, 5957, 5958, 6000]
    rows = align(device, tmp_path, [("W" * n, "W" * n) for n in lengths], mode=mode, alphabet="protein").alignments
    assert [(row[2], row[9]) for row in rows] == [(11 * n, f"{n}=") for n in lengths]


@pytest.mark.slow
@pytest.mark.parametrize("band", [None, 3])
@pytest.mark.parametrize("mode", MODES)
def test_both_ends_of_a_cell_at_each_length(device, tmp_path, mode, band):
    params = {"match": 100, "mismatch": -120, "gap_open": 50, "gap_extend": 70, "alphabet": "dna"}
    params |= {"mode": mode, "band": band}
    lengths = [*range(15, 25), *range(240, 310, 3), *range(640, 660, 2)]
    pairs = [("A" * n, letter * n) for n in lengths for letter in "AC"] + [("A" * n, "C") for n in lengths]
    rows = align(device, tmp_path, pairs, **params).alignments
    assert [row[2:] for row in rows] == [expected_row(*pair, params, None) for pair in pairs]


@pytest.mark.slow
@pytest.mark.parametrize(("mode", "oracle"), [("global", "nw"), ("local", "sw"), ("semiglobal", "sg_dx")])
def test_long_pairs_against_parasail(device, tmp_path, mode, oracle):
    rng = random.Random(2)
    genome, params = dna(rng, 70_000), USUAL | {"mode": mode}
    pairs = [
        (genome[:34_000], mutated(rng, genome[:34_000], "ACGT", 0.01)),
        (mutated(rng, genome[66_000:66_500], "ACGT", 0.05), genome),
        (genome[:3000] + genome[4500:7000], genome[:7000]),
        (genome[:7000], genome[:3000] + genome[4500:7000]),
    ]
    matrix = parasail.matrix_create("ACGT", 2, -4)
    for row, pair in zip(align(device, tmp_path, pairs, **params).alignments, pairs, strict=True):
        assert row[2] == getattr(parasail, f"{oracle}_scan_32")(*pair, 6, 2, matrix).score
        assert row[2] == rescore(row, *pair, params)


@settings(max_examples=60)
@given(seed=st.integers(0, 2**32), params=PARAMS)
def test_a_target_in_pieces_gives_the_whole_matrixs_alignment(device, folder, seed, params):
    rng, params = (
        random.Random(seed),
        params | {"band": None, "mode": "local" if params["mode"] == "local" else "semiglobal"},
    )
    letters = letters_for(rng, params)
    queries = [dna(rng, length, letters) for length in (0, 3, 12, 33)]
    parts = [[mutated(rng, query, letters, 0.1), dna(rng, 40, letters)] for query in queries]
    pairs = [(query, "".join(rng.choices(own, k=20))) for query, own in zip(queries, parts, strict=True)]
    qualities = [dna(rng, len(query), "!#+5?HI~") for query in queries]
    with patch.multiple(windows, LEAST_STEP=7, _SPANS_PER_STEP=1):
        rows = align(device, folder, pairs, qualities, **params).alignments
    assert [row[2:] for row in rows] == [
        expected_row(*pair, params, own) for pair, own in zip(pairs, qualities, strict=True)
    ]


@pytest.mark.parametrize("mode", ["local", "semiglobal"])
def test_a_read_in_a_long_target_needs_no_window_as_wide(device, tmp_path, mode):
    genome = dna(random.Random(3), 400_000)
    read = genome[300_000:300_080] + genome[300_130:300_200]
    with memory_budget(device, 20_000_000):
        (row,) = align(device, tmp_path, [(read, genome)], mode=mode).alignments
    assert (row[2], row[6], row[7]) == (300 - 4 - 100, 300_000, 300_200)


def test_gaps_are_leftmost_and_n_never_matches(device, tmp_path):
    pairs = [("GCAAATGC", "GCAAAATGC"), ("GCATATATGC", "GCATATGC"), ("ACNGT", "ACNGT")]
    rows = align(device, tmp_path, pairs, mode="global").alignments
    assert [(row[2], row[9]) for row in rows] == [(10, "2=1D6="), (8, "2=2I6="), (7, "2=1X2=")]
