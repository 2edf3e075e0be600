"""Pairs of query and target with a score, and how the best of them are picked."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.device.ordering import sort_order
from workers.engine.device.spans import positions_in

# A sort key is a query's row, then its score downwards, then its target.
QUERY_BITS, SCORE_BITS, TARGET_BITS = 9, 26, 28
_HIGHEST = (1 << SCORE_BITS) - 1
_DATABASE_BITS = 40
_SAMPLED_TARGETS = 16


class Candidates(NamedTuple):
    queries: Ints
    targets: Ints
    scores: Ints
    target_lengths: Ints

    @staticmethod
    def join(parts: Sequence["Candidates"]) -> "Candidates":
        nothing = [np.empty(0, np.int64)] * len(Candidates._fields)
        return Candidates(*map(np.concatenate, zip(nothing, *parts, strict=True)))

    def take(self, which: NDArray[Any]) -> "Candidates":
        return Candidates(*(column[which] for column in self))

    def best(self, device: Device, most: int) -> "Candidates":
        """Each query's `most`: the highest score first, and then the first target."""
        ranked = self.take(sort_order(device, self.queries, -self.scores, self.targets))
        return ranked.take(ranked.ranks() < most)

    def ranks(self) -> Ints:
        """Of ranked candidates, each one's place among its query's, from 0."""
        return positions_in(0, np.bincount(self.queries))

    def are_among(self, others: "Candidates") -> NDArray[np.bool_]:
        own, theirs = (pa.array(each.queries << _DATABASE_BITS | each.targets) for each in (self, others))
        return np.asarray(pc.is_in(own, theirs), np.bool_)

    def nth_scores(self, n: int, queries: int) -> Ints:
        """Of ranked candidates, each query's n-th score, or 0 where it has fewer."""
        bounds = self.queries.searchsorted(np.arange(queries + 1))
        return np.append(self.scores, 0)[np.where(np.diff(bounds) >= n, bounds[:-1] + n - 1, -1)]


def sample_floors(device: Device, scores: DeviceArray, most: int) -> DeviceArray:
    """For each row, a score above 0 that its `most` best reach: that of as many in a sample. It spares sorting all."""
    xp, rows = device.xp, len(scores)
    if scores.shape[1] < 4 * _SAMPLED_TARGETS * most:
        return xp.ones(rows, np.int64)
    keys = (xp.arange(rows)[:, None] << SCORE_BITS | scores[:, ::_SAMPLED_TARGETS]).ravel()
    keys.sort()
    return xp.maximum(keys.reshape(rows, -1)[:, -most] & _HIGHEST, 1)


def select(device: Device, scores: DeviceArray, floors: DeviceArray, most: int, target_lengths: Ints) -> Candidates:
    """As `Candidates.best`, of the scores on the device that reach their row's floor."""
    xp, columns = device.xp, scores.shape[1]
    places = xp.flatnonzero(scores >= floors[:, None])
    keys = (places // columns << SCORE_BITS | _HIGHEST - scores.take(places)) << TARGET_BITS | places % columns
    keys.sort()
    if len(keys) > most:
        rows = keys >> SCORE_BITS + TARGET_BITS
        keys = xp.concatenate([keys[:most], keys[most:][rows[most:] != rows[:-most]]])
    best = device.download(keys)
    targets = best & (1 << TARGET_BITS) - 1
    return Candidates(
        best >> SCORE_BITS + TARGET_BITS, targets, _HIGHEST - (best >> TARGET_BITS & _HIGHEST), target_lengths[targets]
    )
