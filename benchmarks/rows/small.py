"""Tiny jobs, and small ones on real data."""

from benchmarks.peers import kmc, mmseqs, parasail, seqkit
from benchmarks.rows.row import JobRow, Row

TINY_SECONDS = 0.03

_NANOPORE = {"samples": "cdna/reads.fq", "signatures": "cdna/primers.fa"}
_UNIPROT = {"queries": "uniprot/queries.fa", "targets": "uniprot/targets.fa"}
_DRAFT = "cholera/draft.fa"
_PROTEOME = dict.fromkeys(_UNIPROT, _UNIPROT["queries"])
_ALL_PROTEINS: dict[str, object] = {"pairing": "all", "matrix": "BLOSUM62", "cigar": False}


def _tiny(kind: str, alphabet: str, one: str = "targets", ten: str = "queries", **params: object) -> JobRow:
    files = {one: f"tiny-sequences/{alphabet}-1.fa", ten: f"tiny-sequences/{alphabet}-10.fa"}
    return JobRow(f"tiny-{kind}", f"A tiny `{kind}`", kind, files, params, target=TINY_SECONDS)


# fmt: off
TINY = [
    JobRow("tiny", "A tiny `kmers`", "kmers", {"reads": "tiny/reads.fq"}, target=TINY_SECONDS),
    _tiny("match", "dna", one="signatures", ten="samples"),
    _tiny("screen", "dna", one="references", ten="samples"),
    _tiny("filter", "dna", one="references", ten="reads"),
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
    JobRow("real-tblastn", "`search`, those 500 in a draft of V. cholerae", "search", _UNIPROT | {"targets": _DRAFT},
           tally=lambda _: {}),
    JobRow("real-screen", "`screen`, 4,000 stretches of another strain in that draft", "screen",
           {"samples": _DRAFT, "references": "cholera/stretches.fa"}),
    JobRow("real-compare", "`compare`, the draft and that strain, `report=best`, with variants", "compare",
           {"queries": _DRAFT, "targets": "cholera/reference.fa"}, {"report": "best", "keep_variants": True}),
    JobRow("real-filter", "`filter`, E. coli out of 2,500 pairs of 16S reads", "filter",
           {"reads": "ribosomal/R?.fq", "references": "bacteria/MG1655-K12.fa"}),
]
# fmt: on
