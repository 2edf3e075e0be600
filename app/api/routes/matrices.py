"""/v1/matrices: substitution matrices, from which a client can tell a protein alignment's positives and bits."""

from math import log, log2
from typing import get_args

from fastapi import APIRouter, Depends
from scoring_matrices.lib import ScoringMatrix

from app.api.context import authenticate
from workers.engine.algorithms.statistics.karlin_altschul import KARLIN_ALTSCHUL
from workers.engine.kinds.align.spec import Matrix
from workers.store.errors import NotFoundError
from workers.store.records import Model

router = APIRouter(tags=["service"], dependencies=[Depends(authenticate)])

MATRICES = get_args(get_args(Matrix)[0])


class BitScale(Model):
    """A local score S is `per_score` * S + `offset` bits."""

    gap_open: int
    gap_extend: int
    per_score: float
    offset: float


class SubstitutionMatrix(Model):
    scores: dict[str, dict[str, int]]
    """For each two letters. Any other letter scores as X."""
    bits: list[BitScale]
    """For the gap costs that have published statistics."""


@router.get("/v1/matrices/{name}")
def get_matrix_scores(name: str) -> SubstitutionMatrix:
    """A matrix that a job's parameters or summary name."""
    if name not in MATRICES:
        raise NotFoundError(f"there is no matrix {name[:64]!r}; choose from {', '.join(MATRICES)}")
    matrix = ScoringMatrix.from_name(name)
    scores = {a: {b: int(matrix[a, b]) for b in matrix.alphabet} for a in matrix.alphabet}
    bits = [
        BitScale(gap_open=gaps[0], gap_extend=gaps[1], per_score=each.lambda_ / log(2), offset=-log2(each.k))
        for gaps, each in KARLIN_ALTSCHUL.get(name, {}).items()
        if gaps
    ]
    return SubstitutionMatrix(scores=scores, bits=bits)
