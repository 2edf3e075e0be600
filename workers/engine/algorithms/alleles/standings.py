"""How each template has fared against its rivals, over all reads, and which are redundant."""

from collections import Counter, defaultdict
from typing import NamedTuple, Self

import numpy as np

from workers.engine.algorithms.alleles.rivals import DECISIVE, LEAST_READS, Contest
from workers.engine.algorithms.alleles.templates import MINOR_SHARE
from workers.engine.device.arrays import Ints

_ANY = (1 << 31) - 1
"""In place of a template, the best of a read's rivals."""
_BINS, _MOST = 60, 0.7
_UNOPPOSED = 1 << 62
_WORST_SITE, _MOST_NOISE = 3, 0.35
"""Noisy reads go wrong at some sites, such as runs of one base, this many times as often as on average."""


class Bouts(NamedTuple):
    """By template and rival."""

    pairs: Ints
    """The template, above 32 bits of its rival."""
    reads: Ints
    """Three rows: those in which it met the rival, won, and won decisively."""
    reached: Ints
    """A bit for each of `_BINS` parts of the template that has reads which the rival also has. With `_ANY`, all do."""

    @classmethod
    def sum(cls, *parts: "Bouts") -> Self:
        pairs, reads, reached = (np.concatenate(each, axis=-1) for each in zip(*parts, strict=True))
        order = pairs.argsort()
        heads = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        sums = np.add.reduceat(reads.take(order, axis=1), heads, axis=1, dtype=np.int64)
        return cls(pairs[order[heads]], sums, np.bitwise_or.reduceat(reached[order], heads))


class Standings(NamedTuple):
    bouts: Bouts
    entered: Ints
    alone: Ints
    """For each template, its reads; and those in which it beat a rival, and lost to none."""
    columns: int
    errors: int
    """In the pieces that lost to none."""

    @classmethod
    def none(cls, templates: int) -> Self:
        nothing, zeros = np.zeros((3, 0), np.int64), np.zeros(templates, np.int64)
        return cls(Bouts(nothing[0], nothing, nothing[0]), zeros, zeros, 0, 0)

    @classmethod
    def of(cls, contest: Contest, lengths: Ints) -> Self:
        pieces, (piece, rival, lead, first, last) = contest.mapped.pieces, contest.duels.T
        templates, is_unbeaten = pieces["reference"].copy(), contest.deficits == 0
        own, other, margins = templates[piece], templates[rival], np.full(len(pieces), _UNOPPOSED)
        np.minimum.at(margins, piece[own != other], lead[own != other])
        is_opposed = margins < _UNOPPOSED

        def outcomes(leads: Ints) -> Ints:
            return np.asarray(leads >= np.array([[-_UNOPPOSED], [1], [DECISIVE]]))

        def bins(templates: Ints, firsts: Ints, lasts: Ints) -> Ints:
            return (2 << (lasts - 1) * _BINS // lengths[templates]) - (1 << firsts * _BINS // lengths[templates])

        covered = bins(templates, pieces["first"], pieces["last"])
        bouts = Bouts.sum(
            Bouts(own << 32 | other, outcomes(lead), bins(own, first, last)),
            Bouts(templates << 32 | _ANY, outcomes(margins) & is_opposed, covered),
            Bouts(_ANY << 32 | templates, outcomes(-margins) & is_opposed, np.zeros_like(covered)),
        )
        winners = templates[np.unique(piece[(lead > 0) & is_unbeaten[piece]])]
        entered, alone = (np.bincount(each, minlength=len(lengths)) for each in (templates, winners))
        columns, matches = (int(pieces[name][is_unbeaten].sum()) for name in ("columns", "matches"))
        return cls(bouts, entered, alone, columns, columns - matches)

    def plus(self, other: "Standings") -> "Standings":
        reads = self.entered + other.entered, self.alone + other.alone
        return Standings(
            Bouts.sum(self.bouts, other.bouts), *reads, self.columns + other.columns, self.errors + other.errors
        )

    def redundant(self) -> list[int]:
        """Templates that, along most of what is covered, fit no better than others do, beyond what errors explain.

        Templates are numbered from the strongest, and of two that are equally good the weaker goes.
        """
        pairs = [divmod(pair, 1 << 32) for pair in self.bouts.pairs.tolist()]
        met, won, routed, reached = (
            Counter(dict(zip(pairs, row.tolist(), strict=True))) for row in (*self.bouts.reads, self.bouts.reached)
        )

        def yields(own: int, rival: int, least_share: float) -> bool:
            if 2 * met[own, rival] < self.entered[own]:
                return False
            wins, losses = won[own, rival], won[rival, own]
            stands = routed[own, rival] or (wins >= LEAST_READS and wins >= least_share * (wins + losses))
            return not stands and (wins < losses or (wins == losses and own > rival))

        noise, rivals = min(_WORST_SITE * self.errors / max(self.columns, 1), _MOST_NOISE), defaultdict(list)
        for (own, rival), shared in reached.items():
            if len({own, rival, _ANY}) == 3 and shared.bit_count() >= _MOST * reached[own, _ANY].bit_count():
                rivals[own].append(rival)
        dropped = set[int]()
        for own in sorted(rivals, reverse=True):
            if any(yields(own, rival, max(1 / MINOR_SHARE, noise)) for rival in rivals[own] if rival not in dropped):
                dropped.add(own)
        # One may beat each rival with the reads of the others, and yet be best for none.
        for own in [] if dropped else sorted(rivals, reverse=True):
            if dropped.isdisjoint(rivals[own]) and yields(own, _ANY, noise / 2):
                dropped.add(own)
        return sorted(dropped)
