"""Real servers on loopback, and the few moves that tests make with them."""

import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from benchmarks.cluster import until
from benchmarks.service import PATIENCE, SEQWARP
from workers.settings import Settings

ROOT = Path(__file__).parents[2]

READS = b"@r1\nACGTACGTAC\n+\nIIIIIIIIII\n@r2\nAAAAACCCCC\n+\nIIIIIIIIII\n"


def is_dead(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def expect(status, response):
    """The answer's JSON. An error must be a problem document."""
    assert response.status_code == status, response.text
    if status >= 400:
        assert response.headers["content-type"] == "application/problem+json"
        assert response.json()["status"] == status
    return response.json() if response.content else None


def key_in(headers):
    return headers["Authorization"].removeprefix("Bearer ")


def start(*command, data_dir, environment=None, **options):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("SEQWARP_")}
    variables = inherited | {"SEQWARP_DATA_DIR": str(data_dir), "SEQWARP_SHARE_GPUS": "true"} | (environment or {})
    return subprocess.Popen([*SEQWARP, *command], cwd=ROOT, env=variables, text=True, **options)


def refusal(*command, **options):
    """What a command that must not start says."""
    with start(*command, stderr=subprocess.PIPE, **options) as process:
        try:
            message = process.communicate(timeout=PATIENCE)[1]
        finally:
            process.kill()
    assert process.returncode == 1, message
    assert "Traceback" not in message
    return message


class Server(httpx.Client):
    """`seqwarp serve` or `seqwarp api`, and a client of it."""

    def __init__(self, data_dir, *options, command="serve", **environment):
        self.settings = Settings(data_dir=data_dir, redis_url=environment.get("SEQWARP_REDIS_URL"))
        self.process = start(
            command, "--port", "0", *options, data_dir=data_dir, environment=environment, stdout=subprocess.PIPE
        )
        self.greeting = self.process.stdout.readline() + self.process.stdout.readline()
        key = environment.get("SEQWARP_API_KEY") or self.settings.api_key_path.read_text().strip()
        super().__init__(
            base_url=re.search(r"http://\S+", self.greeting)[0],
            headers={"Authorization": f"Bearer {key}"},
            timeout=PATIENCE,
            trust_env=False,
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
        self.stop()

    @property
    def key(self):
        return self.headers["Authorization"].removeprefix("Bearer ")

    def stop(self, how=signal.SIGTERM):
        """Its exit status, once all that it started has ended too."""
        if self.process.poll() is None:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.send_signal(how)
            self.process.wait(PATIENCE)
            self.process.stdout.close()
            until(lambda: all(map(is_dead, family)))
        return self.process.returncode

    def upload(self, content=READS, name="reads.fq"):
        return expect(201, self.post("/v1/files", params={"name": name}, content=content))

    def submit(self, content=READS, *, wait=PATIENCE, headers=None, **fields):
        """A `kmers` job, sent as a form."""
        response = self.post(
            "/v1/jobs/kmers",
            params={"wait": wait},
            data={"k": 3} | fields,
            files={"reads": ("reads.fq", content)},
            headers=headers,
        )
        return expect(202, response)

    def job(self, job, wait=0):
        return expect(200, self.get(f"/v1/jobs/{job['id']}", params={"wait": wait}))

    def result(self, job, **query):
        return self.get(f"/v1/jobs/{job['id']}/result", params=query)

    def items(self, path, headers=None, **query):
        """The first page of a list under /v1."""
        return expect(200, self.get(f"/v1/{path}", params=query, headers=headers))["items"]

    def workers(self):
        return self.items("workers")

    def idle_workers(self):
        """The workers, once all are idle with a live engine."""

        def check():
            workers = self.workers()
            assert [each["error"] for each in workers if each["error"]] == []
            ready = (each["state"] == "idle" and psutil.pid_exists(each["engine_pid"]) for each in workers)
            return all(ready) and workers

        return until(check)

    def blobs(self):
        folders = (self.settings.data_dir / name for name in ("files", "uploads", "tables", "scratch"))
        return {path for folder in folders for path in folder.rglob("*")}

    @contextmanager
    def stalled(self):
        """Freeze every engine, so that jobs stay running or queued for as long as a test needs."""
        engines = [psutil.Process(worker["engine_pid"]) for worker in self.idle_workers()]
        for engine in engines:
            engine.suspend()
        try:
            yield engines
        finally:
            for engine in engines:
                with suppress(psutil.NoSuchProcess):
                    engine.resume()

    def running_job(self, content=READS, **fields):
        """Only while stalled."""
        job = self.submit(content, wait=0, **fields)
        return until(lambda: (now := self.job(job))["status"] == "running" and now)
