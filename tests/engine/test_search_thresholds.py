"""Which pairs are hits: repeats, composition, copies and short queries."""

import random
from unittest.mock import patch

import numpy as np
import pytest

from tests.support.helpers import dna
from tests.support.pairwise import AMINO_ACIDS
from tests.support.searches import MATRICES, NATURAL, PLAIN, codes, gapped_score, ranked, search, table
from workers.engine.algorithms.bias.interface import Model, bias_kernels
from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.dp.scoring import PROTEIN_LETTERS, protein_scoring
from workers.engine.algorithms.hits import passes
from workers.engine.algorithms.hits.interface import Sequences
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.algorithms.statistics.karlin_altschul import KARLIN_ALTSCHUL

MODES = ["fast", "exhaustive", "gapless", "seeded"]


def spans(device, sequences):
    lengths = np.array([len(sequence) for sequence in sequences])
    encoded = protein_scoring("BLOSUM62", 0, 0).codes[codes("\0".join([*sequences, ""]))]
    return Spans(device.upload(encoded), (lengths + 1).cumsum() - lengths - 1, lengths)


def masked(device, sequences, matrix="BLOSUM62"):
    encoded, offsets, _ = spans(device, sequences)
    given = Sequences(encoded, device.upload(np.append(offsets, len(encoded))))
    found = bias_kernels(device).mask_repeats(device, Model.of(matrix), given)
    return PROTEIN_LETTERS[device.download(found)].tobytes().decode().split(".")[:-1]


def plainly_masked(sequence):
    letters, scores = list(sequence), table("BLOSUM62")[np.ix_(codes(sequence), codes(sequence))]

    def follow(gains, start, threshold):
        score = 0
        for i, gain in enumerate(gains, start):
            score = min(score + gain, threshold)
            if score <= 0:
                score, start = 0, i + 1
            elif score == threshold:
                letters[start : i + 1] = "X" * (i + 1 - start)

    for period in range(1, 17):
        follow(scores.diagonal(-period), period, 38)
    odds = np.pad((32 * np.exp(0.3176 * scores)).round() / 32, [(0, 0), (16, 0)], constant_values=1)
    follow((round(256 * (np.log(row[i : i + 16].mean()) - 0.1)) for i, row in enumerate(odds)), 0, 12 * 256)
    return "".join(letters)


def lambda_ratio(query, target, matrix="BLOSUM62"):
    p, q = (np.array([each.count(letter) for letter in AMINO_ACIDS]) for each in (query, target))
    scores = table(matrix)[np.ix_(codes(AMINO_ACIDS), codes(AMINO_ACIDS))] * KARLIN_ALTSCHUL[matrix][None].lambda_

    ratios = np.linspace(0.5, 1, 1025)
    return ratios[p @ np.expm1(ratios[:, None, None] * scores) @ q <= 0].max(initial=0.5)


def pairs(result):
    return [row[:2] for row in result.hits]


@pytest.mark.parametrize("matrix", MATRICES)
def test_a_repeat_is_masked_and_its_flanks_are_not(device, matrix):
    [found] = masked(device, [PLAIN[:45] + "pQ" * 20 + PLAIN[45:]], matrix)
    assert (found[:40], found[49:85], found[95:]) == (PLAIN[:40], "X" * 36, PLAIN[55:])


def test_a_stretch_that_is_rich_in_a_letter_is_masked_though_it_has_no_period(device):
    rich = "PATIPVPPQAPTYAPPSPLANPYTPEPKLPTHPLPPGPHQPDAVPNPYKMPSAPPTEPMLPWSPRPFPVCPP"
    [found] = masked(device, [PLAIN + rich + PLAIN])
    assert found.count("X") > 40
    assert (found[:85], found[-80:]) == (PLAIN[:85], PLAIN[-80:])


def test_masks_against_plain_python(device):
    rng = random.Random(0)
    pieces = [
        lambda n: dna(rng, n, NATURAL + "XBU*"),
        lambda n: dna(rng, 3 * n, NATURAL + "PST" * 500),
        lambda n: dna(rng, n, NATURAL) * 4,
    ]
    sequences = ["".join(rng.choice(pieces)(rng.randrange(22)) for _ in range(rng.randrange(6))) for _ in range(60)]
    sequences += ["", "Q" * 8, "Q" * 8, "Q" * 9, "W" * 5]
    found = masked(device, sequences)
    assert found == list(map(plainly_masked, sequences))
    assert found[-3:] == ["Q" * 8, "Q" + "X" * 8, "WXXXX"]


@pytest.mark.parametrize("matrix", ["BLOSUM62", "PAM30", "PAM250"])
def test_lambda_ratios_against_floating_point(device, matrix):
    rng = random.Random(1)
    letters = [NATURAL + "XB" * 50 + rng.choice(["C", "EK", "ILV", "W"]) * rng.randrange(300) for _ in range(50)]
    queries, targets = ([dna(rng, rng.choice([1, 33, 400]), own) for own in letters] for _ in range(2))
    queries, targets = [*queries, "", "XXX", "W" * 200_000], [*targets, PLAIN, PLAIN, "W" * 200_000]
    found = bias_kernels(device).lambda_ratios(device, Model.of(matrix), spans(device, queries), spans(device, targets))
    expected = np.array([lambda_ratio(*pair, matrix) for pair in zip(queries, targets, strict=True)])
    assert found == pytest.approx(128 * expected - 0.5, abs=0.6)
    assert len(set(found)) > 10


@pytest.mark.parametrize("max_evalue", [1e-3, 1, 100])
def test_hits_are_exactly_the_pairs_that_meet_the_thresholds(device, tmp_path, max_evalue):
    rng = random.Random(4)
    query = dna(rng, 120, AMINO_ACIDS) + "SP" * 20
    pieces = [query[at : at + length] for at in (3, 50, 100, 125) for length in range(3, 30)]
    targets = [piece + dna(rng, rng.choice([0, 0, 20, 500]), AMINO_ACIDS) for piece in pieces]
    statistics, plain = Statistics.of_protein("BLOSUM62", 11, 1, False, sum(map(len, targets))), plainly_masked(query)

    def score(query, target, mask):
        scores = [gapped_score(query, target)]
        if mask:
            scores.append(int(gapped_score(plain, target) * int(128 * lambda_ratio(plain, target)) / 128 + 0.5))
        return scores[0] * (statistics.evalues(min(scores), len(query), len(target)) <= max_evalue)

    for mask in False, True:
        expected = ranked([query], targets, lambda *pair, mask=mask: score(*pair, mask))
        # With so few candidates, masking removes most of the first that are tried.
        with patch.multiple(passes, LEAST_CANDIDATES=1, CANDIDATES_PER_HIT=2):
            for most in (300, 12):
                params = {"mode": "exhaustive", "max_evalue": max_evalue, "mask": mask, "max_hits": most}
                result = search(device, tmp_path, [query], targets, **params)
                assert [row[:3] for row in result.hits] == expected[:most]
                assert bool(result.warnings) == (len(expected) > most)


@pytest.mark.slow
@pytest.mark.parametrize("stretch", ["", "Q", "PST"])
def test_chance_hits_are_about_as_many_as_predicted(cpu, tmp_path, stretch):
    """Each protein is rich in some amino acids, and may have a stretch of few."""
    rng = random.Random(2)

    def protein():
        letters = NATURAL + rng.choice(["C", "EK", "ILF"]) * rng.randrange(130)
        return dna(rng, 300, letters) + (dna(rng, 30, stretch) if stretch else "")

    queries, targets = [protein() for _ in range(100)], [protein() for _ in range(200)]
    assert len(search(cpu, tmp_path, queries, targets, max_evalue=1, mask=False).hits) > 250
    assert 50 <= len(search(cpu, tmp_path, queries, targets, max_evalue=1).hits) <= 130


@pytest.mark.parametrize("mode", MODES)
def test_a_protein_of_low_complexity_finds_its_copies_and_no_others(device, tmp_path, mode):
    rng = random.Random(3)
    queries = ["M" + dna(rng, 60, "RRRRS"), "M" + "GPP" * 60, "MPEEVK" * 20]
    near = [query[5:30] + "W" + query[31:-5] for query in queries]
    # Each holds most of a query, and comes before its copies, so it would win a tie.
    decoys = [dna(rng, 400, NATURAL) + query[1:-1] for query in queries for _ in range(6)]
    targets = [*decoys, *(dna(rng, 100, NATURAL) for _ in range(20)), *queries, *near]
    with patch.multiple(passes, LEAST_CANDIDATES=4, CANDIDATES_PER_HIT=0, DEEPER_SEARCH=1):
        found = search(device, tmp_path, queries, targets, mode=mode, max_evalue=1e-20)
    assert pairs(found) == [(f"q{i}", f"t{first + i}") for i in range(3) for first in (38, 41)]


@pytest.mark.parametrize("mode", MODES)
def test_a_protein_of_repeats_keeps_its_relatives(device, tmp_path, mode):
    rng = random.Random(6)
    query = PLAIN[:12] * 12
    relative = "".join(rng.choice(NATURAL) if rng.random() < 0.3 else letter for letter in query)
    targets = [dna(rng, 200, NATURAL) + query[:48], relative, dna(rng, 90, NATURAL) + query[:48]]
    params = {"mode": mode, "max_evalue": 1e-12}
    assert len(search(device, tmp_path, [query], targets, mask=False, **params).hits) == 3
    [hit] = search(device, tmp_path, [query], targets, **params).hits
    assert hit[1] == "t1"
    assert hit[5] < 0.8


@pytest.mark.parametrize("mode", MODES)
def test_peptides_get_their_exact_matches(device, tmp_path, mode):
    rng = random.Random(5)
    targets = [dna(rng, 200, NATURAL) for _ in range(60)]
    targets[7] += "GPPGPPGPPGPPK" + "ALSUGAK"
    peptides = [targets[i][at : at + 2 + i] for i, at in enumerate([0, 197, 50, 0, 31, 100, 7, 191])]
    peptides += ["GPPGPPGPPGPPK", "ALSUGAK", "WWCHMYW", ""]
    with patch.multiple(passes, LEAST_CANDIDATES=40, CANDIDATES_PER_HIT=0):
        found = search(device, tmp_path, peptides, targets, mode=mode, max_evalue=1e-12)
    expected = [(f"q{i}", f"t{j}") for i, q in enumerate(peptides) for j, t in enumerate(targets) if q and q in t]
    assert pairs(found) == expected
    assert all(row[4] > 1e-12 and row[5] == row[13] == 1 for row in found.hits)
    [warning] = found.warnings
    assert "too short to reach max_evalue=1e-12: 11, the first 'q0'" in warning
    assert not search(device, tmp_path, peptides, targets, mode=mode, min_score=200).hits


def test_proteins_with_the_letters_of_dna_are_taken(cpu, tmp_path):
    queries = [PLAIN, "GGAGGNGGAGGTGGNAGGAGGTGG", "GATTACA", "ACDGTK"]
    assert {row[0] for row in search(cpu, tmp_path, queries, queries).hits} == {"q0", "q1", "q2", "q3"}
