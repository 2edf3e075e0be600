"""The files of reads that a job gives back: their blocks, and their names."""

import gzip
import random
import struct
from types import SimpleNamespace

import numpy as np
import pytest

from tests.support.gzips import reads
from workers.engine.output.reads import bgzf
from workers.engine.output.reads.deflate import deflate_blocks
from workers.engine.output.reads.names import output_names


@pytest.mark.parametrize("hidden", [False, True])
def test_the_output_is_bgzf(cpu, monkeypatch, hidden):
    if hidden:
        monkeypatch.setattr("workers.engine.output.reads.deflate._DEFLATE", None)
    text = np.random.default_rng(0).integers(0, 256, 3 * bgzf.BLOCK_TEXT_BYTES + 5, np.uint8)
    content = b"".join(more for _, more in bgzf.compress(cpu, [bgzf.Text(0, text), bgzf.Text(0, None)]))
    blocks = []
    while content:
        assert content[:4] + content[10:16] == b"\x1f\x8b\x08\x04\x06\0BC\x02\0"
        size = struct.unpack_from("<H", content, 16)[0] + 1
        blocks, content = [*blocks, content[:size]], content[size:]
    assert b"".join(map(gzip.decompress, blocks)) == text.tobytes()
    assert len(blocks) == 5
    assert blocks[-1].hex() == "1f8b08040000000000ff0600424302001b0003000000000000000000"


def test_blocks_do_not_depend_on_the_memory_that_they_are_made_in():
    rng, text = np.random.default_rng(0), np.frombuffer(reads(random.Random(0), 1200), np.uint8)

    def littered(size):
        return rng.integers(0, 256, size + 4096, np.uint8)[16 * rng.integers(256) :][:size]

    for size in 1, 9, 300, 8191, bgzf.BLOCK_TEXT_BYTES + 1, len(text):
        made = set()
        for shift in range(20):
            (own := littered(size + shift)[shift:])[:] = text[:size]
            made.add(deflate_blocks(own, SimpleNamespace(take=littered)))
        assert [*map(gzip.decompress, made)] == [text[:size].tobytes()]


def test_output_names():
    assert output_names(["a.fq", "run/b.fastq.GZ", "c.fa.xz", "d.bam", "e.gbk.gz"]) == [
        *("a.fq.gz", "b.fastq.gz", "c.fa.gz", "d.fastq.gz", "e.fasta.gz")
    ]
    assert output_names(["x/r.fq", "../y/R.fq.gz", "r.fq", "r.fq.gz", "..", "é" * 255]) == [
        *("x_r.fq.gz", "y_R.fq.gz", "r.fq.gz", "2_r.fq.gz", "reads.gz", "é" * 120 + ".gz")
    ]
