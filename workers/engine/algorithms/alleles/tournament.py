"""Reads mapped to templates, of which the redundant drop out, round by round."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.alleles.pileup import Pileup
from workers.engine.algorithms.alleles.recruiting import Recruits
from workers.engine.algorithms.alleles.rivals import Contest
from workers.engine.algorithms.alleles.standings import Standings
from workers.engine.algorithms.mapping.chains import LONGEST_SHORT_READ
from workers.engine.algorithms.mapping.mapper import Mapped, Mapper
from workers.engine.algorithms.mapping.pieces import CLIPPED, Pieces
from workers.engine.algorithms.mapping.text import Records
from workers.engine.device.arrays import Ints

_LEAST_SCORES = np.array([40, 60, 100])
"""Of a piece, by how many of its ends are clipped: a short match in the middle of a read is a motif, not the gene."""
_PARALOGUE = 0.08
"""A short read this far below its template's likely identity comes from a related gene that is no reference."""

T = TypeVar("T")


class Tournament:
    def __init__(self, templates: Mapper, recruits: Recruits, heartbeat: Callable[[], object]) -> None:
        self._templates, self._recruits, self._heartbeat = templates, recruits, heartbeat
        self._held: list[Mapped] = []
        self.is_left = np.ones(len(templates.lengths), np.bool_)

    def play(self, likely_identities: NDArray[np.float64]) -> Pileup:
        """The templates that are left share tied reads by what each has won."""
        while True:
            parts = self._each_contest(partial(Standings.of, lengths=self._templates.lengths))
            standings = reduce(Standings.plus, parts, Standings.none(len(self.is_left)))
            if not (dropped := standings.redundant()):
                break
            self.is_left[dropped] = False

        pileup = Pileup(self._templates.text)
        for weighed in self._each_contest(partial(_weigh, standings.alone + 1, likely_identities - _PARALOGUE)):
            pileup.add(*weighed)
        return pileup

    def _each_contest(self, task: Callable[[Contest], T]) -> Iterator[T]:
        """Reads that fit in memory are mapped only once."""

        def run(chunk: Records | Mapped) -> tuple[Mapped, T]:
            mapped = chunk if isinstance(chunk, Mapped) else self._templates.map(chunk)
            pieces = mapped.pieces
            stays = self.is_left[pieces["reference"]] & (pieces["score"] >= _LEAST_SCORES[_clipped_ends(pieces)])
            mapped = mapped if stays.all() else mapped._replace(pieces=pieces.compress(stays))
            return mapped, task(Contest.of(mapped, self._templates.lengths))

        chunks: Iterable[Records | Mapped] = self._held or (self._recruits.chunks() if len(self.is_left) else ())
        self._held = []
        for mapped, result in self._templates.aligner.device.map(run, chunks):
            if self._recruits.are_held:
                self._held.append(mapped)
            self._heartbeat()
            yield result


def _clipped_ends(pieces: Pieces) -> Ints:
    return np.asarray(pieces["head"] == CLIPPED, np.int64) + np.asarray(pieces["tail"] == CLIPPED, np.int64)


def _weigh(strengths: Ints, floors: NDArray[np.float64], contest: Contest) -> tuple[Mapped, Ints, Ints]:
    """Deficits and shares. Short reads that may come from a paralogue or a repeat are ranked as narrow losers."""
    pieces = contest.mapped.pieces
    is_short = pieces["bases"] <= LONGEST_SHORT_READ
    is_distant = is_short & (pieces["matches"] < floors[pieces["reference"]] * pieces["columns"])
    is_doubtful = is_short & ((_clipped_ends(pieces) > 0) | (pieces["covered"] - pieces["matches"] > 1))
    deficits = np.maximum(contest.deficits, is_distant | is_doubtful)
    return contest.mapped, deficits, contest.shares(strengths) * ~is_distant
