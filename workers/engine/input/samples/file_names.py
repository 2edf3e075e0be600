"""What instruments call their files and folders."""

import re
from pathlib import PurePosixPath

_PACKED = r"(?:\.(?:gz|bgz|bz2|xz|zst|ora))?$"
FASTQ = re.compile(r"\.f(?:ast)?q" + _PACKED, re.I)
BAM = re.compile(r"\.u?bam$", re.I)
SEQUENCES = re.compile(r"\.(?:f(?:ast)?[aq]|f[nas]a|fas|u?bam|gb[kf]?|g[bp]ff|genbank|embl)" + _PACKED, re.I)
GLOB = re.compile(r"[*?]|\[.+\]|\{.*,.*\}")
BARCODE = re.compile(r"barcode(\d{1,4})", re.I | re.ASCII)
ILLUMINA = re.compile(
    r"(?P<name>.+)_S(?P<number>\d{1,6})(?:_L(?P<lane>\d{3}))?_(?P<read>R\d)_(?P<part>\d{3})", re.ASCII | re.DOTALL
)
"""Without the suffix."""

_NOBODYS_FILE = re.compile(
    r"\.|Undetermined_|Unassigned_|.*_I[12](?:_\d{3})?\.|.*_(?:fail|skip|pass_unclassified)_.*[0-9a-f]{8}_\d+\."
)
_NOBODYS_FOLDER = re.compile(r"(?:fastq_|bam_)?fail|(?:fastq|bam)_skip|unclassified")


def is_nobodys(path: PurePosixPath) -> bool:
    """Hidden files, index reads, and reads that failed or whose barcode was not recognised."""
    return bool(_NOBODYS_FILE.match(path.name)) or any(map(_NOBODYS_FOLDER.fullmatch, path.parts[-3:-1]))


def in_natural_order(path: PurePosixPath) -> list[str]:
    """Part 2 before part 10."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", str(path))]
