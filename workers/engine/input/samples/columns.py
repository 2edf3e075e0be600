"""What a sheet's columns mean, under the many titles that labs and pipelines give them."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from workers.engine.contract.errors import InputError
from workers.engine.input.samples.file_names import FASTQ, GLOB, SEQUENCES
from workers.engine.input.samples.wording import listed

MAX_COLUMNS = 128

ID_KEYS = ("sampleid", "sample", "alias")
LESSER_ID_KEYS = ("samplename", "name", "id", "isolate", "specimen", "barcode")
"""These stand in where no row has one of the others."""

IDENTITY = re.compile(
    r"(?:patient|subject|individual|donor|participant|animal|mouse|(?:bio|biol|biological)?rep(?:licate)?|timepoint)"
    r"(?:id|name|no|nr|number)?"
)
"""Rows that differ in such a column are different samples, whatever their id."""
TECHNICAL = re.compile(
    r".*(?:lane|index|barcode|flowcell|adapter|cycles|md5|sha256|checksum|accession|fastq|instrument|platform).*"
    r"|(?:seq|sequencing)?(?:run|date|batch|cent(?:er|re)|kit|unit|lib|pool|tech|read|rg|file|strand).*"
    r"|(?:sample)?(?:plate|well)(?:id|position)?|i[1257]|r[12]|fcid|sr[rx]|singleend|paired(?:end)?|bases|size|"
    r"experimentid|positionid|protocolrunid|operator|recipe|settings|row|#|"
)
"""One sample's rows may differ in these."""
REMARK = re.compile(r"(?:description|note|comment|remark)s?")

_NUMBERED = re.compile(r"fastq\d+")
_OF_READS = re.compile(
    r"(?:r|reads?|mate)[12]|(?:forward|reverse|fwd|rev|left|right)reads?|f(?:ast)?qs?(?:dir|folder|path|files?)?[12]?"
)
_OF_PATHS = re.compile(
    r"(?:f(?:ast)?qs?|reads?|files?|name|paths?|absolute|dir(?:ectory)?|folder|location|input|glob|short|long|"
    r"u?bam|fasta|genbank|gbk|embl|assembly|contigs|forward|reverse|fwd|rev|left|right|r?[12])+"
)
_OF_OTHER_FILES = re.compile(r"index|umi|md5|sha\d|checksum|ftp|url|aspera|galaxy|i[12]$")
_MATES = (re.compile(r"(?<!\d)1(?!\d)|forward|fwd|left"), re.compile(r"(?<!\d)2(?!\d)|reverse|rev|right"))
_NO_PATH = re.compile(r"[\d.,\s]+|[ACGTRYKMSWBDHVN]+|(?i:yes|no|true|false)")
_NOTHING = re.compile(r"(?i:n/?a|none|null|-|\.|)")


@lru_cache(4 * MAX_COLUMNS)  # it is asked for each title of each sample
def column_key(title: str) -> str:
    """The same for `Sample_ID` and `sample id`."""
    return re.sub(r"[\s_.-]+", "", title.lower())


def is_blank(cell: str) -> bool:
    return bool(_NOTHING.fullmatch(cell))


def file_titles(columns: Mapping[str, Sequence[str]], plain: bool) -> tuple[list[str], list[str]]:
    """The titles of the columns that name each row's files, in the order of mates, and of others that name files.

    An instrument's sheet is not `plain`: there a path under a vague title is taken for a remark.
    """
    found = [title for title, cells in columns.items() if _names_files(column_key(title), cells, plain)]
    first, second = ([title for title in found if mate.search(column_key(title))] for mate in _MATES)
    first = first or [title for title in found if title not in second]
    chosen = sorted((title for title in found if _NUMBERED.fullmatch(column_key(title))), key=column_key)
    if len(chosen) < 2:
        mates = [chosen if chosen and chosen[0] in rivals else rivals for rivals in (first, second)]
        if rivals := next((each for each in mates if len(each) > 1), None):
            raise InputError(
                f"it is not clear which of the columns {listed(rivals)} names a sample's reads: "
                "call those that do fastq_1 and fastq_2"
            )
        chosen = [*dict.fromkeys(mates[0] + mates[1] + chosen)]
    return chosen, [title for title in found if title not in chosen and any(map(FASTQ.search, columns[title]))]


def _names_files(key: str, cells: Sequence[str], plain: bool) -> bool:
    cells = [cell for cell in cells if not is_blank(cell)]
    if _OF_OTHER_FILES.search(key) or REMARK.fullmatch(key):
        return False
    if _NUMBERED.fullmatch(key) or any(map(FASTQ.search, cells)):
        return True
    if _OF_READS.fullmatch(key):
        return not all(map(_NO_PATH.fullmatch, cells))
    if not (plain and len(key) < 40 and _OF_PATHS.fullmatch(key)):
        return False
    is_folder = key.endswith(("dir", "directory", "folder"))
    return any(
        is_folder or "/" in cell or "\\" in cell or GLOB.search(cell) or SEQUENCES.search(cell) for cell in cells
    )
