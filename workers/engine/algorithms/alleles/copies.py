"""Pieces as copies of a reference: most are one piece, but a gap or the end of a contig may cut a copy in several."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.mapping.pieces import CLIPPED, RECORD_END, UNKNOWN, WHOLE, Pieces
from workers.engine.device.arrays import Ints

COPY = np.dtype([(name, np.int64) for name in ("reference", "score", "matches", "columns", "covered", "parts", "ends")])
"""`parts` counts its stretches of the sample, and `ends` the reference's ends that it reaches."""

_END_COST = 40
"""For each end that is missing, so that a whole allele beats a few more bases of one that is not."""
_FLAWLESS_BONUS = 100
"""So that an allele which nothing contradicts beats a slightly longer one with a difference."""
_CUT_COST = 200
"""For joining stretches that reads say are apart."""
_LONGEST_INSERTION = 0.1
"""As a share of the reference. Two sides of a longer one are not one copy: an insertion sequence has broken it."""
_OVERLAP = 30
"""Letters that neighbouring pieces may share in one record."""
_LEAST_NEW = 20
"""Letters of the reference that a contig must add."""


class Copies(NamedTuple):
    copies: NDArray[Any]
    parts: Pieces
    owners: Ints
    """The copy that each part belongs to. A copy's longest part comes before its others."""


def find_copies(pieces: Pieces, lengths: Ints, unit: int, min_coverage: float, templates: Ints | None) -> Copies:
    """Those that cover enough. The records are contigs, or else stretches of the consensus of these `templates`.

    Nothing is known beyond a contig's end, and the rest of a gene may be in any other. A stretch ends with the gene.
    """
    is_whole = (pieces["head"] == WHOLE) & (pieces["tail"] == WHOLE)
    broken = pieces[~is_whole]
    together = np.bincount(broken["reference"], broken["covered"], len(lengths)) >= min_coverage * lengths
    parts = _join_neighbours(broken[together[broken["reference"]]], lengths, unit)
    groups = _join_records(parts, 0 if templates is None else templates[parts["record"]])
    parts = np.concatenate([parts, pieces[is_whole]])

    members = np.concatenate([np.arange(len(parts)), *groups]).astype(np.int64)
    owners = np.append(np.arange(len(parts)), len(parts) + np.arange(len(groups)).repeat([*map(len, groups)]))
    copies = np.zeros(len(parts) + len(groups), COPY)
    for name in ("reference", "score", "matches", "columns", "covered"):
        copies[name][: len(parts)] = parts[name]
    costly = (CLIPPED,) if templates is None else (CLIPPED, RECORD_END)
    copies["parts"][: len(parts)], missing = 1, np.zeros(len(parts), np.int64)
    for side in ("head", "tail"):
        copies["ends"][: len(parts)] += parts[side] == WHOLE
        missing += np.isin(parts[side], costly)
    copies["score"][: len(parts)] -= _END_COST * missing
    for number, group in enumerate(groups, len(parts)):
        copies[number] = _together(copies[group], parts[group])
        copies["score"][number] -= 0 if templates is None else _CUT_COST * (len(group) - 1)

    flaws = np.bincount(owners, (missing + parts["columns"] - parts["matches"])[members])
    copies["score"] += _FLAWLESS_BONUS * (flaws == 0)

    kept = (copies["covered"] >= min_coverage * lengths[copies["reference"]])[owners]
    chosen, owners = np.unique(owners[kept], return_inverse=True)
    return Copies(copies[chosen], parts[members[kept]], owners)


def past_origins(pieces: Pieces, is_circular: NDArray[np.bool_]) -> Pieces:
    """Where a reference runs off a circular record's end and on at its start, that piece is moved a lap on."""
    keys = (pieces["record"] << 32 | pieces["reference"]) << 1 | pieces["reverse"]
    leaving = keys[is_circular[pieces["record"]] & (pieces["tail"] == RECORD_END)]
    if not len(leaving):
        return pieces
    moved = pieces.copy()
    for name in ("start", "end"):
        moved[name] += pieces["bases"] * (np.isin(keys, leaving) & (pieces["head"] == RECORD_END))
    return moved


def _join_neighbours(pieces: Pieces, lengths: Ints, unit: int) -> Pieces:
    """Pieces that follow each other in both sequences: across a long gap, a run of N, or a frameshift."""
    pieces = pieces[np.lexsort([pieces[name] for name in ("first", "start", "reverse", "record", "reference")])]
    left, right = pieces[:-1], pieces[1:]
    alike = np.logical_and.reduce([left[name] == right[name] for name in ("reference", "record", "reverse")])
    skipped, passed = right["first"] - left["last"], (right["start"] - left["end"]) // unit
    length = lengths[left["reference"]]
    hidden = (left["tail"] == UNKNOWN) & (right["head"] == UNKNOWN)
    follows = (
        (right["first"] > left["first"]) & (right["last"] > left["last"]) & (np.minimum(skipped, passed) > -_OVERLAP)
    )
    joins = alike & follows & (passed - skipped <= np.where(hidden, length, _LONGEST_INSERTION * length))

    for at in np.flatnonzero(joins)[::-1].tolist():
        one, other, shared = pieces[at], pieces[at + 1], max(-skipped[at], 0)
        for name in ("score", "matches", "columns", "covered"):
            one[name] += other[name] - min(shared, other["covered"]) * other[name] // max(other["covered"], 1)
        if not (hidden[at] or (one["tail"] == RECORD_END and passed[at] == skipped[at])):
            gap = max(abs(passed[at] - skipped[at]), 1)
            one["columns"], one["score"] = one["columns"] + gap, one["score"] - _END_COST - gap
        one["end"], one["last"], one["tail"] = other["end"], other["last"], other["tail"]
    return np.delete(pieces, np.flatnonzero(joins) + 1)


def _join_records(parts: Pieces, origins: Ints | int) -> list[Ints]:
    """Groups of parts that tile a reference, each cut off by a record's end wherever it meets another."""
    is_open = [np.isin(parts[side], (RECORD_END, UNKNOWN)) for side in ("head", "tail")]
    cut = np.flatnonzero(is_open[0] | is_open[1])
    keys = parts["reference"] << 32 | origins
    cut = cut[np.lexsort((-parts["score"][cut], keys[cut]))]
    rows = list(zip(*(each[cut].tolist() for each in (parts["first"], parts["last"], *is_open)), strict=True))
    groups = []
    for start, stop in pairwise([*np.flatnonzero(np.diff(keys[cut], prepend=-1)).tolist(), len(cut)]):
        waiting = list(range(start, stop))
        while len(waiting) > 1:
            group, left = waiting[:1], list[int]()
            for each in waiting[1:]:
                fits = all(_meet(*sorted([rows[each], rows[member]])) for member in group)
                (group if fits else left).append(each)
            if len(group) == 1:
                break
            groups.append(cut[group])
            waiting = left
    return groups


def _meet(left: tuple[int, int, bool, bool], right: tuple[int, int, bool, bool]) -> bool:
    (left_first, left_last, _, left_open), (right_first, right_last, right_open, _) = left, right
    return left_open and right_open and min(right_first - left_first, right_last - left_last) >= _LEAST_NEW


def _together(copies: NDArray[Any], parts: Pieces) -> tuple[int, ...]:
    """Contigs overlap by an assembler's k, and those letters count once."""
    sums, reached = [0, 0, 0, 0], 0
    figures = copies[["score", "matches", "columns", "covered"]].tolist()
    for (first, last), own in sorted(zip(parts[["first", "last"]].tolist(), figures, strict=True)):
        new, reached = last - max(first, reached), last
        sums = [total + figure * new // (last - first) for total, figure in zip(sums, own, strict=True)]
    return copies["reference"][0], *sums, len(parts), copies["ends"].sum()
