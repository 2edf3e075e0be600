"""Validate a file and say what is in it."""

from typing import Literal

from pydantic import BaseModel

from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.composition import Composition
from workers.engine.input.parse.grammar import Gaps
from workers.engine.input.reader import Reader


class Inspection(BaseModel):
    format: str
    """`fasta`, `fastq`, `bam`, `genbank`, `embl`, `bare` (one sequence a line); for signatures, `table` or `oligos`."""
    alphabet: Literal["nucleotide", "protein"] | None
    """Protein if any letter is no nucleotide's; None without letters."""
    records: int
    bases: int
    warnings: list[str]


def inspect(file: Input, limits: Limits, device: Device) -> Inspection:
    reader = Reader(file, Alphabet.PROTEIN, limits, device, gaps=Gaps.DROP)
    nucleotide = not sum(device.map(lambda batch: Composition.of(batch.residues).protein_only, reader))
    if reader.gaps_met:
        reader.warnings.append(
            f"{file.name}: {reader.gaps_met:,} of '-' and '.' are not counted; a job needs gaps=drop or gaps=unknown"
        )
    return Inspection(
        format=reader.format_name,
        alphabet=None if not reader.bases else "nucleotide" if nucleotide else "protein",
        records=reader.records,
        bases=reader.bases,
        warnings=reader.warnings,
    )
