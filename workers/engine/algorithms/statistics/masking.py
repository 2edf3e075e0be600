"""Low-complexity stretches and short tandem repeats, by tantan (Frith 2011)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from pytantan import RepeatFinder
from scoring_matrices.lib import ScoringMatrix

from workers.engine.algorithms.scan.interface import AMINO_ACIDS

THRESHOLD = 0.5

# pytantan refuses `*`, and takes X for a letter that matches nothing.
_PLAIN = bytes(code if code in AMINO_ACIDS else ord("X") for code in bytes(range(256)).upper())


def low_complexity(letters: bytes, matrix: str) -> NDArray[np.bool_]:
    """Whether each letter is more likely in a repeat than not. Threads may call it at once."""
    if not letters:
        return np.zeros(0, np.bool_)
    return np.frombuffer(_finder(matrix).get_probabilities(letters.translate(_PLAIN)), np.float32) >= THRESHOLD


@cache
def _finder(matrix: str) -> RepeatFinder:
    # tantan finds no letter frequencies that fit PAM250's rounded scores. BLOSUM45 is the nearest in entropy.
    name = "BLOSUM45" if matrix == "PAM250" else matrix
    return RepeatFinder(ScoringMatrix.from_name(name).shuffle(bytes(sorted(AMINO_ACIDS)).decode()), protein=True)
