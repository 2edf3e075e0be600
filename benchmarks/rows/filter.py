"""`filter`."""

from benchmarks.peers import Peer
from benchmarks.rows.reads import PAIR
from benchmarks.rows.row import JobRow, Row

_HOST = "illumina/host.fa"
_BBDUK = Peer(
    "bbduk.sh",
    (
        *(f"in{mate}={{inputs}}/illumina/R{mate}.fastq.gz" for mate in (1, 2)),
        *(f"out{mate}=R{mate}.fastq.gz" for mate in (1, 2)),
        *(f"ref={{inputs}}/{_HOST}", "k=31", "maskmiddle=f", "ziplevel=1", "ordered=t", "threads={cores}"),
    ),
    lambda _: {},  # it judges each mate alone
)

# fmt: off
FILTER: list[Row] = [
    JobRow("host", "`filter`, host.fa out of the Illumina pair, gzip in and out", "filter",
           {"reads": PAIR, "references": _HOST}, target=1.0, moonshot=0.5, peer=_BBDUK, resident=True,
           answer={"reads_kept": 1_995_306}),  # all 997,652 pairs of lane 2, and one of lane 1
]
# fmt: on
