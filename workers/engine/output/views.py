"""How a picture is asked for, and what is told of it. Apart from `plotting`, so that asking loads no matplotlib."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Kind


class Framing(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    theme: Literal["light", "dark"] = "light"
    width: int = Field(960, ge=320, le=2400)
    """In CSS pixels. A PNG has two of its own for each."""
    region: str | None = None
    """The part of the result to draw, for a kind whose plot takes one."""


class View(Framing):
    format: Literal["svg", "png"] = "svg"

    def check(self, kind: Kind) -> None:
        if self.region is not None and not kind.plot.region:
            raise InputError(f"the plot of {kind.name} takes no region")


class Band(BaseModel):
    """A row or a column of a heat map. A cell has the filters of both."""

    label: str
    filter: Sequence[str]


class Mark(BaseModel):
    """A part of a picture, and the rows that it stands for."""

    model_config = ConfigDict(use_attribute_docstrings=True)

    shape: Literal["box", "line"]
    points: Sequence[tuple[float, float]] = ()
    """A box's opposite corners, or a line's bends, as shares of the picture from its left and top."""
    label: str
    table: str
    filter: Sequence[str]
    across: Sequence[Band] = ()
    """Equal columns of a box, from its first corner to its second."""
    down: Sequence[Band] = ()
    """Equal rows, likewise."""


def equal(**values: object) -> list[str]:
    """Filters for the rows that have these values."""
    return [f"{column}=={'' if value is None else value}" for column, value in values.items()]
