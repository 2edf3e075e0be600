import random
import re
import shutil
import subprocess
from collections import Counter, defaultdict
from math import log
from unittest.mock import patch

import numpy as np
import parasail
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.helpers import chunk_size, dna, fasta, reverse_complement, run, saved
from workers.engine.algorithms.seeds import index as seeds
from workers.engine.algorithms.seeds import segments
from workers.engine.algorithms.seeds.depth import WINDOW_BASES, Windows
from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import MARGIN
from workers.engine.algorithms.seeds.params import IndexParams
from workers.engine.algorithms.seeds.scoring import CODES
from workers.engine.algorithms.ydrop import gapped
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.kinds.compare import genomes
from workers.engine.kinds.compare.spec import CompareParams

HOXD70 = {
    "AA": 91,
    "TT": 91,
    "CC": 100,
    "GG": 100,
    "AG": -31,
    "CT": -31,
    "AC": -114,
    "GT": -114,
    "AT": -123,
    "CG": -125,
}
HOXD70 |= {pair[::-1]: score for pair, score in HOXD70.items()}
MESSY = "ACGT" * 40 + "NRa"

patterns = st.text("0111", min_size=2, max_size=16).map("1{}1".format).filter(lambda own: 4 <= own.count("1") <= 15)


def diverged(rng, sequence, substitutions, indels=0.0, longest=8):
    letters, at = [], 0
    while at < len(sequence):
        if (luck := rng.random()) < indels / 2:
            at += rng.randint(1, longest)
        elif luck < indels:
            letters.append(dna(rng, rng.randint(1, longest)))
        else:
            letters.append(rng.choice("ACGT") if rng.random() < substitutions else sequence[at])
            at += 1
    return "".join(letters)


def mirrored(sequence):
    """The reverse complement, in the same case."""
    pairs = zip(reverse_complement(sequence), sequence[::-1], strict=True)
    return "".join(base.lower() if before.islower() else base for base, before in pairs)


def relatives(rng, length):
    """Two records each, with copies of an element, tandem repeats, an inversion and a masked stretch."""
    element, parts = dna(rng, 400), []
    for unit in (2, 7, 45, 171):
        parts += [
            dna(rng, length // 4),
            diverged(rng, element, 0.1),
            diverged(rng, dna(rng, unit) * (500 // unit), 0.1),
        ]
    targets = ["".join(parts[:6]), "".join(parts[6:9]) + dna(rng, 300).lower() + "N" * 20 + "".join(parts[9:])]
    return [diverged(rng, targets[1].upper(), 0.2, 0.01), mirrored(diverged(rng, targets[0], 0.05, 0.002, 60))], targets


def compare(device, folder, queries, targets, identity=None, **params):
    inputs = {
        "queries": [saved(folder, "queries", fasta(queries, "q"))],
        "targets": [saved(folder, "targets", fasta(targets, "t"), identity)],
    }
    return run("compare", device, inputs, **params)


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


def check_rows(result, queries, targets, gap_open=400, gap_extend=30):
    """Every row against its sequences, and no pair in two of them."""
    pairs, covered = [], (set(), set())
    for row, letters in zip(result.alignments, result.letters, strict=True):
        target_name, at, target_end, query_name, start, end, strand, score, identity, cigar, *lengths = row[:12]
        target, query = targets[int(target_name[1:])].upper(), queries[int(query_name[1:])].upper()
        assert lengths == [len(target), len(query)]
        for side, name, span in (0, target_name, range(at, target_end)), (1, query_name, range(start, end)):
            covered[side].update((name, position) for position in span)
        if strand == "-":
            query, start, end = reverse_complement(query), len(query) - end, len(query) - start
        runs, texts = [(int(length), operation) for length, operation in re.findall(r"(\d+)([=XID])", cigar)], ["", ""]
        assert "".join(f"{length}{operation}" for length, operation in runs) == cigar
        assert runs[0][1] in "=X" and runs[-1][1] in "=X" and not re.search(r"([=XID])\d+\1", cigar)
        for length, operation in runs:
            above = "-" * length if operation == "I" else target[at : at + length]
            below = "-" * length if operation == "D" else query[start : start + length]
            if operation in "ID":
                score += gap_open + gap_extend * length
            else:
                own = [HOXD70.get(a + b, -100) for a, b in zip(above, below, strict=True)]
                assert all((each > 0) == (operation == "=") for each in own)
                pairs += [(target_name, query_name, strand, at + i, start + i) for i in range(length)]
                score -= sum(own)
            texts = [texts[0] + above, texts[1] + below]
            at, start = at + length * (operation != "I"), start + length * (operation != "D")
        assert (score, at, start, letters) == (0, target_end, end, tuple(texts))
        matches = sum(length for length, operation in runs if operation == "=")
        assert identity == pytest.approx(matches / len(texts[0]), abs=1e-6)
        assert row[12:15] == ("queries", "targets", len(texts[0]))
    assert len(set(pairs)) == len(pairs)
    summary = result.summary
    assert summary.alignments == len(result.alignments)
    assert summary.target_covered == round(len(covered[0]) / sum(map(len, targets)), 6)
    assert summary.query_covered == round(len(covered[1]) / sum(map(len, queries)), 6)


def genome_of(device, sequence, start=MARGIN):
    codes = np.zeros((start + len(sequence) + MARGIN) // 64 * 64 + 64, np.uint8)
    codes[start:][: len(sequence)] = CODES[np.frombuffer(sequence.encode(), np.uint8)]
    return Genome.load(device, pa.array(["r"]), np.array([start]), np.array([start + len(sequence)]), codes)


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
