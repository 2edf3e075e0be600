"""Local alignments as pieces: with their ends settled, and their columns counted.

A local alignment drops a mismatch near the reference's end, which would make a variant look cut short. So, as in
BWA-MEM (Li 2013, arXiv:1303.3997), it goes on without gaps if it can reach an end at a cost of under `END_BONUS`.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.dp.scoring import PAD
from workers.engine.algorithms.mapping.text import Text
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled, inlined

END_BONUS = 10
_UNKNOWN_RUN, _STRAY_LETTERS = 10, 20
"""Crossing a run of N is free, so a few matches beyond one may be chance."""
_UNKNOWN_REACH = 4
"""A gap this near to an unknown letter may lie under it: a scaffold's run of N has only a guessed length."""

# Why a piece ends: the reference does; the sample's record does; its known letters do; or the two part ways.
WHOLE, RECORD_END, UNKNOWN, CLIPPED = range(4)

# A step is a count of columns above one of these. COMPARED letters may or may not be the same.
SAME, COMPARED, INSERTED, DELETED = range(4)
STEP_BITS = 2
STEP_KIND = (1 << STEP_BITS) - 1

PIECE = np.dtype(
    [
        (name, np.int64)
        for name in (
            *("record", "reverse", "bases"),  # of the sample, with its length
            *("start", "end"),  # in bases along the strand that reads as the reference does
            *("reference", "first", "last"),  # in its letters, with `last` exclusive
            *("head", "tail"),  # why it ends on either side
            *("score", "matches", "columns"),  # of the columns without an unknown letter
            "covered",  # letters of the reference that face a known one
            *("at", "place"),  # where it starts in the two texts
            *("first_step", "last_step"),
        )
    ],
    align=True,
)
Pieces = NDArray[Any]

_ZERO, _NINE, _EQUALS, _I, _D = b"09=ID"


class Sides(NamedTuple):
    """The two texts, and how their letters are scored."""

    sample: Bytes
    references: Bytes
    scores: NDArray[np.int8]
    known: int
    match: int
    """The score of every `SAME` column, or 0 if they differ."""
    gap_open: int
    gap_extend: int
    start_letter: int
    start_variants: int
    """A bit for each code that is `start_letter` where a reference begins: GTG and TTG then give methionine."""


def join_pieces(parts: Sequence[Pieces]) -> Pieces:
    """As plain numbers, since NumPy is slow to join structured arrays."""
    return parts[0] if len(parts) == 1 else np.concatenate([part.view(np.int64) for part in parts]).view(PIECE)


def forward_spans(pieces: Pieces) -> tuple[Ints, Ints]:
    start, end, bases, reverse = (pieces[name] for name in ("start", "end", "bases", "reverse"))
    return np.where(reverse, bases - end, start), np.where(reverse, bases - start, end)


@inlined
def _extend(sides: Sides, at: int, place: int, step: int) -> tuple[int, int]:
    """The columns to add from here, and why the piece then ends."""
    score = columns = 0
    while score > -END_BONUS:
        if place < 0 or sides.references[place] == PAD:
            return columns, WHOLE
        if at < 0 or sides.sample[at] == PAD:
            return columns, RECORD_END
        if not sides.known >> sides.sample[at] & 1:
            return columns, UNKNOWN
        score += sides.scores[sides.sample[at], sides.references[place]]
        at, place, columns = at + step, place + step, columns + 1
    return 0, CLIPPED


@inlined
def _near_unknown(sides: Sides, start: int, end: int) -> bool:
    for code in sides.sample[max(start - _UNKNOWN_REACH, 0) : end + _UNKNOWN_REACH]:
        if code != PAD and not sides.known >> code & 1:
            return True
    return False


@inlined
def _count(sides: Sides, piece: Any, steps: Ints) -> None:
    at, place = piece.at, piece.place
    for step in steps[piece.first_step : piece.last_step]:
        size, kind = step >> STEP_BITS, step & STEP_KIND
        if kind >= INSERTED:
            inserted = size * (kind == INSERTED)
            if not _near_unknown(sides, at, at + inserted):
                piece.score -= sides.gap_open + size * sides.gap_extend
                piece.columns += size
            at, place = at + inserted, place + size - inserted
            continue
        counted = size if kind == SAME and sides.match else 0
        matches = columns = covered = np.int64(counted)
        score = matches * sides.match
        for column in range(counted, size):
            ours, theirs = np.int64(sides.sample[at + column]), np.int64(sides.references[place + column])
            if theirs == sides.start_letter and sides.start_variants >> ours & 1:
                ours = theirs if place + column == 0 or sides.references[place + column - 1] == PAD else ours
            both_known = sides.known >> ours & sides.known >> theirs & 1
            score, covered = score + sides.scores[ours, theirs], covered + (sides.known >> ours & 1)
            matches, columns = matches + (both_known & (ours == theirs)), columns + both_known
        piece.score, piece.matches = piece.score + score, piece.matches + matches
        piece.columns, piece.covered = piece.columns + columns, piece.covered + covered
        at, place = at + size, place + size


@inlined
def _stray(sides: Sides, at: int, step: int, size: int) -> int:
    """The letters from an end of a piece to the far side of a run of unknown ones, if few lie before that run."""
    run = 0
    for taken in range(size):
        is_known = sides.known >> sides.sample[at + step * taken] & 1
        if is_known and run >= _UNKNOWN_RUN:
            return taken
        if is_known and taken >= _STRAY_LETTERS:
            break
        run = 0 if is_known else run + 1
    return 0


@inlined
def _trim(steps: Ints, at: int, step: int, letters: int) -> int:
    """Take so many of the sample's letters off one end of the steps. Returns the reference's that go with them."""
    gone = 0
    while letters:
        size, kind = steps[at] >> STEP_BITS, steps[at] & STEP_KIND
        size = size if kind == DELETED else min(size, letters)
        steps[at] = COMPARED if size == steps[at] >> STEP_BITS else steps[at] - (size << STEP_BITS)
        letters, gone, at = letters - size * (kind != DELETED), gone + size * (kind != INSERTED), at + step
    return gone


@compiled
def settle(sides: Sides, cigars: Bytes, cigar_offsets: NDArray[np.int32], pieces: Pieces, steps: Ints) -> int:
    """Takes `at` to `end` and `place` to `last` in the texts, and moves them. Returns the steps in use."""
    used = 0
    for number in range(len(pieces)):
        piece = pieces[number]
        piece.first_step, size = used, 0
        for letter in cigars[cigar_offsets[number] : cigar_offsets[number + 1]]:
            if _ZERO <= letter <= _NINE:
                size = 10 * size + letter - _ZERO
                continue
            kind = SAME if letter == _EQUALS else INSERTED if letter == _I else DELETED if letter == _D else COMPARED
            used += 1
            steps[used], size = size << STEP_BITS | kind, 0
        used += 2
        piece.last_step = used

        for step in (-1, 1):
            at, place = (piece.at, piece.place) if step < 0 else (piece.end - 1, piece.last - 1)
            outer = piece.first_step if step < 0 else used - 1
            added, why = _extend(sides, at + step, place + step, step)
            stray = _stray(sides, at, -step, piece.end - piece.at) if why == CLIPPED else 0
            steps[outer] = added << STEP_BITS | COMPARED
            at, place = at + step * (added - stray), place + step * (added - _trim(steps, outer - step, -step, stray))
            if step < 0:
                piece.at, piece.place, piece.head = at, place, UNKNOWN if stray else why
            else:
                piece.end, piece.last, piece.tail = at + 1, place + 1, UNKNOWN if stray else why
        _count(sides, piece, steps)
    return used


@compiled
def locate(sample: Text, reference_offsets: Ints, unit: int, pieces: Pieces) -> None:
    """From places in the texts, with a frame as `record`, to places in the records."""
    for number in range(len(pieces)):
        piece = pieces[number]
        frame, origin = piece.record, reference_offsets[piece.reference]
        piece.record, piece.reverse, piece.bases = sample.records[frame], sample.reverse[frame], sample.bases[frame]
        piece.start = (piece.at - sample.offsets[frame]) * unit + sample.phases[frame]
        piece.end = (piece.end - sample.offsets[frame]) * unit + sample.phases[frame]
        piece.first, piece.last = piece.place - origin, piece.last - origin
