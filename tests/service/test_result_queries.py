"""Filters, sorting and columns through the API, in every format."""

import io
import json
import random

import pyarrow.parquet as pq
import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic, fasta


def run(server, kind, files, **params):
    parts = [(role, each) for role, own in files.items() for each in own.items()]
    job = expect(202, server.post(f"/v1/jobs/{kind}?wait={PATIENCE}", files=parts, data=params))
    assert job["status"] == "succeeded", job["error"]
    return job


def example(server, kind, **params):
    given = server.get(f"/v1/kinds/{kind}/example").json()
    return run(server, kind, given["files"], **{k: v for k, v in given["params"].items() if v is not None} | params)


def lines(response, header=()):
    return [line for line in response.raise_for_status().text.splitlines() if not line.startswith(header)]


def test_a_table_of_many_batches_is_filtered_and_sorted(server):
    job = server.submit("".join(random.Random(0).choices("ACGT", k=300_000)).encode(), k=11, keep_kmers=True)
    rows = [row | {"row": n} for n, row in enumerate(server.result(job, table="kmers", format="json").json())]
    assert len(rows) > 200_000

    def ask(**query):
        response = server.result(job, table="kmers", format="parquet", columns="row,count,kmer", **query)
        return pq.read_table(io.BytesIO(response.content)).to_pylist(), int(response.headers["x-total-count"])

    ends = rows[0], rows[-1]
    assert ask(filter=[f"kmer={row['kmer']}" for row in ends]) == ([*ends], 2)
    found = [row for row in rows if "GATT" in row["kmer"] and row["count"] >= 2]
    assert ask(filter=["count>=2"], search="gatt", offset=5, limit=900) == (found[5:905], len(found))
    ranked = sorted(rows, key=lambda row: -row["count"])
    for page in slice(0, 25), slice(100_000, 100_025), slice(0, len(rows)):
        assert ask(sort="count:desc", offset=page.start, limit=page.stop - page.start) == (ranked[page], len(rows))
    assert ask(offset=7, limit=2) == (rows[7:9], len(rows))
    assert server.result(job, table="kmers", columns="count,kmer", filter="count<0").text == "count\tkmer\n"

    values = server.get(f"/v1/jobs/{job['id']}/values", params={"table": "kmers", "column": "count", "limit": 2})
    counted = [{"value": count, "rows": sum(row["count"] == count for row in rows)} for count in (1, 2)]
    assert values.json() == {"items": counted, "more": True}


@pytest.mark.parametrize(
    ("kind", "name", "key", "params"),
    [
        ("align", "sam", "score", {"pairing": "all"}),
        ("align", "paf", "score", {}),
        ("search", "blast6", "identity", {}),
        ("compare", "maf", "score", {}),
        ("match", "bed", "start", {}),
        ("kmers", "histo", "kmers", {}),
    ],
)
def test_a_kinds_own_format_has_the_same_records_as_the_whole(server, kind, name, key, params):
    def records(**query):
        response = server.result(job, format=name, **query)
        return response.text.split("\n\n")[1:-1] if name == "maf" else lines(response, "@")

    job = example(server, kind, **params)
    keys = [row[key] for row in server.result(job, format="json").json()]
    whole, middle = records(), sorted(keys)[len(keys) // 2]
    assert len(whole) == len(keys) > 2
    kept = [n for n, value in enumerate(keys) if value >= middle]
    assert records(filter=f"{key}>={middle}") == [whole[n] for n in kept]
    ranked = sorted(kept, key=lambda n: -keys[n])
    assert records(filter=f"{key}>={middle}", sort=f"{key}:desc", offset=1) == [whole[n] for n in ranked[1:]]
    assert records(filter=f"{key}<-1") == []


def test_filtered_sam_keeps_its_flags_and_lists_its_own_targets(server):
    files = {"queries": {"q": ">a\nAACCGGTT\n>b\nTTGACA\n"}, "targets": {"t": ">x\nAACCGGTT\n>y\nTTGACA\n"}}
    job = run(server, "align", files, pairing="all", keep_letters=True)
    sam = [line.split("\t") for line in lines(server.result(job, format="sam", filter="target=y", sort="score:desc"))]
    assert [line[1] for line in sam if line[0] == "@SQ"] == ["SN:y"]
    assert [(*line[:3], line[9]) for line in sam[3:]] == [("b", "0", "y", "TTGACA"), ("a", "256", "y", "AACCGGTT")]


def test_vcf_and_phylip_have_what_the_chosen_rows_are_in(server):
    genome = Synthetic(3).dna(3000)

    def with_snps(*places):
        return "".join("CA"[base == "C"] if n in places else base for n, base in enumerate(genome))

    isolates = {"a": with_snps(500), "b": with_snps(500, 900), "c": with_snps(1200, 1400, 1999)}
    isolates["d"] = genome[:2000] + genome[2003:]  # its record is at the place of the last SNP
    queries = {name: fasta({name: bases}) for name, bases in isolates.items()}
    job = run(server, "compare", {"queries": queries, "targets": {"t": fasta({"t": genome})}}, keep_variants=True)
    whole = lines(server.result(job, format="vcf"), "#")
    assert lines(server.result(job, format="vcf", filter="file=b"), "#") == whole[:2]
    assert whole[0].endswith("GT\t1\t1\t0\t0")
    assert lines(server.result(job, format="vcf", filter="type!=snp"), "#") == whole[-1:]
    assert lines(server.result(job, format="vcf", filter=["file=a", "position<900"]), "#") == whole[:1]
    assert lines(server.result(job, format="vcf", filter="file=nobody"), "#") == []
    matrix = [line.split() for line in lines(server.result(job, format="phylip", filter="snps<=1"))]
    assert matrix == [["3"], ["a", "0", "1", "1"], ["b", "1", "0", "2"], ["d", "1", "2", "0"]]
    for name in "vcf", "phylip":
        assert "an order of its own" in expect(422, server.result(job, format=name, sort="row"))["detail"]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"filter": "size>3"}, "choose from count, kmers, row"),
        ({"filter": "count>many"}, "count takes a number"),
        ({"columns": "count", "format": "histo"}, "histo has fixed columns"),
        ({"order": "count"}, "unknown query parameter"),
        ({"limit": -1}, "greater than or equal to 0"),
    ],
)
def test_a_wrong_query_is_a_problem_document(server, query, cause):
    assert cause in expect(422, server.result(server.submit(), **query))["detail"]


def test_a_batchs_export_is_queried_by_its_users_columns(server):
    sheet = 'sample,fastq_1,row,"dose, >5 mg"\na,a.fq,A,yes\nb,b.fq,B,\nc,c.fq,B,yes\n'
    files = [("sample_sheet", ("s.csv", sheet)), *(("files", (f"{s}.fq", READS * n)) for n, s in enumerate("abc", 1))]
    fields = {"kind": "kmers", "k": 3, "metadata": '{"name": "Plate 7"}'}
    batch = expect(202, server.post(f"/v1/batches?wait={PATIENCE}", data=fields, files=files))

    def export(**query):
        return server.get(f"/v1/batches/{batch['id']}/export", params=query)

    response = export(filter="dose, >5 mg=yes", sort="records:desc", columns="sample,row,records")
    assert response.text == "sample,row,records\nc,B,6\na,A,2\n"
    assert response.headers["x-total-count"] == "2"
    assert response.headers["content-disposition"] == 'attachment; filename="Plate_7-kmers-filtered.csv"'
    assert export(filter="row=B", sort="dose, >5 mg:desc", columns="sample").text == "sample\nc\nb\n"
    assert [*export(format="multiqc", filter="records<5").json()["data"][0]] == ["a", "b"]
    assert "add sample" in expect(422, export(format="multiqc", columns="records"))["detail"]
    assert "no column 'dose'" in expect(422, export(filter="dose=1"))["detail"]


@pytest.mark.parametrize(
    ("metadata", "header"),
    [
        ({"sample": "S1", "name": "Plate"}, 'filename="S1-kmers-top.csv"'),
        ({"name": '../a "b"\r\nc'}, 'filename="a_b_c-kmers-top.csv"'),
        ({"name": "é1"}, "filename=\"_1-kmers-top.csv\"; filename*=utf-8''%C3%A91-kmers-top.csv"),
        ({"name": "x" * 500}, f'filename="{"x" * 160}-kmers-top.csv"'),
    ],
)
def test_a_download_is_named_after_its_sample_or_job(server, metadata, header):
    response = server.result(server.submit(metadata=json.dumps(metadata)), table="top", format="csv")
    assert response.headers["content-disposition"] == f"attachment; {header}"


@pytest.mark.parametrize("kind", KINDS)
def test_each_mark_of_a_picture_stands_for_some_rows(server, kind):
    job = example(server, kind)
    marks = expect(200, server.get(f"/v1/jobs/{job['id']}/plot?format=json"))["marks"]
    assert marks
    for mark in marks[:: len(marks) // 4 + 1]:
        assert all(0 <= share <= 1 for point in mark["points"] for share in point)
        cells = [[*a["filter"], *b["filter"]] for a in mark["across"] for b in mark["down"]] or [[]]
        found = (server.result(job, table=mark["table"], filter=mark["filter"] + cell, format="json") for cell in cells)
        assert any(expect(200, each) for each in found)


def test_a_matrix_gives_scores_and_bits(server):
    matrix = expect(200, server.get("/v1/matrices/BLOSUM62"))
    assert (matrix["scores"]["W"]["W"], matrix["scores"]["I"]["V"], matrix["scores"]["A"]["W"]) == (11, 3, -3)
    [scale] = [each for each in matrix["bits"] if (each["gap_open"], each["gap_extend"]) == (11, 1)]
    assert 100 * scale["per_score"] + scale["offset"] == pytest.approx(43.1, abs=0.05)  # as BLAST prints it
    expect(404, server.get("/v1/matrices/BLOSUM1"))
