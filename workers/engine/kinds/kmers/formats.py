"""The output formats of `kmers`."""

from collections.abc import Iterator

from workers.engine.kinds.kmers.spec import HISTOGRAM
from workers.engine.output.formats import Result, delimited


def histo(result: Result) -> Iterator[bytes]:
    """What `jellyfish histo` writes and GenomeScope reads."""
    return delimited(result.page(HISTOGRAM.name), " ")
