"""Inputs whose right answers follow from how they are built. Each returns its figures by row name."""

from collections import Counter
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.random import default_rng
from numpy.typing import NDArray

from benchmarks.workloads import (
    COMPLEMENT,
    DNA,
    PROTEIN,
    READ_LENGTH,
    Letters,
    draw,
    fasta,
    fastq,
    mutate,
    over_reads,
    primers,
    search_proteins,
    sequenced_genome,
    simulate_reads,
)

Figures = dict[str, int]
Answers = dict[str, Figures]

K = 31
PANEL_SIZE, PROBE_LENGTH = 100_000, 32
PROBE_SPACING = 400  # more than a read, so that a read holds at most one probe


def tiny(out: Path, seed: int, scale: float) -> Answers:
    """100 unrelated reads, at any scale."""
    reads = draw(default_rng([seed, 7]), DNA, 100 * READ_LENGTH).reshape(-1, READ_LENGTH)
    (out / "reads.fq").write_bytes(fastq(reads, np.full_like(reads, ord("F"))))
    windows = len(reads) * (READ_LENGTH - K + 1)
    return {"tiny": {"total": windows, "unique": windows}}


def tiny_sequences(out: Path, seed: int, scale: float) -> Answers:
    """Ten unrelated sequences of each alphabet, and one of them alone, at any scale."""
    rng = default_rng([seed, 30])
    for name, letters in ("dna", DNA), ("protein", PROTEIN):
        records = draw(rng, letters, 10 * READ_LENGTH).reshape(-1, READ_LENGTH)
        (out / f"{name}-10.fa").write_bytes(fasta("t", records))
        (out / f"{name}-1.fa").write_bytes(fasta("q", records[:1]))
    return {
        "tiny-match": {"matches": 1},
        "tiny-filter": {"reads_kept": 9},
        "tiny-search": {"hits": 1},
        "tiny-compare": {"alignments": 1},
    }


def poly_a(out: Path, seed: int, scale: float) -> Answers:
    """2M reads of A alone. One signature matches everywhere, and 30 miss everywhere by one base."""
    count = max(int(2e6 * scale), 1)
    reads, quality = (np.broadcast_to(np.uint8(code), (count, READ_LENGTH)) for code in b"AF")
    (out / "reads.fq").write_bytes(fastq(reads, quality))
    near_misses = np.full((30, 30), ord("A"), np.uint8)
    np.fill_diagonal(near_misses, ord("C"))
    (out / "signatures.fa").write_bytes(fasta("near", near_misses) + b">tail\n" + b"A" * 20 + b"\n")
    windows = count * (READ_LENGTH - K + 1)
    return {
        "poly-a-kmers": {"total": windows, "distinct": 1, "max_count": windows},
        "poly-a-match": {"matches": count, "signatures_matched": 1},
    }


def all_n(out: Path, seed: int, scale: float) -> Answers:
    """2,000 samples of 150 kb of N, and 1,000 signatures of 20 bases to 10 kb."""
    rng, count, length = default_rng([seed, 8]), max(int(2000 * scale), 1), 150_000
    (out / "samples.fa").write_bytes(fasta("sample", [np.full(length, ord("N"), np.uint8)] * count))
    signatures = [draw(rng, DNA, int(n)) for n in np.geomspace(20, 10_000, 1000)]
    (out / "signatures.fa").write_bytes(fasta("sig", signatures))
    return {
        "all-n-kmers": {"bases": count * length, "total": 0},
        "all-n-match": {"bases": count * length, "matches": 0},
        "all-n-match-first": {"matches": count * len(signatures)},
    }


def chromosome(out: Path, seed: int, scale: float) -> Answers:
    """One wrapped record of 250 Mb, ten copies of a random unit, and 1,000 signatures cut from the unit."""
    rng, copies, width = default_rng([seed, 9]), 10, 80
    unit = draw(rng, DNA, max(int(25e6 * scale), 10_000) // width * width)
    lines = np.pad(unit.reshape(-1, width), [(0, 0), (0, 1)], constant_values=ord("\n"))
    (out / "chromosome.fa").write_bytes(b">chromosome\n" + lines.tobytes() * copies)
    signatures = [unit[at : at + rng.integers(40, 3000)] for at in rng.integers(0, len(unit) - 3000, 1000)]
    (out / "signatures.fa").write_bytes(fasta("sig", signatures))
    return {
        "chromosome-kmers": {"total": copies * len(unit) - K + 1, "distinct": len(unit), "max_count": copies},
        "chromosome-match": {"matches": copies * len(signatures)},
    }


def reads_key(out: Path, seed: int, scale: float) -> Answers:
    """No files: what a plain scan finds in the standard reads, at any scale."""
    tally = sum(over_reads(_scan, seed, scale), Counter[str]())
    windows, exact = {"total": tally["windows"]}, {"counts.matches_without_unknown": tally["primers"]}
    return {
        "kmers": windows,
        "kmers-gz": windows,
        "primers": exact,
        "primers-exact": exact | {"matches": tally["primers"]},
    }


def _scan(seed: int, scale: float, first: int, count: int) -> Counter[str]:
    _, reads, _ = simulate_reads(seed, scale, first, count)
    sought = [strand for each in primers(seed, scale) for strand in (each, COMPLEMENT[each[::-1]])]
    text = np.pad(reads, [(0, 0), (0, 1)]).ravel()
    by_opening: dict[int, list[bytes]] = {}
    for primer in sought:
        by_opening.setdefault(int(_twelve_mers(primer)[0]), []).append(primer.tobytes())
    is_opening = np.zeros(4**12, np.bool_)
    is_opening[list(by_opening)] = True
    words, whole = _twelve_mers(text), text.tobytes()
    starts = np.flatnonzero(is_opening[words])
    found = sum(whole.startswith(primer, at) for at in starts for primer in by_opening[words[at]])
    return Counter(windows=_windows(reads, K)[K], primers=found)


def _twelve_mers(text: Letters) -> NDArray[np.uint32]:
    """A number for the 12 bases at each place. Other letters pass for some base."""
    bases = text >> 1 & 3
    twos = bases[:-1] * np.uint8(4) | bases[1:]
    fours = (twos[:-2] * np.uint8(16) | twos[2:]).astype(np.uint32)
    return np.asarray(fours[:-8] << 16 | fours[4:-4] << 8 | fours[8:])


def _windows(reads: Letters, *lengths: int) -> dict[int, int]:
    """For each length, the windows that hold no N."""
    breaks = np.flatnonzero(np.pad(reads == ord("N"), [(0, 0), (0, 1)], constant_values=True))
    clean_runs = np.diff(breaks, prepend=-1) - 1
    return {k: int((clean_runs - k + 1).clip(0).sum()) for k in lengths}


def probes(out: Path, seed: int, scale: float) -> Answers:
    """Signatures for the standard reads, with what the reads' known origins say of them."""
    sites, is_probe = _probe_sites(seed, scale)
    decoys = draw(default_rng([seed, 10]), DNA, (PANEL_SIZE - int(is_probe.sum())) * PROBE_LENGTH)
    (out / "panel.fa").write_bytes(fasta("probe", [*sites[is_probe], *decoys.reshape(-1, PROBE_LENGTH)]))
    (out / "gatc.fa").write_bytes(b">GATC\nGATC\n")
    tally = sum(over_reads(_survey, seed, scale), Counter[str]())
    return {
        "panel": {"matches": tally["exact"]},
        "panel-mismatch": {"matches": tally["one off"] + tally["exact"]},
        "four-bases": {"matches": 2 * tally["GATC"]},  # a palindrome matches on both strands
        "kmers-21": {"total": tally["21-mers"]},
        "kmers-63": {"total": tally["63-mers"]},
        "kmers-kept": {"total": tally["31-mers"]},
    }


@lru_cache
def _probe_sites(seed: int, scale: float) -> tuple[Letters, NDArray[np.bool_]]:
    """Evenly spaced windows of the genome. Those outside its repeats occur once, and serve as probes."""
    genome = sequenced_genome(seed, scale)
    sites = np.lib.stride_tricks.sliding_window_view(genome, PROBE_LENGTH)[::PROBE_SPACING]
    is_unique = np.isin(sites, DNA).all(axis=1)
    return sites, is_unique & (is_unique.cumsum() <= PANEL_SIZE)


def _survey(seed: int, scale: float, first: int, count: int) -> Counter[str]:
    starts, reads, _ = simulate_reads(seed, scale, first, count)
    reads[::2] = COMPLEMENT[reads[::2, ::-1]]
    tally = Counter({"GATC": np.pad(reads, [(0, 0), (0, 1)]).tobytes().count(b"GATC")})

    tally.update({f"{k}-mers": count for k, count in _windows(reads, 21, 31, 63).items()})

    sites, is_probe = _probe_sites(seed, scale)
    site, offset = -(-starts // PROBE_SPACING), -starts % PROBE_SPACING
    covering = np.flatnonzero(offset + PROBE_LENGTH <= READ_LENGTH)
    covering = covering[is_probe[site[covering]]]
    seen = reads[covering[:, None], offset[covering, None] + np.arange(PROBE_LENGTH)]
    mismatches = ((seen != sites[site[covering]]) & (seen != ord("N"))).sum(axis=1)
    tally.update({"exact": int((mismatches == 0).sum()), "one off": int((mismatches == 1).sum())})
    return tally


def search_queries(out: Path, seed: int, scale: float) -> Answers:
    """For the `search` targets: 300 letters of a query with relatives, and 5,000 changed pieces of 40 to 100."""
    rng, (queries, targets) = default_rng([seed, 13]), search_proteins(seed, scale)
    (out / "one.fa").write_bytes(fasta("q", [queries[3][:300]]))
    sources = [target for target in targets if len(target) >= 100]
    pieces = [
        mutate(rng, sources[source][: rng.integers(40, 101)], PROTEIN, 0.1, 0)
        for source in rng.integers(0, len(sources), max(int(5000 * scale), 1))
    ]
    (out / "short.fa").write_bytes(fasta("q", pieces))
    return {"search-short": {"queries_with_hits": len(pieces)}}
