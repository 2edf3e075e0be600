"""Pairs of sequences, and a plain reference for their alignments."""

import re
from functools import cache
from itertools import groupby

import numpy as np
import pytest
from Bio.Align import substitution_matrices

from tests.support.helpers import dna, fasta, fastq, reverse_complement, run, saved

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
NONE = -(10**9)
load_matrix = cache(substitution_matrices.load)


def substitutions(query, target, params, quality=None):
    """The score of every query letter against every target letter, and which are identical."""
    q, t = (np.frombuffer(s.upper().encode(), np.uint8) for s in (query, target))
    if params["alphabet"] == "dna":
        q, t = (np.where(s == ord("U"), ord("T"), s) for s in (q, t))
    same = q[:, None] == t
    match, mismatch = (0, -1) if params.get("scoring") == "edit" else (params.get("match"), params.get("mismatch"))
    if name := params.get("matrix"):
        matrix = load_matrix(name)
        rows, columns = (
            [matrix.alphabet.index(chr(c) if chr(c) in matrix.alphabet else "X") for c in s] for s in (q, t)
        )
        return np.array(matrix, int)[np.ix_(rows, columns)], same
    if params.get("scoring") == "quality":
        mismatch = np.floor(mismatch * np.minimum([ord(c) - 33 for c in quality], 40) / 40).astype(int)[:, None]
    scores = np.where(same, match, mismatch)
    if params["alphabet"] == "dna":
        known = np.isin(q, list(b"ACGT"))[:, None] & np.isin(t, list(b"ACGT"))
        return np.where(known, scores, -1), same & known
    return scores, same


def gap_costs(params):
    return (0, 1) if params.get("scoring") == "edit" else (params["gap_open"], params["gap_extend"])


def reference(query, target, params, quality=None):
    """Gotoh's three whole matrices, and the documented tie-breaks: score, spans and operations."""
    scores, same = substitutions(query, target, params, quality)
    (m, n), mode, (opening, extend) = scores.shape, params["mode"], gap_costs(params)
    band = m + n if params.get("band") is None else params["band"]
    h, e, f = np.full((3, m + 1, n + 1), NONE)
    columns = np.arange(n + 1)
    for i in range(m + 1):
        inside = (min(0, n - m) - band <= columns - i) & (columns - i <= max(0, n - m) + band)
        if i:
            f[i] = np.maximum(f[i - 1], h[i - 1] - opening) - extend
            h[i] = np.maximum(f[i], np.append(NONE, h[i - 1, :-1] + scores[i - 1]))
        free = slice(None) if mode == "local" or (i == 0 and mode == "semiglobal") else slice(i == 0)
        h[i, free] = h[i, free].clip(0)
        h[i, ~inside] = NONE
        e[i, 1:] = np.maximum.accumulate(h[i] + extend * columns)[:-1] - extend * columns[1:] - opening
        h[i] = np.where(inside, np.maximum(h[i], e[i]), NONE)

    j, i = {"local": divmod(h.T.argmax(), m + 1), "global": (n, m), "semiglobal": (h[m].argmax(), m)}[mode]
    score, query_end, target_end, operations, gap = h[i, j], i, j, "", None
    while gap or (h[i, j] > 0 if mode == "local" else i or (j and mode == "global")):
        if gap:
            values, before = (e, (i, j - 1)) if gap == "D" else (f, (i - 1, j))
            operations += gap
            gap = None if values[i, j] == h[before] - opening - extend else gap
            i, j = before
        elif i and j and h[i, j] == h[i - 1, j - 1] + scores[i - 1, j - 1]:
            i, j = i - 1, j - 1
            operations += "=" if same[i, j] else "X"
        else:
            gap = "D" if h[i, j] == e[i, j] else "I"
    return int(score), int(i), int(query_end), int(j), int(target_end), operations[::-1]


def expected_row(query, target, params, quality):
    found, strand = reference(query, target, params, quality), "+"
    if params.get("strand") == "both":
        score, start, end, *rest = reference(reverse_complement(query), target, params, quality[::-1])
        if score > found[0]:
            found, strand = (score, len(query) - end, len(query) - start, *rest), "-"
    score, *spans, operations = found
    identity = pytest.approx(operations.count("=") / max(len(operations), 1), abs=1e-6)
    cigar = "".join(f"{len(list(run))}{operation}" for operation, run in groupby(operations))
    return score, strand, *spans, identity, cigar, len(query), len(target)


def mutated(rng, sequence, letters, rate):
    out, at = "", 0
    while at < len(sequence):
        roll, length = rng.random() / max(rate, 1e-9), rng.choice([1, 1, 1, 2, 5, 40])
        out += dna(rng, length, letters) if roll < 0.2 else rng.choice(letters) if 0.4 < roll < 1 else ""
        out += sequence[at] if roll >= 1 else ""
        at += length if 0.2 <= roll < 0.4 else 1
    return out


def align(device, folder, pairs, qualities=None, **params):
    queries, targets = zip(*pairs, strict=True)
    inputs = {
        "queries": [saved(folder, "queries", fastq(queries, qualities, "q") if qualities else fasta(queries, "q"))],
        "targets": [saved(folder, "targets", fasta(targets, "t"))],
    }
    return run("align", device, inputs, **params)


def rescore(row, query, target, params):
    _, _, _, _, i, query_end, j, target_end, _, cigar, *_ = row
    total, (opening, extend) = 0, gap_costs(params)
    for length, operation in ((int(n), op) for n, op in re.findall(r"(\d+)(\D)", cigar)):
        if operation in "ID":
            total -= opening + extend * length
        for at in range(0, length * (operation in "=X"), 100):
            pieces = query[i + at : i + min(at + 100, length)], target[j + at : j + min(at + 100, length)]
            scores, same = map(np.diagonal, substitutions(*pieces, params))
            assert (same == (operation == "=")).all()
            total += scores.sum()
        i, j = i + length * (operation != "D"), j + length * (operation != "I")
    assert (i, j) == (query_end, target_end)
    return total
