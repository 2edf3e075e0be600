"""Some proteins against every cell of the database. `passes` decides what to scan, and `scanner` does it."""

from workers.engine.algorithms.dp.aligner import Aligner
from workers.engine.algorithms.hits.collecting import Collection
from workers.engine.algorithms.hits.database import Database, Source
from workers.engine.algorithms.hits.passes import GROUP_PASSES, Passes, candidates_per_query, overlaps
from workers.engine.algorithms.hits.rules import Rules
from workers.engine.algorithms.hits.scanner import ScanIndex, Scanner, scan_for
from workers.engine.algorithms.hits.sides import Side
from workers.engine.algorithms.hits.thresholds import Thresholds
from workers.engine.algorithms.scan.interface import FILTER
from workers.engine.contract.progress import Progress

GROUP_CANDIDATES = 1 << 22
GROUP_LETTERS = 1 << 20
"""The queries of one pass through the database have about this many of either at most."""
_SCAN_SPEEDS = {"fast": 6, "gapless": 5, "exhaustive": 2}
"""As multiples of the aligner's."""
_PROTEIN_LETTERS = 400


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
        return ScanIndex.of(self._device, self._rules, targets.spans)

    def group_size(self, database: Database) -> tuple[int, int]:
        """Letters and queries."""
        if overlaps(self._device, database):
            letters, kept = GROUP_LETTERS * GROUP_PASSES, self._rules.max_hits
        else:
            letters, kept = GROUP_LETTERS, candidates_per_query(self._rules)
        return letters, max(GROUP_CANDIDATES // min(kept, database.records), 1)

    def search(
        self, thresholds: Thresholds, database: Database, source: Source, hits: Collection, progress: Progress
    ) -> None:
        scanner = Scanner(thresholds)
        passes = Passes(scanner, database, source)
        for block, own in passes.by_block(passes.hits(progress)):
            hits.add(block, [scanner.as_found(block, own)])
