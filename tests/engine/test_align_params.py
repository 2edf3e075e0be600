"""`align`'s pairings, alphabets and kept letters, and what it refuses."""

import pytest
from pydantic import ValidationError

from tests.support.helpers import fasta, fastq, run, saved
from tests.support.pairwise import align
from workers.engine.contract.errors import InputError
from workers.engine.kinds.align.spec import AlignParams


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
