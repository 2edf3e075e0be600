"""Compile and try the kernels that read gzip on a GPU."""

import gzip
import tempfile
from pathlib import Path

import numpy as np

from workers.engine.contract.errors import SelfTestError
from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.inflate.card_stream import LEAST_CARD_BYTES
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import AnyBatch, Reader

_READ_LENGTH = 1000
_MOST_BASES_PER_BYTE = 4


def card_reads() -> tuple[Bytes, bytes]:
    """Interleaved mates, as letters and as FASTQ. Compressed, they are enough for a card to parse."""
    shape = _MOST_BASES_PER_BYTE * LEAST_CARD_BYTES // _READ_LENGTH, _READ_LENGTH
    reads = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), shape)
    records = (b"@%d\n%s\n+\n%s\n" % (number // 2, read.data, read.data) for number, read in enumerate(reads))
    return reads, b"".join(records)


def check_reading(device: Device) -> None:
    reads, text = card_reads()
    with tempfile.NamedTemporaryFile() as file:
        (path := Path(file.name)).write_bytes(gzip.compress(text, 1))
        reader = Reader(Input("reads", path), Alphabet.NUCLEOTIDE, Limits(), device, OffsetCheck(DEFAULT_OFFSET))
        if not all(_is_right(batch, reads[batch.first_record :]) for batch in reader.batches(on_device=True)):
            raise SelfTestError(f"{device.description} fails its self-test: wrong records from a gzip file")


def _is_right(batch: AnyBatch, reads: Bytes) -> bool:
    own = reads[: len(batch)]
    return (
        not isinstance(batch, Batch)
        and np.array_equal(batch.device.download(batch.residues).reshape(len(batch), -1)[:, :-1], own)
        and np.array_equal(batch.quality_sums(batch.offsets[:-1], batch.offsets[1:]), own.sum(axis=1))
        and batch.headers_of(np.arange(1))[0] == b"%d" % (batch.first_record // 2)
    )
