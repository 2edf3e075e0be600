"""Zipped targets, told apart at almost no cost while their names are all different."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from itertools import chain

import numpy as np

from workers.engine.input.batch import Batch
from workers.engine.input.hashes import name_hashes
from workers.engine.input.names import STREAMED_NAMES, StreamedNames


def told_apart_in_turn(targets: Iterator[Batch], read_again: Callable[[], Generator[Batch]]) -> Iterator[Batch]:
    """Letters are compared only once a name recurs, by reading again."""
    seen = np.empty(0, np.uint64)
    for batch in targets:
        if (earlier := len(seen)) < STREAMED_NAMES:
            watched = batch.slice(0, min(len(batch), STREAMED_NAMES - earlier))
            seen = np.sort(np.append(seen, name_hashes(watched.header_lines)))
            if (seen[1:] == seen[:-1]).any():
                yield from map(_names_after(earlier, read_again()), chain([batch], targets))
                return
        yield batch


def _names_after(count: int, targets: Generator[Batch]) -> StreamedNames:
    names = StreamedNames(same_letters_share=True)
    with closing(targets):
        while count:
            batch = next(targets)
            count -= len(names(batch.slice(0, min(len(batch), count))))
    return names
