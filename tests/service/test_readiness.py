from multiprocessing import Pipe

import pytest

from benchmarks.cluster import until
from workers.engine.contract.errors import SelfTestError
from workers.engine.device import jit, open_device
from workers.engine.kinds.self_test import READER
from workers.runtime.pool import engine_main, readiness
from workers.runtime.pool.engine_process import Crash
from workers.runtime.pool.readiness import Readiness
from workers.settings import Settings


@pytest.fixture
def cpu():
    return open_device("cpu", threads=1)


@pytest.fixture
def tested(monkeypatch, tmp_path):
    """The parts that are tested, on a host that has no verdicts yet."""
    parts = []
    monkeypatch.setattr(readiness, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(readiness, "self_test", lambda _, part: parts.append(part))
    return parts


def fail(*_):
    raise SelfTestError("wrong result for match")


def test_a_job_waits_for_its_own_kind_alone_and_a_restart_for_none(cpu, tested):
    first = Readiness(cpu, None)
    first.require("kmers")
    first.require("kmers")
    assert (first.has_passed("kmers"), first.has_passed("match")) == (True, False)

    restarted = Readiness(cpu, None)
    restarted.retry_failures()
    restarted.require("kmers")
    assert tested == ["kmers", READER]


def test_another_card_or_driver_is_tested_for_itself(cpu, tested):
    Readiness(cpu, "GPU-1").require("kmers")
    assert not Readiness(cpu, "GPU-2").has_passed("kmers")
    cpu.versions = ("a newer driver",)
    assert not Readiness(cpu, "GPU-1").has_passed("kmers")


def test_a_device_that_failed_takes_no_job_until_it_passes(cpu, tested, monkeypatch, tmp_path):
    with monkeypatch.context() as broken:
        broken.setattr(readiness, "self_test", fail)
        with pytest.raises(SelfTestError):
            Readiness(cpu, None).require("match")

        ours, theirs = Pipe()
        broken.setenv("CUDA_VISIBLE_DEVICES", "")
        broken.setattr(engine_main.signal, "pause", lambda: None)
        engine_main.main([theirs], Settings(data_dir=tmp_path), None, test_all=False)
        assert ours.recv() == Crash("wrong result for match")

    Readiness(cpu, None).retry_failures()
    assert Readiness(cpu, None).has_passed("match")


def test_other_processes_test_the_kinds_that_no_job_has_asked_for(cpu, monkeypatch, tmp_path):
    (folder := tmp_path / jit.cache_folder().name).mkdir()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(readiness, "cache_folder", lambda: folder)
    monkeypatch.setattr(readiness, "self_test", fail)  # in this process alone
    monkeypatch.setattr(readiness, "PARTS", (READER, "kmers"))
    monkeypatch.setattr(readiness.host, "cores", lambda: 4)
    waiting = Readiness(cpu, None)
    waiting.test_ahead()
    until(lambda: waiting.has_passed("kmers"))
    waiting.require("kmers")
