"""`import seqwarp`, against a real server."""

import gzip
import io
import json
import os
import pickle
import shutil
import signal
import threading
from itertools import groupby

import pytest

from benchmarks.cluster import until
from seqwarp import Client, ConnectionLostError, Error, InputError, JobError, NotFoundError, RefusedError
from seqwarp.connection import Connection
from tests.support.harness import READS, ROOT, Server
from tests.support.lims import allow_imports, fastq, write_run
from workers.settings import Settings

GENOME, SIGNATURES = ROOT / "examples/genome.fa", ROOT / "examples/signatures.fa"
PLANTED = {"marker": 3000, "reverse_marker": 8000, "degenerate_primer": 12000, "variant": 16000}
"""As examples/make.py has them."""


@pytest.fixture
def told():
    return []


@pytest.fixture
def client(server, told, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    with Client(str(server.base_url), server.key, progress=lambda *step: told.append(step)) as client:
        yield client


@pytest.fixture
def matched(client):
    return client.run("match", samples=GENOME, signatures=str(SIGNATURES), mismatches=1, metadata={"run": 7})


def test_a_table_comes_in_every_form(matched, server, tmp_path):
    table = matched.table()
    assert {row["signature"]: row["start"] for row in table} == PLANTED
    assert table.to_arrow().to_pylist() == [*table]
    assert (table.count(), matched.summary["matches"], matched.tables["matches"].rows) == (4, 4, 4)
    assert table.save("out.bed").read_bytes() == server.result({"id": matched.id}, format="bed").content
    assert table.save("out.txt").read_text().startswith("sample\tsignature\t")
    assert matched.save_plot("map.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"can't be written as \.sam"):
        table.save("out.sam")
    with pytest.raises(InputError, match="needs a job with max_amplicon"):
        matched.table("amplicons").save("out.tsv")
    assert {path.name for path in tmp_path.iterdir()} == {"out.bed", "out.txt", "map.png"}


def test_rows_that_straddle_chunks_are_whole(client):
    job = client.run("kmers", reads=GENOME, k=21, keep_kmers=True)
    assert sum(row["count"] for row in job.table("kmers")) == 20_000 - 20


def test_queries_take_conditions_or_values(matched):
    def names(**query):
        return [row["signature"] for row in matched.table(**query)]

    assert names(filter=["start>=8000", "signature~R"], sort="start:desc", limit=2) == ["variant", "degenerate_primer"]
    assert names(filter={"strand": "+", "start": {3000, 8000}}) == names(filter="start<4000") == ["marker"]
    assert names(filter={"signature": []}) == names(filter={"signature": "=marker"}) == []
    assert names(filter={"mean_quality": None}, offset=3) == ["variant"]
    assert [*matched.table(search="REVERSE", columns=["end", "start"])] == [{"end": 8060, "start": 8000}]
    assert matched.table(filter="strand=+", limit=1).count() == 3
    assert matched.table(filter="start<0", columns="start").to_arrow().schema.types == ["int64"]
    with pytest.raises(TypeError, match="takes no 'where'; choose from filter, "):
        matched.table(where="start>0")


def test_a_jobs_record_is_the_servers(matched, client, server):
    assert json.loads(matched.model_dump_json()) == server.job({"id": matched.id})
    assert [*client.jobs(metadata={"run": 7}, kind="match", search="genome")] == [client.job(matched.id)]
    assert [*client.jobs(metadata={"run": 8})] == []
    assert repr(matched) == f"Job(id='{matched.id}', kind='match', status='succeeded')"
    matched.delete()
    with pytest.raises(NotFoundError, match=matched.id):
        matched.refresh()


def test_a_role_takes_paths_ids_bytes_and_streams(client, server, tmp_path):
    shutil.copy(GENOME, odd := tmp_path / 'it\'s "a" b@c.fa')
    allow_imports(server, tmp_path)
    texts = [f">s\n{'AC' * length}\n".encode() for length in range(3, 8)]
    (tmp_path / "in place.fa").write_bytes(texts[4])
    stored = client.upload_all([("a", texts[0]), ("b", texts[1])])
    reads = [odd.name, stored[0], stored[1].id, ("c", texts[2]), ("d", io.BytesIO(texts[3]))]
    job = client.run("kmers", reads=(each for each in [*reads, client.register("in place.fa")]), k=3, assembly=None)
    assert [file.name for file in job.inputs["reads"]] == [odd.name, "a", "b", "c", "d", "in place.fa"]
    assert job.summary["bases"] == 20_000 + 2 * sum(range(3, 8))
    shutil.copy(SIGNATURES, "~lock.fa")
    assert [file.name for file in client.upload_all(("~lock.fa", GENOME))] == ["~lock.fa", "genome.fa"]
    assert stored[1].save("back").read_bytes() == texts[1]


@pytest.mark.parametrize(
    ("kind", "arguments", "cause"),
    [
        ("kmer", {}, "no kind of job called 'kmer'; choose from kmers, match"),
        ("kmers", {"reads": GENOME, "kk": 3}, "kmers takes no 'kk'; choose from reads, assembly, "),
        ("kmers", {"reads": GENOME, "k": 65}, "^k: .* 64"),
        ("kmers", {"reads": iter([])}, "kmers needs a file for reads"),
        ("kmers", {"reads": [GENOME, "absent.fa"]}, "absent.fa: no such file"),
        ("kmers", {"reads": [GENOME, "a" * 24]}, "no such file here, and there is no file"),
        ("kmers", {"reads": READS}, r"is no file: give a path"),
        ("kmers", {"reads": ("a.fa", ">a\nACGT\n")}, r"is no file: give a path"),
        ("kmers", {"reads": ("a", io.StringIO("ACGT"))}, r"is no file: give a path"),
        ("kmers", {"reads": GENOME, "metadata": {"folder": ROOT}}, "metadata and parameters must be JSON"),
    ],
)
def test_a_wrong_call_names_its_cause_and_leaves_nothing(client, kind, arguments, cause):
    with pytest.raises(InputError, match=cause):
        client.run(kind, **arguments)
    assert [*client.files(), *client.jobs()] == []


def test_a_call_with_bytes_can_be_repeated_under_its_key(client):
    def submit(content):
        return client.submit("kmers", reads=("reads.fq", content), k=3, idempotency_key="once").id

    assert submit(READS) == submit(io.BytesIO(READS))
    with pytest.raises(InputError, match="used for another request"):
        submit(READS.replace(b"AAAAA", b"TTTTT"))


def test_a_bad_file_is_named_with_its_line(client):
    job = client.submit("kmers", reads=("cut.fq", READS + b"@r\nACGT\n+\nII\n"))
    assert job.wait(check=False).status == "failed"
    with pytest.raises(InputError, match=r"^cut\.fq, line \d+: ") as raised:
        job.summary["bases"]
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (copy.file, copy.line, str(copy)) == ("cut.fq", job.error.line, str(raised.value))


def test_progress_goes_from_0_to_1_for_each_step(client, told, tmp_path):
    (tmp_path / "large.txt").write_bytes(b"ACGT\n" * 2**19)
    with pytest.raises(InputError):
        client.run("kmers", reads="large.txt", k=0)  # before any of it goes
    job = client.run("kmers", reads=["large.txt", GENOME], k=3)
    steps = [(label, [share for _, share in own]) for label, own in groupby(told, lambda step: step[0])]
    assert [label for label, _ in steps] == ["Uploading large.txt and 1 more", f"Job {job.id}"]
    assert all(shares[0] == 0 and shares[-1] == 1 > shares[-2] for _, shares in steps)
    assert len(set(steps[0][1])) > 3


def test_a_wait_that_is_cut_short_cancels_only_what_run_started(client, server):
    with server.stalled():
        waited = client.submit("kmers", reads=GENOME)
        with pytest.raises(TimeoutError, match=f"job {waited.id} is still"):
            waited.wait(0.01)
        with pytest.raises(TimeoutError):
            client.run("kmers", reads=GENOME, timeout=0)
    assert waited.wait() is waited and waited.summary["bases"] == 20_000
    with pytest.raises(JobError, match="is cancelled"):
        next(client.jobs()).wait()


def test_a_wait_outlasts_a_restart(settings, caplog):
    with Server(settings.data_dir, command="api") as api:
        client = Client(str(api.base_url), api.key)
        job = client.submit("kmers", reads=("reads.fq", READS))
        waiting = threading.Thread(target=job.wait, kwargs={"check": False}, daemon=True)
        waiting.start()
        until(lambda: "the pool is empty" in caplog.text)
        api.stop(signal.SIGKILL)
    until(lambda: "resuming" in caplog.text)
    with Server(settings.data_dir, "--port", str(client.url.port), command="api"), client:
        client.job(job.id).cancel()
        until(lambda: not waiting.is_alive())
    assert job.status == "cancelled"


def test_kept_reads_are_saved_and_never_replace_their_input(client, tmp_path):
    host, other = "ACGGTCATTGCAAGCTTAGGCATCGATTACGGCTAAGTCC", "TTGACCGTAGGCTAACGTTAGCCATGGACTTAGCAGTCAA"
    (tmp_path / "reads.fq.gz").write_bytes(before := fastq(host, name="h") + fastq(other))
    job = client.run("filter", reads="reads.fq.gz", references=("host.fa", f">h\n{host}\n".encode()))
    [kept] = job.save_outputs("new/kept")
    assert gzip.decompress(kept.read_bytes()) == gzip.decompress(fastq(other))
    assert job.save_outputs("new/kept") == [kept]
    with pytest.raises(InputError, match="one of the job's inputs"):
        client.job(job.id).save_outputs(".")
    assert (tmp_path / "reads.fq.gz").read_bytes() == before
    counted = client.run("kmers", reads=job.outputs, k=3)
    assert counted.summary["bases"] == len(other)
    with pytest.raises(InputError, match="gives no files back"):
        counted.save_outputs(".")


def test_a_batch_takes_files_with_their_folders(client, tmp_path, caplog):
    for barcode, reads in ("barcode01", ["ACGT"]), ("barcode02", ["ACGT", "AAAAA"]), ("barcode03", []):
        (folder := tmp_path / "fastq_pass" / barcode).mkdir(parents=True)
        (folder / "0.fastq.gz").write_bytes(fastq(*reads))
    batch = client.submit_batch("kmers", files=tmp_path.glob("fastq_pass/*/*"), k=3).wait()
    rows = [*batch.table(columns=["sample", "total"], sort="total:desc", limit=2)]
    assert rows == [{"sample": "barcode02", "total": 5}, {"sample": "barcode01", "total": 2}]
    assert [job.metadata["sample"] for job in batch.jobs()] == ["barcode01", "barcode02", "barcode03"]
    assert (batch.no_reads, [each.id for each in client.batches()]) == (["barcode03"], [batch.id])
    assert caplog.text.count("not negative: barcode03") == 1
    assert json.loads(batch.table().save("run_mqc.json").read_text())["plot_type"] == "table"


def test_a_batch_is_repaired(client, tmp_path):
    run = write_run(tmp_path / "run", 2)
    good = (broken := run / "Fastq/s1_S1_L001_R1_001.fastq.gz").read_bytes()
    broken.write_bytes(good[:-12])
    with pytest.raises(InputError, match="give the samples' reads too"):
        client.submit_batch("kmers", sample_sheet=run / "SampleSheet.csv")
    batch = client.submit_batch("kmers", sample_sheet=run / "SampleSheet.csv", files=run.glob("Fastq/*"), k=3)
    with pytest.raises(JobError, match=f"1 of 2 samples of batch {batch.id} did not succeed"):
        batch.wait()
    for nothing in {"samples": []}, {"replace": run.glob("none/*")}, {"files": {}}:
        with pytest.raises(InputError, match="is empty"):
            batch.repair(**nothing)
    assert [each.id for each in client.batches(status="failed", search="KMERS")] == [batch.id]
    assert not [*client.batches(status="succeeded"), *client.batches(search="match")]
    broken.write_bytes(good)
    batch.repair(replace=broken, reason="copied again").wait()
    batch.repair(files={"s2": ("other.fq", READS)}).wait()
    assert [*batch.table(columns="status,bases")][1] == {"status": "succeeded", "bases": 20}
    history = [(each["reason"], [rerun["sample"] for rerun in each["reruns"]]) for each in batch.history()]
    assert (batch.repairs, history[1], history[0][1]) == (2, ("copied again", ["s1"]), ["s2"])


def test_any_role_takes_a_reference(client):
    panel = client.publish("panel@1", SIGNATURES, description="Five signatures")
    assert client.publish("panel@1", SIGNATURES, description="Five signatures").id == panel.id
    genome = client.publish("genome@1.0", [client.upload(GENOME)])
    job = client.run("match", samples=genome, signatures="panel@1", mismatches=1)
    assert (job.summary["matches"], job.references) == (4, {"samples": ["genome@1.0"], "signatures": ["panel@1"]})
    [listed] = client.references("panel")
    assert (listed.description, [file.name for file in listed.files]) == ("Five signatures", ["signatures.fa"])
    with pytest.raises(RefusedError) as raised:
        client.publish("panel@1", GENOME)
    assert raised.value.status == 409
    listed.delete()
    with pytest.raises(InputError, match=r"^panel@1: no such file here, and "):
        client.run("match", samples=GENOME, signatures=panel)


def test_a_reference_is_shared(client, server):
    with Client(str(server.base_url), server.settings.api_key_path.read_text()) as operator:
        reference = operator.publish("shared-by-client@1", SIGNATURES)
        assert [*client.references(reference.name)] == []
        assert reference.share().shared
        assert [file.name for file in client.reference(reference.label).files] == ["signatures.fa"]
        reference.delete()


def test_a_name_stays_one_part_of_the_address(client):
    for name in "../files", "?limit=1", "..", "":
        with pytest.raises((NotFoundError, InputError)):
            client.job(name)


def test_a_closed_client_says_so(matched, client):
    client.close()
    with pytest.raises(Error, match="the client is closed"):
        matched.refresh()


def test_a_wait_gives_up_on_a_server_that_stays_away(client, server, monkeypatch):
    job = client.submit("kmers", reads=GENOME)
    job.finished_at = None

    def away(*_, **__):
        raise ConnectionLostError("no answer")

    monkeypatch.setattr("seqwarp.connection.PATIENCE_SECONDS", -1)
    monkeypatch.setattr(Connection, "request", away)
    with pytest.raises(ConnectionLostError, match=f"job {job.id}: no answer; it may still be running"):
        job.wait()


@pytest.mark.parametrize("variable", ["SEQWARP_DATA_DIR", "XDG_DATA_HOME", "HOME"])
def test_the_first_key_is_found_where_the_server_keeps_it_and_is_for_loopback_alone(variable, tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("SEQWARP_", "XDG_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(InputError, match="no API key"):
        Client()  # which sends nothing
    (path := Settings().api_key_path).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("secret\n")
    Client().close()
    with pytest.raises(InputError, match="set SEQWARP_API_KEY"):
        Client("https://lab.invalid")
