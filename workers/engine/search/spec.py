"""What `search` takes and gives."""

from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from workers.engine.spec import ANY_CASE, Column, Example, Format, Kind, Params, Plot, Role, Summary, Table

# No BLOSUM80: the library's is in thirds of a bit, and NCBI's statistics are for one in halves.
Matrix = Annotated[
    Literal["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM90", "PAM30", "PAM70", "PAM250"],
    ANY_CASE,
]


class Gumbel(NamedTuple):
    """How the best local score of two random proteins is distributed."""

    lambda_: float
    k: float
    a: float
    """Mean letters that a chance alignment spans on one side, for each unit of score."""
    alpha: float
    """Their variance, for each unit of score."""
    sigma: float
    """The covariance of the two sides' spans, for each unit of score."""


# As NCBI publishes them with BLAST, by matrix and then by (gap_open, gap_extend); None is gapless.
PUBLISHED: dict[str, dict[tuple[int, int] | None, Gumbel]] = {
    "BLOSUM45": {
        None: Gumbel(0.2291, 0.0924, 0.9113, 9.61106, 9.61106),
        (13, 3): Gumbel(0.207, 0.049, 1.5, 35.8559, 35.9639),
        (12, 3): Gumbel(0.199, 0.039, 1.8, 45.6936, 45.8517),
        (11, 3): Gumbel(0.190, 0.031, 2.0, 62.8741, 63.1037),
        (10, 3): Gumbel(0.179, 0.023, 2.4, 88.2868, 88.6391),
        (16, 2): Gumbel(0.210, 0.051, 1.5, 36.2798, 36.4524),
        (15, 2): Gumbel(0.203, 0.041, 1.7, 44.8257, 45.0604),
        (14, 2): Gumbel(0.195, 0.032, 1.9, 60.7362, 61.1023),
        (13, 2): Gumbel(0.185, 0.024, 2.2, 85.1481, 85.6894),
        (12, 2): Gumbel(0.171, 0.016, 2.8, 127.758, 128.582),
        (19, 1): Gumbel(0.205, 0.040, 1.9, 53.0714, 53.8282),
        (18, 1): Gumbel(0.198, 0.032, 2.0, 72.3424, 73.4039),
        (17, 1): Gumbel(0.189, 0.024, 2.4, 103.055, 104.721),
        (16, 1): Gumbel(0.176, 0.016, 2.8, 170.1, 173.003),
    },
    "BLOSUM50": {
        None: Gumbel(0.2318, 0.112, 0.6895, 5.38831, 5.38831),
        (13, 3): Gumbel(0.212, 0.063, 1.1, 18.1138, 18.2028),
        (12, 3): Gumbel(0.206, 0.055, 1.2, 22.6546, 22.7777),
        (11, 3): Gumbel(0.197, 0.042, 1.4, 29.8611, 30.0457),
        (10, 3): Gumbel(0.186, 0.031, 1.7, 42.3938, 42.674),
        (9, 3): Gumbel(0.172, 0.022, 2.1, 66.0696, 66.5164),
        (16, 2): Gumbel(0.215, 0.066, 1.05, 17.9518, 18.0921),
        (15, 2): Gumbel(0.210, 0.058, 1.2, 21.9401, 22.1418),
        (14, 2): Gumbel(0.202, 0.045, 1.4, 28.6812, 28.9619),
        (13, 2): Gumbel(0.193, 0.035, 1.6, 42.0595, 42.4716),
        (12, 2): Gumbel(0.181, 0.025, 1.9, 63.7476, 64.3973),
        (19, 1): Gumbel(0.212, 0.057, 1.2, 26.3112, 26.9233),
        (18, 1): Gumbel(0.207, 0.050, 1.4, 34.9037, 35.7348),
        (17, 1): Gumbel(0.198, 0.037, 1.6, 48.8958, 50.1486),
        (16, 1): Gumbel(0.186, 0.025, 1.9, 76.4691, 78.443),
        (15, 1): Gumbel(0.171, 0.015, 2.7, 140.053, 144.16),
    },
    "BLOSUM62": {
        None: Gumbel(0.3176, 0.134, 0.7916, 4.96466, 4.96466),
        (11, 2): Gumbel(0.297, 0.082, 1.1, 12.6738, 12.7576),
        (10, 2): Gumbel(0.291, 0.075, 1.3, 16.474, 16.6026),
        (9, 2): Gumbel(0.279, 0.058, 1.5, 22.7519, 22.95),
        (8, 2): Gumbel(0.264, 0.045, 1.8, 35.4838, 35.8213),
        (7, 2): Gumbel(0.239, 0.027, 2.5, 61.2383, 61.886),
        (6, 2): Gumbel(0.201, 0.012, 3.3, 140.417, 141.882),
        (13, 1): Gumbel(0.292, 0.071, 1.2, 19.5063, 19.8931),
        (12, 1): Gumbel(0.283, 0.059, 1.5, 27.8562, 28.4699),
        (11, 1): Gumbel(0.267, 0.041, 1.9, 42.6028, 43.6362),
        (10, 1): Gumbel(0.243, 0.024, 2.5, 83.1787, 85.0656),
        (9, 1): Gumbel(0.206, 0.010, 4.0, 210.333, 214.842),
    },
    "BLOSUM90": {
        None: Gumbel(0.3346, 0.190, 0.4434, 1.37776, 1.37776),
        (9, 2): Gumbel(0.310, 0.12, 0.67, 4.23229, 4.33417),
        (8, 2): Gumbel(0.300, 0.099, 0.76, 5.79702, 5.96142),
        (7, 2): Gumbel(0.283, 0.072, 0.93, 9.04088, 9.3216),
        (6, 2): Gumbel(0.259, 0.048, 1.2, 16.0244, 16.5316),
        (11, 1): Gumbel(0.302, 0.093, 0.78, 7.14325, 7.61919),
        (10, 1): Gumbel(0.290, 0.075, 1.04, 11.4839, 12.2698),
        (9, 1): Gumbel(0.265, 0.044, 1.3, 21.4083, 22.8409),
    },
    "PAM30": {
        None: Gumbel(0.3400, 0.283, 0.1938, 0.161818, 0.161818),
        (15, 3): Gumbel(0.339, 0.28, 0.20, 0.157, 0.155),
        (13, 3): Gumbel(0.338, 0.27, 0.20, 0.179, 0.175),
        (14, 2): Gumbel(0.337, 0.27, 0.21, 0.207, 0.199),
        (7, 2): Gumbel(0.305, 0.15, 0.35, 1.01401, 1.16273),
        (6, 2): Gumbel(0.287, 0.11, 0.42, 1.68806, 1.95143),
        (5, 2): Gumbel(0.264, 0.079, 0.59, 3.37701, 3.87195),
        (14, 1): Gumbel(0.333, 0.27, 0.23, 0.436, 0.362),
        (10, 1): Gumbel(0.309, 0.15, 0.35, 1.37205, 1.78877),
        (9, 1): Gumbel(0.294, 0.11, 0.48, 2.46392, 3.18615),
        (8, 1): Gumbel(0.270, 0.072, 0.68, 5.36813, 6.76348),
    },
    "PAM70": {
        None: Gumbel(0.3345, 0.229, 0.3250, 0.633439, 0.633439),
        (12, 3): Gumbel(0.330, 0.219, 0.82, 0.819, 0.811),
        (11, 2): Gumbel(0.323, 0.186, 1.32, 1.32, 1.28),
        (8, 2): Gumbel(0.301, 0.12, 0.56, 2.88165, 3.02571),
        (7, 2): Gumbel(0.286, 0.093, 0.67, 4.53454, 4.78578),
        (6, 2): Gumbel(0.264, 0.064, 0.90, 7.94263, 8.40272),
        (11, 1): Gumbel(0.305, 0.12, 0.59, 3.6814, 4.10802),
        (10, 1): Gumbel(0.291, 0.091, 0.71, 6.00297, 6.71657),
        (9, 1): Gumbel(0.270, 0.060, 0.97, 11.3608, 12.6367),
    },
    "PAM250": {
        None: Gumbel(0.2252, 0.0868, 0.98, 11.7543, 11.7543),
        (15, 3): Gumbel(0.205, 0.049, 1.6, 34.5784, 34.928),
        (14, 3): Gumbel(0.200, 0.043, 1.7, 43.353, 43.4438),
        (13, 3): Gumbel(0.194, 0.036, 1.9, 50.9485, 51.0817),
        (12, 3): Gumbel(0.186, 0.029, 2.2, 69.6065, 69.7936),
        (11, 3): Gumbel(0.174, 0.020, 2.5, 98.6535, 98.9271),
        (17, 2): Gumbel(0.204, 0.047, 1.7, 41.5838, 41.7358),
        (16, 2): Gumbel(0.198, 0.038, 1.8, 51.6352, 51.8439),
        (15, 2): Gumbel(0.191, 0.031, 2.2, 67.2567, 67.5585),
        (14, 2): Gumbel(0.182, 0.024, 2.5, 96.3151, 96.7568),
        (13, 2): Gumbel(0.171, 0.017, 2.9, 135.653, 136.339),
        (21, 1): Gumbel(0.205, 0.045, 1.8, 48.7282, 49.2188),
        (20, 1): Gumbel(0.199, 0.037, 1.9, 60.832, 61.5141),
        (19, 1): Gumbel(0.192, 0.029, 2.3, 84.0197, 84.9856),
        (18, 1): Gumbel(0.183, 0.021, 2.6, 113.829, 115.184),
        (17, 1): Gumbel(0.171, 0.014, 3.3, 175.071, 177.196),
    },
}


class SearchParams(Params):
    mode: Literal["fast", "exhaustive", "gapless"] = "fast"
    """Smith-Waterman on what passes a gapless filter, or on every pair; or the exact best gapless score."""
    matrix: Matrix = "BLOSUM62"
    """Substitution matrix."""
    gap_open: int = Field(11, ge=0, le=10_000)
    """A gap of L letters costs gap_open + L * gap_extend. The costs must be a pair that BLAST takes for the matrix."""
    gap_extend: int = Field(1, ge=1, le=1000)
    """The cost of each letter of a gap."""
    max_hits: int = Field(300, ge=1, le=10**9)
    """Most hits for one query. A query that has more raises a warning."""
    max_evalue: float = Field(0.001, gt=0, title="Max E-value")
    """Leave out hits with a higher E-value."""
    min_score: int | None = Field(None, ge=-(10**9), le=10**9)
    """Leave out hits that score less."""
    mask: bool = True
    """A hit must also meet `max_evalue` with the query's low-complexity stretches read as X."""
    keep_letters: bool = False
    """Fill the `letters` table, so that alignments can be read letter by letter, even without the inputs."""

    @model_validator(mode="after")
    def _have_statistics(self) -> Self:
        if self.mode != "gapless" and (self.gap_open, self.gap_extend) not in PUBLISHED[self.matrix]:
            choices = ", ".join(f"{gaps[0]}/{gaps[1]}" for gaps in PUBLISHED[self.matrix] if gaps)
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
)
