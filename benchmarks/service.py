"""The service under test."""

import os
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from app.cli.client import Client
from app.cli.console import CommandError
from benchmarks.host import listeners
from workers.settings import Settings

SEQWARP = sys.executable, "-m", "app"
PATIENCE = 600
"""Seconds to wait for anything. A worker's first start compiles its kernels."""


@contextmanager
def private_service(cpu_workers: int | None) -> Iterator[Settings]:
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
                yield Settings(url=f"http://127.0.0.1:{port}", api_key=key)
            finally:
                server.terminate()


@dataclass(frozen=True)
class Service:
    client: Client
    device: str
    """`gpu` or `cpu`."""
    settings: Settings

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
        return listeners(self.client.url.port or 80) if self.client.is_local else []


@contextmanager
def connect(device: str) -> Iterator[Service]:
    """To the server at SEQWARP_URL, or else to one started for the purpose."""
    with ExitStack() as stack:
        settings = Settings()
        if "url" not in settings.model_fields_set:
            settings = stack.enter_context(private_service(1 if device == "cpu" else None))
        yield Service(stack.enter_context(closing(Client(settings))), device, settings)
