"""The output formats of `kmers`."""

from collections.abc import Iterator

from workers.engine.formats import Batches, delimited


def histo(histogram: Batches) -> Iterator[bytes]:
    """What `jellyfish histo` writes and GenomeScope reads."""
    return delimited(histogram, " ")
