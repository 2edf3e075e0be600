"""What `kmers` takes and gives."""

from pydantic import Field

from workers.engine.contract.spec import (
    Column,
    Example,
    Format,
    Kind,
    Params,
    Plot,
    QualityOffset,
    Role,
    Share,
    Summary,
    Table,
)

TOP_ROWS = 100


class KmersParams(Params):
    k: int = Field(31, ge=1, le=64, title="K-mer length (k)")
    """Length of the k-mers."""
    canonical: bool = True
    """Count a k-mer and its reverse complement as one, spelt as the alphabetically first."""
    min_quality: int = Field(0, ge=0, le=93)
    """Skip windows that hold a base with a lower Phred score."""
    quality_offset: QualityOffset = None
    keep_kmers: bool = Field(False, title="Keep k-mers")
    """Fill the `kmers` table."""
    min_count: int = Field(1, ge=1, lt=2**63)
    """Least count of a k-mer in the `kmers` table."""


class KmersSummary(Summary):
    records: int
    """Reads in all files."""
    bases: int
    """Letters in all reads."""
    total: int = Field(title="Total k-mers")
    """Windows counted."""
    distinct: int = Field(title="Distinct k-mers")
    """Different k-mers, however often each was seen."""
    unique: int = Field(title="Unique k-mers")
    """K-mers seen once."""
    max_count: int
    """Count of the most frequent k-mer."""
    coverage_peak: int | None
    """The commonest count beyond the sequencing errors, where the histogram has such a peak."""
    genome_size: int | None
    """Bases in one haplotype, repeats included, where the reads fit a model of one haploid or diploid genome."""
    heterozygosity: Share | None = None
    """The share of bases at which the two haplotypes differ, by that model."""


_KMER_COLUMNS = (Column("kmer", "string", "The k-mer"), Column("count", "int64", "Times it was seen"))

HISTOGRAM = Table(
    "histogram",
    "How many different k-mers have each count",
    (Column("count", "int64", "Times seen"), Column("kmers", "int64", "K-mers seen that many times")),
)
TOP = Table("top", f"The {TOP_ROWS} most frequent k-mers; ties in alphabetical order", _KMER_COLUMNS)
KEPT = Table("kmers", "Every k-mer, in alphabetical order", _KMER_COLUMNS, needs=("keep_kmers",))

KMERS = Kind(
    name="kmers",
    purpose="Count k-mers exactly",
    uses="Estimate a genome's size, heterozygosity and coverage, or check a library for errors and repeats.",
    roles=(Role("reads", "Reads or assemblies; all files count as one sample"),),
    params=KmersParams,
    summary=KmersSummary,
    tables=(HISTOGRAM, TOP, KEPT),
    formats=(Format("histo", "As GenomeScope reads it", HISTOGRAM.name, f"{__package__}.formats:histo"),),
    pipeline=f"{__package__}.pipeline:KmersPipeline",
    plot=Plot(
        "The k-mer spectrum, with its peak and the fitted genome", (HISTOGRAM.name,), f"{__package__}.plot:spectrum"
    ),
    example=Example("Reads that cover a 20 kb genome 30 times", f"{__package__}.example:files", KmersParams(k=21)),
    main_params=("k",),
    headline=("distinct", "coverage_peak", "genome_size", "records"),
    sample_size=("bases", "records"),
)
