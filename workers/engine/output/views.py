"""How a picture is asked for. Apart from `plotting`, so that asking loads no matplotlib."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from workers.engine.contract.errors import InputError
from workers.engine.contract.spec import Kind


class View(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    format: Literal["svg", "png"] = "svg"
    theme: Literal["light", "dark"] = "light"
    width: int = Field(960, ge=320, le=2400)
    """In CSS pixels. A PNG has two of its own for each."""
    region: str | None = None
    """The part of the result to draw, for a kind whose plot takes one."""

    def check(self, kind: Kind) -> None:
        if self.region is not None and not kind.plot.region:
            raise InputError(f"the plot of {kind.name} takes no region")
