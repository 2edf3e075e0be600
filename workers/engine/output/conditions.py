"""Which of a batch's rows pass a query's filters. A value only ever becomes an argument of an Arrow kernel."""

import math
from collections.abc import Iterable
from decimal import Decimal
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workers.engine.output.queries import Condition
from workers.engine.output.text import text_bytes

_KERNELS = {"=": pc.equal, "<": pc.less, "<=": pc.less_equal, ">": pc.greater, ">=": pc.greater_equal}
_INT64 = np.iinfo(np.int64)


def passing(rows: pa.RecordBatch, clauses: Iterable[Iterable[Condition]]) -> pa.RecordBatch:
    for clause in clauses:
        if len(rows):
            masks = (_meets(rows[column], operator, value) for column, operator, value in clause)
            rows = rows.filter(reduce(pc.or_, masks, _none_of(rows)))
    return rows


def _meets(column: pa.Array, operator: str, value: str | Decimal | bool | None) -> pa.BooleanArray:
    """A null equals nothing but None, and lies in no range."""
    if operator == "!=":
        return pc.invert(_meets(column, "=", value))
    if value is None:
        return pc.equal(column, "").fill_null(True) if column.type == pa.string() else column.is_null(nan_is_null=True)
    if operator == "~":
        mask = _contains(column, str(value))
    elif not isinstance(value, Decimal):
        mask = _KERNELS[operator](column, value)
    elif pa.types.is_floating(column.type):
        mask = _KERNELS[operator](column, float(value))
    else:
        mask = _whole_numbers(column, operator, value)
    return mask.fill_null(False) if mask.null_count else mask


def _whole_numbers(column: pa.Array, operator: str, value: Decimal) -> pa.BooleanArray:
    """Exactly, whatever the value: as floats, large ones would be rounded."""
    if not _INT64.min <= value <= _INT64.max:
        return column.is_valid() if operator.startswith("<" if value > 0 else ">") else _none_of(column)
    bound = math.ceil(value) if operator in ("<", ">=") else math.floor(value)
    return _none_of(column) if operator == "=" and bound != value else _KERNELS[operator](column, bound)


def _contains(column: pa.Array, text: str) -> pa.BooleanArray:
    """Arrow ignores case by running a regular expression on each row, which takes several times as long."""
    if not text.isascii():
        return pc.match_substring(column, text, ignore_case=True)
    lower = pc.ascii_lower(column)
    if text.lower().encode() not in text_bytes(lower):
        return _none_of(column)
    return pc.match_substring(lower, text.lower())


def _none_of(rows: pa.Array | pa.RecordBatch) -> pa.BooleanArray:
    return pa.repeat(False, len(rows))
