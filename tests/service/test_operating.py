"""What whoever runs the service meets: the doctor, leases, and a store that is full."""

import os
import subprocess
import sys
from contextlib import ExitStack
from uuid import uuid4

import pytest
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import READS, expect, refusal, start
from tests.support.lims import operator
from workers.engine.device import open_device
from workers.engine.host import disk
from workers.engine.host.gpus import Gpu, find_gpus
from workers.runtime.maintenance import doctor
from workers.runtime.pool import supervisor
from workers.runtime.pool.leases import lease_gpu
from workers.settings import Settings
from workers.store.backends import blobs, directory
from workers.store.store import Store

GONE = Gpu(f"GPU-{uuid4()}", "H100")


def shared(settings):
    return {"SEQWARP_REDIS_URL": f"unix://{directory.redis_socket(settings.data_dir)}"}


def test_the_doctor_passes_a_sound_host_and_leaves_no_trace(tmp_path):
    with start("doctor", data_dir=tmp_path / "new", stdout=subprocess.PIPE) as process:
        report = process.communicate(timeout=PATIENCE)[0]
    assert process.returncode == 0, report
    assert report.count("passes its self-test") == max(len(find_gpus()), 1)
    assert list(tmp_path.iterdir()) == []


def test_the_doctor_explains_each_fault(settings, monkeypatch):
    Store(settings).redis.config_set("appendfsync", "everysec")
    monkeypatch.setattr(doctor, "find_gpus", lambda: [GONE])
    monkeypatch.setattr(disk, "RESERVED_BYTES", sys.maxsize)
    findings = doctor.examine(settings.model_copy(update={"redis_url": shared(settings)["SEQWARP_REDIS_URL"]}))
    found = {each.subject: each.detail for each in findings if each.verdict == "FAULT"}
    assert "is full" in found["Data directory"]
    assert "`appendfsync always`" in found["Redis"] and "cuda:0" in found[GONE.uuid]


def test_a_worker_with_another_data_directory_is_refused(settings, tmp_path_factory):
    Store(settings)
    message = refusal("worker", data_dir=tmp_path_factory.mktemp("unmounted"), environment=shared(settings))
    assert (settings.data_dir / "id").read_text().strip() in message


def test_a_card_has_one_worker_and_the_next_supervisor_takes_over(settings, monkeypatch, capfd):
    monkeypatch.setattr(supervisor, "find_gpus", lambda: [GONE])
    pool, programs = Store(settings).pool, supervisor.plan_workers(settings, None)
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(supervisor.supervise(programs))
        [holder] = until(pool.workers)
        second.enter_context(supervisor.supervise(programs))
        until(lambda: "standing by" in capfd.readouterr().err)
        assert [worker.pid for worker in pool.workers()] == [holder.pid]
        first.close()
        [heir] = until(pool.workers)
        assert (heir.id, heir.pid != holder.pid) == (holder.id, True)


def test_two_services_share_a_card_only_if_told_to(tmp_path):
    one, other = (Settings(data_dir=tmp_path / name, share_gpus=False) for name in "ab")
    for each in (one, other):
        directory.prepare(each.data_dir)
    with lease_gpu(one, GONE):
        assert lease_gpu(other, GONE) is None
        assert lease_gpu(one.model_copy(update={"share_gpus": True}), GONE) is None
        lease_gpu(other.model_copy(update={"share_gpus": True}), GONE).close()
    lease_gpu(other, GONE).close()


def test_cpu_workers_divide_what_a_lone_one_would_use():
    def shares(workers, **told):
        programs = supervisor.plan_workers(Settings(**told), workers).values()
        return [(own.threads, own.memory_budget) for own, gpu in (each.args for each in programs) if not gpu]

    lone = open_device("cpu")
    assert shares(1, threads=None, memory_budget=None) == [(lone.threads, lone.memory_budget)]
    assert shares(2, threads=None, memory_budget=None) == [((lone.threads + 1) // 2, lone.memory_budget // 2)] * 2
    assert shares(2, threads=3, memory_budget=2**30) == [(3, 2**30)] * 2


def test_a_full_redis_refuses_new_jobs_while_old_ones_can_be_deleted(server):
    job, client = server.submit(), Store(server.settings).redis
    client.set("ballast", os.urandom(40 << 20))
    try:
        client.config_set("maxmemory", int(client.info("memory")["used_memory"] * 1.07))
        refused = until(lambda: (sent := server.post("/v1/jobs/kmers", files={"reads": READS})).is_error and sent)
        assert "Redis is full" in expect(507, refused)["detail"]
        expect(204, server.delete(f"/v1/jobs/{job['id']}"))
    finally:
        client.config_set("maxmemory", 0)
        client.delete("ballast")


def test_the_end_of_the_disk_is_left_to_redis(settings, monkeypatch):
    upload = Store(settings).files.begin("reads.fa")
    monkeypatch.setattr(disk, "RESERVED_BYTES", sys.maxsize)
    with pytest.raises(OSError) as refused:
        upload.append([memoryview(b"ACGT")])
    assert refused.value.errno in blobs.DISK_FULL


def test_only_an_operator_drains(server):
    [worker] = server.workers()
    expect(403, server.post(f"/v1/workers/{worker['id']}/drain"))
    expect(404, server.post("/v1/workers/nobody/drain", headers=operator(server)))


def test_metrics_follow_a_job_and_tell_only_the_first_project_of_kinds(server):
    [worker] = server.workers()
    wanted = [
        ("seqwarp_jobs_queued", worker["queue"]),
        ("seqwarp_jobs_running",),
        ("seqwarp_workers", worker["queue"], "busy"),
        ("seqwarp_worker_busy", worker["device"], worker["gpu"] or "", worker["id"]),
        ("seqwarp_jobs_ended_total", "kmers", "succeeded"),
    ]

    def read():
        families = text_string_to_metric_families(server.get("/metrics", headers=operator(server)).text)
        found = {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}
        return [found.get(sample, 0) for sample in wanted]

    *_, ended = read()
    with server.stalled():
        jobs = server.running_job(), server.submit(wait=0)
        assert read() == [1, 1, 1, 1, ended]
    for job in jobs:
        server.job(job, wait=PATIENCE)
    assert read() == [0, 0, 0, 0, ended + 2]
    seen_by_a_project = server.get("/metrics").text
    assert "seqwarp_workers" in seen_by_a_project and "kmers" not in seen_by_a_project
