"""Keys and counts as the rows of `kmers`' tables."""

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.kmers.interface import Kernels
from workers.engine.device import Device
from workers.engine.device.arrays import DeviceArray, Ints
from workers.engine.kinds.kmers.spec import HISTOGRAM, KEPT, TOP_ROWS
from workers.engine.output.packed_kmers import packed_column

_FEW_TIES = 4 * TOP_ROWS


def histogram(device: Device, kernels: Kernels, counts: DeviceArray) -> tuple[Ints, Ints]:
    """Each count, ascending, and the k-mers that have it. Only the rare high counts need sorting."""
    spectrum = kernels.spectrum(device, counts)
    seen = np.flatnonzero(spectrum[:-1])
    if not spectrum[-1]:
        return seen, spectrum[seen]
    high, kmers = map(device.download, device.xp.unique(counts[counts >= len(spectrum) - 1], return_counts=True))
    return np.append(seen, high), np.append(spectrum[seen], kmers)


def top_places(device: Device, counts: DeviceArray, seen: Ints, kmers: Ints) -> DeviceArray:
    """Of the most frequent k-mers, and perhaps of some that tie with the last. `seen` and `kmers` are the histogram."""
    xp, at_least = device.xp, kmers[::-1].cumsum()[::-1]
    last = max(int((at_least >= TOP_ROWS).sum()) - 1, 0)
    least = int(seen[last])
    if kmers[last] <= _FEW_TIES:
        return xp.flatnonzero(counts >= least)
    return xp.concatenate([xp.flatnonzero(counts > least), xp.flatnonzero(counts == least)[:TOP_ROWS]])


def packed_rows(device: Device, k: int, keys: DeviceArray, counts: DeviceArray) -> pa.RecordBatch:
    field, kmers = packed_column("kmer", np.ascontiguousarray(device.download(keys)), k)
    return pa.record_batch([kmers, device.download(counts)], schema=KEPT.schema.set(0, field))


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
