"""Some proteins against every cell of one block: scan, pick, rescore, and hold against the thresholds."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from workers.engine.algorithms.dp.aligner import Spans
from workers.engine.algorithms.hits.candidates import QUERY_BITS, Candidates, sample_floors, select
from workers.engine.algorithms.hits.database import Block
from workers.engine.algorithms.hits.interface import Found
from workers.engine.algorithms.hits.rules import Rules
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
from workers.engine.contract.progress import Progress
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

Purpose = Literal["first", "deeper", "copies"]
"""Of a scan in `fast`. Only the first leaves scores at the filter's ceiling, and only that for copies is unmasked."""

STRICT_EVALUE = 0.1
"""Up to here, few enough pairs come near a hit's score by chance that a bound on it can rule out the rest."""
_LENGTH_CREDIT, _LONGEST = 3, 1 << 31
"""Chance adds about 3 points to a gapless score for each factor of e in the target's length."""

MAX_SCORES = 1 << 26
"""Pairs in one scan."""
_BYTES_PER_SCORE = 128
_MANY_PAIRS = 1 << 12


def scan_for(rules: Rules) -> int:
    if rules.mode == "exhaustive":
        return GAPPED
    return GAPLESS if rules.mode == "gapless" and rules.max_evalue > STRICT_EVALUE else FILTER


class ScanIndex(NamedTuple):
    layout: tuple[Any, ...]
    rare_letters: DeviceArray
    credits: DeviceArray
    """Added to the filter's scores, so that long targets, which cost most to align, don't fill its list by chance."""

    @classmethod
    def of(cls, device: Device, rules: Rules, targets: Spans) -> Self:
        layout = scan_kernels(device).lay_out(device, scan_for(rules), rules.scoring, targets)
        credits = _LENGTH_CREDIT * np.log(_LONGEST / targets.lengths.clip(1))
        return cls(layout, count_rare_letters(device, rules.scoring, targets), device.upload(credits.astype(np.int32)))

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (*self.layout, self.rare_letters, self.credits))


class Scanner:
    """Targets are numbered in their block."""

    def __init__(self, thresholds: Thresholds) -> None:
        self.thresholds, self.device = thresholds, thresholds.scorer.device
        self.rules, self.scorer, self.queries = thresholds.rules, thresholds.scorer, thresholds.queries
        self.scoring, self.spans = self.rules.scoring, self.queries.side.spans
        self.floors = np.minimum(thresholds.floors, self.queries.self_scores).clip(thresholds.least_score)

    @cached_property
    def _codes(self) -> Bytes:
        return self.device.download(self.spans.codes)

    @cached_property
    def _masked_codes(self) -> Bytes:
        return self.device.download(self.queries.masked)

    def best(self, pairs: Candidates) -> Candidates:
        return pairs.best(self.device, self.rules.max_hits + 1)

    def as_found(self, block: Block, pairs: Candidates) -> Found:
        return Found.whole(pairs.queries, pairs.targets, self.spans, block.side.spans)._replace(scores=pairs.scores)

    def reaching_floors(self, pairs: Candidates) -> Candidates:
        return pairs.take(np.flatnonzero(pairs.scores >= self.floors[pairs.queries]))

    def passing(self, block: Block, pairs: Candidates) -> Candidates:
        """Of pairs with exact scores, hits that include each query's best. The rest are judged only if those fail."""

        def judged(pairs: Candidates) -> Candidates:
            return pairs.take(self.thresholds.are_hits(block.side, self.as_found(block, pairs)))

        pairs, most = self.reaching_floors(pairs), self.rules.max_hits + 1
        if len(pairs.queries) < _MANY_PAIRS:
            return judged(pairs)
        pairs = pairs.best(self.device, len(block))
        are_first = pairs.ranks() < most
        hits, rest = judged(pairs.take(are_first)), pairs.take(~are_first)
        are_wanted = np.bincount(hits.queries, minlength=len(self.queries))[rest.queries] < most
        return Candidates.join([hits, judged(rest.take(are_wanted))])

    def scan_batches(self, block: Block, queries: Ints) -> Iterator[Ints]:
        scores = min(MAX_SCORES, self.device.working_memory // _BYTES_PER_SCORE)
        size = min(max(scores // len(block), 1), 1 << QUERY_BITS)
        return iter(np.array_split(queries, -(-len(queries) // size)))

    def scan(self, block: Block, queries: Ints, purpose: Purpose, progress: Progress) -> DeviceArray:
        device, scan, is_fast = self.device, scan_for(self.rules), self.rules.mode == "fast"
        for_copies = purpose == "copies"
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
        if scan != FILTER or purpose != "first":
            self._resolve(block, queries, scores, CEILINGS[scan], progress)
        if is_fast:
            scores += block.index.credits * (scores > 0) if for_copies else block.index.credits
        return scores

    def pick(self, block: Block, queries: Ints, scores: DeviceArray, most: int) -> Candidates:
        """The filter's best candidates; or in the other modes, whose scans never score too low, the best hits."""
        device, thresholds, scan = self.device, self.thresholds, scan_for(self.rules)

        def picked(floors: DeviceArray, most: int) -> Candidates:
            found = select(device, scores, floors, most, block.side.spans.lengths)
            return found._replace(queries=queries[found.queries])

        def best_hits(found: Candidates) -> Candidates:
            if scan != GAPLESS:
                could_pass = thresholds.could_pass(found.queries, found.scores, found.target_lengths)
                found = self.rescored(block, found.take(could_pass | (found.scores >= unknown)))
            return self.best(self.passing(block, found))

        if self.rules.mode == "fast":
            return picked(sample_floors(device, scores, most), most)
        unknown = CEILINGS[FILTER] if scan == FILTER else np.iinfo(np.int64).max
        found = picked(device.upload(self.floors[queries].clip(max=unknown)), most)
        hits = best_hits(found)
        # A pair that was not picked scores no more than the last that was. Could it still be among the best?
        last_picked = found.nth_scores(most, len(self.queries))[queries]
        floors = np.maximum(hits.nth_scores(self.rules.max_hits + 1, len(self.queries)), self.floors)[queries]
        floors = floors.clip(max=unknown)
        return best_hits(picked(device.upload(floors), len(block))) if (last_picked >= floors).any() else hits

    def _resolve(self, block: Block, queries: Ints, scores: DeviceArray, ceiling: int, progress: Progress) -> None:
        """Put exact scores where the scan's cells were too narrow."""
        device = self.device
        places = device.xp.flatnonzero(scores >= ceiling)
        rows, targets = np.divmod(device.download(places), len(block))
        exact = exact_scores(self.scorer, self.spans.take(queries[rows]), block.side.spans.take(targets), progress)
        scores.ravel()[places] = device.upload(exact.astype(np.int32))

    def rescored(self, block: Block, filtered: Candidates) -> Candidates:
        """With exact scores, which a gapped scan's have already if they reached its ceiling."""
        scores = filtered.scores.copy()
        rough = scores < CEILINGS[GAPPED] if scan_for(self.rules) == GAPPED else slice(None)
        sides = self.spans.take(filtered.queries[rough]), block.side.spans.take(filtered.targets[rough])
        scores[rough] = exact_scores(self.scorer, *sides)
        return filtered._replace(scores=scores)
