"""Reading on a GPU gives what reading on the host gives. Without one, the same inputs test the host against zlib."""

import random
import shutil
import struct
import subprocess
import zlib
from contextlib import closing
from functools import partial

import numpy as np
import pytest
from isal import igzip

from tests.support import gzips
from tests.support.gzips import bgzf_without_marker
from tests.support.helpers import run, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.batch import Batch
from workers.engine.input.inflate import card, card_stream
from workers.engine.input.inflate import host as compression
from workers.engine.input.parse import plain_card
from workers.engine.input.qualities import OffsetCheck
from workers.engine.input.reader import Reader

READS = gzips.reads(random.Random(0), 2500)
FUZZERS = 8


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(card_stream, "LEAST_CARD_BYTES", 0)
    monkeypatch.setattr(card, "MIN_WINDOW_BYTES", 70_001)
    monkeypatch.setattr(card, "MAX_WINDOW_BYTES", 70_001)
    monkeypatch.setattr(plain_card, "LEAST_CARD_BYTES", 0)
    monkeypatch.setattr(plain_card, "MIN_PIECE_BYTES", 200_003)
    monkeypatch.setattr(plain_card, "MAX_PIECE_BYTES", 200_003)
    monkeypatch.setattr(plain_card, "MAX_PART_BYTES", 70_001)


def inflated(device, file):
    """By the device alone: a GPU gets no help from the host. None if it refuses."""
    with file.path.open("rb") as opened:
        try:
            if device.backend == "cuda":
                with closing(card.inflate(opened, device)) as pieces:
                    return b"".join(device.download(piece.text).tobytes() for piece in pieces)
            with compression.inflate(opened, 1) as stream:
                text, buffer = b"", memoryview(bytearray(1 << 20))
                while stream and (size := stream.fill(buffer)):
                    text += buffer[:size]
                return stream and text
        except (InputError, card.IrregularError):
            return None


def outcome(device, file, limits=None, alphabet=Alphabet.NUCLEOTIDE):
    """The records and warnings, or the error; and how many records the card parsed."""
    reader, records, on_card = Reader(file, alphabet, limits or Limits(), device, OffsetCheck(None)), [], 0
    try:
        for batch in reader.batches(on_device=True):
            assert batch.first_record == len(records)
            fetch = np.asarray if isinstance(batch, Batch) else device.download
            on_card += 0 if isinstance(batch, Batch) else len(batch)
            headers, spans = batch.headers_of(np.arange(len(batch))), (batch.offsets[:-1], batch.offsets[1:])
            texts = [fetch(text).tobytes() for text in (batch.residues, batch.qualities) if text is not None]
            sums = batch.quality_sums(*spans).tolist() if len(texts) > 1 else [None] * len(batch)
            for record, (start, end) in enumerate(zip(*spans, strict=True)):
                records.append((headers[record], *(text[start:end] for text in texts), sums[record]))
    except InputError as error:
        return str(error), on_card
    return (records, reader.warnings, reader.format), on_card


def by_program(*command):
    def compress(text):
        if not shutil.which(command[0]):
            pytest.skip(f"{command[0]} is not installed")
        return subprocess.run(command, input=text, capture_output=True, check=True).stdout

    return compress


def in_parts(text, size):
    return [text[start : start + size] for start in range(0, len(text), size)]


def by_zlib(**options):
    return lambda text: gzips.member(in_parts(text, 50_000), **options)


WRITERS = {
    **{f"zlib -{level}": by_zlib(level=level) for level in (0, 1, 6, 9)},
    **{f"strategy {strategy}": by_zlib(strategy=strategy) for strategy in gzips.STRATEGIES[1:]},
    **{f"flush {flush}": by_zlib(flush=flush, memory=3) for flush in gzips.FLUSHES[1:]},
    **{f"ISA-L -{level}": partial(igzip.compress, compresslevel=level) for level in range(4)},
    **{f"{program} {level}": by_program(program, level) for program in ("gzip", "pigz") for level in ("-1", "-9")},
    **{f"libdeflate {level}": by_program("libdeflate-gzip", "-c", level) for level in ("-1", "-6", "-12")},
    **{f"bgzip -l{level}": by_program("bgzip", f"-l{level}") for level in (0, 6)},
    "bcl2fastq": lambda text: bgzf_without_marker(*in_parts(text, 65_494)),
    "members": lambda text: b"".join(gzips.member([part]) + gzips.member([]) for part in in_parts(text, 9000)),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_every_writer(device, cpu, tmp_path, writer):
    file = saved(tmp_path, "x", WRITERS[writer](READS))
    assert inflated(device, file) == READS
    found, on_card = outcome(device, file)
    assert found == outcome(cpu, saved(tmp_path, "plain", READS))[0]
    assert on_card == (len(found[0]) if device.backend == "cuda" else 0)


@pytest.mark.parametrize(
    "text",
    [gzips.member([READS]) * 2, b"A" * 3_000_000, random.Random(0).randbytes(32_500) * 9, b""],
    ids=["gzip inside", "one letter", "distant repeats", "nothing"],
)
@pytest.mark.parametrize("level", [0, 6])
def test_other_texts(device, tmp_path, text, level):
    text = text[:1_000_000] if level == 0 else text
    assert inflated(device, saved(tmp_path, "x", gzips.member([text], level, memory=4))) == text


def test_a_match_cannot_reach_into_the_member_before(device, tmp_path):
    text = READS[:5000]
    deflate = zlib.compressobj(wbits=-15, zdict=text)
    first = gzips.member([text])
    second = first[:10] + deflate.compress(text) + deflate.flush() + struct.pack("<II", zlib.crc32(text), len(text))
    assert inflated(device, saved(tmp_path, "x", first + second)) is None


LATE = READS.index(b"\n@run:1:45:") + 1


@pytest.mark.parametrize(
    "content",
    [
        *(
            gzips.member([READS[:LATE], odd, READS[LATE:]])
            for odd in (
                b"@wrapped\nAC\nGT\n+\nII\nII\n",
                b"@dos\r\nAC\r\n+\r\nII\r\n",
                b"@dot\nA.\n+\nII\n",
                b"\n",
                b"@letter\nAE\n+\nII\n",
                b"@short\nAC\n+\nI\n",
                b"@quality\nAC\n+\nI\x7f\n",
                b"@zero\0\nAC\n+\nII\n",
                b">fasta\nAC\n>b\nAC\n",
                b"@long\n%s\n+\n%s\n" % (b"A" * 500_000, b"I" * 500_000),
            )
        ),
        gzips.member([READS[:-1]]),
        gzips.member([READS[:-2]]),
        gzips.member([READS]) + bytes(7),
        gzips.member([READS])[:-9],
        gzips.member([READS])[:-8] + bytes(8),
        gzips.member([READS[:LATE]]) + gzips.member([READS[LATE:], b"\n" * 3_000_000], level=0),
        gzips.member([READS.replace(b"@run", b">run").replace(b"\n+\n", b"\n;")]),
        gzips.member([b"@a\nAC\n+\nhh\n" * 9]),
    ],
    ids=lambda _: "",
)
def test_the_host_takes_over_at_anything_irregular(device, cpu, tmp_path, content):
    file = saved(tmp_path, "x", content)
    found = outcome(device, file)[0]
    assert found == outcome(cpu, file)[0]
    if (text := gzips.by_zlib(content)) is None:
        assert "compressed data" in found
    else:
        assert found == outcome(cpu, saved(tmp_path, "x", text))[0] == outcome(device, saved(tmp_path, "x", text))[0]


@pytest.mark.parametrize("pack", [gzips.member, b"".join])
def test_a_read_may_span_windows(device, cpu, tmp_path, pack):
    rng = random.Random(0)
    letters, qualities = (bytes(rng.choices(each, k=300_000)) for each in (b"ACGT", range(ord("!"), ord("S"))))
    file = saved(tmp_path, "x", pack([b"@long\n%s\n+\n%s\n" % (letters, qualities), READS[:LATE]]))
    found, on_card = outcome(device, file)
    assert found == outcome(cpu, file)[0]
    assert on_card == (len(found[0]) if device.backend == "cuda" else 0)


def test_small_files_share_the_budget(gpu, tmp_path, monkeypatch):
    monkeypatch.setattr(gpu, "memory_budget", 16 << 20)
    with saved(tmp_path, "x", gzips.member([READS[:30_000]])).path.open("rb") as file:
        assert [len(piece.text) for piece in card.inflate_small(file, gpu, 2)] == [30_000]
        assert card.inflate_small(file, gpu, 64) is None


@pytest.mark.parametrize("limit", ["max_header_bytes", "max_record_bases", "max_inflated_bytes"])
def test_limits(device, tmp_path, limit):
    assert limit.upper() in outcome(device, saved(tmp_path, "x", gzips.member([READS])), Limits(**{limit: 10}))[0]


@pytest.mark.parametrize("seed", range(FUZZERS))
def test_fuzzed_streams_are_accepted_only_as_zlib_reads_them(device, tmp_path, request, seed):
    rng, refused, count = random.Random(seed), 0, request.config.getoption("fuzz") // FUZZERS
    for case in range(count):
        if case % 25 == 0:
            whole = gzips.any_stream(rng)
            assert inflated(device, saved(tmp_path, "x", whole)) == gzips.by_zlib(whole)
        data = gzips.damaged(rng, whole)
        text = inflated(device, saved(tmp_path, "x", data))
        # ISA-L overlooks a flipped length of a code word that is never used.
        unharmed = gzips.by_zlib(whole) if device.backend == "cpu" else None
        assert text in (None, gzips.by_zlib(data), unharmed)
        refused += text is None
    assert refused > count / 2


@pytest.mark.parametrize("seed", range(FUZZERS))
def test_fuzzed_records_are_read_as_from_plain_text(device, cpu, tmp_path, request, seed):
    rng = random.Random(seed)
    for _ in range(request.config.getoption("fuzz") // FUZZERS // 4):
        text = bytearray(gzips.reads(rng, 4, 40))
        for at in rng.sample(range(1, len(text)), rng.choice([0, 1, 1, 3])):
            text[at : at + rng.randrange(2)] = rng.choice([rng.randbytes(1), b"", *(b"%c" % c for c in b"\n\r @+.#A*")])
        alphabet = rng.choice(list(Alphabet))
        pack = rng.choice([gzips.member, b"".join])
        found = outcome(device, saved(tmp_path, "x", pack([text])), alphabet=alphabet)[0]
        assert found == outcome(cpu, saved(tmp_path, "x", text), alphabet=alphabet)[0]


@pytest.mark.parametrize(
    ("kind", "params"),
    [
        ("kmers", {"k": 9, "min_quality": 20}),
        *(("match", {"mismatches": 1, "report": report}) for report in ("all", "first", "best")),
    ],
)
def test_jobs_give_the_same_from_gzip(device, cpu, tmp_path, kind, params):
    def result(device, content):
        inputs = {"reads" if kind == "kmers" else "samples": [saved(tmp_path, "x", content)]}
        inputs |= {"signatures": [saved(tmp_path, "s", ">a\nACGTACGGT\n>b\nGGATCCAAT\n")]} if kind == "match" else {}
        return vars(run(kind, device, inputs, **params)) | {"progress": None}

    assert result(device, gzips.member([READS], memory=5)) == result(cpu, READS) == result(device, READS)
