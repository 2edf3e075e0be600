"""Sequences as `dp`'s codes: as they are, on both strands, or in six frames."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from workers.engine.algorithms.dp.interface import CODE_SLACK
from workers.engine.algorithms.dp.scoring import PAD, PLAIN_CODES, Scoring, dna_scoring, protein_scoring
from workers.engine.algorithms.frames.genetic_codes import STANDARD
from workers.engine.algorithms.frames.interface import CODON, Reading, read_frames
from workers.engine.device import Device
from workers.engine.device.arrays import Bytes, Ints
from workers.engine.device.jit import compiled
from workers.engine.device.spans import positions_in
from workers.engine.input.batch import join_offsets


@dataclass(frozen=True, eq=False)
class Code:
    """An alphabet, and how its letters are scored. One that is not known, N or X, scores 0: it is no evidence."""

    scoring: Scoring
    gap_open: int
    gap_extend: int
    known: int
    """A bit for each code."""
    bits: int
    """That a known letter's code needs."""
    unit: int
    """Bases to a letter."""

    @classmethod
    def of(cls, scoring: Scoring, letters: bytes, gap_open: int, gap_extend: int, unit: int) -> "Code":
        codes = np.unique(scoring.codes[list(letters)])
        is_known = np.isin(np.arange(len(scoring.scores)), codes)
        scoring = replace(scoring, scores=scoring.scores * np.outer(is_known, is_known))
        known = sum(1 << code for code in codes.tolist())
        return cls(scoring, gap_open, gap_extend, known, int(codes[-1]).bit_length(), unit)


@cache
def dna() -> Code:
    """As blastn scores it."""
    return Code.of(dna_scoring(2, -3, by_quality=False), b"ACGT", 5, 2, unit=1)


@cache
def protein() -> Code:
    return Code.of(protein_scoring("BLOSUM62", 0, 0), STANDARD.encode(), 11, 1, unit=CODON)


class Records(NamedTuple):
    """Letters as a `Batch` has them."""

    residues: Bytes
    offsets: Ints

    @classmethod
    def join(cls, parts: Sequence["Records"]) -> "Records":
        residues, offsets = zip(*parts, strict=True)
        return parts[0] if len(parts) == 1 else cls(np.concatenate(residues), join_offsets(offsets))

    def take(self, which: Ints) -> "Records":
        starts, lengths = self.offsets[which], np.diff(self.offsets)[which]
        return Records(self.residues[positions_in(starts, lengths)], np.append(0, lengths.cumsum()))

    def split(self, letters: int) -> Iterator["Records"]:
        """Into equal parts of at least so many letters, as far as the records allow."""
        marks = np.linspace(0, len(self.residues), max(len(self.residues) // letters, 1) + 1)
        for first, last in pairwise(np.unique(self.offsets.searchsorted(marks))):
            offsets = self.offsets[first : last + 1]
            yield Records(self.residues[offsets[0] : offsets[-1]], offsets - offsets[0])


class Text(NamedTuple):
    """Frames one after another. A frame is one way to read a record: a strand, and in protein a phase."""

    codes: Bytes
    """`PAD` follows each frame, and `CODE_SLACK` more the last."""
    offsets: Ints
    records: Ints
    reverse: Ints
    phases: Ints
    bases: Ints
    """For each frame, the length of its record."""


def forward(code: Code, records: Records) -> Text:
    residues, offsets = records
    codes, zeros = np.full(len(residues) + CODE_SLACK, PAD, np.uint8), np.zeros(len(offsets) - 1, np.int64)
    _encode(residues, code.scoring.codes, codes)
    return Text(codes, offsets, np.arange(len(zeros)), zeros, zeros, np.diff(offsets) - 1)


def both_strands(given: Records) -> Text:
    """The second half mirrors the first: of n letters in each, i pairs with 2n - 2 - i."""
    residues, offsets = given
    size, count, scoring = len(residues), len(offsets) - 1, dna().scoring
    codes = np.empty(2 * size + CODE_SLACK, np.uint8)
    _encode(residues, scoring.codes, codes)
    _mirror(codes[: max(size - 1, 0)], codes[size:])
    codes[max(2 * size - 1, 0) :] = PAD
    records = np.concatenate([np.arange(count), np.arange(count)[::-1]])
    mirrored, reverse = np.append(offsets[:-1], 2 * size - offsets[::-1]), np.arange(2).repeat(count)
    return Text(codes, mirrored, records, reverse, np.zeros_like(records), np.diff(mirrored) - 1)


def translated(device: Device, given: Records) -> Text:
    """By the standard code."""
    frames = read_frames(device, Reading.translation(1), device.upload(given.residues), device.upload(given.offsets))
    codes, offsets = map(device.download, frames)
    records, numbers = np.divmod(np.arange(len(offsets) - 1), 2 * CODON)
    return Text(codes, offsets, records, numbers // CODON, numbers % CODON, (np.diff(given.offsets) - 1)[records])


@compiled
def _encode(residues: Bytes, table: Bytes, codes: Bytes) -> None:
    for at in range(len(residues)):
        codes[at] = table[residues[at]]


@compiled
def _mirror(codes: Bytes, out: Bytes) -> None:
    last = np.uint64(len(codes) - 1)
    for at in range(len(codes)):
        code = codes[last - np.uint64(at)]
        out[at] = code ^ (PLAIN_CODES - 1) if code < PLAIN_CODES else code
