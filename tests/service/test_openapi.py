from openapi_spec_validator import OpenAPIV31SpecValidator

from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect
from workers.engine.kinds import KINDS
from workers.engine.output.renderings import format_names


def test_the_document_is_valid(server):
    document = server.get("/openapi.json").json()
    assert document["openapi"].startswith("3.1.")
    assert [error.message for error in OpenAPIV31SpecValidator(document).iter_errors()] == []
    assert "File" not in document["components"]["schemas"]  # generators have a class of that name


def test_each_streamed_answer_is_declared(server):
    paths = server.get("/openapi.json").json()["paths"]
    sheet = [("sample_sheet", ("s.csv", "sample,fastq_1\na,a.fq\n")), ("files", ("a.fq", READS))]
    batch = expect(202, server.post(f"/v1/batches?wait={PATIENCE}", data={"kind": "kmers", "k": 3}, files=sheet))
    ids = {"job_id": server.submit()["id"], "batch_id": batch["id"]}
    formats = {
        "/v1/jobs/{job_id}/result": format_names(KINDS["kmers"]),
        "/v1/jobs/{job_id}/plot": ["svg", "png"],
        "/v1/jobs/{job_id}/events": [None],
        "/v1/batches/{batch_id}/export": ["csv", "tsv", "json", "ndjson", "parquet", "multiqc"],
    }
    for path, names in formats.items():
        declared = paths[path]["get"]["responses"]["200"]["content"]
        for name in names:
            answer = server.get(path.format(**ids), params=name and {"format": name}).raise_for_status()
            assert declared[answer.headers["content-type"].partition(";")[0]]["schema"]
