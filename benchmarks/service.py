"""The service under test."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from app.cli.console import CommandError
from benchmarks.host import listeners
from seqwarp import Client
from seqwarp.connection import is_loopback

SEQWARP = sys.executable, "-m", "app"
PATIENCE = 600
"""Seconds to wait for anything. A worker's first start compiles its kernels."""


class Address(NamedTuple):
    url: str
    key: str | None


@contextmanager
def private_service(cpu_workers: int | None) -> Iterator[Address]:
    """Start `seqwarp serve` on a temporary data directory, and yield what its clients need."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    key = secrets.token_hex()
    with TemporaryDirectory(prefix="seqwarp-") as data_dir:
        command = [*SEQWARP, "serve", f"--port={port}", f"--data-dir={data_dir}"]
        command += [] if cpu_workers is None else [f"--cpu-workers={cpu_workers}"]
        environment = os.environ | {"SEQWARP_API_KEY": key, "SEQWARP_REDIS_URL": "", "SEQWARP_LOG_LEVEL": "warning"}
        environment["SEQWARP_SHARE_GPUS"] = "true"
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) as server:
            try:
                while not listeners(port):
                    with suppress(subprocess.TimeoutExpired):
                        raise CommandError(f"the server exited with status {server.wait(0.1)}")
                yield Address(f"http://127.0.0.1:{port}", key)
            finally:
                server.terminate()


@dataclass(frozen=True)
class Service:
    client: Client
    device: str
    """`gpu` or `cpu`."""
    address: Address

    def workers(self) -> list[dict[str, Any]]:
        pool = self.client.request("GET", "/v1/workers").json()["items"]
        return [worker for worker in pool if worker["queue"] == self.device]

    def await_worker(self, timeout: float) -> str:
        """Return the device of the first worker to be warm."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            workers = self.workers()
            if ready := [worker for worker in workers if worker["state"] in ("idle", "busy")]:
                return str(ready[0]["device"])
            if workers and all(worker["state"] == "failed" for worker in workers):
                raise CommandError(f"the {self.device} worker failed: {workers[0]['error']}")
            time.sleep(0.1)
        raise CommandError(f"no {self.device} worker was ready in {timeout:g} s")

    def worker_processes(self) -> list[list[psutil.Process]]:
        """Both processes of each worker on this host."""
        local = (worker for worker in self.workers() if worker["host"] == socket.gethostname())
        pairs = ([worker["pid"], worker["engine_pid"]] for worker in local)
        return [[psutil.Process(pid) for pid in pair if pid and psutil.pid_exists(pid)] for pair in pairs]

    def api_processes(self) -> list[psutil.Process]:
        """None, if the API is on another host."""
        url = self.client.url
        return listeners(url.port or 80) if is_loopback(url.host) else []


@contextmanager
def connect(device: str) -> Iterator[Service]:
    """To the server at SEQWARP_URL, or else to one started for the purpose."""
    with ExitStack() as stack:
        if url := os.environ.get("SEQWARP_URL"):
            address = Address(url, os.environ.get("SEQWARP_API_KEY"))
        else:
            address = stack.enter_context(private_service(1 if device == "cpu" else None))
        yield Service(stack.enter_context(Client(*address)), device, address)
