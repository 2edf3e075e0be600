import bz2
import gzip
import io
import lzma
import random
import struct
from unittest.mock import patch

import pytest
from Bio import bgzf

from tests.support.gzips import bgzf_without_marker
from tests.support.helpers import chunk_size, dna, fasta, fastq, read, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.inflate import host as compression
from workers.engine.input.inflate.host import zstd
from workers.engine.input.inspection.sequences import inspect

RNG = random.Random(0)
# FASTA, because any start of it is valid text: only the decompressor can notice a cut.
SEQUENCES = [dna(RNG, 40) for _ in range(4)]
TEXT = fasta(SEQUENCES).encode()
RECORDS = [(f"r{i}", sequence, None) for i, sequence in enumerate(SEQUENCES)]


def bgzf_compress(text):
    out = io.BytesIO()
    with patch.object(out, "close"), bgzf.BgzfWriter(fileobj=out) as writer:
        for start in range(0, len(text), 60):
            writer.write(text[start : start + 60])
            writer.flush()
    return out.getvalue()


def zstd_compress(text):
    return zstd.compress(text, options={zstd.CompressionParameter.checksum_flag: 1})


CODECS = {
    "gzip": gzip.compress,
    "parallel gzip": gzip.compress,
    "bgzf": bgzf_compress,
    "parallel bgzf": bgzf_compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": zstd_compress,
}


@pytest.fixture(params=CODECS)
def compress(request, monkeypatch):
    if request.param.startswith("parallel"):
        monkeypatch.setattr(compression, "PARALLEL_BYTES", 0)
    return CODECS[request.param]


@pytest.mark.parametrize("chunk", [1, 15, 16, 17, 50, 10_000])
def test_content_decides_and_members_join(cpu, tmp_path, compress, chunk):
    with chunk_size(chunk):
        assert read(cpu, saved(tmp_path, "x.txt", compress(TEXT))) == RECORDS
        members = compress(TEXT[:70]) + compress(b"") + compress(TEXT[70:])
        assert read(cpu, saved(tmp_path, "x.zst", members)) == RECORDS


def test_a_name_does_not_decide(cpu, tmp_path):
    assert read(cpu, saved(tmp_path, "x.gz", TEXT)) == RECORDS


def test_an_empty_member_is_an_empty_file(cpu, tmp_path, compress):
    assert read(cpu, saved(tmp_path, "x", compress(b""))) == []


def test_cut_at_every_position(cpu, tmp_path, compress):
    packed = compress(TEXT)
    for size in range(6, len(packed)):
        with pytest.raises(InputError, match="cut short"):
            read(cpu, saved(tmp_path, "x", packed[:size]))


def test_damage_anywhere_never_changes_the_records(cpu, tmp_path, compress):
    packed, refused = compress(TEXT[:70]) + compress(TEXT[70:]), 0
    for at in range(0, len(packed), 2):
        damaged = bytearray(packed)
        damaged[at] ^= 0x14
        try:
            assert read(cpu, saved(tmp_path, "x", damaged)) == RECORDS
        except InputError:
            refused += 1
    assert refused > len(packed) // 4


@pytest.mark.parametrize("parallel", [False, True])
def test_zero_padding_is_no_damage_but_other_bytes_are(cpu, tmp_path, monkeypatch, parallel):
    monkeypatch.setattr(compression, "PARALLEL_BYTES", 0 if parallel else 10**9)
    assert read(cpu, saved(tmp_path, "x", gzip.compress(TEXT) + bytes(512))) == RECORDS
    with pytest.raises(InputError, match="compressed data"):
        read(cpu, saved(tmp_path, "x", gzip.compress(TEXT) + TEXT))


def test_bgzf_is_judged_by_the_last_member(cpu, tmp_path):
    assert read(cpu, saved(tmp_path, "x", bgzf_compress(TEXT[:70]) + gzip.compress(TEXT[70:]))) == RECORDS
    without_marker = bgzf_compress(TEXT[70:130])[:-28]
    while without_marker.endswith(bytes(4)):
        without_marker = without_marker[:-28]
    with pytest.raises(InputError, match="end marker"):
        read(cpu, saved(tmp_path, "x", gzip.compress(TEXT[:70]) + without_marker))


@pytest.mark.parametrize("parallel", [False, True])
def test_fastq_needs_no_end_marker(cpu, tmp_path, monkeypatch, parallel):
    """bcl2fastq writes none."""
    monkeypatch.setattr(compression, "PARALLEL_BYTES", 0 if parallel else 10**9)
    full = fastq(["A" * 29] * 1000, ["I" * 29] * 1000).encode()[-0xFF00:]
    full = full[full.index(b"@") :].ljust(0xFF00, b"\n")

    def inspected(*blocks):
        return inspect(saved(tmp_path, "x", bgzf_without_marker(*blocks)), Limits(), cpu)

    whole = inspected(full, b"@last\nAC\n+\nII\n")
    assert (whole.records, whole.warnings) == (full.count(b"@") + 1, [])
    [warning] = inspected(full).warnings
    assert "may be cut short" in warning
    with pytest.raises(InputError, match="ends inside a record"):
        inspected(full, b"@last\nAC\n+\nI")


@pytest.mark.parametrize("magic", [0x184D2A50, 0x184D2A5E])
def test_zstd_may_open_with_any_skippable_frame(cpu, tmp_path, magic):
    frame = struct.pack("<II", magic, 3) + b"abc"
    assert read(cpu, saved(tmp_path, "x", frame + zstd_compress(TEXT))) == RECORDS


@pytest.mark.slow
def test_a_large_gzip_file_on_several_threads(cpu, tmp_path):
    sequence = RNG.randbytes(30_000_000).translate(b"ACGT" * 64)
    packed = gzip.compress(b">big\n" + sequence, 1)
    assert len(packed) > 2 * compression.PARALLEL_BYTES
    assert read(cpu, saved(tmp_path, "x", packed)) == [("big", sequence.decode(), None)]
    wrong_checksum = packed[:-8] + bytes(4) + packed[-4:]
    for bad in (packed[: len(packed) // 2], packed[:-1], wrong_checksum):
        with pytest.raises(InputError, match="compressed data"):
            read(cpu, saved(tmp_path, "x", bad))


@pytest.mark.parametrize(
    ("text", "limit"),
    [(b">a\nA\n" * 10**6, "INFLATED_BYTES"), (b">" + b"h" * 10**7, "HEADER_BYTES")],
    ids=["bomb", "endless header"],
)
def test_limits_stop_the_reading(cpu, tmp_path, text, limit):
    cut = gzip.compress(text * 4, 1)[:-9]  # reading to the end would find this instead
    with pytest.raises(InputError, match=limit):
        read(cpu, saved(tmp_path, "x", cut), Limits(max_inflated_bytes=3 * 10**6))
