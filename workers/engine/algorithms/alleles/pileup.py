"""What reads show at each site of the templates, and its consensus.

Reads that fit a template best are its own. Those that narrowly prefer a rival are kept apart, and speak only where its
own are too few. So if the sample's allele lies between two templates, each is completed to that same allele.

Where reads part from a template and next to none go on, the sample does not go on either: an insertion sequence has
broken the gene, or the rest lies somewhere else. The consensus is cut there, as an assembler would cut a contig.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.alleles.rivals import DECISIVE, LEAST_READS, WHOLE_READ
from workers.engine.algorithms.alleles.templates import MINOR_SHARE
from workers.engine.algorithms.dp.scoring import PAD, PLAIN_CODES
from workers.engine.algorithms.mapping.mapper import Mapped
from workers.engine.algorithms.mapping.pieces import (
    CLIPPED,
    DELETED,
    INSERTED,
    SAME,
    STEP_BITS,
    STEP_KIND,
    WHOLE,
    Pieces,
)
from workers.engine.algorithms.mapping.text import Records, Text
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled

# A site's counts, after those of the bases. AGREEING is the change, from the site before, in reads that are the same.
_DELETION, _INSERTION, _AGREEING, _FIELDS = range(PLAIN_CODES, PLAIN_CODES + 4)
_OWN, _NEAR = range(2)
_LETTERS = np.frombuffer(b"ACGT\0N", np.uint8)
_UNKNOWN, _GONE = PAD + 1, PAD + 2
_BRIDGE = 20
"""Bases on each side of a site that a read needs to bridge it: more than an insertion sequence duplicates."""
_USUAL_SHARE = 4
"""Own reads at one in this many of the template's mean depth are enough, however many others a repeat brings."""
_CHIMERAS = 200
"""One read in so many may bridge a site by accident."""
_SITE_SHIFT = 34
_LONGEST_INSERTION = 16
"""An insertion is a word: its site, a 1, and two bits for each of its first so many bases."""

Counts = NDArray[np.int32]


class Consensus(NamedTuple):
    records: Records
    templates: Ints
    """For each record."""
    sites: Ints
    """For each letter."""


class _Edges(NamedTuple):
    """Of reads, just before each site."""

    starts: Ints
    ends: Ints
    """In shares."""
    clipped: Ints
    """Those that part from the template there."""
    bridging: Ints
    """The change in those that bridge the site."""


class Pileup:
    def __init__(self, templates: Text) -> None:
        self.offsets, size = templates.offsets, templates.offsets[-1]
        self._codes = templates.codes[:size]
        self._counts = np.zeros((2, size, _FIELDS), np.int32)
        self._insertions, self._insertion_counts = np.zeros((2, 0), np.int64)
        self._edges = _Edges(*np.zeros((len(_Edges._fields), size + 1), np.int64))

    def add(self, mapped: Mapped, deficits: Ints, shares: Ints) -> None:
        pieces, steps = mapped.pieces, mapped.steps
        new = np.empty(len(steps), np.int64)
        new = new[: _pile(mapped.sides.sample, pieces, steps, deficits, self._counts, new)]
        self._insertions, places = np.unique(np.append(self._insertions, new), return_inverse=True)
        self._insertion_counts = np.bincount(places, np.append(self._insertion_counts, np.ones_like(new)))
        _count_edges(pieces, deficits, shares, self._edges)

    def consensus(self) -> Consensus:
        """The commonest letter at each site: on a tie the template's, and N where there is none."""
        called, has_insertion = np.empty(len(self._codes), np.uint8), np.zeros(len(self._codes), np.bool_)
        bases, lengths = self.support(self.offsets[:-1], self.offsets[1:] - 1)[0], np.diff(self.offsets)
        enough = (bases // (WHOLE_READ * _USUAL_SHARE * lengths)).repeat(lengths)
        _call(self._codes, self._counts, enough, called, has_insertion)
        real = np.flatnonzero(has_insertion[self._insertions >> _SITE_SHIFT])
        commonest = self._insertions[real[np.argsort(self._insertion_counts[real], kind="stable")]].tolist()
        inserted = [
            (site, word >> shift & 3)
            for site, word in dict(divmod(word, 1 << _SITE_SHIFT) for word in commonest).items()
            for shift in range(word.bit_length() - 3, -1, -2)
        ]
        clipped, bridging = self._edges.clipped, self._edges.bridging.cumsum()
        is_cut = (clipped >= 2) & (bridging * np.where(bridging < LEAST_READS, MINOR_SHARE, _CHIMERAS) < clipped)
        inserted += [(site, PAD) for site in np.flatnonzero(is_cut).tolist()]
        before, bases = np.array(inserted, np.int64).reshape(-1, 2).T
        called, sites = np.insert(called, before, bases), np.insert(np.arange(len(called)), before, before)
        called, sites = called[called != _GONE], sites[called != _GONE]
        ends = np.flatnonzero(called == PAD)
        return Consensus(
            Records(_LETTERS[called], np.append(0, ends + 1)),
            self.offsets.searchsorted(sites[ends], "right") - 1,
            sites,
        )

    def support(self, firsts: Ints, lasts: Ints) -> tuple[Ints, Ints]:
        """The bases and the reads, in shares, on each stretch of sites. `lasts` are inclusive."""
        started, ended = self._edges.starts.cumsum(), self._edges.ends.cumsum()
        bases = np.append(0, (started - ended).cumsum())
        return bases[lasts + 1] - bases[firsts], started[lasts] - ended[firsts]


@compiled
def _pile(sample: Bytes, pieces: Pieces, steps: Ints, deficits: Ints, layers: Counts, insertions: Ints) -> int:
    count = 0
    for number in range(len(pieces)):
        if deficits[number] >= DECISIVE:
            continue
        piece, counts = pieces[number], layers[_NEAR if deficits[number] else _OWN]
        at, site = piece.at, piece.place
        for step in steps[piece.first_step : piece.last_step]:
            size, kind = step >> STEP_BITS, step & STEP_KIND
            if kind == SAME:
                counts[site, _AGREEING] += 1
                counts[site + size, _AGREEING] -= 1
            elif kind == INSERTED:
                word = 1
                for code in sample[at : at + min(size, _LONGEST_INSERTION)]:
                    word = word << 2 | code if code < PLAIN_CODES else word
                insertions[count], count = site << _SITE_SHIFT | word, count + 1
                counts[site, _INSERTION] += 1
            else:
                for column in range(size):
                    if kind == DELETED:
                        counts[site + column, _DELETION] += 1
                    elif sample[at + column] < PLAIN_CODES:
                        counts[site + column, sample[at + column]] += 1
            at, site = at + size * (kind != DELETED), site + size * (kind != INSERTED)
    return count


@compiled
def _count_edges(pieces: Pieces, deficits: Ints, shares: Ints, edges: _Edges) -> None:
    for number in range(len(pieces)):
        piece = pieces[number]
        start, end = piece.place, piece.place + piece.last - piece.first
        edges.starts[start] += shares[number]
        edges.ends[end] += shares[number]
        if deficits[number] >= DECISIVE:
            continue
        edges.clipped[start] += piece.head == CLIPPED
        edges.clipped[end] += piece.tail == CLIPPED
        start, end = start + _BRIDGE * (piece.head != WHOLE), end - _BRIDGE * (piece.tail != WHOLE)
        if start < end:
            edges.bridging[start] += 1
            edges.bridging[end] -= 1


@compiled
def _call(codes: Bytes, layers: Counts, enough: Ints, called: Bytes, has_insertion: NDArray[np.bool_]) -> None:
    """Uses the counts up."""
    own_agreeing = near_agreeing = 0
    for site in range(len(codes)):
        own, near, code = layers[_OWN, site], layers[_NEAR, site], codes[site]
        own_agreeing, near_agreeing = own_agreeing + own[_AGREEING], near_agreeing + near[_AGREEING]
        if code < PLAIN_CODES:
            own[code] += own_agreeing
            near[code] += near_agreeing
        depth = others = 0
        for field in range(_DELETION + 1):
            depth, others = depth + own[field], others + near[field]
        if depth < others and (depth < LEAST_READS or (depth * MINOR_SHARE < depth + others and depth < enough[site])):
            depth += others
            for field in range(_INSERTION + 1):
                own[field] += near[field]
        best = code if code < PLAIN_CODES else 0
        for field in range(_DELETION + 1):
            best = field if own[field] > own[best] else best
        called[site] = PAD if code == PAD else _UNKNOWN if not depth else _GONE if best == _DELETION else best
        has_insertion[site] = 2 * own[_INSERTION] > depth
