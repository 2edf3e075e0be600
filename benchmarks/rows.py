"""What is timed. Targets and published answers hold for the standard scale and seed."""

from dataclasses import dataclass, field

from benchmarks.constructed import Figures
from benchmarks.peers import Peer, kmc, seqkit


@dataclass(frozen=True)
class JobRow:
    name: str
    work: str
    kind: str
    files: dict[str, str]
    """`workload/file` for each role."""
    params: dict[str, object] = field(default_factory=dict)
    target: float | None = None
    """Seconds on an H100."""
    answer: Figures = field(default_factory=dict)
    """Fields of the summary; `table.column` is that column's sum."""
    peer: Peer | None = None
    solved_by: str | None = None
    """The workload that knows the answer, where it gives the row no file."""
    stores: tuple[str, str] | None = None
    """A table, and the summary's field that says how many rows it must have."""

    @property
    def workloads(self) -> list[str]:
        return [*(file.partition("/")[0] for file in self.files.values()), *filter(None, [self.solved_by])]


@dataclass(frozen=True)
class UploadRow:
    name: str
    work: str
    file: str
    target: str

    @property
    def workloads(self) -> list[str]:
        return [self.file.partition("/")[0]]


Row = JobRow | UploadRow

REFERENCE_ROLES = {"signatures"}
"""What a worker builds from these stays resident, so each repeat sends them under a new digest."""

_READS, _GZIPPED, _POLY_A = "reads/reads.fq", "reads-gz/reads.fq.gz", "poly-a/reads.fq"
_CHROMOSOME = "chromosome/chromosome.fa"
_SIGNATURES = {"samples": "signatures/samples.fq", "signatures": "signatures/signatures.fa"}
_PRIMERS = {"samples": _READS, "signatures": "reads/primers.fa"}
_PANEL = {"samples": _READS, "signatures": "probes/panel.fa"}
_ALL_N = {"samples": "all-n/samples.fa", "signatures": "all-n/signatures.fa"}
_SCAN: dict[str, object] = {"strand": "forward", "report": "first"}
_COUNTS = {"distinct": 176_105_299, "unique": 125_540_724}
_PRIMER_HITS = {"counts.matches_without_unknown": 14_747}
_SEQKIT = seqkit(**_PRIMERS)

# fmt: off
STANDARD: list[Row] = [
    UploadRow("upload", "Upload of reads.fq, one stream", _READS, "500 MB/s, under 250 MB"),
    JobRow("tiny", "A tiny job, submit to answer", "kmers", {"reads": "tiny/reads.fq"}, target=0.03),
    JobRow("kmers", "`kmers`, reads.fq, k=31", "kmers", {"reads": _READS},
           target=0.65, answer=_COUNTS, peer=kmc(_READS, 31)),
    JobRow("kmers-gz", "`kmers`, reads.fq.gz, k=31", "kmers", {"reads": _GZIPPED},
           target=1.9, answer=_COUNTS, peer=kmc(_GZIPPED, 31)),
    JobRow("signatures", "`match`, signatures, forward, first", "match", _SIGNATURES, _SCAN,
           target=0.2, answer={"matches": 189}),
    JobRow("signatures-unknown", "`match`, signatures, forward, first, `max_unknown=1`", "match", _SIGNATURES,
           _SCAN | {"max_unknown": 1}, target=0.2, answer={"matches": 189}),
    JobRow("primers-exact", "`match`, primers in reads.fq, `max_unknown=0`", "match", _PRIMERS,
           {"max_unknown": 0}, target=0.5, answer=_PRIMER_HITS | {"matches": 14_747}, peer=_SEQKIT),
    JobRow("primers", "`match`, primers in reads.fq", "match", _PRIMERS,
           target=0.5, answer=_PRIMER_HITS, peer=_SEQKIT),
]

HARD: list[Row] = [
    JobRow("poly-a-kmers", "`kmers`, poly-A reads", "kmers", {"reads": _POLY_A}, peer=kmc(_POLY_A, 31)),
    JobRow("poly-a-match", "`match`, poly-A reads, first", "match",
           {"samples": _POLY_A, "signatures": "poly-a/signatures.fa"}, {"report": "first"}),
    JobRow("all-n-kmers", "`kmers`, all N", "kmers", {"reads": _ALL_N["samples"]}),
    JobRow("all-n-match", "`match`, all N", "match", _ALL_N),
    JobRow("all-n-match-first", "`match`, all N, first, `max_unknown=1`", "match", _ALL_N,
           {"report": "first", "max_unknown": 1}, stores=("matches", "matches")),
    JobRow("chromosome-kmers", "`kmers`, one 250 Mb record", "kmers", {"reads": _CHROMOSOME},
           peer=kmc(_CHROMOSOME, 31)),
    JobRow("chromosome-match", "`match`, one 250 Mb record", "match",
           {"samples": _CHROMOSOME, "signatures": "chromosome/signatures.fa"}),
    JobRow("panel", "`match`, 100,000 signatures in reads.fq", "match", _PANEL),
    JobRow("panel-mismatch", "`match`, 100,000 signatures in reads.fq, 1 mismatch", "match", _PANEL,
           {"mismatches": 1}),
    JobRow("four-bases", "`match`, GATC in reads.fq", "match",
           {"samples": _READS, "signatures": "probes/gatc.fa"}, stores=("matches", "matches")),
    JobRow("kmers-21", "`kmers`, reads.fq, k=21", "kmers", {"reads": _READS}, {"k": 21},
           peer=kmc(_READS, 21), solved_by="probes"),
    JobRow("kmers-63", "`kmers`, reads.fq, k=63", "kmers", {"reads": _READS}, {"k": 63},
           peer=kmc(_READS, 63), solved_by="probes"),
    JobRow("kmers-kept", "`kmers`, reads.fq, k=31, `keep_kmers`", "kmers", {"reads": _READS},
           {"keep_kmers": True}, answer=_COUNTS, peer=kmc(_READS, 31, keep=True), solved_by="probes",
           stores=("kmers", "distinct")),
]
# fmt: on

SELECTIONS = {"standard": STANDARD, "hard": HARD} | {row.name: [row] for row in STANDARD + HARD}
PEERS = sorted({row.peer.program for row in STANDARD + HARD if isinstance(row, JobRow) and row.peer})
