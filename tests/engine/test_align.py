import random
import re
from functools import cache
from itertools import groupby, product
from unittest.mock import patch

import numpy as np
import parasail
import pytest
from Bio.Align import PairwiseAligner, substitution_matrices
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.support.helpers import chunk_size, dna, fasta, fastq, memory_budget, reverse_complement, run, saved
from workers.engine.algorithms.dp import windows
from workers.engine.contract.errors import InputError
from workers.engine.kinds.align.spec import AlignParams

MODES = ["local", "global", "semiglobal"]
AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
EDGES = [0, 1, 2, 7, 8, 9, 31, 32, 33, 63, 64, 65, 95, 96, 97, 128, 129]
NONE = -(10**9)
load_matrix = cache(substitution_matrices.load)


def substitutions(query, target, params, quality=None):
    """The score of every query letter against every target letter, and which are identical."""
    q, t = (np.frombuffer(s.upper().encode(), np.uint8) for s in (query, target))
    if params["alphabet"] == "dna":
        q, t = (np.where(s == ord("U"), ord("T"), s) for s in (q, t))
    same = q[:, None] == t
    match, mismatch = (0, -1) if params.get("scoring") == "edit" else (params.get("match"), params.get("mismatch"))
    if name := params.get("matrix"):
        matrix = load_matrix(name)
        rows, columns = (
            [matrix.alphabet.index(chr(c) if chr(c) in matrix.alphabet else "X") for c in s] for s in (q, t)
        )
        return np.array(matrix, int)[np.ix_(rows, columns)], same
    if params.get("scoring") == "quality":
        mismatch = np.floor(mismatch * np.minimum([ord(c) - 33 for c in quality], 40) / 40).astype(int)[:, None]
    scores = np.where(same, match, mismatch)
    if params["alphabet"] == "dna":
        known = np.isin(q, list(b"ACGT"))[:, None] & np.isin(t, list(b"ACGT"))
        return np.where(known, scores, -1), same & known
    return scores, same


def gap_costs(params):
    return (0, 1) if params.get("scoring") == "edit" else (params["gap_open"], params["gap_extend"])


def reference(query, target, params, quality=None):
    """Gotoh's three whole matrices, and the documented tie-breaks: score, spans and operations."""
    scores, same = substitutions(query, target, params, quality)
    (m, n), mode, (opening, extend) = scores.shape, params["mode"], gap_costs(params)
    band = m + n if params.get("band") is None else params["band"]
    h, e, f = np.full((3, m + 1, n + 1), NONE)
    columns = np.arange(n + 1)
    for i in range(m + 1):
        inside = (min(0, n - m) - band <= columns - i) & (columns - i <= max(0, n - m) + band)
        if i:
            f[i] = np.maximum(f[i - 1], h[i - 1] - opening) - extend
            h[i] = np.maximum(f[i], np.append(NONE, h[i - 1, :-1] + scores[i - 1]))
        free = slice(None) if mode == "local" or (i == 0 and mode == "semiglobal") else slice(i == 0)
        h[i, free] = h[i, free].clip(0)
        h[i, ~inside] = NONE
        e[i, 1:] = np.maximum.accumulate(h[i] + extend * columns)[:-1] - extend * columns[1:] - opening
        h[i] = np.where(inside, np.maximum(h[i], e[i]), NONE)

    j, i = {"local": divmod(h.T.argmax(), m + 1), "global": (n, m), "semiglobal": (h[m].argmax(), m)}[mode]
    score, query_end, target_end, operations, gap = h[i, j], i, j, "", None
    while gap or (h[i, j] > 0 if mode == "local" else i or (j and mode == "global")):
        if gap:
            values, before = (e, (i, j - 1)) if gap == "D" else (f, (i - 1, j))
            operations += gap
            gap = None if values[i, j] == h[before] - opening - extend else gap
            i, j = before
        elif i and j and h[i, j] == h[i - 1, j - 1] + scores[i - 1, j - 1]:
            i, j = i - 1, j - 1
            operations += "=" if same[i, j] else "X"
        else:
            gap = "D" if h[i, j] == e[i, j] else "I"
    return int(score), int(i), int(query_end), int(j), int(target_end), operations[::-1]


def expected_row(query, target, params, quality):
    found, strand = reference(query, target, params, quality), "+"
    if params.get("strand") == "both":
        score, start, end, *rest = reference(reverse_complement(query), target, params, quality[::-1])
        if score > found[0]:
            found, strand = (score, len(query) - end, len(query) - start, *rest), "-"
    score, *spans, operations = found
    identity = pytest.approx(operations.count("=") / max(len(operations), 1), abs=1e-6)
    cigar = "".join(f"{len(list(run))}{operation}" for operation, run in groupby(operations))
    return score, strand, *spans, identity, cigar, len(query), len(target)


def mutated(rng, sequence, letters, rate):
    out, at = "", 0
    while at < len(sequence):
        roll, length = rng.random() / max(rate, 1e-9), rng.choice([1, 1, 1, 2, 5, 40])
        out += dna(rng, length, letters) if roll < 0.2 else rng.choice(letters) if 0.4 < roll < 1 else ""
        out += sequence[at] if roll >= 1 else ""
        at += length if 0.2 <= roll < 0.4 else 1
    return out


def make_pairs(rng, count, lengths, letters):
    pairs = []
    for _ in range(count):
        query = dna(rng, rng.choice(lengths), letters)
        flanks = [dna(rng, rng.choice([0, 0, 3, 50]), letters) for _ in range(2)]
        related = mutated(rng, query, letters, rng.choice([0, 0.03, 0.2])).join(flanks)
        pair = query, related if rng.random() < 0.7 else dna(rng, rng.choice(lengths), letters)
        pairs.append(pair if rng.random() < 0.7 else pair[::-1])
    return pairs


def align(device, folder, pairs, qualities=None, **params):
    queries, targets = zip(*pairs, strict=True)
    inputs = {
        "queries": [saved(folder, "queries", fastq(queries, qualities, "q") if qualities else fasta(queries, "q"))],
        "targets": [saved(folder, "targets", fasta(targets, "t"))],
    }
    return run("align", device, inputs, **params)


def rescore(row, query, target, params):
    _, _, _, _, i, query_end, j, target_end, _, cigar, *_ = row
    total, (opening, extend) = 0, gap_costs(params)
    for length, operation in ((int(n), op) for n, op in re.findall(r"(\d+)(\D)", cigar)):
        if operation in "ID":
            total -= opening + extend * length
        for at in range(0, length * (operation in "=X"), 100):
            pieces = query[i + at : i + min(at + 100, length)], target[j + at : j + min(at + 100, length)]
            scores, same = map(np.diagonal, substitutions(*pieces, params))
            assert (same == (operation == "=")).all()
            total += scores.sum()
        i, j = i + length * (operation != "D"), j + length * (operation != "I")
    assert (i, j) == (query_end, target_end)
    return total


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


@pytest.mark.parametrize("band", [None, 3])
@pytest.mark.parametrize("mode", MODES)
def test_both_ends_of_a_cell_at_each_length(device, tmp_path, mode, band):
    params = {"match": 100, "mismatch": -120, "gap_open": 50, "gap_extend": 70, "alphabet": "dna"}
    params |= {"mode": mode, "band": band}
    lengths = [*range(15, 25), *range(240, 310, 3), *range(640, 660, 2)]
    pairs = [("A" * n, letter * n) for n in lengths for letter in "AC"] + [("A" * n, "C") for n in lengths]
    rows = align(device, tmp_path, pairs, **params).alignments
    assert [row[2:] for row in rows] == [expected_row(*pair, params, None) for pair in pairs]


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


def test_pairings_min_score_and_summary(device, tmp_path):
    queries = [saved(tmp_path, "q1", fasta(["ACGTAC", "TTTT"], "q")), saved(tmp_path, "q2", ">last\nGGGG\n")]
    one, two = saved(tmp_path, "one", ">t\nACGTTC\n"), saved(tmp_path, "two", ">u\nGGGT\n")
    lone = run("align", device, {"queries": queries, "targets": [one]})
    assert [row[:3] for row in lone.alignments] == [("q0", "t", 8), ("q1", "t", 4), ("last", "t", 2)]

    every = run("align", device, {"queries": queries, "targets": [one, two]}, pairing="all", min_score=4)
    assert [row[:3] for row in every.alignments] == [("q0", "t", 8), ("q0", "u", 4), ("q1", "t", 4), ("last", "u", 6)]
    assert every.summary.model_dump() == {
        "alphabet": "dna", "pairs": 6, "alignments": 4, "total_score": 22, "mean_score": 5.5, "identity": 1,
        "match": 2, "mismatch": -4, "matrix": None, "gap_open": 4, "gap_extend": 2, "paired": False,
    }  # fmt: skip
    assert run("align", device, {"queries": queries, "targets": [one]}, min_score=99, keep_letters=True).letters == []

    with pytest.raises(InputError, match="3 queries and 2 targets"):
        run("align", device, {"queries": queries, "targets": [one, two]})
    with pytest.raises(InputError, match="1 queries and 2 targets"):
        run("align", device, {"queries": queries[1:], "targets": [one, two]})
    empty = saved(tmp_path, "empty", "")
    with pytest.raises(InputError, match="empty: the file holds no targets"):
        run("align", device, {"queries": queries, "targets": [empty]})
    control = run("align", device, {"queries": [empty], "targets": [one, two]})
    assert (control.alignments, control.summary.pairs, len(control.warnings)) == ([], 0, 1)


def test_kept_letters(device, tmp_path):
    inputs = {
        "queries": [saved(tmp_path, "a", fastq(["aacgtcR"], ["hhhhBCD"])), saved(tmp_path, "b", ">b\nGACG\n>c\n")],
        "targets": [saved(tmp_path, "t", ">t\nccgacgttcc\n")],
    }
    result = run("align", device, inputs, strand="both", keep_letters=True, quality_offset=64)
    assert result.letters == [("YGACGTT", "%$#IIII", "GACGTT"), ("GACG", "", "GACG"), ("", "", "")]


@pytest.mark.parametrize(
    ("query", "params", "outcome"),
    [
        ("ACGTNNRY", {}, "dna"),
        ("MKVLAAGE", {}, "protein"),
        ("ACGT", {"matrix": "pam30"}, "protein"),
        ("MKRSWDHV", {"alphabet": "dna"}, "dna"),
        ("MKRSWDHV", {}, "set alphabet"),
        ("ACGRY", {}, "set alphabet"),
        ("MKVLAAGE", {"alphabet": "dna"}, "queries, line 2: 'L'"),
        ("MKVLAAGE", {"strand": "both"}, "DNA only"),
        ("ACGT", {"scoring": "quality"}, "needs queries in FASTQ"),
        ("A" * 70_000, {"mode": "global", "gap_extend": 1000}, "70,000 by 4 letters is too large"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_alphabets_and_refusals(device, tmp_path, query, params, outcome):
    if outcome in ("dna", "protein"):
        assert align(device, tmp_path, [(query, "ACGT")], **params).summary.alphabet == outcome
    else:
        with pytest.raises(InputError, match=outcome):
            align(device, tmp_path, [(query, "ACGT")], **params)


def test_dna_is_never_scored_as_protein_unasked(device, tmp_path):
    with pytest.raises(InputError, match="the targets look like DNA, but the queries do not"):
        align(device, tmp_path, [("MKVLE", "ACGT" * 30)])
    with pytest.raises(InputError, match=r"line 2: .*'E'"):
        align(device, tmp_path, [("ACGT" * 10 + "E", "ACGT" * 30)])
    assert align(device, tmp_path, [("MKVLE", "ACGT" * 30)], alphabet="protein").summary.alphabet == "protein"
    assert "the targets look like DNA" in align(device, tmp_path, [("MKVLE", "GATTACA")]).warnings[0]


@pytest.mark.parametrize(
    "params",
    [
        {"scoring": "edit", "mode": "local"},
        {"scoring": "edit", "gap_open": 2},
        {"mismatch": 4},
        {"gap_open": -4},
        {"gap_extend": 0},
        {"match": 0},
        {"matrix": "BLOSUM62", "match": 1},
        {"matrix": "BLOSUM62", "alphabet": "dna"},
        {"alphabet": "protein", "scoring": "quality"},
    ],
    ids=str,
)
def test_scoring_that_makes_no_sense_is_refused(params):
    with pytest.raises(ValidationError):
        AlignParams(**params)
