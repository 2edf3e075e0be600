"""Validate a file and say what is in it."""

from typing import Literal

from pydantic import BaseModel

from workers.engine.arrays import Bytes
from workers.engine.device import Device
from workers.engine.jit import compiled
from workers.engine.job import Input, Limits
from workers.engine.sequences.alphabets import BASE_SETS, Alphabet
from workers.engine.sequences.batch import TERMINATOR
from workers.engine.sequences.reader import Reader


class Inspection(BaseModel):
    format: str
    """`fasta`, `fastq`, or `bare` for one sequence a line."""
    alphabet: Literal["nucleotide", "protein"] | None
    """Protein if any letter is no nucleotide's; None without letters."""
    records: int
    bases: int
    warnings: list[str]


def inspect(file: Input, limits: Limits, device: Device) -> Inspection:
    reader = Reader(file, Alphabet.PROTEIN, limits, device)
    nucleotide = all(list(device.map(lambda batch: _all_nucleotides(batch.residues), reader)))
    return Inspection(
        format=reader.format.name.lower(),
        alphabet=None if not reader.bases else "nucleotide" if nucleotide else "protein",
        records=reader.records,
        bases=reader.bases,
        warnings=reader.warnings,
    )


@compiled
def _all_nucleotides(residues: Bytes) -> bool:
    others = 0
    for letter in residues:
        others += (BASE_SETS[letter] == 0) & (letter != TERMINATOR)
    return others == 0
