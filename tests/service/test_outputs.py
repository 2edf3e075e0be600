"""The files that a job gives back, from its commit to their deletion."""

import csv
import gzip
import hashlib
import io
import pickle
import time
from collections import Counter
from unittest.mock import patch

import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import expect
from tests.support.lims import allow_imports
from tests.support.mishaps import cut, listed
from workers.engine.kinds import KINDS
from workers.engine.kinds.synthetic import Synthetic, fasta
from workers.runtime.jobs.lifecycle import Lifecycle, Result
from workers.runtime.jobs.submission import Submission, submit
from workers.runtime.maintenance import backup, janitor
from workers.store.durability.verification import Verifier
from workers.store.output.files import OutputWriter
from workers.store.records.keys import Key
from workers.store.records.workers import WorkerRecord

HOST, MICROBE = Synthetic(1).dna(2000), Synthetic(2).dna(2000)


def reads(genome, count, mate=1):
    name = genome[:6]
    return "".join(f"@{name}{i}/{mate} x\n{genome[i + mate :][:80]}\n+\n{'I' * 80}\n" for i in range(count))


def filtered(server, *texts, wait=PATIENCE):
    files = [("reads", (f"é {i}.fq", text)) for i, text in enumerate(texts)] + [
        ("references", ("h", fasta({"h": HOST})))
    ]
    return expect(202, server.post(f"/v1/jobs/filter?wait={wait}", files=files))


def content(server, file, **headers):
    return server.get(f"/v1/files/{file['id']}/content", headers=headers)


def test_outputs_are_files_of_the_project(server, new_key):
    before = server.blobs()
    job = filtered(server, *(reads(HOST, 5, mate) + reads(MICROBE, 9, mate) for mate in (1, 2)))
    assert [file["name"] for file in job["outputs"]] == ["é 0.fq.gz", "é 1.fq.gz"]
    for mate, file in enumerate(job["outputs"], 1):
        whole = content(server, file)
        assert gzip.decompress(whole.content).decode() == reads(MICROBE, 9, mate)
        assert (len(whole.content), hashlib.sha256(whole.content).hexdigest()) == (file["size"], file["sha256"])
        assert expect(200, server.get(f"/v1/files/{file['id']}")) == file
    assert whole.headers["content-disposition"] == "attachment; filename*=utf-8''%C3%A9%201.fq.gz"
    assert server.head(whole.url).headers["content-length"] == str(file["size"])
    part = content(server, file, **{"Range": "bytes=10-", "If-Range": whole.headers["etag"]})
    assert (part.status_code, part.content) == (206, whole.content[10:])
    expect(416, content(server, file, Range="bytes=99999-"))
    assert server.items("audit")[0]["action"] == "file.download"
    expect(404, content(server, file, **new_key()))
    reader, [upload] = new_key(server.get("/v1/session").json()["project"], "read"), job["inputs"]["references"]
    assert content(server, file, **reader).content == whole.content
    expect(403, content(server, upload, **reader))
    assert content(server, upload).text == fasta({"h": HOST})

    first, second = job["outputs"]
    later = expect(202, server.post(f"/v1/jobs/kmers?wait={PATIENCE}", json={"inputs": {"reads": [first["id"]]}}))
    assert later["summary"]["records"] == 9
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    assert listed(server, "files") == {first["id"]}
    expect(404, content(server, second))
    expect(204, server.delete(f"/v1/jobs/{later['id']}"))
    until(lambda: server.blobs() <= before)


def test_a_job_that_fails_late_leaves_no_file(server):
    before = server.blobs()
    job = filtered(server, reads(MICROBE, 9, 1), reads(MICROBE, 8, 2))
    assert (job["status"], job["outputs"]) == ("failed", [])
    assert "it ends after 8 records" in job["error"]["cause"]
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    until(lambda: server.blobs() <= before)


def test_damage_is_refused_and_the_job_repairs_it(server):
    [file] = filtered(server, reads(MICROBE, 9))["outputs"]
    cut(server.settings.data_dir / "files" / file["id"], 0.5)
    assert "repeat the job" in expect(500, content(server, file))["detail"]
    filtered(server, reads(MICROBE, 9))
    assert gzip.decompress(content(server, file).content).decode() == reads(MICROBE, 9)


def test_a_file_in_place_is_not_given_out(server, tmp_path):
    allow_imports(server, tmp_path)
    (tmp_path / "a.fq").write_text(reads(HOST, 1))
    file = expect(201, server.post("/v1/files", json={"path": str(tmp_path / "a.fq")}))
    assert "registered in place" in expect(409, content(server, file))["detail"]


def test_a_batch_goes_on_from_another(server):
    before = server.blobs()
    texts = {"a": reads(HOST, 3) + reads(MICROBE, 7), "b": reads(HOST, 4), "c": reads(HOST, 5), "bad": "@cut\nAC"}
    texts["expired"] = reads(MICROBE, 2)
    sheet = "sample,fastq_1,ward\n" + "".join(f"{name},{name}.fq,{name.upper()}\n" for name in texts)
    files = [("files", (f"{name}.fq", text)) for name, text in texts.items()]
    files += [("sample_sheet", ("s.csv", sheet)), ("references", ("h", fasta({"h": HOST})))]
    with server.stalled():
        first = expect(202, server.post("/v1/batches", files=files, data={"kind": "filter"}))
        body = {"kind": "kmers", "from_batch": first["id"]}
        assert "has not ended" in expect(409, server.post("/v1/batches", json=body))["detail"]
    assert server.get(f"/v1/batches/{first['id']}?wait={PATIENCE}").json()["counts"]["succeeded"] == 4
    [job] = server.get("/v1/jobs?metadata=sample=expired").json()["items"]
    expect(204, server.delete(f"/v1/files/{job['outputs'][0]['id']}"))

    second = expect(202, server.post(f"/v1/batches?wait={PATIENCE}", json=body))
    assert (second["status"], second["from_batch"], second["no_reads"]) == ("failed", first["id"], ["b", "c"])
    assert +Counter(second["counts"]) == {"succeeded": 1, "no_reads": 2, "failed": 2}
    errors = [f"its job in the batch {first['id']} failed", f"its files from the batch {first['id']} have been deleted"]
    assert second["warnings"][:2] == [f"sample bad: {errors[0]}", f"sample expired: {errors[1]}"]
    rows = csv.DictReader(io.StringIO(server.get(f"/v1/batches/{second['id']}/export").text))
    assert [(row["sample"], row["ward"], row["status"], row["records"], row["error"]) for row in rows] == [
        ("a", "A", "succeeded", "7", ""),
        ("b", "B", "no_reads", "0", ""),
        ("c", "C", "no_reads", "0", ""),
        ("bad", "BAD", "failed", "", errors[0]),
        ("expired", "EXPIRED", "failed", "", errors[1]),
    ]
    for change, message in [
        ({"from_batch": second["id"]}, "gives no files back"),
        ({"from_batch": "0" * 24}, "there is no batch"),
        ({"run_folder": "/runs"}, "give no sample_sheet"),
    ]:
        assert message in expect(422, server.post("/v1/batches", json=body | change))["detail"]

    for batch in second, first:  # b's and c's outputs are one content, and go in one transaction
        expect(204, server.delete(f"/v1/batches/{batch['id']}"))
    assert listed(server, "files") == set()
    until(lambda: server.blobs() <= before)


def sign_in(seqwarp, server):
    seqwarp.env |= {"SEQWARP_URL": str(server.base_url), "SEQWARP_API_KEY": server.headers["Authorization"].split()[1]}


def test_the_command_line(server, seqwarp, tmp_path):
    sign_in(seqwarp, server)
    (tmp_path / "host.fa").write_text(fasta({"h": HOST}))
    for count, sample in enumerate("ab", 4):
        (tmp_path / sample).mkdir()
        (tmp_path / sample / "r.fq.gz").write_bytes(gzip.compress((reads(HOST, 3) + reads(MICROBE, count)).encode()))
    (tmp_path / "s.csv").write_text("sample,fastq_1\nA,a/r.fq.gz\nB,b/r.fq.gz\n")

    job = "filter --references host.fa --reads a/r.fq.gz --out-dir"
    assert "choose another --out-dir" in seqwarp(f"run {job} a", status=2).stderr
    assert seqwarp(f"run {job} here").stdout == seqwarp(f"submit {job} there/deep").stdout
    seqwarp("batch filter --references host.fa --sheet s.csv --out-dir all")
    written = {str(path.relative_to(tmp_path)): path.read_bytes() for path in tmp_path.glob("[ht]*/**/*.gz")}
    assert written == dict.fromkeys(["here/r.fq.gz", "there/deep/r.fq.gz"], (tmp_path / "all/A_r.fq.gz").read_bytes())
    assert {path.name: gzip.decompress(path.read_bytes()).decode() for path in (tmp_path / "all").iterdir()} == {
        "A_r.fq.gz": reads(MICROBE, 4),
        "B_r.fq.gz": reads(MICROBE, 5),
    }


def test_a_run_of_96_goes_through_filter_and_then_screen(server, seqwarp, tmp_path):
    sign_in(seqwarp, server)
    genes = {f"gene{i}": MICROBE[300 * i :][:300] for i in range(3)} | {"in_host": HOST[:300]}
    (tmp_path / "host.fa").write_text(fasta({"h": HOST}))
    (tmp_path / "genes.fa").write_text(fasta(genes))
    for sample in range(96):
        (tmp_path / f"s{sample}.fq").write_text(reads(HOST, 220) + reads(genes[f"gene{sample % 3}"], 220))
    (tmp_path / "s.csv").write_text("sample,fastq_1\n" + "".join(f"s{i},s{i}.fq\n" for i in range(96)))

    first = seqwarp("batch filter --references host.fa --sheet s.csv --no-wait").stdout.decode()
    table = seqwarp(f"batch screen --references genes.fa --format csv --from-batch {first}").stdout.decode()
    rows = [*csv.DictReader(io.StringIO(table))]
    assert [(row["sample"], row["genes"]) for row in rows] == [(f"s{i}", "1") for i in range(96)]
    assert [server.result({"id": row["job"]}, format="json").json()[0]["gene"] for row in rows[:3]] == [*genes][:3]


class Stage:
    """A job, and workers that are played by hand."""

    def __init__(self, settings):
        self.lifecycle, self.root = Lifecycle(settings), settings.data_dir
        self.store, kind = self.lifecycle.store, KINDS["filter"]
        upload = self.store.files.begin("reads.fa")
        upload.append([memoryview(b"ACGT")])
        inputs = {role.name: [upload] for role in kind.roles}
        request = Submission(Key(project="lab", role="submit"), kind, inputs, kind.params(), {}, "cpu", None, None)
        self.job = submit(self.lifecycle, request)
        self.store.files.settle("lab", upload)

    def attempt(self, content):
        worker = WorkerRecord(id="w", host="here", pid=1, queue="cpu", gpu=None, device="cpu")
        attempt = self.lifecycle.claim(self.job.id, worker)
        with OutputWriter(self.store.blobs, attempt.name, attempt.job.inputs["reads"]) as writer:
            writer.write(0, content)
            return attempt, pickle.loads(pickle.dumps(Result({}, [], {}, attempt.job.inputs, writer.finish())))

    def on_disk(self):
        """Apart from the input."""
        paths = (path for area in ("files", "scratch") for path in (self.root / area).rglob("*") if path.is_file())
        return [content for path in paths if (content := path.read_bytes()) != b"ACGT"]


class KilledError(BaseException):
    pass


def test_only_the_claim_that_commits_keeps_its_files(settings):
    stage = Stage(settings)
    lost = stage.attempt(b"lost")
    with patch.object(stage.lifecycle, "tidy"):
        stage.lifecycle.crash(lost[0], "its lease ran out")
    won = stage.attempt(b"won")
    for each in lost, won, won:  # a commit may be repeated
        stage.lifecycle.succeed(*each)
    assert stage.on_disk() == [b"won"]
    assert [file.size for file in stage.store.jobs.find(stage.job.id).outputs] == [3]


@pytest.mark.parametrize("change", ["cancel_in", "delete_in"])
def test_a_job_that_is_given_up_during_its_commit_keeps_none(settings, change):
    stage = Stage(settings)
    attempt, store = stage.attempt(b"unwanted"), stage.store

    def overtake(*_):
        store.transact(lambda tx: getattr(stage.lifecycle, change)(tx, store.jobs.find(stage.job.id, tx)))

    with patch.object(store.results, "add", overtake):
        stage.lifecycle.succeed(*attempt)
    assert stage.on_disk() == []


@pytest.mark.parametrize(("part", "step", "left"), [("results", "add", []), ("files", "settle", [b"reads"])])
def test_a_worker_killed_around_its_commit_leaves_no_orphan(settings, part, step, left):
    stage = Stage(settings)
    attempt, result = stage.attempt(b"reads")
    with patch.object(getattr(stage.store, part), step, side_effect=KilledError), pytest.raises(KilledError):
        stage.lifecycle.succeed(attempt, result)
    janitor.sweep(stage.lifecycle)
    stage.lifecycle.crash(attempt, "its worker died")
    assert stage.on_disk() == left


@pytest.mark.parametrize("retention", ["keep_files_days", "keep_jobs_days"])
def test_outputs_are_backed_up_verified_and_expired(settings, tmp_path_factory, retention):
    stage = Stage(settings.model_copy(update={retention: 1}))
    stage.lifecycle.succeed(*stage.attempt(b"reads"))
    [file] = stage.store.jobs.find(stage.job.id).outputs
    backup.back_up(settings, copy := tmp_path_factory.mktemp("backup"))
    assert (copy / file.blob).read_bytes() == b"reads"
    (stage.root / file.blob).write_bytes(b"rEads")
    [damage] = Verifier(stage.store.redis, stage.store.blobs).damage()
    assert "reads.fa.gz" in damage

    with patch.object(janitor.time, "time", return_value=time.time() + 2 * 24 * 3600):
        janitor.sweep(stage.lifecycle)
    assert stage.on_disk() == []
