"""What `filter` takes and gives."""

from typing import Literal

from pydantic import Field

from workers.engine.contract.spec import Column, Example, Kind, Params, Plot, Role, Share, Summary, Table

SHARE_BINS = 100


class FilterParams(Params):
    keep: Literal["unmatched", "matched"] = "unmatched"
    """Which reads to give back: `unmatched` removes the references' reads, and `matched` keeps only those."""
    k: int = Field(31, ge=1, le=32, title="K-mer length (k)")
    """Length of the k-mers."""
    min_kmers: int = Field(1, ge=1, lt=2**32, title="Min k-mers")
    """Least number of windows of a matching read, or pair, that are k-mers of the references."""
    min_share: Share = 0.01
    """Least share of its windows that are."""
    mates: Literal["auto", "none"] = "auto"
    """`auto` finds mates by their names, and keeps or removes them together. `none` takes each read alone."""


class FilterSummary(Summary):
    reads: int
    """In all files. A pair counts as two."""
    reads_kept: int
    """In the files that the job gives back."""
    share_kept: Share | None
    """Of the reads, if there are any."""
    bases: int
    """Letters in all reads."""
    bases_kept: int
    """Letters in those that were kept."""
    paired: bool
    """Whether any file has mates."""
    reads_too_short: int
    """Reads that could not match, as they and their mates have fewer than `min_kmers` windows."""
    reference_kmers: int = Field(title="Reference k-mers")
    """Different canonical k-mers in the references."""


REFERENCES = Table(
    "references",
    "The matching reads of each reference file",
    (
        Column("file", "string", "The reference file. Null in a last row, for reads with k-mers of several files"),
        Column("reads", "int64", "Matching reads with k-mers of this file and no other. A pair counts as two"),
        Column("share", "float64", "Their share of all reads"),
    ),
)
FILES = Table(
    "files",
    "What became of each file of reads",
    (
        Column("file", "string", "The file that was given"),
        Column("output", "string", "The file that was given back"),
        Column("mates", "string", "The file that has its mates, if any: itself, where they are interleaved"),
        Column("reads", "int64", "Its reads"),
        Column("reads_kept", "int64", "Those in the output"),
        Column("bases", "int64", "Its letters"),
        Column("bases_kept", "int64", "Those in the output"),
    ),
)
SHARES = Table(
    "shares",
    "Reads by the share of their windows that are k-mers of the references",
    (
        Column("share", "float64", "Rounded up to a hundredth, so 0 is no window at all"),
        Column("matched", "int64", "Reads with that share that match"),
        Column("unmatched", "int64", "Those that do not"),
    ),
)

FILTER = Kind(
    name="filter",
    purpose="Remove or keep reads by a reference's k-mers",
    uses="Get your reads back without the host, PhiX or rRNA, or pull out those of one organism.",
    roles=(
        Role("reads", "Short or long reads; mates in two files, or interleaved", takes="dna"),
        Role("references", "Genomes or other DNA, such as the host's", takes="dna"),
    ),
    params=FilterParams,
    summary=FilterSummary,
    tables=(REFERENCES, FILES, SHARES),
    formats=(),
    pipeline=f"{__package__}.pipeline:FilterPipeline",
    plot=Plot(
        "Reads by reference, and by how much of each is a reference's",
        (REFERENCES.name, SHARES.name),
        f"{__package__}.plot:reads",
    ),
    example=Example("Read pairs of a microbe, its host and a spike-in", f"{__package__}.example:files", FilterParams()),
    main_params=("keep",),
    headline=("reads_kept", "share_kept", "reads", "paired"),
    sample_size=("bases", "reads"),
    outputs="The reads that were kept, as FASTQ or FASTA in BGZF",
)
