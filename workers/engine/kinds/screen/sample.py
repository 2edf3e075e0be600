"""Whether a sample is an assembly or reads, and whether finding nothing in it would mean anything."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import Literal, cast

import numpy as np

from workers.engine.algorithms.mapping.chains import LONGEST_SHORT_READ
from workers.engine.algorithms.mapping.mapper import LEAST_BASES
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.input.batch import Batch, all_names
from workers.engine.input.parse.grammar import Format
from workers.engine.input.reader import AnyBatch, Reader

Nature = Literal["assembly", "reads"]

_OPENING_RECORDS, _OPENING_BYTES, _LEAST_READS = 100, 16_000_000, 20
_OFFSET_BYTES = 16
"""What a batch spends on a record, besides its header and letters."""
_STRAY_SHARE = 0.1
"""Of the bases of short reads, the most that may be in longer records."""
_SWAPPED, _MANY_COPIES, _MUCH_UNKNOWN = 5, 15, 0.1
"""Grounds for doubt: a reference's length over the longest contig's, one gene's rows, and the share of N."""
_GLANCE = 1 << 16
_STRETCH = re.compile(rb"[ACGTUacgtu]{%d}" % LEAST_BASES)
_READ_NAME = re.compile(
    r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"  # nanopore
    r"|m\d\w+/\d+/"  # PacBio
    r"|[SED]RR\d+\.\d"  # the read archives
    r"|[\w-]+(:[\w-]+){0,2}(:\d+){4}"  # Illumina
)


def holds_reads(reader: Reader) -> bool:
    """By its format, once it has given a batch."""
    return reader.format == Format.FASTQ or reader.transcoded_from == Format.BAM


def guess_nature(reader: Reader, batches: Iterator[AnyBatch]) -> tuple[Nature | None, Iterator[AnyBatch]]:
    """None for an empty file; and all the batches again."""
    if not (first := next(batches, None)):
        return None, batches
    if holds_reads(reader):
        return "reads", chain([first], batches)
    seen = [cast(Batch, first)]

    def opening(count: int, measure: Callable[[Batch], int]) -> list[Batch]:
        count -= sum(map(measure, seen))
        while count > 0 and (batch := next(batches, None)):
            seen.append(cast(Batch, batch))
            count -= measure(seen[-1])
        return seen

    heads = [batch.slice(0, min(_OPENING_RECORDS, len(batch))) for batch in opening(_OPENING_RECORDS, len)]
    lengths = _lengths(heads)[:_OPENING_RECORDS]
    are_reads = all(map(_READ_NAME.match, all_names(heads)[:_OPENING_RECORDS].to_pylist()))
    if not are_reads and len(lengths) >= _LEAST_READS and lengths.max() <= LONGEST_SHORT_READ:
        # Some assemblers write their shortest contigs first.
        held = opening(_OPENING_BYTES, lambda batch: int(_sizes(batch).sum()))
        sizes = np.concatenate([_sizes(batch) for batch in held])
        lengths = _lengths(held)[sizes.cumsum() - sizes < _OPENING_BYTES]
        are_reads = lengths[lengths > LONGEST_SHORT_READ].sum() <= _STRAY_SHARE * lengths.sum()
    return "reads" if are_reads else "assembly", chain(seen, batches)


def _lengths(batches: list[Batch]) -> Ints:
    return np.concatenate([batch.lengths for batch in batches])


def _sizes(batch: Batch) -> Ints:
    return np.diff(batch.offsets + batch.header_offsets) + _OFFSET_BYTES


def has_known_stretch(device: Device, batch: AnyBatch) -> bool:
    """Long enough for a seed. It is nearly always in the first few letters."""
    parts = (batch.residues[at : at + _GLANCE + LEAST_BASES] for at in range(0, len(batch.residues), _GLANCE))
    return any(
        _STRETCH.search((part if isinstance(batch, Batch) else device.download(part)).tobytes()) for part in parts
    )


def count_unknown(residues: Bytes) -> int:
    return int(np.count_nonzero(residues | np.uint8(ord("a") - ord("A")) == ord("n")))


def assembly_doubts(contigs: Ints, unknown: int, references: Ints, genes: Ints, is_guessed: bool) -> Iterator[str]:
    """From the lengths of both sides in bases, the sample's Ns, and the reference of each row."""
    if np.average(references, weights=references) > _SWAPPED * contigs.max():
        yield "the references are far longer than any contig: are the roles swapped?"
    if unknown > _MUCH_UNKNOWN * contigs.sum():
        yield f"{unknown / contigs.sum():.0%} of the sample is N, which may hide a gene: lower `min_coverage` to see"
    if is_guessed and np.bincount(genes).max(initial=0) >= _MANY_COPIES:
        yield "one gene has very many copies: if the sample is reads, set `input` to `reads`"
