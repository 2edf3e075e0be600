"""What a search compares, how it scores, and what it keeps."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dp.interface import LOCAL
from workers.engine.algorithms.dp.scoring import Scoring, iupac_scoring, protein_scoring
from workers.engine.algorithms.frames.interface import CODON, Reading
from workers.engine.algorithms.statistics.evalues import Statistics
from workers.engine.algorithms.statistics.karlin_altschul import MATCH, MISMATCH
from workers.engine.device import Device

Program = Literal["blastp", "blastx", "tblastn", "blastn"]

_FORBIDDING_GAP = 1 << 23
"""Above any score, which makes the aligner gapless."""


@dataclass(frozen=True)
class Rules:
    program: Program
    mode: Literal["fast", "exhaustive", "gapless", "seeded"]
    matrix: str | None
    """None in blastn."""
    gap_open: int
    gap_extend: int
    genetic_code: int
    max_hits: int
    max_evalue: float
    min_score: int | None
    mask: bool

    @property
    def several(self) -> bool:
        """Whether a query and a target may have more than one hit."""
        return self.program != "blastp"

    @property
    def query_reading(self) -> Reading | None:
        if self.program == "blastn":
            return Reading.strands()
        return Reading.translation(self.genetic_code) if self.program == "blastx" else None

    @property
    def target_reading(self) -> Reading | None:
        return Reading.translation(self.genetic_code) if self.program == "tblastn" else None

    @property
    def scoring(self) -> Scoring:
        return _scoring(self.matrix)

    def scorer(self, device: Device) -> Aligner:
        gaps = (_FORBIDDING_GAP, 1) if self.mode == "gapless" else (self.gap_open, self.gap_extend)
        return Aligner.build(device, self.scoring, LOCAL, *gaps, traceback=False)

    def statistics(self, targets: int, letters: int) -> Statistics:
        if not self.matrix:
            return Statistics.of_dna(self.gap_open, self.gap_extend, letters, targets)
        letters //= CODON if self.program == "tblastn" else 1
        return Statistics.of_protein(self.matrix, self.gap_open, self.gap_extend, self.mode == "gapless", letters)


@cache
def _scoring(matrix: str | None) -> Scoring:
    return protein_scoring(matrix, 0, 0) if matrix else iupac_scoring(MATCH, MISMATCH)
