"""Whether this host can work, and if not, why. It makes no data directory, and changes no record."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import redis

from workers.engine.contract.errors import DeviceError
from workers.engine.host import resources as host
from workers.engine.host.gpus import Gpu, find_gpus
from workers.runtime.pool.engine_process import Crash, EngineProcess
from workers.runtime.pool.leases import lease_gpu
from workers.runtime.pool.private_redis import any_redis, find_server
from workers.settings import Settings
from workers.store.backends import directory
from workers.store.backends.blobs import Blobs
from workers.store.backends.database import why_not_durable
from workers.store.backends.space import Space
from workers.store.errors import SetupError, StoreFullError
from workers.store.output.results import check_redis_room, redis_memory
from workers.store.store import check_server

_MAX_CLOCK_SKEW = 2
_NVIDIA_VENDOR, _DISPLAY_CLASS = "0x10de", "0x03"


class Finding(NamedTuple):
    verdict: Literal["ok", "warning", "FAULT"]
    subject: str
    detail: str


def examine(settings: Settings, verify: bool = False) -> Iterator[Finding]:
    yield Finding("ok", "Host", f"{host.cores()} cores and {_gib(host.memory())} of memory")
    yield _check("Data directory", partial(_data_directory, settings.data_dir))
    yield from _store(settings, verify)
    try:
        gpus = find_gpus()
    except DeviceError as error:
        yield Finding("FAULT", "GPU", str(error))
        return
    for gpu in gpus:
        yield _check(gpu.uuid, partial(_self_test, settings, gpu))
    if not gpus:
        yield Finding("warning", "GPU", f"{_why_no_gpu()}, so jobs run on the CPU")
        yield _check("CPU", partial(_self_test, settings, None))


def _check(subject: str, describe: Callable[[], str]) -> Finding:
    try:
        return Finding("ok", subject, describe())
    except (OSError, DeviceError, StoreFullError, redis.RedisError) as error:
        return Finding("FAULT", subject, str(error))


def _gib(size: int) -> str:
    return f"{size / 2**30:,.1f} GiB"


def _data_directory(root: Path) -> str:
    nearest = next(folder for folder in (root, *root.parents) if folder.exists())
    directory.check(root)
    try:
        with tempfile.TemporaryDirectory(dir=nearest) as name:
            directory.claim(Path(name)).close()
    except OSError as error:
        raise SetupError(f"{nearest} must allow writes, hard links and locks: {error.strerror or error}") from error
    space = Space(nearest)
    if space.spare() < 0:
        raise SetupError(f"the disk of {root} is full, so new jobs are refused: delete old jobs or files")
    return f"{root}, with {_gib(space.free())} free"


def _store(settings: Settings, verify: bool) -> Iterator[Finding]:
    root = settings.data_dir
    if not (settings.redis_url or (root / "format").exists()):
        yield _check("Redis", lambda: f"`seqwarp serve` starts {find_server()}")
        if verify:
            yield Finding("FAULT", "Store", f"{root} is not a data directory, so there is nothing to verify")
        return
    try:
        with any_redis(settings) as client:
            version = check_server(client, root)
            yield _check("Redis", partial(_redis, client, version))
            if verify:
                yield from _verify(client, root)
    except OSError as error:
        yield Finding("FAULT", "Redis", str(error))


def _redis(client: redis.Redis, version: str) -> str:
    if cause := why_not_durable(client):
        raise SetupError(cause)
    check_redis_room(client)
    seconds, microseconds = client.time()
    if (skew := abs(seconds + microseconds / 1e6 - time.time())) > _MAX_CLOCK_SKEW:
        raise SetupError(f"its clock and this host's are {skew:.0f} s apart, and leases need them synchronised")
    memory = redis_memory(client)
    return f"version {version}, using {_gib(memory.used)} of {_gib(memory.total)}"


def _verify(client: redis.Redis, root: Path) -> Iterator[Finding]:
    from workers.store.durability.verification import Verifier  # which loads the engine

    verifier, faults = Verifier(client, Blobs(root)), 0
    for damage in verifier.damage():
        faults += 1
        yield Finding("FAULT", "Store", damage)
    read = f"{verifier.files:,} uploaded files and {verifier.tables:,} tables"
    yield (
        Finding("FAULT", "Store", f"{faults:,} damaged, of {read}")
        if faults
        else Finding("ok", "Store", f"{read} are sound")
    )
    if unchecked := verifier.unchecked_tables:
        yield Finding(
            "warning", "Store", f"{unchecked:,} tables from 0.1.0 have no checksums, so only their form was checked"
        )


def _why_no_gpu() -> str:
    if (wanted := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return f"CUDA_VISIBLE_DEVICES={wanted!r} names no card"
    for device in Path("/sys/bus/pci/devices").glob("*"):
        vendor, sort = ((device / name).read_text() for name in ("vendor", "class"))
        if vendor.startswith(_NVIDIA_VENDOR) and sort.startswith(_DISPLAY_CLASS):
            return "the host has an NVIDIA card, but no driver is loaded (or, in a container, passed in)"
    return "the host has no NVIDIA card"


def _self_test(settings: Settings, gpu: Gpu | None) -> str:
    """In the very process that a worker would start."""
    with ExitStack() as stack:
        if gpu:
            if not (lease := lease_gpu(settings, gpu)):
                return f"{gpu.model} has a worker, whose state is in its service's /v1/workers"
            stack.enter_context(lease)
        engine = EngineProcess(settings, gpu.uuid if gpu else None, test_all=True)
        stack.callback(engine.kill)
        while not engine.report:
            if isinstance(ending := engine.wait(1), Crash):
                raise DeviceError(ending.cause)
        return f"{engine.report.device}, with {_gib(engine.report.memory.total)}, passes its self-test"
