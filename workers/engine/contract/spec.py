"""How a job kind describes itself. Routes, schemas, flags and forms all derive from these."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Literal, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, field_validator

if TYPE_CHECKING:
    import pyarrow as pa

# Form fields and flags arrive as text, which pydantic does not match against literal numbers.
QualityOffset = Annotated[
    Annotated[Literal[33, 64], BeforeValidator(lambda v: {"33": 33, "64": 64}.get(str(v), v))] | None,
    Field(description="ASCII code of Phred 0. Unset, it is 33, and a file that looks like 64 is refused."),
]

ANY_CASE = BeforeValidator(lambda name: name.upper() if isinstance(name, str) else name)
"""For a parameter whose choices are in upper case."""

Share = Annotated[float, Field(ge=0, le=1)]
"""The dashboard shows a figure with these bounds as a percentage."""


class Params(BaseModel):
    """A kind's parameters."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)

    gaps: Literal["drop", "unknown"] | None = None
    """What `-` and `.` in FASTA are: an alignment's gaps, to `drop`; or `unknown` bases. Unset, they fail the job."""

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_stray_boolean(cls, value: object, info: ValidationInfo) -> object:
        """Pydantic would take `true` for the number 1."""
        wanted = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (wanted, *get_args(wanted)):
            raise ValueError("Input should not be a boolean")
        return value


class Summary(BaseModel):
    """A result's headline figures: flat, so that they fit one row of a table."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


@dataclass(frozen=True)
class Role:
    """An input, which takes one file or several."""

    name: str
    description: str
    optional: bool = False
    """If so, a job that has no file for it lacks it among its inputs. The first role never is."""
    takes: Literal["dna", "panel", "sequences"] = "sequences"
    """How a preview reads its files: as DNA, as DNA that may also be a table of oligos, or as DNA or protein."""


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["string", "int64", "float64"]
    description: str


@dataclass(frozen=True)
class Table:
    name: str
    description: str
    columns: tuple[Column, ...]
    needs: tuple[str, ...] = ()
    """Parameters that must be set, or true, for a job to fill it."""
    role: str | None = None
    """An optional role without which a job does not fill it."""
    leading: tuple[str, ...] = ()
    """The columns that say the most, which the dashboard shows first."""

    @cached_property
    def schema(self) -> "pa.Schema":
        import pyarrow as pa  # slow to import, and `--help` reads the specs

        return pa.schema([(column.name, column.type) for column in self.columns])


@dataclass(frozen=True)
class Format:
    """A text format of the kind's own field, for one of its tables."""

    name: str
    description: str
    table: str
    writer: str
    """`module:function`, from a `formats.Result` to an iterator of bytes. If it refuses, the call raises."""
    needs: tuple[str, ...] = ()
    """Boolean parameters without which it cannot be written."""
    extras: tuple[str, ...] = ()
    """Other tables that it reads, where the job has filled them."""
    ordered: bool = False
    """If so, it has an order of its own, and cannot be sorted."""


@dataclass(frozen=True)
class Plot:
    """The picture of a result."""

    description: str
    tables: tuple[str, ...]
    """Those that it reads."""
    plotter: str
    """`module:function`, from a `formats.Result` and a region to a `plotting.Drawing`."""
    region: str | None = None
    """How to name a part of the result to draw, if it can draw one."""
    row_region: str | None = None
    """The region that shows a row of the main table, with its columns in braces."""
    region_column: str | None = None
    """A column of the main table whose values are regions, so that they can be listed."""


@dataclass(frozen=True)
class Example:
    """A small job to try, on synthetic files."""

    description: str
    maker: str
    """`module:function`, which gives `synthetic.Files`."""
    params: Params


@dataclass(frozen=True)
class Question:
    """What someone may want to know, in their words, and the job that tells them."""

    text: str
    kind: str
    params: Mapping[str, object] = field(default_factory=dict)
    """Those that differ from the defaults."""


@dataclass(frozen=True)
class Breakdown:
    """Figures that a batch's export spreads over columns.

    The table lists the same labels for each file of the first role.
    """

    table: str
    label: str
    figure: str
    certain: str
    """The part of the figure that rests on no unknown base. The rest gets columns of its own."""


@dataclass(frozen=True)
class Survey:
    """For a kind whose main table lists what one sample has. A batch joins those tables, and makes a matrix of them."""

    description: str
    label: str
    """The column that names what was found."""
    call: str
    calls: tuple[str, ...]
    """The values of that column, best first."""
    alternatives: str
    """The column of other labels that a row may be, with blanks between."""


@dataclass(frozen=True)
class Kind:
    name: str
    purpose: str
    uses: str
    """The questions that it answers, for someone who is choosing a kind."""
    roles: tuple[Role, ...]
    params: type[Params]
    summary: type[Summary]
    tables: tuple[Table, ...]
    """The main table comes first."""
    formats: tuple[Format, ...]
    pipeline: str
    """`module:class`, by name so that reading a spec loads no kernels."""
    plot: Plot
    example: Example
    main_params: tuple[str, ...]
    """Those that a form shows unfolded."""
    headline: tuple[str, ...]
    """The summary's figures that say the most, best first."""
    breakdown: Breakdown | None = None
    survey: Survey | None = None
    sample_size: tuple[str, ...] = ()
    """The summary's figures that measure the first role's files. If the first is 0, they held no reads."""
    outputs: str | None = None
    """What is in them, if it gives back a file for each of the first role's."""

    def had_no_reads(self, summary: Mapping[str, object] | None) -> bool:
        return bool(summary and self.sample_size and summary.get(self.sample_size[0]) == 0)
