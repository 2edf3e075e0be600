"""Some proteins against every cell of the database: scan, pick, rescore, and hold against the thresholds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.hits.candidates import QUERY_BITS, Candidates, sample_floors, select
from workers.engine.algorithms.hits.collecting import Collection
from workers.engine.algorithms.hits.database import Block, Database, Source
from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.sides import Side
from workers.engine.algorithms.hits.thresholds import Thresholds, could_be_copies, exact_scores
from workers.engine.algorithms.scan.interface import (
    CEILINGS,
    FILTER,
    GAPLESS,
    GAPPED,
    Queries,
    count_rare_letters,
    filter_shortfall,
    scan_kernels,
)
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

GROUP_CANDIDATES = 1 << 22
GROUP_LETTERS = 1 << 20
"""The queries of one pass through the database have about this many of either at most."""
_PASSES_AT_ONCE, _GROUP_PASSES = 4, 16
"""Through a database that a GPU holds, so that it scans for some while the host picks for others."""
STRICT_EVALUE = 0.1
"""Up to here, few enough pairs come near a hit's score by chance that a bound on it can rule out the rest."""
LEAST_CANDIDATES = 1000
CANDIDATES_PER_HIT = 4
DEEPER_SEARCH = 4
_TARGETS_PER_CANDIDATE, _FEWEST_CANDIDATES = 80, 256
"""In a small database, fewer lie between a hit and the top of the filter's list."""
_LENGTH_CREDIT, _LONGEST = 3, 1 << 31
"""Chance adds about 3 points to a gapless score for each factor of e in the target's length."""

MAX_SCORES = 1 << 26
"""Pairs in one scan."""
_BYTES_PER_SCORE = 128
_SCAN_SPEEDS = {"fast": 6, "gapless": 5, "exhaustive": 2}
"""As multiples of the aligner's."""
_PROTEIN_LETTERS = 400
_FEW_LETTERS = 80
"""In a query this short, any mask may hide a copy from the filter; in others, one of a quarter of the letters."""


def scan_for(rules: Rules) -> int:
    if rules.mode == "exhaustive":
        return GAPPED
    return GAPLESS if rules.mode == "gapless" and rules.max_evalue > STRICT_EVALUE else FILTER


def candidates_per_query(rules: Rules) -> int:
    return max(LEAST_CANDIDATES, CANDIDATES_PER_HIT * rules.max_hits)


def length_credits(lengths: Ints) -> Ints:
    """Added to the filter's scores, so that long targets, which cost most to align, don't fill its list by chance."""
    credits: Ints = (_LENGTH_CREDIT * np.log(_LONGEST / lengths.clip(1))).astype(np.int64)
    return credits


class ScanIndex(NamedTuple):
    layout: tuple[Any, ...]
    rare_letters: DeviceArray
    credits: DeviceArray

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.layout, self.rare_letters, self.credits))


class ScanningSearch:
    bytes_per_letter = 40
    """Of device memory for a block in use: its codes twice, its borders, and a share for scores."""

    def __init__(self, rules: Rules, scorer: Aligner) -> None:
        self._rules, self._device = rules, scorer.device
        self.variant = "filter" if scan_for(rules) == FILTER else "scan"

    @staticmethod
    def cells(rules: Rules, query_letters: int, target_letters: int) -> float:
        """That the aligner would fill in the time."""
        rescored = min(target_letters, candidates_per_query(rules) * _PROTEIN_LETTERS) if rules.mode == "fast" else 0
        return query_letters * (target_letters / _SCAN_SPEEDS[rules.mode] + rescored)

    def index(self, targets: Side) -> ScanIndex:
        device, scoring = self._device, self._rules.scoring
        layout = scan_kernels(device).lay_out(device, scan_for(self._rules), scoring, targets.spans)
        credits = device.upload(length_credits(targets.spans.lengths).astype(np.int32))
        return ScanIndex(layout, count_rare_letters(device, scoring, targets.spans), credits)

    def group_size(self, database: Database) -> tuple[int, int]:
        """Letters and queries."""
        overlaps = self._overlaps(database)
        kept = min(self._rules.max_hits if overlaps else candidates_per_query(self._rules), database.records)
        return GROUP_LETTERS * (_GROUP_PASSES if overlaps else 1), max(GROUP_CANDIDATES // kept, 1)

    def search(
        self, thresholds: Thresholds, database: Database, source: Source, hits: Collection, progress: Progress
    ) -> None:
        scanner = Scanner(thresholds, database, source)
        queries = np.arange(len(thresholds.queries))
        if len(queries) > 1 << QUERY_BITS and self._overlaps(database):
            passes, parts = np.array_split(queries, -(-len(queries) >> QUERY_BITS)), []
            for part in self._device.map(scanner.hits, passes, ahead=_PASSES_AT_ONCE):
                parts.append(part)
                progress(len(parts) / len(passes))
            found = Candidates.join(parts)
        else:
            found = scanner.hits(queries, progress)
        for block, own in scanner.by_block(found):
            hits.add(block, [scanner.as_found(block, own)])

    def _overlaps(self, database: Database) -> bool:
        return self._device.backend != "cpu" and database.held is not None


class Scanner:
    def __init__(self, thresholds: Thresholds, database: Database, source: Source) -> None:
        self.thresholds, self.database, self.source = thresholds, database, source
        self.rules, self.scorer, self.queries = thresholds.rules, thresholds.scorer, thresholds.queries
        self.scoring, self.spans = self.rules.scoring, self.queries.side.spans
        self.floors = np.minimum(thresholds.floors, self.queries.self_scores).clip(thresholds.least_score)

    @cached_property
    def _codes(self) -> Bytes:
        return self.scorer.device.download(self.spans.codes)

    @cached_property
    def _masked_codes(self) -> Bytes:
        return self.scorer.device.download(self.queries.masked)

    def hits(self, queries: Ints, progress: Progress = lambda _: None) -> Candidates:
        """Each query's best, with one more than `max_hits` where there are more."""
        enough = max(self.database.records // _TARGETS_PER_CANDIDATE, _FEWEST_CANDIDATES)
        most = min(candidates_per_query(self.rules), max(enough, CANDIDATES_PER_HIT * self.rules.max_hits))
        found = self._candidates(queries, most, progress)
        hits = self._hits_among(found)
        if self.rules.mode != "fast":
            return hits
        return self._with_copies(queries, self._deepened(hits, found, most), most)

    def _deepened(self, hits: Candidates, found: Candidates, most: int) -> Candidates:
        """Where hits still come from far down the filter's list, as in a diverse family, more lie beyond its end."""
        is_full = found.nth_scores(most, len(self.queries)) > 0
        among = np.flatnonzero(found.are_among(hits))
        ranks = among - found.queries.searchsorted(found.queries[among])
        far_down = found.queries[among[ranks >= most // 2]]
        if not len(again := np.unique(far_down[is_full[far_down]])):
            return hits
        deeper = self._hits_among(self._candidates(again, DEEPER_SEARCH * candidates_per_query(self.rules)))
        joined = Candidates.join([hits.take(~np.isin(hits.queries, again)), deeper])
        return joined.take(np.argsort(joined.queries, kind="stable"))

    def _with_copies(self, queries: Ints, hits: Candidates, most: int) -> Candidates:
        """The filter sees masked queries, and too little of some to find even their copies. Those go again."""
        masked, lengths = self.queries.masked_letters[queries], self.spans.lengths[queries]
        if not len(again := queries[(masked > 0) & ((lengths < _FEW_LETTERS) | (4 * masked >= lengths))]):
            return hits
        copies = self._hits_among(self._candidates(again, most, for_copies=True))
        joined = Candidates.join([hits, copies.take(~copies.are_among(hits))])
        return joined.best(self.scorer.device, self.rules.max_hits + 1)

    def _candidates(
        self, queries: Ints, most: int, progress: Progress = lambda _: None, *, for_copies: bool = False
    ) -> Candidates:
        found, done = Candidates.join([]), 0.0
        cells = max(int(self.spans.lengths[queries].sum()) * self.database.letters, 1)
        for block in self.database.blocks(self.source):
            parts = [found]
            for own in self._scan_batches(block, queries):
                before, done = done, done + int(self.spans.lengths[own].sum()) * block.letters / cells
                scores = self._scan(block, own, for_copies, part_of(progress, before, done))
                parts.append(_in_database(self._pick(block, own, scores, most), block))
                del scores  # before the next are made
                progress(done)
            found = Candidates.join(parts)
            if block.first_record:  # a block's own are the best of it already
                found = found.best(self.scorer.device, most)
        return found

    def _hits_among(self, found: Candidates) -> Candidates:
        if self.rules.mode == "fast":
            found = Candidates.join(
                [
                    _in_database(self._passing(block, self._rescored(block, own)), block)
                    for block, own in self.by_block(found)
                ]
            )
        return found.best(self.scorer.device, self.rules.max_hits + 1)

    def by_block(self, found: Candidates) -> Iterator[tuple[Block, Candidates]]:
        """The blocks that have candidates, and those, with targets numbered in the block."""
        for block in self.database.blocks(self.source, indexed=False) if len(found.targets) else ():
            own = found._replace(targets=found.targets - block.first_record)
            if len(places := np.flatnonzero((own.targets >= 0) & (own.targets < len(block)))):
                yield block, own if len(places) == len(own.targets) else own.take(places)

    def as_found(self, block: Block, pairs: Candidates) -> Found:
        return Found.whole(pairs.queries, pairs.targets, self.spans, block.side.spans)._replace(scores=pairs.scores)

    def _passing(self, block: Block, pairs: Candidates) -> Candidates:
        """The hits among pairs with exact scores."""
        pairs = pairs.take(np.flatnonzero(pairs.scores >= self.floors[pairs.queries]))
        return pairs.take(self.thresholds.are_hits(block.side, self.as_found(block, pairs)))

    def _scan_batches(self, block: Block, queries: Ints) -> Iterator[Ints]:
        scores = min(MAX_SCORES, self.scorer.device.working_memory // _BYTES_PER_SCORE)
        size = min(max(scores // len(block), 1), 1 << QUERY_BITS)
        return iter(np.array_split(queries, -(-len(queries) // size)))

    def _scan(self, block: Block, queries: Ints, for_copies: bool, progress: Progress) -> DeviceArray:
        device, scan, is_fast = self.scorer.device, scan_for(self.rules), self.rules.mode == "fast"
        # What only a repeat finds is no hit, so it must not crowd the filter's list.
        codes = self._masked_codes if is_fast and not for_copies else self._codes
        own = Queries(codes, self.spans.offsets[queries], self.spans.lengths[queries])
        scores = scan_kernels(device).scan(self.scorer, scan, self.scoring, own, block.side.spans, block.index.layout)
        if for_copies:
            exact = device.upload(self.queries.self_scores[queries].clip(max=CEILINGS[scan]))[:, None]
            alike = could_be_copies(device.upload(own.lengths)[:, None], device.upload(block.side.spans.lengths))
            scores *= alike | (scores >= exact)
        if scan == FILTER and not is_fast:
            scores += filter_shortfall(self.scoring, block.index.rare_letters)
        self._resolve(block, queries, scores, CEILINGS[scan], progress)
        if is_fast:
            scores += block.index.credits * (scores > 0) if for_copies else block.index.credits
        return scores

    def _pick(self, block: Block, queries: Ints, scores: DeviceArray, most: int) -> Candidates:
        """The filter's best candidates; or in the other modes, whose scans never score too low, the best hits."""
        device, thresholds = self.scorer.device, self.thresholds

        def picked(floors: DeviceArray, most: int) -> Candidates:
            found = select(device, scores, floors, most, block.side.spans.lengths)
            return found._replace(queries=queries[found.queries])

        def best_hits(found: Candidates) -> Candidates:
            if scan_for(self.rules) != GAPLESS:
                found = self._rescored(
                    block, found.take(thresholds.could_pass(found.queries, found.scores, found.target_lengths))
                )
            return self._passing(block, found).best(self.scorer.device, self.rules.max_hits + 1)

        if self.rules.mode == "fast":
            return picked(sample_floors(device, scores, most), most)
        found = picked(device.upload(self.floors[queries]), most)
        hits = best_hits(found)
        # A pair that was not picked scores no more than the last that was. Could it still be among the best?
        last_picked = found.nth_scores(most, len(self.queries))[queries]
        floors = np.maximum(hits.nth_scores(self.rules.max_hits + 1, len(self.queries)), self.floors)[queries]
        return best_hits(picked(device.upload(floors), len(block))) if (last_picked >= floors).any() else hits

    def _resolve(self, block: Block, queries: Ints, scores: DeviceArray, ceiling: int, progress: Progress) -> None:
        """Put exact scores where the scan's cells were too narrow."""
        device = self.scorer.device
        places = device.xp.flatnonzero(scores >= ceiling)
        rows, targets = np.divmod(device.download(places), len(block))
        exact = exact_scores(self.scorer, self.spans.take(queries[rows]), block.side.spans.take(targets), progress)
        scores.ravel()[places] = device.upload(exact.astype(np.int32))

    def _rescored(self, block: Block, filtered: Candidates) -> Candidates:
        """With exact scores, which those that reached the scan's ceiling have already."""
        scores = filtered.scores - (length_credits(filtered.target_lengths) if self.rules.mode == "fast" else 0)
        rough = scores < CEILINGS[scan_for(self.rules)]
        sides = self.spans.take(filtered.queries[rough]), block.side.spans.take(filtered.targets[rough])
        scores[rough] = exact_scores(self.scorer, *sides)
        return filtered._replace(scores=scores)


def _in_database(found: Candidates, block: Block) -> Candidates:
    return found._replace(targets=found.targets + block.first_record)
