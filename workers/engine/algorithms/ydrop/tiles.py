"""Gapped extensions as chains of tiles, so that all parts of a long alignment can be computed at once.

A tile that still has cells after its last strip is cut short of there, at the farthest anchor on its
path. The chain goes on with that anchor's own tile, which other chains share. Where the path has no
anchor, a new tile starts from the cut. A tile depends only on its origin and on the pairs already taken,
so computing some that no chain turns out to need changes nothing but the time. Darwin's GACT
(Turakhia et al. 2018) also extends tile by tile, but each of its tiles waits for the one before.
"""

from dataclasses import dataclass

import numpy as np

from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, RUN_COLUMNS, TARGET
from workers.engine.algorithms.ydrop.interface import LANES, STEP, STRIP_ROWS, Kernels, PairWords, Scores, TileRules
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.jit import compiled
from workers.engine.device.ordering import sort_order
from workers.engine.device.spans import positions_in

NEXT, SHORTCUT, FIRST_RUN, END_RUN, FROM_ANCHOR, TILE_COLUMNS = range(3, 9)
"""A tile's columns after its origin and step: the next tile, any later one, its runs, and the tiles since an anchor."""
LAST, UNKNOWN, WANTED = -1, -2, -3
"""In place of the next tile."""
RIGHT, LEFT = range(2)
"""Anchor a's first tiles are numbers 2 * a + RIGHT and 2 * a + LEFT."""

LEAST_STRIPS = 16
_KEPT_SHARE = 0.75
"""Of a tile's rows. Nearer its end, the best path may not be the one that the bases beyond will favour."""


def tile_rules(params: GappedParams, scores: Scores) -> TileRules:
    """A tile is several times as long, and a strip several times as wide, as `ydrop` reaches."""
    strips, width = max(LEAST_STRIPS, 6 * params.reach // STRIP_ROWS), 4 * (params.reach + STRIP_ROWS) // LANES * LANES
    return TileRules(scores, params.gap_open, params.gap_extend, params.ydrop, strips, width)


@dataclass(frozen=True)
class Extender:
    device: Device
    target: Genome
    query: Genome
    rules: TileRules
    taken: PairWords
    breadth: int

    @property
    def at_once(self) -> int:
        kernels: Kernels = self.device.kernels(__package__)
        affordable = self.device.workspace_bytes // 2 // (4 * RUN_COLUMNS * self.rules.strips * STRIP_ROWS)
        return max(min(self.breadth * kernels.tiles_at_once(self.device), affordable), 2)

    def extend(self, tiles: Ints) -> tuple[Ints, Ints, Ints]:
        """All the tiles' runs, how many each has, and whether it may go on."""
        device, room = self.device, self.rules.strips * STRIP_ROWS
        kernels: Kernels = device.kernels(__package__)
        left = _bases_left(self.target, tiles[:, TARGET], tiles[:, STEP])
        origins = np.column_stack(
            [tiles[:, : STEP + 1], left, _bases_left(self.query, tiles[:, QUERY], tiles[:, STEP])]
        )
        runs = device.xp.empty((len(tiles), room, RUN_COLUMNS), np.int32)
        counts, goes_on = kernels.extend_tiles(
            device, self.target.device_codes, self.query.device_codes, origins, self.rules, self.taken, runs
        )
        used = positions_in(np.arange(len(tiles)) * room, counts)
        return (
            device.download(runs.reshape(-1, RUN_COLUMNS).take(device.upload(used), axis=0)),
            counts,
            goes_on * (left > room),
        )


def _bases_left(genome: Genome, positions: Ints, steps: Ints) -> Ints:
    strands = genome.strands_at(positions)
    return np.where(steps > 0, genome.ends[strands] - 1 - positions, positions - genome.starts[strands])


class TileChains:
    """The tiles of some anchors, as far as they have been computed."""

    def __init__(self, extender: Extender, anchors: Ints) -> None:
        self._extender, self._tile_count, self.run_count = extender, 2 * len(anchors), 0
        self.tiles = np.zeros((self._tile_count, TILE_COLUMNS), np.int64)
        self.tiles[:, :STEP] = anchors.repeat(2, axis=0)
        self.tiles[RIGHT::2, STEP], self.tiles[LEFT::2, STEP] = 1, -1
        self.tiles[:, NEXT] = self.tiles[:, SHORTCUT] = UNKNOWN
        self.runs = np.empty((0, RUN_COLUMNS), np.int64)
        diagonals = anchors[:, TARGET] - anchors[:, QUERY]
        order = sort_order(extender.device, diagonals, anchors[:, TARGET])
        self._by_diagonal = np.column_stack([diagonals[order], anchors[order, TARGET], order])

    def compute(self, wanted: Ints) -> None:
        runs, counts, goes_on = self._extender.extend(self.tiles[wanted])
        self.tiles = _with_room(self.tiles, self._tile_count, len(wanted))
        self.runs = _with_room(self.runs, self.run_count, len(runs))
        self.runs[self.run_count :][: len(runs)] = runs
        self.tiles[wanted, END_RUN] = self.run_count + counts.cumsum()
        self.tiles[wanted, FIRST_RUN] = self.tiles[wanted, END_RUN] - counts
        self.tiles[wanted, NEXT] = LAST
        self.run_count += len(runs)
        kept_rows = int(_KEPT_SHARE * self._extender.rules.strips * STRIP_ROWS)
        going_on = wanted[goes_on != 0]
        self._tile_count = _link(self.tiles, self._tile_count, self.runs, going_on, kept_rows, self._by_diagonal)


def _with_room(rows: Ints, used: int, more: int) -> Ints:
    if used + more <= len(rows):
        return rows
    larger = np.empty((2 * (used + more), rows.shape[1]), rows.dtype)
    larger[:used] = rows[:used]
    return larger


@compiled
def tip(tiles: Ints, tile: int) -> int:
    """The chain's last tile so far. Shortcuts halve the way for the next time."""
    while tiles[tile, SHORTCUT] >= 0:
        ahead = tiles[tile, SHORTCUT]
        if tiles[ahead, SHORTCUT] >= 0:
            tiles[tile, SHORTCUT] = tiles[ahead, SHORTCUT]
        tile = tiles[tile, SHORTCUT]
    return tile


@compiled
def _link(tiles: Ints, count: int, runs: Ints, going_on: Ints, kept_rows: int, by_diagonal: Ints) -> int:
    """Cut the tiles, and give each its next. Returns how many tiles there now are."""
    for tile in going_on:
        first, end, step = tiles[tile, FIRST_RUN], tiles[tile, END_RUN], tiles[tile, STEP]
        while first < end and runs[first, TARGET] > kept_rows:
            first += 1
        if first == end:
            continue
        runs[first, LENGTH] = min(runs[first, LENGTH], kept_rows + 1 - runs[first, TARGET])
        following = count
        for run in range(first, end):
            target, query = tiles[tile, TARGET] + step * runs[run, TARGET], tiles[tile, QUERY] + step * runs[run, QUERY]
            anchor = _farthest_anchor(by_diagonal, target - query, target, step, runs[run, LENGTH])
            if anchor >= 0:
                first, following = run, 2 * anchor + (RIGHT if step > 0 else LEFT)
                runs[run, LENGTH] = abs(tiles[following, TARGET] - target) + 1
                break
        if following == count:
            for side in (TARGET, QUERY):
                tiles[count, side] = tiles[tile, side] + step * (runs[first, side] + runs[first, LENGTH] - 1)
            tiles[count, STEP], tiles[count, FROM_ANCHOR] = step, tiles[tile, FROM_ANCHOR] + 1
            tiles[count, NEXT] = tiles[count, SHORTCUT] = UNKNOWN
            count += 1
        tiles[tile, FIRST_RUN] = first
        tiles[tile, NEXT] = tiles[tile, SHORTCUT] = following
    return count


@compiled
def _farthest_anchor(by_diagonal: Ints, diagonal: int, start: int, step: int, length: int) -> int:
    """On a run that goes from target position `start` by `step`; or -1."""
    far = start + step * (length - 1)
    low, high, bound = 0, len(by_diagonal), far + (step > 0)
    while low < high:
        middle = (low + high) // 2
        if by_diagonal[middle, 0] < diagonal or (by_diagonal[middle, 0] == diagonal and by_diagonal[middle, 1] < bound):
            low = middle + 1
        else:
            high = middle
    at = low - (step > 0)
    if 0 <= at < len(by_diagonal) and by_diagonal[at, 0] == diagonal and step * (by_diagonal[at, 1] - start) >= 0:
        anchor: int = by_diagonal[at, 2]
        return anchor
    return -1
