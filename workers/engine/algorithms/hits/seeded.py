"""Some queries against the database by seeds: an engine finds alignments, and the thresholds pick the hits."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from workers.engine.algorithms.dp.aligner import Aligner, Spans
from workers.engine.algorithms.exact.interface import first_copies
from workers.engine.algorithms.hits.collecting import Collection
from workers.engine.algorithms.hits.database import Block, Database, Source
from workers.engine.algorithms.hits.interface import SEEDED_LETTERS, STRETCH_BASES, Engine, Found, Queries
from workers.engine.algorithms.hits.queries import QueryGroup
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.sides import Side
from workers.engine.algorithms.hits.thresholds import Thresholds, exact_scores
from workers.engine.algorithms.join.engine import JoinEngine
from workers.engine.algorithms.words.engine import WordEngine
from workers.engine.contract.progress import Progress, part_of
from workers.engine.device.arrays import Ints
from workers.engine.device.resident import Reference
from workers.engine.host import resources as host

GROUP_LETTERS = 5 << 25
"""Each group costs a pass over the database."""
SEEDING_EVALUE = 0.001
"""An engine asks more of a seed where the floor is higher, so stricter limits are applied only to what it finds."""
_GROUP_BYTES_PER_LETTER, _BLOCK_BYTES_PER_LETTER, _BYTES_PER_HIT = 64, 8, 512
_MOST_ROW_BYTES, _LIKELY_HITS, _HIT_MARGIN = 1 << 34, 1000, 4
_ALIGNMENTS_PER_HIT, _SPARE_ALIGNMENTS = 4, 100
"""Where the test of composition may remove some."""
_SPEEDS = {"blastp": 200, "blastx": 2000, "tblastn": 2000, "blastn": 300}
"""As multiples of the aligner's."""
_UNLIMITED = np.iinfo(np.int32).max


class SeededSearch:
    def __init__(self, rules: Rules, scorer: Aligner) -> None:
        self._rules, self._scorer, self._device = rules, scorer, scorer.device
        self._engine: Engine[Any] = (JoinEngine if rules.matrix else WordEngine)(scorer, rules.scoring, rules.several)
        self._hits = self._stretches = 0
        """Of the last group."""
        self.variant = type(self._engine).__name__
        self.bytes_per_letter = _BLOCK_BYTES_PER_LETTER + self._engine.bytes_per_letter

    @staticmethod
    def cells(rules: Rules, query_letters: int, target_letters: int) -> float:
        """That the aligner would fill in the time."""
        return query_letters * target_letters / _SPEEDS[rules.program]

    def index(self, targets: Side) -> Reference:
        index: Reference = self._engine.index(targets.sequences)
        return index

    def group_size(self, database: Database) -> tuple[int, int]:
        """Letters and queries for the next group, whose rows the host must hold.

        At first each query or stretch is given room for `max_hits`. Reads have far fewer, so their groups then grow.
        """
        memory, most = self._device.working_memory, min(self._rules.max_hits, _LIKELY_HITS)
        most = most if self._rules.several else min(most, database.records)
        if self._stretches:
            most = min(most, _HIT_MARGIN * (self._hits // self._stretches + 2))
        stretches = max(min(memory, host.memory_budget(), _MOST_ROW_BYTES) // _BYTES_PER_HIT // most, 1)
        return min(memory // _GROUP_BYTES_PER_LETTER, stretches * STRETCH_BASES, GROUP_LETTERS), stretches

    def search(
        self, thresholds: Thresholds, database: Database, source: Source, hits: Collection, progress: Progress
    ) -> None:
        def judge(block: Block, found: Found) -> Found:
            if not self._rules.matrix and found.cigars is None:  # exact matches, since the engine traces its own
                return found.take(found.scores >= thresholds.least_score)
            if not self._rules.several:
                found = Found.whole(found.queries, found.targets, thresholds.queries.side.spans, block.side.spans)
                found = found._replace(scores=exact_scores(self._scorer, *thresholds.boxes(block.side, found)))
            return found.take(thresholds.are_hits(block.side, found))

        floors = thresholds.floors_at(max(self._rules.max_evalue, SEEDING_EVALUE))
        queries, done = self._queries(thresholds.queries, floors), 0.0
        for block in database.blocks(source):
            before, done = done, done + block.letters / database.letters
            found = self._engine.search(queries, block.side.sequences, block.index, part_of(progress, before, done))
            hits.add(block, chain(found, self._exact_matches(thresholds, floors, block.side)), judge)
            progress(done)
        self._hits, self._stretches = len(hits), int((thresholds.queries.side.lengths // STRETCH_BASES + 1).sum())

    def _queries(self, group: QueryGroup, floors: Ints) -> Queries:
        rules, upload = self._rules, self._device.upload
        most = _ALIGNMENTS_PER_HIT * rules.max_hits + _SPARE_ALIGNMENTS if rules.matrix else rules.max_hits + 1
        return Queries(
            group.side.sequences,
            group.masked,
            group.side.frames,
            upload(floors.astype(np.int32)).repeat(group.side.frames),
            upload(np.where(group.is_long, _UNLIMITED, min(most, _UNLIMITED)).astype(np.int32)),
        )

    def _exact_matches(self, thresholds: Thresholds, floors: Ints, targets: Side) -> Iterator[Found]:
        """Of the queries that are too short for seeds or to reach their floor, and of DNA that masks leave so."""
        group, most = thresholds.queries, self._rules.max_hits + 1
        side, (least_scores, _) = group.side, group.self_score_range
        is_short = (side.lengths < (SEEDED_LETTERS + 1) * side.unit) | (least_scores < floors)
        if not self._rules.matrix:
            masked = group.masked_letters[:: side.frames]
            is_short |= (masked > 0) & (side.lengths < np.maximum(2 * masked, masked + 2 * SEEDED_LETTERS))
        short = (np.flatnonzero(is_short)[:, None] * side.frames + np.arange(side.frames)).ravel()

        def copies(spans: Spans, owners: Ints) -> tuple[Ints, Found]:
            own, sequences, starts = first_copies(self._device, spans, targets.spans, most, self._rules.several)
            lengths = spans.lengths[own]
            return own, Found(owners[own], sequences, lengths, np.zeros_like(own), lengths, starts, starts + lengths)

        if len(short := short[side.spans.lengths[short] > 0]):
            _, found = copies(side.spans.take(short), short)
            found = found._replace(scores=exact_scores(self._scorer, *thresholds.boxes(targets, found)))
            yield found if self._rules.matrix else found.take(found.scores == group.self_scores[found.queries])
        if group.variants and len(group.variants.owners):
            own, found = copies(group.variants.spans, group.variants.owners)
            yield found._replace(scores=group.variants.scores[own])
