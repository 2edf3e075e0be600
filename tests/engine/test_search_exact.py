"""The exact matches of queries that seeds would miss: short, degenerate or all repeat."""

import random
from collections import Counter
from unittest.mock import patch

import pytest
from Bio.Seq import translate

from tests.support.helpers import dna, reverse_complement
from tests.support.searches import NATURAL, PROGRAMS, coding, rows, search
from workers.engine.algorithms.exact import interface as exact


@pytest.mark.parametrize("program", ["blastp", *PROGRAMS])
def test_short_queries_get_their_first_exact_matches(device, tmp_path, program):
    rng = random.Random(4)
    targets = [dna(rng, 600, "ACGT" if program in PROGRAMS[1:] else NATURAL) for _ in range(8)]

    def frames(record, is_translated, both_strands):
        strands = [record, reverse_complement(record)] if both_strands else [record]
        if not is_translated:
            return strands
        return [translate(strand[at:][: (len(strand) - at) // 3 * 3]) for strand in strands for at in range(3)]

    texts = [frames(target, *[program == "tblastn"] * 2) for target in targets]
    pieces = [rng.choice(rng.choice(texts))[at : at + length] for at, length in enumerate([1, 2, 3, 4, 7, 12, 13, 30])]
    queries = [coding(rng, piece) for piece in pieces] if program == "blastx" else pieces
    expected = Counter()
    for number, query in enumerate(queries):
        for frame in filter(None, frames(query, program == "blastx", program in ("blastx", "blastn"))):
            for text in (text for own in texts for text in own if set(frame) != {"*"}):
                copies = sum(text.startswith(frame, at) for at in range(len(text)))
                expected[f"q{number}"] += min(copies, 1) if program == "blastp" else copies

    alphabets = {"alphabet": "dna" if program in ("blastx", "blastn") else "protein"}
    params = alphabets | {"target_alphabet": "dna" if program in PROGRAMS[1:] else "protein", "mode": "seeded"}
    everything = rows(search(device, tmp_path, queries, targets, max_evalue=1e-90, max_hits=10**6, **params))
    assert Counter(hit.query for hit in everything) == expected
    assert {hit.identity for hit in everything} == {1}
    with patch.multiple(exact, _FIRST_LETTERS=500, _ROOM=100):
        few = rows(search(device, tmp_path, queries, targets, max_evalue=1e-90, max_hits=5, **params))
    assert few == [hit for query in expected for hit in [each for each in everything if each.query == query][:5]]


def test_a_degenerate_primer_finds_the_sites_that_it_stands_for(device, tmp_path):
    rng = random.Random(9)
    sites = "GGACTACCAGGGTATCTAAT", reverse_complement("GGACTACTCGGGTTTCTAAT"), "GGACTACCTGGGTATCTAAT"
    targets = [dna(rng, 500) + site + dna(rng, 500) for site in sites]
    queries = ["GGACTACNVGGGTWTCTAAT", "ACGTACGTACGTACGATCGATCGWNNNNNNN", sites[0].replace("GGG", "GNG")]
    result = search(device, tmp_path, queries, targets, max_evalue=1e-9)
    assert [(hit.target, hit.strand, hit.target_start, hit.target_end, hit.score) for hit in rows(result)] == [
        ("t0", "+", 500, 520, 30),
        ("t1", "-", 500, 520, 30),
    ]
    assert any("too ambiguous to get exact matches: 2, the first 'q1'" in w for w in result.warnings)


@pytest.mark.parametrize(("unit", "count"), [("TTAGGG", 20), ("CA", 13)])
def test_dna_that_is_all_repeat_gets_its_exact_matches_and_a_warning(device, tmp_path, unit, count):
    rng = random.Random(10)
    result = search(device, tmp_path, [unit * count], [dna(rng, 5000) + "C" + "GT" + unit * 60 + "G" + dna(rng, 4000)])
    assert [hit.target_start for hit in rows(result)] == [5003 + len(unit) * at for at in range(61 - count)]
    assert any("mostly repeats: 1, the first 'q0'" in warning for warning in result.warnings)
