import json
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import psutil
import pytest

from workers.engine.contract.errors import DeviceError, OverBudgetError, SelfTestError
from workers.engine.device import open_device
from workers.engine.device.buffers import BufferPool
from workers.engine.device.headers import SOURCES, modules_of
from workers.engine.device.launch import NVRTC_OPTIONS, CudaModule
from workers.engine.device.resident import ResidentCache
from workers.engine.host import resources as host
from workers.engine.kinds import KINDS
from workers.engine.kinds import self_test as self_test_module
from workers.engine.kinds.self_test import CPU_DIGESTS, digest, self_test


def compiled(module, architecture):
    """NVRTC's log, and the binary."""
    from cuda.bindings import nvrtc

    options = [option.encode() for option in (*NVRTC_OPTIONS, f"-arch={architecture}")]
    _, program = nvrtc.nvrtcCreateProgram(module.source.encode(), b"", 0, [], [])
    nvrtc.nvrtcCompileProgram(program, len(options), options)
    log, binary = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]), bytearray(nvrtc.nvrtcGetCUBINSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcGetCUBIN(program, binary)
    return log.strip(b"\0").decode(), binary


@pytest.mark.gpu
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("source", SOURCES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_every_kernel_compiles(source, architecture):
    modules = modules_of(source)
    assert modules[0].header_path.read_text() == modules[0].header, "run python -m workers.engine.device.headers"
    for module in modules:
        log, binary = compiled(module, architecture)
        assert log == ""
        assert module.signatures
        assert all(f".text.{kernel}".encode() in binary for kernel in module.signatures)


def test_a_compile_error_names_its_true_line(tmp_path):
    (tmp_path / "shared.cuh").write_text("#pragma once\n\nconstexpr int TWICE = 2 * SIZE;\n")
    includes = '#include "generated/k.cuh"\n' + '#include "shared.cuh"\n' * 2
    (tmp_path / "k.cu").write_text(includes + "KERNEL fill(u64* out) {\n*out = TWICE + MISSING; }")
    log, _ = compiled(CudaModule(tmp_path / "k.cu", SIZE=1), "sm_90")
    assert log.startswith('k.cu(5): error: identifier "MISSING"')


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ({"out": np.zeros(4, np.int64), "size": 1}, "contiguous array of uint64"),
        ({"out": np.zeros(4, np.uint64)[::2], "size": 1}, "contiguous array of uint64"),
        ({"out": np.zeros(4, np.uint64), "size": 2**31}, "out of bounds"),
        ({"out": np.zeros(4, np.uint64)}, "takes out, size, not out"),
        ({"out": np.zeros(4, np.uint64), "size": 1, "step": 1}, "takes out, size, not out, size, step"),
    ],
)
def test_launches_check_their_arguments(tmp_path, arguments, error):
    (tmp_path / "k.cu").write_text("KERNEL fill(u64* __restrict__ out,\n i32 size) {}")
    with pytest.raises((TypeError, OverflowError), match=error):
        CudaModule(tmp_path / "k.cu").launch("fill", 1, **arguments)


@pytest.mark.parametrize("kind", KINDS)
def test_the_stored_digests_are_the_cpus(cpu, kind):
    found, stored = digest(KINDS[kind], cpu), json.loads(CPU_DIGESTS.read_text())
    assert found == stored[kind], "if the change is meant, run `python -m workers.engine.kinds.self_test`"


def test_a_card_must_give_the_stored_result_or_the_cpus(monkeypatch):
    card = SimpleNamespace(backend="cuda", description="A card")
    monkeypatch.setattr(self_test_module, "digest", lambda _, device: "new")
    self_test(card, "kmers")
    monkeypatch.setattr(self_test_module, "digest", lambda _, device: device.backend)
    with pytest.raises(SelfTestError, match="A card fails its self-test: wrong result for kmers"):
        self_test(card, "kmers")


def test_self_test(device):
    self_test(device)
    used, total = device.memory()
    assert 0 < used < total


@pytest.mark.parametrize("name", ["gpu", "cuda:x", "cuda:99"])
def test_an_unusable_device_says_why(name):
    with pytest.raises(DeviceError, match=name):
        open_device(name)


def test_map_keeps_order_and_looks_a_bounded_way_ahead(device):
    pulled, second_done = [], threading.Event()

    def task(i):
        if i == 0:
            assert second_done.wait(10)
        second_done.set()
        return i

    results = device.map(task, (pulled.append(i) or i for i in range(100)))
    assert next(results) == 0
    assert len(pulled) <= device.threads + 2
    assert list(results) == list(range(1, 100))


def test_a_buffer_returns_only_after_its_last_view():
    pool = BufferPool(limit=2)
    view = pool.take(100)[10:20].view(np.uint16)
    address = view.ctypes.data - 10
    other = pool.take(100)
    assert other.ctypes.data != address
    assert pool.owns(view)
    assert not pool.owns(pool.take(100))  # a third is over the limit
    del view
    assert pool.take(50).ctypes.data == address


def test_the_least_recently_used_reference_goes_first():
    cache, built = ResidentCache(capacity=25), []
    for key, size in [("a", 10), ("b", 10), ("a", 10), ("c", 10), ("huge", 26), ("a", 10), ("b", 10)]:
        cache.get(key, lambda key=key, size=size: built.append(key) or SimpleNamespace(nbytes=size))
    assert built == ["a", "b", "c", "huge", "b"]


def test_a_job_that_runs_out_of_memory_is_tried_with_less(device):
    whole, warnings = (device.memory_budget, device.threads), []

    def needing(most):
        device.xp.empty(1 if device.memory_budget <= most else 1 << 60, np.uint8)
        return device.memory_budget

    assert device.within_memory(lambda: needing(whole[0] // 10), warnings.append) == whole[0] // 16
    assert len(warnings) == 2
    with pytest.raises(DeviceError, match="too little free memory"):
        device.within_memory(lambda: needing(0), warnings.append)
    assert (device.memory_budget, device.threads) == whole


def test_input_that_only_a_retry_finds_too_large_is_not_at_fault(device):
    def job(*errors):
        return device.within_memory(Mock(side_effect=errors), print)

    with pytest.raises(DeviceError, match=r"too little free memory.*too large"):
        job(MemoryError, OverBudgetError("too large"))
    with pytest.raises(OverBudgetError):
        job(OverBudgetError("too large"))


def test_a_thread_keeps_its_stream_through_a_workspace(gpu):
    before = gpu.xp.cuda.get_current_stream().ptr
    with gpu.workspace(1000):
        assert gpu.xp.cuda.get_current_stream().ptr == before != 0


def test_an_urgent_devices_kernels_go_first_on_all_its_threads(gpu):
    def priority(_):
        return gpu.xp.cuda.get_current_stream().priority

    def priorities():
        urgent = open_device("cuda:0", threads=2, urgent=True)
        return [priority(0), *urgent.map(priority, range(4))]

    with ThreadPoolExecutor(1) as lane:
        assert lane.submit(priorities).result() == [-1] * 5
    assert priority(0) == 0


def test_a_gpu_keeps_only_part_of_its_budget_between_jobs(gpu, monkeypatch):
    pool = gpu.xp.get_default_memory_pool()
    gpu.release()
    monkeypatch.setattr(gpu, "memory_budget", 1 << 30)
    for size, is_kept in (1 << 28, True), (3 << 28, False):
        gpu.xp.empty(size, "u1")
        gpu.trim()
        assert (pool.total_bytes() >= size) == is_kept


def test_an_idle_device_gives_back_its_buffers(device):
    buffers = [pool.take(30 << 20) for pool in (device.buffers["text"], device.staging) for _ in range(4)]
    for buffer in buffers:
        buffer.fill(1)
    del buffers, buffer
    held = psutil.Process().memory_info().rss
    device.release()
    assert psutil.Process().memory_info().rss < held - (100 << 20)


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        ("0::/slurm/job", {"slurm/memory.max": 2**28, "slurm/job/memory.max": "max", "slurm/cpu.max": "50000 100000"}),
        (
            "4:memory:/docker/abc\n2:cpu,cpuacct:/docker/abc",
            {"memory/memory.limit_in_bytes": 2**28, "cpu/cpu.cfs_quota_us": 100_000, "cpu/cpu.cfs_period_us": 100_000},
        ),
    ],
    ids=["v2", "v1 in a container"],
)
def test_cgroup_limits(tmp_path, membership, files):
    paths = {"proc/self/cgroup": membership} | {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in paths.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert (host.cores(tmp_path), host.memory(tmp_path)) == (1, 2**28)
    assert host.memory(tmp_path / "no cgroups") == psutil.virtual_memory().total
