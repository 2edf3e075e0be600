"""`kmers` and `match`."""

from benchmarks.peers import kmc, sassy, seqkit
from benchmarks.rows.row import JobRow, Row, UploadRow
from benchmarks.rows.small import TINY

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
PAIR, BGZF_PAIR, LONG_READS = "illumina/R?.fastq.gz", "illumina/R?.bgzf.fastq.gz", "nanopore/reads.fastq.gz"
_IN_PAIR = {"distinct": 160_687_913}
_BARCODES = {"samples": LONG_READS, "signatures": "nanopore/barcodes.fa"}

# fmt: off
STANDARD: list[Row] = [
    UploadRow("upload", "Upload of reads.fq, one stream", _READS, "500 MB/s, under 250 MB"),
    TINY[0],
    JobRow("kmers", "`kmers`, reads.fq, k=31", "kmers", {"reads": _READS},
           target=0.65, answer=_COUNTS, peer=kmc(_READS, 31), solved_by="reads-key"),
    JobRow("kmers-gz", "`kmers`, reads.fq.gz, k=31", "kmers", {"reads": _GZIPPED},
           target=1.9, answer=_COUNTS, peer=kmc(_GZIPPED, 31), solved_by="reads-key"),
    JobRow("signatures", "`match`, signatures, forward, first", "match", _SIGNATURES, _SCAN,
           target=0.2, answer={"matches": 189}),
    JobRow("signatures-unknown", "`match`, signatures, forward, first, `max_unknown=1`", "match", _SIGNATURES,
           _SCAN | {"max_unknown": 1}, target=0.2, answer={"matches": 189}),
    JobRow("primers-exact", "`match`, primers in reads.fq, `max_unknown=0`", "match", _PRIMERS,
           {"max_unknown": 0}, target=0.5, answer=_PRIMER_HITS | {"matches": 14_747}, peer=_SEQKIT,
           solved_by="reads-key"),
    JobRow("primers", "`match`, primers in reads.fq", "match", _PRIMERS,
           target=0.5, answer=_PRIMER_HITS, peer=_SEQKIT, solved_by="reads-key"),
]

READING: list[Row] = [
    JobRow("pair", "`kmers`, the Illumina pair, gzip", "kmers", {"reads": PAIR},
           target=0.5, moonshot=0.25, four_core_aims=(0.7, 0.3), answer=_IN_PAIR, peer=kmc(PAIR, 31)),
    JobRow("pair-bgzf", "`kmers`, the Illumina pair, BGZF", "kmers", {"reads": BGZF_PAIR},
           target=0.45, moonshot=0.2, answer=_IN_PAIR),
    JobRow("long-reads", "`kmers`, nanopore, gzip", "kmers", {"reads": LONG_READS},
           target=0.55, moonshot=0.35, answer={"distinct": 740_046_519}, peer=kmc(LONG_READS, 31)),
]

EDITS: list[Row] = [
    JobRow("barcodes", "`match`, 96 barcodes with 4 edits in nanopore, gzip", "match", _BARCODES, {"edits": 4},
           target=1.0, moonshot=0.4, answer={"matches": 405_248}, peer=sassy(**_BARCODES, edits=4)),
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
           stores=("kmers", "distinct"), target=1.8),
]
# fmt: on
