"""Run mixed jobs while the service's processes are killed at random, and check that none is lost, stuck or wrong."""

import os
import signal
import sys
import time
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import combinations, cycle
from random import Random
from threading import Event

import httpx
import psutil

from benchmarks import host
from benchmarks.cases import Case, mixture
from benchmarks.cluster import Cluster, Json, until
from benchmarks.report import markdown_heading, markdown_row
from workers.engine.host.gpus import find_gpus

FAULTS = ("engine", "worker", "host", "api", "redis")
CLIENTS = 6
STUCK_SECONDS = 300
IDLE_SECONDS = 2
FLAT_BYTES = 64 * 2**20
"""The most that any process's memory, or a card's, may grow by."""


def strike(cluster: Cluster, fault: str, rng: Random) -> bool:
    """`kill -9` one process, a busy one if there is any; or all of a host's. False if there was none to kill."""
    if fault in ("engine", "worker"):
        workers = [worker for worker in cluster.workers() if worker["engine_pid"]]
        with suppress(IndexError, psutil.NoSuchProcess):
            worker = rng.choice([each for each in workers if each["state"] == "busy"] or workers)
            target = psutil.Process(worker["engine_pid" if fault == "engine" else "pid"])
            if psutil.Process() in target.parents():  # a record can outlive its process, whose pid is then free
                target.kill()
                return True
        return False
    name = rng.choice(cluster.hosts) if fault == "host" else fault
    cluster.stop(name, kill=True)
    time.sleep(rng.random())
    cluster.start(name)
    return True


@contextmanager
def _meanwhile(work: Callable[[Event], None]) -> Iterator[None]:
    stop = Event()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work, stop)
        try:
            yield
        finally:
            stop.set()
            running.result()


def _keep_disk_busy(cluster: Cluster, stop: Event) -> None:
    block = os.urandom(16 * 2**20)
    with (cluster.root / "noise").open("wb") as file:
        while not stop.is_set():
            file.seek(0)
            file.write(block)
            os.fsync(file.fileno())


def run_jobs(cluster: Cluster, cases: Sequence[Case]) -> Counter[str]:
    """How many jobs came to each end. Each is deleted once it has been checked."""

    def run(case: Case) -> str:
        job = cluster.submit(case)
        try:
            job = cluster.finished(job, STUCK_SECONDS)
            answer = cluster.answer(job)
        except httpx.HTTPStatusError:
            return "lost"
        except TimeoutError:
            return "stuck"
        with suppress(httpx.HTTPStatusError):  # 404, if a first try's answer was lost
            cluster.request("DELETE", f"/v1/jobs/{job['id']}")
        if answer == case.expected:
            return "right" if job["attempts"] == 1 else "right, after a restart"
        return "given up, after three kills" if "crashed 3 times" in str(answer.error) else "wrong"

    for case in set(cases):
        assert case.expected and cluster.upload(case)
    before = cluster.metric("jobs_ended_total")
    with ThreadPoolExecutor(CLIENTS) as clients:
        ends = Counter(clients.map(run, cases))
    return ends + Counter({"ended twice": int(cluster.metric("jobs_ended_total") - before) - len(cases)})


def run_under_faults(
    cluster: Cluster, cases: Sequence[Case], rng: Random, interval: float, faults: Iterable[str]
) -> tuple[Counter[str], Counter[str]]:
    """The jobs' ends, and the kills, which come at random times until either runs out."""
    kills = Counter[str]()

    def kill(stop: Event) -> None:
        for fault in faults:
            if stop.wait(rng.uniform(0, 2 * interval)):
                return
            kills[fault] += strike(cluster, fault, rng)

    with _meanwhile(kill), _meanwhile(partial(_keep_disk_busy, cluster)):
        return run_jobs(cluster, cases), kills


def is_sound(ends: Counter[str]) -> bool:
    return not ends.keys() & {"lost", "stuck", "wrong", "ended twice"}


def leftovers(cluster: Cluster) -> list[str]:
    """What is still stored of jobs, when all have been deleted."""
    paths = (path for folder in ("tables", "scratch") for path in (cluster.settings.data_dir / folder).iterdir())
    patterns = ("seqwarp:job:*", "seqwarp:jobs:*", "seqwarp:table:*", "rq:job:*", "rq:queue:*", "rq:wip:*")
    return [*map(str, paths), *(str(name) for pattern in patterns for name in cluster.redis.keys(pattern))]


def _memory(cluster: Cluster, workers: int, cases: Sequence[Case]) -> dict[str, int]:
    """The most of each sort, once every worker has run every case and then given back its buffers."""
    cluster.idle_workers(workers)
    if not is_sound(ends := run_jobs(cluster, cases)):
        raise SystemExit(f"with no faults: {ends}")
    time.sleep(IDLE_SECONDS + 2)
    pool: list[Json] = cluster.idle_workers(workers)
    pids = {"API": [cluster.processes["api"].pid], "Worker": [each["pid"] for each in pool]}
    pids["Engine"] = [each["engine_pid"] for each in pool]
    figures = {
        f"{name} process": max(psutil.Process(pid).memory_info().rss for pid in own) for name, own in pids.items()
    }
    figures["Redis"] = cluster.redis.info("memory")["used_memory"]
    return figures | ({"GPU": max(each["memory"]["used"] for each in pool)} if cluster.device == "gpu" else {})


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.faults", None, __doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    parser.add_argument("--jobs", type=int, default=1000, help="under faults; as many more then run with none")
    parser.add_argument("--seed", type=int, default=1, help="of the jobs and the kills")
    parser.add_argument("--interval", type=float, default=2, help="mean seconds between kills")
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu" if find_gpus() else "cpu", help="of workers")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    rng, mixed = Random(args.seed), mixture()
    cases, workers = rng.choices(mixed, k=args.jobs), len(find_gpus()) if args.device == "gpu" else 2

    with ExitStack() as stack:
        cluster = stack.enter_context(Cluster(args.device, shard_seconds=1e-9, idle_seconds=IDLE_SECONDS))
        cluster.add_host("one", redis_share=0)  # so that its tables go to disk
        if args.device == "cpu":
            cluster.add_host("two")
        memory = [_memory(cluster, workers, mixed * 8)]
        start = time.monotonic()
        ends, kills = run_under_faults(cluster, cases, rng, args.interval, cycle(FAULTS))
        print(f"{args.jobs:,} jobs on {workers} {args.device.upper()} workers, {host.describe()}, with the disk busy")
        print(f"Time: {time.monotonic() - start:.0f} s\nKills: {dict(kills)}\nJobs: {dict(ends)}", flush=True)
        memory += [_memory(cluster, workers, mixed * 8), _memory(cluster, workers, cases)]
        with suppress(TimeoutError):
            until(lambda: not leftovers(cluster), 60)
        left = leftovers(cluster)

    print(f"Left behind: {left or 'nothing'}\n")
    print(markdown_heading(["Memory, MiB", "Before", "After the faults", f"After {args.jobs:,} more jobs"]))
    for name in memory[0]:
        print(markdown_row([name, *(f"{figures[name] / 2**20:,.0f}" for figures in memory)]))
    flat = all(after[name] <= before[name] + FLAT_BYTES for before, after in combinations(memory, 2) for name in after)
    sys.exit(not (is_sound(ends) and flat and not left))


if __name__ == "__main__":
    main()
