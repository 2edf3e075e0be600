"""The start of a file, and what the engine understands of it."""

from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

SHOWN_RECORDS = 3


class Head(NamedTuple):
    name: str
    content: bytes
    is_whole: bool
    takes: Literal["dna", "panel", "sequences", "sheet"]
    gaps: Literal["drop", "unknown"] | None = None


class _Model(BaseModel):
    model_config = ConfigDict(
        frozen=True, use_attribute_docstrings=True, json_schema_serialization_defaults_required=True
    )


class Record(_Model):
    name: str
    length: int | None = None
    """Null for a sheet's sample, and for a sequence that goes on past what was read."""


class Fault(_Model):
    cause: str
    line: int | None


class Preview(_Model):
    """What cannot be told from the bytes that were read is null."""

    whole: bool
    """Whether all of the file was read. If not, the counts are of its start, and its rest may yet be at fault."""
    format: str | None = None
    """As `seqwarp inspect` names them, or `sheet`."""
    alphabet: Literal["nucleotide", "protein"] | None = None
    records: int | None = None
    bases: int | None = None
    first: list[Record] = []
    """A few records."""
    warnings: list[str] = []
    error: Fault | None = None
    """Why a job would refuse the file."""
