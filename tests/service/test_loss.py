"""A Redis that has lost data is refused until someone accepts the loss."""

import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import pytest

from benchmarks.cluster import until
from tests.support.harness import Server, expect, refusal
from tests.support.lims import bearer, make_key
from tests.support.mishaps import IDLE, NO_GPU, command, cut, listed, url_of
from workers.runtime.maintenance import doctor, salvage
from workers.runtime.pool.private_redis import private_redis
from workers.settings import Settings
from workers.store.durability import aof
from workers.store.errors import LostDataError
from workers.store.store import Store, connect


def increment(data_dir):
    [path] = data_dir.glob("redis/appendonlydir/*.incr.aof")
    return path


def garble(path):
    content = path.read_bytes()
    at = content.index(b"*1\r\n$5\r\nMULTI", len(content) * 6 // 10)
    path.write_bytes(content[:at] + b"?" + content[at + 1 :])


LOSSES = {
    "cut": lambda root: cut(increment(root), 0.6),
    "emptied": lambda root: cut(increment(root), 0),
    "garbled": lambda root: garble(increment(root)),
    "increment removed": lambda root: increment(root).unlink(),
    "manifest removed": lambda root: next(root.glob("redis/*/*.manifest")).unlink(),
    "manifest cut": lambda root: cut(next(root.glob("redis/*/*.manifest")), 0.55),
    "removed": lambda root: shutil.rmtree(root / "redis"),
}


@pytest.fixture(scope="module")
def used(tmp_path_factory):
    """Ten jobs, and a key that was made before them and revoked after."""
    with Server(tmp_path_factory.mktemp("used"), *IDLE, **NO_GPU) as server:
        key = make_key(server)
        jobs = {server.submit(f">a\n{'ACGT' * (n + 1)}\n", wait=0)["id"] for n in range(10)}
        expect(204, server.delete(f"/v1/keys/{key['id']}"))
    return SimpleNamespace(root=server.settings.data_dir, key=key["key"], jobs=jobs)


@pytest.fixture
def root(used, tmp_path):
    return shutil.copytree(used.root, tmp_path / "data")


def contents(root):
    return sorted(path.read_bytes() for path in root.glob("**/files/*"))


def test_a_cut_file_is_refused_until_the_loss_is_accepted(used, root):
    LOSSES["cut"](root)
    assert "seqwarp recover" in refusal("serve", "--port", "0", data_dir=root)
    assert "revoked again: 1" in command("recover", data_dir=root)
    with Server(root, *IDLE, **NO_GPU) as server:
        assert set() < (jobs := listed(server, "jobs")) < used.jobs
        expect(401, server.get("/v1/jobs", headers=bearer(used.key)))
    assert len([*root.glob("recovered/*/files/*")]) == len(used.jobs - jobs)


@pytest.mark.parametrize("loss", LOSSES)
def test_each_loss_is_noticed_and_recovery_destroys_nothing(used, root, loss):
    LOSSES[loss](root)
    settings = Settings(data_dir=root, redis_url=None)
    with pytest.raises(LostDataError, match="seqwarp recover"), private_redis(settings):
        Store(settings)
    left = {path.name: path.read_bytes() for path in root.glob("redis/*/*")}
    salvaged = salvage.recover(settings)
    assert contents(root) == contents(used.root)
    assert {path.name: path.read_bytes() for path in salvaged.folder.glob("redis/*/*")} == left
    with private_redis(settings):
        store = Store(settings)
        assert store.keys.find(used.key) is None
        assert len(store.jobs.find_all(used.jobs)) == len([*root.glob("files/*")])
        assert ("manifest" in loss) == (salvaged.set_aside == 0)


@pytest.mark.parametrize("loss", ["cut", "removed"])
def test_the_doctor_notices_and_putting_the_data_back_is_enough(used, root, loss):
    LOSSES[loss](root)
    settings = Settings(data_dir=root, redis_url=None)
    with patch.object(doctor, "find_gpus", list), patch.object(doctor, "_self_test"):
        [fault] = [each for each in doctor.examine(settings) if each.verdict == "FAULT"]
    assert fault.subject == "Redis" and "seqwarp recover" in fault.detail
    shutil.copytree(used.root / "redis", root / "redis", dirs_exist_ok=True)
    assert salvage.recover(settings) is None


def test_format_1_without_its_redis_is_refused(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("stored") / "0.1.0.zip", tmp_path)
    shutil.rmtree(tmp_path / "data/redis")
    with pytest.raises(LostDataError), private_redis(Settings(data_dir=tmp_path / "data", redis_url=None)):
        pass


def test_a_shared_redis_that_comes_back_with_less_gets_no_request_until_the_loss_is_accepted(used, root):
    settings = Settings(data_dir=root, redis_url=None)
    shared = settings.model_copy(update={"redis_url": url_of(settings)})
    with private_redis(settings), Server(root, command="api", SEQWARP_REDIS_URL=shared.redis_url) as server:
        pid = connect(settings).info("server")["process_id"]
        os.kill(pid, signal.SIGSTOP)
        LOSSES["cut"](root)
        os.kill(pid, signal.SIGKILL)
        until(lambda: "has lost data" in expect(503, server.get("/v1/jobs", headers=bearer(used.key)))["detail"])
        assert salvage.recover(shared).revoked_again == 1
        expect(401, server.get("/v1/jobs", headers=bearer(used.key)))
        assert listed(server, "jobs") < used.jobs


def test_no_part_of_a_transaction_that_a_power_cut_tore_ever_happens(root):
    settings = Settings(data_dir=root, redis_url=None)
    torn = b"".join(map(aof.encode, [[b"MULTI"], [b"SET", b"first", b"1"], [b"SET", b"second", b"2"]]))[:-5]
    with increment(root).open("ab") as file:
        file.write(torn)
    for _ in range(2):
        with private_redis(settings):
            store = Store(settings)
            store.transact(lambda tx: tx.writes.set("later", 1))
            assert not store.redis.exists("first", "second")
