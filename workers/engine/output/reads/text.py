"""Records spelt out again: FASTQ in four lines with a bare `+`, or without qualities FASTA in two."""

import numpy as np
from numpy.typing import NDArray

from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, DeviceArray, Ints
from workers.engine.device.jit import compiled, inlined
from workers.engine.input.batch import Batch
from workers.engine.input.reader import AnyBatch
from workers.engine.output.reads import cuda

_AT, _GREATER, _PLUS, _NEWLINE = b"@>+\n"


def spell(device: Device, batch: AnyBatch, chosen: DeviceArray) -> DeviceArray:
    """The text of the records that are `chosen`, on the device if the batch is there, and else on the host."""
    if not isinstance(batch, Batch):
        return cuda.spell(batch, chosen)
    records = np.flatnonzero(device.download(chosen))
    qualities = batch.residues[:0] if batch.qualities is None else batch.qualities
    letter_lines = int(np.diff(batch.offsets)[records].sum())
    size = int(np.diff(batch.header_offsets)[records].sum()) + len("@\n") * len(records) + letter_lines
    text = np.empty(size + (len("+\n") * len(records) + letter_lines if len(qualities) else 0), np.uint8)
    _spell(batch.headers, batch.header_offsets, batch.residues, qualities, batch.offsets, records, text)
    return text


@inlined
def _line(source: Bytes, text: Bytes, at: int) -> int:
    target = text[at:]
    for i in range(len(source)):
        target[i] = source[i]
    target[len(source)] = _NEWLINE
    return at + len(source) + 1


@compiled
def _spell(
    headers: Bytes,
    header_offsets: Ints,
    residues: Bytes,
    qualities: Bytes,
    offsets: Ints,
    records: NDArray[np.intp],
    text: Bytes,
) -> None:
    at = 0
    for record in records:
        start, end = offsets[record], offsets[record + 1] - 1
        text[at] = _AT if len(qualities) else _GREATER
        at = _line(headers[header_offsets[record] : header_offsets[record + 1]], text, at + 1)
        at = _line(residues[start:end], text, at)
        if len(qualities):
            text[at], text[at + 1] = _PLUS, _NEWLINE
            at = _line(qualities[start:end], text, at + 2)
