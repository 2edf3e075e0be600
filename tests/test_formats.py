import csv
import io
import itertools
import json
import math

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from workers.engine.contract.errors import InputError
from workers.engine.kinds.kmers.spec import HISTOGRAM, KEPT, KMERS, KmersParams
from workers.engine.kinds.match.spec import MATCH, MATCHES
from workers.engine.output import formats
from workers.engine.output.alignments import count_columns
from workers.engine.output.formats import Result
from workers.engine.output.renderings import find_format, format_names

ROW = {
    "sample": "chr1",
    "signature": "blaTEM",
    "strand": "-",
    "start": 5,
    "end": 2**40,
    "mismatches": 1,
    "unknown": 0,
    "mean_quality": 36.25,
    "file": "a.fq",
    "edits": 1,
    "past_origin": 0,
}

texts = st.text(st.sampled_from("\"'\\,; \t\r\n\0\x1f=+-@é語🧬a") | st.characters(codec="utf-8"), max_size=8)
cells = {
    "string": texts,
    "int64": st.integers(-(2**63), 2**63 - 1),
    "float64": st.floats(allow_nan=False, allow_infinity=False),
}
tables = st.lists(st.fixed_dictionaries({c.name: st.none() | cells[c.type] for c in MATCHES.columns}))
unhurried = settings(deadline=None, max_examples=50)


def write(kind, table, name, batches):
    params = KmersParams(keep_kmers=True) if kind is KMERS else kind.params()
    return find_format(kind, table, name).write(Result(params, None, *[lambda _, columns=(): batches] * 2))


def render(name, rows, cuts=()):
    batch = pa.RecordBatch.from_pylist(rows, MATCHES.schema)
    batches = [batch[start:stop] for start, stop in itertools.pairwise([0, *sorted(cuts), len(rows)])]
    return b"".join(write(MATCH, None, name, batches))


def read_csv(data):
    return list(csv.DictReader(io.StringIO(data.decode(), newline=""), strict=True))


def read_tsv(data):
    header, *lines = (line.decode().split("\t") for line in data.splitlines())
    return [dict(zip(header, line, strict=True)) for line in lines]


def assert_cells(found, rows, spell):
    for got, row in zip(found, rows, strict=True):
        assert list(got) == MATCHES.schema.names
        for name, value in row.items():
            if value is None or isinstance(value, str):
                assert got[name] == spell(value or "")
            else:
                assert type(value)(got[name]) == value


@unhurried
@given(tables)
def test_json_ndjson_and_parquet_give_back_every_value(rows):
    def typed(row):
        return row | {"mean_quality": row["mean_quality"] and float(row["mean_quality"])}

    assert [typed(row) for row in json.loads(render("json", rows))] == rows
    assert [typed(json.loads(line)) for line in render("ndjson", rows).splitlines()] == rows
    assert pq.read_table(pa.BufferReader(render("parquet", rows))).to_pylist() == rows


@unhurried
@given(tables)
def test_tsv_changes_only_what_would_break_a_row(rows):
    blanks = str.maketrans("\t\r\n", "   ")
    assert_cells(read_tsv(render("tsv", rows)), rows, lambda text: text.translate(blanks))


@unhurried
@given(tables)
def test_csv_changes_only_what_would_run_as_a_formula(rows):
    def spell(text):
        return f"'{text}" if text.startswith(tuple("=+-@\t\r")) and text not in ("+", "-") else text

    assert_cells(read_csv(render("csv", rows)), rows, spell)


@pytest.mark.parametrize("name", ["tsv", "csv", "json"])
@pytest.mark.parametrize("odd", ["\t", '"', "\\", "=", "é\n"])
def test_a_long_column_is_escaped_like_a_short_one(name, odd, monkeypatch):
    rows = [ROW | {"sample": "ACGT"}, ROW | {"sample": f"{odd}A"}]
    short = render(name, rows)
    monkeypatch.setattr("workers.engine.output.text._LONG_BYTES", 0)
    assert render(name, rows) == short


def test_parquet_has_dictionaries_only_where_values_recur():
    content = render("parquet", [ROW | {"sample": f"read{i}"} for i in range(100)])
    group = pq.read_metadata(pa.BufferReader(content)).row_group(0)
    assert [group.column(i).has_dictionary_page for i in range(2)] == [False, True]


@unhurried
@given(st.lists(st.lists(st.tuples(st.integers(1, 12) | st.integers(1, 2**31), st.sampled_from("=XID")))))
def test_a_cigars_columns_are_counted_by_operation(cigars):
    texts = pa.array(["9X", *("".join(f"{length}{code}" for length, code in runs) for runs in cigars)])[1:]
    for operations in "XID", "D":
        expected = [sum(length for length, code in runs if code in operations) for runs in cigars]
        assert count_columns(texts, operations.encode()).to_pylist() == expected


def test_csv_keeps_a_formula_as_text_and_a_strand_as_it_is():
    row = ROW | {"sample": "=1+1", "start": -5, "file": 'a;=b,"c"'}
    assert render("csv", [row]).splitlines()[1] == b'\'=1+1,blaTEM,-,-5,1099511627776,1,0,36.25,"a;=b,""c""",1,0'


@pytest.mark.parametrize("cells", [["a", None, "", "b"], [1.5, None, None, 2.5]])
def test_csv_of_one_column_keeps_its_empty_cells(cells):
    rows = pa.record_batch({"only": cells})
    written = b"".join(formats.WRITERS["csv"](rows.schema, [rows]))
    assert [row["only"] for row in read_csv(written)] == [str(cell or "") for cell in cells]


@pytest.mark.parametrize("number", [-1, 0, 2**14 - 1, 2**14, None])
def test_small_numbers_are_spelt_like_any_others(number):
    rows = [ROW | {"start": start} for start in (7, number, 10)]
    assert [row["start"] for row in read_tsv(render("tsv", rows))] == ["7", "" if number is None else str(number), "10"]


def test_json_has_null_where_a_number_is_not_finite():
    rows = [ROW | {"mean_quality": value} for value in (math.nan, math.inf, 1e-180)]
    assert [row["mean_quality"] for row in json.loads(render("json", rows))] == [None, None, 1e-180]


def test_a_table_with_no_batches_keeps_its_columns():
    empty = {name: b"".join(write(KMERS, None, name, [])) for name in format_names(KMERS)}
    assert pq.read_table(pa.BufferReader(empty.pop("parquet"))) == HISTOGRAM.schema.empty_table()
    assert json.loads(empty.pop("json")) == []
    assert empty == {"tsv": b"count\tkmers\n", "csv": b"count,kmers\n", "ndjson": b"", "histo": b""}


def test_bed_is_bed6():
    assert render("bed", [ROW]) == b"chr1\t5\t1099511627776\tblaTEM\t1\t-\n"


def test_bed_of_a_table_that_was_stored_without_edits():
    rows = pa.RecordBatch.from_pylist([ROW], MATCHES.schema).drop_columns(["edits", "past_origin"])
    assert b"".join(write(MATCH, None, "bed", [rows])) == render("bed", [ROW])


def test_histo_is_two_numbers_and_a_blank():
    batch = pa.record_batch([[1, 30], [900, 12]], HISTOGRAM.schema)
    assert b"".join(write(KMERS, None, "histo", [batch])) == b"1 900\n30 12\n"


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(formats, "TEXT_BLOCK_BYTES", 500)


@pytest.mark.parametrize("name", [name for name in format_names(MATCH) if name != "fasta"])
def test_bytes_do_not_depend_on_the_batches(name, small_blocks):
    rows = [ROW | {"start": i, "sample": "s" * (3000 if i == 70 else i % 7)} for i in range(200)]
    whole = render(name, rows)
    assert render(name, rows, range(200)) == whole
    assert render(name, rows, [0, 3, 3, 70, 71, 199]) == whole


def test_rows_keep_their_order_across_blocks(small_blocks):
    rows = [ROW | {"start": i} for i in range(500)]
    assert json.loads(render("json", rows, [100])) == rows
    parquet = pq.ParquetFile(pa.BufferReader(render("parquet", rows, [100])))
    assert parquet.num_row_groups > 10
    assert parquet.read().to_pylist() == rows


@pytest.mark.parametrize("name", ["tsv", "csv", "json", "ndjson", "parquet"])
def test_output_begins_long_before_the_table_ends(name, small_blocks):
    batches = iter([pa.record_batch([["ACGT"] * 10, [1] * 10], KEPT.schema)] * 1000)
    assert all(itertools.islice(write(KMERS, "kmers", name, batches), 5))
    assert len(list(batches)) > 900


@pytest.mark.parametrize(
    ("table", "name", "choices"),
    [
        ("hits", "tsv", "histogram, top, kmers, copies$"),
        (None, "bed", "tsv, csv, json, ndjson, parquet, histo$"),
        ("top", "histo", "histogram table.*parquet$"),
    ],
)
def test_a_refusal_names_the_choices(table, name, choices):
    with pytest.raises(InputError, match=choices):
        find_format(KMERS, table, name)
