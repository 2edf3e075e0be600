"""Queries on tables, against the same in plain Python."""

import operator
import tracemalloc
from collections import Counter
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workers.engine.contract.errors import InputError
from workers.engine.output import selection, sorting
from workers.engine.output.batch_file import Scratch
from workers.engine.output.queries import Filters, Query
from workers.engine.output.regions import find_name, read_span, region_parts
from workers.engine.output.selection import Scanned, Selection, distinct_values

# As in a batch's export, where users name the columns.
TEXT, WHOLE, REAL = ".a,b", "n", "n>=1"
SCHEMA = pa.schema({TEXT: pa.string(), WHOLE: pa.int64(), REAL: pa.float64()})
VALUES = {
    TEXT: st.text("aAbÉé=%_.*\\'\"<\n\0", max_size=3),
    WHOLE: st.integers(-3, 3) | st.sampled_from([2**63 - 1, 2**63 - 2, -(2**63)]),
    REAL: st.sampled_from([-1.5, 0.0, 1e-180, 0.1, 2.0]),
}
BOUNDS = VALUES | {WHOLE: VALUES[WHOLE] | st.sampled_from([0.5, -1.5, 1e30, -1e30])}
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}

tables = st.lists(st.fixed_dictionaries({name: st.none() | each for name, each in VALUES.items()}), max_size=60)


@st.composite
def conditions(draw):
    column = draw(st.sampled_from([*VALUES]))
    how = draw(st.sampled_from(["==", "!=", *ORDERINGS, *"~" * (column == TEXT)]))
    if how in ("==", "!="):
        return column, how, draw(st.just("") | BOUNDS[column])
    return column, how, draw(BOUNDS[column].filter(lambda value: value != "" and str(value)[0] != "="))


def meets(row, column, how, value):
    cell = row[column]
    if how in ("==", "!="):
        return (("" if cell is None else cell) == value) == (how == "==")
    return cell is not None and (value.lower() in cell.lower() if how == "~" else ORDERINGS[how](cell, value))


def passes(row, filters):
    def alternatives(condition):
        return [each for each in filters if each[:2] == condition[:2]] if condition[1] == "==" else [condition]

    return all(any(meets(row, *each) for each in alternatives(condition)) for condition in filters)


def spelt(filters):
    return [f"{column}{how}{value}" for column, how, value in filters]


def source(rows, batch_rows=7):
    tables = {"main": pa.Table.from_pylist(rows, SCHEMA), "side": pa.table({"of": range(len(rows))})}
    return Scanned(lambda name, columns=(): tables[name].to_batches(batch_rows if name == "main" else 5))


def listed(batches):
    return [row for batch in batches for row in batch.to_pylist()]


def chosen(rows, **query):
    with Selection(source(rows), "main", SCHEMA, Query(**query)) as each:
        return listed(each.page("main"))


@settings(deadline=None, max_examples=300, derandomize=True)
@given(
    rows=tables,
    filters=st.lists(conditions(), max_size=2),
    sort=st.lists(st.tuples(st.sampled_from([*VALUES]), st.booleans()), max_size=2, unique_by=lambda key: key[0]),
    columns=st.lists(st.sampled_from([*VALUES, "row"]), unique=True),
    offset=st.just(0) | st.integers(0, 30),
    limit=st.none() | st.integers(0, 10),
    batch_rows=st.integers(1, 20),
    run_bytes=st.sampled_from([60, 200, 2**20]),
    most_sifted=st.sampled_from([0, 100]),
)
def test_any_query_gives_its_rows_with_other_tables_in_step(
    rows, filters, sort, columns, offset, limit, batch_rows, run_bytes, most_sifted
):
    passed = [row | {"row": number} for number, row in enumerate(rows) if passes(row, filters)]
    for name, descending in reversed(sort):
        known = [row for row in passed if row[name] is not None]
        nulls = [row for row in passed if row[name] is None]
        passed = sorted(known, key=operator.itemgetter(name), reverse=descending) + nulls
    page = passed[offset:][:limit]

    keys = [name + ":desc" * descending for name, descending in sort]
    query = Query(filter=spelt(filters), sort=keys, columns=columns, offset=offset, limit=limit)
    with (
        patch.multiple(sorting, RUN_BYTES=run_bytes, BLOCK_BYTES=50, FAN_IN=3, _LEAST_SIFTED=2),
        patch.object(selection, "MOST_SIFTED", most_sifted),
        Selection(source(rows, batch_rows), "main", SCHEMA, query) as each,
    ):
        expected = [[(name, row[name]) for name in columns or VALUES] for row in page]
        assert [[*row.items()] for row in listed(each.page("main"))] == expected
        assert listed(each.page("side")) == [{"of": row["row"]} for row in page]
        assert each.total == (len(passed) if filters or sort else None)


@settings(deadline=None, derandomize=True)
@given(tables, st.lists(conditions(), max_size=1), st.sampled_from([*VALUES]), st.integers(1, 6))
def test_a_columns_lowest_values_are_counted(rows, filters, column, most):
    counts = Counter(row[column] for row in rows if passes(row, filters))
    lowest = sorted(counts, key=lambda value: (value is None, value))[:most]
    found = distinct_values(source(rows), "main", SCHEMA, Filters(filter=spelt(filters)), column, most)
    assert found.to_pylist() == [{"value": value, "rows": counts[value]} for value in lowest]


ROWS = [
    {TEXT: "sp|B9LBJ3|X", WHOLE: 1200, REAL: 0.5},
    {TEXT: "read 1,200", WHOLE: 7, REAL: None},
    {TEXT: None, WHOLE: 12000, REAL: 1200.0},
]


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ({"search": " b9lbj3 "}, [0]),
        ({"search": "1,200"}, [0, 1, 2]),
        ({"search": "7", "filter": ["n<7"]}, []),
        ({"search": ".*"}, []),
        ({"search": "Xread"}, []),
        ({"search": " "}, [0, 1, 2]),
        ({"filter": ["n >= 1,200", "n<1.2e4"]}, [0]),
        ({"filter": [f"{TEXT} = read 1,200"]}, [1]),
        ({"filter": ["n<1e999999999"]}, [0, 1, 2]),
        ({"filter": ["row=2", "row=0"]}, [0, 2]),
        ({"sort": ["n:desc, row"]}, [2, 0, 1]),
        ({"sort": ["row:desc"], "offset": 1, "limit": 10**30}, [1, 0]),
        ({"filter": ["n>0"], "offset": 10**30}, []),
    ],
)
def test_a_query_is_read_as_people_type_it(query, numbers):
    assert chosen(ROWS, columns=["row"], **query) == [{"row": number} for number in numbers]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"filter": ["size>3"]}, "no column 'size'; choose from .a,b, n, n>=1, row"),
        ({"filter": ["n"]}, "should be a column, one of"),
        ({"filter": ["n>"]}, "lacks a value"),
        ({"filter": ["n~1"]}, "is for text"),
        ({"filter": ["n=0,5"]}, "n takes a number"),
        ({"filter": ["n=nan"]}, "n takes a number"),
        ({"filter": ["n=1 OR 1=1"]}, "n takes a number"),
        ({"filter": [f"{TEXT}= "]}, "write \\+ as %2B"),
        ({"sort": ["-n"]}, "n:desc"),
        ({"sort": ["n:down"]}, "n:desc"),
        ({"columns": ["n,m"]}, "no column 'm'"),
    ],
)
def test_a_wrong_query_is_explained(query, cause):
    with pytest.raises(InputError, match=cause):
        chosen(ROWS, **query)


def test_a_star_stands_for_all_columns():
    assert chosen(ROWS, columns=["row,*"], offset=2) == [{"row": 2} | ROWS[2]]


def test_a_result_has_only_the_columns_that_it_was_stored_with():
    later = SCHEMA.append(pa.field("edits", pa.int64()))
    with Selection(source(ROWS), "main", later, Query(search="7")) as each:
        assert listed(each.page("main")) == ROWS[1:2]
    with pytest.raises(InputError, match="no column 'edits'"):
        Selection(source(ROWS), "main", later, Query(sort=["edits"]))


@pytest.mark.slow
def test_a_sort_holds_a_small_part_of_its_rows_and_asks_for_room(tmp_path):
    count, schema, asked, most, last = 2**20, pa.schema({"a": "int64", "b": "int64"}), [], 0, -1

    def read(_, columns=()):
        for start in range(0, count, 4096):
            yield pa.record_batch([np.arange(start, start + 4096) * 7919 % count] * 2, schema=schema)

    before = pa.total_allocated_bytes()
    tracemalloc.start()
    with (
        patch.multiple(sorting, RUN_BYTES=2**18, BLOCK_BYTES=2**14, FAN_IN=16),
        Selection(Scanned(read), "", schema, Query(sort=["a"]), Scratch(str(tmp_path), asked.append)) as each,
    ):
        for rows in each.page(""):
            assert np.array_equal(rows["b"], np.arange(last + 1, (last := last + len(rows)) + 1))
            most = max(most, pa.total_allocated_bytes() - before)
    most += tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert last == count - 1
    assert most < 16 * count / 3
    assert sum(asked) >= 16 * count


@pytest.mark.parametrize(
    ("part", "span"),
    [
        ("chr:1,200,000-1,300,000", ("chr", 1_200_000, 1_300_000)),
        ("1.005M\N{EN DASH}1.1Mb", (None, 1_005_000, 1_100_000)),
        ("a:b:500..20k", ("a:b", 500, 20_000)),
        ("1,20-30", None),
        ("1.5-3", None),
    ],
)
def test_a_span_takes_numbers_as_they_are_printed(part, span):
    assert read_span(part) == span


def test_blanks_around_a_dash_do_not_split_a_region():
    assert region_parts(" t:1,000 - 2,000   q ") == ["t:1,000-2,000", "q"]


def test_a_name_is_found_by_a_part_that_only_it_has():
    names = [pa.array(["sp|B9LBJ3|X", "ab", "ab"]), pa.array(["sp|B9LBJ3|X", "abc"])]
    assert [find_name(typed, names, "query") for typed in ("b9lbj3", "ab", "C")] == ["sp|B9LBJ3|X", "ab", "abc"]
    for typed, cause in ("A", "choose from ab, abc$"), ("z", "no query called 'z'"):
        with pytest.raises(InputError, match=cause):
            find_name(typed, names, "query")
