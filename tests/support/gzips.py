"""gzip streams of every shape, whole and damaged."""

import io
import struct
import zlib

from Bio import bgzf

from tests.support.helpers import dna

STRATEGIES = (zlib.Z_DEFAULT_STRATEGY, zlib.Z_FILTERED, zlib.Z_HUFFMAN_ONLY, zlib.Z_RLE, zlib.Z_FIXED)
FLUSHES = (zlib.Z_NO_FLUSH, zlib.Z_BLOCK, zlib.Z_PARTIAL_FLUSH, zlib.Z_SYNC_FLUSH, zlib.Z_FULL_FLUSH)


def reads(rng, count, length=100):
    records = []
    for i in range(count):
        size = rng.choice([length, length, rng.randrange(length)])
        quality = dna(rng, size, "FFFFFF:,@+")
        records.append(f"@run:1:{i // 50}:{rng.randrange(9999)} 1:N\tx\n{dna(rng, size, 'ACGTACGTNa')}\n+\n{quality}\n")
    return "".join(records).encode()


def member(parts, level=6, strategy=zlib.Z_DEFAULT_STRATEGY, memory=8, flush=zlib.Z_NO_FLUSH, header=None):
    deflate, text = zlib.compressobj(level, zlib.DEFLATED, -15, memory, strategy), b"".join(parts)
    body = b"".join(deflate.compress(part) + deflate.flush(flush) for part in parts) + deflate.flush()
    return (header or b"\x1f\x8b\x08\0\0\0\0\0\0\x03") + body + struct.pack("<II", zlib.crc32(text), len(text))


def bgzf_without_marker(*texts):
    out = io.BytesIO()
    writer = bgzf.BgzfWriter(fileobj=out)
    for text in texts:
        writer._write_block(text)
    return out.getvalue()


def by_zlib(data):
    """The text, or None. Zeros may follow a member, as they may for gzip."""
    text = b""
    while data:
        inflate = zlib.decompressobj(31)
        try:
            text += inflate.decompress(data)
        except zlib.error:
            return None
        if not inflate.eof:
            return None
        data = inflate.unused_data.lstrip(b"\0")
    return text


def any_text(rng):
    size = rng.choice([3, 30, 300])
    return rng.choice(
        [
            lambda: reads(rng, size // 3),
            lambda: rng.randbytes(size),
            lambda: rng.randbytes(rng.randrange(1, 40)) * size * 10,
            lambda: bytes(size * rng.randrange(1000)),
            lambda: bytes(min(int(rng.expovariate(0.5)), 255) for _ in range(10 * size)),
            lambda: member([reads(rng, 5)]),
        ]
    )()


def any_stream(rng):
    def any_member():
        header = rng.choice([None, b"\x1f\x8b\x08\x1c\0\0\0\0\0\x03\x03\0xyzreads.fq\0comment\0"])
        options = rng.randrange(10), rng.choice(STRATEGIES), rng.randrange(1, 10), rng.choice(FLUSHES), header
        return member([any_text(rng) for _ in range(rng.randrange(4))], *options)

    return b"".join(any_member() for _ in range(rng.choice([1, 1, 3])))


def damaged(rng, data):
    data, harm = bytearray(data), rng.choice(["cut", "flip", "flip", "flip early", "overwrite", "remove", "append"])
    at = rng.randrange(len(data))
    if harm == "cut":
        del data[at + 1 :]
    elif harm.startswith("flip"):
        for _ in range(rng.choice([1, 1, 4])):
            data[rng.randrange(len(data) if harm == "flip" else min(len(data), 80))] ^= 1 << rng.randrange(8)
    elif harm == "overwrite":
        data[at:] = rng.randbytes(len(data) - at)
    elif harm == "remove":
        del data[at + 1 : at + rng.randrange(2, 20)]
    else:
        data += rng.choice([bytes(5), rng.randbytes(5), data[:at]])
    return bytes(data)
