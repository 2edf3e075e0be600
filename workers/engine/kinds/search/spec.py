"""What `search` takes and gives."""

from contextlib import suppress
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workers.engine.algorithms.frames.genetic_codes import GENETIC_CODES
from workers.engine.algorithms.statistics.karlin_altschul import DNA_KARLIN_ALTSCHUL, KARLIN_ALTSCHUL
from workers.engine.contract.spec import ANY_CASE, Column, Example, Format, Kind, Params, Plot, Role, Summary, Table

# No BLOSUM80: the library's is in thirds of a bit, and NCBI's statistics are for one in halves.
Matrix = Annotated[
    Literal["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM90", "PAM30", "PAM70", "PAM250"],
    ANY_CASE,
]


_PROTEIN_GAPS, _DNA_GAPS = (11, 1), (5, 2)


class SearchParams(Params):
    mode: Literal["fast", "exhaustive", "gapless", "seeded"] | None = None
    """`seeded` extends seeds, and is the one for DNA. Proteins are `fast` by default: Smith-Waterman on what passes a
    gapless filter. `exhaustive` runs it on every pair, and `gapless` gives the exact best gapless score."""
    alphabet: Literal["auto", "dna", "protein"] = "auto"
    """What the sequences are. `auto` tells it for each role from its first records, and takes GATTACA for DNA."""
    target_alphabet: Literal["dna", "protein"] | None = None
    """What the targets are, if not as `alphabet` says. Unset, a genome is still DNA, and proteins protein."""
    genetic_code: int = 1
    """NCBI's number of the code that translates DNA to meet proteins: 1 is the standard one, and 11 is bacteria's."""
    matrix: Matrix = "BLOSUM62"
    """Substitution matrix, for proteins and translations. Bases score 2 and -3."""
    gap_open: int | None = Field(None, ge=0, le=10_000)
    """A gap of L letters costs gap_open + L * gap_extend: a pair that BLAST takes. Unset, 11, or 5 between bases."""
    gap_extend: int | None = Field(None, ge=1, le=1000)
    """The cost of each letter of a gap. Unset, 1, or 2 between bases."""
    max_hits: int = Field(300, ge=1, le=10**9)
    """Most hits for one query, or for each stretch of a long one of DNA. A query that has more raises a warning."""
    max_evalue: float = Field(0.001, gt=0, title="Max E-value")
    """Leave out hits with a higher E-value, unless they match the whole query exactly."""
    min_score: int | None = Field(None, ge=-(10**9), le=10**9)
    """Leave out hits that score less."""
    mask: bool = True
    """Leave out hits that owe their score to the query's repeats, or in protein to biased composition."""
    keep_letters: bool = False
    """Fill the `letters` table, so that alignments can be read letter by letter, even without the inputs."""

    @property
    def alphabets(self) -> dict[str, str]:
        return {"queries": self.alphabet, "targets": self.target_alphabet or self.alphabet}

    def gap_costs(self, of_dna: bool) -> tuple[int, int]:
        usual = _DNA_GAPS if of_dna else _PROTEIN_GAPS
        gaps = usual[0] if self.gap_open is None else self.gap_open, self.gap_extend or usual[1]
        known = [*filter(None, DNA_KARLIN_ALTSCHUL if of_dna else KARLIN_ALTSCHUL[self.matrix])]
        if of_dna and self.matrix != "BLOSUM62":
            raise ValueError(f"{self.matrix} is for proteins, and both sides are DNA: leave matrix unset")
        if self.mode != "gapless" and gaps not in known:
            raise ValueError(
                f"{'DNA' if of_dna else self.matrix} has no published statistics for gap_open/gap_extend "
                f"{gaps[0]}/{gaps[1]}; choose from {', '.join(f'{pair[0]}/{pair[1]}' for pair in known)}"
            )
        return gaps

    @model_validator(mode="after")
    def _could_run(self) -> Self:
        if self.genetic_code not in GENETIC_CODES:
            choices = ", ".join(map(str, GENETIC_CODES))
            raise ValueError(f"NCBI has no genetic_code {self.genetic_code}; choose from {choices}")
        if "protein" not in self.alphabets.values() and self.mode in (None, "seeded"):
            with suppress(ValueError):  # only the files can tell whether it is DNA
                self.gap_costs(of_dna=True)
                return self
        self.gap_costs(of_dna=self.alphabet == self.target_alphabet == "dna")
        return self


class SearchSummary(Summary):
    queries: int
    """Query records."""
    targets: int
    """Records in the database."""
    target_letters: int
    """Letters in the database."""
    hits: int
    """Alignments that pass the limits."""
    queries_with_hits: int
    """Queries that have at least one hit."""
    program: Literal["blastp", "blastx", "tblastn", "blastn"] = "blastp"
    """What BLAST calls the search, which the roles' alphabets chose."""
    matrix: str | None = None
    """That scored amino acids."""


HITS = Table(
    "hits",
    "Each query's hits, best first",
    (
        Column("query", "string", "Name of the query"),
        Column("target", "string", "Name of the target"),
        Column("score", "int64", "The alignment's score"),
        Column("bits", "float64", "The score in bits, to six decimals"),
        Column("evalue", "float64", "Hits this good that chance would give, to three digits; 0 below 1e-180"),
        Column("identity", "float64", "`=` columns over all columns, to six decimals"),
        Column("length", "int64", "Columns of the alignment"),
        Column("mismatches", "int64", "`X` columns"),
        Column("gap_opens", "int64", "Gaps, on either side"),
        Column("query_start", "int64", "First aligned letter of the query, from 0 on its forward strand"),
        Column("query_end", "int64", "One past the last"),
        Column("target_start", "int64", "First aligned letter of the target, likewise"),
        Column("target_end", "int64", "One past the last"),
        Column("query_coverage", "float64", "The query's aligned span over its length, to six decimals"),
        Column("description", "string", "The target's header after its name"),
        Column("cigar", "string", "`=`, `X`, `I` and `D` over the aligned spans; `I` consumes the query"),
        Column("target_coverage", "float64", "The target's aligned span over its length, to six decimals"),
        Column("strand", "string", "+ or -, of the translated side, or else of the query; null between proteins"),
        Column("frame", "int64", "Of the translated side: 1 to 3, or -1 to -3 from its end; else null"),
        Column("query_length", "int64", "Letters in the query"),
        Column("target_length", "int64", "Letters in the target"),
    ),
    leading=("query", "target", "identity", "evalue", "bits", "query_coverage", "description"),
)
LETTERS = Table(
    "letters",
    "The letters of each row of `hits`",
    (
        Column("query", "string", "The query's aligned span in upper case, on its strand or translated"),
        Column("target", "string", "The target's, likewise"),
    ),
    needs=("keep_letters",),
)

SEARCH = Kind(
    name="search",
    purpose="Search a database of proteins or DNA",
    uses="Find out what a protein, gene, contig or run of reads is related to in any FASTA file, as BLAST does.",
    roles=(
        Role("queries", "Proteins or DNA to search for, such as genes, contigs or reads"),
        Role("targets", "The database: proteins, genes or genomes"),
    ),
    params=SearchParams,
    summary=SearchSummary,
    tables=(HITS, LETTERS),
    formats=(Format("blast6", "BLAST's tabular format, `-outfmt 6`", HITS.name, f"{__package__}.formats:blast6"),),
    pipeline=f"{__package__}.pipeline:SearchPipeline",
    plot=Plot(
        "A query's best hits, laid along it",
        (HITS.name,),
        f"{__package__}.plot:hits_along_query",
        region="A query's name or part of it, or `NAME:START-END`; by default the first that has a hit",
        row_region="{query}",
        region_column="query",
    ),
    example=Example(
        "Two proteins, in a database that holds relatives of their domains",
        f"{__package__}.example:files",
        SearchParams(keep_letters=True),
    ),
    main_params=("mode", "max_evalue", "max_hits", "genetic_code", "keep_letters"),
    headline=("hits", "queries_with_hits", "queries", "targets", "program"),
    sample_size=("queries",),
)
