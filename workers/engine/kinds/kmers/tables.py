"""Keys and counts as the rows of `kmers`' tables."""

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.kmers.interface import WORD_BASES
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints, Words
from workers.engine.device.jit import compiled
from workers.engine.kinds.kmers.spec import HISTOGRAM, KEPT, TOP_ROWS

_LETTERS = np.frombuffer(b"ACGT", np.uint8)


def summarise(device: Device, k: int, keys: DeviceArray, counts: DeviceArray) -> tuple[pa.RecordBatch, pa.RecordBatch]:
    """The histogram of some k-mers, and the most frequent of them."""
    xp = device.xp
    # Most k-mers of real reads are errors seen once, which need no sorting.
    repeated = counts[counts > 1]
    seen, kmers = map(device.download, xp.unique(repeated, return_counts=True))
    if once := len(counts) - len(repeated):
        seen, kmers = np.append(1, seen), np.append(once, kmers)
    histogram = pa.record_batch([seen, kmers], schema=HISTOGRAM.schema)

    at_least = kmers[::-1].cumsum()[::-1]
    least = int(seen[max(int((at_least >= TOP_ROWS).sum()) - 1, 0)])
    top = xp.concatenate([xp.flatnonzero(counts > least), xp.flatnonzero(counts == least)[:TOP_ROWS]])
    return histogram, spell(device, k, keys[:, top], counts[top])


def spell(device: Device, k: int, keys: DeviceArray, counts: DeviceArray) -> pa.RecordBatch:
    letters = np.empty((len(counts), k), np.uint8)
    _spell(np.ascontiguousarray(device.download(keys)), letters)
    offsets = np.arange(0, letters.size + 1, k, dtype=np.int32)
    kmers = pa.StringArray.from_buffers(len(counts), pa.py_buffer(offsets), pa.py_buffer(letters))
    return pa.record_batch([kmers, device.download(counts)], schema=KEPT.schema)


def add_histograms(histograms: list[pa.RecordBatch]) -> tuple[Ints, Ints]:
    """Each count, ascending, and the k-mers that have it."""
    rows = pa.Table.from_batches(histograms, HISTOGRAM.schema)
    counts, places = np.unique(rows["count"].to_numpy(), return_inverse=True)
    kmers = np.zeros(len(counts), np.int64)
    np.add.at(kmers, places, rows["kmers"].to_numpy())
    return counts, kmers


def most_frequent(tops: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
    rows = pa.Table.from_batches(tops, KEPT.schema).sort_by([("count", "descending"), ("kmer", "ascending")])
    return list(rows[:TOP_ROWS].combine_chunks().to_batches())


@compiled
def _spell(keys: Words, letters: Bytes) -> None:
    for i in range(letters.shape[0]):
        for base in range(letters.shape[1]):
            shift = np.uint64(62 - 2 * (base % WORD_BASES))
            letters[i, base] = _LETTERS[keys[base // WORD_BASES, i] >> shift & np.uint64(3)]
