"""`python -m benchmarks.survey`: batches of 96 assemblies, timed from the call to its callback."""

import csv
import os
import sys
from argparse import ArgumentParser
from statistics import median

from benchmarks.batch import time_batch
from benchmarks.inputs import Inputs, add_input_flags
from benchmarks.rows.screen import GENES
from benchmarks.service import connect
from seqwarp import Client

TARGET_SECONDS = 3.0
"""For `screen`, at the standard scale, on an H100."""
_REFERENCES = {
    "screen": ("references", GENES),
    "search": ("targets", GENES),
    "compare": ("targets", "isolates/reference.fa"),
}
_PARAMS = {"compare": {"report": "best", "keep_variants": True}}
_PATIENCE_SECONDS = 1800


def check_matrix(client: Client) -> None:
    """Of the newest batch."""
    lines = client.request("GET", f"/v1/batches/{next(client.batches()).id}/matrix").text.splitlines()
    titles, *rows = (row[2:] for row in csv.reader(lines))
    if len(titles) != 300 or not all(title.startswith("present") for title in titles):
        sys.exit(f"WRONG: the {len(titles)} genes found are not the 300 that are present")
    absent = sum(row.count("absent") for row in rows)
    print(f"{absent} of {len(rows) * len(titles):,} cells are absent. The target is {TARGET_SECONDS} s.")


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.survey", description=__doc__)
    add_input_flags(parser)
    parser.add_argument("--kinds", nargs="+", choices=_REFERENCES, default=[*_REFERENCES])
    parser.add_argument("--device", choices=["gpu", "cpu"], default="gpu")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    inputs = Inputs(args.inputs, args.scale, args.seed, args.real)
    for made in inputs.make(["illumina", "isolates"]).values():
        made.result()
    isolates, sheet = inputs.paths("isolates/isolate*.fa"), inputs.path("isolates/sheet.csv").resolve()
    sheet.write_text("sample,fasta\n" + "".join(f"{path.stem},{path.name}\n" for path in isolates))
    os.environ |= {"SEQWARP_IMPORT_DIRS": str(inputs.path("").resolve()), "SEQWARP_WEBHOOK_ALLOW": "127.0.0.1"}
    with connect(args.device) as service:
        print(f"{len(isolates)} assemblies on {service.await_worker(_PATIENCE_SECONDS)}")
        for kind in args.kinds:
            role, reference = _REFERENCES[kind]
            body = {
                "kind": kind,
                "sample_sheet": str(sheet),
                "run_folder": str(sheet.parent),
                "inputs": {role: [str(inputs.path(reference).resolve())]},
                "params": _PARAMS.get(kind, {}),
                "device": args.device,
            }
            times = [time_batch(service.client, body)[1] for _ in range(args.repeats)]
            each = ", ".join(f"{seconds:.2f}" for seconds in times)
            print(f"{kind}: callback at {median(times):.2f} s, the median of {each}", flush=True)
            if kind == "screen":
                check_matrix(service.client)


if __name__ == "__main__":
    main()
