"""`search`."""

from benchmarks.rows.row import JobRow, Row

_DATABASE = {"targets": "search/targets.fa"}
_SEARCH = {"queries": "search/queries.fa"} | _DATABASE
_ONE_QUERY = {"queries": "search-queries/one.fa"} | _DATABASE
_SHORT_QUERIES = {"queries": "search-queries/short.fa"} | _DATABASE
_TOP_10: dict[str, object] = {"max_hits": 10}
_TEN_EACH = {"hits": 200}

# fmt: off
SEARCH: list[Row] = [
    JobRow("search-fast", "`search`, fast, top 10, resident", "search", _SEARCH, _TOP_10,
           target=0.5, answer=_TEN_EACH, resident=True, agrees_with="exhaustive"),
    JobRow("search-gapless", "`search`, gapless, top 10, resident", "search", _SEARCH,
           _TOP_10 | {"mode": "gapless"}, target=0.65, answer=_TEN_EACH, resident=True),
    JobRow("search-exhaustive", "`search`, exhaustive, top 10, resident", "search", _SEARCH,
           _TOP_10 | {"mode": "exhaustive"}, target=1.5, answer=_TEN_EACH, resident=True),
]

SEARCH_MORE: list[Row] = [
    JobRow("search-one", "`search`, one query of 300 letters, resident", "search", _ONE_QUERY,
           target=0.04, resident=True, agrees_with="exhaustive"),
    JobRow("search-short", "`search`, 5,000 queries of 40 to 100 letters, resident", "search", _SHORT_QUERIES,
           {"max_evalue": 0.01}, resident=True),
    JobRow("search-first", "`search`, one query of 300 letters, new database", "search", _ONE_QUERY),
]
# fmt: on
