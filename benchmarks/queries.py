"""Queries on ten million rows, through the API: `python -m benchmarks.queries`.

It fails if a filtered page takes a second, or if the API's memory passes `MOST_MIB`.
"""

import sys
import time
from statistics import median
from typing import Any, NamedTuple

import httpx
import psutil

from benchmarks.host import PeakMemory, describe, listeners
from benchmarks.service import PATIENCE, private_service
from seqwarp import Client
from workers.engine.kinds.synthetic import Synthetic, fasta

QUERIES, TARGETS, REPEATS = 10_000, 1000, 5
MOST_SECONDS, MOST_MIB = 1, 512

_FILTERED_PAGES: dict[str, dict[str, Any]] = {
    "Equal": {"filter": "query=queries9999"},
    "Contains": {"filter": "target~ETS99"},
    "Two ranges": {"filter": ["score>=50", "identity<0.99"]},
    "Contains, sorted": {"filter": "target~ETS99", "sort": "score:desc"},
    "Search for text": {"search": "ets99"},
}
_OTHER_PAGES: dict[str, dict[str, Any]] = {
    "Search for a number": {"search": "999"},
    "Sorted, first page": {"sort": "identity:desc,target"},
    "Sorted, last page": {"sort": "score:desc", "offset": QUERIES * TARGETS - 25},
}
_DOWNLOADS: dict[str, dict[str, Any]] = {
    "All as TSV": {},
    "All as TSV, sorted by a number": {"sort": "score:desc"},
    "All as TSV, sorted by a name": {"sort": "target"},
}


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    mib: float


def run_large_job(client: Client) -> str:
    draw = Synthetic(1)
    allele = draw.dna(30)
    files = {
        role: (f"{role}.fa", fasta({f"{role}{number}": draw.mutate(allele, 0.1) for number in range(count)}))
        for role, count in (("queries", QUERIES), ("targets", TARGETS))
    }
    return str(client.request("POST", "/v1/jobs/align?wait=3600", files=files, data={"pairing": "all"}).json()["id"])


def measure(http: httpx.Client, api: psutil.Process, job: str, query: dict[str, Any]) -> Cost:
    with PeakMemory([[api]]) as memory:
        start, cpu = time.perf_counter(), sum(api.cpu_times()[:2])
        with http.stream("GET", f"/v1/jobs/{job}/result", params=query) as response:
            for _ in response.raise_for_status().iter_raw():
                pass
        seconds = time.perf_counter() - start
    return Cost(seconds, sum(api.cpu_times()[:2]) - cpu, memory.bytes / 2**20)


def main() -> None:
    pages = {name: query | {"limit": 25} for name, query in (_FILTERED_PAGES | _OTHER_PAGES).items()}
    missed = []
    with private_service(None) as address, Client(*address) as client:
        job, [api] = run_large_job(client), listeners(client.url.port or 80)
        print(f"{QUERIES * TARGETS:,} alignments, on {describe()}")
        print("| Query | Wait | The API's CPU time | Its memory |\n| --- | --- | --- | --- |")
        headers = {"Authorization": f"Bearer {address.key}"}
        with httpx.Client(base_url=address.url, headers=headers, timeout=PATIENCE, trust_env=False) as http:
            for name, query in (pages | _DOWNLOADS).items():
                costs = [measure(http, api, job, query) for _ in range(REPEATS if name in pages else 1)]
                seconds, cpu_seconds, _ = map(median, zip(*costs, strict=True))
                mib = max(cost.mib for cost in costs)
                print(f"| {name} | {seconds:.2f} s | {cpu_seconds:.2f} s | {mib:.0f} MiB |", flush=True)
                missed += [name] * (mib > MOST_MIB or (name in _FILTERED_PAGES and seconds > MOST_SECONDS))
    if missed:
        sys.exit(f"past the limits: {'; '.join(missed)}")


if __name__ == "__main__":
    main()
