"""Pydantic's complaints, without its jargon."""

from collections.abc import Mapping
from typing import Any


def cause(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "extra_forbidden":
        return "Unknown name"
    return str(fault["msg"]).removeprefix("Value error, ")
