"""Templates that compete for the same bases of a read.

Two pieces are compared only where both templates reach, so a longer template gains nothing from its length.

    read        ──────────────────────────────
    template a     ━━━━━━━━x━━━━━━━━━━━━━━━━━━━━━━━━━
    template b  ━━━━━━━━━━━━━━━━━━━━━━━━
                   └───── compared ────┘
"""

from typing import Any, NamedTuple

import numpy as np

from workers.engine.algorithms.mapping.mapper import Mapped
from workers.engine.algorithms.mapping.pieces import (
    DELETED,
    INSERTED,
    STEP_BITS,
    STEP_KIND,
    Pieces,
    Sides,
    forward_spans,
)
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled, inlined

DECISIVE = 20
"""A lead of four mismatches, which errors in a read do not give."""
LEAST_READS = 3
WHOLE_READ = 1 << 10
"""Shares of a read are counted in these parts, as sums of integers do not depend on their order."""
_LEAST_OVERLAP = 30

# Columns of `duels`. Each duel is listed from both sides, with about the piece's sites that the rival overlaps.
PIECE, RIVAL, LEAD, FIRST, LAST, DUEL_FIELDS = range(6)


def _find_duels(mapped: Mapped, lengths: Ints) -> Ints:
    pieces = mapped.pieces
    starts, ends = (each + (pieces["record"] << 32) for each in forward_spans(pieces))
    order = np.argsort(starts, kind="stable")
    followers = (starts[order].searchsorted(ends[order] - _LEAST_OVERLAP, "right") - np.arange(len(order)) - 1).clip(0)
    duels = np.empty((2 * followers.sum(), DUEL_FIELDS), np.int64)
    _fight(mapped.sides, pieces, mapped.steps, lengths, order, followers, duels)
    return duels


class Contest(NamedTuple):
    mapped: Mapped
    duels: Ints
    deficits: Ints
    """How far each piece trails its best rival."""

    @classmethod
    def of(cls, mapped: Mapped, lengths: Ints) -> "Contest":
        duels, deficits = _find_duels(mapped, lengths), np.zeros(len(mapped.pieces), np.int64)
        np.maximum.at(deficits, duels[:, PIECE], -duels[:, LEAD])
        return cls(mapped, duels, deficits)

    def shares(self, strengths: Ints) -> Ints:
        """Of each piece in its read: none if it lost, and a tie is split by the templates' strength."""
        pieces, piece, rival = self.mapped.pieces, self.duels[:, PIECE], self.duels[:, RIVAL]
        own, others = strengths[pieces["reference"]] * (self.deficits == 0), np.zeros(len(pieces), np.int64)
        shared, spans = self.duels[:, LAST] - self.duels[:, FIRST], pieces["last"] - pieces["first"]
        np.add.at(others, piece, own[rival] * shared // spans[piece])
        return np.asarray(WHOLE_READ * own // np.maximum(own + others, 1))


@inlined
def _reach(piece: Any, lengths: Ints) -> tuple[int, int]:
    """The bases of the read's forward strand that the whole template would span."""
    start, end = piece.start - piece.first, piece.end + lengths[piece.reference] - piece.last
    return (piece.bases - end, piece.bases - start) if piece.reverse else (start, end)


@inlined
def _overlapped(piece: Any, rival: Any) -> tuple[int, int]:
    start, end = (
        (rival.start, rival.end)
        if rival.reverse == piece.reverse
        else (rival.bases - rival.end, rival.bases - rival.start)
    )
    first = min(piece.first + max(start - piece.start, 0), piece.last - 1)
    return first, max(piece.last - max(piece.end - end, 0), first + 1)


@inlined
def _score_within(sides: Sides, piece: Any, steps: Ints, start: int, end: int) -> int:
    if piece.reverse:
        start, end = piece.bases - end, piece.bases - start
    if start <= piece.start and piece.end <= end:
        return piece.score  # type: ignore[no-any-return]
    start, end = start + piece.at - piece.start, end + piece.at - piece.start
    score, at, place = 0, piece.at, piece.place
    for step in steps[piece.first_step : piece.last_step]:
        size, kind = step >> STEP_BITS, step & STEP_KIND
        if kind >= INSERTED:
            score -= (sides.gap_open + size * sides.gap_extend) * (start < at < end)
        else:
            for column in range(max(start - at, 0), min(end - at, size)):
                score += sides.scores[sides.sample[at + column], sides.references[place + column]]
        at, place = at + size * (kind != DELETED), place + size * (kind != INSERTED)
    return score


@compiled
def _fight(sides: Sides, pieces: Pieces, steps: Ints, lengths: Ints, order: Ints, followers: Ints, duels: Ints) -> None:
    count = 0
    for place in range(len(order)):
        one = order[place]
        for other in order[place + 1 : place + 1 + followers[place]]:
            ours, theirs = _reach(pieces[one], lengths), _reach(pieces[other], lengths)
            start, end, lead = max(ours[0], theirs[0]), min(ours[1], theirs[1]), 0
            for each in (other, one):
                lead = _score_within(sides, pieces[each], steps, start, end) - lead
            for piece, rival in ((one, other), (other, one)):
                duels[count, PIECE], duels[count, RIVAL], duels[count, LEAD] = piece, rival, lead
                duels[count, FIRST], duels[count, LAST] = _overlapped(pieces[piece], pieces[rival])
                count, lead = count + 1, -lead
