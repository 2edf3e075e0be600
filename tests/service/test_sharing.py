"""Projects, long jobs and slow clients that share one service."""

import hashlib
import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from random import Random

import httpx
import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, Server, expect
from workers.store.records import new_id
from workers.store.store import Store

MAX_API_BYTES = 500 * 2**20


def dna(length, seed=0):
    return b">a\n%b\n" % Random(seed).randbytes(length).translate(b"ACGT" * 64)


def align(server, length, records=1):
    """A job whose files are small, but whose time grows with the square of the length."""
    files = {"queries": dna(length, 1) * records, "targets": dna(length, 2) * records}
    return expect(202, server.post("/v1/jobs/align", files=files, data={"cigar": False}))


def await_status(server, job, status):
    until(lambda: server.job(job)["status"] == status)


def delete_and_await_stop(server, job):
    expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    until(lambda: not list(server.settings.data_dir.glob(f"scratch/{job['id']}*")))


@contextmanager
def long_job(server):
    """Minutes on any device. It must have had one attempt, in one process, by the end of the block."""
    [worker], job = server.workers(), align(server, 500_000, 40)
    await_status(server, job, "running")
    try:
        yield job
        assert (server.job(job)["status"], server.job(job)["attempts"]) == ("running", 1)
        assert server.workers()[0]["engine_pid"] == worker["engine_pid"]
    finally:
        delete_and_await_stop(server, job)


def test_small_jobs_pass_a_long_one_which_their_ends_do_not_disturb(server):
    alone = server.result(server.submit(dna(50_000), k=9, wait=PATIENCE), table="histogram").content
    with long_job(server) as long, ExitStack() as afterwards:
        heavy = align(server, 500_000, 40)
        afterwards.callback(delete_and_await_stop, server, heavy)
        small = [server.submit(dna(50_000), k=9, wait=0) for _ in range(6)]
        for job in small:
            assert server.job(job, wait=20)["status"] == "succeeded"
            assert server.result(job, table="histogram").content == alone
        assert server.workers()[0]["job"] == long["id"]
        assert server.submit(b"@cut\n")["error"]["bad_input"]

        unwanted = server.submit(dna(8 * 10**6), k=63, wait=0)
        until(lambda: server.job(unwanted)["status"] != "queued")
        delete_and_await_stop(server, unwanted)
        assert server.submit()["status"] == "succeeded"

        heavy = server.job(heavy)
        assert (heavy["status"], heavy["attempts"], heavy["queue_position"]) == ("queued", 0, 0)


def test_a_job_that_outgrows_a_side_lane_waits_for_the_main_one(tmp_path, one_worker):
    files = {"queries": dna(150, 1), "targets": dna(10**6, 2)}
    with Server(tmp_path, **one_worker, SEQWARP_MEMORY_BUDGET="512MiB") as server:
        server.idle_workers()
        with long_job(server):
            job = expect(202, server.post("/v1/jobs/align", files=files, data={"mode": "global"}))
            until(lambda: (seen := server.job(job))["attempts"] and seen["status"] != "running")
            assert server.job(job)["status"] == "queued"
            assert server.submit()["status"] == "succeeded"
        job = server.job(job, wait=PATIENCE)
        assert (job["status"], job["attempts"], job["tables"]["alignments"]["rows"]) == ("succeeded", 2, 1)


def test_a_small_job_passes_a_long_one_that_reads(server):
    """So many mismatches make every place a candidate for every signature."""
    files = {"samples": dna(10**6) * 8, "signatures": b"".join(dna(400, seed) for seed in range(1, 3000))}
    long = expect(202, server.post("/v1/jobs/match", files=files, data={"mismatches": 199}))
    await_status(server, long, "running")
    assert server.submit()["status"] == "succeeded"
    assert server.job(long)["status"] == "running"
    delete_and_await_stop(server, long)


def test_a_project_is_not_kept_waiting_by_another_or_a_batch_by_single_jobs(server, new_key):
    other = new_key()
    sheet = "sample,fastq_1\n" + "".join(f"s{i},{i}.fq\n" for i in range(2))
    files = [("sample_sheet", ("sheet.csv", sheet)), *(("files", (f"{i}.fq", READS * (i + 1))) for i in range(2))]
    with server.stalled():
        server.running_job()
        batches = [
            expect(202, server.post("/v1/batches", files=files, data={"kind": "kmers"}, headers=headers))
            for headers in (None, other)
        ]
        later = [server.submit(wait=0) for _ in range(6)]

        def positions(headers=None, **query):
            query |= {"status": "queued", "oldest_first": True}
            return [
                job["queue_position"] for job in server.get("/v1/jobs", params=query, headers=headers).json()["items"]
            ]

        assert positions(other) == [0, 2]
        assert positions(batch=batches[0]["id"]) == [1, 4]
        assert positions()[2:] == [3, 5, 6, 7, 8, 9]
    assert server.job(later[-1], wait=PATIENCE)["status"] == "succeeded"


def test_a_full_queue_is_one_project_s_own(settings):
    with Server(settings.data_dir, command="api", SEQWARP_MAX_QUEUED_JOBS="2") as api:
        other = expect(201, api.post("/v1/keys", json={"project": "other", "role": "submit"}))["key"]
        for headers in (None, {"Authorization": f"Bearer {other}"}):
            for _ in range(2):
                api.submit(wait=0, headers=headers)
            refusal = expect(429, api.post("/v1/jobs/kmers", files={"reads": READS}, headers=headers))
            assert "has 2 jobs queued" in refusal["detail"]


@contextmanager
def bounded_memory(server):
    process = Path(f"/proc/{server.process.pid}")
    (process / "clear_refs").write_text("5")  # forget the peak so far
    yield
    [peak] = [line.split()[1] for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM")]
    assert int(peak) * 1024 < MAX_API_BYTES


def slow_client(server):
    transport = httpx.HTTPTransport(socket_options=[(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**17)])
    return httpx.Client(base_url=server.base_url, headers=server.headers, timeout=PATIENCE, transport=transport)


def test_stalled_downloads_take_little_memory_hold_up_nobody_and_go_on_later(server):
    def digest(chunks):
        hashed = hashlib.sha256()
        for chunk in chunks:
            hashed.update(chunk)
        return hashed.hexdigest()

    job = server.submit(dna(1_500_000), k=31, keep_kmers=True)
    path, formats = f"/v1/jobs/{job['id']}/result?table=kmers&format=", ["tsv", "json", "parquet", "csv"]
    whole = {name: digest([server.get(path + name).content]) for name in formats}
    with bounded_memory(server), slow_client(server) as slow, ExitStack() as streams, ThreadPoolExecutor(40) as threads:
        names = formats * 10
        stalled = [*threads.map(lambda name: streams.enter_context(slow.stream("GET", path + name)), names)]
        assert digest([server.get(path + "tsv").content]) == whole["tsv"]
        assert len(server.get(path + "json&limit=5").json()) == 5
        resumed = threads.map(lambda response: digest(response.iter_bytes()), stalled[:8])
        assert list(resumed) == [whole[name] for name in names[:8]]
    until(lambda: not [file for file in Path(f"/proc/{server.process.pid}/fd").iterdir() if is_scratch(file)])


def test_a_stalled_export_waits_on_disk_and_holds_up_no_other(server):
    rng, names = Random(1), [f"s{number}" for number in range(200)]
    columns = [f"note{number}" for number in range(40)]
    rows = ([name, *(rng.randbytes(500).hex() for _ in columns)] for name in names)
    sheet = "\n".join(map(",".join, [["Sample_ID", *columns], ["one"], *rows]))
    files = {"sample_sheet": ("sheet.csv", sheet), "files": ("one_S1_L001_R1_001.fastq", READS)}
    batch = expect(202, server.post("/v1/batches", params={"wait": PATIENCE}, files=files, data={"kind": "kmers"}))
    path = f"/v1/batches/{batch['id']}/export"

    def spooled():
        return [*filter(is_scratch, Path(f"/proc/{server.process.pid}/fd").iterdir())]

    with slow_client(server) as slow, ExitStack() as streams:
        stalled = [streams.enter_context(slow.stream("GET", path)) for _ in range(4)]
        assert len(spooled()) == len(stalled)
        whole = server.get(path).content
        assert whole.count(b"\n") == len(names) + 2
        assert stalled[0].read() == whole
    until(lambda: not spooled(), 20)


def is_scratch(descriptor):
    try:
        return "/scratch/" in str(descriptor.readlink())
    except FileNotFoundError:
        return False


def test_a_page_of_jobs_with_thousands_of_files_takes_little_memory(server):
    store = Store(server.settings)
    job = store.jobs.find(server.submit()["id"])
    wide = job.model_copy(update={"inputs": {"reads": job.files * 4000}, "tables": {}})
    ids = sorted(new_id() for _ in range(60))
    for job_id in ids:
        store.transact(lambda tx, id_=job_id: store.jobs.save(tx, None, wide.model_copy(update={"id": id_})))
    with bounded_memory(server):
        page = expect(200, server.get("/v1/jobs", params={"limit": len(ids)}))
    assert [(each["id"], len(each["inputs"]["reads"])) for each in page["items"]] == [(i, 4000) for i in ids[::-1]]
    assert (page["items"][0], page["next"]) == (server.job(page["items"][0]), ids[0])
    for job_id in ids:
        store.transact(lambda tx, id_=job_id: store.jobs.remove(tx, wide.model_copy(update={"id": id_})))


@pytest.mark.parametrize("owner_is", ["job", "batch"])
def test_a_file_stays_until_the_last_job_that_has_it_is_deleted(server, owner_is):
    before = server.blobs()
    if owner_is == "job":
        owner = f"/v1/jobs/{server.submit()['id']}"
    else:
        files = {"sample_sheet": ("sheet.csv", "sample,fastq_1\ns,reads.fq\n"), "files": ("reads.fq", READS)}
        batch = server.post("/v1/batches", params={"wait": PATIENCE}, files=files, data={"kind": "kmers"})
        owner = batch.headers["location"]
    [file] = server.items("jobs")[0]["inputs"]["reads"]

    def borrow():
        body = {"inputs": {"reads": [file["id"]]}}
        job = expect(202, server.post("/v1/jobs/kmers", params={"wait": PATIENCE}, json=body))
        assert job["status"] == "succeeded"
        return f"/v1/jobs/{job['id']}"

    first = borrow()
    expect(204, server.delete(owner))
    second = borrow()
    expect(204, server.delete(first))
    expect(200, server.get(f"/v1/files/{file['id']}"))
    expect(204, server.delete(second))
    assert server.items("files") == []
    until(lambda: server.blobs() <= before)


@pytest.mark.parametrize("ending", ["revoked key", "revoked key of a session", "signing out"])
def test_what_a_caller_has_open_ends_with_its_access(server, ending):
    key = expect(201, server.post("/v1/keys", json={"role": "read"}))
    large = server.submit(dna(1_000_000), k=31, keep_kmers=True)
    client = httpx.Client(base_url=server.base_url, headers={"Origin": str(server.base_url)}, timeout=20)
    if ending == "revoked key":
        client.headers["Authorization"] = f"Bearer {key['key']}"
    else:
        expect(201, client.post("/v1/session", json={"key": key["key"]}))
    with closing(client), ThreadPoolExecutor(1) as thread, server.stalled():
        path = f"/v1/jobs/{server.running_job()['id']}"
        wait = thread.submit(client.get, path, params={"wait": PATIENCE})
        with (
            client.stream("GET", f"/v1/jobs/{large['id']}/result?table=kmers&format=json") as download,
            client.stream("GET", f"{path}/events") as stream,
        ):
            events = (json.loads(line[5:]) for line in stream.iter_lines() if line.startswith("data:"))
            assert next(events)["status"] == "running"
            expect(
                204, client.delete("/v1/session") if ending == "signing out" else server.delete(f"/v1/keys/{key['id']}")
            )
            assert list(events) == []
            expect(401, wait.result())
            with pytest.raises(httpx.RemoteProtocolError):
                download.read()


@pytest.mark.parametrize(("path", "media_type"), [("/v1/keys", "application/json"), ("/v1/files", "text/plain")])
def test_a_key_that_is_revoked_while_it_sends_a_body_makes_nothing(server, path, media_type):
    key = expect(201, server.post("/v1/keys", json={"role": "admin"}))

    def body():
        yield b'{"role": '
        time.sleep(0.3)  # for the request to be admitted
        expect(204, server.delete(f"/v1/keys/{key['id']}"))
        yield b'"admin"}'

    before = len(server.get(path).json()["items"])
    headers = {"Authorization": f"Bearer {key['key']}", "Content-Type": media_type}
    expect(401, server.post(path, content=body(), headers=headers))
    assert len(server.get(path).json()["items"]) == before
