"""The output formats of `kmers`."""

from collections.abc import Iterator

from workers.engine.formats import Result, delimited
from workers.engine.kmers.spec import HISTOGRAM


def histo(result: Result) -> Iterator[bytes]:
    """What `jellyfish histo` writes and GenomeScope reads."""
    return delimited(result.page(HISTOGRAM.name), " ")
