"""Some proteins against every cell of the database: scan, pick, rescore, and hold against the thresholds."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.hits.candidates import QUERY_BITS, Candidates, sample_floors, select
from workers.engine.algorithms.hits.collecting import Collection
from workers.engine.algorithms.hits.database import Block, Database, Source
from workers.engine.algorithms.hits.interface import Found, hidden_by_masks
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
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints

T = TypeVar("T")
Purpose = Literal["first", "deeper", "copies"]

GROUP_CANDIDATES = 1 << 22
GROUP_LETTERS = 1 << 20
"""The queries of one pass through the database have about this many of either at most."""
_GROUP_PASSES, _PASSES_AHEAD = 16, 2
"""Through a database that a GPU holds, so that it scans for some while the host picks for others."""
STRICT_EVALUE = 0.1
"""Up to here, few enough pairs come near a hit's score by chance that a bound on it can rule out the rest."""
LEAST_CANDIDATES = 1000
CANDIDATES_PER_HIT = 4
DEEPER_SEARCH = 4
_FAR_HITS = 3
"""So many from the second half of a list call for a longer one."""
_TARGETS_PER_CANDIDATE, _FEWEST_CANDIDATES = 80, 192
"""In a small database, fewer lie between a hit and the top of the filter's list."""
_LENGTH_CREDIT, _LONGEST = 3, 1 << 31
"""Chance adds about 3 points to a gapless score for each factor of e in the target's length."""

MAX_SCORES = 1 << 26
"""Pairs in one scan."""
_BYTES_PER_SCORE = 128
_MANY_PAIRS = 1 << 12
_SCAN_SPEEDS = {"fast": 6, "gapless": 5, "exhaustive": 2}
"""As multiples of the aligner's."""
_PROTEIN_LETTERS = 400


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
        overlaps = _overlaps(self._device, database)
        kept = min(self._rules.max_hits if overlaps else candidates_per_query(self._rules), database.records)
        return GROUP_LETTERS * (_GROUP_PASSES if overlaps else 1), max(GROUP_CANDIDATES // kept, 1)

    def search(
        self, thresholds: Thresholds, database: Database, source: Source, hits: Collection, progress: Progress
    ) -> None:
        scanner = Scanner(thresholds, database, source)
        for block, own in scanner.by_block(scanner.hits(progress)):
            hits.add(block, [scanner.as_found(block, own)])


def _overlaps(device: Device, database: Database) -> bool:
    return device.backend != "cpu" and database.held is not None


class _Shortlist(NamedTuple):
    pairs: Candidates
    """Those of the filter's list that may be hits, with exact scores."""
    far_down: Candidates
    """The same, from the second half of a list that was cut short."""
    crowded: Ints
    """The queries whose list was cut short among scores that the filter cannot tell apart."""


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

    def hits(self, progress: Progress) -> Candidates:
        """Each query's best, with one more than `max_hits` where there are more."""
        queries, usual = np.arange(len(self.queries)), candidates_per_query(self.rules)
        if self.rules.mode != "fast":
            parts = self._in_passes(partial(self._candidates, usual, "first"), queries, progress)
            return self._best(Candidates.join(parts))
        enough = max(self.database.records // _TARGETS_PER_CANDIDATE, _FEWEST_CANDIDATES)
        most = min(usual, max(enough, CANDIDATES_PER_HIT * self.rules.max_hits))
        lists = self._shortlists(most, "first", queries, progress)
        if not len(hidden := hidden_by_masks(self.queries.masked_letters, self.spans.lengths)):
            return self._deepened(lists, most)

        def find_copies() -> Candidates:
            return self._judged(self._shortlists(most, "copies", hidden))

        if len(queries) > 1 << QUERY_BITS and _overlaps(self.scorer.device, self.database):
            with self.scorer.device.beside(find_copies) as found:
                hits = self._deepened(lists, most)
            copies = found.result()
        else:
            hits, copies = self._deepened(lists, most), find_copies()
        return self._best(Candidates.join([hits, copies.take(~copies.are_among(hits))]))

    def _deepened(self, lists: list[_Shortlist], most: int) -> Candidates:
        """Where hits still come from far down the filter's list, as in a diverse family, more lie beyond its end."""
        hits, far_down = self._judged(lists), Candidates.join([own.far_down for own in lists])
        counts = np.bincount(far_down.queries[far_down.are_among(hits)])
        diverse = np.flatnonzero(counts >= min(_FAR_HITS, self.rules.max_hits))
        if not len(again := np.unique(np.concatenate([diverse, *(own.crowded for own in lists)]))):
            return hits
        deeper = self._judged(self._shortlists(DEEPER_SEARCH * most, "deeper", again))
        return self._best(Candidates.join([hits.take(~np.isin(hits.queries, again)), deeper]))

    def _best(self, pairs: Candidates) -> Candidates:
        return pairs.best(self.scorer.device, self.rules.max_hits + 1)

    def _in_passes(self, task: Callable[[Ints, Progress], T], queries: Ints, progress: Progress) -> list[T]:
        count, parts = min(len(queries) >> QUERY_BITS, _GROUP_PASSES), []
        if count < 2 or not _overlaps(self.scorer.device, self.database):
            return [task(queries, progress)]
        passes = np.array_split(queries, count)
        for part in self.scorer.device.map(lambda own: task(own, lambda _: None), passes, _PASSES_AHEAD):
            parts.append(part)
            progress(len(parts) / count)
        return parts

    def _judged(self, lists: list[_Shortlist]) -> Candidates:
        hits = Candidates.join([own.pairs for own in lists])
        if self.database.held is not None:  # together, since a few long pairs take as long as many
            hits = Candidates.join([_in_database(self._passing(*own), own[0]) for own in self.by_block(hits)])
        return self._best(hits)

    def _shortlists(
        self, most: int, purpose: Purpose, queries: Ints, progress: Progress = lambda _: None
    ) -> list[_Shortlist]:
        return self._in_passes(partial(self._shortlist, most, purpose), queries, progress)

    def _shortlist(self, most: int, purpose: Purpose, queries: Ints, progress: Progress) -> _Shortlist:
        found = self._candidates(most, purpose, queries, progress)
        # A block that is not held must be read again for any later step.
        keep = self._passing if self.database.held is None else lambda _, pairs: self._reaching_floors(pairs)
        pairs = Candidates.join(
            [_in_database(keep(block, self._rescored(block, own)), block) for block, own in self.by_block(found)]
        )
        lasts = np.flatnonzero(found.ranks() == most - 1)
        second_halves = found.take((lasts[:, None] - np.arange(most - most // 2)).ravel())
        far_down = second_halves.take(second_halves.are_among(pairs))
        return _Shortlist(pairs, far_down, found.queries[lasts[found.scores[lasts] >= CEILINGS[FILTER]]])

    def _candidates(self, most: int, purpose: Purpose, queries: Ints, progress: Progress) -> Candidates:
        found, done = Candidates.join([]), 0.0
        cells = max(int(self.spans.lengths[queries].sum()) * self.database.letters, 1)
        for block in self.database.blocks(self.source):
            parts = [found]
            for own in self._scan_batches(block, queries):
                before, done = done, done + int(self.spans.lengths[own].sum()) * block.letters / cells
                scores = self._scan(block, own, purpose, part_of(progress, before, done))
                parts.append(_in_database(self._pick(block, own, scores, most), block))
                del scores  # before the next are made
                progress(done)
            found = Candidates.join(parts)
            if block.first_record:  # a block's own are the best of it already
                found = found.best(self.scorer.device, most)
        return found

    def by_block(self, found: Candidates) -> Iterator[tuple[Block, Candidates]]:
        """The blocks that have candidates, and those, with targets numbered in the block."""
        for block in self.database.blocks(self.source, indexed=False) if len(found.targets) else ():
            own = found._replace(targets=found.targets - block.first_record)
            if len(places := np.flatnonzero((own.targets >= 0) & (own.targets < len(block)))):
                yield block, own if len(places) == len(own.targets) else own.take(places)

    def as_found(self, block: Block, pairs: Candidates) -> Found:
        return Found.whole(pairs.queries, pairs.targets, self.spans, block.side.spans)._replace(scores=pairs.scores)

    def _reaching_floors(self, pairs: Candidates) -> Candidates:
        return pairs.take(np.flatnonzero(pairs.scores >= self.floors[pairs.queries]))

    def _passing(self, block: Block, pairs: Candidates) -> Candidates:
        """Of pairs with exact scores, hits that include each query's best. The rest are judged only if those fail."""

        def judged(pairs: Candidates) -> Candidates:
            return pairs.take(self.thresholds.are_hits(block.side, self.as_found(block, pairs)))

        pairs, most = self._reaching_floors(pairs), self.rules.max_hits + 1
        if len(pairs.queries) < _MANY_PAIRS:
            return judged(pairs)
        pairs = pairs.best(self.scorer.device, len(block))
        are_first = pairs.ranks() < most
        hits, rest = judged(pairs.take(are_first)), pairs.take(~are_first)
        are_wanted = np.bincount(hits.queries, minlength=len(self.queries))[rest.queries] < most
        return Candidates.join([hits, judged(rest.take(are_wanted))])

    def _scan_batches(self, block: Block, queries: Ints) -> Iterator[Ints]:
        scores = min(MAX_SCORES, self.scorer.device.working_memory // _BYTES_PER_SCORE)
        size = min(max(scores // len(block), 1), 1 << QUERY_BITS)
        return iter(np.array_split(queries, -(-len(queries) // size)))

    def _scan(self, block: Block, queries: Ints, purpose: Purpose, progress: Progress) -> DeviceArray:
        device, scan, is_fast = self.scorer.device, scan_for(self.rules), self.rules.mode == "fast"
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

    def _pick(self, block: Block, queries: Ints, scores: DeviceArray, most: int) -> Candidates:
        """The filter's best candidates; or in the other modes, whose scans never score too low, the best hits."""
        device, thresholds, scan = self.scorer.device, self.thresholds, scan_for(self.rules)

        def picked(floors: DeviceArray, most: int) -> Candidates:
            found = select(device, scores, floors, most, block.side.spans.lengths)
            return found._replace(queries=queries[found.queries])

        def best_hits(found: Candidates) -> Candidates:
            if scan != GAPLESS:
                could_pass = thresholds.could_pass(found.queries, found.scores, found.target_lengths)
                found = self._rescored(block, found.take(could_pass | (found.scores >= unknown)))
            return self._best(self._passing(block, found))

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
        device = self.scorer.device
        places = device.xp.flatnonzero(scores >= ceiling)
        rows, targets = np.divmod(device.download(places), len(block))
        exact = exact_scores(self.scorer, self.spans.take(queries[rows]), block.side.spans.take(targets), progress)
        scores.ravel()[places] = device.upload(exact.astype(np.int32))

    def _rescored(self, block: Block, filtered: Candidates) -> Candidates:
        """With exact scores, which a gapped scan's have already if they reached its ceiling."""
        scores = filtered.scores.copy()
        rough = scores < CEILINGS[GAPPED] if scan_for(self.rules) == GAPPED else slice(None)
        sides = self.spans.take(filtered.queries[rough]), block.side.spans.take(filtered.targets[rough])
        scores[rough] = exact_scores(self.scorer, *sides)
        return filtered._replace(scores=scores)


def _in_database(found: Candidates, block: Block) -> Candidates:
    return found._replace(targets=found.targets + block.first_record)
