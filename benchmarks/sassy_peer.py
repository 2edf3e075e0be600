"""`match` with edits, done by Sassy on all cores: `python -m benchmarks.sassy_peer READS SIGNATURES EDITS`.

The time printed is for the search alone, with the reads in memory. They must be gzip FASTQ of four lines each, and the
signatures FASTA of two.
"""

import gzip
import json
import sys
import time
from importlib import import_module
from itertools import islice
from pathlib import Path

from benchmarks.host import cores


def main(reads: str, signatures: str, edits: str) -> None:
    with gzip.open(reads) as lines:
        texts = [line.rstrip() for line in islice(lines, 1, None, 4)]
    patterns = Path(signatures).read_bytes().splitlines()[1::2]
    searcher, start = import_module("sassy").Searcher("iupac", rc=True), time.perf_counter()
    matches = searcher.search_many(patterns, texts, int(edits), cores(), "batch_patterns")
    print(json.dumps({"matches": len(matches), "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
