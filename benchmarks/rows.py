"""What is timed. Targets and published answers hold for the standard scale and seed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.constructed import Figures
from benchmarks.peers import Peer, kmc, lastz, mmseqs, parasail, seqkit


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
    resident: bool = False
    """Whether the worker may keep the reference, which an untimed job loads first."""
    agrees_with: str | None = None
    """Another `mode`, which must give the same answer."""

    @property
    def fresh_role(self) -> str | None:
        """A worker keeps what it builds from a reference, so each repeat sends that under a new digest."""
        return None if self.resident else _REFERENCE_ROLES.get(self.kind)

    @property
    def workloads(self) -> list[str]:
        return [*(file.partition("/")[0] for file in self.files.values()), *filter(None, [self.solved_by])]

    def flags(self, locate: Callable[[str], Path]) -> list[str]:
        """As `run` and `submit` take the job."""
        flags = [f"--{role}={locate(file)}" for role, file in self.files.items()]
        for name, value in self.params.items():
            flag = name.replace("_", "-")
            flags.append(f"--{flag}" if value is True else f"--no-{flag}" if value is False else f"--{flag}={value}")
        return flags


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

TINY_SECONDS = 0.03

_REFERENCE_ROLES = {"match": "signatures", "search": "targets", "compare": "targets"}

_READS, _GZIPPED, _POLY_A = "reads/reads.fq", "reads-gz/reads.fq.gz", "poly-a/reads.fq"
_CHROMOSOME = "chromosome/chromosome.fa"
_SIGNATURES = {"samples": "signatures/samples.fq", "signatures": "signatures/signatures.fa"}
_PRIMERS = {"samples": _READS, "signatures": "reads/primers.fa"}
_PANEL = {"samples": _READS, "signatures": "probes/panel.fa"}
_ALL_N = {"samples": "all-n/samples.fa", "signatures": "all-n/signatures.fa"}
_SCAN: dict[str, object] = {"strand": "forward", "report": "first"}
_COUNTS = {"distinct": 176_105_299, "unique": 125_540_724}
_PRIMER_HITS = {"counts.matches_without_unknown": 14_747}
_DATABASE = {"targets": "search/targets.fa"}
_SEARCH = {"queries": "search/queries.fa"} | _DATABASE
_ONE_QUERY = {"queries": "search-queries/one.fa"} | _DATABASE
_SHORT_QUERIES = {"queries": "search-queries/short.fa"} | _DATABASE
_TOP_10: dict[str, object] = {"max_hits": 10}
_TEN_EACH = {"hits": 200}
_SEQKIT = seqkit(**_PRIMERS)
_NANOPORE = {"samples": "nanopore/reads.fq", "signatures": "nanopore/primers.fa"}
_UNIPROT = {"queries": "uniprot/queries.fa", "targets": "uniprot/targets.fa"}
_PROTEOME = dict.fromkeys(_UNIPROT, _UNIPROT["queries"])
_ALL_PROTEINS: dict[str, object] = {"pairing": "all", "matrix": "BLOSUM62", "cigar": False}


def _tiny(kind: str, alphabet: str, one: str = "targets", ten: str = "queries", **params: object) -> JobRow:
    files = {one: f"tiny-sequences/{alphabet}-1.fa", ten: f"tiny-sequences/{alphabet}-10.fa"}
    return JobRow(f"tiny-{kind}", f"A tiny `{kind}`", kind, files, params, target=TINY_SECONDS)


def _align(
    name: str,
    work: str,
    workload: str,
    *,
    target: float | None = None,
    total: int | None = None,
    has_peer: bool = True,
    **params: object,
) -> JobRow:
    files = {role: f"{workload}/{role}.fa" for role in ("queries", "targets")}
    answer = {} if total is None else {"total_score": total}
    peer = parasail(**files, params=params) if has_peer else None
    return JobRow(name, f"`align`, {work}", "align", files, params, target, answer, peer)


def _compare(
    name: str,
    work: str,
    target: str,
    query: str,
    seconds: float | None = None,
    *,
    gapped: bool = True,
    has_peer: bool = False,
    **by_lastz: int,
) -> JobRow:
    """`covered` is the target bases within any alignment."""
    files = {"queries": query, "targets": target}
    peer = lastz(**files, gapped=gapped) if has_peer else None
    return JobRow(name, f"`compare`, {work}", "compare", files, {"gapped": gapped}, seconds, by_lastz, peer)


def _pair(workload: str) -> tuple[str, str]:
    return f"{workload}/target.fa", f"{workload}/query.fa"


_SCORE_150, _GLOBAL_1K, _GLOBAL_10K = 1_389_053_740, 805_273_448, 71_574_840

# fmt: off
TINY = [
    JobRow("tiny", "A tiny `kmers`", "kmers", {"reads": "tiny/reads.fq"}, target=TINY_SECONDS),
    _tiny("match", "dna", one="signatures", ten="samples"),
    _tiny("align", "dna", pairing="all"),
    _tiny("search", "protein"),
    _tiny("compare", "dna"),
]

REAL: list[Row] = [
    JobRow("real-kmers", "`kmers`, 5,000 nanopore reads, k=31", "kmers", {"reads": _NANOPORE["samples"]},
           answer={"total": 4_038_043, "distinct": 2_404_819, "unique": 2_178_319}, peer=kmc(_NANOPORE["samples"], 31)),
    JobRow("real-match", "`match`, their primers in those reads", "match", _NANOPORE,
           answer={"counts.matches_without_unknown": 3_997}, peer=seqkit(**_NANOPORE)),
    JobRow("real-align", "`align`, 500 x 500 UniProt proteins, local, no CIGAR", "align", _PROTEOME, _ALL_PROTEINS,
           peer=parasail(**_PROTEOME, params=_ALL_PROTEINS)),
    JobRow("real-search", "`search`, 500 in 20,000 UniProt proteins", "search", _UNIPROT, peer=mmseqs(**_UNIPROT)),
]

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

ALIGN: list[Row] = [
    _align("align-150", "pairs-150, local, no CIGAR", "pairs-150", cigar=False, target=0.6, total=_SCORE_150),
    _align("align-150-cigar", "pairs-150, local, CIGAR", "pairs-150", target=1.0, total=_SCORE_150),
    _align("align-1k", "pairs-1k, local, no CIGAR", "pairs-1k", cigar=False, target=0.4, total=805_888_488),
    _align("align-1k-cigar", "pairs-1k, global, CIGAR", "pairs-1k", mode="global",
           target=0.7, total=_GLOBAL_1K),
    _align("align-10k-cigar", "pairs-10k, global, CIGAR", "pairs-10k", mode="global",
           target=0.8, total=_GLOBAL_10K),
]

# The pairs' indels drift too little to leave these bands, so the scores are those of the full matrix.
# parasail's traceback keeps the whole matrix, which is too large for the longest pairs.
ALIGN_MORE: list[Row] = [
    _align("unrelated-local", "unrelated 1 kb pairs, local, CIGAR", "unrelated"),
    _align("unrelated-global", "unrelated 1 kb pairs, global, CIGAR", "unrelated", mode="global"),
    _align("proteins", "protein pairs, local, CIGAR", "proteins", matrix="BLOSUM62"),
    _align("mixed", "50 bases to 50 kb, local, no CIGAR", "mixed", cigar=False),
    _align("mixed-cigar", "50 bases to 50 kb, local, CIGAR", "mixed", has_peer=False),
    _align("band-1k", "pairs-1k, global, band 20, CIGAR", "pairs-1k", mode="global", band=20,
           total=_GLOBAL_1K),
    _align("band-10k", "pairs-10k, global, band 64, CIGAR", "pairs-10k", mode="global", band=64,
           total=_GLOBAL_10K),
    _align("edit-1k", "pairs-1k, edit distance, no CIGAR", "pairs-1k", scoring="edit", cigar=False),
    _align("edit-1k-cigar", "pairs-1k, edit distance, CIGAR", "pairs-1k", scoring="edit"),
    _align("all-150", "2,000 x 2,000 of 150 bases, local, no CIGAR", "amplicons", pairing="all", cigar=False),
    _align("all-150-cigar", "2,000 x 2,000 of 150 bases, local, CIGAR", "amplicons", pairing="all"),
    _align("all-proteins", "900 x 900 proteins, local, no CIGAR", "proteomes", pairing="all",
           matrix="BLOSUM62", cigar=False),
    _align("both-strands", "1 kb pairs, both strands, local, no CIGAR", "either-strand", strand="both",
           cigar=False),
    _align("long-pair", "one pair of 100 kb, global, CIGAR", "long-pair", mode="global", has_peer=False),
]

SEARCH: list[Row] = [
    JobRow("search-fast", "`search`, fast, top 10, resident", "search", _SEARCH, _TOP_10,
           target=0.5, answer=_TEN_EACH, resident=True, agrees_with="exhaustive"),
    JobRow("search-gapless", "`search`, gapless, top 10, resident", "search", _SEARCH,
           _TOP_10 | {"mode": "gapless"}, target=0.65, answer=_TEN_EACH, resident=True),
    JobRow("search-exhaustive", "`search`, exhaustive, top 10, resident", "search", _SEARCH,
           _TOP_10 | {"mode": "exhaustive"}, target=1.5, answer=_TEN_EACH, resident=True),
]

SEARCH_MORE: list[Row] = [
    JobRow("search-one", "`search`, one query of 300 letters, resident", "search", _ONE_QUERY,
           target=0.04, resident=True, agrees_with="exhaustive"),
    JobRow("search-short", "`search`, 5,000 queries of 40 to 100 letters, resident", "search", _SHORT_QUERIES,
           {"max_evalue": 0.01}, resident=True),
    JobRow("search-first", "`search`, one query of 300 letters, new database", "search", _ONE_QUERY),
]

COMPARE: list[Row] = [
    _compare("genomes-gap-free", "10 Mb genomes, gap-free", *_pair("genomes"), 0.4, has_peer=True, gapped=False,
             alignments=30_786),
    _compare("genomes", "10 Mb genomes, gapped", *_pair("genomes"), 1.0, has_peer=True,
             alignments=601, covered=6_128_352),
    _compare("genomes-5-gap-free", "50 Mb genomes, gap-free", *_pair("genomes-5"), 3.0, gapped=False,
             alignments=145_731),
    _compare("genomes-5", "50 Mb genomes, gapped", *_pair("genomes-5"), 5.0, alignments=2_858, covered=29_244_093),
]

COMPARE_MORE: list[Row] = [
    _compare("coli", "E. coli MG1655 and DH1", "bacteria/MG1655-K12.fa", "bacteria/DH1.fa", 2.0,
             alignments=30_500, covered=4_615_881),
    _compare("aureus", "S. aureus COL and N315", "bacteria/COL.fa", "bacteria/N315.fa", 2.0,
             alignments=7_804, covered=2_702_222),
    _compare("coli-itself", "E. coli MG1655 and itself", "bacteria/MG1655-K12.fa", "bacteria/MG1655-K12.fa"),
    _compare("satellite", "a 1 Mb satellite and itself", "repeats/satellite.fa", "repeats/satellite.fa"),
    _compare("simple-repeats", "10 Mb of simple repeats and itself", "repeats/simple.fa", "repeats/simple.fa"),
]

COMPARE_LARGE: list[Row] = [
    _compare("genomes-25", "250 Mb genomes in 16 records, gapped", *_pair("genomes-25")),
    _compare("two-chromosomes", "two 250 Mb records, 2% apart, gapped", *_pair("two-chromosomes")),
    _compare("large-genome", "1 Mb in a 6.5 Gb genome, gapped", *_pair("large-genome")),
]
# fmt: on

_GROUPS: dict[str, Sequence[Row]] = {
    "tiny-jobs": TINY,
    "real": REAL,
    "standard": STANDARD,
    "hard": HARD,
    "align": ALIGN,
    "align-more": ALIGN_MORE,
    "search": SEARCH,
    "search-more": SEARCH_MORE,
    "compare": COMPARE,
    "compare-more": COMPARE_MORE,
    "compare-large": COMPARE_LARGE,
}
_ROWS = list({row.name: row for group in _GROUPS.values() for row in group}.values())
_JOBS = [row for row in _ROWS if isinstance(row, JobRow)]

SELECTIONS: dict[str, Sequence[Row]] = {
    **_GROUPS,
    **{f"every-{job.kind}": [row for row in _JOBS if row.kind == job.kind and row not in REAL] for job in _JOBS},
    **{row.name: [row] for row in _ROWS},
}
PEERS = sorted({row.peer.program for row in _JOBS if row.peer})
