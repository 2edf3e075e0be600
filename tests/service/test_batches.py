import csv
import hashlib
import json
import shutil
import subprocess
from functools import partial

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.batches import export, submit, tally
from tests.support.harness import expect
from tests.support.lims import allow_imports, fastq, write_run
from workers.engine.kinds import KINDS
from workers.runtime.jobs import hooks
from workers.runtime.jobs.batch_files import SampleLocation
from workers.runtime.jobs.batches import submit_batch
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.jobs.submission import Submission
from workers.runtime.maintenance import janitor
from workers.store.records.keys import Key


def test_a_failed_sample_does_not_stop_the_rest(server, run):
    cut = run / "Fastq/s2_S2_L002_R1_001.fastq.gz"
    cut.write_bytes(cut.read_bytes()[:-9])
    batch = expect(202, submit(server, run, metadata={"run": 7}))
    assert (batch["status"], batch["counts"]["succeeded"], batch["counts"]["failed"]) == ("failed", 2, 1)
    rows = export(server, batch).json()
    assert [(row["sample"], row["status"], row["run"], row["Description"], row["records"]) for row in rows] == [
        ("s1", "succeeded", "7", "well 1", 4),
        ("s2", "failed", "7", "well 2", None),
        ("s3", "succeeded", "7", "well 3", 12),
    ]
    assert rows[1]["error"].startswith(cut.name)
    for format, delimiter in [("csv", ","), ("tsv", "\t")]:
        table = csv.DictReader(export(server, batch, format).text.splitlines(), delimiter=delimiter)
        assert list(table) == [{name: "" if cell is None else str(cell) for name, cell in row.items()} for row in rows]

    peaks = pq.read_table(pa.BufferReader(export(server, batch, "parquet").content))["coverage_peak"]
    assert (peaks.null_count, peaks.type) == (3, pa.int64())

    [job] = server.items("jobs", batch=batch["id"], metadata="sample=s3")
    assert job["metadata"] == {"run": 7, "sample": "s3", "Sample_ID": "s3", "Lane": "1,2", "Description": "well 3"}
    for file in job["inputs"]["reads"]:
        assert file["sha256"] == hashlib.sha256((run / "Fastq" / file["name"]).read_bytes()).hexdigest()
        assert expect(200, server.get(f"/v1/files/{file['id']}")) == file


def test_samples_without_reads_are_not_negative(server, run):
    """s1 has no file, s2 only empty ones, and s3 one that is empty."""
    for path in run.glob("Fastq/s1_*"):
        path.unlink()
    for path in [*run.glob("Fastq/s2_*"), run / "Fastq/s3_S3_L002_R2_001.fastq.gz"]:
        path.write_bytes(fastq())
    signatures = server.upload(b">absent\nGGGGGG\n>present\nACGTTG\n")["id"]
    batch = expect(202, submit(server, run, kind="match", params={}, inputs={"signatures": [signatures]}))
    assert (batch["status"], batch["no_reads"], batch["progress"]) == ("succeeded", ["s1", "s2"], 1)
    assert tally(batch) == {"succeeded": 1, "no_reads": 2}
    for warning, part in zip(batch["warnings"], ["negative: s1", "negative: s2", "sample s3: s3_S3_L002"], strict=True):
        assert part in warning
    rows = export(server, batch).json()
    assert [[row[name] for name in ("status", "bases", "matches", "absent", "present")] for row in rows] == [
        ["no_reads", None, None, None, None],
        ["no_reads", 0, None, None, None],
        ["succeeded", 90, 9, 0, 9],
    ]
    assert rows[0]["job"] is None and "no file is named like s1_S1" in rows[0]["warnings"]
    assert "holds no sequences" in rows[2]["warnings"]

    expect(204, server.delete(f"/v1/jobs/{rows[1]['job']}"))
    [batch] = server.items("batches")
    assert tally(batch) == {"succeeded": 1, "no_reads": 1, "deleted": 1}
    expect(204, server.delete(f"/v1/batches/{batch['id']}"))
    assert server.items("batches") == []


def test_a_signatures_column_counts_only_what_is_certain(server):
    reads = {"a.fq": fastq("AACCGGTTAC", "AACCGNTTAC", "AANCGGTTAC"), "b1.fq": fastq("GGGG"), "b2.fq": fastq("C" * 20)}
    parts = [
        ("sample_sheet", ("sheet.csv", b"sample,R1,R2\na,a.fq,\nb,b1.fq,b2.fq")),
        ("signatures", ("signatures.fa", b">gene\nAACCGGTTAC\n>long\n" + b"C" * 20)),
        *(("files", part) for part in reads.items()),
    ]
    batch = server.post(f"/v1/batches?wait={PATIENCE}", data={"kind": "match", "strand": "forward"}, files=parts)
    assert [[*row.items()][-3:] for row in export(server, expect(202, batch)).json()] == [
        [("gene", 1), ("long", None), ("gene.with_unknown", 2)],
        [("gene", 0), ("long", 1), ("gene.with_unknown", 0)],
    ]


def test_a_workbooks_columns_keep_their_order_and_leave_the_batchs_own(server, run):
    book = openpyxl.Workbook()
    for row in [
        ("sample", "ward", "unused", "run", "fastq"),
        (1, None, None, "A", "s1_*"),
        (2, "Süd", None, "B", "s2_*"),
    ]:
        book.active.append(row)
    book.save(run / "sheet.xlsx")
    batch = expect(202, submit(server, run, sample_sheet=str(run / "sheet.xlsx"), metadata={"run": 7}))
    first, second = export(server, batch).json()
    assert list(first)[5:10] == ["run", "ward", "unused", "sheet.run", "fastq"]
    assert [second[name] for name in ("sample", "run", "ward", "sheet.run", "records")] == ["2", "7", "Süd", "B", 8]
    assert len(server.items("jobs", metadata="run=7")) == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"kind": "blast"}, "kind: Choose from kmers"),
        ({"params": {"k": 0}}, "params.k"),
        ({"kind": "match", "params": {}}, "inputs"),
        ({"run_folder": None}, "sample_sheet"),
        ({"files": ["x"]}, "either"),
        ({"run_folder": "/"}, "does not lead"),
        ({"sample_sheet": "x"}, "no file with the id"),
    ],
)
def test_a_bad_request_is_explained(server, run, body, cause):
    assert cause in expect(422, submit(server, run, **body))["detail"]


def test_a_key_gives_the_same_batch_whatever_becomes_of_its_folder(server, run):
    headers = {"Idempotency-Key": "run 7"}
    batch = expect(202, submit(server, run, headers=headers))
    shutil.rmtree(run)
    assert expect(202, submit(server, run, headers=headers)) == batch
    assert batch["id"] in expect(422, submit(server, run, headers=headers, params={"k": 4}))["detail"]
    assert len(server.items("jobs")) == 3


@pytest.fixture
def matched(server):
    """A batch sent as one form, whose texts are all awkward."""
    sheet = "\ufeffsample;fastq_1;fastq_2;status;<i>note;;\r\n"
    sheet += "=a;a1.fq;a2.fq;new;<img src=x onerror=alert(1)>;;\r\n=a.sorted<b>;b.fq;;;;;\r\n"
    reads = {"a1.fq": fastq("AAAACC", "AAAACC"), "a2.fq": fastq("AAAACC", "GAGAGT"), "b.fq": fastq("GAGAGT")}
    parts = [
        ("sample_sheet", ("sheet.csv", sheet.encode())),
        ("signatures", ("signatures.fa", b'>+x,"y\nAAAACC\n>bases\nGAGAGT\n>signature.bases\nCTCCTC\n')),
        *(("files", part) for part in reads.items()),
    ]
    fields = {"kind": "match", "strand": "forward"}
    return expect(202, server.post(f"/v1/batches?wait={PATIENCE}", data=fields, files=parts))


def test_match_has_a_column_for_each_signature_and_text_stays_text(server, matched):
    first, second = export(server, matched).json()
    signatures = ['+x,"y', "signature.bases", "signature.signature.bases"]
    assert list(first)[-3:] == signatures
    assert [[row[name] for name in signatures] for row in (first, second)] == [[3, 1, 0], [0, 1, 0]]
    assert (first["sample"], first["status"], first["metadata.status"], first["bases"]) == (
        "=a",
        "succeeded",
        "new",
        24,
    )
    header, row, _ = csv.reader(export(server, matched, "csv").text.splitlines())
    assert (header[-3], row[0]) == ("'+x,\"y", "'=a")
    assert "<" not in export(server, matched, "multiqc").text


@pytest.mark.skipif(not shutil.which("multiqc"), reason="MultiQC is not on PATH")
def test_multiqc_renders_the_export(server, matched, tmp_path):
    response = export(server, matched, "multiqc")
    (tmp_path / response.headers["content-disposition"].split('"')[1]).write_bytes(response.content)
    subprocess.run(["multiqc", "--strict", "--no-version-check", "--no-ai", "."], cwd=tmp_path, check=True)
    [table] = json.loads((tmp_path / "multiqc_data/multiqc_data.json").read_text())["report_saved_raw_data"].values()
    assert [list(row.values())[-3:] for _, row in sorted(table.items())] == [[3, 1, 0], [0, 1, 0]]
    report = (tmp_path / "multiqc_report.html").read_text()
    assert "seqwarp match" in report and "signature.bases" in report and "<img src=x" not in report


def test_a_batch_can_be_run_again_and_takes_its_files_when_it_goes(server, matched, new_key):
    path = f"/v1/batches/{matched['id']}"
    for method, part in [("GET", ""), ("GET", "/export"), ("POST", "/cancel"), ("DELETE", "")]:
        expect(404, server.request(method, path + part, headers=new_key()))
    again = {name: matched[name] for name in ("kind", "params", "sample_sheet", "run_folder", "files", "inputs")}
    repeat = expect(202, server.post(f"/v1/batches?wait={PATIENCE}", json=again))
    assert [batch["status"] for batch in server.items("batches")] == ["succeeded"] * 2
    expect(204, server.delete(f"/v1/batches/{repeat['id']}"))
    assert len(server.items("files")) == 5

    expect(204, server.delete(f"/v1/jobs/{server.items('jobs')[0]['id']}"))
    assert [(row["status"], row["matches"]) for row in export(server, matched).json()] == [
        ("succeeded", 4),
        ("deleted", None),
    ]
    expect(204, server.delete(path))
    assert server.items("batches") == server.items("jobs") == server.items("files") == []


def test_a_single_job_goes_ahead_of_a_batch_which_can_be_cancelled(server, tmp_path):
    allow_imports(server, tmp_path)
    run = write_run(tmp_path, 60)
    with server.stalled():
        batch = expect(202, submit(server, run, wait=0))
        path = f"/v1/batches/{batch['id']}"
        until(lambda: server.get(path).json()["status"] == "running")
        single = server.submit(wait=0)
        assert single["queue_position"] == 0
        assert expect(200, server.get(path, params={"wait": 0.05}))["counts"]["queued"] == 59
        cancelled = expect(200, server.post(f"{path}/cancel"))
    assert (cancelled["status"], cancelled["counts"]["cancelled"], cancelled["progress"]) == ("cancelled", 60, 1)
    assert len(server.items("jobs", batch=batch["id"], status="cancelled")) == 60
    assert server.job(single, wait=PATIENCE)["status"] == "succeeded"


@pytest.fixture
def unserved(settings, tmp_path_factory):
    """A batch of three with a callback, where there is no worker, and nothing sends it."""
    run = write_run(tmp_path_factory.mktemp("run"), 3)
    lifecycle = Lifecycle(settings.model_copy(update={"import_dirs": [run], "webhook_allow": ["127.0.0.1"]}))
    key, kind = Key(project="default", role="submit"), KINDS["kmers"]
    request = Submission(key, kind, {}, kind.params(), {}, "cpu", "http://127.0.0.1/never-sent", None)
    batch = submit_batch(lifecycle, request, SampleLocation(None, str(run), []))
    return lifecycle, batch, [sample.job for sample in lifecycle.store.batches.contents(batch).samples]


def test_jobs_that_end_meanwhile_do_not_undo_a_transaction_on_others(unserved):
    lifecycle, batch, (first, *others) = unserved
    store, tries = lifecycle.store, []

    def cancel(ids, tx):
        tries.append(ids)
        for id_ in ids:
            lifecycle.cancel_in(tx, store.jobs.find(id_, tx))
        if len(tries) == 1:
            store.transact(partial(cancel, [first]))

    store.transact(partial(cancel, others))
    assert (tries, store.batches.find(batch.id).counts["cancelled"]) == ([others, [first]], 3)


def test_a_batch_whose_last_worker_died_after_its_commit_still_calls_back_once(unserved, monkeypatch):
    lifecycle, batch, jobs = unserved
    store = lifecycle.store
    with monkeypatch.context() as killed_after_commit:
        killed_after_commit.setattr(hooks, "settle_batch", lambda *_: None)
        store.transact(lambda tx: [lifecycle.cancel_in(tx, store.jobs.find(id_, tx)) for id_ in jobs])
    assert not store.batches.find(batch.id).ended
    for _ in range(2):
        janitor.sweep(lifecycle)
    [delivery] = store.deliveries.page("default", None, 10, batch.id).items
    assert json.loads(delivery.body)["data"]["counts"]["cancelled"] == 3
