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
MANY_COPIES = 5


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
    qv: float | None = Field(None, title="Assembly QV")
    """The assembly's accuracy as a Phred score, from its k-mers that are in no read. 40 is one error in 10,000."""
    completeness: Share | None = None
    """The share of the reads' k-mers, errors aside, that the assembly has."""
    assembly_only: int | None = Field(None, title="Assembly-only k-mers")
    """The assembly's k-mers that are in no read, each counted as often as it is there."""


_KMER_COLUMNS = (Column("kmer", "string", "The k-mer"), Column("count", "int64", "Times it was seen"))

HISTOGRAM = Table(
    "histogram",
    "How many different k-mers have each count",
    (Column("count", "int64", "Times seen"), Column("kmers", "int64", "K-mers seen that many times")),
)
TOP = Table("top", f"The {TOP_ROWS} most frequent k-mers; ties in alphabetical order", _KMER_COLUMNS)
KEPT = Table("kmers", "Every k-mer, in alphabetical order", _KMER_COLUMNS, needs=("keep_kmers",))
COPIES = Table(
    "copies",
    "The histogram, split by how often the assembly has each k-mer",
    (
        Column("copies", "int64", f"Times in the assembly; {MANY_COPIES} stands for any more, too"),
        Column("count", "int64", "Times seen in the reads"),
        Column("kmers", "int64", "Different k-mers with both"),
    ),
    role="assembly",
)

KMERS = Kind(
    name="kmers",
    purpose="Count k-mers exactly",
    uses="Estimate a genome's size, heterozygosity and coverage, check a library for errors, or judge an assembly.",
    roles=(
        Role("reads", "Reads or assemblies; all files count as one sample", takes="dna"),
        Role(
            "assembly",
            "An assembly of those reads, to measure its accuracy and completeness",
            optional=True,
            takes="dna",
        ),
    ),
    params=KmersParams,
    summary=KmersSummary,
    tables=(HISTOGRAM, TOP, KEPT, COPIES),
    formats=(Format("histo", "As GenomeScope reads it", HISTOGRAM.name, f"{__package__}.formats:histo"),),
    pipeline=f"{__package__}.pipeline:KmersPipeline",
    plot=Plot(
        "The k-mer spectrum, with its peak, the fitted genome and any assembly's copy numbers",
        (HISTOGRAM.name, COPIES.name),
        f"{__package__}.plot:spectrum",
    ),
    example=Example(
        "Reads that cover a 20 kb genome 30 times, and a flawed assembly of it",
        f"{__package__}.example:files",
        KmersParams(k=21),
    ),
    main_params=("k",),
    headline=("distinct", "coverage_peak", "genome_size", "records"),
    sample_size=("bases", "records"),
)
