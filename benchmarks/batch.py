"""`python -m benchmarks.batch`: a run folder, timed from the one call to its signed callback."""

import csv
import os
import sys
import time
import zlib
from argparse import ArgumentParser
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from standardwebhooks import Webhook

from benchmarks import workloads
from benchmarks.service import connect
from seqwarp import Client

SEED, SCALE = 1, 0.1  # reads of a 5 Mb genome
K = 31
TARGET_SECONDS = 2.5
"""For `kmers` and `match`, with the default samples and reads, on an H100."""
_REFERENCES = {
    "kmers": {},
    "match": {"signatures": "primers.fa"},
    "screen": {"references": "genes.fa"},
    "filter": {"references": "host.fa"},
    "align": {"targets": "gene.fa"},
}
_PARAMS = {"kmers": {"k": K}, "align": {"pairing": "all", "strand": "both"}}
_PATIENCE_SECONDS = 1800


def write_sample(folder: Path, reads: int, number: int, _: int) -> dict[str, int]:
    """Half of the reads are R1 and half R2. Return figures that the sample's row must have."""
    windows = 0
    for mate in (1, 2):
        _starts, bases, quality = workloads.simulate_reads(SEED, SCALE, 2 * number + mate, reads // 2)
        packed = zlib.compress(workloads.fastq(bases, quality), 4, wbits=31)
        (folder / f"s{number + 1}_S{number + 1}_L001_R{mate}_001.fastq.gz").write_bytes(packed)
        unknown = np.pad((bases == ord("N")).cumsum(axis=1, dtype=np.uint8), [(0, 0), (1, 0)])
        windows += int((unknown[:, K:] == unknown[:, :-K]).sum())
    return {"bases": reads // 2 * 2 * workloads.READ_LENGTH, "total": windows}


def write_run(folder: Path, samples: int, reads: int) -> list[dict[str, int]]:
    rows = "".join(f"s{number + 1}\n" for number in range(samples))
    (folder / "SampleSheet.csv").write_text(f"[Header]\nFileFormatVersion,2\n[BCLConvert_Data]\nSample_ID\n{rows}")
    (folder / "primers.fa").write_bytes(workloads.fasta("primer", workloads.primers(SEED, SCALE)))
    genome = workloads.upper(workloads.sequenced_genome(SEED, SCALE))
    genes = [genome[at : at + 1000] for at in range(0, len(genome), len(genome) // 100)]
    for name, sequences in ("genes", genes), ("gene", genes[:1]), ("host", [genome[: len(genome) // 2]]):
        (folder / f"{name}.fa").write_bytes(workloads.fasta(name, sequences))
    return list(workloads.in_chunks(partial(write_sample, folder, reads), samples, 1))


def time_batch(client: Client, body: dict[str, Any]) -> tuple[float, float, list[dict[str, str]]]:
    """Seconds to the answer and to the verified callback, and the exported rows."""
    webhook, events = Webhook(client.request("GET", "/v1/webhook-secret").json()["secret"]), []

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            events.append(webhook.verify(self.rfile.read(int(self.headers["Content-Length"])), dict(self.headers)))
            self.send_response_only(204)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Receiver) as receiver:
        receiver.timeout, start = _PATIENCE_SECONDS, time.perf_counter()
        body = body | {"callback_url": f"http://127.0.0.1:{receiver.server_port}/"}
        batch = client.request("POST", "/v1/batches", json=body).json()["id"]
        accepted = time.perf_counter() - start
        receiver.handle_request()
        called = time.perf_counter() - start
    if [(event["type"], event["data"]["id"]) for event in events] != [("batch.succeeded", batch)]:
        sys.exit(f"the batch did not succeed: {events}")
    export = client.request("GET", f"/v1/batches/{batch}/export").text
    return accepted, called, list(csv.DictReader(export.splitlines()))


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.batch", description=__doc__)
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--kinds", nargs="+", choices=_REFERENCES, default=[*_REFERENCES])
    parser.add_argument("--samples", type=int, default=96)
    parser.add_argument("--reads", type=int, default=100_000, help="In each sample, over its two files")
    parser.add_argument("--repeats", type=int, default=5, help="Batches of each kind")
    args = parser.parse_args()

    with TemporaryDirectory(prefix="seqwarp-run-") as folder:
        expected = write_run(Path(folder), args.samples, args.reads)
        os.environ |= {"SEQWARP_IMPORT_DIRS": folder, "SEQWARP_WEBHOOK_ALLOW": "127.0.0.1"}
        with connect(args.device) as service:
            print(f"{args.samples} samples of {args.reads:,} reads on {service.await_worker(_PATIENCE_SECONDS)}")
            for kind in args.kinds:
                inputs = {role: [f"{folder}/{name}"] for role, name in _REFERENCES[kind].items()}
                body = {"kind": kind, "run_folder": folder, "inputs": inputs, "params": _PARAMS.get(kind, {})}
                times = []
                for _ in range(args.repeats):
                    accepted, called, rows = time_batch(service.client, body | {"device": args.device})
                    for row, figures in zip(rows, expected, strict=True):
                        if any(int(row[name]) != figures[name] for name in figures.keys() & row.keys()):
                            sys.exit(f"WRONG: {row} should have {figures}")
                    times.append((accepted, called))
                accepted, called = map(median, zip(*times, strict=True))
                each = ", ".join(f"{seconds:.2f}" for _, seconds in times)
                print(
                    f"{kind}: accepted in {accepted:.2f} s, callback at {called:.2f} s, the median of {each}",
                    flush=True,
                )
    if (args.device, args.samples, args.reads) == tuple(map(parser.get_default, ["device", "samples", "reads"])):
        print(f"The target for kmers and match is {TARGET_SECONDS} s.")


if __name__ == "__main__":
    main()
