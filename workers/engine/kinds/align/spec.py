"""What `align` takes and gives."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from workers.engine.contract.spec import (
    ANY_CASE,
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

Matrix = Annotated[
    Literal["BLOSUM45", "BLOSUM50", "BLOSUM62", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM120", "PAM250"],
    ANY_CASE,
]

_SCORES = ("match", "mismatch", "matrix", "gap_open", "gap_extend")


class AlignParams(Params):
    pairing: Literal["zip", "all"] = "zip"
    """Record i with record i, or every query with a lone target; or every query with every target."""
    alphabet: Literal["auto", "dna", "protein"] = "auto"
    """`auto` judges by `matrix` and the first records."""
    mode: Literal["local", "global", "semiglobal"] | None = None
    """Unset, `local`, or `global` for edit distance. `semiglobal`: the whole query, target ends free."""
    scoring: Literal["affine", "edit", "quality"] = "affine"
    """`edit`: minus the edit distance. `quality`: a mismatch costs less where the query's Phred is low."""
    match: int | None = Field(None, ge=0, le=127)
    """Score of equal letters. Unset, 2."""
    mismatch: int | None = Field(None, ge=-127, le=0)
    """Score of different letters, as a negative number. Unset, -4."""
    matrix: Matrix | None = None
    """Substitution matrix. Unset, proteins use BLOSUM62 unless `match` or `mismatch` is given."""
    gap_open: int | None = Field(None, ge=0, le=10_000)
    """A gap of L letters costs gap_open + L * gap_extend. Unset, 4 for DNA and 11 for protein."""
    gap_extend: int | None = Field(None, ge=1, le=1000)
    """Unset, 2 for DNA and 1 for protein."""
    band: int | None = Field(None, ge=0, le=10**9)
    """Diagonals allowed on each side of those between the two corners. Unset, all."""
    strand: Literal["forward", "both"] = "forward"
    """`both` also tries the query's reverse complement, and keeps the better."""
    min_score: int | None = Field(None, ge=-(10**9), le=10**9)
    """Leave out pairs that score less."""
    cigar: bool = Field(True, title="CIGAR")
    """Trace each alignment back. Without, only scores and ends are found, which is faster."""
    keep_letters: bool = False
    """Fill the `letters` table, so that alignments can be read letter by letter, and SAM has SEQ and QUAL."""
    quality_offset: QualityOffset = None

    @model_validator(mode="before")
    @classmethod
    def _fill_in_mode(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("mode") is None:
            return given | {"mode": "global" if given.get("scoring") == "edit" else "local"}
        return given

    @model_validator(mode="after")
    def _make_sense(self) -> Self:
        scores = [name for name in _SCORES if getattr(self, name) is not None]
        for senseless, why in (
            (self.scoring == "edit" and self.mode == "local", "edit distance has no local mode"),
            (self.scoring == "edit" and scores, f"edit distance has fixed costs, so it takes no {', '.join(scores)}"),
            (self.matrix and {"match", "mismatch"} & set(scores), "give a matrix or match and mismatch, not both"),
            (self.matrix and self.alphabet == "dna", "matrices are for protein; DNA takes match and mismatch"),
            (self.mode == "local" and self.match == 0, "a local alignment needs match above 0"),
            (self.match == 0 and self.mismatch == 0, "match must be above mismatch"),
            ((self.matrix or self.alphabet == "protein") and self.needs_dna, f"{self.needs_dna} is for DNA only"),
        ):
            if senseless:
                raise ValueError(why)
        return self

    @property
    def needs_dna(self) -> str | None:
        """The setting, if any, that proteins cannot have."""
        return "scoring=quality" if self.scoring == "quality" else "strand=both" if self.strand == "both" else None


class AlignSummary(Summary):
    alphabet: Literal["dna", "protein"]
    """What the sequences were taken for."""
    match: int | None
    mismatch: int | None
    matrix: str | None
    gap_open: int
    gap_extend: int
    """The scoring that was used, which depends on the alphabet where the parameters leave it unset."""
    pairs: int
    """Pairs aligned."""
    alignments: int
    """Pairs that reach `min_score`, if it is set."""
    total_score: int
    """Sum of the alignments' scores."""
    mean_score: float | None
    """Mean of the alignments' scores."""
    identity: Share | None
    """Identical columns over all columns. It needs CIGARs."""
    paired: bool | None = None
    """Whether the queries have mates, all in step. Only then does SAM mark them as pairs."""


ALIGNMENTS = Table(
    "alignments",
    "Each pair's best alignment, by query and then target",
    (
        Column("query", "string", "Name of the query"),
        Column("target", "string", "Name of the target"),
        Column("score", "int64", "The best score"),
        Column("strand", "string", "+, or - where the query's reverse complement scored higher"),
        Column("query_start", "int64", "First aligned letter on the query's forward strand, from 0"),
        Column("query_end", "int64", "One past the last"),
        Column("target_start", "int64", "First aligned letter of the target, from 0"),
        Column("target_end", "int64", "One past the last"),
        Column("identity", "float64", "`=` columns over all columns, to six decimals"),
        Column("cigar", "string", "`=`, `X`, `I` and `D` along the target; `I` consumes the query"),
        Column("query_length", "int64", "Letters in the query"),
        Column("target_length", "int64", "Letters in the target"),
    ),
    leading=("query", "target", "identity", "score", "strand"),
)
LETTERS = Table(
    "letters",
    "The letters of each row of `alignments`",
    (
        Column("query", "string", "The whole query in upper case, reverse-complemented on strand -"),
        Column("qualities", "string", "Its qualities in that order, as Phred+33; empty for FASTA"),
        Column("target", "string", "The target's aligned span in upper case; empty without a CIGAR"),
    ),
    needs=("keep_letters",),
)
QUERIES = Table(
    "queries",
    "The query of each run of rows in `alignments`, if there are mates or `pairing` is `all`",
    (
        Column("number", "int64", "Its place among all queries, from 0"),
        Column("alignments", "int64", "Its rows"),
        Column("mate", "int64", "1 or 2; empty for a single read"),
        Column("pair", "int64", "The `number` of the earlier of the two mates"),
        Column("suffix", "string", "The end of its name that its mate's lacks, such as /1"),
    ),
)

ALIGN = Kind(
    name="align",
    purpose="Align pairs of sequences exactly",
    uses="Check reads against an amplicon or a construct, or score pairs of genes or proteins.",
    roles=(Role("queries", "DNA or protein sequences to align"), Role("targets", "What to align them with")),
    params=AlignParams,
    summary=AlignSummary,
    tables=(ALIGNMENTS, LETTERS, QUERIES),
    formats=(
        Format(
            "sam",
            "SAM 1.6",
            ALIGNMENTS.name,
            f"{__package__}.formats:sam",
            needs=("cigar",),
            extras=(LETTERS.name, QUERIES.name),
        ),
        Format(
            "paf",
            "PAF, with the CIGAR as its `cg` tag",
            ALIGNMENTS.name,
            "workers.engine.output.paf:paf",
            needs=("cigar",),
        ),
    ),
    pipeline=f"{__package__}.pipeline:AlignPipeline",
    plot=Plot("How scores and identities are distributed", (ALIGNMENTS.name,), f"{__package__}.plot:distributions"),
    example=Example(
        "Noisy reads of two alleles, against one amplicon",
        f"{__package__}.example:files",
        AlignParams(strand="both", keep_letters=True),
    ),
    main_params=("mode", "pairing", "strand", "keep_letters"),
    headline=("alignments", "identity", "mean_score", "pairs"),
    sample_size=("pairs",),
)
