"""The service on a small disk of its own, where one may be mounted."""

import shutil
import subprocess
from contextlib import suppress

import numpy as np
import pytest

from benchmarks.cluster import until
from benchmarks.service import PATIENCE
from tests.support.harness import Server, expect
from workers.engine.algorithms.kmers.packed import PackedReads
from workers.engine.device import open_device
from workers.engine.kinds.synthetic import Synthetic
from workers.runtime.maintenance.compaction import Compactor
from workers.runtime.pool.private_redis import private_redis
from workers.settings import Settings
from workers.store.backends import directory
from workers.store.backends.space import BALLAST_BYTES, DISK_FULL, Space
from workers.store.durability import aof
from workers.store.store import Store, connect

pytestmark = pytest.mark.privileged

MIB = 2**20


@pytest.fixture
def disk(tmp_path):
    mount = ["mount", "-t", "tmpfs", "-o", "size=300m", "tmpfs", tmp_path]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a small disk")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def fill(disk):
    """As another program might, to the last byte."""
    with (disk / "neighbour").open("ab", buffering=0) as file:
        while shutil.disk_usage(disk).free:
            with suppress(OSError):
                file.write(bytes(MIB))


def send(server, file, **params):
    body = {"inputs": {"reads": [file["id"]]}, "params": {"k": 31} | params}
    return server.post("/v1/jobs/kmers", params={"wait": PATIENCE}, json=body)


def test_a_user_can_delete_their_way_out(disk, one_worker):
    with Server(disk / "data", **one_worker) as server:
        client, file = connect(server.settings), server.upload(f">a\n{Synthetic(1).dna(400_000)}\n")
        pid, jobs = client.info("server")["process_id"], []
        while (sent := send(server, file, keep_kmers=True)).is_success:
            assert sent.json()["status"] == "succeeded"
            jobs.append(sent.json())
        assert "delete old jobs" in expect(507, sent)["detail"]
        assert shutil.disk_usage(disk).free > 200 * MIB and not [*disk.glob("data/tables/*")]

        fill(disk)
        expect(204, server.delete(f"/v1/jobs/{jobs.pop()['id']}"))
        assert server.result(jobs[0]).status_code == 200
        assert client.info("server")["process_id"] == pid

    fill(disk)
    with Server(disk / "data", **one_worker) as server:
        for job in jobs:
            expect(204, server.delete(f"/v1/jobs/{job['id']}"))
        until(lambda: aof.size(disk / "data/redis") < MIB)
        (disk / "neighbour").unlink()
        assert until(lambda: (sent := send(server, file)).is_success and sent).json()["status"] == "succeeded"
        until(lambda: (disk / "data/ballast").stat().st_size == BALLAST_BYTES)


def test_redis_starts_on_a_full_disk_and_keeps_the_room_to_shrink_its_file(disk):
    settings = Settings(data_dir=disk / "data")
    directory.prepare(settings.data_dir)
    space, tables = Space(settings.data_dir), [f"table-{number}" for number in range(20)]

    def tend(store):
        Compactor(store, settings).tend()
        until(lambda: not store.redis.info("persistence")["aof_rewrite_in_progress"])

    with private_redis(settings):
        store = Store(settings)
        store.redis.mset(dict.fromkeys(tables, bytes(MIB)))
        space.take_ballast()
        fill(disk)
        store.redis.delete(tables.pop())
        tend(store)
        space.make_headroom()

    for _ in range(2):  # the second time, the headroom is there already
        fill(disk)
        with private_redis(settings):
            assert connect(settings).exists(*tables) == len(tables)

    with private_redis(settings):
        store = Store(settings)
        store.redis.delete(*tables)
        tend(store)
        until(lambda: aof.size(disk / "data/redis") < MIB)
        until(lambda: tend(store) or space.ballast() == BALLAST_BYTES)


def test_the_reserve_is_kept_from_jobs_and_their_tables(settings, monkeypatch):
    results = Store(settings).results
    assert results.room() > 0
    monkeypatch.setattr("workers.engine.host.disk.RESERVED_BYTES", 2**60)
    assert results.room() < 0
    with pytest.raises(OSError) as refused:
        results.check_room()
    assert refused.value.errno in DISK_FULL


def test_the_reserve_is_kept_from_a_scratch_file(tmp_path, monkeypatch):
    monkeypatch.setattr("workers.engine.host.disk.RESERVED_BYTES", 2**60)
    with PackedReads(open_device("cpu"), 8, tmp_path) as reads, pytest.raises(OSError) as refused:
        reads._write(np.zeros((8, 2), np.uint64))
    assert refused.value.errno in DISK_FULL
