"""What `match` takes and gives."""

from typing import Literal, Self

from pydantic import Field, model_validator

from workers.engine.contract.spec import (
    Breakdown,
    Column,
    Example,
    Format,
    Kind,
    Params,
    Plot,
    QualityOffset,
    Role,
    Summary,
    Table,
)


class MatchParams(Params):
    strand: Literal["both", "forward"] = "both"
    """Strands to search. A palindrome is reported on both."""
    report: Literal["all", "first", "best"] = "all"
    """`all`; the `first` for each sample and signature; or the `best`: those not half covered by a better one."""
    mismatches: int = Field(0, ge=0, le=10_000)
    """Substitutions allowed."""
    edits: int = Field(0, ge=0, le=1000)
    """Instead of `mismatches`: substitutions, insertions and deletions allowed in all, as long reads need."""
    max_unknown: float = Field(0.2, ge=0, le=1)
    """Largest share of a match that may be ambiguous sample letters where the signature is not N."""
    circular: bool | None = None
    """Whether matches may cross a sample record's origin. Unset, they may if its header says that it is circular."""
    max_amplicon: int | None = Field(None, ge=1, le=1_000_000)
    """Also pair the matches that face each other within this length, as the primers of a PCR product."""
    quality_offset: QualityOffset = None

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        if self.edits and self.mismatches:
            raise ValueError("give edits or mismatches, not both: edits include substitutions")
        if self.max_amplicon and self.strand == "forward":
            raise ValueError("an amplicon has a primer on each strand, so max_amplicon needs strand=both")
        if self.max_amplicon and self.report == "first":
            raise ValueError("report=first would hide amplicons, so max_amplicon needs report=all or best")
        return self


class MatchSummary(Summary):
    samples: int
    """Records in all sample files."""
    bases: int
    """Letters in all samples."""
    signatures: int
    """Signatures in all their files."""
    matches: int
    """Matches in all samples, those with unknown bases too."""
    samples_matched: int
    """Samples with a match that has no unknown bases."""
    signatures_matched: int
    """Signatures with a match that has no unknown bases."""
    # Jobs that 0.1.0 stored lack the rest.
    matches_without_unknown: int | None = None
    """Matches in which every base of the sample is known."""
    samples_uncertain: int | None = None
    """Samples whose every match has unknown bases."""
    signatures_uncertain: int | None = None
    """Signatures that match only with unknown bases, such as N: neither present nor absent."""
    signatures_too_long: int | None = None
    """Signatures that could not be looked for, being longer than every sample record."""
    amplicons: int | None = None
    """Pairs of matches that face each other within `max_amplicon`, if that is set."""


_SAMPLE = Column("sample", "string", "Name of the sample record")
_START = Column("start", "int64", "First base on the sample's forward strand, from 0")
_END = Column("end", "int64", "One past the last base. Across a circle's origin, it passes the record's length")
_SIGNATURE = Column("signature", "string", "Name of the signature")
_FILE = Column("file", "string", "Name of the sample file")

MATCHES = Table(
    "matches",
    "Each match, by file, sample, start, signature and strand",
    (
        _SAMPLE,
        _SIGNATURE,
        Column("strand", "string", "+, or - where the signature's reverse complement matches"),
        _START,
        _END,
        Column("mismatches", "int64", "Positions whose letters have no base in common"),
        Column("unknown", "int64", "Ambiguous sample letters where the signature is not N"),
        Column("mean_quality", "float64", "Plain mean of the Phred scores, to two decimals; empty for FASTA"),
        _FILE,
        Column("edits", "int64", "Mismatches, and inserted and deleted bases"),
        Column("past_origin", "int64", "Bases by which `end` passes a circular record's length"),
    ),
    leading=("signature", "sample", "start", "end", "strand", "edits", "unknown", "file"),
)
COUNTS = Table(
    "counts",
    "Matches for each sample file and signature, zeros included",
    (
        _FILE,
        _SIGNATURE,
        Column("matches", "int64", "Rows of the `matches` table; empty if the signature is longer than every record"),
        Column("matches_without_unknown", "int64", "Those with no unknown letter, which alone show that it is present"),
    ),
)
AMPLICONS = Table(
    "amplicons",
    "Each pair of matches that face each other within `max_amplicon`, by file, sample and start",
    (
        _SAMPLE,
        Column("forward", "string", "The signature on +"),
        Column("reverse", "string", "The signature on -"),
        _START,
        _END,
        Column("length", "int64", "Bases, with both primers"),
        _FILE,
        Column("edits", "int64", "Of both matches together"),
        Column("unknown", "int64", "Of both matches together"),
        Column("sequence", "string", "The sample's forward strand, from `start` to `end`"),
    ),
    needs=("max_amplicon",),
)

MATCH = Kind(
    name="match",
    purpose="Find which signatures occur in which samples",
    uses="Find primers, probes, adapters or barcodes in reads or assemblies, and the products of PCR.",
    roles=(
        Role("samples", "Reads or assemblies to search", takes="dna"),
        Role("signatures", "Genes, primers, adapters or barcodes to look for, as FASTA or as a table", takes="panel"),
    ),
    params=MatchParams,
    summary=MatchSummary,
    tables=(MATCHES, COUNTS, AMPLICONS),
    formats=(
        Format("bed", "BED6, with edits as the score", MATCHES.name, f"{__package__}.formats:bed"),
        Format("fasta", "The amplicons' sequences", AMPLICONS.name, f"{__package__}.formats:fasta"),
    ),
    pipeline=f"{__package__}.pipeline:MatchPipeline",
    plot=Plot("Matches of each signature in each file", (COUNTS.name,), f"{__package__}.plot:heat_map"),
    example=Example(
        "Reads of six isolates, screened for eight markers", f"{__package__}.example:files", MatchParams(mismatches=1)
    ),
    main_params=("mismatches", "edits", "report", "max_amplicon"),
    headline=("matches_without_unknown", "signatures_matched", "signatures_uncertain", "samples_matched"),
    breakdown=Breakdown(COUNTS.name, "signature", "matches", "matches_without_unknown"),
    sample_size=("bases", "samples"),
)
