"""Time LASTZ, with a process for each query record on all cores; and say how far `compare` agrees with it."""

import json
import subprocess
import time
from argparse import ArgumentParser, BooleanOptionalAction
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.host import cores
from benchmarks.service import SEQWARP

Row = tuple[str, ...]

_COLUMNS = "name1,zstart1,end1,name2,zstart2+,end2+,strand2,score"
"""The first eight of `alignments`."""


def lastz_rows(queries: Path, targets: Path, gapped: bool) -> list[Row]:
    flags = [f"--format=general-:{_COLUMNS}", "--gapped" if gapped else "--nogapped"]
    with TemporaryDirectory() as folder, ThreadPoolExecutor(cores()) as pool:

        def run(number: int, record: bytes) -> list[Row]:
            (path := Path(folder, f"{number}.fa")).write_bytes(b">" + record)
            return _rows(["lastz", f"{targets}[multiple,nameparse=darkspace]", f"{path}[nameparse=darkspace]", *flags])

        records = queries.read_bytes().split(b">")[1:]
        return [row for rows in pool.map(run, range(len(records)), records) for row in rows]


def seqwarp_rows(queries: Path, targets: Path, gapped: bool) -> list[Row]:
    flags = [f"--queries={queries}", f"--targets={targets}", "--gapped" if gapped else "--no-gapped"]
    return _rows([*SEQWARP, "run", "compare", *flags])[1:]


def _rows(command: list[str]) -> list[Row]:
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [tuple(line.split("\t")[:8]) for line in lines if not line.startswith("#")]


def covered(rows: list[Row]) -> int:
    """Target bases within any of the rows."""
    spans = defaultdict(list)
    for name, start, end, *_ in rows:
        spans[name].append((int(start), int(end)))
    sides = (np.sort(own, axis=0).T for own in spans.values())
    return sum(int((ends - np.maximum(starts, [0, *ends[:-1]])).clip(0).sum()) for starts, ends in sides)


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.lastz", description=__doc__)
    parser.add_argument("queries", type=Path, help="plain FASTA")
    parser.add_argument("targets", type=Path)
    parser.add_argument("--gapped", action=BooleanOptionalAction, default=True)
    parser.add_argument("--agreement", action="store_true", help="also run seqwarp, and compare the rows")
    args = parser.parse_args()
    start = time.perf_counter()
    theirs = lastz_rows(args.queries, args.targets, args.gapped)
    figures: dict[str, object] = {"seconds": round(time.perf_counter() - start, 2)}
    figures["answer"] = {"alignments": len(theirs), "covered": covered(theirs)}
    if args.agreement:
        ours = seqwarp_rows(args.queries, args.targets, args.gapped)
        figures["rows"] = {"lastz": len(theirs), "seqwarp": len(ours), "both": len(set(ours) & set(theirs))}
        both = covered(ours) + covered(theirs) - covered(ours + theirs)
        figures["covered"] = {"lastz": covered(theirs), "seqwarp": covered(ours), "both": both}
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
