"""Chains first, and then the leftovers."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from workers.engine.algorithms.chains.chaining import chain, tidy
from workers.engine.algorithms.chains.filling import fill
from workers.engine.algorithms.chains.leftovers import Leftovers, splice
from workers.engine.algorithms.seeds.alignments import Alignments
from workers.engine.algorithms.seeds.columns import rescored, tally
from workers.engine.algorithms.seeds.depth import Windows
from workers.engine.algorithms.seeds.genome import Genome
from workers.engine.algorithms.seeds.index import Index
from workers.engine.algorithms.seeds.interface import LENGTH, QUERY, TARGET
from workers.engine.algorithms.seeds.params import HitRules
from workers.engine.algorithms.seeds.segments import SegmentFinder
from workers.engine.algorithms.ydrop.gapped import GappedAligner
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device import Device
from workers.engine.device.arrays import Ints
from workers.engine.device.spans import holds, unite

PROBE_STEP = 31
"""A prime, so that probes also meet the seeds of an index with a step."""
PROBE_RULES = HitRules(transitions=False, xdrop=300, min_score=2500)
"""A segment crosses a SNP or two, but not the stretch between two indels that cancel."""
STRONG_PAIRS = 500
"""A chain with this many, or with half of its record, spares its stretch of the query the full search."""
INNER_MARGIN = 64
LEFTOVER_DEPTH = 4
MOST_HITS = 1 << 33
"""A genome that would have more is searched without transitions, which are 12 of each 13 chance hits."""
_MOST_PROBED_SCORE = 3000
_LEAST_PART_SEGMENTS = 1 << 16
"""More parts would be no faster, and each takes gigabytes of a GPU for its tiles."""
_TASK_SEGMENTS = 1 << 15


@dataclass(frozen=True)
class ChainAligner:
    """Finds the alignments that may be one-to-one, and those that show which of them lie in repeats."""

    device: Device
    rules: HitRules
    params: GappedParams
    max_depth: int
    index: Index
    query: Genome
    genomes: Ints
    """Of each of the query's records. A genome's records are all here."""

    def align(self, progress: Progress) -> Alignments:
        device, target, query, params = self.device, self.index.genome, self.query, self.params
        finder = SegmentFinder(device, PROBE_RULES, self.index, query, Windows(query, self.max_depth))
        segments = finder.probe(PROBE_STEP, part_of(progress, 0, 0.3))
        runs = tidy(device, target, query, segments, PROBE_RULES.xdrop)
        chains = chain(device, target, query, runs, params)
        found = fill(device, target, query, chains.take(self._are_wanted(chains)), params)
        strong = found.take(self._are_strong(found))
        are_vast, covered = self._are_vast(), unite(*self._spans(strong))
        searches = (self.rules, ~are_vast), (self.rules._replace(transitions=False), are_vast)
        extensions = [
            self._search(leftovers, rules, found, strong, part_of(progress, 0.3, 1))
            for rules, records in searches
            if records.any() and (leftovers := Leftovers.of(device, query, covered, records))
        ]
        if extensions:
            found = splice(found, Alignments.join(extensions))
        found = rescored(found, tally(device, target, query, found.runs), params.gap_open, params.gap_extend)
        return found.take(found.scores >= params.min_score)

    def _are_vast(self) -> NDArray[np.bool_]:
        """For each record, whether its genome would have over `MOST_HITS` by chance."""
        weight, seeds = self.index.seed.weight, self.index.genome.lengths.sum() / self.index.params.step
        bases = np.bincount(self.genomes, self.query.lengths)[self.genomes]
        are_vast: NDArray[np.bool_] = 2 * bases * (1 + weight) * seeds / 4**weight > MOST_HITS
        return are_vast

    def _spans(self, chains: Alignments) -> tuple[Ints, Ints]:
        return self.query.forward(chains.starts[:, QUERY], chains.ends[:, QUERY])

    def _are_strong(self, chains: Alignments) -> NDArray[np.bool_]:
        lengths = self.query.lengths[self.query.records_at(chains.starts[:, QUERY])]
        return chains.pairs >= np.minimum(lengths // 2, STRONG_PAIRS)

    def _are_wanted(self, chains: Alignments) -> NDArray[np.bool_]:
        """A chain well inside a strong one is another copy of a repeat that its flanks have placed.
        A weak one that sticks out will be found again among the leftovers."""
        (starts, ends), are_strong = self._spans(chains), self._are_strong(chains)
        order = np.argsort(starts[are_strong])
        strong_starts, reach = starts[are_strong][order], np.append(0, np.maximum.accumulate(ends[are_strong][order]))

        def are_inside(margin: int) -> NDArray[np.bool_]:
            inside: NDArray[np.bool_] = reach[strong_starts.searchsorted(starts - margin, "right")] >= ends + margin
            return inside

        return are_inside(0) & ~are_inside(INNER_MARGIN)

    def _search(
        self, leftovers: Leftovers, rules: HitRules, chains: Alignments, strong: Alignments, progress: Progress
    ) -> Alignments:
        device, target, query = self.device, self.index.genome, leftovers.genome
        finder = SegmentFinder(device, rules, self.index, query, Windows(query, self.max_depth))
        segments = self._off_strong_chains(finder.find(part_of(progress, 0, 0.5)), leftovers, strong)
        windows = Windows(query, min(self.max_depth, LEFTOVER_DEPTH))
        segments = np.concatenate([leftovers.anchors(chains), windows.admit(segments)])
        params = self.params._replace(min_score=min(self.params.min_score, _MOST_PROBED_SCORE))
        aligner = GappedAligner(device, params, target, query, windows)
        found = _align_side_by_side(aligner, segments, part_of(progress, 0.5, 1))
        found.runs[:, QUERY] = leftovers.in_whole(found.runs[:, QUERY])
        return found

    def _off_strong_chains(self, segments: Ints, leftovers: Leftovers, strong: Alignments) -> Ints:
        """Those whose middle is on a stretch of the targets that no strong chain of their genome has."""

        def on_own_targets(positions: Ints, queries: Ints) -> Ints:
            """As if each genome had a copy of the targets."""
            return self.genomes[self.query.records_at(queries)] * len(self.index.genome.codes) + positions

        def sift(own: Ints) -> Ints:
            middles = on_own_targets(own[:, TARGET] + own[:, LENGTH] // 2, leftovers.in_whole(own[:, QUERY]))
            return own.compress(~holds(taken[0], taken[1], middles), axis=0)

        taken = unite(*(on_own_targets(own[:, TARGET], own[:, QUERY]) for own in (strong.starts, strong.ends - 1)))
        parts = np.array_split(segments, len(segments) // _TASK_SEGMENTS + 1)
        return np.concatenate(list(self.device.map(sift, parts)))


def _align_side_by_side(aligner: GappedAligner, segments: Ints, progress: Progress) -> Alignments:
    """Strands of the query do not affect each other. So some threads choose among tiles while others wait."""
    count = min(len(segments) // _LEAST_PART_SEGMENTS, aligner.device.threads)
    if count < 2:
        return aligner.align(segments, progress)
    strands = aligner.query.strands_at(segments[:, QUERY])
    weights = np.bincount(strands)
    owners = ((weights.cumsum() - weights) * count // len(segments))[strands]
    parts, found = (segments[owners == own] for own in range(count)), list[Alignments]()
    for own in aligner.device.map(lambda part: aligner.align(part, lambda _: None), parts):
        found.append(own)
        progress(len(found) / count)
    return Alignments.join(found)
