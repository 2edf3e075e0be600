"""Whether a sample is an assembly or reads."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Literal, cast

import numpy as np

from workers.engine.algorithms.mapping.chains import LONGEST_SHORT_READ
from workers.engine.input.batch import Batch, all_names
from workers.engine.input.parse.grammar import Format
from workers.engine.input.reader import AnyBatch, Reader

Nature = Literal["assembly", "reads"]

_OPENING_RECORDS = 100
_READ_NAME = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # nanopore
    r"|m\d\w+/\d+/"  # PacBio
    r"|[SED]RR\d+\.\d"  # the read archives
    r"|[\w-]+(:[\w-]+){0,2}(:\d+){4}"  # Illumina
)


def guess_nature(reader: Reader, batches: Iterator[AnyBatch]) -> tuple[Nature | None, Iterator[AnyBatch]]:
    """None for an empty file; and all the batches again.

    FASTA is reads if its first records are named as sequencers name them, or if it opens with many that are all short.
    """
    opening, room = list[Batch](), _OPENING_RECORDS
    seen = list[AnyBatch]()
    while room > 0 and (batch := next(batches, None)):
        if reader.format == Format.FASTQ or reader.transcoded_from == Format.BAM:
            return "reads", chain([batch], batches)
        seen.append(batch)
        opening.append(cast(Batch, batch).slice(0, min(room, len(batch))))
        room -= len(batch)
    if not opening:
        return None, batches
    are_short = room <= 0 and np.concatenate([each.lengths for each in opening]).max() <= LONGEST_SHORT_READ
    are_reads = are_short or all(map(_READ_NAME.match, all_names(opening).to_pylist()))
    return "reads" if are_reads else "assembly", chain(seen, batches)
