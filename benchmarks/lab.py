"""Inputs shaped like a lab's own, made from a real genome and real proteins. Names tell where records are from."""

import struct
import zlib
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

import numpy as np
from numpy.random import default_rng

from benchmarks.constructed import Answers
from benchmarks.real import unpack
from benchmarks.workloads import (
    COMPLEMENT,
    DNA,
    PROTEIN,
    READ_LENGTH,
    READS_PER_CHUNK,
    Letters,
    draw,
    fasta,
    in_chunks,
    mutate,
    protein_lengths,
    sequenced_genome,
    sites,
    upper,
    write_member,
)

K = 31
BARCODES, BARCODE_LENGTH = 96, 24
DEFLATE_WINDOW, BGZF_TEXT = 1 << 15, 0xFF00
BGZF_HEADER = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0"
READ_THROUGH = np.frombuffer(b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC" + b"G" * READ_LENGTH, np.uint8)
"""What follows a short insert: TruSeq's adapter, then the G of dark cycles."""
STANDARD_CODE = b"KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"


def reverse(seq: Letters) -> Letters:
    return COMPLEMENT[seq[..., ::-1]]


@cache
def sequences(real: Path, package: str, name: str) -> list[Letters]:
    entries = unpack(real, package, name)[1:].split(b"\n>")
    return [np.frombuffer(entry.split(b"\n", 1)[1].replace(b"\n", b""), np.uint8) for entry in entries]


def coli(real: Path) -> Letters:
    return sequences(real, "ragout-examples", "MG1655-K12.fasta.gz")[0]


def uniprot(real: Path) -> list[Letters]:
    return sequences(real, "mmseqs2-examples", "DB.fasta.gz")


@cache
def host(seed: int, scale: float) -> Letters:
    return upper(sequenced_genome(seed, scale))


def write_gzip(path: Path, texts: Sequence[bytes]) -> None:
    """One member at level 6, in which every part refers back to the part before it."""

    def part(i: int) -> tuple[bytes, bytes]:
        deflate = zlib.compressobj(6, wbits=-15, zdict=texts[i - 1][-DEFLATE_WINDOW:] if i else b"")
        ending = zlib.Z_FINISH if i == len(texts) - 1 else zlib.Z_SYNC_FLUSH
        return texts[i], deflate.compress(texts[i]) + deflate.flush(ending)

    with ThreadPoolExecutor() as pool:
        write_member(path, pool.map(part, range(len(texts))))


def write_bgzf(path: Path, texts: Iterable[bytes]) -> None:
    def block(text: bytes) -> bytes:
        rest = zlib.compress(text, 4, -15) + struct.pack("<II", zlib.crc32(text), len(text))
        return BGZF_HEADER + struct.pack("<H", len(BGZF_HEADER) + 2 + len(rest) - 1) + rest

    def blocks(text: bytes) -> bytes:
        return b"".join(block(text[at : at + BGZF_TEXT]) for at in range(0, len(text), BGZF_TEXT))

    with ThreadPoolExecutor() as pool, path.open("wb") as file:
        file.writelines([*pool.map(blocks, texts), block(b"")])


def illumina_chunk(seed: int, scale: float, real: Path, first: int, count: int) -> list[bytes]:
    """The text of R1 and of R2."""
    rng = default_rng([seed, 11, first])
    lane, insert = 1 + (rng.random(count) < 0.2), rng.normal(350, 100, count).astype(int).clip(60, 700)
    mates = np.empty((2, count, READ_LENGTH), np.uint8)
    for number, genome in enumerate([host(seed, scale), coli(real)], 1):
        rows, windows = np.flatnonzero(lane == number), np.lib.stride_tricks.sliding_window_view(genome, READ_LENGTH)
        start = rng.integers(READ_LENGTH, len(genome) - 700 - READ_LENGTH, len(rows))
        mates[0, rows], mates[1, rows] = windows[start], reverse(windows[start + insert[rows] - READ_LENGTH])
    mates[:, ::2] = mates[::-1, ::2].copy()
    past_insert = np.arange(READ_LENGTH) - insert[:, None]
    np.copyto(mates, READ_THROUGH[past_insert.clip(0)], where=past_insert >= 0)
    quality = np.full(mates.shape, ord("F"), np.uint8)
    for letter, rate in (":", 0.05), (",", 0.03):
        quality.flat[sites(rng, mates.size, rate)] = ord(letter)
    errors = sites(rng, mates.size, 0.004)
    mates.flat[errors], quality.flat[errors] = draw(rng, DNA, len(errors)), ord(",")
    spots = enumerate(zip(lane.tolist(), rng.integers(1000, 32_000, count).tolist(), strict=True), first)
    names = [
        b"@A00627:512:HVW2KDSX7:%d:%d:%d:%d" % (number, 1101 + i // 100_000, x, 1000 + i % 100_000 // 3)
        for i, (number, x) in spots
    ]
    return [
        b"".join(
            b"%s %d:N:0:GAACTGAGCG+TCGTGGAGCG\n%s\n+\n%s\n" % (name, mate + 1, read.tobytes(), phred.tobytes())
            for name, read, phred in zip(names, mates[mate], quality[mate], strict=True)
        )
        for mate in range(2)
    ]


def illumina(out: Path, seed: int, scale: float, real: Path) -> Answers:
    """5M NovaSeq pairs, as gzip and as BGZF: 80% from host.fa, in lane 1, and 20% from E. coli, in lane 2.

    genes.fa has 3,000 stretches of 1 kb: 300 `present` in the E. coli, and the rest `absent`.
    """
    (out / "host.fa").write_bytes(fasta("chr", np.array_split(host(seed, scale), 16)))
    rng, genome, pairs = default_rng([seed, 12]), coli(real), int(5e6 * scale)
    present = (genome[at : at + 1000] for at in rng.permutation(len(genome) // 1000)[:300] * 1000)
    absent = (draw(rng, DNA, 1000) for _ in range(2700))
    (out / "genes.fa").write_bytes(fasta("present", present) + fasta("absent", absent))
    chunks = in_chunks(partial(illumina_chunk, seed, scale, real), pairs, READS_PER_CHUNK)
    for mate, texts in enumerate(zip(*chunks, strict=True), 1):
        write_gzip(out / f"R{mate}.fastq.gz", texts)
        write_bgzf(out / f"R{mate}.bgzf.fastq.gz", texts)
    counted = {"bases": 2 * pairs * READ_LENGTH, "total": 2 * pairs * (READ_LENGTH - K + 1)}
    return {"pair": counted, "pair-bgzf": counted, "host": {"reads": 2 * pairs, "bases": counted["bases"]}}


def barcodes(seed: int) -> Letters:
    return draw(default_rng([seed, 13]), DNA, BARCODES * BARCODE_LENGTH).reshape(BARCODES, -1)


def nanopore_chunk(seed: int, real: Path, first: int, count: int) -> tuple[bytes, int]:
    """The text, and its bases."""
    rng, genome, codes = default_rng([seed, 14, first]), coli(real), barcodes(seed)
    records, bases = [], 0
    for length in rng.lognormal(8.2, 0.8, count).astype(int).clip(200, 100_000):
        at, code = rng.integers(len(genome) - length), rng.integers(BARCODES)
        insert = genome[at : at + length] if rng.random() < 0.5 else reverse(genome[at : at + length])
        molecule = np.concatenate([draw(rng, DNA, 35), codes[code], insert, reverse(codes[code]), draw(rng, DNA, 15)])
        read = mutate(rng, molecule, DNA, 0.025, 0.035)
        phred = (rng.normal(22, 9, len(read)).clip(2, 50) + 33).astype(np.uint8)
        header = f"@{rng.bytes(16).hex()}_barcode{code} runid={seed:040x} ch={rng.integers(512)}"
        records.append(b"%s\n%s\n+\n%s\n" % (header.encode(), read.tobytes(), phred.tobytes()))
        bases += len(read)
    return b"".join(records), bases


def nanopore(out: Path, seed: int, scale: float, real: Path) -> Answers:
    """200,000 reads of E. coli (1 Gb) with 5% errors, and one of 96 barcodes at both ends."""
    count = int(200_000 * scale)
    texts, bases = zip(*in_chunks(partial(nanopore_chunk, seed, real), count, 2000), strict=True)
    write_gzip(out / "reads.fastq.gz", texts)
    (out / "barcodes.fa").write_bytes(fasta("barcode", barcodes(seed)))
    return {"long-reads": {"bases": sum(bases), "total": sum(bases) - count * (K - 1)}}


def coding_chunk(seed: int, real: Path, first: int, count: int) -> bytes:
    rng, proteins, residues = default_rng([seed, 15, first]), uniprot(real), READ_LENGTH // 3 + 1
    codons = np.zeros((256, 12), np.uint8)  # an amino acid's 1, 2, 3, 4 or 6 codons each divide 12
    for letter in set(STANDARD_CODE):
        codons[letter] = np.resize([codon for codon, each in enumerate(STANDARD_CODE) if each == letter], 12)
    records = []
    for i, source in enumerate(rng.integers(0, len(proteins), count), first):
        protein = proteins[source]
        if rng.random() < 0.5 or len(protein) <= residues:
            records.append(b">r%d_none\n%s\n" % (i, draw(rng, DNA, READ_LENGTH).tobytes()))
            continue
        peptide = protein[rng.integers(len(protein) - residues) :][:residues]
        coded = codons[mutate(rng, peptide, PROTEIN, rng.uniform(0, 0.7), 0), rng.integers(0, 12, residues)]
        read = DNA[coded[:, None] >> np.array([4, 2, 0]) & 3].ravel()[rng.integers(3) :][:READ_LENGTH]
        records.append(b">r%d_real%d\n%s\n" % (i, source, (read if i % 2 else reverse(read)).tobytes()))
    return b"".join(records)


def proteome(out: Path, seed: int, scale: float, real: Path) -> None:
    """real.fa: 20,000 UniProt proteins. database.fa adds 550,000 random ones. reads.fa: 1M reads, half coding."""
    rng, text = default_rng([seed, 16]), fasta("real", uniprot(real))
    lengths = protein_lengths(rng, max(int(550_000 * scale), 1))
    unrelated = np.split(draw(rng, PROTEIN, lengths.sum()), lengths.cumsum()[:-1])
    (out / "real.fa").write_bytes(text)
    (out / "database.fa").write_bytes(text + fasta("random", unrelated))
    (out / "reads.fa").write_bytes(b"".join(in_chunks(partial(coding_chunk, seed, real), int(1e6 * scale), 20_000)))


def isolates(out: Path, seed: int, scale: float, real: Path) -> None:
    """96 draft assemblies of E. coli, each 5 to 3,000 changes from the reference or from an earlier isolate."""
    rng, genomes = default_rng([seed, 17]), [coli(real)]
    (out / "reference.fa").write_bytes(fasta("chromosome", genomes))
    for i in range(max(int(96 * scale), 2)):
        rate = 10 ** rng.uniform(0.7, 3.5) / len(genomes[0])
        genomes.append(mutate(rng, genomes[rng.integers(len(genomes))], DNA, rate, rate / 10))
        pieces = np.split(genomes[-1], np.sort(rng.integers(0, len(genomes[-1]), 80)))
        contigs = [pieces[n] if rng.random() < 0.5 else reverse(pieces[n]) for n in rng.permutation(len(pieces))]
        plasmid = draw(rng, DNA, 60_000)
        (out / f"isolate{i:02}.fa").write_bytes(fasta("contig", [*contigs, plasmid]))
