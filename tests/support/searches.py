"""Proteins and their genes, plain scores for them, and `search` of those."""

from functools import cache
from itertools import product
from types import SimpleNamespace
from typing import get_args

import numpy as np
import parasail
from Bio.Align import substitution_matrices
from Bio.Seq import translate

from tests.support.helpers import fasta, run, saved
from workers.engine.kinds.search.spec import HITS, Matrix

# Robinson and Robinson's frequencies in thousandths, which NCBI's parameters assume.
BACKGROUND = dict(
    zip(
        b"ARNDCQEGHILKMFPSTWYV",
        [78, 51, 45, 54, 19, 43, 63, 74, 22, 51, 90, 57, 22, 39, 52, 71, 58, 13, 32, 64],
        strict=True,
    )
)
MATRICES = get_args(get_args(Matrix)[0])
NATURAL = "".join(chr(letter) * count for letter, count in BACKGROUND.items())
PLAIN = "NTSQIHFSRATHWEPCYMALGDKVINRAKMDVWNEQPYHTFGKLSCAIRDLPFGHMSEYIANTVKGDQWSRCLEKIFVHASTYPMLDNRGW"
PROGRAMS = ["blastx", "tblastn", "blastn"]
CODONS = ["".join(codon) for codon in product("ACGT", repeat=3)]
SYNONYMS = {letter: [codon for codon in CODONS if translate(codon) == letter] for letter in set(NATURAL)}


@cache
def table(name):
    matrix = substitution_matrices.load(name)
    places = [
        matrix.alphabet.index(chr(c).upper() if chr(c).upper() in set(matrix.alphabet) else "X") for c in range(128)
    ]
    return np.array(matrix, int)[np.ix_(places, places)]


def codes(sequence):
    return np.frombuffer(sequence.encode(), np.uint8)


def gapped_score(query, target, matrix="BLOSUM62", gap_open=11, gap_extend=1):
    if not (query and target):
        return 0
    query, target = (s.upper().translate(str.maketrans("UOJ", "XXX")) for s in (query, target))
    letters = bytes(BACKGROUND) + b"BZX*"
    scores = parasail.matrix_create(letters.decode(), 0, 0)
    for (i, a), (j, b) in product(enumerate(letters), repeat=2):
        scores.set_value(i, j, int(table(matrix)[a, b]))
    return parasail.sw_scan_32(query, target, gap_open + gap_extend, gap_extend, scores).score


def coding(rng, protein):
    return "".join(rng.choice(SYNONYMS[letter]) for letter in protein)


def search(device, folder, queries, targets, identity=None, **params):
    inputs = {
        "queries": [saved(folder, "queries", fasta(queries, "q"))],
        "targets": [saved(folder, "targets", fasta(targets, "t"), identity)],
    }
    return run("search", device, inputs, **params)


def rows(result):
    return [SimpleNamespace(**dict(zip(HITS.schema.names, row, strict=True))) for row in result.hits]


def ranked(queries, targets, score):
    rows = [(i, -score(query, target), j) for i, query in enumerate(queries) for j, target in enumerate(targets)]
    return [(f"q{i}", f"t{j}", -minus) for i, minus, j in sorted(rows) if minus]
