"""BAM reads as `samtools fastq` reads it."""

import gzip
import random
import shutil
import struct
import subprocess
from unittest.mock import patch

import pytest

from tests.support.damage import damaged
from tests.support.helpers import dna, read, reverse_complement, run, saved
from workers.engine.contract.errors import InputError
from workers.engine.contract.job import Limits
from workers.engine.input.alphabets import Alphabet
from workers.engine.input.inflate import bombs
from workers.engine.input.inspection.signatures import inspect
from workers.engine.input.mates.layouts import find_mates, opening_headers
from workers.engine.input.parse import transcoding
from workers.engine.input.reader import Reader

pytestmark = pytest.mark.skipif(not shutil.which("samtools"), reason="needs samtools")

HEADER = "@HD\tVN:1.6\n@SQ\tSN:chr1\tLN:900000\n@SQ\tSN:chr2\tLN:900000\n"
END_MARKER_BYTES = 28


def samtools(command, content):
    return subprocess.run(["samtools", *command.split(), "-"], input=content, capture_output=True, check=True).stdout


def line(name, flag=4, seq="ACGT", qual="IIII", cigar=None, at=1):
    place = "*\t0\t0\t*" if flag & 4 else f"chr1\t{at}\t60\t{cigar or f'{len(seq)}M'}"
    return f"{name}\t{flag}\t{place}\t*\t0\t0\t{seq}\t{qual}\tML:B:C,10,0,255\tRG:Z:a\n"


def bam(*lines, header=HEADER):
    return samtools("view -b --no-PG", (header + "".join(lines)).encode())


def mixture(rng, count, longest):
    lines = []
    for i in range(count):
        for mate in rng.choice([[0], [0x41, 0x81]]):
            for flag in [rng.choice([0, 4, 16, 20, 512]), *rng.sample([256, 2048, 272], rng.randrange(2))]:
                seq = dna(rng, rng.randint(2, longest), "ACGT" * 5 + "MRSVWYHKDBN")
                lines.append(line(f"r{i}", flag | mate, seq, dna(rng, len(seq), "!#5@+I~"), at=rng.randint(1, 999)))
    return bam(*lines)


def reader(device, file):
    return Reader(file, Alphabet.NUCLEOTIDE, Limits(), device)


@pytest.mark.parametrize(("block", "count", "longest"), [(7, 40, 90), (1000, 200, 3000), (1 << 20, 1500, 1000)])
def test_the_reads_are_those_of_samtools(device, tmp_path, monkeypatch, block, count, longest):
    monkeypatch.setattr(transcoding, "BLOCK_BYTES", block)
    content = mixture(random.Random(block), count, longest)
    expected = read(device, saved(tmp_path, "x.fq", samtools("fastq", content)))
    assert len(expected) > count
    assert read(device, saved(tmp_path, "x.bam", content)) == expected
    assert read(device, saved(tmp_path, "unpacked", gzip.decompress(content))) == expected


def test_absent_qualities_stay_absent(cpu, tmp_path):
    file = saved(tmp_path, "x.bam", bam(line("a", qual="*"), line("b", 16, "AAC", "*"), line("c", 4, "*", "*")))
    assert read(cpu, file) == [("a", "ACGT", None), ("b", "GTT", None), ("c", "", None)]
    assert "has no qualities" in run("kmers", cpu, {"reads": [file]}, k=3, min_quality=5).warnings[0]


@pytest.mark.parametrize("order", [1, -1])
def test_qualities_of_some_reads_are_refused_only_where_they_count(cpu, tmp_path, order):
    file = saved(tmp_path, "x.bam", bam(*[line("a"), line("b", qual="*")][::order]))
    with pytest.raises(InputError, match=r"x\.bam: record 2 and the first read differ in having qualities"):
        read(cpu, file)
    assert run("kmers", cpu, {"reads": [file]}, k=3).summary.total == 4


def test_qualities_are_never_taken_for_phred_64(cpu, tmp_path):
    reads = {"reads": [saved(tmp_path, "x.bam", bam(line("a", qual="hhhA")))]}
    assert run("kmers", cpu, reads, k=3, min_quality=40).summary.total == 1
    with pytest.raises(InputError, match="never Phred"):
        run("kmers", cpu, reads, k=3, min_quality=40, quality_offset=64)


def test_mates_are_found_unless_sorting_parted_them(cpu, tmp_path):
    content = bam(*(line(f"r{i}", flag, at=at + i) for i in range(9) for flag, at in [(0x41, 1), (0x91, 50)]))
    together = reader(cpu, saved(tmp_path, "x.bam", content))
    assert find_mates([opening_headers(list(together))]) == {0: (0, 1, "/")}
    apart = reader(cpu, saved(tmp_path, "sorted.bam", samtools("sort", content)))
    assert find_mates([opening_headers(list(apart))]) == {}
    assert together.warnings == [] and "samtools collate" in apart.warnings[0]


def test_inspect_counts_hard_clipped_reads(cpu, tmp_path):
    lines = line("a", 0, cigar="3H4M"), line("b", 16, cigar="4M3H"), line("c", 0), line("c", 2048, cigar="3H4M")
    found = inspect(saved(tmp_path, "x", bam(*lines)), Limits(), cpu)
    assert (found.format, found.alphabet, found.records, found.bases) == ("bam", "nucleotide", 3, 12)
    assert found.warnings[0].startswith("x: 2 of 3 reads are hard-clipped")
    assert inspect(saved(tmp_path, "x", bam()), Limits(), cpu).warnings == ["x: the file holds no sequences"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: bam(line("a"), line("a", 256), line("b", 0, "A==T")), "record 3 has '='"),
        (lambda: bam(line("a", 0, "*", "*", "4M")), "record 1 is an alignment whose bases were left out"),
        (lambda: bam(line("a"))[:-END_MARKER_BYTES], "end marker is missing"),
        (lambda: bam(line("a")) * 2, "record 2 is the start of another BAM file"),
        (lambda: gzip.decompress(bam(line("a"), line("b")))[:-1], "ends inside record 2"),
        (lambda: b"BAM\x01\xff\xff\xff\x7f@HD", "ends inside its header"),
    ],
)
def test_faults_name_their_record(cpu, tmp_path, make, cause):
    with pytest.raises(InputError, match=f"^x.bam: .*{cause}"):
        read(cpu, saved(tmp_path, "x.bam", make()))


def test_a_bomb_that_holds_no_read_is_refused(cpu, tmp_path):
    file = saved(tmp_path, "x.bam", gzip.compress(b"BAM\x01\xff\xff\xff\x7f" + bytes(8 << 20)))
    with patch.multiple(bombs, TELLING_BYTES=0, HARMLESS_BYTES=0), pytest.raises(InputError, match="bomb"):
        read(cpu, file, Limits(max_inflation=10))


def by_the_specification(data):
    """The reads of an inflated file whose reads have qualities, or all lack them. Raises for any other."""
    at = 8 + struct.unpack_from("<I", data, 4)[0]
    (references,), at, reads = struct.unpack_from("<I", data, at), at + 4, []
    for _ in range(references):
        at += 8 + struct.unpack_from("<I", data, at)[0]
    while at != len(data):
        size, name_size, operations, flag, length = struct.unpack_from("<I8xB3xHHI", data, at)
        layout = f"36x{name_size}s{4 * operations}x{(length + 1) // 2}s{length}s"
        name, packed, scores = struct.unpack_from(layout, data[at : (at := at + 4 + size)])
        if not flag & 0x900:
            seq = "".join("=ACMGRSVTWYHKDBN"[int(digit, 16)] for digit in packed.hex()[:length])
            name = name[:-1] + {0x41: b"/1", 0x81: b"/2"}.get(flag & 0xC1, b"")
            qual = "".join(chr(33 + score) for score in scores)
            reads.append((name, reverse_complement(seq), qual[::-1]) if flag & 16 else (name, seq, qual))
    return [(b"".join(name.split()[:1]).decode(errors="backslashreplace"), *rest) for name, *rest in reads]


def test_fuzzing_never_gives_a_wrong_record(cpu, folder, monkeypatch, pytestconfig):
    rng, accepted = random.Random(0), 0
    originals = [gzip.decompress(mixture(rng, 4, 40)) for _ in range(5)]
    for _ in range(count := pytestconfig.getoption("fuzz")):
        monkeypatch.setattr(transcoding, "BLOCK_BYTES", rng.choice([50, 4096]))
        data = damaged(rng, rng.choice(originals), len(b"BAM\x01"))
        try:
            records = read(cpu, saved(folder, "fuzzed", data))
        except InputError:
            continue
        assert records == by_the_specification(data)
        accepted += 1
    assert 0.1 < accepted / count < 0.9
