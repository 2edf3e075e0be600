"""What `search` takes and gives."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workers.engine.algorithms.statistics.karlin_altschul import KARLIN_ALTSCHUL
from workers.engine.contract.spec import ANY_CASE, Column, Example, Format, Kind, Params, Plot, Role, Summary, Table

# No BLOSUM80: the library's is in thirds of a bit, and NCBI's statistics are for one in halves.
Matrix = Annotated[
    Literal["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM90", "PAM30", "PAM70", "PAM250"],
    ANY_CASE,
]


class SearchParams(Params):
    mode: Literal["fast", "exhaustive", "gapless"] = "fast"
    """Smith-Waterman on what passes a gapless filter, or on every pair; or the exact best gapless score."""
    alphabet: Literal["auto", "protein"] = "auto"
    """`auto` refuses what looks like DNA. `protein` takes it for protein, as a peptide such as GATTACA needs."""
    matrix: Matrix = "BLOSUM62"
    """Substitution matrix."""
    gap_open: int = Field(11, ge=0, le=10_000)
    """A gap of L letters costs gap_open + L * gap_extend. The costs must be a pair that BLAST takes for the matrix."""
    gap_extend: int = Field(1, ge=1, le=1000)
    """The cost of each letter of a gap."""
    max_hits: int = Field(300, ge=1, le=10**9)
    """Most hits for one query. A query that has more raises a warning."""
    max_evalue: float = Field(0.001, gt=0, title="Max E-value")
    """Leave out hits with a higher E-value, unless they match the whole query exactly."""
    min_score: int | None = Field(None, ge=-(10**9), le=10**9)
    """Leave out hits that score less."""
    mask: bool = True
    """A hit must also meet `max_evalue` without the query's repeats, and with its composition allowed for."""
    keep_letters: bool = False
    """Fill the `letters` table, so that alignments can be read letter by letter, even without the inputs."""

    @model_validator(mode="after")
    def _have_statistics(self) -> Self:
        if self.mode != "gapless" and (self.gap_open, self.gap_extend) not in KARLIN_ALTSCHUL[self.matrix]:
            choices = ", ".join(f"{gaps[0]}/{gaps[1]}" for gaps in KARLIN_ALTSCHUL[self.matrix] if gaps)
            raise ValueError(
                f"{self.matrix} has no published statistics for gap_open/gap_extend "
                f"{self.gap_open}/{self.gap_extend}; choose from {choices}"
            )
        return self


class SearchSummary(Summary):
    queries: int
    """Query records."""
    targets: int
    """Records in the database."""
    target_letters: int
    """Letters in the database."""
    hits: int
    """Pairs of a query and a target that pass the limits."""
    queries_with_hits: int
    """Queries that have at least one hit."""


HITS = Table(
    "hits",
    "Each query's hits, best first",
    (
        Column("query", "string", "Name of the query"),
        Column("target", "string", "Name of the target"),
        Column("score", "int64", "The best local score"),
        Column("bits", "float64", "The score in bits, to six decimals"),
        Column("evalue", "float64", "Hits this good that chance would give, to three digits; 0 below 1e-180"),
        Column("identity", "float64", "`=` columns over all columns, to six decimals"),
        Column("length", "int64", "Columns of the alignment"),
        Column("mismatches", "int64", "`X` columns"),
        Column("gap_opens", "int64", "Gaps, on either side"),
        Column("query_start", "int64", "First aligned letter of the query, from 0"),
        Column("query_end", "int64", "One past the last"),
        Column("target_start", "int64", "First aligned letter of the target, from 0"),
        Column("target_end", "int64", "One past the last"),
        Column("query_coverage", "float64", "The query's aligned span over its length, to six decimals"),
        Column("description", "string", "The target's header after its name"),
        Column("cigar", "string", "`=`, `X`, `I` and `D` over the aligned spans; `I` consumes the query"),
    ),
)
LETTERS = Table(
    "letters",
    "The letters of each row of `hits`",
    (
        Column("query", "string", "The query's aligned span in upper case"),
        Column("target", "string", "The target's aligned span in upper case"),
    ),
    needs=("keep_letters",),
)

SEARCH = Kind(
    name="search",
    purpose="Search a protein database",
    uses="Find a protein's relatives and shared domains in any FASTA file, with E-values.",
    roles=(Role("queries", "Proteins to search for"), Role("targets", "The database: proteins to search in")),
    params=SearchParams,
    summary=SearchSummary,
    tables=(HITS, LETTERS),
    formats=(Format("blast6", "BLAST's tabular format, `-outfmt 6`", HITS.name, f"{__package__}.formats:blast6"),),
    pipeline=f"{__package__}.pipeline:SearchPipeline",
    plot=Plot(
        "A query's best hits, laid along it",
        (HITS.name,),
        f"{__package__}.plot:hits_along_query",
        region="The name of a query; by default the first that has a hit",
        row_region="{query}",
    ),
    example=Example(
        "Two proteins, in a database that holds relatives of their domains",
        f"{__package__}.example:files",
        SearchParams(keep_letters=True),
    ),
    main_params=("mode", "max_evalue", "max_hits", "keep_letters"),
    headline=("hits", "queries_with_hits", "queries", "targets"),
    sample_size=("queries",),
)
