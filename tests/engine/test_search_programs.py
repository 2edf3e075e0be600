"""How the alphabets of `search`'s files choose its program."""

import pytest

from tests.support.searches import PLAIN, search
from workers.engine.contract.errors import InputError


@pytest.mark.parametrize(
    ("queries", "targets", "params", "program"),
    [
        (["ACGTTGCA"], [PLAIN], {}, "blastx"),
        (["gugycagcmgccgcgguaa"], ["ACGU" * 5], {}, "blastn"),
        ([PLAIN], ["ACGU" * 5, "NNNN"], {}, "tblastn"),
        (["MKV"], [PLAIN], {}, "blastp"),
        ([], ["ACGT"], {}, "tblastn"),
        (["GATTACA"], [PLAIN], {"alphabet": "protein"}, "blastp"),
        (["GATTACA"], ["ACGT"], {"alphabet": "protein", "target_alphabet": "dna"}, "tblastn"),
        (["GGNTAYWSNRARMG"], ["ACGT"], {"alphabet": "dna"}, "blastn"),
        (["GGNTAYWSNRARMG"], [PLAIN], {"alphabet": "dna"}, "blastx"),
        (["GATTACA"], ["ACGT" * 300], {"alphabet": "protein"}, "tblastn"),
        (["DYKDDDDK"], ["ACGT"], {}, "tblastn"),
    ],
)
def test_the_alphabets_choose_the_program(cpu, tmp_path, queries, targets, params, program):
    assert search(cpu, tmp_path, queries, targets, **params).summary.program == program


@pytest.mark.parametrize(
    ("queries", "targets", "params", "message"),
    [
        (["GGNTAYWSNRARMG"], ["ACGT"], {}, "queries could be protein, or DNA .* set alphabet"),
        ([PLAIN * 9, "CAAGGCGGGAGTTTTCCGTT"], [PLAIN], {}, "'q1' looks like DNA"),
        (["ACGT" * 999, PLAIN], [PLAIN], {}, "line 4"),
        (["ACGT"], [PLAIN], {"mode": "exhaustive"}, "leave mode unset"),
        (["ACGT"], ["ACGT"], {"gap_open": 11, "gap_extend": 1}, "DNA has no published statistics .* 5/2"),
        (["ACGT"], ["ACGT"], {"matrix": "PAM30", "gap_open": 9}, "PAM30 is for proteins"),
        ([PLAIN], [PLAIN], {"gap_open": 5, "gap_extend": 2}, "BLOSUM62 has no published statistics"),
    ],
)
def test_refusals(cpu, tmp_path, queries, targets, params, message):
    with pytest.raises(InputError, match=message):
        search(cpu, tmp_path, queries, targets, **params)


def test_a_peptide_that_is_taken_for_dna_is_told_so(cpu, tmp_path):
    [warning] = search(cpu, tmp_path, ["GATTACA"], [PLAIN], max_evalue=1e-6).warnings
    assert "for peptides, set alphabet=protein" in warning
