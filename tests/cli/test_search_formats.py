"""blast6 from a table written by hand. `test_search.py` has it from real jobs."""

from types import SimpleNamespace

import pyarrow as pa
import pytest

from workers.engine.kinds.search.spec import HITS, SEARCH, SearchParams
from workers.engine.output.formats import Result
from workers.engine.output.renderings import find_format

ROW = {
    "query": "q",
    "target": "t",
    "bits": 43.51,
    "evalue": 3.43e-4,
    "identity": 0.653465,  # 66 of 101
    "length": 101,
    "mismatches": 30,
    "gap_opens": 7,
    "query_start": 0,
    "query_end": 90,
    "target_start": 10,
    "target_end": 105,
}


def fields(*rows):
    batches = [pa.RecordBatch.from_pylist(list(rows), HITS.schema)]
    result = Result(SearchParams(), SimpleNamespace(program="blastp"), lambda _: batches, lambda _: batches)
    text = b"".join(find_format(SEARCH, None, "blast6").write(result)).decode()
    return [line.split("\t") for line in text.splitlines()]


def test_coordinates_count_from_one_and_identity_is_rounded_once():
    assert fields(ROW) == [["q", "t", "65.347", "101", "30", "7", "1", "90", "11", "105", "3.43e-04", "43.5"]]
    assert fields() == []


@pytest.mark.parametrize(
    ("column", "place", "spellings"),
    [
        ("evalue", 10, {0: "0.0", 5e-160: "5.00e-160", 0.00095: "0.001", 0.231: "0.23", 7.41: "7.4", 1e3: "1000"}),
        ("bits", 11, {9: "9.0", 99.86: "99.9", 459.9: "459", 123_456: "1.235e+05"}),
    ],
)
def test_numbers_are_spelt_as_blast_spells_them(column, place, spellings):
    numbers = [*spellings, *reversed(spellings)]
    rows = fields(*(ROW | {column: number} for number in numbers))
    assert [row[place] for row in rows] == [spellings[number] for number in numbers]
