"""Two workers, as if on two hosts: on the CPU, and where there is one, both on the first GPU."""

import os
import signal
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from random import Random

import psutil
import pytest

from benchmarks import faults, load
from benchmarks.cases import SPREADING_KINDS, TINY, Case, divisible, mixture
from benchmarks.cluster import Cluster, drained, is_running, until
from benchmarks.service import SEQWARP
from tests.support.mishaps import flip
from workers.engine.host.gpus import find_gpus
from workers.engine.kinds.synthetic import fasta

UNLEASED_WORKER = """
from workers.engine.host.gpus import find_gpus
from workers.runtime.logs import configure_logging
from workers.runtime.pool.worker import Worker
from workers.settings import Settings
configure_logging("INFO")
Worker(Settings(), "unleased", find_gpus()[0]).serve()
"""


@pytest.fixture(scope="module", params=["cpu", "gpu"] if find_gpus() else ["cpu"])
def cluster(request):
    on_gpu = request.param == "gpu"
    settings = {"shard_seconds": 1e-9, "redis_share": 0, "memory_budget": "4GiB", "threads": 16 if on_gpu else 2}
    with Cluster(request.param, **settings) as cluster:
        paths = [str(Path(__file__).with_name("probe")), *filter(None, [os.environ.get("PYTHONPATH")])]
        cluster.environment |= {"PYTHONPATH": os.pathsep.join(paths), "PROBE_FOLDER": str(cluster.root)}
        if on_gpu:
            cluster.environment["CUDA_VISIBLE_DEVICES"] = find_gpus()[0].uuid
        cluster.add_host("one")
        cluster.launch("two", [sys.executable, "-c", UNLEASED_WORKER] if on_gpu else [*SEQWARP, "worker"])
        yield cluster


@pytest.fixture
def workers(cluster):
    return cluster.idle_workers(2)


@pytest.fixture
def lone_gpu_worker(cluster):
    if cluster.device != "gpu":
        pytest.skip("needs a GPU")
    worker, other = cluster.idle_workers(2)
    with drained(cluster, other):
        yield worker


@contextmanager
def frozen(*pids):
    processes = [psutil.Process(pid) for pid in pids]
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            if process.is_running():
                process.resume()


def busy(cluster):
    return [worker for worker in cluster.workers() if worker["job"]]


def held_by(cluster, worker, other, case=TINY):
    """A job that is running on a worker whose engine is frozen."""
    with drained(cluster, other):
        job = cluster.submit(case)
        until(lambda: cluster.job(job)["worker"] == worker["id"])
    return job


def logged(cluster, text, **fields):
    return any(text in entry["message"] and fields.items() <= entry.items() for entry in cluster.log())


def probe(cluster, worker, name, number):
    os.kill(worker["engine_pid"], number)
    return until(lambda: (cluster.root / name).exists() and (cluster.root / name).read_text())


def random_fasta(records, length):
    letters = bytes(b"ACGT"[byte % 4] for byte in range(256))
    return fasta({f"r{i}": Random(i).randbytes(length).translate(letters).decode() for i in range(records)})


@pytest.mark.parametrize("kind", SPREADING_KINDS)
def test_a_spread_job_gives_the_bytes_of_one_process(cluster, workers, kind):
    case = divisible(kind)
    for _ in range(20):  # shards this small can all be gone before the second worker wakes
        job = cluster.finished(cluster.submit(case))
        assert cluster.answer(job) == case.expected
        assert job["shards"]["done"] == job["shards"]["total"] > 1
        if len(job["shards"]["workers"]) == 2:
            break
    assert (job["shards"]["workers"], job["attempts"]) == ([worker["id"] for worker in workers], 1)
    assert job["warnings"] and job["tables"]
    until(lambda: not list(cluster.settings.data_dir.glob("scratch/*")))


def test_a_damaged_shard_fails_its_job(cluster, workers):
    def damage_a_shard():
        """While the worker that did not plan the job holds up the merge."""
        with frozen(*(worker["engine_pid"] for worker in workers)):
            job = cluster.submit(divisible("align"))
            planner = until(lambda: cluster.job(job)["worker"])
            psutil.Process(next(each["engine_pid"] for each in workers if each["id"] == planner)).resume()
            until(lambda: (shards := cluster.job(job)["shards"]) and shards["done"] > 1)
            with suppress(ValueError, FileNotFoundError):
                flip(min(cluster.settings.data_dir.glob(f"scratch/{job['id']}.*/frames"), key=os.path.getmtime), 999)
        return until(lambda: (now := cluster.job(job))["finished_at"] and now)

    # Shards this small can all be gone before the second worker wakes.
    failed = next(job for job in (damage_a_shard() for _ in range(20)) if job["error"])
    assert "shard were damaged" in failed["error"]["cause"] and failed["attempts"] == 1


def test_a_drained_worker_finishes_its_job_and_takes_no_more(cluster, workers):
    worker, other = workers
    with frozen(worker["engine_pid"]):
        job = held_by(cluster, worker, other)
        assert cluster.request("POST", f"/v1/workers/{worker['id']}/drain").json()["state"] == "draining"
    assert cluster.finished(job)["worker"] == worker["id"]
    with drained(cluster, worker):
        whole = cluster.finished(cluster.submit(divisible("align")))
        assert (whole["worker"], whole["shards"]) == (other["id"], None)
        with drained(cluster, other):
            waiting = cluster.submit(TINY)
            assert "drained" in waiting["stuck"]
        assert cluster.finished(waiting)["worker"] == other["id"]


def test_a_host_leaves_in_mid_shard_and_joins_again(cluster, workers):
    case, crashes = divisible("align"), cluster.metric("job_crashes_total")
    # A worker that was just drained looks for work only now and then, and could sleep through all the shards.
    until(lambda: len(cluster.finished(cluster.submit(case))["shards"]["workers"]) == len(workers))
    with frozen(*(worker["engine_pid"] for worker in workers)):
        job = cluster.submit(case)
        [planner] = until(lambda: busy(cluster))
        os.kill(planner["engine_pid"], signal.SIGCONT)
        until(lambda: (shards := cluster.job(job)["shards"]) and shards["done"] == shards["total"] - 1)
        [leaver] = [worker for worker in workers if worker["id"] != planner["id"]]
        cluster.stop(name := cluster.host_of(leaver))
    assert [worker["id"] for worker in cluster.workers()] == [planner["id"]]
    cluster.start(name)
    job = cluster.finished(job)
    assert (job["attempts"], cluster.answer(job)) == (2, case.expected)
    assert cluster.metric("job_crashes_total") == crashes


def test_a_worker_frozen_past_its_lease_cannot_touch_the_result(cluster, workers):
    worker, other = workers
    with frozen(worker["engine_pid"]):
        job = held_by(cluster, worker, other)
        os.kill(worker["pid"], signal.SIGSTOP)
    try:  # its engine now finishes, and the result waits in its pipe
        job = cluster.finished(job)
    finally:
        os.kill(worker["pid"], signal.SIGCONT)
    assert (job["worker"], job["attempts"]) == (other["id"], 2)
    assert logged(cluster, "stopped answering", job=job["id"], worker=worker["id"], level="warning")
    with drained(cluster, other):
        cluster.finished(cluster.submit(TINY))
    assert (cluster.job(job), cluster.answer(job)) == (job, TINY.expected)
    assert len(list(cluster.settings.data_dir.glob(f"tables/{job['id']}.*"))) == 1


def test_an_outage_of_redis_costs_a_job_nothing(cluster, workers):
    worker, other = workers
    with frozen(worker["engine_pid"]):
        job = held_by(cluster, worker, other)
        cluster.stop("redis", kill=True)
        time.sleep(0.5)
    until(lambda: logged(cluster, "waiting for Redis", worker=worker["id"]))
    cluster.start("redis")
    job = cluster.finished(job)
    assert (job["attempts"], cluster.answer(job)) == (1, TINY.expected)


def test_cancel_stops_every_shard_in_mid_kernel(cluster, workers):
    long = {"a.fa": random_fasta(16, 500_000)}
    job = cluster.submit(Case("align", {"queries": long, "targets": long}, {"pairing": "all", "cigar": False}))
    until(lambda: len(busy(cluster)) == 2, 60)
    time.sleep(0.5)
    cluster.request("POST", f"/v1/jobs/{job['id']}/cancel")
    until(lambda: not any(is_running(worker["engine_pid"]) for worker in workers), 2)
    assert (cluster.job(job)["status"], cluster.metric("jobs_queued")) == ("cancelled", 0)
    until(lambda: not list(cluster.settings.data_dir.glob("scratch/*")))


@pytest.mark.gpu
def test_a_second_supervisor_stands_by(cluster, lone_gpu_worker):
    cluster.add_host("third")
    until(lambda: logged(cluster, "standing by"))
    standby = psutil.Process(cluster.processes["third"].pid)
    assert not any(child.children() for child in standby.children())
    assert len(cluster.workers()) == 2
    cluster.stop("third")


@pytest.mark.gpu
def test_a_job_that_meets_a_cuda_fault_succeeds_in_a_new_context(cluster, lone_gpu_worker):
    assert "illegal" in probe(cluster, lone_gpu_worker, "fault", signal.SIGUSR1).lower()
    job = cluster.finished(cluster.submit(TINY))
    assert (job["attempts"], job["worker"], cluster.answer(job)) == (2, lone_gpu_worker["id"], TINY.expected)


@pytest.mark.gpu
def test_a_job_that_runs_out_of_device_memory_is_done_in_smaller_batches(cluster, lone_gpu_worker):
    case = Case("kmers", {"reads": {"a.fa": random_fasta(60, 10**6)}}, {})
    roomy = cluster.finished(cluster.submit(case))
    probe(cluster, lone_gpu_worker, "limit", signal.SIGUSR2)
    job = cluster.finished(cluster.submit(case))
    assert (job["status"], job["attempts"], cluster.answer(job)) == ("succeeded", 1, cluster.answer(roomy))
    assert logged(cluster, "out of memory", job=job["id"])


def test_a_crowd_of_waiting_clients_is_answered(cluster, workers):
    [check] = load.waiting_clients(cluster, 150)
    assert check.passed, check


def test_an_endless_request_header_is_cut_off(cluster):
    [check] = load.endless_request_header(cluster, 64)
    assert check.passed, check


def test_a_short_fault_run(cluster, workers):
    if cluster.device == "gpu":
        pytest.skip("nothing restarts the second worker; benchmarks.faults runs on a GPU")
    ends, kills = faults.run_under_faults(cluster, mixture() * 2, Random(1), 0.2, faults.FAULTS)
    assert faults.is_sound(ends), ends
    assert kills.total() > 1, kills


def test_schemathesis_finds_no_server_error(cluster, workers):
    from benchmarks.schema import fuzz

    assert fuzz(cluster, "--phases=fuzzing", "--max-examples=2") == 0
