"""DNA read on both strands and in six frames."""

import random
from itertools import product

import numpy as np
import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id
from Bio.Seq import translate

from tests.support.helpers import dna, reverse_complement
from tests.support.searches import CODONS, codes
from workers.engine.algorithms.dp.scoring import IUPAC_LETTERS, PROTEIN_LETTERS
from workers.engine.algorithms.frames.genetic_codes import GENETIC_CODES, amino_acids
from workers.engine.algorithms.frames.interface import Reading, read_frames
from workers.engine.input.alphabets import IUPAC
from workers.engine.kinds.search.spec import SearchParams


def frames_of(device, how, records, letters):
    offsets = np.cumsum([0, *(len(record) + 1 for record in records)])
    given = device.upload(codes("\0".join([*records, ""])).copy()), device.upload(offsets)
    found, offsets = map(device.download, read_frames(device, how, *given))
    frames = letters[found[: offsets[-1]]].tobytes().decode().split(".")[:-1]
    assert np.diff(offsets).tolist() == [len(frame) + 1 for frame in frames]
    return frames


def test_genetic_codes_are_biopythons():
    assert GENETIC_CODES.keys() == unambiguous_dna_by_id.keys()
    for number, table in unambiguous_dna_by_id.items():
        assert amino_acids(number) == "".join(table.forward_table.get(codon, "*") for codon in CODONS)
    with pytest.raises(ValueError, match="no genetic_code 7; choose from 1, 2, 3, 4, 5, 6, 9"):
        SearchParams(genetic_code=7)


@pytest.mark.parametrize("code", [1, 2, 22])
def test_strands_and_frames_against_plain_python(device, code):
    rng = random.Random(code)
    records = [dna(rng, length, "ACGTacgu" * 4 + "RYKMSWBDHVN") for length in [*range(9), 1023, 0, 0, 2500, 31, 1]]
    strands = [
        strand
        for record in records
        for strand in (reverse_complement(reverse_complement(record)), reverse_complement(record))
    ]
    assert frames_of(device, Reading.strands(), records, IUPAC_LETTERS) == strands

    def amino_acid(codon):
        meanings = {translate("".join(each), code) for each in product(*map(IUPAC.get, codon))}
        return meanings.pop() if len(meanings) == 1 else "X"

    expected = [
        "".join(amino_acid(strand[at : at + 3]) for at in range(phase, len(strand) - 2, 3))
        for strand in strands
        for phase in range(3)
    ]
    assert frames_of(device, Reading.translation(code), records, PROTEIN_LETTERS) == expected
