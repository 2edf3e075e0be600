"""What is timed, by the names that `--rows` takes."""

from collections.abc import Sequence

from benchmarks.rows import align, compare, reads, search, small
from benchmarks.rows.filter import FILTER
from benchmarks.rows.row import JobRow, Row
from benchmarks.rows.screen import SCREEN

_GROUPS: dict[str, Sequence[Row]] = {
    "tiny-jobs": small.TINY,
    "real": small.REAL,
    "standard": reads.STANDARD,
    "reading": reads.READING,
    "edits": reads.EDITS,
    "hard": reads.HARD,
    "screen": SCREEN,
    "filter": FILTER,
    "align": align.ALIGN,
    "align-more": align.ALIGN_MORE,
    "search": search.SEARCH,
    "search-more": search.SEARCH_MORE,
    "search-many": search.SEARCH_MANY,
    "compare": compare.COMPARE,
    "compare-more": compare.COMPARE_MORE,
    "compare-large": compare.COMPARE_LARGE,
    "compare-best": compare.COMPARE_BEST,
    "outbreak": compare.ISOLATES,
}
_ROWS = list({row.name: row for group in _GROUPS.values() for row in group}.values())
_JOBS = [row for row in _ROWS if isinstance(row, JobRow)]

SELECTIONS: dict[str, Sequence[Row]] = {
    **_GROUPS,
    **{f"every-{job.kind}": [row for row in _JOBS if row.kind == job.kind and row not in small.REAL] for job in _JOBS},
    **{row.name: [row] for row in _ROWS},
}
PEERS = sorted({row.peer.program for row in _JOBS if row.peer})
