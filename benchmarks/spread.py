"""Time heavy jobs on one CPU worker and spread over several, each with one thread, and compare their bytes."""

import signal
import sys
import time
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from statistics import median

from benchmarks import host
from benchmarks.cases import Answer, Case, divisible
from benchmarks.cluster import Cluster
from benchmarks.report import WRONG, markdown_heading, markdown_row

RECORDS = {"align": 600, "search": 45, "compare": 160}


def measure(cluster: Cluster, case: Case, repeats: int) -> tuple[float, int, Answer]:
    """The median seconds, the number of shards, and the last answer."""
    cluster.upload(case)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job = cluster.finished(cluster.submit(case))
        times.append(time.perf_counter() - start)
    return median(times), job["shards"]["total"] if job["shards"] else 1, cluster.answer(job)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.spread", None, __doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    parser.add_argument("--workers", type=int, default=host.cores(), help="to spread over")
    parser.add_argument("--scale", type=float, default=1, help="of the number of records")
    parser.add_argument("--repeats", type=int, default=3, help="jobs for each figure")
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cases = [divisible(kind, round(records * args.scale)) for kind, records in RECORDS.items()]
    with Cluster(threads=1) as cluster:
        cluster.add_host("first")
        cluster.idle_workers(1)
        alone = [measure(cluster, case, args.repeats) for case in cases]
        for number in range(1, args.workers):
            cluster.add_host(f"host{number}")
        cluster.idle_workers(args.workers)
        spread = [measure(cluster, case, args.repeats) for case in cases]

    print(f"{host.describe()}\n")
    print(markdown_heading(["Job", "1 worker", f"{args.workers} workers", "Shards", "Speed-up", "Bytes"]))
    same = [one[2] == many[2] and not one[2].error for one, many in zip(alone, spread, strict=True)]
    for case, (one, _, _), (many, shards, _), right in zip(cases, alone, spread, same, strict=True):
        figures = f"{one:.1f} s", f"{many:.1f} s", str(shards), f"{one / many:.2f}"
        print(markdown_row([f"`{case.kind}`", *figures, "the same" if right else WRONG]))
    sys.exit(not all(same))


if __name__ == "__main__":
    main()
