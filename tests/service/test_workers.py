from pathlib import Path

import psutil
import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect, is_dead


def test_only_the_engine_process_loads_the_kernels(server):
    server.result(server.submit(), format="parquet")
    [worker] = server.workers()

    def loads_kernels(pid):
        libraries = Path(f"/proc/{pid}/maps").read_text()
        return any(name in libraries for name in ("/numba/", "/cupy/", "/cupy_backends/"))

    assert loads_kernels(worker["engine_pid"])
    assert not loads_kernels(worker["pid"])
    assert not loads_kernels(server.process.pid)
    assert 0 < worker["memory"]["total"] >= worker["memory"]["used"]


@pytest.mark.parametrize("action", ["POST /cancel", "DELETE "])
def test_a_job_that_is_no_longer_wanted_is_killed(server, action):
    method, suffix = action.split(" ")
    with server.stalled() as [engine]:
        job = server.running_job()
        assert server.request(method, f"/v1/jobs/{job['id']}{suffix}").is_success
        until(lambda: is_dead(engine))
    assert server.submit()["attempts"] == 1
    expect(409 if method == "POST" else 404, server.result(job))


def test_a_job_outlives_its_engine(server):
    with server.stalled() as [engine]:
        job = server.running_job()
        engine.kill()
    job = server.job(job, wait=PATIENCE)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)


def test_a_job_outlives_its_worker(server):
    with server.stalled() as [engine]:
        job = server.running_job()
        psutil.Process(server.workers()[0]["pid"]).kill()
        until(lambda: is_dead(engine))
    job = server.job(job, wait=PATIENCE)
    assert (job["status"], job["attempts"]) == ("succeeded", 2)


def test_an_engine_that_dies_idle_or_starting_costs_no_attempt(server):
    engine = psutil.Process(server.workers()[0]["engine_pid"])
    engine.kill()
    starting = until(lambda: (pid := server.workers()[0]["engine_pid"]) != engine.pid and pid)
    psutil.Process(starting).kill()
    server.idle_workers()  # none has failed
    assert server.submit()["attempts"] == 1


def test_a_job_that_always_crashes_fails_after_three_attempts(server):
    before = server.blobs()
    file = server.upload(READS)
    [blob] = server.blobs() - before
    blob.unlink()
    blob.symlink_to(blob)
    job = expect(202, server.post(f"/v1/jobs/kmers?wait={PATIENCE}", json={"inputs": {"reads": [file["id"]]}}))
    blob.unlink()
    assert (job["status"], job["attempts"], job["error"]["bad_input"]) == ("failed", 3, False)
    assert "OSError" in job["error"]["cause"]
    until(lambda: server.blobs() <= before)


def test_the_service_outlives_its_redis(server):
    done = server.submit()
    [redis] = [child for child in psutil.Process(server.process.pid).children() if "-server" in child.name()]
    redis.kill()
    until(lambda: is_dead(redis))
    until(lambda: server.get("/readyz").is_success)
    assert server.job(done) == done
    assert server.submit()["status"] == "succeeded"


def test_a_host_that_loses_the_data_directory_leaves_the_pool_and_fails_no_job(server):
    [worker], scratch = server.workers(), server.settings.data_dir / "scratch"
    unmounted = scratch.rename(scratch.with_name("unmounted"))
    try:
        job = server.submit(wait=0)
        job = until(lambda: ((now := server.job(job))["stuck"] or now["error"]) and now)
    finally:
        unmounted.rename(scratch)
        psutil.Process(worker["pid"]).kill()  # rather than wait a minute for its next try
    assert (job["status"], job["attempts"], "data directory" in str(job["stuck"])) == ("queued", 1, True)
    assert server.job(job, wait=PATIENCE)["status"] == "succeeded"
