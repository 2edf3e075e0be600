"""What `compare` takes and gives."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from workers.engine.algorithms.seeds.params import UNKNOWN_SCORE, HitRules, IndexParams
from workers.engine.algorithms.ydrop.params import GappedParams
from workers.engine.contract.spec import Column, Example, Format, Kind, Params, Plot, Role, Share, Summary, Table

MIN_WEIGHT, MAX_WEIGHT, MAX_SPAN = 4, 15, 32
MAX_REACH = 2000
"""Traceback memory grows with its square."""


class CompareParams(Params):
    report: Literal["all", "best"] = "all"
    """`all` alignments, or only the `best`, which use each base at most once. That is far faster for close genomes."""
    keep_variants: bool = False
    """List each query file's SNPs and indels, and the SNP distances between the files."""
    gapped: bool = True
    """Extend the gap-free segments with gaps. Without, the segments are the result."""
    min_score: int = Field(3000, ge=1, le=10**9)
    """Leave out segments and alignments that score less. A match scores 91 or 100."""
    seed: str = "1110100110010101111"
    """Bases that must match (1) or may differ (0) to start a segment."""
    step: int = Field(1, ge=1, le=10**6)
    """Seed at every this many positions of a target."""
    transitions: bool = True
    """Let one of a seed's 1s be a transition."""
    mask: bool = True
    """Keep lower-case bases out of seeds and segments, unless their whole record is lower case."""
    xdrop: int = Field(910, ge=0, le=10**6)
    """Gap-free extension stops this far below its best score."""
    ydrop: int = Field(9400, ge=0, le=MAX_REACH * -UNKNOWN_SCORE)
    """Gapped extension stops this far below its best score."""
    gap_open: int = Field(400, ge=0, le=100_000)
    """A gap of L bases costs gap_open + L * gap_extend."""
    gap_extend: int = Field(30, ge=1, le=10_000)
    """The cost of each base of a gap."""
    max_seed_count: int | None = Field(None, ge=1, le=10**9)
    """Skip seeds that the targets hold more often. Unset, 500 over `step`, plus 50 times the mean."""
    max_depth: int = Field(100, ge=1, le=10**6)
    """Skip the weakest alignments where a stretch of a query's strand has this many on average."""
    keep_letters: bool | None = None
    """Fill the `letters` table, from which MAF is written. Unset, it is filled unless `report` is `best`."""

    @model_validator(mode="before")
    @classmethod
    def _choose_letters(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("keep_letters") is None:
            return given | {"keep_letters": given.get("report") != "best"}
        return given

    @field_validator("seed")
    @classmethod
    def _is_pattern(cls, seed: str) -> str:
        if set(seed) - {"0", "1"} or seed.strip("0") != seed:
            raise ValueError("It should be 1s and 0s, with a 1 at each end")
        if not MIN_WEIGHT <= seed.count("1") <= MAX_WEIGHT or len(seed) > MAX_SPAN:
            raise ValueError(f"It should have {MIN_WEIGHT} to {MAX_WEIGHT} 1s, and at most {MAX_SPAN} places")
        return seed

    @model_validator(mode="after")
    def _bound_gaps(self) -> Self:
        if self.extension.reach > MAX_REACH:
            raise ValueError(f"ydrop may be at most {MAX_REACH:,} times gap_extend")
        return self

    @model_validator(mode="after")
    def _need_gaps_for_variants(self) -> Self:
        if self.keep_variants and not self.gapped:
            raise ValueError("keep_variants needs gapped=true, since indels are gaps")
        return self

    @property
    def indexing(self) -> IndexParams:
        return IndexParams(self.seed, self.step, self.max_seed_count)

    @property
    def hit_rules(self) -> HitRules:
        return HitRules(self.transitions, self.xdrop, self.min_score)

    @property
    def extension(self) -> GappedParams:
        return GappedParams(self.gap_open, self.gap_extend, self.ydrop, self.min_score)


class CompareSummary(Summary):
    alignments: int
    """Local alignments, on either strand."""
    target_bases: int
    """Bases in the targets."""
    query_bases: int
    """Bases in the queries."""
    target_covered: Share
    """Share of the targets' bases that lie within an alignment."""
    query_covered: Share
    """Share of the queries' bases that lie within an alignment."""
    identity: Share | None
    """Identical columns over all columns of the one-to-one alignments, which use each base at most once."""
    ani: Share | None = Field(None, title="ANI")
    """Average nucleotide identity of a single query file, if it is related. `genomes` has it for each of several."""
    snps: int | None = Field(None, title="SNPs")
    """SNPs of a single query file, if it is related."""
    indels: int | None = None
    """Insertions and deletions of a single query file, if it is related."""
    target_masked: Share | None = None
    """Share of the targets' bases that are masked by lower case."""
    query_masked: Share | None = None
    """Share of the queries' bases that are masked by lower case."""


ALIGNMENTS = Table(
    "alignments",
    "Local alignments, by query and then query_start",
    (
        Column("target", "string", "Name of the target"),
        Column("target_start", "int64", "First aligned base of the target, from 0"),
        Column("target_end", "int64", "One past the last"),
        Column("query", "string", "Name of the query"),
        Column("query_start", "int64", "First aligned base on the query's forward strand, from 0"),
        Column("query_end", "int64", "One past the last"),
        Column("strand", "string", "+, or - for the query's reverse complement"),
        Column("score", "int64", "HOXD70 less the gaps' costs; for a weak gap-free segment, lowered by its entropy"),
        Column("identity", "float64", "`=` columns over all columns, to six decimals"),
        Column("cigar", "string", "`=`, `X`, `I` and `D` along the target; `I` consumes the query"),
        Column("target_length", "int64", "Bases in the target"),
        Column("query_length", "int64", "Bases in the query"),
        Column("query_file", "string", "The query's file"),
        Column("target_file", "string", "The target's file"),
        Column("length", "int64", "Columns of the alignment"),
        Column("one_to_one", "int64", "1 if it, or a part of it, is among the one-to-one alignments; else 0"),
    ),
    leading=(
        "query",
        "target",
        "identity",
        "length",
        "strand",
        "query_start",
        "query_end",
        "target_start",
        "target_end",
    ),
)
LETTERS = Table(
    "letters",
    "The columns of each row of `alignments`",
    (
        Column("target", "string", "The target's bases in upper case, with - for a gap"),
        Column("query", "string", "The query's likewise, reverse-complemented on strand -"),
    ),
    needs=("keep_letters",),
)
SEQUENCES = Table(
    "sequences",
    "Every target and then every query, in input order",
    (
        Column("role", "string", "targets or queries"),
        Column("name", "string", "Name of the record"),
        Column("length", "int64", "Its bases"),
    ),
)
GENOMES = Table(
    "genomes",
    "How close each query file is to the targets, by its one-to-one alignments",
    (
        Column("file", "string", "The query file"),
        Column("ani", "float64", "Matches over matches and mismatches; null for an unrelated genome"),
        Column("query_aligned", "float64", "Share of its bases that are aligned"),
        Column("target_aligned", "float64", "Share of the targets' bases that are aligned with it"),
        Column("snps", "int64", "Its SNPs, as `variants` lists them; null for an unrelated genome"),
        Column("indels", "int64", "Its insertions and deletions, likewise"),
    ),
)
VARIANTS = Table(
    "variants",
    "SNPs and left-aligned indels, by file and then along the targets",
    (
        Column("file", "string", "The query file"),
        Column("target", "string", "Name of the target"),
        Column("position", "int64", "Of the first base of `ref`, from 0"),
        Column("ref", "string", "The target's bases. An indel starts with the base before it, as in VCF"),
        Column("alt", "string", "The query's bases, on the target's strand"),
        Column("type", "string", "snp, insertion or deletion"),
        Column("query", "string", "Name of the query"),
        Column("query_position", "int64", "Of the base that is aligned with `position`, on the forward strand"),
    ),
    needs=("keep_variants",),
)
REGIONS = Table(
    "regions",
    "The stretches of the targets for which a file's bases are known, and any SNP would be listed",
    (
        Column("file", "string", "The query file"),
        Column("target", "string", "Name of the target"),
        Column("start", "int64", "First base, from 0"),
        Column("end", "int64", "One past the last"),
    ),
    needs=("keep_variants",),
)
DISTANCES = Table(
    "distances",
    "SNPs between each two query files",
    (
        Column("file_a", "string", "The earlier file"),
        Column("file_b", "string", "The later file"),
        Column("snps", "int64", "Compared positions at which they differ; null if they cannot be compared"),
        Column("compared", "int64", "Positions of the targets in the `regions` of both, but for misaligned ones"),
    ),
    needs=("keep_variants",),
)

COMPARE = Kind(
    name="compare",
    purpose="Align whole genomes",
    uses="Compare assemblies with a reference: see what is shared, moved or lost, how close each is, and which "
    "isolates are a few SNPs apart.",
    roles=(
        Role("queries", "Genomes, one to a file, taken on both strands", takes="dna"),
        Role("targets", "The genome to index", takes="dna"),
    ),
    params=CompareParams,
    summary=CompareSummary,
    tables=(ALIGNMENTS, LETTERS, SEQUENCES, GENOMES, VARIANTS, REGIONS, DISTANCES),
    formats=(
        Format("paf", "PAF, with the CIGAR as its `cg` tag", ALIGNMENTS.name, "workers.engine.output.paf:paf"),
        Format(
            "maf",
            "MAF, with the target first in each block",
            ALIGNMENTS.name,
            "workers.engine.output.maf:maf",
            needs=("keep_letters",),
            extras=(LETTERS.name,),
        ),
        Format(
            "vcf",
            "VCF, with a column for each query file",
            VARIANTS.name,
            "workers.engine.output.vcf:vcf",
            extras=(REGIONS.name, GENOMES.name, SEQUENCES.name),
            ordered=True,
        ),
        Format(
            "phylip",
            "A square matrix in relaxed PHYLIP",
            DISTANCES.name,
            "workers.engine.output.phylip:phylip",
            extras=(GENOMES.name,),
            ordered=True,
        ),
    ),
    pipeline=f"{__package__}.pipeline:ComparePipeline",
    plot=Plot(
        "A dot plot of the alignments, or a heat map of SNP distances",
        (ALIGNMENTS.name, SEQUENCES.name, GENOMES.name, DISTANCES.name),
        f"{__package__}.plot:picture",
        region="`TARGETS QUERIES`, each `NAME`, `NAME:START-END`, or `START-END` along all the records end to end; "
        "or one of the two",
        row_region="{target}:{target_start}-{target_end} {query}:{query_start}-{query_end}",
        region_column="query",
    ),
    example=Example(
        "A genome, and a rearranged relative in three contigs", f"{__package__}.example:files", CompareParams()
    ),
    main_params=("report", "keep_variants", "gapped", "min_score"),
    headline=("target_covered", "query_covered", "identity", "alignments"),
    sample_size=("query_bases",),
)
