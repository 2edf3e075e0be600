"""Pairs of hits as rows of `amplicons`."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.patterns.facing import Pairs
from workers.engine.algorithms.patterns.hits import run_starts
from workers.engine.contract.pipeline import Rows
from workers.engine.device import Device
from workers.engine.input.batch import Batch
from workers.engine.kinds.match.spec import AMPLICONS
from workers.engine.output.formats import strings
from workers.engine.output.rows import picked, table_rows

BATCH_LETTERS = 1 << 24


def in_batches(chunks: Iterable[Pairs]) -> Iterator[Pairs]:
    """Few pairs may have many letters."""
    for text, forward, reverse in chunks:
        batch_numbers = (reverse.ends - forward.starts).cumsum() // BATCH_LETTERS
        for start, end in pairwise([*np.flatnonzero(run_starts(batch_numbers)), None]):
            yield Pairs(text, forward.take(slice(start, end)), reverse.take(slice(start, end)))


def amplicon_rows(device: Device, pairs: Pairs, signature_names: pa.StringArray, file_name: str) -> list[Rows]:
    text, forward, reverse = pairs
    starts, lengths, origins = forward.starts, reverse.ends - forward.starts, text.origins(forward.records)
    named, places = np.unique(forward.records, return_inverse=True)
    letters = text.batch.residues[starts[0] : reverse.ends.max()]
    if not isinstance(text.batch, Batch):
        letters = device.download(letters)
    spelled = pa.LargeListViewArray.from_arrays(starts - starts[0], lengths, letters).flatten().to_numpy()
    columns = {
        "sample": picked(text.batch.headers_of(named).names(), places),
        "forward": picked(signature_names, forward.queries),
        "reverse": picked(signature_names, reverse.queries),
        "start": starts - origins,
        "end": reverse.ends - origins,
        "length": lengths,
        "file": pa.repeat(file_name, len(starts)),
        "edits": forward.edits + reverse.edits,
        "unknown": forward.unknown + reverse.unknown,
        "sequence": strings(spelled, np.append(0, lengths.cumsum())),
    }
    return list(table_rows(AMPLICONS, columns))
