"""`compare`."""

from benchmarks.constructed import Figures
from benchmarks.peers import Peer, lastz
from benchmarks.rows.row import JobRow, Row


def _compare(
    name: str,
    work: str,
    target: str,
    query: str,
    seconds: float | None = None,
    *,
    gapped: bool = True,
    has_peer: bool = False,
    **by_lastz: int,
) -> JobRow:
    """`covered` is the target bases within any alignment."""
    files = {"queries": query, "targets": target}
    peer = lastz(**files, gapped=gapped) if has_peer else None
    return JobRow(name, f"`compare`, {work}", "compare", files, {"gapped": gapped}, seconds, by_lastz, peer)


def _pair(workload: str) -> tuple[str, str]:
    return f"{workload}/target.fa", f"{workload}/query.fa"


def _best(row: JobRow, seconds: float) -> JobRow:
    params: dict[str, object] = {"report": "best"}
    return JobRow(f"{row.name}-best", f"{row.work}, `report=best`", row.kind, row.files, params, seconds)


def _isolates(name: str, work: str, queries: str, seconds: float, answer: Figures, **params: object) -> JobRow:
    files = {"queries": f"isolates/{queries}", "targets": "isolates/reference.fa"}
    paths = (f"{{inputs}}/{files[role]}" for role in ("targets", "queries"))
    peer, params = Peer("minimap2", ("-cxasm5", "-t{cores}", *paths), lambda _: {}), {"report": "best", **params}
    work, moonshot = f"`compare`, {work}", seconds / 2
    return JobRow(name, work, "compare", files, params, seconds, answer, peer, resident=True, moonshot=moonshot)


# fmt: off
ISOLATES: list[Row] = [
    _isolates("isolates", "96 isolates, `report=best`, with variants and distances", "isolate*.fa", 1.0,
              {"covered": 4_639_675}, keep_variants=True),
    _isolates("isolate", "one isolate, `report=best`", "isolate00.fa", 0.08, {}),
]

COMPARE: list[Row] = [
    _compare("genomes-gap-free", "10 Mb genomes, gap-free", *_pair("genomes"), 0.4, has_peer=True, gapped=False,
             alignments=30_786),
    _compare("genomes", "10 Mb genomes, gapped", *_pair("genomes"), 1.0, has_peer=True,
             alignments=601, covered=6_128_352),
    _compare("genomes-5-gap-free", "50 Mb genomes, gap-free", *_pair("genomes-5"), 3.0, gapped=False,
             alignments=145_731),
    _compare("genomes-5", "50 Mb genomes, gapped", *_pair("genomes-5"), 5.0, alignments=2_858, covered=29_244_093),
]

COMPARE_MORE: list[JobRow] = [
    _compare("coli", "E. coli MG1655 and DH1", "bacteria/MG1655-K12.fa", "bacteria/DH1.fa", 2.0,
             alignments=30_500, covered=4_615_881),
    _compare("aureus", "S. aureus COL and N315", "bacteria/COL.fa", "bacteria/N315.fa", 2.0,
             alignments=7_804, covered=2_702_222),
    _compare("coli-itself", "E. coli MG1655 and itself", "bacteria/MG1655-K12.fa", "bacteria/MG1655-K12.fa"),
    _compare("satellite", "a 1 Mb satellite and itself", "repeats/satellite.fa", "repeats/satellite.fa"),
    _compare("simple-repeats", "10 Mb of simple repeats and itself", "repeats/simple.fa", "repeats/simple.fa"),
]

COMPARE_LARGE: list[JobRow] = [
    _compare("genomes-25", "250 Mb genomes in 16 records, gapped", *_pair("genomes-25")),
    _compare("two-chromosomes", "two 250 Mb records, 2% apart, gapped", *_pair("two-chromosomes")),
    _compare("large-genome", "1 Mb in a 6.5 Gb genome, gapped", *_pair("large-genome")),
]
# fmt: on

_BEST_SECONDS = {"satellite": 4.3, "simple-repeats": 3.6, "genomes-25": 2.3, "two-chromosomes": 3.8}
COMPARE_BEST = [
    _best(row, _BEST_SECONDS[row.name]) for row in COMPARE_MORE + COMPARE_LARGE if row.name in _BEST_SECONDS
]
