"""What `align`'s unset parameters come to, once the first records have been seen."""

from typing import Literal, NamedTuple

from workers.engine.algorithms.dp import interface as layout
from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.dp.scoring import dna_scoring, protein_scoring
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Job
from workers.engine.device import Device
from workers.engine.input.composition import Composition, opening_composition
from workers.engine.kinds.align.spec import AlignParams

DNA_SHARE = 0.75
"""Of the first letters, the least that must be ACGTUN for `alphabet=auto` to mean DNA."""

_SURE_LETTERS, _SURE_SHARE = 16, 0.9
_MODES = {"local": layout.LOCAL, "global": layout.GLOBAL, "semiglobal": layout.SEMIGLOBAL}
_GAPS = {"dna": (4, 2), "protein": (11, 1)}
_MATCH, _MISMATCH, _MATRIX = 2, -4, "BLOSUM62"


class ChosenAlphabet(NamedTuple):
    name: Literal["dna", "protein"]
    warnings: tuple[str, ...] = ()


def choose_alphabet(job: Job, params: AlignParams, device: Device) -> ChosenAlphabet:
    if params.alphabet != "auto":
        return ChosenAlphabet(params.alphabet)
    if params.matrix:
        return ChosenAlphabet("protein")
    openings = {role: opening_composition(files, job.limits, device) for role, files in job.inputs.items()}
    is_plain = {role: opening.plain >= DNA_SHARE * opening.letters for role, opening in openings.items()}
    if not any(opening.protein_only for opening in openings.values()):
        if not all(is_plain.values()):
            raise InputError("the first records could be DNA or protein: set alphabet to dna or protein")
        return ChosenAlphabet("dna")
    dna = [role for role, opening in openings.items() if _is_surely_dna(opening)]
    if len(dna) == len(openings):
        return ChosenAlphabet("dna")  # and the reader will name the line of the stray letter
    if dna:
        [other] = openings.keys() - dna
        raise InputError(
            f"the {dna[0]} look like DNA, but the {other} do not: give DNA or protein for both, "
            "or set alphabet to what they are"
        )
    if params.needs_dna:
        raise InputError(f"the first records are protein, and {params.needs_dna} is for DNA only")
    warnings = (
        f"the {role} look like DNA, but other letters in the first records made them count as protein"
        for role, opening in openings.items()
        if opening.letters and is_plain[role]
    )
    return ChosenAlphabet("protein", tuple(warnings))


def _is_surely_dna(opening: Composition) -> bool:
    return opening.letters >= _SURE_LETTERS and opening.plain >= _SURE_SHARE * opening.letters


class Scores(NamedTuple):
    match: int | None
    mismatch: int | None
    matrix: str | None
    gap_open: int
    gap_extend: int


def choose_scores(params: AlignParams, alphabet: str) -> Scores:
    if params.scoring == "edit":
        return Scores(0, -1, None, 0, 1)
    gaps = map(_given, (params.gap_open, params.gap_extend), _GAPS[alphabet])
    if alphabet == "protein" and params.match is None and params.mismatch is None:
        return Scores(None, None, params.matrix or _MATRIX, *gaps)
    return Scores(_given(params.match, _MATCH), _given(params.mismatch, _MISMATCH), None, *gaps)


def build_aligner(device: Device, params: AlignParams, alphabet: str) -> Aligner:
    match, mismatch, matrix, *gaps = choose_scores(params, alphabet)
    if alphabet == "dna":
        scoring = dna_scoring(match or 0, mismatch or 0, by_quality=params.scoring == "quality")
    else:
        scoring = protein_scoring(matrix, match or 0, mismatch or 0)
    mode = _MODES[params.mode or "local"]
    return Aligner.build(
        device, scoring, mode, *gaps, traceback=params.cigar, band=params.band, min_score=params.min_score
    )


def _given(value: int | None, default: int) -> int:
    return default if value is None else value
