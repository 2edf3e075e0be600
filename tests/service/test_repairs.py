import shutil

import pytest

from benchmarks.service import PATIENCE
from tests.support.batches import column, history, now, repair, submit, tally, uploaded
from tests.support.harness import expect
from tests.support.lims import fastq
from tests.support.mishaps import cut
from workers.store.store import Store

CUT = "Fastq/s2_S2_L002_R1_001.fastq.gz"


@pytest.fixture
def broken(server, run):
    """A batch whose second sample has failed, and the bytes that its cut file should have."""
    whole = (run / CUT).read_bytes()
    cut(run / CUT, 0.8)
    return expect(202, submit(server, run)), whole


def test_a_file_repaired_in_the_run_folder_goes_into_the_same_export(server, run, broken):
    batch, whole = broken
    before, errors = column(server, batch, "job"), column(server, batch, "error")
    assert tally(expect(202, repair(server, batch))) == {"succeeded": 2, "failed": 1}
    second = column(server, batch, "job")[1]
    (run / CUT).write_bytes(whole)
    repaired = expect(202, repair(server, batch, reason="Copied again"))
    assert (repaired["id"], repaired["status"], repaired["repairs"]) == (batch["id"], "succeeded", 2)
    fresh = expect(202, submit(server, run))
    for name in ("sample", "status", "error", "warnings", "Description", "records", "total"):
        assert column(server, batch, name) == column(server, fresh, name)
    assert [repaired[name] for name in ("counts", "warnings")] == [fresh[name] for name in ("counts", "warnings")]

    jobs = column(server, batch, "job")
    assert jobs[::2] == before[::2] and {job["id"] for job in server.items("jobs", batch=batch["id"])} == {*jobs}
    latest, first = history(server, batch)
    assert (latest["number"], latest["reason"], first["reruns"][0]["new_files"]) == (2, "Copied again", [])
    assert latest["reruns"] == [
        {
            "sample": "s2",
            "job": jobs[1],
            "new_files": [(run / CUT).name],
            "earlier_job": second,
            "earlier_status": "failed",
            "earlier_error": errors[1],
        }
    ]
    old, new = server.job({"id": second}), server.job({"id": jobs[1]})
    assert (old["status"], old["replaces"], old["replaced_by"]) == ("failed", before[1], jobs[1])
    assert new["metadata"] == old["metadata"]
    assert [each["detail"] for each in server.items("audit") if each["action"] == "batch.repair"] == ["s2", "s2"]
    assert "no sample of the batch is failed or cancelled" in expect(409, repair(server, batch))["detail"]

    expect(204, server.delete(f"/v1/jobs/{second}"))
    assert tally(now(server, batch)) == {"succeeded": 3}
    for each in (batch, fresh):
        expect(204, server.delete(f"/v1/batches/{each['id']}"))
    assert [server.items(things) for things in ("batches", "jobs", "files")] == [[], [], []]
    assert not [*Store(server.settings).redis.scan_iter(f"*{batch['id']}*")]


def test_one_file_or_all_of_a_samples_can_be_replaced(server, run, broken):
    batch, whole = broken
    path, name = f"/v1/batches/{batch['id']}/repairs?wait={PATIENCE}", (run / CUT).name
    assert expect(202, server.post(path, files={"replace": (name, whole)}))["status"] == "succeeded"
    assert column(server, batch, "records") == [4, 8, 12]
    assert expect(202, repair(server, batch, samples=["s2"]))["status"] == "succeeded"  # not with the cut one again

    repaired = expect(202, server.post(path, files={"files.s3": ("again.fq.gz", fastq("ACGT"))}))
    assert column(server, batch, "records") == [4, 8, 1]
    assert "had 4 files before a repair, and has 1" in column(server, batch, "warnings")[2]
    assert "check these samples: 's3'" in repaired["warnings"][0]
    lanes = [str(path) for path in sorted(run.glob("Fastq/s3_*_R?_*"))]
    assert expect(202, repair(server, batch, files={"s3": lanes}))["warnings"] == batch["warnings"]
    assert column(server, batch, "records") == [4, 8, 12]

    (run / CUT).write_bytes(whole)
    ids = [
        file["id"]
        for file in server.job({"id": history(server, batch)[-1]["reruns"][0]["earlier_job"]})["inputs"]["reads"]
    ]
    assert expect(202, repair(server, batch, files={"s2": ids}))["status"] == "succeeded"


def test_a_replacement_is_told_apart_by_its_folders_or_its_sample(server):
    sheet = ("sample_sheet", ("sheet.csv", "sample,fastq_1\na,a/reads.fq\nb,b/reads.fq\n"))
    files = [server.upload(b"@cut\nAC", f"{sample}/reads.fq")["id"] for sample in "ab"]
    response = server.post(f"/v1/batches?wait={PATIENCE}", data={"kind": "kmers", "files": files}, files=[sheet])
    batch = expect(202, response)
    bare, within = server.upload(fastq("ACGT"), "reads.fq"), server.upload(fastq("ACGT", "ACGT"), "run/b/reads.fq")
    assert "several are (a, b)" in expect(422, repair(server, batch, replace=[bare["id"]]))["detail"]
    expect(202, repair(server, batch, replace=[within["id"]]))
    expect(202, repair(server, batch, replace=[bare["id"]], samples=["a"]))
    assert column(server, batch, "records") == [1, 2]


def test_a_repair_that_could_file_reads_under_another_sample_is_refused(server, run, broken, new_key):
    batch, _ = broken
    others, before = str(run / "Fastq/s1_S1_L001_R1_001.fastq.gz"), server.blobs()
    for body, cause in [
        ({"files": {"s2": [others]}}, "also taken by 's1'"),
        ({"samples": ["s2"], "replace": [others]}, "none is called"),
        ({"replace": [others, others]}, "replaced twice"),
        ({"samples": ["S2"]}, "has no sample 'S2'; it has s1, s2, s3"),
        ({"samples": []}, "at least 1"),
        ({"files": {"s2": []}}, "at least 1"),
        ({"files": {"s2": [str(run.parent.parent / "outside.fq")]}}, "import directories"),
        ({"params": {"k": 5}}, "params"),
    ]:
        assert cause in expect(422, repair(server, batch, **body))["detail"]
    path = f"/v1/batches/{batch['id']}/repairs"
    expect(422, server.post(path, files={"replace": ("unknown.fq", fastq("ACGT"))}))
    expect(404, server.post(path, json={}, headers=new_key()))
    expect(404, server.get(path, headers=new_key()))
    expect(403, server.post(path, json={}, headers=new_key(server.get("/v1/session").json()["project"], "read")))

    sheet = (run / "SampleSheet.csv").read_text()
    (run / "SampleSheet.csv").write_text(sheet.replace("well 2", "well 9"))
    assert "its row in the sheet has changed" in expect(422, repair(server, batch))["detail"]
    (run / "SampleSheet.csv").write_text(sheet)
    (run / CUT).unlink()
    assert expect(422, repair(server, batch))["errors"][0]["detail"].startswith("sample 's2'")
    assert (now(server, batch), history(server, batch), server.blobs() - before) == (batch, [], set())


def test_another_samples_file_is_known_when_it_is_uploaded_again(server):
    reads = {"a": fastq("ACGT"), "b": fastq("ACGT", "ACGT")}
    batch = uploaded(server, **reads)
    again = {sample: [server.upload(content, f"run/{sample}.fq")["id"]] for sample, content in reads.items()}
    assert "also taken by 'a'" in expect(422, repair(server, batch, files={"b": again["a"]}))["detail"]
    assert "also taken by 'a'" in expect(422, repair(server, batch, files=dict.fromkeys("ab", again["b"])))["detail"]
    expect(202, repair(server, batch, files={"a": again["b"], "b": again["a"]}))
    assert column(server, batch, "records") == [2, 1]


def test_a_file_is_no_longer_said_to_be_left_out_once_a_sample_has_it(server, run):
    def left_out(batch):
        return [each.rpartition(": ")[2] for each in batch["warnings"] if "left out" in each]

    strays = [f"Fastq/{name}_S{n}_L001_R1_001.fastq.gz" for n, name in enumerate(["water", "extra", "other"], 7)]
    for stray in strays:
        (run / stray).write_bytes(fastq("ACGT"))
    batch = expect(202, submit(server, run))
    assert left_out(batch) == [", ".join(sorted(strays))]
    in_place = expect(202, repair(server, batch, files={"s1": [str(run / strays[0])]}))
    assert left_out(in_place) == [", ".join(strays[1:])]
    upload = server.upload(fastq("ACGT"), (run / strays[1]).name)["id"]
    assert left_out(expect(202, repair(server, batch, files={"s2": [upload]}))) == strays[2:]
    (run / strays[2]).rename(run / "Fastq/s3_S3_L001_I2_001.fastq.gz")
    assert left_out(expect(202, repair(server, batch, samples=["s3"]))) == []


def test_samples_without_reads_are_looked_for_again(server, run):
    kept = shutil.copytree(run / "Fastq", run.parent / "kept")
    for path in run.glob("Fastq/s1_*"):
        path.unlink()
    for path in run.glob("Fastq/s2_*"):
        path.write_bytes(fastq())
    batch = expect(202, submit(server, run))
    assert batch["no_reads"] == ["s1", "s2"]
    assert "no file is found for it" in expect(422, repair(server, batch, samples=["s1"]))["detail"]
    shutil.copytree(kept, run / "Fastq", dirs_exist_ok=True)
    for path in run.glob("Fastq/s3_*_R2_*"):  # what is wrong with another sample does not matter
        path.unlink()
    repaired = expect(202, repair(server, batch, samples=["s1", "s2"]))
    assert (tally(repaired), repaired["no_reads"]) == ({"succeeded": 3}, [])
    assert not [warning for warning in repaired["warnings"] if "not negative" in warning]
    assert column(server, batch, "records") == [4, 8, 12]

    (run / "SampleSheet.csv").unlink()
    assert expect(202, repair(server, batch, samples=["s1"]))["status"] == "succeeded"


def test_every_sample_meets_the_same_inputs(server, run):
    (panel := run / "panel.fa").write_text(">a\nACGTTG\n")
    batch = expect(202, submit(server, run, kind="match", params={}, inputs={"signatures": [str(panel)]}))
    panel.write_text(">b\nACGTTG\n")
    assert "panel.fa has changed" in expect(409, repair(server, batch, samples=["s1"]))["detail"]
    panel.write_text(">a\nACGTTG\n")
    expect(202, repair(server, batch, samples=["s1"]))
    assert column(server, batch, "a") == [4, 8, 12]
    expect(204, server.delete(f"/v1/files/{batch['inputs']['signatures'][0]}"))
    assert "signatures has been deleted" in expect(409, repair(server, batch, samples=["s1"]))["detail"]


def test_a_reference_that_is_published_again_still_serves(server):
    def publish(name, content, **fields):
        parts = {"files": (f"{name}.fa", content)}
        expect(201, server.post("/v1/references", data={"name": name, "version": "1"} | fields, files=parts))

    contents = {"panel": ">a\nACGTTG\n", "control": ">r\nACGTTGCAAC\n"}
    for name, content in contents.items():
        publish(name, content)
    sheet = server.upload("sample,fastq_1\npositive,control.fa\n", "sheet.csv")["id"]
    asked = {"sample_sheet": sheet, "files": ["control@1"], "inputs": {"signatures": ["panel@1"]}}
    batch = expect(202, submit(server, None, kind="match", params={}, **asked))
    for name, content in contents.items():
        expect(204, server.delete(f"/v1/references/{name}@1"))
        assert "has been deleted" in repair(server, batch, samples=["positive"]).json()["detail"]
        publish(name, content, description="Reworded")
    expect(202, repair(server, batch, samples=["positive"]))
    assert column(server, batch, "a") == [1]


def test_the_next_batch_takes_what_a_repair_of_the_earlier_gave_back(server, run):
    whole = (run / CUT).read_bytes()
    cut(run / CUT, 0.8)
    host = {"references": [server.upload(b">host\n" + b"G" * 40, "host.fa")["id"]]}
    first = expect(202, submit(server, run, kind="filter", params={}, inputs=host))
    second = expect(202, submit(server, None, from_batch=first["id"]))
    assert "repair that batch first" in expect(422, repair(server, second))["detail"]
    (run / CUT).write_bytes(whole)
    expect(202, repair(server, first))
    repaired = expect(202, repair(server, second))
    assert (repaired["status"], column(server, second, "records")) == ("succeeded", [4, 8, 12])
    assert not [warning for warning in repaired["warnings"] if first["id"] in warning]


def test_a_deleted_job_or_file_can_be_made_good(server):
    batch = uploaded(server, a=fastq("ACGT"), b=b"@cut\nAC", c=fastq("ACGT", "ACGT"))
    expect(204, server.delete(f"/v1/files/{batch['files'][1]}"))
    expect(204, server.delete(f"/v1/jobs/{column(server, batch, 'job')[2]}"))
    causes = [each["detail"] for each in expect(422, repair(server, batch, samples=["b", "c"]))["errors"]]
    assert "'b.fq' has been deleted" in causes[0] and "its job was deleted" in causes[1]
    body = {"replace": [server.upload(fastq(*["ACGT"] * 3), "b.fq")["id"]], "files": {"c": batch["files"][2:]}}
    assert tally(expect(202, repair(server, batch, **body))) == {"succeeded": 3}
    assert column(server, batch, "records") == [1, 3, 2]


def test_a_batch_warns_while_its_rows_are_from_different_versions(server):
    batch, store = uploaded(server, a=fastq("ACGT"), b=fastq("ACGT")), Store(server.settings)
    job = store.jobs.find(column(server, batch, "job")[0])
    store.transact(lambda tx: store.jobs.save(tx, job, job.model_copy(update={"version": "0.0.1"})))
    assert "different versions of seqwarp (0.0.1, " in expect(202, repair(server, batch, samples=["b"]))["warnings"][0]
    assert expect(202, repair(server, batch, samples=["a"]))["warnings"] == batch["warnings"]
