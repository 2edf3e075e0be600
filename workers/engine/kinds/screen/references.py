"""A job's references, ready to map to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from workers.engine.algorithms.mapping.mapper import LEAST_BASES, Mapper
from workers.engine.algorithms.mapping.text import Records, dna, protein
from workers.engine.contract.errors import InputError
from workers.engine.device import Device
from workers.engine.input.batch import Batch, concatenate
from workers.engine.input.composition import Composition
from workers.engine.input.hashes import letter_hashes, name_hashes
from workers.engine.input.names import told_apart

MOST_LETTERS = 1 << 28
"""Positions on both strands must fit an index's 31 bits, and an insertion's word."""


@dataclass(frozen=True)
class References:
    names: pa.StringArray
    descriptions: pa.StringArray
    records: Records
    mapper: Mapper
    sought: int
    """Those that are long enough to be found."""
    warnings: list[str]

    @classmethod
    def build(cls, device: Device, batches: list[Batch], warnings: list[str]) -> "References":
        if (letters := sum(len(batch.residues) for batch in batches)) > MOST_LETTERS:
            raise InputError(
                f"the references have {letters:,} letters, and screen takes {MOST_LETTERS:,}: are the roles swapped?"
            )
        code = protein() if _are_protein(batches) else dna()
        records = concatenate(told_apart(_without_repeats(batches)))
        names, descriptions = records.header_lines.split(np.arange(len(records)))
        is_known = (code.known >> code.scoring.codes.astype(np.int64) & 1).astype(np.uint8)
        known = np.add.reduceat(is_known[records.residues], records.offsets[:-1], dtype=np.int64)
        if (is_short := known * code.unit < LEAST_BASES).any():
            fault = f"under {LEAST_BASES // code.unit} known letters, too few to screen for"
            advice = "Find primers and probes with `match`, and peptides with `search`"
            if is_short.all():
                raise InputError(f"every reference has {fault}. {advice}")
            first = names[is_short.argmax()].as_py()
            warnings = [*warnings, f"references that have {fault}: {is_short.sum():,}, the first {first!r}. {advice}"]
        letters_only = Records(records.residues, records.offsets)
        return cls(
            names,
            descriptions,
            letters_only,
            Mapper.build(device, code, letters_only),
            int((~is_short).sum()),
            warnings,
        )

    @cached_property
    def nbytes(self) -> int:
        return sum(part.nbytes for part in (self.mapper, self.records.residues, self.names, self.descriptions))


def _without_repeats(batches: list[Batch]) -> list[Batch]:
    """A record with an earlier one's name and letters is that one: databases list a gene under each of its classes."""
    keys = np.concatenate(
        [np.column_stack([name_hashes(batch.header_lines), letter_hashes(batch)]) for batch in batches]
    )
    is_first = np.zeros(len(keys), np.bool_)
    is_first[np.unique(keys, return_index=True, axis=0)[1]] = True
    masks = np.split(is_first, np.cumsum([*map(len, batches)])[:-1])
    return [
        batch.slice(start, end)
        for batch, mask in zip(batches, masks, strict=True)
        for start, end in np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
    ]


def _are_protein(batches: list[Batch]) -> bool:
    """All or none must be: DNA that is read as protein would silently match nothing."""
    if not any(Composition.of(batch.residues).protein_only for batch in batches):
        return False
    for batch in batches:
        for record in range(len(batch)):
            if Composition.of(batch.letters(record)).looks_like_dna:
                name = batch.names(np.array([record]))[0].as_py()
                raise InputError(
                    f"{name!r} looks like DNA, but the references also have letters that only proteins have: "
                    "correct those, or screen for DNA and protein in separate jobs",
                    batch.file.name,
                )
    return True
