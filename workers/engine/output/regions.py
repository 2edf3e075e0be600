"""The parts of a picture's region, as people type them."""

import re
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.contract.errors import InputError

_POSITION = r"(?:(?:[0-9]{1,3}(?:,[0-9]{3}){1,4}|[0-9]{1,18})|[0-9]{1,6}(?:\.[0-9]{1,9})?[kMG])(?:bp?)?"
_DASH = r"(?:[-\N{EN DASH}]|\.\.)"
_SPAN = re.compile(rf"(?:(.*):)?({_POSITION}){_DASH}({_POSITION})", re.IGNORECASE)
_LOOSE_DASH = re.compile(rf"\s+({_DASH})\s+(?=[0-9])")
_PREFIXES = {"k": "e3", "m": "e6", "g": "e9", ",": "", "b": "", "p": ""}
_MOST_NAMED = 5


class Span(NamedTuple):
    name: str | None
    start: int
    end: int


def region_parts(region: str) -> list[str]:
    return [*filter(None, _LOOSE_DASH.sub(r"\1", region).split(" "))]


def read_span(part: str) -> Span | None:
    """`NAME:START-END` or `START-END`. Positions may be as tables and axes print them: 1,200,000 or 1.2M."""
    if not (span := _SPAN.fullmatch(part)):
        return None
    start, end = (int(Decimal(text.lower().translate(str.maketrans(_PREFIXES)))) for text in span.groups()[1:])
    return Span(span[1], start, end)


def find_name(typed: str, columns: Iterable[pa.Array], what: str) -> str:
    """The name itself, or else the only one that holds it, in any case. `what` is such as "query with a hit"."""
    holders: dict[str, None] = {}
    for names in (column.unique() for column in columns):
        if pc.index(names, typed).as_py() >= 0:
            return typed
        if len(holders) <= _MOST_NAMED:
            found = names.filter(pc.match_substring(names, typed, ignore_case=True))
            holders |= dict.fromkeys(found[: _MOST_NAMED + 1].to_pylist())
    if not holders:
        raise InputError(f"there is no {what} called {typed[:100]!r}, or with that in its name")
    if len(holders) > 1:
        named = ", ".join(name[:100] for name in [*holders][:_MOST_NAMED]) + " and more" * (len(holders) > _MOST_NAMED)
        raise InputError(f"more than one {what} has {typed[:100]!r} in its name; choose from {named}")
    return next(iter(holders))
