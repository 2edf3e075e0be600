"""Keys and counts as the rows of `kmers`' tables."""

import numpy as np
import pyarrow as pa

from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.kinds.kmers.spec import HISTOGRAM, KEPT, TOP_ROWS
from workers.engine.output import kmer_text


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
    packed = device.download(keys).T.astype(">u8", order="C").view(np.uint8)
    return pa.record_batch([kmer_text.spell(packed, k), device.download(counts)], schema=KEPT.schema)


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
