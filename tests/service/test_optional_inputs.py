"""A role that may be left out, and tables that a job fills only when asked."""

import pytest

from benchmarks.service import PATIENCE
from tests.support.harness import expect
from tests.support.helpers import reverse_complement

GENOME = "GATTACAGGCTTAGCATCAAGTCCTGACCGTA"
WAIT = {"wait": PATIENCE}


def test_a_job_takes_an_optional_role_or_goes_without(server):
    reads, assembly = (server.upload(f">a\n{text}\n".encode(), "a.fa")["id"] for text in (GENOME, GENOME + "CC"))

    def job(**inputs):
        body = {"inputs": {"reads": [reads], **inputs}, "params": {"k": 21}}
        return expect(202, server.post("/v1/jobs/kmers", params=WAIT, json=body))

    for plain in job(), job(assembly=[]):
        assert (list(plain["inputs"]), plain["summary"]["assembly_only"]) == (["reads"], None)
        assert "a file for assembly" in expect(422, server.result(plain, table="copies"))["detail"]
    judged = job(assembly=[assembly])
    assert judged["summary"]["assembly_only"] == 2
    assert server.result(judged, table="copies").text == "copies\tcount\tkmers\n1\t0\t2\n1\t1\t12\n"


@pytest.mark.parametrize(("shared", "only"), [([], [None, None]), ([("assembly", ("g.fa", GENOME))], [0, 4])])
def test_a_batch_shares_an_optional_role_or_goes_without(server, shared, only):
    files = [("sample_sheet", ("sheet.csv", "sample,fastq_1\ns1,a.fa\ns2,b.fa\n")), *shared]
    files += [("files", ("a.fa", f">a\n{GENOME}\n")), ("files", ("b.fa", f">b\n{GENOME[4:]}\n"))]
    batch = expect(202, server.post("/v1/batches", params=WAIT, files=files, data={"kind": "kmers", "k": 21}))
    rows = expect(200, server.get(f"/v1/batches/{batch['id']}/export", params={"format": "json"}))
    assert [(row["status"], row["assembly_only"]) for row in rows] == [("succeeded", each) for each in only]


def test_amplicons_need_their_parameter(server):
    primers = f">F\n{GENOME[-5:]}{GENOME[:7]}\n>R\n{reverse_complement(GENOME[8:14] + GENOME[15:22])}\n"
    files = {"samples": ("p.fa", f">p\n{GENOME}\n"), "signatures": ("primers.fa", primers)}

    def job(**fields):
        data = {"edits": 1, "circular": "true", **fields}
        return expect(202, server.post("/v1/jobs/match", params=WAIT, files=files, data=data))

    assert server.result(job(max_amplicon=30), format="fasta").text == f">p:27-54|F|R p.fa\n{(GENOME * 2)[27:54]}\n"
    assert "max_amplicon" in expect(422, server.result(job(), format="fasta"))["detail"]
