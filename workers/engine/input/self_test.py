"""Compile and try the kernels that read gzip on a GPU."""

import gzip
from pathlib import Path

import numpy as np

from workers.engine.contract.errors import SelfTestError
from workers.engine.contract.job import Input, Limits
from workers.engine.device import Device
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.inflate.card_stream import LEAST_CARD_BYTES
from workers.engine.input.qualities import DEFAULT_OFFSET, OffsetCheck
from workers.engine.input.reader import Reader

_READ_LENGTH = 1000
_MOST_BASES_PER_BYTE = 4


def check_reading(device: Device, path: Path) -> None:
    """It leaves interleaved mates at `path`, which are enough for the card to parse."""
    shape = _MOST_BASES_PER_BYTE * LEAST_CARD_BYTES // _READ_LENGTH, _READ_LENGTH
    reads = np.random.default_rng(0).choice(np.frombuffer(b"ACGT", np.uint8), shape)
    records = (b"@%d\n%s\n+\n%s\n" % (number // 2, read.data, read.data) for number, read in enumerate(reads))
    path.write_bytes(gzip.compress(b"".join(records), 1))

    reader = Reader(Input(path.name, path), Alphabet.NUCLEOTIDE, Limits(), device, OffsetCheck(DEFAULT_OFFSET))
    for batch in reader.batches(on_device=True):
        own = reads[batch.first_record :][: len(batch)]
        if (
            isinstance(batch, Batch)
            or not np.array_equal(device.download(batch.residues).reshape(len(batch), -1)[:, :-1], own)
            or not np.array_equal(batch.quality_sums(batch.offsets[:-1], batch.offsets[1:]), own.sum(axis=1))
            or batch.headers_of(np.arange(1))[0] != b"%d" % (batch.first_record // 2)
        ):
            raise SelfTestError(f"{device.description} fails its self-test: wrong records from a gzip file")
