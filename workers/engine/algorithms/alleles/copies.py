"""Pieces as copies of a reference: most are one piece, but a gap or the end of a contig may cut a copy in several."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.mapping.pieces import CLIPPED, RECORD_END, UNKNOWN, WHOLE, Pieces, join_pieces
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined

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
    broken, enough = pieces.compress(~is_whole), min_coverage * lengths
    could_cover = np.bincount(broken["reference"], broken["covered"], len(lengths)) >= enough
    parts = _join_neighbours(broken.compress(could_cover[broken["reference"]]), lengths, unit)
    # Most are a repeat's few letters, which nothing can complete.
    parts = parts.compress(
        _is_open(parts["head"]) | _is_open(parts["tail"]) | (parts["covered"] >= enough[parts["reference"]])
    )
    groups = _join_records(parts, 0 if templates is None else templates[parts["record"]])
    parts = join_pieces([parts, pieces.compress(is_whole)])

    members = np.concatenate([np.arange(len(parts)), *groups]).astype(np.int64)
    owners = np.append(np.arange(len(parts)), len(parts) + np.arange(len(groups)).repeat([*map(len, groups)]))
    copies = np.zeros(len(parts) + len(groups), COPY)
    for name in ("reference", "score", "matches", "columns", "covered"):
        copies[name][: len(parts)] = parts[name]
    copies["parts"][: len(parts)], missing = 1, np.zeros(len(parts), np.int64)
    for side in ("head", "tail"):
        copies["ends"][: len(parts)] += parts[side] == WHOLE
        missing += (parts[side] == CLIPPED) | ((parts[side] == RECORD_END) & (templates is not None))
    copies["score"][: len(parts)] -= _END_COST * missing
    for number, group in enumerate(groups, len(parts)):
        copies[number] = _together(copies[group], parts[group])
        copies["score"][number] -= 0 if templates is None else _CUT_COST * (len(group) - 1)

    flaws = np.bincount(owners, (missing + parts["columns"] - parts["matches"])[members])
    copies["score"] += _FLAWLESS_BONUS * (flaws == 0)

    kept = (copies["covered"] >= enough[copies["reference"]])[owners]
    chosen, owners = np.unique(owners[kept], return_inverse=True)
    return Copies(copies[chosen], parts.take(members[kept]), owners)


def past_origins(pieces: Pieces, is_circular: NDArray[np.bool_]) -> Pieces:
    """Where a reference runs off a circular record's end and on at its start, that piece is moved a lap on."""
    if not is_circular.any():
        return pieces
    keys = (pieces["record"] << 32 | pieces["reference"]) << 1 | pieces["reverse"]
    leaving = keys[is_circular[pieces["record"]] & (pieces["tail"] == RECORD_END)]
    moved = pieces.copy()
    for name in ("start", "end"):
        moved[name] += pieces["bases"] * (np.isin(keys, leaving) & (pieces["head"] == RECORD_END))
    return moved


def _join_neighbours(pieces: Pieces, lengths: Ints, unit: int) -> Pieces:
    """Pieces that follow each other in both sequences: across a long gap, a run of N, or a frameshift."""
    pieces = pieces.take(np.lexsort([pieces[name] for name in ("first", "start", "reverse", "record", "reference")]))
    is_first = np.ones(len(pieces), np.bool_)
    _join_in_place(pieces, lengths, unit, is_first)
    return pieces.compress(is_first)


@compiled
def _join_in_place(pieces: Pieces, lengths: Ints, unit: int, is_first: NDArray[np.bool_]) -> None:
    for at in range(1, len(pieces)):
        is_first[at] = not _follows(pieces[at - 1], pieces[at], lengths[pieces[at].reference], unit)
    for at in range(len(pieces) - 1, 0, -1):
        if not is_first[at]:
            _append(pieces[at - 1], pieces[at], unit)


@inlined
def _between(left: Any, right: Any, unit: int) -> tuple[int, int, bool]:
    """The reference's letters between two pieces, the sample's, and whether those are unknown."""
    return right.first - left.last, (right.start - left.end) // unit, left.tail == right.head == UNKNOWN


@inlined
def _follows(left: Any, right: Any, length: int, unit: int) -> bool:
    if (left.reference, left.record, left.reverse) != (right.reference, right.record, right.reverse):
        return False
    skipped, passed, is_hidden = _between(left, right, unit)
    goes_on: bool = right.first > left.first and right.last > left.last and min(skipped, passed) > -_OVERLAP
    return goes_on and passed - skipped <= (length if is_hidden else _LONGEST_INSERTION * length)


@inlined
def _append(left: Any, right: Any, unit: int) -> None:
    """Letters that both have count once."""
    skipped, passed, is_hidden = _between(left, right, unit)
    shared, covered = min(max(-skipped, 0), right.covered), max(right.covered, 1)
    left.score += right.score - shared * right.score // covered
    left.matches += right.matches - shared * right.matches // covered
    left.columns += right.columns - shared * right.columns // covered
    left.covered += right.covered - shared
    if not (is_hidden or (left.tail == RECORD_END and passed == skipped)):
        gap = max(abs(passed - skipped), 1)
        left.columns, left.score = left.columns + gap, left.score - _END_COST - gap
    left.end, left.last, left.tail = right.end, right.last, right.tail


def _is_open(ends: Ints) -> NDArray[np.bool_]:
    """Whether the reference may go on where the sample does not show it."""
    return np.asarray((ends == RECORD_END) | (ends == UNKNOWN))


def _join_records(parts: Pieces, origins: Ints | int) -> list[Ints]:
    """Groups of parts that tile a reference, each cut off by a record's end wherever it meets another."""
    is_open = _is_open(parts["head"]), _is_open(parts["tail"])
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
