"""Variants, the regions in which they are called, and SNP distances."""

import random
from itertools import combinations
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.genomes import check_rows, compare, diverged, either_report, isolates_of, mirrored
from tests.support.helpers import dna
from tests.support.isolates import changed, draft, left_aligned, plant, shuffled
from workers.engine.algorithms.variants import words
from workers.engine.algorithms.variants.distances import BASE_BITS, Genotype, distances
from workers.engine.kinds.compare import genomes


def variants_of(result, number=0):
    return [row[2:5] for row in result.variants if row[0] == f"i{number}"]


def snp(genome, at):
    return at, genome[at], {"A": "C"}.get(genome[at], "A")


@either_report
def test_planted_variants_and_distances_in_any_order_and_on_either_strand(device, tmp_path, report):
    rng = random.Random(4)
    genome = "".join(dna(rng, 500) + dna(rng, rng.randint(1, 4)) * 6 for _ in range(40))
    planted = [plant(rng, genome, 25, 25, apart=100) for _ in range(4)]
    isolates = [[own[:7050], own[7050:]] for own, _ in planted]
    result = isolates_of(device, tmp_path, isolates, [genome], report=report)
    for number, (_, changes) in enumerate(planted):
        assert variants_of(result, number) == [left_aligned(genome, *change) for change in changes]
        assert result.genomes[number][4:] == (25, 25)
    for file, _, _, ref, alt, kind, query, at in result.variants:
        assert kind == ("snp", "deletion", "insertion")[(len(ref) > 1) + 2 * (len(alt) > 1)]
        assert isolates[int(file[1])][int(query[1])][at] == alt[0]

    def bases(changes):
        known = dict(enumerate(genome))
        for at, ref, alt in (left_aligned(genome, *change) for change in changes):
            known[at] = alt[0]
            for deleted in range(at + 1, at + len(ref)):
                del known[deleted]
        return known

    pairs = combinations(enumerate(bases(changes) for _, changes in planted), 2)
    assert result.distances == [
        (f"i{i}", f"i{j}", sum(a[at] != b[at] for at in a.keys() & b), len(a.keys() & b)) for (i, a), (j, b) in pairs
    ]
    other = isolates_of(device, tmp_path, [shuffled(rng, own) for own in isolates], [genome], report=report)
    assert (other.genomes, other.distances, other.regions) == (result.genomes, result.distances, result.regions)
    assert [row[:6] for row in other.variants] == [row[:6] for row in result.variants]


@either_report
def test_no_variant_comes_from_n_or_from_an_indel_at_a_contigs_end(device, tmp_path, report):
    rng = random.Random(5)
    genome = dna(rng, 12_000)
    holes = [(500 * (i + 1), size, "N" * max(size + i % 3 - 1, 1)) for i, size in enumerate([1, 2, 3, 9, 25, 60, 200])]
    snps = [snp(genome, at) for at in (5, 520, 2540, 4994)]
    first = changed(genome[:5000], [*snps, *((at, genome[at : at + size], alt) for at, size, alt in holes)])
    ends = [genome[at : at + 400] + genome[at + 401 : at + 402 + at % 7] for at in range(5000, 11_500, 500)]
    genome += "GCTGAAAATCTTTTTCA"
    ends.append(genome[-400:-14] + "C" + genome[-14:-4])  # without a gap, its end is 1X3=3X4=
    result = isolates_of(device, tmp_path, [[first, *ends], [genome]], [genome], report=report)
    assert [own for own in variants_of(result) if len(own[1]) == len(own[2]) or own[0] < 5000] == snps
    covered = {at for file, _, start, end in result.regions if file == "i0" for at in range(start, end)}
    assert not covered & {at + size // 2 for at, size, _ in holes if size != 2}
    assert result.distances == [("i0", "i1", 4, len(covered))]


@either_report
def test_a_snp_too_near_an_end_or_n_to_call_is_not_compared(device, tmp_path, report):
    rng = random.Random(21)
    genome = dna(rng, 8000)
    sites = [1000 * (after + 1) + own for after in range(7) for own in (-1 - after, 20 + after)]
    own = changed(genome, [snp(genome, at) for at in sites])
    contigs = [own[start + 20 : start + 1000] for start in range(0, 8000, 1000)]
    result = isolates_of(device, tmp_path, [contigs, [("N" * 20).join(contigs)]], [genome], report=report)
    for number in range(2):
        spans = [range(*row[2:]) for row in result.regions if row[0] == f"i{number}"]
        covered = [at for at in sites if any(at in span for span in spans)]
        assert [at for at, _, _ in variants_of(result, number)] == covered
        assert covered == sites[8:] if number == 0 else {*covered} >= {*sites[8:]}


@either_report
def test_no_snp_comes_from_chance_matches_under_n_or_in_a_replaced_stretch(device, tmp_path, report):
    """Skipping 150 N by two gaps costs less than pairing them, and the gaps then take in what matches by chance."""
    rng = random.Random(16)
    genome, changes, snps = dna(rng, 31_000), [], []
    for at in range(1000, 31_000, 1000):
        size = rng.randint(135, 200) if at % 3000 else rng.randint(40, 150)
        changes.append((at, genome[at : at + size], "N" * (size + at % 7) if at % 3000 else dna(rng, size)))
        snps += [snp(genome, own) for own in ((at - 9, at + size + 8) if at % 3000 else (at - 40, at + size + 40))]
    result = isolates_of(device, tmp_path, [[changed(genome, changes + snps)]], [genome], report=report)
    assert variants_of(result) == snps


@either_report
def test_a_snp_is_found_where_one_contig_takes_over_from_another_or_a_repeat_ends(device, tmp_path, report):
    rng = random.Random(17)
    a, b, c, element = (dna(rng, 2000) for _ in range(4))
    genome = a + element + b + element + c
    snps = [snp(genome, at) for at in (1990, 4009, 5003, 8995, 9002)]
    own = changed(genome, snps)
    contigs = [own[:2077], own[3923:5000], own[4923:6077], own[7923:9000], own[8923:]]
    assert variants_of(isolates_of(device, tmp_path, [contigs], [genome], report=report)) == snps


@either_report
def test_a_copy_of_a_repeat_gives_variants_only_where_its_flanks_place_it(device, tmp_path, report):
    rng = random.Random(6)
    a, b, c, element = (dna(rng, 1500) for _ in range(4))
    genome = a + element + b + changed(element, [snp(element, 300)]) + c
    own = changed(genome, snps := [snp(genome, at) for at in (700, 2500, 5400, 6500)])
    whole, collapsed, ending_inside = [own], [own[:1500], own[1500:3000], own[3000:4500], own[6000:]], [own[:5600]]
    result = isolates_of(device, tmp_path, [whole, collapsed, ending_inside], [genome], report=report)
    assert [variants_of(result, number) for number in range(3)] == [snps, [snps[0], snps[3]], snps[:2]]
    assert [row[2] for row in result.distances] == [0, 0, 0]


def test_a_failed_assembly_is_named_since_it_seems_close_to_all(device, tmp_path):
    rng = random.Random(18)
    genome = dna(rng, 10_000)
    isolates = [[plant(rng, genome, 20, 0)[0][:size]] for size in (10_000, 8000, 2000)]
    [warning] = isolates_of(device, tmp_path, isolates, [genome], report="best").warnings
    assert warning.startswith("i2: the regions cover under 75%")


@either_report
def test_a_contig_that_goes_to_a_paralog_adds_no_snps(device, tmp_path, report):
    """The reference has lost one of the strain's two copies, and the draft has the other only in short pieces."""
    rng = random.Random(20)
    a, b, c, gene = dna(rng, 4000), dna(rng, 4000), dna(rng, 4000), dna(rng, 1200)
    paralog, reference = diverged(rng, gene, 0.04), diverged(rng, a + gene + b + c, 0.05)
    finished = a + gene + b + paralog + c
    a = changed(a, [snp(a, at) for at in (1000, 2000, 2001, 2010)])
    contigs = [a, b, c, mirrored(paralog), *(gene[at : at + 31] for at in range(len(gene) - 30))]
    result = isolates_of(device, tmp_path, [[finished], contigs], [reference], report=report)
    assert len({*variants_of(result, 0)} ^ {*variants_of(result, 1)}) > 30
    assert (result.distances[0][2], result.warnings) == (4, [])


@pytest.mark.parametrize("seed", range(3))
def test_distances_leave_out_just_the_snps_whose_word_the_other_has(cpu, tmp_path, seed):
    rng = random.Random(seed)
    element = dna(rng, 500)
    copies = [diverged(rng, element, 0.03) for _ in range(5)]
    flanks = [dna(rng, 700) + "N" * (number == 2) + dna(rng, 50) for number in range(6)]

    def genome(rate):
        parts = (flank + rng.choice(copies) for flank in flanks)
        return diverged(rng, "".join(parts) + flanks[0][::-1], rate, rate / 5, 3)

    isolates = [shuffled(rng, draft(rng, genome(rate), 4)) for rate in (0, 0, 0.003, 0.003, 0.03)]
    with patch.object(words, "_TASK_CODES", 200):
        result = isolates_of(cpu, tmp_path, isolates, [genome(0.01)], report="best")
    texts = {f"i{number}": " ".join([*own, *map(mirrored, own)]) for number, own in enumerate(isolates)}
    bases, left_out = {name: {} for name in texts}, 0
    for file, _, start, end in result.regions:
        bases[file] |= dict.fromkeys(range(start, end), (None, "none"))
    for file, _, position, _, alt, kind, query, at in result.variants:
        if kind == "snp":
            contig = isolates[int(file[1])][int(query[1:].partition("|")[0])]
            start, end = contig.rfind("N", 0, at) + 1, (contig + "N").find("N", at)
            first = min(max(at - 15, start), end - 31)
            bases[file][position] = alt, contig[first : first + 31] if first >= start else "none"
    for a, b, snps, compared in result.distances:
        pairs = [(bases[a][at], bases[b][at]) for at in bases[a].keys() & bases[b]]
        differences = [own[1] in texts[b] or other[1] in texts[a] for own, other in pairs if own[0] != other[0]]
        assert (snps, compared) == (differences.count(False), len(pairs) - sum(differences))
        left_out += sum(differences)
    assert left_out > 50


def test_distances_against_a_plain_count(cpu):
    """With several bases at a position, and holes everywhere."""
    rng = random.Random(19)
    genomes = [
        {at: rng.choice([0, 0, 0, 1, 2, 3]) for at in range(200) if rng.random() < share} for share in (0, *[0.8] * 40)
    ]
    genotypes = [
        Genotype(
            np.array([at << BASE_BITS | base for at, base in own.items() if base], np.int64),
            np.flatnonzero(np.diff([at in own for at in range(-1, 201)])),
        )
        for own in genomes
    ]
    pairs = [(sum(a[at] != b[at] for at in a.keys() & b), len(a.keys() & b)) for a, b in combinations(genomes, 2)]
    assert list(zip(*distances(cpu, genotypes), strict=True)) == pairs


@settings(max_examples=25)
@given(
    seed=st.integers(0, 2**32),
    params=st.sampled_from(
        [{}, {}, {"step": 3}, {"ydrop": 0}, {"gap_open": 0, "gap_extend": 90}, {"min_score": 20_000}]
    ),
)
def test_any_rearranged_draft_gives_true_rows_and_variants_that_rebuild_it(cpu, folder, seed, params):
    rng = random.Random(seed)
    element = dna(rng, 700)

    def part():
        tandem = diverged(rng, dna(rng, rng.choice([1, 3, 30, 200])) * rng.randint(2, 12), 0.02)
        return rng.choice([tandem, element, mirrored(element), dna(rng, 300).lower(), "N" * rng.randint(1, 150)])

    targets = ["".join(dna(rng, rng.randint(1, 1200)) + part() for _ in range(size)) for size in (5, 2)]
    rate = rng.choice([0, 0.003, 0.03, 0.12])
    queries = draft(rng, diverged(rng, "".join(targets).upper(), rate, rate / 5, rng.choice([3, 100])) + element, 4)
    result = isolates_of(cpu, folder, [queries, shuffled(rng, queries)], targets, report="best", **params)
    assert result.genomes[0][1:] == result.genomes[1][1:]
    assert variants_of(result, 0) == variants_of(result, 1)
    for _, name, start, end in (row for row in result.regions if row[0] == "i0"):
        target = targets[int(name[1:])].upper()
        own = [row[2:5] for row in result.variants if row[:2] == ("i0", name) and start <= row[2] < end]
        assert own == [left_aligned(target, *change) for change in own]
        bases = list(target[start:end])
        for at, ref, alt in own:
            bases[at - start] = alt if len(ref) == len(alt) else bases[at - start] + alt[1:]
        assert any("".join(bases) in query or "".join(bases) in mirrored(query) for query in queries)
    result = compare(cpu, folder, queries, targets, report="best", keep_letters=True, **params)
    check_rows(result, queries, targets, params.get("gap_open", 400), params.get("gap_extend", 30))


def test_many_variants_are_the_same_on_each_device(gpu, cpu, tmp_path):
    """Enough for the sorts to run on the card, in several groups."""
    rng = random.Random(11)
    genome = dna(rng, 60_000)
    isolates = [draft(rng, diverged(rng, genome, 0.06, 0.001), 5) for _ in range(4)]
    with patch.object(genomes, "GROUP_BASES", 100_000):
        ours, theirs = (isolates_of(own, tmp_path, isolates, [genome], report="best") for own in (gpu, cpu))
    assert len(ours.variants) > 9000
    assert vars(ours) | {"progress": None} == vars(theirs) | {"progress": None}
