"""What `search`'s unset parameters come to, once the first records have been seen."""

from typing import NamedTuple

from workers.engine.algorithms.hits.rules import Program, Rules
from workers.engine.contract.errors import InputError
from workers.engine.contract.pipeline import Pipeline
from workers.engine.input.composition import Composition, opening_composition
from workers.engine.kinds.search.spec import SearchParams

_PROGRAMS: dict[tuple[bool, ...], Program] = {
    (False, False): "blastp",
    (True, False): "blastx",
    (False, True): "tblastn",
    (True, True): "blastn",
}
"""By whether the queries and the targets are DNA."""
_LEAST_PLAIN_SHARE = 1 / 3
"""Of even the most degenerate primer."""
_SURE_LETTERS, _SURE_SHARE = 1000, 0.95


class _Opening(NamedTuple):
    """In a form that can stay resident."""

    composition: Composition
    nbytes: int = 0


def choose_rules(pipeline: Pipeline[SearchParams]) -> Rules:
    params, program = pipeline.params, _choose_program(pipeline)
    if program != "blastp" and params.mode not in (None, "seeded"):
        raise InputError(
            f"mode={params.mode} compares proteins with proteins, and these files hold DNA: leave mode unset. "
            "If they are protein, set alphabet=protein"
        )
    try:
        gaps = params.gap_costs(of_dna=program == "blastn")
    except ValueError as error:
        raise InputError(str(error)) from error
    mode = params.mode or ("fast" if program == "blastp" else "seeded")
    given = params.model_dump(include={"genetic_code", "max_hits", "max_evalue", "min_score", "mask"})
    return Rules(program, mode, None if program == "blastn" else params.matrix, *gaps, **given)


def _choose_program(pipeline: Pipeline[SearchParams]) -> Program:
    def look(role: str) -> _Opening:
        return _Opening(opening_composition(pipeline.job.inputs[role], pipeline.job.limits, pipeline.device))

    is_dna, doubtful = {}, []
    for role, alphabet in pipeline.params.alphabets.items():
        is_dna[role] = alphabet == "dna"
        if alphabet != "auto" and (role == "queries" or pipeline.params.target_alphabet):
            continue
        seen = (look(role) if role == "queries" else pipeline.resident(role, "", lambda: look("targets"))).composition
        if alphabet == "auto":
            is_dna[role] = seen.looks_like_dna
            could_be_dna = seen.plain >= _LEAST_PLAIN_SHARE * seen.letters > 0 and not seen.protein_only
            doubtful += [role] * (could_be_dna and not seen.looks_like_dna)
        elif alphabet == "dna":  # which was said of the queries, where the targets leave no doubt
            is_dna[role] = seen.looks_like_dna or not seen.protein_only
        else:
            is_dna[role] = seen.letters >= _SURE_LETTERS and seen.plain >= _SURE_SHARE * seen.letters
    if doubtful and any(is_dna.values()):
        raise InputError(
            f"the {doubtful[0]} could be protein, or DNA with many ambiguous bases: "
            "set alphabet to what the queries are, and target_alphabet to what the targets are"
        )
    return _PROGRAMS[tuple(is_dna.values())]
