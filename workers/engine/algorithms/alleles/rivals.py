"""Templates that compete for the same bases of a read.

Two pieces are compared only where both templates reach, so a longer template gains nothing from its length.

    read        ──────────────────────────────
    template a     ━━━━━━━━x━━━━━━━━━━━━━━━━━━━━━━━━━
    template b  ━━━━━━━━━━━━━━━━━━━━━━━━
                   └───── compared ────┘
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from workers.engine.algorithms.alleles.templates import MINOR_SHARE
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
_WORST_SITE, _MOST_NOISE = 4, 0.4
"""Noisy reads go wrong at some sites, such as runs of one base, this many times as often as on average."""

# Columns of `duels`. Each duel is listed from both sides.
PIECE, RIVAL, LEAD, DUEL_FIELDS = range(4)


def find_duels(mapped: Mapped, lengths: Ints) -> Ints:
    pieces = mapped.pieces
    starts, ends = (each + (pieces["record"] << 32) for each in forward_spans(pieces))
    order = np.argsort(starts, kind="stable")
    followers = (starts[order].searchsorted(ends[order] - _LEAST_OVERLAP, "right") - np.arange(len(order)) - 1).clip(0)
    duels = np.empty((2 * followers.sum(), DUEL_FIELDS), np.int64)
    _fight(mapped.sides, pieces, mapped.steps, lengths, order, followers, duels)
    return duels


def shares(pieces: Pieces, duels: Ints, strengths: Ints) -> tuple[Ints, Ints]:
    """How far each piece trails its best rival, and its share of the read: ties are split by strength."""
    deficits = np.zeros(len(pieces), np.int64)
    np.maximum.at(deficits, duels[:, PIECE], -duels[:, LEAD])
    own, spans = strengths[pieces["reference"]] * (deficits == 0), pieces["end"] - pieces["start"]
    piece, rival, _ = duels.T
    starts, ends = forward_spans(pieces)
    shared = np.minimum(ends[piece], ends[rival]) - np.maximum(starts[piece], starts[rival])
    others = np.zeros(len(pieces), np.int64)
    np.add.at(others, piece, own[rival] * shared // spans[piece])
    return deficits, WHOLE_READ * own // np.maximum(own + others, 1)


@dataclass
class Standings:
    """For each template and rival, counts of reads."""

    met: Counter[tuple[int, int]] = field(default_factory=Counter)
    won: Counter[tuple[int, int]] = field(default_factory=Counter)
    routed: Counter[tuple[int, int]] = field(default_factory=Counter)
    """Won decisively."""
    entered: Counter[int] = field(default_factory=Counter)
    """Pieces of each template."""
    alone: Counter[int] = field(default_factory=Counter)
    """Those that beat a rival, and lost to none."""
    columns: int = 0
    errors: int = 0
    """In the pieces that lost to none."""

    def add(self, pieces: Pieces, duels: Ints, deficits: Ints) -> None:
        templates, lead = pieces["reference"], duels[:, LEAD]
        pairs = templates[duels[:, PIECE]] << 32 | templates[duels[:, RIVAL]]
        for tally, which in ((self.met, pairs), (self.won, pairs[lead > 0]), (self.routed, pairs[lead >= DECISIVE])):
            tally.update({divmod(pair, 1 << 32): count for pair, count in _counted(which).items()})
        victors = np.unique(duels[lead > 0, PIECE])
        self.columns += int(pieces["columns"][deficits == 0].sum())
        self.errors += int((pieces["columns"] - pieces["matches"])[deficits == 0].sum())
        self.entered.update(_counted(templates))
        self.alone.update(_counted(templates[victors[deficits[victors] == 0]]))

    def redundant(self) -> set[int]:
        """Templates that most of their reads fit no better than another's, beyond what errors explain.

        Templates are numbered from the strongest, and of two that are equally good the weaker goes.
        """
        dropped, noise = set[int](), min(_WORST_SITE * self.errors / max(self.columns, 1), _MOST_NOISE)
        least_share = max(1 / MINOR_SHARE, noise)
        for (own, rival), met in sorted(self.met.items(), reverse=True):
            if own != rival and rival not in dropped and 2 * met >= self.entered[own]:
                won, lost = self.won[own, rival], self.won[rival, own]
                stands = self.routed[own, rival] or (won >= LEAST_READS and won >= least_share * (won + lost))
                if not stands and (won < lost or (won == lost and own > rival)):
                    dropped.add(own)
        return dropped


def _counted(values: Ints) -> dict[int, int]:
    return dict(zip(*(each.tolist() for each in np.unique(values, return_counts=True)), strict=True))


@inlined
def _reach(piece: Any, lengths: Ints) -> tuple[int, int]:
    """The bases of the read's forward strand that the whole template would span."""
    start, end = piece.start - piece.first, piece.end + lengths[piece.reference] - piece.last
    return (piece.bases - end, piece.bases - start) if piece.reverse else (start, end)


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
            duels[count, PIECE], duels[count, RIVAL], duels[count, LEAD] = one, other, lead
            duels[count + 1, PIECE], duels[count + 1, RIVAL], duels[count + 1, LEAD] = other, one, -lead
            count += 2
