"""All local alignments, with gaps and among repeats."""

import random
import re
import shutil
import subprocess
from unittest.mock import patch

import numpy as np
import parasail
import pytest

from tests.support.genomes import HOXD70, check_rows, compare, diverged, mirrored, relatives
from tests.support.helpers import chunk_size, dna
from workers.engine.algorithms.seeds import index as seeds
from workers.engine.algorithms.seeds import segments
from workers.engine.algorithms.seeds.depth import WINDOW_BASES
from workers.engine.algorithms.ydrop import gapped
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.kinds.compare import genomes
from workers.engine.kinds.compare.spec import CompareParams


@pytest.mark.parametrize(("substitutions", "gaps"), [(0.02, (400, 30)), (0.3, (400, 30)), (0.2, (0, 90))])
def test_an_alignment_of_many_tiles_has_smith_watermans_score(device, tmp_path, substitutions, gaps):
    """Its masked stretch has no anchors, and is longer than a tile."""
    rng, matrix = random.Random(1), parasail.matrix_create("ACGT", 0, 0)
    for pair, score in HOXD70.items():
        matrix.set_value(*map("ACGT".index, pair), score)
    shared = dna(rng, 12_000)
    query = dna(rng, 700) + diverged(rng, shared, substitutions, 0.01) + dna(rng, 900)
    target = dna(rng, 500) + shared[:3000] + shared[3000:8000].lower() + shared[8000:] + dna(rng, 600)
    result = compare(device, tmp_path, [mirrored(query)], [target], gap_open=gaps[0], gap_extend=gaps[1])
    check_rows(result, [mirrored(query)], [target], *gaps)
    best = parasail.sw_scan_32(query, target.upper(), sum(gaps), gaps[1], matrix).score
    assert [row[6:8] for row in result.alignments] == [("-", best)]


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(("gap", "ydrop", "count"), [(300, 9400, 1), (301, 9400, 2), (1900, 60_000, 1), (1, 0, 2)])
def test_ydrop_decides_which_gaps_are_crossed(device, tmp_path, side, gap, ydrop, count):
    rng = random.Random(gap)
    before, after = dna(rng, 2500), dna(rng, 2000)
    sides = [[before + after], [before + "N" * gap + after]]
    result = compare(device, tmp_path, sides[side], sides[1 - side], ydrop=ydrop)
    check_rows(result, sides[side], sides[1 - side])
    assert len(result.alignments) == count


@pytest.mark.slow
@pytest.mark.parametrize("rounds", [1, gapped.ROUNDS])
def test_rows_among_repeats_and_the_same_on_each_device(device, cpu, tmp_path, rounds):
    queries, targets = relatives(random.Random(2), 8000)
    with patch.object(gapped, "ROUNDS", rounds):
        result = compare(device, tmp_path, queries, targets)
        assert result.alignments == compare(cpu, tmp_path, queries, targets).alignments
    check_rows(result, queries, targets)
    assert len(result.alignments) > 30
    assert result.sequences == [
        (role, f"{role[0]}{i}", len(record))
        for role, records in (("targets", targets), ("queries", queries))
        for i, record in enumerate(records)
    ]


@pytest.mark.skipif(not shutil.which("lastz"), reason="needs lastz")
@pytest.mark.parametrize("is_gapped", [False, True])
def test_against_lastz(device, tmp_path, is_gapped):
    rng = random.Random(3)
    target = "".join(dna(rng, 4000) + dna(rng, 200).lower() for _ in range(40))
    blocks = [diverged(rng, target[at : at + 3000], rng.uniform(0.05, 0.4), 0.015) for at in range(0, 168_000, 3000)]
    query = "".join(rng.choice([block, mirrored(block)]) + dna(rng, 500) for block in blocks)
    ours = [row[:8] for row in compare(device, tmp_path, [query], [target], gapped=is_gapped).alignments]
    columns = "--format=general-:name1,zstart1,end1,name2,zstart2+,end2+,strand2,score"
    command = ["lastz", "targets", "queries", columns, "--gapped" if is_gapped else "--nogapped"]
    lines = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True).stdout.splitlines()
    theirs = [tuple(int(field) if field.isdigit() else field for field in line.split()) for line in lines]
    assert len(ours) == pytest.approx(len(theirs), rel=0.01)
    ours, theirs = (
        {at for row in rows for at in range(*row[1:3])} if is_gapped else set(rows) for rows in (ours, theirs)
    )
    assert len(ours & theirs) >= 0.99 * max(len(ours), len(theirs), 500)


@pytest.mark.parametrize("is_gapped", [False, True])
def test_blocks_groups_and_room_change_nothing(device, cpu, tmp_path, monkeypatch, is_gapped):
    queries, targets = relatives(random.Random(4), 3000)
    queries, targets = [*queries, "", queries[0][1000:2500]], [*targets, "AC" * 400]
    params = {"gapped": is_gapped, "max_seed_count": 150, "max_depth": 1}
    whole = compare(cpu, tmp_path, queries, targets, **params)
    monkeypatch.setattr(seeds, "BLOCK_BASES", 2048)
    monkeypatch.setattr(genomes, "GROUP_BASES", 1)
    monkeypatch.setattr(segments, "_LEAST_THINNED", 10)
    monkeypatch.setattr(segments, "_FEW_SEGMENTS", 3)
    monkeypatch.setattr(segments, "_LEAST_SORTED_SEEDS", 0)
    monkeypatch.setattr(device.kernels(seeds.__package__), "TASK_HITS", 3200)
    monkeypatch.setattr(device.kernels(gapped.__package__), "tiles_at_once", lambda _: 3)
    with chunk_size(1000), patch.object(type(device), "resident_bytes", 0):
        cut = compare(device, tmp_path, queries, targets, **params)
    assert vars(cut) | {"progress": None} == vars(whole) | {"progress": None}
    assert len(whole.warnings) == 2
    assert cut.progress == sorted(cut.progress) and np.diff([0, *cut.progress, 1]).max() < 0.3


def test_the_order_of_records_changes_nothing(device, tmp_path):
    queries, targets = relatives(random.Random(10), 3000)
    targets[1] += "CA" * 700 + targets[0][:200]

    def rows(order):
        result = compare(device, tmp_path, queries[::order], targets[::order])
        return sorted((*row[1:3], *row[4:]) for row in result.alignments), result.warnings

    assert (forward := rows(1)) == rows(-1)
    assert forward[1]


def test_reads_go_in_groups_that_fit(device, tmp_path):
    genome = dna(random.Random(11), 3000)
    with patch.object(device, "memory_budget", 400_000), patch.object(type(device), "workspace_bytes", 2**23):
        result = compare(device, tmp_path, [genome[at : at + 150] for at in range(400)], [genome], gapped=False)
    assert (result.summary.query_covered, result.summary.indels) == (1, None)


@pytest.mark.parametrize("is_gapped", [False, True])
def test_a_weak_alignment_beside_a_deep_repeat_is_kept(device, tmp_path, is_gapped):
    rng = random.Random(12)
    element, unique = dna(rng, 300), dna(rng, 90)
    target = "".join(dna(rng, 50) + "N" * 120 + element for _ in range(60))
    query = ("N" * 400).join([element, unique, element])
    result = compare(device, tmp_path, [query], [target, unique], max_depth=1, gapped=is_gapped)
    assert "max_depth=1" in result.warnings[0]
    assert [row[9] for row in result.alignments if row[0] == "t1"] == ["90="]


def test_a_genome_against_itself(device, tmp_path):
    genome = dna(random.Random(6), 200_000)
    result = compare(device, tmp_path, [genome], [genome])
    best = max(result.alignments, key=lambda row: row[7])
    assert (best[7], best[9]) == (sum(HOXD70[base * 2] for base in genome), "200000=")
    assert (result.summary.target_covered, result.warnings) == (1, [])


def test_repeats_are_bounded_and_reported(device, tmp_path):
    rng = random.Random(7)
    satellite = diverged(rng, dna(rng, 171) * 100, 0.1, 0.001)
    for is_gapped in (False, True):
        result = compare(device, tmp_path, [satellite], [satellite], max_depth=2, gapped=is_gapped)
        (warning,) = result.warnings
        assert "max_depth=2" in warning and "'q0'" in warning
        assert f"{len(satellite)}=" in [row[9] for row in result.alignments]
        assert sum(row[2] - row[1] for row in result.alignments) < 8 * WINDOW_BASES

    sequence = dna(rng, 500) + "A" * 9000 + dna(rng, 500)
    result = compare(device, tmp_path, [sequence], [sequence])
    assert [row[9] for row in result.alignments if row[15]] == ["10000="]
    assert len(result.alignments) < 200
    (warning,) = result.warnings
    assert re.match(r"skipped (8,9|9,0)\d\d of .* 500 times \(max_seed_count\)", warning)


def test_refusals_and_no_queries(device, tmp_path):
    for queries, targets, cause in [
        (["MKVLE"], ["ACGT"], "queries"),
        (["ACGT"], [""], "no bases"),
        (["A"], [], "no bases"),
    ]:
        with pytest.raises(InputError, match=cause):
            compare(device, tmp_path, queries, targets)
    with pytest.raises(InputError, match="SEQWARP_MAX_GENOME_BASES"):
        compare(device, tmp_path, ["A"], ["ACGT" * 9], limits=Limits(max_genome_bases=30))
    with patch.object(device, "memory_budget", 3000), pytest.raises(InputError, match="SEQWARP_MEMORY_BUDGET"):
        compare(device, tmp_path, ["A"], ["ACGT" * 900])
    for bad in (
        {"seed": "111"},
        {"seed": "01111"},
        {"seed": "11T11"},
        {"seed": "1" * 16},
        {"gap_extend": 1},
        {"keep_variants": True, "gapped": False},
    ):
        with pytest.raises(ValueError, match=next(iter(bad))):
            CompareParams(**bad)
    result = compare(device, tmp_path, [], ["ACGT"])
    assert (result.alignments, result.summary.identity, len(result.warnings)) == ([], None, 1)
