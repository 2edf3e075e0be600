"""A pool on this machine, as several hosts would run it: Redis, the API and each host's workers are started apart."""

import json
import os
import re
import secrets
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import httpx
import psutil
import redis

from benchmarks.cases import Answer, Case
from benchmarks.service import PATIENCE, SEQWARP
from workers.runtime.pool.private_redis import find_server
from workers.settings import Settings
from workers.store.backends.database import DURABLE

T = TypeVar("T")
Json = dict[str, Any]


def until(check: Callable[[], T | None], seconds: float = PATIENCE) -> T:
    """The first truthy value that `check` gives."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"nothing came of {seconds:g} s of waiting")
        time.sleep(0.02)
    return value


class Cluster(ExitStack):
    """Keywords are settings for all its processes. Requests are tried again while the service is down."""

    def __init__(self, device: str = "cpu", **settings: object) -> None:
        super().__init__()
        self.device, self.root = device, Path(self.enter_context(TemporaryDirectory(prefix="seqwarp-")))
        shared = {
            "data_dir": self.root / "data",
            "redis_url": f"unix://{self.root}/redis",
            "api_key": secrets.token_hex(),
            "share_gpus": True,
        }
        self.settings = Settings.model_validate(shared)
        self.redis = self.enter_context(redis.Redis.from_url(str(shared["redis_url"])))
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("SEQWARP_")}
        self.environment |= _variables(shared | settings) | ({"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {})
        self.headers = {"Authorization": f"Bearer {self.settings.api_key}"}
        self.url: str | None = None
        self.processes: dict[str, subprocess.Popen[str]] = {}
        self._programs: dict[str, tuple[Sequence[str], Mapping[str, str]]] = {}
        self._uploaded: dict[Case, dict[str, list[str]]] = {}
        self._log = self.enter_context((self.root / "log").open("a"))
        self._http = self.enter_context(httpx.Client(headers=self.headers, timeout=PATIENCE, trust_env=False))

    def __enter__(self) -> "Cluster":
        options = {"dir": self.root, "logfile": "redis.log", "port": 0, "unixsocket": self.root / "redis", **DURABLE}
        words = (word for name, value in options.items() for word in (f"--{name}", str(value)))
        with ExitStack() as undo:
            undo.push(self)
            self.launch("redis", [find_server(), *words])
            self.launch("api", [*SEQWARP, "api", "--port=0"])
            undo.pop_all()
        return self

    def add_host(self, name: str, **settings: object) -> None:
        self.launch(name, [*SEQWARP, "worker"], **settings)

    @property
    def hosts(self) -> list[str]:
        return sorted(self.processes.keys() - {"api", "redis"})

    def host_of(self, worker: Json) -> str:
        family = {process.pid for process in psutil.Process(worker["engine_pid"]).parents()}
        return next(name for name in self.hosts if self.processes[name].pid in family)

    def launch(self, name: str, command: Sequence[str], **settings: object) -> None:
        self._programs[name] = command, _variables(settings)
        self.start(name)
        self.callback(self.stop, name)

    def start(self, name: str) -> None:
        command, own = self._programs[name]
        process = self.processes[name] = subprocess.Popen(
            command,
            cwd=Path(__file__).parents[1],
            env={**self.environment, **own},
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
        )
        if name == "redis":
            until(self._redis_answers)
        elif name == "api" and process.stdout:
            if not (address := re.search(r"http://\S+", process.stdout.readline())):
                raise OSError(f"the API did not start: {(self.root / 'log').read_text()[-2000:]}")
            self.url = address[0]

    def stop(self, name: str, kill: bool = False) -> None:
        """`kill` ends all that it started at the same moment, as a power cut would."""
        if name == "api":
            self.url = None
        with self.processes[name] as process:
            family = psutil.Process(process.pid).children(recursive=True) if process.poll() is None else []
            for child in family if kill else ():
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            (process.kill if kill else process.terminate)()
            process.wait()

    def _redis_answers(self) -> bool:
        with suppress(redis.ConnectionError):
            return bool(self.redis.ping())
        return False

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        def send() -> httpx.Response | None:
            with suppress(httpx.TransportError):
                if (url := self.url) and (sent := self._http.request(method, url + path, **options)).status_code != 503:
                    return sent
            return None

        return until(send).raise_for_status()

    def get(self, path: str, **query: object) -> Json:
        return dict(self.request("GET", path, params=query).json())

    def workers(self) -> list[Json]:
        return list(self.get("/v1/workers")["items"])

    def idle_workers(self, count: int) -> list[Json]:
        def check() -> list[Json]:
            workers = self.workers()
            if errors := [worker["error"] for worker in workers if worker["error"]]:
                raise OSError(f"a worker has failed: {errors[0]}")
            idle = [each for each in workers if each["state"] == "idle" and is_running(each["engine_pid"])]
            return idle if len(idle) >= count else []

        return until(check)

    def upload(self, case: Case) -> dict[str, list[str]]:
        def store(name: str, text: str) -> str:
            return str(self.request("POST", "/v1/files", params={"name": name}, content=text).json()["id"])

        if case not in self._uploaded:
            self._uploaded[case] = {
                role: [store(*file) for file in files.items()] for role, files in case.files.items()
            }
        return self._uploaded[case]

    def submit(self, case: Case) -> Json:
        body, once = {"inputs": self.upload(case), "params": case.params}, {"Idempotency-Key": secrets.token_hex()}
        return dict(self.request("POST", f"/v1/jobs/{case.kind}", json=body, headers=once).json())

    def job(self, job: Json, wait: float = 0) -> Json:
        return self.get(f"/v1/jobs/{job['id']}", wait=wait)

    def finished(self, job: Json, seconds: float = PATIENCE) -> Json:
        return until(lambda: now if (now := self.job(job, wait=5))["finished_at"] else None, seconds)

    def answer(self, job: Json) -> Answer:
        """Of a job that has ended."""
        filled = (name for name, table in job["tables"].items() if table["rows"])
        tables = {name: self.request("GET", f"/v1/jobs/{job['id']}/result?table={name}").content for name in filled}
        return Answer(tables, job["summary"], job["warnings"], job["error"] and job["error"]["cause"])

    def metric(self, name: str) -> float:
        """Summed over its labels."""
        lines = self.request("GET", "/metrics").text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if re.match(f"seqwarp_{name}[ {{]", line))

    def log(self) -> list[Json]:
        return [json.loads(line) for line in (self.root / "log").read_text().splitlines() if line.startswith("{")]


@contextmanager
def drained(cluster: Cluster, *workers: Json) -> Iterator[None]:
    for worker in workers:
        cluster.request("POST", f"/v1/workers/{worker['id']}/drain")
    try:
        yield
    finally:
        for worker in workers:
            cluster.request("POST", f"/v1/workers/{worker['id']}/resume")


def is_running(pid: int) -> bool:
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def _variables(settings: Mapping[str, object]) -> dict[str, str]:
    return {f"SEQWARP_{name.upper()}": str(value) for name, value in settings.items()}
