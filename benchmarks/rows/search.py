"""`search`."""

import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.constructed import Figures
from benchmarks.peers import Peer
from benchmarks.rows.row import JobRow, Row

_DATABASE = {"targets": "search/targets.fa"}
_SEARCH = {"queries": "search/queries.fa"} | _DATABASE
_ONE_QUERY = {"queries": "search-queries/one.fa"} | _DATABASE
_SHORT_QUERIES = {"queries": "search-queries/short.fa"} | _DATABASE
_TOP_10: dict[str, object] = {"max_hits": 10}
_TEN_EACH = {"hits": 200}
_REAL, _READS, _PROTEINS = (f"proteome/{name}.fa" for name in ("real", "reads", "database"))
_TOP_25: dict[str, object] = {"max_hits": 25}
_SOURCES, _PRESENT = "queries that find their source", "hits of present genes"


def _sources(hits: pa.Table) -> Figures:
    """A query's name ends in that of the target that it came from."""
    sources = pc.replace_substring_regex(hits["query"], ".*_", "")
    return {_SOURCES: len(hits["query"].filter(pc.equal(sources, hits["target"])).unique())}


def _present(hits: pa.Table) -> Figures:
    return {_PRESENT: len(hits.filter(pc.starts_with(hits["query"], "present")))}


def _diamond(program: str, queries: str, targets: str, *flags: str) -> Peer:
    files = "-q", f"{{inputs}}/{queries}", "-d", f"{{inputs}}/{targets}"
    return Peer("diamond", (program, *files, "-p{cores}", *flags), lambda _: {})


# fmt: off
SEARCH: list[Row] = [
    JobRow("search-fast", "`search`, fast, top 10, resident", "search", _SEARCH, _TOP_10,
           target=0.5, answer=_TEN_EACH, resident=True, agrees_with="exhaustive"),
    JobRow("search-gapless", "`search`, gapless, top 10, resident", "search", _SEARCH,
           _TOP_10 | {"mode": "gapless"}, target=0.65, moonshot=0.38, answer=_TEN_EACH, resident=True),
    JobRow("search-exhaustive", "`search`, exhaustive, top 10, resident", "search", _SEARCH,
           _TOP_10 | {"mode": "exhaustive"}, target=1.5, moonshot=1.0, answer=_TEN_EACH, resident=True),
]

SEARCH_MORE: list[Row] = [
    JobRow("search-one", "`search`, one query of 300 letters, resident", "search", _ONE_QUERY,
           target=0.04, resident=True, agrees_with="exhaustive"),
    JobRow("search-short", "`search`, 5,000 queries of 40 to 100 letters, resident", "search", _SHORT_QUERIES,
           {"max_evalue": 0.01}, target=3.5, resident=True),
    JobRow("search-first", "`search`, one query of 300 letters, new database", "search", _ONE_QUERY),
]

# The least answers are DIAMOND's, and for `fast` 99% of `exhaustive`'s, scaled up from every seventh query.
SEARCH_MANY: list[Row] = [
    JobRow("search-seeded", "`search`, seeded, 20,000 real proteins in 570,000", "search",
           {"queries": _REAL, "targets": _PROTEINS}, _TOP_25 | {"mode": "seeded"}, target=3.5, moonshot=1.5,
           resident=True, at_least={"hits": 231_657}, tally=_sources,
           peer=_diamond("blastp", _REAL, _PROTEINS, "--sensitive")),
    JobRow("search-reads", "`search`, 1M reads in 570,000 proteins", "search",
           {"queries": _READS, "targets": _PROTEINS}, _TOP_25, target=3.5, moonshot=1.5, resident=True,
           at_least={_SOURCES: 330_244}, tally=_sources, peer=_diamond("blastx", _READS, _PROTEINS)),
    JobRow("search-genes", "`search`, 3,000 genes in 96 isolates", "search",
           {"queries": "illumina/genes.fa", "targets": "isolates/isolate*.fa"}, _TOP_25, target=2.0, moonshot=0.7,
           resident=True, at_least={_PRESENT: 300 * 25}, tally=_present),
    JobRow("search-itself", "`search`, fast, 20,000 real proteins in themselves", "search",
           {"queries": _REAL, "targets": _REAL}, _TOP_25, target=6.0, moonshot=4.0, resident=True,
           at_least={"hits": 252_400}, tally=_sources, peer=_diamond("blastp", _REAL, _REAL, "--ultra-sensitive")),
]
# fmt: on
