"""Which rows and columns of a table are asked for, and in what order. Reading a query loads no Arrow."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import chain
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from workers.engine.contract.errors import InputError

ROW = "row"
"""A column that any table has for the asking: each row's number, from 0."""
MAX_FILTERS, MAX_SEARCH_LETTERS = 256, 1000

Types = Mapping[str, str]
"""Each column's type: `string`, `int64`, `float64` or `bool`."""

_COMPARISON = re.compile(r"(\s*)(==|!=|<=|>=|[=~<>])(.*)", re.DOTALL)
_NUMBER = re.compile(r"[-+]?([1-9]\d{0,2}(,\d{3})+(\.\d*)?|\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_TRUTHS = {"true": True, "false": False}
_UNSEARCHED = "cigar"
"""Its digits would match any number."""
_ALL = "*"
_MOST_CHOICES = 40


class Condition(NamedTuple):
    column: str
    operator: str
    value: str | Decimal | bool | None
    """None stands for a null and for empty text, which a table prints alike."""


class SortKey(NamedTuple):
    column: str
    order: Literal["ascending", "descending"] = "ascending"


@dataclass(frozen=True)
class Plan:
    """A query, checked against a table's columns."""

    clauses: list[list[Condition]]
    """A row passes if it meets some condition of each."""
    sort: list[SortKey]
    columns: list[str]

    @property
    def tested(self) -> set[str]:
        return {condition.column for clause in self.clauses for condition in clause}


class Filters(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)

    filter: list[str] = Field([], max_length=MAX_FILTERS)
    """A column, then `=`, `!=`, `<`, `<=`, `>`, `>=` or `~` (contains, in any case), then a value: `identity>=0.9`.
    All must hold, but of several with `=` for one column, any."""
    search: str | None = Field(None, max_length=MAX_SEARCH_LETTERS)
    """Only rows that have this in some text, in any case, or as a number."""

    @property
    def filters(self) -> bool:
        return bool(self.filter or (self.search or "").strip())


class Query(Filters):
    columns: list[str] = []
    """The columns to give, with commas between. By default all, as with `*`. `row` is each row's number, from 0."""
    sort: list[str] = []
    """The columns to sort by, with commas between. `score:desc` puts the highest first."""
    offset: int = Field(0, ge=0)
    """Rows to skip, of those that pass."""
    limit: int | None = Field(None, ge=0)
    """The most rows to give."""

    @property
    def scans(self) -> bool:
        return self.filters or bool(self.sort)

    def plan(self, types: Types) -> Plan:
        known = {**types, ROW: types.get(ROW, "int64")}
        clauses: dict[str | int, list[Condition]] = {}
        for place, condition in enumerate(_condition(text, known) for text in self.filter):
            clauses.setdefault(condition.column if condition.operator == "=" else place, []).append(condition)
        if searched := (self.search or "").strip():
            clauses[-1] = [*_searches(searched, types)]
        keys: dict[str, SortKey] = {}
        for key in (_sort_key(text, known) for text in _listed(self.sort, known)):
            keys.setdefault(key.column, key)
        named = (
            types if name == _ALL and _ALL not in types else [_column(name, known)]
            for name in _listed(self.columns, known)
        )
        columns = dict.fromkeys(chain.from_iterable(named))
        return Plan([*clauses.values()], [*keys.values()], [*columns])


def _listed(texts: Iterable[str], types: Types) -> Iterator[str]:
    """In a batch's export the columns have users' names, and one may hold a comma."""
    for text in texts:
        if text in types or text.removesuffix(":asc").removesuffix(":desc") in types:
            yield text
        else:
            yield from filter(None, (name.strip() for name in text.split(",")))


def _column(name: str, types: Types) -> str:
    if name not in types:
        choices = ", ".join([*types][:_MOST_CHOICES]) + " and more" * (len(types) > _MOST_CHOICES)
        raise InputError(f"the table has no column {name[:100]!r}; choose from {choices}")
    return name


def _sort_key(text: str, types: Types) -> SortKey:
    if text in types:
        return SortKey(text)
    name, _, order = text.rpartition(":")
    if order in ("asc", "desc"):
        return SortKey(_column(name, types), "descending" if order == "desc" else "ascending")
    if meant := next((each for each in (name, text.lstrip("-"), text.partition(" ")[0]) if each in types), None):
        raise InputError(f"cannot sort by {text[:100]!r}; write {meant}, or {meant}:desc for the highest first")
    return SortKey(_column(text, types))


def _condition(text: str, types: Types) -> Condition:
    # The longest name wins, since a user's name for a column may hold an operator.
    for name in sorted(filter(text.startswith, types), key=len, reverse=True):
        if comparison := _COMPARISON.match(text, len(name)):
            blank, operator, value = comparison.groups()
            operator = operator.replace("==", "=")
            return Condition(name, operator, _value(name, types[name], operator, value.strip() if blank else value))
    if comparison := _COMPARISON.search(text):
        _column(text[: comparison.start()], types)
    raise InputError(f"the filter {text[:100]!r} should be a column, one of = != < <= > >= ~, and a value")


def _value(column: str, type_: str, operator: str, text: str) -> str | Decimal | bool | None:
    if not text:
        if operator not in ("=", "!="):
            raise InputError(f"the filter {column}{operator} lacks a value")
        return None
    if type_ == "string":
        if text == " ":
            raise InputError(f"the value for {column} is a blank; in a URL, write + as %2B")
        return text
    if operator == "~":
        raise InputError(f"~ is for text, which {column} is not; use = < <= > or >=")
    value = _TRUTHS.get(text.lower()) if type_ == "bool" else _number(text.strip())
    if value is None:
        wanted = "true or false" if type_ == "bool" else "a number, such as 1,200, 0.95 or 1e-5"
        raise InputError(f"{column} takes {wanted}, not {text[:100]!r}")
    return value


def _number(text: str) -> Decimal | None:
    with suppress(InvalidOperation):
        return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else None
    return None


def _searches(text: str, types: Types) -> Iterator[Condition]:
    number = _number(text)
    for name, type_ in types.items():
        if type_ == "string" and name != _UNSEARCHED:
            yield Condition(name, "~", text)
        elif type_ in ("int64", "float64") and number is not None:
            yield Condition(name, "=", number)
