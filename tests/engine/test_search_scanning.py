"""How `fast` shares out its work."""

from random import Random
from unittest.mock import patch

from tests.support.helpers import dna
from tests.support.pairwise import AMINO_ACIDS
from tests.support.searches import search
from workers.engine.algorithms.hits import passes, scanner


def hits(device, folder, queries, targets, **params):
    return search(device, folder, queries, targets, mode="fast", **params).hits


def test_passes_side_by_side_give_the_hits_of_one(device, cpu, tmp_path):
    rng = Random(1)
    targets = [dna(rng, 60, AMINO_ACIDS) for _ in range(10)] + ["QQQQH" * 12]
    queries = [targets[i % 11][rng.randrange(20) :] for i in range(1100)]
    with patch.object(passes, "overlaps", return_value=True):
        found = hits(device, tmp_path, queries, targets)
    assert [row[:2] for row in found] == [(f"q{i}", f"t{i % 11}") for i in range(1100)]
    assert found == hits(cpu, tmp_path, queries, targets)


def test_judging_the_best_pairs_first_loses_no_hit(device, tmp_path):
    """The repeats score most, and fail the test of composition."""
    rng = Random(3)
    domain, repeat = dna(rng, 30, AMINO_ACIDS), "QQQQH" * 20
    query = dna(rng, 200, AMINO_ACIDS) + domain + dna(rng, 200, AMINO_ACIDS) + repeat
    targets = [*(repeat[i:] for i in range(5)), *(domain[i:] for i in range(5))]
    with patch.object(scanner, "_MANY_PAIRS", 0):
        found = hits(device, tmp_path, [query, domain], targets, max_hits=2)
    assert [row[:2] for row in found] == [("q0", "t5"), ("q0", "t6"), ("q1", "t5"), ("q1", "t6")]


def test_long_targets_do_not_crowd_out_a_short_relative(device, tmp_path):
    rng = Random(2)
    query = dna(rng, 300, AMINO_ACIDS)
    relative = "".join(query[at : at + 8] for at in range(0, 90, 9))
    targets = [*(dna(rng, 9000, AMINO_ACIDS) for _ in range(30)), relative]
    with patch.multiple(passes, LEAST_CANDIDATES=2, CANDIDATES_PER_HIT=0, DEEPER_SEARCH=1):
        assert [row[1] for row in hits(device, tmp_path, [query], targets)] == ["t30"]
        with patch.object(scanner, "_LENGTH_CREDIT", 0):
            assert not hits(device, tmp_path, [query], targets)
