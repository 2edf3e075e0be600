"""Bit scores and E-values."""

import math

import numpy as np
import pytest
from pydantic import ValidationError

from tests.support.searches import BACKGROUND, MATRICES
from workers.engine.algorithms.dp.scoring import protein_scoring
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.algorithms.statistics.karlin_altschul import KARLIN_ALTSCHUL
from workers.engine.kinds.search.spec import SearchParams

DATABASE_LETTERS = 9_055_569


# What blastp 2.12.0 printed with -comp_based_stats 0, for a database of that size.
@pytest.mark.parametrize(
    ("scoring", "score", "lengths", "bits", "evalue"),
    [
        (("BLOSUM62", 11, 1), 101, (686, 1829), 43.5, 3.43e-4),
        (("BLOSUM62", 11, 1), 52, (298, 145), 24.6, 43),
        (("BLOSUM62", 11, 1), 1182, (686, 239), 459, 5.03e-160),
        (("BLOSUM45", 15, 2), 1394, (686, 239), 412, 1.29e-143),
        (("BLOSUM45", 15, 2), 107, (686, 632), 35.9, 0.056),
        (("PAM30", 9, 1), 51, (298, 1595), 24.8, 85),
        (("PAM30", 9, 1), 1739, (686, 239), 740, 0),
    ],
)
def test_bits_and_evalues_are_those_of_blastp(scoring, score, lengths, bits, evalue):
    statistics = Statistics.of_protein(*scoring, False, DATABASE_LETTERS)
    [found] = statistics.bits([score])
    assert (round(found, 1) if found < 100 else int(found)) == bits
    assert statistics.evalues([score], *lengths)[0] == pytest.approx(evalue, rel=0.01, abs=0)


def test_evalues_print_in_three_digits():
    for evalue in (
        Statistics.of_protein("BLOSUM62", 11, 1, False, DATABASE_LETTERS).evalues(np.arange(1, 700), 300, 300).tolist()
    ):
        assert evalue == float(f"{evalue:.2e}")


@pytest.mark.parametrize("matrix", MATRICES)
def test_evalues_fall_to_zero_as_scores_rise(matrix):
    scores, lengths = np.append(np.arange(1, 400), 1 << 13), np.array([1, 12, 300, 40_000])
    for gaps in KARLIN_ALTSCHUL[matrix]:
        statistics = Statistics.of_protein(matrix, *(gaps or (0, 1)), gaps is None, DATABASE_LETTERS)
        evalues = statistics.evalues(scores, lengths[:, None], lengths[:, None, None])
        assert (np.diff(evalues) <= 0).all()
        assert not evalues[..., -1].any()


@pytest.mark.parametrize("matrix", MATRICES)
def test_the_gapless_lambda_fits_the_matrix_that_scores(matrix):
    scoring = protein_scoring(matrix, 0, 0)
    codes, shares = scoring.codes[list(BACKGROUND)], np.array(list(BACKGROUND.values())) / sum(BACKGROUND.values())
    low, high = Statistics.of_protein(matrix, 11, 1, True, DATABASE_LETTERS).bits([0, 1])
    odds = np.exp((high - low) * math.log(2) * scoring.scores[np.ix_(codes, codes)].astype(float))
    assert shares @ odds @ shares == pytest.approx(1, abs=0.005)


def test_gap_costs_without_statistics_are_refused_unless_gapless():
    with pytest.raises(ValidationError, match=r"PAM30 has no published statistics .* 11/1; choose from 15/3, .* 8/1"):
        SearchParams(matrix="pam30")
    assert SearchParams(matrix="pam30", mode="gapless").matrix == "PAM30"
