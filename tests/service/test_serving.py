"""Starting, stopping and setting up: each test has servers of its own."""

import asyncio
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import chain, repeat
from pathlib import Path
from unittest.mock import Mock
from uuid import uuid4

import pytest
from fastapi import FastAPI

from app.api.http.problems import explain_errors
from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, Server, expect, is_dead, refusal, start
from workers.engine.contract.errors import DeviceError
from workers.engine.host.gpus import Gpu
from workers.runtime.jobs import queues
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.runtime.maintenance import janitor
from workers.runtime.pool import processes, supervisor
from workers.settings import Settings
from workers.store.backends import directory
from workers.store.errors import NotReadyError, SetupError
from workers.store.records.workers import WorkerRecord
from workers.store.store import Store, connect

GONE = Gpu(f"GPU-{uuid4()}", "H100")


@pytest.mark.parametrize(("how", "status"), [(signal.SIGINT, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_restart_keeps_everything_and_finishes_the_work(tmp_path, one_worker, how, status):
    data_dir = tmp_path / ("a long name #?% " * 10)
    with Server(data_dir, SEQWARP_REDIS_SHARE="0", **one_worker) as server, ThreadPoolExecutor(1) as client:
        file, done = server.upload(b"ACGT"), server.submit()
        result, key = server.result(done).text, server.headers["authorization"]
        assert [path.name for path in sorted(data_dir.glob("tables/*/*"))] == ["histogram", "top"]
        with server.stalled():
            running = server.running_job()
            waiting = client.submit(server.submit)
            [queued] = until(lambda: server.get("/v1/jobs?status=queued").json()["items"])
            (data_dir / "uploads" / "cut-short").touch()
            assert server.stop(how) == status
        if how != signal.SIGKILL:
            assert waiting.result()["status"] == "queued"

    with Server(data_dir, **one_worker) as server:
        assert server.headers["authorization"] == key
        assert server.get(f"/v1/files/{file['id']}").json() == file
        assert server.job(done) == done
        for job in (done, running, queued):
            assert server.job(job, wait=PATIENCE)["status"] == "succeeded"
            assert server.result(job).text == result
        assert list(data_dir.glob("uploads/*")) == []


def receive(store, content):
    upload = store.files.begin("reads.fa")
    upload.append([memoryview(content)])
    return upload


def test_a_restart_deletes_only_the_uploads_that_were_never_committed(tmp_path):
    with Server(tmp_path, "--cpu-workers", "0") as server:
        store = Store(server.settings)
        cut_off, unsettled = receive(store, b"AAAA"), receive(store, b"CCCC")
        cut_off.keep()
        store.transact(lambda tx: store.files.add(tx, "default", [unsettled]))
        server.upload(b"CCCC")  # which shares its blob, and outlives its record
        expect(204, server.delete(f"/v1/files/{unsettled.id}"))
        (tmp_path / "files" / "of-another-redis").touch()
    with Server(tmp_path, "--cpu-workers", "0") as server:
        assert {blob.name for blob in server.blobs()} == {unsettled.id, "of-another-redis"}


@pytest.mark.parametrize("goes_on", [True, False])
def test_an_upload_that_a_restart_cleared_is_not_stored_in_part(settings, goes_on):
    store = Store(settings)
    upload = receive(store, b"AAAA")
    janitor.drop_uploads(store, directory.abandoned_uploads(settings.data_dir, 0))
    if goes_on:
        upload.append([memoryview(b"CCCC")])
    with pytest.raises(NotReadyError, match="send the file again"):
        store.transact(lambda tx: store.files.add(tx, "default", [upload]))


def test_a_folder_of_the_users_own_is_never_emptied(tmp_path):
    (tmp_path / "scratch").mkdir()
    (tmp_path / "scratch" / "thesis").touch()
    for _ in range(2):
        assert "scratch was not made by seqwarp" in refusal("serve", "--port", "0", data_dir=tmp_path)
    assert (tmp_path / "scratch" / "thesis").exists()


def test_stored_data_is_private_in_a_directory_that_is_not(tmp_path):
    tmp_path.chmod(0o755)
    directory.prepare(tmp_path)
    assert {path.stat().st_mode & 0o077 for path in tmp_path.iterdir()} == {0}


def test_a_data_directory_has_one_server(server):
    assert "another `seqwarp serve`" in refusal("serve", "--port", "0", data_dir=server.settings.data_dir)
    assert server.submit()["status"] == "succeeded"


def test_a_worker_needs_a_redis(tmp_path):
    assert "SEQWARP_REDIS_URL" in refusal("worker", data_dir=tmp_path)


def test_a_redis_url_that_cannot_be_read_is_not_quoted():
    with pytest.raises(SetupError, match="percent-encoded") as refused:
        connect(Settings(redis_url="redis://:secret/in+base64@127.0.0.1:1"))
    assert "secret" not in str(refused.value)


def test_a_request_that_outlasts_the_server_is_told_to_come_again():
    app, sent = FastAPI(), []
    explain_errors(app)

    @app.get("/")
    async def cut_off():
        asyncio.current_task().cancel()
        await asyncio.sleep(PATIENCE)

    async def send(message):
        sent.append(message)

    asyncio.run(app({"type": "http", "method": "GET", "path": "/", "query_string": b"", "headers": []}, None, send))
    assert (sent[0]["status"], b"is stopping" in sent[1]["body"]) == (503, True)


def test_a_newer_format_is_refused(settings):
    Store(settings).redis.set("seqwarp:format", directory.FORMAT + 1)
    with pytest.raises(SetupError, match=f"Redis's data is in format {directory.FORMAT + 1}"):
        Store(settings)
    (settings.data_dir / "format").write_text("99\n")
    with pytest.raises(SetupError, match="is in format 99"):
        Store(settings)


def test_a_new_first_key_replaces_the_old(settings):
    keys = Store(settings).keys
    for secret in ("old", "new", "new"):
        keys.install_first(settings.model_copy(update={"api_key": secret}))
    assert (keys.find("old"), keys.find("new").role) == (None, "admin")


def test_the_roles_run_apart_and_keep_to_their_limits(settings, one_worker):
    shared = {"SEQWARP_REDIS_URL": f"unix://{directory.redis_socket(settings.data_dir)}"}
    limits = {"SEQWARP_MAX_UPLOAD_BYTES": "1KiB", "SEQWARP_MAX_QUEUED_JOBS": "2"}
    with Server(settings.data_dir, command="api", SEQWARP_API_KEY="mine", **shared, **limits) as api:
        assert "the pool is empty" in expect(503, api.get("/readyz"))["detail"]
        assert api.upload(bytes(1024))["size"] == 1024
        for body in ({"content": bytes(1025)}, {"content": iter([bytes(1025)])}, {"files": {"f": bytes(1025)}}):
            assert "SEQWARP_MAX_UPLOAD_BYTES" in expect(413, api.post("/v1/files", **body))["detail"]
        small, wordy = api.submit(wait=0), api.submit(b">" + b"x" * 500 + b"\nACGT\n", wait=0)
        assert "SEQWARP_MAX_QUEUED_JOBS" in expect(429, api.post("/v1/jobs/kmers", files={"reads": READS}))["detail"]

        limits = {"SEQWARP_JOB_TIMEOUT": "3", "SEQWARP_MAX_HEADER_BYTES": "100"}
        with start("worker", data_dir=settings.data_dir, environment=shared | limits | one_worker) as worker:
            try:
                assert api.job(small, wait=PATIENCE)["status"] == "succeeded"
                assert "SEQWARP_MAX_HEADER_BYTES" in api.job(wordy, wait=PATIENCE)["error"]["cause"]
                with api.stalled() as [engine]:
                    late = api.submit()
                    assert is_dead(engine)
                assert (late["attempts"], "SEQWARP_JOB_TIMEOUT" in late["error"]["cause"]) == (1, True)
            finally:
                worker.terminate()
        assert (worker.returncode, api.workers()) == (0, [])
        api.process.terminate()
        assert "sign-in" not in api.process.stdout.read()
        api.process.wait(PATIENCE)


def test_a_gpu_that_cannot_be_used_says_why_and_nothing_runs_instead(settings, monkeypatch):
    monkeypatch.setattr(supervisor, "find_gpus", lambda: [GONE])
    with Server(settings.data_dir, command="api") as api, ExitStack() as stack:
        early, orphaned = api.submit(wait=0), api.submit(wait=0)
        assert "the pool is empty" in early["stuck"]
        monkeypatch.setattr(queues, "LEASE_SECONDS", 0)
        dead = WorkerRecord(id="dead", host="here", pid=1, queue="gpu", gpu=None, device="H100")
        assert Lifecycle(settings).claim(orphaned["id"], dead)

        stack.enter_context(supervisor.supervise(supervisor.plan_workers(settings, None)))
        [worker] = until(lambda: [each for each in api.workers() if each["state"] == "failed"])
        assert api.workers()[0]["gpu"] == GONE.uuid
        assert worker["error"] in expect(503, api.get("/readyz"))["detail"]
        assert worker["error"] in expect(503, api.post("/v1/jobs/kmers", files={"reads": READS}))["detail"]
        assert worker["error"] in api.job(early)["stuck"]
        assert worker["error"] in until(lambda: api.job(orphaned)["stuck"])


def test_a_broken_driver_stops_a_host_unless_cpu_workers_are_asked_for(settings, monkeypatch):
    def broken():
        raise DeviceError("version mismatch")

    monkeypatch.setattr(supervisor, "find_gpus", broken)
    with pytest.raises(SetupError, match="version mismatch"):
        supervisor.plan_workers(settings, None)
    assert len(supervisor.plan_workers(settings, 2)) == 2


def test_a_supervisor_outlasts_a_shortage_of_processes(monkeypatch):
    short_lived = [processes.spawn("builtins:int") for _ in range(2)]
    spawn = Mock(side_effect=chain([short_lived[0], BlockingIOError], repeat(short_lived[1])))
    monkeypatch.setattr(supervisor, "spawn", spawn)
    monkeypatch.setattr(supervisor, "_RESTART_SECONDS", 0.01)
    with supervisor.supervise({"a worker": supervisor.Program("builtins:int", ())}):
        until(lambda: spawn.call_count > 2)


def test_a_flag_overrides_its_variable_and_an_empty_variable_is_unset(monkeypatch):
    for name, value in {"THREADS": "3", "SIDE_LANES": "1", "DATA_DIR": "", "IMPORT_DIRS": "/a:/b", "KEY": "x"}.items():
        monkeypatch.setenv(f"SEQWARP_{name}", value)
    monkeypatch.setenv("XDG_DATA_HOME", "~/data")
    settings = Settings(side_lanes=0)
    assert (settings.threads, settings.side_lanes, [*map(str, settings.import_dirs)]) == (3, 0, ["/a", "/b"])
    assert settings.data_dir == Path.home() / "data/seqwarp"
