"""The output formats of `match`."""

from collections.abc import Iterator

from workers.engine.kinds.match.spec import MATCHES
from workers.engine.output.formats import Result, delimited

_BED6 = ["sample", "start", "end", "signature", "mismatches", "strand"]


def bed(result: Result) -> Iterator[bytes]:
    return delimited((batch.select(_BED6) for batch in result.page(MATCHES.name, columns=_BED6)), "\t")
