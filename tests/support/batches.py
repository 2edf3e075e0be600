"""Submitting, repairing and reading batches."""

from benchmarks.service import PATIENCE
from tests.support.harness import expect


def submit(server, run, wait=PATIENCE, headers=None, **body):
    body = {"kind": "kmers", "run_folder": run and str(run), "params": {"k": 3}} | body
    return server.post("/v1/batches", params={"wait": wait}, json=body, headers=headers)


def export(server, batch, format="json"):
    return server.get(f"/v1/batches/{batch['id']}/export", params={"format": format}).raise_for_status()


def uploaded(server, wait=PATIENCE, **reads):
    sheet = "sample,fastq_1\n" + "".join(f"{sample},{sample}.fq\n" for sample in reads)
    parts = [("sample_sheet", ("sheet.csv", sheet)), *(("files", (f"{id_}.fq", text)) for id_, text in reads.items())]
    return expect(202, server.post(f"/v1/batches?wait={wait}", data={"kind": "kmers", "k": 3}, files=parts))


def repair(server, batch, wait=PATIENCE, key=None, **body):
    headers = {"Idempotency-Key": key} if key else {}
    return server.post(f"/v1/batches/{batch['id']}/repairs?wait={wait}", json=body, headers=headers)


def now(server, batch, wait=0):
    return expect(200, server.get(f"/v1/batches/{batch['id']}?wait={wait}"))


def column(server, batch, name):
    return [row[name] for row in export(server, batch).json()]


def history(server, batch):
    return server.items(f"batches/{batch['id']}/repairs")


def tally(batch):
    return {status: n for status, n in batch["counts"].items() if n}
