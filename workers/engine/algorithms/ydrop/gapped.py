"""The gapped stage: anchors are extended from the best down, in rounds, and no two alignments share a pair.

Within a round, extensions avoid only the pairs of earlier rounds, so they can all be computed at once.
One that runs into a better one of its own round waits for the next, and so does an anchor with a better
one close by. In the last round none waits: an extension ends where it runs into another.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numba import int64, uint64
from numpy.typing import NDArray

from workers.engine.algorithms.seeds.alignments import Alignments, reverse_runs
from workers.engine.algorithms.seeds.depth import Depths, Windows, charge, is_full
from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, RUN_COLUMNS, TARGET
from workers.engine.algorithms.seeds.scoring import SCORES
from workers.engine.algorithms.ydrop.anchors import best_in_cells, find_anchors
from workers.engine.algorithms.ydrop.interface import STEP, Scores, score_of
from workers.engine.algorithms.ydrop.pairs import PairSet, add_runs, free_length, has_pair, most_words
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.algorithms.ydrop.tiles import (
    END_RUN,
    FIRST_RUN,
    FROM_ANCHOR,
    LAST,
    LEFT,
    NEXT,
    RIGHT,
    UNKNOWN,
    WANTED,
    Extender,
    TileChains,
    tile_rules,
    tip,
)
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled

ROUNDS = 5
_WORDS_PER_ANCHOR = 16
"""Room enough for most rounds, which saves moving a large set."""
_GUESSED_TILES = 4
"""How far a full call follows chains that have no anchors: in a satellite, few of them will be needed."""
_NO_DEPTHS = Depths(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.int64), 0)


class _Round(NamedTuple):
    anchors: Ints
    is_settled: NDArray[np.bool_]
    is_last: bool
    is_bounded: bool
    """Whether depth has a bound."""
    aligned: Depths
    claimed: Depths
    """With the pairs of the extensions that wait."""
    scores: Scores
    gap_open: int
    gap_extend: int
    min_score: int


@dataclass(frozen=True)
class GappedAligner:
    device: Device
    params: GappedParams
    target: Genome
    query: Genome
    windows: Windows | None
    """Without them, depth has no bound."""
    scores: Scores = field(default_factory=lambda: SCORES)
    breadth: int = 1
    """A call takes this many times the tiles that fill the device. More pays where few anchors share an alignment."""

    def align(self, segments: Ints, progress: Progress) -> Alignments:
        device, params, windows = self.device, self.params, self.windows
        anchors = find_anchors(device, self.target, self.query, self.scores, segments)
        taken, aligned, found = PairSet.empty(), windows.empty() if windows else _NO_DEPTHS, []
        rules = tile_rules(params, self.scores)
        for number in range(ROUNDS):
            if not len(anchors):
                break
            is_last = number == ROUNDS - 1
            chosen = np.arange(len(anchors)) if is_last else best_in_cells(device, self.target, self.query, anchors)
            this = _Round(
                anchors[chosen], np.zeros(len(chosen), np.bool_), is_last, bool(windows), aligned, aligned.copy(),
                self.scores, params.gap_open, params.gap_extend, params.min_score,
            )  # fmt: skip
            extender = Extender(device, self.target, self.query, rules, taken.upload(device), self.breadth)
            found.append(self._extend(this, extender, part_of(progress, 1 - 0.5**number, 1 - 0.5 ** (number + 1))))
            taken = taken.with_runs(found[-1].runs)
            anchors = np.delete(anchors, chosen[this.is_settled], axis=0)
            anchors = anchors[~taken.holds(anchors)]
            if windows:
                are_full = aligned.are_full(anchors[:, QUERY])
                windows.note_skipped(anchors[are_full, QUERY])
                anchors = anchors[~are_full]
        return Alignments.join(found)

    def _extend(self, this: _Round, extender: Extender, progress: Progress) -> Alignments:
        chains, touched = TileChains(extender, this.anchors), PairSet.empty(_WORDS_PER_ANCHOR * len(this.anchors))
        wanted, found, at, ahead, computed = np.empty(extender.at_once, np.int64), [], 0, 0, 0
        while at < len(this.anchors):
            count, ahead = _list_wanted(this, at, ahead, touched, chains.tiles, wanted)
            if count:
                chains.compute(wanted[:count])
            # One alignment at most keeps a run, and one more may be trying it.
            runs = np.empty((2 * chains.run_count + len(this.anchors), RUN_COLUMNS), np.int64)
            scores, counts = np.empty((2, len(this.anchors) - at), np.int64)
            at, kept, words = _settle(
                this, at, touched, self.target.codes, self.query.codes, chains.tiles, chains.runs, scores, counts, runs
            )
            found.append(Alignments(scores[:kept].copy(), counts[:kept].copy(), runs[: counts[:kept].sum()].copy()))
            touched = touched.with_room(words)
            computed += count
            progress(min(max(at, computed // 2) / len(this.anchors), 1))
        return Alignments.join(found)


@compiled
def _must_wait(this: _Round, anchor: int, touched: PairSet) -> bool:
    target, query = this.anchors[anchor, TARGET], this.anchors[anchor, QUERY]
    return bool((this.is_bounded and is_full(this.claimed, query)) or has_pair(touched, target, query))


@compiled
def _list_wanted(this: _Round, first: int, ahead: int, touched: PairSet, tiles: Ints, wanted: Ints) -> tuple[int, int]:
    """List the tiles that anchors are waiting for: some from `first` on, and then those from `ahead` on.

    Returns how many, and the anchor to go on from.
    """
    count, anchor = 0, first
    while anchor < len(this.anchors):
        for side in range(0 if _must_wait(this, anchor, touched) else 2):
            tile = tip(tiles, 2 * anchor + side)
            is_likely = anchor == first or count * tiles[tile, FROM_ANCHOR] <= _GUESSED_TILES * len(wanted)
            if tiles[tile, NEXT] == UNKNOWN and is_likely:
                tiles[tile, NEXT], wanted[count] = WANTED, tile
                count += 1
                if count == len(wanted):
                    return count, max(anchor, ahead)
        anchor = max(anchor + 1, ahead) if anchor == first + _GUESSED_TILES * len(wanted) else anchor + 1
    return count, first


@compiled
def _settle(
    this: _Round,
    first: int,
    touched: PairSet,
    target: Bytes,
    query: Bytes,
    tiles: Ints,
    tile_runs: Ints,
    scores: Ints,
    counts: Ints,
    runs: Ints,
) -> tuple[int, int, int]:
    """Take the anchors in turn, up to one that lacks a tile, or room in `touched`.

    Returns that anchor, the number of alignments kept, and the words that it needs room for.
    """
    kept, start = 0, int64(0)
    for anchor in range(first, len(this.anchors)):
        if _must_wait(this, anchor, touched):
            continue
        if tiles[tip(tiles, 2 * anchor + RIGHT), NEXT] != LAST or tiles[tip(tiles, 2 * anchor + LEFT), NEXT] != LAST:
            return anchor, kept, 0
        row, column = this.anchors[anchor, TARGET], this.anchors[anchor, QUERY]
        left, middle, met_left = _follow(this, touched, target, query, tiles, tile_runs, 2 * anchor + LEFT, runs, start)
        reverse_runs(runs[start:middle])
        runs[middle, TARGET], runs[middle, QUERY], runs[middle, LENGTH] = row, column, 1
        right, end, met = _follow(this, touched, target, query, tiles, tile_runs, 2 * anchor + RIGHT, runs, middle + 1)
        score = left + score_of(this.scores, target[row], query[column]) + right
        waits = (met or met_left) and not this.is_last
        if waits or score >= this.min_score:
            if most_words(runs[start:end]) > touched.room[0]:
                return anchor, kept, most_words(runs[start:end])
            add_runs(touched, runs[start:end])
            for run in range(start, end if this.is_bounded else start):
                charge(this.claimed, column, runs[run, QUERY], runs[run, LENGTH])
                charge(this.aligned, column, runs[run, QUERY], 0 if waits else runs[run, LENGTH])
            if not waits:
                scores[kept], counts[kept] = score, end - start
                kept, start = kept + 1, end
        this.is_settled[anchor] = not waits
    return len(this.anchors), kept, 0


@compiled
def _follow(
    this: _Round,
    touched: PairSet,
    target: Bytes,
    query: Bytes,
    tiles: Ints,
    tile_runs: Ints,
    tile: int,
    runs: Ints,
    end: int,
) -> tuple[int, int, bool]:
    """Write a chain's runs from `runs[end]` on, as far as its best score before any touched pair.

    Returns that score, where the runs end, and whether there was such a pair.
    """
    step, row, column = tiles[tile, STEP], tiles[tile, TARGET], tiles[tile, QUERY]
    score, best, best_end, best_length, met = 0, 0, end, 0, False
    start = end
    while tile != LAST and not met:
        for run in range(tiles[tile, END_RUN] - 1, tiles[tile, FIRST_RUN] - 1, -1):
            near_row = tiles[tile, TARGET] + step * tile_runs[run, TARGET]
            near_column = tiles[tile, QUERY] + step * tile_runs[run, QUERY]
            for gap in (abs(near_row - row) - 1, abs(near_column - column) - 1):
                score -= this.gap_open + gap * this.gap_extend if gap else 0
            length = free_length(touched, near_row, near_column, step, tile_runs[run, LENGTH])
            runs[end, TARGET], runs[end, QUERY], runs[end, LENGTH] = near_row, near_column, length
            end += 1
            peak, peak_length = best, 0
            for at in range(length):
                score += score_of(
                    this.scores, target[uint64(near_row + step * at)], query[uint64(near_column + step * at)]
                )
                peak_length = at + 1 if score > peak else peak_length
                peak = max(peak, score)
            if peak_length:
                best, best_end, best_length = peak, end, peak_length
            row, column = near_row + step * (length - 1), near_column + step * (length - 1)
            if length < tile_runs[run, LENGTH]:
                met = True
                break
        tile = tiles[tile, NEXT]
    if best_length:
        runs[best_end - 1, LENGTH] = best_length
    for run in range(start, best_end if step < 0 else start):
        runs[run, TARGET] -= runs[run, LENGTH] - 1
        runs[run, QUERY] -= runs[run, LENGTH] - 1
    return best, best_end, met
