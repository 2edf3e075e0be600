"""What an output's name says of its format."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from seqwarp.errors import InputError

Picture = Literal["svg", "png"]

EXPORT_FORMATS = ("tsv", "csv", "json", "ndjson", "parquet", "multiqc")
"""Those of a batch."""

_SYNONYMS = {"tab": "tsv", "jsonl": "ndjson", "pq": "parquet", "hist": "histo", "m8": "blast6", "b6": "blast6"}
_SYNONYMS |= dict.fromkeys(["fa", "fas", "fna"], "fasta")
_COMPRESSED = "gz gzip bgz bgzf bz2 xz lzma lz4 zst zstd zip 7z tar tgz"
_WELL_KNOWN = (
    "tsv csv json ndjson parquet histo bed sam paf maf blast6",
    "fasta fa fas fna faa ffn fsa mfa fastq fq gb gbk gbff genbank embl 2bit sra fast5 pod5",
    "bam cram vcf gvcf bcf gff gff3 gtf bedgraph bedpe bigbed bb wig bigwig bw psl axt chain delta",
    "aln clustal sto phylip phy nexus nex newick nwk gfa jf meryl msh biom",
    "xlsx xlsm xlsb xls ods docx doc rtf html htm xml yaml yml toml",
    "arrow feather orc avro h5 hdf5 h5ad npy npz pkl pickle rds rdata sqlite",
    "svg png pdf jpg jpeg gif tif tiff eps",
)
"""Endings that promise a format, whether or not any kind writes it."""
_ALSO_SUITS = {"tsv": ("bed", "paf", "sam", "blast6"), "json": ("multiqc",)}


def choose_format(path: Path, formats: Sequence[str], asked: str | None = None) -> str:
    """The format asked for, or else the one that the name promises, or else the first. It never belies the name."""
    if "multiqc" in formats and path.name.lower().endswith("_mqc.json"):
        asked = asked or "multiqc"
    ending = path.suffix.lower().removeprefix(".")
    promised, choices = _SYNONYMS.get(ending, ending), ", ".join(formats)
    if ending in _COMPRESSED.split():
        raise InputError(f"output is not compressed: choose from {choices}, and compress it afterwards", str(path))
    if promised in formats:
        if asked in formats and asked not in (promised, *_ALSO_SUITS.get(promised, ())):
            raise InputError(f"the name says {promised}, but the format is {asked}: change one of them", str(path))
        return asked or promised
    if promised in " ".join(_WELL_KNOWN).split():
        raise InputError(f"this output can't be written as {path.suffix}: choose from {choices}", str(path))
    return asked or formats[0]


def choose_picture(path: Path) -> Picture:
    if (ending := path.suffix.lower()) not in (".svg", ".png"):
        raise InputError("a plot's name must end in .svg or .png", str(path))
    return "svg" if ending == ".svg" else "png"
