"""The output formats of `match`."""

from collections.abc import Iterator

from workers.engine.formats import Batches, delimited

_BED6 = ["sample", "start", "end", "signature", "mismatches", "strand"]


def bed(matches: Batches) -> Iterator[bytes]:
    return delimited((batch.select(_BED6) for batch in matches), "\t")
