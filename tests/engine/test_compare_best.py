"""One-to-one alignments, the chains that find them, and ANI."""

import random
import re
from unittest.mock import patch

import pytest

from tests.support.genomes import check_rows, compare, diverged, either_report, isolates_of, mirrored, relatives
from tests.support.helpers import dna
from workers.engine.algorithms.chains import aligner
from workers.engine.algorithms.variants import calling


@either_report
def test_diverged_copies_of_a_repeat_do_not_lower_the_identity(device, tmp_path, report):
    rng = random.Random(1)
    element = dna(rng, 600)
    genome = "".join(dna(rng, 1500) + diverged(rng, element, 0.1) for _ in range(5))
    result = compare(device, tmp_path, [genome], [genome], report=report)
    assert [row[9] for row in result.alignments if row[15]] == [f"{len(genome)}="]
    assert len(result.alignments) == {"all": 21, "best": 1}[report]
    assert (result.summary.identity, result.summary.ani, result.genomes) == (1, 1, [("queries", 1, 1, 1, 0, 0)])
    assert bool(result.letters) == (report == "all")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_best_rows_are_true_and_use_each_base_once(device, cpu, tmp_path, seed):
    rng = random.Random(seed)
    queries, targets = relatives(rng, 6000)
    queries += [diverged(rng, targets[0][1000:5000].upper(), 0.01, 0.003, 30), targets[1][:900].upper() * 2]
    result = compare(device, tmp_path, queries, targets, report="best", keep_letters=True)
    check_rows(result, queries, targets)
    for side in (0, 3):
        bases = [(row[side], at) for row in result.alignments for at in range(*row[side + 1 : side + 3])]
        assert len(set(bases)) == len(bases)
    matches = sum(int(count) for row in result.alignments for count in re.findall(r"(\d+)=", row[9]))
    assert result.summary.identity == round(matches / sum(row[14] for row in result.alignments), 6)
    assert result.genomes[0][2:4] == (result.summary.query_covered, result.summary.target_covered)
    everything = compare(cpu, tmp_path, queries, targets)
    assert result.genomes[0][1:4] == pytest.approx(everything.genomes[0][1:4], abs=0.02)


def test_the_weaker_of_two_that_overlap_is_cut_back(device, tmp_path):
    rng = random.Random(2)
    target = dna(rng, 5000)
    result = compare(device, tmp_path, [mirrored(target[2000:4000]), target[:3000]], [target], report="best")
    assert [row[1:7] for row in result.alignments] == [(3000, 4000, "q0", 0, 1000, "-"), (0, 3000, "q1", 0, 3000, "+")]


@pytest.mark.parametrize("substitutions", [0.01, 0.1, 0.25])
def test_chains_and_leftovers_join_into_the_alignment_that_all_finds(device, tmp_path, substitutions):
    """Chains cannot cross the masked stretch, nor the diverged one."""
    rng = random.Random(3)
    a, b, c, d, e = (dna(rng, 2500) for _ in range(5))
    query = diverged(rng, a + b + c + diverged(rng, d, 0.35, 0.02) + e, substitutions, 0.004, 40)
    target = a + b.lower() + c + d + e
    best, every = (compare(device, tmp_path, [mirrored(query)], [target], report=own) for own in ("best", "all"))
    assert [row[:7] for row in best.alignments] == [row[:7] for row in every.alignments]
    assert best.alignments[0][7] == pytest.approx(every.alignments[0][7], rel=0.002)


def test_leftovers_give_the_same_on_any_number_of_threads(device, cpu, tmp_path):
    queries, targets = relatives(random.Random(14), 9000)
    whole = compare(cpu, tmp_path, queries, targets, report="best")
    with (
        patch.multiple(aligner, _LEAST_PART_SEGMENTS=2, _TASK_SEGMENTS=2),
        patch.object(calling, "_TASK_RUNS", 2),
        patch.object(device, "threads", 5),
    ):
        shared = compare(device, tmp_path, queries, targets, report="best")
    assert len(whole.alignments) == 2
    assert vars(shared) | {"progress": None} == vars(whole) | {"progress": None}


def test_only_a_vast_genome_is_searched_without_transitions(device, tmp_path):
    rng = random.Random(15)
    genome = dna(rng, 4000)
    gene = "".join("GTAC"["ACGT".index(base)] if at % 9 == 0 else base for at, base in enumerate(genome[:900]))
    isolates, asked = [[gene], [gene, dna(rng, 9000)]], {"report": "best", "seed": "1" * 12}
    assert [row[3] for row in isolates_of(device, tmp_path, isolates, [genome], **asked).genomes] == [0.22475] * 2
    with patch.object(aligner, "MOST_HITS", 20):
        assert [row[3] for row in isolates_of(device, tmp_path, isolates, [genome], **asked).genomes] == [0.22475, 0]


@either_report
def test_an_unrelated_or_empty_file_has_no_figures(device, tmp_path, report):
    rng = random.Random(7)
    genome = dna(rng, 10_000)
    isolates = [[genome[:5000]], [], [dna(rng, 9000), genome[:600]], [genome[5000:]]]
    result = isolates_of(device, tmp_path, isolates, [genome], report=report)
    assert [row[1:] for row in result.genomes] == [
        (1, 1, 0.5, 0, 0),
        (None, None, 0, None, None),
        (None, 0.0625, 0.06, None, None),
        (1, 1, 0.5, 0, 0),
    ]
    assert {row[2] for row in result.distances} == {None}
    assert (result.summary.ani, result.summary.snps) == (None, None)
    assert any(warning.startswith("i1 and 1 more: too little") for warning in result.warnings)


def test_distant_relatives_of_lost_genes_are_no_part_of_ani(device, tmp_path):
    rng = random.Random(8)
    core, phage = dna(rng, 9000), dna(rng, 1500)
    result = isolates_of(device, tmp_path, [[core, diverged(rng, phage, 0.35)]], [core, phage])
    assert (result.summary.ani, result.variants) == (1, [])
    assert result.summary.identity < 0.98 and result.genomes[0][2] > 0.99


@pytest.mark.parametrize("indels", [0, 0.0002])
def test_the_best_alignment_crosses_a_long_microsatellite(device, tmp_path, indels):
    """Its own few changes give seeds on many wrong diagonals."""
    rng = random.Random(13)
    genome = dna(rng, 3000) + diverged(rng, "CAG" * 20_000, 0.004) + dna(rng, 3000)
    result = compare(device, tmp_path, [diverged(rng, genome, 0, indels)], [genome], report="best")
    assert [row[1:3] for row in result.alignments] == [(0, len(genome))]
