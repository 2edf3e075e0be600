"""What the engine is asked to do, and what it says back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel, Field

from workers.engine.contract.spec import Kind, Params, Summary


class Limits(BaseModel):
    """Bounds on one job. Each is a setting, which a refusal names."""

    max_inflated_bytes: int = Field(2 * 10**12, gt=0)
    max_inflation: int = Field(500, gt=0)
    """Bytes of text to each compressed one, in a file that is too large to be harmless."""
    max_header_bytes: int = Field(2**20, gt=0)
    max_record_bases: int = Field(4 * 10**9, gt=0)
    max_reference_bases: int = Field(2 * 10**9, gt=0)
    """In a role that is held whole: signatures, and targets that every query meets."""
    max_genome_bases: int = Field(32 * 10**9, gt=0)
    """In the targets of `compare`."""
    max_result_rows: int = Field(10**10, gt=0)

    def name(self, limit: str) -> str:
        return f"{getattr(self, limit):,} (SEQWARP_{limit.upper()})"


@dataclass(frozen=True)
class Input:
    name: str
    """What the user calls the file."""
    path: Path
    """A regular file."""
    identity: str | None = None
    """Equal for equal content. What is built from a file that has one may stay on the device."""


@dataclass(frozen=True)
class Job:
    kind: Kind
    inputs: Mapping[str, Sequence[Input]]
    """At least one file for each role."""
    params: Params
    limits: Limits = field(default_factory=Limits)
    scratch: Path | None = None
    """Where work that outgrows memory goes; by default the system's temporary directory."""
    write: Callable[[int, bytes], object] | None = None
    """Appends to the output for the first role's file of that number. None if nobody wants the kind's outputs."""
    takes_packed: bool = False
    """Whether k-mers may be emitted as `output/packed_kmers.py` has them, rather than as text."""


@dataclass(frozen=True)
class Outcome:
    summary: Summary
    warnings: list[str]
