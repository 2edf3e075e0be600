"""`align`."""

from benchmarks.peers import parasail
from benchmarks.rows.row import JobRow, Row

_SCORE_150, _GLOBAL_1K, _GLOBAL_10K = 1_389_053_740, 805_273_448, 71_574_840


def _align(
    name: str,
    work: str,
    workload: str,
    *,
    target: float | None = None,
    total: int | None = None,
    has_peer: bool = True,
    **params: object,
) -> JobRow:
    files = {role: f"{workload}/{role}.fa" for role in ("queries", "targets")}
    answer = {} if total is None else {"total_score": total}
    peer = parasail(**files, params=params) if has_peer else None
    return JobRow(name, f"`align`, {work}", "align", files, params, target, answer, peer)


# fmt: off
ALIGN: list[Row] = [
    _align("align-150", "pairs-150, local, no CIGAR", "pairs-150", cigar=False, target=0.6, total=_SCORE_150),
    _align("align-150-cigar", "pairs-150, local, CIGAR", "pairs-150", target=1.0, total=_SCORE_150),
    _align("align-1k", "pairs-1k, local, no CIGAR", "pairs-1k", cigar=False, target=0.4, total=805_888_488),
    _align("align-1k-cigar", "pairs-1k, global, CIGAR", "pairs-1k", mode="global",
           target=0.7, total=_GLOBAL_1K),
    _align("align-10k-cigar", "pairs-10k, global, CIGAR", "pairs-10k", mode="global",
           target=0.8, total=_GLOBAL_10K),
]

# The pairs' indels drift too little to leave these bands, so the scores are those of the full matrix.
# parasail's traceback keeps the whole matrix, which is too large for the longest pairs.
ALIGN_MORE: list[Row] = [
    _align("unrelated-local", "unrelated 1 kb pairs, local, CIGAR", "unrelated"),
    _align("unrelated-global", "unrelated 1 kb pairs, global, CIGAR", "unrelated", mode="global"),
    _align("proteins", "protein pairs, local, CIGAR", "proteins", matrix="BLOSUM62"),
    _align("mixed", "50 bases to 50 kb, local, no CIGAR", "mixed", cigar=False),
    _align("mixed-cigar", "50 bases to 50 kb, local, CIGAR", "mixed", has_peer=False),
    _align("band-1k", "pairs-1k, global, band 20, CIGAR", "pairs-1k", mode="global", band=20,
           total=_GLOBAL_1K),
    _align("band-10k", "pairs-10k, global, band 64, CIGAR", "pairs-10k", mode="global", band=64,
           total=_GLOBAL_10K),
    _align("edit-1k", "pairs-1k, edit distance, no CIGAR", "pairs-1k", scoring="edit", cigar=False),
    _align("edit-1k-cigar", "pairs-1k, edit distance, CIGAR", "pairs-1k", scoring="edit"),
    _align("all-150", "2,000 x 2,000 of 150 bases, local, no CIGAR", "amplicons", pairing="all", cigar=False),
    _align("all-150-cigar", "2,000 x 2,000 of 150 bases, local, CIGAR", "amplicons", pairing="all"),
    _align("all-proteins", "900 x 900 proteins, local, no CIGAR", "protein-sets", pairing="all",
           matrix="BLOSUM62", cigar=False),
    _align("both-strands", "1 kb pairs, both strands, local, no CIGAR", "either-strand", strand="both",
           cigar=False),
    _align("long-pair", "one pair of 100 kb, global, CIGAR", "long-pair", mode="global", has_peer=False),
    _align("reads-in-genome", "1,000 reads in 4.6 Mb, both strands, local, CIGAR", "reads-in-genome",
           strand="both", target=0.5, has_peer=False),
]
# fmt: on
