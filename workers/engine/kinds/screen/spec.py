"""What `screen` takes and gives."""

from typing import Literal

from pydantic import Field

from workers.engine.contract.spec import Column, Example, Kind, Params, Plot, Role, Summary, Survey, Table


class ScreenParams(Params):
    min_identity: float = Field(0.8, ge=0.5, le=1)
    """Least share of aligned columns that are identical."""
    min_coverage: float = Field(0.6, ge=0, le=1)
    """Least share of a reference that known bases cover."""
    input: Literal["auto", "assembly", "reads"] = "auto"
    """What the sample is. `auto` takes FASTQ and BAM for reads, and FASTA too if it looks like them."""


class ScreenSummary(Summary):
    input: Literal["assembly", "reads"]
    """What the sample was taken for."""
    sequences: int
    """Contigs or reads in the sample."""
    bases: int
    """Letters in the sample."""
    references: int
    """Genes or genomes that were looked for."""
    genes: int
    """Different references found."""
    exact: int
    """Rows that are a whole reference, base for base."""
    variant: int
    """Rows that differ from their reference."""
    partial: int
    """Rows that lack an end of their reference, or over a tenth of it."""
    ambiguous: int
    """Rows that several references fit equally well."""


CALLS = ("exact", "variant", "partial", "ambiguous")

GENES = Table(
    "genes",
    "Each copy in an assembly, by contig and start; or each allele in reads, in the references' order",
    (
        Column("gene", "string", "Name of the reference that fits best"),
        Column("call", "string", "exact, variant, partial, or ambiguous if there are alternatives"),
        Column(
            "identity",
            "float64",
            "Identical over aligned columns, without those that have N; in reads, of their consensus",
        ),
        Column("coverage", "float64", "Share of the reference that known bases cover"),
        Column("depth", "float64", "Mean depth of reads along the reference; empty for an assembly"),
        Column("reads", "int64", "Reads on the reference, each mate by itself; empty for an assembly"),
        Column("sequence", "string", "The contig, or the one with the best piece; empty for reads"),
        Column("start", "int64", "First base on the contig's forward strand, from 0"),
        Column("end", "int64", "One past the last base"),
        Column("strand", "string", "+, or - where the contig has the reverse complement"),
        Column("pieces", "int64", "Pieces into which contig ends cut the copy, or 1; empty for reads"),
        Column("length", "int64", "Letters in the reference"),
        Column(
            "alternatives", "string", "References that the sample's known bases can't tell from it, with blanks between"
        ),
        Column("description", "string", "The rest of the reference's header"),
    ),
)

SCREEN = Kind(
    name="screen",
    purpose="Find which genes or genomes a sample has",
    uses="Find resistance genes, virulence genes or viruses in an assembly or in reads, and name their alleles.",
    roles=(
        Role("samples", "One sample: an assembly, or short or long reads", takes="dna"),
        Role("references", "Genes or small genomes to look for, such as ResFinder: DNA or, for an assembly, protein"),
    ),
    params=ScreenParams,
    summary=ScreenSummary,
    tables=(GENES,),
    formats=(),
    pipeline=f"{__package__}.pipeline:ScreenPipeline",
    plot=Plot(
        "Coverage and identity of each gene found, and its depth in reads",
        (GENES.name,),
        f"{__package__}.plot:genes_found",
    ),
    example=Example(
        "Reads of an isolate, screened for the alleles of twelve genes", f"{__package__}.example:files", ScreenParams()
    ),
    main_params=("min_identity", "min_coverage"),
    headline=("genes", *CALLS),
    survey=Survey("The genes of each sample", "gene", "call", CALLS, "alternatives"),
    sample_size=("bases", "sequences"),
)
