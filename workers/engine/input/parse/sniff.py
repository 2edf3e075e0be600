"""What a file is, judged by how its text begins."""

import codecs
import re
from typing import NamedTuple

from workers.engine.contract.errors import InputError
from workers.engine.input.parse.grammar import Format

HEAD_BYTES = 64 << 10

_OTHER_FORMATS = {
    rb"CRAM[\x01-\x04]": "a CRAM file; convert it with `samtools fastq`",
    rb"@(HD|SQ|RG|PG)\t[A-Z]{2}:": "a SAM file; convert it with `samtools fastq`",
    rb"NCBI\.sra": "an SRA archive; convert it with `fasterq-dump`",
    rb"ABIF\0": "an ABI trace; export it as FASTA or FASTQ",
    rb"\x89HDF|\x8bPOD": "raw nanopore signal or other HDF5 data; basecall it first",
    rb"##(fileformat=VCF|gff-version)": "a VCF or GFF file",
    rb"PK\x03\x04": "a ZIP archive, or a Word or Excel document; unpack it, or save it as plain text",
    rb"\xd0\xcf\x11\xe0|\{\\rtf": "a Word, Excel or RTF document; save it as plain text",
    rb"%PDF": "a PDF document",
    rb"\s*<[!?a-zA-Z]": "an HTML or XML page",
    rb"\xff\xfe|\xfe\xff|[ -~]\0[ -~]\0|\0[ -~]\0[ -~]": "UTF-16 text; save it as UTF-8",
    rb".{257}ustar(\0|  \0)": "a tar archive; unpack it",
    rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d1AY&SY": "compressed twice; unpack it once",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18|\x1f\x9d": "packed by 7-Zip, RAR, LZ4 or compress; unpack it",
}
_REFUSED = {re.compile(pattern, re.DOTALL): what for pattern, what in _OTHER_FORMATS.items()}
_PREAMBLE = re.compile(rb"(?:[\s\xc2\xa0]++|[#;][^\r\n]*+)*+")
"""Blanks and comment lines."""
_PASTED = re.compile(rb"ORIGIN\b|\d+ +[A-Za-z]{10} [A-Za-z]|(?:[A-Za-z]{10} +){2,}\d+\s")
"""The sequence of a GenBank or EMBL entry."""
RELEASE_TITLE = re.compile(rb"GB\w+\.SEQ +Genetic Sequence Data Bank")
"""Each file of a GenBank release has some lines before its first entry."""
_TRANSCODED = {
    Format.BAM: re.compile(rb"BAM\x01"),
    Format.GENBANK: re.compile(rb"LOCUS +\S|" + RELEASE_TITLE.pattern),
    Format.EMBL: re.compile(rb"ID   \S[^\r\n]*(?:;|\d (?:BP|AA))"),
}


class Opening(NamedTuple):
    format: Format
    start: int
    """The size of a byte-order mark."""
    headless: bool = False
    """It is one FASTA record that lacks its header."""


def sniff(head: bytes) -> Opening:
    text = head.removeprefix(codecs.BOM_UTF8)
    start, content = len(head) - len(text), _PREAMBLE.sub(b"", text, count=1)
    for form, opening in _TRANSCODED.items():
        if opening.match(head if form == Format.BAM else content):
            return Opening(form, start)
    for pattern, what in _REFUSED.items():
        if pattern.match(text):
            raise InputError(f"not FASTA or FASTQ: this is {what}")
    if not content and len(head) == HEAD_BYTES:
        raise InputError(f"not FASTA or FASTQ: its first {HEAD_BYTES:,} bytes are blanks or comments")
    if _PASTED.match(content):
        return Opening(Format.FASTA, start, headless=True)
    return Opening({b">": Format.FASTA, b"@": Format.FASTQ}.get(content[:1], Format.BARE), start)
