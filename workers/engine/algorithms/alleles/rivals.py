"""Templates that compete for the same bases of a read.

Two pieces are compared only where both templates reach, so a longer template gains nothing from its length.

    read        ──────────────────────────────
    template a     ━━━━━━━━x━━━━━━━━━━━━━━━━━━━━━━━━━
    template b  ━━━━━━━━━━━━━━━━━━━━━━━━
                   └───── compared ────┘
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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
_BINS, _MOST, _ANY = 60, 0.7, (1 << 31) - 1
_UNOPPOSED = 1 << 62
_WORST_SITE, _MOST_NOISE = 3, 0.35
"""Noisy reads go wrong at some sites, such as runs of one base, this many times as often as on average."""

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


@dataclass
class Standings:
    """Counts of reads, by template or by template and rival. `_ANY` stands for the best of a read's rivals."""

    met: Counter[tuple[int, int]] = field(default_factory=Counter)
    won: Counter[tuple[int, int]] = field(default_factory=Counter)
    routed: Counter[tuple[int, int]] = field(default_factory=Counter)
    """Won decisively."""
    entered: Counter[int] = field(default_factory=Counter)
    alone: Counter[int] = field(default_factory=Counter)
    """Beat a rival, and lost to none."""
    reached: dict[tuple[int, int], int] = field(default_factory=dict)
    """A bit for each of `_BINS` parts of a template that has reads which the rival, or `_ANY`, also has."""
    columns: int = 0
    errors: int = 0
    """In the pieces that lost to none."""

    @classmethod
    def of(cls, contest: Contest, lengths: Ints) -> "Standings":
        pieces, (piece, rival, lead, first, last), unbeaten = (
            contest.mapped.pieces,
            contest.duels.T,
            contest.deficits == 0,
        )
        templates = pieces["reference"]
        pairs, margins = templates[piece] << 32 | templates[rival], np.full(len(pieces), _UNOPPOSED)
        opposed = templates[piece] != templates[rival]
        np.minimum.at(margins, piece[opposed], lead[opposed])
        fielded = np.flatnonzero(margins < _UNOPPOSED)
        bouts = np.concatenate([pairs, templates[fielded] << 32 | _ANY, _ANY << 32 | templates[fielded]])
        leads = np.concatenate([lead, margins[fielded], -margins[fielded]])
        met, won, routed = (
            Counter({divmod(pair, 1 << 32): count for pair, count in _counted(bouts[leads >= least]).items()})
            for least in (-_UNOPPOSED, 1, DECISIVE)
        )
        alone = Counter(_counted(templates[np.unique(piece[(lead > 0) & unbeaten[piece]])]))

        keys = np.append(pairs, templates << 32 | _ANY)
        firsts, lasts = (
            np.append(*sites) * _BINS // lengths[keys >> 32]
            for sites in ((first, pieces["first"]), (last - 1, pieces["last"] - 1))
        )
        keys, places = np.unique(keys, return_inverse=True)
        masks = np.zeros(len(keys), np.int64)
        np.bitwise_or.at(masks, places, (2 << lasts) - (1 << firsts))
        reached = {divmod(key, 1 << 32): mask for key, mask in zip(keys.tolist(), masks.tolist(), strict=True)}
        columns = int(pieces["columns"][unbeaten].sum())
        return cls(
            met,
            won,
            routed,
            Counter(_counted(templates)),
            alone,
            reached,
            columns,
            columns - int(pieces["matches"][unbeaten].sum()),
        )

    def add(self, other: "Standings") -> None:
        self.met.update(other.met)
        self.entered.update(other.entered)
        self.won.update(other.won)
        self.routed.update(other.routed)
        self.alone.update(other.alone)
        self.reached |= {key: mask | self.reached.get(key, 0) for key, mask in other.reached.items()}
        self.columns, self.errors = self.columns + other.columns, self.errors + other.errors

    def redundant(self) -> list[int]:
        """Templates that, along most of what is covered, fit no better than others do, beyond what errors explain.

        Templates are numbered from the strongest, and of two that are equally good the weaker goes.
        """
        noise, rivals = min(_WORST_SITE * self.errors / max(self.columns, 1), _MOST_NOISE), defaultdict(list)
        for (own, rival), shared in self.reached.items():
            if rival not in (own, _ANY) and shared.bit_count() >= _MOST * self.reached[own, _ANY].bit_count():
                rivals[own].append(rival)
        dropped = set[int]()
        for own in sorted(rivals, reverse=True):
            left = [rival for rival in rivals[own] if rival not in dropped]
            if any(self._yields(own, rival, max(1 / MINOR_SHARE, noise)) for rival in left):
                dropped.add(own)
        # One may beat each rival with the reads of the others, and yet be best for none.
        for own in [] if dropped else sorted(rivals, reverse=True):
            if dropped.isdisjoint(rivals[own]) and self._yields(own, _ANY, noise / 2):
                dropped.add(own)
        return sorted(dropped)

    def _yields(self, own: int, rival: int, least_share: float) -> bool:
        if 2 * self.met[own, rival] < self.entered[own]:
            return False
        won, lost = self.won[own, rival], self.won[rival, own]
        stands = self.routed[own, rival] or (won >= LEAST_READS and won >= least_share * (won + lost))
        return not stands and (won < lost or (won == lost and own > rival))


def _counted(values: Ints) -> dict[int, int]:
    return dict(zip(*(each.tolist() for each in np.unique(values, return_counts=True)), strict=True))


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
