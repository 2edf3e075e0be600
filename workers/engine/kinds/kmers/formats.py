"""The output formats of `kmers`."""

from workers.engine.kinds.kmers.spec import HISTOGRAM
from workers.engine.output.formats import Chunks, Result, delimited


def histo(result: Result) -> Chunks:
    """What `jellyfish histo` writes and GenomeScope reads."""
    return delimited(result.page(HISTOGRAM.name), " ")
