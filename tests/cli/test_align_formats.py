"""SAM and PAF from tables written by hand. `test_align.py` has them from real jobs."""

import itertools
import random
from functools import partial
from types import SimpleNamespace

import pyarrow as pa
import pytest

from workers.engine.contract.errors import InputError
from workers.engine.kinds.align.spec import ALIGN, ALIGNMENTS, LETTERS, AlignParams
from workers.engine.output import formats
from workers.engine.output.formats import Result
from workers.engine.output.renderings import find_format
from workers.engine.output.sam import references

ROW = {
    "query": "q",
    "target": "t",
    "score": 7,
    "strand": "+",
    "query_start": 1,
    "query_end": 1014,
    "target_start": 5,
    "target_end": 1019,
    "cigar": "1002=1X2I3D8=",
    "query_length": 1017,
    "target_length": 2000,
}
NO_HIT = ROW | dict.fromkeys(["score", "query_start", "query_end", "target_start", "target_end"], 0)
NO_HIT["cigar"] = ""


def write(name, rows, letters=(), *, step=100, page=slice(0, None), alphabet="dna", **params):
    def read(table, page=slice(None), columns=()):
        spec, content, size = (LETTERS, letters, step + 1) if table == "letters" else (ALIGNMENTS, rows, step)
        batch = pa.RecordBatch.from_pylist(content[page], spec.schema)
        batch = batch.select([name for name in spec.schema.names if name in columns or not columns])
        return (batch[start : start + size] for start in range(0, len(batch), size))

    params, summary = (
        AlignParams(keep_letters=bool(letters), **params),
        SimpleNamespace(alphabet=alphabet, paired=None, alignments=len(rows)),
    )
    result = Result(params, summary, partial(read, page=page), read, page.start)
    return find_format(ALIGN, None, name).write(result)


def lines(*args, **options):
    return b"".join(write(*args, **options)).decode().replace("\t", " ").splitlines()


def records(*args, **options):
    return [line.split(" ") for line in lines("sam", *args, **options) if not line.startswith("@")]


def test_sam_clips_along_the_target_and_counts_from_one():
    only_gaps = NO_HIT | {"score": -9, "query_end": 1017, "cigar": "1017I", "target": "e", "target_length": 0}
    head, sequence, program, *found = lines("sam", [ROW, ROW | {"strand": "-"}, NO_HIT, only_gaps])
    assert (head, sequence, program[:14]) == ("@HD VN:1.6 SO:unsorted", "@SQ SN:t LN:2000", "@PG ID:seqwarp")
    assert found == [
        "q 0 t 6 255 1S1002=1X2I3D8=3S * 0 0 * * AS:i:7 NM:i:6",
        "q 16 t 6 255 3S1002=1X2I3D8=1S * 0 0 * * AS:i:7 NM:i:6",
        "q 4 * 0 0 * * 0 0 * * AS:i:0",
        "q 4 * 0 0 * * 0 0 * * AS:i:-9",
    ]


def test_paf_keeps_forward_coordinates_and_counts_columns():
    assert lines("paf", [NO_HIT, ROW | {"strand": "-"}]) == [
        "q 1017 0 0 * * 0 0 0 0 0 0 AS:i:0",
        "q 1017 1 1014 - t 2000 5 1019 1010 1016 255 NM:i:6 cg:Z:1002=1X2I3D8= AS:i:7",
    ]


def test_edits_of_any_length_are_counted():
    row = ROW | {"cigar": "12X7=345D9=10000I1X", "query_end": 10_030}
    assert [line.split()[9:13] for line in lines("paf", [row, NO_HIT, row])[::2]] == [
        ["16", "10374", "255", "NM:i:10358"]
    ] * 2


@pytest.mark.parametrize(("block_bytes", "thinned"), [(300, 2), (300, 1000), (2**20, 1000)])
def test_the_header_has_each_target_once_in_order_of_first_use(monkeypatch, block_bytes, thinned):
    monkeypatch.setattr(references, "LEAST_THINNED", thinned)
    monkeypatch.setattr(formats, "TEXT_BLOCK_BYTES", block_bytes)
    rng = random.Random(1)
    rows = [ROW | {"target": f"t({n})", "target_length": n} for n in rng.choices(range(150), k=300) + [1] * 50]
    used = dict.fromkeys(row["target_length"] for row in rows if row["target_length"])
    assert lines("sam", rows, step=7)[1 : -len(rows) - 1] == [f"@SQ SN:t_{n}_ LN:{n}" for n in used]
    with pytest.raises(InputError, match=r"'t\[1\]' of 1 letters and 't\(1\)' of 1 letters"):
        write("sam", [ROW | {"target": "t[1]", "target_length": 1}, *rows], step=7)


def test_a_result_with_no_rows_is_a_header_at_most():
    assert [line[:3] for line in lines("sam", [], pairing="all")] == ["@HD", "@PG"]
    assert lines("paf", []) == []


@pytest.mark.parametrize(
    ("alphabet", "query", "qualities", "expected"),
    [("dna", "ACGU", "I#I!", ["ACGT", "I#I!"]), ("protein", "MU*", "", ["MUX", "*"]), ("dna", "", "", ["*", "*"])],
)
def test_letters_are_made_legal(alphabet, query, qualities, expected):
    [record] = records([NO_HIT], [{"query": query, "qualities": qualities}], alphabet=alphabet)
    assert record[9:11] == expected


def test_names_are_made_legal():
    names = {"@a(é)": ("_a(_)", "@a___"), "*=x": ("*=x", "_=x"), "": ("*", "_"), "n" * 300: ("n" * 254, "n" * 300)}
    found = records([ROW | {"query": name, "target": name} for name in names])
    assert [(record[0], record[2]) for record in found] == list(names.values())


@pytest.mark.parametrize("step", [1, 2, 3, 100])
def test_without_a_queries_table_each_run_of_a_name_has_one_primary_however_it_is_cut(step):
    scores = {"a": [3, 9, 9, 1], "b": [None, -5], "c": [None, None], "d": [2], "e": [1, 2, 3]}
    rows = [
        (NO_HIT if score is None else ROW | {"score": score}) | {"query": query, "target": f"t{target}"}
        for query, own in scores.items()
        for target, score in enumerate(own)
    ]
    letters = [{"query": "A" * (i + 1), "qualities": ""} for i in range(len(rows))]
    whole = records(rows, letters, step=step, pairing="all")
    assert [int(record[1]) for record in whole] == [256, 0, 256, 256, 0, 4, 0, 256, 256, 0]
    assert [len(record[9]) for record in whole] == [1, 2, 3, 4, 6, 7, 9, 10, 11, 12]
    assert sum(line.startswith("@SQ") for line in lines("sam", rows, step=step)) == 4
    for page in itertools.starmap(slice, [(0, 1), (2, 5), (7, 12)]):
        assert records(rows, letters, step=step, page=page, pairing="all") == [
            record for record in whole if page.start < len(record[9]) <= page.stop
        ]


@pytest.mark.parametrize(
    ("name", "rows", "params", "cause"),
    [
        ("sam", [ROW, ROW | {"target_length": 3000}], {}, "'t' of 2,000 letters and 't' of 3,000 letters"),
        ("sam", [ROW | {"target": "a,"}, ROW | {"target": "a_"}], {}, "'a,' of .* 'a_' of .* share a name"),
        ("sam", [ROW | {"target_length": 2**31}], {}, "too long for SAM"),
        ("sam", [ROW], {"cigar": False}, "sam needs a job with cigar=true"),
        ("paf", [ROW], {"cigar": False}, "paf needs a job with cigar=true"),
    ],
)
def test_a_refusal_comes_before_the_first_byte(name, rows, params, cause):
    with pytest.raises(InputError, match=cause):
        write(name, rows, step=1, **params)
