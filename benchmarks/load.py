"""Check the service under load and after kills, against the limits that it promises."""

import asyncio
import gzip
import os
import signal
import socket
import sys
import time
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import repeat
from statistics import median
from typing import NamedTuple

import httpx
import psutil

from benchmarks import host
from benchmarks.cases import TINY, divisible
from benchmarks.cluster import Cluster, Json, drained, until
from benchmarks.report import FAILED, markdown_heading, markdown_row
from workers.runtime.jobs.lifecycle import Lifecycle
from workers.store.backends.database import Transaction
from workers.store.records import new_id

WORKERS = 2
ANSWER_SECONDS = 0.05
RESTART_SECONDS = 15
REFUSAL_SECONDS, REFUSAL_BYTES = 5, 2**30


class Check(NamedTuple):
    name: str
    seen: str
    passed: bool


def _timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def waiting_clients(cluster: Cluster, clients: int = 500) -> Iterator[Check]:
    """Each submits a job with `wait`, and no worker starts on them until all are waiting."""
    url, body = httpx.URL(str(cluster.url)), httpx.Request("POST", "/", json={"inputs": cluster.upload(TINY)}).read()
    head = f"POST /v1/jobs/kmers?wait=600 HTTP/1.0\r\nAuthorization: {cluster.headers['Authorization']}\r\n"
    request = f"{head}Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body

    async def wait() -> str:
        reader, writer = await asyncio.open_connection(url.host, url.port)
        writer.write(request)
        answer = await reader.read()
        writer.close()
        return answer.split()[1].decode() + (", succeeded" if b'"status":"succeeded"' in answer else "")

    async def crowd() -> list[str]:
        return await asyncio.gather(*(wait() for _ in range(clients)))

    with ThreadPoolExecutor(1) as thread:
        with drained(cluster, *cluster.workers()):
            waiting = thread.submit(asyncio.run, crowd())
            until(lambda: waiting.done() or cluster.metric("jobs_queued") == clients, 60)
        answers = Counter(waiting.result())
    yield Check(f"{clients} clients waiting at once", str(dict(answers)), answers == {"202, succeeded": clients})


def health_during_uploads(cluster: Cluster, uploads: int = 4, mebibytes: int = 1024) -> Iterator[Check]:
    def upload() -> None:
        sent = httpx.post(
            f"{cluster.url}/v1/files?name=large",
            content=repeat(os.urandom(2**20), mebibytes),
            headers=cluster.headers,
            timeout=None,
            trust_env=False,
        )
        cluster.request("DELETE", f"/v1/files/{sent.raise_for_status().json()['id']}")

    times = []
    with ThreadPoolExecutor(uploads) as threads:
        running = [threads.submit(upload) for _ in range(uploads)]
        while not all(each.done() and not each.result() for each in running):
            times.append(_timed(partial(cluster.get, "/healthz")))
            time.sleep(0.02)
    seen = f"median {median(times) * 1e3:.0f} ms, slowest of {len(times)} {max(times) * 1e3:.0f} ms"
    yield Check(f"`/healthz` during {uploads} uploads of {mebibytes:,} MiB", seen, max(times) < ANSWER_SECONDS)


def refusals(cluster: Cluster) -> Iterator[Check]:
    for name, opening, filling in (("A gzip bomb", b">r\n", b"A"), ("An endless FASTA header", b">", b"x")):
        bomb = gzip.compress(opening) + gzip.compress(filling * 2**26) * 1600
        file = cluster.request("POST", "/v1/files", content=bomb).json()
        engines = [[psutil.Process(worker["engine_pid"])] for worker in cluster.idle_workers(WORKERS)]
        with host.PeakMemory(engines) as peak:
            start, body = time.perf_counter(), {"inputs": {"reads": [file["id"]]}}
            job = cluster.finished(cluster.request("POST", "/v1/jobs/kmers", json=body).json())
            seconds = time.perf_counter() - start
        refused = job["error"] and "SEQWARP_MAX" in job["error"]["cause"]
        passed = refused and seconds < REFUSAL_SECONDS and peak.bytes < REFUSAL_BYTES
        yield Check(f"{name} of 100 GiB", f"{seconds:.1f} s, in {peak.bytes / 2**20:,.0f} MiB", passed)
    yield from endless_request_header(cluster)


def endless_request_header(cluster: Cluster, most: int = 256) -> Iterator[Check]:
    url, sent = httpx.URL(str(cluster.url)), 0
    with socket.create_connection((url.host, url.port or 0)) as connection:
        try:
            connection.sendall(b"GET /healthz HTTP/1.1\r\nHost: here\r\nEndless: ")
            while sent < most:
                connection.sendall(b"x" * 2**20)
                sent += 1
        except ConnectionError:
            pass
    yield Check("An endless HTTP header", f"cut off within {sent + 1} MiB" if sent < most else "taken", sent < most)


def restarts(cluster: Cluster) -> Iterator[Check]:
    """From a kill to the start of the job's second attempt, with another worker idle."""
    case = divisible("align", 200)
    for victim, field in (("engine", "engine_pid"), ("worker", "pid"), ("whole host", "engine_pid")):
        worker, other = cluster.idle_workers(WORKERS)
        with drained(cluster, other):
            job = cluster.submit(case)
            until(partial(_has_attempts, cluster, job, 1))
        if victim == "whole host":
            cluster.stop(name := cluster.host_of(worker), kill=True)
        else:
            os.kill(worker[field], signal.SIGKILL)
        seconds = _timed(partial(until, partial(_has_attempts, cluster, job, 2)))
        right = cluster.answer(cluster.finished(job)) == case.expected
        if victim == "whole host":
            cluster.start(name)
        yield Check(f"Restart after `kill -9` of the {victim}", f"{seconds:.1f} s", right and seconds < RESTART_SECONDS)


def _has_attempts(cluster: Cluster, job: Json, attempts: int) -> bool:
    return bool(cluster.job(job)["attempts"] >= attempts)


def listing(cluster: Cluster, jobs: int = 100_000) -> Iterator[Check]:
    """All are queued, which is the dearest state to list. They are made in the store, a thousand to a transaction."""
    lifecycle = Lifecycle(cluster.settings)
    model = lifecycle.store.jobs.find(cluster.finished(cluster.submit(TINY))["id"])
    assert model
    fresh = model.model_construct(**{name: getattr(model, name) for name in _AS_SUBMITTED})

    def add(numbers: range, tx: Transaction) -> None:
        for number in numbers:
            metadata = {"plate": str(number % 100), "well": str(number % 96)}
            lifecycle.create(tx, fresh.model_copy(update={"id": new_id(), "metadata": metadata}))

    for name in cluster.hosts:
        cluster.stop(name)
    for start in range(0, jobs, 1000):
        if start == jobs // 2:
            middle = new_id()
        lifecycle.store.transact(partial(add, range(start, start + 1000)))
    queries: dict[str, Json] = {
        "the first page": {},
        "a page from the middle": {"cursor": middle},
        "by status and kind": {"status": "queued", "kind": "kmers"},
        "by two items of metadata": {"metadata": ["plate=4", "well=8"]},
        "by one item of metadata": {"metadata": "plate=4"},
    }
    for name, query in queries.items():
        seconds = median(_timed(partial(cluster.get, "/v1/jobs", **query)) for _ in range(9))
        yield Check(f"Listing {jobs:,} jobs, {name}", f"{seconds * 1e3:.0f} ms", seconds < ANSWER_SECONDS)


_AS_SUBMITTED = ("project", "kind", "params", "requested_device", "queue", "inputs")
CHECKS: dict[str, Callable[[Cluster], Iterator[Check]]] = {
    "waiting": waiting_clients,
    "health": health_during_uploads,
    "refusals": refusals,
    "restarts": restarts,
    "listing": listing,  # last, as it stops the workers
}


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.load", None, __doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=[*CHECKS], help="those to make")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    passed = True
    with Cluster(shard_seconds=1000) as cluster:
        for number in range(WORKERS):
            cluster.add_host(f"host{number}")
        cluster.idle_workers(WORKERS)
        print(f"{host.describe()}\n\n{markdown_heading(['Check', 'Seen'])}")
        for check in (check for name in CHECKS if name in args.checks for check in CHECKS[name](cluster)):
            print(markdown_row([check.name, check.seen + ("" if check.passed else f" {FAILED}")]), flush=True)
            passed = passed and check.passed
    sys.exit(not passed)


if __name__ == "__main__":
    main()
