"""What a file is, judged by how its text begins."""

import codecs
import re

from workers.engine.errors import InputError
from workers.engine.sequences.grammar import Format

HEAD_BYTES = 64 << 10

_OTHER_FORMATS = {
    rb"BAM\x01": "a BAM file; convert it with `samtools fastq`",
    rb"CRAM[\x01-\x04]": "a CRAM file; convert it with `samtools fastq`",
    rb"@(HD|SQ|RG|PG)\t[A-Z]{2}:": "a SAM file; convert it with `samtools fastq`",
    rb"NCBI\.sra": "an SRA archive; convert it with `fasterq-dump`",
    rb"\s*LOCUS\s": "a GenBank file; export it as FASTA",
    rb"\s*ID   \S": "an EMBL or UniProt flat file; export it as FASTA",
    rb"ABIF\0": "an ABI trace; export it as FASTA or FASTQ",
    rb"\x89HDF|\x8bPOD": "raw nanopore signal or other HDF5 data; basecall it first",
    rb"##(fileformat=VCF|gff-version)": "a VCF or GFF file",
    rb"PK\x03\x04": "a ZIP archive, or a Word or Excel document; unpack it, or save it as plain text",
    rb"\xd0\xcf\x11\xe0|\{\\rtf": "a Word, Excel or RTF document; save it as plain text",
    rb"%PDF": "a PDF document",
    rb"\s*<[!?a-zA-Z]": "an HTML or XML page",
    rb"\xff\xfe|\xfe\xff|[ -~]\0[ -~]\0|\0[ -~]\0[ -~]": "UTF-16 text; save it as UTF-8",
    rb".{257}ustar(\0|  \0)": "a tar archive; unpack it",
    rb"\x1f\x8b": "compressed twice; unpack it once",
}


def sniff(head: bytes) -> tuple[Format, int]:
    """The format of the text that starts with `head`, and the size of its byte-order mark."""
    text = head.removeprefix(codecs.BOM_UTF8)
    for pattern, what in _OTHER_FORMATS.items():
        if re.match(pattern, text, re.DOTALL):
            raise InputError(f"not FASTA or FASTQ: this is {what}")
    first = text.lstrip()[:1]
    if not first and len(head) == HEAD_BYTES:
        raise InputError(f"not FASTA or FASTQ: its first {HEAD_BYTES:,} bytes are blank")
    return {b">": Format.FASTA, b"@": Format.FASTQ}.get(first, Format.BARE), len(head) - len(text)
